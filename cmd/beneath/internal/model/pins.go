package model

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// A Pin is what the trust store records of a pinned directory.
type Pin struct {
	Files  map[string]string // the bytes of each name; nil if the pin cannot be read
	Claims map[Claim]bool
}

// A Claim is a name that a pin holds in a project, or with "" everywhere.
type Claim struct{ Name, Project string }

func (pin Pin) hasFileIn(folder string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(pin.Files)), func(name string) bool { return beneath(folder, name) })
}

// NewPin returns the pin of dir, as it was made before the edits.
func (w World) NewPin(dir string) Pin {
	p := &Policy{resolver: resolver{Tree: w.Tree}}
	inside := func(name string, kind Kind) (Route, bool) {
		q := request{Route: p.follow(at(dir), name)}
		q.skill.Root.fence = dir
		return q.Route, p.apply(q, kind, searchRules).OK()
	}
	pin := Pin{Files: map[string]string{}}
	for _, name := range p.walk(func(name string) (Route, bool) { return inside(name, Folder) }) {
		if r, ok := inside(name, File); ok {
			pin.Files[name] = p.Tree[r.End].Data
		}
	}
	pin.Claims = map[Claim]bool{}
	claim := func(s Skill, project string) {
		pin.Claims[Claim{s.Name, project}] = true
		for _, rel := range s.entries {
			pin.Claims[Claim{Entry{s.Root, rel}.AskedAs(), project}] = true
		}
	}
	usersOwn := false
	for _, s := range w.skillsIn(dir) {
		if s.Root.Scope == "project" {
			claim(s, w.Tree.projectOf(w.Cwd))
		} else {
			claim(s, "")
			usersOwn = true
		}
	}
	for _, s := range w.skillsIn(dir, Source{Dir: dir, Scope: "user"}) {
		if usersOwn {
			claim(s, "")
		} else {
			claim(s, w.projectOfPinned(dir, s))
		}
	}
	return pin
}

// skillsIn returns the skills that the roots would supply from dir, once that is approved. Without
// any, it takes the default roots.
func (w World) skillsIn(dir string, roots ...Source) []Skill {
	then := World{Tree: w.Tree, Cwd: w.Cwd, Extra: w.Extra, Approvals: []Approval{{Dir: dir}}}
	then.Hosted, then.hostedOnly = roots, len(roots) > 0
	return slices.DeleteFunc(then.Policy().Search(), func(s Skill) bool { return !s.OK() || !Within(dir, s.Route.End) })
}

// projectOfPinned returns the folder that has a pinned skill in a root, or else the project or checkout of dir.
func (w World) projectOfPinned(dir string, s Skill) string {
	for _, root := range projectRoots {
		if top, _, ok := strings.Cut(s.Folder+"/", "/"+root+"/"); ok && top != Home {
			return top
		}
	}
	if project := w.Tree.projectOf(w.Cwd); Within(project, dir) {
		return max(project, w.Tree.checkout(dir))
	}
	return ""
}

func overlaps(places []string, dir string) bool {
	return holdsAny(dir, places) || narrowestAround(places, dir) != ""
}

func (w World) storedPin(a Approval) Pin {
	pin := w.NewPin(a.Dir)
	if a.Pin == BrokenPin {
		pin.Files = nil
	}
	return pin
}

// isPinned reports whether the SKILL.md of s is pinned, and no stranger's link has borrowed that for another folder.
func (p *Policy) isPinned(s Skill) bool {
	dirs := slices.Collect(maps.Keys(p.pins))
	borrowed := narrowestAround(dirs, s.Folder) == "" && !p.isYours(s.entryFile)
	return narrowestAround(dirs, s.Route.End) != "" && !borrowed
}

// holdToPinnedNames refuses each skill that has a pinned name and no pin. reached is where the search led.
func (p *Policy) holdToPinnedNames(found []Skill, reached []string) []Skill {
	if p.Project != "" {
		reached = append(reached, p.Project)
	}
	var claimed []string
	for _, pin := range p.pins {
		for c := range pin.Claims {
			if c.Project == "" || p.Tree[c.Project].Kind != Folder || overlaps(reached, c.Project) {
				claimed = append(claimed, c.Name)
			}
		}
	}
	for i, s := range found {
		found[i].NeedsPin = s.OK() && !s.Root.FS && slices.Contains(claimed, s.Name)
		if found[i].NeedsPin && !p.isPinned(s) {
			found[i].Verdict = Verdict{Why: NameClaimed}
		}
	}
	return found
}

// Rule 7: in a pinned folder, each name gives the pinned bytes.
func isAsPinned(p *Policy, q request) (why Why) {
	r := q.Route
	names := []string{r.End}
	for _, l := range r.Links {
		if !slices.Contains(l.Rest, "..") {
			names = append(names, path.Join(l.Path, path.Join(l.Rest...)))
		}
	}
	for dir, pin := range p.pins {
		for _, place := range slices.Concat(names, r.Places()) {
			if _, bound := p.nameInPin(dir, place); bound && !looselyWithin(dir, r.End) {
				return NotInPin
			}
		}
		for _, place := range names {
			name, bound := p.nameInPin(dir, place)
			switch data, known := pin.Files[name]; {
			case !bound:
			case r.Kind == Folder && (name == "" && pin.Files != nil || pin.hasFileIn(name)):
			case r.Kind == Folder, !known:
				return NotInPin
			case data != p.Tree[r.End].Data:
				why = Changed
			case why == "":
				why = AsPinned
			}
		}
	}
	onlyPinned := q.skill.NeedsPin || q.climbedTo != "" && p.isPinned(q.skill)
	if why == "" && onlyPinned && r.Kind == File {
		return NotInPin
	}
	return why
}

// nameInPin returns the name that place has in the pin on dir, if that binds it.
func (p *Policy) nameInPin(dir, place string) (name string, bound bool) {
	spelled, name, ok := cutLoosely(dir, place)
	_, hasOwn := p.pins[spelled]
	return name, ok && (spelled == dir || !hasOwn)
}
