package clone

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
)

// Once work has come back, its branch is the user's to change.
//
// Invariant: what that branch holds now is the work. The clone follows it, and no commit that the user has
// taken off is offered again. Unless they have deleted the branch, another one keeps such a commit.

// stands returns the commit of a branch, or "" if there is none.
func (r *repository) stands(ctx context.Context, name string) (string, error) {
	commit, err := r.Run(ctx, "rev-parse", "--quiet", "--verify", "refs/heads/"+name)
	if git.SaysNo(err) {
		return "", nil
	}
	return commit, err
}

// followBranch reports whether work is waiting, and then makes the clone hold it as its branch does.
func (c *Clone) followBranch(ctx context.Context, now snapshot, start *Start) (goesOn bool, _ error) {
	if has, err := c.user.has(ctx, c.Tip); err != nil {
		return false, err
	} else if !has {
		return false, c.keepLost(ctx, start)
	}
	work, errWork := c.user.stands(ctx, c.Branch)
	holders, err := c.user.branches(ctx, "--contains", c.Tip, "refs/heads/")
	if err = errors.Join(errWork, err); err != nil {
		return false, err
	}
	isWaiting, err := c.isWaiting(ctx, now, work, holders, start)
	if err != nil {
		return false, err
	}
	if len(holders) == 0 && work != "" {
		if start.KeptOn, err = c.newBranch(ctx, c.Name+"-before", c.Tip); err != nil {
			return false, err
		}
	}
	if !isWaiting {
		return false, nil
	}
	if start.GoesOn = c.Branch; work == c.Tip {
		return true, nil
	}
	from, errStart := c.followedStart(ctx, now, work)
	isReshaped, err := c.isReshaped(ctx, work)
	if err = errors.Join(errStart, err); err != nil {
		return false, err
	}
	c.IsReshaped = isReshaped
	return true, c.reset(ctx, from, work, start)
}

// followedStart keeps the start while the work holds it, since the user may be on a branch where they only try the work.
func (c *Clone) followedStart(ctx context.Context, now snapshot, work string) (snapshot, error) {
	if isHeld, err := c.user.holds(ctx, work, c.From.Start); err != nil || isHeld {
		return c.From, err
	}
	return c.startOf(ctx, now, work)
}

// keepLost puts work that the user's repository has lost on a branch. They may have deleted it long ago, or cloned the project anew.
func (c *Clone) keepLost(ctx context.Context, start *Start) (err error) {
	if c.Taken == c.Tip {
		return nil
	}
	if err := c.fetch(ctx, c.Tip); err != nil {
		return fmt.Errorf("your repository no longer has the last run's work, and cannot get it back: %w. Use another clone with --name, or remove this one with --discard", err)
	}
	start.KeptOn, err = c.newBranch(ctx, c.Name+"-before", c.Tip)
	return err
}

// isWaiting reports whether the user has yet to decide on a branch that is at work, or is gone if that is "".
// holders are the branches with the clone's own commit.
func (c *Clone) isWaiting(ctx context.Context, now snapshot, work string, holders []branch, start *Start) (bool, error) {
	if c.Taken == c.Tip {
		if isTaken, _ := c.hasTaken(ctx, now, cmp.Or(work, c.Tip)); !isTaken && work != "" { // it is only a reminder
			start.KeptOn = c.Branch
		}
		return false, nil
	}
	if work != "" {
		isEmptied, err := c.user.holds(ctx, c.From.Start, work)
		if err != nil || isEmptied {
			return false, err
		}
		if now.isAside() && c.From.Branch != "" && now.Base == work && !now.hasEdits() { // they are only looking at it
			return true, nil
		}
	}
	commit := cmp.Or(work, c.Tip)
	if isTaken, err := c.hasTaken(ctx, now, commit); err != nil || isTaken {
		return false, err
	}
	from, err := c.startOf(ctx, now, commit)
	if err != nil || from.Start == commit {
		return false, err
	}
	own := c.onOwnBranch(ctx, now)
	both, err := c.sidesOf(ctx, own, from.Start, commit)
	if err != nil {
		return false, err
	}
	contested, err := both.contested(ctx)
	if err == nil && contested != "" {
		start.IsCopied, err = both.isCopied(ctx, own.Base)
	}
	if err != nil || start.IsCopied {
		return false, err
	}
	net, errNet := c.user.between(ctx, from.Start, commit)
	isWhole, err := c.user.holds(ctx, commit, from.Start) // otherwise its commits are the work
	start.hasDroppedAll = isWhole && len(net) == 0 && contested == "" && len(c.Earlier) > 0
	if err = errors.Join(errNet, err); err != nil || start.hasDroppedAll {
		return false, err
	}
	isUsers := func(b branch) bool { return !strings.HasPrefix(b.name, branchFolder+"/") }
	switch i := slices.IndexFunc(holders, isUsers); {
	case i >= 0 && (work == "" || work == c.Tip):
		start.KeptOn = holders[i].name
	case work != "":
		start.Contested = contested
		return true, nil
	case len(holders) > 0:
		start.KeptOn = holders[0].name
	default:
		start.Dropped = c.Tip
	}
	return false, nil
}

// ends returns the last commit of each version of the work.
func (r record) ends() []string { return append(slices.Clone(r.Earlier), r.Tip) }

// nextRecord returns the record for new work. If the user has changed its branch meanwhile, the clone could not follow,
// so only what is new counts as the work.
func (c *Clone) nextRecord(ctx context.Context, tip string) (record, error) {
	r := c.record
	if has, err := c.user.has(ctx, c.Tip); err != nil || !has || !c.hasWork() || tip == c.Tip {
		return r, err
	}
	if isKept, _ := c.inside.Is(ctx, "merge-base", "--is-ancestor", c.Tip, tip); !isKept { // the clone may no longer have it
		r.Earlier = c.ends()
	}
	work, err := c.user.stands(ctx, c.Branch)
	if err != nil || work == c.Tip {
		return r, err
	}
	if work != "" {
		// A run that was killed may have moved it forwards.
		isInside, errInside := c.inside.Is(ctx, "merge-base", "--is-ancestor", work, tip)
		isForward, err := c.user.holds(ctx, work, c.Tip)
		if err != nil || errInside == nil && isInside && isForward {
			return r, err
		}
		if isEmptied, err := c.user.holds(ctx, c.From.Start, work); err != nil || !isEmptied {
			r.BuildsOn = c.Branch
		}
	}
	r.From, r.Earlier = c.From.at(c.Tip), nil
	r.From.IsWork = true
	return r, nil
}

// waitingBase returns the branch that the work builds on, if the user has yet to take that in.
func (c *Clone) waitingBase(ctx context.Context, now snapshot) (string, error) {
	if c.BuildsOn == "" || c.BuildsOn == c.Branch { // whose name is then in use again
		return "", nil
	}
	commit, err := c.user.stands(ctx, c.BuildsOn)
	if err != nil || commit == "" {
		return "", err
	}
	if isTaken, err := c.hasTaken(ctx, now, commit); err != nil || isTaken {
		return "", err
	}
	return c.BuildsOn, nil
}
