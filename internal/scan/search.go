// Package scan searches a root for skills, walks the files of one, and parses what it finds. It
// decides nothing: each listing and each read is the gate's.
package scan

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/beneath/beneath/internal/budget"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/securefs"
)

// A Found is a skill, or an entry of a root that could not be used.
type Found struct {
	Skill
	Err *problem.Error
}

// A Result is what a search found, shallowest first and then in byte order.
type Result struct {
	Found []Found
	Cuts  []*problem.Error // the limits that left part of the root unsearched
	// Aliases are the other routes to a folder that was searched once, by its real path.
	Aliases map[string][]string
	Strays  []*problem.Error // files that were meant as skills, and cannot be
}

// Options says how far to search.
type Options struct {
	Depth      int
	EndsThere  bool // Depth is a client's rule and no limit, so deeper folders are not reported
	SkipDots   bool
	Nested     bool // also inside skills
	FindStrays bool // also for files that were meant as skills

	// Entered may be shared by the roots of one plugin, so that they cannot multiply its work.
	// It holds the real folders whose entries one of them has examined.
	Entered map[string]bool
}

// A search goes breadth first, so that a limit cuts off the deepest skills. The
// folders of a level are examined in parallel and their results taken in order.
type search struct {
	Options
	Result
	op   *Op
	root *gate.Root

	visited     map[string]struct{} // real folders
	entriesLeft int
	suspects    int
	names       atomic.Int64
	namesSpent  atomic.Pointer[error]
	tooDeep     bool // and that has been reported
}

// A node is a directory entry that may be a skill folder.
type node struct {
	skill  Skill // its Entry is the node's route
	err    error
	parent *paths.Route // set if the entry is a link
	name   string

	skip   bool // nothing more to do
	search bool // is to be listed
}

func unread(root *gate.Root, entry paths.Route) Skill {
	return Skill{Skill: gate.Skill{Root: root, Entry: entry}}
}

// Search finds the skills under root. Its error is that of the operation's context.
func Search(op *Op, root *gate.Root, opts Options) (Result, error) {
	s := &search{Options: opts, op: op, root: root, visited: map[string]struct{}{}, entriesLeft: op.Entries}
	s.Aliases = map[string][]string{}
	level := []node{{skill: unread(root, root.Route), err: root.Err, skip: root.Err != nil}}
	for depth := 0; len(level) > 0; depth++ {
		s.examine(level)
		if err := s.namesSpent.Load(); err != nil {
			s.cutShort(root.Route, *err, "the rest was not searched")
			s.entriesLeft = -1
		}
		var next []node
		s.Found = slices.Grow(s.Found, len(level))
		for i := 0; i < len(level) && op.Err() == nil; i++ {
			next = s.collect(&level[i], depth, next)
		}
		if len(level) > 1 {
			slices.SortFunc(next, func(a, b node) int { return strings.Compare(a.skill.Entry.Found, b.skill.Entry.Found) })
		}
		level = next
	}
	return s.Result, op.Err()
}

// spend counts bytes of names, and reports whether the search may go on. A root
// with no more names than one skill may have always does, so that another root's
// flood cannot hide it.
func (s *search) spend(n int) bool {
	own := s.names.Add(int64(n))
	if err := s.op.Spend(budget.Names, n); err != nil && own > s.op.PathNames {
		s.namesSpent.Store(new(err))
	}
	return s.namesSpent.Load() == nil
}

// examine resolves a level's links, drops folders that were seen before, and
// looks for a SKILL.md in the rest.
func (s *search) examine(level []node) {
	if slices.ContainsFunc(level, func(n node) bool { return n.parent != nil }) {
		s.parallel(level, s.follow)
	}
	if len(level) > len(s.visited) { // one step is quicker than many
		larger := make(map[string]struct{}, len(s.visited)+len(level))
		maps.Copy(larger, s.visited)
		s.visited = larger
	}
	for _, links := range []bool{false, true} { // a folder beats a link to it
		for i := range level {
			if n := &level[i]; !n.skip && links == (n.parent != nil) {
				s.visit(n)
			}
		}
	}
	s.parallel(level, s.probe)
}

func (s *search) visit(n *node) {
	route := n.skill.Entry
	if n.parent != nil {
		if _, err := s.op.Search(s.root, route); err != nil {
			return // each refused link is reported
		}
	}
	before := len(s.visited)
	s.visited[route.Real] = struct{}{}
	n.skip = len(s.visited) == before
	if n.skip && route.Loops(len(s.root.Links)) {
		n.err = problem.LoopAt(route)
	} else if n.skip {
		s.Aliases[route.Real] = append(s.Aliases[route.Real], route.Found)
	}
}

// parallel calls do on each node. The number of workers bounds the descriptors
// in use.
func (s *search) parallel(nodes []node, do func(*node)) {
	const batch = 16
	var next atomic.Int64
	work := func() {
		for s.op.Err() == nil {
			start := int(next.Add(batch)) - batch
			if start >= len(nodes) {
				return
			}
			for i := start; i < min(start+batch, len(nodes)) && s.op.Err() == nil; i++ {
				do(&nodes[i])
			}
		}
	}
	var wg sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), 16, (len(nodes)+batch-1)/batch) - 1 {
		wg.Go(work)
	}
	work()
	wg.Wait()
}

