//go:build linux && (amd64 || arm64)

package sandbox

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/beneath/beneath/internal/paths"
)

// A clone takes the project's place.
//
// Invariant: no grant holds the project, and only a named one lies in it. So the project's own files
// are not in the fresh root at all, and no mount that falls could show them.

func (b *Box) openClone(dir, temp string) (err error) {
	switch {
	case dir == "":
		return nil
	case b.Project == "":
		return fmt.Errorf("a clone takes the place of a checkout, and %q lies in none: %w", b.at.dir, fs.ErrInvalid)
	case !paths.Rooted(dir), paths.Within(dir, b.Project), paths.Within(dir, b.at.Home):
		return fmt.Errorf("the clone %q %w: it must be a folder of its own", dir, ErrRefused)
	}
	b.cloneTemp = temp
	b.clone, err = openCanonical(dir)
	return err
}

// replacedPlaces guards the project, if a clone takes its place.
func (b *Box) replacedPlaces(resolver *paths.Resolver) *guard {
	places := newGuard(resolver)
	if b.clone != nil {
		places.add(b.Project, "the project, whose place the private clone takes")
	}
	return places
}

// exposeClone grants the clone, and has secrets guard what the project's own .git and .env lead to.
func (u *usualGrants) exposeClone(b *Box, secrets *guard) error {
	for _, name := range []string{".git", ".env"} {
		for _, target := range u.leadsTo(paths.Join(b.Project, name)) {
			secrets.add(target, ledTo)
		}
	}
	source := pathOf(b.clone)
	if source == "" {
		return errors.New("the clone has gone")
	}
	if err := u.add(b.clone, b.Project, writeRights); err != nil {
		return err
	}
	u.places[len(u.places)-1].source = source
	return u.exposeTemp(b.cloneTemp)
}

// exposeTemp has a folder take the place of /tmp.
//
// Invariant: it is empty, so it shows nothing of the host's, and no link there can divert a mount.
func (x *exposure) exposeTemp(dir string) error {
	if dir == "" {
		return nil
	}
	f, err := openCanonical(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	listing, err := openListing(f)
	if err != nil {
		return err
	}
	defer listing.Close()
	if _, err := listing.Readdirnames(1); !errors.Is(err, io.EOF) {
		return fmt.Errorf("%q %w for /tmp: it must be an empty folder", dir, ErrRefused)
	}
	x.temp = place{path: "/tmp", id: identityOf(f.Stat()), source: dir}
	return nil
}
