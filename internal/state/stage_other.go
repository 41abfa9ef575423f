//go:build !windows

package state

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"github.com/google/renameio/v2"
)

func stage(dir *os.Root, name string, perm fs.FileMode) (*renameio.PendingFile, error) {
	return renameio.NewPendingFile(name, renameio.WithRoot(dir), renameio.WithPermissions(perm))
}

// syncDir makes the rename durable, which renameio leaves to its caller.
func syncDir(dir *os.Root) error {
	f, err := dir.Open(".")
	if err != nil {
		return err
	}
	defer f.Close()
	// Some network and FUSE filesystems cannot sync a directory at all.
	if err := f.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}
