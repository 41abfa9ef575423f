// Package cli is the beneath command: flags, output and prompts over the library.
package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/securefs"
	"github.com/beneath/beneath/skills"
	"github.com/beneath/beneath/trust"
)

// The exit codes.
const (
	exitFailure  = 1
	exitUsage    = 2
	exitRefused  = 3
	exitFindings = 4
	exitNotRun   = 125 // any of those, for a command that runs a program
)

// Config holds what no flag or variable may set.
type Config struct {
	Version       string
	ManagedConfig string // for tests; default: the platform's
}

// An app is one run of the command.
type app struct {
	Config
	in  *bufio.Reader
	out *bufio.Writer

	dir, agent string
	json       bool
	roots      []string
	clients    []string
	gate       bool

	ran    bool // the arguments were accepted and a command began
	report report
}

// exitError gives an error its exit code.
type exitError struct {
	code int
	error
}

func (e exitError) Unwrap() error { return e.error }

func failf(code int, format string, args ...any) error {
	return exitError{code, fmt.Errorf(format, args...)}
}

// Run runs the command and returns its exit code.
func Run(args []string, cfg Config) int {
	a := &app{Config: cfg, in: bufio.NewReader(os.Stdin), out: bufio.NewWriter(os.Stdout)}
	root := a.rootCommand()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(context.Background())
	if !a.ran {
		if err == nil {
			return 0 // help, version or completion
		}
		err = exitError{exitUsage, err}
		a.json = a.json || slices.Contains(args, "--json")
	}
	a.report.Command = strings.TrimSpace(strings.TrimPrefix(cmd.CommandPath(), root.Name()))
	code := exitCode(err)
	usage := code == exitUsage
	if _, runs := cmd.Annotations[runsProgram]; runs && err != nil {
		child, _ := errors.AsType[childExit](err)
		code, a.json = cmp.Or(child.code, exitNotRun), false
	}
	if writeErr := a.finish(err); writeErr != nil {
		a.say("beneath: cannot write the output: %v", writeErr)
		return cmp.Or(code, exitFailure)
	}
	if usage && !a.json {
		a.say("Run '%s --help' for usage.", cmd.CommandPath())
	}
	return code
}

func exitCode(err error) int {
	if e, ok := errors.AsType[exitError](err); ok {
		return e.code
	}
	skillErr, _ := errors.AsType[*skills.Error](err)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, securefs.ErrEscape), errors.Is(err, trust.ErrTooBroad),
		skillErr != nil && (skillErr.Code == skills.CodeChanged || skillErr.Code == skills.CodeStore):
		return exitRefused
	}
	return exitFailure
}

func (a *app) version() string {
	if info, ok := debug.ReadBuildInfo(); ok && a.Version == "" {
		return info.Main.Version
	}
	return cmp.Or(a.Version, "(devel)")
}

func (a *app) rootCommand() *cobra.Command {
	root := group(&cobra.Command{
		Use:   "beneath",
		Short: "Read skills and MCP definitions from directories you do not trust",
		Long: `Read skills and MCP definitions from directories you do not trust.

Exit codes: 0 done, 1 failure, 2 usage, 3 refused or needs approval, 4 findings.
"run", "skills run" and "mcp run" exit as their program does, or with 125.`,
		Example: `  beneath skills list
  beneath skills show release-notes
  beneath -C ~/src/app --json mcp list`,
		Version:       cmp.Or(a.version(), "(devel)"),
		SilenceErrors: true,
		SilenceUsage:  true,
	}, a.runCommand(), a.grantsCommand(), a.skillsCommand(), a.instructionsCommand(), a.restrictionsCommand(), a.mcpCommand(), a.auditCommand(),
		a.lockCommand(), a.serveCommand(), a.extractCommand(), a.packCommand(), a.probeCommand(), a.doctorCommand())
	root.SetVersionTemplate("beneath {{.Version}}\n")
	flags := root.PersistentFlags()
	flags.StringVarP(&a.dir, "directory", "C", "", "run as if started in `DIR`")
	flags.StringVar(&a.agent, "agent", "agent", "use the skills in ~/.deepagents/`NAME`/skills")
	flags.BoolVar(&a.json, "json", false, "print one JSON object")
	must(root.MarkPersistentFlagDirname("directory"))
	return root
}

// must is for errors that only a mistake in this package can cause.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

// group makes cmd a parent that does nothing itself.
func group(cmd *cobra.Command, children ...*cobra.Command) *cobra.Command {
	cmd.AddCommand(children...)
	cmd.SuggestionsMinimumDistance = 2
	cmd.Args = cobra.ArbitraryArgs
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				return fmt.Errorf("unknown command %q; did you mean %q?", args[0], near[0])
			}
			return fmt.Errorf("unknown command %q", args[0])
		}
		if json, _ := cmd.Flags().GetBool("json"); json {
			return errors.New("a command is needed")
		}
		return cmd.Help()
	}
	return cmd
}

// leaf gives cmd its action, and takes the number of arguments from cmd.Use.
func (a *app) leaf(cmd *cobra.Command, run func(ctx context.Context, args []string) error) *cobra.Command {
	words := strings.Fields(strings.Replace(cmd.Use, "[-- ", "[", 1))[1:]
	cmd.Args = func(_ *cobra.Command, args []string) error {
		for i, word := range words {
			if i >= len(args) && word[0] != '[' {
				return fmt.Errorf("%s is missing", strings.TrimSuffix(word, "..."))
			}
		}
		if len(args) > len(words) && !strings.HasSuffix(cmd.Use, "...") {
			return fmt.Errorf("unexpected argument %q", args[len(words)])
		}
		return nil
	}
	if len(words) == 0 {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a.ran = true
		if err := a.chdir(); err != nil {
			return err
		}
		a.recoverCollections(cmd.Context())
		return run(cmd.Context(), args)
	}
	return cmd
}

func (a *app) chdir() error {
	if a.dir == "" {
		return nil
	}
	return os.Chdir(a.dir)
}

// complete offers the words that list returns. A shell would run or mangle an
// odd one, so those are left out.
func (a *app) complete(list func(ctx context.Context, args []string) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if a.chdir() != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		return slices.DeleteFunc(list(cmd.Context(), args), func(word string) bool {
			return !strings.HasPrefix(word, prefix) || text.Quote(word) != word
		}), cobra.ShellCompDirectiveNoFileComp
	}
}
