package gate

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/budget"
	"github.com/beneath/beneath/internal/cache"
	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs"
)

// Settings are what stays the same from one operation to the next.
type Settings struct {
	Limits    budget.Limits // with defaults filled in
	FSOptions []securefs.Option
	Home      string // or "" if it is unknown
	Project   string // canonical, or ""

	// Floor, if set, is a canonical folder that no route leaves. Outside it only Git's files are looked at.
	Floor string

	// Reserve, if set, is asked before a file is read into memory, and may wait.
	Reserve func(size int64) error
}

// An Op is one operation: a search, a request or an audit. It has one budget, and looks up and
// hashes each file once. What it remembers is consulted only after a grant, so it never stands in
// for a decision. Only List, Afford, Stat and Sum are not for concurrent use.
type Op struct {
	*budget.Budget
	Checkouts checkout.Finder

	ctx      context.Context
	settings Settings
	noLinks  bool // the host's options forbid them
	disk     *diskFS
	resolver paths.Resolver
	hosts    cache.Map[*host, *paths.Resolver]
	infos    cache.Map[location, fs.FileInfo]
	sums     cache.Map[location, File]
	listed   map[location]listing
	entries  int                // in those folders
	paid     map[location]int64 // how much of each file may be hashed
}

// Begin starts an operation, which the caller must End.
func Begin(ctx context.Context, s Settings) (*Op, error) {
	asked, err := securefs.NewCanonicalSet(nil, s.FSOptions...)
	if err != nil {
		return nil, err
	}
	// NoSymlinks comes last, so that no option of the host's can undo it.
	opts := slices.Concat([]securefs.Option{securefs.MaxEntries(s.Limits.Entries)}, s.FSOptions)
	opts = append(opts, securefs.NoSymlinks())
	o := &Op{
		Budget: budget.New(s.Limits), Checkouts: checkout.Finder{Home: s.Home, Project: s.Project},
		ctx: ctx, settings: s, noLinks: !asked.FollowsLinks(),
		disk:   &diskFS{opts: opts, floor: s.Floor, held: map[string]*securefs.Root{}},
		listed: map[location]listing{}, paid: map[location]int64{},
	}
	o.resolver.Floor = s.Floor
	o.resolver.Look = func(path string) (paths.Entry, error) { return o.fs(nil).look(path) }
	if s.Floor != "" {
		err = o.disk.hold(s.Floor)
	}
	return o, err
}

// End releases the operation's descriptors.
func (o *Op) End() { o.disk.close() }

// Err returns the error of the operation's context.
func (o *Op) Err() error { return o.ctx.Err() }

// fs returns the file system for one call: the host's, or with nil the disk.
func (o *Op) fs(h *host) fileSystem {
	select {
	case <-o.ctx.Done():
		return failingFS{o.ctx.Err()}
	default:
	}
	if h != nil {
		return h
	}
	return o.disk
}

func (o *Op) resolverOf(h *host) *paths.Resolver {
	if h == nil {
		return &o.resolver
	}
	resolver, _ := o.hosts.Do(h, func() (*paths.Resolver, error) {
		look := func(path string) (paths.Entry, error) { return o.fs(h).look(path) }
		return &paths.Resolver{Floor: h.label, Look: look}, nil
	})
	return resolver
}

// opFacts answers the rules' questions during one operation.
type opFacts struct {
	*checkout.Finder
	op   *Op
	host *host
}

func (o *Op) facts(h *host) facts { return opFacts{&o.Checkouts, o, h} }

// mayBeSkill hands out none of the names that it lists.
func (f opFacts) mayBeSkill(dir string) bool {
	entries, err := f.op.list(location{f.host, dir, dir})
	if err != nil {
		return !paths.Absent(err)
	}
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return IsSkillFile(e.Name()) })
}

// Look examines one path on the disk, as a hint.
func (o *Op) Look(path string) (paths.Entry, error) { return o.resolver.Look(path) }

// Follow returns the route to a relative path, one name at a time.
func (o *Op) Follow(root *Root, route paths.Route, path string) (_ paths.Route, err error) {
	for name := range strings.SplitSeq(filepath.ToSlash(path), "/") {
		if name == "." {
			continue
		}
		route, err = o.resolverOf(root.host).Child(route, name)
		if err != nil {
			break
		}
	}
	return route, err
}

// Enter is Follow for an entry of a listing, which shows whether it is a link.
func (o *Op) Enter(root *Root, dir paths.Route, e fs.DirEntry) (paths.Route, error) {
	if paths.MaybeLink(e.Type()) {
		return o.Follow(root, dir, e.Name())
	}
	return dir.Step(e.Name(), e.Type()), nil
}
