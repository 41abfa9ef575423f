//go:build (linux || darwin || freebsd || netbsd || openbsd) && !osroot

package sys

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/beneath/beneath/internal/paths"
)

const (
	// Native is whether directories are descriptors of our own.
	Native = true
	// ExactNodes is whether a link that takes the name of a [Node] is never followed.
	ExactNodes = true
)

// A Dir is an open directory.
type Dir struct {
	fd    int
	rules Rules
}

// restart repeats a call that a signal interrupted, as can happen on FUSE and NFS.
func restart(call func() error) error {
	for {
		if err := call(); err != unix.EINTR {
			return err
		}
	}
}

func openat(dir int, name string, flag int, perm fs.FileMode) (fd int, err error) {
	err = restart(func() (err error) {
		fd, err = unix.Openat(dir, name, flag|unix.O_CLOEXEC, uint32(perm))
		return err
	})
	return fd, err
}

// OpenDir opens the directory at path, and follows its links.
func OpenDir(path string) (Dir, error) {
	fd, err := openat(unix.AT_FDCWD, path, OPath|unix.O_DIRECTORY, 0)
	return Dir{fd: fd}, err
}

// DirOf opens the directory of f again.
func DirOf(f *os.File) (d Dir, err error) {
	conn, err := f.SyscallConn() // Fd would change the mode of f
	if err != nil {
		return d, err
	}
	if conn.Control(func(fd uintptr) { d.fd, err = openat(int(fd), ".", OPath|unix.O_DIRECTORY, 0) }) != nil {
		return d, fs.ErrClosed
	}
	return d, err
}

// AsTop returns d under new rules.
func (d Dir) AsTop(rules Rules) Dir { return Dir{d.fd, rules} }

// OSRoot returns nil, since d is no os.Root.
func (Dir) OSRoot() *os.Root { return nil }

// Close releases d.
func (d Dir) Close() { unix.Close(d.fd) }

// step is the one open of a name. Only "." may come with O_DIRECTORY, because gVisor
// then ignores O_NOFOLLOW. What was opened is judged from its descriptor.
func (d Dir) step(name string, flag int, perm fs.FileMode) (File, error) {
	flag = openFlags(flag) | unix.O_NOFOLLOW
	var fd int
	var err error
	if d.rules.Openat2 {
		fd, err = d.confinedStep(name, flag, perm)
	} else {
		fd, err = openat(d.fd, name, flag, perm)
	}
	switch {
	case err == unix.ELOOP, err == errNoFollow:
		return File{}, ErrSymlink
	case err == unix.ENXIO, err == errSocket:
		return File{}, ErrNotRegular // a socket, or a FIFO that nobody reads
	case err != nil:
		return File{}, err
	}
	return adopt(fd)
}

// Enter opens the subdirectory name. A link there is ErrSymlink.
func (d Dir) Enter(name string) (Dir, error) {
	f, err := d.openDir(name, OPath)
	return Dir{f.fd, d.rules}, err
}

func (d Dir) openDir(name string, flag int) (File, error) {
	if flag&OPath == 0 { // a real open, which a device would notice
		if kind, err := d.Kind(name); err == nil && kind != fs.ModeDir {
			return File{}, notDir(kind)
		}
	}
	f, err := d.step(name, flag, 0)
	if err == nil && f.Kind != fs.ModeDir {
		f.Close()
		return File{}, notDir(f.Kind)
	}
	return f, err
}

func notDir(kind fs.FileMode) error {
	if kind == fs.ModeSymlink {
		return ErrSymlink
	}
	return unix.ENOTDIR
}

// Open opens name without blocking. A link there is ErrSymlink, unless flag has
// OPath, which opens the link itself.
func (d Dir) Open(name string, flag int, perm fs.FileMode) (File, error) {
	const changes = unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC
	switch {
	case flag&ODirectory != 0 && flag&changes == 0:
		return d.openDir(name, flag&^ODirectory)
	case flag&ODirectory != 0: // as in O_TMPFILE; "." is never a link
		sub, err := d.Enter(name)
		if err != nil {
			return File{}, err
		}
		defer sub.Close()
		return sub.step(".", flag, perm)
	case flag&(OPath|unix.O_EXCL) == 0:
		// This only spares a device the open. The caller checks the type.
		if kind, err := d.Kind(name); err == nil && kind&^(fs.ModeDir|fs.ModeSymlink) != 0 {
			return File{}, ErrNotRegular
		}
	}
	return d.step(name, flag, perm)
}

