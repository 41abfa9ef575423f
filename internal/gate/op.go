package gate

import (
	"context"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/beneath/beneath/internal/budget"
	"github.com/beneath/beneath/internal/cache"
	"github.com/beneath/beneath/internal/gate/internal/files"
	"github.com/beneath/beneath/internal/paths"
)

type (
	// Settings are what stays the same from one operation to the next.
	Settings = files.Settings
	// Heads is the frontmatter that one operation has parsed.
	Heads = files.Heads
)

// An Op is one operation: a search, a request or an audit. What it remembers is
// consulted only after a grant, so it never stands in for a decision.
type Op struct {
	*budget.Budget
	files   *files.Op
	servers cache.Map[files.Spot, ServerFile]
}

// Begin starts an operation, which the caller must End.
func Begin(ctx context.Context, s *Settings) (*Op, error) {
	op, err := files.Begin(ctx, s)
	if err != nil {
		return nil, err
	}
	return &Op{Budget: op.Budget, files: op}, nil
}

// Intercept makes the gate call before ahead of each call of its file system. A
// test can so change the tree at every point of an operation in turn.
func Intercept(ctx context.Context, before func()) context.Context {
	return files.Intercept(ctx, before)
}

// OneRequest makes all calls under the returned context one operation, until end
// is called. reserve is asked before a file is read into memory, and may wait.
func OneRequest(ctx context.Context, reserve func(size int64) error) (_ context.Context, end func()) {
	return files.OneRequest(ctx, reserve)
}

// End releases the operation's descriptors.
func (o *Op) End() { o.files.End() }

// Err returns the error of the operation's context.
func (o *Op) Err() error { return o.files.Err() }

// Resume reuses the heads of unchanged files, and returns this operation's own.
func (o *Op) Resume(last *Heads) *Heads {
	o.files.Last = last
	o.files.Heads.SizeLike(last)
	return o.files.Heads
}

// Look examines one path on the disk, as a hint.
func (o *Op) Look(path string) (paths.Entry, error) { return o.files.Disk.Look(path) }

// Follow returns the route to a relative path, one name at a time.
func (o *Op) Follow(root *Root, route paths.Route, path string) (_ paths.Route, err error) {
	for name := range strings.SplitSeq(filepath.ToSlash(path), "/") {
		if name == "." {
			continue
		}
		if route, err = o.files.Resolver(root.host).Child(route, name); err != nil {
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
