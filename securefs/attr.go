package securefs

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs/internal/sys"
)

// What a method does with a link at the end of its name.
const (
	theTarget = 0
	theLink   = sys.ONoFollow
)

// onNode calls use on the very file that passed the options. On Linux that is a
// descriptor, which any file can have. Elsewhere it is one component in an open
// parent, unless an option needs the file to be opened.
func (r *Root) onNode(name string, final int, use func(sys.Node) error) error {
	onOpen := func(f sys.File, err error) error {
		if err != nil {
			return err
		}
		defer f.Close()
		return use(f.Node())
	}
	err := sys.ErrNeedsName
	if sys.OPath != 0 {
		err = onOpen(r.openAny(name, sys.OPath|final, 0))
	}
	if errors.Is(err, sys.ErrNeedsName) && (!r.cfg.noHardLinks && !r.cfg.noMounts && (sys.ExactNodes || !r.cfg.noSymlinks) || final == theLink && r.isLink(name)) {
		err = r.onName(name, final, use)
	}
	if !errors.Is(err, sys.ErrNeedsOpen) {
		return err
	}
	if final == theLink && r.isLink(name) {
		return err
	}
	f, err := r.open(name, os.O_RDONLY|final, 0)
	if errors.Is(err, syscall.EACCES) {
		f, err = r.open(name, os.O_WRONLY|final, 0)
	}
	return onOpen(f, err)
}

func (r *Root) onName(name string, final int, use func(sys.Node) error) error {
	_, _, slash := split(name)
	hint, err := r.hint(name, final == theTarget || slash)
	if err != nil {
		return err
	}
	return r.onEntry(hint, func(e entry) error {
		node := e.dir.Node(e.leaf)
		if r.cfg.noHardLinks { // a link can have several names too
			if names, err := node.Links(); err != nil || names > 1 {
				return cmp.Or(err, ErrHardLink)
			}
		}
		return use(node)
	})
}

func (r *Root) isLink(name string) bool {
	info, err := r.stat(name, false)
	return err == nil && paths.MaybeLink(info.Mode())
}

// Chmod sets the mode of the file that name leads to.
func (r *Root) Chmod(name string, mode fs.FileMode) error {
	return pathError("chmod", name, r.onNode(name, theTarget, func(n sys.Node) error { return n.Chmod(mode) }))
}

// Chown sets the owner of the file that name leads to.
func (r *Root) Chown(name string, uid, gid int) error {
	return pathError("chown", name, r.onNode(name, theTarget, func(n sys.Node) error { return n.Chown(uid, gid) }))
}

// Lchown is like Chown, but changes a final link itself.
func (r *Root) Lchown(name string, uid, gid int) error {
	return pathError("lchown", name, r.onNode(name, theLink, func(n sys.Node) error { return n.Chown(uid, gid) }))
}

// Chtimes sets the times of the file that name leads to. A zero time is left as it is.
func (r *Root) Chtimes(name string, atime, mtime time.Time) error {
	return pathError("chtimes", name, r.onNode(name, theTarget, func(n sys.Node) error { return n.Chtimes(atime, mtime) }))
}

// Lchtimes is like Chtimes, but changes a final link itself.
func (r *Root) Lchtimes(name string, atime, mtime time.Time) error {
	return pathError("lchtimes", name, r.onNode(name, theLink, func(n sys.Node) error { return n.Chtimes(atime, mtime) }))
}

// Lgetxattr returns the value of an extended attribute. Like the other three methods
// for these, it does not follow a final link; [Root.Resolve] gives that link's target.
// All four work on Linux and macOS.
func (r *Root) Lgetxattr(name, attr string) (value []byte, err error) {
	err = r.onNode(name, theLink, func(n sys.Node) (err error) {
		value, err = n.Getxattr(attr)
		return err
	})
	return value, pathError("lgetxattr", name, err)
}

// Llistxattr returns the names of the extended attributes that the caller may see.
func (r *Root) Llistxattr(name string) (attrs []string, err error) {
	err = r.onNode(name, theLink, func(n sys.Node) (err error) {
		attrs, err = n.Listxattr()
		return err
	})
	return attrs, pathError("llistxattr", name, err)
}

// Lsetxattr adds or replaces an extended attribute.
func (r *Root) Lsetxattr(name, attr string, value []byte) error {
	return pathError("lsetxattr", name, r.onNode(name, theLink, func(n sys.Node) error { return n.Setxattr(attr, value) }))
}

// Lremovexattr removes an extended attribute.
func (r *Root) Lremovexattr(name, attr string) error {
	return pathError("lremovexattr", name, r.onNode(name, theLink, func(n sys.Node) error { return n.Removexattr(attr) }))
}
