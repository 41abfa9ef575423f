package model

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

const maxDepth = 6

// An Entry is a place where a search found a skill.
type Entry struct {
	Root Root
	Rel  string // beneath the root; "." is the root itself
}

// Path returns the entry as it was found, with links unresolved.
func (e Entry) Path() string { return path.Join(e.Root.Dir, e.Rel) }

// AskedAs returns the name by which to ask for the skill while it does not load.
func (e Entry) AskedAs() string { return e.qualify(path.Base(e.Path())) }

func (e Entry) qualify(name string) string {
	if e.Root.Namespace == "" {
		return name
	}
	parts := slices.Concat([]string{e.Root.Namespace}, split(path.Dir(e.Rel)), []string{name})
	return strings.ToLower(strings.Join(parts, ":"))
}

// A Skill is an Entry, judged. The fields after the verdict are set only if its SKILL.md may be read.
type Skill struct {
	Entry
	Route Route  // to its SKILL.md
	Shown string // its SKILL.md as it was found
	Verdict

	Name, Description string
	NeedsPin          bool // a pin claims its name, so it serves only pinned files
	UserOnly          bool
	Text              string // of its SKILL.md
	Folder, Real      string // its own folders: where it was found, and where its SKILL.md ends
	Base              Route  // to the folder in which names are looked up
	FileName          string // of its SKILL.md in that folder

	entryFile string   // the real path of its SKILL.md where it was found, which may be a link
	entries   []string // each Rel that leads to it
}

// files returns the SKILL.md entry of each own folder.
func (s Skill) files() []string {
	if !s.OK() && !isSkillFile(path.Base(s.Route.End)) {
		return []string{s.entryFile}
	}
	return []string{s.Route.End, s.entryFile}
}

// ownFolderAround returns the own folder that holds place, or "".
func (s Skill) ownFolderAround(place string) string {
	for _, own := range []string{s.Real, s.Folder} {
		if Within(own, place) {
			return own
		}
	}
	return ""
}

// Search returns every skill that the roots lead to, whether or not it loads, highest precedence first.
func (p *Policy) Search() []Skill { return p.SearchInto(never) }

// SearchInto is Search, but also looks inside each skill for which enters is true.
func (p *Policy) SearchInto(enters func(Entry) bool) []Skill {
	return p.holdToPinnedNames(p.searchAll(enters))
}

// searchAll also returns the folders at which it found a skill, and the places at which it was stopped.
func (p *Policy) searchAll(enters func(Entry) bool) (found []Skill, reached []string) {
	for _, root := range slices.Backward(p.Roots) {
		s := p.searchRoot(root, enters)
		found, reached = append(found, s.oneForEachFile()...), append(reached, s.reached...)
		if p.validates {
			break
		}
	}
	for _, s := range found {
		if s.OK() {
			reached = append(reached, s.Folder, s.Real)
		}
	}
	return found, reached
}

func never(Entry) bool { return false }

// maySearch reports whether a search of root may list the folder at r.
func (p *Policy) maySearch(root Root, r Route) bool { return r.Kind == Folder && p.passes(root, r) }

// passes reports whether a search of root may go to the end of r.
func (p *Policy) passes(root Root, r Route) bool {
	closed := root.Fence != "" && p.isTop(r.End) && !p.isOpen(r.End)
	q := request{Route: r, skill: Skill{Entry: Entry{Root: root}}}
	return r.Kind != Absent && !closed && p.apply(q, r.Kind, searchRules).OK()
}

// isSearched reports whether root is examined at all. One that may not be listed can still be a skill.
func (p *Policy) isSearched(root Root) bool {
	r := root.Route
	return !root.barred && r.Kind == Folder && (p.maySearch(root, r) || !holdsAny(r.End, p.fences))
}

// A search is what was met in one root.
type search struct {
	found   []Skill
	routes  map[string][]string // to each real folder; the search took the first
	reached []string            // where each refused link ends
}

// searchRoot goes level by level, and enters each folder once. Within a level a folder comes
// before a link to it, and otherwise the byte order decides.
func (p *Policy) searchRoot(root Root, enters func(Entry) bool) search {
	s := search{routes: map[string][]string{}}
	if !p.isSearched(root) {
		return s
	}
	level := []string{"."}
	for depth := 0; len(level) > 0 && (depth <= maxDepth || p.validates); depth++ {
		for _, links := range []bool{false, true} {
			for _, rel := range level {
				r := p.follow(root.Route, rel)
				isLoop := len(s.routes[r.End]) > 0 && loops(r)
				if p.isLink(root, rel) == links && p.maySearch(root, r) && !isLoop {
					s.routes[r.End] = append(s.routes[r.End], rel)
				}
			}
		}
		var next []string
		for _, rel := range level {
			next = append(next, p.visit(&s, Entry{root, rel}, enters)...)
		}
		level = slices.Sorted(slices.Values(next))
	}
	return s
}

// visit notes what is at e, and returns the entries to go on with.
func (p *Policy) visit(s *search, e Entry, enters func(Entry) bool) (next []string) {
	r := p.follow(e.Root.Route, e.Rel)
	open := p.maySearch(e.Root, r)
	if open && s.routes[r.End][0] != e.Rel {
		if loops(r) {
			s.reached = append(s.reached, r.End)
		}
		return nil
	}
	skill := p.Judge(e)
	isSkill := skill.Shown != ""
	isCandidate := r.Kind == Folder || len(r.newLinks()) > 0 && len(r.Links) <= maxLinks
	switch {
	case skill.OK(), skill.Why == Invalid:
	case skill.Approve != "":
		s.reached = append(s.reached, skill.Approve)
	case skill.Why == Changed, skill.Why == NotInPin, isSkill && open && len(skill.Route.Links) <= maxLinks:
		s.reached = append(s.reached, skill.Route.End)
	case !open && isCandidate && (isSkill || !p.passes(e.Root, r)):
		s.reached = append(s.reached, r.End)
	}
	if isSkill {
		s.found = append(s.found, skill)
		open = open && (e.Rel == "." || skill.Why == Missing || p.validates || enters(e))
	}
	for _, name := range p.Names(r.End) {
		if open && name != "node_modules" && name != ".git" && !isSkillFile(name) {
			next = append(next, path.Join(e.Rel, name))
		}
	}
	return next
}

