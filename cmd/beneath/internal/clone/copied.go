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
	for i, part := range parts {
		bases, err := c.basesFor(ctx, start, newest, part)
		if err != nil {
			return start, err
		}
		for _, from := range bases {
			isCopied, err := c.isCopied(ctx, now, users, from, parts[:i+1], newest != start)
			if err != nil {
				return start, err
			}
			if isCopied {
				newest = part
				break
			}
		}
	}
	return newest, nil
}

// basesFor returns the commits from which a copy of a part may count: the newest part that the user has, and for a
// squash the start, unless that would hide a file which the part restores.
func (c *Clone) basesFor(ctx context.Context, start, newest, part string) ([]string, error) {
	isOld, errOld := c.user.holds(ctx, newest, part)
	fork, err := c.user.fork(ctx, part, start)
	if err = errors.Join(errOld, err); err != nil || isOld {
		return nil, err
	}
	if fork != start { // the user has merged their commits into the work since
		isOlder, err := c.user.holds(ctx, c.From.Start, cmp.Or(fork, c.From.Start))
		if err != nil {
			return nil, err
		}
		if isOlder {
			fork = c.From.Start
		}
		if newest == start {
			newest = fork
		}
		start = fork
	}
	if newest == start {
		return []string{start}, nil
	}
	step, errStep := c.user.between(ctx, newest, part)
	whole, err := c.user.between(ctx, start, part)
	isChanged := setOf(pathsOf(whole))
	if slices.ContainsFunc(step, func(change Change) bool { return !isChanged[change.Path] }) {
		return []string{newest}, errors.Join(errStep, err)
	}
	return []string{newest, start}, errors.Join(errStep, err)
}

// isCopied reports whether the user has the change from a commit to the last of some steps. ifNone is the answer if there is no change.
func (c *Clone) isCopied(ctx context.Context, now snapshot, users versions, from string, steps []string, ifNone bool) (bool, error) {
	part := steps[len(steps)-1]
	changes, errChanges := c.user.between(ctx, from, part)
	differences, err := c.user.between(ctx, part, now.Start)
	if err = errors.Join(errChanges, err); err != nil || len(changes) == 0 && !ifNone {
		return false, err
	}
	differs := setOf(pathsOf(differences))
	open := pathsOf(slices.DeleteFunc(changes, func(change Change) bool { return !differs[change.Path] || users.made(change) }))
	isTouched := !slices.ContainsFunc(open, func(name string) bool { return len(users[name]) == 0 })
	if len(open) > 0 && (!isTouched || !c.isReplayed(ctx, now, from, part, open)) {
		return false, nil
	}
	name, err := c.undone(ctx, now, from, steps)
	return name == "" && err == nil, err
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
			isSameStart, errStart := c.user.holds(ctx, start, c.From.Start) // which a rebase by the user may have dropped
			if err = errors.Join(err, errLater, errStart); isLater && isSameStart || start == c.From.Start {
				parts = append(parts, end)
			}
		}
	}
	return append(parts, own...), err
}
