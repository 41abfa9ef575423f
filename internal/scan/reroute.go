package scan

import (
	"path/filepath"
	"strings"

	"github.com/beneath/beneath/internal/canon"
)

// MaxAliases is how many links to one folder count, so that skills and links do not multiply.
const MaxAliases = 16

// A trail is a folder that a search entered, and those that it went through to get there.
type trail struct {
	found, real string
	above       *trail
}

func (n *node) trail() *trail { return &trail{n.skill.Entry.Found, n.skill.Entry.Real, n.above} }

// reroute tries other routes to a skill that a pin refused. A search enters each folder once,
// but a pin binds names, so it can refuse one route to a folder and admit another.
func (s *search) reroute(n *node) {
	for t := n.trail(); t != nil; t = t.above {
		aliases := s.Aliases[t.real]
		for _, alias := range aliases[:min(len(aliases), MaxAliases)] {
			rel, _ := canon.Rel(s.root.Found, alias+n.skill.Entry.Found[len(t.found):])
			if strings.Count(rel, string(filepath.Separator)) >= s.Depth || !s.spend(len(rel)) || s.op.Err() != nil {
				continue
			}
			entry, err := s.op.Follow(s.root, s.root.Route, rel)
			if err != nil {
				continue
			}
			skill, err := s.op.Skill(s.root, entry, n.skill.FileName)
			if err == nil {
				s.Found = append(s.Found, Found{Skill: skill})
				return
			}
			s.spend(entry.Weight + skill.File.Weight)
		}
	}
}
