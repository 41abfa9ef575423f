package gate

import (
	"cmp"

	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
)

// FenceOf returns the fence for a path that the user typed, or "", and whether
// its route touches the project.
func FenceOf(path, project, home string) (fence string, inProject bool) {
	path, _ = paths.FromHere(path) // a search of it then fails too
	route, _ := paths.Trace(path)  // a root that is missing now is fenced where it would be
	return fenceOn(route, project, home)
}

// fenceOn starts with the first repository on the route, which has chosen all that
// follows. A checkout within that one chooses no more than what it holds.
func fenceOn(route paths.Route, project, home string) (fence string, inProject bool) {
	here := func(place string) bool { return project != "" && spelling.Within(project, place) }
	checkouts := checkout.Finder{Home: home, Project: project}
	for _, l := range route.Links {
		place := paths.Parent(l.At)
		fence = narrow(fence, checkouts.Top(place))
		if here(place) {
			fence, inProject = cmp.Or(fence, project), true
		}
	}
	// A link to a submodule's top must not close that top, so it does not narrow.
	fence = narrow(cmp.Or(fence, checkouts.Top(route.Real)), checkouts.Top(paths.Parent(route.Real)))
	if here(route.Real) {
		return cmp.Or(fence, route.Real), true // a mere working directory must not widen the root
	}
	return fence, inProject
}

// narrow returns next if that takes something away from fence, and adds nothing.
func narrow(fence, next string) string {
	if fence == "" || paths.Within(fence, next) && !InGit(fence, next) {
		return next
	}
	return fence
}

// refence fits a typed source to the tree as it is now, since a repository can be
// cloned or relinked while a catalog lives. It only ever restricts.
func (o *Op) refence(src Source) Source {
	route, _ := o.resolver.Resolve(src.Path)
	fence, inProject := fenceOn(route, o.settings.Project, o.settings.Home)
	src.Fence = narrow(src.Fence, fence)
	if inProject {
		src.Scope = "project"
	}
	return src
}
