//go:build !wasip1

package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"

	"github.com/beneath/beneath/cmd/beneath/internal/model"
	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/skills"
)

// checkCatalog compares what a search found, and returns the skills on which
// the product and the model agree.
func (tr *trial) checkCatalog(catalog *skills.Catalog) (offered []model.Skill) {
	prompt := catalog.Prompt()
	for _, got := range catalog.Skills() {
		s, ok := tr.counterpart(catalog, got)
		if !ok {
			tr.faultf("LEAK: Skills has %s (%s, %s) at %s", got.Name, got.Description, got.Scope, got.Path)
			continue
		}
		if slices.ContainsFunc(offered, func(other model.Skill) bool { return other.Folder == s.Folder }) {
			tr.faultf("Skills has the folder %s twice", s.Folder)
		}
		if !slices.Contains(model.Marks(prompt), s.Description) {
			tr.faultf("Prompt leaves out %s", s.Name)
		}
		offered = append(offered, s)
		tr.sawIf(s.Root.Gated, sawGatedSkill)
		tr.sawIf(s.Base.End != s.Folder, sawRealLookup)
	}
	for i, s := range tr.found {
		if s.OK() && !s.Optional && !model.Accounts(offered, tr.found, i) {
			tr.faultf("Skills leaves out %s at %s (%s); diagnostics: %+v", s.Name, s.Path(), s.Why, catalog.Diagnostics())
		}
	}
	tr.checkForModel("Prompt", prompt)
	tr.checkQuotes("Diagnostics", fmt.Sprint(catalog.Diagnostics()), tr.found)
	tr.checkRefusedSkills(catalog)
	return offered
}

// counterpart returns the model's skill for one of the product's. Several folders can
// lead to one SKILL.md, so the one in which it is shown comes first. Several roots can
// hold that folder, and the docs leave open which of them stands for it. So it is the one
// that explains the product's answers best, and all further checks hold the product to it.
func (tr *trial) counterpart(catalog *skills.Catalog, got skills.Skill) (model.Skill, bool) {
	alike := slices.DeleteFunc(slices.Clone(tr.found), func(s model.Skill) bool {
		return !s.OK() || s.Name != got.Name || s.Description != got.Description || s.Root.Scope != string(got.Scope) || !tr.shownAs(s, got.Path)
	})
	if len(alike) == 0 {
		return model.Skill{}, false
	}
	shown := tr.inModel(got.Path)
	there := slices.DeleteFunc(slices.Clone(alike), func(s model.Skill) bool { return !concerns(shown, s) && path.Dir(shown) != s.Folder })
	if len(there) < 2 {
		return append(there, alike...)[0], true
	}
	return slices.MinFunc(there, func(a, b model.Skill) int { return tr.unexplained(catalog, a) - tr.unexplained(catalog, b) }), true
}

// unexplained counts the names for which the product and the model give s different answers.
func (tr *trial) unexplained(catalog *skills.Catalog, s model.Skill) (count int) {
	files, err := catalog.Resources(s.Name)
	fstest.Must(tr.t, err)
	for _, name := range tr.policy.Reachable(s) {
		_, v := tr.policy.Read(s, name)
		if _, err := fs.Stat(files, name); (err == nil) != (v.OK() || tr.policy.MayList(s, name)) {
			count++
		}
	}
	return count
}

func (tr *trial) sawIf(happened bool, kind model.Why) {
	if happened {
		tr.seen[kind]++
	}
}

// shownAs reports whether shown is a Skill.Path for s.
func (tr *trial) shownAs(s model.Skill, shown string) bool {
	shown = tr.inModel(shown)
	return concerns(shown, s) || s.Root.Gated && (path.Dir(shown) == s.Real || path.Dir(shown) == s.Base.End)
}

// concerns reports whether p is the entry of s, or its SKILL.md.
func concerns(p string, s model.Skill) bool {
	return p == s.Path() || p == path.Join(s.Path(), "SKILL.md") || p == path.Join(s.Path(), "skill.md")
}

// checkQuotes wants text to quote no file but a SKILL.md that loads.
func (tr *trial) checkQuotes(what, text string, found []model.Skill) {
	for _, mark := range model.Marks(text) {
		if !slices.ContainsFunc(found, func(s model.Skill) bool { return s.Description == mark }) {
			tr.faultf("LEAK: %s quotes %s: %s", what, mark, text)
		}
	}
}

// freshName matches the names that the generator uses only once.
var freshName = regexp.MustCompile(`(?i)(dir|link|file)\d{3}`)

// checkForModel checks text that an agent's model would see.
func (tr *trial) checkForModel(what, text string) {
	tr.checkQuotes(what, text, tr.found)
	if !tr.world.Gate {
		return
	}
	for _, name := range freshName.FindAllString(text, -1) {
		if slices.Contains(tr.withheld, name) {
			tr.faultf("LEAK: %s shows the gated name %s: %s", what, name, text)
		}
	}
}

