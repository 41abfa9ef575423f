package skills

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"math"
	"path"
	"syscall"

	"github.com/beneath/beneath/internal/canon"
)

// Resources returns a skill's files as a file system. Names cannot climb out of
// the skill. A link appears as the file or folder that it leads to, and one that
// the rules refuse is left out of listings. Each call on it obeys the catalog's
// latest rules. To walk it within the limits, use [Catalog.Files].
func (c *Catalog) Resources(name string) (fs.FS, error) {
	if _, err := c.find(name); err != nil {
		return nil, err
	}
	return resourceFS{c, name}, nil
}

type resourceFS struct {
	catalog *Catalog
	skill   string
}

func pathError(name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: "open", Path: name, Err: canon.Cause(err)}
}

func (r resourceFS) ReadFile(name string) ([]byte, error) {
	data, err := r.catalog.ReadFile(context.Background(), r.skill, name)
	return data, pathError(name, err)
}

func (r resourceFS) Open(name string) (f fs.File, err error) {
	ctx := context.Background()
	err = r.catalog.inView(ctx, r.skill, name, func(v *view) error {
		it, err := v.lookup(name)
		if err != nil {
			return err
		}
		if it.info.IsDir() {
			f, err = v.openDir(ctx, path.Base(name), it)
		} else {
			f, err = v.openFile(path.Base(name), it)
		}
		return err
	})
	return f, pathError(name, err)
}

// openFile streams a file, unless it is pinned: then only the bytes that were
// hashed may be handed out.
func (v *view) openFile(name string, it item) (fs.File, error) {
	if claims, refusal := v.approvals.claims(it.place); len(claims) > 0 || refusal != nil {
		data, info, err := v.approvals.readWhole(it.tree, it.place, v.opts.Limits.ResourceSize)
		if err != nil {
			return nil, err
		}
		return &resourceFile{io.NopCloser(nil), bytes.NewReader(data), renamed{info, name}}, nil
	}
	f, info, err := openRegular(it.tree, it.place, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	content, ok := f.(io.ReadSeeker)
	if !ok { // only in the host's own file system, which has no links to rename
		return f, nil
	}
	return &resourceFile{f, content, renamed{info, name}}, nil
}

func (v *view) openDir(ctx context.Context, name string, it item) (fs.File, error) {
	dir := &resourceDir{info: renamed{it.info, name}}
	_, err := v.children(ctx, it, func(name string, it item, refusal *Error) error {
		if refusal == nil {
			dir.entries = append(dir.entries, fs.FileInfoToDirEntry(renamed{it.info, name}))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return dir, nil
}

// renamed describes a link's target under the link's name.
type renamed struct {
	fs.FileInfo
	name string
}

func (r renamed) Name() string { return r.name }

type resourceFile struct {
	io.Closer
	io.ReadSeeker
	info fs.FileInfo
}

func (f *resourceFile) Stat() (fs.FileInfo, error) { return f.info, nil }

type resourceDir struct {
	info    fs.FileInfo
	entries []fs.DirEntry
}

func (d *resourceDir) Stat() (fs.FileInfo, error) { return d.info, nil }
func (d *resourceDir) Close() error               { return nil }

func (d *resourceDir) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: d.info.Name(), Err: syscall.EISDIR}
}

func (d *resourceDir) ReadDir(n int) ([]fs.DirEntry, error) {
	if n > 0 && len(d.entries) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(d.entries) {
		n = len(d.entries)
	}
	batch := d.entries[:n:n]
	d.entries = d.entries[n:]
	return batch, nil
}
