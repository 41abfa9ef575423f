package clone

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
)

// A Start says what a program finds in the clone.
type Start struct {
	GoesOn   string   // the branch whose work it goes on with, in place of the user's present state
	Former   string   // the branch that now keeps the commits which the user has taken off that one
	Dropped  string   // the last commit of a branch that the user has deleted without taking it in
	HasEdits bool     // the user's, as a commit
	Withheld []string // each .env* whose edits are not there
	Stale    []string // the submodules that are not at the user's commit, since they hold work
	SetAside []string // ignored files that were in the way, and now lie in AsideIn
	AsideIn  string
}

// IsUnsettled reports whether the clone may hold work that has not come back, as after a kill.
func (c *Clone) IsUnsettled() bool { return c.Phase == working }

// IsEmpty reports whether no program has worked in the clone yet.
func (c *Clone) IsEmpty() bool { return c.Phase == empty }

// Prepare leaves work that the user has not taken in as it is, and otherwise gives the clone the
// user's present state. The clone must not be unsettled.
func (c *Clone) Prepare(ctx context.Context) (start Start, err error) {
	if c.IsUnsettled() {
		return start, errors.New("the clone holds work that has not come back")
	}
	c.removeMountPoints()
	if c.Phase == filling {
		if err := c.checkOut(ctx, "--force", &start); err != nil {
			return start, err
		}
	}
	now, err := c.snapshot(ctx, c.From)
	if err == nil {
		err = c.user.checkReady(ctx)
	}
	if err != nil {
		return start, err
	}
	start.HasEdits, start.Withheld = now.hasEdits(), now.withheld
	if c.Tip == now.Start && c.From.Start == now.Start && c.From.Branch == now.Branch {
		return start, c.fillSubmodules(ctx, &start)
	}
	if c.Phase == settled {
		fate, err := c.fate(ctx, now)
		switch {
		case err != nil:
			return start, err
		case fate == waiting:
			return c.goOn(ctx, now)
		case fate == dropped:
			start.Dropped = c.Tip
		}
	}
	return start, c.reset(ctx, now, now.Start, &start)
}

// goOn leaves the clone as it is, unless the user has reworked its branch. Then the clone follows,
// so that what they took off does not come back. Another branch keeps that.
func (c *Clone) goOn(ctx context.Context, now snapshot) (start Start, _ error) {
	start.GoesOn = c.Branch
	stands, err := c.user.Run(ctx, "rev-parse", "--quiet", "--verify", "refs/heads/"+c.Branch)
	if err != nil {
		return start, nil //nolint:nilerr // the work gets a new branch
	}
	isWhole, errWhole := c.user.holds(ctx, stands, c.Tip)
	isOld, errOld := c.user.holds(ctx, c.From.Start, stands)
	descends, err := c.user.holds(ctx, stands, c.From.Start)
	if errors.Join(errWhole, errOld, err) != nil || isWhole || isOld {
		return start, nil //nolint:nilerr // the user's repository lacks the work, so that is no rework of it
	}
	from := c.From
	if !descends {
		base, err := c.user.Run(ctx, "merge-base", now.Base, stands)
		if err != nil {
			return start, nil //nolint:nilerr // nor is a history of its own
		}
		from = snapshot{Branch: c.From.Branch, Base: base, Start: base}
	}
	if start.Former, err = c.putOnBranch(ctx, c.Tip); err != nil {
		return start, err
	}
	return start, c.reset(ctx, from, stands, &start)
}

// A fate is what has become of the work that has come back.
type fate int

const (
	taken   fate = iota // or there was none
	waiting             // for the user to take it in
	dropped             // the user has deleted its branch
)

func (c *Clone) fate(ctx context.Context, now snapshot) (fate, error) {
	if !c.hasWork() || c.Taken == c.Tip {
		return taken, nil
	}
	if has, err := c.user.has(ctx, c.Tip); err != nil || !has { // as in a project that was cloned anew
		return waiting, err
	}
	if isMerged, err := c.hasTaken(ctx, now, c.Tip); err != nil || isMerged {
		return taken, err
	}
	holders, err := c.user.branches(ctx, "--contains", c.Tip, "refs/heads/")
	if err != nil {
		return waiting, err
	}
	if slices.ContainsFunc(holders, func(b branch) bool { return !strings.HasPrefix(b.name, branchFolder+"/") }) {
		return taken, nil
	}
	if isCopied, err := c.isCopied(ctx, now); err != nil || isCopied {
		return taken, err
	}
	if len(holders) > 0 {
		return waiting, nil
	}
	// The user has deleted the branch, or has reworked it and taken that in.
	stands, err := c.user.Run(ctx, "rev-parse", "--quiet", "--verify", "refs/heads/"+c.Branch)
	if err != nil {
		return dropped, nil //nolint:nilerr // the start names the commit
	}
	isOld, errOld := c.user.holds(ctx, c.From.Start, stands)
	isTaken, err := c.hasTaken(ctx, now, stands)
	if isTaken && !isOld {
		return dropped, errors.Join(errOld, err)
	}
	return waiting, errors.Join(errOld, err)
}

