package securefs

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/beneath/beneath/internal/canon"
)

// These errors arrive inside an [fs.PathError] or an [os.LinkError]. The first
// four also match [fs.ErrPermission].
var (
	// ErrEscape reports a path that leaves the Root or Set.
	ErrEscape error = &kindError{"path escapes from the directory", fs.ErrPermission}
	// ErrSymlink reports a link under [NoSymlinks].
	ErrSymlink error = &kindError{"path holds a symbolic link", fs.ErrPermission}
	// ErrMountCrossing reports a mount point under [NoMountCrossing].
	ErrMountCrossing error = &kindError{"path crosses a mount point", fs.ErrPermission}
	// ErrHardLink reports a file with several names under [NoHardLinks].
	ErrHardLink error = &kindError{"file has more than one hard link", fs.ErrPermission}

	// ErrNotRegular reports a FIFO, device or socket, or a directory where a
	// file is needed.
	ErrNotRegular = errors.New("not a regular file")
	// ErrTooLarge reports a file, listing or walk past its limit.
	ErrTooLarge = errors.New("too large")
)

var (
	errIsDir     = fmt.Errorf("%w: %w", ErrNotRegular, syscall.EISDIR)
	errSwapped   = errors.New("path kept changing while it was opened")
	errNoOpenat2 = &kindError{"openat2 is required but missing or filtered", errors.ErrUnsupported}
)

// kindError is a sentinel that also matches a more general one.
type kindError struct {
	text string
	kind error
}

func (e *kindError) Error() string        { return e.text }
func (e *kindError) Is(target error) bool { return target == e.kind }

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
	return &fs.PathError{Op: op, Path: name, Err: canon.Cause(err)}
}
