package skills

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"math"
	"path"
	"path/filepath"
	"unicode/utf8"

	"github.com/beneath/beneath/internal/gitid"
	"github.com/beneath/beneath/securefs"
	"github.com/beneath/beneath/trust"
)

// A view is a folder's files under one rule, with links shown as what they
// lead to.
type view struct {
	*zone
	top   place
	allow rule
	sums  map[string]trust.File // by real path
}

// view finds the skill's folder as it is now. If its SKILL.md is no longer
// allowed, nor is anything else in it.
func (r *record) view() (*view, error) {
	z := r.zone
	file, err := z.reach(placeAt(r.path), z.skill, func(t tree, p place) error {
		_, err := t.stat(p.real)
		return err
	})
	if err != nil {
		return nil, r.failure(r.path, err)
	}
	top := place{found: r.folder, real: filepath.Dir(file.real), links: file.links}
	switch {
	case z.src.FS != nil:
		top.real = r.folder
	case r.folder == "":
		top.found = r.path
	case len(file.links) > 0:
		// Names are looked up where the skill was found, as a person would,
		// unless only its real folder may be listed.
		if folder, err := placeAt(r.folder).resolve(); err == nil && z.folder(folder.real) != nil {
			top = folder
		}
	}
	resources := z.resources(file.real)
	return &view{zone: z, top: top, allow: func(p place) (tree, error) {
		if t := z.folder(p.real); t != nil && p.real == top.real {
			return t, nil
		}
		return resources(p)
	}}, nil
}

// An item is a file or folder of a view.
type item struct {
	place
	tree tree
	info fs.FileInfo
}

// lookup finds the item of a valid fs name.
func (v *view) lookup(name string) (item, error) {
	p := v.top.child(filepath.FromSlash(name))
	if gitid.EntersGit(filepath.FromSlash(name)) {
		return item{}, outside(p)
	}
	return v.stat(p)
}

func (v *view) stat(p place) (it item, err error) {
	it.place, err = v.reach(p, v.allow, func(t tree, p place) (err error) {
		it.tree = t
		if it.info, err = t.stat(p.real); err == nil && !it.info.IsDir() && !it.info.Mode().IsRegular() {
			err = securefs.ErrNotRegular
		}
		return err
	})
	return it, err
}

// children calls visit with each entry of dir: its item, or why it is left out.
// It returns the number of entries.
func (v *view) children(ctx context.Context, dir item, visit func(name string, it item, refusal *Error) error) (int, error) {
	entries, err := dir.tree.list(dir.real)
	if err != nil {
		return 0, err
	}
	for _, e := range entries {
		if gitid.IsGitDir(e.Name()) {
			continue
		}
		p := dir.child(e.Name())
		it, err := v.stat(p)
		switch {
		case err != nil:
		case !utf8.ValidString(e.Name()):
			err = errors.New("its name is not UTF-8")
		case it.info.IsDir() && len(it.links) > len(dir.links) && it.loops(len(v.top.links)):
			err = newError(CodeLoop, p.found, it.real, "leads back to %q, which holds it", it.real)
		case !it.info.IsDir():
			err = v.checkPins(ctx, it)
		}
		if ctx.Err() != nil {
			return 0, ctx.Err()
		}
		if absent(err) {
			continue
		}
		var refusal *Error
		if err != nil {
			refusal = explain(p.found, err)
		}
		if err := visit(e.Name(), it, refusal); err != nil {
			return 0, err
		}
	}
	return len(entries), nil
}

func (v *view) checkPins(ctx context.Context, it item) error {
	claims, refusal := v.approvals.claims(it.place)
	if refusal != nil {
		return refusal
	}
	if len(claims) == 0 {
		return nil
	}
	// A new or resized file is refused before it is hashed, however large.
	if err := verify(claims, it.place, func(f trust.File) bool { return f.Size == it.info.Size() }); err != nil {
		return err
	}
	file, err := v.sum(ctx, it)
	if err != nil {
		return err
	}
	return verify(claims, it.place, hasDigest(file.Digest))
}

// sum hashes a file as a stream, once however many links lead to it.
func (v *view) sum(ctx context.Context, it item) (trust.File, error) {
	if file, ok := v.sums[it.real]; ok {
		return file, nil
	}
	f, _, err := openRegular(it.tree, it.place, math.MaxInt64)
	if err != nil {
		return trust.File{}, err
	}
	defer f.Close()
	hash := sha256.New()
	buf := make([]byte, min(it.info.Size()+1, 256<<10))
	size, err := io.CopyBuffer(hash, contextReader{ctx, f}, buf)
	if err != nil {
		return trust.File{}, err
	}
	if v.sums == nil {
		v.sums = map[string]trust.File{}
	}
	v.sums[it.real] = trust.File{Size: size, Digest: formatDigest(hash.Sum(nil))}
	return v.sums[it.real], nil
}

type contextReader struct {
	ctx context.Context
	r   io.Reader
}

func (c contextReader) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.r.Read(p)
}

// walk calls visit for each file, and returns why the others were left out.
func (v *view) walk(ctx context.Context, visit func(name string, it item) error) (notes []Diagnostic, err error) {
	type folder struct {
		name string
		item
	}
	top, err := v.stat(v.top)
	if err != nil {
		return nil, err
	}
	limits, files, folders, entries := v.opts.Limits, 0, 0, 0
	for queue := []folder{{".", top}}; len(queue) > 0; queue = queue[1:] {
		dir := queue[0]
		n, err := v.children(ctx, dir.item, func(name string, it item, refusal *Error) error {
			name = path.Join(dir.name, name)
			switch {
			case refusal != nil:
				notes = append(notes, refusal.Diagnostic)
			case it.info.IsDir() && folders >= limits.Files:
				return tooLarge("the folder", int64(limits.Files), "subfolders")
			case it.info.IsDir():
				folders++
				queue = append(queue, folder{name, it})
			case files >= limits.Files:
				return tooLarge("the folder", int64(limits.Files), "files")
			default:
				files++
				if err := visit(name, it); err != nil && !absent(err) && ctx.Err() == nil {
					notes = append(notes, explain(it.found, err).Diagnostic)
				}
			}
			return ctx.Err()
		})
		switch entries += n; {
		case entries > limits.Entries:
			return nil, tooLarge("the folder", int64(limits.Entries), "directory entries")
		case ctx.Err() != nil, errors.Is(err, securefs.ErrTooLarge), err != nil && dir.name == ".":
			return nil, cmp.Or(ctx.Err(), err)
		case err != nil:
			notes = append(notes, explain(dir.found, err).Diagnostic)
		}
	}
	return notes, nil
}

func (v *view) manifest(ctx context.Context) (trust.Manifest, []Diagnostic, error) {
	var files []trust.File
	notes, err := v.walk(ctx, func(name string, it item) error {
		file, err := v.sum(ctx, it)
		if err == nil {
			file.Path = name
			files = append(files, file)
		}
		return err
	})
	if err != nil {
		return trust.Manifest{}, nil, err
	}
	return trust.NewManifest(files), notes, nil
}
