package gate

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"slices"
	"sync"

	"github.com/beneath/beneath/internal/budget"
	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/securefs"
)

// This file knows no rules. It opens the path that it is given from the anchor that it is given,
// follows no link, and checks type and size on the descriptor.

// A location is a file, and the way in which it is opened. The zero value opens nothing.
type location struct {
	host         *host // nil for the disk
	anchor, path string
}

// A listing is what an operation remembers of a folder.
type listing struct {
	entries []fs.DirEntry // nil if they were not kept
	times   int
}

const (
	// keptEntries is how many entries an operation keeps of folders that it has listed only once.
	// A folder that is listed again is always kept.
	keptEntries = 100_000
	// plainListings is how often an audit lists a folder that no link leads to.
	plainListings = 3
)

// list returns the entries of a folder, apart from .git itself.
func (o *Op) list(at location) (entries []fs.DirEntry, err error) {
	if err := cmp.Or(o.Err(), o.Spend(budget.Entries, 0)); err != nil {
		return nil, err
	}
	was := o.listed[at]
	entries = was.entries
	if entries == nil {
		entries, err = o.fs(at.host).list(at.anchor, at.path)
		if err != nil {
			return nil, err
		}
		entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".git" })
	}
	now := listing{times: was.times + 1}
	if was.times > 0 || o.entries < keptEntries {
		now.entries = entries
	}
	o.listed[at] = now
	switch {
	case now.times == 1:
		o.entries += len(entries)
		err = o.Spend(budget.Entries, len(entries))
	case now.times > plainListings:
		err = o.Spend(budget.Repeats, len(entries))
	}
	return entries, err
}

// Listed returns how many distinct directory entries the operation has seen.
func (o *Op) Listed() int { return o.entries }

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

// open opens a regular file of at most limit bytes.
func (o *Op) open(at location, limit int64) (fs.File, fs.FileInfo, error) {
	f, info, err := openAs(0, o.fs(at.host), at.anchor, at.path)
	if err == nil && info.Size() > limit {
		f.Close()
		return nil, nil, budget.Exceeded("the file", limit, "bytes")
	}
	return f, info, err
}

// head fills buf from the start of a regular file, or as far as the file goes.
func (o *Op) head(at location, buf []byte) (int, fs.FileInfo, error) {
	fsys := o.fs(at.host)
	if root := o.disk.root(at.anchor); root != nil && fsys == o.disk {
		return root.ReadHead(relative(at.anchor, at.path), buf)
	}
	f, info, err := openAs(0, fsys, at.anchor, at.path)
	if err != nil {
		return 0, nil, err
	}
	defer f.Close()
	n, err := io.ReadFull(f, buf)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return n, info, err
}

// stat describes a regular file, or with fs.ModeDir a folder. It opens it, so that
// whatever would refuse a read refuses this too.
func (o *Op) stat(at location, kind fs.FileMode) (fs.FileInfo, error) {
	return o.infos.Do(at, func() (fs.FileInfo, error) {
		f, info, err := openAs(kind, o.fs(at.host), at.anchor, at.path)
		if err == nil {
			f.Close()
		}
		return info, err
	})
}

// read returns the whole of a regular file of at most limit bytes.
func (o *Op) read(at location, limit int64) ([]byte, fs.FileInfo, error) {
	f, info, err := o.open(at, limit)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	if reserve := o.settings.Reserve; reserve != nil {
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
	b.read += int64(n)
	if b.read > b.limit {
		return 0, budget.Exceeded("the growing file", b.limit, "bytes")
	}
	return n, err
}

// afford pays for hashing the files of one skill, given by their sizes.
func (o *Op) afford(sizes map[location]int64) error {
	var all, unpaid budget.Bytes
	for at, size := range sizes {
		all.Add(size)
		unpaid.Add(size - o.paid[at])
	}
	if err := o.SpendHashing(all, unpaid); err != nil {
		return err
	}
	for at, size := range sizes {
		o.paid[at] = size
	}
	return nil
}

const copySize = 64 << 10

var copyBuffers = sync.Pool{New: func() any { return new([copySize]byte) }}

// sum hashes a file, and copies it to scan if this is the first time. It refuses a
// file that is larger than what was paid for.
func (o *Op) sum(at location, scan io.Writer) (File, error) {
	return o.sums.Do(at, func() (File, error) {
		f, _, err := o.open(at, o.paid[at])
		if err != nil {
			return File{}, err
		}
		defer f.Close()
		buf := copyBuffers.Get().(*[copySize]byte)
		defer copyBuffers.Put(buf)
		hash := digest.New()
		size, err := io.CopyBuffer(io.MultiWriter(hash, scan), &bounded{o, f, o.paid[at], 0}, buf[:])
		return File{Size: size, Digest: hash.String()}, err
	})
}