func (p *Policy) isLink(root Root, rel string) bool {
	dir := p.follow(root.Route, path.Dir(rel)).End
	return p.Tree[path.Join(dir, path.Base(rel))].Kind == Symlink
}

// oneForEachFile makes one skill of those in a root that share a SKILL.md.
func (in search) oneForEachFile() (kept []Skill) {
	for _, s := range in.found {
		first := slices.IndexFunc(kept, func(other Skill) bool { return other.OK() && other.Route.End == s.Route.End })
		if s.OK() && first >= 0 {
			kept[first].entries = append(kept[first].entries, s.Rel)
			continue
		}
		s.entries = []string{s.Rel}
		for dir, rels := range in.routes {
			for _, rel := range rels[1:] {
				if Within(dir, s.Folder) {
					s.entries = append(s.entries, rel+strings.TrimPrefix(s.Folder, dir))
				}
			}
		}
		kept = append(kept, s)
	}
	return kept
}

// skillFileOf returns the name of the SKILL.md in the folder at r, or "" if r is
// a link straight to one.
func (p *Policy) skillFileOf(r Route) (name string, ok bool) {
	if r.Kind != Folder {
		return "", r.Kind == File && ownLink(r) >= 0 && isSkillFile(path.Base(r.End))
	}
	names := p.Names(r.End)
	if i := slices.IndexFunc(names, isSkillFile); i >= 0 {
		return names[i], true
	}
	return "", false
}

// Judge resolves an entry afresh, as each request does.
func (p *Policy) Judge(e Entry) Skill {
	s := Skill{Entry: e, Verdict: Verdict{Why: Missing}}
	folder := p.follow(e.Root.Route, e.Rel)
	fileName, ok := p.skillFileOf(folder)
	if !ok {
		return s
	}
	s.Route, s.Shown = p.follow(folder, fileName), path.Join(e.Path(), fileName)
	s.Folder, s.entryFile = folder.folder(), path.Join(folder.End, fileName)
	q := request{Route: s.Route, skill: s}
	if q.Kind == Folder { // the rules come before the type
		q.Kind = File
	}
	s.Verdict = p.judge(q, skillFileRules)
	if s.Route.Kind == Folder && (s.OK() || s.Approve != "" || s.Why == Changed) {
		s.Verdict = Verdict{Why: Missing}
	}
	if !s.OK() {
		return s
	}
	text := p.Tree[s.Route.End].Data
	if field(text, "description") == "" {
		s.Why = Invalid
		return s
	}
	s.Text, s.Description, s.UserOnly = text, field(text, "description"), field(text, userOnlyKey) != ""
	s.Real, s.Base, s.FileName = s.Route.folder(), folder.settle(), fileName
	if !p.maySearch(e.Root, folder) {
		s.Base, s.FileName = at(s.Real), path.Base(s.Route.End)
	}
	s.Name = e.qualify(cmp.Or(field(text, "name"), path.Base(e.Path())))
	return s
}

// Distinct returns the skills of found that load, with one for each folder. Where several roots
// lead to a folder, a route that leaves its root's fence yields, and then one through a dot folder.
func Distinct(found []Skill) []Skill {
	borrowed := func(s Skill) bool { return s.Root.Fence != "" && !Within(s.Root.fence, s.Folder) }
	loading := slices.DeleteFunc(slices.Clone(found), func(s Skill) bool { return !s.OK() })
	return best(loading, func(s Skill) string { return s.Folder }, func(a, b Skill) int {
		return cmp.Or(bit(borrowed(a))-bit(borrowed(b)), a.standing()/2-b.standing()/2)
	})
}

// Catalog returns the skill that wins each name.
func Catalog(found []Skill) []Skill {
	return best(Distinct(found), func(s Skill) string { return s.Name }, func(a, b Skill) int {
		if a.Root.Source != b.Root.Source {
			return a.standing()/2 - b.standing()/2
		}
		return a.standing() - b.standing()
	})
}

// best keeps the least skill of each group, and of equals the first.
func best(all []Skill, group func(Skill) string, compare func(a, b Skill) int) (kept []Skill) {
	winners := map[string]int{}
	for i, s := range all {
		if winner, ok := winners[group(s)]; !ok || compare(s, all[winner]) < 0 {
			winners[group(s)] = i
		}
	}
	for i, s := range all {
		if winners[group(s)] == i {
			kept = append(kept, s)
		}
	}
	return kept
}

// standing ranks a skill by its best entry. A dot folder costs two, and a name that is not the skill's one.
func (s Skill) standing() int {
	var ranks []int
	for _, rel := range s.entries {
		dotted := rel != "." && strings.Contains("/"+rel, "/.")
		named := slices.Contains([]string{"", path.Base(path.Join(s.Root.Dir, rel))}, field(s.Text, "name"))
		ranks = append(ranks, 2*bit(dotted)+bit(!named))
	}
	return slices.Min(ranks)
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}
