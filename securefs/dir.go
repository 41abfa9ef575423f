package securefs

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs/internal/sys"
)

// ReadDir lists a directory of at most [MaxEntries] entries, sorted by name.
// An entry's Info is looked up through r when it is called.
func (r *Root) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := r.list(name, r.cfg.maxEntries, func(entry string) (fs.FileInfo, error) {
		return r.Lstat(name + "/" + entry)
	})
	return entries, pathError("readdir", name, err)
}

// list reads a directory, and routes each entry's Info to lstat.
func (r *Root) list(name string, limit int, lstat func(entry string) (fs.FileInfo, error)) ([]fs.DirEntry, error) {
	dir, err := r.open(name, os.O_RDONLY|sys.ODirectory, 0)
	if err != nil {
		return nil, err
	}
	f := dir.Listing(name)
	defer f.Close()
	var entries []fs.DirEntry
	for {
		batch, err := f.ReadDir(1024)
		if errors.Is(err, io.EOF) {
			return sortEntries(entries), nil
		}
		if err != nil {
			return nil, err
		}
		if len(entries)+len(batch) > limit {
			return nil, tooLarge(int64(r.cfg.maxEntries), "directory entries")
		}
		confined := make([]dirEntry, len(batch))
		for i, e := range batch {
			confined[i] = dirEntry{e.Name(), e.Type(), lstat}
			entries = append(entries, &confined[i])
		}
	}
}

func sortEntries(entries []fs.DirEntry) []fs.DirEntry {
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries
}

type dirEntry struct {
	name  string
	kind  fs.FileMode
	lstat func(entry string) (fs.FileInfo, error)
}

func (e *dirEntry) Name() string               { return e.name }
func (e *dirEntry) IsDir() bool                { return e.kind.IsDir() }
func (e *dirEntry) Type() fs.FileMode          { return e.kind }
func (e *dirEntry) Info() (fs.FileInfo, error) { return e.lstat(e.name) }
func (e *dirEntry) String() string             { return fs.FormatDirEntry(e) }

// FS returns the files beneath r as a file system. It also implements
// [fs.StatFS], [fs.ReadFileFS], [fs.ReadDirFS] and [fs.ReadLinkFS].
func (r *Root) FS() fs.FS { return rootFS{r} }

type rootFS struct{ root *Root }

// onValid calls method if name is one that package fs allows.
func onValid[T any](op, name string, method func(string) (T, error)) (T, error) {
	if !paths.ValidName(name) {
		var zero T
		return zero, pathError(op, name, fs.ErrInvalid)
	}
	return method(name)
}

func (f rootFS) Open(name string) (fs.File, error) {
	file, err := onValid("open", name, f.root.Open)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// ReadDir stats each entry at once, on the descriptor that is being listed.
func (f rootFS) ReadDir(name string) ([]fs.DirEntry, error) {
	return onValid("readdir", name, func(name string) ([]fs.DirEntry, error) {
		if f.root.cfg.noMounts { // an entry may be a mount point, which only Lstat can refuse
			entries, err := f.root.list(name, math.MaxInt, func(entry string) (fs.FileInfo, error) { return f.root.Lstat(name + "/" + entry) })
			return entries, pathError("readdir", name, err)
		}
		dir, err := f.root.open(name, os.O_RDONLY|sys.ODirectory, 0)
		if err != nil {
			return nil, pathError("open", name, err)
		}
		listing := dir.Listing(name)
		defer listing.Close()
		infos, err := listing.Readdir(-1)
		entries := make([]fs.DirEntry, len(infos))
		for i, info := range infos {
			entries[i] = fs.FileInfoToDirEntry(info)
		}
		return sortEntries(entries), pathError("readdir", name, err)
	})
}

func (f rootFS) ReadFile(name string) ([]byte, error) { return onValid("open", name, f.root.ReadFile) }

func (f rootFS) Stat(name string) (fs.FileInfo, error) { return onValid("stat", name, f.root.Stat) }

func (f rootFS) Lstat(name string) (fs.FileInfo, error) { return onValid("lstat", name, f.root.Lstat) }

func (f rootFS) ReadLink(name string) (string, error) {
	return onValid("readlink", name, f.root.Readlink)
}