// checkRefusedSkills compares the diagnostics on skills that do not load.
func (tr *trial) checkRefusedSkills(catalog *skills.Catalog) {
	notes := catalog.Diagnostics()
	for _, d := range notes {
		waits := func(s model.Skill) bool { return slices.Contains(s.Approve, tr.inModel(d.Target)) }
		if d.Code == skills.CodeNeedsApproval && !slices.ContainsFunc(tr.found, waits) {
			tr.faultf("%s asks for approval of %s, for which no skill waits", d.Path, d.Target)
		}
	}
	for _, s := range tr.found {
		tr.seen[s.Why]++
		codes := codesFor(s.Verdict)
		if s.OK() || s.Optional || codes == nil {
			continue
		}
		// One diagnostic does for all the routes to a file.
		reported := slices.ContainsFunc(tr.found, func(other model.Skill) bool {
			return other.Route.End == s.Route.End && (other.OK() || slices.ContainsFunc(notes, func(d skills.Diagnostic) bool {
				return concerns(tr.inModel(d.Path), other) && tr.explains(d, other.Verdict)
			}))
		})
		if !reported {
			tr.faultf("%s (%s) has no diagnostic %s %s: %+v", s.Path(), s.Why, codes, s.Approve, notes)
		}
		tr.sawIf(codes[0] == skills.CodeNeedsApproval, sawApproval)
		tr.sawIf(codes[0] == skills.CodeOutside, sawOutside)
	}
}

// codesFor returns the codes that the docs allow for a refusal, or nil if they
// fix none.
func codesFor(v model.Verdict) (codes []skills.Code) {
	switch {
	case v.Why == model.Missing, v.Why == model.InGit:
		return nil
	case v.Why == model.Invalid:
		codes = append(codes, skills.CodeInvalid)
	case len(v.Approve) > 0:
		codes = append(codes, skills.CodeNeedsApproval)
	case v.Why != model.Changed:
		codes = append(codes, skills.CodeOutside)
	}
	if v.Several {
		codes = append(codes, skills.CodeOutside)
	}
	if v.Pin {
		codes = append(codes, skills.CodeChanged)
	}
	return codes
}

func (tr *trial) explains(d skills.Diagnostic, v model.Verdict) bool {
	if d.Code == skills.CodeNeedsApproval {
		return slices.Contains(v.Approve, tr.inModel(d.Target))
	}
	return codesFor(v) == nil || slices.Contains(codesFor(v), d.Code)
}

// probes returns the names to ask s for.
func (tr *trial) probes(s model.Skill) []string {
	const most = 40
	names := tr.policy.Reachable(s)
	if len(names) <= most {
		return names
	}
	var spread []string
	for i := range most {
		spread = append(spread, names[i*len(names)/most])
	}
	return spread
}

// checkRead compares one answer to a request for a file.
func (tr *trial) checkRead(what string, s model.Skill, name, got string, err error) {
	_, v := tr.policy.Read(s, name)
	want, may := tr.policy.MayGive(s, name)
	switch {
	case err == nil && (!may || got != want):
		tr.faultf("LEAK: %s(%s, %s) gives %q (%s)", what, s.Path(), name, got, v.Why)
	case err != nil && v.OK():
		tr.faultf("%s(%s, %s) fails (%s): %v", what, s.Path(), name, v.Why, err)
	case err != nil:
		tr.checkForModel(what+"'s error", withoutNames(err.Error(), name))
	}
}

func (tr *trial) checkLoaded(what string, s model.Skill, got string, err error) {
	if err != nil || got != s.Text {
		tr.faultf("%s(%s) gives %q, %v", what, s.Path(), got, err)
	}
}

// withoutNames takes out of text the names that the caller itself supplied.
func withoutNames(text, supplied string) string {
	names := freshName.FindAllString(supplied, -1)
	return freshName.ReplaceAllStringFunc(text, func(name string) string {
		if slices.Contains(names, name) {
			return "..."
		}
		return name
	})
}

