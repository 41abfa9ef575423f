package gate

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/securefs"
)

// This file holds the terms of rules 1 to 4 and 6. Whatever grants compares paths exactly, and
// whatever restricts takes every spelling.

// SkillFile is the name of the file that makes a folder a skill.
const SkillFile = "SKILL.md"

// IsSkillFile reports whether path ends in that name, in any letter case.
func IsSkillFile(path string) bool { return strings.EqualFold(filepath.Base(path), SkillFile) }

// anyStop reports whether is holds where a route ends, or where one of its links lies.
func anyStop(r paths.Route, is func(path string) bool) bool {
	return is(r.Real) || slices.ContainsFunc(r.Links, func(l paths.Link) bool { return is(l.At) })
}

// InGit reports whether path can be or lie in a .git. It leaves out the fence's own path, since
// a worktree may be kept in a .git.
func InGit(fence, path string) bool {
	if rel, ok := paths.Rel(fence, path); ok {
		path = rel
	}
	return spelling.ThroughGit(path)
}

func (d *decision) passesGit() bool {
	return anyStop(d.Route, func(path string) bool { return InGit(d.root.Fence, path) })
}

// passesEnv leaves out the path of home and of the anchor, which no repository chose.
func (d *decision) passesEnv() bool {
	return anyStop(d.Route, func(path string) bool {
		deepest := deepestEnv(path)
		if deepest == "" {
			return false
		}
		dir := paths.Parent(path)
		if path == d.Real {
			dir = d.dir()
		}
		return !paths.Within(deepest, d.anchorOf(dir)) && !d.holdsHome(deepest)
	})
}

// deepestEnv returns a path up to its last .env*, or "".
func deepestEnv(path string) (deepest string) {
	for name, end := range spelling.Names(path) {
		if spelling.IsEnv(name) {
			deepest = path[:end]
		}
	}
	return deepest
}

// anchorOf returns the fence of the root if that holds dir, or else the anchor of a place that
// the user chose. It returns "" if there is neither.
func (d *decision) anchorOf(dir string) string {
	if paths.Within(d.root.Fence, dir) {
		return d.root.Fence
	}
	return d.chosenAnchor(dir)
}

// notChosen offers only what looks like a skill or its collection, or a link could ask for ~/.ssh.
func (d *decision) notChosen() *problem.Error {
	switch {
	case d.purpose == readSkill && (IsSkillFile(d.Real) || d.dir() == d.skill.foundIn()):
		return d.offer(d.dir())
	case d.purpose == resource && paths.Within(d.collection(), d.dir()):
		return d.offer(d.collection())
	}
	return problem.OutsideAt(d.Route)
}

// offer refuses the request, and asks for approval of dir if that is safe to ask.
func (d *decision) offer(dir string) *problem.Error {
	switch {
	case !d.Kind.IsRegular() && !d.lists():
		return problem.For(d.Route, securefs.ErrNotRegular)
	case strings.ContainsRune(dir, utf8.RuneError), d.holdsHome(dir), paths.Parent(dir) == "":
		return problem.OutsideAt(d.Route) // the trust store would not take it
	}
	return problem.Unapproved(d.Route, dir)
}

// fencesOf returns the fences that hold dir: the project, those of the roots, and the nearest checkout.
func (p *policy) fencesOf(dir string, disk facts) (fences []string) {
	tops, _ := p.tops.Holding(dir)
	for _, top := range tops {
		fences = append(fences, top.Start)
	}
	if top := disk.Top(dir); top != "" {
		fences = append(fences, top)
	}
	return fences
}

// binds reports whether rule 3 holds a link in fence. In the project and in a root's fence it holds
// every link. In another checkout, such as the user's dotfiles, an untracked link is the user's own.
func (p *policy) binds(fence, link string, disk facts) bool {
	return p.tops.Has(fence) || !disk.Untracked(link)
}

// leadsOutOfFence reports whether the link or importing file at path takes the route out of its fence.
func (d *decision) leadsOutOfFence(path string) bool {
	return slices.ContainsFunc(d.fencesOf(paths.Parent(path), d.disk), func(fence string) bool {
		return !paths.Within(fence, d.dir()) && d.binds(fence, path, d.disk)
	})
}

