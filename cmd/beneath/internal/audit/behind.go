package audit

import (
	"io/fs"
	"path/filepath"

	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
)

// behindLinks gathers the files behind the links that no listing follows: those
// that the gate refuses, that loop, or that dangle only here. Another agent would
// read them, so they are scanned. No digest of theirs is kept.
type behindLinks struct {
	ends  []behindEntry
	seen  map[behindEntry]bool
	files []string
}

// A behindEntry is a real file or folder. As in the sweep, installed packages are
// left out of one that was reached through the repository's top.
type behindEntry struct {
	path     string
	kind     fs.FileMode
	fromTop  bool
	chosenBy string // the SKILL.md or the link that led here, a shipped one if there is one
}

// leadsTo notes the end of such a link. chosenBy is the SKILL.md of its skill, or "".
func (a *auditor) leadsTo(chosenBy string, r paths.Route) {
	a.behind.ends = append(a.behind.ends, behindEntry{r.Real, r.Kind, false, a.chooser(chosenBy, r)})
}

// chooser returns a link of r that may be shipped, or else before.
func (a *auditor) chooser(before string, r paths.Route) string {
	for _, l := range r.Links {
		if a.mayBeShipped(l.At) {
			return l.At
		}
	}
	return before
}

// collect finds what lies at the ends. The sweep has already reported its links.
func (b *behindLinks) collect(a *auditor) {
	for queue := b.ends; len(queue) > 0; queue = queue[1:] {
		e := queue[0]
		e.fromTop = e.kind.IsDir() && (e.fromTop || e.path == a.top.Real)
		key := behindEntry{path: e.path, fromTop: e.fromTop}
		if b.seen[key] || !a.isTracked(e.path) || !a.spend(e.path, len(a.rel(e.path))) || a.staysUnread(e) {
			continue
		}
		b.seen[key] = true
		if e.kind.IsRegular() {
			b.files = append(b.files, e.path)
			continue
		}
		for _, child := range a.list(e.path) {
			entry := paths.Join(e.path, child.Name())
			if a.faulty[entry] || spelling.IsGit(child.Name()) || e.fromTop && a.local(entry, child.Type()) {
				continue
			}
			if next, _, err := a.follow(at(e.path, fs.ModeDir), child); err == nil && (next.Kind.IsDir() || next.Kind.IsRegular()) {
				queue = append(queue, behindEntry{next.Real, next.Kind, e.fromTop, a.chooser(e.chosenBy, next)})
			}
		}
	}
}

// staysUnread reports whether e is the user's own .env, or something private that a commit leads to.
func (a *auditor) staysUnread(e behindEntry) bool {
	ownEnv := spelling.IsEnv(filepath.Base(e.path)) && a.op.Checkouts.Top(e.path) != "" && !a.ships(e.path)
	return ownEnv || a.op.Fetches(a.top, at(e.path, e.kind), e.chosenBy)
}

// affordBehind pays for scanning the files, which together count as one skill.
func (a *auditor) affordBehind() (items []gate.Item) {
	a.behind.collect(a)
	for _, file := range a.behind.files {
		it, err := a.op.Inspect(a.top, at(file, 0))
		if err == nil {
			it, err = a.op.Stat(it)
		}
		if err != nil {
			a.unexamined(file, err)
			continue
		}
		items = append(items, it)
	}
	if err := a.op.Afford(items); err != nil {
		a.report(incomplete, a.top.Real, "the files behind refused links were not examined: %v", err)
		return nil
	}
	return items
}
