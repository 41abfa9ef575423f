package skills

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/scan"
	"github.com/beneath/beneath/securefs"
	"github.com/beneath/beneath/trust"
)

// A File is one file of a skill.
type File struct {
	Path string // relative to the skill, with forward slashes
	Size int64
}

// A caller is whose request it is, which decides the other skills that a name may climb into.
type caller int

const (
	byUser caller = iota
	byModel
)

// onItem finds the skill as it is now, and runs use on its file or folder path, which is clean.
// If the SKILL.md no longer loads, nor does anything else in the skill.
func (c *Catalog) onItem(ctx context.Context, who caller, name, path string, use func(gate.View, gate.Item) error) error {
	return c.onSkill(ctx, name, func(op *scan.Op, r record, entry paths.Route) error {
		s, err := op.Skill(r.Root, entry, r.FileName)
		if err := cmp.Or(err, r.checkPinned(s.Skill)); err != nil {
			return failure(r.Root, s.File, r.File.Found, name, err)
		}
		s.NeedsPin = r.pinnedIn != ""
		v := op.View(s.Skill)
		it, err := gate.Item{Route: v.Top}, v.CheckPath(path)
		if err == nil {
			it, err = findAnyForm(v, path, c.asker(op, who, r))
		}
		if err == nil {
			err = use(v, it)
		}
		if err != nil {
			return failure(r.Root, it.Route, paths.Join(s.Entry.Found, filepath.FromSlash(path)), name, err)
		}
		return nil
	})
}

// findAnyForm looks for a missing path in the other Unicode form too. A file that was
// named on macOS is often decomposed, and the text that refers to it is not.
func findAnyForm(v gate.View, path string, asker gate.Asker) (gate.Item, error) {
	absent := func(it gate.Item, err error) bool { return problem.Absent(err) && !it.Dangling }
	it, err := v.Find(path, asker)
	if !absent(it, err) || norm.NFC.String(path) == norm.NFD.String(path) {
		return it, err
	}
	found := ""
	for name := range strings.SplitSeq(path, "/") {
		spelled := name
		for _, spelled = range []string{name, norm.NFC.String(name), norm.NFD.String(name)} {
			if it, err = v.Find(found+spelled, asker); !absent(it, err) {
				break
			}
		}
		found += spelled + "/"
	}
	return it, cmp.Or(v.CheckPath(strings.TrimSuffix(found, "/")), err)
}

// invalidName is both a misuse of fs.FS and, as a rule, an attempt to get out.
type invalidName struct{}

func (invalidName) Error() string {
	return "not a path within the skill: it must be relative and clean, with forward slashes"
}

func (invalidName) Unwrap() []error { return []error{fs.ErrInvalid, securefs.ErrEscape} }

// ReadFile returns one of a skill's files. file is relative to the skill, with forward slashes. It
// may climb with ".." to a shared file of the skill's collection, as in "../../CONNECTORS.md". A
// file that the rules refuse gives an [*Error].
func (c *Catalog) ReadFile(ctx context.Context, name, file string) ([]byte, error) {
	return c.readFile(ctx, byUser, name, file)
}

func (c *Catalog) readFile(ctx context.Context, who caller, name, file string) (data []byte, err error) {
	clean := path.Clean(file)
	_, below := paths.CutClimb(clean)
	if file == "" || !paths.ValidName(below) {
		_, err := c.find(name)
		return nil, cmp.Or(err, error(&fs.PathError{Op: "open", Path: file, Err: invalidName{}}))
	}
	err = c.onItem(ctx, who, name, clean, func(v gate.View, it gate.Item) (err error) {
		data, _, err = v.ReadAll(it, v.ResourceSize)
		return err
	})
	return data, err
}

// Files lists the files of a skill that can be read, SKILL.md included, sorted
// by path. The diagnostics explain the rest.
func (c *Catalog) Files(ctx context.Context, name string) (files []File, notes []Diagnostic, err error) {
	err = c.onItem(ctx, byUser, name, ".", func(v gate.View, _ gate.Item) error {
		listing, err := scan.Files(v, nil)
		if err != nil {
			return err
		}
		for _, f := range listing.Files {
			files = append(files, File{f.Name, f.Info.Size()})
		}
		notes = leftOut(listing.Refused)
		return nil
	})
	return files, notes, err
}

// Manifest is like [Catalog.Files], with the digest of each file.
func (c *Catalog) Manifest(ctx context.Context, name string) (m trust.Manifest, notes []Diagnostic, err error) {
	err = c.onItem(ctx, byUser, name, ".", func(v gate.View, _ gate.Item) error {
		manifest, rest, err := scan.Manifest(v)
		m, notes = manifest, leftOut(rest)
		return err
	})
	return m, notes, err
}
