package model

import (
	"path"
	"slices"
	"strings"
)

// A Policy is what a search settles before it reads anything: where each root leads, the
// fences and the places that the user chose. It judges requests on one tree.
type Policy struct {
	resolver
	Project string // empty if there is none
	Roots   []Root // lowest precedence first

	projects   []string // that one, and the fence of each root that the host gives a project's scope
	fences     []string // besides the checkouts
	gated      []string // the fences that rule 6 covers
	chosen     []string // the places of rule 2
	soundRoots []string // the roots among them
	ownRoots   []string // those that are chosen for rule 5 as well
	namedRoots []string // those that no link in a fence leads to
	freeRoots  []string // those of them that have no fence
	vouched    []string // what counts as approved for rule 6
	approved   []string
	pins       map[string]Pin

	validates bool // only the last root is searched, and inside its skills too
}

// A Root is a Source, resolved.
type Root struct {
	Source
	Route Route
	Gated bool

	fence  string // where Source.Fence ends
	barred bool   // it is not searched at all
}

var (
	userRoots    = []string{".deepagents/agent/skills", ".agents/skills", ".claude/skills"}
	projectRoots = []string{".deepagents/skills", ".agents/skills", ".claude/skills"}
)

// Policy returns the policy of a search that is made now.
func (w World) Policy() *Policy {
	p := &Policy{resolver: resolver{Tree: w.Now()}, pins: map[string]Pin{}, validates: w.Validate}
	p.Project = p.projectOf(w.Cwd)
	p.addRoots(p.sources(w), w.Gate)
	for _, dir := range w.Extra {
		r := p.Resolve(dir)
		if r.Kind != Folder || p.steered(r.Links, r.End) || exposesHome(r) {
			continue
		}
		p.chosen = append(p.chosen, r.End)
		if !p.followsFencedLink(r) {
			p.vouched = append(p.vouched, r.End)
		}
	}
	for _, a := range w.Approvals {
		if a.Pin != Unpinned {
			p.pins[a.Dir] = w.storedPin(a)
		}
		// No route ends in a directory that has become a link, so a stale approval grants nothing.
		if a.Pin != BrokenPin {
			p = p.approving(a.Dir)
		}
	}
	return p
}

// On returns the same policy, to judge requests after the tree has changed.
func (p *Policy) On(t Tree) *Policy {
	later := *p
	later.Tree = t
	return &later
}

// approving returns the policy once dir is approved.
func (p *Policy) approving(dir string) *Policy {
	later := *p
	later.chosen = append(slices.Clip(p.chosen), dir)
	later.vouched = append(slices.Clip(p.vouched), dir)
	later.approved = append(slices.Clip(p.approved), dir)
	return &later
}

func (p *Policy) sources(w World) []Source {
	sources := slices.Clone(w.Hosted)
	if len(w.Flags) == 0 && !w.hostedOnly || w.Validate {
		sources = append(sources, p.defaultSources()...)
	}
	for _, dir := range w.Flags {
		s := p.named(w.Abs(dir), w.Gate)
		near := func(root string) bool {
			root = path.Join(p.Project, root)
			return Within(root, s.Dir) || Within(s.Dir, root)
		}
		if w.Validate && s.Fence == s.Dir && p.checkout(s.Dir) == "" && slices.ContainsFunc(projectRoots, near) {
			s.Fence, s.typed = p.Project, false
		}
		sources = append(sources, s)
	}
	return sources
}

func (p *Policy) defaultSources() []Source {
	user := func(i int) Source { return Source{Dir: path.Join(Home, userRoots[i]), Scope: "user"} }
	project := func(i int) Source {
		return Source{Dir: path.Join(p.Project, projectRoots[i]), Fence: p.Project, Scope: "project"}
	}
	if p.Project == "" {
		return []Source{user(0), user(1), user(2)}
	}
	return []Source{user(0), user(1), project(0), project(1), user(2), project(2)}
}

// named returns the root for a path that was given to --root or validate.
func (p *Policy) named(dir string, gate bool) Source {
	r := p.Resolve(dir)
	s := Source{Dir: dir, Fence: p.firstFence(r), Scope: "user", typed: true}
	for _, place := range r.Places() {
		top := p.checkout(path.Dir(place))
		if Within(s.Fence, top) && !inGit(strings.TrimPrefix(top, s.Fence)) {
			s.Fence = top
		}
	}
	inProject := func(l Link) bool { return looselyWithin(p.Project, path.Dir(l.Path)) }
	if gate && (looselyWithin(p.Project, r.End) || slices.ContainsFunc(r.Links, inProject)) {
		s.Scope = "project"
	}
	return s
}

