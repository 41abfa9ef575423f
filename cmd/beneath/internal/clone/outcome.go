package clone

import (
	"bytes"
	"context"
	"crypto/sha1" //nolint:gosec // it is how Git names objects
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs"
)

// An Outcome is the work that has come back, and has not been taken in.
type Outcome struct {
	Left Leftovers

	// The rest is set only if there is such work.
	Branch      string
	Commits     int
	Changes     []Change
	IsRewritten bool     // its history does not hold the state that it started from
	Unseen      []string // the files whose commit differs from what lies in the clone
	Hooks       []string // the changed files that the user's git takes hooks from

	InTheWay []string   // the user's untracked files that it would replace
	Take     [][]string // the arguments of each git that takes it in; none if something is in the way
	Adopts   bool       // Take commits the user's own edits first
}

// BringBack commits what is uncommitted in the clone, and puts its HEAD on a branch of the user's.
func (c *Clone) BringBack(ctx context.Context) error {
	if c.Phase == empty || c.Phase == filling {
		return nil
	}
	return c.settle(ctx)
}

// Outcome describes a clone that is settled.
func (c *Clone) Outcome(ctx context.Context) (o Outcome, err error) {
	o.Left = c.Left
	if !c.hasWork() {
		return o, nil
	}
	if isMerged, err := c.user.holds(ctx, "HEAD", c.Tip); err == nil && isMerged { // without a HEAD it is not
		return o, nil
	}
	o.Branch = c.Branch
	count, err := c.user.Run(ctx, "rev-list", "--count", c.Tip, "--not", c.From.Start, "--")
	if err != nil {
		return o, err
	}
	o.Commits, _ = strconv.Atoi(count) // git prints a number
	if o.Changes, err = c.user.between(ctx, c.From.Start, c.Tip); err != nil {
		return o, err
	}
	for _, change := range o.Changes {
		switch {
		case change.Kind == 'D':
		case change.mode == modeSubmodule:
			o.Left.Nested = append(slices.Clone(o.Left.Nested), change.Path+"/")
		case !c.isAsCommitted(change):
			o.Unseen = append(o.Unseen, change.Path)
		}
		if paths.Within(c.user.hookSources(), filepath.Join(c.Project, change.Path)) {
			o.Hooks = append(o.Hooks, change.Path)
		}
	}
	o.Left.Nested = slices.Compact(slices.Sorted(slices.Values(o.Left.Nested)))
	return o, c.planTaking(ctx, &o)
}

// hookSources returns the folder of the user's hooks, or for husky's "_" the one that those call into.
func (r *repository) hookSources() string {
	return strings.TrimSuffix(r.hooks, string(filepath.Separator)+"_")
}

func (r *repository) hasHooks() bool {
	entries, _ := os.ReadDir(r.hooks) // most have none
	isInCheckout := paths.Within(r.Dir, r.hooks) && !paths.Within(r.gitDir, r.hooks)
	return isInCheckout || slices.ContainsFunc(entries, func(e os.DirEntry) bool { return !strings.HasSuffix(e.Name(), ".sample") })
}

// maxText bounds a file that is compared with other line endings too.
const maxText = 16 << 20

// isAsCommitted reports whether the clone's file is what has come back. An audit sees only the former,
// and a program can make them differ.
func (c *Clone) isAsCommitted(change Change) bool {
	is := func(size int64, content io.Reader) bool {
		sum := sha1.New() //nolint:gosec // see the import
		if c.user.format == "sha256" {
			sum = sha256.New()
		}
		_, errHead := fmt.Fprintf(sum, "blob %d\x00", size)
		_, err := io.Copy(sum, content)
		return errors.Join(errHead, err) == nil && hex.EncodeToString(sum.Sum(nil)) == change.id
	}
	if change.mode == modeLink {
		target, err := c.root.Readlink(change.Path)
		return err == nil && is(int64(len(target)), strings.NewReader(target))
	}
	f, err := c.root.Open(change.Path)
	if err != nil {
		return false
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	if info.Size() > maxText {
		return is(info.Size(), f)
	}
	raw, err := io.ReadAll(f)
	unix := bytes.ReplaceAll(raw, []byte("\r\n"), []byte("\n"))
	return err == nil && (is(int64(len(raw)), bytes.NewReader(raw)) || is(int64(len(unix)), bytes.NewReader(unix)))
}

// planTaking chooses commands for the user's present state.
//
// Invariant: none of them drops a commit or an edit of the user's, however late it is run, and none
// runs a hook, which the work may have changed.
func (c *Clone) planTaking(ctx context.Context, o *Outcome) error {
	now, err := c.snapshot(ctx, c.From)
	if err != nil {
		return err
	}
	descends, errTip := c.user.holds(ctx, c.Tip, c.From.Start)
	hasStart, errHead := c.user.holds(ctx, now.Base, c.From.Start)
	isRelated, errBase := c.user.Is(ctx, "merge-base", now.Base, c.Tip)
	o.IsRewritten = !descends
	if err := errors.Join(errTip, errHead, errBase, c.findObstacles(ctx, now, o)); err != nil || len(o.InTheWay) > 0 {
		return err
	}
	// adopt moves the user's branch to a commit of their edits, if it is still where it was, and leaves the files.
	adopt := func(s snapshot) {
		o.Take, o.Adopts = append(o.Take, []string{"update-ref", "HEAD", short(s.Start), short(s.Base)}, []string{"reset", "-q"}), true
	}
	if c.From.hasEdits() && now.Base == c.From.Base {
		adopt(c.From)
		hasStart = true
	}
	take := []string{"merge", "--autostash"}
	switch {
	case !hasStart && descends: // a merge would bring the older state along
		if now.hasEdits() {
			adopt(now)
		}
		take = []string{"cherry-pick", "--keep-redundant-commits", "--first-parent", "-m1", short(c.From.Start) + ".." + c.Branch}
	case !isRelated:
		take = append(take, "--allow-unrelated-histories", c.Branch)
	case !now.hasEdits() && len(now.withheld) == 0 && !o.Adopts:
		take = []string{"merge", c.Branch}
	default:
		take = append(take, c.Branch)
	}
	if c.user.hasHooks() {
		take = append([]string{"-c", "core.hooksPath=" + os.DevNull}, take...)
	}
	o.Take = append(o.Take, take)
	return nil
}

func short(commit string) string { return commit[:12] }

func (c *Clone) findObstacles(ctx context.Context, now snapshot, o *Outcome) error {
	incoming, err := c.user.between(ctx, now.Start, c.Tip)
	if err != nil {
		return err
	}
	// A cherry-pick also writes the files that a later commit removes again.
	out, err := c.user.Run(ctx, "log", "-z", "--format=", "--name-only", "--no-renames", "--no-show-signature", "--diff-filter=A", c.Tip, "--not", c.From.Start, "--")
	if err != nil {
		return err
	}
	for _, name := range git.Fields(out) {
		incoming = append(incoming, Change{Kind: 'A', Path: name})
	}
	project, err := securefs.OpenRoot(c.Project, securefs.NoSymlinks())
	if err != nil {
		return err
	}
	defer project.Close()
	o.InTheWay, err = inTheWay(ctx, c.user.Runner, project, incoming)
	return err
}
