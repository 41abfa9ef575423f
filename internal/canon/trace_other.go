//go:build !windows

package canon

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// OneSpelling is whether a clean path with no links is already canonical.
const OneSpelling = true

// MaybeLink reports whether a file of this mode can be a link.
func MaybeLink(mode fs.FileMode) bool { return mode&fs.ModeSymlink != 0 }

// Abs makes path absolute without cleaning it.
func Abs(path string) (string, error) {
	if filepath.IsAbs(path) {
		return path, nil
	}
	wd, err := os.Getwd()
	return Join(wd, path), err
}

type hostVFS struct{}

func (hostVFS) Lstat(name string) (fs.FileInfo, error) { return os.Lstat(name) }
func (hostVFS) Readlink(name string) (string, error)   { return os.Readlink(name) }

// trace joins from the filesystem's top, where clamping ".." is what the
// kernel does too.
func trace(abs string, budget int) (string, []string, error) {
	v := strictVFS{VFS: hostVFS{}, budget: budget}
	resolved, err := v.join(abs)
	if err == nil && (errors.Is(v.end, fs.ErrNotExist) || v.end != nil && resolved != v.last) {
		err = v.end
	}
	if err != nil {
		return v.last, v.links, err
	}
	return resolved, v.links, nil
}