// follow resolves a link, and settles it unless it leads to a folder.
func (s *search) follow(n *node) {
	if n.parent == nil {
		return
	}
	if n.skip = true; !s.spend(0) {
		return
	}
	route, err := s.op.Follow(s.root, *n.parent, n.name)
	s.spend(route.Weight)
	switch n.skill.Entry = route; {
	case err != nil:
		n.err = err
	case route.Kind.IsDir():
		n.skip = false
	case gate.IsSkillFile(route.Real):
		s.read(n, "")
	default:
		_, n.err = s.op.Search(s.root, route) // a link to any other file is only reported if it is refused
	}
}

// probe opens a folder's SKILL.md without listing the folder.
func (s *search) probe(n *node) {
	if n.skip {
		return
	}
	if _, err := s.op.Search(s.root, n.skill.Entry); err != nil {
		s.probeRefused(n, err)
		return
	}
	s.read(n, gate.SkillFile)
	n.search = s.searches(n)
}

// searches reports whether to look inside a folder. One whose SKILL.md is no
// file at all is not a skill.
func (s *search) searches(n *node) bool {
	return n.skill.Head == nil && n.err == nil || s.Nested || n.skill.Entry.Found == s.root.Found ||
		problem.As(n.err).Has(problem.NotRegular, problem.Dangling, problem.Loop)
}

// probeRefused tries the usual names in a folder that may not be listed. Its
// SKILL.md may still lead somewhere that is allowed, or be worth an approval.
func (s *search) probeRefused(n *node, unlisted error) {
	for _, name := range []string{gate.SkillFile, "skill.md", "Skill.md", "SKILL.MD"} {
		if _, err := s.op.Follow(s.root, n.skill.Entry, name); err != nil {
			continue
		}
		s.read(n, name)
		e := problem.As(n.err)
		if e.Has(problem.Outside) {
			break
		}
		if e != nil {
			e.Path = n.skill.Entry.Found
		}
		return
	}
	n.skill.File, n.err = paths.Route{}, unlisted
}

// read reads a SKILL.md into n. It leaves n alone if there is none.
func (s *search) read(n *node, fileName string) {
	skill, err := s.op.Skill(s.root, n.skill.Entry, fileName)
	s.spend(skill.File.Weight)
	if err == nil {
		n.skill, n.err = skill, nil
	} else if refused := s.root.Explain(skill.File, err); refused != nil {
		n.skill, n.err = skill, refused
	}
}

// collect takes the result of a node, and appends its children to next.
func (s *search) collect(n *node, depth int, next []node) []node {
	var entries []fs.DirEntry
	if n.search && !s.Entered[n.skill.Entry.Real] {
		if entries = s.list(n); s.Entered != nil && depth < s.Depth && len(entries) > 0 {
			s.Entered[n.skill.Entry.Real] = true
		}
	}
	if n.skill.Head == nil && n.err == nil {
		if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return gate.IsSkillFile(e.Name()) }); i >= 0 {
			if s.read(n, entries[i].Name()); !s.searches(n) {
				entries = nil
			}
		}
	}
	refused := s.root.Explain(n.skill.Entry, n.err)
	if refused != nil && n.skill.FileName != "" {
		refused = s.root.Explain(n.skill.File, refused) // which has all the links
	}
	if n.skill.Head != nil || refused != nil {
		s.Found = append(s.Found, Found{n.skill, refused})
	}
	if len(entries) == 0 {
		return next
	}
	if depth == 0 && n.skill.Head != nil {
		s.FindStrays = false // all that follows is that skill's files
	}
	if s.FindStrays && n.skill.Head == nil && refused == nil {
		s.findStrays(n.skill.Entry, entries, depth)
	}
	return s.children(n.skill.Entry, entries, depth, next)
}

func (s *search) children(dir paths.Route, entries []fs.DirEntry, depth int, next []node) []node {
	next = slices.Grow(next, len(entries))
	for _, e := range entries {
		link := paths.MaybeLink(e.Type()) && !s.root.IsHost()
		if !link && !e.IsDir() || e.Name() == "node_modules" || gate.IsSkillFile(e.Name()) || s.SkipDots && e.Name()[0] == '.' {
			continue
		}
		if depth >= s.Depth {
			if !s.tooDeep && !s.EndsThere {
				s.cutShort(dir, budget.Exceeded("the tree", s.Depth, "levels"), "deeper folders were not searched")
			}
			s.tooDeep = true
			break
		}
		child := node{skill: unread(s.root, dir.Step(e.Name(), fs.ModeDir)), name: e.Name()}
		if link {
			child.parent = &dir
		}
		next = append(next, child)
		if !s.spend(len(child.skill.Entry.Found) - len(s.root.Found) + child.skill.Entry.Weight) {
			break
		}
	}
	return next
}

func (s *search) list(n *node) []fs.DirEntry {
	if s.entriesLeft < 0 || !s.spend(0) {
		return nil
	}
	it, err := s.op.Search(s.root, n.skill.Entry)
	var entries []fs.DirEntry
	if err == nil {
		entries, err = s.op.List(it)
	}
	if s.entriesLeft -= len(entries); s.entriesLeft < 0 {
		err = budget.Exceeded("the root", s.op.Entries, "directory entries")
	}
	if errors.Is(err, securefs.ErrTooLarge) {
		s.entriesLeft = -1
		s.cutShort(n.skill.Entry, err, "no more folders were listed")
		return nil
	}
	if n.err == nil {
		n.err = err
	}
	return entries
}

func (s *search) cutShort(at paths.Route, limit error, effect string) {
	s.Cuts = append(s.Cuts, s.root.Explain(at, fmt.Errorf("%w; %s", paths.Cause(limit), effect)))
}
