package model

import (
	"path"
	"slices"
	"strings"
)

// Read judges a request for the file name of s, and returns its bytes if that is granted.
func (p *Policy) Read(s Skill, name string) (string, Verdict) {
	return p.read(request{Route: p.RouteTo(s, name), skill: s})
}

// Climb is Read for a clean name that starts with "..". The asker can load the skills of catalog,
// though a model not those that are the user's alone.
func (p *Policy) Climb(s Skill, name string, catalog []Skill, byModel bool) (string, Verdict) {
	q := request{skill: s, climbedTo: s.Real, rest: name, catalog: catalog, byModel: byModel}
	for strings.HasPrefix(q.rest, "../") {
		q.climbedTo, q.rest = path.Dir(q.climbedTo), q.rest[len("../"):]
	}
	if !Within(p.collection(s), q.climbedTo) {
		return "", Verdict{Why: TooHigh}
	}
	q.Route = p.follow(at(q.climbedTo), q.rest)
	return p.read(q)
}

func (p *Policy) read(q request) (string, Verdict) {
	if !q.skill.OK() {
		return "", q.skill.Verdict
	}
	return p.bytesIfGranted(q.Route, p.judge(q, resourceRules))
}

func (p *Policy) bytesIfGranted(r Route, v Verdict) (string, Verdict) {
	if !v.OK() {
		return "", v
	}
	return p.Tree[r.End].Data, v
}

// Climbing returns names that climb from s: to each file and link of its collection, and to a few beyond.
func (p *Policy) Climbing(s Skill) (names []string) {
	const oneIn = 8
	collection := p.collection(s)
	for i, place := range p.Paths() {
		if p.Tree[place].Kind != Folder && !Within(s.Real, place) && (Within(collection, place) || i%oneIn == 0) {
			names = append(names, relative(s.Real, place))
		}
	}
	return names
}

// RouteTo returns the route to a resource of a skill that loads.
func (p *Policy) RouteTo(s Skill, name string) Route { return p.follow(s.Base, name) }

// MayList reports whether the folder name of s may be listed.
func (p *Policy) MayList(s Skill, name string) bool {
	return s.OK() && p.apply(request{Route: p.RouteTo(s, name), skill: s}, Folder, resourceRules).OK()
}

// Shows reports whether a listing of s has name in it.
func (p *Policy) Shows(s Skill, name string) bool {
	dir, r := path.Dir(name), p.RouteTo(s, name)
	if !p.MayList(s, dir) {
		return false
	}
	if r.Kind != Folder {
		_, v := p.Read(s, name)
		return v.OK()
	}
	isLoop := r.End != p.entryOf(s, name) && loops(r)
	return p.MayList(s, name) && !isLoop && !isAsPinned(p, request{Route: r, skill: s}).refuses()
}

// entryOf returns where the name of s itself lies, whether or not it is a link.
func (p *Policy) entryOf(s Skill, name string) string {
	return path.Join(p.RouteTo(s, path.Dir(name)).End, path.Base(name))
}

// Files returns the files that a listing of s shows, with their bytes.
func (p *Policy) Files(s Skill) map[string]string {
	files := map[string]string{}
	for _, name := range p.walk(p.lister(s)) {
		if data, v := p.Read(s, name); v.OK() {
			files[name] = data
		}
	}
	return files
}

func (p *Policy) lister(s Skill) func(name string) (Route, bool) {
	return func(name string) (Route, bool) { return p.RouteTo(s, name), p.MayList(s, name) }
}

// Reachable returns the names that an agent without beneath would find in s, or
// in its real folder. Those are the names worth asking for.
func (p *Policy) Reachable(s Skill) []string {
	const levels = 3
	var names []string
	for _, from := range []Route{p.follow(s.Root.Route, s.Rel), at(s.Real)} {
		var visit func(dir string)
		visit = func(dir string) {
			names = append(names, dir)
			if r := p.follow(from, dir); r.Kind == Folder && len(split(dir)) < levels {
				for _, name := range p.Names(r.End) {
					visit(path.Join(dir, name))
				}
			}
		}
		visit(".")
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// loops reports whether r ends at a folder that holds a link by which it came.
func loops(r Route) bool {
	return slices.ContainsFunc(r.newLinks(), func(link string) bool { return Within(r.End, link) })
}

// walk returns the names in "." and in each folder beneath it that list admits. It enters no loop.
func (p *Policy) walk(list func(name string) (Route, bool)) (names []string) {
	var visit func(dir string)
	visit = func(dir string) {
		r, ok := list(dir)
		if !ok || loops(r) {
			return
		}
		for _, name := range p.Names(r.End) {
			names = append(names, path.Join(dir, name))
			visit(path.Join(dir, name))
		}
	}
	visit(".")
	return names
}
