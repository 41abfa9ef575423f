// Package problem is the one way in which internal code says that something is wrong with a
// file. It decides nothing.
package problem

import (
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/securefs"
)

// A Code is the kind of a problem. Package skills documents each.
type Code string

// The codes for what was not read.
const (
	NeedsApproval Code = "needs-approval"
	Outside       Code = "outside"
	Changed       Code = "changed"
	Dangling      Code = "dangling"
	Loop          Code = "loop"
	NotRegular    Code = "not-regular"
	TooLarge      Code = "too-large"
	Unreadable    Code = "unreadable"
	Invalid       Code = "invalid"
	Stray         Code = "not-a-skill"
	Store         Code = "trust-store"
)

// The codes for a skill that still loads.
const (
	Repaired   Code = "repaired"
	HiddenText Code = "hidden-characters"
	BadName    Code = "name"
	BadField   Code = "field"
	Pedantic   Code = "spec"
)

// The causes that callers tell apart.
var (
	ErrGit      = errors.New("is, or leads through, a name that some volumes take for .git")
	ErrEnv      = errors.New("is, or leads through, a .env, which is never served")
	ErrLinks    = errors.New("leads through a link, and links are forbidden")
	ErrUnshared = errors.New("is not shipped by its checkout")
	ErrInvalid  = errors.New("is not valid")
)

// An Error is a problem with one file. If the file was refused, it never quotes it.
type Error struct {
	Code    Code
	Path    string
	Target  string // where a link leads, the folder to approve, or the key at fault
	Message string // which does not repeat Path
	Gated   bool   // it holds words that an unapproved project wrote
	Err     error  // the cause, or nil
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the failure behind the problem, if there is one.
func (e *Error) Unwrap() error { return e.Err }

// As returns the problem in err, or nil.
func As(err error) *Error {
	e, _ := errors.AsType[*Error](err)
	return e
}

// Has reports whether e, which may be nil, has one of the codes.
func (e *Error) Has(codes ...Code) bool { return e != nil && slices.Contains(codes, e.Code) }

// New refuses r. Each string in args is clipped.
func New(code Code, r paths.Route, target, format string, args ...any) *Error {
	return &Error{Code: code, Path: r.Found, Target: target, Message: text.Sprintf(format, args...)}
}

// Never refuses r for a cause that no approval lifts.
func Never(r paths.Route, cause error) *Error {
	return &Error{Code: Outside, Path: r.Found, Target: r.Real, Message: cause.Error(), Err: cause}
}

// OutsideAt refuses a route that ends in no allowed place.
func OutsideAt(r paths.Route) *Error {
	if r.Found == r.Real {
		return New(Outside, r, r.Real, "is not in a directory that this skill may read")
	}
	return New(Outside, r, r.Real, "leads to %q, which is not allowed", r.Real)
}

// Unapproved refuses r until dir is approved.
func Unapproved(r paths.Route, dir string) *Error {
	if paths.Within(dir, r.Found) {
		return New(NeedsApproval, r, dir, "lies in %q, which is not approved", dir)
	}
	return New(NeedsApproval, r, dir, "leads to %q, which is not approved", dir)
}

// Unshared words a refusal of r anew, for a file that its checkout does not ship.
func Unshared(e *Error, r paths.Route, why string) *Error {
	e.Message, e.Err = why, ErrUnshared
	if len(r.Links) > 0 {
		e.Message = text.Sprintf("leads to %q, which ", r.Real) + why
	}
	if e.Code != NeedsApproval && len(r.Links) == 0 {
		e.Target = "" // no link is to blame
	}
	return e
}

// LoopAt refuses a link to a folder that holds it.
func LoopAt(r paths.Route) *Error {
	return New(Loop, r, r.Real, "leads back to %q, which holds it", r.Real)
}

// Unparsed marks the failure of a parser, if there is one, and keeps its text.
func Unparsed(err error) error {
	if err == nil {
		return nil
	}
	return unparsed{err}
}

type unparsed struct{ error }

func (u unparsed) Unwrap() []error { return []error{u.error, ErrInvalid} }

// Absent reports whether err says only that there is no such name.
func Absent(err error) bool { return As(err) == nil && paths.Absent(err) }

// For words any failure at r. It returns nil if there was none, or if r is simply
// absent.
func For(r paths.Route, err error) *Error {
	code := Unreadable
	switch {
	case As(err) != nil:
		return new(*As(err))
	case err == nil, paths.Absent(err) && !r.Dangling:
		return nil
	case paths.Absent(err):
		return New(Dangling, r, r.Real, "leads to %q, which does not exist", r.Real)
	case errors.Is(err, paths.ErrAbove):
		code = Outside
	case errors.Is(err, syscall.ELOOP):
		return New(Loop, r, "", "its links form a loop")
	case errors.Is(err, syscall.ENAMETOOLONG):
		return New(TooLarge, r, "", "its path or its links are too long to follow")
	case errors.Is(err, securefs.ErrSymlink), errors.Is(err, securefs.ErrEscape):
		return New(Unreadable, r, "", "was replaced by a link while it was being read")
	case errors.Is(err, securefs.ErrNotRegular):
		code = NotRegular
	case errors.Is(err, securefs.ErrTooLarge):
		code = TooLarge
	case errors.Is(err, ErrInvalid):
		code = Invalid
	}
	return &Error{Code: code, Path: r.Found, Message: paths.Cause(err).Error(), Err: err}
}

// InFile says that the file at path cannot be used because of err. Its text names the file.
func InFile(path string, err error) error {
	return fmt.Errorf("%s: %w", path, &Error{Code: Unreadable, Path: path, Message: err.Error(), Err: err})
}

// Cause undoes [InFile], for a report that names path itself. Any other error comes back whole.
func Cause(path string, err error) error {
	if e := As(err); e != nil && e.Path == path && e.Err != nil {
		return e.Err
	}
	return err
}
