package gate

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"syscall"

	"github.com/beneath/beneath/internal/gate/internal/files"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/state"
)

// A Source is a root as the user or the host named it.
type Source struct {
	Path    string // absolute, and not cleaned, so that ".." hides no link
	Shown   string // the same, clean; with FS only a label
	FS      fs.FS
	Fence   string
	Scope   string
	Default bool // one of the user's usual roots
	Typed   bool // its Fence is from FenceOf
	Foreign bool // someone else wrote part of Path, as a plugin's manifest does, so it opens no top
}

// Choices is all that a policy is made from.
type Choices struct {
	Sources     []Source
	Extras      []string
	Project     string // canonical, or ""
	Home        string // or "" if it is unknown
	Approvals   *Approvals
	GateProject bool
}

// Roots resolves the choices. It returns a Root for each source, and why each
// extra directory that grants nothing does not.
func (o *Op) Roots(c Choices) (roots []*Root, ignored []*problem.Error) {
	_, roots, ignored = o.resolve(c)
	return roots, ignored
}

func (o *Op) resolve(c Choices) (p *policy, roots []*Root, ignored []*problem.Error) {
	p = &policy{Approvals: cmp.Or(c.Approvals, new(Approvals)), anchors: map[string]string{}, named: map[string]bool{}, noLinks: o.files.NoLinks}
	if c.Home != "" {
		resolved, _ := o.files.Disk.Resolve(c.Home)
		p.homes.Add(c.Home)
		p.homes.Add(resolved.Real)
	}
	// Every top must be known before any route is judged.
	if c.Project != "" {
		p.addTop(c.Project, c.GateProject)
	}
	c.Sources = slices.Clone(c.Sources)
	for i, src := range c.Sources {
		if src.Typed {
			src = o.refence(src, c)
			c.Sources[i] = src
		}
		if src.Fence != "" {
			fence, _ := o.files.Disk.Resolve(src.Fence)
			p.addTop(fence.Real, c.gates(src))
		}
	}
	inFence := map[string]map[string]bool{}
	for _, src := range c.Sources {
		switch {
		case src.FS != nil:
			root := Folder(src.Shown)
			root.host = &files.Host{Label: src.Shown, FS: src.FS}
			roots = append(roots, root)
		case src.Fence == "":
			roots = append(roots, o.userRoot(p, src, c.Home))
		default:
			roots = append(roots, o.fencedRoot(p, src, c, inFence))
		}
	}
	for _, dir := range c.Extras {
		ignored = append(ignored, o.addExtra(p, dir, c.Home))
	}
	for _, root := range roots {
		if _, refused := root.decide(request{Route: root.Route}); refused != nil && root.Err == nil && p.holdsTop(root.Real) {
			root.Err = refused // or it would be offered as a skill, with the whole project in it
		}
	}
	return p, roots, slices.DeleteFunc(ignored, func(r *problem.Error) bool { return r == nil || p.allowed(r.Target) != "" })
}

// gates fails closed: only a scope that is known not to be the project's passes.
func (c Choices) gates(src Source) bool {
	return c.GateProject && !slices.Contains([]string{"user", "plugin", "builtin"}, src.Scope)
}

func (p *policy) addTop(dir string, gated bool) {
	if p.tops.Add(dir); gated {
		p.gated.Add(dir)
	}
}

// Folder returns a root that allows the canonical dir alone, under no pin.
func Folder(dir string) *Root {
	route := paths.Route{Found: dir, Real: dir, Kind: fs.ModeDir}
	return &Root{Route: route, Fence: dir, policy: &policy{Approvals: new(Approvals)}, rule: folderRule{dir}}
}

// Project is [Folder] for a project's top.
func Project(dir string) *Root {
	root := Folder(dir)
	root.policy.tops.Add(dir)
	return root
}

