package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/beneath/beneath/securefs"
)

const lockTimeout = 10 * time.Second

// LockFile is the path of the file that guards the state file at path.
func LockFile(path string) string { return path + ".lock" }

// CheckLock reports a lock file that would stop an [Update] of path. It makes nothing.
func CheckLock(path string) error {
	if _, err := os.Lstat(LockFile(path)); err != nil {
		return nil //nolint:nilerr // there is no lock file to blame
	}
	unlock, err := lock(LockFile(path), lockTimeout/5)
	if err == nil {
		unlock()
	}
	if errors.Is(err, syscall.EROFS) {
		return nil // state that is only ever read is in good health
	}
	return err
}

// ErrHeld reports a lock that another process holds.
var ErrHeld = errors.New("another process has held it")

// Await is [Hold] for a short job, which is worth waiting for.
func Await(path string) (release func(), err error) { return lock(path, lockTimeout) }

// Hold takes a lock for a whole job, in a folder that exists. It waits only for a holder that is just ending.
func Hold(path string) (release func(), err error) { return lock(path, time.Second/4) }

// lock takes the lock on a file of its own, since one on the data file would
// be void after the rename. That file is never deleted, and the system drops
// the lock when its holder dies.
func lock(path string, timeout time.Duration) (unlock func(), err error) {
	f, err := openLock(path)
	if err != nil {
		return nil, failure(path, err)
	}
	for deadline := time.Now().Add(timeout); ; time.Sleep(2 * time.Millisecond) {
		held, err := tryLock(f)
		if held {
			return func() { release(f); f.Close() }, nil
		}
		if err == nil && time.Now().After(deadline) {
			err = fmt.Errorf("%w for %v", ErrHeld, timeout)
		}
		if err != nil {
			f.Close()
			return nil, failure(path, err)
		}
	}
}

func openLock(path string) (*os.File, error) {
	dir, err := securefs.OpenRoot(filepath.Dir(path), securefs.NoSymlinks())
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	name := filepath.Base(path)
	if f, err := dir.OpenFile(name, os.O_RDWR, 0); !errors.Is(err, fs.ErrNotExist) {
		return f, err
	}
	folder, err := dir.Stat(".")
	if err != nil {
		return nil, err
	}
	// Only a file that this very call made may change hands.
	f, err := dir.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return dir.OpenFile(name, os.O_RDWR, 0)
	}
	if err == nil {
		handOver(f, folder)
	}
	return f, err
}
