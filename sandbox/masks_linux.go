//go:build linux && (amd64 || arm64)

package sandbox

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/internal/state"
)

// A mask is a mount over part of a grant. Only a fresh root has them.
type mask struct {
	path     string // canonical
	id       identity
	isFolder bool
	cover    cover

	// guards says that nothing else protects the file. The run then fails without the mask, and ends if
	// that falls, as it does when the file is replaced from outside.
	guards bool
}

// A cover is what a mask does. A stronger one comes later.
type cover int

const (
	anchored cover = iota // it cannot be renamed, which would take a mask beneath it along
	readOnly
	hidden // it is empty, and read-only
)

// A masker works out the masks of one run.
type masker struct {
	*granter
	names         []string // that are protected as .git is
	read, written []string // where the user's own grants lie now

	covers       map[string]cover
	found        map[string]bool // each .git, what has one of the names, and what those lead to
	pending      []string        // protected folders that are still to be searched
	searched     map[string]bool
	repositories map[string]bool // the Git folders of the project, and of the checkouts around it
}

// maskWritable keeps what acts later from being written, and each .env* from being read, in the
// folders that the user has granted for writing.
func (u *usualGrants) maskWritable(b *Box) error {
	m, err := b.findMasks(u.granter, u.leads) // the project's own may lead into a folder that is written
	if err != nil {
		return err
	}
	b.noteProtected(m.found)
	for _, path := range slices.Sorted(maps.Keys(m.covers)) {
		if err := u.addMask(path, m.covers[path], true); err != nil && !paths.Absent(err) {
			return fmt.Errorf("cannot protect %q: %w; make its folder searchable, or grant less", path, paths.Cause(err))
		}
	}
	u.findEmptied(m)
	if err := u.completeRepositories(m); err != nil || b.clone != nil {
		return err
	}
	// Some programs stop at a .env that they may not read, and take an empty one in their stride.
	for _, dir := range slices.Compact([]string{b.Project, b.at.dir}) {
		route, err := m.resolver.Resolve(paths.Join(dir, ".env"))
		if err == nil && !route.Kind.IsDir() && paths.Within(b.Project, route.Real) && !m.isGranted(route.Real) && !m.mayBeCommitted(route.Real, false) {
			_ = u.addMask(route.Real, hidden, false) // Landlock keeps it from the program in any case
		}
	}
	return nil
}

func (u *usualGrants) addMask(path string, c cover, guards bool) error {
	info, err := os.Lstat(path)
	if err == nil {
		u.masks = append(u.masks, mask{path, identityOf(info, nil), info.IsDir(), c, guards})
	}
	return err
}

func pathsOf(files []*os.File) (now []string) {
	for _, f := range files {
		now = append(now, pathOf(f))
	}
	return now
}

// findMasks searches each write grant, and then each protected folder for the links in it, and so on.
func (b *Box) findMasks(g *granter, leads []string) (*masker, error) {
	m := &masker{granter: g, names: b.protected, read: pathsOf(b.read), written: pathsOf(b.written)}
	m.covers, m.found, m.searched = map[string]cover{}, map[string]bool{}, map[string]bool{}
	if len(m.written) == 0 {
		return m, nil
	}
	m.repositories = map[string]bool{}
	for top := b.Project; top != ""; top = g.checkouts.Top(paths.Parent(top)) {
		for _, dir := range checkout.GitFolders(top) {
			m.repositories[dir] = true
		}
	}
	m.follow(leads)
	m.searchProject(b.Project)
	for _, dir := range m.written {
		if err := m.search(dir, false); err != nil {
			return nil, err
		}
	}
	for len(m.pending) > 0 {
		dir := m.pending[0]
		m.pending = m.pending[1:]
		if err := m.search(dir, true); err != nil {
			return nil, err
		}
	}
	m.exempt()
	return m, nil
}

// searchProject takes in the protected names at the project's top, whose links may lead into a narrower grant.
func (m *masker) searchProject(top string) {
	for _, name := range append([]string{".git"}, m.names...) {
		if top != "" && m.grantOf(top) == "" && m.grantOf(paths.Join(top, name)) == "" {
			m.follow([]string{paths.Join(top, name)})
		}
	}
}

func (m *masker) search(path string, isProtected bool) error {
	dir, err := openCanonical(path)
	if passable(err) { // a mask for it then fails, unless it has gone
		return nil
	}
	if err != nil {
		return err
	}
	defer dir.Close()
	if info, err := dir.Stat(); err != nil || !info.IsDir() {
		return err
	}
	s := &survey{granter: m.granter, names: m.names, everyLink: isProtected}
	top, err := s.run(dir, path, standing{whole: true})
	if err == nil && top.verdict == unlisted && !isProtected {
		err = fs.ErrPermission
	}
	if err != nil {
		return fmt.Errorf("cannot tell what to protect in %q: %w", path, err)
	}
	if top.verdict == unlisted {
		m.covers[path] = hidden
	}
	m.visit(path, top.entries)
	// A link in a protected folder does not count if it is a package's, or the user has opened the part that holds it.
	m.follow(slices.DeleteFunc(s.leads, func(lead string) bool {
		return inPackages(path, lead) || isProtected && paths.Within(path, m.grantOf(lead))
	}))
	return nil
}

