package skills

import (
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/beneath/beneath/internal/canon"
	"github.com/beneath/beneath/internal/stamp"
	"github.com/beneath/beneath/securefs"
	"github.com/beneath/beneath/trust"
)

// approvals is one reading of the trust store. It does not change once built.
type approvals struct {
	set  *securefs.Set
	dirs []string                 // sorted
	pins map[string][]trust.Entry // by folded directory

	above map[string]string // a folded directory, and a pinned one that is or lies beneath it

	err     error // why the store cannot be read
	stamp   stamp.Stamp
	settled bool
	once    int // how many one-run approvals are included
}

// readApprovals returns the approvals in force, and reuses last if it is current.
func readApprovals(opts *Options, once []string, last *approvals) (*approvals, error) {
	a := &approvals{once: len(once), pins: map[string][]trust.Entry{}, above: map[string]string{}}
	var entries []trust.Entry
	if opts.Store != nil {
		if info, err := os.Stat(opts.Store.Path()); err == nil {
			a.stamp = stamp.Of(info)
			a.settled = a.stamp.Settled(time.Now())
		}
		if last != nil && last.settled && last.err == nil && last.stamp == a.stamp && last.once == a.once {
			return last, nil
		}
		entries, a.err = opts.Store.Entries()
	}
	if a.err != nil && last != nil {
		// Damage to the store must not lift a pin.
		for _, pins := range last.pins {
			entries = append(entries, pins...)
		}
	}
	for _, e := range entries {
		dir, ok := e.Canonical()
		if ok && e.Pin != nil {
			e.Dir = dir
			if key := fold(dir); a.err == nil || !slices.ContainsFunc(a.pins[key], func(old trust.Entry) bool { return old.Dir == dir }) {
				a.pins[key] = append(a.pins[key], e)
			}
			for up := dir; up != ""; up = canon.Parent(up) {
				a.above[fold(up)] = dir
			}
		}
		if ok && e.PinErr == nil && a.err == nil {
			a.dirs = append(a.dirs, dir)
		}
	}
	a.dirs = append(a.dirs, once...)
	slices.Sort(a.dirs)
	var err error
	a.set, err = securefs.NewCanonicalSet(a.dirs, opts.FSOptions...)
	return a, err
}

// stale reports the approvals that the links on the way to p have replaced.
// Looking only here keeps a scan from opening every entry of a large store.
func (a *approvals) stale(p place) (notes []Diagnostic) {
	for _, link := range p.links {
		i, _ := slices.BinarySearch(a.dirs, link)
		for ; i < len(a.dirs) && strings.HasPrefix(a.dirs[i], link); i++ {
			if canon.Within(link, a.dirs[i]) {
				notes = append(notes, diagnostic(CodeStaleApproval, a.dirs[i], "",
					"was approved, but %q has become a link, so the approval grants nothing", link))
			}
		}
	}
	return notes
}

// fold gives one key to the spellings that a volume may take for the same name.
func fold(path string) string { return strings.ToLower(strings.ToUpper(norm.NFC.String(path))) }

// A claim is a pin that a file must match.
type claim struct {
	pin   trust.Entry
	name  string // in the pin's manifest
	exact bool   // false for a link on the way, which may be to a folder
}

// claims returns the pins that bind the file at p: those that hold it, the name
// it was found by, or a link on the way to it. It fails if one cannot be read.
func (a *approvals) claims(p place) ([]claim, *Error) {
	if len(a.pins) == 0 {
		return nil, nil
	}
	var claims []claim
	for _, link := range p.links {
		if dir, ok := a.above[fold(link)]; ok {
			return nil, newError(CodeChanged, p.found, dir, "%q has become a link since %q was pinned", link, dir)
		}
	}
	names := slices.Compact([]string{p.real, p.via, p.found})
	for i, path := range append(slices.Clip(names), p.links...) {
		for dir := path; dir != ""; dir = canon.Parent(dir) {
			for _, pin := range a.pins[fold(dir)] {
				if !canon.Same(dir, pin.Dir) {
					continue
				}
				if pin.PinErr != nil {
					return nil, newError(CodeChanged, p.found, pin.Dir, "lies in %q, and %v", pin.Dir, pin.PinErr)
				}
				claims = append(claims, claim{pin, filepath.ToSlash(relative(dir, path)), i < len(names)})
			}
		}
	}
	return claims, nil
}

// verify checks the file at p against each claim. is says whether a pinned file
// is that file.
func verify(claims []claim, p place, is func(trust.File) bool) error {
	for _, c := range claims {
		files := c.pin.Pin.Files
		find := func(name string) (int, bool) {
			return slices.BinarySearchFunc(files, name, func(f trust.File, name string) int { return strings.Compare(f.Path, name) })
		}
		i, known := find(c.name)
		matches := known && is(files[i])
		if !known && !c.exact {
			prefix := c.name + "/"
			for i, _ = find(prefix); i < len(files) && strings.HasPrefix(files[i].Path, prefix) && !matches; i++ {
				known, matches = true, is(files[i])
			}
		}
		switch {
		case !known:
			return newError(CodeChanged, p.found, c.pin.Dir, "%q was added since %q was pinned", c.name, c.pin.Dir)
		case !matches:
			return newError(CodeChanged, p.found, c.pin.Dir, "%q was modified since %q was pinned", c.name, c.pin.Dir)
		}
	}
	return nil
}

func hasDigest(digest string) func(trust.File) bool {
	return func(f trust.File) bool { return f.Digest == digest }
}

func formatDigest(sum []byte) string { return "sha256:" + hex.EncodeToString(sum) }
