package clone

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs"
)

// A program may add a worktree, also in /tmp or in its home.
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

// worktreeHeads returns the HEAD of each worktree that the program has added to the repository at dir.
func (c *Clone) worktreeHeads(dir string) []string { return c.worktreeRecords(dir, "HEAD") }

func (c *Clone) worktreeRecords(dir, file string) (all []string) {
	records := path.Join(dir, ".git/worktrees")
	entries, _ := c.root.ReadDir(records) // most have none
	for _, e := range entries {
		raw, _ := c.root.ReadFile(path.Join(records, e.Name(), file)) // then it is no worktree
		all = append(all, strings.TrimSpace(string(raw)))
	}
	return all
}

// recordOf returns the folder in the clone that the .git file of a worktree names, or "". The program knows that worktree as shown.
func (c *Clone) recordOf(folder *securefs.Root, dir, shown string) string {
	raw, _ := folder.ReadFile(dir + "/.git") // then it is no worktree
	at, isWorktree := strings.CutPrefix(strings.TrimSpace(string(raw)), "gitdir: ")
	if !path.IsAbs(at) {
		at = path.Join(shown, at)
	}
	if rel, isInside := paths.Rel(c.Project, path.Clean(at)); isWorktree && isInside && c.has(rel+"/commondir") {
		return rel
	}
	return ""
}

// clearTemp removes what the runs have left in /tmp, apart from worktrees.
func (c *Clone) clearTemp() error {
	folder, err := securefs.OpenRoot(c.folder, securefs.NoSymlinks())
	if err != nil {
		return err
	}
	defer folder.Close()
	records := map[string]string{}                                                  // by worktree
	_ = folder.Walk(tempFolder, func(name string, e fs.DirEntry, err error) error { // what cannot be entered holds none that Git could use
		if parts := strings.SplitN(name, "/", 3); err == nil && e.IsDir() && len(parts) == 3 {
			if record := c.recordOf(folder, name, "/tmp/"+parts[2]); record != "" && !c.isCopy(folder, name, record) {
				records[name] = record
				return fs.SkipDir
			}
		}
		return nil
	})
	for dir, record := range records {
		if err := c.keepWorktree(folder, dir, record); err != nil {
			return fmt.Errorf("cannot keep a worktree in /tmp: %w", err)
		}
	}
	_ = folder.ForceRemoveAll(tempFolder) // the next run tries again
	return nil
}

// isCopy reports whether the record of a folder in a run's /tmp names another worktree, which is still there.
func (c *Clone) isCopy(folder *securefs.Root, dir, record string) bool {
	raw, _ := c.root.ReadFile(record + "/gitdir") // then it names none
	at := strings.TrimSpace(string(raw))
	if !path.IsAbs(at) {
		at = path.Join(c.Project, record, at)
	}
	if rel, isInside := paths.Rel(c.Project, at); isInside {
		return len(raw) > 0 && c.has(rel)
	}
	parts := strings.SplitN(dir, "/", 3)
	original := path.Join(parts[0], parts[1], strings.TrimPrefix(at, "/tmp/"))
	_, err := folder.Lstat(original)
	return paths.Within(c.homes, at) || err == nil && original != dir+"/.git"
}

// keepWorktree moves it last, so a step that is cut short is done again.
func (c *Clone) keepWorktree(folder *securefs.Root, dir, record string) error {
	kept := path.Join(keptWorktrees, path.Base(dir))
	for n := 2; c.has(kept); n++ {
		kept = path.Join(keptWorktrees, fmt.Sprint(path.Base(dir), "-", n))
	}
	c.removeLocks(record)
	err := errors.Join(
		c.MakeFolder(keptWorktrees),
		folder.WriteFileAtomic(dir+"/.git", []byte("gitdir: "+path.Join(c.Project, record)+"\n"), 0o666),
		c.root.WriteFileAtomic(record+"/gitdir", []byte(path.Join(c.Project, kept, ".git")+"\n"), 0o666),
	)
	if err != nil {
		return err
	}
	return folder.RenameNoReplace(dir, path.Join(workFolder, kept))
}

// outerWorktrees names those that the clone's status does not show. Nothing tells that one holds no work, so none is removed.
func (c *Clone) outerWorktrees() (names []string) {
	entries, _ := c.root.ReadDir(keptWorktrees) // most have none
	for _, e := range entries {
		names = append(names, "a worktree from /tmp, which a run finds in "+path.Join(keptWorktrees, e.Name()))
	}
	for _, file := range c.worktreeRecords(".", "gitdir") {
		if paths.Within(c.homes, file) {
			names = append(names, "the worktree "+path.Dir(file))
		}
	}
	return names
}
