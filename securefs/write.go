package securefs

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/beneath/beneath/internal/atomicfile"
	"github.com/beneath/beneath/internal/canon"
)

// Calls that change names go to os.Root whole, unless an option restricts the
// way to the name. Then the parent is opened under that option first.

func (c *config) restrictsPath() bool { return c.noSymlinks || c.noMounts }

// onEntry runs op, which does not follow a final link, on name. Which way it
// takes depends on the options alone, so two nested calls take the same one.
func (r *Root) onEntry(name string, op func(dir *os.Root, name string) error) error {
	if r.cfg.restrictsPath() {
		return r.inParent(name, op)
	}
	// os.Root would apply op to the directory that "link/" or "d/e/.." leads to,
	// where the kernel refuses. This only picks the error; os.Root confines.
	if _, leaf, slash := split(name); leaf == "." && name != "" {
		name += "/."
	} else if slash {
		if info, err := r.stat(trimSlash(name), false); err == nil && !info.IsDir() {
			return syscall.ENOTDIR
		}
	}
	return r.viaOS(name, false, op)
}

// onTarget changes the file that name leads to. Under an option that limits
// which files those may be, the change goes to a descriptor that passed it.
func (r *Root) onTarget(name string, byName func(dir *os.Root, name string) error, byFile func(*os.File) error) error {
	if !r.cfg.restrictsPath() && !r.cfg.noHardLinks {
		return r.viaOS(name, true, byName)
	}
	h, err := r.open(name, os.O_RDONLY, 0)
	if errors.Is(err, syscall.EACCES) {
		h, err = r.open(name, os.O_WRONLY, 0)
	}
	if err != nil {
		return err
	}
	f := h.toFile(name, os.O_RDONLY)
	defer f.Close()
	return byFile(f)
}

// WriteFile writes data to name in place, and creates it if needed.
func (r *Root) WriteFile(name string, data []byte, perm fs.FileMode) error {
	if int64(len(data)) > r.cfg.maxSize {
		return pathError("write", name, tooLarge(r.cfg.maxSize, "bytes"))
	}
	f, err := r.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, perm)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if closeErr := f.Close(); err == nil {
		err = closeErr
	}
	return err
}

// WriteFileAtomic replaces name with a new file that holds data and has exactly
// the mode perm. Readers, and the disk after a crash, see the whole old file or
// the whole new one. A link at name is replaced, not followed. The staged
// copy needs 20 bytes more than the last component of name.
func (r *Root) WriteFileAtomic(name string, data []byte, perm fs.FileMode) error {
	if int64(len(data)) > r.cfg.maxSize {
		return pathError("write", name, tooLarge(r.cfg.maxSize, "bytes"))
	}
	if _, leaf, slash := split(name); name != "" && (slash || leaf == ".") {
		_, err := r.stat(name, true)
		if err == nil {
			err = errIsDir
		}
		return pathError("write", name, err)
	}
	return pathError("write", name, r.inParent(name, func(dir *os.Root, leaf string) error {
		return atomicfile.Write(dir, leaf, data, perm, nil)
	}))
}

// trimSlash drops the separators after the last component.
func trimSlash(name string) string {
	if _, _, slash := split(name); slash {
		return strings.TrimRight(name, separators)
	}
	return name
}

// Mkdir creates a directory.
func (r *Root) Mkdir(name string, perm fs.FileMode) error {
	return pathError("mkdir", name, r.onEntry(trimSlash(name), func(dir *os.Root, name string) error {
		return dir.Mkdir(name, perm)
	}))
}

// MkdirAll creates a directory and its missing parents.
func (r *Root) MkdirAll(name string, perm fs.FileMode) error {
	if name == "" {
		return pathError("mkdir", name, syscall.ENOENT)
	}
	if !r.cfg.restrictsPath() {
		if err := r.os.MkdirAll(name, perm); !tooIntricate(err) {
			return pathError("mkdir", name, r.explainOS(err))
		}
	}
	return pathError("mkdir", name, r.mkdirEach(name, perm))
}

func (r *Root) mkdirEach(name string, perm fs.FileMode) error {
	info, err := r.stat(name, true)
	if errors.Is(err, fs.ErrNotExist) {
		parent, leaf, _ := split(name)
		if leaf == "." { // "a/.." needs a
			parent = parentOfDots(name)
		}
		if parent != "." && parent != "" {
			if err := r.mkdirEach(parent, perm); err != nil {
				return err
			}
		}
		made := r.Mkdir(name, perm)
		if info, err = r.stat(name, true); made != nil && err != nil {
			return made
		}
	}
	if err == nil && !info.IsDir() {
		return syscall.EEXIST
	}
	return err
}

// parentOfDots drops the final "." or ".." of name.
func parentOfDots(name string) string {
	return strings.TrimRight(strings.TrimRight(name, separators), ".")
}

// Remove removes a file, a link or an empty directory.
func (r *Root) Remove(name string) error {
	return pathError("remove", name, r.onEntry(name, (*os.Root).Remove))
}

