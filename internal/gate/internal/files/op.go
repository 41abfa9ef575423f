// Package files is the gate's way to the file system, and only the gate can import
// it. It knows no rules. It opens the path that it is given from the anchor that it
// is given, follows no link, and checks type and size on the descriptor.
package files

import (
	"context"
	"io/fs"
	"slices"
	"time"

	"github.com/beneath/beneath/internal/budget"
	"github.com/beneath/beneath/internal/cache"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs"
	"github.com/beneath/beneath/trust"
)

// Settings are what stays the same from one operation to the next.
type Settings struct {
	Limits    budget.Limits // with defaults filled in
	FSOptions []securefs.Option
	Floor     string // if set, a canonical folder outside which nothing is even looked at
}

// A Spot is a file, and the way in which it is opened.
type Spot struct {
	Host         *Host // nil for the disk
	Anchor, Path string
}

// An Op is one operation: a search, a request or an audit. It has one budget, and
// looks up, parses and hashes each file once. Only List, Afford and Sum are not
// for concurrent use.
type Op struct {
	*budget.Budget
	Disk    paths.Resolver
	NoLinks bool   // the host's options forbid them
	Heads   *Heads // of this operation
	Last    *Heads // of an earlier one, or nil

	ctx       context.Context
	caller    caller
	start     time.Time
	disk      *diskFS
	hosts     cache.Map[*Host, *paths.Resolver]
	infos     cache.Map[Spot, fs.FileInfo]
	sums      cache.Map[Spot, trust.File]
	checkouts cache.Map[string, bool]
	listed    map[Spot][]fs.DirEntry // nil if the listing was not kept
	paid      map[Spot]int64         // how much of each file may be hashed
}

// A caller is what a context says about the operations under it.
type caller struct {
	before  func()
	reserve func(size int64) error
	shared  map[*Settings]*Op // nil unless they are all one
}

type callerKey struct{}

func callerOf(ctx context.Context) caller {
	c, _ := ctx.Value(callerKey{}).(caller)
	return c
}

// Intercept is described at gate.Intercept.
func Intercept(ctx context.Context, before func()) context.Context {
	c := callerOf(ctx)
	c.before = before
	return context.WithValue(ctx, callerKey{}, c)
}

// OneRequest is described at gate.OneRequest.
func OneRequest(ctx context.Context, reserve func(size int64) error) (_ context.Context, end func()) {
	c := callerOf(ctx)
	c.reserve, c.shared = reserve, map[*Settings]*Op{}
	return context.WithValue(ctx, callerKey{}, c), func() {
		for _, o := range c.shared {
			o.disk.close()
		}
	}
}

// Begin starts an operation, or joins that of the context's request.
func Begin(ctx context.Context, s *Settings) (*Op, error) {
	c := callerOf(ctx)
	if o := c.shared[s]; o != nil {
		return o, nil
	}
	asked, err := securefs.NewCanonicalSet(nil, s.FSOptions...)
	if err != nil {
		return nil, err
	}
	// NoSymlinks comes last, so that no option of the host's can undo it.
	opts := slices.Concat([]securefs.Option{securefs.MaxEntries(s.Limits.Entries)}, s.FSOptions, []securefs.Option{securefs.NoSymlinks()})
	o := &Op{
		Budget: budget.New(s.Limits), NoLinks: !asked.FollowsLinks(), Heads: new(Heads), ctx: ctx, caller: c, start: time.Now(),
		disk: &diskFS{opts: opts, floor: s.Floor, held: map[string]*securefs.Root{}}, listed: map[Spot][]fs.DirEntry{}, paid: map[Spot]int64{},
	}
	o.Disk.Floor, o.Disk.Look = s.Floor, func(path string) (paths.Entry, error) { return o.fs(nil).look(path) }
	if s.Floor != "" {
		err = o.disk.hold(s.Floor)
	}
	if c.shared != nil {
		c.shared[s] = o
	}
	return o, err
}

// End releases the operation's descriptors, unless they are its request's.
func (o *Op) End() {
	if o.caller.shared == nil {
		o.disk.close()
	}
}

// Err returns the error of the operation's context.
func (o *Op) Err() error { return o.ctx.Err() }

// fs returns the file system for one call.
func (o *Op) fs(host *Host) fileSystem {
	if o.caller.before != nil {
		o.caller.before()
	}
	if host != nil {
		return host
	}
	return o.disk
}

// Resolver returns the resolver for the host's files, or with nil for the disk.
func (o *Op) Resolver(host *Host) *paths.Resolver {
	if host == nil {
		return &o.Disk
	}
	resolver, _ := o.hosts.Do(host, func() (*paths.Resolver, error) {
		return &paths.Resolver{Floor: host.Label, Look: func(path string) (paths.Entry, error) { return o.fs(host).look(path) }}, nil
	})
	return resolver
}
