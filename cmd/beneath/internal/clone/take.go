package clone

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/securefs"
)

// Taking work in is the one step that changes the user's branch and files, and only the user starts it.

// mergesPlainly reports whether "git merge" takes the work in, and stays safe if it is run later.
func (c *Clone) mergesPlainly(ctx context.Context, now snapshot) (bool, error) {
	if now.hasEdits() || len(now.withheld) > 0 || c.user.hasHooks() || c.user.mergesOnlyForwards {
		return false, nil
	}
	hasStart, errHead := c.user.holds(ctx, now.Base, c.From.Start)
	descends, errTip := c.user.holds(ctx, c.Tip, c.From.Start)
	added, err := c.added(ctx, now)
	if err = errors.Join(errHead, errTip, err); err != nil || !hasStart || !descends {
		return false, err
	}
	var names strings.Builder
	for _, change := range added {
		names.WriteString("./" + change.Path + "\x00")
	}
	// A merge replaces an ignored file without a word, and the user may yet make one.
	_, err = c.user.Output(ctx, names.String(), "check-ignore", "-z", "--no-index", "--stdin")
	return git.SaysNo(err), nil
}

// added returns the files that taking the work in may make, also those that a later commit removes again.
func (c *Clone) added(ctx context.Context, now snapshot) ([]Change, error) {
	incoming, err := c.user.between(ctx, now.Start, c.Tip)
	if err != nil {
		return nil, err
	}
	incoming = slices.DeleteFunc(incoming, func(change Change) bool { return change.Kind != 'A' })
	out, err := c.user.Run(ctx, "log", "-z", "--format=", "--name-only", "--no-renames", "--no-show-signature", "--diff-filter=A", c.Tip, "--not", c.From.Start, "--")
	for _, name := range git.Fields(out) {
		incoming = append(incoming, Change{Kind: 'A', Path: name})
	}
	return incoming, err
}

func (c *Clone) usersFilesInTheWay(ctx context.Context, now snapshot) ([]string, error) {
	added, err := c.added(ctx, now)
	if err != nil {
		return nil, err
	}
	project, err := securefs.OpenRoot(c.Project, securefs.NoSymlinks())
	if err != nil {
		return nil, err
	}
	defer project.Close()
	return inTheWay(ctx, c.user.Runner, project, added)
}

// A Taking says what [Clone.Take] has done.
type Taking struct {
	Branch         string
	CommittedEdits bool // the user's own, first
}

// Take brings the work that has come back onto the user's branch.
//
// Invariant: it drops no commit, edit or untracked file of the user's, and runs no hook, which the work may have changed.
func (c *Clone) Take(ctx context.Context) (t Taking, _ error) {
	switch {
	case c.IsUnsettled():
		return t, errors.New("the clone may hold work that you have not seen; bring it back with --sync first")
	case !c.hasWork():
		return t, errors.New("no work has come back from this clone")
	}
	now, err := c.snapshot(ctx, c.From)
	if err == nil {
		err = c.checkTakeable(ctx, now)
	}
	if err != nil {
		return t, err
	}
	t.Branch = c.Branch
	source := "heads/" + c.Branch // to which the user may have added
	if holds, _ := c.user.holds(ctx, source, c.Tip); !holds {
		source = c.Tip
	}
	t.CommittedEdits, err = c.join(ctx, now, source)
	if err != nil && c.user.unfinished() != "" {
		err = fmt.Errorf("the work conflicts with yours. Resolve that and finish the %s, or abort it: %w", c.user.unfinished(), err)
	}
	if err != nil {
		return t, err
	}
	c.Taken = c.Tip
	return t, c.save(c.Phase)
}

func (c *Clone) checkTakeable(ctx context.Context, now snapshot) error {
	if what := c.user.unfinished(); what != "" {
		return fmt.Errorf("a %s is under way in this checkout; finish or abort it first", what)
	}
	if c.Taken == c.Tip {
		if isCopied, err := c.isCopied(ctx, now); err != nil || isCopied {
			return cmp.Or(err, errors.New("you have taken this work in already"))
		}
	}
	obstacles, err := c.usersFilesInTheWay(ctx, now)
	if err != nil {
		return err
	}
	if len(obstacles) > 0 {
		return text.Errorf("the work would replace your untracked or ignored %q; move that aside first", obstacles[0])
	}
	if !now.hasEdits() && len(now.withheld) == 0 {
		if isClean, err := c.user.Is(ctx, "diff-index", "--cached", "--quiet", now.Base, "--"); err != nil || isClean {
			return err
		}
	}
	staged, errStaged := changes(ctx, c.user.Runner, "diff-index", "--cached", "--ita-invisible-in-index", now.Base)
	unsaved, err := changes(ctx, c.user.Runner, "diff-index", "--cached", now.Start)
	isStaged := map[string]bool{}
	for _, change := range staged {
		isStaged[change.Path] = true
	}
	if i := slices.IndexFunc(unsaved, func(change Change) bool { return isStaged[change.Path] }); i >= 0 {
		return text.Errorf("what you have staged of %q would be lost; commit or unstage it first", unsaved[i].Path)
	}
	return errors.Join(errStaged, err)
}

// join merges if the user has the state that the work started from. Otherwise a merge would bring that state along.
func (c *Clone) join(ctx context.Context, now snapshot, source string) (committed bool, _ error) {
	descends, errTip := c.user.holds(ctx, c.Tip, c.From.Start)
	hasStart, err := c.user.holds(ctx, now.Start, c.From.Start)
	if err = errors.Join(errTip, err); err != nil {
		return false, err
	}
	g := c.user.Runner
	for name, value := range c.user.Identity.variables() {
		g.Env = append(slices.Clone(g.Env), name+"="+value)
	}
	g.Attended = true // signing a commit may ask for a password
	args := []string{"merge", "--quiet", "--ff", "--no-edit", "--no-autostash", "--no-squash", "--commit", "--allow-unrelated-histories", source}
	if descends && !hasStart {
		args = []string{"cherry-pick", "--keep-redundant-commits", "--first-parent", "-m1", c.From.Start + ".." + source}
	}
	if !now.hasEdits() {
		return false, g.Do(ctx, args...)
	}
	// Edits that the work does not touch can stay uncommitted. A merge changes nothing if they are in its way.
	if args[0] == "merge" && !c.From.hasEdits() {
		if err := g.Do(ctx, args...); err == nil || c.user.unfinished() != "" {
			return false, err
		}
	}
	if err := g.Do(ctx, "update-ref", "-m", "beneath run --take", "HEAD", now.Start, now.Base); err != nil {
		return false, err
	}
	if err := g.Do(ctx, "reset"); err != nil {
		return true, err
	}
	return true, g.Do(ctx, args...)
}
