package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/beneath/beneath/cmd/beneath/internal/agent"
	"github.com/beneath/beneath/cmd/beneath/internal/clone"
	"github.com/beneath/beneath/cmd/beneath/internal/run"
	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/internal/clients"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/sandbox"
)

// A wholeRun is one "beneath run".
type wholeRun struct {
	*app
	wholeRunFlags
	request *run.Request

	agentName string // or "" for any command
	line      []string
	place     agent.Place
	clone     *clone.Clone // nil with --in-place
	temp      string       // the clone's /tmp
	lagStamp  string       // see [clone.Lag]
	before    []string     // the findings at the start, with --in-place

	diesOfInterrupt bool
}

type wholeRunFlags struct {
	name, after                             string
	yes, inPlace, list, sync, take, discard bool
}

const runHelp = `Run an agent or any command, confined by the kernel, in a private clone of this checkout.

Only what Git tracks goes in, and only commits come out: they arrive on a branch "beneath/...".
Your own branch, index and files do not change. The program cannot read your home directory,
and reaches only the agent's own hosts. The flags grant more.

AGENT is %s. The exit code is the program's own. 125 means that beneath refused or failed.`

func (a *app) runCommand() *cobra.Command {
	s := &wholeRun{app: a}
	cmd := a.leaf(&cobra.Command{
		Use: "run [AGENT] [-- ARG]...", Short: "Run an agent or any command, confined, in a private clone",
		Long: fmt.Sprintf(runHelp, strings.Join(agent.Names(), ", ")),
		Example: `  beneath run claude
  beneath run codex --host registry.npmjs.org --save -- exec "fix the tests"
  beneath run -- make test
  beneath run --list`,
		Annotations:       map[string]string{runsProgram: ""},
		ValidArgsFunction: cobra.FixedCompletions(agent.Names(), cobra.ShellCompDirectiveNoFileComp),
	}, s.run)
	s.request = a.addRequestFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&s.name, "name", clone.DefaultName, "use the clone `NAME`, such as a second one beside a running agent")
	flags.BoolVarP(&s.yes, "yes", "y", false, "answer yes: accept what the check finds, merge work whose lines you have changed too, or discard work that has not come back")
	flags.BoolVar(&s.inPlace, "in-place", false, "work on the real checkout, as --write . does")
	flags.BoolVar(&s.list, "list", false, "list the clones of every project")
	flags.BoolVar(&s.sync, "sync", false, "bring the clone's work back, as after a kill, and say how to take it in")
	flags.BoolVar(&s.take, "take", false, "merge the work that has come back into your branch, and commit your own edits first if that is needed")
	flags.StringVar(&s.after, "after", "", "with --take, leave out the work up to `COMMIT`, which you have squashed or picked")
	flags.BoolVar(&s.discard, "discard", false, "remove the clone, or the one whose ID follows")
	must(flags.MarkHidden("unconfined"))
	cmd.MarkFlagsMutuallyExclusive("list", "sync", "take", "discard", "in-place")
	cmd.MarkFlagsMutuallyExclusive("name", "in-place")
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fmt.Errorf("%w; the program's own arguments go after --", err)
	})
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		a.json = a.json && s.list
		return s.parse(args, cmd.ArgsLenAtDash())
	}
	return cmd
}

func (s *wholeRun) parse(args []string, dash int) error {
	own := args
	if dash >= 0 {
		own, s.line = args[:dash], args[dash:]
	}
	switch {
	case s.request.Unconfined:
		return errors.New("run always confines; to do without, start the program itself")
	case s.after != "" && !s.take:
		return errors.New("--after goes with --take")
	case s.list || s.sync || s.take || s.discard:
		if len(s.line) > 0 || len(own) > 1 || len(own) == 1 && !s.discard || !s.request.IsEmpty() || s.request.Save {
			return errors.New("--list, --sync, --take and --discard run nothing, so they take no program and no grant")
		}
		return nil
	case len(own) == 0 && len(s.line) == 0:
		return fmt.Errorf("name an agent (%s), or give a command after --", strings.Join(agent.Names(), ", "))
	case len(own) == 0:
	case !slices.Contains(agent.Names(), own[0]):
		return text.Errorf("%q is none of the agents %s; any other command goes after --", own[0], strings.Join(agent.Names(), ", "))
	case len(own) > 1:
		return text.Errorf("unexpected argument %q; the agent's own arguments go after --", own[1])
	default:
		s.agentName = own[0]
	}
	return checkSave(s.request)
}

