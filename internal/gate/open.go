package gate

import (
	"bytes"
	"cmp"
	"io"
	"io/fs"
	"math"
	"sync"

	"github.com/beneath/beneath/internal/cache"
	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs"
)

// An Item is a route with a grant. The grant is for a folder or for a file, so one to list opens
// nothing even if a file takes the folder's place.
type Item struct {
	paths.Route
	Info fs.FileInfo // once Stat has opened it

	folder, file location
	claims       []claim
}

func (o *Op) decision(root *Root, r request) *decision {
	return &decision{request: r, policy: root.policy, root: root, disk: o.facts(root.host)}
}

// grant has a request decided, and is the only maker of an Item that can be opened.
func (o *Op) grant(root *Root, r request) (Item, error) {
	g, refused := o.decision(root, r).decide()
	it := Item{Route: r.Route, claims: g.claims}
	at := location{root.host, g.anchor, r.Real}
	switch {
	case refused != nil:
		return it, refused
	case r.lists():
		it.folder = at
	case r.Kind.IsRegular():
		it.file = at
	default:
		return it, securefs.ErrNotRegular
	}
	return it, nil
}

// Search allows listing a folder for skills.
func (o *Op) Search(root *Root, dir paths.Route) (Item, error) {
	return o.grant(root, request{Route: dir, purpose: search})
}

// List returns the entries of a folder, apart from .git itself.
func (o *Op) List(it Item) ([]fs.DirEntry, error) { return o.list(it.folder) }

// Pinned reports whether a pin binds the file.
func (it Item) Pinned() bool { return len(it.claims) > 0 }

// Pins returns the digest of each pin that binds the file.
func (it Item) Pins() (digests []string) {
	for _, c := range it.claims {
		digests = append(digests, c.pin)
	}
	return digests
}

// A Key is equal for two items if reading them gives the same answer.
type Key struct {
	file   location
	claims string
}

// Key returns the key under which to remember what was made of a file.
func (it Item) Key() Key {
	key := Key{file: it.file}
	for _, c := range it.claims {
		key.claims += c.dir + "\x00" + c.Path + "\x00" + c.Digest + "\x00"
	}
	return key
}

// Unchanged reports whether a file that no pin binds still has a stamp. The look goes by path, and
// grants nothing: a match only keeps what an earlier confined read of that very file gave.
func (o *Op) Unchanged(it Item, stamp cache.Stamp) bool {
	now, err := o.fs(it.file.host).look(it.file.path)
	return err == nil && !it.Pinned() && cache.StampOf(now.Info) == stamp
}

func (it Item) hasDigest(sum string) error {
	return meets(it.claims, it.Route, func(f File) bool { return f.Digest == sum })
}

// ReadAll returns a file's bytes, which are the very bytes that any pin checked.
func (o *Op) ReadAll(it Item, limit int64) ([]byte, fs.FileInfo, error) {
	data, info, err := o.read(it.file, limit)
	if err == nil {
		sum := sync.OnceValue(func() string { return digest.Of(data) })
		err = meets(it.claims, it.Route, func(f File) bool { return f.Digest == sum() })
	}
	if err != nil {
		return nil, nil, err
	}
	return data, info, nil
}

// ReadHead fills buf from the start of a file. It refuses a pinned one, which only its whole content can prove.
func (o *Op) ReadHead(it Item, buf []byte) (int, fs.FileInfo, error) {
	if it.Pinned() {
		return 0, nil, fs.ErrInvalid
	}
	return o.head(it.file, buf)
}

// Open streams a file. A pinned one is read whole first, since only bytes that
// were hashed may be handed out.
func (o *Op) Open(it Item) (io.ReadCloser, fs.FileInfo, error) {
	if !it.Pinned() {
		return o.open(it.file, math.MaxInt64)
	}
	data, info, err := o.ReadAll(it, o.ResourceSize)
	return inMemory{bytes.NewReader(data)}, info, err
}

type inMemory struct{ *bytes.Reader }

func (inMemory) Close() error { return nil }

// Stat sets the Info of what can be read as it is now, pins included.
func (o *Op) Stat(it Item) (_ Item, err error) {
	it.Info, err = o.stat(cmp.Or(it.file, it.folder), it.Kind)
	if err != nil || !it.Pinned() {
		return it, err
	}
	// A resized file is refused unread, so a pin costs no more than its own size,
	// and needs no budget.
	err = meets(it.claims, it.Route, func(f File) bool { return f.Size == it.Info.Size() })
	if err == nil {
		o.paid[it.file] = it.Info.Size()
		_, err = o.Sum(it, io.Discard)
	}
	return it, err
}

// Equals reports whether a file is the one that a stored pin records.
func (o *Op) Equals(it Item, pinned File) bool {
	it.claims = []claim{{File: pinned}}
	_, err := o.Stat(it)
	return err == nil
}

// Afford pays, from their Info, for hashing the files of one skill.
func (o *Op) Afford(items []Item) error {
	sizes := map[location]int64{}
	for _, it := range items {
		if !it.Pinned() {
			sizes[it.file] = it.Info.Size()
		}
	}
	return o.afford(sizes)
}

// Sum hashes a file that has been paid for, and copies it to scan the first time.
func (o *Op) Sum(it Item, scan io.Writer) (File, error) {
	sum, err := o.sum(it.file, scan)
	if err = cmp.Or(err, it.hasDigest(sum.Digest)); err != nil {
		return File{}, err
	}
	return sum, nil
}
