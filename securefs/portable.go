package securefs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs/internal/sys"
)

// portable is the back end without openat2. Links and ".." are resolved first, and
// only to learn where to look. What grants access is [descend].
type portable struct{ root *Root }

// descend opens the directory name beneath top, one component at a time. It follows no
// link and never climbs, and each step has proved on its descriptor that it is a
// directory. So whatever is renamed within top meanwhile, it arrives beneath top or
// fails. It cannot see that a directory which it has entered is moved out of top.
func descend(top sys.Dir, name string) (dir sys.Dir, err error) {
	dir, owned := top, false
	for part := range strings.FieldsFuncSeq(name, isSeparator) {
		if part == "." {
			continue
		}
		next, err := sys.Dir{}, ErrEscape
		if part != ".." {
			next, err = dir.Enter(part)
		}
		if owned {
			dir.Close()
		}
		if err != nil {
			return sys.Dir{}, err
		}
		dir, owned = next, true
	}
	if !owned {
		return top.Enter(".")
	}
	return dir, nil
}

func isSeparator(c rune) bool { return c == '/' || c == filepath.Separator }

func climbs(name string) bool {
	for part := range strings.FieldsFuncSeq(name, isSeparator) {
		if part == ".." {
			return true
		}
	}
	return false
}

// tidy removes ".." where the system does so before it follows links.
func tidy(name string) string {
	if runtime.GOOS != "windows" {
		return name
	}
	return filepath.Clean(name) + name[len(trimSlash(name)):]
}

// maxAttempts bounds the tries of a call whose path changes under it.
const maxAttempts = 16

// settle repeats try while it meets a link that it may follow, or a change.
func (r *Root) settle(try func(attempt int) error) error {
	for attempt := range maxAttempts {
		err := try(attempt)
		if again := errors.Is(err, sys.ErrChanged) || errors.Is(err, ErrSymlink) && !r.cfg.noSymlinks; !again {
			return err
		}
	}
	return sys.ErrChanged
}

// withHint calls use with a name that should hold no link or "..", apart from a final
// link if follow is not set. Most names hold none, so the first guess is name itself.
func (p portable) withHint(name string, follow bool, use func(hint string) error) error {
	name = tidy(name)
	if err := p.root.checkStart(name); err != nil {
		return err
	}
	return p.root.settle(func(attempt int) error {
		if attempt == 0 && !climbs(name) {
			return use(name)
		}
		hint, err := p.root.hint(name, follow)
		if err != nil {
			return err
		}
		return use(hint)
	})
}

// atLeaf calls use with the directory that holds what name leads to.
func (p portable) atLeaf(name string, follow bool, use func(dir sys.Dir, leaf string) error) error {
	return p.withHint(name, follow, func(hint string) (err error) {
		dir := p.root.top.dir
		parent, leaf, _ := split(hint)
		if parent != "." {
			if dir, err = descend(dir, parent); err != nil {
				return err
			}
			defer dir.Close()
		}
		return use(dir, leaf)
	})
}

func (p portable) openDir(name string) (dir sys.Dir, err error) {
	err = p.withHint(name, true, func(hint string) (err error) {
		dir, err = descend(p.root.top.dir, hint)
		return err
	})
	return dir, err
}

func (p portable) open(name string, flag int, perm fs.FileMode) (f sys.File, err error) {
	follow := flag&sys.ONoFollow == 0 && flag&exclusive != exclusive
	switch _, _, slash := split(name); {
	case slash && flag&os.O_CREATE != 0:
		return f, p.atLeaf(trimSlash(name), false, func(sys.Dir, string) error { return syscall.EISDIR })
	case slash:
		follow, flag = true, flag|sys.ODirectory
	}
	err = p.atLeaf(name, follow, func(dir sys.Dir, leaf string) (err error) {
		switch f, err = dir.Open(leaf, flag, perm); {
		case err == nil && follow && f.Kind == fs.ModeSymlink:
			f.Close()
			return ErrSymlink
		case errors.Is(err, ErrSymlink) && !follow && !p.root.cfg.noSymlinks:
			return syscall.ELOOP // what O_NOFOLLOW promises
		}
		return err
	})
	return f, err
}

func (p portable) stat(name string, follow bool) (info fs.FileInfo, err error) {
	_, _, slash := split(name)
	follow = follow || slash
	byOS := func() (fs.FileInfo, error) { return p.statByOS(name, follow) }
	err = p.atLeaf(name, follow, func(dir sys.Dir, leaf string) (err error) {
		if info, err = dir.Lstat(leaf, name, byOS); err != nil {
			return err
		}
		if follow && paths.MaybeLink(info.Mode()) {
			if kind, _ := dir.Kind(leaf); kind != fs.ModeIrregular { // on Windows only Kind can tell
				return ErrSymlink
			}
		}
		if slash && !info.IsDir() {
			return syscall.ENOTDIR
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return info, nil
}

// statByOS has package os describe name. That is only a hint at the same file.
func (p portable) statByOS(name string, follow bool) (fs.FileInfo, error) {
	twin := p.root.top.osRoot()
	hint, err := p.root.hint(name, false)
	switch {
	case err != nil || twin == nil:
		return nil, fs.ErrNotExist
	case follow:
		return twin.Stat(hint)
	}
	return twin.Lstat(hint)
}
