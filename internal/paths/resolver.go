package paths

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/beneath/beneath/internal/cache"
)

// maxLinks is the number of links that Linux follows in one lookup.
const maxLinks = 40

// A few long links can demand tens of thousands of lookups, each as slow as its
// path is deep. So a lookup costs its length plus lookupCost, and a resolution
// that overspends fails with ENAMETOOLONG. Each of the many entries that a search
// meets gets less than a whole path does.
const (
	lookupCost  = 64
	stepCost    = 16 // of any component, even an empty one
	pathBudget  = 256 << 10
	entryBudget = 64 << 10
	workPerByte = 8 // of a Route's Weight
)

// ErrAbove reports a path that leaves the directory that it must stay in.
var ErrAbove = errors.New("path leaves its directory")

// An Entry is what one lookup finds.
type Entry struct {
	Path   string // as asked for, unless the lookup knows a better spelling
	Info   fs.FileInfo
	Target string // a link's text
}

// Look examines path itself, through the host's own file system.
func Look(path string) (e Entry, err error) {
	e.Path = path
	if e.Info, err = os.Lstat(path); err == nil && MaybeLink(e.Info.Mode()) {
		e.Target, err = os.Readlink(path)
	}
	return e, err
}

// Absent reports whether err says only that there is no such name.
func Absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || impossibleName(err)
}

// A Resolver follows links as the kernel does. It looks at each entry once, so
// all its answers agree on where a link leads. It is safe for concurrent use.
type Resolver struct {
	Look func(path string) (Entry, error)

	// Floor, if set, is a canonical folder outside which nothing is looked at: an
	// absolute link or a step above it is ErrAbove. A missing name then counts as
	// an empty folder, since it may be one on another machine, and its error comes
	// with the route's lexical end.
	Floor string

	entries  cache.Map[string, sighting]
	children cache.Map[string, Route]
	paths    cache.Map[string, Route]
}

// A sighting is the part of an Entry that is worth keeping.
type sighting struct {
	path, target string
	kind         fs.FileMode
}

// Resolve returns the route of an absolute path, which need not be clean.
func (rs *Resolver) Resolve(path string) (Route, error) {
	start, text := rs.Floor, strings.TrimPrefix(path, rs.Floor)
	if rs.Floor == "" {
		start, text = splitTop(path)
	} else if !Within(rs.Floor, path) {
		return Route{Found: path, Real: path}, ErrAbove
	}
	return rs.paths.Do(path, func() (Route, error) {
		r, err := rs.walk(start, text, pathBudget)
		return r.As(path), err
	})
}

// Opened records that an open which follows no link has found a regular file at the
// canonical path. That counts as the one look at it.
func (rs *Resolver) Opened(path string) {
	_, _ = rs.entries.Do(path, func() (sighting, error) { return sighting{path: path}, nil })
}

// Child returns the route to the entry name of the folder at which dir ends.
func (rs *Resolver) Child(dir Route, name string) (Route, error) {
	plain := dir.Step(name, 0)
	r, err := rs.children.Do(plain.Real, func() (Route, error) { return rs.walk(dir.Real, name, entryBudget) })
	r = r.As(plain.Found)
	if len(r.Links) == 0 {
		r.Links, r.Weight = dir.Links, plain.Weight
		return r, err
	}
	r.Links = slices.Concat(dir.Links, r.Links)
	r.Weight += len(r.Real) + r.Bulk()
	for _, l := range r.Links {
		r.Weight += lookupCost + len(l.name)
	}
	if len(r.Links) > maxLinks {
		err = syscall.ELOOP
	}
	return r, err
}

// splitTop cuts an absolute path after the top of its volume.
func splitTop(path string) (top, rest string) {
	volume := filepath.VolumeName(path)
	return volume + sep, path[len(volume):]
}

// A walk is one resolution under way.
type walk struct {
	*Resolver
	Route
	todo    string // each component still to come, with a separator before it
	asked   int    // how much of the end of todo is the path's own text
	budget  int
	missing error // the first name that was absent, under a Floor
}

func (rs *Resolver) walk(dir, text string, budget int) (Route, error) {
	w := walk{Resolver: rs, Route: Route{Real: dir, Kind: fs.ModeDir}, todo: sep + text, asked: len(sep + text), budget: budget}
	for w.todo != "" {
		part, _, _ := strings.Cut(w.todo[1:], sep)
		fromLink := len(w.todo) > w.asked
		w.todo = w.todo[1+len(part):]
		w.asked = min(w.asked, len(w.todo))
		err := w.step(part)
		w.Weight = (budget - w.budget) / workPerByte
		if Absent(err) && w.missing == nil {
			w.missing, w.Dangling = err, fromLink
		}
		if Absent(err) && rs.Floor != "" {
			w.Kind = fs.ModeDir
		} else if err != nil {
			return w.Route, err
		}
	}
	var err error
	if rs.Floor == "" {
		w.Real, err = spell(w.Real)
	}
	return w.Route, cmp.Or(w.missing, err)
}

// step takes one component.
func (w *walk) step(part string) error {
	w.budget -= stepCost
	switch {
	case w.budget < 0:
		return syscall.ENAMETOOLONG
	case !w.Kind.IsDir():
		w.todo = sep + part + w.todo // for a walk that goes on
		return syscall.ENOTDIR
	case part == "" || part == ".":
		return nil
	case part == ".." && w.Real == w.Floor:
		return ErrAbove
	case part == "..":
		w.Real = cmp.Or(Parent(w.Real), w.Real)
		return nil
	}
	dir := w.Real
	w.Real = Join(dir, part)
	w.budget -= lookupCost + len(w.Real)
	if w.budget < 0 {
		return syscall.ENAMETOOLONG
	}
	seen, err := w.entries.Do(w.Real, func() (sighting, error) {
		e, err := w.Look(w.Real)
		if err != nil {
			return sighting{}, Cause(err)
		}
		return sighting{e.Path, e.Target, e.Info.Mode().Type()}, nil
	})
	if err != nil {
		return err
	}
	w.Real = seen.path
	if MaybeLink(seen.kind) {
		return w.follow(dir, seen.target)
	}
	w.Kind = seen.kind
	return nil
}

// isCycle reports whether the text of some link needs that very link.
func isCycle(links []Link) bool {
	for i, outer := range links {
		if outer.Climbs {
			break
		}
		for _, l := range links[i+1:] {
			if l.rest < outer.rest { // the text of outer has been followed to its end
				break
			}
			if l.At == outer.At && !l.Climbs {
				return true
			}
		}
	}
	return false
}

// follow replaces the link at w.Real, which lies in dir, with its text.
func (w *walk) follow(dir, target string) (err error) {
	w.budget -= len(w.todo)
	if len(w.Links) == maxLinks {
		w.Cycle = isCycle(w.Links)
		return syscall.ELOOP
	}
	at := w.Real
	if w.Floor == "" && !OneSpelling {
		if dir, err = spell(dir); err != nil {
			return err
		}
		at = Join(dir, filepath.Base(at))
	}
	climbs := strings.Contains(w.todo+sep, sep+".."+sep)
	w.Links = append(w.Links, Link{At: at, Climbs: climbs, name: filepath.Join(at, w.todo), rest: len(w.todo)})
	if w.Floor != "" && Rooted(target) {
		return ErrAbove
	}
	if target, err = linkTarget(dir, target); err != nil {
		return err
	}
	if filepath.IsAbs(target) {
		dir, target = splitTop(target)
	}
	w.Real, w.todo = dir, sep+target+w.todo
	return nil
}