func (m *masker) visit(dir string, entries []node) {
	for _, e := range entries {
		path := paths.Join(dir, e.name)
		switch e.verdict {
		case mixed:
			m.visit(path, e.entries)
		case isGit, isNamed:
			m.found[path] = true
			m.cover(path, readOnly)
		case unlisted, isEnv:
			m.found[path] = e.kind.IsDir() // which is not searched
			if e.kind == fs.ModeSymlink {  // what it leads to is hidden
				m.cover(path, readOnly)
			} else if !isClosedToUs(path, e) {
				m.cover(path, hidden)
			}
		}
	}
}

// isClosedToUs reports whether a folder is another user's, and cannot be entered. It needs no mask.
func isClosedToUs(path string, e node) bool {
	if !e.kind.IsDir() {
		return false
	}
	owner := state.Owner(path)
	return owner > -1 && owner != os.Geteuid() && unix.Access(path, unix.X_OK) != nil
}

// cover passes over installed packages. Masks there would guard nothing of the user's, and keep a
// package manager from replacing them.
func (m *masker) cover(path string, c cover) {
	if inPackages(m.grantOf(path), path) {
		return
	}
	m.covers[path] = max(m.covers[path], c)
	if c == readOnly && m.isWritten(path) {
		m.searchLater(path)
	}
}

func inPackages(dir, path string) bool {
	rel, _ := paths.Rel(dir, path)
	return slices.Contains(strings.Split(rel, "/"), "node_modules")
}

func (m *masker) searchLater(path string) {
	if !m.searched[path] {
		m.searched[path] = true
		m.pending = append(m.pending, path)
	}
}

// follow covers what links and pointers lead to, and each link on the way. Such a folder is searched
// too, since its own links may lead into a grant.
func (m *masker) follow(leads []string) {
	for _, lead := range leads {
		route, _ := m.resolver.Resolve(lead)
		for _, l := range route.Links {
			m.coverUnlessOpened(l.At)
		}
		name, targets := filepath.Base(lead), m.leadsTo(lead)
		isOpened := slices.ContainsFunc(targets, func(target string) bool { return slices.Contains(m.written, target) })
		for _, target := range targets {
			if spelling.IsEnv(name) {
				m.cover(target, hidden)
				continue
			}
			m.found[target] = true // so that one which appears later is named
			if holdsLead := paths.Within(target, paths.Parent(lead)); isOpened || holdsLead {
				continue
			}
			m.coverUnlessOpened(target)
			if m.isProtectedName(name) || m.inProject(target) && !inPackages(m.project, target) {
				m.searchLater(target)
			}
		}
	}
}

func (m *masker) isProtectedName(name string) bool {
	return spelling.IsGit(name) || slices.Contains(m.names, name)
}

// coverUnlessOpened leaves alone what lies in a .git or an agent's folder that the user has named.
func (m *masker) coverUnlessOpened(path string) {
	grant := m.grantOf(path)
	isGits := m.repositories[grant] && (paths.Within(paths.Join(grant, "modules"), path) || paths.Within(paths.Join(grant, "worktrees"), path))
	if !m.isProtectedName(filepath.Base(grant)) && !isGits { // a bare repository may hold working trees too
		m.cover(path, readOnly)
	}
}

// grantOf returns the narrowest write grant that holds a canonical path, or "".
func (m *masker) grantOf(path string) string {
	for path != "" && !slices.Contains(m.written, path) {
		path = paths.Parent(path)
	}
	return path
}

// isGranted reports whether a canonical path lies in a grant that the user has named.
func (m *masker) isGranted(path string) bool {
	return slices.ContainsFunc(slices.Concat(m.read, m.written), func(named string) bool { return paths.Within(named, path) })
}

// isWritten reports whether a canonical path lies strictly inside a write grant.
func (m *masker) isWritten(path string) bool {
	return slices.ContainsFunc(m.written, func(dir string) bool { return dir != path && paths.Within(dir, path) })
}

// isCovered reports whether a mask above a path keeps it from being written.
func (m *masker) isCovered(path string) bool {
	for dir := paths.Parent(path); dir != "" && !slices.Contains(m.written, dir); dir = paths.Parent(dir) {
		if m.covers[dir] > anchored {
			return true
		}
	}
	return false
}

// exempt leaves alone what is not written, or was named itself. It anchors the way to the rest.
func (m *masker) exempt() {
	maps.DeleteFunc(m.covers, func(path string, _ cover) bool { return !m.isWritten(path) || slices.Contains(m.written, path) })
	for _, path := range slices.Collect(maps.Keys(m.covers)) {
		if slices.Contains(m.read, path) {
			m.covers[path] = readOnly
		}
		if m.covers[path] == readOnly && m.isCovered(path) {
			delete(m.covers, path)
			continue
		}
		for dir := paths.Parent(path); m.isWritten(dir); dir = paths.Parent(dir) {
			m.covers[dir] = max(m.covers[dir], anchored)
		}
	}
}

// planted returns the outermost of what the box protects, and was not there at its first start.
func (b *Box) planted(before map[string]bool) (added []string, _ error) {
	m, err := b.findMasks(newGranter(b.at, &paths.Resolver{Look: paths.Look}), nil)
	if err != nil {
		return nil, err
	}
	for _, path := range slices.Sorted(maps.Keys(m.found)) {
		isInside := len(added) > 0 && paths.Within(added[len(added)-1], path)
		if m.found[path] && !before[path] && m.isWritten(path) && !isInside {
			added = append(added, path)
		}
	}
	return added, nil
}
