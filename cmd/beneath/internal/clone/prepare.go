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
	GoesOn    string   // the branch whose work it goes on with, in place of the user's present state
	Contested string   // a file in which the user has changed the same lines as that work
	KeptOn    string   // the branch that has the last run's work, if the clone no longer does and the user has not taken it in
	Dropped   string   // or its last commit, if the user has deleted its branch
	IsCopied  bool     // the user has that work under other commits
	HasEdits  bool     // the user's, as a commit
	Withheld  []string // each .env* whose edits are not there
	Unstaged  []string // the submodules whose checkout is not at the commit that the user has staged
	Stale     []string // the submodules that are not at the user's commit, since they hold work
	SetAside  []string // ignored files that were in the way, and now lie in AsideIn
	AsideIn   string

	users         snapshot // the user's state
	hasDroppedAll bool     // the last run has left nothing of the work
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
	if err := c.endSparseCheckout(ctx); err != nil {
		return start, err
	}
	now, err := c.snapshot(ctx, c.From)
	if err == nil {
		err = c.user.checkReady(ctx)
	}
	if err != nil {
		return start, err
	}
	start.HasEdits, start.Withheld = now.hasEdits(), now.withheld
	start.Unstaged, start.users = now.unstaged, now
	if c.Tip == now.Start && c.From.Start == now.Start && c.From.Branch == now.Branch {
		return start, c.fillSubmodules(ctx, &start)
	}
	if c.Phase == settled && c.hasWork() {
		goesOn, err := c.followBranch(ctx, now, &start)
		if goesOn || err != nil {
			start.HasEdits, start.Withheld = false, nil
			return start, err
		}
	}
	return start, c.reset(ctx, now, now.Start, &start)
}

// endSparseCheckout brings back the files that an earlier run has left out, which no later one would miss.
func (c *Clone) endSparseCheckout(ctx context.Context) error {
	const patterns = ".git/info/sparse-checkout"
	if !c.has(patterns) {
		return nil
	}
	c.removeLocks(".git")
	if err := c.inside.Do(ctx, "sparse-checkout", "disable"); err != nil {
		return fmt.Errorf("cannot end the sparse checkout that a run has left: %w. Use another clone with --name, or remove this one with --discard", err)
	}
	return c.root.RemoveAll(patterns)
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
	if tip != from.Start {
		c.Delivered, c.IsUsers, c.Earlier = tip, true, c.ends()
	} else {
		c.BuildsOn, c.Former, c.IsReshaped = "", nil, false
		if c.hasWork() && !start.hasDroppedAll { // otherwise the user may yet take in what was dropped
			c.Earlier = nil
		}
		if strings.HasPrefix(from.Branch, branchFolder+"/") {
			c.BuildsOn = from.Branch
		} else if from.Branch == "" && from.Base == c.Delivered {
			c.BuildsOn, c.IsUsers = c.Branch, true
		}
	}
	c.From, c.Tip, c.Findings, c.Conflicts = from, tip, nil, nil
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
