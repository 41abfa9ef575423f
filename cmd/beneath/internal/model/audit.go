package model

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// An Audit is what audit and lock must make of a directory. Its paths are
// relative to that directory.
type Audit struct {
	// Faults are the escapes, and the ways into .git or to a .env, that an agent would reach. With
	// any, there must be an error.
	Faults []string
	// Doubts are what may be an error as well. With neither, there must be none.
	Doubts  []string
	Skills  map[string]LockedSkill // by folder
	Servers map[string]string      // the bytes of each server file that counts
}

// A LockedSkill is what the lock holds of one skill.
type LockedSkill struct {
	Files    map[string]string // the bytes of each name that must be hashed
	Optional bool              // unless the whole skill is left out

	policy *Policy
	skill  Skill
}

// Read returns the bytes of name, if they may be hashed. That can be so for more
// than Files: those behind a loop, and installed packages.
func (l LockedSkill) Read(name string) (string, bool) { return l.policy.MayGive(l.skill, name) }

// Read returns the bytes of name in the skill at folder, if they may be hashed.
func (a Audit) Read(folder, name string) (string, bool) {
	if l, ok := a.Skills[folder]; ok {
		return l.Read(name)
	}
	return "", false
}

// Texts returns the content of every file that the report may draw on.
func (a Audit) Texts() []string {
	texts := slices.Collect(maps.Values(a.Servers))
	for _, l := range a.Skills {
		texts = slices.AppendSeq(texts, maps.Values(l.Files))
	}
	return texts
}

type auditor struct {
	Audit
	*Policy // with no roots
	dir     string
	roots   []string // relative
	named   []string // each folder named "skills", and the directory if it is a root; relative
	folders []string // that hold a SKILL.md
	swept   map[string]bool
}

// Audit returns what an audit of dir must find.
func (t Tree) Audit(dir string) Audit {
	a := auditor{
		Audit:  Audit{Skills: map[string]LockedSkill{}, Servers: map[string]string{}},
		Policy: &Policy{resolver: resolver{Tree: t, bound: dir}, Project: dir, tops: []string{dir}},
		dir:    dir, roots: slices.Clone(projectRoots), swept: map[string]bool{},
	}
	if a.isRootItself() {
		a.roots = append(a.roots, ".")
		a.named = []string{"."}
	}
	a.survey(dir, a.isRootItself())
	for _, root := range a.roots {
		a.sweep(dir, root)
		for _, s := range a.policyFor(root).Search() {
			if a.follow(s.Root.Route, s.Rel).Kind == File { // it counts as a link to its folder
				a.sweep(path.Dir(s.Route.End), ".")
			}
		}
	}
	for _, folder := range slices.Clone(a.folders) {
		a.sweep(folder, ".")
	}
	for _, name := range ServerFiles {
		a.noteServers(name)
	}
	for _, folder := range a.folders {
		a.lock(folder)
	}
	// The docs leave open which links bring in a skill among installed packages.
	for _, place := range t.Paths() {
		if _, done := a.Skills[a.rel(place)]; !done && Within(dir, place) && !inGit(place) && t[place].Kind == Folder && a.noteSkill(place) {
			a.lock(place)
			optional := a.Skills[a.rel(place)]
			optional.Optional = true
			a.Skills[a.rel(place)] = optional
		}
	}
	return a.Audit
}

func (a *auditor) rel(place string) string {
	return path.Clean("./" + strings.TrimPrefix(place, a.dir))
}

func (a *auditor) isRootItself() bool {
	holdsSkill := func(name string) bool {
		_, ok := a.skillFileOf(a.follow(at(a.dir), name))
		return ok && !isSkillFile(name)
	}
	return !a.has(a.dir, ".git") && (path.Base(a.dir) == "skills" || slices.ContainsFunc(a.Names(a.dir), holdsSkill))
}

// survey finds the roots and skills in dir, without following links. covered
// says that dir lies in a root or skill.
func (a *auditor) survey(dir string, covered bool) {
	covered = a.noteSkill(dir) || covered
	for _, name := range a.Names(dir) {
		place := path.Join(dir, name)
		if inGit(name) && name != ".git" {
			a.Doubts = append(a.Doubts, a.rel(place))
		}
		if name == "node_modules" || inGit(name) {
			continue
		}
		if name == ".mcp.json" {
			a.noteServers(a.rel(place))
		}
		if name == "skills" {
			a.named = append(a.named, a.rel(place))
		}
		isRoot := name == "skills" && !covered
		if isRoot {
			a.roots = append(a.roots, a.rel(place))
		}
		if a.Tree[place].Kind == Folder {
			a.survey(place, covered || isRoot)
		}
	}
}

func (a *auditor) noteServers(name string) {
	hopeful := *a.Policy
	hopeful.hopeful = true
	r, _ := a.reach(a.dir, name)
	if data, ok := hopeful.ServerFile(name); ok && !isLinkToEnv(r) {
		a.Servers[name] = data
	}
}

