package clone

import (
	"context"
	"errors"
	"path"
	"slices"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
	"github.com/beneath/beneath/securefs"
)

// A takeover is how a commit would join the user's present state.
type takeover struct {
	now, from snapshot // the user's state, and the one that the work starts from
	work      string
	given     snapshot // that one, whatever the user has answered

	// picks says that a merge would not make just the change from there to work.
	picks        bool
	undone       string   // a file in which that change undoes a commit that the work has left
	isForward    bool     // the user has no commit that the work lacks
	commitsEdits bool     // the user's, first
	incoming     []Change // of each commit, so also the files that a later one removes again
	inTheWay     []string // the user's untracked files that it would replace
}

func (c *Clone) planTakeover(ctx context.Context, work string, answer Answer) (t takeover, err error) {
	t.work = work
	if t.now, err = c.snapshot(ctx, c.From); err != nil {
		return t, err
	}
	if t.from, err = c.startOf(ctx, t.now, work); err != nil {
		return t, err
	}
	t.given = t.from
	if answer.After != "" {
		if t.from, err = c.stateAfter(ctx, t, answer.After); err != nil {
			return t, err
		}
	}
	fork, errFork := c.user.fork(ctx, work, t.from.Start)
	t.isForward, err = c.user.holds(ctx, work, t.now.Base)
	if err = errors.Join(errFork, err); err != nil {
		return t, err
	}
	if t.undone, err = c.undoneFile(ctx, t, fork); err != nil {
		return t, err
	}
	isMergeWanted := t.undone != "" && answer == Answer{IsSure: true}
	if isMergeWanted {
		if err := c.checkBringsNothingBack(ctx, t, fork); err != nil {
			return t, err
		}
	}
	if isMergeWanted && fork != "" {
		t.from = c.From.at(fork)
	}
	if !isMergeWanted || fork != "" { // a history of its own has nothing to be picked from
		if t.picks, err = c.mustPick(ctx, t, fork); err != nil {
			return t, err
		}
	}
	if t.incoming, err = c.incoming(ctx, t, fork); err != nil {
		return t, err
	}
	if t.commitsEdits, err = c.mustCommitEdits(ctx, t); err != nil {
		return t, err
	}
	project, err := securefs.OpenRoot(c.Project, securefs.NoSymlinks())
	if err != nil {
		return t, err
	}
	defer project.Close()
	t.inTheWay, err = inTheWay(ctx, c.user.Runner, project, t.incoming)
	return t, err
}

func (c *Clone) incoming(ctx context.Context, t takeover, fork string) ([]Change, error) {
	if t.picks && fork != t.from.Start && !t.recommitsEdits() { // it is picked as one commit
		return c.user.between(ctx, t.from.Start, t.work)
	}
	known := t.now.Start
	if t.picks {
		known = t.from.Start
	}
	steps, errSteps := c.user.changesAfter(ctx, known, t.work)
	if !t.recommitsEdits() {
		return steps, errSteps
	}
	net, err := c.user.between(ctx, t.from.Start, t.work)
	return append(steps, net...), errors.Join(errSteps, err)
}

// mustCommitEdits reports whether the user's edits cannot stay as they are.
//
// Invariant: they stay only if the work neither holds nor touches them. Unless the branch just moves forwards, they must
// also be unstaged, and in files that the work's start has under the same names.
func (c *Clone) mustCommitEdits(ctx context.Context, t takeover) (bool, error) {
	if !t.now.hasEdits() {
		return false, nil
	}
	edits, err := c.user.between(ctx, t.now.Base, t.now.Start)
	names := pathsOf(edits)
	if err != nil || t.now.Start == t.from.Start || t.from.hasEdits() && !t.picks || touchedBy(t.incoming, names) != "" {
		return true, err
	}
	if t.isForward && !t.picks {
		return false, nil
	}
	staged, errStaged := changes(ctx, c.user.Runner, "diff-index", "--cached", t.now.Base)
	known, err := c.user.filesAt(ctx, t.from.Start, names)
	return len(staged) > 0 || len(known) < len(names), errors.Join(errStaged, err)
}

// mustPick reports whether the work's history is rewritten, or holds something that the user no longer has.
// fork is the last commit that it shares with its start, or "".
func (c *Clone) mustPick(ctx context.Context, t takeover, fork string) (bool, error) {
	if fork != t.from.Start {
		return true, nil
	}
	if hasStart, err := c.user.holds(ctx, t.now.Start, t.from.Start); err != nil || hasStart {
		return false, err
	}
	if t.from.Start != c.From.Start && !t.from.hasEdits() { // they have it under other commits
		return true, nil
	}
	shared, err := c.user.fork(ctx, t.work, t.now.Base)
	if err != nil || shared == "" {
		return true, err
	}
	if isOld, err := c.user.holds(ctx, t.from.Start, shared); err != nil || isOld {
		return true, err
	}
	return c.hasWithdrawnEdit(ctx, t, shared)
}

// hasWithdrawnEdit is for work into which the user has merged their commit shared. It reports whether the work holds an edit that
// went in uncommitted, that is not in that commit, and whose file they have changed since.
func (c *Clone) hasWithdrawnEdit(ctx context.Context, t takeover, shared string) (bool, error) {
	out, _ := c.user.Run(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", t.from.Start, shared) // which fails at a conflict too
	answer := git.Fields(out)
	if len(answer) == 0 {
		return true, nil
	}
	uncommitted, errTree := c.user.between(ctx, shared, answer[0])
	altered, err := c.user.between(ctx, answer[0], t.now.Start)
	isAltered := setOf(pathsOf(altered))
	return slices.ContainsFunc(uncommitted, func(edit Change) bool { return isAltered[edit.Path] }), errors.Join(errTree, err)
}

// recommitsEdits reports whether the work can take the place of the user's edits: they have changed nothing since, and it undoes none.
func (t takeover) recommitsEdits() bool {
	return t.picks && t.isForward && t.now.hasEdits() && t.now.Start == t.from.Start && t.undone == ""
}

func setOf(names []string) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	return set
}

// touchedBy returns one of the paths that some changes touch, or "". One counts too if they change a path above or beneath it.
func touchedBy(changes []Change, names []string) string {
	isChanged, isAbove := setOf(pathsOf(changes)), map[string]bool{}
	for name := range isChanged {
		for dir := path.Dir(name); dir != "." && !isAbove[dir]; dir = path.Dir(dir) {
			isAbove[dir] = true
		}
	}
	for _, name := range names {
		for at := name; at != "."; at = path.Dir(at) {
			if isChanged[at] || isAbove[name] {
				return name
			}
		}
	}
	return ""
}

func pathsOf(changes []Change) (names []string) {
	for _, change := range changes {
		names = append(names, change.Path)
	}
	return names
}
