package files

import (
	"bytes"
	"cmp"
	"io"
	"io/fs"
	"math"
	"slices"
	"sync"

	"github.com/beneath/beneath/internal/budget"
	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs"
	"github.com/beneath/beneath/trust"
)

// keptEntries is how many entries an operation keeps of folders that it has listed
// only once. A folder that links lead to again is always kept.
const keptEntries = 100_000

// List returns the entries of a folder, apart from .git itself.
func (o *Op) List(at Spot) (entries []fs.DirEntry, err error) {
	entries, again := o.listed[at]
	if err = cmp.Or(o.Err(), o.SpendEntries(0, again)); err != nil {
		return nil, err
	}
	if entries == nil {
		if entries, err = o.fs(at.Host).list(at.Anchor, at.Path); err != nil {
			return nil, err
		}
		entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".git" })
	}
	o.listed[at] = nil
	if again || o.Listed() < keptEntries {
		o.listed[at] = entries
	}
	return entries, o.SpendEntries(len(entries), again)
}

// HoldsGit reports whether dir may hold a .git. An anchor that is held open may have
// been moved since, and is still read from, so each is asked as well as the path.
func (o *Op) HoldsGit(dir string) bool {
	holds, _ := o.checkouts.Do(dir, func() (bool, error) {
		git := paths.Join(dir, ".git")
		_, err := o.Disk.Look(git)
		return !paths.Absent(err) || o.disk.inHeld(git), nil
	})
	return holds
}

// openAs opens a file and checks its type: 0 for a regular one, or fs.ModeDir.
func openAs(kind fs.FileMode, fsys fileSystem, anchor, path string) (fs.File, fs.FileInfo, error) {
	if anchor == "" { // the grant was for a folder
		return nil, nil, securefs.ErrNotRegular
	}
	f, err := fsys.open(anchor, path)
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err == nil && info.Mode().Type() != kind {
		err = securefs.ErrNotRegular
	}
	if err != nil {
		f.Close()
		return nil, nil, err
	}
	return f, info, nil
}

// Open opens a regular file of any size.
func (o *Op) Open(at Spot) (fs.File, fs.FileInfo, error) { return o.open(at, math.MaxInt64) }

func (o *Op) open(at Spot, limit int64) (fs.File, fs.FileInfo, error) {
	f, info, err := openAs(0, o.fs(at.Host), at.Anchor, at.Path)
	if err == nil && info.Size() > limit {
		f.Close()
		return nil, nil, budget.Exceeded("the file", limit, "bytes")
	}
	return f, info, err
}

// Stat describes a regular file, or with fs.ModeDir a folder. It opens it, so that
// whatever would refuse a read refuses this too.
func (o *Op) Stat(at Spot, kind fs.FileMode) (fs.FileInfo, error) {
	return o.infos.Do(at, func() (fs.FileInfo, error) {
		f, info, err := openAs(kind, o.fs(at.Host), at.Anchor, at.Path)
		if err == nil {
			f.Close()
		}
		return info, err
	})
}

// Read returns the whole of a regular file of at most limit bytes.
func (o *Op) Read(at Spot, limit int64) ([]byte, fs.FileInfo, error) {
	f, info, err := o.open(at, limit)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	if reserve := o.caller.reserve; reserve != nil {
		if err := reserve(info.Size()); err != nil {
			return nil, nil, err
		}
	}
	buf := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err = buf.ReadFrom(&bounded{o, f, limit, 0}); err != nil {
		return nil, nil, err
	}
	return buf.Bytes(), info, nil
}

// bounded holds a file that grows to its limit too, and heeds a cancellation.
type bounded struct {
	op          *Op
	r           io.Reader
	limit, read int64
}

func (b *bounded) Read(p []byte) (int, error) {
	if err := b.op.Err(); err != nil {
		return 0, err
	}
	n, err := b.r.Read(p)
	if b.read += int64(n); b.read > b.limit {
		return 0, budget.Exceeded("the growing file", b.limit, "bytes")
	}
	return n, err
}

// Afford pays for hashing the files of one skill, given by their sizes.
func (o *Op) Afford(sizes map[Spot]int64) error {
	var all, unpaid budget.Bytes
	for at, size := range sizes {
		all.Add(size)
		unpaid.Add(size - o.paid[at])
	}
	if err := o.SpendHashing(all, unpaid); err != nil {
		return err
	}
	for at, size := range sizes {
		o.Exempt(at, size)
	}
	return nil
}

// Exempt lets size bytes of a file be hashed free of the budget.
func (o *Op) Exempt(at Spot, size int64) { o.paid[at] = size }

const copySize = 64 << 10

var copyBuffers = sync.Pool{New: func() any { return new([copySize]byte) }}

// Sum hashes a file, and copies it to scan if this is the first time. It refuses a
// file that is larger than what was paid for.
func (o *Op) Sum(at Spot, scan io.Writer) (trust.File, error) {
	return o.sums.Do(at, func() (trust.File, error) {
		f, _, err := o.open(at, o.paid[at])
		if err != nil {
			return trust.File{}, err
		}
		defer f.Close()
		buf := copyBuffers.Get().(*[copySize]byte)
		defer copyBuffers.Put(buf)
		hash := digest.New()
		size, err := io.CopyBuffer(io.MultiWriter(hash, scan), &bounded{o, f, o.paid[at], 0}, buf[:])
		return trust.File{Size: size, Digest: hash.String()}, err
	})
}