// isCopied reports whether the user has the work under other commits, as after a squash or a cherry-pick.
func (c *Clone) isCopied(ctx context.Context, now snapshot) (bool, error) {
	if has, err := c.user.has(ctx, c.From.Start); err != nil || !has {
		return false, err
	}
	work, errWork := c.user.between(ctx, c.From.Start, c.Tip)
	differences, err := c.user.between(ctx, c.Tip, now.Start)
	if err = errors.Join(errWork, err); err != nil || len(work) == 0 {
		return false, err
	}
	differs := map[string]bool{}
	for _, d := range differences {
		differs[d.Path] = true
	}
	if !slices.ContainsFunc(work, func(w Change) bool { return differs[w.Path] }) {
		return true, nil
	}
	out, err := c.user.Run(ctx, "cherry", now.Base, c.Tip, c.From.Start)
	return err == nil && out != "" && !strings.Contains(out, "+"), err
}

// reset gives a clone that is empty or settled a commit of the user's: their state, or work that starts from it.
func (c *Clone) reset(ctx context.Context, from snapshot, tip string, start *Start) error {
	next := from
	next.Start = tip
	if err := c.receive(ctx, next); err != nil {
		return fmt.Errorf("cannot copy your history to the clone: %w", err)
	}
	if c.Phase == settled {
		if err := c.clearWay(ctx, next, start); err != nil {
			return fmt.Errorf("cannot give the clone your present state without losing what it holds: %w. "+
				"Use another with --name, or remove this one with --discard", err)
		}
	}
	c.From, c.Tip, c.Findings, c.Conflicts = from, tip, nil, nil
	if tip != from.Start {
		c.Delivered = tip
	}
	if err := c.save(filling); err != nil {
		return err
	}
	return c.checkOut(ctx, "--no-overwrite-ignore", start)
}

// headName is the branch on which the program works.
func (s snapshot) headName() string {
	if s.Branch == "" {
		return DefaultName
	}
	return s.Branch
}

// checkOut is done again, with force, if it is cut short.
func (c *Clone) checkOut(ctx context.Context, how string, start *Start) error {
	c.removeLocks(".git")
	unlogged := c.inside // or the commit that it leaves would look like one that the program has left
	unlogged.Options = append(slices.Clone(unlogged.Options), "-c", "core.logAllRefUpdates=false")
	if err := unlogged.Do(ctx, "checkout", "--quiet", how, "--no-track", "-B", c.From.headName(), c.Tip, "--"); err != nil {
		return err
	}
	if err := errors.Join(remember(ctx, c.inside, c.Tip), c.keepIgnoring(ctx), c.fillSubmodules(ctx, start)); err != nil {
		return err
	}
	return c.save(settled)
}

// knownRefs holds a ref for each commit that the user's repository has had since the last reset. So the clone keeps them,
// and can tell which of its other commits are new.
const knownRefs = "refs/beneath/known/"

func remember(ctx context.Context, g git.Runner, commit string) error {
	return g.Do(ctx, "update-ref", "--no-deref", knownRefs+commit, commit)
}

// receive gives the clone's repository, which it makes if need be, the history of a snapshot.
func (c *Clone) receive(ctx context.Context, s snapshot) error {
	if c.Phase == empty || !c.has(".git") {
		c.removeLocks(".git")
		if err := c.initialise(ctx, ".", c.user.format); err != nil {
			return err
		}
	}
	ends := slices.Clone(c.Shallow)
	switch {
	case c.user.isCut:
		ends = append(ends, s.Base)
	case c.user.isShallow:
		out, err := c.user.Run(ctx, "rev-list", "--max-parents=0", s.Base, "--")
		if err != nil {
			return err
		}
		ends = append(ends, git.Lines(out)...)
	}
	c.Shallow = slices.Compact(slices.Sorted(slices.Values(ends)))
	return c.send(ctx, c.user.Runner, ".", s.Start, []string{c.From.Start, c.Tip}, c.Shallow)
}

func (c *Clone) initialise(ctx context.Context, dir, format string) error {
	plain := git.Runner{Dir: c.Project, Start: c.box.Start}
	if err := plain.Do(ctx, "init", "--quiet", "--template=", "--object-format="+format, "--", dir); err != nil {
		return err
	}
	return errors.Join(c.MakeFolder(dir+"/.git/info"), c.MakeFolder(dir+"/.git/hooks")) // which tools expect
}

// send copies a commit to the repository at dir in the clone, which may have the earlier ones.
//
// Invariant: only objects that this commit reaches are sent.
func (c *Clone) send(ctx context.Context, from git.Runner, dir, commit string, earlier, shallow []string) error {
	to := c.gitIn(dir)
	known, err := shared(ctx, from, to, earlier...)
	if err != nil || slices.Contains(known, commit) {
		return err
	}
	ends, err := existing(ctx, from, shallow...)
	if err != nil {
		return err
	}
	if len(shallow) > 0 {
		if err := c.root.WriteFileAtomic(dir+"/.git/shallow", []byte(strings.Join(shallow, "\n")+"\n"), 0o666); err != nil {
			return err
		}
	}
	return c.withPack(
		func(p *pack) error { return writePack(ctx, from, p, commit, known, ends) },
		func(p *pack) error { return to.Pipe(ctx, p.reader(), nil, "index-pack", "--stdin") },
	)
}
