// Package budget holds the limits on what untrusted files may cost, and counts
// the work and the memory that one operation has spent. It can only refuse.
package budget

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync/atomic"

	"github.com/beneath/beneath/securefs"
)

// Limits bound one file, skill or root. skills.Limits documents most of them.
type Limits struct {
	ResourceSize    int64
	SkillSize       int64
	FrontmatterSize int
	Depth           int
	Entries         int
	Files           int
	PathNames       int64
	HashedSize      int64

	Levels, PathLength int // of a path within a skill
}

// The fixed limits.
const (
	// MaxEntries is how many directory entries one operation may list.
	MaxEntries = 5_000_000

	// MaxSkillSize and MaxFrontmatter are the defaults for a SKILL.md.
	MaxSkillSize   = 10 << 20
	MaxFrontmatter = 64 << 10

	skillsPerOperation = 16 // an operation may spend as much as this many skills

	// SmallHead bytes hold nearly every real frontmatter. One of that size that takes
	// no more than freeFootprint of memory always loads, so that no flood of large
	// ones can hide an ordinary skill.
	SmallHead     = 2 << 10
	freeFootprint = 4 << 10
)

// WithDefaults fills in each limit that is zero.
func (l Limits) WithDefaults() (Limits, error) {
	if min(l.ResourceSize, l.SkillSize, l.PathNames, l.HashedSize) < 0 || min(l.FrontmatterSize, l.Depth, l.Entries, l.Files) < 0 {
		return l, errors.New("a limit is negative")
	}
	return Limits{
		ResourceSize:    cmp.Or(l.ResourceSize, 64<<20),
		SkillSize:       cmp.Or(l.SkillSize, MaxSkillSize),
		FrontmatterSize: cmp.Or(l.FrontmatterSize, MaxFrontmatter),
		Depth:           cmp.Or(l.Depth, 6),
		Entries:         cmp.Or(l.Entries, 200_000),
		Files:           cmp.Or(l.Files, 10_000),
		PathNames:       cmp.Or(l.PathNames, 4<<20),
		HashedSize:      cmp.Or(l.HashedSize, 512<<20),
		Levels:          64,
		PathLength:      4096,
	}, nil
}

// Defaults returns the default limits.
func Defaults() Limits {
	l, _ := Limits{}.WithDefaults() // none is negative
	return l
}

// Exceeded is the error for what has passed a limit.
func Exceeded[N ~int | ~int64](what string, limit N, unit string) error {
	return fmt.Errorf("%s is %w: the limit is %d %s", what, securefs.ErrTooLarge, limit, unit)
}

// ErrSpent is in the error for a limit of the whole operation.
var ErrSpent = errors.New("in one operation")

// ErrPath is in the error for a path that is too long.
var ErrPath = errors.New("within a skill")

// CheckPath refuses a path within a skill, with forward slashes, that is too long.
func (l Limits) CheckPath(name string) error {
	switch {
	case len(name) > l.PathLength:
		return fmt.Errorf("%w %w", Exceeded("its path", l.PathLength, "bytes"), ErrPath)
	case strings.Count(name, "/") >= l.Levels:
		return fmt.Errorf("%w %w", Exceeded("its path", l.Levels, "levels"), ErrPath)
	}
	return nil
}

// Bytes is a total that cannot overflow, since a sparse file can claim any size.
type Bytes int64

// Add raises b by n, if that is positive.
func (b *Bytes) Add(n int64) { *b += min(Bytes(max(n, 0)), math.MaxInt64-*b) }

func perOperation(limit int64) int64 {
	return min(limit, math.MaxInt64/skillsPerOperation) * skillsPerOperation
}

// A Cost is a kind of thing that takes work, or bytes of memory.
type Cost struct {
	memory bool
	unit   string
	limit  func(Limits) int64 // how many would use up the operation's work, or its memory
}

func fixed(limit int64) func(Limits) int64 { return func(Limits) int64 { return limit } }

// The costs.
var (
	Entries = &Cost{false, "directory entries", func(l Limits) int64 { return int64(max(MaxEntries, l.Entries)) }}
	Repeats = &Cost{false, "directory entries reached again through links", fixed(500_000)}
	hashing = &Cost{false, "bytes to hash", func(l Limits) int64 { return perOperation(l.HashedSize) }}

	Names       = &Cost{true, "bytes of path names", func(l Limits) int64 { return perOperation(l.PathNames) }}
	Settings    = &Cost{true, "bytes of memory for server and settings files", fixed(64 << 20)}
	frontmatter = &Cost{true, "bytes of large frontmatter", fixed(8 << 20)}
)

// A Budget is the work and the memory that one operation has spent. It is safe for concurrent use.
type Budget struct {
	Limits
	work, memory meter
}

// A meter counts in parts of whole, so that costs of different kinds add up.
type meter struct {
	used   atomic.Int64
	usedUp atomic.Pointer[Cost] // by which
}

const whole = 1 << 50

// New returns a budget of which nothing is spent.
func New(limits Limits) *Budget { return &Budget{Limits: limits} }

func (b *Budget) share(c *Cost, n int64) int64 {
	return int64(min(float64(n)/float64(c.limit(b.Limits)), 2) * whole)
}

func (b *Budget) spent(c *Cost) error {
	return fmt.Errorf("%w %w", Exceeded("the whole", c.limit(b.Limits), c.unit), ErrSpent)
}

// Spend pays for n of a cost. Once it has failed, it fails for every cost of the same meter.
func (b *Budget) Spend(c *Cost, n int) error {
	m := &b.work
	if c.memory {
		m = &b.memory
	}
	if m.usedUp.Load() == nil && m.used.Add(b.share(c, int64(n))) > whole {
		m.usedUp.CompareAndSwap(nil, c)
	}
	if cause := m.usedUp.Load(); cause != nil {
		return b.spent(cause)
	}
	return nil
}

// SpendHashing pays for a skill whose files hold all bytes, unpaid of them new to
// the operation. A skill that is refused costs nothing.
func (b *Budget) SpendHashing(all, unpaid Bytes) error {
	if all > Bytes(b.HashedSize) {
		return Exceeded("the folder", b.HashedSize, hashing.unit)
	}
	share := b.share(hashing, int64(unpaid))
	if b.work.used.Add(share) > whole {
		b.work.used.Add(-share)
		return b.spent(hashing)
	}
	return nil
}

// SpendFrontmatter pays for keeping a frontmatter that takes size bytes of memory.
func (b *Budget) SpendFrontmatter(size int) error {
	if size <= freeFootprint {
		return nil
	}
	return b.Spend(frontmatter, size-freeFootprint)
}

// FrontmatterLimit returns the largest frontmatter that may still be parsed. With
// a limit that is lower than FrontmatterSize it returns the reason.
func (b *Budget) FrontmatterLimit() (int, error) {
	if cause := b.memory.usedUp.Load(); cause != nil {
		return min(SmallHead, b.FrontmatterSize), b.spent(cause)
	}
	return b.FrontmatterSize, nil
}
