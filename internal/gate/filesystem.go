package gate

import (
	"errors"
	"io/fs"
	"path/filepath"
	"sync"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs"
)

// fileSystem is all that the gate asks of a file system. Only look may go by
// path, and what it says is a hint. The others start at the anchor's descriptor,
// and fail with securefs.ErrSymlink rather than follow a link.
type fileSystem interface {
	look(path string) (paths.Entry, error)
	open(anchor, path string) (fs.File, error)
	list(anchor, path string) ([]fs.DirEntry, error)
}

// maxHeld bounds the anchors that one operation keeps open.
const maxHeld = 8

// diskFS is the real file system. Once it has listed a folder it keeps that
// anchor open, so that each further file there costs one open and not two.
type diskFS struct {
	opts  []securefs.Option // with NoSymlinks
	floor string            // if set, is held, and look stays beneath it

	mu   sync.RWMutex
	held map[string]*securefs.Root
}

// relative returns path relative to dir, or a name that cannot be opened.
func relative(dir, path string) string {
	rel, _ := paths.Rel(dir, path)
	return rel
}

// beneath runs one method: inRoot if the anchor is held, or else inSet.
func beneath[T any](d *diskFS, anchor, path string, inRoot func(*securefs.Root, string) (T, error),
	inSet func(*securefs.Set, string) (T, securefs.Location, error),
) (result T, err error) {
	if root := d.root(anchor); root != nil {
		return inRoot(root, relative(anchor, path))
	}
	set, err := securefs.NewCanonicalSet([]string{anchor}, d.opts...)
	if err == nil {
		result, _, err = inSet(set, path)
	}
	return result, err
}

func (d *diskFS) root(anchor string) *securefs.Root {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.held[anchor]
}

func (d *diskFS) hold(anchor string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.held[anchor] != nil || len(d.held) == maxHeld {
		return nil
	}
	set, err := securefs.NewCanonicalSet([]string{anchor}, d.opts...)
	if err != nil {
		return err
	}
	root, _, err := set.OpenRoot(anchor)
	if err == nil {
		d.held[anchor] = root
	}
	return err
}

func (d *diskFS) close() {
	for _, root := range d.held {
		root.Close()
	}
}

func (d *diskFS) look(path string) (e paths.Entry, err error) {
	if d.floor != "" {
		root, name := d.root(d.floor), relative(d.floor, path)
		e.Path = path
		e.Info, err = root.Lstat(name)
		if err == nil && paths.MaybeLink(e.Info.Mode()) {
			e.Target, err = root.Readlink(name)
		}
		return e, err
	}
	e, err = paths.Look(path)
	if e.Target != "" {
		// Rules go by where a link lies, so its folder must not be a link by now.
		dir := paths.Parent(path)
		if _, swapped := beneath(d, dir, dir, (*securefs.Root).Stat, (*securefs.Set).Stat); errors.Is(swapped, securefs.ErrSymlink) {
			return e, swapped
		}
	}
	return e, err
}

func (d *diskFS) open(anchor, path string) (fs.File, error) {
	return beneath(d, anchor, path, (*securefs.Root).Open, (*securefs.Set).Open)
}

func (d *diskFS) list(anchor, path string) ([]fs.DirEntry, error) {
	_ = d.hold(anchor) // only saves time
	return beneath(d, anchor, path, (*securefs.Root).ReadDir, (*securefs.Set).ReadDir)
}

// A host shows the host's own files under a label. It is trusted as it is, so it
// follows whatever links it has by itself.
type host struct {
	label string
	fs    fs.FS
}

func (h *host) name(path string) string { return filepath.ToSlash(relative(h.label, path)) }

func (h *host) look(path string) (paths.Entry, error) {
	info, err := fs.Stat(h.fs, h.name(path))
	return paths.Entry{Path: path, Info: info}, err
}

func (h *host) open(_, path string) (fs.File, error) { return h.fs.Open(h.name(path)) }

func (h *host) list(_, path string) ([]fs.DirEntry, error) { return fs.ReadDir(h.fs, h.name(path)) }

// failingFS is the file system of an operation that has been cancelled.
type failingFS struct{ err error }

func (f failingFS) look(string) (paths.Entry, error)        { return paths.Entry{}, f.err }
func (f failingFS) open(_, _ string) (fs.File, error)       { return nil, f.err }
func (f failingFS) list(_, _ string) ([]fs.DirEntry, error) { return nil, f.err }
