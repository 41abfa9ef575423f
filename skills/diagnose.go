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
func (p *plan) storeNotes(approved *gate.Approvals) (notes []Diagnostic) {
	if approved.Err != nil {
		path := p.Store.Path()
		d := diagnostic(CodeStore, path, "", "%v; no directory is approved, and pins are not in force", problem.Cause(path, approved.Err))
		if approved.HasPins() {
			d.Message += ", apart from those that were read before or can still be seen in it"
		}
		notes = append(notes, d)
	}
	if approved.FormerErr != nil {
		path := p.Store.Former().Path()
		notes = append(notes, diagnostic(CodeStore, path, "",
			"%v; of its pins, only those that were read before or can still be seen in it are in force", problem.Cause(path, approved.FormerErr)))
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
