package skills

import (
	"crypto/sha256"
	"fmt"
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

	err     error // why the store cannot be read
	stamp   stamp.Stamp
	settled bool
	once    int // how many one-run approvals are included
}

// readApprovals returns the approvals in force, and reuses last if it is current.
func readApprovals(opts *Options, once []string, last *approvals) (*approvals, error) {
	a := &approvals{once: len(once), pins: map[string][]trust.Entry{}}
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
		a.pins = last.pins // damage to the store must not lift a pin
	}
	for _, e := range entries {
		dir, ok := e.Canonical()
		if ok && e.Pin != nil {
			e.Dir = dir
			a.pins[fold(dir)] = append(a.pins[fold(dir)], e)
		}
		if ok && e.PinErr == nil {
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
	for i, path := range append([]string{p.real, p.found}, p.links...) {
		if i == 1 && p.found == p.real {
			continue
		}
		for dir := path; dir != ""; dir = canon.Parent(dir) {
			for _, pin := range a.pins[fold(dir)] {
				if !canon.Same(dir, pin.Dir) {
					continue
				}
				if pin.PinErr != nil {
					return nil, newError(CodeChanged, p.found, pin.Dir, "lies in %q, and %v", pin.Dir, pin.PinErr)
				}
				claims = append(claims, claim{pin, filepath.ToSlash(relative(dir, path)), i < 2})
			}
		}
	}
	return claims, nil
}

// verify checks the digest of the file at p against each claim.
func verify(claims []claim, p place, digest string) error {
	for _, c := range claims {
		files := c.pin.Pin.Files
		find := func(name string) (int, bool) {
			return slices.BinarySearchFunc(files, name, func(f trust.File, name string) int { return strings.Compare(f.Path, name) })
		}
		i, known := find(c.name)
		matches := known && files[i].Digest == digest
		if !known && !c.exact {
			prefix := strings.TrimPrefix(c.name+"/", "./")
			for i, _ = find(prefix); i < len(files) && strings.HasPrefix(files[i].Path, prefix) && !matches; i++ {
				known, matches = true, files[i].Digest == digest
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

func digestOf(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }
