package model

import (
	"path"
	"slices"
	"strings"
)

// Withheld returns the names that must not reach the agent's model: those that
// only an unapproved part of a gated fence spells.
func (p *Policy) Withheld() []string {
	known := slices.Clone(p.vouched)
	for _, r := range p.Roots {
		known = append(known, r.Dir)
	}
	var names []string
	for place, node := range p.Tree {
		switch {
		case p.isGated(path.Dir(place)) && !withinAny(p.vouched, place):
			names = append(names, path.Base(place))
		case !inGit(place):
			known = append(known, place, node.Data)
		}
	}
	spelled := fold(strings.Join(known, "/"))
	return slices.DeleteFunc(names, func(name string) bool { return strings.Contains(spelled, fold(name)) })
}
