package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/beneath/beneath/cmd/beneath/internal/review"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/skills"
	"github.com/beneath/beneath/trust"
)

func (a *app) trustCommand() *cobra.Command {
	var pin, force bool
	add := a.leaf(&cobra.Command{
		Use: "add DIR", Short: "Approve the directory that DIR resolves to",
		Long: `Approve the directory that DIR resolves to, and all beneath it. Links in your
skills roots may then lead there, and agents may read what they find.

With --pin only today's content is approved. A pinned directory stays pinned:
adding it again shows what changed and pins that. To unpin, revoke it first.`,
		Example: "  beneath skills trust add ~/dotfiles/skills\n  beneath skills trust add --pin ~/src/team-skills/deploy",
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return nil, cobra.ShellCompDirectiveFilterDirs
		},
	}, withStore(func(ctx context.Context, store *trust.Store, args []string) error {
		return a.trustAdd(ctx, store, args[0], pin, force)
	}))
	add.Flags().BoolVar(&pin, "pin", false, "refuse any file that later changes or appears")
	add.Flags().BoolVar(&force, "force", false, "permit /, the home directory and its parents")
	return group(&cobra.Command{Use: "trust", Short: "Manage the approved directories"},
		a.leaf(&cobra.Command{
			Use: "list", Aliases: []string{"ls"}, Short: "List the approvals, and whether each is in force",
			Example: "  beneath skills trust list",
		}, withStore(a.trustList)),
		add,
		a.leaf(&cobra.Command{
			Use: "revoke DIR", Short: "Remove an approval", Example: "  beneath skills trust revoke ~/dotfiles/skills",
			ValidArgsFunction: a.complete(approvedDirs),
		}, withStore(a.trustRevoke)),
		a.leaf(&cobra.Command{
			Use: "clear", Short: "Remove every approval, even from a damaged store", Example: "  beneath skills trust clear",
		}, withStore(a.trustClear)),
	)
}

func withStore(run func(context.Context, *trust.Store, []string) error) func(context.Context, []string) error {
	return func(ctx context.Context, args []string) error {
		store, err := trust.NewStore(trust.Options{})
		if err != nil {
			return err
		}
		return run(ctx, store, args)
	}
}

func approvedDirs(context.Context, []string) (dirs []string) {
	if store, err := trust.NewStore(trust.Options{}); err == nil {
		dirs, _ = store.Dirs() // no store, no suggestions
	}
	return dirs
}

type approvalJSON struct {
	Dir       string         `json:"dir"`
	TrustedAt string         `json:"trusted_at"`
	Status    trust.Status   `json:"status"`
	Pinned    bool           `json:"pinned,omitempty"`
	Changes   []trust.Change `json:"changes,omitempty"`
}

// approvals checks every entry of the store, pins included, and notes each one
// that is not in force.
func (a *app) approvals(ctx context.Context, store *trust.Store) ([]approvalJSON, error) {
	entries, err := store.Entries()
	if err != nil {
		return nil, err
	}
	data := []approvalJSON{}
	for _, e := range entries {
		status, changes, problem := skills.CheckPin(ctx, e, skills.Options{})
		row := approvalJSON{Dir: e.Dir, TrustedAt: e.TrustedAt, Status: status, Pinned: e.Pin != nil, Changes: changes}
		if problem == nil {
			problem = fmt.Errorf("%s changed since it was pinned", plural(len(changes), "file"))
		}
		d := skills.Diagnostic{Code: skills.CodeStaleApproval, Severity: skills.SeverityWarning, Path: e.Dir}
		switch row.Status {
		case trust.StatusStale:
			d.Message = "does not resolve to itself, so the approval grants nothing"
		case trust.StatusMissing:
			d.Message = "is gone, or cannot be reached"
		case trust.StatusChanged:
			d.Code, d.Target, d.Message = skills.CodeChanged, e.Dir, problem.Error()
		}
		if d.Message != "" {
			a.note(skillDiagnostic(d))
		}
		data = append(data, row)
	}
	for _, e := range formerEntries(store) {
		dir, _ := e.Canonical()
		if e.Pin == nil || pinOf(entries, func(own string) bool { return own == dir }) != nil {
			continue
		}
		if status, _, _ := skills.CheckPin(ctx, e, skills.Options{}); status == trust.StatusChanged {
			a.note(skillDiagnostic(skills.Diagnostic{
				Code: skills.CodeChanged, Severity: skills.SeverityWarning, Path: dir, Target: dir, Message: "differs from its pin in " + store.Former().Path(),
			}))
		}
	}
	return data, nil
}

