package gate

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/internal/problem"
)

// SkillFile is the name of the file that makes a folder a skill.
const SkillFile = "SKILL.md"

// IsSkillFile reports whether path ends in that name, in any letter case.
func IsSkillFile(path string) bool { return strings.EqualFold(filepath.Base(path), SkillFile) }

// A rule says where a route may end. It returns the anchor to open it from, which
// holds r.dir(), or why there is none.
type rule interface {
	place(p *policy, r request) (anchor string, refused *problem.Error)
}

// folderRule allows one folder and nothing else: the host's own file system, a
// directory that is being pinned, or a project for its server files.
type folderRule struct{ dir string }

func (f folderRule) place(_ *policy, r request) (string, *problem.Error) {
	if !paths.Within(f.dir, r.Real) {
		return "", problem.OutsideAt(r.Route)
	}
	return f.dir, nil
}

// userRule is for a root that the user chose. Its links may end anywhere in the
// allowlist.
type userRule struct{}

func (userRule) place(p *policy, r request) (string, *problem.Error) {
	if anchor := p.allowed(r.dir()); anchor != "" {
		return anchor, nil
	}
	// Only what looks like a skill is offered, or a link could ask for ~/.ssh.
	if r.purpose == readSkill && (IsSkillFile(r.Real) || r.dir() == r.folder) {
		return "", p.offer(r, r.dir())
	}
	return "", problem.OutsideAt(r.Route)
}

// fencedRule is for someone else's root. Its author may arrange skills freely
// within the fence, and may link to a whole skill of the user's. But a resource
// must belong to its skill, so no link can fetch another file of the user's.
type fencedRule struct {
	fence string
	roots map[string]bool // those that end in the fence
	// apart is a gated project that the fence holds, for a root that is not gated. It is no
	// part of the fence, or a link from around the project would lead past the gate.
	apart string
}

func (f fencedRule) place(p *policy, r request) (string, *problem.Error) {
	dir, anchor := r.dir(), f.fence
	inFence := paths.Within(f.fence, dir) && (f.apart == "" || !spelling.Within(f.apart, dir))
	if !inFence {
		anchor = p.allowed(dir)
	}
	switch {
	case r.purpose == readSkill:
		// A top's file may be read as a SKILL.md, since it leaves the gate only if
		// it is a valid skill. Beyond the fence it must also be named as one.
		if !inFence && !IsSkillFile(r.Real) {
			return "", problem.OutsideAt(r.Route)
		}
		if anchor == "" {
			return "", p.offer(r, dir)
		}
		return anchor, nil
	case anchor == "":
		return "", problem.OutsideAt(r.Route)
	case (r.purpose == search || f.belongs(p, r)) && !p.closed(dir):
		return anchor, nil
	case r.folder == r.realFolder && paths.Within(r.folder, dir) && p.closed(r.folder):
		return "", p.offer(r, r.folder) // a repository that is itself one skill
	}
	return "", problem.OutsideAt(r.Route)
}

// belongs reports whether a resource lies in its skill's real folder or in a root
// of the fence. A real folder that holds a top holds all of that repository, so
// one link must not be enough to claim it.
func (f fencedRule) belongs(p *policy, r request) bool {
	if r.Real == r.folder {
		return true // only to be listed: each entry is judged on its own
	}
	if paths.Within(r.realFolder, r.dir()) && (!p.holdsTop(r.realFolder) || p.exactly(r.realFolder)) {
		return true
	}
	for dir := r.dir(); dir != ""; dir = paths.Parent(dir) {
		if f.roots[dir] {
			return true
		}
	}
	return false
}

// gatedRule is fencedRule where the fence grants nothing but the search.
type gatedRule struct{ fencedRule }

func (g gatedRule) place(p *policy, r request) (string, *problem.Error) {
	anchor, refused := g.fencedRule.place(p, r)
	if refused != nil || r.purpose == search {
		return anchor, refused
	}
	dirs := []string{r.dir()}
	if r.purpose == readSkill {
		// An agent looks for a skill's scripts beside its SKILL.md, so a link to an
		// approved one must not bring its own folder through the gate.
		for _, l := range r.Links {
			if r.IsWhole(l) {
				dirs = append(dirs, paths.Parent(l.At))
			}
		}
	}
	waiting := slices.IndexFunc(dirs, func(dir string) bool { return p.allowed(dir) == "" })
	switch {
	case waiting < 0:
		return anchor, nil
	case r.purpose == readSkill:
		return "", p.offer(r, dirs[waiting])
	}
	return "", problem.OutsideAt(r.Route)
}

// instructionRule is for a project's instruction files. They may lie in the project or
// the allowlist. No other folder is offered, or a link could ask for the user's notes.
type instructionRule struct {
	project string
	gated   bool
}

func (i instructionRule) place(p *policy, r request) (string, *problem.Error) {
	anchor := i.project
	if !paths.Within(i.project, r.dir()) {
		anchor = p.allowed(r.dir())
	}
	if anchor == "" {
		return "", problem.OutsideAt(r.Route)
	}
	// To make an approved text the project's instructions is the project's word too, so
	// each of its links must be approved as well.
	for _, stop := range stops(r.Route) {
		if dir := paths.Parent(stop); i.gated && paths.Within(i.project, dir) && p.allowed(dir) == "" {
			return "", p.offer(r, dir)
		}
	}
	return anchor, nil
}
