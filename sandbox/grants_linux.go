//go:build linux && (amd64 || arm64)

package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
)

// A granter judges grants.
//
// Invariant: no grant is, or holds, a private place, apart from the box's own home. Each is judged
// on the descriptor that is then granted. And no link that a repository or a confined program
// could have made chooses a named grant.
type granter struct {
	surroundings
	resolver  *paths.Resolver
	private   *guard
	checkouts *checkout.Finder
	projects  *spelling.Index // of the one project
}

func newGranter(at surroundings, resolver *paths.Resolver) *granter {
	g := &granter{at, resolver, privatePlaces(at, resolver), &checkout.Finder{Home: at.Home, Project: at.project}, new(spelling.Index)}
	if at.project != "" {
		g.projects.Add(at.project)
	}
	return g
}

// grantOwn opens the box's own folders.
func (b *Box) grantOwn(dirs []string) error {
	for _, dir := range dirs {
		f, err := openCanonical(dir) // another box may have a grant for its parent
		if err != nil {
			return err
		}
		b.Policy.Write = append(b.Policy.Write, f)
	}
	return nil
}

// grant opens what the user has named.
func (b *Box) grant(opts Options) error {
	if _, err := b.Policy.checkNetwork(); err != nil {
		return err
	}
	b.Policy.usual = b.exposeUsual
	if err := b.openClone(opts.Clone, opts.CloneTemp); err != nil {
		return err
	}
	certificates := b.certificates(opts)
	if len(opts.Read)+len(opts.Write)+len(certificates) == 0 {
		return nil
	}
	g := newGranter(b.at, &paths.Resolver{Look: paths.Look})
	replaced := b.replacedPlaces(g.resolver)
	var errs []error
	for i, path := range slices.Concat(opts.Read, certificates) {
		if i >= len(opts.Read) && b.clone != nil && g.inProject(path) {
			continue // the clone has it, if it is tracked
		}
		f, err := g.named(path, false, g.private, replaced)
		if err == nil {
			b.Policy.Read, b.read = append(b.Policy.Read, f), append(b.read, f)
		} else if i < len(opts.Read) { // a setting that leads nowhere is the program's to complain of
			errs = append(errs, err)
		}
	}
	for _, path := range opts.Write {
		f, err := g.named(path, true, g.private, replaced, g.readOnlyPlaces())
		errs = append(errs, err)
		if err == nil {
			b.Policy.Write, b.written = append(b.Policy.Write, f), append(b.written, f)
		}
	}
	return errors.Join(errs...)
}

// certificates returns the files that the user's settings name as authorities, if the program has a use for them.
func (b *Box) certificates(opts Options) (files []string) {
	for _, name := range certificateSettings {
		if value, _ := b.at.LookupEnv(name); paths.Rooted(value) && (opts.Net || len(opts.Hosts) > 0) {
			files = append(files, filepath.SplitList(value)...)
		}
	}
	return files
}

// readOnlyPlaces guards what may be read, but would steer later runs if it were written. A project's
// own folders on PATH add no grant, and are as exposed as the rest of it.
func (g *granter) readOnlyPlaces() *guard {
	places := newGuard(g.resolver)
	places.add(g.Managed, ownState)
	for _, entry := range g.pathEntries() {
		route, _ := g.resolver.Resolve(entry) // which also says where a missing one would be made
		for _, dir := range slices.DeleteFunc(stopsOf(route), g.inProject) {
			places.add(dir, fmt.Sprintf("%q, which is on your PATH", entry))
		}
	}
	return places
}

// named opens a path that the user typed, to be granted whole. The file bears the path as typed.
func (g *granter) named(path string, makes bool, guards ...*guard) (*os.File, error) {
	if path == "" {
		return nil, fmt.Errorf("an empty path %w", ErrRefused)
	}
	abs := path
	if !paths.Rooted(path) {
		abs = paths.Join(g.dir, path)
	}
	route, err := g.resolver.Resolve(abs)
	isNew := makes && errors.Is(err, fs.ErrNotExist) && !route.Dangling
	if err != nil && !isNew {
		return nil, fmt.Errorf("%q cannot be granted: %w", path, paths.Cause(err))
	}
	if i := slices.IndexFunc(route.Links, g.plantable); i >= 0 {
		return nil, fmt.Errorf("%q %w: %q is a link that a repository or a confined program may have made. It leads to %q; if you mean that, name it",
			path, ErrRefused, route.Links[i].At, route.Real)
	}
	if isNew {
		return g.make(path, route.Real, guards)
	}
	f, err := openCanonical(route.Real)
	if err != nil {
		return nil, fmt.Errorf("%q cannot be granted: %w", path, paths.Cause(err))
	}
	defer f.Close()
	for _, gd := range guards {
		if what := gd.met(identityOf(f.Stat()), route.Real); what != "" {
			return nil, fmt.Errorf("%q %w: it holds, or is part of, %s", path, ErrRefused, what)
		}
	}
	return openAt(unix.AT_FDCWD, descriptorPath(f), abs, unix.O_PATH)
}

// make makes the first folder of path that is missing, and then judges path again.
func (g *granter) make(path, missing string, guards []*guard) (*os.File, error) {
	for _, gd := range guards {
		if what := cmp.Or(gd.awaited[missing], gd.covers(missing)); what != "" {
			return nil, fmt.Errorf("%q %w: it holds, or is part of, %s", path, ErrRefused, what)
		}
	}
	parent, err := openCanonical(paths.Parent(missing))
	if err == nil {
		defer parent.Close()
		err = unix.Mkdirat(int(parent.Fd()), filepath.Base(missing), 0o777)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%q cannot be made: %w", path, paths.Cause(err))
	}
	g.resolver = &paths.Resolver{Look: paths.Look}
	return g.named(path, true, guards...)
}

// plantable reports whether someone else may have made a link. That is so in the project, in any
// other checkout, and in each folder that some box could have been allowed to write.
func (g *granter) plantable(l paths.Link) bool {
	dir := paths.Parent(l.At)
	if g.inProject(l.At) || g.checkouts.Top(dir) != "" {
		return true
	}
	f, err := openCanonical(dir) // or a new link above dir could pass another folder off as it
	if err != nil {
		return true
	}
	defer f.Close()
	info, err := f.Stat()
	return err != nil || g.private.holders[identityOf(info, nil)] == "" && !foreign(info)
}

func (g *granter) inProject(path string) bool {
	around, _ := g.projects.Holding(path)
	return len(around) > 0
}