func (d *decision) leavesFence() bool {
	linkLeaves := func(l paths.Link) bool { return d.leadsOutOfFence(l.At) }
	switch {
	case d.root.whole || d.reports():
		return false
	case d.purpose == search:
		// A search hands out only skills, so it may follow a link to a folder of the user's. But no
		// link may turn a whole repository into a root.
		return d.root.Fence != "" && d.tops.Has(d.Real) && !d.approves(d.Real) && !d.places[d.Real].named
	case d.purpose == readSkill && IsSkillFile(d.Real):
		return false
	case d.purpose == readSkill:
		return d.skill.FileName == "" || slices.ContainsFunc(d.newLinks(), linkLeaves)
	case d.purpose == resource:
		return !paths.Within(d.skill.endsIn(), d.dir()) && slices.ContainsFunc(d.newLinks(), linkLeaves)
	}
	return slices.ContainsFunc(d.strangers(d.choices()), d.leadsOutOfFence)
}

// collection returns the folder whose shared files the skill may read, or "".
func (d *decision) collection() string {
	own := d.skill.endsIn()
	top := d.disk.Top(own)
	switch {
	case own == top || d.fences[own]:
		return ""
	case d.projectOf(own) != "":
		return d.projectOf(own)
	}
	for dir := paths.Parent(own); dir != ""; dir = paths.Parent(dir) {
		if dir == top || d.fences[dir] || d.places[dir].collection || d.approves(dir) {
			return dir
		}
	}
	return ""
}

func (d *decision) leavesSkill() bool {
	switch {
	case d.purpose != resource:
		return false
	case d.root.whole:
		return !paths.Within(d.root.Fence, d.dir())
	}
	return d.ownFolder() == "" && !paths.Within(d.collection(), d.dir())
}

// climbLimit is how far up a name may climb. In the host's own files that is their top.
func (d *decision) climbLimit() string {
	if d.root.whole {
		return d.root.Fence
	}
	return d.collection()
}

// ownFolder returns the skill's own folder that holds the route's end, or "".
func (d *decision) ownFolder() string {
	for _, own := range []string{d.skill.endsIn(), d.skill.foundIn()} {
		if paths.Within(own, d.dir()) {
			return own
		}
	}
	return ""
}

func (d *decision) outsideSkill() *problem.Error {
	if d.climb == nil {
		return problem.OutsideAt(d.Route)
	}
	if limit := d.climbLimit(); limit != "" {
		return problem.New(problem.Outside, d.Route, "", "climbs out of the skill's collection, which is %q", limit)
	}
	return problem.New(problem.Outside, d.Route, "", "climbs out of the skill, which is part of no collection")
}

// A climb is a resource's name that starts with "..".
type climb struct {
	rest  string // the name after those, with forward slashes
	asker Asker
}

// An Asker says whether a real folder is that of a skill it knows, and whether it could load that by name.
type Asker func(folder string) (known, loads bool)

func (c *climb) entersHiddenName() bool {
	return c.rest != "." && slices.ContainsFunc(strings.Split(c.rest, "/"), spelling.IsHidden)
}

// entersOtherSkill reports whether the end or a link lies in a skill that the asker cannot load. One that
// the asker does not know is open only as part of a skill around it.
func (d *decision) entersOtherSkill() bool {
	limit := d.climbLimit()
	return anyStop(d.Route, func(path string) (closed bool) {
		for dir := paths.Parent(path); paths.Within(limit, dir); dir = paths.Parent(dir) {
			known, loads := d.climb.asker(dir)
			if known {
				return !loads
			}
			closed = closed || d.disk.mayBeSkill(dir)
		}
		return closed
	})
}

// waitsForApproval asks for the first folder of a gated project that the route needs. A search
// goes on, to tell the user what waits.
func (d *decision) waitsForApproval() *problem.Error {
	if d.purpose == search || d.gated.IsEmpty() {
		return nil
	}
	dirs := []string{d.dir()}
	links := d.Links
	switch {
	case d.purpose == resource:
		links = d.newLinks()
	case d.purpose == readSkill && d.repeatsRoot():
		links = links[len(d.skill.Entry.Links):]
	}
	for _, l := range links {
		dirs = append(dirs, paths.Parent(l.At))
	}
	for _, dir := range dirs {
		if d.isGated(dir) && !d.isApproved(dir) {
			return d.offer(dir)
		}
	}
	return nil
}

// repeatsRoot reports whether the links to a skill only show it under the name that it has in
// another root of the project, as installers link one skill into each agent's root. Such links
// add no word of the project's.
func (d *decision) repeatsRoot() bool {
	entry := d.skill.Entry
	other, same := strings.CutSuffix(entry.Real, strings.TrimPrefix(entry.Found, d.root.Found))
	return same && !d.root.foreign && d.places[other].named && paths.Within(d.root.Fence, other)
}
