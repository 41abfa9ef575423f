package clone

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
	"github.com/beneath/beneath/internal/text"
)

// A Doubt is a file in which the user has changed the same lines as the work. They may have copied those from it, or
// the work may have left their commit behind by chance. Only they know.
type Doubt struct {
	File string

	// These are the commits that the user may have, newest first, each as its name and subject.
	Commits   []string
	Rewritten []string // their own or an earlier run's, which the work no longer holds
}

// doubtOf returns what keeps the work from being merged unasked, or nil.
func (c *Clone) doubtOf(ctx context.Context, t takeover) (*Doubt, error) {
	both, err := c.sidesOf(ctx, t.now, t.from.Start, t.work)
	if err != nil {
		return nil, err
	}
	name, err := both.contested(ctx)
	if name = cmp.Or(t.undone, name); err != nil || name == "" {
		return nil, err
	}
	list := func(tips []string, not string) []string {
		out, errLog := c.user.Run(ctx, slices.Concat([]string{"rev-list", "--oneline", "--topo-order"}, tips, []string{"--not", t.from.Start, not, "--"})...)
		err = errors.Join(err, errLog)
		return git.Lines(out)
	}
	doubt := &Doubt{File: name, Commits: list([]string{t.work}, t.now.Base), Rewritten: list(append(both.earlier, t.work), t.work)}
	if t.undone != "" {
		start, errLog := c.user.Run(ctx, "rev-list", "--oneline", "--max-count=1", t.from.Start, "--")
		doubt.Rewritten, err = append(doubt.Rewritten, start), errors.Join(err, errLog)
	}
	return doubt, err
}

// undoneBy returns a file in which some changes to start alter what the commits after fork have made, or "". Without a fork, that is all of start.
func (r *repository) undoneBy(ctx context.Context, net []Change, start, fork string) (string, error) {
	made := versionsOf(net)
	names := slices.Sorted(maps.Keys(made))
	bases, err := r.filesAt(ctx, start, names)
	if err != nil {
		return "", err
	}
	var olds map[string]version
	var steps []Change
	if fork != "" {
		if steps, err = r.changesAfter(ctx, fork, start); err != nil {
			return "", err
		}
		if olds, err = r.filesAt(ctx, fork, names); err != nil {
			return "", err
		}
	}
	between := versionsOf(steps)
	lines := r.comparer()
	for _, name := range names {
		if lines.overlap(ctx, bases[name], append(between[name], olds[name]), made[name]) {
			return name, nil
		}
	}
	return "", nil
}

// undoneFile returns one in which work whose history has left its start undoes a commit that it lacks, or "".
func (c *Clone) undoneFile(ctx context.Context, t takeover, fork string) (string, error) {
	if fork == t.from.Start {
		return "", nil
	}
	net, err := c.user.between(ctx, t.from.Start, t.work)
	if err != nil {
		return "", err
	}
	return c.user.undoneBy(ctx, net, t.from.Start, fork)
}

// checkBringsNothingBack fails if such work has its own copy of a change that the user has altered since. A merge would take that for new.
func (c *Clone) checkBringsNothingBack(ctx context.Context, t takeover, fork string) error {
	users, errUsers := c.user.between(ctx, t.from.Start, t.now.Start)
	copies, err := c.user.filesAt(ctx, t.work, pathsOf(users))
	var olds map[string]version
	if err == nil && fork != "" {
		olds, err = c.user.filesAt(ctx, fork, pathsOf(users))
	}
	if err = errors.Join(errUsers, err); err != nil {
		return err
	}
	users = slices.DeleteFunc(users, func(change Change) bool { return copies[change.Path] == olds[change.Path] })
	name, err := c.user.undoneBy(ctx, users, t.from.Start, fork)
	if name != "" {
		const format = "the work has rewritten your change in %q, which you have altered since, so a merge could bring it back. Use --after %s, or pick from %s with git"
		return text.Errorf(format, name, short(t.from.Start), c.Branch)
	}
	return err
}
