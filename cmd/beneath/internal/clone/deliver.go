package clone

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
)

// branchFolder holds the branches on which work comes back.
const branchFolder = "beneath"

// maxPack bounds the work that comes back at once, as Git compresses it.
const maxPack = 2 << 30

// deliver brings a commit of the clone to the user's repository, and to a branch if it is new work.
func (c *Clone) deliver(ctx context.Context, tip string) error {
	next, err := c.nextRecord(ctx, tip)
	if err != nil {
		return err
	}
	has, err := c.user.has(ctx, tip)
	if err == nil && !has {
		err = c.fetch(ctx, tip)
	}
	if err == nil {
		c.From, c.Earlier, c.BuildsOn = next.From, next.Earlier, next.BuildsOn
		err = c.findStart(ctx, tip)
	}
	if err != nil {
		return err
	}
	if isOld, err := c.user.holds(ctx, c.From.Start, tip); err != nil || isOld {
		return err
	}
	// No branch may lead to an object that is missing.
	if err := c.user.Do(ctx, "rev-list", "--objects", "--quiet", tip, "--not", c.From.Start, "--"); err != nil {
		return err
	}
	name, err := c.putOnBranch(ctx, tip)
	if err == nil && c.hasWork() && name != c.Branch {
		former := map[string]string{c.Branch: c.Delivered}
		maps.Copy(former, c.Former)
		c.Former = former
	}
	if err == nil {
		c.Branch, c.Delivered, c.IsUsers = name, tip, c.IsUsers && name == c.Branch
		c.Repository = c.user.commonDir
	}
	return err
}

// fetch copies a commit's objects.
//
// Invariant: none enters the user's repository before their git has checked the whole pack, as
// it would a stranger's push: each object is well formed, no tree has a .git, and nothing is missing.
func (c *Clone) fetch(ctx context.Context, tip string) error {
	head, _ := c.user.Run(ctx, "rev-parse", "--quiet", "--verify", "HEAD") // there may be none
	known, err := shared(ctx, c.user.Runner, c.inside, head, c.From.Base, c.From.Start, c.Tip)
	if err != nil {
		return err
	}
	return c.withPack(
		func(p *pack) error { return writePack(ctx, c.inside, git.Limit(p, maxPack), tip, known, nil) },
		func(p *pack) error {
			if err := c.user.Do(ctx, "index-pack", "--strict", p.Name()); err != nil {
				return fmt.Errorf("your git refuses the clone's commits: %w", err)
			}
			return c.user.Pipe(ctx, p.reader(), nil, "index-pack", "--stdin")
		},
	)
}

// findStart mends a record whose start is lost. The user's own history then stands for it.
func (c *Clone) findStart(ctx context.Context, tip string) error {
	if has, err := c.user.has(ctx, c.From.Start); err != nil || has {
		return err
	}
	start, err := c.user.fork(ctx, "HEAD", tip)
	if err == nil && start == "" {
		start, err = c.user.Run(ctx, "rev-parse", "--verify", "HEAD")
	}
	if err == nil {
		c.From = c.From.at(start)
	}
	return err
}

type branch struct {
	name, commit string
	isInUse      bool // it is checked out, or stands for another
}

func (r *repository) branches(ctx context.Context, filter ...string) (all []branch, _ error) {
	const format = "--format=%(objectname) %(refname:strip=2) %(if)%(worktreepath)%(symref)%(then)used%(end)"
	out, err := r.Run(ctx, append([]string{"for-each-ref", format}, filter...)...)
	for _, line := range git.Lines(out) {
		if words := strings.Fields(line); len(words) > 1 {
			all = append(all, branch{name: words[1], commit: words[0], isInUse: len(words) > 2})
		}
	}
	return all, err
}

// putOnBranch returns a branch that is at a commit.
//
// Invariant: a branch moves only forwards, only from where beneath has left it, and never while it is
// checked out. Any other work gets a new branch.
func (c *Clone) putOnBranch(ctx context.Context, tip string) (string, error) {
	all, err := c.user.branches(ctx, "refs/heads/"+branchFolder+"/")
	if err != nil {
		return "", err
	}
	isOthers := c.othersBranches()
	if i := slices.IndexFunc(all, func(b branch) bool { return b.commit == tip && !isOthers[b.name] }); i >= 0 {
		return all[i].name, nil
	}
	if !c.IsUsers && slices.Contains(all, branch{name: c.Branch, commit: c.Delivered}) {
		isForward, err := c.user.holds(ctx, tip, c.Delivered)
		if err != nil {
			return "", err
		}
		// git branch also knows of a rebase or a bisection in any worktree.
		if isForward && c.user.Do(ctx, "branch", "--force", "--no-track", "--", c.Branch, tip) == nil {
			return c.Branch, nil
		}
	}
	return c.newBranch(ctx, c.Name, tip)
}

// othersBranches returns the names that other clones of the repository go by, as those of its other worktrees do. A clone
// follows its branch by name, so no other may use that, even once the user has deleted the branch.
func (c *Clone) othersBranches() map[string]bool {
	isOthers := map[string]bool{}
	clones := filepath.Dir(c.folder)
	entries, _ := os.ReadDir(clones) // it holds this one
	for _, e := range entries {
		r, _ := readRecord(filepath.Join(clones, e.Name())) // a clone without a record follows no branch
		if r.Repository == c.user.commonDir && e.Name() != filepath.Base(c.folder) {
			isOthers[r.Branch], isOthers[r.BuildsOn] = true, true
		}
	}
	return isOthers
}

// newBranch makes a branch with a name that is like stem.
func (c *Clone) newBranch(ctx context.Context, stem, tip string) (string, error) {
	all, err := c.user.branches(ctx, "refs/heads/"+branchFolder+"/")
	if err != nil {
		return "", err
	}
	isOthers := c.othersBranches()
	const attempts = 5 // another run may take a name first, or a killed git may have left its lock
	for n, failures := 1, 0; failures < attempts; n++ {
		name := branchFolder + "/" + stem
		if n > 1 {
			name += fmt.Sprint("-", n)
		}
		if isOthers[name] || slices.ContainsFunc(all, func(b branch) bool { return strings.HasPrefix(b.name+"/", name+"/") }) {
			continue
		}
		if err = c.user.Do(ctx, "update-ref", "--no-deref", "-m", "beneath run", "refs/heads/"+name, tip, ""); err == nil {
			return name, nil
		}
		failures++
	}
	return "", err
}
