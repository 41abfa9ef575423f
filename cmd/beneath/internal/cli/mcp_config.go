package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/beneath/beneath/cmd/beneath/internal/handover"
	"github.com/beneath/beneath/cmd/beneath/internal/run"
	"github.com/beneath/beneath/internal/config"
	"github.com/beneath/beneath/internal/mcpjson"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/serverentry"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/mcpconfig"
)

type mcpConfigFlags struct {
	trustProject, expand, confine bool
	grants                        run.Grants
	client                        string
}

func (a *app) mcpConfigCommand() *cobra.Command {
	var flags mcpConfigFlags
	clients := handover.Clients()
	cmd := a.leaf(&cobra.Command{
		Use: "config", Short: "Print only the allowed servers, as settings for an agent",
		Example: "  beneath mcp config --for claude > ~/allowed.json\n  beneath mcp config --expand",
	}, func(context.Context, []string) error { return a.mcpConfig(flags) })
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("for") && !slices.Contains(clients, flags.client) {
			return fmt.Errorf("--for takes one of %s, not %q", strings.Join(clients, ", "), text.Clip(flags.client))
		}
		switch {
		case flags.confine && flags.client == "":
			return errors.New("--confine needs --for CLIENT")
		case flags.confine && flags.trustProject:
			return errors.New("--confine starts only servers that are allowed when they start, so approve them in place of --trust-project-mcp")
		}
		return onlyWith(flags.grants, "--confine", flags.confine)
	}
	cmd.Flags().BoolVar(&flags.confine, "confine", false, "start each command server through 'beneath mcp run'")
	addGrantFlags(cmd, &flags.grants)
	cmd.Flags().BoolVar(&flags.trustProject, "trust-project-mcp", false, "allow every project server that is not denied")
	cmd.Flags().BoolVar(&flags.expand, "expand", false, "replace ${VAR} and ${VAR:-default}")
	cmd.Flags().StringVar(&flags.client, "for", "", "use the format of `CLIENT`, and absolute paths: "+strings.Join(clients, ", "))
	must(cmd.RegisterFlagCompletionFunc("for", cobra.FixedCompletions(clients, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

func (a *app) mcpConfig(flags mcpConfigFlags) error {
	opts := a.mcpOptions()
	opts.TrustProject = flags.trustProject
	config, err := mcpconfig.Load(".", opts)
	a.noteMCP(config.Diagnostics)
	a.noteLeftOut(config.Servers)
	allowed := config.Allowed()
	if flags.expand {
		var notes []mcpconfig.Diagnostic
		allowed, notes = config.Expand()
		a.noteMCP(notes)
	}
	if flags.client != "" {
		home, _ := state.Home("") // without one, no server was loaded
		job := handover.Job{Client: flags.client, Home: home, Config: config, Servers: allowed, Expanded: flags.expand}
		if flags.confine {
			var errWrapper error
			if job.Wrapper, errWrapper = a.wrapper(flags.grants); errWrapper != nil {
				return errWrapper
			}
		}
		return cmp.Or(err, a.handOver(job))
	}
	servers := map[string]json.RawMessage{}
	for _, s := range allowed {
		servers[s.Name] = s.Definition
		a.noteUnanchored(s)
	}
	data := map[string]map[string]json.RawMessage{"mcpServers": servers}
	a.result(data, func() { err = cmp.Or(err, a.writeJSON(data)) })
	return err
}

// wrapper returns the command that starts a server confined, wherever the client runs.
func (a *app) wrapper(g run.Grants) (*handover.Wrapper, error) {
	self, errSelf := os.Executable()
	absolute, errPaths := g.Absolute()
	if err := cmp.Or(a.tryGrants(g), errSelf, errPaths); err != nil {
		return nil, err
	}
	flags, variables, saved := absolute.Args(), slices.Clone(g.Env), a.savedGrants()
	for _, name := range []string{state.EnvProfile, config.EnvEnable, config.EnvDisable} {
		if os.Getenv(name) != "" { // the wrapper must decide as this command has
			variables = append(variables, name)
		}
	}
	variablesOf := func(server mcpconfig.Server) []string {
		all := slices.Clone(variables)
		for _, s := range saved {
			if s.Kind == run.KindServer && s.Name == server.Name && s.Source == string(server.Source) {
				all = append(all, s.Grants.Env...)
			}
		}
		return all
	}
	return &handover.Wrapper{Command: self, Variables: variablesOf, Args: func(s mcpconfig.Server) []string {
		args := []string{"mcp", "run"}
		if s.Project != "" { // a server of the user's own works in the client's project
			args = slices.Insert(args, 0, "-C", s.Project)
		}
		if strings.HasPrefix(s.Name, "-") {
			return slices.Concat(args, flags, []string{"--", s.Name})
		}
		return slices.Concat(args, []string{s.Name}, flags)
	}}, nil
}

func (a *app) noteLeftOut(servers []mcpconfig.Server) {
	for _, s := range servers {
		if s.Decision == mcpconfig.Ask {
			a.note(diagnostic{
				Code: "needs-approval", Severity: "warning", Path: s.Path, Message: s.Name + " is left out: " + s.Reason,
				remedy: "To review it: beneath mcp approve " + nameArg(s.Name),
			})
		} else if s.Decision != mcpconfig.Allow && s.Rule != mcpconfig.RulePolicyFailed && s.Rule != mcpconfig.RuleOverridden {
			a.note(diagnostic{Code: string(s.Rule), Severity: "warning", Path: s.Path, Message: s.Name + " is left out: " + s.Reason})
		}
	}
}

// noteUnanchored warns of a relative path that means another file here than at the project's top.
func (a *app) noteUnanchored(s mcpconfig.Server) {
	if here, _ := paths.Resolve("."); s.Source != mcpconfig.SourceProject || s.Transport != mcpjson.Stdio || here == s.Project {
		return
	}
	d := mcpjson.ParseDefinition(s.Name, s.Definition)
	relative := d.RelativeArgs()
	if _, namesProject := mcpjson.CutProject(d.Command); namesProject || mcpjson.IsRelative(d.Command) && !strings.HasPrefix(d.Command, "${") {
		relative = slices.Insert(relative, 0, d.Command)
	}
	if d.Cwd != "" && !paths.Rooted(d.Cwd) {
		relative = append(relative, d.Cwd)
	}
	if len(relative) > 0 {
		a.note(diagnostic{
			Code: string(handover.Unanchored), Severity: "warning", Path: s.Path,
			Message: text.Sprintf("%s has the relative path %q; a client that starts here takes it from this folder, not from the project's top", s.Name, relative[0]),
			remedy:  "Start the client in the project's top, or use: beneath mcp config --for CLIENT",
		})
	}
}

func (a *app) handOver(job handover.Job) error {
	document, notes, err := handover.Write(job)
	for _, n := range notes {
		d := diagnostic{Code: string(n.Code), Severity: "warning", Path: n.Path, Message: n.Message}
		switch {
		case errors.Is(n.Err, serverentry.ErrReference):
			d.remedy = "To write the values into the output, secrets too, add --expand"
		case errors.Is(n.Err, handover.ErrInProject):
			d.remedy = "To start them through beneath, add --confine. If you trust the project: beneath skills trust add DIR"
		case n.Code == handover.Unanchored:
			d.remedy = "Start " + job.Client + " in that folder."
		}
		a.note(d)
	}
	a.result(struct {
		Client string `json:"client"`
		Text   string `json:"text"`
	}{job.Client, document}, func() { a.write(document) })
	return err
}
