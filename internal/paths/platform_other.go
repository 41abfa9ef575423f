//go:build !windows

package paths

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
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

func impossibleName(error) bool { return false }

func spell(path string) (string, error) { return path, nil }

// linkTarget returns the text to follow for a link. macOS can make an empty one.
func linkTarget(_, target string) (string, error) {
	if target == "" {
		return "", syscall.ENOENT
	}
	return target, nil
}
