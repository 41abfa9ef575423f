package gate

import (
	"slices"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/internal/problem"
)

// Approvals are what the trust store grants and demands. They do not change once built.
type Approvals struct {
	Dirs    []string // canonical and sorted
	Damaged bool     // a store cannot be read, so its pins are unknown

	pinned spelling.Index
	pins   map[string][]Pin // a store can name one directory twice, and then both pins bind
}

// NewApprovals takes canonical directories.
func NewApprovals(dirs []string, pins []Pin) *Approvals {
	a := &Approvals{Dirs: slices.Sorted(slices.Values(dirs)), pins: map[string][]Pin{}}
	for _, pin := range pins {
		a.pinned.Add(pin.Dir)
		a.pins[pin.Dir] = append(a.pins[pin.Dir], pin)
	}
	return a
}

// approves reports whether this very directory is approved.
func (a *Approvals) approves(dir string) bool {
	_, ok := slices.BinarySearch(a.Dirs, dir)
	return ok
}

// A policy is what the user has chosen. It does not change once built.
type policy struct {
	*Approvals
	projects spelling.Index   // that of the working directory, and the fence of each root that a host calls a project's
	places   map[string]place // by real path
	fences   map[string]bool  // the project, and the fence of each root
	tops     spelling.Index   // the same in any spelling
	gated    spelling.Index   // those of them whose words must not reach a model unapproved
	homes    spelling.Index   // home as given and as resolved
	noLinks  bool
}

// A place is a root or an extra directory that routes may end in.
type place struct {
	anchor     string
	root       bool
	named      bool       // it is a root whose path the user or the defaults chose, with no link in a fence
	steeredBy  [][]string // for each such path that has some, those links
	extra      bool
	collection bool // it can be a skill's
}

// chooseBy records that the user chose a path to the place, on which these links lie in fences.
func (at *place) chooseBy(links []string) {
	if len(links) == 0 {
		at.named = true
	} else {
		at.steeredBy = [][]string{links}
	}
}

func newPolicy(project string) *policy {
	p := &policy{Approvals: new(Approvals), places: map[string]place{}, fences: map[string]bool{}}
	if project != "" {
		p.addFence(project, false)
		p.projects.Add(project)
	}
	return p
}

func (p *policy) addFence(dir string, gated bool) {
	p.fences[dir] = true
	p.tops.Add(dir)
	if gated {
		p.gated.Add(dir)
	}
}

// addPlace keeps what another way to the same folder has given it.
func (p *policy) addPlace(dir string, now place) {
	was := p.places[dir]
	now.anchor = max(now.anchor, was.anchor) // both hold dir, so this is the narrower one
	now.root = now.root || was.root
	now.named = now.named || was.named
	now.steeredBy = append(now.steeredBy, was.steeredBy...)
	now.extra = now.extra || was.extra
	now.collection = now.collection || was.collection
	p.places[dir] = now
}

// chosenAnchor returns the anchor of the narrowest place or approved directory that holds dir, or "".
func (p *policy) chosenAnchor(dir string) string {
	for ; dir != ""; dir = paths.Parent(dir) {
		if place, ok := p.places[dir]; ok {
			return place.anchor
		}
		if p.approves(dir) {
			return dir
		}
	}
	return ""
}

// isApproved reports whether dir lies in an approved or an extra directory.
func (p *policy) isApproved(dir string) bool {
	for ; dir != ""; dir = paths.Parent(dir) {
		if p.approves(dir) || p.places[dir].extra {
			return true
		}
	}
	return false
}

// projectOf returns the narrowest project that holds dir, as dir spells it, or "".
func (p *policy) projectOf(dir string) string {
	matches, _ := p.projects.Holding(dir)
	if len(matches) == 0 {
		return ""
	}
	return matches[len(matches)-1].Start
}

// holdsProject reports whether dir is a project, or a parent of one.
func (p *policy) holdsProject(dir string) bool {
	_, holds := p.projects.Holding(dir)
	return holds
}

func (p *policy) isGated(path string) bool {
	fences, _ := p.gated.Holding(path)
	return len(fences) > 0
}

// holdsTop reports whether dir is the project or a root's fence, or a parent of one.
func (p *policy) holdsTop(dir string) bool {
	_, holds := p.tops.Holding(dir)
	return holds
}

func (p *policy) holdsHome(dir string) bool {
	_, holds := p.homes.Holding(dir)
	return holds
}

// A Root is one place to search, under a policy.
type Root struct {
	paths.Route
	Fence string // canonical, or ""
	Err   error  // why the root cannot be searched

	policy      *policy
	host        *host // nil for the disk
	whole       bool  // all that lies in Fence is shared, and nothing else
	gated       bool
	isCopy      bool // its fence is a client's copy of a plugin
	foreign     bool // see [Source]
	judgedLinks int  // how many of its links have passed as the way to a root
}

// IsHost reports whether the root is the host's own file system.
func (root *Root) IsHost() bool { return root.host != nil }

// Gated reports whether the root's skills wait for approval.
func (root *Root) Gated() bool { return root.gated }

// Explain is [problem.For], and marks a refusal that could quote a gated project.
func (root *Root) Explain(r paths.Route, err error) *problem.Error {
	e := problem.For(r, err)
	if e != nil {
		e.Gated = e.Gated || root.gated || anyStop(r, root.policy.isGated)
	}
	return e
}