func (s *wholeRun) run(ctx context.Context, args []string) (err error) {
	defer func() { // which runs last, once all is closed
		if s.diesOfInterrupt {
			run.DieOfInterrupt()
		}
	}()
	if s.place.Layers, err = s.layers(); err != nil {
		return err
	}
	if s.list {
		return s.listClones(ctx)
	}
	if s.place.Dir, err = paths.Resolve("."); err != nil {
		return err
	}
	if s.place.Project, err = checkout.Project(s.place.Dir, s.place.Home); err != nil {
		return err
	}
	if s.discard {
		return s.discardClone(ctx, args)
	}
	if err := s.checkPlace(); err != nil {
		return err
	}
	if s.inPlace {
		s.place.Work = s.place.Project
		return s.work(ctx)
	}
	if (s.sync || s.take) && !clone.Exists(s.place.Profile, clone.ID(s.place.Project, s.name)) {
		return s.noClone()
	}
	s.clone, err = clone.Open(ctx, s.place.Profile, s.place.Project, s.name, s.request.Base)
	switch {
	case errors.Is(err, clone.ErrInUse) && (s.sync || s.take):
		return fmt.Errorf("%w. Wait until that has ended", err)
	case errors.Is(err, clone.ErrInUse):
		return fmt.Errorf("%w. For a second one, add --name NAME", err)
	case err != nil:
		return err
	}
	defer s.clone.Close() //nolint:errcheck // only temporary files, which the next run removes
	s.place.Work = s.clone.Path
	switch {
	case s.sync:
		return s.bringBack(ctx)
	case s.take:
		return s.takeWork(ctx)
	}
	if err := s.prepareClone(ctx); err != nil {
		return err
	}
	return s.work(ctx)
}

func (s *wholeRun) checkPlace() error {
	if err := sandbox.ProbeNamespaces(); err != nil {
		return fmt.Errorf("%w. Where that cannot be mended, the recipes in docs/agents.md give an agent some protection", err)
	}
	s.request.Base.NeedNamespaces = true
	isCheckout := s.place.Project != "" && (&checkout.Finder{Home: s.place.Home, Project: s.place.Project}).Top(s.place.Project) != ""
	switch {
	case s.place.Project == "":
		return errors.New("this folder holds your home directory, so it is no project; start in one")
	case !isCheckout && !s.inPlace:
		return errors.New("this folder is in no Git checkout, so there is nothing to clone. Commit it, or add --in-place")
	}
	return nil
}

// prepareClone first brings back what a killed run has left. A clone from which that fails stays as it is.
func (s *wholeRun) prepareClone(ctx context.Context) (err error) {
	var start clone.Start
	if s.agentName != "" { // for the check
		compare := s.clone.Compare(ctx)
		defer func() {
			lag := compare(start)
			s.place.Behind, s.lagStamp = lag.Files, lag.Stamp
		}()
	}
	if s.clone.IsUnsettled() {
		if err := s.clone.BringBack(ctx, false); err != nil {
			s.say("warning: the last run's work has not come back, so this one goes on in the clone as it is: %v", err)
			return nil
		}
		s.say("The last run in this clone did not end as usual. Any work that it left has now come back.")
	}
	if s.clone.IsEmpty() && isTerminal(os.Stderr) {
		s.say("Making a private clone of %s", s.place.Project)
	}
	start, err = s.clone.Prepare(ctx)
	if err == nil {
		s.sayStart(start)
	}
	return err
}

// work checks, runs the program, and reports.
func (s *wholeRun) work(ctx context.Context) error {
	subject := run.Subject{Kind: run.KindAgent, Name: s.agentName}
	if s.agentName == "" {
		subject = run.Subject{Kind: run.KindCommand, Name: s.line[0]}
	}
	grantee, err := s.request.For(subject, "")
	if err != nil {
		return err
	}
	if grantee.HasSaved {
		s.say("With the grants %s", commandLine(grantee.Grants.Args()))
	}
	stay, err := s.stay(ctx, grantee.Grants)
	if err != nil {
		return err
	}
	defer func() {
		if err := stay.Close(); err != nil {
			s.say("warning: %v", err)
		}
	}()
	if err := s.check(ctx, stay); err != nil {
		return err
	}
	if !s.inPlace {
		if s.temp, err = s.clone.NewTemp(); err != nil {
			return err
		}
	}
	job, err := grantee.Job(stay.Cmd, func(opts *sandbox.Options) { s.adjust(stay, opts) })
	if err != nil {
		return err
	}
	defer job.Close() //nolint:errcheck // only temporary files, which the next run removes
	if err := s.furnish(ctx, stay, job); err != nil {
		return err
	}
	return s.attend(ctx, job)
}

