package model

import (
	"fmt"
	"path"
	"strings"
)

// Home is the user's home directory in every world.
const Home = "/home/me"

// A World is a tree, and all that the user and the host program chose.
type World struct {
	Tree  Tree     // as it was when the pins were made
	Edits []Change // what has happened to it since

	Cwd       string
	Hosted    []Source // the host program's roots, which come first
	Flags     []string // each --root, absolute or relative to Cwd
	Extra     []string
	Approvals []Approval
	Gate      bool // --gate-project
	Validate  bool // Flags is the one path given to validate

	hostedOnly bool // there are no default roots

	// No rule depends on these.
	Portable bool // use that back end
	Served   bool // ask the server too, which takes most of the time
}

// A Source is a root as it was named.
type Source struct {
	Dir, Fence, Scope, Namespace string

	FS      bool // the host hands it over as an fs.FS
	typed   bool // it was given to --root, which worked out its fence
	foreign bool // the repository chose it
}

// An Approval is an entry of the trust store.
type Approval struct {
	Dir string
	Pin PinState
}

// PinState says whether an approval has a pin.
type PinState string

// The states.
const (
	Unpinned  PinState = ""
	Pinned    PinState = "pinned"
	BrokenPin PinState = "with a pin that cannot be read"
)

// Now returns the tree after the edits.
func (w World) Now() Tree { return w.Tree.With(w.Edits...) }

// Abs returns p as seen from the working directory.
func (w World) Abs(p string) string {
	if path.IsAbs(p) {
		return p
	}
	return path.Join(w.Cwd, p)
}

// String draws the world for a failing test.
func (w World) String() string {
	var lines []string
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	for _, p := range w.Tree.Paths() {
		if len(w.Tree.Names(p)) == 0 {
			add("  %v", Change{p, w.Tree[p]})
		}
	}
	add("in %s, gated: %t, portable: %t", w.Cwd, w.Gate, w.Portable)
	for _, s := range w.Hosted {
		add("host's root %+v", s)
	}
	for _, dir := range w.Flags {
		add("--root %s", dir)
	}
	for _, dir := range w.Extra {
		add("extra directory %s", dir)
	}
	for _, a := range w.Approvals {
		add("approved %s %s", a.Dir, a.Pin)
	}
	for _, c := range w.Edits {
		add("then %v", c)
	}
	return strings.Join(lines, "\n")
}

func (c Change) String() string {
	name := strings.Trim(fmt.Sprintf("%+q", c.Path), `"`)
	switch c.Node.Kind {
	case Folder:
		return name + "/"
	case File:
		return fmt.Sprintf("%s = %q", name, c.Node.Data)
	case Symlink:
		return name + " -> " + c.Node.Data
	}
	return name + " is removed"
}
