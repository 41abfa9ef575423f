//go:build (linux || darwin || freebsd || netbsd || openbsd) && !osroot

package sys

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// The flags that not every platform has are 0 there.
const (
	ODirectory = unix.O_DIRECTORY
	ONoFollow  = unix.O_NOFOLLOW
	ONonblock  = unix.O_NONBLOCK

	// ONoWait keeps an open by an os.Root from blocking. Here that opens only directories.
	ONoWait = 0
)

// CountsLinks is whether a Status has Links.
const CountsLinks = true

// openFlags adds what keeps a FIFO or a terminal from holding an open up.
func openFlags(flag int) int {
	if flag&OPath != 0 {
		return flag & (OPath | unix.O_DIRECTORY | unix.O_NOFOLLOW) // openat2 refuses the rest
	}
	return flag | unix.O_NONBLOCK | unix.O_NOCTTY
}

// A File is an open file. It is a bare descriptor, which spares a whole read or
// write the cost of an os.File.
type File struct {
	Status
	fd   int
	id   id
	stat unix.Stat_t
}

type id struct{ dev, ino uint64 }

//nolint:unconvert // the fields are narrower on some platforms
func idOf(st *unix.Stat_t) id { return id{uint64(st.Dev), uint64(st.Ino)} }

//nolint:unconvert // likewise
func (i id) is(info fs.FileInfo) bool {
	st, ok := info.Sys().(*syscall.Stat_t)
	return ok && i == id{uint64(st.Dev), uint64(st.Ino)}
}

func adopt(fd int) (File, error) {
	var st unix.Stat_t
	if err := restart(func() error { return unix.Fstat(fd, &st) }); err != nil {
		unix.Close(fd)
		return File{}, err
	}
	return File{Status{kindOf(&st), st.Size, uint64(st.Nlink)}, fd, idOf(&st), st}, nil //nolint:unconvert // likewise
}

// Is reports whether info describes f.
func (f File) Is(info fs.FileInfo) bool { return f.id.is(info) }

// Same reports whether f and other are one file.
func (f File) Same(other File) bool { return f.id == other.id }

// Path is like [Dir.Path].
func (f File) Path() (string, bool) { return fdPath(f.fd) }

// Close releases f.
func (f File) Close() error { return unix.Close(f.fd) }

func (f File) Read(p []byte) (n int, err error) {
	err = restart(func() (err error) {
		n, err = unix.Read(f.fd, p[:min(len(p), maxTransfer)])
		return err
	})
	if n == 0 && err == nil {
		err = io.EOF
	}
	return max(n, 0), err
}

// maxTransfer is what macOS and FreeBSD move in one call.
const maxTransfer = 1 << 30

// WriteAll writes all of p.
func (f File) WriteAll(p []byte) error {
	for len(p) > 0 {
		switch n, err := unix.Write(f.fd, p[:min(len(p), maxTransfer)]); {
		case err == unix.EINTR:
		case err != nil:
			return err
		case n == 0:
			return io.ErrShortWrite
		default:
			p = p[n:]
		}
	}
	return nil
}

// Truncate empties a file that is open for writing.
func (f File) Truncate() error { return restart(func() error { return unix.Ftruncate(f.fd, 0) }) }

// Export hands f over to an os.File, with the status flags that its caller asked for.
func (f File) Export(label string, flag int) *os.File {
	if flag&OPath == 0 {
		_, _ = unix.FcntlInt(uintptr(f.fd), unix.F_SETFL, flag) // a regular file ignores an O_NONBLOCK that stays
	}
	return os.NewFile(uintptr(f.fd), label)
}

// Listing is Export for a directory. Package os looks up an entry's Info by the
// directory's name, so that is made one that no system accepts.
func (f File) Listing(label string) *os.File { return os.NewFile(uintptr(f.fd), "\x00"+label) }

// Describe closes f and describes it, as a file whose path is label.
func (f File) Describe(label string) (fs.FileInfo, error) {
	file := os.NewFile(uintptr(f.fd), label)
	defer file.Close()
	return file.Stat()
}

// Info describes f as it was when it was opened, with no further call.
func (f File) Info(name string) fs.FileInfo { return &statInfo{name, f.stat} }

type statInfo struct {
	name string
	stat unix.Stat_t
}

func (i *statInfo) Name() string       { return i.name }
func (i *statInfo) Size() int64        { return i.stat.Size }
func (i *statInfo) Mode() fs.FileMode  { return kindOf(&i.stat) | fs.FileMode(i.stat.Mode).Perm() }
func (i *statInfo) ModTime() time.Time { return time.Unix(i.stat.Mtim.Unix()) }
func (i *statInfo) IsDir() bool        { return i.Mode().IsDir() }
func (i *statInfo) Sys() any           { return &i.stat }

func kindOf(st *unix.Stat_t) fs.FileMode {
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		return 0
	case unix.S_IFDIR:
		return fs.ModeDir
	case unix.S_IFLNK:
		return fs.ModeSymlink
	case unix.S_IFIFO:
		return fs.ModeNamedPipe
	case unix.S_IFSOCK:
		return fs.ModeSocket
	case unix.S_IFBLK:
		return fs.ModeDevice
	case unix.S_IFCHR:
		return fs.ModeDevice | fs.ModeCharDevice
	}
	return fs.ModeIrregular
}

var specialBits = [...]struct {
	mode fs.FileMode
	bit  uint32
}{{fs.ModeSetuid, unix.S_ISUID}, {fs.ModeSetgid, unix.S_ISGID}, {fs.ModeSticky, unix.S_ISVTX}}

func rawMode(mode fs.FileMode) uint32 {
	raw := uint32(mode.Perm())
	for _, special := range specialBits {
		if mode&special.mode != 0 {
			raw |= special.bit
		}
	}
	return raw
}

// A plainInfo describes a file that package os cannot be led to.
type plainInfo struct {
	label string
	st    unix.Stat_t
}

func (i *plainInfo) Name() string       { return filepath.Base(i.label) }
func (i *plainInfo) Size() int64        { return i.st.Size }
func (i *plainInfo) ModTime() time.Time { return time.Unix(i.st.Mtim.Unix()) }
func (i *plainInfo) IsDir() bool        { return i.Mode().IsDir() }
func (i *plainInfo) Sys() any           { return &i.st }

func (i *plainInfo) Mode() fs.FileMode {
	mode := kindOf(&i.st) | fs.FileMode(i.st.Mode).Perm()
	for _, special := range specialBits {
		if uint32(i.st.Mode)&special.bit != 0 { //nolint:unconvert // narrower on some platforms
			mode |= special.mode
		}
	}
	return mode
}
