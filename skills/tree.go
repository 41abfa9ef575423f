package skills

import (
	"io/fs"
	"path/filepath"

	"github.com/beneath/beneath/internal/canon"
	"github.com/beneath/beneath/securefs"
)

// A tree opens canonical paths. All but the host's own file system forbid
// links, so the file that opens is the one at the path that the rules judged.
type tree interface {
	open(path string) (fs.File, error)
	stat(path string) (fs.FileInfo, error)
	list(path string) ([]fs.DirEntry, error)
}

type setTree struct{ set *securefs.Set }

func (t setTree) open(path string) (fs.File, error) {
	f, _, err := t.set.Open(path)
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (t setTree) stat(path string) (fs.FileInfo, error) {
	info, _, err := t.set.Stat(path)
	return info, err
}

func (t setTree) list(path string) ([]fs.DirEntry, error) {
	entries, _, err := t.set.ReadDir(path)
	return entries, err
}

// A heldTree is a root that stays open during a scan, so that each file in it
// costs one open.
type heldTree struct {
	dir  string
	root *securefs.Root
}

// relative returns path relative to dir, or a name that cannot be opened.
func relative(dir, path string) string {
	rel, _ := canon.Rel(dir, path)
	return rel
}

func (t *heldTree) open(path string) (fs.File, error) {
	f, err := t.root.Open(relative(t.dir, path))
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (t *heldTree) stat(path string) (fs.FileInfo, error) { return t.root.Stat(relative(t.dir, path)) }

func (t *heldTree) list(path string) ([]fs.DirEntry, error) {
	return t.root.ReadDir(relative(t.dir, path))
}

// A hostTree shows the host's file system under the label dir.
type hostTree struct {
	dir  string
	fsys fs.FS
}

func (t hostTree) name(path string) string { return filepath.ToSlash(relative(t.dir, path)) }

func (t hostTree) open(path string) (fs.File, error)       { return t.fsys.Open(t.name(path)) }
func (t hostTree) stat(path string) (fs.FileInfo, error)   { return fs.Stat(t.fsys, t.name(path)) }
func (t hostTree) list(path string) ([]fs.DirEntry, error) { return fs.ReadDir(t.fsys, t.name(path)) }
