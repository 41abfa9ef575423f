package skills

import (
	"cmp"
	"slices"

	"github.com/beneath/beneath/internal/clients"
	"github.com/beneath/beneath/internal/installed"
	"github.com/beneath/beneath/internal/scan"
)

// readers are the chosen clients that read one root. A skill counts if any of them would take it.
// They narrow or widen a search, and never what the gate allows. A Source that the host made
// has none.
type readers struct {
	clients []reader
	level   int // of its folder below the project's top
}

// A reader is one client.
type reader struct {
	clients.Search
	setup *installed.Setup
}

// all reports whether there are readers, and has holds for each.
func (rs *readers) all(has func(reader) bool) bool {
	return rs != nil && !slices.ContainsFunc(rs.clients, func(r reader) bool { return !has(r) })
}

func (rs *readers) byFolder() bool { return rs.all(func(r reader) bool { return r.ByFolder }) }

// ofPlugin reports whether s is a root of a plugin that a client has installed.
func (s *Source) ofPlugin() bool { return s.readers != nil && s.Namespace != "" }

// obeySettings drops the skills that the user has switched off, and marks those that they keep
// from the model. A link can give a skill another name, so one in someone else's root shares
// the fate of the file that it leads to.
func obeySettings(records []record, gated bool) []record {
	off := func(r record) bool {
		return r.src.readers.all(func(by reader) bool { return by.setup.Off(r.name, r.File.Real, gated) })
	}
	kept := func(r record) bool {
		return r.src.readers.all(func(by reader) bool {
			return by.setup.UserOnly(r.name, gated) || by.setup.Off(r.name, r.File.Real, gated)
		})
	}
	offFiles, keptFiles := map[string]bool{}, map[string]bool{}
	for _, r := range records {
		if kept(r) {
			keptFiles[r.File.Real], offFiles[r.File.Real] = true, offFiles[r.File.Real] || off(r)
		}
	}
	for i, r := range records {
		records[i].kept = kept(r) || keptFiles[r.File.Real] && r.Root.Fence != ""
	}
	return slices.DeleteFunc(records, func(r record) bool { return off(r) || offFiles[r.File.Real] && r.Root.Fence != "" })
}

// searchOptions says how to search s. limit is the host's own Limits.Depth, which binds every client.
func (s *Source) searchOptions(limit int) scan.Options {
	opts := scan.Options{Depth: s.Depth, Nested: s.Nested, SkipDots: s.readers.all(func(r reader) bool { return r.SkipsDots })}
	if s.readers != nil && !s.ownDepth {
		depth := 0
		for _, r := range s.readers.clients {
			depth, opts.Nested = max(depth, cmp.Or(r.Depth, s.Depth)), opts.Nested || r.Nested
		}
		opts.Depth = min(depth, cmp.Or(limit, depth))
		opts.EndsThere = opts.Depth == depth && s.readers.all(func(r reader) bool { return r.Depth > 0 })
	}
	opts.FindStrays = !opts.Nested
	return opts
}
