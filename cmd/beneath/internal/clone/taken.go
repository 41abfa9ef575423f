package clone

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
)

// The user may take any part of the work in with their own git, at any time. So the report and [Clone.Take] each
// ask their history anew.

// startOf returns the state from which a commit of the work counts: the newest part of it that is in the user's history.
func (c *Clone) startOf(ctx context.Context, now snapshot, work string) (snapshot, error) {
	if work == c.Tip && now.Start == c.From.Start {
		return c.From, nil
	}
	return c.sharedStart(ctx, c.onOwnBranch(ctx, now), work)
}

// hasTaken reports whether the user's branch has a commit, or each pick that [Clone.Take] has made for it.
func (c *Clone) hasTaken(ctx context.Context, now snapshot, commit string) (bool, error) {
	if isMerged, err := c.user.holds(ctx, now.Base, commit); err != nil || isMerged || c.PicksFor != commit {
		return isMerged, err
	}
	if len(c.Picks) == 0 {
		isThere, _ := c.user.holds(ctx, now.Base, c.SaidAt) // they may no longer have that commit
		return isThere, nil
	}
	messages, err := c.user.Run(ctx, "rev-list", "--format=%B", "--fixed-strings", "--grep="+pickedFrom, now.Base, "--not", commit, "--")
	isSaid := setOf(git.Lines(messages))
	return !slices.ContainsFunc(c.Picks, func(pick string) bool { return !isSaid[pickedFrom+pick+")"] }), err
}

// pickedFrom starts the line that git cherry-pick -x adds to a message.
const pickedFrom = "(cherry picked from commit "

// onOwnBranch returns the state of the branch that the work is for, if the user is aside.
func (c *Clone) onOwnBranch(ctx context.Context, now snapshot) snapshot {
	if !now.isAside() {
		return now
	}
	if own, err := c.user.stands(ctx, c.From.Branch); err == nil && own != "" {
		return c.From.at(own)
	}
	return now
}

func (c *Clone) sharedStart(ctx context.Context, now snapshot, work string) (snapshot, error) {
	shared, err := c.user.fork(ctx, work, now.Base)
	if err != nil || shared == "" {
		return c.From, err
	}
	isOld, err := c.user.holds(ctx, c.From.Start, shared)
	if err != nil {
		return c.From, err
	}
	if !isOld {
		return c.withEdits(ctx, shared, work)
	}
	fork, errFork := c.user.fork(ctx, work, c.From.Start)
	wasWhole, err := c.user.holds(ctx, c.Tip, c.From.Start)
	if err = errors.Join(errFork, err); err != nil || fork == c.From.Start || !wasWhole {
		return c.From, err
	}
	return c.withEdits(ctx, fork, work) // the user has rebased it
}

// withEdits returns the state at base, or at a rebased copy of the commit with the user's edits.
//
// Invariant: that copy lies right on base and changes no line that those edits did not, so it hides nothing else.
func (c *Clone) withEdits(ctx context.Context, base, work string) (snapshot, error) {
	plain := c.From.at(base)
	plain.IsMoved = true
	out, err := c.user.Run(ctx, "rev-list", "--parents", "--first-parent", "--max-count=1", "--grep=^"+editsSubject+"$", work, "--not", base, "--")
	ids := strings.Fields(out)
	if len(ids) != 2 || ids[0] == work || !c.From.hasEdits() {
		return plain, err
	}
	isOnBase, errBase := c.user.holds(ctx, base, ids[1])
	edits, errEdits := c.user.changedLines(ctx, c.From.Base, c.From.Start)
	found, err := c.user.changedLines(ctx, ids[1], ids[0])
	if err = errors.Join(errBase, errEdits, err); err != nil || !isOnBase || !found.liesIn(edits) {
		return plain, err
	}
	return snapshot{Branch: c.From.Branch, Base: ids[1], Start: ids[0], IsMoved: true}, nil
}
