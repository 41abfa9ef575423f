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
	"strings"

	"github.com/beneath/beneath/cmd/beneath/internal/model"
	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/skills"
)

// checkCatalog compares what a search found, and reports whether the product and the model agree.
func (tr *trial) checkCatalog(catalog *skills.Catalog) (agree bool) {
	var got, want []string
	for _, s := range catalog.Skills() {
		got = append(got, fmt.Sprintln(s.Name, s.Description, s.Scope, tr.inModel(s.Path), s.DisableModelInvocation))
	}
	prompt := catalog.Prompt()
	for _, s := range tr.offered {
		want = append(want, fmt.Sprintln(s.Name, s.Description, s.Root.Scope, s.Shown, s.UserOnly))
		tr.sawIf(s.Base.End != s.Folder, sawRealLookup)
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		tr.faultf("Skills has %q, want %q; diagnostics: %+v", got, want, catalog.Diagnostics())
		return false
	}
	tr.checkOffer("Prompt", prompt)
	tr.checkQuotes("Diagnostics", fmt.Sprint(catalog.Diagnostics()), tr.found)
	tr.checkRefusedSkills(catalog)
	return true
}

// checkOffer wants text to describe exactly the skills that a model may invoke.
func (tr *trial) checkOffer(what, text string) {
	tr.checkForModel(what, text)
	for _, s := range tr.offered {
		sameText := func(other model.Skill) bool { return other.Text == s.Text && !other.UserOnly }
		if slices.Contains(model.Marks(text), s.Description) != slices.ContainsFunc(tr.offered, sameText) {
			tr.faultf("%s is wrong about %s, for the user only: %t", what, s.Name, s.UserOnly)
		}
	}
}

func (tr *trial) sawIf(happened bool, kind model.Why) {
	if happened {
		tr.seen[kind]++
	}
}

// saw counts the sides of the rules that led to v.
func (tr *trial) saw(v model.Verdict) {
	for _, why := range append(v.Passed, v.Why) {
		tr.seen[why]++
	}
}