// RemoveAll removes name and all beneath it, and never follows a link there.
// A missing name is no error.
func (r *Root) RemoveAll(name string) error {
	var err error
	switch _, leaf, _ := split(name); {
	case leaf == ".": // os.Root would empty the whole root for "d/.."
		if _, err = r.stat(name, true); err == nil {
			err = syscall.EINVAL
		}
	case r.cfg.noMounts:
		err = r.removeEach(name)
	default:
		err = r.onEntry(trimSlash(name), (*os.Root).RemoveAll)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return pathError("removeall", name, err)
}

// removeEach is RemoveAll with every directory opened under r's options, since
// os.Root would empty a mounted one.
func (r *Root) removeEach(name string) error {
	parent, leaf, _ := split(name)
	dir, err := r.openRoot(parent, r.cfg.withoutLinks())
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.removeChild(leaf)
}

func (r *Root) removeChild(name string) error {
	if err := r.os.Remove(name); !errors.Is(err, fs.ErrExist) && !errors.Is(err, syscall.EBUSY) {
		return err // gone, or not held back by content or a mount
	}
	dir, err := r.openRoot(name, r.cfg)
	if err != nil {
		return err
	}
	defer dir.Close()
	entries, err := dir.list(".", math.MaxInt, nil)
	for _, e := range entries {
		if failed := dir.removeChild(e.Name()); err == nil && !errors.Is(failed, fs.ErrNotExist) {
			err = failed
		}
	}
	if err != nil {
		return err
	}
	return r.os.Remove(name)
}

// Rename moves oldname to newname. A link on either side is not followed.
func (r *Root) Rename(oldname, newname string) error {
	return r.onPair("rename", oldname, newname, (*os.Root).Rename, renameAt)
}

// Link makes newname a hard link to oldname. Under [NoHardLinks] it fails.
func (r *Root) Link(oldname, newname string) error {
	if r.cfg.noHardLinks {
		return linkError("link", oldname, newname, ErrHardLink)
	}
	return r.onPair("link", oldname, newname, (*os.Root).Link, linkAt)
}

// onPair runs an operation on two names: within one os.Root, or else between
// their two open parents.
func (r *Root) onPair(op, oldname, newname string,
	within func(dir *os.Root, oldname, newname string) error,
	between func(from *os.Root, oldname string, to *os.Root, newname string) error,
) error {
	return linkError(op, oldname, newname, r.onEntry(oldname, func(from *os.Root, oldname string) error {
		return r.onEntry(newname, func(to *os.Root, newname string) error {
			if from == to || sameRoot(from, to) {
				return within(from, oldname, newname)
			}
			// Nothing confines between, so it gets one bare component on each side:
			// some kernels follow a link at "name/".
			bare := trimSlash(newname)
			if strings.ContainsAny(oldname+bare, separators) || oldname == ".." || bare == ".." {
				return syscall.ENOENT
			}
			if info, err := from.Lstat(oldname); err == nil && !info.IsDir() && bare != newname {
				return syscall.ENOTDIR
			}
			return between(from, oldname, to, bare)
		})
	}))
}

func sameRoot(a, b *os.Root) bool {
	infoA, errA := a.Stat(".")
	infoB, errB := b.Stat(".")
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// Symlink makes newname a link with the text oldname, which may point anywhere.
func (r *Root) Symlink(oldname, newname string) error {
	return linkError("symlink", oldname, newname, r.onEntry(newname, func(dir *os.Root, name string) error {
		return dir.Symlink(oldname, name)
	}))
}

func linkError(op, oldname, newname string, err error) error {
	if err == nil {
		return nil
	}
	return &os.LinkError{Op: op, Old: oldname, New: newname, Err: canon.Cause(err)}
}

// Chmod sets the mode of the file that name leads to. Under [NoSymlinks],
// [NoMountCrossing] or [NoHardLinks] that file must be one that r can open.
func (r *Root) Chmod(name string, mode fs.FileMode) error {
	return pathError("chmod", name, r.onTarget(name,
		func(dir *os.Root, name string) error { return dir.Chmod(name, mode) },
		func(f *os.File) error { return f.Chmod(mode) }))
}

// Chown sets the owner of the file that name leads to, on the terms of Chmod.
func (r *Root) Chown(name string, uid, gid int) error {
	return pathError("chown", name, r.onTarget(name,
		func(dir *os.Root, name string) error { return dir.Chown(name, uid, gid) },
		func(f *os.File) error { return f.Chown(uid, gid) }))
}

// Lchown is like Chown, but changes a final link itself.
func (r *Root) Lchown(name string, uid, gid int) error {
	if r.cfg.noHardLinks || r.cfg.noMounts {
		info, err := r.stat(name, false)
		if err != nil {
			return pathError("lchown", name, err)
		}
		if !canon.MaybeLink(info.Mode()) {
			return pathError("lchown", name, r.Chown(name, uid, gid))
		}
	}
	return pathError("lchown", name, r.onEntry(name, func(dir *os.Root, name string) error {
		return dir.Lchown(name, uid, gid)
	}))
}

// Chtimes sets the times of the file that name leads to, on the terms of
// Chmod. A zero time is left as it is. Times are set by name, so a race can
// direct them at another file beneath r.
func (r *Root) Chtimes(name string, atime, mtime time.Time) error {
	byName := func(dir *os.Root, name string) error { return dir.Chtimes(name, atime, mtime) }
	return pathError("chtimes", name, r.onTarget(name, byName, func(*os.File) error {
		return r.viaOS(name, true, byName)
	}))
}
