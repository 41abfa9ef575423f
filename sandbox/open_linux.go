//go:build linux && (amd64 || arm64)

package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/beneath/beneath/internal/paths"
)

// Every grant is opened with O_PATH. That reads nothing, so no FIFO or device can act on it.

var errNotPlain = errors.New("is, or has become, a link or a special file")

func openAt(dir int, name, shown string, flags int) (*os.File, error) {
	for {
		fd, err := unix.Openat(dir, name, flags|unix.O_CLOEXEC, 0)
		if err == nil {
			return os.NewFile(uintptr(fd), shown), nil
		}
		if !errors.Is(err, unix.EINTR) {
			return nil, &os.PathError{Op: "open", Path: shown, Err: err}
		}
	}
}

// openPath follows links, so it is only for a path of the system.
func openPath(path string) (*os.File, error) { return openAt(unix.AT_FDCWD, path, path, unix.O_PATH) }

// openEntry opens a file or folder in dir, and nothing else.
func openEntry(dir *os.File, name string) (*os.File, error) {
	return openUnless(^fs.ModeDir&fs.ModeType, dir, name)
}

func openUnless(kinds fs.FileMode, dir *os.File, name string) (*os.File, error) {
	f, err := openAt(int(dir.Fd()), name, paths.Join(dir.Name(), name), unix.O_PATH|unix.O_NOFOLLOW)
	if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err != nil || info.Mode()&kinds != 0 {
		return nil, errors.Join(&os.PathError{Op: "open", Path: f.Name(), Err: errNotPlain}, f.Close())
	}
	return f, nil
}

// openCanonical opens what is at that very path. It fails if a link has appeared in it.
func openCanonical(path string) (*os.File, error) {
	f, err := openPath("/")
	for name := range strings.SplitSeq(path, "/") {
		if dir := f; name != "" && err == nil {
			f, err = openUnless(fs.ModeSymlink, dir, name)
			dir.Close()
		}
	}
	return f, err
}

func openListing(dir *os.File) (*os.File, error) {
	return openAt(int(dir.Fd()), ".", dir.Name(), unix.O_RDONLY|unix.O_DIRECTORY)
}
