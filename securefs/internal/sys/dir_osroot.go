//go:build !(linux || darwin || freebsd || netbsd || openbsd) || osroot

package sys

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/beneath/beneath/internal/paths"
)

// An os.Root follows a link that stays within it, and cannot be told not to. So each
// name is examined, opened, and kept only if it is the file that was examined.

// Native is whether directories are descriptors of our own.
const Native = false

// A Dir is an open directory.
type Dir struct {
	root *os.Root
	// Package os has no call on two Roots, so those go by a name in top.
	top   *os.Root
	path  string
	rules Rules
}

// explain turns an error of os.Root into this package's.
func (d Dir) explain(err error) error {
	err = paths.Cause(err)
	if _, errno := err.(syscall.Errno); errno || err == nil { //nolint:errorlint // unwrapped above
		return err
	}
	// Package os does not export its escape error, but an absolute name yields it.
	if _, escape := d.root.Lstat("/"); errors.Is(escape, err) {
		return ErrEscape
	}
	return err
}

// OpenDir opens the directory at path, and follows its links.
func OpenDir(path string) (Dir, error) {
	if path == "" {
		return Dir{}, syscall.ENOENT
	}
	root, err := os.OpenRoot(path + mustBeDir)
	return Dir{root: root, top: root, path: "."}, paths.Cause(err)
}

// DirOf opens the directory of f again, by its name.
func DirOf(f *os.File) (Dir, error) {
	info, err := f.Stat()
	if err != nil {
		return Dir{}, err
	}
	d, err := OpenDir(f.Name())
	if err == nil && !d.Is(info) {
		d.Close()
		return Dir{}, unsupported("opening a directory that no longer has its name")
	}
	return d, err
}

// AsTop returns d under new rules.
func (d Dir) AsTop(rules Rules) Dir { return Dir{d.root, d.root, ".", rules} }

// OSRoot lends the os.Root that d is.
func (d Dir) OSRoot() *os.Root { return d.root }

// Close releases d.
func (d Dir) Close() { d.root.Close() }

// Is reports whether info describes d.
func (d Dir) Is(info fs.FileInfo) bool {
	own, err := d.root.Stat(".")
	return err == nil && os.SameFile(own, info)
}

// Path returns a path that the system keeps for the directory, if it has one.
func (Dir) Path() (string, bool) { return "", false }

func (d Dir) look(name string) (fs.FileInfo, fs.FileMode, error) {
	info, err := d.root.Lstat(name)
	if err != nil {
		return nil, 0, d.explain(err)
	}
	kind := info.Mode().Type()
	if kind != fs.ModeSymlink && paths.MaybeLink(kind) {
		if _, err := d.root.Readlink(name); err == nil { // a junction, and no other kind of reparse point
			kind = fs.ModeSymlink
		}
	}
	return info, kind, nil
}

// Kind returns the type bits of name.
func (d Dir) Kind(name string) (fs.FileMode, error) {
	_, kind, err := d.look(name)
	return kind, err
}

// Lstat describes name, as a file whose path is label. If those end differently,
// like is asked for a description that has the right name.
func (d Dir) Lstat(name, label string, like func() (fs.FileInfo, error)) (fs.FileInfo, error) {
	info, _, err := d.look(name)
	if err == nil && info.Name() != filepath.Base(label) {
		if named, err := like(); err == nil && os.SameFile(info, named) {
			return named, nil
		}
	}
	return info, err
}

// SameFile reports whether two names are one file.
func (d Dir) SameFile(name string, other Dir, otherName string) bool {
	a, errA := d.root.Lstat(name)
	b, errB := other.root.Lstat(otherName)
	return errA == nil && errB == nil && os.SameFile(a, b)
}

