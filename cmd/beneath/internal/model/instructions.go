package model

import (
	"path"
	"slices"
	"strings"
)

// Instruction judges an instruction file at the project's top, and returns its bytes if
// that is granted.
func (p *Policy) Instruction(name string, gated bool) (string, Verdict) {
	r := p.follow(at(p.Project), name)
	markdown := slices.Contains([]string{".md", ".mdc", ".markdown"}, strings.ToLower(path.Ext(r.End)))
	v := Verdict{Why: InAllowlist}
	switch why := p.unusable(r, File); {
	case why != "":
		v.Why = why
	case len(r.Links) > 0 && !markdown, !Within(p.Project, r.End) && !p.allowed(r.End):
		v.Why = NotAllowed
	case gated:
		for _, place := range r.Places() {
			if Within(p.Project, place) && !p.allowed(path.Dir(place)) {
				v.Why, v.Approve = Gated, append(v.Approve, path.Dir(place))
			}
		}
	case Within(p.Project, r.End):
		v.Why = InFence
	}
	if v = p.pinned(v, r); !v.OK() {
		return "", v
	}
	return p.Tree[r.End].Data, v
}
