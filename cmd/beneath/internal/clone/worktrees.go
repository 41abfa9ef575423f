package clone

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"strings"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs"
)

// A program may add a worktree, and can put one outside the clone only in /tmp or its home.
//
// Invariant: a run's /tmp is removed only after each worktree in it has been moved into the clone.

const (
	tempFolder    = "temp"                   // beside the clone, with a folder for each run
	keptWorktrees = ".git/beneath-worktrees" // in the clone
)

// NewTemp returns an empty folder to be the next program's /tmp.
func (c *Clone) NewTemp() (string, error) {
	folder, err := securefs.OpenRoot(c.folder, securefs.NoSymlinks())
	if err != nil {
		return "", err
	}
	defer folder.Close()
	if err := folder.MkdirAll(tempFolder, 0o700); err != nil {
		return "", err
	}
	name, err := folder.MkdirTemp(tempFolder, "")
	return filepath.Join(c.folder, name), err
}

// A worktree is one that the program has added, as Git has recorded it.
type worktree struct{ name, head, dir string }

// worktrees returns those of the repository at dir.
func (c *Clone) worktrees(dir string) (all []worktree) {
	records := path.Join(dir, ".git/worktrees")
	entries, _ := c.root.ReadDir(records) // most have none
	for _, e := range entries {
		read := func(name string) string {
			raw, _ := c.root.ReadFile(path.Join(records, e.Name(), name)) // then it is no worktree
			return strings.TrimSpace(string(raw))
		}
		at := path.Dir(read("gitdir"))
		if !path.IsAbs(at) {
			at = path.Join(c.Project, records, e.Name(), at)
		}
		all = append(all, worktree{e.Name(), read("HEAD"), at})
	}
	return all
}

// clearTemp removes what the runs have left in /tmp, apart from worktrees.
func (c *Clone) clearTemp() error {
	folder, err := securefs.OpenRoot(c.folder, securefs.NoSymlinks())
	if err != nil {
		return err
	}
	defer folder.Close()
	runs, _ := folder.ReadDir(tempFolder) // there may be none
	for _, w := range c.worktrees(".") {
		kept := path.Join(keptWorktrees, w.name)
		for _, run := range runs {
			rel, isTemporary := strings.CutPrefix(w.dir, "/tmp/")
			from := path.Join(tempFolder, run.Name(), rel)
			if _, err := folder.Lstat(from + "/.git"); err != nil || !isTemporary || c.has(kept) {
				continue
			}
			if err := errors.Join(c.MakeFolder(keptWorktrees), folder.RenameNoReplace(from, path.Join(workFolder, kept))); err != nil {
				return err
			}
		}
		if now := path.Join(c.Project, kept); c.has(kept) && w.dir != now {
			if err := c.root.WriteFileAtomic(path.Join(".git/worktrees", w.name, "gitdir"), []byte(now+"/.git\n"), 0o666); err != nil {
				return err
			}
		}
	}
	_ = folder.ForceRemoveAll(tempFolder) // the next run tries again
	return nil
}

// outerWorktrees returns those of the clone that its status does not show. It first removes each from /tmp that holds only what its commit does.
func (c *Clone) outerWorktrees(ctx context.Context) (names []string) {
	for _, w := range c.worktrees(".") {
		isKept := w.dir == path.Join(c.Project, keptWorktrees, w.name)
		if isKept && c.inside.Do(ctx, "worktree", "remove", "--", w.dir) != nil || paths.Within(c.homes, w.dir) {
			names = append(names, "the worktree "+w.dir)
		}
	}
	return names
}
