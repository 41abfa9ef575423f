//go:build darwin || freebsd || netbsd

package cache

import (
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

func identity(info fs.FileInfo) (dev, ino uint64, ctime int64) {
	if st, ok := info.Sys().(*syscall.Stat_t); ok {
		return uint64(st.Dev), st.Ino, st.Ctimespec.Nano() //nolint:unconvert // narrower on some platforms
	}
	if st, ok := info.Sys().(*unix.Stat_t); ok { // as securefs.Root.ReadHead gives it
		return uint64(st.Dev), st.Ino, st.Ctim.Nano() //nolint:unconvert // likewise
	}
	return 0, 0, 0
}
