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
)

// Taking work in is the one step that changes the user's branch and files, and only the user starts it.

// A Taking says what [Clone.Take] has done.
type Taking struct {
	Branch         string
	HadAll         bool     // the user has said so, and nothing was changed
	Changes        []Change // to the user's files, if they have given an answer
	CommittedEdits bool     // the user's own, first
}

// Take brings the branch on which work has come back, as it stands now, onto the user's.
//
// Invariant: it drops no commit, edit or untracked file of the user's, and runs no hook, which the work may have changed.
func (c *Clone) Take(ctx context.Context, answer Answer) (done Taking, _ error) {
	switch what := c.user.unfinished(); {
	case c.IsUnsettled():
		return done, errors.New("the clone may hold work that you have not seen; bring it back with --sync first")
	case !c.hasWork():
		return done, errors.New("no work of this clone is waiting")
	case what != "":
		return done, fmt.Errorf("a %s is under way in this checkout; finish or abort it first", what)
	}
	done.Branch = c.Branch
	if head, _ := c.user.head(ctx); head.Branch != c.From.Branch && strings.HasPrefix(head.Branch, branchFolder+"/") { // planning reports an error
		return done, fmt.Errorf("you are on %s, which is only for review; switch to a branch of your own first", head.Branch)
	}
	work, err := c.user.stands(ctx, c.Branch)
	if work == "" {
		return done, cmp.Or(err, fmt.Errorf("the branch %s is gone; --sync brings the clone's work back again", c.Branch))
	}
	if found, err := existing(ctx, c.user.Runner, c.From.Start, c.Tip); err != nil || len(found) < 2 {
		return done, cmp.Or(err, fmt.Errorf("your repository no longer has the commits that the work came back with; review %s, and merge it with git", c.Branch))
	}
	if answer != (Answer{}) && len(c.Picks) == 0 { // it replaces an earlier one
		c.PicksFor = ""
	}
	t, err := c.planTakeover(ctx, work, answer)
	done.HadAll = answer.After != "" && t.from.Start == work
	if err == nil && !done.HadAll {
		err = c.checkTakeable(ctx, t)
	}
	if err == nil && !answer.IsSure {
		err = c.checkIsClear(ctx, t, answer)
	}
	if err != nil {
		return done, err
	}
	if done.HadAll {
		c.Taken, c.Picks, c.PicksFor, c.SaidAt = c.Delivered, nil, work, t.now.Start
		return done, c.save(c.Phase)
	}
	done.CommittedEdits, err = c.join(ctx, t)
	if what := c.user.unfinished(); err != nil && what != "" {
		err = fmt.Errorf("the %s has stopped, as it does at a conflict. Finish or abort it: %w", what, err)
	}
	if err != nil {
		return done, err
	}
	c.Taken = c.Delivered
	if answer != (Answer{}) { // so the report may have shown other changes
		done.Changes, err = c.user.between(ctx, t.now.Start, "HEAD")
	}
	return done, errors.Join(err, c.save(c.Phase))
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
	if name := touchedBy(t.incoming, unseen); name != "" {
		return text.Errorf("the work changes %q, whose edits beneath does not commit; set those aside, and use git", name)
	}
	if name, err := c.renamedAmong(ctx, t, unseen); err != nil || name != "" {
		return cmp.Or(err, text.Errorf("the work may reach %q under its old name, and beneath does not commit its edits; set those aside, and use git", name))
	}
	if !t.commitsEdits && (t.now.hasEdits() || t.isForward && !t.picks) {
		return nil
	}
	staged, errStaged := changes(ctx, c.user.Runner, "diff-index", "--cached", "--ita-invisible-in-index", t.now.Base)
	unsaved, err := changes(ctx, c.user.Runner, "diff-index", "--cached", t.now.Start)
	if name := touchedBy(staged, pathsOf(unsaved)); name != "" {
		return text.Errorf("what you have staged of %q would be lost; commit or unstage it first", name)
	}
	return errors.Join(errStaged, err)
}

// renamedAmong returns one of the user's files that a merge may take for one that the work changes and that they no longer have, or "".
func (c *Clone) renamedAmong(ctx context.Context, t takeover, names []string) (string, error) {
	if len(names) == 0 {
		return "", nil
	}
	users, err := c.user.between(ctx, t.from.Start, t.now.Start)
	ofKind := func(kind byte) []Change {
		return slices.DeleteFunc(slices.Clone(users), func(change Change) bool { return change.Kind != kind })
	}
	if touchedBy(t.incoming, pathsOf(ofKind('D'))) == "" {
		return "", err
	}
	return touchedBy(ofKind('A'), names), err
}

