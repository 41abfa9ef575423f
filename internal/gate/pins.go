package gate

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/trust"
)

// pins are the pinned directories. A store can name one directory twice, and
// then both entries bind.
type pins struct {
	index spelling.Index
	byDir map[string][]trust.Entry
}

// A claim is a pinned file that the bytes must equal.
type claim struct {
	trust.File
	dir string // as the route spells it
}

// claims returns what the pins demand of r. A route has a name for each link that
// it follows and one for its end, and a pin binds every one of them. So neither
// an edit nor a relink can put other bytes behind a pinned name.
func (p *pins) claims(r request) (claims []claim, _ *problem.Error) {
	if len(p.byDir) == 0 || r.purpose == search {
		return nil, nil
	}
	// A pin's manifest knows the end of the route, and only by a name with no "..".
	type name struct {
		path   string
		listed bool
	}
	names := []name{{r.Real, true}}
	for _, l := range r.Links {
		names = append(names, name{r.Name(l), !l.Climbs}, name{l.At, false})
	}
	for _, n := range names {
		matches, _ := p.index.Holding(n.path)
		for _, m := range matches {
			rel, _ := paths.Rel(m.Start, n.path)
			for _, pin := range p.binding(m) {
				file, known := Pinned(pin.Pin, filepath.ToSlash(rel))
				switch {
				case pin.PinErr != nil:
					return nil, problem.New(problem.Changed, r.Route, m.Start, "lies in %q, and %v", pin.Dir, pin.PinErr)
				case !paths.Within(m.Start, r.Real) && !paths.Within(pin.Dir, r.Real):
					return nil, problem.New(problem.Changed, r.Route, m.Start, "a link leads out of %q, which is pinned", pin.Dir)
				case !n.listed, r.purpose.lists() && holdsPinned(pin.Pin, filepath.ToSlash(rel)):
				case r.purpose.lists():
					// It may be walked, to report each new file. But its name is new too,
					// so it gets a claim that nothing meets, and Stat refuses it.
					claims = append(claims, claim{trust.File{Path: filepath.ToSlash(rel), Size: -1}, m.Start})
				case !known:
					return nil, problem.New(problem.Changed, r.Route, m.Start, "%q was added since %q was pinned", filepath.ToSlash(rel), pin.Dir)
				default:
					claims = append(claims, claim{file, m.Start})
				}
			}
		}
	}
	return claims, nil
}

// binding returns the pins of a directory. One that has a pin of its own is bound
// by no look-alike's, or two folders that differ in case could never both pass.
func (p *pins) binding(m spelling.Match) (entries []trust.Entry) {
	if own := p.byDir[m.Start]; own != nil {
		return own
	}
	for _, dir := range m.Dirs {
		entries = append(entries, p.byDir[dir]...)
	}
	return entries
}

// Pinned finds a file in a pin.
func Pinned(pin *trust.Manifest, name string) (trust.File, bool) {
	i, known := position(pin, name)
	if !known {
		return trust.File{}, false
	}
	return pin.Files[i], true
}

// holdsPinned reports whether a folder is the pin's own, or has a pinned file in it.
func holdsPinned(pin *trust.Manifest, folder string) bool {
	i, _ := position(pin, folder+"/")
	return folder == "." || i < len(pin.Files) && strings.HasPrefix(pin.Files[i].Path, folder+"/")
}

func position(pin *trust.Manifest, name string) (int, bool) {
	return slices.BinarySearchFunc(pin.Files, name, func(f trust.File, name string) int { return strings.Compare(f.Path, name) })
}

// meets checks the file at r against each claim. is compares one property.
func meets(claims []claim, r paths.Route, is func(trust.File) bool) error {
	for _, c := range claims {
		if !is(c.File) {
			return problem.New(problem.Changed, r, c.dir, "%q was modified since %q was pinned", c.Path, c.dir)
		}
	}
	return nil
}