// isLinkToEnv reports whether the resolved path is a link to a file that has the name
// of a .env, in any folder. That file may itself be a link.
func isLinkToEnv(r Route) bool {
	own := ownLink(r)
	return own >= 0 && r.Kind == File && (isEnv(path.Base(r.End)) || slices.ContainsFunc(r.Links[own+1:], func(l Link) bool {
		return len(l.Rest) == 0 && isEnv(path.Base(l.Path))
	}))
}

func (a *auditor) noteSkill(dir string) bool {
	_, ok := a.skillFileOf(at(dir))
	if ok && !slices.Contains(a.folders, dir) {
		a.folders = append(a.folders, dir)
	}
	return ok
}

// reach follows name as an agent on any volume might, now or once packages are
// installed. It reports whether that is harmless.
func (a *auditor) reach(dir, name string) (Route, bool) {
	r := resolver{Tree: a.Tree, bound: a.dir, hopeful: true}.follow(at(dir), name)
	if r.Left || slices.ContainsFunc(r.Places(), inGit) {
		a.Faults = append(a.Faults, a.rel(path.Join(dir, name)))
		return r, false
	}
	now := a.follow(at(dir), name) // it can break off at a .env that is missing here
	if len(r.Links) > 0 && slices.ContainsFunc(append(r.Places(), now.End), func(place string) bool { return isEnv(path.Base(place)) }) {
		a.Doubts = append(a.Doubts, a.rel(path.Join(dir, name)))
		if isLinkToEnv(r) {
			a.Faults = append(a.Faults, a.rel(path.Join(dir, name)))
		}
	}
	// A broken route that climbs after a link has other ends for other programs.
	if now.Kind == Absent && slices.ContainsFunc(r.Links, func(l Link) bool { return slices.Contains(l.Rest, "..") }) {
		a.Doubts = append(a.Doubts, a.rel(path.Join(dir, name)))
	}
	// So has a chain that is too long for the kernel, unless it goes in a circle.
	if len(r.Links) > maxLinks && !circles(r.Links[:maxLinks]) {
		a.Doubts = append(a.Doubts, a.rel(path.Join(dir, name)))
	}
	return r, true
}

// circles reports whether a link is met again before any name after it has been taken.
func circles(links []Link) bool {
	for i, first := range links {
		for _, later := range links[i+1:] {
			if len(later.Rest) < len(first.Rest) {
				break
			}
			if later.Path == first.Path {
				return true
			}
		}
	}
	return false
}

// sweep goes wherever an agent without beneath would get from name.
func (a *auditor) sweep(dir, name string) {
	r, harmless := a.reach(dir, name)
	if !harmless || r.Kind != Folder || a.swept[r.End] {
		return
	}
	a.swept[r.End] = true
	a.noteSkill(r.End)
	for _, name := range a.Names(r.End) {
		if name == "node_modules" && a.mayFail(path.Join(r.End, name)) {
			a.Doubts = append(a.Doubts, a.rel(path.Join(r.End, name))) // it is entered in a client's own root
		}
		if name != ".git" && name != "node_modules" {
			a.sweep(r.End, name)
		}
	}
}

// mayFail reports whether a link is, or lies beneath, place.
func (a *auditor) mayFail(place string) bool {
	return slices.ContainsFunc(a.Paths(), func(p string) bool { return Within(place, p) && a.Tree[p].Kind != Folder && a.Tree[p].Kind != File })
}

// policyFor returns the policy under which the folders rels are the roots.
func (a *auditor) policyFor(rels ...string) *Policy {
	p := &Policy{resolver: a.resolver, Project: a.dir}
	for _, rel := range rels {
		source := Source{Dir: path.Join(a.dir, rel), Fence: a.dir}
		p.Roots = append(p.Roots, Root{Source: source, Route: a.follow(at(a.dir), rel)})
	}
	p.admitRoots()
	return p
}

// lock settles what must be hashed of a skill, and what may be. A folder named "skills" that
// lies in a root or skill is no root, but a link can lead to it from where it is one.
func (a *auditor) lock(folder string) {
	locked := a.lockAmong(a.named, folder)
	locked.Files = a.lockAmong(a.roots[len(projectRoots):], folder).Files
	a.Skills[a.rel(folder)] = locked
}

func (a *auditor) lockAmong(others []string, folder string) LockedSkill {
	roots := slices.Clone(projectRoots)
	for _, root := range others {
		finds := func(s Skill) bool { return a.follow(s.Root.Route, s.Rel).End == folder || s.Base.End == folder }
		if slices.ContainsFunc(a.policyFor(root).Search(), finds) {
			roots = append(roots, root)
		}
	}
	p := a.policyFor(append(roots, a.rel(folder))...)
	s := p.Judge(Entry{p.Roots[len(p.Roots)-1], "."})
	if !s.OK() { // it has no real folder, but the files in its roots count
		s = Skill{Entry: s.Entry, Verdict: Verdict{Why: InFence}, Base: at(folder), inOwnFolder: true}
	}
	files := p.Files(s)
	if s.Text != "" {
		files[s.FileName] = s.Text
	}
	if folder == a.dir { // its packages are no part of it
		maps.DeleteFunc(files, func(name, _ string) bool { return slices.Contains(split(name), "node_modules") })
	}
	return LockedSkill{Files: files, policy: p, skill: s}
}
