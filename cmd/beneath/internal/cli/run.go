package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/text/unicode/norm"

	"github.com/beneath/beneath/cmd/beneath/internal/run"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/mcpconfig"
	"github.com/beneath/beneath/sandbox"
	"github.com/beneath/beneath/skills"
)

const confinedHelp = `It may read the system, your toolchains, and the project without .git, .env* and what Git ignores.
It may write only a home and a temporary directory of its own, and has no network. The flags grant more.

The exit code is the program's own. 125 means that beneath refused or failed.`

// startGCPercent lets a usual start pass without a collection, which would take a millisecond.
const startGCPercent = 300

// runsProgram marks a command whose exit code and standard output are another program's.
const runsProgram = "runs-program"

// childExit is the exit code of a program that has failed.
type childExit struct {
	code    int
	granted string
}

func (e childExit) Error() string {
	return fmt.Sprintf("the program exited with %d. %s", e.code, e.granted)
}

func (a *app) runLeaf(cmd *cobra.Command, prepare func(ctx context.Context, args []string, r run.Request) (*run.Job, error)) *cobra.Command {
	request := a.addRequestFlags(cmd)
	cmd.Annotations = map[string]string{runsProgram: ""}
	cmd.PreRunE = func(*cobra.Command, []string) error {
		a.json = false
		return checkSave(request)
	}
	return a.leaf(cmd, func(ctx context.Context, args []string) error {
		debug.SetGCPercent(startGCPercent)
		signals, stop := run.Signals()
		defer stop()
		job, err := prepare(ctx, args, *request)
		if err != nil {
			return err
		}
		a.noteRun(job.Notes)
		a.noteSkills(job.LeftOut)
		a.flushNow()
		end, err := job.Attend(signals)
		if errors.Is(err, run.ErrInterrupted) { // the start may still be under way, so a later run cleans up
			return err
		}
		stop() // so that a signal ends the clean-up too
		for _, warning := range job.Warnings() {
			a.say("warning: %s", warning)
		}
		if errClose := job.Close(); errClose != nil {
			a.say("warning: cannot remove the program's private files: %v", errClose)
		}
		if end.Interrupted {
			run.DieOfInterrupt()
		}
		switch {
		case errors.Is(err, fs.ErrPermission) && !errors.Is(err, sandbox.ErrNoNamespaces):
			return fmt.Errorf("%w. %s", err, job.Summary())
		case err == nil && end.Code != 0:
			return childExit{end.Code, job.Summary()}
		}
		return err
	})
}

// checkHidesNone refuses a project's skill that has taken the name of one of the user's, and with
// that the grants that they meant for their own. An approved one may.
func (a *app) checkHidesNone(ctx context.Context, catalog *skills.Catalog, name string) error {
	winner, err := catalog.Skill(name)
	if err != nil {
		return err
	}
	rivals := slices.DeleteFunc(catalog.Diagnostics(), func(d skills.Diagnostic) bool {
		return d.Path == winner.Path || d.Gated || norm.NFC.String(d.Name) != norm.NFC.String(winner.Name)
	})
	if len(rivals) == 0 {
		return nil
	}
	gated := *a
	gated.gate = true
	approved, err := gated.catalog(ctx)
	if err != nil {
		return err
	}
	defer approved.Close()
	isProjects := func(d skills.Diagnostic) bool {
		return slices.ContainsFunc(approved.Diagnostics(), func(own skills.Diagnostic) bool { return own.Path == d.Path && own.Gated })
	}
	yours := slices.DeleteFunc(rivals, isProjects)
	if still, _ := approved.Skill(name); still.Path == winner.Path || len(yours) == 0 {
		return nil
	}
	const format = "the project's skill %q hides yours at %q, and is not approved. To see what to approve: beneath skills list --gate-project. " +
		"To run yours, add --gate-project"
	return fmt.Errorf(format, text.Clip(name), yours[0].Path)
}

func (a *app) skillsRunCommand() *cobra.Command {
	return a.runLeaf(&cobra.Command{
		Use: "run NAME SCRIPT [-- ARG]...", Short: "Run one of a skill's scripts, confined by the kernel", ValidArgsFunction: a.complete(a.completeFile),
		Long:    "Run one of a skill's scripts, from a private copy of the skill.\n\n" + confinedHelp,
		Example: "  beneath skills run pdf scripts/check.py -- form.pdf\n  beneath skills run pdf scripts/fill.py --write out -- form.pdf out/filled.pdf",
	}, func(ctx context.Context, args []string, r run.Request) (job *run.Job, err error) {
		err = a.onSkill(ctx, args[0], func(catalog *skills.Catalog) error {
			if err := a.checkHidesNone(ctx, catalog, args[0]); err != nil {
				return err
			}
			job, err = run.Script(ctx, catalog, args[0], args[1], args[2:], r)
			return err
		})
		return job, err
	})
}

func (a *app) mcpRunCommand(names cobra.CompletionFunc) *cobra.Command {
	return a.runLeaf(&cobra.Command{
		Use: "run NAME", Short: "Start an allowed server, confined by the kernel", ValidArgsFunction: names,
		Long:    "Start a server on standard input and output, if it is allowed at this moment.\n\n" + confinedHelp,
		Example: "  beneath mcp run docs\n  beneath mcp run search --host api.example.com --write .cache",
	}, func(_ context.Context, args []string, r run.Request) (*run.Job, error) {
		config, err := mcpconfig.Load(".", a.mcpOptions())
		a.noteMCP(config.Diagnostics)
		if err != nil {
			return nil, err
		}
		server, err := allowedServer(config, args[0])
		if err != nil {
			return nil, err
		}
		return run.Server(server, config.Project, r)
	})
}

// allowedServer returns the server of that name, expanded.
func allowedServer(config *mcpconfig.Config, name string) (mcpconfig.Server, error) {
	named := *config
	named.Servers = slices.DeleteFunc(slices.Clone(config.Servers), func(s mcpconfig.Server) bool { return s.Name != name })
	if len(named.Servers) == 0 {
		return mcpconfig.Server{}, fmt.Errorf("there is no server %q; 'beneath mcp list' shows the names", text.Clip(name))
	}
	allowed, failures := named.Expand()
	switch last := named.Servers[len(named.Servers)-1]; {
	case len(allowed) > 0:
		return allowed[0], nil
	case len(failures) > 0:
		return last, errors.New(failures[0].Message)
	case last.Decision == mcpconfig.Ask:
		return last, fmt.Errorf("%q may not start: %s. To review it: beneath mcp approve %s", text.Clip(name), last.Reason, nameArg(name))
	default:
		return last, fmt.Errorf("%q may not start: %s", text.Clip(name), last.Reason)
	}
}
