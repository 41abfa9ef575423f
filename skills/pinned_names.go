package skills

import (
	"context"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"github.com/beneath/beneath/internal/cache"
	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/internal/clients"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/trust"
)

// This file is the second half of rule 7: only a pinned folder can supply a name that a pin records.

// claims returns the names that a pin on dir claims. A name that a project's root supplies is
// claimed in that project, and one that the user's root supplies everywhere. That is decided when the
// user pins, so that no later commit or move can narrow it.
func (o Options) claims(ctx context.Context, dir string) (claims []trust.Claim, _ error) {
	seen := map[trust.Claim]bool{}
	add := func(r record, project string) {
		for _, name := range r.everyName() {
			c := trust.Claim{Name: name, Project: project}
			if utf8.ValidString(name) && !seen[c] { // JSON can hold no other name
				seen[c] = true
				claims = append(claims, c)
			}
		}
	}
	o.Sources = append(o.everyPlugin(), o.Sources...)
	supplied, err := o.skillsIn(ctx, dir)
	if err != nil {
		return nil, err
	}
	usersOwn, ofPlugin := false, map[string]bool{}
	for _, r := range supplied {
		switch {
		case r.src.Namespace != "":
			add(r, "")
			ofPlugin[r.File.Real] = true
		case r.src.Scope == ScopeProject:
			add(r, o.project)
		default:
			add(r, "")
			usersOwn = true
		}
	}
	// The folder is searched as a root of its own too, for skills that are linked only later. Those
	// of plugins go by other names.
	o.Sources = []Source{{Dir: dir}}
	alone, err := o.skillsIn(ctx, dir)
	projectOf := o.projectFinder(dir)
	for _, r := range alone {
		project := projectOf(r.Folder())
		if usersOwn {
			project = ""
		}
		if project != "" || !ofPlugin[r.File.Real] {
			add(r, project)
		}
	}
	return claims, err
}

// projectFinder returns a function that gives the project of a skill in dir, or "". That is the
// folder that has the skill in a root. Otherwise, if the user works around dir, it is dir's checkout.
func (o Options) projectFinder(dir string) func(skill string) string {
	home, _ := state.Home(o.Home)
	home, _ = paths.Resolve(home)
	around := ""
	if paths.Within(o.project, dir) {
		finder := checkout.Finder{Home: home, Project: o.project}
		around = max(o.project, finder.Top(dir)) // both hold dir, so this is the narrower one
	}
	return func(skill string) string {
		if folder := clients.FolderWithRoot(skill); folder != "" && folder != home {
			return folder
		}
		return around
	}
}

// skillsIn returns every route by which the roots of o would supply a skill from dir, once that is
// approved. No pin restricts this search, and only names come of it.
func (o Options) skillsIn(ctx context.Context, dir string) ([]record, error) {
	approved := []string{dir}
	if o.Store != nil {
		dirs, _ := o.Store.Verified() // a store that cannot be read takes no pin either
		approved = append(approved, dirs...)
	}
	o.Store, o.GateProject = nil, false
	p, err := newPlan(o)
	if err != nil {
		return nil, err
	}
	found, err := p.searchRoots(ctx, approved, emptySnapshot())
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(found.records, func(r record) bool { return !paths.Within(dir, r.File.Real) }), nil
}

// everyName returns what any client may call the skill: some go by the name of its folder or link.
func (r record) everyName() []string {
	names := []string{r.name}
	if r.Head.Name != "" {
		names = append(names, r.src.qualify(r.Entry.Found, r.Head.Name))
	}
	for _, entry := range append([]string{r.Entry.Found}, r.aliases...) {
		names = append(names, r.src.qualify(entry, text.DropHidden(filepath.Base(entry))))
	}
	return names
}

// reached returns the real folders at which the search found a skill, or was stopped.
func (s *snapshot) reached() *spelling.Index {
	reached := new(spelling.Index)
	for _, r := range s.records {
		reached.Add(r.Folder())
		reached.Add(paths.Parent(r.File.Real))
	}
	for _, d := range s.notes {
		if d.Name != "" && d.Target != "" {
			reached.Add(d.Target)
		}
	}
	return reached
}

func overlaps(folders *spelling.Index, dir string) bool {
	around, holds := folders.Holding(dir)
	return holds || len(around) > 0
}

// holdToPinnedNames leaves out each skill that has a pinned name and no pin. It marks those that
// have both, so that they cannot lose their pin between a search and a read.
func (s *snapshot) holdToPinnedNames(project string) {
	if len(s.approvals.pinnedNames) == 0 {
		return
	}
	here := s.reached()
	if project != "" {
		here.Add(project)
	}
	var inForce cache.Map[string, bool]
	claims := func(c nameClaim) bool {
		holds, _ := inForce.Do(c.project, func() (bool, error) {
			// A project that is gone may have been moved here.
			now, err := paths.Resolve(c.project)
			return err != nil || now != c.project || overlaps(here, now), nil
		})
		return holds
	}
	supplied := map[string]string{} // the SKILL.md that a pinned folder has for a name
	for _, r := range slices.Backward(s.records) {
		if r.Pinned {
			supplied[nameKey(r.name)] = r.File.Found
		}
	}
	kept := s.records[:0]
	for _, r := range s.records {
		pins := s.approvals.pinnedNames[nameKey(r.name)]
		if i := slices.IndexFunc(pins, claims); i >= 0 && !r.Root.IsHost() {
			r.pinnedIn = pins[i].dir
		}
		switch refusal, winner := r.checkPinned(r.Skill.Skill), supplied[nameKey(r.name)]; {
		case refusal == nil:
			kept = append(kept, r)
		case winner != "":
			s.notes = append(s.notes, r.note(CodeShadowed, winner, text.Sprintf("is hidden by the pinned skill of the same name at %q", winner)))
		default:
			d := refused(r.Root.Explain(r.File, refusal))
			d.Name = r.name
			s.notes = append(s.notes, d)
		}
	}
	s.records = kept
}

// checkPinned refuses the skill, as it is now, if its name needs a pin and it has none.
func (r record) checkPinned(now gate.Skill) error {
	if r.pinnedIn == "" || now.Pinned {
		return nil
	}
	if now.Folder() != paths.Parent(now.File.Real) { // a pin on its folder would refuse the link
		const format = "is a link in a folder that is not pinned, and its name is that of a skill pinned in %q; link to the whole folder"
		return problem.New(problem.Changed, now.File, r.pinnedIn, format, r.pinnedIn)
	}
	const format = "is not pinned, and its name is that of a skill pinned in %q; pin it too, or revoke that pin"
	return problem.New(problem.Changed, now.File, now.Folder(), format, r.pinnedIn)
}
