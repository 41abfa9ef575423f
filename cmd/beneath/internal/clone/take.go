package clone

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/securefs"
)

// Taking work in is the one step that changes the user's branch and files, and only the user starts it.

// A takeover is how a commit would join the user's present state.
type takeover struct {
	now, from snapshot // the user's state, and the one that the work starts from
	work      string

	// picks says that a merge would not make just the change from there to work.
	picks     bool
	isForward bool     // the user has no commit that the work lacks
	incoming  []Change // of each commit, so also the files that a later one removes again
	inTheWay  []string // the user's untracked files that it would replace
}

func (c *Clone) planTakeover(ctx context.Context, work string) (t takeover, err error) {
	t.work = work
	if t.now, err = c.snapshot(ctx, c.From); err != nil {
		return t, err
	}
	if t.from, err = c.startOf(ctx, t.now, work); err != nil {
		return t, err
	}
	fork, errFork := c.user.fork(ctx, work, t.from.Start)
	t.isForward, err = c.user.holds(ctx, work, t.now.Base)
	if err = errors.Join(errFork, err); err != nil {
		return t, err
	}
	if t.picks, err = c.mustPick(ctx, t, fork); err != nil {
		return t, err
	}
	if t.incoming, err = c.incoming(ctx, t, fork); err != nil {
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
	if t.picks && fork != t.from.Start { // it is picked as one commit
		return c.user.between(ctx, t.from.Start, t.work)
	}
	known := t.now.Start
	if t.picks {
		known = t.from.Start
	}
	commits, errList := c.user.Run(ctx, "rev-list", t.work, "--not", known, "--")
	all, err := changesOfEach(ctx, c.user.Runner, commits)
	return all, errors.Join(errList, err)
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
	// The user has merged new commits of theirs into the work. Only an edit that they have changed since is in doubt.
	differing := func(from, to string) map[string]bool {
		changes, errDiff := c.user.between(ctx, from, to)
		err = errors.Join(err, errDiff)
		return setOf(pathsOf(changes))
	}
	isAltered, isMerged, isDirty := differing(t.from.Start, t.now.Start), differing(t.from.Base, shared), differing(t.now.Base, t.now.Start)
	for edited := range differing(t.from.Base, t.from.Start) {
		if isAltered[edited] && (!isMerged[edited] || isDirty[edited]) {
			return true, err
		}
	}
	return false, err
}

// checkIsClear fails if the user has something that the work adds and takes back again. They may have copied it or written it themselves.
func (c *Clone) checkIsClear(ctx context.Context, t takeover) error {
	start := t.from.Start
	if !slices.Contains(c.ends(), start) { // a part of a run may equal the user's own work by chance
		shared, err := c.sharedStart(ctx, c.onOwnBranch(ctx, t.now), t.work)
		if err != nil {
			return err
		}
		start = shared.Start
	}
	steps, err := c.partsOf(ctx, start, t.work)
	if err != nil {
		return err
	}
	name, err := c.undone(ctx, t.now, start, append(steps, t.work))
	if err != nil || name == "" {
		return err
	}
	return text.Errorf("you have a change in %q that the work makes and then takes back, so it may stay or go. Add --yes, and look at that file afterwards", name)
}

func setOf(names []string) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	return set
}

// touches returns one of the paths that the work changes, or "".
func (t takeover) touches(names []string) string {
	isChanged := setOf(pathsOf(t.incoming))
	if i := slices.IndexFunc(names, func(name string) bool { return isChanged[name] }); i >= 0 {
		return names[i]
	}
	return ""
}

func pathsOf(changes []Change) (names []string) {
	for _, change := range changes {
		names = append(names, change.Path)
	}
	return names
}

// mergesPlainly reports whether "git merge" takes the work in, and stays safe if it is run later.
func (c *Clone) mergesPlainly(ctx context.Context, t takeover) bool {
	if !t.isForward || t.picks || t.now.hasEdits() || len(t.now.withheld)+len(t.inTheWay) > 0 || c.user.hasHooks() {
		return false
	}
	// A merge replaces an ignored file without a word, and the user may yet make one.
	var names strings.Builder
	for _, change := range t.incoming {
		if change.Kind == 'A' {
			names.WriteString("./" + change.Path + "\x00")
		}
	}
	_, err := c.user.Output(ctx, names.String(), "check-ignore", "-z", "--no-index", "--stdin")
	return git.SaysNo(err)
}

// A Taking says what [Clone.Take] has done.
type Taking struct {
	Branch         string
	CommittedEdits bool // the user's own, first
}

// Take brings the branch on which work has come back, as it stands now, onto the user's.
//
// Invariant: it drops no commit, edit or untracked file of the user's, and runs no hook, which the work may have changed.
func (c *Clone) Take(ctx context.Context, evenIfUnclear bool) (done Taking, _ error) {
	switch what := c.user.unfinished(); {
	case c.IsUnsettled():
		return done, errors.New("the clone may hold work that you have not seen; bring it back with --sync first")
	case !c.hasWork():
		return done, errors.New("no work of this clone is waiting")
	case what != "":
		return done, fmt.Errorf("a %s is under way in this checkout; finish or abort it first", what)
	}
	done.Branch = c.Branch
	work, err := c.user.stands(ctx, c.Branch)
	if work == "" {
		return done, cmp.Or(err, fmt.Errorf("the branch %s is gone; --sync brings the clone's work back again", c.Branch))
	}
	t, err := c.planTakeover(ctx, work)
	if err == nil {
		err = c.checkTakeable(ctx, t)
	}
	if err == nil && !evenIfUnclear {
		err = c.checkIsClear(ctx, t)
	}
	if err != nil {
		return done, err
	}
	done.CommittedEdits, err = c.join(ctx, t)
	if what := c.user.unfinished(); err != nil && what != "" {
		err = fmt.Errorf("the %s has stopped, as it does at a conflict. Finish or abort it: %w", what, err)
	}
	if err != nil {
		return done, err
	}
	c.Taken = c.Delivered
	return done, c.save(c.Phase)
}

