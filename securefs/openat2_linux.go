//go:build linux && !android

// Android kills a process that so much as probes openat2.

package securefs

import (
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/beneath/beneath/internal/stamp"
)

const (
	hasOpenat2 = true

	// openat2Regular (Linux 7.2) refuses anything but a regular file with
	// EFTYPE, before a device or FIFO can notice the open.
	openat2Regular = 1 << 32

	// maxRetries bounds EAGAIN, which any rename on the system can cause.
	maxRetries = 128
)

// oldKernel remembers that the kernel does not know openat2Regular.
var oldKernel atomic.Bool

// A descriptor is the directory that openat2 resolves beneath. The lock keeps
// close from freeing the number while a call is using it.
type descriptor struct {
	mu    sync.RWMutex
	held  bool
	fd    int
	owner *os.File // closes fd if the Root is dropped; nil in a Set's member
}

func (d *descriptor) adopt(dir *os.Root) error {
	f, err := dir.Open(".")
	if err != nil {
		return err
	}
	d.held, d.fd, d.owner = true, int(f.Fd()), f
	return nil
}

// openCanonical takes the descriptor of dir, and proves in the same call that
// no component of dir is a link.
func (d *descriptor) openCanonical(cfg *config, dir string) error {
	if !cfg.kernel() {
		return errNoOpenat2
	}
	fd, err := openat2(unix.AT_FDCWD, dir, unix.O_PATH|unix.O_DIRECTORY, 0, unix.RESOLVE_NO_SYMLINKS)
	if err != nil {
		return cfg.explain(err)
	}
	d.held, d.fd = true, fd
	return nil
}

func (d *descriptor) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.owner != nil {
		d.owner.Close()
	} else if d.held {
		unix.Close(d.fd)
	}
	d.held = false
}

func (d *descriptor) is(info fs.FileInfo) bool { return handle{fd: d.fd}.is(info) }

// beneath is the one call that grants access on this back end.
func (d *descriptor) beneath(cfg *config, name string, flags, mode uint64) (int, error) {
	if !cfg.kernel() {
		return -1, errNoOpenat2
	}
	d.mu.RLock()
	defer d.mu.RUnlock()
	if !d.held {
		return -1, fs.ErrClosed
	}
	resolve := uint64(unix.RESOLVE_BENEATH | unix.RESOLVE_NO_MAGICLINKS)
	if cfg.noSymlinks {
		resolve |= unix.RESOLVE_NO_SYMLINKS
	}
	if cfg.noMounts {
		resolve |= unix.RESOLVE_NO_XDEV
	}
	fd, err := openat2(d.fd, name, flags, mode, resolve)
	if err == unix.EXDEV && cfg.noMounts {
		// Two causes share this errno. Look again, only to name the right one.
		if fd, err := openat2(d.fd, name, unix.O_PATH, 0, resolve&^unix.RESOLVE_NO_XDEV); err != unix.EXDEV {
			if err == nil {
				unix.Close(fd)
			}
			return -1, ErrMountCrossing
		}
	}
	return fd, cfg.explain(err)
}

func openat2(dirfd int, name string, flags, mode, resolve uint64) (fd int, err error) {
	if flags&unix.O_PATH == 0 {
		flags |= unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_LARGEFILE
	}
	how := unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Mode: mode, Resolve: resolve}
	for range maxRetries {
		if fd, err = unix.Openat2(dirfd, name, &how); err != unix.EAGAIN && err != unix.EINTR {
			break
		}
	}
	return fd, err
}

// explain turns an errno of openat2 into this package's error.
func (c *config) explain(err error) error {
	switch err {
	case unix.EXDEV:
		return ErrEscape
	case unix.ENXIO: // a socket, or a FIFO that nobody reads
		return ErrNotRegular
	case unix.ELOOP:
		if c.noSymlinks {
			return ErrSymlink
		}
	case unix.ENOSYS, unix.EPERM:
		if !c.probe() {
			return errNoOpenat2
		}
	}
	return err
}

// probe tells a filter from a real refusal: nothing else forbids this call.
func (c *config) probe() bool {
	fd, err := openat2(unix.AT_FDCWD, "/", unix.O_PATH, 0, 0)
	switch err {
	case nil:
		unix.Close(fd)
	case unix.ENOSYS, unix.EPERM:
		c.filtered.Store(true)
		return false
	}
	return true
}

func (d *descriptor) open(cfg *config, name string, flag int, perm fs.FileMode) (handle, error) {
	var mode uint64
	if flag&unix.O_CREAT != 0 || flag&unix.O_TMPFILE == unix.O_TMPFILE {
		mode = uint64(perm)
	}
	fd, err := d.openOrdinary(cfg, name, uint64(flag), mode)
	if err != nil {
		return handle{}, err
	}
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil {
		unix.Close(fd)
		return handle{}, err
	}
	h := handle{fd: fd, links: uint64(st.Nlink), mode: fs.ModeIrregular}                 //nolint:unconvert // narrower on some platforms
	h.stamp = stamp.New(uint64(st.Dev), st.Ino, st.Size, st.Mtim.Nano(), st.Ctim.Nano()) //nolint:unconvert // likewise
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		h.mode = 0
	case unix.S_IFDIR:
		h.mode = fs.ModeDir
	}
	return h, nil
}

// openOrdinary avoids opening a special file where the kernel can.
// With O_NOFOLLOW a link must give ELOOP, which EFTYPE would hide.
func (d *descriptor) openOrdinary(cfg *config, name string, flags, mode uint64) (int, error) {
	if flags&(unix.O_DIRECTORY|unix.O_PATH|unix.O_NOFOLLOW) != 0 || oldKernel.Load() {
		return d.beneath(cfg, name, flags, mode)
	}
	fd, err := d.beneath(cfg, name, flags|openat2Regular, mode)
	switch err {
	case unix.EFTYPE:
		if fd, err = d.beneath(cfg, name, flags&^unix.O_CREAT|unix.O_DIRECTORY, 0); err == unix.ENOTDIR {
			err = ErrNotRegular
		}
	case unix.EINVAL:
		if fd, err = d.beneath(cfg, name, flags, mode); err == nil {
			oldKernel.Store(true)
		}
	}
	return fd, err
}

func (d *descriptor) stat(cfg *config, name string, follow bool) (fs.FileInfo, error) {
	flags := uint64(unix.O_PATH)
	if !follow {
		flags |= unix.O_NOFOLLOW
	}
	fd, err := d.beneath(cfg, name, flags, 0)
	if err != nil {
		return nil, err
	}
	// os.SameFile accepts only a FileInfo that package os made.
	f := os.NewFile(uintptr(fd), name)
	defer f.Close()
	return f.Stat()
}

func (h handle) is(info fs.FileInfo) bool {
	var st syscall.Stat_t
	other, ok := info.Sys().(*syscall.Stat_t)
	return ok && syscall.Fstat(h.fd, &st) == nil && st.Dev == other.Dev && st.Ino == other.Ino
}

func (h handle) rawRead(p []byte) (int, error) {
	for {
		switch n, err := unix.Read(h.fd, p); {
		case err == unix.EINTR:
		case err != nil:
			return 0, err
		case n == 0:
			return 0, io.EOF
		default:
			return n, nil
		}
	}
}

func (h handle) rawClose() { unix.Close(h.fd) }

func (h handle) rawToFile(name string, flag int) *os.File {
	// Put back the caller's status flags. If that fails O_NONBLOCK stays,
	// which a regular file ignores.
	_, _ = unix.FcntlInt(uintptr(h.fd), unix.F_SETFL, flag)
	return os.NewFile(uintptr(h.fd), name)
}
