package skills

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/beneath/beneath/internal/canon"
	"github.com/beneath/beneath/internal/gitid"
	"github.com/beneath/beneath/securefs"
)

// A scan searches one root breadth first, so that shallower skills come first
// and a limit cuts off the deepest ones. The folders of a level are examined in
// parallel and their results taken in order.
type scan struct {
	zone // a copy that may hold the root open
	base *zone
	last map[string]*head // from the scan before, by real path
	now  time.Time

	visited     map[string]struct{} // real folders and files
	entriesLeft int
	tooDeep     bool // and that has been reported

	records []*record
	notes   []Diagnostic
}

// A node is a directory entry that may be a skill folder.
type node struct {
	place
	link bool

	skip   bool // nothing more to do
	search bool // may be listed
	skill  *record
	err    error
	stale  []Diagnostic
}

func (z *zone) scan(ctx context.Context, last map[string]*head) (*scan, error) {
	s := &scan{zone: *z, base: z, last: last, now: time.Now(), visited: map[string]struct{}{}, entriesLeft: z.opts.Limits.Entries}
	root := node{place: z.root, err: z.err}
	if root.err == nil && z.src.FS == nil {
		root.err = s.hold()
	}
	if root.err != nil {
		if !errors.Is(root.err, fs.ErrNotExist) || !absent(root.err) {
			s.notes = append(s.notes, explain(z.src.Dir, root.err).Diagnostic)
		}
		return s, nil
	}
	if s.held != nil {
		defer s.held.root.Close()
	}
	level := []node{root}
	for depth := 0; len(level) > 0; depth++ {
		if err := s.examine(ctx, level); err != nil {
			return nil, err
		}
		var next []node
		for i := range level {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			next = s.collect(&level[i], depth, next)
		}
		if len(level) > 1 {
			slices.SortFunc(next, func(a, b node) int { return strings.Compare(a.found, b.found) })
		}
		level = next
	}
	return s, nil
}

// hold opens the root for the length of the scan, if the rules allow it.
func (s *scan) hold() error {
	t, allowed := s.folder(s.root.real).(setTree)
	if !allowed {
		if s.fence != "" && canon.Within(s.root.real, s.fence) {
			return outside(s.root) // approval would open up the whole project
		}
		return nil // it may yet be a skill to offer
	}
	root, _, err := t.set.OpenRoot(s.root.real)
	if err == nil {
		s.held = &heldTree{s.root.real, root}
	}
	return err
}

// examine resolves a level's links, drops folders that were seen before, and
// looks for a SKILL.md in the rest.
func (s *scan) examine(ctx context.Context, level []node) error {
	if slices.ContainsFunc(level, func(n node) bool { return n.link }) {
		if err := parallel(ctx, level, s.follow); err != nil {
			return err
		}
	}
	for _, links := range []bool{false, true} { // a folder beats a link to it
		for i := range level {
			n := &level[i]
			if n.link != links || n.skip || n.link && s.folder(n.real) == nil { // each refused link is reported
				continue
			}
			if n.skip = !s.firstVisit(n.real); n.skip && n.link && n.loops(len(s.root.links)) {
				n.err = newError(CodeLoop, n.found, n.real, "leads back to %q, which holds it", n.real)
			}
		}
	}
	return parallel(ctx, level, s.probe)
}

func (s *scan) firstVisit(path string) bool {
	before := len(s.visited)
	s.visited[path] = struct{}{}
	return len(s.visited) > before
}

// loops reports whether p is a folder that holds a link on the way to it,
// leaving out the first skip links.
func (p place) loops(skip int) bool {
	return slices.ContainsFunc(p.links[skip:], func(link string) bool { return canon.Within(p.real, link) })
}