func (c *Clone) checkTakeable(ctx context.Context, t takeover) error {
	if has, err := c.hasTaken(ctx, t.now, t.work); err != nil || has || t.from.Start == t.work {
		return cmp.Or(err, errors.New("you have taken this work in already"))
	}
	if base, err := c.waitingBase(ctx, t.now); err != nil || base != "" {
		return cmp.Or(err, fmt.Errorf("the work builds on %s; merge or delete that branch first", base))
	}
	if len(t.inTheWay) > 0 {
		return text.Errorf("the work would replace your untracked or ignored %q; move that aside first", t.inTheWay[0])
	}
	listing, err := c.user.Run(ctx, "ls-files", "-z", "-v")
	if err != nil {
		return err
	}
	unseen := slices.Clone(t.now.withheld)
	for _, entry := range git.Fields(listing) {
		if name := entry[2:]; entry[0] != 'H' && mayExist(filepath.Join(c.Project, name)) {
			unseen = append(unseen, name)
		}
	}
	if name := t.touches(unseen); name != "" {
		return text.Errorf("the work changes %q, whose edits beneath does not commit; set those aside, and use git", name)
	}
	staged, errStaged := changes(ctx, c.user.Runner, "diff-index", "--cached", "--ita-invisible-in-index", t.now.Base)
	unsaved, err := changes(ctx, c.user.Runner, "diff-index", "--cached", t.now.Start)
	if name := (takeover{incoming: staged}).touches(pathsOf(unsaved)); name != "" {
		return text.Errorf("what you have staged of %q would be lost; commit or unstage it first", name)
	}
	return errors.Join(errStaged, err)
}

func mayExist(path string) bool {
	_, err := os.Lstat(path)
	return !paths.Absent(err)
}

// hasTaken reports whether the user's branch has a commit, or a pick of it.
func (c *Clone) hasTaken(ctx context.Context, now snapshot, commit string) (bool, error) {
	if isMerged, err := c.user.holds(ctx, now.Base, commit); err != nil || isMerged {
		return isMerged, err
	}
	picks, err := c.user.Run(ctx, "rev-list", "--fixed-strings", "--grep=(cherry picked from commit "+commit+")", now.Base, "--not", commit, "--")
	return picks != "", err
}

func (c *Clone) join(ctx context.Context, t takeover) (committed bool, _ error) {
	g := c.user.asUser()
	g.Attended = true                                          // signing a commit may ask for a password
	g.Options = []string{"-c", "merge.directoryRenames=false"} // so each file lands at the path that was checked
	args := []string{"merge", "--quiet", "--ff", "--no-autostash", "--no-squash", "--commit", "--allow-unrelated-histories", "-m", "Merge " + c.Branch, t.work}
	if t.picks {
		picks, err := c.picksOf(ctx, g, t)
		if err != nil {
			return false, err
		}
		args = []string{"cherry-pick", "-x", "--keep-redundant-commits", picks}
	}
	edits, err := c.user.between(ctx, t.now.Base, t.now.Start)
	if err != nil {
		return false, err
	}
	// Edits that the work does not touch stay uncommitted, if the branch need only move forwards.
	if !t.now.hasEdits() || t.isForward && !t.picks && !t.from.hasEdits() && t.touches(pathsOf(edits)) == "" {
		return false, g.Do(ctx, args...)
	}
	if err := g.Do(ctx, "update-ref", "-m", "beneath run --take", "HEAD", t.now.Start, t.now.Base); err != nil {
		return false, err
	}
	if err := g.Do(ctx, "reset"); err != nil {
		return true, err
	}
	return true, g.Do(ctx, args...)
}

// picksOf returns the range of commits to pick. That is the work's own only if it is one line from its start. Otherwise a
// pick would bring along that start, or the user's commits that were merged in, so it is one commit with the work's files.
func (c *Clone) picksOf(ctx context.Context, g git.Runner, t takeover) (string, error) {
	start := t.from.Start
	out, err := g.Run(ctx, "rev-list", "--parents", t.work, "--not", start, "--")
	if err != nil {
		return "", err
	}
	lines := git.Lines(out)
	isOdd := func(line string) bool { return len(strings.Fields(line)) != 2 }
	if len(lines) > 0 && !slices.ContainsFunc(lines, isOdd) && strings.HasSuffix(lines[len(lines)-1], start) {
		return start + ".." + t.work, nil
	}
	shared, err := c.user.fork(ctx, t.work, t.now.Base)
	if err != nil {
		return "", err
	}
	if isOld, err := c.user.holds(ctx, start, cmp.Or(shared, start)); err != nil || !isOld {
		tree, err := g.Run(ctx, "merge-tree", "--write-tree", "--no-messages", start, shared)
		if err != nil {
			return "", fmt.Errorf("%s holds commits of yours that cannot be told from the work; review it, and merge it with git", c.Branch)
		}
		if start, err = g.Run(ctx, "commit-tree", "--no-gpg-sign", "-p", start, "-m", "A trial", tree); err != nil {
			return "", err
		}
	}
	message := "The work of " + c.Branch + "\n\n(cherry picked from commit " + t.work + ")"
	whole, err := g.Run(ctx, "commit-tree", "--no-gpg-sign", "-p", start, "-m", message, t.work+"^{tree}")
	return start + ".." + whole, err
}
