package clone

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
)

// A .env* may be a link to a tracked file, which then holds the keys that the user writes there.

// envNames returns each .env* that the checkout tracks, and each link of such a name on the disk, apart from those among packages.
func (c *Clone) envNames(ctx context.Context) ([]string, error) {
	tracked := ahead(func() (string, error) { return c.user.Run(ctx, "ls-files", "-z") })
	var links []string
	errWalk := filepath.WalkDir(c.Project, func(at string, e fs.DirEntry, err error) error {
		switch {
		case err != nil: // the user cannot write through a link there either
		case e.IsDir() && slices.Contains([]string{".git", "node_modules", ".venv"}, e.Name()) && at != c.Project:
			return fs.SkipDir
		case e.Type() == fs.ModeSymlink:
			name, _ := paths.Rel(c.Project, at)
			links = append(links, name)
		}
		return ctx.Err()
	})
	out, err := tracked()
	return envNamesIn(append(git.Fields(out), links...)), errors.Join(errWalk, err)
}

func envNamesIn(names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return !spelling.ThroughGitOrEnv(name) })
}

// envTargets returns what those of some names lead to that are links, on the disk or in a commit.
func (c *Clone) envTargets(ctx context.Context, commit string, names []string) (targets []string, _ error) {
	committed, err := c.user.filesAt(ctx, commit, names)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		at := filepath.Join(c.Project, name)
		ways := []string{at}
		if committed[name].mode == modeLink {
			target, err := c.user.Run(ctx, "cat-file", "blob", committed[name].id)
			if err != nil {
				return nil, err
			}
			if !filepath.IsAbs(target) {
				target = filepath.Join(filepath.Dir(at), target)
			}
			ways = append(ways, target)
		}
		for _, way := range ways {
			if end, err := paths.Resolve(way); err == nil && !paths.Within(end, at) {
				targets = append(targets, end)
			}
		}
	}
	return targets, nil
}