// Enter opens the subdirectory name. A link there is ErrSymlink.
func (d Dir) Enter(name string) (Dir, error) {
	seen, kind, err := d.look(name)
	switch {
	case err != nil:
		return Dir{}, err
	case kind == fs.ModeSymlink:
		return Dir{}, ErrSymlink
	case !kind.IsDir():
		return Dir{}, syscall.ENOTDIR
	}
	root, err := d.root.OpenRoot(name + mustBeDir)
	if err != nil {
		return Dir{}, d.explain(err)
	}
	sub := Dir{root, d.top, filepath.Join(d.path, name), d.rules}
	if !sub.Is(seen) {
		sub.Close()
		return Dir{}, ErrChanged
	}
	return sub, nil
}

// Open opens name without blocking, on the terms of Enter. It never truncates.
func (d Dir) Open(name string, flag int, perm fs.FileMode) (File, error) {
	const exclusive = os.O_CREATE | os.O_EXCL // never follows a link
	wantDir := flag&ODirectory != 0
	flag = flag&^(os.O_TRUNC|ODirectory|ONoFollow) | ONoWait
	seen, kind, err := d.look(name)
	switch {
	case flag&exclusive == exclusive:
		return d.adopt(d.root.OpenFile(name, flag, perm))
	case errors.Is(err, fs.ErrNotExist) && flag&os.O_CREATE != 0:
		f, err := d.adopt(d.root.OpenFile(name, flag|exclusive, perm))
		if errors.Is(err, fs.ErrExist) {
			err = ErrChanged
		}
		return f, err
	case err != nil:
		return File{}, err
	case kind == fs.ModeSymlink:
		return File{}, ErrSymlink
	case kind.IsDir() && flag&os.O_CREATE != 0:
		return File{}, syscall.EISDIR
	case wantDir && !kind.IsDir():
		return File{}, syscall.ENOTDIR
	case kind&^(fs.ModeDir|fs.ModeIrregular) != 0:
		return File{}, ErrNotRegular
	}
	f, err := d.adopt(d.root.OpenFile(name, flag&^os.O_CREATE, 0))
	if err == nil && !f.Is(seen) {
		f.Close()
		return File{}, ErrChanged
	}
	return f, err
}

// Readlink returns the text of a link.
func (d Dir) Readlink(name string) (string, error) {
	target, err := d.root.Readlink(name)
	return target, d.explain(err)
}

// Mkdir makes a directory.
func (d Dir) Mkdir(name string, perm fs.FileMode) error { return d.explain(d.root.Mkdir(name, perm)) }

// Remove removes a file, a link or an empty directory.
func (d Dir) Remove(name string) error { return d.explain(d.root.Remove(name)) }

// Symlink makes a link with the text target. Windows must know whether that is a
// directory, which package os can only see from the top.
func (d Dir) Symlink(target, name string) error {
	if d.rules.NoLinks {
		return d.explain(d.root.Symlink(target, name))
	}
	return d.explain(d.top.Symlink(target, filepath.Join(d.path, name)))
}

// Link makes a hard link.
func (d Dir) Link(name string, to Dir, newName string) error {
	return d.pair((*os.Root).Link, name, to, newName)
}

// Rename moves name, and replaces what is in the way.
func (d Dir) Rename(name string, to Dir, newName string) error {
	return d.pair((*os.Root).Rename, name, to, newName)
}

func (d Dir) pair(call func(*os.Root, string, string) error, name string, to Dir, newName string) error {
	switch {
	case name == "." || newName == ".": // as a longer name, it would mean the directory's own entry
		return syscall.EINVAL
	case d.root == to.root || d.SameFile(".", to, "."):
		return d.explain(call(d.root, name, newName))
	case d.rules.NoLinks:
		return unsupported("two directories under NoSymlinks")
	}
	return d.explain(call(d.top, paths.Join(d.path, name), paths.Join(to.path, newName)))
}

// Mknod is missing here.
func (Dir) Mknod(string, fs.FileMode, uint64) error { return unsupported("making a special file") }

// OpenBelowUnreadable is missing here.
func OpenBelowUnreadable(string) (Dir, error) { return Dir{}, syscall.EACCES }
