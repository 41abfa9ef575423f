package clone

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
	"github.com/beneath/beneath/internal/paths"
)

// fillSubmodules gives the clone each submodule that the user has checked out, as a repository with one commit.
func (c *Clone) fillSubmodules(ctx context.Context, start *Start) error {
	return c.fillBeneath(ctx, c.user.Runner, ".", c.Tip, start)
}

func (c *Clone) fillBeneath(ctx context.Context, parent git.Runner, dir, commit string, start *Start) error {
	if !c.has(path.Join(dir, ".gitmodules")) {
		return nil
	}
	out, err := parent.Run(ctx, "ls-tree", "-r", "-d", "-z", commit)
	if err != nil {
		return err
	}
	for _, entry := range git.Fields(out) {
		rest, isSubmodule := strings.CutPrefix(entry, modeSubmodule+" commit ")
		if !isSubmodule {
			continue
		}
		id, name, _ := strings.Cut(rest, "\t")
		at := path.Join(dir, name)
		if err := c.fillSubmodule(ctx, at, id, start); err != nil {
			return fmt.Errorf("cannot copy the submodule %q: %w", at, err)
		}
	}
	return nil
}

// usersSubmodule returns the user's git in a submodule, if they have checked that out.
func (c *Clone) usersSubmodule(at string) (theirs git.Runner, isCheckedOut bool) {
	top := filepath.Join(c.Project, filepath.FromSlash(at))
	resolved, _ := paths.Resolve(top)
	_, err := os.Lstat(filepath.Join(top, ".git"))
	theirs = userGit(top)
	theirs.Options = []string{"--git-dir=.git", "--work-tree=."}
	return theirs, err == nil && resolved == top && top != c.Project && paths.Within(c.Project, top)
}

func (c *Clone) fillSubmodule(ctx context.Context, at, commit string, start *Start) error {
	theirs, isCheckedOut := c.usersSubmodule(at)
	if !isCheckedOut {
		return nil
	}
	if c.Submodules[at] == commit && c.has(at+"/.git") {
		return c.fillBeneath(ctx, theirs, at, commit, start)
	}
	found, err := existing(ctx, theirs, commit)
	if err != nil {
		return err
	}
	if len(found) == 0 || c.submoduleLeftovers(ctx, at).holdsWork {
		start.Stale = append(start.Stale, at)
		return nil
	}
	if err := c.checkOutSubmodule(ctx, theirs, at, commit); err != nil {
		return err
	}
	return c.fillBeneath(ctx, theirs, at, commit, start)
}

// beingFilled stands for the commit of a submodule that holds no work, and may lack files.
const beingFilled = "filling"

func (c *Clone) checkOutSubmodule(ctx context.Context, theirs git.Runner, at, commit string) error {
	given, inside := c.Submodules[at], c.gitIn(at)
	c.removeLocks(at + "/.git")
	isNew := given == beingFilled || !c.has(at+"/.git")
	if c.Submodules == nil {
		c.Submodules = map[string]string{}
	}
	ends, how := []string{commit}, "--force"
	if isNew {
		c.Submodules[at] = beingFilled
		if err := c.save(c.Phase); err != nil {
			return err
		}
		format, err := theirs.Run(ctx, "rev-parse", "--show-object-format")
		if err == nil {
			err = c.initialise(ctx, at, format)
		}
		if err != nil {
			return err
		}
	} else {
		before, _ := c.root.ReadFile(at + "/.git/shallow") // the program may have fetched the rest
		ends, how = append(onlyIDs(git.Lines(string(before))), commit), "--no-overwrite-ignore"
	}
	if err := c.send(ctx, theirs, at, commit, nil, ends); err != nil {
		return err
	}
	if err := inside.Do(ctx, "checkout", "--quiet", how, "--detach", commit, "--"); err != nil {
		return err
	}
	if err := remember(ctx, inside, commit); err != nil {
		return err
	}
	c.Submodules[at] = commit
	return c.save(c.Phase)
}

func onlyIDs(words []string) (ids []string) {
	for _, word := range words {
		if git.IsID(word) {
			ids = append(ids, word)
		}
	}
	return ids
}
