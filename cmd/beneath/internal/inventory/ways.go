package inventory

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/budget"
	"github.com/beneath/beneath/internal/lazy"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/text"
)

// follow returns the route of an entry, and pays for it. The walk follows no entry
// in any other way, so none costs anything once the budget is spent.
func (w *walk) follow(dir paths.Route, e fs.DirEntry) (paths.Route, error) {
	if w.stopped() {
		return paths.Route{}, budget.ErrSpent
	}
	route, err := w.op.Enter(w.top, dir, e)
	if !w.spend(paths.Join(dir.Real, e.Name()), route.Weight) {
		err = budget.ErrSpent
	}
	return route, err
}

// enter returns the folder or regular file that an agent would find at an entry,
// and records whatever is wrong with the way there. Where a link's target is missing, the rest of its
// text still counts: node_modules/../../key leaves the directory as soon as someone installs packages.
func (w *walk) enter(dir paths.Route, e fs.DirEntry) (paths.Route, bool) {
	entry := paths.Join(dir.Real, e.Name())
	route, err := w.follow(dir, e)
	var refused error
	if len(route.Links) > 0 {
		_, refused = w.op.Inspect(w.top, route)
	}
	switch {
	case w.stopped():
	case errors.Is(err, paths.ErrAbove):
		w.badLink(Outside, entry, "leaves the directory")
	case errors.Is(refused, problem.ErrGit):
		w.badLink(InGit, entry, "enters .git")
	case paths.MaybeLink(e.Type()) && endsAtEnv(route, err, len(dir.Links)+1):
		w.badLink(AtEnv, entry, "ends at a .env, where secrets are kept")
	case (route.Cycle || paths.Absent(err)) && w.isUncertain(route, len(dir.Links)):
		w.badLink(Uncertain, entry, uncertain)
	case route.Cycle:
		w.badLink(Loop, entry, "is part of a loop")
	case paths.Absent(err):
		w.badLink(Nowhere, entry, "leads nowhere")
	case err != nil:
		w.unexamined(entry, err)
	case !route.Kind.IsDir() && !route.Kind.IsRegular():
		w.detour(Special, entry, "is a FIFO, device or socket, which can hang a reader")
	default:
		return route, w.isTracked(route.Real)
	}
	w.faulty[entry] = true
	return route, false
}

func (w *walk) detour(end End, path, says string) {
	w.found.Detours = append(w.found.Detours, Detour{Path: w.rel(path), End: end, Says: says})
}

func (w *walk) badLink(end End, path, problem string) {
	link, _ := w.op.Look(path) // the detour stands without its text
	target := filepath.ToSlash(link.Target)
	w.found.Detours = append(w.found.Detours, Detour{Path: w.rel(path), End: end, Target: target, Says: text.Sprintf("the link to %q %s", target, problem)})
}

// endsAtEnv reports whether a route ends at a .env, even one that is missing here, or follows
// a link of that name to its end. The first known of its links are not its own.
func endsAtEnv(r paths.Route, err error, known int) bool {
	return (err != nil || !r.Kind.IsDir()) && (spelling.IsEnv(filepath.Base(r.Real)) || slices.ContainsFunc(r.Links[min(known, len(r.Links)):], func(l paths.Link) bool {
		return r.IsWhole(l) && spelling.IsEnv(filepath.Base(l.At))
	}))
}

const uncertain = "leads nowhere here, and may lead somewhere on another system"

// plainText matches a link that means the same on every system, whatever is missing: it climbs
// only at its start, and holds no backslash or drive.
var plainText = lazy.Regexp(`^(\.\.?(/+|$))*((\.?[^./\\:][^/\\:]*|\.\.[^/\\:]+|\.)(/+|$))*$`)

// isUncertain reports whether a route that leads nowhere could lead somewhere on another machine.
// It does not guess where. The first known of its links are not its own.
func (w *walk) isUncertain(r paths.Route, known int) bool {
	for _, l := range r.Links[min(known, len(r.Links)):] {
		if link, _ := w.op.Look(l.At); !plainText().MatchString(filepath.ToSlash(link.Target)) {
			return true
		}
	}
	return len(w.lookAlikes(r.Real)) > 0
}

// lookAlikes returns path with its first missing name in each other spelling that is there.
func (w *walk) lookAlikes(path string) (others []string) {
	dir, names := w.top.Real, strings.Split(w.rel(path), "/")
	for i, name := range names {
		if !w.exists(paths.Join(dir, name)) {
			for _, other := range w.spellings(dir, name) {
				others = append(others, filepath.Join(dir, other, filepath.Join(names[i+1:]...)))
			}
			break
		}
		dir = paths.Join(dir, name)
		if e, _ := w.op.Look(dir); !e.Info.IsDir() {
			break
		}
	}
	return others
}

// spellings returns the entries of dir that some volume takes for name, and pays
// for comparing them.
func (w *walk) spellings(dir, name string) []string {
	const comparison = 64 // in bytes of names
	names := w.namesIn(dir)
	if !w.spend(dir, comparison*names.Comparisons(name)) {
		return nil
	}
	if matches, _ := names.Holding(name); len(matches) > 0 {
		return matches[0].Dirs
	}
	return nil
}

// namesIn returns the entries of dir. A missing folder has none.
func (w *walk) namesIn(dir string) *spelling.Index {
	names, _ := w.names.Do(dir, func() (*spelling.Index, error) {
		names := new(spelling.Index)
		if it, err := w.op.Inspect(w.top, at(dir, fs.ModeDir)); err == nil {
			entries, _ := w.op.List(it)
			for _, e := range entries {
				names.Add(e.Name())
			}
		}
		return names, nil
	})
	return names
}
