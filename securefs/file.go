package securefs

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/beneath/beneath/securefs/internal/sys"
)

// exclusive makes a new file, and never follows a link.
const exclusive = os.O_CREATE | os.O_EXCL

// Open opens a regular file or a directory for reading.
//
// To list a directory, prefer [Root.ReadDir], [Root.Walk] or [Root.FS], which have none of the following
// limits. Package os looks up an entry's Info by path unless an os.Root opened the directory, so Open has
// one open it again. If name does not lead there, it goes through /proc/self/fd, and the file's Name says
// so. If that fails too, each entry's Info fails. Info also describes a mount point, in spite of
// [NoMountCrossing].
func (r *Root) Open(name string) (*os.File, error) { return r.OpenFile(name, os.O_RDONLY, 0) }

// Create creates or truncates a regular file, and opens it to read and write.
func (r *Root) Create(name string) (*os.File, error) {
	return r.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
}

// OpenFile is like [os.OpenFile]. It never blocks on a special file, and truncates
// only a file that passes every check. Unless flag has O_NONBLOCK, it waits up to five
// seconds for another process to give up a lease on the file.
func (r *Root) OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	f, err := r.open(name, flag, perm)
	switch {
	case err != nil:
		return nil, pathError("open", name, err)
	case f.Kind.IsRegular() && flag&os.O_TRUNC == 0 && f.Size > r.cfg.maxSize:
		f.Close()
		return nil, pathError("open", name, tooLarge(r.cfg.maxSize, "bytes"))
	}
	return r.export(f, name, flag), nil
}

// ReadFile returns the content of a regular file of at most 64 MiB, or of
// [MaxFileSize].
func (r *Root) ReadFile(name string) ([]byte, error) {
	f, err := r.open(name, os.O_RDONLY, 0)
	if err != nil {
		return nil, pathError("open", name, err)
	}
	data, err := readAll(f, r.cfg.maxRead)
	f.Close()
	return data, pathError("read", name, err)
}

// ReadHead fills buf from the start of a regular file, or as far as the file goes. It makes no [os.File].
//
// The info is of the file that was read. Its mode has only the permissions, and [os.SameFile] may not know it.
func (r *Root) ReadHead(name string, buf []byte) (n int, info fs.FileInfo, err error) {
	f, err := r.open(name, os.O_RDONLY, 0)
	if err != nil {
		return 0, nil, pathError("open", name, err)
	}
	defer f.Close()
	switch {
	case f.Kind.IsDir():
		return 0, nil, pathError("read", name, errIsDir)
	case f.Size > r.cfg.maxSize:
		return 0, nil, pathError("open", name, tooLarge(r.cfg.maxSize, "bytes"))
	}
	for more := 0; n < len(buf) && err == nil; n += more {
		more, err = f.Read(buf[n:])
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, nil, pathError("read", name, err)
	}
	return n, f.Info(filepath.Base(name)), nil
}

// WriteFile writes data to name in place, and creates it if needed.
func (r *Root) WriteFile(name string, data []byte, perm fs.FileMode) error {
	if int64(len(data)) > r.cfg.maxSize {
		return pathError("write", name, tooLarge(r.cfg.maxSize, "bytes"))
	}
	f, err := r.open(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, perm)
	if err != nil {
		return pathError("open", name, err)
	}
	return pathError("write", name, cmp.Or(f.WriteAll(data), f.Close()))
}

// open returns a directory or a regular file that the options allow. It returns a
// link only for O_PATH with O_NOFOLLOW, which asks for just that.
func (r *Root) open(name string, flag int, perm fs.FileMode) (sys.File, error) {
	if perm&^fs.ModePerm != 0 {
		return sys.File{}, errMode
	}
	// The system truncates only regular files, so it may unless a check can refuse one.
	truncateLater := flag&os.O_TRUNC != 0 && flag&sys.OPath == 0 && flag&exclusive != exclusive && (r.cfg.noHardLinks || !sys.Native)
	if truncateLater {
		flag &^= os.O_TRUNC
	}
	f, err := r.openAny(name, flag, perm)
	switch {
	case err != nil:
		return f, r.explainSlash(name, err)
	case f.Kind&^(fs.ModeDir|fs.ModeSymlink) != 0:
		err = ErrNotRegular
	case truncateLater:
		err = r.truncate(f, name, flag)
	}
	if err != nil {
		f.Close()
	}
	return f, err
}

// openAny is open for a file of any type.
func (r *Root) openAny(name string, flag int, perm fs.FileMode) (sys.File, error) {
	f, err := onBackend(r, name, patience(flag&sys.ONonblock == 0), func(b backend) (sys.File, error) { return b.open(name, flag, perm) })
	if err == nil && r.cfg.noHardLinks && !f.Kind.IsDir() && f.Links > 1 {
		f.Close()
		return sys.File{}, ErrHardLink
	}
	return f, err
}

func (r *Root) truncate(f sys.File, name string, flag int) error {
	switch {
	case f.Kind.IsDir():
		return syscall.EISDIR
	case flag&(os.O_WRONLY|os.O_RDWR) != 0 && (runtime.GOOS != "windows" || flag&os.O_APPEND == 0):
		return f.Truncate()
	case f.Size == 0 && flag&os.O_CREATE != 0:
		return nil // it may be new, and have a mode that forbids a second open
	}
	// A reading handle lacks the right to truncate, as does an appending one on Windows.
	second, err := r.open(name, os.O_WRONLY|flag&(sys.ONoFollow|sys.ONonblock), 0)
	if err != nil {
		return err
	}
	defer second.Close()
	if !second.Same(f) {
		return sys.ErrChanged
	}
	return second.Truncate()
}

// readAll reads f to its end. The limit holds for a growing file too.
func readAll(f sys.File, limit int64) ([]byte, error) {
	limit = min(limit, math.MaxInt-1, 1<<40) // beyond which no slice can be made
	if f.Kind.IsDir() {
		return nil, errIsDir
	}
	if f.Size > limit {
		return nil, tooLarge(limit, "bytes")
	}
	// The spare byte lets one short read prove the end of the file.
	data := make([]byte, 0, f.Size+1)
	for {
		n, err := f.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
		switch size := int64(len(data)); {
		case size > limit:
			return nil, tooLarge(limit, "bytes")
		case errors.Is(err, io.EOF), err == nil && size == f.Size:
			return data, nil
		case err != nil:
			return nil, err
		case len(data) == cap(data):
			data = slices.Grow(data, 512)
		}
	}
}
