package securefs

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"

	securejoin "github.com/cyphar/filepath-securejoin"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs/internal/sys"
)

// Nothing in this file grants access. It works out where a name leads, as the kernel
// would, and the answer is then opened with links forbidden.

const (
	sep = string(filepath.Separator)

	// mountPoint is where securejoin is shown the Root. No link can name it, so a step
	// above the Root, which securejoin would clamp, cannot come back.
	mountPoint = sep + "\x00"

	maxLinks = 40 // as on Linux

	// A few long links can demand a great many lookups. Each costs one step, and one
	// more for every bytesPerStep of its path.
	maxSteps     = 1 << 16
	bytesPerStep = 256
)

// checkStart refuses a name that no lookup could start on.
func (r *Root) checkStart(name string) error {
	switch {
	case name == "":
		return syscall.ENOENT
	case strings.IndexByte(name, 0) >= 0:
		return syscall.EINVAL
	case filepath.VolumeName(name) != "", paths.Rooted(name) && !r.cfg.chroot:
		return ErrEscape
	}
	return nil
}

// hint returns name without its links and "..". A final link stays unless follow is
// set. The last component may be missing.
func (r *Root) hint(name string, follow bool) (string, error) {
	if err := r.top.hold(); err != nil {
		return "", err
	}
	defer r.top.release()
	if err := r.checkStart(name); err != nil {
		return "", err
	}
	name, leaf := tidy(name), "."
	if !follow {
		name, leaf, _ = split(name)
		name += sep
	}
	if trimSlash(name) != name {
		name += "." // securejoin would drop the demand for a directory
	}
	v := view{cfg: r.cfg, top: r.top.dir, dir: r.top.dir, at: "."}
	defer v.moveToTop()
	root := mountPoint
	if !r.cfg.chroot {
		root, name = sep, mountPoint+sep+name
	}
	resolved, err := securejoin.SecureJoinVFS(root, name, &v)
	if o, ok := errors.AsType[opaque](err); ok {
		err = o.err
	}
	rel, ok := paths.Rel(mountPoint, resolved)
	switch {
	case err != nil:
		return "", err
	case v.end != nil && rel != v.last: // securejoin does not look at its own root
		return "", v.end
	case !ok:
		return "", ErrEscape
	}
	return paths.Join(rel, leaf), nil
}

// A view shows a Root to securejoin, and makes that as strict as the kernel. Left
// alone it walks through missing names and through files, as in "nope/../f".
type view struct {
	cfg      *config
	top, dir sys.Dir
	at       string // the name of dir

	last         string // the latest name looked at
	end          error  // why nothing may follow last
	links, steps int
}

// opaque hides an error from securejoin, which ignores "not found".
type opaque struct{ err error }

func (o opaque) Error() string { return o.err.Error() }

// A kindInfo is the one part of a FileInfo that securejoin asks for.
type kindInfo struct {
	fs.FileInfo
	kind fs.FileMode
}

func (k kindInfo) Mode() fs.FileMode { return k.kind }

func (v *view) Lstat(path string) (fs.FileInfo, error) {
	// securejoin doubles the leading separator, which on Windows names a share.
	name, ok := paths.Rel(mountPoint, filepath.Clean(sep+strings.TrimLeft(path, sep)))
	switch v.steps += 1 + len(path)/bytesPerStep; {
	case v.end != nil:
		return nil, opaque{v.end}
	case !ok:
		return nil, ErrEscape
	case v.steps > maxSteps:
		return nil, syscall.ENAMETOOLONG
	case name == "." || paths.Within(name, v.at):
		return kindInfo{kind: fs.ModeDir}, nil
	}
	if err := v.moveTo(filepath.Dir(name)); err != nil {
		return nil, opaque{err}
	}
	kind, err := v.dir.Kind(filepath.Base(name))
	if v.last, v.end = name, err; err == nil && kind != fs.ModeDir && kind != fs.ModeSymlink {
		v.end = syscall.ENOTDIR
	}
	return kindInfo{kind: kind}, err
}

// Readlink reads the link that Lstat has just found.
func (v *view) Readlink(string) (string, error) {
	if v.cfg.noSymlinks {
		return "", ErrSymlink
	}
	if v.links++; v.links > maxLinks {
		return "", syscall.ELOOP
	}
	target, err := v.dir.Readlink(filepath.Base(v.last))
	switch {
	case errors.Is(err, syscall.EINVAL), errors.Is(err, fs.ErrNotExist):
		return "", sys.ErrChanged
	case paths.Rooted(target) && !v.cfg.chroot:
		return "", ErrEscape
	}
	return target, err
}

// moveTo opens the directory name. It gets there from above, since a directory that
// has been moved has another "..".
func (v *view) moveTo(name string) error {
	rest, below := paths.Rel(v.at, name)
	if !below {
		v.moveToTop()
		rest = name
	}
	if rest == "." {
		return nil
	}
	v.steps += strings.Count(rest, sep)
	dir, err := descend(v.dir, rest)
	if err == nil {
		v.moveToTop()
		v.dir, v.at = dir, name
	}
	return err
}

func (v *view) moveToTop() {
	if v.at != "." {
		v.dir.Close()
	}
	v.dir, v.at = v.top, "."
}