func (a *app) trustList(ctx context.Context, store *trust.Store, _ []string) error {
	data, err := a.approvals(ctx, store)
	if err != nil && clearWouldHelp(store.Path()) {
		return fmt.Errorf("%w; mend the file, or start again with: beneath skills trust clear", err)
	} else if err != nil {
		return err
	}
	a.result(data, func() {
		if len(data) == 0 {
			a.say("No directory is approved.")
			return
		}
		rows := [][]string{{"STATUS", "PINNED", "APPROVED", "DIRECTORY"}}
		for _, row := range data {
			day := prefix(row.TrustedAt, len(time.DateOnly))
			rows = append(rows, []string{string(row.Status), yesNo(row.Pinned), day, row.Dir})
		}
		a.table(rows, wrap)
	})
	return nil
}

func yesNo(b bool) string {
	if b {
		return "yes"
	}
	return "no"
}

func (a *app) trustAdd(ctx context.Context, store *trust.Store, arg string, pin, force bool) error {
	home, err := state.Home("")
	if err != nil {
		return err
	}
	dir, err := paths.Resolve(paths.ExpandHome(arg, home))
	if err != nil {
		return err
	}
	if installed := a.collectionOf(dir); installed != nil && installed.Dir != dir {
		return failf(exitUsage, "%s lies in a collection, which is pinned as a whole: beneath skills trust add --pin %s", dir, text.Quote(installed.Dir))
	}
	var opts []trust.Option
	if err := trust.CheckDir(dir, home); errors.Is(err, trust.ErrTooBroad) && force {
		opts = append(opts, trust.Force())
	} else if errors.Is(err, trust.ErrTooBroad) {
		return fmt.Errorf("%w; approve a narrower directory, or add --force", err)
	} else if err != nil {
		return err
	}
	done, err := a.approve(ctx, store, dir, paths.ExpandHome(arg, home), pin, opts...)
	if err != nil {
		return err
	}
	a.result(done, func() {
		if done.Digest == "" {
			a.printf("Approved %s", dir)
		} else {
			a.printf("Approved %s, pinned to its %s", dir, plural(done.files, "file"))
		}
	})
	return nil
}

type approvedJSON struct {
	Dir     string         `json:"dir"`
	Digest  string         `json:"digest,omitempty"`
	Changes []trust.Change `json:"changes,omitempty"`
	files   int
}

var errDeclined = exitError{exitRefused, errors.New("not approved")}

// approve records an approval of dir, to which the path named leads. If dir was pinned it shows what changed,
// and the manifest that it compared is the one that it saves.
func (a *app) approve(ctx context.Context, store *trust.Store, dir, named string, pin bool, opts ...trust.Option) (approvedJSON, error) {
	done := approvedJSON{Dir: dir}
	entries, err := store.Entries()
	if err != nil {
		return done, err
	}
	before := pinOf(entries, func(key string) bool { return key == dir })
	if !pin && before == nil {
		return done, store.Trust(dir, opts...)
	}
	if before == nil { // the new pin takes the place of any other that binds dir
		before = pinOf(append(entries, formerEntries(store)...), func(key string) bool { return spelling.Same(key, dir) })
	}
	layers, err := a.layers()
	if err != nil {
		return done, err
	}
	now, leftOut, err := a.newPin(ctx, dir, named)
	if err != nil {
		return done, err
	}
	for _, d := range leftOut {
		if spelling.IsGit(filepath.Base(d.Path)) {
			return done, failf(exitRefused, "%s cannot be pinned: some volumes take %q for .git, so it is never read; rename or remove it", dir, d.Path)
		}
		d.Message += "; the pin leaves it out, so it will be refused"
		a.note(skillDiagnostic(d))
	}
	if before != nil {
		done.Changes = before.Diff(now)
	}
	if before != nil && !a.json {
		a.say("%s changed since %s was pinned.", plural(len(done.Changes), "file"), dir)
		for _, change := range done.Changes {
			a.say("  %-8s  %s", change.Kind, change.Path)
		}
		if a.interactive() {
			fmt.Fprint(os.Stderr, review.SincePin(layers.Profile, dir, *before, now))
			if a.ask("Pin it as it is now? [y/N]", "yes") == "" {
				return done, errDeclined
			}
		}
	}
	if installed := a.collectionOf(dir); installed != nil && installed.Dir == dir {
		now.Claims = installed.Claims()
	}
	done.Digest, done.files = now.Digest, len(now.Files)
	if err := store.Trust(dir, append(opts, trust.Pin(now))...); err != nil {
		return done, err
	}
	_ = review.Keep(layers.Profile, dir, now) // it is a cache
	return done, nil
}

