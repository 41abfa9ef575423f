//go:build linux && (amd64 || arm64)

package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/beneath/beneath/internal/paths"
)

// An exposure is all that one run may reach. It holds a Landlock rule for each grant, and what a
// fresh root needs to show the same.
type exposure struct {
	ruleset  *os.File
	handled  uint64 // the rights that the kernel knows
	resolver *paths.Resolver

	places   []place
	temp     place    // has a source if /tmp is a folder of the host's
	folders  []string // canonical, and to exist even if nothing in them is granted
	links    []string // on the way to a grant
	masks    []mask
	emptied  []string   // the masks that a commit would take for edits
	writable []*os.File // for the listener
}

// A place is a file that is granted. Its path is a hint, and its identity is checked.
type place struct {
	path   string // canonical
	id     identity
	kind   fs.FileMode
	rights uint64
	source string // where it really lies, if it is a clone that is shown at path
}

// writes reports whether the place must be mounted for writing. A device or a FIFO need not be.
func (p place) writes() bool {
	return p.rights == writeRights && (p.kind.IsDir() || p.kind.IsRegular())
}

func newExposure(version int) (*exposure, error) {
	attr := denials(version)
	ruleset, err := newRuleset(attr)
	return &exposure{ruleset: ruleset, handled: attr.Handled_access_fs, resolver: &paths.Resolver{Look: paths.Look}}, err
}

func (x *exposure) release() {
	x.ruleset.Close()
	for _, f := range x.writable {
		f.Close()
	}
}

// add grants f, which lies at a canonical path. The caller may then close it.
func (x *exposure) add(f *os.File, path string, rights uint64) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	p := place{path: path, id: identityOf(info, nil), kind: info.Mode().Type(), rights: rights}
	if !info.IsDir() {
		rights &= fileRights
	}
	if p.writes() {
		kept, err := openPath(descriptorPath(f))
		if err != nil {
			return err
		}
		x.writable = append(x.writable, kept)
	}
	if path != "" {
		x.places = append(x.places, p)
	}
	return addRule(x.ruleset, f, rights&x.handled)
}

// addFiles grants files of the host's, by the names that they have now and were opened by.
func (x *exposure) addFiles(files []*os.File, rights uint64) error {
	var errs []error
	for _, f := range files {
		path := pathOf(f)
		errs = append(errs, x.add(f, path, rights))
		if f != nil && f.Name() != path {
			x.keepLinksOf(f.Name())
		}
	}
	return errors.Join(errs...)
}

// keepLinksOf is follow for the words that are absolute paths, or end in one after "=".
func (x *exposure) keepLinksOf(words ...string) {
	for _, word := range words {
		if !paths.Rooted(word) {
			_, word, _ = strings.Cut(word, "=")
		}
		if paths.Rooted(word) && !belongsToKernel(word) {
			x.follow(word)
		}
	}
}

// follow returns the route of a path, and has a fresh root keep its links. A link grants nothing.
func (x *exposure) follow(path string) (paths.Route, bool) {
	route, err := x.resolver.Resolve(path)
	for _, l := range route.Links {
		x.links = append(x.links, l.At)
	}
	return route, err == nil
}
