package skills

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/scan"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/trust"
)

func severity(code Code) Severity {
	switch code {
	case CodeNotRegular, CodeTooLarge, CodeUnreadable, CodeInvalid, CodeChanged, CodeStore:
		return SeverityError
	}
	return SeverityWarning
}

func diagnostic(code Code, path, target, format string, args ...any) Diagnostic {
	return Diagnostic{Code: code, Severity: severity(code), Path: path, Target: target, Message: text.Sprintf(format, args...)}
}

func refused(r *problem.Error) Diagnostic {
	code := Code(r.Code)
	return Diagnostic{Code: code, Severity: severity(code), Path: r.Path, Target: r.Target, Message: r.Message, Gated: r.Gated}
}

func leftOut(entries []scan.Entry) (notes []Diagnostic) {
	for _, e := range entries {
		notes = append(notes, refused(e.Err))
	}
	return notes
}

// failure is the error for a failed read at r, for the skill name. shown is the
// path to name if the file is simply absent.
func failure(root *gate.Root, r paths.Route, shown, name string, err error) error {
	e := root.Explain(r, err)
	if e == nil {
		return &fs.PathError{Op: "open", Path: shown, Err: fs.ErrNotExist}
	}
	d := refused(e)
	d.Name = name
	return &Error{d}
}

// storeNotes explains each trust store that cannot be read.
func (p *plan) storeNotes(approved *approvals) (notes []Diagnostic) {
	note := func(store *trust.Store, err error) {
		const format = "%v; it may hold pins, so nothing is served until it is mended or cleared"
		notes = append(notes, diagnostic(CodeStore, store.Path(), "", format, problem.Cause(store.Path(), err)))
	}
	if approved.own.err != nil {
		note(p.Store, approved.own.err)
	}
	if approved.former.err != nil {
		note(p.Store.Former(), approved.former.err)
	}
	return notes
}

// staleNotes reports the approvals that the links have replaced. Looking only
// here keeps a search from opening every entry of a large store.
func staleNotes(approved []string, links []paths.Link) (notes []Diagnostic) {
	for _, link := range links {
		i, _ := slices.BinarySearch(approved, link.At)
		for ; i < len(approved) && strings.HasPrefix(approved[i], link.At); i++ {
			if paths.Within(link.At, approved[i]) {
				notes = append(notes, diagnostic(CodeStaleApproval, approved[i], "",
					"was approved, but %q has become a link, so the approval grants nothing", link.At))
			}
		}
	}
	return notes
}

func approvable(d Diagnostic) bool { return d.Code == CodeNeedsApproval || d.Code == CodeChanged }

// tidy sorts diagnostics by path and drops repeats.
func tidy(notes []Diagnostic) []Diagnostic {
	type key struct {
		code          Code
		path, message string
	}
	seen := map[key]bool{}
	notes = slices.DeleteFunc(notes, func(d Diagnostic) bool {
		k := key{d.Code, d.Path, d.Message}
		if d.Code == CodeNeedsApproval {
			k = key{d.Code, d.Target, d.Name}
		}
		again := seen[k]
		seen[k] = true
		return again
	})
	slices.SortStableFunc(notes, func(a, b Diagnostic) int { return strings.Compare(a.Path, b.Path) })
	return notes
}
