package cache

import (
	"io/fs"
	"time"
)

// A Stamp identifies one version of a file. It includes the change time, which
// a writer cannot set back as it can the modification time.
type Stamp struct {
	dev, ino           uint64
	size, mtime, ctime int64
}

// StampOf returns the stamp of a file.
func StampOf(info fs.FileInfo) Stamp {
	s := Stamp{size: info.Size(), mtime: info.ModTime().UnixNano()}
	s.dev, s.ino, s.ctime = identity(info)
	return s
}

// Size returns the file's size.
func (s Stamp) Size() int64 { return s.size }

// Settled reports whether any write after now must give another stamp. That is
// not so within one tick of the filesystem's clock, or without a change time.
func (s Stamp) Settled(now time.Time) bool {
	tick := 20 * time.Millisecond
	if s.ctime%int64(time.Millisecond) == 0 { // a filesystem with coarse times
		tick = 2 * time.Second
	}
	return s.ctime != 0 && now.UnixNano()-s.ctime > int64(tick)
}
