package clone

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
)

// newestCopied returns the newest part of the work that the user has under other commits, as after a squash or
// a cherry-pick, or else start. Each part is measured from the last one that they have, so one that only removes counts too.
func (c *Clone) newestCopied(ctx context.Context, now snapshot, start, work string) (string, error) {
	users, err := c.versionsOf(ctx, now, start, work)
	if err != nil || len(users) == 0 {
		return start, err
	}
	parts, err := c.partsOf(ctx, start, work)
	if err != nil {
		return start, err
	}
	for _, part := range parts {
		changes, err := c.user.between(ctx, start, part)
		if err != nil {
			return start, err
		}
		// Where the user has changed the same files, only a merge can tell. That is tried for the end of each run.
		isEnd := part == work || slices.Contains(c.ends(), part)
		isTouched := !slices.ContainsFunc(changes, func(change Change) bool { return len(users[change.Path]) == 0 })
		if len(changes) > 0 && isTouched && (users.pass(changes) || isEnd && c.addsNothing(ctx, now, start, part, changes[0].Path, users[changes[0].Path])) {
			start = part
		}
	}
	return start, nil
}

// versions holds the blobs that each file has had in the user's commits, oldest first.
type versions map[string][]string

func (c *Clone) versionsOf(ctx context.Context, now snapshot, start, work string) (versions, error) {
	commits, err := c.user.Run(ctx, "rev-list", "--reverse", "--max-count=200", now.Start, "--not", start, work, "--")
	if err != nil || commits == "" {
		return nil, err
	}
	changes, err := changesOfEach(ctx, c.user.Runner, commits)
	all := versions{}
	for _, change := range changes {
		all[change.Path] = append(all[change.Path], change.id)
	}
	return all, err
}

// pass reports whether the user has made each change. It then forgets the earlier versions of those files.
func (v versions) pass(changes []Change) bool {
	if slices.ContainsFunc(changes, func(change Change) bool { return !slices.Contains(v[change.Path], change.id) }) {
		return false
	}
	for _, change := range changes {
		v[change.Path] = v[change.Path][slices.Index(v[change.Path], change.id):]
	}
	return true
}

// partsOf returns the commits that the user may have taken in, oldest first: the ends of runs that the work no longer
// holds, and then its own last commits.
func (c *Clone) partsOf(ctx context.Context, start, work string) (parts []string, _ error) {
	out, err := c.user.Run(ctx, "rev-list", "--reverse", "--first-parent", "--max-count=30", work, "--not", start, "--")
	if err != nil {
		return nil, err
	}
	own := git.Lines(out)
	ends := c.ends()
	known, err := existing(ctx, c.user.Runner, ends...)
	for _, end := range ends {
		if slices.Contains(known, end) && !slices.Contains(own, end) {
			isOld, errOld := c.user.holds(ctx, start, end)
			if err = errors.Join(err, errOld); !isOld {
				parts = append(parts, end)
			}
		}
	}
	return append(parts, own...), err
}

// addsNothing reports whether the change from start to part would alter no file in the user's state, or in one of
// their last commits that gave a file of it one of some versions. A git before 2.38 cannot tell.
func (c *Clone) addsNothing(ctx context.Context, now snapshot, start, part, file string, since []string) bool {
	// Each failure here makes the merge fail.
	onStart := func(commit string) string {
		id, _ := c.user.asUser().Run(ctx, "commit-tree", "--no-gpg-sign", "-p", start, "-m", "A trial", commit+"^{tree}")
		return cmp.Or(id, "none")
	}
	recent, _ := c.user.Run(ctx, "rev-list", fmt.Sprint("--max-count=", min(len(since), 3)), now.Start, "--not", start, "--", literal(file))
	theirs := onStart(part)
	return slices.ContainsFunc(append([]string{now.Start}, git.Lines(recent)...), func(commit string) bool {
		merged, errMerge := c.user.Run(ctx, "merge-tree", "--write-tree", "--no-messages", onStart(commit), theirs)
		tree, err := c.user.Run(ctx, "rev-parse", "--verify", commit+"^{tree}")
		return errMerge == nil && err == nil && merged == tree
	})
}
