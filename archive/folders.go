package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"syscall"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs"
)

// A folder is what is remembered of one.
type folder struct {
	// seen is the extraction's count of replaced folders when this one was last found on the
	// disk. An older record proves nothing. Dropping only the records beneath a replaced name would
	// not do, since a volume may take two spellings for one name.
	seen     int
	made     bool        // by this extraction, so it holds nothing else
	withheld fs.FileMode // the bits that it was made without, apart from the umask's
	entry    *entry
}

// A detour is the last link on an entry's way, and the real folder that it led to. It is
// forgotten whenever anything is replaced.
type detour struct{ link, folder string }

// place makes the folders on the way to an entry, and returns its real name. The last
// component is not looked at.
func (x *extraction) place(name string) (string, error) {
	name = clean(name)
	if strings.Count(name, "/") >= maxDepth {
		return "", limit(maxDepth, "levels")
	}
	dir, leaf := split(name)
	dir, err := x.enter(dir)
	if err != nil {
		return "", err
	}
	if name = join(dir, leaf); len(name) > maxName {
		return "", limit(maxName, "bytes in a name, with its links followed")
	}
	if strings.Count(name, "/") >= maxDepth {
		return "", limit(maxDepth, "levels, with its links followed")
	}
	return name, nil
}

// enter returns the real name of a folder, and makes it if it is missing.
func (x *extraction) enter(dir string) (string, error) {
	if x.known(dir) {
		return dir, nil
	}
	if x.folders[dir] != nil && x.isRealFolder(dir) { // one lookup, and not one for each level
		return dir, x.found(dir)
	}
	name, err := x.place(dir)
	switch {
	case err != nil || x.known(name):
		return name, err
	case name == x.via.link:
		return x.via.folder, nil
	case x.ctx.Err() != nil:
		return "", context.Cause(x.ctx)
	}
	info, err := x.root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && x.implied == x.maxEntries:
		return "", fmt.Errorf("%w, and as many folders without one", x.tooMany())
	case errors.Is(err, fs.ErrNotExist):
		x.implied++
		return name, x.mkdir(name, x.impliedMode())
	case err != nil:
		return "", err
	case info.IsDir():
		return name, x.found(name)
	}
	// This lookup ends at a folder, or fails.
	resolved, err := x.root.Resolve(name + "/.")
	if err == nil && resolved == name { // no link; Windows drops the "/." unread
		err = syscall.ENOTDIR
	}
	switch {
	case errors.Is(err, securefs.ErrEscape):
		return "", errThroughLink
	case err != nil:
		return "", fmt.Errorf("%s is on its way, and leads to no folder: %w", quote(name), paths.Cause(err))
	}
	x.via = detour{strings.Clone(name), resolved}
	return resolved, nil
}

func (x *extraction) impliedMode() fs.FileMode {
	if x.RootFS {
		return 0o755
	}
	return fs.ModePerm
}

func (x *extraction) known(name string) bool {
	f := x.folders[name]
	return f != nil && f.seen == x.replaced || name == "."
}

// found records that name is a real folder now.
func (x *extraction) found(name string) error {
	if f := x.folders[name]; f != nil {
		f.seen = x.replaced
		return nil
	}
	x.folders[strings.Clone(name)] = &folder{seen: x.replaced}
	return x.keep(len(name))
}

// mkdir makes a folder that its owner can fill, whatever its mode is to be.
func (x *extraction) mkdir(name string, perm fs.FileMode) error {
	if err := x.root.Mkdir(name, perm|0o700); err != nil {
		return err
	}
	return x.madeWith(name, perm)
}

// mkdirOver is mkdir in place of a file or link, which stays if there is no room for a folder.
func (x *extraction) mkdirOver(name string, perm fs.FileMode) error {
	staged := sibling(name)
	if err := x.root.Mkdir(staged, perm|0o700); err != nil {
		return err
	}
	x.via = detour{}
	if err := cmp.Or(x.root.Remove(name), x.root.Rename(staged, name)); err != nil {
		return cmp.Or(x.root.Remove(staged), err)
	}
	return x.madeWith(name, perm)
}

func (x *extraction) madeWith(name string, perm fs.FileMode) error {
	err := x.found(name)
	*x.folders[name] = folder{seen: x.replaced, made: true, withheld: 0o077 &^ perm}
	return err
}

