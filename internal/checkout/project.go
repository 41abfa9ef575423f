// Package checkout works out which project a directory belongs to and which
// repository that is a worktree of. It reads Git's files and never runs git.
package checkout

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/beneath/beneath/internal/cache"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/securefs"
)

// maxPointer is the largest pointer file that is believed.
const maxPointer = 4 << 10

// Project returns the canonical project of dir: its nearest ancestor with a
// .git directory or pointer file, else dir itself. Home and its parents are
// never a project; for them it returns "".
func Project(dir, home string) (string, error) {
	if dir == "" {
		dir = "."
	}
	start, err := paths.Resolve(dir)
	if err != nil {
		return "", err
	}
	if info, err := os.Lstat(start); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s: %w", dir, syscall.ENOTDIR)
	}
	if state.ExposesHome(start, home) {
		return "", nil
	}
	return cmp.Or((&Checkouts{Home: home}).Of(start), start), nil
}

// Checkouts finds the checkouts that hold paths, and examines each folder once.
type Checkouts struct {
	Home  string
	known cache.Map[string, string]
}

// Of returns the nearest folder, from the canonical path upwards, whose .git is a directory,
// a link to one, or a pointer file. It returns "" if there is none below home.
func (c *Checkouts) Of(path string) string {
	checkout, _ := c.known.Do(path, func() (string, error) {
		switch {
		case paths.Parent(path) == "":
			return "", nil
		case !isCheckout(path):
			return c.Of(paths.Parent(path)), nil
		case state.ExposesHome(path, c.Home):
			return "", nil
		}
		return path, nil
	})
	return checkout
}

func isCheckout(dir string) bool {
	info, err := os.Stat(paths.Join(dir, ".git"))
	if err != nil || info.IsDir() {
		return err == nil
	}
	// A pointer that may not be read counts, or a change of its mode would widen the project.
	line, err := readLine(dir, ".git")
	return strings.HasPrefix(line, "gitdir:") || errors.Is(err, syscall.EACCES)
}

// pointer returns what follows prefix in a file that readLine takes.
func pointer(dir, name, prefix string) (string, bool) {
	line, err := readLine(dir, name)
	if err != nil {
		return "", false
	}
	return strings.CutPrefix(line, prefix)
}

// readLine returns a small regular file in the canonical dir, less its indent and one line ending.
func readLine(dir, name string) (string, error) {
	set, err := securefs.NewCanonicalSet([]string{dir}, securefs.NoSymlinks(), securefs.MaxFileSize(maxPointer))
	if err != nil {
		return "", err
	}
	data, _, err := set.ReadFile(paths.Join(dir, name))
	if err != nil {
		return "", err
	}
	return strings.TrimLeft(strings.TrimSuffix(strings.TrimSuffix(string(data), "\n"), "\r"), " \t"), nil
}
