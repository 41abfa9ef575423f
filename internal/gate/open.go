package gate

import (
	"bytes"
	"cmp"
	"io"
	"io/fs"
	"slices"
	"sync"

	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/internal/gate/internal/files"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs"
	"github.com/beneath/beneath/trust"
)

// An Item is a route with a grant. The grant is for a folder or for a file, so one
// to list opens nothing even if a file takes the folder's place.
type Item struct {
	paths.Route
	Info fs.FileInfo // once Stat has opened it

	folder, file files.Spot // the zero Spot opens nothing
	claims       []claim
}

// maxEnvNames is how many names like .env a route may take, and still have the
// folder of each examined. With more it counts as private.
const maxEnvNames = 64

// grant completes a request with what its route does not say, has it
// decided, and is the only maker of an Item that can be opened.
func (o *Op) grant(root *Root, r request) (Item, error) {
	r.envHolders = envHolders(r.Route)
	r.inCheckout = !root.IsHost() && (len(r.envHolders) > maxEnvNames || slices.ContainsFunc(r.envHolders, o.files.HoldsGit))
	g, refused := root.decide(r)
	it, at := Item{Route: r.Route, claims: g.claims}, files.Spot{Host: root.host, Anchor: g.anchor, Path: r.Real}
	switch {
	case refused != nil:
		return it, refused
	case r.purpose.lists():
		it.folder = at
	case r.Kind.IsRegular():
		it.file = at
	default:
		return it, securefs.ErrNotRegular
	}
	return it, nil
}

// Search returns leave to list a folder for skills.
func (o *Op) Search(root *Root, dir paths.Route) (Item, error) {
	return o.grant(root, request{Route: dir, purpose: search})
}

// Inspect returns leave to list or read what lies in a [Folder], a .env too. It is
// for callers that report on the bytes, and never hand out them or their digest.
func (o *Op) Inspect(root *Root, r paths.Route) (Item, error) {
	if r.Kind.IsDir() {
		return o.grant(root, request{Route: r, purpose: inspectDir})
	}
	return o.grant(root, request{Route: r, purpose: inspectFile})
}

// List returns the entries of a folder, apart from .git itself.
func (o *Op) List(it Item) ([]fs.DirEntry, error) { return o.files.List(it.folder) }

func (it Item) hasDigest(sum string) error {
	return meets(it.claims, it.Route, func(f trust.File) bool { return f.Digest == sum })
}

// ReadAll returns a file's bytes, which are the very bytes that any pin checked.
func (o *Op) ReadAll(it Item, limit int64) ([]byte, fs.FileInfo, error) {
	data, info, err := o.files.Read(it.file, limit)
	if err == nil {
		sum := sync.OnceValue(func() string { return digest.Of(data) })
		err = meets(it.claims, it.Route, func(f trust.File) bool { return f.Digest == sum() })
	}
	if err != nil {
		return nil, nil, err
	}
	return data, info, nil
}

// Open streams a file. A pinned one is read whole first, since only bytes that
// were hashed may be handed out.
func (o *Op) Open(it Item) (io.ReadCloser, fs.FileInfo, error) {
	if len(it.claims) == 0 {
		return o.files.Open(it.file)
	}
	data, info, err := o.ReadAll(it, o.ResourceSize)
	return inMemory{bytes.NewReader(data)}, info, err
}

type inMemory struct{ *bytes.Reader }

func (inMemory) Close() error { return nil }

// Stat sets the Info of what can be read as it is now, pins included.
func (o *Op) Stat(it Item) (_ Item, err error) {
	it.Info, err = o.files.Stat(cmp.Or(it.file, it.folder), it.Kind)
	if err != nil || len(it.claims) == 0 {
		return it, err
	}
	// A resized file is refused unread, so a pin costs no more than its own size,
	// and needs no budget.
	if err = meets(it.claims, it.Route, func(f trust.File) bool { return f.Size == it.Info.Size() }); err == nil {
		o.files.Exempt(it.file, it.Info.Size())
		_, err = o.Sum(it, io.Discard)
	}
	return it, err
}

// Equals reports whether a file is the one that a stored pin records.
func (o *Op) Equals(it Item, pinned trust.File) bool {
	it.claims = []claim{{File: pinned}}
	_, err := o.Stat(it)
	return err == nil
}

// Afford pays, from their Info, for hashing the files of one skill.
func (o *Op) Afford(items []Item) error {
	sizes := map[files.Spot]int64{}
	for _, it := range items {
		if len(it.claims) == 0 {
			sizes[it.file] = it.Info.Size()
		}
	}
	return o.files.Afford(sizes)
}

// Sum hashes a file that has been paid for, and copies it to scan the first time.
func (o *Op) Sum(it Item, scan io.Writer) (trust.File, error) {
	sum, err := o.files.Sum(it.file, scan)
	if err = cmp.Or(err, it.hasDigest(sum.Digest)); err != nil {
		return trust.File{}, err
	}
	return sum, nil
}
