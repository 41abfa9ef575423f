//go:build !(linux || openbsd || dragonfly || solaris || darwin || freebsd || netbsd)

package cache

import "io/fs"

func identity(fs.FileInfo) (dev, ino uint64, ctime int64) { return 0, 0, 0 }
