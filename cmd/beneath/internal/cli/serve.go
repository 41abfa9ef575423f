package cli

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/beneath/beneath/cmd/beneath/internal/mcpserver"
	"github.com/beneath/beneath/cmd/beneath/internal/run"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/skills"
)

func (a *app) serveCommand() *cobra.Command {
	var allowRun bool
	var g run.Grants
	cmd := a.leaf(&cobra.Command{
		Use: "serve", Short: "Offer the skills to any agent, as an MCP server on standard input and output",
		Long: `Offer the skills to any agent, as an MCP server on standard input and output.
A client cannot approve anything. Edits and approvals count from its next request.`,
		Example: "  beneath serve\n  beneath -C ~/src/app serve --gate-project\n  beneath serve --allow-run --write out",
	}, func(ctx context.Context, _ []string) error { return a.serve(ctx, allowRun, g) })
	cmd.PreRunE = func(*cobra.Command, []string) error {
		a.json = false // only protocol goes to standard output
		return onlyWith(g, "--allow-run", allowRun)
	}
	cmd.Flags().BoolVar(&allowRun, "allow-run", false, "let the model run skills' scripts, confined as by 'skills run'")
	addGrantFlags(cmd, &g)
	a.catalogFlags(cmd)
	return cmd
}

// scripts prepares to run scripts. A catalog of its own keeps out those of an unapproved project,
// even where the model may read them.
func (a *app) scripts(ctx context.Context, opts skills.Options, g run.Grants) (*mcpserver.Scripts, error) {
	if err := a.tryGrants(g); err != nil {
		return nil, err
	}
	scripts := &mcpserver.Scripts{Request: a.request(g), Patience: mcpserver.Patience, Pool: run.NewPool(mcpserver.MaxScripts)}
	scripts.IsOnline = g.Net || len(g.Hosts) > 0 || g.Unconfined || slices.ContainsFunc(a.savedGrants(), func(s run.Saved) bool {
		return s.Kind == run.KindSkill && (s.Grants.Net || len(s.Grants.Hosts) > 0)
	})
	opts.GateProject = true
	var err error
	scripts.Approved, err = skills.Discover(ctx, opts)
	return scripts, err
}

func (a *app) serve(ctx context.Context, allowRun bool, g run.Grants) error {
	opts, err := a.skillOptions()
	if err != nil {
		return err
	}
	var scripts *mcpserver.Scripts
	if allowRun {
		if scripts, err = a.scripts(ctx, opts, g); err != nil {
			return err
		}
		defer scripts.Approved.Close()
	}
	catalog, err := skills.Discover(ctx, opts)
	if err != nil {
		return err
	}
	defer catalog.Close()
	a.noteSkills(catalog.Diagnostics())
	a.flushNow()
	if isTerminal(os.Stdin) {
		a.say("Waiting for an MCP client on standard input. Press Ctrl-D to stop.")
	}
	serve := func() error {
		return mcpserver.Serve(ctx, mcpserver.Config{
			Catalog: catalog, Scripts: scripts, Version: a.version(), Remedy: remedy,
			Warn: func(message string) { fmt.Fprintln(os.Stderr, "warning:", text.Escape(message)) },
		}, os.Stdin, os.Stdout)
	}
	if scripts == nil {
		return serve()
	}
	return leavingNoScript(scripts.Pool, serve)
}

// leavingNoScript calls serve, and ends its scripts and removes their files even after a signal.
func leavingNoScript(pool *run.Pool, serve func() error) error {
	signals, stop := run.Interrupts()
	defer stop()
	defer pool.Stop()
	served := make(chan error, 1)
	go func() { served <- serve() }()
	select {
	case err := <-served:
		return err
	case s := <-signals:
		return fmt.Errorf("stopped by a signal: %v", s)
	}
}
