package model

import (
	"maps"
	"path"
	"slices"
)

// An Audit is what audit and lock must make of a directory. Its paths are relative to that directory.
type Audit struct {
	Errors  map[string]bool              // each path that gets a finding of that level
	Skills  map[string]map[string]string // by folder: the bytes of each name that is hashed
	Servers map[string]string            // the bytes of each server file that counts
	Texts   []string                     // the content of every file that the report may draw on
}

type auditor struct {
	Audit
	*Policy // with the usual roots
	dir     string
	roots   []string // as they were found
	folders map[string]bool
	swept   map[sweep]bool
}

// A sweep is a real folder, and how much of it an agent without beneath would read.
type sweep struct {
	dir      string
	ofClient bool // it was reached by a name such as .agents
	all      bool // and not only the names that a client knows
	packages bool // node_modules too
	inRoot   bool
	inSkill  bool
}

// Audit returns what an audit of dir must find.
func (t Tree) Audit(dir string) Audit {
	a := auditor{
		Audit:  Audit{Errors: map[string]bool{}, Skills: map[string]map[string]string{}, Servers: map[string]string{}},
		Policy: &Policy{resolver: resolver{Tree: t, bound: dir}, Project: dir},
		dir:    dir, folders: map[string]bool{}, swept: map[sweep]bool{},
	}
	a.Policy = a.policyFor()
	top := sweep{dir: dir, all: a.isRootItself()}
	if top.all {
		a.roots = []string{dir}
	}
	a.sweep(top)
	finders := map[string][]string{} // the roots that find each folder
	for i := 0; i < len(a.roots); i++ {
		p := a.policyFor(a.roots[i])
		for _, s := range p.searchRoot(p.Roots[len(p.Roots)-1], never).found {
			folder := p.follow(s.Root.Route, s.Rel).End
			if s.OK() {
				folder = s.Base.End
			}
			finders[folder] = append(finders[folder], s.Root.Route.End)
		}
	}
	for folder := range a.folders {
		a.lock(folder, finders[folder])
	}
	return a.Audit
}

func (a *auditor) rel(place string) string { return relative(a.dir, place) }

func (a *auditor) isRootItself() bool {
	holdsSkill := func(name string) bool {
		_, ok := a.skillFileOf(a.follow(at(a.dir), name))
		return ok && !isSkillFile(name)
	}
	return !a.has(a.dir, ".git") && (path.Base(a.dir) == "skills" || slices.ContainsFunc(a.Names(a.dir), holdsSkill))
}

func isClientsFolder(name string) bool { return slices.Contains(projectRoots, fold(name)+"/skills") }

// sweep goes wherever an agent without beneath would get.
func (a *auditor) sweep(s sweep) {
	if a.swept[s] {
		return
	}
	a.swept[s] = true
	if name, ok := a.skillFileOf(at(s.dir)); ok {
		a.folders[s.dir], s.all = true, true
		if s.dir != a.dir {
			isRoot := slices.ContainsFunc(a.roots, func(root string) bool { return a.resolve(root).End == s.dir })
			s.packages = true
			s.inSkill = s.inSkill || !isRoot && a.follow(at(s.dir), name).Kind == File
		}
	}
	for _, name := range a.Names(s.dir) {
		a.sweepEntry(s, name)
	}
}

func (a *auditor) sweepEntry(s sweep, name string) {
	place := path.Join(s.dir, name)
	isFolder := a.Tree[place].Kind == Folder
	ofClient := s.ofClient && fold(name) == "skills"
	isRoot := ofClient || name == "skills" && !s.inRoot && !s.inSkill
	isKnown := isRoot || isClientsFolder(name) || name == ".mcp.json"
	isRead := s.all || isFolder || isKnown || inGit(name)
	switch {
	case !isRead, name == ".git", name == "node_modules" && isFolder && !s.packages:
		return
	case inGit(name), !a.isHarmless(s.dir, name):
		a.Errors[a.rel(place)] = true
		return
	}
	r, _ := a.guess(s.dir, name)
	next := s
	next.dir, next.ofClient = r.folder(), isClientsFolder(name)
	// A link straight to a SKILL.md counts as a link to its folder.
	toSkillFile := s.all && !s.inSkill && !isSkillFile(name) && isSkillFile(path.Base(r.End))
	if name == ".mcp.json" {
		a.noteServers(a.rel(place))
	}
	switch {
	case r.Kind == Absent, r.Kind == File && !toSkillFile:
		return
	case r.Kind == Folder && isRoot:
		a.roots = append(a.roots, place)
		next.all, next.inRoot, next.inSkill, next.packages = true, true, false, s.packages || ofClient
	}
	if next.dir == a.dir {
		next.inRoot, next.packages = false, false
	}
	a.sweep(next)
}

// guess follows name as an agent might: here, on another volume or once packages are installed.
// It reports whether there is only one answer.
func (a *auditor) guess(dir, name string) (_ Route, certain bool) {
	if r := a.follow(at(dir), name); r.Kind != Absent || r.Left {
		return r, true
	}
	loosely := resolver{Tree: a.Tree, bound: a.dir, hopeful: true}
	here := loosely.follow(at(dir), name)
	loosely.windows = true
	there := loosely.follow(at(dir), name)
	switch {
	case isHostile(here):
		return here, true
	case isHostile(there), here.Kind == Absent && there.Kind != Absent:
		return there, true
	}
	return here, there.Kind == Absent || there.End == here.End
}

