package paths

import (
	"io/fs"
	"slices"
	"unicode/utf8"
)

// A Route is a path, where it leads, and every link on the way.
type Route struct {
	Found string      // the path as it was asked for
	Real  string      // canonical; after a failure, the last path that was looked at
	Kind  fs.FileMode // the type of the file at Real
	Links []Link

	// Dangling says of a route that failed on a missing name that the name came
	// from a link's text, and not from the path itself.
	Dangling bool
	// Cycle says of a route with too many links that they truly lead nowhere. On any
	// other, a program that follows more links, or cancels a loop with "..", goes on.
	Cycle bool
	// Weight stands for the memory and the work, in bytes, that its last name's
	// links took, and for its Bulk. It is 0 for a plain name on an ordinary route.
	Weight int
}

// A Link is one link that a route follows.
type Link struct {
	At     string // where it lies: a canonical folder and its own name
	Climbs bool   // the rest of the route holds "..", so its Name is only lexical

	name string // At and the rest of the route, as far as Found[:from]
	from int
	rest int // the length of what came after it in its walk
}

// Name returns the name that l gives to the end of r: the link's own path, and
// then the rest of the route.
func (r Route) Name(l Link) string { return l.name + r.Found[l.from:] }

// IsWhole reports whether l leads to the very end of r, and not to a folder on
// the way.
func (r Route) IsWhole(l Link) bool { return !l.Climbs && r.Name(l) == l.At }

// Step returns the route to the entry name of r, if that is no link.
func (r Route) Step(name string, kind fs.FileMode) Route {
	next := Route{Found: Join(r.Found, name), Kind: kind, Links: r.Links}
	next.Real = next.Found
	if r.Real != r.Found {
		next.Real = Join(r.Real, name)
	}
	next.Weight = next.Bulk()
	return next
}

// Bulk stands for the work, in bytes, that judging r takes beyond that for any
// ordinary route. The rules go over each name of its end and of all its links, and
// text that is not ASCII takes them longer.
func (r Route) Bulk() int {
	const ordinary, perLink, perWideByte = 1 << 10, 128, 8
	work := func(path string) (n int) {
		for i := range len(path) {
			if path[i] >= utf8.RuneSelf {
				n += perWideByte
			}
		}
		return n + len(path)
	}
	n := work(r.Real)
	for _, l := range r.Links {
		n += perLink + work(l.At)
	}
	return max(n-ordinary, 0)
}

// Folder returns the route to the folder that holds the end of r, as if that had
// been asked for as found. It keeps the links that give that folder a name.
func (r Route) Folder(found string) Route {
	folder := Route{Found: found, Real: Parent(r.Real), Kind: fs.ModeDir}
	for _, l := range r.Links {
		if r.IsWhole(l) {
			folder.Links = nil // those before it led to the folder of this link
			continue
		}
		l.name, l.from = Parent(r.Name(l)), len(found)
		folder.Links = append(folder.Links, l)
	}
	return folder
}

// As returns r under another spelling of its Found.
func (r Route) As(found string) Route {
	r.Links = slices.Clone(r.Links)
	for i, l := range r.Links {
		r.Links[i].name, r.Links[i].from = r.Name(l), len(found)
	}
	r.Found = found
	return r
}

// Loops reports whether r ends at a folder that holds a link on the way to it,
// leaving out the first skip links.
func (r Route) Loops(skip int) bool {
	return slices.ContainsFunc(r.Links[skip:], func(l Link) bool { return Within(r.Real, l.At) })
}
