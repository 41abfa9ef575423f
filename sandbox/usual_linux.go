//go:build linux && (amd64 || arm64)

package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
)

// usualGrants work out what a box grants unasked, as the disk is at one start.
//
// Invariant: none is, or holds, a private place, or what a .git or a .env* leads to. Each is judged on
// the descriptor that is then granted.
type usualGrants struct {
	*granter
	*exposure
	trees       []tree
	leads, envs []string // of all the trees; envs also has what the leads stand for
}

// A tree is a folder that is granted, less what a survey has found in it.
type tree struct {
	path   string // canonical
	top    node
	guards []*guard

	onlyProgram bool // it is a file, and gets no grant unless it is a program
}

func (b *Box) exposeUsual(x *exposure) error {
	u := &usualGrants{granter: newGranter(b.at, x.resolver), exposure: x}
	shells, _ := u.LookupEnv("PWD")
	x.keepLinksOf(u.Home, shells)
	secrets, project := newGuard(x.resolver), newGuard(x.resolver)
	project.add(b.Project, "the project") // which only its own survey may grant
	if err := u.system(u.private, project); err != nil {
		return err
	}
	var err error
	if b.clone != nil {
		err = u.exposeClone(b, secrets)
	} else {
		err = u.surveyProject(b.Project, secrets)
	}
	if err = errors.Join(err, u.surveyToolchains(secrets, project), u.surveyShared(b.shared, secrets, project)); err != nil {
		return err
	}
	for _, t := range u.trees {
		if err := u.grantTree(t); err != nil {
			return err
		}
	}
	if paths.Rooted(b.program) && b.clone == nil {
		if err := u.grantProgram(b.program, secrets); err != nil {
			return err
		}
	}
	return u.maskWritable(b)
}

const ledTo = "what a .git or a .env leads to"

// survey adds a tree, and has secrets guard what its .git and .env* lead to.
func (u *usualGrants) survey(s *survey, path string, from standing, secrets *guard, more ...*guard) error {
	dir, err := openCanonical(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	top, err := s.run(dir, path, from)
	if err != nil {
		return err
	}
	for _, lead := range s.leads {
		for _, target := range u.leadsTo(lead) {
			secrets.add(target, ledTo)
			u.envs = append(u.envs, target)
		}
	}
	u.leads, u.envs = append(u.leads, s.leads...), append(u.envs, s.envs...)
	u.trees = append(u.trees, tree{path: path, top: top, guards: append([]*guard{u.private, secrets}, more...)})
	return nil
}

// surveyProject also lets the program list the project. Landlock cannot take part of a grant away,
// so a folder that holds something private gets no more than that.
func (u *usualGrants) surveyProject(top string, secrets *guard) error {
	if top == "" || u.private.covers(top) != "" {
		return nil
	}
	f, err := openCanonical(top)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := u.add(f, top, listRights); err != nil {
		return err
	}
	if err := u.survey(&survey{granter: u.granter}, top, standing{}, secrets); err != nil {
		return fmt.Errorf("cannot tell what is private in the project: %w", err)
	}
	return nil
}

func (u *usualGrants) grantTree(t tree) error {
	f, err := openCanonical(t.path)
	if err == nil {
		defer f.Close()
		if t.onlyProgram && !isProgram(f) {
			return nil
		}
		err = u.grantNode(f, t.top, t.guards)
	}
	if passable(err) {
		return nil
	}
	return err
}

// grantNode grants f, which a survey has seen as n. If it holds a guarded place, it grants the rest.
func (u *usualGrants) grantNode(f *os.File, n node, guards []*guard) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	id := identityOf(info, nil)
	switch {
	case info.Mode().Type() != n.kind, slices.ContainsFunc(guards, func(g *guard) bool { return g.places[id] }):
		return nil
	case n.verdict == mixed:
		return u.grantEntries(f, n.entries, guards)
	case n.verdict != plain:
		return nil
	case !slices.ContainsFunc(guards, func(g *guard) bool { return g.met(id, f.Name()) != "" }):
		return u.add(f, f.Name(), readRights)
	}
	listing, err := openListing(f)
	if err != nil {
		return nil //nolint:nilerr // what the user cannot list is not granted
	}
	defer listing.Close()
	entries, err := new(survey).list(listing)
	if err != nil {
		return err
	}
	return u.grantEntries(f, entries, guards)
}

func (u *usualGrants) grantEntries(dir *os.File, entries []node, guards []*guard) error {
	u.folders = append(u.folders, dir.Name())
	for _, e := range entries {
		if e.kind == fs.ModeSymlink {
			u.links = append(u.links, paths.Join(dir.Name(), e.name))
			continue
		}
		if e.verdict != plain && e.verdict != mixed {
			continue
		}
		f, err := openEntry(dir, e.name)
		if err == nil {
			err = errors.Join(u.grantNode(f, e, guards), f.Close())
		}
		if err != nil && !passable(err) {
			return err
		}
	}
	return nil
}

// grantProgram grants one file of the project that Git may ignore. A link could make it any other.
func (u *usualGrants) grantProgram(path string, secrets *guard) error {
	route, ok := u.follow(path)
	rel, inside := paths.Rel(u.project, route.Real)
	if !ok || !inside || !route.Kind.IsRegular() || slices.ContainsFunc(route.Links, func(l paths.Link) bool { return u.inProject(l.At) }) {
		return nil
	}
	if spelling.ThroughGitOrEnv(rel) {
		return nil
	}
	for dir := route.Real; dir != u.project; dir = paths.Parent(dir) {
		if secrets.places[identityOf(os.Lstat(dir))] {
			return nil
		}
	}
	return u.grantTree(tree{path: route.Real, guards: []*guard{u.private, secrets}})
}

// passable reports whether err only says that there is nothing here to grant.
func passable(err error) bool {
	return paths.Absent(err) || errors.Is(err, fs.ErrPermission) || errors.Is(err, errNotPlain)
}
