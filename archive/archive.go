package archive

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs"
)

// Options changes an extraction. The zero value suits a stranger's archive.
type Options struct {
	// Hook, if not nil, sees each entry before it is judged, in order and on the caller's
	// goroutine. It may set the entry's fields, or return [SkipEntry]. Any other error ends the
	// extraction. An Entry that Hook builds anew has no content. A hard link follows a file that Hook has
	// renamed or left out, whatever its Target then is.
	Hook func(*Entry) error

	// Overwrite lets an entry replace a file, a link or an empty folder that was there. Without it
	// such an entry is [fs.ErrExist]. RootFS and Layer imply it, as do [ExtractTar] and [ExtractZip].
	Overwrite bool

	// KeepGit extracts the archive's own .git, whose settings can name programs that Git and a
	// shell's prompt then run. Without it, a bare repository loses its HEAD too.
	// [ExtractTar] and [ExtractZip] imply it.
	KeepGit bool

	// SkipUnsafe leaves an unsafe entry out, and lists it in [Summary.Skipped].
	SkipUnsafe bool

	// RootFS is for a root file system, and needs a Root that was opened with
	// [securefs.Chroot]. Absolute names, links and ".." then have their meaning within
	// the Root. Numeric owners, all mode bits, devices and extended attributes are
	// restored. Such a tree can hold setuid programs and disks, so keep it where
	// other users cannot reach it.
	// A zip's entries belong to root, and get no setuid or setgid bit.
	RootFS bool

	// Layer applies the archive as one layer of an OCI image, and needs [securefs.Chroot] too.
	// Whiteouts remove what lower layers made, and an entry replaces even a folder that is not
	// empty. Owners, setuid and setgid bits, devices and attributes are restored only with RootFS.
	//
	// An ordinary user's read-only folders are opened for the work, and closed again. An entry that is left
	// out replaces nothing. A layer is unsafe if it would change a .git or remove a mount point. So is one
	// that would change a repository by another name, unless that is a cache: bare, with no worktrees and no
	// .git above it.
	Layer bool

	// NewRoot says that the Root's own folder was made for this archive. It then takes the mode of
	// the entry "./", like any folder that the archive makes.
	NewRoot bool

	// MaxEntries bounds the entries, and also the folders that are made without one.
	// MaxSize bounds the bytes of all files, holes included, with 4 KiB for each new folder and
	// the text of each link. MaxFileSize bounds each file that is written.
	MaxEntries  int
	MaxSize     int64
	MaxFileSize int64

	// Encoding is that of a zip's names where they are not Unicode. Without it they are read as code
	// page 437, and one that holds the byte of a backslash is [ErrEncoding].
	// In Shift JIS, GBK and Big5, that byte is also half of some letters.
	Encoding encoding.Encoding

	// ZipMethods adds to, or replaces, the decoders for a zip's entries, by the method's number.
	ZipMethods map[uint16]ZipDecoder

	// Progress, if not nil, is called on the caller's goroutine after each entry and during a large one.
	Progress func(Summary)
}

// A ZipDecoder unpacks one entry of a zip, which claims to hold size bytes. It must be safe for
// concurrent use.
type ZipDecoder func(packed io.Reader, size int64) (io.ReadCloser, error)

// A Summary says what an extraction has done. After an error it says how far that got.
type Summary struct {
	Entries int   // read from the archive, those that were left out too
	Bytes   int64 // in the files that were written

	Skipped  []*EntryError // the unsafe entries, under SkipUnsafe
	Filtered int           // the entries that the hook skipped

	Git        Tally // the entries of a .git, which were left out
	Duplicates Tally // the entries that replaced an earlier one
	Recoded    Tally // the names that were read as code page 437, for want of an Encoding

	// ExtraData says that bytes before or after the archive belong to no entry and were left out.
	ExtraData bool

	// Unrestored counts the owners, devices and extended attributes that the system
	// refused under RootFS, as it does for an ordinary user, the devices of a Layer without RootFS,
	// and the folders that were there and could not be given their entry's mode.
	// A file without its owner gets no setuid or setgid bit.
	Unrestored      int
	FirstUnrestored *EntryError
}

// A Tally counts entries, and names the first of them.
type Tally struct {
	Count int
	First string
}

func (t *Tally) add(name string) {
	if t.Count == 0 {
		t.First = name
	}
	t.Count++
}

// SkipEntry is what a hook returns to leave an entry out. For a folder that is only the entry itself.
var SkipEntry = errors.New("skip this entry") //nolint:revive,staticcheck // named like fs.SkipDir

var (
	// ErrUnsafe reports an entry that would reach outside, would write into a .git that was there,
	// or is a special file.
	ErrUnsafe = errors.New("unsafe")

	// ErrEncoding reports a name in a zip that cannot be read without the right [Options.Encoding].
	ErrEncoding = errors.New("the name's encoding is not known")

	// ErrNoEndBlock reports a tar that ends after a whole entry, but lacks its closing block of zeros.
	// It matches [io.ErrUnexpectedEOF], since more entries may be missing.
	ErrNoEndBlock = fmt.Errorf("the archive is cut short, or lacks its end block: %w", io.ErrUnexpectedEOF)

	// ErrExtraData ends a sequence of entries that is whole, but has other bytes than zeros after it,
	// or any before it, as a self-extracting zip does.
	// [Extract] notes it in the Summary, and does not fail.
	ErrExtraData = errors.New("data before or after the archive belongs to no entry")

	// ErrMaxEntries reports an archive past that option. Like the error of each other limit, it
	// matches [securefs.ErrTooLarge].
	ErrMaxEntries = fmt.Errorf("%w", securefs.ErrTooLarge)
	// ErrMaxSize is like ErrMaxEntries.
	ErrMaxSize = fmt.Errorf("%w", securefs.ErrTooLarge)
	// ErrMaxFileSize is like ErrMaxEntries, and also stands for the Root's own [securefs.MaxFileSize].
	ErrMaxFileSize = fmt.Errorf("%w", securefs.ErrTooLarge)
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

// A kindError has its own words, and matches more general errors.
type kindError struct {
	text  string
	kinds []error
}

func (e *kindError) Error() string   { return e.text }
func (e *kindError) Unwrap() []error { return e.kinds }

// unsafeAs returns [ErrUnsafe] with a reason. It also matches kind.
func unsafeAs(kind error, format string, args ...any) error {
	return &kindError{"unsafe: " + fmt.Sprintf(format, args...), []error{ErrUnsafe, kind}}
}

func escapes(format string, args ...any) error { return unsafeAs(securefs.ErrEscape, format, args...) }

func unsupported(format string, args ...any) error {
	return &kindError{fmt.Sprintf(format, args...), []error{errors.ErrUnsupported}}
}

var (
	errSpecial  = unsafeAs(securefs.ErrNotRegular, "it is a device, FIFO or socket")
	errCutShort = fmt.Errorf("the archive is cut short: %w", io.ErrUnexpectedEOF)
)

// explain words an error from reading the archive.
func explain(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutShort
	}
	return err
}
