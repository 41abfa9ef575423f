package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs"
)

// putLink is put for a link with the given text. It records the link first, so that none can
// go unjudged.
func (x *extraction) putLink(name, text string, e *entry, create func(name string) error) error {
	if x.RootFS {
		return x.put(name, create)
	}
	const asideName = 40
	if err := x.keep(2*len(name) + asideName + len(e.name)); err != nil {
		return err
	}
	moved, err := x.setAside(name, text)
	if err != nil {
		return err
	}
	earlier := x.links[name]
	x.links[strings.Clone(name)] = strings.Clone(e.name)
	if err = x.put(name, create); err == nil {
		return nil
	}
	// The other links must be judged with the tree as it will stay.
	if moved || earlier == "" {
		delete(x.links, name)
	}
	if moved {
		if stuck := x.putBack(name); stuck != nil {
			return alongWith(stuck, err)
		}
	}
	return err
}

// removeUnsafeLinks judges each link from the disk, since a later entry or another spelling
// can change what it means. It keeps a link only if that is shown to stay inside.
//
// All are judged before any is removed. A link that stays then keeps its meaning, because one that
// passes an unsafe link is unsafe too. That is not so for a loop, which has no end to judge, so
// loops are judged again. Judging can be made slow, so a cancel ends it, and all links go.
//
// failure is how the entries ended. The result is how the extraction ends.
func (x *extraction) removeUnsafeLinks(failure error) error {
	all := slices.DeleteFunc(slices.Sorted(maps.Keys(x.links)), func(name string) bool { return !x.isRealLink(name) })
	var stuck error
	for names := all; len(names) > 0; {
		var unsafe, loops []string
		for _, name := range names {
			if x.ctx.Err() != nil {
				failure, unsafe, loops = cmp.Or(failure, context.Cause(x.ctx)), all, nil
				break
			}
			switch loop, verdict := x.judge(name); {
			case loop:
				loops = append(loops, name)
			case verdict != nil && x.SkipUnsafe:
				unsafe, x.summary.Skipped = append(unsafe, name), append(x.summary.Skipped, entryError(x.links[name], verdict))
			case verdict != nil:
				unsafe, failure = append(unsafe, name), cmp.Or(failure, error(entryError(x.links[name], verdict)))
			}
		}
		if len(unsafe) == 0 {
			break
		}
		stuck, names = cmp.Or(stuck, x.removeLinks(unsafe)), loops
	}
	if stuck = cmp.Or(stuck, x.dropDisplaced()); stuck != nil {
		return alongWith(stuck, failure)
	}
	return failure
}

// removeLinks removes them all before it puts anything back, since two names may be one.
func (x *extraction) removeLinks(names []string) (stuck error) {
	var free []string
	for _, name := range names {
		given, ours := x.links[name]
		if !ours {
			continue // an earlier round has removed it
		}
		delete(x.links, name)
		if err := x.root.Remove(name); err == nil || gone(err) {
			free = append(free, name)
		} else {
			delete(x.displaced.aside, name) // so that it is not removed
			stuck = cmp.Or(stuck, error(entryError(given, fmt.Errorf("the link may be unsafe, and cannot be removed: %w", paths.Cause(err)))))
		}
	}
	for _, name := range free {
		stuck = cmp.Or(stuck, x.putBack(name))
	}
	return stuck
}

// isRealLink is false if the link has been replaced, or its folder has. If that cannot be
// told it is true, so that the link is not passed over.
func (x *extraction) isRealLink(name string) bool {
	if dir, _ := split(name); !x.known(dir) {
		if resolved, err := x.root.Resolve(dir + "/."); err == nil && resolved != dir || err != nil && (gone(err) || x.isBlocked(dir)) {
			return false
		} else if f := x.folders[dir]; f != nil && err == nil {
			f.seen = x.replaced
		}
	}
	info, err := x.root.Lstat(name)
	return err == nil && paths.MaybeLink(info.Mode()) || err != nil && !gone(err)
}

// isBlocked reports whether something other than a folder is seen to be on the way to dir, or at it.
func (x *extraction) isBlocked(dir string) bool {
	at := "."
	for part := range strings.SplitSeq(dir, "/") {
		at = join(at, part)
		if info, err := x.root.Lstat(at); err != nil || !info.IsDir() {
			return err == nil || paths.Absent(err)
		}
	}
	return false
}

// gone reports whether err says that a name which was made no longer leads anywhere.
func gone(err error) bool {
	return paths.Absent(err) || errors.Is(err, syscall.ELOOP) || errors.Is(err, syscall.ENAMETOOLONG) || errors.Is(err, securefs.ErrEscape)
}

// floor is where the resolver is shown the Root.
const floor = string(filepath.Separator) + "root"

func fromFloor(path string) string {
	name, _ := paths.Rel(floor, path)
	return filepath.ToSlash(name)
}

// judge follows a link to its end. The kernel's answer
// would not do: it stops at a missing name, and "missing/../../key" leaves as soon as that is made.
func (x *extraction) judge(name string) (loop bool, verdict error) {
	var text string
	resolver := paths.Resolver{Floor: floor, Look: func(path string) (e paths.Entry, err error) {
		e.Path = path
		if e.Info, err = x.root.Lstat(fromFloor(path)); err == nil && paths.MaybeLink(e.Info.Mode()) {
			e.Target, err = x.root.Readlink(fromFloor(path))
			text = cmp.Or(text, e.Target)
		}
		if errors.Is(err, syscall.ENAMETOOLONG) { // no folder can have that name
			err = fs.ErrNotExist
		}
		return e, err
	}}
	dir, leaf := split(name)
	route, err := resolver.Child(paths.Route{Real: filepath.Join(floor, dir), Kind: fs.ModeDir}, leaf)
	switch {
	case err == nil, paths.Absent(err), route.Cycle:
		return route.Cycle, nil
	case errors.Is(err, paths.ErrAbove):
		return false, escapes("the link to %s leads outside", quote(text))
	}
	return false, escapes("the link to %s cannot be followed to its end: %v", quote(text), err)
}
