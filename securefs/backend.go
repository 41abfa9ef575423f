package securefs

import (
	"fmt"
	"io/fs"
	"strings"
	"syscall"
	"time"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs/internal/sys"
)

// A backend turns a name into a descriptor, and nothing else in this package does.
// Whatever it returns was reached from the Root by going down, under the Root's
// options. Each method of Root is written once on top of these, as a call
// on that descriptor and at most one further component.
type backend interface {
	open(name string, flag int, perm fs.FileMode) (sys.File, error)
	stat(name string, follow bool) (fs.FileInfo, error)
	// openDir opens the parent of a name that is to be changed, or a new Root.
	openDir(name string) (sys.Dir, error)
}

// kernel is the openat2 back end.
type kernel struct{ root *Root }

func (k kernel) lookup() sys.Lookup {
	return sys.Lookup{Chroot: k.root.cfg.chroot, NoSymlinks: k.root.cfg.noSymlinks}
}

func (k kernel) open(name string, flag int, perm fs.FileMode) (sys.File, error) {
	return k.root.top.dir.ResolveFile(name, flag, perm, k.lookup())
}

func (k kernel) stat(name string, follow bool) (fs.FileInfo, error) {
	return k.root.top.dir.ResolveInfo(name, follow, k.lookup())
}

func (k kernel) openDir(name string) (sys.Dir, error) {
	return k.root.top.dir.ResolveDir(name, k.lookup())
}

// maxKernelName is the length from which openat2 refuses a name.
const maxKernelName = 4096

// maxWait bounds the wait for a lease. Whoever can write a file can hold one, and the
// kernel would let them for 45 seconds.
var maxWait = 5 * time.Second

// patience says whether a call waits out EAGAIN. That comes from a lease, since every
// open is non-blocking, or from a rename anywhere while openat2 takes a "..".
type patience bool

const waits patience = true

// onBackend makes a call on the back end that is in force.
func onBackend[T any](r *Root, name string, patient patience, call func(backend) (T, error)) (T, error) {
	var deadline time.Time // set late, since most calls need no clock
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		result, err := tryBackend(r, name, call)
		switch {
		case err != syscall.EAGAIN || patient != waits: //nolint:errorlint // straight from the call
			return result, err
		case deadline.IsZero():
			deadline = time.Now().Add(maxWait)
		case time.Now().After(deadline):
			return result, fmt.Errorf("still leased or being renamed after %v: %w", maxWait, err)
		}
		time.Sleep(pause)
	}
}

// tryBackend makes the call once. A name that is too long for the kernel takes the
// portable descent, whose single steps still go through openat2 if that is required.
func tryBackend[T any](r *Root, name string, call func(backend) (T, error)) (result T, err error) {
	if err := r.top.hold(); err != nil {
		return result, err
	}
	defer r.top.release()
	if name == "" {
		return result, syscall.ENOENT
	}
	if r.cfg.kernel() && len(name) < maxKernelName {
		if result, err := call(kernel{r}); !r.cfg.wasFiltered(err) {
			return result, err
		}
	}
	if err := r.cfg.checkBackend(); err != nil {
		return result, err
	}
	return call(portable{r})
}

func (r *Root) openDir(name string) (sys.Dir, error) {
	return onBackend(r, name, waits, func(b backend) (sys.Dir, error) { return b.openDir(name) })
}

func (r *Root) stat(name string, follow bool) (fs.FileInfo, error) {
	// One component needs no walk, so one fstatat will do.
	if sys.Native && !r.brief && !r.cfg.noMounts && name != "" && name != ".." && !strings.ContainsAny(name, separators) {
		if twin := r.top.osRoot(); twin != nil {
			if info, err := twin.Lstat(name); err != nil || !follow || info.Mode().Type() != fs.ModeSymlink {
				return info, paths.Cause(err)
			}
		}
	}
	return onBackend(r, name, waits, func(b backend) (fs.FileInfo, error) { return b.stat(name, follow) })
}

// separators holds "/", and the platform's own if that is another.
var separators = "/" + strings.Trim(sep, "/")

// split cuts name before its last component, and reports trailing separators.
// A name that ends in "." or ".." is all directory, so leaf is never "..".
func split(name string) (dir, leaf string, slash bool) {
	trimmed := strings.TrimRight(name, separators)
	i := strings.LastIndexAny(trimmed, separators)
	dir, leaf = trimmed[:i+1], trimmed[i+1:]
	switch {
	case leaf == "" || leaf == "." || leaf == "..":
		return name, ".", false
	case dir == "":
		dir = "."
	}
	return dir, leaf, len(trimmed) < len(name)
}

// trimSlash drops the separators after the last component.
func trimSlash(name string) string {
	if _, _, slash := split(name); slash {
		return strings.TrimRight(name, separators)
	}
	return name
}
