// Package audit says what a repository would make an agent read or run, and records that in a lock file.
//
// It takes three steps. Package inventory walks the repository. The lock is a projection of the
// inventory, and drift is its difference from the stored one. Each rule is a pure function of those two.
package audit

import (
	"context"
	"maps"
	"slices"

	"github.com/beneath/beneath/cmd/beneath/internal/inventory"
	"github.com/beneath/beneath/internal/clients"
	"github.com/beneath/beneath/internal/dialect"
)

// Options changes an audit.
type Options struct {
	inventory.Options
	AcceptLocked bool // a command, permission or unreviewed thing that the lock records is only a note
}

// A Report is the result of an audit. Its paths are relative, with forward slashes.
type Report struct {
	Findings            []Finding // most severe first, and of those what acts soonest
	Lock                Lock      // what is there now
	Instructions, Hooks int       // how many were examined

	LeftOut []string // sorted: the private files and folders that Lock does not hold
	Doubt   error    // why Lock may hold some, and must not be written

	scripts string // stands for those that commands name
}

// Run audits dir.
func Run(ctx context.Context, dir string, opts Options) (Report, error) {
	survey, err := inventory.Open(ctx, dir)
	if err != nil {
		return Report{}, err
	}
	defer survey.Close()
	opts.OwnFile = LockName
	inv, err := survey.Take(opts.Options)
	if err != nil {
		return Report{}, err
	}
	e := &evidence{Inventory: inv, acceptLocked: opts.AcceptLocked}
	now := project(inv, clients.Coverage())
	if !inv.Stopped {
		e.locked, e.lockErr = readLock(survey, now)
	}
	if e.locked.Version != 0 {
		e.differences = compare(inv, e.locked, survey.OtherEndings, opts.Exclude)
	}
	if !inv.HasExecutableBits {
		now.keepExecutableBits(e.locked)
	}
	report := Report{Findings: e.findings(), Lock: now, LeftOut: slices.Sorted(maps.Keys(inv.LeftOut)), Doubt: inv.Doubt}
	report.Instructions, report.Hooks = count(inv)
	report.scripts = digestOfScripts(inv)
	for i, f := range report.Findings {
		report.Findings[i].Viewable = survey.Viewable(f.Path)
	}
	return report, ctx.Err()
}

// count takes each once, however many routes lead to it.
func count(inv *inventory.Inventory) (instructions, hooks int) {
	prompts, handlers := map[string]bool{}, map[[3]string]bool{}
	for _, f := range inv.Files {
		if f.Kind == inventory.Prompt {
			prompts[f.Path] = true
		}
	}
	for _, f := range inv.Facts {
		if f.Effect == dialect.Hooking {
			handlers[[3]string{f.File, f.Key, f.Digest}] = true
		}
	}
	return len(prompts), len(handlers)
}

// Incomplete returns a finding that says that the report misses something.
func (r Report) Incomplete() (Finding, bool) {
	i := slices.IndexFunc(r.Findings, func(f Finding) bool { return f.Rule == incomplete })
	if i < 0 {
		return Finding{}, false
	}
	return r.Findings[i], true
}
