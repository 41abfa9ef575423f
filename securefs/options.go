package securefs

import (
	"errors"
	"fmt"
	"sync/atomic"
	"syscall"

	"github.com/beneath/beneath/securefs/internal/sys"
)

// Backend names the mechanism that confines opens.
//
// A seccomp filter that blocks openat2 after start-up is noticed on the next call. A name of 4,096 bytes
// or more is too long for openat2, and is opened one component at a time. Where the two back ends differ,
// one of them refuses:
//
//   - openat2 refuses a FIFO or device unopened from Linux 7.2. Before that, it opens the file without
//     blocking and then refuses it. The portable back end opens one only if it is swapped in at that
//     moment.
//   - While anything on the system is renamed without pause, openat2 fails a ".." with EAGAIN after five
//     seconds.
//   - Only openat2 refuses a ".." out of a directory that may not be searched, a link on a nosymfollow
//     mount, and a directory that is moved out of the Root during the open.
//   - Only the portable back end refuses a path that becomes a link 16 times in a row while it is opened,
//     and, with ENAMETOOLONG, a name that needs over 65,536 lookups.
type Backend string

// The back ends.
const (
	BackendOpenat2  Backend = "openat2"
	BackendPortable Backend = "portable"
)

// An Option changes a [Root] or [Set]. Roots opened from either inherit it.
type Option func(*config)

// Portable selects the portable back end even where openat2 works.
func Portable() Option { return func(c *config) { c.portable = true } }

// RequireOpenat2 makes opens fail with [errors.ErrUnsupported] rather than use
// the portable back end.
func RequireOpenat2() Option { return func(c *config) { c.requireOpenat2 = true } }

// Chroot makes the Root its own "/", as Linux's RESOLVE_IN_ROOT does. Absolute names
// and links start at the Root, and ".." at its top stays there. That suits the root
// file system of a container. A Root that is opened from it is a "/" of its own.
//
// The paths given to a [Set] keep their meaning, and only its Roots inherit this.
func Chroot() Option { return func(c *config) { c.chroot = true } }

// NoSymlinks refuses to follow any link, with [ErrSymlink]. Links can still be
// made, examined, renamed and removed.
func NoSymlinks() Option { return func(c *config) { c.noSymlinks = true } }

// NoMountCrossing refuses to enter a mount point, with [ErrMountCrossing].
// Only the kernel can see a bind mount, so this implies [RequireOpenat2].
//
// Nothing in the mount is opened or changed. A [Set], and a name of 4,096 bytes or
// more, may still pass through it by a link or ".." that leads out again.
func NoMountCrossing() Option {
	return func(c *config) { c.noMounts, c.requireOpenat2 = true, true }
}

// NoHardLinks refuses to open or change a file that has more than one name,
// with [ErrHardLink], since another of its names may lie outside.
//
// Unlike the other options it is not proof against races. A process that removes or
// renames such a link during a call can get past it.
func NoHardLinks() Option { return func(c *config) { c.noHardLinks = true } }

// MaxFileSize refuses to open, read whole or write whole a file of more than n
// bytes, with [ErrTooLarge]. A larger file can still be truncated or replaced.
// Without the option only ReadFile has a limit, of 64 MiB. ReadFile never takes over 1 TiB.
func MaxFileSize(n int64) Option { return func(c *config) { c.maxRead, c.maxSize = n, n } }

// MaxEntries bounds the entries of one ReadDir or Walk. The default is 200,000.
// It does not apply to [Root.FS], whose listings are complete like any other.
func MaxEntries(n int) Option { return func(c *config) { c.maxEntries = n } }

// MaxDepth bounds how deep Walk descends. The default is 64.
func MaxDepth(n int) Option { return func(c *config) { c.maxDepth = n } }

// Settings are the options of a Root that limit what may be put into it. Code that fills a Root for its
// caller needs them.
type Settings struct {
	Chroot, NoSymlinks, NoHardLinks bool
	MaxFileSize                     int64 // math.MaxInt64 without that option
}

// Settings returns the options that limit what may be put into r.
func (r *Root) Settings() Settings {
	return Settings{Chroot: r.cfg.chroot, NoSymlinks: r.cfg.noSymlinks, NoHardLinks: r.cfg.noHardLinks, MaxFileSize: r.cfg.maxSize}
}

type config struct {
	portable, requireOpenat2, chroot  bool
	noSymlinks, noMounts, noHardLinks bool
	maxRead, maxSize                  int64
	maxEntries, maxDepth              int

	// filtered remembers that openat2 failed. Success is never remembered,
	// because a filter can arrive at any time.
	filtered *atomic.Bool
}

func newConfig(opts []Option) (*config, error) {
	c := &config{maxRead: 64 << 20, maxSize: 1<<63 - 1, maxEntries: 200_000, maxDepth: 64, filtered: new(atomic.Bool)}
	return c, c.apply(opts)
}

func (c *config) apply(opts []Option) error {
	for _, opt := range opts {
		opt(c)
	}
	if c.maxSize < 0 || c.maxEntries < 0 || c.maxDepth < 0 {
		return errors.New("a limit is negative")
	}
	if c.noHardLinks && !sys.CountsLinks {
		return fmt.Errorf("this platform cannot count hard links: %w", errors.ErrUnsupported)
	}
	return c.checkBackend()
}

// kernel reports whether openat2 is worth trying.
func (c *config) kernel() bool { return sys.HasOpenat2 && !c.portable && !c.filtered.Load() }

// probe reports whether openat2 works now.
func (c *config) probe() bool {
	works := sys.Openat2Works()
	if !works {
		c.filtered.Store(true)
	}
	return works
}

// wasFiltered reports whether err, from openat2, came from a filter or an old kernel
// and not from the file. That is the only answer that leads to the other back end.
func (c *config) wasFiltered(err error) bool {
	return (err == syscall.ENOSYS || err == syscall.EPERM) && !c.probe() //nolint:errorlint // straight from the call
}

func (c *config) backend() Backend {
	if c.kernel() && c.probe() {
		return BackendOpenat2
	}
	return BackendPortable
}

func (c *config) checkBackend() error {
	if c.requireOpenat2 && c.backend() != BackendOpenat2 {
		return errNoOpenat2
	}
	return nil
}

// withoutLinks returns a copy of c that follows no link.
func (c *config) withoutLinks() *config {
	strict := *c
	strict.noSymlinks = true
	return &strict
}
