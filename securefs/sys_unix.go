//go:build unix

package securefs

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/beneath/beneath/internal/canon"
)

const (
	separators  = "/"
	mustBeDir   = "/." // appended to a name, so that a FIFO fails instead of blocking
	oNoWait     = unix.O_NONBLOCK | unix.O_NOCTTY
	oNoFollow   = unix.O_NOFOLLOW
	oDirectory  = unix.O_DIRECTORY
	countsLinks = true
)

func linkCount(_ *os.File, info fs.FileInfo) (uint64, error) {
	return uint64(info.Sys().(*syscall.Stat_t).Nlink), nil //nolint:unconvert // narrower on some platforms
}

// openBelowUnreadable opens the canonical dir when an ancestor, such as a
// /home of mode 0711, cannot be opened. It proves the same thing from below:
// each step up from the descriptor must be the real directory of that name.
func openBelowUnreadable(dir string) (*os.Root, error) {
	root, err := openOSRoot(dir)
	if err != nil {
		return nil, err
	}
	err = withFD(root, func(fd int) error {
		for up := "."; dir != ""; dir, up = canon.Parent(dir), up+"/.." {
			var named, reached unix.Stat_t
			if err := unix.Lstat(dir, &named); err != nil {
				return err
			}
			if err := unix.Fstatat(fd, up, &reached, 0); err != nil {
				return err
			}
			if named.Dev != reached.Dev || named.Ino != reached.Ino {
				return ErrSymlink
			}
		}
		return nil
	})
	if err != nil {
		root.Close()
		return nil, err
	}
	return root, nil
}

// withFD lends a descriptor of dir, which os.Root does not expose.
func withFD(dir *os.Root, use func(fd int) error) error {
	f, err := dir.Open(".")
	if err != nil {
		return err
	}
	defer f.Close()
	return use(int(f.Fd()))
}

// renameAt and linkAt act between two open directories.
func renameAt(from *os.Root, oldname string, to *os.Root, newname string) error {
	if info, err := to.Lstat(newname); err == nil && info.IsDir() {
		return syscall.EEXIST // as in package os
	}
	return withFD(from, func(oldfd int) error {
		return withFD(to, func(newfd int) error { return unix.Renameat(oldfd, oldname, newfd, newname) })
	})
}

func linkAt(from *os.Root, oldname string, to *os.Root, newname string) error {
	return withFD(from, func(oldfd int) error {
		return withFD(to, func(newfd int) error { return unix.Linkat(oldfd, oldname, newfd, newname, 0) })
	})
}
