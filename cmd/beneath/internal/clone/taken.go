package clone

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
)

// The user may take any part of the work in with their own git, at any time. So what they have is never
// recorded: the report and [Clone.Take] each ask anew.

// startOf returns the state from which a commit of the work counts: the newest part of it that the user has.
func (c *Clone) startOf(ctx context.Context, now snapshot, work string) (snapshot, error) {
	if work == c.Tip && now.Base == c.From.Base && len(c.Earlier) == 0 {
		return c.From, nil
	}
	if own, err := c.user.stands(ctx, c.From.Branch); err == nil && own != "" && now.isAside() {
		now = c.From.at(own)
	}
	var errs []error
	holds := func(commit, older string) bool {
		is, err := c.user.holds(ctx, commit, older)
		errs = append(errs, err)
		return is
	}
	shared, errShared := c.user.fork(ctx, work, now.Base)
	fork, errFork := c.user.fork(ctx, work, c.From.Start)
	errs = append(errs, errShared, errFork)
	sharesMore := shared != "" && !holds(c.From.Start, shared)
	for _, earlier := range slices.Backward(c.Earlier) {
		if has, err := c.user.has(ctx, earlier); err != nil || !has || earlier == work || sharesMore && !holds(earlier, shared) {
			continue
		}
		if has, err := c.hasInAnyForm(ctx, now, earlier); err != nil || has {
			return c.From.at(earlier), err
		}
	}
	base := shared
	if !sharesMore {
		isRebased := fork != "" && fork != c.From.Start && holds(c.Tip, c.From.Start) // by the user, since the clone's own is not
		if !isRebased {
			return c.From, errors.Join(errs...)
		}
		base = fork
	}
	from, err := c.withEdits(ctx, base, work)
	return from, errors.Join(append(errs, err)...)
}

// withEdits returns the state at base, or the commit with the user's edits if that lies between base and work.
func (c *Clone) withEdits(ctx context.Context, base, work string) (snapshot, error) {
	out, err := c.user.Run(ctx, "rev-list", "--parents", "--first-parent", "--max-count=1", "--grep=^"+editsSubject+"$", work, "--not", base, "--")
	ids := strings.Fields(out)
	if len(ids) != 2 || ids[0] == work || !c.From.hasEdits() {
		return c.From.at(base), err
	}
	edits, errEdits := c.user.between(ctx, c.From.Base, c.From.Start)
	found, err := c.user.between(ctx, ids[1], ids[0])
	byPath := map[string]Change{}
	for _, edit := range edits {
		byPath[edit.Path] = edit
	}
	isMore := func(change Change) bool {
		edit, isEdited := byPath[change.Path]
		return !isEdited || edit.oldID == change.oldID && edit.id != change.id
	}
	if slices.ContainsFunc(found, isMore) { // work was squashed into it
		return c.From.at(base), errors.Join(errEdits, err)
	}
	return snapshot{Branch: c.From.Branch, Base: ids[1], Start: ids[0]}, errors.Join(errEdits, err)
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
		if commit != c.From.Start && c.addsNothing(ctx, commit, tip) {
			return true, nil
		}
	}
	out, err := c.user.Run(ctx, "cherry", now.Base, tip, c.From.Start)
	return err == nil && out != "" && !strings.Contains(out, "+"), err
}

// addsNothing reports whether making the work's change on a commit would alter no file. A git before 2.38 cannot tell.
func (c *Clone) addsNothing(ctx context.Context, commit, work string) bool {
	onStart := func(commit string) string {
		id, _ := c.user.asUser().Run(ctx, "commit-tree", "--no-gpg-sign", "-p", c.From.Start, "-m", "A trial", commit+"^{tree}") // the merge then fails
		return id
	}
	merged, errMerge := c.user.Run(ctx, "merge-tree", "--write-tree", "--no-messages", onStart(commit), onStart(work))
	tree, err := c.user.Run(ctx, "rev-parse", "--verify", commit+"^{tree}")
	return errMerge == nil && err == nil && merged == tree
}
