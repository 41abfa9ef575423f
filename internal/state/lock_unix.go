//go:build unix && !aix

package state

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func tryLock(f *os.File) (bool, error) {
	err := unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) || errors.Is(err, unix.EINTR) {
		return false, nil
	}
	return err == nil, err
}

// release does not wait for the close, which a child between fork and exec
// would delay. If it fails, the close still drops the lock.
func release(f *os.File) { _ = unix.Flock(int(f.Fd()), unix.LOCK_UN) }

func busy(error) bool { return false }
