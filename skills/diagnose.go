package skills

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/beneath/beneath/internal/canon"
	"github.com/beneath/beneath/internal/frontmatter"
	"github.com/beneath/beneath/securefs"
)

func newError(code Code, path, target, format string, args ...any) *Error {
	severity := SeverityWarning
	switch code {
	case CodeNotRegular, CodeTooLarge, CodeUnreadable, CodeInvalid, CodeChanged, CodeStore:
		severity = SeverityError
	}
	return &Error{Diagnostic{Code: code, Severity: severity, Path: path, Target: target, Message: fmt.Sprintf(format, args...)}}
}

func diagnostic(code Code, path, target, format string, args ...any) Diagnostic {
	return newError(code, path, target, format, args...).Diagnostic
}

func outside(p place) *Error {
	if p.found == p.real {
		return newError(CodeOutside, p.found, p.real, "is not in a directory that this skill may read")
	}
	return newError(CodeOutside, p.found, p.real, "leads to %q, which is not allowed", p.real)
}

// explain describes a failure to read the entry at path.
func explain(path string, err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	code := CodeUnreadable
	switch {
	case errors.Is(err, securefs.ErrNotRegular):
		code = CodeNotRegular
	case errors.Is(err, securefs.ErrTooLarge):
		code = CodeTooLarge
	case errors.Is(err, securefs.ErrSymlink), errors.Is(err, securefs.ErrEscape):
		return newError(code, path, "", "was replaced by a link while it was being read")
	}
	return newError(code, path, "", "%v", canon.Cause(err))
}

// absent reports whether err says only that there is no such name.
func absent(err error) bool {
	if _, ours := errors.AsType[*Error](err); ours {
		return false
	}
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func invalid(path string, err error) *Error {
	if errors.Is(err, securefs.ErrTooLarge) {
		return explain(path, err)
	}
	return newError(CodeInvalid, path, "", "%v", err)
}

func tooLarge(what string, limit int64, unit string) error {
	return fmt.Errorf("%s is %w: the limit is %d %s", what, securefs.ErrTooLarge, limit, unit)
}

var noteCodes = [...]Code{
	frontmatter.Repaired: CodeRepaired,
	frontmatter.Hidden:   CodeHiddenText,
	frontmatter.BadName:  CodeName,
	frontmatter.BadField: CodeField,
	frontmatter.Pedantic: CodeSpec,
}
