package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/beneath/beneath/cmd/beneath/internal/audit"
	"github.com/beneath/beneath/cmd/beneath/internal/collection"
	"github.com/beneath/beneath/skills"
	"github.com/beneath/beneath/trust"
)

// An installer is one run of a command that changes collections.
type installer struct {
	*app
	*collection.Shelf
	counter *counter

	yes, restore bool
	ref, as      string
	skills       []string
}

func (a *app) collectionCommands() []*cobra.Command {
	in := &installer{app: a}
	add := a.leaf(&cobra.Command{
		Use: "add SOURCE", Short: "Install the skills of a folder, an archive, a Git URL or owner/repo",
		Long: `Install the skills of a folder, an archive, a Git URL or a GitHub owner/repo. Nothing of it is run.
The copy goes to ~/.agents/collections and is pinned. Each skill is linked into
~/.agents/skills, or with --client into that agent's own root.`,
		Example: "  beneath skills add obra/superpowers\n  beneath skills add ./kit.zip --skill deploy --client claude",
	}, in.prepared(in.add))
	add.Flags().StringArrayVar(&in.skills, "skill", nil, "link only the skill `NAME`, or the version in that folder of the source (repeatable)")
	add.Flags().StringVar(&in.ref, "ref", "", "follow this branch, tag or commit `REF`")
	add.Flags().StringVar(&in.as, "as", "", "call the collection `NAME`")
	update := a.leaf(&cobra.Command{
		Use: "update [NAME]", Short: "Show what has changed at a collection's source, and install that",
		Long:    "Show what has changed at a collection's source, and install that. Without NAME, do so for each.\nYour own edits to the copy are kept.",
		Example: "  beneath skills update superpowers", ValidArgsFunction: a.complete(a.completeCollection),
	}, in.prepared(in.update))
	update.Flags().BoolVar(&in.restore, "restore", false, "bring back the files that you have deleted from the copy")
	remove := a.leaf(&cobra.Command{
		Use: "remove NAME", Aliases: []string{"rm"}, Short: "Remove a collection, or unlink one of its skills",
		Long:    "Remove a collection with its links and its pin, or unlink one of its skills.\nA copy that you have edited stays where it is.",
		Example: "  beneath skills remove superpowers", ValidArgsFunction: a.complete(a.completeCollection),
	}, in.prepared(in.remove))
	for _, cmd := range []*cobra.Command{add, update, remove} {
		cmd.Flags().BoolVarP(&in.yes, "yes", "y", false, "do not ask")
	}
	return []*cobra.Command{add, update, remove}
}

// shelf returns the user's collections.
func (a *app) shelf() (*collection.Shelf, error) {
	layers, err := a.layers()
	if err != nil {
		return nil, err
	}
	store, err := trust.NewStore(trust.Options{})
	warn := func(path, message string) {
		a.note(diagnostic{Code: "collection", Severity: "warning", Path: path, Message: message})
	}
	return &collection.Shelf{Layers: layers, Store: store, Agent: a.agent, Warn: warn}, err
}

// recoverCollections finishes what a killed command has begun, before any skill is read.
func (a *app) recoverCollections(ctx context.Context) {
	if shelf, err := a.shelf(); err == nil { // the command itself reports an unusable home
		if err := shelf.Recover(ctx); err != nil {
			shelf.Warn(shelf.Profile.Collections(), err.Error())
		}
	}
}

// collectionOf returns the collection that holds a path, or nil.
func (a *app) collectionOf(path string) *collection.Record {
	shelf, err := a.shelf()
	if err != nil {
		return nil
	}
	return shelf.Holding(path)
}

// isOtherVersion reports whether a skill is hidden only by its collection's version for another agent.
func (a *app) isOtherVersion(d skills.Diagnostic) bool {
	if d.Code != skills.CodeShadowed {
		return false
	}
	hidden, winner := a.collectionOf(d.Path), a.collectionOf(d.Target)
	return hidden != nil && winner != nil && hidden.Name == winner.Name
}

func (a *app) completeCollection(context.Context, []string) (names []string) {
	if shelf, err := a.shelf(); err == nil {
		names, _ = shelf.Names() // no names, no suggestions
	}
	return names
}

func (in *installer) prepared(run func(context.Context, []string) error) func(context.Context, []string) error {
	return func(ctx context.Context, args []string) (err error) {
		if len(in.roots) > 0 {
			return failf(exitUsage, "collections take no --root")
		}
		if in.Shelf, err = in.shelf(); err != nil {
			return err
		}
		in.counter = newCounter()
		in.Progress = func(line string) { in.counter.show(func() string { return line }) }
		err = usageIfInvalid(run(ctx, args))
		if errors.Is(err, collection.ErrUnknown) {
			names, _ := in.Names() // it is only a hint
			err = fmt.Errorf("%w. You have: %s", err, strings.Join(orNone(names), ", "))
		}
		return err
	}
}

func orNone(names []string) []string {
	if len(names) == 0 {
		return []string{"none"}
	}
	return names
}

type originJSON struct {
	Name   string `json:"name"`
	Dir    string `json:"dir"`
	Source string `json:"source"`
	Ref    string `json:"ref,omitempty"`
	Commit string `json:"commit,omitempty"`

	Others []string `json:"other_versions,omitempty"` // of one skill
}

