package clone

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
	"github.com/beneath/beneath/internal/state"
)

// A rebase or a merge on the work's branch brings along commits of the user's, which they may drop from their own branch afterwards.

// A logged commit has a mark, which a rebase keeps.
type logged struct {
	id, subject, mark string
	parents           []string
}

// log returns the commits of a range, each after its parents.
func (r *repository) log(ctx context.Context, tip string, not ...string) (all []logged, _ error) {
	args := []string{"rev-list", "--reverse", "--topo-order", "--format=%H%x00%P%x00%at%x00%s", tip, "--not"}
	out, err := r.Run(ctx, slices.Concat(args, not, []string{"--"})...)
	for _, line := range git.Lines(out) {
		if parts := strings.SplitN(line, "\x00", 4); len(parts) == 4 {
			all = append(all, logged{parts[0], parts[3], state.ShortDigest(parts[2] + " " + parts[3])[:12], strings.Fields(parts[1])})
		}
	}
	return all, err
}

// marksUpTo returns those of all the commits that the runs have made, up to a new tip. One that may have
// swallowed a commit of the user's gets none.
func (c *Clone) marksUpTo(ctx context.Context, tip string) ([]string, error) {
	known, err := existing(ctx, c.user.Runner, c.From.Start, c.Tip)
	if err != nil {
		return nil, err
	}
	given := c.From.Start
	if c.HasFollowed {
		given = c.Tip
	}
	if isKept, _ := c.user.holds(ctx, tip, given); !isKept { // the user may no longer have it
		return c.Made, nil
	}
	made, err := c.user.log(ctx, tip, known...)
	marks := slices.Clone(c.Made)
	for _, commit := range made {
		if commit.subject != editsSubject { // which is the user's, even if it is amended
			marks = append(marks, commit.mark)
		}
	}
	return marks, err
}

// marksOfAdded returns those of the commits that the user has made straight on top of the clone's work.
func (c *Clone) marksOfAdded(ctx context.Context, work string) (marks []string, _ error) {
	if isOnTop, _ := c.user.holds(ctx, work, c.Tip); !isOnTop { // the user may no longer have that
		return nil, nil
	}
	commits, err := c.user.log(ctx, work, c.Tip)
	last := c.Tip
	for _, commit := range commits {
		if slices.Equal(commit.parents, []string{last}) {
			marks, last = append(marks, commit.mark), commit.id
		}
	}
	return marks, err
}

// broughtAlong returns the commits that would be taken in, and are not known to be work.
//
// Invariant: one passes only if a run has made it, if the user has put it straight on top of such work, or if it only joins others.
func (c *Clone) broughtAlong(ctx context.Context, t takeover) (along []string, _ error) {
	if t.work == c.Tip && !c.HasFollowed {
		return nil, nil
	}
	known := []string{t.now.Base}
	if t.picks {
		known = append(known, t.from.Start)
	}
	commits, errLog := c.user.log(ctx, t.work, known...)
	added, err := c.marksOfAdded(ctx, t.work)
	isWork := setOf(slices.Concat(c.Made, added))
	for _, commit := range commits {
		if !isWork[commit.mark] && len(commit.parents) < 2 && commit.id != t.from.Start {
			along = append(along, short(commit.id)+" "+commit.subject)
		}
	}
	return along, errors.Join(errLog, err)
}
