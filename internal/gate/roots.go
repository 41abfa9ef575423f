package gate

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"syscall"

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
	Foreign bool // someone else chose Path, as a plugin's manifest does
}

// Choices and the operation's [Settings] are all that a policy is made from.
type Choices struct {
	Sources     []Source
	Extras      []string
	Approvals   *Approvals
	GateProject bool
}

// ofProject fails closed: only a scope that is known not to be the project's passes.
func (src Source) ofProject() bool {
	return !slices.Contains([]string{"user", "plugin", "builtin"}, src.Scope)
}

func (c Choices) gates(src Source) bool { return c.GateProject && src.ofProject() }

// Roots resolves the choices. It returns a Root for each source, and why each extra directory
// that grants nothing does not.
func (o *Op) Roots(c Choices) (roots []*Root, ignored []*problem.Error) {
	_, roots, ignored = o.resolve(c)
	return roots, ignored
}

func (o *Op) resolve(c Choices) (p *policy, roots []*Root, ignored []*problem.Error) {
	p = newPolicy(o.settings.Project)
	p.Approvals, p.noLinks = cmp.Or(c.Approvals, p.Approvals), o.noLinks
	if home := o.settings.Home; home != "" {
		resolved, _ := o.resolver.Resolve(home)
		p.homes.Add(home)
		p.homes.Add(resolved.Real)
	}
	// Every fence must be known before any route is judged.
	if o.settings.Project != "" {
		p.addFence(o.settings.Project, c.GateProject)
	}
	sources := slices.Clone(c.Sources)
	for i := range sources {
		if sources[i].Typed {
			sources[i] = o.refence(sources[i])
		}
		if src := sources[i]; src.Fence != "" {
			fence, _ := o.resolver.Resolve(src.Fence)
			p.addFence(fence.Real, c.gates(src))
			if src.ofProject() && !src.Typed {
				p.projects.Add(fence.Real)
			}
		}
	}
	for _, src := range sources {
		switch {
		case src.FS != nil:
			root := Folder(src.Shown)
			root.host = &host{label: src.Shown, fs: src.FS}
			root.policy.Damaged = p.Damaged
			roots = append(roots, root)
		case src.Fence == "":
			roots = append(roots, o.userRoot(p, src))
		default:
			roots = append(roots, o.fencedRoot(p, src, c.gates(src)))
		}
	}
	for _, dir := range c.Extras {
		ignored = append(ignored, o.addExtra(p, dir))
	}
	for _, root := range roots {
		if root.Err == nil && p.holdsTop(root.Real) {
			_, root.Err = o.Search(root, root.Route) // or it would be offered as a skill, with the whole project in it
		}
	}
	return p, roots, slices.DeleteFunc(ignored, func(r *problem.Error) bool { return r == nil || p.chosenAnchor(r.Target) != "" })
}

// Folder returns a root for all that lies in the canonical dir, under no pin. The user must have
// named dir for this very purpose.
func Folder(dir string) *Root {
	route := paths.Route{Found: dir, Real: dir, Kind: fs.ModeDir}
	return &Root{Route: route, Fence: dir, policy: newPolicy(""), whole: true}
}

// Fence returns a root for the files that a client takes by their names in a project or a plugin's
// folder. Nothing outside the canonical dir is allowed.
func (o *Op) Fence(dir string) *Root {
	root := Folder(dir)
	root.policy, root.whole = newPolicy(o.settings.Project), false
	root.policy.addFence(dir, false)
	return root
}

// A steering says what the links in fences have done to the route to a root, a fence or an extra directory.
type steering struct {
	anchor  string   // the outermost fence that holds such a link, or else the route's end
	links   []string // where those links lie
	allowed bool
}

// steer is the first half of rule 3. A link that lies in a fence is that repository's choice, and
// may only choose a place strictly beneath the fence.
func (o *Op) steer(p *policy, end string, links []paths.Link) steering {
	s := steering{anchor: end, allowed: true}
	for _, l := range links {
		for _, fence := range p.fencesOf(paths.Parent(l.At), o.facts(nil)) {
			s.links = append(s.links, l.At)
			switch {
			case paths.Within(fence, paths.Parent(end)):
				s.anchor = min(s.anchor, fence) // both hold end, so this is the outer one
			case p.binds(fence, l.At, o.facts(nil)):
				s.allowed = false
			}
		}
	}
	return s
}

