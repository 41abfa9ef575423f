package model

import (
	"path"
	"slices"
	"strings"
)

// A Policy is what a search settles before it reads anything: the tops, the
// allowlist and where each root leads. It judges requests on one tree.
type Policy struct {
	resolver
	Project string // empty if there is none
	Roots   []Root // lowest precedence first

	tops      []string
	open      []string // approved exactly, or named as a root
	allowlist []string
	pins      map[string]Pin
	validates bool // only the last root is searched, and inside its skills too
}

// A Root is a Source, resolved.
type Root struct {
	Source
	Route Route
	Gated bool

	fence     string // where Source.Fence ends
	apart     string // the gated project, if that fence holds it and the root is not gated
	isDefault bool   // it has the path of one of the user's default roots, and no fence
	sound     bool   // it joins the allowlist, or would if it were not gated
	barred    bool   // it is not searched at all
}

var projectRoots = []string{".deepagents/skills", ".agents/skills", ".claude/skills"}

// Policy returns the policy of a search that is made now.
func (w World) Policy() *Policy {
	p := &Policy{resolver: resolver{Tree: w.Now()}, pins: map[string]Pin{}, validates: w.Validate}
	p.Project = p.projectOf(w.Cwd)
	for _, s := range w.Hosted {
		p.Roots = append(p.Roots, Root{Source: s})
	}
	if len(w.Flags) == 0 || w.Validate {
		p.Roots = append(p.Roots, p.defaultRoots()...)
	}
	for _, dir := range w.Flags {
		root := Root{Source: p.named(w.Abs(dir), w.Gate)}
		near := func(r Root) bool { return r.Fence != "" && (Within(r.Dir, root.Dir) || Within(root.Dir, r.Dir)) }
		if w.Validate && root.Fence == path.Clean(root.Dir) && p.checkout(root.Fence) == "" && slices.ContainsFunc(p.Roots, near) {
			root.Fence = p.Project
		}
		p.Roots = append(p.Roots, root)
	}
	for i := range p.Roots {
		r := &p.Roots[i]
		r.Route = p.Resolve(r.Dir)
		r.isDefault = r.Fence == "" && slices.ContainsFunc(p.defaultRoots(), func(d Root) bool { return d.Fence == "" && d.Dir == r.Dir })
		r.Gated = w.Gate && r.Fence != "" && !slices.Contains([]string{"user", "plugin", "builtin"}, r.Scope)
	}
	p.admitRoots()
	for i, r := range p.Roots {
		if w.Gate && !r.Gated && r.Fence != "" && p.Project != "" && beneath(r.fence, p.Project) {
			p.Roots[i].apart = p.Project
		}
	}
	for _, dir := range w.Extra {
		if r := p.Resolve(dir); r.Kind == Folder && !p.steered(r.Links, r.End) && !exposesHome(r) {
			p.allowlist = append(p.allowlist, r.End)
		}
	}
	for _, a := range w.Approvals {
		switch a.Pin {
		case BrokenPin:
			p.pins[a.Dir] = Pin{}
			continue
		case Pinned:
			p.pins[a.Dir] = w.NewPin(a.Dir)
		}
		// No route ends in a directory that has become a link, so a stale
		// approval grants nothing.
		p.allowlist, p.open = append(p.allowlist, a.Dir), append(p.open, a.Dir)
	}
	return p
}

// On returns the same policy, to judge requests after the tree has changed.
func (p *Policy) On(t Tree) *Policy {
	later := *p
	later.Tree = t
	return &later
}

// broad reports whether dir is "/", home or a parent of home.
func broad(dir string) bool { return looselyWithin(dir, Home) }

// checkout returns the nearest checkout that holds or is dir, or "".
func (t Tree) checkout(dir string) string {
	for ; !broad(dir); dir = path.Dir(dir) {
		if git := path.Join(dir, ".git"); t.Resolve(git).Kind == Folder || strings.HasPrefix(t[git].Data, "gitdir: ") {
			return dir
		}
	}
	return ""
}

func (t Tree) projectOf(cwd string) string {
	if top := t.checkout(cwd); top != "" || broad(cwd) {
		return top
	}
	return cwd
}