func (d Dir) lstat(name string) (st unix.Stat_t, err error) {
	err = restart(func() error { return unix.Fstatat(d.fd, name, &st, unix.AT_SYMLINK_NOFOLLOW) })
	return st, err
}

// Kind returns the type bits of name.
func (d Dir) Kind(name string) (fs.FileMode, error) {
	st, err := d.lstat(name)
	return kindOf(&st), err
}

// Lstat describes name, as a file whose path is label. os.SameFile takes only what
// package os has made, so like is asked for that where OPath is missing.
func (d Dir) Lstat(name, label string, like func() (fs.FileInfo, error)) (fs.FileInfo, error) {
	if OPath != 0 {
		f, err := d.step(name, OPath, 0)
		if err != nil {
			return nil, err
		}
		return f.Describe(label)
	}
	st, err := d.lstat(name)
	if err != nil {
		return nil, err
	}
	if info, err := like(); err == nil && idOf(&st).is(info) {
		return info, nil
	}
	return &plainInfo{label, st}, nil
}

// SameFile reports whether two names are one file.
func (d Dir) SameFile(name string, other Dir, otherName string) bool {
	a, errA := d.lstat(name)
	b, errB := other.lstat(otherName)
	return errA == nil && errB == nil && idOf(&a) == idOf(&b)
}

// Is reports whether info describes d.
func (d Dir) Is(info fs.FileInfo) bool {
	var st unix.Stat_t
	return unix.Fstat(d.fd, &st) == nil && idOf(&st).is(info)
}

// Path returns a path that the system keeps for the descriptor, if it has one.
func (d Dir) Path() (string, bool) { return fdPath(d.fd) }

// Readlink returns the text of a link.
func (d Dir) Readlink(name string) (string, error) {
	for size := 256; ; size *= 4 {
		buf, n := make([]byte, size), 0
		err := restart(func() (err error) {
			n, err = unix.Readlinkat(d.fd, name, buf)
			return err
		})
		if err != nil || n < size {
			return string(buf[:max(n, 0)]), err
		}
	}
}

// Mkdir makes a directory.
func (d Dir) Mkdir(name string, perm fs.FileMode) error {
	return restart(func() error { return unix.Mkdirat(d.fd, name, uint32(perm)) })
}

// Symlink makes a link with the text target.
func (d Dir) Symlink(target, name string) error {
	return restart(func() error { return unix.Symlinkat(target, d.fd, name) })
}

// Link makes a hard link.
func (d Dir) Link(name string, to Dir, newName string) error {
	return restart(func() error { return unix.Linkat(d.fd, name, to.fd, newName, 0) })
}

// Rename moves name, and replaces what is in the way.
func (d Dir) Rename(name string, to Dir, newName string) error {
	return restart(func() error { return unix.Renameat(d.fd, name, to.fd, newName) })
}

// Remove removes a file, a link or an empty directory.
func (d Dir) Remove(name string) error {
	asFile := restart(func() error { return unix.Unlinkat(d.fd, name, 0) })
	if asFile == nil || asFile == unix.ENOENT {
		return asFile
	}
	// Systems differ in what unlink says of a directory, so rmdir says which it is.
	if asDir := restart(func() error { return unix.Unlinkat(d.fd, name, unix.AT_REMOVEDIR) }); asDir != unix.ENOTDIR {
		return asDir
	}
	return asFile
}

// Sync makes the changes to d durable, where that can be done. Some network and
// FUSE file systems cannot, and nobody can for a directory that they may not read.
func (d Dir) Sync() error {
	f, err := d.step(".", unix.O_RDONLY, 0)
	if err == nil {
		file := f.Export(".", unix.O_RDONLY)
		defer file.Close()
		err = file.Sync()
	}
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EACCES) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

// OpenBelowUnreadable opens the canonical path when an ancestor, such as a /home of
// mode 0711, cannot be entered for want of OPath. It proves from below that the path
// holds no link: each step up must be the real directory of that name.
func OpenBelowUnreadable(path string) (Dir, error) {
	d, err := OpenDir(path)
	if err != nil {
		return d, err
	}
	for up := "."; path != "" && err == nil; path, up = paths.Parent(path), up+"/.." {
		var named, reached unix.Stat_t
		err = errors.Join(unix.Lstat(path, &named), unix.Fstatat(d.fd, up, &reached, 0))
		if err == nil && idOf(&named) != idOf(&reached) {
			err = ErrSymlink
		}
	}
	if err != nil {
		d.Close()
	}
	return d, err
}
