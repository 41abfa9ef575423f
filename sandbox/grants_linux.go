//go:build linux && (amd64 || arm64)

package sandbox

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
)

// maxEntries bounds a directory that is granted entry by entry, since each takes a descriptor.
const maxEntries = 10_000

// A granter fills a policy.
//
// Invariant: no grant is, or holds, a private place, apart from the box's own home. Each is judged
// on the descriptor that is then granted. And no link that a repository or a confined program
// could have made chooses a named grant.
type granter struct {
	place
	policy    *Policy
	resolver  *paths.Resolver
	private   *guard
	project   *guard // which only its own rule may grant, or its .env would come along
	checkouts checkout.Finder
}

func (b *Box) grant(at place, opts Options) error {
	resolver := &paths.Resolver{Look: paths.Look}
	g := &granter{place: at, policy: &b.Policy, resolver: resolver, private: privatePlaces(at, resolver), project: newGuard(resolver), checkouts: checkout.Finder{Home: at.Home}}
	g.project.add(at.project, "the project")
	errs := []error{g.system(), g.toolchains(), g.readProject()}
	for _, own := range slices.Compact([]string{b.temp.Path, at.ownHome}) {
		f, err := openCanonical(own) // another box may have a grant for its parent
		if errs = append(errs, err); err == nil {
			b.Policy.Write = append(b.Policy.Write, f)
		}
	}
	for _, path := range opts.Read {
		errs = append(errs, g.named(path, &b.Policy.Read, g.private))
	}
	if len(opts.Write) > 0 {
		readOnly := g.readOnlyPlaces()
		for _, path := range opts.Write {
			errs = append(errs, g.named(path, &b.Policy.Write, g.private, readOnly))
		}
	}
	return errors.Join(errs...)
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

// named grants a path that the user typed, whole or not at all.
func (g *granter) named(path string, into *[]*os.File, guards ...*guard) error {
	if path == "" {
		return fmt.Errorf("an empty path %w", ErrRefused)
	}
	abs := path
	if !paths.Rooted(path) {
		abs = paths.Join(g.dir, path)
	}
	route, err := g.resolver.Resolve(abs)
	if err != nil {
		return fmt.Errorf("%q cannot be granted: %w", path, paths.Cause(err))
	}
	if i := slices.IndexFunc(route.Links, g.plantable); i >= 0 {
		return fmt.Errorf("%q %w: %q is a link that a repository or a confined program may have made. It leads to %q; if you mean that, name it",
			path, ErrRefused, route.Links[i].At, route.Real)
	}
	f, err := openCanonical(route.Real)
	if err != nil {
		return fmt.Errorf("%q cannot be granted: %w", path, paths.Cause(err))
	}
	for _, gd := range guards {
		if what := gd.met(identityOf(f.Stat()), route.Real); what != "" {
			return errors.Join(fmt.Errorf("%q %w: it holds, or is part of, %s", path, ErrRefused, what), f.Close())
		}
	}
	*into = append(*into, f)
	return nil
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
	return g.place.project != "" && spelling.Within(g.place.project, path)
}

// readProject grants each entry of the top but its .env* and .git. Landlock cannot take part of a
// grant away, so the top itself may only be listed.
func (g *granter) readProject() error {
	top := g.place.project
	if top == "" || g.private.covers(top) != "" {
		return nil
	}
	f, err := openCanonical(top)
	if err != nil {
		return err
	}
	g.policy.List = append(g.policy.List, f)
	return g.entries(f, top, func(name string) bool { return spelling.IsGit(name) || strings.HasPrefix(spelling.Fold(name), ".env") }, g.private)
}

// around grants f for reading, and takes it over. If f holds a guarded place, it grants the rest
// of f instead.
func (g *granter) around(f *os.File, path string, guards ...*guard) error {
	switch id := identityOf(f.Stat()); {
	case slices.ContainsFunc(guards, func(gd *guard) bool { return gd.places[id] }):
		return f.Close()
	case slices.ContainsFunc(guards, func(gd *guard) bool { return gd.met(id, path) != "" }):
		defer f.Close()
		return g.entries(f, path, func(string) bool { return false }, guards...)
	}
	g.policy.Read = append(g.policy.Read, f)
	return nil
}

// entries grants the files and folders in dir. It passes over a link, a device or a FIFO.
func (g *granter) entries(dir *os.File, path string, hidden func(name string) bool, guards ...*guard) error {
	listing, err := openListing(dir)
	if err != nil {
		return nil //nolint:nilerr // what the user cannot list is not granted
	}
	defer listing.Close()
	names, err := listing.Readdirnames(maxEntries + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if len(names) > maxEntries {
		return fmt.Errorf("%q has more than %d entries, and each needs a grant of its own; work in a smaller folder", path, maxEntries)
	}
	for _, name := range slices.DeleteFunc(names, hidden) {
		f, err := openEntry(dir, name)
		if err == nil {
			err = g.around(f, paths.Join(path, name), guards...)
		}
		if err != nil && !passable(err) {
			return err
		}
	}
	return nil
}

// passable reports whether err only says that there is nothing here to grant.
func passable(err error) bool {
	return paths.Absent(err) || errors.Is(err, fs.ErrPermission) || errors.Is(err, errNotPlain)
}
