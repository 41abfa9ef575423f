package clone

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
)

// newestCopied returns the newest part of the work that the user has under other commits, as after a squash or
// a cherry-pick, or else start. Each part is measured from the last one that they have, so one that only removes counts too.
//
// Invariant: a part counts only if each of its changes is in the user's files, or was made by a commit of theirs. In doubt, it is offered again.
func (c *Clone) newestCopied(ctx context.Context, now snapshot, start, work string) (string, error) {
	users, err := c.versionsOf(ctx, now, start, work)
	if err != nil || len(users) == 0 {
		return start, err
	}
	parts, err := c.partsOf(ctx, start, work)
	if err != nil {
		return start, err
	}
	newest := start
	passed := map[string]bool{} // the files that parts have changed since newest
	for _, part := range parts {
		isOld, errOld := c.user.holds(ctx, newest, part)
		changes, errChanges := c.user.between(ctx, newest, part)
		differences, err := c.user.between(ctx, part, now.Start)
		if err = errors.Join(errOld, errChanges, err); err != nil {
			return start, err
		}
		if isOld || len(changes) == 0 && newest == start {
			continue
		}
		differs, isChanged := setOf(pathsOf(differences)), setOf(pathsOf(changes))
		open := pathsOf(slices.DeleteFunc(changes, func(change Change) bool { return !differs[change.Path] || users.made(change) }))
		isTouched := !slices.ContainsFunc(open, func(name string) bool { return len(users[name]) == 0 })
		isCopied := len(open) == 0 || isTouched && c.isReplayed(ctx, now, newest, part, open)
		// Of a file that the work has changed and restored, the user may have only the first step.
		restored := slices.DeleteFunc(slices.Collect(maps.Keys(passed)), func(name string) bool { return isChanged[name] || !differs[name] })
		if isCopied && c.undone(ctx, now, newest, part, restored) == "" {
			newest, passed = part, map[string]bool{}
		} else {
			maps.Copy(passed, isChanged)
		}
	}
	return newest, nil
}

// versions holds what the user's own commits have made of each file, oldest first.
type versions map[string][]version

type version struct{ mode, id string }

func (c *Clone) versionsOf(ctx context.Context, now snapshot, start, work string) (versions, error) {
	commits, err := c.user.Run(ctx, "rev-list", "--reverse", "--topo-order", "--no-merges", "--max-count=200", now.Start, "--not", start, work, "--")
	if err != nil || commits == "" {
		return nil, err
	}
	changes, err := changesOfEach(ctx, c.user.Runner, commits)
	all := versions{}
	for _, change := range changes {
		all[change.Path] = append(all[change.Path], version{change.mode, change.id})
	}
	return all, err
}

// made reports whether the user has given a file its new version since they last had its old one.
func (v versions) made(change Change) bool {
	for _, each := range slices.Backward(v[change.Path]) {
		switch each {
		case version{change.mode, change.id}:
			return true
		case version{change.oldMode, change.oldID}:
			return false
		}
	}
	return false
}

// maxParts is how many commits of the work are looked at one by one.
const maxParts = 30

// partsOf returns the commits that the user may have taken in, oldest first: the ends of runs that the work no longer
// holds, and then its own last commits.
func (c *Clone) partsOf(ctx context.Context, start, work string) (parts []string, _ error) {
	out, err := c.user.Run(ctx, "rev-list", "--reverse", "--first-parent", fmt.Sprint("--max-count=", maxParts), work, "--not", start, "--")
	if err != nil {
		return nil, err
	}
	own := git.Lines(out)
	ends := c.ends()
	known, err := existing(ctx, c.user.Runner, ends...)
	for _, end := range ends {
		if slices.Contains(known, end) && !slices.Contains(own, end) {
			isLater, errLater := c.user.holds(ctx, end, start)
			if err = errors.Join(err, errLater); isLater || start == c.From.Start {
				parts = append(parts, end)
			}
		}
	}
	return append(parts, own...), err
}
