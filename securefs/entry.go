package securefs

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/beneath/beneath/securefs/internal/sys"
)

// An entry is an open directory beneath the Root, and one component in it. The
// component never has a trailing separator, because some kernels follow a link at
// "name/" and nothing would confine that.
type entry struct {
	dir  sys.Dir
	leaf string

	missingDir bool // the name has a trailing separator, and does not exist
	owned      bool // dir is not the Root's own
	top        *anchor
}

// entry opens the parent of name. With a trailing separator, name must be a real
// directory or be missing.
func (r *Root) entry(name string) (e entry, err error) {
	if err := r.top.hold(); err != nil {
		return e, err
	}
	parent, leaf, slash := split(name)
	e = entry{dir: r.top.dir, leaf: leaf, top: r.top}
	if parent != "." {
		e.dir, err = r.openDir(parent)
		e.owned = err == nil
	}
	if err == nil && slash {
		var kind fs.FileMode
		if kind, err = e.dir.Kind(leaf); errors.Is(err, fs.ErrNotExist) {
			e.missingDir, err = true, nil
		} else if err == nil && !kind.IsDir() {
			err = r.explainSlash(name, syscall.ENOTDIR)
		}
	}
	if err != nil {
		e.close()
	}
	return e, err
}

func (e entry) close() {
	if e.owned {
		e.dir.Close()
	}
	e.top.release()
}

// explainSlash adds to err, for "link/". Linux refuses that without following the
// link, where os.Root says that the link escapes. The error then matches both.
func (r *Root) explainSlash(name string, err error) error {
	if _, _, slash := split(name); slash && (errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.EISDIR)) {
		if _, refused := r.stat(name, true); errors.Is(refused, ErrEscape) || errors.Is(refused, ErrSymlink) {
			return fmt.Errorf("%w: %w", err, refused)
		}
	}
	return err
}

// onEntry makes one call on name itself, which need not be a directory.
func (r *Root) onEntry(name string, call func(entry) error) error {
	e, err := r.entry(name)
	if err != nil {
		return err
	}
	defer e.close()
	if e.missingDir {
		return syscall.ENOENT
	}
	return call(e)
}

// Readlink returns the text of a link, wherever it points.
func (r *Root) Readlink(name string) (target string, err error) {
	err = r.onEntry(name, func(e entry) (err error) {
		target, err = e.dir.Readlink(e.leaf)
		return err
	})
	return target, pathError("readlink", name, err)
}

// Mkdir creates a directory.
func (r *Root) Mkdir(name string, perm fs.FileMode) error {
	if perm&^fs.ModePerm != 0 {
		return pathError("mkdir", name, errMode)
	}
	return pathError("mkdir", name, r.onEntry(trimSlash(name), func(e entry) error { return e.dir.Mkdir(e.leaf, perm) }))
}

// Mknod creates a FIFO, socket or device, as the type bits of mode say. The umask
// applies. dev is a device's number, as from unix.Mkdev.
// It works on Linux, FreeBSD, NetBSD and OpenBSD.
func (r *Root) Mknod(name string, mode fs.FileMode, dev uint64) error {
	return pathError("mknod", name, r.onEntry(name, func(e entry) error { return e.dir.Mknod(e.leaf, mode, dev) }))
}

// Symlink makes newname a link with the text oldname, which may point anywhere.
func (r *Root) Symlink(oldname, newname string) error {
	return linkError("symlink", oldname, newname, r.onEntry(newname, func(e entry) error { return e.dir.Symlink(oldname, e.leaf) }))
}

// Link makes newname a hard link to oldname. Under [NoHardLinks] it fails.
func (r *Root) Link(oldname, newname string) error {
	if r.cfg.noHardLinks {
		return linkError("link", oldname, newname, ErrHardLink)
	}
	return linkError("link", oldname, newname, r.onEntry(oldname, func(from entry) error {
		return r.onEntry(newname, func(to entry) error { return from.dir.Link(from.leaf, to.dir, to.leaf) })
	}))
}

// Remove removes a file, a link or an empty directory.
func (r *Root) Remove(name string) error {
	return pathError("remove", name, r.onEntry(name, func(e entry) error { return e.dir.Remove(e.leaf) }))
}

// Rename moves oldname to newname. A link on either side is not followed. As in
// package os, it replaces a file but not a directory.
func (r *Root) Rename(oldname, newname string) error {
	return r.rename(oldname, newname, func(from, to entry) error {
		if kind, err := to.dir.Kind(to.leaf); err == nil && kind.IsDir() {
			if _, err := from.dir.Kind(from.leaf); err != nil {
				return err
			}
			// On a volume that ignores case, the two may be spellings of one name.
			if from.leaf == to.leaf || from.leaf == "." || to.leaf == "." || !from.dir.SameFile(from.leaf, to.dir, to.leaf) {
				return syscall.EEXIST
			}
		}
		return from.dir.Rename(from.leaf, to.dir, to.leaf)
	})
}

// RenameNoReplace is like Rename, but fails with [fs.ErrExist] if newname exists. The
// check and the move are one step. Some file systems, such as NFS, answer EINVAL.
// It works on Linux, macOS and Windows.
func (r *Root) RenameNoReplace(oldname, newname string) error {
	return r.rename(oldname, newname, func(from, to entry) error { return from.dir.RenameNoReplace(from.leaf, to.dir, to.leaf) })
}

func (r *Root) rename(oldname, newname string, move func(from, to entry) error) error {
	return linkError("rename", oldname, newname, r.onEntry(oldname, func(from entry) error {
		to, err := r.entry(newname)
		if err != nil {
			return err
		}
		defer to.close()
		if to.missingDir {
			if kind, err := from.dir.Kind(from.leaf); err == nil && !kind.IsDir() {
				return syscall.ENOTDIR
			}
		}
		return move(from, to)
	}))
}