func (tr *trial) checkReads(catalog *skills.Catalog, s model.Skill) {
	ctx := tr.t.Context()
	content, err := catalog.Load(ctx, s.Name)
	tr.checkLoaded("Load", s, string(content.Raw), err)
	resources, err := catalog.Resources(s.Name)
	fstest.Must(tr.t, err)
	for _, name := range tr.probes(s) {
		data, err := fs.ReadFile(resources, name)
		tr.checkRead("Resources", s, name, string(data), err)
		data, err = catalog.ReadFile(ctx, s.Name, name)
		tr.checkRead("ReadFile", s, name, string(data), err)

		_, v := tr.policy.Read(s, name)
		refusal, ok := errors.AsType[*skills.Error](err)
		if err != nil && !v.OK() && codesFor(v) != nil && (!ok || !tr.explains(refusal.Diagnostic, v)) {
			tr.faultf("ReadFile(%s, %s) fails with %#v, want %s %s (%s)", s.Path(), name, err, codesFor(v), v.Approve, v.Why)
		}
		tr.seen[v.Why]++
		tr.sawIf(len(v.Approve) > 0, sawTopApproval)
		tr.sawIf(v.OK() && slices.ContainsFunc(tr.world.Approvals, func(a model.Approval) bool {
			return a.Pin == model.Pinned && model.Within(a.Dir, s.Real)
		}), sawPinnedRead)

		if tr.policy.RouteTo(s, name).Kind == model.Folder {
			entries, err := fs.ReadDir(resources, name)
			var names []string
			for _, e := range entries {
				names = append(names, e.Name())
			}
			tr.checkFolder("Resources", s, name, names, err)
		}
	}
}

// checkFolder compares one answer to a request for a folder.
func (tr *trial) checkFolder(what string, s model.Skill, dir string, names []string, err error) {
	for _, name := range names {
		if name = path.Join(dir, name); !tr.policy.MayShow(s, name) {
			tr.faultf("LEAK: %s lists %s in %s", what, name, s.Path())
		}
	}
	if !tr.policy.MayList(s, dir) {
		return
	}
	for _, name := range tr.policy.Names(tr.policy.RouteTo(s, dir).End) {
		if _, v := tr.policy.Read(s, path.Join(dir, name)); v.OK() && !slices.Contains(names, name) {
			tr.faultf("%s leaves %s out of %s in %s: %v", what, name, dir, s.Path(), err)
		}
	}
}

func (tr *trial) checkListings(catalog *skills.Catalog, s model.Skill) {
	files, notes, err := catalog.Files(tr.t.Context(), s.Name)
	var names []string
	for _, f := range files {
		names = append(names, f.Path)
	}
	tr.checkNames("Files", s, names, err)
	tr.checkQuotes("Files", fmt.Sprint(notes, err), tr.found)

	m, notes, err := catalog.Manifest(tr.t.Context(), s.Name)
	tr.checkDigests("the Manifest of "+s.Path(), m.Files, tr.policy.Files(s), tr.reader(s))
	tr.checkQuotes("Manifest", fmt.Sprint(notes, err), tr.found)
}

// checkNames compares a list of all the files of s.
func (tr *trial) checkNames(what string, s model.Skill, names []string, err error) {
	for _, name := range names {
		if !tr.policy.MayShow(s, name) {
			tr.faultf("LEAK: %s lists %s in %s", what, name, s.Path())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(tr.policy.Files(s))) {
		if !slices.Contains(names, name) {
			tr.faultf("%s leaves out %s in %s: %v", what, name, s.Path(), err)
		}
	}
}

func (tr *trial) reader(s model.Skill) func(name string) (string, bool) {
	return func(name string) (string, bool) { return tr.policy.MayGive(s, name) }
}

// checkValidate checks the library's Validate on the world's roots, and the
// command on each path that was given to --root.
func (tr *trial) checkValidate() {
	checked, findings, err := skills.Validate(tr.t.Context(), tr.opts)
	fstest.Must(tr.t, err)
	tr.checkValidated("Validate", checked, fmt.Sprint(findings), tr.found)

	for _, dir := range tr.world.Flags {
		// The command has none of the host's roots, gates nothing, and reads the
		// store in home, which is empty.
		alone := tr.world
		alone.Flags, alone.Hosted, alone.Approvals, alone.Gate = []string{dir}, nil, nil, false
		alone.Validate = true
		p := alone.Policy()
		root := p.Roots[len(p.Roots)-1]
		if root.Route.Kind != model.Folder {
			continue
		}
		tr.sawIf(root.Fence != "", sawFencedFlag)
		tr.sawIf(root.Fence == "", sawFreeFlag)
		a := tr.app()
		a.roots = nil
		err := a.skillsValidate(tr.t.Context(), []string{tr.onDisk(dir)})
		counts, ok := a.report.Data.(map[string]int)
		if !ok {
			tr.faultf("validate %s: %v", dir, err)
		}
		tr.checkValidated("validate "+dir, counts["skills"], fmt.Sprint(a.report.Diagnostics), p.Search())
	}
}

func (tr *trial) checkValidated(what string, checked int, findings string, found []model.Skill) {
	tr.checkQuotes(what, findings, found)
	// Folders that share one SKILL.md may count as one.
	folders, texts := map[string]bool{}, map[string]bool{}
	for _, s := range found {
		if s.OK() {
			folders[s.Folder] = true
		}
		if s.OK() && !s.Optional {
			texts[s.Text] = true
		}
	}
	if checked < len(texts) || checked > len(folders) {
		tr.faultf("%s checks %d skills, want %d to %d: %s", what, checked, len(texts), len(folders), findings)
	}
}
