package skills

import (
	"cmp"
	"context"
	"io/fs"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/canon"
	"github.com/beneath/beneath/securefs"
	"github.com/beneath/beneath/trust"
)

// A File is one file of a skill.
type File struct {
	Path string // relative to the skill, with forward slashes
	Size int64
}

// inView runs use on the skill's folder, and gives its failure the skill's name.
func (c *Catalog) inView(ctx context.Context, name, path string, use func(*view) error) error {
	r, err := c.find(name)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	if !canon.ValidName(path) {
		return &fs.PathError{Op: "open", Path: path, Err: invalidName{}}
	}
	v, err := r.view()
	if err != nil {
		return err
	}
	if err := use(v); err != nil {
		return cmp.Or(ctx.Err(), r.failure(v.top.child(path).found, err))
	}
	return nil
}

// invalidName is both a misuse of fs.FS and, as a rule, an attempt to climb out.
type invalidName struct{}

func (invalidName) Error() string {
	return `not a path within the skill: it must be relative, with forward slashes and no ".."`
}

func (invalidName) Unwrap() []error { return []error{fs.ErrInvalid, securefs.ErrEscape} }

// ReadFile returns one of a skill's files. path is relative to the skill and
// must satisfy [fs.ValidPath]. A file that the rules refuse gives an [*Error].
func (c *Catalog) ReadFile(ctx context.Context, name, path string) (data []byte, err error) {
	err = c.inView(ctx, name, path, func(v *view) error {
		it, err := v.lookup(path)
		if err == nil {
			data, _, err = v.approvals.readWhole(it.tree, it.place, v.opts.Limits.ResourceSize)
		}
		return err
	})
	return data, err
}

// Files lists the files of a skill that can be read, SKILL.md included, sorted
// by path. The diagnostics explain the rest.
func (c *Catalog) Files(ctx context.Context, name string) (files []File, notes []Diagnostic, err error) {
	err = c.inView(ctx, name, ".", func(v *view) (err error) {
		notes, err = v.walk(ctx, func(name string, it item) error {
			files = append(files, File{name, it.info.Size()})
			return nil
		})
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return files, notes, nil
}

// Manifest is like [Catalog.Files], with the digest of each file.
func (c *Catalog) Manifest(ctx context.Context, name string) (m trust.Manifest, notes []Diagnostic, err error) {
	err = c.inView(ctx, name, ".", func(v *view) (err error) {
		m, notes, err = v.manifest(ctx)
		return err
	})
	return m, notes, err
}

// DirManifest hashes the files beneath the canonical dir, for [trust.Pin]. It
// reads nothing outside dir: a link that leaves it is reported and left out, so
// the pin will refuse it. Of opts it uses only Limits and FSOptions.
func DirManifest(ctx context.Context, dir string, opts Options) (trust.Manifest, []Diagnostic, error) {
	opts, err := Options{Limits: opts.Limits, FSOptions: opts.FSOptions}.normalized()
	if err != nil {
		return trust.Manifest{}, nil, err
	}
	set, err := securefs.NewCanonicalSet([]string{dir}, opts.FSOptions...)
	if err != nil {
		return trust.Manifest{}, nil, err
	}
	v := &view{zone: &zone{opts: &opts, approvals: new(approvals)}, top: placeAt(dir)}
	v.allow = func(p place) (tree, error) {
		if !holds(set, p.real) {
			return nil, outside(p)
		}
		return setTree{set}, nil
	}
	m, notes, err := v.manifest(ctx)
	if err != nil {
		return m, nil, cmp.Or[error](ctx.Err(), explain(dir, err))
	}
	return m, notes, nil
}