func (s *wholeRun) stay(ctx context.Context, g run.Grants) (*agent.Stay, error) {
	if s.agentName == "" {
		return agent.ForCommand(s.place, s.line)
	}
	return agent.For(ctx, s.place, s.agentName, s.line, grantedPaths(g))
}

// grantedPaths returns where those lead that exist.
func grantedPaths(g run.Grants) (all []string) {
	for _, path := range slices.Concat(g.Read, g.Write) {
		if resolved, err := paths.Resolve(path); err == nil {
			all = append(all, resolved)
		}
	}
	return all
}

func (s *wholeRun) adjust(stay *agent.Stay, opts *sandbox.Options) {
	stay.Adjust(opts)
	opts.Protect = clients.OwnNames()
	if s.inPlace {
		opts.Write = append(slices.Clone(opts.Write), s.place.Project)
	} else {
		opts.Clone, opts.CloneTemp = s.clone.Path, s.temp
	}
}

// furnish fills the home, and makes what the grants and the working directory need in the clone.
func (s *wholeRun) furnish(ctx context.Context, stay *agent.Stay, job *run.Job) error {
	typed, err := job.Grants.Absolute()
	if err != nil {
		return err
	}
	visible := slices.Concat(typed.Read, typed.Write, []string{s.place.Project})
	for i, path := range visible {
		if resolved, err := paths.Resolve(path); err == nil && filepath.Clean(path) != path { // as for ../lib
			visible[i] = resolved
		}
	}
	if err := errors.Join(stay.GrantSignIn(job.Box), stay.Furnish(s.identity(ctx).Settings(), visible)); err != nil || s.inPlace {
		return err
	}
	for _, path := range grantedPaths(job.Grants) {
		if rel, inside := paths.Rel(s.place.Project, path); inside {
			info, err := os.Lstat(path)
			if err == nil {
				err = s.clone.MakeMountPoint(ctx, rel, info.IsDir())
			}
			if err != nil {
				return fmt.Errorf("%q cannot be granted: %w", rel, err)
			}
		}
	}
	here, _ := paths.Rel(s.place.Project, s.place.Dir)
	if err := s.clone.MakeFolder(here); err != nil {
		return fmt.Errorf("the clone has no folder %q: %w", here, err)
	}
	return s.clone.Begin()
}

func (s *wholeRun) identity(ctx context.Context) clone.Identity {
	if s.inPlace {
		return clone.IdentityAt(ctx, s.place.Dir)
	}
	return s.clone.Identity()
}

// attend runs the program, and brings its work back however it has ended.
func (s *wholeRun) attend(ctx context.Context, job *run.Job) error {
	s.noteRun(job.Notes)
	s.flushNow()
	signals, stop := run.Signals()
	defer stop()
	end, err := job.Attend(signals)
	if errors.Is(err, run.ErrInterrupted) { // the start may still be under way, so a later run looks after the clone
		return err
	}
	ctx, cancel := untilSecond(ctx, signals)
	defer cancel()
	var errBack error
	if s.inPlace {
		s.sayFindings(ctx, s.before, nil)
	} else {
		errBack = s.bringBack(ctx)
	}
	for _, warning := range job.Warnings() {
		s.say("warning: %s", warning)
	}
	s.sayRefused(job.Box.RefusedHosts())
	stop()
	if errors.Is(err, fs.ErrPermission) {
		err = fmt.Errorf("%w. If it lies outside the usual places, add --read for its folder", err)
	}
	if err = errors.Join(err, errBack); err != nil {
		return err
	}
	s.diesOfInterrupt = end.Interrupted
	if end.Code != 0 {
		return childExit{end.Code, "It was confined; to grant more, add --read PATH, --write DIR, --env NAME, --host NAME or --net"}
	}
	return nil
}

// untilSecond ends a context at the second signal. The first may be left over from ending the program.
func untilSecond(ctx context.Context, signals <-chan os.Signal) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for range 2 {
			select {
			case <-signals:
			case <-ctx.Done():
				return
			}
		}
		cancel(errors.New("interrupted"))
	}()
	return ctx, func() { cancel(nil) }
}
