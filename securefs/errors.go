package securefs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs/internal/sys"
)

// These errors arrive inside an [fs.PathError] or an [os.LinkError]. The first
// four also match [fs.ErrPermission].
var (
	// ErrEscape reports a path that leaves the Root or Set. Its text is that of [os.Root]'s
	// error, which some programs match. Where Linux says ENOTDIR or EISDIR of "link/" and that link
	// escapes, the error matches ErrEscape too.
	ErrEscape = sys.ErrEscape
	// ErrSymlink reports a link under [NoSymlinks].
	ErrSymlink = sys.ErrSymlink
	// ErrMountCrossing reports a mount point under [NoMountCrossing].
	ErrMountCrossing = sys.ErrMountCrossing
	// ErrHardLink reports a file with several names under [NoHardLinks].
	ErrHardLink = sys.Refusal("file has more than one hard link", fs.ErrPermission)

	// ErrNotRegular reports a FIFO, device or socket, or a directory where a
	// file is needed.
	ErrNotRegular = sys.ErrNotRegular
	// ErrTooLarge reports a file, listing or walk past its limit.
	ErrTooLarge = errors.New("too large")
)

var (
	errIsDir     = fmt.Errorf("%w: %w", ErrNotRegular, syscall.EISDIR)
	errMode      = errors.New("unsupported file mode")
	errNoOpenat2 = sys.Refusal("openat2 is required but missing or filtered", errors.ErrUnsupported)
)

// OutsideError reports where a path that a [Set] refused leads. It matches
// [ErrEscape].
type OutsideError struct {
	Target string // canonical
}

func (e *OutsideError) Error() string {
	return fmt.Sprintf("leads to %q, outside the allowed directories", e.Target)
}

// Unwrap returns [ErrEscape].
func (e *OutsideError) Unwrap() error { return ErrEscape }

func tooLarge(limit int64, unit string) error {
	return fmt.Errorf("%w: the limit is %d %s", ErrTooLarge, limit, unit)
}

func pathError(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: name, Err: paths.Cause(err)}
}

func linkError(op, oldname, newname string, err error) error {
	if err == nil {
		return nil
	}
	return &os.LinkError{Op: op, Old: oldname, New: newname, Err: paths.Cause(err)}
}