func (p *Policy) firstFence(r Route) string {
	for _, l := range r.Links {
		if top := p.checkout(path.Dir(l.Path)); top != "" {
			return top
		}
		if looselyWithin(p.Project, path.Dir(l.Path)) {
			return p.Project
		}
	}
	if top := p.checkout(r.End); top != "" {
		return top
	}
	if looselyWithin(p.Project, r.End) {
		return r.End
	}
	return ""
}

// addRoots resolves the roots, and settles which of them are places that the user chose.
func (p *Policy) addRoots(sources []Source, gate bool) {
	if p.Project != "" {
		p.projects, p.fences = []string{p.Project}, []string{p.Project}
	}
	if gate {
		p.gated = slices.Clone(p.fences)
	}
	for _, s := range sources {
		root := Root{Source: s, Route: p.resolve(s.Dir)}
		if s.Fence != "" {
			root.fence = p.resolve(s.Fence).End
			p.fences = append(p.fences, root.fence)
		}
		ofProject := s.Fence != "" && !slices.Contains([]string{"user", "plugin", "builtin"}, s.Scope)
		if ofProject && !s.typed {
			p.projects = append(p.projects, root.fence)
		}
		root.Gated = gate && ofProject
		if root.Gated {
			p.gated = append(p.gated, root.fence)
		}
		p.Roots = append(p.Roots, root)
	}
	for i := range p.Roots {
		p.admit(&p.Roots[i])
	}
}

func (p *Policy) admit(root *Root) {
	if root.FS || root.Route.Kind != Folder {
		return
	}
	r, links := root.Route, root.Route.Links
	// The link that a default root itself is counts as the user's choice.
	isDefault := func(dir string) bool { return root.Dir == path.Join(Home, dir) }
	if own := ownLink(r); own >= 0 && root.Fence == "" && slices.ContainsFunc(userRoots, isDefault) {
		links = slices.Delete(slices.Clone(links), own, own+1)
	}
	if root.Fence == "" {
		root.barred = exposesHome(r)
	} else {
		root.barred = p.steered(p.resolve(root.Fence).Links, root.fence)
	}
	if root.barred || p.steered(links, r.End) || root.Fence != "" && !Within(root.fence, r.End) {
		return
	}
	root.Route = r.settle()
	p.chosen, p.soundRoots = append(p.chosen, r.End), append(p.soundRoots, r.End)
	if !root.foreign && p.followsOnlyYours(r) {
		p.ownRoots = append(p.ownRoots, r.End)
	}
	if !root.foreign && !p.followsFencedLink(r) {
		p.namedRoots = append(p.namedRoots, r.End)
		if root.Fence == "" {
			p.freeRoots = append(p.freeRoots, r.End)
		}
	}
}

// ownLink returns the index of the link that the resolved path itself is, or -1.
func ownLink(r Route) int {
	return slices.IndexFunc(r.Links, func(l Link) bool { return len(l.Rest) == 0 })
}

func exposesHome(r Route) bool { return ownLink(r) >= 0 && broad(r.End) }

// fenceAround returns the narrowest fence that holds or is dir, as dir spells it, or "".
func (p *Policy) fenceAround(dir string) string {
	return max(p.checkout(dir), narrowestAround(p.fences, dir))
}

// fenceOf returns the fence whose author wrote the link or file at place, or "" if the user did.
func (p *Policy) fenceOf(place string) string { return p.fenceAround(path.Dir(place)) }

// bindingFence returns the narrowest fence that rule 3 holds a link in, or "". In a checkout that is
// neither the project nor the fence of a root, an untracked link may leave.
func (p *Policy) bindingFence(link string) string {
	if p.isUntracked(link) {
		return narrowestAround(p.fences, path.Dir(link))
	}
	return p.fenceOf(link)
}

// steered reports whether one of links lies in a fence that end is not strictly beneath.
func (p *Policy) steered(links []Link, end string) bool {
	return slices.ContainsFunc(links, func(l Link) bool {
		fence := p.bindingFence(l.Path)
		return fence != "" && !beneath(fence, end)
	})
}

func (p *Policy) followsFencedLink(r Route) bool {
	return slices.ContainsFunc(r.Links, func(l Link) bool { return p.fenceOf(l.Path) != "" })
}

func (p *Policy) followsOnlyYours(r Route) bool {
	return !slices.ContainsFunc(r.Links, func(l Link) bool { return !p.isYours(l.Path) })
}

// projectAround returns the narrowest project that holds or is dir, as dir spells it, or "".
func (p *Policy) projectAround(dir string) string { return narrowestAround(p.projects, dir) }

// isTop reports whether dir is the project or the fence of a root.
func (p *Policy) isTop(dir string) bool {
	return slices.ContainsFunc(p.fences, func(fence string) bool { return fold(fence) == fold(dir) })
}

// isOpen reports whether the user approved that very folder, or named it as a root.
func (p *Policy) isOpen(dir string) bool {
	return slices.Contains(p.approved, dir) || slices.Contains(p.namedRoots, dir)
}
