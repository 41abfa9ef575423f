package clone

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
	"github.com/beneath/beneath/internal/text"
)

// The user may no longer have an edit that went in. They may have withdrawn it, or have lost it in trying the work: a switch to its
// branch and back takes staged edits away. Nothing tells which.

// goneEditCautions says what would become of such an edit.
func (c *Clone) goneEditCautions(ctx context.Context, t takeover) ([]string, error) {
	given := t.given
	if !given.hasEdits() {
		given = c.From
	}
	if !given.hasEdits() || given.Start == t.now.Start {
		return nil, nil
	}
	if isMerged, err := c.user.holds(ctx, t.now.Base, given.Start); err != nil || isMerged {
		return nil, err
	}
	name, err := c.goneEdit(ctx, given, t.now)
	if name == "" {
		return nil, err
	}
	const gone = "Your edits that went in, as to %q, are no longer in your files"
	if !t.picks || !t.given.hasEdits() {
		return []string{text.Sprintf(gone+", and the work may bring them back.", name)}, err
	}
	const advice = "Checking out the work may have taken them away. Unless you have withdrawn, changed or stashed them, commit what you have and get them back: " +
		"git cherry-pick --no-commit %s"
	return []string{text.Sprintf(gone+", and would be left out. "+advice, name, short(given.Start))}, err
}

// goneEdit returns a file with such an edit, or "".
//
// Invariant: an edit passes only if the user has each of its lines, or if they still change that place and have done nothing but commit.
func (c *Clone) goneEdit(ctx context.Context, given, now snapshot) (string, error) {
	edits, errEdits := c.user.between(ctx, given.Base, given.Start)
	present, err := c.user.between(ctx, given.Base, now.Start)
	if err = errors.Join(errEdits, err); err != nil {
		return "", err
	}
	made, kept := versionsOf(edits), versionsOf(present)
	name, err := c.user.comparer().unmatched(ctx, given.Base, made, kept)
	if name != "" || err != nil || c.user.hasOnlyCommittedSince(ctx, given.Start) {
		return name, err
	}
	for _, name := range pathsOf(edits) {
		if slices.Equal(made[name], kept[name]) {
			continue
		}
		wanted, errWanted := c.user.changedLines(ctx, given.Base, given.Start, literal(name))
		found, err := c.user.changedLines(ctx, given.Base, now.Start, literal(name))
		if err = errors.Join(errWanted, err); err != nil || !wanted.liesIn(found) {
			return name, err
		}
	}
	return "", nil
}

// hasOnlyCommittedSince reports whether Git's log of HEAD goes back to before a commit was made, and has nothing but commits after that.
func (r *repository) hasOnlyCommittedSince(ctx context.Context, commit string) bool {
	made, errMade := r.Run(ctx, "rev-list", "--timestamp", "--max-count=1", commit, "--")
	log, errLog := r.Run(ctx, "log", "--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%gd %gs", "HEAD", "--")
	seconds, _, _ := strings.Cut(made, " ")
	since, err := strconv.Atoi(seconds)
	if errors.Join(errMade, errLog, err) != nil {
		return false
	}
	for _, entry := range git.Lines(log) {
		seconds, what, _ := strings.Cut(strings.TrimPrefix(entry, "HEAD@{"), "} ")
		if at, err := strconv.Atoi(seconds); err == nil && at < since || strings.HasPrefix(what, "commit (initial)") || strings.HasPrefix(what, "clone:") {
			return true
		}
		if !strings.HasPrefix(what, "commit:") && !strings.HasPrefix(what, "commit (amend):") {
			return false
		}
	}
	return false
}