func (p *Policy) defaultRoots() []Root {
	user := func(dir string) []Root {
		return []Root{{Source: Source{Dir: path.Join(Home, dir), Scope: "user"}}}
	}
	project := func(dir string) []Root {
		if p.Project == "" {
			return nil
		}
		return []Root{{Source: Source{Dir: path.Join(p.Project, dir), Fence: p.Project, Scope: "project"}}}
	}
	return slices.Concat(user(".deepagents/agent/skills"), user(".agents/skills"),
		project(".deepagents/skills"), project(".agents/skills"), user(".claude/skills"), project(".claude/skills"))
}

// named returns the root for a path that was given to --root or validate.
func (p *Policy) named(dir string, gate bool) Source {
	r := p.Resolve(dir)
	s := Source{Dir: dir, Fence: p.fenceOf(r), Scope: "user"}
	inProject := func(l Link) bool { return looselyWithin(p.Project, path.Dir(l.Path)) }
	if gate && (looselyWithin(p.Project, r.End) || slices.ContainsFunc(r.Links, inProject)) {
		s.Scope = "project"
	}
	return s
}

func (p *Policy) fenceOf(r Route) string {
	fence := p.firstFence(r)
	for _, place := range r.Places() {
		if top := p.checkout(path.Dir(place)); fence != "" && top != "" && Within(fence, top) && !inGit(strings.TrimPrefix(top, fence)) {
			fence = top
		}
	}
	return fence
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

// admitRoots finds the tops, and the roots that join the allowlist.
func (p *Policy) admitRoots() {
	if p.Project != "" {
		p.tops = []string{p.Project}
	}
	for i, r := range p.Roots {
		if r.Fence != "" {
			p.Roots[i].fence = p.Resolve(r.Fence).End
			p.tops = append(p.tops, p.Roots[i].fence)
		}
	}
	for i := range p.Roots {
		r := &p.Roots[i]
		if r.FS || r.Route.Kind != Folder {
			continue
		}
		links := r.Route.Links
		if own := ownLink(r.Route); r.isDefault && own >= 0 {
			links = slices.Delete(slices.Clone(links), own, own+1)
		}
		if r.Fence == "" {
			r.barred = exposesHome(r.Route)
		} else {
			r.barred = p.steered(p.Resolve(r.Fence).Links, r.fence)
		}
		r.sound = !r.barred && !p.steered(links, r.Route.End) && (r.Fence == "" || Within(r.fence, r.Route.End))
		if r.sound && !r.Gated {
			p.allowlist = append(p.allowlist, r.Route.End)
		}
		if !r.barred && !p.followsLinkInTop(r.Route) {
			p.open = append(p.open, r.Route.End)
		}
	}
}

// ownLink returns the index of the link that the resolved path itself is, or -1.
func ownLink(r Route) int {
	return slices.IndexFunc(r.Links, func(l Link) bool { return len(l.Rest) == 0 })
}

func exposesHome(r Route) bool { return ownLink(r) >= 0 && broad(r.End) }

// steered reports whether one of links lies in a top that end is not strictly
// beneath.
func (p *Policy) steered(links []Link, end string) bool {
	for _, l := range links {
		for _, top := range p.tops {
			if spelled, _, ok := cutLoosely(top, path.Dir(l.Path)); ok && !beneath(spelled, end) {
				return true
			}
		}
	}
	return false
}

func (p *Policy) followsLinkInTop(r Route) bool { return p.steered(r.Links, "") }

func (p *Policy) allowed(place string) bool { return withinAny(p.allowlist, place) }

func (p *Policy) isOpen(dir string) bool { return slices.Contains(p.open, dir) }

func (p *Policy) isTop(dir string) bool {
	return slices.ContainsFunc(p.tops, func(top string) bool { return fold(top) == fold(dir) })
}

func (p *Policy) isClosedTop(dir string) bool { return p.isTop(dir) && !p.isOpen(dir) }

func (p *Policy) holdsTop(dir string) bool {
	return slices.ContainsFunc(p.tops, func(top string) bool { return looselyWithin(dir, top) })
}