func (x *extraction) makeFolder(name string, e *entry) error {
	err := x.mkdir(name, e.mode.Perm())
	if errors.Is(err, fs.ErrExist) {
		var info fs.FileInfo
		if info, err = x.root.Lstat(name); err == nil && info.IsDir() {
			err = x.found(name)
		} else if err == nil {
			err = x.mkdirOver(name, e.mode.Perm())
		}
	}
	if err != nil {
		return err
	}
	// Its strings are copied, or each would hold the whole header.
	kept := &entry{name: strings.Clone(e.name), mode: e.mode, guessed: e.guessed, modTime: e.modTime, uid: e.uid, gid: e.gid}
	size := len(e.name)
	if x.RootFS && len(e.xattrs) > 0 {
		const perAttribute = 64
		kept.xattrs = map[string]string{}
		for attr, value := range e.xattrs {
			kept.xattrs[strings.Clone(attr)] = strings.Clone(value)
			size += perAttribute + len(attr) + len(value)
		}
	}
	x.folders[name].entry = kept
	return x.keep(size)
}

// removeFolder makes way for an entry of another type. It removes nothing that was there
// before, apart from an empty folder.
func (x *extraction) removeFolder(name string) error {
	remove := x.root.Remove
	if f := x.folders[name]; f != nil && f.made {
		remove = x.root.RemoveAll
	}
	x.replaced++
	if err := remove(name); err != nil {
		return fmt.Errorf("a folder that was there before has that name: %w", paths.Cause(err))
	}
	delete(x.folders, name)
	return nil
}

// finishFolders sets modes and times, which the entries within would have undone or run into.
// The deepest go first, while the way to them is still open.
func (x *extraction) finishFolders() error {
	for _, name := range slices.Backward(slices.SortedFunc(maps.Keys(x.folders), outerFirst)) {
		f := x.folders[name]
		if x.ctx.Err() != nil {
			return context.Cause(x.ctx)
		}
		if f.entry == nil || !x.known(name) && !x.isRealFolder(name) {
			continue
		}
		if err := x.finishFolder(name, f); err != nil {
			return entryError(f.entry.name, err)
		}
	}
	return nil
}

// outerFirst puts a folder before those in it. Their names are longer, unless it is ".".
func outerFirst(a, b string) int {
	length := func(name string) int {
		if name == "." {
			return 0
		}
		return len(name)
	}
	return cmp.Or(length(a)-length(b), strings.Compare(a, b))
}

func (x *extraction) isRealFolder(name string) bool {
	resolved, err := x.root.Resolve(name + "/.")
	return err == nil && resolved == name
}

func (x *extraction) finishFolder(name string, f *folder) error {
	e := f.entry
	switch {
	case x.RootFS:
		return x.describe(name, e)
	case !f.made: // it is the user's, and perhaps not theirs to touch
		if err := x.setTime(name, e); !errors.Is(err, fs.ErrPermission) {
			return err
		}
		return nil
	}
	info, err := x.root.Lstat(name)
	if err != nil {
		return err
	}
	perm := e.mode.Perm()
	if !x.noUmask || e.guessed {
		allowed := info.Mode().Perm() // which has been through the umask
		if perm&f.withheld != 0 {     // a later entry gives more than the first
			if allowed, err = x.allowedIn(name); err != nil {
				return err
			}
		}
		perm &= allowed
	}
	if err = x.setTime(name, e); err != nil || perm == info.Mode().Perm() {
		return err
	}
	return unlessModeless(x.root.Chmod(name, perm|info.Mode()&fs.ModeSetgid)) // that bit comes from the user's folder
}

// allowedIn returns the permission bits that the umask leaves. Asking the system for that would
// change it for the whole process.
func (x *extraction) allowedIn(dir string) (fs.FileMode, error) {
	name := sibling(dir + "/new")
	if err := x.root.Mkdir(name, fs.ModePerm); err != nil {
		return 0, err
	}
	info, err := x.root.Lstat(name)
	if err = cmp.Or(err, x.root.Remove(name)); err != nil {
		return 0, err
	}
	return info.Mode().Perm(), nil
}
