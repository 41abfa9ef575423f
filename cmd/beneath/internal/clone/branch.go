package clone

import (
	"cmp"
	"context"
	"errors"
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
	if has, err := c.user.has(ctx, c.Tip); err != nil || !has { // as in a project that was cloned anew
		if c.Taken != c.Tip {
			start.GoesOn = c.Branch
		}
		return c.Taken != c.Tip, err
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
	from, err := c.startOf(ctx, now, work)
	if err != nil {
		return false, err
	}
	return true, c.reset(ctx, from, work, start)
}

// startOf returns the state that a commit of the branch starts from. That is the clone's own, unless the user has put the work on other commits.
func (c *Clone) startOf(ctx context.Context, now snapshot, work string) (snapshot, error) {
	wasWhole, errWhole := c.user.holds(ctx, c.Tip, c.From.Start)
	fork, err := c.user.fork(ctx, work, c.From.Start)
	if err = errors.Join(errWhole, err); err != nil || !wasWhole || fork == "" || work == c.Tip {
		return c.From, err
	}
	shared, err := c.user.fork(ctx, work, now.Base)
	if err != nil {
		return c.From, err
	}
	if isLater, err := c.user.holds(ctx, cmp.Or(shared, fork), fork); err == nil && isLater && !now.isAside() {
		fork = cmp.Or(shared, fork)
	}
	if fork == c.From.Start {
		return c.From, nil
	}
	// A rebase may have taken the commit with the user's edits along.
	out, err := c.user.Run(ctx, "rev-list", "--parents", "--first-parent", "--max-count=1", "--grep=^"+editsSubject+"$", work, "--not", fork, "--")
	if ids := strings.Fields(out); len(ids) == 2 && ids[0] != work && c.From.hasEdits() {
		edits, errEdits := c.user.between(ctx, c.From.Base, c.From.Start)
		moved, err := c.user.between(ctx, ids[1], ids[0])
		isEdited := setOf(pathsOf(edits))
		if !slices.ContainsFunc(moved, func(m Change) bool { return !isEdited[m.Path] }) {
			return snapshot{Branch: c.From.Branch, Base: ids[1], Start: ids[0]}, errors.Join(errEdits, err)
		}
	}
	return snapshot{Branch: c.From.Branch, Base: fork, Start: fork}, err
}

// isWaiting reports whether the user has yet to decide on a branch that is at work, or is gone if that is "".
// holders are the branches with the clone's own commit.
func (c *Clone) isWaiting(ctx context.Context, now snapshot, work string, holders []branch, start *Start) (bool, error) {
	if c.Taken == c.Tip {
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
	for _, commit := range slices.Compact([]string{c.Tip, cmp.Or(work, c.Tip)}) {
		if has, err := c.hasInAnyForm(ctx, now, commit); err != nil || has {
			return false, err
		}
	}
	isUsers := func(b branch) bool { return !strings.HasPrefix(b.name, branchFolder+"/") }
	switch i := slices.IndexFunc(holders, isUsers); {
	case i >= 0 && (work == "" || work == c.Tip):
		start.KeptOn = holders[i].name
	case work != "":
		return true, nil
	case len(holders) > 0:
		start.KeptOn = holders[0].name
	default:
		start.Dropped = c.Tip
	}
	return false, nil
}

func (c *Clone) hasInAnyForm(ctx context.Context, now snapshot, commit string) (bool, error) {
	if isTaken, err := c.hasTaken(ctx, now, commit); err != nil || isTaken {
		return isTaken, err
	}
	return c.isCopied(ctx, now, commit)
}

// isCopied reports whether the user has the work under other commits, as after a squash or a cherry-pick.
func (c *Clone) isCopied(ctx context.Context, now snapshot, tip string) (bool, error) {
	if has, err := c.user.has(ctx, c.From.Start); err != nil || !has {
		return false, err
	}
	work, err := c.user.between(ctx, c.From.Start, tip)
	if err != nil || len(work) == 0 {
		return false, err
	}
	// They may have changed the same files again since, so each recent commit that touches one is looked at too.
	since, err := c.user.Run(ctx, "rev-list", "--max-count=20", now.Base, "--not", c.From.Start, "--", literal(work[0].Path))
	if err != nil {
		return false, err
	}
	for _, commit := range append([]string{now.Start}, git.Lines(since)...) {
		differences, err := c.user.between(ctx, tip, commit)
		differs := setOf(pathsOf(differences))
		if err != nil || !slices.ContainsFunc(work, func(w Change) bool { return differs[w.Path] }) {
			return err == nil, err
		}
		if commit != c.From.Start && c.user.addsNothing(ctx, commit, tip) {
			return true, nil
		}
	}
	out, err := c.user.Run(ctx, "cherry", now.Base, tip, c.From.Start)
	return err == nil && out != "" && !strings.Contains(out, "+"), err
}

// partFromBranch is for new work whose branch the user has changed or taken in meanwhile, so that the clone could not follow.
// Only what is new then counts as the work. It returns the record with that start.
func (c *Clone) partFromBranch(ctx context.Context, tip string) (record, error) {
	r := c.record
	if has, err := c.user.has(ctx, c.Tip); err != nil || !has || !c.hasWork() || tip == c.Tip {
		return r, err
	}
	work, err := c.user.stands(ctx, c.Branch)
	if err != nil {
		return r, err
	}
	if work == c.Tip {
		now, err := c.user.head(ctx)
		if err != nil || now.isAside() {
			return r, nil //nolint:nilerr // with no commit, they have taken nothing in
		}
		if has, err := c.hasInAnyForm(ctx, now, work); err != nil || !has {
			return r, err
		}
	} else if work != "" {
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
	r.From = snapshot{Branch: c.From.Branch, Base: c.Tip, Start: c.Tip}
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