// pinOf returns the first pin on a directory that matches, or nil.
func pinOf(entries []trust.Entry, matches func(dir string) bool) *trust.Manifest {
	for _, e := range entries {
		if dir, _ := e.Canonical(); e.Pin != nil && matches(dir) {
			return e.Pin
		}
	}
	return nil
}

// formerEntries returns what can be read of the default profile's store, if store is another.
func formerEntries(store *trust.Store) (entries []trust.Entry) {
	if former := store.Former(); former != nil {
		entries, _ = former.Entries() // a damaged one still gives the pins that bind
	}
	return entries
}

// approveAndLoad asks once about the skill that was refused, and loads it if
// the answer is yes. What it approves is the target that it showed.
func (a *app) approveAndLoad(ctx context.Context, catalog *skills.Catalog, refusal *skills.Error) (skills.Content, error) {
	store, err := trust.NewStore(trust.Options{})
	if err != nil {
		return skills.Content{}, err
	}
	answer := ""
	switch refusal.Code {
	case skills.CodeChanged:
		answer = "pin" // approve shows any changes and asks
	case skills.CodeNeedsApproval:
		a.say("The skill %s", text.Quote(refusal.Name))
		a.say("  found at  %s", refusal.Path)
		a.say("  lies in   %s", refusal.Target)
		a.say("Approving lets agents read that directory and everything beneath it.")
		answer = a.ask("Approve? [y]es and remember, [p]in today's content, [o]nce, [N]o:", "yes", "pin", "once")
	}
	switch answer {
	case "":
		err = refusal
	case "once":
		err = catalog.AllowOnce(refusal.Target)
	default:
		_, err = a.approve(ctx, store, refusal.Target, refusal.Target, answer == "pin")
	}
	var changes skills.Changes
	if err == nil {
		changes, err = catalog.Refresh(ctx)
	}
	if err != nil {
		return skills.Content{}, err
	}
	// It was asked for by its folder's name, and may call itself otherwise.
	for _, name := range slices.Concat(changes.Added, changes.Changed) {
		if s, err := catalog.Skill(name); err == nil && paths.Within(refusal.Path, s.Path) {
			return catalog.Load(ctx, name)
		}
	}
	return catalog.Load(ctx, refusal.Name)
}

func (a *app) trustRevoke(_ context.Context, store *trust.Store, args []string) error {
	var removed bool
	err := a.retiringHomes(store, func() (err error) {
		removed, err = store.Revoke(args[0])
		return err
	})
	if err != nil {
		return err
	}
	result := "not_found"
	if removed {
		result = "removed"
	}
	dir := args[0]
	if home, err := state.Home(""); err == nil && dir != "" {
		if abs, err := filepath.Abs(paths.ExpandHome(dir, home)); err == nil {
			dir = abs
		}
	}
	resolved, _ := paths.Resolve(dir) // it may be gone
	if pinOf(formerEntries(store), func(key string) bool { return spelling.Same(key, dir) || spelling.Same(key, resolved) }) != nil {
		a.note(diagnostic{
			Code: "still-pinned", Severity: "warning", Path: store.Former().Path(), Target: dir, Message: "still pins " + dir,
			remedy: "To drop that pin, run the same command with " + state.EnvProfile + " unset.",
		})
	}
	if installed := a.collectionOf(dir); installed != nil && removed {
		a.note(diagnostic{
			Code: "collection", Severity: "warning", Path: installed.Dir, Message: "is a collection, and its links remain",
			remedy: "To remove those too: beneath skills remove " + text.Quote(installed.Name),
		})
	}
	a.result(map[string]string{"dir": dir, "result": result}, func() {
		if removed {
			a.printf("Revoked %s", dir)
		} else {
			a.printf("%s was not approved", dir)
		}
	})
	return nil
}

func (a *app) trustClear(_ context.Context, store *trust.Store, _ []string) error {
	var cleared int
	err := a.retiringHomes(store, func() (err error) {
		cleared, err = store.Clear()
		return err
	})
	if err != nil {
		return err
	}
	a.result(map[string]int{"cleared": cleared}, func() { a.printf("Removed %s", plural(cleared, "approval")) })
	return nil
}
