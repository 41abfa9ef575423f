package skills

import (
	"context"
	"io"
	"io/fs"
	"path"
	"syscall"

	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/scan"
)

// Resources returns a skill's files as a file system. As in any [fs.FS], names
// cannot climb; those of [Catalog.ReadFile] can. A link appears as the file or folder that it leads to, and one that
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
	return &fs.PathError{Op: "open", Path: name, Err: paths.Cause(err)}
}

func (r resourceFS) ReadFile(name string) ([]byte, error) {
	if !paths.ValidName(name) {
		return nil, pathError(name, invalidName{})
	}
	data, err := r.catalog.ReadFile(context.Background(), r.skill, name)
	return data, pathError(name, err)
}

func (r resourceFS) Open(name string) (f fs.File, err error) {
	if !paths.ValidName(name) {
		return nil, pathError(name, invalidName{})
	}
	err = r.catalog.onItem(context.Background(), byUser, r.skill, name, func(v gate.View, it gate.Item) (err error) {
		if it.Kind.IsDir() {
			f, err = openDir(v, scan.Entry{Item: it, Name: name})
		} else {
			f, err = openFile(v, it, path.Base(name))
		}
		return err
	})
	return f, pathError(name, err)
}

func openFile(v gate.View, it gate.Item, name string) (fs.File, error) {
	content, info, err := v.Open(it)
	if err != nil {
		return nil, err
	}
	if seeker, ok := content.(io.Seeker); ok {
		return seekableFile{resourceFile{content, renamed{info, name}}, seeker}, nil
	}
	return resourceFile{content, renamed{info, name}}, nil
}

func openDir(v gate.View, folder scan.Entry) (fs.File, error) {
	it, err := v.Stat(folder.Item)
	if err != nil {
		return nil, err
	}
	dir := &resourceDir{info: renamed{it.Info, path.Base(folder.Name)}}
	err = scan.Children(v, folder, func(e scan.Entry) error {
		if e.Err == nil && e.Kind.IsDir() {
			var err error
			e.Item, err = v.Stat(e.Item)
			e.Err = problem.For(e.Route, err)
		}
		if e.Err == nil && e.Info != nil {
			dir.entries = append(dir.entries, fs.FileInfoToDirEntry(renamed{e.Info, path.Base(e.Name)}))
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
	io.ReadCloser
	info fs.FileInfo
}

func (f resourceFile) Stat() (fs.FileInfo, error) { return f.info, nil }

type seekableFile struct {
	resourceFile
	io.Seeker
}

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
