package securefs

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"syscall"

	"github.com/beneath/beneath/internal/canon"
)

// A Root gives access to the files beneath one directory, with the meaning of
// Linux's RESOLVE_BENEATH on every back end: links are followed while they are
// relative and no step leaves the directory. It keeps referring to the
// directory if that is renamed.
//
// Root has every method of [os.Root], with the same signatures. It is safe for
// concurrent use.
type Root struct {
	name string
	cfg  *config
	fd   descriptor // for openat2
	os   *os.Root   // for the rest; nil in a Set's member until needed
}

// OpenRoot opens the directory dir. Links in dir itself are followed.
func OpenRoot(dir string, opts ...Option) (*Root, error) {
	cfg, err := newConfig(opts)
	if err != nil {
		return nil, pathError("openroot", dir, err)
	}
	osRoot, err := openOSRoot(dir)
	if err != nil {
		return nil, pathError("openroot", dir, err)
	}
	r, err := newRoot(dir, osRoot, cfg)
	return r, pathError("openroot", dir, err)
}

// openOSRoot is os.OpenRoot, but does not block on a FIFO.
func openOSRoot(dir string) (*os.Root, error) {
	if dir == "" {
		return nil, syscall.ENOENT
	}
	return os.OpenRoot(dir + mustBeDir)
}

// newRoot takes ownership of osRoot.
func newRoot(name string, osRoot *os.Root, cfg *config) (*Root, error) {
	r := &Root{name: name, cfg: cfg, os: osRoot}
	if cfg.kernel() {
		if err := r.fd.adopt(osRoot); err != nil {
			osRoot.Close()
			return nil, err
		}
	}
	return r, nil
}

// Name returns the name that the Root was opened with.
func (r *Root) Name() string { return r.name }

// Backend reports the back end that an open would use now.
func (r *Root) Backend() Backend { return r.cfg.backend() }

// Close releases the directory. Later calls on r fail with [fs.ErrClosed];
// files and Roots opened from r stay usable.
func (r *Root) Close() error {
	r.fd.close()
	if r.os == nil {
		return nil
	}
	return r.os.Close()
}

// Open opens a regular file or a directory for reading.
func (r *Root) Open(name string) (*os.File, error) { return r.OpenFile(name, os.O_RDONLY, 0) }

// Create creates or truncates a regular file, and opens it to read and write.
func (r *Root) Create(name string) (*os.File, error) {
	return r.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
}

// OpenFile is like [os.OpenFile]. It never blocks on a special file, and
// truncates only after every check has passed.
func (r *Root) OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	f, err := r.openFile(name, flag, perm)
	return f, pathError("open", name, err)
}

func (r *Root) openFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	if perm&^fs.ModePerm != 0 {
		return nil, errors.New("unsupported file mode")
	}
	h, err := r.open(name, flag&^os.O_TRUNC, perm)
	if err != nil {
		return nil, err
	}
	if flag&os.O_TRUNC == 0 && h.mode.IsRegular() && h.size() > r.cfg.maxSize {
		h.close()
		return nil, tooLarge(r.cfg.maxSize, "bytes")
	}
	if flag&os.O_TRUNC != 0 && h.mode.IsDir() {
		h.close()
		return nil, syscall.EISDIR
	}
	if h.mode.IsDir() && h.file == nil {
		return r.sameDirFile(name, h)
	}
	f := h.toFile(canon.Join(r.name, name), flag)
	if flag&os.O_TRUNC != 0 && (h.size() > 0 || flag&os.O_EXCL == 0) {
		if err := r.truncate(f, name, flag); err != nil {
			f.Close()
			return nil, err
		}
	}
	return f, nil
}

func (r *Root) truncate(f *os.File, name string, flag int) error {
	if flag&(os.O_WRONLY|os.O_RDWR) != 0 && (runtime.GOOS != "windows" || flag&os.O_APPEND == 0) {
		return f.Truncate(0)
	}
	// A reading handle lacks the right to truncate, as does an appending one on Windows.
	second, err := r.openFile(name, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	return second.Close()
}

// ReadFile returns the content of a regular file of at most 64 MiB, or of
// [MaxFileSize].
func (r *Root) ReadFile(name string) ([]byte, error) {
	h, err := r.open(name, os.O_RDONLY, 0)
	if err != nil {
		return nil, pathError("open", name, err)
	}
	data, err := h.readAll(r.cfg.maxRead)
	h.close()
	return data, pathError("read", name, err)
}

// OpenRoot opens a directory beneath r as a Root with the same options.
func (r *Root) OpenRoot(name string) (*Root, error) {
	sub, err := r.openRoot(name, r.cfg)
	return sub, pathError("openroot", name, err)
}

func (r *Root) openRoot(name string, cfg *config) (*Root, error) {
	dir, err := r.openDir(name)
	if err != nil {
		return nil, err
	}
	return newRoot(canon.Join(r.name, name), dir, cfg)
}

// Stat describes the file that name leads to.
func (r *Root) Stat(name string) (fs.FileInfo, error) {
	info, err := r.stat(name, true)
	return info, pathError("stat", name, err)
}

// Lstat is like Stat, but describes a final link itself.
func (r *Root) Lstat(name string) (fs.FileInfo, error) {
	info, err := r.stat(name, false)
	return info, pathError("lstat", name, err)
}

// Readlink returns the text of a link, wherever it points.
func (r *Root) Readlink(name string) (target string, err error) {
	err = r.onEntry(name, func(dir *os.Root, name string) (err error) {
		target, err = dir.Readlink(name)
		return err
	})
	return target, pathError("readlink", name, err)
}
