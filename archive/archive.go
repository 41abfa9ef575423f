package archive

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs"
)

// The limits that apply where [Options] gives none.
const (
	DefaultMaxEntries = 1_000_000
	DefaultMaxSize    = 16 << 30
)

// Options changes an extraction. The zero value suits a stranger's archive.
type Options struct {
	// RootFS is for a root file system, and needs a Root that was opened with
	// [securefs.Chroot]. Absolute names, links and ".." then have their meaning within
	// the Root, so no entry is unsafe. Numeric owners, all mode bits, devices and extended
	// attributes are restored. Such a tree can hold setuid programs and disks, so keep
	// it where other users cannot reach it.
	RootFS bool

	// SkipUnsafe leaves an unsafe entry out, and lists it in [Summary.Skipped].
	SkipUnsafe bool

	// NewRoot says that the Root's own folder was made for this archive. It then takes the mode of
	// the entry "./", like any folder that the archive makes.
	NewRoot bool

	// MaxEntries bounds the entries, and also the folders that are made without one.
	// MaxSize bounds the bytes of all files, holes included.
	MaxEntries int
	MaxSize    int64

	// Progress, if not nil, is called after each entry and during a large one.
	Progress func(Summary)
}

// A Summary says what an extraction has done, also when it has failed.
type Summary struct {
	Entries int   // read from the archive, skipped ones too
	Bytes   int64 // in the files that were written

	Skipped []*EntryError // the unsafe entries, under SkipUnsafe

	// Unrestored counts the owners, devices and extended attributes that the system
	// refused under RootFS, as it does for an ordinary user. A file without its owner gets no
	// setuid or setgid bit.
	Unrestored      int
	FirstUnrestored *EntryError
}

var (
	// ErrUnsafe reports an entry that would reach outside, or is a special file.
	ErrUnsafe = errors.New("unsafe")

	// ErrMaxEntries reports an archive past that option. Like the error of each other limit, it
	// matches [securefs.ErrTooLarge].
	ErrMaxEntries = fmt.Errorf("%w", securefs.ErrTooLarge)
	// ErrMaxSize is like ErrMaxEntries.
	ErrMaxSize = fmt.Errorf("%w", securefs.ErrTooLarge)
)

// An EntryError says what is wrong with one entry.
type EntryError struct {
	Name string // as the archive gives it
	Err  error
}

func (e *EntryError) Error() string { return fmt.Sprintf("entry %s: %v", quote(e.Name), e.Err) }

func (e *EntryError) Unwrap() error { return e.Err }

func entryError(name string, err error) *EntryError {
	// The strings of a header share their memory with all the rest of it.
	return &EntryError{strings.Clone(name), paths.Cause(err)}
}

// quote makes a name safe and short enough for a message.
func quote(name string) string {
	const most = 200
	if short := fmt.Sprintf("%.*q", most, name); len(name) > most && short != strconv.Quote(name) {
		return short + "…"
	}
	return strconv.Quote(name)
}

// An unsafeError is [ErrUnsafe] with a reason, and also matches a more exact kind.
type unsafeError struct {
	reason string
	kind   error
}

func (e unsafeError) Error() string        { return "unsafe: " + e.reason }
func (e unsafeError) Is(target error) bool { return target == ErrUnsafe || target == e.kind }

func escapes(format string, args ...any) error {
	return unsafeError{fmt.Sprintf(format, args...), securefs.ErrEscape}
}

var errSpecial = unsafeError{"it is a device, FIFO or socket", securefs.ErrNotRegular}

// An entry is one member of either kind of archive.
type entry struct {
	name     string // for messages
	path     string // with forward slashes
	mode     fs.FileMode
	guessed  bool // the archive has no permission bits, so the umask always applies
	modTime  time.Time
	target   string // of a link or hard link
	hardLink bool

	size   int64 // as declared
	body   io.Reader
	sparse bool

	// These count only under RootFS.
	uid, gid     int
	major, minor int64
	xattrs       map[string]string
}

const (
	// maxName is the longest name, link text and link-free path, as on Linux.
	maxName = 4096
	// maxDepth bounds the levels of a link-free path, since each lookup starts at the top.
	maxDepth = 512
	// maxIndex bounds what is kept in memory of folders, links and skipped entries, and of
	// a zip's directory.
	maxIndex = 256 << 20
)

// A meter holds an archive to its limits.
type meter struct {
	maxEntries, entries int
	maxSize, declared   int64
}

func newMeter(opts Options) (meter, error) {
	if opts.MaxEntries < 0 || opts.MaxSize < 0 {
		return meter{}, errors.New("a limit is negative")
	}
	return meter{maxEntries: cmp.Or(opts.MaxEntries, DefaultMaxEntries), maxSize: cmp.Or(opts.MaxSize, DefaultMaxSize)}, nil
}

// admit counts an entry before any of it is read or made.
func (m *meter) admit(size int64) error {
	switch {
	case m.entries == m.maxEntries:
		return m.tooMany()
	case size < 0 || size > m.maxSize-m.declared:
		return m.tooLarge()
	}
	m.entries, m.declared = m.entries+1, m.declared+size
	return nil
}

func (m *meter) tooMany() error {
	return fmt.Errorf("%w: the limit is %d entries", ErrMaxEntries, m.maxEntries)
}
func (m *meter) tooLarge() error {
	return fmt.Errorf("%w: the limit is %d bytes", ErrMaxSize, m.maxSize)
}

func limit(n int, unit string) error {
	return fmt.Errorf("%w: the limit is %d %s", securefs.ErrTooLarge, n, unit)
}