func originOf(r *collection.Record) *originJSON {
	if r == nil {
		return nil
	}
	return &originJSON{Name: r.Name, Dir: r.Dir, Source: r.Source.String(), Ref: r.Source.Ref, Commit: r.Commit}
}

type changeJSON struct {
	*originJSON
	Skills   []string      `json:"skills"` // that are linked
	Shared   []string      `json:"shared"`
	Kept     []string      `json:"kept_edits"`
	Diff     string        `json:"diff"`
	Findings []findingLine `json:"findings"`
	Result   string        `json:"result"` // installed, unchanged or not_accepted
}

type findingLine struct {
	Rule    string      `json:"rule"`
	Level   audit.Level `json:"level"`
	Path    string      `json:"path"`
	Message string      `json:"message"`
}

func (in *installer) add(ctx context.Context, args []string) error {
	source, errSource := in.ParseSource(args[0], in.ref)
	roots, err := in.RootsOf(in.clients)
	if err = errors.Join(errSource, err); err != nil {
		return err
	}
	done, err := in.offer(ctx, source.Kind, func(ctx context.Context) (*collection.Change, error) {
		return in.PlanAdd(ctx, collection.Request{Source: source, Name: in.as, Skills: in.skills, Roots: roots})
	})
	if done != nil {
		in.result(done, func() {})
	}
	if _, errClaude := os.Stat(filepath.Join(in.Home, ".claude")); err == nil && errClaude == nil && len(in.clients) == 0 && !in.json {
		in.say("Claude Code has a root of its own. To link the skills there too, repeat this with --client claude.")
	}
	return err
}

func (in *installer) update(ctx context.Context, names []string) (err error) {
	if len(in.clients) > 0 {
		return failf(exitUsage, "an update keeps the roots that a collection has; to add one, use 'skills add --client'")
	}
	if len(names) == 0 {
		if names, err = in.Names(); len(names) == 0 && err == nil && !in.json {
			in.say("No collection is installed.")
		}
	}
	all, failures := []*changeJSON{}, []error{err}
	for _, name := range names {
		var kind collection.Kind
		if r, _ := in.Record(name); r != nil { // planning reports an error
			kind = r.Source.Kind
		}
		done, err := in.offer(ctx, kind, func(ctx context.Context) (*collection.Change, error) { return in.PlanUpdate(ctx, name, in.restore) })
		if done != nil {
			all = append(all, done)
		}
		if err != nil && len(names) > 1 {
			err = fmt.Errorf("%s: %w", name, err)
		}
		if failures = append(failures, err); errors.Is(err, context.Canceled) {
			break
		}
	}
	in.result(all, func() {})
	failures = slices.DeleteFunc(failures, func(err error) bool { return err == nil })
	if len(failures) == 0 {
		return nil
	}
	for _, err := range failures[1:] {
		in.Warn("update", err.Error())
	}
	return failures[0]
}

// offer plans a change, shows it, and applies it if the user agrees.
func (in *installer) offer(ctx context.Context, kind collection.Kind, plan func(context.Context) (*collection.Change, error)) (*changeJSON, error) {
	if kind == collection.FromGit && in.counter.terminal && !in.json {
		in.say("Fetching with Git ...") // a line of its own, since Git may ask for a password
	}
	planning, stop := interruptible(ctx)
	c, err := plan(planning)
	stop()
	if in.counter.clear(); err != nil {
		return nil, err
	}
	defer c.Close()
	done := &changeJSON{originJSON: originOf(&c.Record), Skills: []string{}, Shared: list(c.Shared()), Kept: list(c.Kept), Findings: []findingLine{}, Result: "unchanged"}
	for _, sk := range c.Skills {
		if sk.IsLinked() {
			done.Skills = append(done.Skills, sk.Name)
		}
	}
	if c.IsEmpty() {
		in.tell("%s is up to date.", c.Name)
		return done, c.Apply(ctx) // which records the commit
	}
	done.Result = "not_accepted"
	if err := in.show(ctx, c, done); err != nil {
		return done, err
	}
	switch {
	case in.yes:
	case !in.interactive():
		return done, failf(exitRefused, "nothing was changed; to accept this, add --yes")
	case in.ask("Install it? [y/N]", "yes") == "":
		return done, failf(exitRefused, "nothing was changed")
	}
	if err := c.Apply(ctx); err != nil {
		return done, err
	}
	done.Result = "installed"
	in.tell("Installed %s in %s, with %s linked.", c.Name, c.Dir, plural(len(done.Skills), "skill"))
	return done, nil
}

// tell prints a line of results for people.
func (in *installer) tell(format string, args ...any) {
	if !in.json {
		in.printf(format, args...)
	}
}

func (in *installer) remove(ctx context.Context, args []string) error {
	if len(in.clients) > 0 {
		return failf(exitUsage, "remove takes the links out of every root, so it has no --client")
	}
	done, err := in.Remove(ctx, args[0])
	if err != nil {
		return err
	}
	in.result(done, func() {
		if done.Skill != "" {
			in.printf("Unlinked %s. The rest of %s stays.", done.Skill, done.Collection)
		} else {
			in.printf("Removed %s and %s.", done.Collection, plural(done.Links, "link"))
		}
	})
	return nil
}
