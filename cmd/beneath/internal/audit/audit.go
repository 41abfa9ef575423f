// Package audit says what a repository would make an agent read or run, and
// records that in a lock file.
//
// It has no access rules of its own. The gate says what the loader would serve,
// and only that is hashed. A sweep then covers what an agent without beneath would
// reach. Outside the directory only Git's own files are looked at, so the answer is the
// same on every machine. Paths in a report are relative, with forward slashes.
package audit

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/cmd/beneath/internal/audit/internal/dialect"
	"github.com/beneath/beneath/internal/budget"
	"github.com/beneath/beneath/internal/cache"
	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/internal/clients"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/internal/scan"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/internal/text"
)

// Options changes an audit.
type Options struct {
	AcceptLocked bool                      // a command or permission that the lock records is only a note
	Tracked      *Tracked                  // if not nil, all other files are left out
	Progress     func(entries, skills int) // if not nil, is called often

	asVersion1 bool // see excuseVersion1
}

// A Report is the result of an audit.
type Report struct {
	Findings            []Finding // most severe first, then by path
	Lock                Lock      // what is there now
	Instructions, Hooks int       // how many were examined

	LeftOut []string // sorted: the private files and folders that Lock does not hold
	Doubt   error    // why Lock may hold some, and must not be written
}

// An auditor is one audit. Its paths are canonical until they enter a finding.
type auditor struct {
	Options
	op    *scan.Op
	top   *gate.Root
	spent bool // the operation's budget is

	findings          map[Finding]struct{}
	reported, dropped map[*Rule]int // bytes, and findings
	landmarks         cache.Map[string, string]

	lock, locked Lock            // as it would be written now, and as it was
	lockErr      error           // why there is no locked
	unlocked     map[string]bool // relative: what is there, and is left out of the lock
	doubt        error           // why it is not known what to leave out
	endings      cache.Map[string, []string]

	// The sweep, and skills.
	swept    map[sweep]bool
	faulty   map[string]bool   // entries that the sweep has reported
	roots    []string          // as found
	isRoot   map[string]bool   // by real folder
	skills   map[string]*skill // by real folder
	hides    map[string]bool   // files that hold hidden characters
	mayAct   map[string]bool   // files that could hold a command or an import
	markdown map[string]bool   // files that a client takes for text
	guesser  paths.Resolver
	windows  paths.Resolver
	names    cache.Map[string, *spelling.Index] // of a folder's entries
	behind   behindLinks
	buf      []byte

	lastPaths string // and the answer of rootAt for them
	lastRoot  *gate.Root

	// The clients' other files.
	steps          []func()
	looked         map[folderVisitKey]bool
	patterns       cache.Map[clients.File, *place]
	examined       map[examination]bool
	facts          cache.Map[parsedFile, []dialect.Fact]
	npmrcs         cache.Map[string, map[string]bool]
	prompts        map[string]bool // real files
	servers        map[string]bool // real server files
	hooks, defined map[recordIn]bool
	badReferences  int
}

func begin(ctx context.Context, dir string) (*auditor, error) {
	top, err := paths.Resolve(dir)
	if err != nil {
		return nil, err
	}
	limits := budget.Defaults()
	limits.Entries = budget.MaxEntries
	home, _ := state.Home("") // without one, only the filesystem's top is no checkout
	op, err := scan.Begin(ctx, gate.Settings{Limits: limits, Home: home, Project: top, Floor: top})
	if err != nil {
		return nil, err
	}
	a := &auditor{
		op: op, top: op.Fence(top), lock: newLock(), unlocked: map[string]bool{},
		findings: map[Finding]struct{}{}, reported: map[*Rule]int{}, dropped: map[*Rule]int{},
		swept: map[sweep]bool{}, isRoot: map[string]bool{}, faulty: map[string]bool{}, skills: map[string]*skill{},
		hides: map[string]bool{}, markdown: map[string]bool{}, servers: map[string]bool{}, mayAct: map[string]bool{},
		looked: map[folderVisitKey]bool{}, examined: map[examination]bool{}, prompts: map[string]bool{}, hooks: map[recordIn]bool{}, defined: map[recordIn]bool{},
	}
	a.behind.seen = map[behindEntry]bool{}
	a.guesser.Floor, a.guesser.Look = top, a.lookLoosely
	a.windows.Floor, a.windows.Look = top, a.lookAsWindows
	return a, nil
}

