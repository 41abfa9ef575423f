package archive

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"slices"
	"syscall"
	"time"

	"github.com/beneath/beneath/internal/paths"
)

// describe gives name what its entry says of it. Only a root file system gets more than a time.
func (x *extraction) describe(name string, e *entry) error {
	if x.RootFS {
		if err := x.restore(name, e); err != nil {
			return err
		}
	}
	return x.setTime(name, e)
}

func (x *extraction) setTime(name string, e *entry) error {
	if e.mode.Type() != fs.ModeSymlink {
		return x.root.Chtimes(name, time.Time{}, e.modTime)
	}
	if err := x.root.Lchtimes(name, time.Time{}, e.modTime); !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// restore sets the owner first, since that clears setuid bits and capabilities.
func (x *extraction) restore(name string, e *entry) error {
	// The system would cut a larger number down, or take it for "leave as it is".
	if min(e.uid, e.gid) < 0 || int64(max(e.uid, e.gid)) >= math.MaxUint32 {
		return fmt.Errorf("the owner %d:%d is out of range", e.uid, e.gid)
	}
	mode := e.mode
	if refused := x.root.Lchown(name, e.uid, e.gid); refused != nil {
		mode &^= fs.ModeSetuid | fs.ModeSetgid // it would run as whoever extracted it
		if err := x.excuse(e, "set the owner", refused); err != nil {
			return err
		}
	}
	for _, attr := range slices.Sorted(maps.Keys(e.xattrs)) {
		if err := x.excuse(e, "set the attribute "+quote(attr), x.root.Lsetxattr(name, attr, []byte(e.xattrs[attr]))); err != nil {
			return err
		}
	}
	if mode.Type() == fs.ModeSymlink {
		return nil
	}
	return x.root.Chmod(name, mode)
}

// excuse counts a step that this user, user namespace or volume cannot take, and passes on any other failure.
func (x *extraction) excuse(e *entry, step string, err error) error {
	if err == nil {
		return nil
	}
	err = fmt.Errorf("cannot %s: %w", step, paths.Cause(err))
	if !errors.Is(err, syscall.EPERM) && !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	if x.summary.Unrestored++; x.summary.FirstUnrestored == nil {
		x.summary.FirstUnrestored = entryError(e.name, err)
	}
	return nil
}

// unlessModeless drops the refusal of a volume that keeps no modes, such as FAT.
func unlessModeless(err error) error {
	if errors.Is(err, syscall.EPERM) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}
