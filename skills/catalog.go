package skills

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/beneath/beneath/internal/frontmatter"
	"github.com/beneath/beneath/trust"
)

// A Catalog is the skills that were found, by name. It keeps no bodies and no
// descriptors, and is safe for concurrent use.
type Catalog struct {
	opts    Options
	current atomic.Pointer[snapshot] // nil once closed

	mu   sync.Mutex // held while refreshing
	once []string
}

// Discover searches the roots. A skill that cannot be used becomes a diagnostic
// and never hides another; the error is for bad options or a cancelled ctx.
func Discover(ctx context.Context, opts Options) (*Catalog, error) {
	opts, err := opts.normalized()
	if err != nil {
		return nil, err
	}
	c := &Catalog{opts: opts}
	first, err := newSnapshot(ctx, &c.opts, nil, new(snapshot))
	if err != nil {
		return nil, err
	}
	c.current.Store(first)
	return c, nil
}

// Validate searches like [Discover] and checks each skill strictly against the
// Agent Skills specification. It returns how many load, and every finding.
func Validate(ctx context.Context, opts Options) (checked int, findings []Diagnostic, err error) {
	if opts, err = opts.normalized(); err != nil {
		return 0, nil, err
	}
	records, found, err := search(ctx, &opts, nil, new(snapshot))
	if err != nil {
		return 0, nil, err
	}
	findings = found.notes
	for _, r := range records {
		for _, d := range r.check(true) {
			d.Severity = SeverityError
			findings = append(findings, d)
		}
	}
	return len(records), tidy(findings), nil
}

// Close ends the use of the catalog. Later reads fail with [fs.ErrClosed].
func (c *Catalog) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current.Store(nil)
	return nil
}

func (c *Catalog) snapshot() *snapshot { return cmp.Or(c.current.Load(), new(snapshot)) }

// Skills returns the skills, sorted by name.
func (c *Catalog) Skills() []Skill {
	records := c.snapshot().records
	skills := make([]Skill, len(records))
	for i, r := range records {
		skills[i] = r.skill(r.head.doc)
	}
	return skills
}

// Diagnostics returns what the latest search left out or read leniently.
func (c *Catalog) Diagnostics() []Diagnostic { return slices.Clone(c.snapshot().notes) }

// Skill returns one skill. If name is that of a skill that was left out, such
// as one that needs approval, the error is an [*Error] that says why.
// Otherwise it matches [ErrNotFound].
func (c *Catalog) Skill(name string) (Skill, error) {
	r, err := c.find(name)
	if err != nil {
		return Skill{}, err
	}
	return r.skill(r.head.doc), nil
}

func (c *Catalog) find(name string) (*record, error) {
	s := c.current.Load()
	if s == nil {
		return nil, fs.ErrClosed
	}
	if i, ok := s.index(name); ok {
		return s.records[i], nil
	}
	if d, ok := s.leftOut[name]; ok {
		return nil, &Error{d}
	}
	return nil, fmt.Errorf("%q: %w", name, ErrNotFound)
}

// Load reads a skill's SKILL.md afresh, under the same rules as discovery. It
// fails like [Catalog.Skill], or with an [*Error] if the file is now refused.
func (c *Catalog) Load(ctx context.Context, name string) (Content, error) {
	r, err := c.find(name)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return Content{}, err
	}
	z := r.zone
	var raw []byte
	_, err = z.reach(placeAt(r.path), z.skill, func(t tree, p place) (err error) {
		raw, _, err = z.approvals.readWhole(t, p, z.opts.Limits.SkillSize)
		return err
	})
	if err != nil {
		return Content{}, r.failure(r.path, err)
	}
	doc, text, body, err := frontmatter.Read(raw, true, z.opts.Limits.FrontmatterSize)
	if err != nil {
		return Content{}, r.failure(r.path, invalid(r.path, err))
	}
	return Content{Skill: r.skill(doc), Raw: raw, Text: text, Body: body}, nil
}

// AllowOnce adds the canonical dir to the allowlist for the life of the
// catalog, from the next [Catalog.Refresh] on. It refuses what
// [trust.Store.Trust] would, and lifts no pin.
func (c *Catalog) AllowOnce(dir string) error {
	if err := trust.CheckDir(dir, c.opts.Home); err != nil {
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
	after, err := newSnapshot(ctx, &c.opts, c.once, before)
	if err != nil {
		return Changes{}, err
	}
	c.current.Store(after)
	return before.diff(after), nil
}