func isHostile(r Route) bool {
	tooLong := len(r.Links) > maxLinks && !circles(r.Links[:maxLinks])
	return r.Left || r.ambiguous || tooLong || slices.ContainsFunc(r.Places(), inGit)
}

// circles reports whether a link is met again before any name after it has been taken. A ".."
// after it could cancel the loop for another program.
func circles(links []Link) bool {
	links = slices.DeleteFunc(slices.Clone(links), func(l Link) bool { return slices.Contains(l.Rest, "..") })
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

func (a *auditor) isHarmless(dir, name string) bool {
	r, certain := a.guess(dir, name)
	return certain && !isHostile(r) && !isLinkToEnv(r)
}

// isLinkToEnv reports whether the resolved path is a link to a .env that is no folder. That may itself be a link.
func isLinkToEnv(r Route) bool {
	toEnv := func(l Link) bool { return len(l.Rest) == 0 && isEnv(path.Base(l.Path)) }
	endsAtEnv := isEnv(path.Base(r.End)) && len(r.Links) <= maxLinks
	return len(r.Links) > 0 && r.Kind != Folder && (endsAtEnv || slices.ContainsFunc(r.Links[1:], toEnv))
}

// noteServers counts a server file that any client would read, unless a commit fetches it.
func (a *auditor) noteServers(name string) {
	r, _ := a.guess(a.dir, name)
	data := a.Tree[r.End].Data
	_, valid := ServerIn(data)
	strangers := slices.DeleteFunc(r.newLinks(), a.isYours)
	committed := func(link string) bool { return a.checkout(path.Dir(link)) != "" }
	switch {
	case r.Kind == Absent:
	case slices.ContainsFunc(strangers, committed) && !a.shipsTo(r, strangers...):
		if a.inDoubt(r.End) {
			a.Errors[name] = true
		}
	case neverRead(a.Policy, a.namedFile(name)).refuses():
	case r.Kind == File && (valid || len(r.Links) == 0):
		a.Servers[name] = data
		a.Texts = append(a.Texts, data)
	}
}

// policyFor returns the policy under which dirs are roots, after the usual ones.
func (a *auditor) policyFor(dirs ...string) *Policy {
	p := &Policy{resolver: a.resolver, Project: a.dir}
	var sources []Source
	for _, root := range projectRoots {
		sources = append(sources, Source{Dir: path.Join(a.dir, root), Fence: a.dir})
	}
	for _, dir := range dirs {
		// Only a client's own roots are the user's choice, and the directory itself outside a checkout.
		ofClient := path.Base(dir) == "skills" && isClientsFolder(path.Base(path.Dir(dir)))
		isBare := dir == a.dir && a.checkout(dir) == ""
		sources = append(sources, Source{Dir: dir, Fence: a.dir, foreign: !ofClient && !isBare})
	}
	p.addRoots(sources, false)
	return p
}

// lock settles what is hashed of the skill in folder.
func (a *auditor) lock(folder string, roots []string) {
	if !withinAny(roots, folder) {
		roots = append(roots, folder)
	}
	p := a.policyFor(roots...)
	root := p.Roots[len(p.Roots)-1]
	root.Route = at(folder)
	s := p.Judge(Entry{root, "."})
	if !s.OK() { // its other files still count
		s.Verdict, s.Route = Verdict{Why: Granted}, Route{End: s.entryFile}
		s.Real, s.Base = folder, at(folder)
	}
	a.noteUnexamined(p, s)
	files := p.Files(s)
	a.Texts = append(slices.AppendSeq(a.Texts, maps.Values(files)), s.Text)
	ofCommit := p.checkout(folder) != "" && !p.isUntracked(s.entryFile)
	isCommitted := func(place string) bool { return p.isShipped(place) || p.ships(p.index(p.listedBy(place)), place) }
	maps.DeleteFunc(files, func(name, _ string) bool {
		entry, end := p.entryOf(s, name), p.RouteTo(s, name).End
		return a.isInstalled(s, name) || ofCommit && (!isCommitted(entry) || !isCommitted(end)) && !p.inDoubt(end)
	})
	a.Skills[a.rel(folder)] = files
}

// isInstalled reports whether a name lies among the packages of a skill that is the whole repository.
func (a *auditor) isInstalled(s Skill, name string) bool {
	return s.Folder == a.dir && slices.Contains(split(name), "node_modules")
}

// noteUnexamined wants an error where rule 5 closes a skill's folder, or an entry of which the index cannot tell.
func (a *auditor) noteUnexamined(p *Policy, s Skill) {
	for _, name := range append(p.walk(p.lister(s)), ".") {
		r := p.RouteTo(s, name)
		why := p.apply(request{Route: r, skill: s}, r.Kind, resourceRules).Why
		unknown := r.End == p.entryOf(s, name) && p.inDoubt(r.End) && !a.isInstalled(s, name)
		if (why == NotShipped || why == OtherCheckout) && (name == "." || unknown) {
			a.Errors[a.rel(r.End)] = true
		}
	}
}
