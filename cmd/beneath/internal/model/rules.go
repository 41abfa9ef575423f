package model

import (
	"path"
	"slices"
)

// A Verdict is the answer to one request.
type Verdict struct {
	Why Why
	// Approve holds the folders that the user may be asked to approve. If there
	// are any, the refusal is needs-approval.
	Approve []string
	Several bool // one approval is not enough, so it may be outside instead
	Pin     bool // a pin refuses it, whatever else does
}

// Why names the rule that decided. Tests count these, to see that each has been
// tried.
type Why string

// The grants.
const (
	InHostFS     Why = "granted: in the host's fs.FS"
	InAllowlist  Why = "granted: in the allowlist"
	InFence      Why = "granted: a SKILL.md in the fence"
	BeyondFence  Why = "granted: a SKILL.md beyond the fence, in the allowlist"
	InRealFolder Why = "granted: in the skill's real folder"
	InFencedRoot Why = "granted: in a root of the same fence"
)

// The refusals.
const (
	Missing       Why = "refused: leads nowhere, or to the wrong type"
	InGit         Why = "refused: .git"
	InEnv         Why = "refused: .env"
	NotAllowed    Why = "refused: not in the allowlist"
	NotASkillFile Why = "refused: beyond the fence, and not named SKILL.md"
	NotTheSkills  Why = "refused: not in the real folder or a root of the fence"
	ClosedTop     Why = "refused: a top that is not open"
	Gated         Why = "refused: gated"
	Changed       Why = "refused: not as pinned"
	Invalid       Why = "refused: no valid skill"
)

// Grants and Refusals list every Why.
var (
	Grants   = []Why{InHostFS, InAllowlist, InFence, BeyondFence, InRealFolder, InFencedRoot}
	Refusals = []Why{Missing, InGit, InEnv, NotAllowed, NotASkillFile, NotTheSkills, ClosedTop, Gated, Changed, Invalid}
)

// OK reports whether the request is granted.
func (v Verdict) OK() bool { return slices.Contains(Grants, v.Why) }

// neverRead returns why nobody may take route r, or "".
func (p *Policy) neverRead(r Route) Why {
	for _, place := range r.Places() {
		if inGit(place) {
			return InGit
		}
		for ; place != "/"; place = path.Dir(place) {
			if dir := path.Dir(place); isEnv(path.Base(place)) && (p.isTop(dir) || p.has(dir, ".git")) {
				return InEnv
			}
		}
	}
	return ""
}

// unusable returns why r gives no node of that kind to any root, or "".
func (p *Policy) unusable(r Route, kind Kind) Why {
	if r.Kind != kind {
		return Missing
	}
	return p.neverRead(r)
}

// holds reports whether a folder lies in the root's fence.
func (root Root) holds(dir string) bool {
	return Within(root.fence, dir) && (root.apart == "" || !looselyWithin(root.apart, dir))
}

func (p *Policy) maySearch(root Root, r Route) bool {
	switch {
	case p.unusable(r, Folder) != "":
		return false
	case root.FS:
		return true
	case root.Fence == "":
		return p.allowed(r.End)
	}
	return (root.holds(r.End) || p.allowed(r.End)) && !p.isClosedTop(r.End)
}

// skillFileRule judges the route to a SKILL.md, pins aside.
func (p *Policy) skillFileRule(root Root, r Route) Verdict {
	if why := p.unusable(r, File); why != "" {
		return Verdict{Why: why}
	}
	var v Verdict
	waitFor := func(why Why, place string) {
		if !p.allowed(place) {
			v.Why, v.Approve = why, append(v.Approve, path.Dir(place))
		}
	}
	switch {
	case root.FS:
		v.Why = InHostFS
	case root.Fence == "":
		v.Why = InAllowlist
		waitFor(NotAllowed, r.End)
	case root.holds(path.Dir(r.End)):
		v.Why = InFence
	case isSkillFile(path.Base(r.End)):
		v.Why = BeyondFence
		waitFor(NotAllowed, r.End)
	default:
		return Verdict{Why: NotASkillFile}
	}
	if root.Gated {
		waitFor(Gated, r.End)
		for _, l := range r.Links {
			if len(l.Rest) == 0 {
				waitFor(Gated, l.Path)
			}
		}
	}
	v.Several = slices.ContainsFunc(v.Approve, func(dir string) bool { return dir != v.Approve[0] })
	v.Approve = slices.DeleteFunc(v.Approve, broad)
	// A file of another name is never offered, or a link to a key would ask for
	// ~/.ssh.
	if v.Why == NotAllowed && !isSkillFile(path.Base(r.End)) {
		v.Approve = nil
	}
	return v
}

// resourceRule judges the route to a file or subfolder of s, pins aside.
func (p *Policy) resourceRule(s Skill, r Route, kind Kind) Why {
	if why := p.unusable(r, kind); why != "" {
		return why
	}
	switch {
	case s.Root.FS:
		return InHostFS
	case s.Root.Fence == "" && p.allowed(r.End):
		return InAllowlist
	case s.Root.Fence == "":
		return NotAllowed
	case kind == Folder && p.isClosedTop(r.End), kind == File && p.isClosedTop(path.Dir(r.End)):
		return ClosedTop
	case s.Root.Gated && !p.allowed(r.End):
		return Gated
	case Within(s.Real, r.End) && (!p.holdsTop(s.Real) || p.isOpen(s.Real)):
		return InRealFolder
	}
	for _, other := range p.Roots {
		if other.fence == s.Root.fence && other.sound && Within(other.Route.End, r.End) {
			return InFencedRoot
		}
	}
	return NotTheSkills
}

// pinned adds the word of the pins to the verdict on a file.
func (p *Policy) pinned(v Verdict, r Route) Verdict {
	if v.Pin = r.Kind == File && !p.pinsAdmit(r); v.Pin && v.OK() {
		v.Why = Changed
	}
	return v
}
