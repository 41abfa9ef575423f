package gate

import (
	"cmp"
	"slices"

	"github.com/beneath/beneath/internal/gate/internal/files"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/securefs"
	"github.com/beneath/beneath/trust"
)

// A purpose is what a grant is for. Leave for one is never leave for another.
type purpose int

const (
	search      purpose = iota // list a folder, to find skills
	readSkill                  // read a SKILL.md
	listFolder                 // list a folder of a skill
	readFile                   // read a file of a skill, or a server file
	inspectDir                 // list, for audit's sweep
	inspectFile                // read, to report on the bytes and never to hand them out
)

func (p purpose) lists() bool { return p == search || p == listFolder || p == inspectDir }

// A request is a route and all that is known of it.
type request struct {
	paths.Route
	purpose    purpose
	folder     string // where the skill's names are looked up; "" for a link straight to a SKILL.md
	realFolder string // for resources: the folder of the skill's valid SKILL.md, or ""

	envHolders []string // each folder in which the route takes a name like .env
	inCheckout bool     // one of those has a .git
}

// dir is the folder that is listed, or that holds the file. Rules judge this and
// not the file, so no root or approval that has become a file can grant itself.
func (r request) dir() string {
	if r.purpose.lists() {
		return r.Real
	}
	return paths.Parent(r.Real)
}

// A grant is leave to open a route's end from anchor, if the bytes meet every claim.
type grant struct {
	anchor string
	claims []claim
}

// A policy is what the user has chosen. It does not change once built. What
// grants is keyed by its exact spelling, and what restricts by any spelling.
type policy struct {
	*Approvals
	anchors map[string]string // each root and extra directory in the allowlist, and its anchor
	named   map[string]bool   // the roots that no repository steered
	tops    spelling.Index    // the project and each fence
	gated   spelling.Index    // those of them whose words must not reach a model
	homes   spelling.Index    // home as given and as resolved
	noLinks bool
}

// A Root is one place to search, and the rule for what is found from there.
type Root struct {
	paths.Route
	Fence string // canonical, or ""
	Err   error  // why the root cannot be searched

	policy  *policy
	rule    rule
	host    *files.Host // nil for the disk
	foreign bool        // see [Source]
}

// IsHost reports whether the root is the host's own file system.
func (root *Root) IsHost() bool { return root.host != nil }

// Gated reports whether the root's skills wait for approval.
func (root *Root) Gated() bool {
	_, gated := root.rule.(gatedRule)
	return gated
}

// Explain is [problem.For], and marks a refusal that could quote a gated project.
func (root *Root) Explain(r paths.Route, err error) *problem.Error {
	e := problem.For(r, err)
	if e != nil {
		e.Gated = root.Gated() || slices.ContainsFunc(stops(r), func(path string) bool {
			fences, _ := root.policy.gated.Holding(path)
			return len(fences) > 0
		})
	}
	return e
}

// decide is the only source of grants. The restrictions here hold under every
// rule, and a rule can only add to them.
func (root *Root) decide(r request) (grant, *problem.Error) {
	p := root.policy
	inspects := r.purpose == inspectDir || r.purpose == inspectFile
	switch {
	case slices.ContainsFunc(stops(r.Route), func(path string) bool { return InGit(root.Fence, path) }):
		return grant{}, problem.Never(r.Route, problem.ErrGit)
	case !inspects && (r.inCheckout || slices.ContainsFunc(r.envHolders, p.tops.Has)):
		return grant{}, problem.Never(r.Route, problem.ErrEnv)
	case p.noLinks && len(r.Links) > len(root.Links):
		return grant{}, problem.Never(r.Route, problem.ErrLinks)
	case r.purpose == readSkill && r.folder == "" && !IsSkillFile(r.Real):
		return grant{}, problem.OutsideAt(r.Route)
	}
	anchor, refused := root.rule.place(p, r)
	if refused.Has(problem.Outside) {
		return grant{}, refused
	}
	// An approval lifts no pin, so a broken pin is the better answer.
	claims, broken := p.pins.claims(r)
	if refused = cmp.Or(broken, refused); refused != nil {
		return grant{}, refused
	}
	return grant{anchor, claims}, nil
}

// stops returns where a route ends, and where each of its links lies.
func stops(r paths.Route) []string {
	all := []string{r.Real}
	for _, l := range r.Links {
		all = append(all, l.At)
	}
	return all
}

// InGit reports whether path can be or lie in a .git. It leaves out the fence's own
// path, since a worktree may be kept in a .git.
func InGit(fence, path string) bool {
	if rel, ok := paths.Rel(fence, path); ok {
		path = rel
	}
	return spelling.ThroughGit(path)
}

func envHolders(r paths.Route) (dirs []string) {
	for _, path := range stops(r) {
		for name, end := range spelling.Names(path) {
			if spelling.IsEnv(name) {
				dirs = append(dirs, paths.Parent(path[:end]))
			}
		}
	}
	return dirs
}

// allowed returns the anchor of dir if that lies in the allowlist, or "".
func (p *policy) allowed(dir string) string {
	for ; dir != ""; dir = paths.Parent(dir) {
		if anchor, ok := p.anchors[dir]; ok {
			return anchor
		}
		if p.approves(dir) {
			return dir
		}
	}
	return ""
}

// exactly reports whether the user chose this very folder, and not just a parent.
func (p *policy) exactly(dir string) bool { return p.named[dir] || p.approves(dir) }

// closed reports whether dir is a top whose own files are private.
func (p *policy) closed(dir string) bool { return p.tops.Has(dir) && !p.exactly(dir) }

// holdsTop reports whether dir is a top or a parent of one.
func (p *policy) holdsTop(dir string) bool {
	_, holds := p.tops.Holding(dir)
	return holds
}

// offer refuses r, and asks for approval of dir if that is safe to ask.
func (p *policy) offer(r request, dir string) *problem.Error {
	_, storable := trust.Entry{Dir: dir}.Canonical()
	_, holdsHome := p.homes.Holding(dir)
	switch {
	case !r.Kind.IsRegular() && !r.purpose.lists():
		return problem.For(r.Route, securefs.ErrNotRegular)
	case !storable || holdsHome || paths.Parent(dir) == "":
		return problem.OutsideAt(r.Route)
	}
	return problem.Unapproved(r.Route, dir)
}

// steer judges the route to a root, a fence or an extra directory. A link that
// lies in a top is that repository's choice, and may only choose a place strictly
// beneath that top. The anchor is then the top, which the user did choose.
func (p *policy) steer(end string, links []paths.Link) (anchor string, ok bool) {
	anchor = end
	for _, l := range links {
		tops, _ := p.tops.Holding(paths.Parent(l.At))
		for _, top := range tops {
			if !paths.Within(top.Start, paths.Parent(end)) {
				return "", false
			}
			anchor = min(anchor, top.Start) // both hold end, so this is the outer one
		}
	}
	return anchor, true
}