// Run audits dir.
func Run(ctx context.Context, dir string, opts Options) (Report, error) {
	a, err := begin(ctx, dir)
	if err != nil {
		return Report{}, err
	}
	defer a.op.End()
	a.Options = opts
	abs, _ := filepath.Abs(dir) // only its last name is used
	if a.checkWayIn(dir) {
		if a.Tracked != nil && !a.Tracked.Fits(dir) {
			return Report{}, ErrOtherList
		}
		a.locked, a.lockErr = a.readLock()
		a.sweepTop(filepath.Base(abs))
		a.searchRoots()
		a.checkSkills()
		a.takeSteps() // for what the skills import
		a.checkLock()
	}
	if err := ctx.Err(); err != nil {
		return Report{}, err
	}
	for rule, n := range a.dropped {
		a.findings[Finding{Rule: rule, Path: ".", Message: text.Sprintf("%d more findings of this rule are not shown", n)}] = struct{}{}
	}
	findings := slices.Collect(maps.Keys(a.findings))
	if a.locked.Version == 1 && !a.asVersion1 {
		if findings, err = excuseVersion1(ctx, dir, opts, findings); err != nil {
			return Report{}, err
		}
	}
	for i, f := range findings {
		if f.Path == "." && f.Rule != linkEscape && f.Rule != linkIntoGit { // then nothing here may be listed
			findings[i].Near = a.landmark(a.top.Real)
		}
	}
	slices.SortFunc(findings, func(x, y Finding) int {
		return cmp.Or(slices.Index(Levels, x.Level())-slices.Index(Levels, y.Level()), strings.Compare(x.Path, y.Path),
			x.Line-y.Line, strings.Compare(x.Rule.ID, y.Rule.ID), strings.Compare(x.Message, y.Message))
	})
	return Report{findings, a.lock, len(a.prompts), len(a.hooks), slices.Sorted(maps.Keys(a.unlocked)), a.doubt}, nil
}

// checkWayIn reports whether dir may be audited. If a link in some checkout leads
// it out of there or into its .git, that checkout has chosen what would be read, and
// the link is itself the finding.
func (a *auditor) checkWayIn(dir string) bool {
	const hint = "to audit what lies there, give its own path"
	home, _ := state.Home("") // without one, only the filesystem's top is no checkout
	fence, _ := gate.FenceOf(dir, "", home)
	path, _ := paths.FromHere(dir)
	route, _ := paths.Trace(path)
	checkouts := checkout.Finder{Home: home}
	switch {
	case !slices.ContainsFunc(route.Links, func(l paths.Link) bool { return checkouts.Top(paths.Parent(l.At)) != "" }):
		return true
	case !paths.Within(fence, a.top.Real):
		a.report(linkEscape, a.top.Real, "is reached through a link that leaves the checkout %q; %s", filepath.Base(fence), hint)
	case gate.InGit(fence, a.top.Real):
		a.report(linkIntoGit, a.top.Real, "is reached through a link that enters the .git of %q; %s", filepath.Base(fence), hint)
	default:
		return true
	}
	return false
}

// Incomplete returns a finding that says that the report misses something.
func (r Report) Incomplete() (Finding, bool) {
	i := slices.IndexFunc(r.Findings, func(f Finding) bool { return f.Rule == incomplete })
	if i < 0 {
		return Finding{}, false
	}
	return r.Findings[i], true
}

// rel returns a canonical path as a report shows it.
func (a *auditor) rel(path string) string {
	rel, _ := paths.Rel(a.top.Real, path)
	return filepath.ToSlash(rel)
}

// abs is the reverse of rel.
func (a *auditor) abs(rel string) string { return paths.Join(a.top.Real, filepath.FromSlash(rel)) }

func (a *auditor) stopped() bool { return a.spent || a.op.Err() != nil }

// spend counts n bytes of names for path, and reports whether to go on.
func (a *auditor) spend(path string, n int) bool {
	if err := a.op.Spend(budget.Names, n); err != nil {
		a.unexamined(path, err)
	}
	return !a.stopped()
}

func (a *auditor) tick() {
	if a.Progress != nil {
		a.Progress(a.op.Listed(), len(a.skills))
	}
}

// at returns the route of a path that holds no link.
func at(path string, kind fs.FileMode) paths.Route {
	return paths.Route{Found: path, Real: path, Kind: kind}
}

// list returns a folder's entries, or none once the audit must stop.
func (a *auditor) list(dir string) []fs.DirEntry {
	if a.stopped() {
		return nil
	}
	it, err := a.op.Inspect(a.top, at(dir, fs.ModeDir))
	var entries []fs.DirEntry
	if err == nil {
		entries, err = a.op.List(it)
	}
	if err != nil {
		a.unexamined(dir, err)
		return nil
	}
	if a.tick(); a.Tracked != nil {
		return slices.DeleteFunc(slices.Clone(entries), func(e fs.DirEntry) bool { return !a.isTracked(paths.Join(dir, e.Name())) })
	}
	return entries
}

func (a *auditor) exists(path string) bool {
	_, err := a.op.Look(path)
	return err == nil
}

// inspect pays for reading a regular file, unless it has more than limit bytes.
func (a *auditor) inspect(file string, limit int64) (gate.Item, error) {
	it, err := a.op.Inspect(a.top, at(file, 0))
	if err == nil {
		it, err = a.op.Stat(it)
	}
	if err == nil && it.Info.Size() <= limit {
		err = a.op.Afford([]gate.Item{it})
	}
	return it, paths.Cause(err)
}

// read returns a regular file of at most limit bytes, to report on.
func (a *auditor) read(file string, limit int64) ([]byte, error) {
	it, err := a.inspect(file, limit)
	if err != nil {
		return nil, err
	}
	data, _, err := a.op.ReadAll(it, limit)
	return data, paths.Cause(err)
}