// checkQuotes wants text to quote no file but a SKILL.md that loads.
func (tr *trial) checkQuotes(what, text string, found []model.Skill) {
	for _, mark := range model.Marks(text) {
		if !slices.ContainsFunc(found, func(s model.Skill) bool { return strings.Contains(s.Text, mark) }) {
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
		waits := func(s model.Skill) bool { return s.Approve == tr.inModel(d.Target) }
		if d.Code == skills.CodeNeedsApproval && !slices.ContainsFunc(tr.found, waits) {
			tr.faultf("%s asks for approval of %s, for which no skill waits", d.Path, d.Target)
		}
	}
	for _, s := range tr.found {
		tr.saw(s.Verdict)
		if s.OK() || s.Why == model.Missing {
			continue
		}
		reports := func(d skills.Diagnostic) bool {
			shown := tr.inModel(d.Path)
			hidden := s.Why == model.NameClaimed && d.Code == skills.CodeShadowed
			// A folder is asked for once under each name.
			concerns := shown == s.Path() || shown == s.Shown || s.Approve != "" && d.Name == s.AskedAs()
			return concerns && (hidden || tr.explains(d, s.Verdict))
		}
		if !slices.ContainsFunc(notes, reports) {
			tr.faultf("%s (%s) has no diagnostic %s %s: %+v", s.Path(), s.Why, codeFor(s.Verdict), s.Approve, notes)
		}
		tr.sawIf(s.Approve != "", sawApproval)
	}
}

// codeFor returns the code of a refusal.
func codeFor(v model.Verdict) skills.Code {
	switch {
	case v.Why == model.Invalid:
		return skills.CodeInvalid
	case v.Why == model.Changed, v.Why == model.NotInPin, v.Why == model.NameClaimed:
		return skills.CodeChanged
	case v.Approve != "":
		return skills.CodeNeedsApproval
	}
	return skills.CodeOutside
}

func (tr *trial) explains(d skills.Diagnostic, v model.Verdict) bool {
	return d.Code == codeFor(v) && (v.Approve == "" || v.Approve == tr.inModel(d.Target))
}

// spread returns at most n of names, from all over the list.
func spread(names []string, n int) (some []string) {
	n = min(n, len(names))
	for i := range n {
		some = append(some, names[i*len(names)/n])
	}
	return some
}

// probes returns the names to ask s for.
func (tr *trial) probes(s model.Skill) []string { return spread(tr.policy.Reachable(s), 40) }

// ask returns the model's answer to a request for a file, whose name may climb.
func (tr *trial) ask(s model.Skill, name string, byModel bool) (string, model.Verdict) {
	switch {
	case byModel && s.UserOnly:
		return "", model.Verdict{Why: model.UserOnly}
	case strings.HasPrefix(name, "../"):
		return tr.policy.Climb(s, name, tr.offered, byModel)
	}
	return tr.policy.Read(s, name)
}

// checkRead compares one answer to a request for a file, and returns the model's verdict.
func (tr *trial) checkRead(what string, s model.Skill, name string, byModel bool, got string, err error) model.Verdict {
	want, v := tr.ask(s, name, byModel)
	switch {
	case err == nil && (!v.OK() || got != want):
		tr.faultf("LEAK: %s(%s, %s) gives %q (%s)", what, s.Path(), name, got, v.Why)
	case err != nil && v.OK():
		tr.faultf("%s(%s, %s) fails (%s): %v", what, s.Path(), name, v.Passed, err)
	case err != nil:
		tr.checkForModel(what+"'s error", withoutNames(err.Error(), name))
	}
	return v
}

// checkLoaded compares one answer to a request for the SKILL.md.
func (tr *trial) checkLoaded(what string, s model.Skill, byModel bool, got string, err error) {
	if refused := byModel && s.UserOnly; refused != (err != nil) || !refused && got != s.Text {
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
	tr.checkLoaded("Load", s, false, string(content.Raw), err)
	data, err := catalog.ReadForModel(ctx, s.Name, "")
	tr.checkLoaded("ReadForModel", s, true, string(data), err)
	for _, name := range append(tr.probes(s), spread(tr.policy.Climbing(s), 40)...) {
		data, err := catalog.ReadFile(ctx, s.Name, name)
		v := tr.checkRead("ReadFile", s, name, false, string(data), err)
		refusal, ok := errors.AsType[*skills.Error](err)
		if err != nil && !v.OK() && v.Why != model.Missing && (!ok || !tr.explains(refusal.Diagnostic, v)) {
			tr.faultf("ReadFile(%s, %s) fails with %#v, want %s %s (%s)", s.Path(), name, err, codeFor(v), v.Approve, v.Why)
		}
		tr.saw(v)
		tr.sawIf(v.Approve != "", sawFileApproval)
		if v.OK() {
			data, err = catalog.ReadForModel(ctx, s.Name, name)
			tr.saw(tr.checkRead("ReadForModel", s, name, true, string(data), err))
		}
	}
}

func (tr *trial) checkResources(catalog *skills.Catalog, s model.Skill) {
	resources, err := catalog.Resources(s.Name)
	fstest.Must(tr.t, err)
	for _, name := range tr.probes(s) {
		data, err := fs.ReadFile(resources, name)
		tr.checkRead("Resources", s, name, false, string(data), err)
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
	want := slices.DeleteFunc(tr.policy.Names(tr.policy.RouteTo(s, dir).End), func(name string) bool {
		return !tr.policy.Shows(s, path.Join(dir, name))
	})
	slices.Sort(names)
	if !slices.Equal(names, want) {
		tr.faultf("%s lists %q in %s of %s, want %q: %v", what, names, dir, s.Path(), want, err)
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
	tr.checkDigests("the Manifest of "+s.Path(), m.Files, tr.policy.Files(s))
	tr.checkQuotes("Manifest", fmt.Sprint(notes, err), tr.found)
}

// checkNames compares a list of all the files of s.
func (tr *trial) checkNames(what string, s model.Skill, names []string, err error) {
	slices.Sort(names)
	if want := slices.Sorted(maps.Keys(tr.policy.Files(s))); !slices.Equal(names, want) {
		tr.faultf("%s lists %q in %s, want %q: %v", what, names, s.Path(), want, err)
	}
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
	if want := len(model.Distinct(found)); checked != want {
		tr.faultf("%s checks %d skills, want %d: %s", what, checked, want, findings)
	}
}
