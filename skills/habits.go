package skills

import (
	"cmp"
	"slices"

	"github.com/beneath/beneath/internal/clients"
	"github.com/beneath/beneath/internal/installed"
	"github.com/beneath/beneath/internal/scan"
)

// habits are how the chosen clients read one root. A skill counts if any of them would take it.
// They narrow or widen a search, and never what the gate allows. A Source that the host made
// has none.
type habits struct {
	readers []reader
	level   int // of its folder below the project's top
}

// A reader is one client.
type reader struct {
	clients.Search
	setup *installed.Setup
}

// all reports whether there are readers, and each has a habit.
func (h *habits) all(has func(reader) bool) bool {
	return h != nil && !slices.ContainsFunc(h.readers, func(r reader) bool { return !has(r) })
}

func (h *habits) byFolder() bool { return h.all(func(r reader) bool { return r.ByFolder }) }

func (h *habits) off(name, file string) bool {
	return h.all(func(r reader) bool { return r.setup.Off(name, file) })
}

func (h *habits) userOnly(name, file string) bool {
	return h.all(func(r reader) bool { return r.setup.UserOnly(name) || r.setup.Off(name, file) })
}

// searchOptions says how to search s. limit is the host's own Limits.Depth, which binds every client.
func (s *Source) searchOptions(limit int) scan.Options {
	opts := scan.Options{Depth: s.Depth, Nested: s.Nested, SkipDots: s.habits.all(func(r reader) bool { return r.SkipsDots })}
	if s.habits != nil && !s.ownDepth {
		depth := 0
		for _, r := range s.habits.readers {
			depth, opts.Nested = max(depth, cmp.Or(r.Depth, s.Depth)), opts.Nested || r.Nested
		}
		opts.Depth = min(depth, cmp.Or(limit, depth))
		opts.EndsThere = opts.Depth == depth && s.habits.all(func(r reader) bool { return r.Depth > 0 })
	}
	opts.FindStrays = !opts.Nested
	return opts
}
