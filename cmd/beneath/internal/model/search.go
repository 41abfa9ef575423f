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

// A Skill is an Entry, judged. The fields after the verdict are set only if it loads.
type Skill struct {
	Entry
	Route Route // to its SKILL.md
	// Optional says that a search may miss it. It lies beneath a SKILL.md that is
	// no file, and the docs leave open whether that makes a skill's own folder. Or a
	// pin refuses it by another route, which the search may have taken.
	Optional bool
	Verdict

	Name, Description string
	Text              string // of its SKILL.md
	Folder, Real      string // its folder, and its real folder
	Base              Route  // to the folder in which resource names are looked up
	FileName          string // of its SKILL.md, as a resource

	inOwnFolder bool // Base is the skill's folder, which may be searched
}

// Search returns every skill that the roots lead to, whether or not it loads,
// highest precedence first. A folder appears once for each route to it.
func (p *Policy) Search() []Skill { return p.SearchInto(func(Entry) bool { return false }) }

// SearchInto is Search, but also looks inside each skill for which enters is true.
func (p *Policy) SearchInto(enters func(Entry) bool) (found []Skill) {
	for _, root := range slices.Backward(p.Roots) {
		if found = append(found, p.searchRoot(root, enters)...); p.validates {
			break
		}
	}
	return found
}

func (p *Policy) searchRoot(root Root, enters func(Entry) bool) (found []Skill) {
	if root.barred || root.Route.Kind != Folder || !p.maySearch(root, root.Route) && p.holdsTop(root.Route.End) {
		return nil
	}
	var visit func(rel string, above []string, optional bool)
	visit = func(rel string, above []string, optional bool) {
		r := p.follow(root.Route, rel)
		if slices.Contains(above, r.End) {
			return
		}
		if _, ok := p.skillFileOf(r); ok {
			s := p.Judge(Entry{root, rel})
			s.Optional = optional
			if found = append(found, s); rel != "." && s.Route.Kind == File && !p.validates && !enters(s.Entry) {
				return
			}
			optional = rel != "."
		}
		if len(above) == maxDepth && !p.validates || !p.maySearch(root, r) {
			return
		}
		for _, name := range p.Names(r.End) {
			if name != "node_modules" && name != ".git" && !isSkillFile(name) {
				visit(path.Join(rel, name), append(above, r.End), optional)
			}
		}
	}
	visit(".", nil, false)
	for i, s := range found {
		refused := func(other Skill) bool { return other.Why == Changed && other.Route.End == s.Route.End }
		found[i].Optional = s.Optional || s.OK() && slices.ContainsFunc(found, refused)
	}
	slices.SortStableFunc(found, func(a, b Skill) int { return cmp.Compare(len(split(a.Rel)), len(split(b.Rel))) })
	return found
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
	s.Route = p.follow(folder, fileName)
	if s.Verdict = p.pinned(p.skillFileRule(e.Root, s.Route), s.Route); !s.OK() {
		return s
	}
	text := p.Tree[s.Route.End].Data
	if s.Description = field(text, "description"); s.Description == "" {
		s.Why = Invalid
		return s
	}
	s.Text, s.Real = text, path.Dir(s.Route.End)
	if s.Folder = folder.End; folder.Kind == File {
		s.Folder = s.Real
	}
	s.Base, s.FileName = at(s.Real), path.Base(s.Route.End)
	if s.inOwnFolder = p.maySearch(e.Root, folder); s.inOwnFolder {
		s.Base, s.FileName = folder, fileName
	}
	s.Name = nameOf(s, folder.End)
	return s
}

func nameOf(s Skill, end string) string {
	folder := s.Path()
	if s.Root.Gated && s.Rel != "." && !strings.HasSuffix(end, "/"+s.Rel) {
		folder = s.Folder
	}
	name := cmp.Or(field(s.Text, "name"), path.Base(folder))
	if s.Root.Namespace == "" {
		return name
	}
	return strings.ToLower(strings.Join(slices.Concat([]string{s.Root.Namespace}, split(path.Dir(s.Rel)), []string{name}), ":"))
}

// Accounts reports whether a catalog that holds offered accounts for the skill
// found[i], which loads: it has that skill's folder, or gave its name to a skill
// of higher precedence. The docs leave open which of the routes to one folder
// stands for it, so any may.
func Accounts(offered, found []Skill, i int) bool {
	for j, s := range found {
		if !s.OK() || !s.SameFolder(found[i]) {
			continue
		}
		for _, winner := range offered {
			if winner.SameFolder(s) {
				return true
			}
			for k, rival := range found {
				if winner.Name == s.Name && winner.SameFolder(rival) && beats(rival, s, k < j) {
					return true
				}
			}
		}
	}
	return false
}

// beats reports whether a takes its name from b, given which of them was found first.
func beats(a, b Skill, first bool) bool {
	dotted := func(s Skill) bool { return s.Rel != "." && strings.Contains("/"+s.Rel, "/.") }
	named := func(s Skill) bool { return slices.Contains([]string{"", path.Base(s.Path())}, field(s.Text, "name")) }
	switch {
	case dotted(a) != dotted(b):
		return dotted(b)
	case a.Root.Source == b.Root.Source && named(a) != named(b):
		return named(a)
	}
	return first
}

// SameFolder reports whether both skills load, and are one folder reached by two
// routes. That may be the skill's folder or its real one.
func (s Skill) SameFolder(other Skill) bool {
	return s.OK() && other.OK() && (s.Folder == other.Folder || s.Route.End == other.Route.End)
}
