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
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/beneath/beneath/internal/paths"
)

// An Outcome is the work that has come back, and has not been taken in.
type Outcome struct {
	Left    Leftovers
	Earlier []string // the branches with work that the clone has left behind, and that the user lacks
	Changed string   // a branch of work that the user has changed since it came back, and has not taken in

	// The rest is set only if there is such work.
	Branch      string
	Commits     int
	Changes     []Change
	IsRewritten bool     // its history does not hold the state that it started from
	Unseen      []string // the files whose commit differs from what lies in the clone
	Hooks       []string // the changed files that the user's git takes hooks from

	Conflicts []string // the files that it has with conflicts unresolved

	BuildsOn string   // a branch that the user must take in first
	InTheWay []string // the user's untracked files that it would replace
	Granted  []string // the files in its commits that may be grants
	Doubt    *Doubt
}

// BringBack commits what is uncommitted in the clone, and puts its HEAD on a branch of the user's.
// With again, work whose branch the user has deleted gets a new one.
func (c *Clone) BringBack(ctx context.Context, again bool) error {
	if c.Phase == empty || c.Phase == filling {
		return nil
	}
	return c.settle(ctx, again)
}

// Outcome describes a clone that is settled.
func (c *Clone) Outcome(ctx context.Context) (o Outcome, err error) {
	o.Left, o.Earlier = c.Left, c.earlierBranches(ctx)
	if !c.hasWork() {
		return o, nil
	}
	work, err := c.user.stands(ctx, c.Branch)
	if err != nil || work == "" {
		return o, err
	}
	if head, err := c.user.head(ctx); err == nil { // without one, the work is not taken in
		if isTaken, err := c.hasTaken(ctx, head, work); err != nil || isTaken {
			return o, err
		}
	}
	if work != c.Tip {
		o.Changed = c.Branch
		return o, nil
	}
	t, errTake := c.planTakeover(ctx, c.Tip, Answer{})
	start := t.from.Start
	if errTake != nil { // the changes can be told all the same
		start = c.From.Start
	}
	if start == c.Tip {
		return o, nil
	}
	o.Branch, o.Conflicts = c.Branch, c.Conflicts
	count, err := c.user.Run(ctx, "rev-list", "--count", c.Tip, "--not", start, "--")
	if err != nil {
		return o, err
	}
	o.Commits, _ = strconv.Atoi(count) // git prints a number
	if o.Changes, err = c.user.between(ctx, start, c.Tip); err != nil {
		return o, err
	}
	for _, change := range o.Changes {
		switch {
		case change.Kind == 'D', change.mode == modeSubmodule:
		case !c.isAsCommitted(change):
			o.Unseen = append(o.Unseen, change.Path)
		}
		if paths.Within(c.user.hookSources(), filepath.Join(c.Project, change.Path)) {
			o.Hooks = append(o.Hooks, change.Path)
		}
	}
	descends, err := c.user.holds(ctx, c.Tip, start)
	if err = errors.Join(errTake, err); err != nil {
		return o, err
	}
	o.IsRewritten, o.InTheWay = !descends, t.inTheWay
	if o.Granted, err = c.committedGrants(ctx, t); err != nil {
		return o, err
	}
	if o.Doubt, err = c.doubtOf(ctx, t); err != nil {
		return o, err
	}
	o.BuildsOn, err = c.waitingBase(ctx, t.now)
	return o, err
}

func (c *Clone) earlierBranches(ctx context.Context) (names []string) {
	ends := c.Earlier
	if c.Tip != c.Delivered && c.Taken != c.Delivered && c.Tip != c.From.Start {
		ends = append(slices.Clone(ends), c.Delivered)
	}
	if len(ends) == 0 {
		return nil
	}
	all, _ := c.user.branches(ctx, "--no-merged=HEAD", "refs/heads/"+branchFolder+"/") // it is only a reminder
	for _, b := range all {
		if slices.Contains(ends, b.commit) && b.commit != c.Tip {
			names = append(names, b.name)
		}
	}
	return names
}

// hookSources returns the folder of the user's hooks, or for husky's "_" the one that those call into.
func (r *repository) hookSources() string {
	return strings.TrimSuffix(r.hooks, string(filepath.Separator)+"_")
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

func short(commit string) string { return commit[:12] }
