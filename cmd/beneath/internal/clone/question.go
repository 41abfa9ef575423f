package clone

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/text"
)

// A Question is all that only the user can settle before some work is taken in. One [Answer] settles it whole.
type Question struct {
	Cautions []string // each says what the work would do all the same
	Doubt    *Doubt   // may be nil
}

func (q *Question) Error() string { return "nothing was changed, since that is for you to decide" }

// An Answer settles a [Question].
type Answer struct {
	After  string // the commit of the work up to which the user has all of it
	IsSure bool   // so they have none of it and want nothing undone, or mean to leave out what they lack up to After
}

// checkIsClear fails with a [Question] if there is one.
func (c *Clone) checkIsClear(ctx context.Context, t takeover, answer Answer) error {
	q := &Question{}
	var errDoubt error
	if answer.After == "" {
		q.Doubt, errDoubt = c.doubtOf(ctx, t)
	} else {
		q.Cautions, errDoubt = c.leftOut(ctx, t)
	}
	hasBase, errBase := c.user.holds(ctx, t.now.Base, t.given.Base)
	stray, err := c.inEmptiedFolder(ctx, t)
	reshaped, errReshaped := c.reshapedCautions(ctx, t)
	gone, errGone := c.goneEditCautions(ctx, t)
	grants, errGrants := c.committedGrants(ctx, t)
	unlike, errUnlike := c.unlikeCautions(ctx, t)
	if err = errors.Join(errUnlike, errGrants, errDoubt, errBase, errReshaped, errGone, err); err != nil {
		return err
	}
	origin := cmp.Or(t.given.Branch, "a detached HEAD")
	if t.given.IsWork {
		origin = "an earlier run's work"
	}
	if t.given.IsMoved {
		origin = "the branch onto which you have rebased it"
	}
	builtOn, _ := c.user.stands(ctx, c.BuildsOn) // which has been taken in by now, if it is there
	if !hasBase && origin != t.now.Branch && (!t.given.IsWork || builtOn == "" || c.BuildsOn == c.Branch) {
		const format = "The work started on %s, at a commit that you lack here. You get only what came after %s."
		q.Cautions = append(q.Cautions, text.Sprintf(format, origin, short(t.given.Base)))
	}
	for _, name := range slices.Sorted(maps.Keys(c.Former)) {
		if c.hasChangedSince(ctx, t, name) {
			q.Cautions = append(q.Cautions, text.Sprintf("You have changed %s since the work left it for %s, which does not follow that.", name, c.Branch))
		}
	}
	q.Cautions = slices.Concat(q.Cautions, reshaped, gone, unlike)
	if len(grants) > 0 {
		const format = "A commit writes %s, which may be what you have granted. Check each with 'git log -p HEAD..%s'. If one holds that, take only the other files, with git."
		q.Cautions = append(q.Cautions, text.Sprintf(format, text.Shorten(strings.Join(grants, ", "), 300), c.Branch))
	}
	for _, change := range t.incoming { // "git commit -a" records a submodule that is only behind
		if change.mode == modeSubmodule {
			const format = "The work sets the submodule %q to %s. Check that this is meant and that you have that commit, or else undo it on the branch."
			q.Cautions = append(q.Cautions, text.Sprintf(format, change.Path, short(change.id)))
		}
	}
	if stray != "" {
		q.Cautions = append(q.Cautions, text.Sprintf("%q is new, in a folder that the other side has moved or removed. It will stay at that path.", stray))
	}
	if q.Doubt == nil && len(q.Cautions) == 0 {
		return nil
	}
	return q
}

// hasChangedSince reports whether the user has moved an earlier branch of the work: off a commit, or to one that neither side has.
func (c *Clone) hasChangedSince(ctx context.Context, t takeover, name string) bool {
	commit, _ := c.user.stands(ctx, name) // then it has gone
	if commit == "" || commit == c.Former[name] || name == c.Branch || name == c.BuildsOn {
		return false
	}
	isAdded, _ := c.user.holds(ctx, commit, c.Former[name]) // in doubt, it is asked about
	isInWork, _ := c.user.holds(ctx, t.work, commit)
	isMerged, _ := c.user.holds(ctx, t.now.Base, commit)
	return !isAdded || !isInWork && !isMerged
}

// inEmptiedFolder returns a file that one side adds to a folder which the other no longer has, or "".
func (c *Clone) inEmptiedFolder(ctx context.Context, t takeover) (string, error) {
	users, errUsers := c.user.between(ctx, t.from.Start, t.now.Start)
	works, err := c.user.between(ctx, t.from.Start, t.work)
	if err = errors.Join(errUsers, err); err != nil {
		return "", err
	}
	return cmp.Or(c.addedToEmptied(ctx, works, users, t.now.Start), c.addedToEmptied(ctx, users, works, t.work)), nil
}

func (c *Clone) addedToEmptied(ctx context.Context, adding, removing []Change, removed string) string {
	isThinned := map[string]bool{}
	for _, change := range removing {
		for dir := path.Dir(change.Path); change.Kind == 'D' && dir != "."; dir = path.Dir(dir) {
			isThinned[dir] = true
		}
	}
	for _, change := range adding {
		for dir := path.Dir(change.Path); change.Kind == 'A' && dir != "."; dir = path.Dir(dir) {
			if isThinned[dir] && c.user.Do(ctx, "cat-file", "-e", removed+":"+dir) != nil {
				return change.Path
			}
			isThinned[dir] = false
		}
	}
	return ""
}

// stateAfter returns the one from which the work counts, by the user's answer.
//
// Invariant: it is at a commit of the work, since counting from any other would undo what only that one has.
func (c *Clone) stateAfter(ctx context.Context, t takeover, name string) (snapshot, error) {
	commit, _ := c.user.Run(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", name+"^{commit}") // then it is no step
	if commit == t.from.Start {
		return t.from, nil
	}
	both, err := c.sidesOf(ctx, t.now, t.from.Start, t.work)
	if err != nil {
		return t.from, err
	}
	if !slices.Contains(both.steps, commit) {
		return t.from, text.Errorf("%q is none of the work's commits that you can have copied; --take alone lists those", name)
	}
	return c.From.at(commit), nil
}

// leftOut returns a caution if the user has named a commit, and lacks some of the work up to that.
func (c *Clone) leftOut(ctx context.Context, t takeover) ([]string, error) {
	if t.from.Start == t.given.Start {
		return nil, nil
	}
	both, err := c.sidesOf(ctx, t.now, t.given.Start, t.work)
	if err != nil {
		return nil, err
	}
	name, err := both.lacking(ctx, t.from.Start)
	if name == "" {
		return nil, err
	}
	return []string{text.Sprintf("You do not have what the work up to %s does in %q, and that would be left out.", short(t.from.Start), name)}, err
}

// lacking returns a file in which the work up to a commit changes a place that the user never has, or "".
func (s sides) lacking(ctx context.Context, commit string) (string, error) {
	fork, err := s.user.fork(ctx, s.start, commit) // which is older than the start if the user has merged into the work since
	if err != nil {
		return "", err
	}
	net, err := s.user.between(ctx, cmp.Or(fork, s.start), commit)
	if err != nil {
		return "", err
	}
	return s.unmatched(ctx, s.start, versionsOf(net), s.users)
}
