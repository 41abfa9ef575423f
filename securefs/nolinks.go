package securefs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/beneath/beneath/internal/canon"
)

// os.Root cannot be told to refuse links. So each component is examined with
// Lstat, opened, and kept only if it is the file that was examined.

// maxAttempts bounds the retries after a component changed under us.
const maxAttempts = 16

// descend opens the directory name beneath top, following no link.
func descend(top *os.Root, name string) (*os.Root, error) {
	if os.IsPathSeparator(name[0]) || filepath.VolumeName(name) != "" {
		return nil, ErrEscape
	}
	parts := strings.FieldsFunc(name, func(c rune) bool { return strings.ContainsRune(separators, c) })
	climbs := slices.Contains(parts, "..")
	open := []*os.Root{top}
	pop := func() {
		open[len(open)-1].Close()
		open = open[:len(open)-1]
	}
	defer func() {
		for len(open) > 1 {
			pop()
		}
	}()
	for _, part := range parts {
		switch {
		case part == ".":
		case part == ".." && len(open) == 1:
			return nil, ErrEscape
		case part == "..":
			pop()
		default:
			next, err := openChild(open[len(open)-1], part)
			if err != nil {
				return nil, err
			}
			if !climbs && len(open) > 1 {
				pop()
			}
			open = append(open, next)
		}
	}
	if len(open) == 1 {
		return top.OpenRoot(".")
	}
	last := open[len(open)-1]
	open = open[:len(open)-1]
	return last, nil
}

// openChild opens a real subdirectory of dir.
func openChild(dir *os.Root, name string) (*os.Root, error) {
	seen, err := dir.Lstat(name)
	switch {
	case err != nil:
		return nil, err
	case canon.MaybeLink(seen.Mode()):
		return nil, ErrSymlink
	case !seen.IsDir():
		return nil, syscall.ENOTDIR
	}
	child, err := dir.OpenRoot(name + mustBeDir)
	if err != nil {
		return nil, err
	}
	return child, sameAs(child, func(info fs.FileInfo) bool { return os.SameFile(seen, info) })
}

// openNoFollow opens one component in dir unless it is a link.
func openNoFollow(dir *os.Root, name string, flag int, perm fs.FileMode) (*os.File, error) {
	const exclusive = os.O_CREATE | os.O_EXCL // never follows a link
	flag |= oNoWait
	if flag&exclusive == exclusive {
		return dir.OpenFile(name, flag, perm)
	}
	for range maxAttempts {
		seen, err := dir.Lstat(name)
		if errors.Is(err, fs.ErrNotExist) && flag&os.O_CREATE != 0 {
			f, err := dir.OpenFile(name, flag|exclusive, perm)
			if errors.Is(err, fs.ErrExist) {
				continue
			}
			return f, err
		}
		switch {
		case err != nil:
			return nil, err
		case canon.MaybeLink(seen.Mode()):
			return nil, ErrSymlink
		case seen.IsDir() && flag&os.O_CREATE != 0:
			return nil, syscall.EISDIR
		case !seen.Mode().IsRegular() && !seen.IsDir():
			return nil, ErrNotRegular
		}
		f, err := dir.OpenFile(name, flag&^os.O_CREATE, 0)
		if err != nil {
			return nil, err
		}
		if info, err := f.Stat(); err == nil && os.SameFile(seen, info) {
			return f, nil
		}
		f.Close()
	}
	return nil, errSwapped
}

// openCanonical opens the canonical directory dir as a Root, and fails with
// ErrSymlink if any of its components has become a link. cfg follows no links.
func openCanonical(dir string, cfg *config) (*Root, error) {
	r := &Root{name: dir, cfg: cfg}
	err := r.fd.openCanonical(cfg, dir)
	if err == errNoOpenat2 && !cfg.requireOpenat2 { //nolint:errorlint // never wrapped
		r.os, err = descendFromTop(dir)
	}
	return r, err
}

func descendFromTop(dir string) (*os.Root, error) {
	volume := filepath.VolumeName(dir)
	top, err := os.OpenRoot(volume + string(filepath.Separator))
	if err == nil {
		defer top.Close()
		var opened *os.Root
		if opened, err = descend(top, "."+dir[len(volume):]); err == nil {
			return opened, nil
		}
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok && errno == syscall.EACCES {
		return openBelowUnreadable(dir)
	}
	return nil, err
}