func mayExist(path string) bool {
	_, err := os.Lstat(path)
	return !paths.Absent(err)
}

func (c *Clone) join(ctx context.Context, t takeover) (committed bool, _ error) {
	g := c.user.asUser()
	g.Attended = true                                          // signing a commit may ask for a password
	g.Options = []string{"-c", "merge.directoryRenames=false"} // so each file lands at the path that was checked
	args := []string{"merge", "--quiet", "--ff", "--no-autostash", "--no-squash", "--commit", "--allow-unrelated-histories", "-m", "Merge " + c.Branch, t.work}
	if t.recommitsEdits() {
		args = []string{"reset", "--quiet", "--keep", t.work}
	} else if t.picks {
		picks, err := c.picksOf(ctx, g, t)
		if err == nil {
			err = c.recordPicks(ctx, picks, t.work)
		}
		if err != nil {
			return false, err
		}
		args = []string{"cherry-pick", "-x", "--keep-redundant-commits", picks}
	}
	if !t.commitsEdits {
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

// recordPicks lets a later run know the work, if the user has finished the picks after a conflict.
func (c *Clone) recordPicks(ctx context.Context, picks, work string) error {
	out, err := c.user.Run(ctx, "rev-list", picks, "--")
	if err != nil {
		return err
	}
	c.Picks, c.PicksFor = git.Lines(out), work
	return c.save(c.Phase)
}

// picksOf returns the range of commits to pick. That is the work's own only if it is one line from its start, and changes no
// file of the user's twice. Otherwise a pick could bring along that start, the user's commits that were merged in, or a step that the
// work takes back. So it is then one commit with the work's files.
func (c *Clone) picksOf(ctx context.Context, g git.Runner, t takeover) (string, error) {
	start := t.from.Start
	out, err := g.Run(ctx, "rev-list", "--parents", t.work, "--not", start, "--")
	if err != nil {
		return "", err
	}
	users, err := c.user.between(ctx, start, t.now.Start)
	if err != nil {
		return "", err
	}
	steps := versionsOf(t.incoming)
	isChangedTwice := slices.ContainsFunc(users, func(change Change) bool {
		return len(steps[change.Path]) > 1 || slices.Contains(steps[change.Path], version{}) // it may go on under another name
	})
	lines := git.Lines(out)
	isOdd := func(line string) bool { return len(strings.Fields(line)) != 2 }
	if len(lines) > 0 && (len(lines) == 1 || !isChangedTwice) && !slices.ContainsFunc(lines, isOdd) && strings.HasSuffix(lines[len(lines)-1], start) {
		return start + ".." + t.work, nil
	}
	shared, err := c.user.fork(ctx, t.work, t.now.Base)
	if err != nil {
		return "", err
	}
	for _, users := range []string{shared, t.given.Start} {
		if start, err = c.including(ctx, g, start, users, t.work); err != nil {
			return "", err
		}
	}
	message := "The work of " + c.Branch + ", up to " + short(t.work)
	whole, err := g.Run(ctx, "commit-tree", "--no-gpg-sign", "-p", start, "-m", message, t.work+"^{tree}")
	return start + ".." + whole, err
}

// including returns a commit like start that also has what the work holds of a commit of the user's, so that this does not pass for work.
func (c *Clone) including(ctx context.Context, g git.Runner, start, users, work string) (string, error) {
	if users == "" {
		return start, nil
	}
	isOld, errOld := c.user.holds(ctx, start, users)
	isInWork, err := c.user.holds(ctx, work, users)
	if err = errors.Join(errOld, err); err != nil || isOld || !isInWork {
		return start, err
	}
	tree, err := g.Run(ctx, "merge-tree", "--write-tree", "--no-messages", start, users)
	if err != nil {
		return "", fmt.Errorf("%s holds edits or commits of yours that cannot be told from the work; review it for what you have withdrawn, and merge it with git", c.Branch)
	}
	return g.Run(ctx, "commit-tree", "--no-gpg-sign", "-p", start, "-p", users, "-m", "A trial", tree)
}