// directory resolves a path that the user chose.
func (o *Op) directory(p *policy, path, shown string) (paths.Route, error) {
	route, err := o.files.Disk.Resolve(path)
	route = route.As(shown)
	anchor, _ := p.steer(route.Real, route.Links)
	switch {
	case err != nil && (route.Dangling || !errors.Is(err, syscall.ENOTDIR)):
		return route, err
	case !route.Kind.IsDir():
		return route, problem.New(problem.Unreadable, route, "", "is not a directory, or lies beneath a file; Git may have checked a link out as text (see core.symlinks)")
	case p.noLinks && (anchor != route.Real || slices.ContainsFunc(route.Links, route.IsWhole)):
		return route, problem.Never(route, problem.ErrLinks)
	}
	return route, nil
}

// tooBroad reports whether route is itself a link that opens up home.
func tooBroad(route paths.Route, home string) bool {
	return slices.ContainsFunc(route.Links, route.IsWhole) && state.ExposesHome(route.Real, home)
}

func (o *Op) userRoot(p *policy, src Source, home string) *Root {
	root := &Root{policy: p, rule: userRule{}}
	if root.Route, root.Err = o.directory(p, src.Path, src.Shown); root.Err != nil {
		return root
	}
	if tooBroad(root.Route, home) {
		root.Err = problem.OutsideAt(root.Route)
		return root
	}
	links := root.Links
	// People work inside their own dotfiles, so this one link is theirs even when
	// it lies in the project. Any link after it is not.
	if own := slices.IndexFunc(links, root.IsWhole); own >= 0 && src.Default {
		links = slices.Delete(slices.Clone(links), own, own+1)
	}
	if anchor, ok := p.steer(root.Real, links); ok {
		p.anchors[root.Real] = anchor
		p.name(root.Route)
	}
	return root
}

// name records that the user named this very folder, unless a link in a top did.
func (p *policy) name(root paths.Route) {
	if anchor, _ := p.steer(root.Real, root.Links); anchor == root.Real {
		p.named[root.Real] = true
	}
}

func (o *Op) fencedRoot(p *policy, src Source, c Choices, inFence map[string]map[string]bool) *Root {
	gated := c.gates(src)
	fence, err := o.files.Disk.Resolve(src.Fence)
	if inFence[fence.Real] == nil {
		inFence[fence.Real] = map[string]bool{}
	}
	fenced := fencedRule{fence: fence.Real, roots: inFence[fence.Real]}
	if c.GateProject && !gated && paths.Within(fence.Real, paths.Parent(c.Project)) {
		fenced.apart = c.Project
	}
	root := &Root{policy: p, rule: fenced, Fence: fence.Real, foreign: src.Foreign}
	if gated {
		root.rule = gatedRule{fenced}
	}
	root.Route, root.Err = o.directory(p, src.Path, src.Shown)
	// The project and a typed root's fence were canonical, so a link there is new.
	moved := len(fence.Links) > 0 && (src.Typed || src.Fence == c.Project)
	if _, ok := p.steer(fence.Real, fence.Links); (moved || !ok) && err == nil {
		err = problem.OutsideAt(fence)
	}
	if root.Err = cmp.Or(err, root.Err); root.Err != nil {
		return root
	}
	if _, ok := p.steer(root.Real, root.Links); !ok || !paths.Within(fence.Real, root.Real) {
		return root
	}
	if src.Foreign && p.holdsTop(root.Real) && !p.approves(root.Real) {
		root.Err = problem.New(problem.Outside, root.Route, root.Real, "is or holds all of a plugin's or a project's working folder, so it is searched only once you approve exactly that folder")
		return root
	}
	fenced.roots[root.Real] = true
	p.name(root.Route)
	if !gated {
		p.anchors[root.Real] = fence.Real
	}
	return root
}

func (o *Op) addExtra(p *policy, dir, home string) *problem.Error {
	route, err := o.directory(p, dir, dir)
	anchor, ok := p.steer(route.Real, route.Links)
	switch {
	case paths.Absent(err):
		return nil
	case err != nil:
		return problem.For(route, err)
	case !ok || tooBroad(route, home):
		return problem.New(problem.Outside, route, route.Real, "a link leads it to %q; list that directory itself if you mean it", route.Real)
	}
	p.anchors[route.Real] = anchor
	return nil
}
