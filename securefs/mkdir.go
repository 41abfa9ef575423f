package securefs

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs/internal/sys"
)

// MkdirAll creates a directory and its missing parents. Like [os.Root.MkdirAll], it
// creates the target of a dangling link on the way, but not of one at the end.
// When it has something to make, name may pass about 100 links and "..", and fewer if the links dangle.
func (r *Root) MkdirAll(name string, perm fs.FileMode) error {
	if perm&^fs.ModePerm != 0 {
		return pathError("mkdir", name, errMode)
	}
	dir, err := r.openDir(name)
	switch {
	case err == nil:
		dir.Close()
	case errors.Is(err, syscall.ENOTDIR):
		if info, missing := r.stat(trimSlash(name), false); missing == nil && !paths.MaybeLink(info.Mode()) {
			err = syscall.EEXIST
		}
	case errors.Is(err, fs.ErrNotExist) && name != "":
		err = (&maker{root: r, perm: perm}).makeAll(tidy(name), false)
	}
	return pathError("mkdir", name, err)
}

// A maker is one MkdirAll.
type maker struct {
	root     *Root
	perm     fs.FileMode
	restarts int
}

// maxRestarts bounds the links and ".." that one MkdirAll goes through, since each
// takes a lookup from the top.
const maxRestarts = 100

func (m *maker) restart(name string) (sys.Dir, error) {
	if m.restarts++; m.restarts > maxRestarts {
		return sys.Dir{}, syscall.ENAMETOOLONG
	}
	return m.root.openDir(name)
}

// makeAll goes down name and makes what is missing. It takes only plain steps itself,
// and leaves a link or ".." to the back end. more says that name is only a start.
func (m *maker) makeAll(name string, more bool) error {
	start := len(name) - len(strings.TrimLeft(name, separators))
	dir, err := m.restart(name[:start] + ".")
	for rest := name[start:]; err == nil && rest != ""; {
		before := name[:len(name)-len(rest)]
		part := rest[:strings.IndexFunc(rest+"/", isSeparator)]
		rest = strings.TrimLeft(rest[len(part):], separators)
		parent := dir
		dir, err = m.step(parent, before, part, more || goesOn(rest))
		parent.Close()
	}
	if err == nil {
		dir.Close()
	}
	return err
}

func goesOn(rest string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(rest, isSeparator), func(part string) bool { return part != "." })
}

// step opens or makes part in dir, whose own name with a separator is before.
func (m *maker) step(dir sys.Dir, before, part string, more bool) (sys.Dir, error) {
	if part == ".." {
		return m.restart(before + part)
	}
	next, err := dir.Enter(part)
	if errors.Is(err, fs.ErrNotExist) {
		if err := dir.Mkdir(part, m.perm); err != nil && !errors.Is(err, fs.ErrExist) { // another caller may be quicker
			return next, err
		}
		next, err = dir.Enter(part)
	}
	if !errors.Is(err, ErrSymlink) {
		return next, err
	}
	if next, err = m.restart(before + part); !errors.Is(err, fs.ErrNotExist) {
		return next, err
	}
	target, err := dir.Readlink(part)
	switch {
	case err != nil:
		return next, err
	case !more:
		return next, syscall.EEXIST
	case !paths.Rooted(target):
		target = before + target
	}
	if err := m.makeAll(target, true); err != nil {
		return next, err
	}
	return m.restart(before + part)
}
