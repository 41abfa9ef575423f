//go:build darwin || freebsd || netbsd

package cache

import (
	"io/fs"
	"syscall"
)

func identity(info fs.FileInfo) (dev, ino uint64, ctime int64) {
	if st, ok := info.Sys().(*syscall.Stat_t); ok {
		return uint64(st.Dev), st.Ino, st.Ctimespec.Nano() //nolint:unconvert // narrower on some platforms
	}
	return 0, 0, 0
}
