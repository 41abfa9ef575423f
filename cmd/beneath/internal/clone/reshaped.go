package clone

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
	"github.com/beneath/beneath/internal/text"
)

// A rebase, a merge or an amend on the work's branch mixes the work with what is the user's. No history tells which of that they still want.

// isReshaped reports whether the user has made a commit of the work in a way that beneath does not follow.
//
// Invariant: it is not so only if they have taken commits off its end, or have added plain ones that leave alone the edits that went in.
func (c *Clone) isReshaped(ctx context.Context, work string) (bool, error) {
	if c.IsReshaped || work == c.Tip {
		return c.IsReshaped, nil
	}
	isShorter, _ := c.user.holds(ctx, c.Tip, work) // the user may no longer have that
	isLonger, _ := c.user.holds(ctx, work, c.Tip)
	if !isLonger {
		return !isShorter, nil
	}
	merges, errMerges := c.user.Run(ctx, "rev-list", "--merges", work, "--not", c.Tip, "--")
	added, errAdded := c.user.changesAfter(ctx, c.Tip, work)
	edits, err := c.user.between(ctx, c.From.Base, c.From.Start)
	return merges != "" || touchedBy(added, pathsOf(edits)) != "", errors.Join(errMerges, errAdded, err)
}

// maxShown is how many commits and files a caution lists.
const maxShown = 10

// reshapedCautions says what work that is reshaped would bring.
func (c *Clone) reshapedCautions(ctx context.Context, t takeover) ([]string, error) {
	if isReshaped, err := c.isReshaped(ctx, t.work); err != nil || !isReshaped {
		return nil, err
	}
	start, err := c.countsFrom(ctx, t)
	if err != nil {
		return nil, err
	}
	commits, errLog := c.user.Run(ctx, "rev-list", "--oneline", t.work, "--not", start, t.now.Base, "--")
	net, err := c.user.between(ctx, start, t.work)
	var files []string
	for _, change := range net {
		files = append(files, fmt.Sprintf("%c %s", change.Kind, change.Path))
	}
	const format = "You have changed %s, so it may bring back what you have dropped, or undo edits of yours. Check it with: git diff %s %s"
	lines := []string{text.Sprintf(format, c.Branch, short(start), short(t.work))}
	for _, list := range [][]string{git.Lines(commits), files} {
		for _, line := range list[:min(len(list), maxShown)] {
			lines = append(lines, "  "+text.Shorten(strings.TrimSpace(line), 100))
		}
		if more := len(list) - maxShown; more > 0 {
			lines = append(lines, fmt.Sprintf("  ... and %d more", more))
		}
	}
	return lines, errors.Join(errLog, err)
}

// countsFrom returns the commit whose difference to the work would be taken in.
func (c *Clone) countsFrom(ctx context.Context, t takeover) (string, error) {
	if t.picks {
		picks, err := c.picksOf(ctx, c.user.asUser(), t)
		start, _, _ := strings.Cut(picks, "..")
		return start, err
	}
	shared, err := c.user.fork(ctx, t.work, t.now.Start)
	return cmp.Or(shared, t.from.Start), err // a history of its own has none
}
