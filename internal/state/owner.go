package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/text"
)

type owner struct{ uid, gid int }

// handOver gives a file that root has just made to the owner of like. Under sudo the
// home directory may still be the user's, who could not open a private file of root's.
func handOver(f *os.File, like fs.FileInfo) {
	if to := ownerOf(like); os.Geteuid() == 0 && to.uid != 0 {
		_ = f.Chown(to.uid, to.gid) // a volume that refuses has no owners to lock anyone out
	}
}

// failure is the error for a file that cannot be opened. If the cause is something of
// another user's in a folder of this user's, it says how to take that back.
func failure(path string, err error) error {
	cause := paths.Cause(err)
	for near := path; near != "" && errors.Is(err, fs.ErrPermission); near = paths.Parent(near) {
		info, errInfo := os.Lstat(near)
		parent, errParent := os.Stat(filepath.Dir(near))
		if me := os.Geteuid(); errInfo == nil && errParent == nil && ownerOf(info).uid != me && ownerOf(parent).uid == me && me > 0 {
			cause = fmt.Errorf("%w: another user owns it, as after a run under sudo; take it back with: sudo chown -R %d %s", cause, me, text.Quote(near))
			break
		}
	}
	return problem.InFile(path, cause)
}

// Owner returns the user who owns path itself. It returns -1, as [os.Geteuid] does, where there
// are no numeric owners, and also if path is not there.
func Owner(path string) int {
	info, err := os.Lstat(path)
	if err != nil {
		return -1
	}
	return ownerOf(info).uid
}
