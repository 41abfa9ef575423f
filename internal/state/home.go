package state

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
)

// Home returns home, or the user's home directory if that is empty.
func Home(home string) (string, error) {
	if home == "" {
		var err error
		if home, err = os.UserHomeDir(); err != nil {
			return "", fmt.Errorf("cannot find the home directory: %w", err)
		}
	}
	if !filepath.IsAbs(home) {
		return "", fmt.Errorf("the home directory %q is not an absolute path", home)
	}
	return filepath.Clean(home), nil
}

// ExposesHome reports whether the canonical dir is a filesystem's top, home, or
// a parent of home, in any spelling. It also compares identities, because a bind
// mount gives one directory names that look nothing alike.
func ExposesHome(dir, home string) bool {
	if paths.Parent(dir) == "" || spelling.Within(dir, filepath.Clean(home)) {
		return true
	}
	home, err := paths.Resolve(home)
	if err != nil {
		return false
	}
	if spelling.Within(dir, home) {
		return true
	}
	info, err := os.Lstat(dir)
	for ; err == nil && home != ""; home = paths.Parent(home) {
		if other, err := os.Lstat(home); err == nil && os.SameFile(info, other) {
			return true
		}
	}
	return false
}
