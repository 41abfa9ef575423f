package skills

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/scan"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/trust"
)

// A Catalog is the skills that were found, by name. It keeps no bodies and no
// descriptors, and is safe for concurrent use.
type Catalog struct {
	plan    *plan
	current atomic.Pointer[snapshot] // nil once closed

	mu   sync.Mutex // held while refreshing
	once []string

	batch *scan.Op // that all reads share, or nil
}

// Discover searches the roots. A skill that cannot be used becomes a diagnostic
// and never hides another; the error is for bad options or a cancelled ctx.
func Discover(ctx context.Context, opts Options) (*Catalog, error) {
	plan, err := newPlan(opts)
	if err != nil {
		return nil, err
	}
	c := &Catalog{plan: plan}
	first, err := plan.newSnapshot(ctx, nil, emptySnapshot())
	if err != nil {
		return nil, err
	}
	c.current.Store(first)
	return c, nil
}

// Close ends the use of the catalog. Later reads fail with [fs.ErrClosed].
func (c *Catalog) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current.Swap(nil) != nil && c.batch != nil {
		c.batch.End()
	}
	return nil
}

// Batch returns the catalog as it is now, for the reads of one request to a server. They share ctx
// and one budget, and hash each file once. reserve, if not nil, is called before a file is read
// into memory, and may wait or refuse. A batch is not for concurrent use, and must be closed.
func (c *Catalog) Batch(ctx context.Context, reserve func(size int64) error) (*Catalog, error) {
	settings := c.plan.settings
	settings.Reserve = reserve
	op, err := scan.Begin(ctx, settings)
	if err != nil {
		return nil, err
	}
	batch := &Catalog{plan: c.plan, batch: op}
	batch.current.Store(c.current.Load())
	return batch, nil
}

func (c *Catalog) snapshot() *snapshot { return cmp.Or(c.current.Load(), emptySnapshot()) }

// Skills returns the skills, sorted by name.
func (c *Catalog) Skills() []Skill {
	records := c.snapshot().records
	skills := make([]Skill, len(records))
	for i, r := range records {
		skills[i] = r.skill()
	}
	return skills
}

// Diagnostics returns what the latest search left out or read leniently.
func (c *Catalog) Diagnostics() []Diagnostic { return slices.Clone(c.snapshot().notes) }

// Skill returns one skill, by its name in any Unicode form. If name is that of a skill that was left out, such
// as one that needs approval, the error is an [*Error] that says why.
// Otherwise it matches [ErrNotFound].
func (c *Catalog) Skill(name string) (Skill, error) {
	r, err := c.find(name)
	if err != nil {
		return Skill{}, err
	}
	return r.skill(), nil
}

func (c *Catalog) find(name string) (record, error) {
	s := c.current.Load()
	if s == nil {
		return record{}, fs.ErrClosed
	}
	if i, ok := s.index(name); ok {
		return s.records[i], nil
	}
	if s.approvals.Damaged {
		return record{}, &Error{c.plan.storeNotes(s.approvals)[0]}
	}
	if d, ok := s.leftOut[nameKey(name)]; ok {
		return record{}, &Error{d}
	}
	return record{}, fmt.Errorf("%q: %w", text.Clip(name), ErrNotFound)
}

// onSkill runs use in one operation, on the skill's entry as it is now.
func (c *Catalog) onSkill(ctx context.Context, name string, use func(op *scan.Op, r record, entry paths.Route) error) error {
	r, err := c.find(name)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	op := c.batch
	if op == nil {
		op, err = scan.Begin(ctx, c.plan.settings)
		if err != nil {
			return err
		}
		defer op.End()
	}
	// The way to the root is that of the last search, so route and policy agree.
	rel, _ := paths.Rel(r.Root.Found, r.Entry.Found)
	entry, err := op.Follow(r.Root, r.Root.Route, rel)
	if err != nil {
		return failure(r.Root, entry, r.File.Found, name, err)
	}
	if err := use(op, r, entry); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return nil
}

// Load reads a skill's SKILL.md afresh, under the same rules as discovery. It
// fails like [Catalog.Skill], or with an [*Error] if the file is now refused.
func (c *Catalog) Load(ctx context.Context, name string) (content Content, err error) {
	err = c.onSkill(ctx, name, func(op *scan.Op, r record, entry paths.Route) error {
		s, read, err := op.Load(r.Root, entry, r.FileName)
		if err := cmp.Or(err, r.checkPinned(s.Skill)); err != nil {
			return failure(r.Root, s.File, r.File.Found, name, err)
		}
		now := newRecord(r.src, &s)
		now.kept = r.kept
		content = now.content(read.Raw, read.Text, read.Body, c.plan.project)
		return nil
	})
	return content, err
}

// AllowOnce adds the canonical dir to the allowlist for the life of the
// catalog, from the next [Catalog.Refresh] on. It refuses what
// [trust.Store.Trust] would, and lifts no pin.
func (c *Catalog) AllowOnce(dir string) error {
	if err := trust.CheckDir(dir, c.plan.Home); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.once = append(c.once, dir)
	return nil
}

// Changes names the skills that a [Catalog.Refresh] found different. Each list
// is sorted.
type Changes struct{ Added, Changed, Removed []string }

// Refresh searches again. It notices new roots and approvals given or revoked
// by any process, and reads only the SKILL.md files that may have changed. On
// error the catalog stays as it was.
func (c *Catalog) Refresh(ctx context.Context) (Changes, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.current.Load()
	if before == nil {
		return Changes{}, fs.ErrClosed
	}
	after, err := c.plan.newSnapshot(ctx, c.once, before)
	if err != nil {
		return Changes{}, err
	}
	c.current.Store(after)
	return before.diff(after), nil
}

// ApprovalsChanged reports whether an approval or a pin may have changed since the latest search.
// It costs far less than [Catalog.Refresh].
func (c *Catalog) ApprovalsChanged() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := c.snapshot().approvals
	return readApprovals(c.plan.Store, c.once, last) != last
}
