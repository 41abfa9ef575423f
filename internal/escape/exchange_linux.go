package escape

import (
	"errors"

	"golang.org/x/sys/unix"
)

// Exchange swaps two paths, atomically where the filesystem can.
func Exchange(a, b string) {
	if err := unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE); err != nil && !errors.Is(err, unix.ENOENT) {
		exchangeByRenames(a, b)
	}
}
