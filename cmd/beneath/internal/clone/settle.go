package clone

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
)

// patience bounds what a clone's own settings can make its git do.
const patience = 10 * time.Minute

// settle commits what is uncommitted in the clone, and brings its HEAD to the user's repository.
// If it fails, the clone stays as unsettled as it was.
func (c *Clone) settle(ctx context.Context, again bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errors.New("it takes more than ten minutes"))
	defer cancel()
	c.removeLocks(".git")
	c.removeMountPoints()
	if err := errors.Join(c.clearTemp(), c.restoreRepository(ctx)); err != nil {
		return err
	}
	now, err := readStatus(ctx, c.inside)
	if err != nil {
		return err
	}
	if now.isDirty {
		if now.head, err = c.commitRest(ctx, slices.Concat(now.nested, now.submodules)); err != nil {
			return err
		}
	}
	if now.head, err = c.markGoingBack(ctx, now.head); err != nil {
		return err
	}
	tip := now.head
	if tip == "" { // a branch with no commit, and no file
		tip = c.Tip
	}
	isMissing, err := c.isMissing(ctx, again)
	if err != nil {
		return err
	}
	if tip != c.Tip || isMissing {
		if err := c.deliver(ctx, tip); err != nil {
			return err
		}
		if err := remember(ctx, c.inside, tip); err != nil {
			return err
		}
	}
	left, err := c.leftovers(ctx, ".", tip, now)
	if err != nil {
		return err
	}
	left.Other = append(left.Other, c.outerWorktrees()...)
	if tip != c.Tip {
		c.Conflicts = now.unmerged[:min(len(now.unmerged), maxLeft)]
	}
	c.Tip, c.Left = tip, left
	return c.save(settled)
}

// markGoingBack returns HEAD. If the program has only taken commits off its branch, it adds an empty one,
// or no history would tell that work from a part of the old.
func (c *Clone) markGoingBack(ctx context.Context, head string) (string, error) {
	if head == "" || c.Tip == "" || head == c.Tip {
		return head, nil
	}
	isBack, _ := c.inside.Is(ctx, "merge-base", "--is-ancestor", head, c.Tip) // the clone may no longer have that
	if !isBack {
		return head, nil
	}
	isOnBranch, errBranch := c.inside.Is(ctx, "symbolic-ref", "--quiet", "HEAD")
	holder, err := c.inside.Run(ctx, "for-each-ref", "--count=1", "--contains", c.Tip, "refs/heads/")
	if err = errors.Join(errBranch, err); err != nil || !isOnBranch || holder != "" { // it has only gone elsewhere
		return head, err
	}
	return c.commit(ctx, "Drop the commits up to "+short(c.Tip))
}

// isMissing reports whether work that has come back once must do so again: the user's repository lacks it,
// or its branch has gone and the user asks for it.
func (c *Clone) isMissing(ctx context.Context, again bool) (bool, error) {
	if !c.hasWork() {
		return false, nil
	}
	has, errHas := c.user.has(ctx, c.Tip)
	work, err := c.user.stands(ctx, c.Branch)
	return !has || again && work == "", errors.Join(errHas, err)
}

// removeLocks removes what a killed git has left in a Git folder. No process of an earlier run is alive.
func (c *Clone) removeLocks(gitDir string) {
	_ = c.root.Walk(gitDir, func(name string, e fs.DirEntry, err error) error { // git names any that stays
		switch {
		case err != nil:
		case e.IsDir() && name != gitDir && !strings.HasPrefix(name+"/", gitDir+"/refs/") && name != gitDir+"/reftable":
			return fs.SkipDir
		case !e.IsDir() && strings.HasSuffix(name, ".lock"):
			_ = c.root.Remove(name)
		}
		return nil
	})
}

// restoreRepository gives a clone whose .git was removed a new one, in which its files are edits.
func (c *Clone) restoreRepository(ctx context.Context) error {
	if c.has(".git") {
		return nil
	}
	from := c.From
	if has, err := c.user.has(ctx, c.Tip); err != nil {
		return err
	} else if has {
		from.Start = c.Tip
	} else if from, err = c.snapshot(ctx, c.From); err != nil {
		return err
	}
	if err := c.receive(ctx, from); err != nil {
		return err
	}
	return errors.Join(c.inside.Do(ctx, "symbolic-ref", "HEAD", "refs/heads/"+from.headName()), c.inside.Do(ctx, "reset", "--quiet", from.Start, "--"))
}

// A status is what git status says of a repository in the clone.
type status struct {
	head                      string // "" on a branch with no commit
	isDirty                   bool
	ignored, nested, unmerged []string
	submodules                []string // that differ, and count only as they are staged
	warnings                  []string // as of a folder that it cannot read
}

func readStatus(ctx context.Context, g git.Runner) (s status, _ error) {
	g.Warn = func(says string) { s.warnings = []string{"what git warns of (" + says + ")"} }
	out, err := g.Run(ctx, "status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames",
		"--untracked-files=all", "--ignored=matching", "--ignore-submodules=none")
	for _, entry := range git.Fields(out) {
		kind, rest, _ := strings.Cut(entry, " ")
		words := strings.SplitN(rest, " ", 8)
		switch {
		case kind == "#":
			if id := strings.TrimPrefix(rest, "branch.oid "); git.IsID(id) {
				s.head = id
			}
		case kind == "!":
			s.ignored = append(s.ignored, rest)
		case kind == "?" && strings.HasSuffix(rest, "/"): // git lists the files of any other folder
			s.nested = append(s.nested, rest)
		case kind == "1" && len(words) == 8 && strings.HasPrefix(words[1], "S") && !strings.Contains(words[0], "D"):
			s.isDirty = s.isDirty || words[0][0] != '.' // a change within a submodule is a leftover
			s.submodules = append(s.submodules, words[7])
		case kind == "u":
			words = strings.SplitN(rest, " ", 10)
			s.isDirty, s.unmerged = true, append(s.unmerged, words[len(words)-1])
		default:
			s.isDirty = true
		}
	}
	return s, err
}

// commitRest commits all that is not ignored, apart from the nested repositories, and returns HEAD.
func (c *Clone) commitRest(ctx context.Context, nested []string) (string, error) {
	wanted := ".\x00"
	for _, dir := range nested {
		wanted += ":(top,literal,exclude)" + strings.TrimSuffix(dir, "/") + "\x00"
	}
	if _, err := c.inside.Output(ctx, wanted, "add", "--all", "--pathspec-from-file=-", "--pathspec-file-nul"); err != nil {
		return "", err
	}
	isSame, err := c.inside.Is(ctx, "diff", "--cached", "--quiet", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none", "--")
	if err != nil {
		return "", err
	}
	if isSame && !c.has(".git/MERGE_HEAD") {
		return c.headInside(ctx)
	}
	return c.commit(ctx, "Work that was left uncommitted")
}

func (c *Clone) commit(ctx context.Context, message string) (string, error) {
	if err := c.inside.Do(ctx, "commit", "--quiet", "--no-verify", "--allow-empty", "--message", message); err != nil {
		return "", err
	}
	return c.headInside(ctx)
}

func (c *Clone) headInside(ctx context.Context) (string, error) {
	head, err := c.inside.Run(ctx, "rev-parse", "--verify", "HEAD")
	if err == nil && !git.IsID(head) {
		err = errors.New("the clone's HEAD is no commit")
	}
	return head, err
}