// parallel calls do on each node. The number of workers bounds the descriptors
// in use.
func parallel(ctx context.Context, nodes []node, do func(*node)) error {
	const batch = 16
	var next atomic.Int64
	work := func() {
		for ctx.Err() == nil {
			start := int(next.Add(batch)) - batch
			if start >= len(nodes) {
				return
			}
			for i := start; i < min(start+batch, len(nodes)) && ctx.Err() == nil; i++ {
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
	return ctx.Err()
}

// follow resolves a link, and settles it unless it leads to a folder.
func (s *scan) follow(n *node) {
	if !n.link {
		return
	}
	if n.place, n.err = n.resolve(); n.err != nil {
		n.skip = true
		return
	}
	if info, err := os.Lstat(n.real); err == nil && info.IsDir() {
		return
	}
	n.skip = true
	if isSkillFile(n.real) {
		s.read(n, n.place, "")
	} else if s.folder(n.real) == nil {
		n.err = outside(n.place)
	}
}

// probe opens a folder's SKILL.md without listing the folder.
func (s *scan) probe(n *node) {
	if n.skip {
		return
	}
	if s.folder(n.real) == nil {
		s.probeRefused(n)
		return
	}
	s.read(n, n.child(skillFile), n.found)
	n.search = s.searches(n)
}

// searches reports whether to look inside a folder. One whose SKILL.md is no
// file at all is not a skill.
func (s *scan) searches(n *node) bool {
	e, _ := errors.AsType[*Error](n.err)
	return n.skill == nil && n.err == nil || s.src.Nested || n.found == s.root.found ||
		e != nil && (e.Code == CodeNotRegular || e.Code == CodeDangling || e.Code == CodeLoop)
}

// probeRefused looks, by lstat alone, for a skill in a folder that may not be
// listed. Its SKILL.md may still lead somewhere that is allowed.
func (s *scan) probeRefused(n *node) {
	for _, name := range []string{skillFile, "skill.md", "Skill.md", "SKILL.MD"} {
		file, err := n.child(name).resolve()
		if err != nil {
			continue
		}
		if s.folder(file.real) == nil && s.fence == "" && canon.Parent(file.real) == n.real {
			n.err, n.stale = s.offer(file), s.approvals.stale(file) // whatever the file is called
		} else {
			s.read(n, file, n.found)
		}
		if e, ok := errors.AsType[*Error](n.err); ok && e.Code == CodeOutside {
			break
		} else if ok {
			e.Path = n.found
		}
		return
	}
	n.err, n.stale = outside(n.place), s.approvals.stale(n.place)
}

// read reads the SKILL.md at file into n. It leaves n alone if there is none.
func (s *scan) read(n *node, file place, folder string) {
	var h *head
	file, err := s.reach(file, s.skill, func(t tree, p place) (err error) {
		h, err = s.readHead(t, p, s.last[p.real], s.now)
		return err
	})
	switch {
	case err == nil:
		n.skill = &record{zone: s.base, head: h, path: file.found, real: file.real, folder: folder, realFolder: n.real}
	case !absent(err):
		n.err, n.stale = explain(file.found, err), s.approvals.stale(file)
	}
}

// collect takes the result of a node, and appends its children to next.
func (s *scan) collect(n *node, depth int, next []node) []node {
	var entries []fs.DirEntry
	if n.search {
		entries = s.list(n)
	}
	if n.skill == nil && n.err == nil {
		if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return isSkillFile(e.Name()) }); i >= 0 {
			s.read(n, n.child(entries[i].Name()), n.found)
			if !s.searches(n) {
				entries = nil
			}
		}
	}
	s.take(n)
	next = slices.Grow(next, len(entries))
	for _, e := range entries {
		link := canon.MaybeLink(e.Type()) && s.src.FS == nil
		if !link && !e.IsDir() || e.Name() == "node_modules" || gitid.IsGitDir(e.Name()) || isSkillFile(e.Name()) {
			continue
		}
		if depth >= s.src.Depth {
			if !s.tooDeep {
				s.cutShort(n.found, tooLarge("the tree", int64(s.src.Depth), "levels"), "deeper folders were not searched")
			}
			s.tooDeep = true
			break
		}
		next = append(next, node{place: n.child(e.Name()), link: link})
	}
	return next
}

func (s *scan) list(n *node) []fs.DirEntry {
	if s.entriesLeft < 0 {
		return nil
	}
	entries, err := s.folder(n.real).list(n.real)
	if s.entriesLeft -= len(entries); s.entriesLeft < 0 || errors.Is(err, securefs.ErrTooLarge) {
		s.entriesLeft = -1
		s.cutShort(n.found, tooLarge("the root", int64(s.opts.Limits.Entries), "directory entries"), "no more folders were listed")
		return nil
	}
	if err != nil && !absent(err) && n.err == nil {
		n.err = explain(n.found, err)
	}
	return entries
}

func (s *scan) cutShort(path string, err error, effect string) {
	d := diagnostic(CodeTooLarge, path, "", "%v; %s", err, effect)
	d.Severity = SeverityWarning
	s.notes = append(s.notes, d)
}

// take records the skill or the failure of n.
func (s *scan) take(n *node) {
	if r := n.skill; r != nil && s.firstVisit(r.real) {
		s.records = append(s.records, r)
		if r.head.err != nil {
			n.err = invalid(r.path, r.head.err)
		}
	}
	if n.err == nil || absent(n.err) {
		return
	}
	d := explain(n.found, n.err).Diagnostic
	d.Name = s.qualify(n.found, filepath.Base(n.found))
	s.notes = append(append(s.notes, d), n.stale...)
}

// qualify returns the catalog's name for the skill called name in folder.
func (z *zone) qualify(folder, name string) string {
	if z.src.Namespace == "" {
		return name
	}
	parts := []string{z.src.Namespace}
	if between := cmp.Or(relative(z.src.Dir, filepath.Dir(folder)), "."); between != "." {
		parts = append(parts, strings.Split(between, string(filepath.Separator))...)
	}
	return strings.ToLower(strings.Join(append(parts, name), ":"))
}
