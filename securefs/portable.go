package securefs

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/beneath/beneath/internal/canon"
	"github.com/beneath/beneath/internal/stamp"
)

// The portable back end: os.Root makes every open. securejoin only shortens a
// chain of links that is too long for it, and is never the check.

// viaOS runs op on name through r.os. follow says whether op follows a final
// link.
func (r *Root) viaOS(name string, follow bool, op func(dir *os.Root, name string) error) error {
	if name == "" {
		return syscall.ENOENT
	}
	err := op(r.os, name)
	if tooIntricate(err) {
		if name, err = r.shorten(name, follow); err == nil {
			err = op(r.os, name)
		}
	}
	return r.explainOS(err)
}

// tooIntricate reports whether os.Root may have given up at its own limits of
// 8 links and 255 steps, which the kernel does not share.
func tooIntricate(err error) bool {
	return err != nil && (errors.Is(err, syscall.ELOOP) || errors.Is(err, syscall.ENAMETOOLONG))
}

// shorten resolves the links in name, the final one only if follow is set.
func (r *Root) shorten(name string, follow bool) (string, error) {
	if follow {
		return canon.Beneath(r.os, name)
	}
	dir, leaf, slash := split(name)
	if slash {
		leaf += "/"
	}
	dir, err := canon.Beneath(r.os, dir+"/")
	return dir + "/" + leaf, err
}

// explainOS turns an error of os.Root into this package's error.
func (r *Root) explainOS(err error) error {
	if err == nil {
		return nil
	}
	err = canon.Cause(err)
	if _, errno := err.(syscall.Errno); errno || errors.Is(err, fs.ErrClosed) { //nolint:errorlint // unwrapped above
		return err
	}
	// os does not export its escape error, but an absolute name yields it.
	if _, escape := r.os.Lstat("/"); errors.Is(escape, err) || errors.Is(err, canon.ErrAbove) {
		return ErrEscape
	}
	return err
}

// split cuts name before its last component, and reports trailing separators.
// A name that ends in "." or ".." is all directory.
func split(name string) (dir, leaf string, slash bool) {
	trimmed := strings.TrimRight(name, separators)
	i := strings.LastIndexAny(trimmed, separators)
	dir, leaf = trimmed[:i+1], trimmed[i+1:]
	switch {
	case leaf == "" || leaf == "." || leaf == "..":
		return name, ".", false
	case dir == "":
		dir = "."
	}
	return dir, leaf, len(trimmed) < len(name)
}

func (r *Root) portableOpen(name string, flag int, perm fs.FileMode) (handle, error) {
	var f *os.File
	var err error
	if _, _, slash := split(name); r.cfg.noSymlinks || flag&oNoFollow != 0 && !slash {
		err = r.inParent(name, func(dir *os.Root, leaf string) (err error) {
			f, err = openNoFollow(dir, leaf, flag, perm)
			return err
		})
		if errors.Is(err, ErrSymlink) && !r.cfg.noSymlinks {
			err = syscall.ELOOP // what O_NOFOLLOW promises
		}
	} else {
		err = r.viaOS(name, true, func(dir *os.Root, name string) (err error) {
			f, err = dir.OpenFile(name, flag|oNoWait, perm)
			return err
		})
	}
	if errors.Is(err, syscall.ENXIO) || errors.Is(err, syscall.EOPNOTSUPP) {
		err = ErrNotRegular // a socket, or a FIFO that nobody reads
	}
	if err != nil {
		return handle{}, err
	}
	info, err := f.Stat()
	var links uint64
	if err == nil && r.cfg.noHardLinks {
		links, err = linkCount(f, info)
	}
	if err != nil {
		f.Close()
		return handle{}, err
	}
	return handle{file: f, mode: info.Mode(), stamp: stamp.Of(info), links: links}, nil
}

func (r *Root) portableOpenDir(name string) (dir *os.Root, err error) {
	if name == "" {
		return nil, syscall.ENOENT
	}
	if r.cfg.noSymlinks {
		dir, err = descend(r.os, name)
		return dir, r.explainOS(err)
	}
	err = r.viaOS(name, true, func(root *os.Root, name string) (err error) {
		dir, err = root.OpenRoot(name + mustBeDir)
		return err
	})
	return dir, err
}

func (r *Root) portableStat(name string, follow bool) (info fs.FileInfo, err error) {
	look := func(dir *os.Root, name string) (err error) {
		if follow && !r.cfg.noSymlinks {
			info, err = dir.Stat(name)
		} else if info, err = dir.Lstat(name); err == nil && follow && canon.MaybeLink(info.Mode()) {
			info, err = nil, ErrSymlink
		}
		return err
	}
	if r.cfg.noSymlinks {
		err = r.inParent(name, look)
	} else {
		_, _, slash := split(name)
		err = r.viaOS(name, follow || slash, look)
	}
	return info, err
}

// inParent opens the directory that holds name, under r's options, and runs op
// on the last component there. With a trailing separator that must be a real
// directory; op gets the separator only if the name is missing.
func (r *Root) inParent(name string, op func(dir *os.Root, leaf string) error) error {
	parent, leaf, slash := split(name)
	dir := r.os
	if parent != "." {
		var err error
		if dir, err = r.openDir(parent); err != nil {
			return err
		}
		defer dir.Close()
	}
	if slash {
		switch info, err := dir.Lstat(leaf); {
		case err != nil:
			leaf += "/"
		case r.cfg.noSymlinks && canon.MaybeLink(info.Mode()):
			return ErrSymlink
		case !info.IsDir():
			return syscall.ENOTDIR
		}
	}
	return r.explainOS(op(dir, leaf))
}