// directory resolves a path that the user chose.
func (o *Op) directory(p *policy, path, shown string) (paths.Route, error) {
	const noFolder = "is not a directory, or lies beneath a file; Git may have checked a link out as text (see core.symlinks)"
	route, err := o.resolver.Resolve(path)
	route = route.As(shown)
	switch {
	case err != nil && (route.Dangling || !errors.Is(err, syscall.ENOTDIR)):
		return route, err
	case !route.Kind.IsDir():
		return route, problem.New(problem.Unreadable, route, "", noFolder)
	case p.noLinks && (len(o.steer(p, route.Real, route.Links).links) > 0 || isLink(route)):
		return route, problem.Never(route, problem.ErrLinks)
	}
	return route, nil
}

func isLink(route paths.Route) bool { return slices.ContainsFunc(route.Links, route.IsWhole) }

// tooBroad reports whether route is itself a link that opens up home.
func (o *Op) tooBroad(route paths.Route) bool {
	return isLink(route) && state.ExposesHome(route.Real, o.settings.Home)
}

func (o *Op) userRoot(p *policy, src Source) *Root {
	root := &Root{policy: p}
	root.Route, root.Err = o.directory(p, src.Path, src.Shown)
	if root.Err != nil {
		return root
	}
	if o.tooBroad(root.Route) {
		root.Err = problem.OutsideAt(root.Route)
		return root
	}
	links := root.Links
	// People work inside their own dotfiles, so this one link is theirs even when it lies in the
	// project. Any link after it is not.
	if own := slices.IndexFunc(links, root.IsWhole); own >= 0 && src.Default {
		links = slices.Delete(slices.Clone(links), own, own+1)
	}
	if s := o.steer(p, root.Real, links); s.allowed {
		// A commit can point even that link at any folder of its checkout.
		at := place{anchor: s.anchor, root: true, collection: true}
		at.chooseBy(o.steer(p, root.Real, root.Links).links)
		p.addPlace(root.Real, at)
		root.judgedLinks = len(root.Links)
	}
	return root
}

func (o *Op) fencedRoot(p *policy, src Source, gated bool) *Root {
	fence, err := o.resolver.Resolve(src.Fence)
	root := &Root{policy: p, Fence: fence.Real, gated: gated, foreign: src.Foreign}
	root.Route, root.Err = o.directory(p, src.Path, src.Shown)
	// The project and a typed root's fence were canonical, so a link there is new.
	moved := len(fence.Links) > 0 && (src.Typed || src.Fence == o.settings.Project)
	if err == nil && (moved || !o.steer(p, fence.Real, fence.Links).allowed) {
		err = problem.OutsideAt(fence)
	}
	root.Err = cmp.Or(err, root.Err)
	s := o.steer(p, root.Real, root.Links)
	if root.Err != nil || !s.allowed || !paths.Within(fence.Real, root.Real) {
		return root
	}
	// A plugin that is loaded in place lies among the user's working files. A client's copy does not.
	inPlace := src.Foreign && src.Typed
	if inPlace && p.holdsTop(root.Real) && !p.approves(root.Real) {
		const format = "is or holds all of a plugin's or a project's working folder, " +
			"so it is searched only once you approve exactly that folder"
		root.Err = problem.New(problem.Outside, root.Route, root.Real, format)
		return root
	}
	// A plugin shares its files with all its skills, as far as they can be told from the user's.
	sharesFence := src.Foreign && (!inPlace || o.facts(nil).Top(fence.Real) != "")
	root.isCopy = src.Foreign && !inPlace && !src.ofProject()
	at := place{anchor: fence.Real, root: true, collection: !sharesFence}
	if !src.Foreign || root.isCopy {
		at.chooseBy(s.links)
	}
	p.addPlace(root.Real, at)
	root.judgedLinks = len(root.Links)
	return root
}

func (o *Op) addExtra(p *policy, dir string) *problem.Error {
	route, err := o.directory(p, dir, dir)
	s := o.steer(p, route.Real, route.Links)
	switch {
	case paths.Absent(err):
		return nil
	case err != nil:
		return problem.For(route, err)
	case !s.allowed || o.tooBroad(route):
		return problem.New(problem.Outside, route, route.Real, "a link leads it to %q; list that directory itself if you mean it", route.Real)
	}
	// A repository that chooses where it leads does not approve itself.
	p.addPlace(route.Real, place{anchor: s.anchor, extra: len(s.links) == 0, collection: true})
	return nil
}
