package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/beneath/beneath/cmd/beneath/internal/inventory"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/mcpconfig"
)

func (a *app) mcpCommand() *cobra.Command {
	names := a.complete(func(context.Context, []string) (names []string) {
		config, _ := mcpconfig.Load(".", a.mcpOptions()) // a failed policy still has names
		for _, s := range config.Servers {
			names = append(names, s.Name)
		}
		return slices.Compact(names)
	})

	var flags approval
	approve := a.leaf(&cobra.Command{
		Use: "approve NAME...", Short: "Show what a project's server would run, then approve it", ValidArgsFunction: names,
		Example: "  beneath mcp approve docs\n  beneath mcp approve docs --pin-path tools --pin-path lib\n" +
			"  beneath mcp approve docs --yes --fingerprint sha256:...",
	}, func(_ context.Context, args []string) error {
		return a.mcpApprove(args, flags)
	})
	approve.PreRunE = func(cmd *cobra.Command, names []string) error {
		// An unset shell variable must not switch the check off.
		if cmd.Flags().Changed("fingerprint") && (flags.fingerprint == "" || len(names) > 1) {
			return errors.New("--fingerprint needs a value and one NAME")
		}
		return nil
	}
	approve.Flags().BoolVarP(&flags.yes, "yes", "y", false, "do not ask; needed without a terminal")
	approve.Flags().BoolVar(&flags.pin, "pin", false, "ask again if its code in the project changes")
	approve.Flags().StringArrayVar(&flags.pinPaths, "pin-path", nil,
		"pin the file or folder `PATH`, and not what the definition names; repeatable")
	approve.Flags().StringVar(&flags.fingerprint, "fingerprint", "", "approve only if the definition has the fingerprint `F`")

	return group(&cobra.Command{Use: "mcp", Short: "Decide which of a project's MCP servers may start"},
		a.leaf(&cobra.Command{
			Use: "list", Aliases: []string{"ls"}, Short: "Show each server's decision, and why", Example: "  beneath mcp list",
		}, a.mcpList),
		a.leaf(&cobra.Command{Use: "policy", Short: "Show the merged allow and deny lists", Example: "  beneath mcp policy --json"}, a.mcpPolicy),
		approve,
		a.leaf(&cobra.Command{
			Use: "revoke NAME...", Short: "Remove your approvals and pins for this project", ValidArgsFunction: names, Example: "  beneath mcp revoke docs",
		}, a.mcpRevoke),
		a.leaf(&cobra.Command{
			Use: "deny NAME...", Short: "Deny a name in every project", ValidArgsFunction: names, Example: "  beneath mcp deny telemetry",
		}, a.mcpDeny),
		a.leaf(&cobra.Command{
			Use: "undeny NAME...", Short: "Take a name off your deny lists", ValidArgsFunction: names, Example: "  beneath mcp undeny telemetry",
		}, a.mcpUndeny),
		a.mcpConfigCommand(),
		a.mcpRunCommand(names),
	)
}

func (a *app) mcpOptions() mcpconfig.Options {
	return mcpconfig.Options{ManagedConfig: a.ManagedConfig}
}

func (a *app) noteMCP(notes []mcpconfig.Diagnostic) {
	for _, d := range notes {
		out := diagnostic{Code: string(d.Code), Severity: string(d.Severity), Path: d.Path, Message: d.Message, Target: d.Target}
		switch d.Code {
		case mcpconfig.CodePolicy:
			out.remedy, out.fatal = "No MCP server is allowed until this is mended. Then check with: beneath mcp policy", true
		case mcpconfig.CodeLegacy, mcpconfig.CodeMalformedApproval:
			out.remedy = "In the server's project, run: beneath mcp approve NAME"
		case mcpconfig.CodeOutside:
			out.remedy = "Replace the link with a copy."
		case mcpconfig.CodeServerFile:
			out.remedy = "Mend the file, then check with: beneath mcp list"
		case mcpconfig.CodeDenyIgnored:
			out.remedy = "Move the names to mcp.disabled_servers, or remove the old table."
		case mcpconfig.CodeExpand:
			if strings.HasSuffix(d.Message, "unset") {
				out.remedy = "Set the variable, or give it a default: ${VAR:-default}"
			}
		}
		a.note(out)
	}
}

type serverJSON struct {
	Name        string             `json:"name"`
	Source      mcpconfig.Source   `json:"source"`
	Transport   string             `json:"transport"`
	Fingerprint string             `json:"fingerprint"`
	Decision    mcpconfig.Decision `json:"decision"`
	Reason      string             `json:"reason"`
}

// nameArg is a server's name as the last word of a suggested command.
func nameArg(name string) string {
	if strings.HasPrefix(name, "-") {
		return "-- " + text.Quote(name)
	}
	return text.Quote(name)
}

// noteOtherClients says which servers of the project lie beyond beneath's decisions.
func (a *app) noteOtherClients(ctx context.Context, project string) {
	if project == "" {
		return
	}
	here, _ := paths.Resolve(".")
	files, _ := inventory.OtherServers(ctx, project, here) // the list stands without them
	for _, f := range files {
		a.note(diagnostic{
			Code: "other-client", Severity: "warning", Path: f.Path, remedy: "To see what they run: beneath audit",
			Message: fmt.Sprintf("defines %s for %s, which beneath does not decide", plural(f.Servers, "server"), f.Client),
		})
	}
}

func (a *app) mcpList(ctx context.Context, _ []string) error {
	config, err := mcpconfig.Load(".", a.mcpOptions())
	a.noteMCP(config.Diagnostics)
	a.noteOtherClients(ctx, config.Project)
	data, rows := []serverJSON{}, [][]string{{"NAME", "SOURCE", "TYPE", "DECISION", "REASON"}}
	for _, s := range config.Servers {
		data = append(data, serverJSON{s.Name, s.Source, s.Transport, s.Fingerprint, s.Decision, s.Reason})
		rows = append(rows, []string{s.Name, string(s.Source), s.Transport, string(s.Decision), s.Reason})
	}
	a.result(data, func() {
		if len(data) == 0 {
			a.say("No MCP servers found.")
			return
		}
		a.table(rows, wrap)
		asking := slices.DeleteFunc(slices.Clone(config.Servers), func(s mcpconfig.Server) bool { return s.Decision != mcpconfig.Ask })
		for _, s := range asking[:min(len(asking), maxAlike)] {
			a.say("To review it: beneath mcp approve %s", nameArg(s.Name))
		}
		if more := len(asking) - maxAlike; more > 0 {
			a.say("Review the other %s in the same way.", plural(more, "server"))
		}
	})
	return err
}

func (a *app) mcpPolicy(context.Context, []string) error {
	policy, err := mcpconfig.LoadPolicy(a.mcpOptions())
	a.noteMCP(policy.Diagnostics())
	lists := policy.Lists()
	a.result(lists, func() {
		names := func(list []string) string { return cmp.Or(strings.Join(list, ", "), "none") }
		a.table([][]string{
			{"Enabled in any project", names(lists.Enabled)},
			{"Denied in projects", names(lists.Disabled)},
			{"Denied everywhere", names(lists.DisabledServers)},
			{"Managed list", yesNo(lists.Managed)},
			{"Approvals", strconv.Itoa(len(lists.Approvals))},
		}, wrap)
		rows := [][]string{{"NAME", "FINGERPRINT", "SCOPE", "WHERE"}}
		for _, row := range lists.Approvals {
			scope := "worktree"
			if row.GitCommonDir {
				scope = "repository"
			}
			rows = append(rows, []string{row.Name, shorten(row.Fingerprint, 20), scope, row.ProjectRoot})
		}
		if len(rows) > 1 {
			a.write("\n")
			a.table(rows, wrap)
		}
	})
	return err
}

func (a *app) mcpRevoke(_ context.Context, names []string) error {
	changed, err := mcpconfig.Revoke(a.mcpOptions(), ".", names...)
	if err == nil {
		err = a.retireServers(changed)
	}
	if err != nil {
		return err
	}
	a.showEdit(names, changed, outcome{"removed", "Revoked %s"}, outcome{"not_found", "%s had no approval of yours in this project"})
	config, _ := mcpconfig.Load(".", a.mcpOptions()) // a failed policy allows nothing
	for _, s := range config.Allowed() {
		if slices.Contains(names, s.Name) && s.Source == mcpconfig.SourceProject {
			a.note(diagnostic{
				Code: "still-allowed", Severity: "warning", Path: s.Path, Message: s.Name + " is still " + s.Reason,
				remedy: "To stop it: beneath mcp deny " + nameArg(s.Name),
			})
		}
	}
	return nil
}

func (a *app) mcpDeny(_ context.Context, names []string) error {
	changed, err := mcpconfig.AddDeny(a.mcpOptions(), names...)
	if err != nil {
		return usageIfInvalid(err)
	}
	a.showEdit(names, changed, outcome{"added", "Denied %s in every project"}, outcome{"unchanged", "%s was already denied"})
	policy, _ := mcpconfig.LoadPolicy(a.mcpOptions()) // the deny is saved whatever else is wrong
	a.noteMCP(slices.DeleteFunc(policy.Diagnostics(), func(d mcpconfig.Diagnostic) bool { return d.Code != mcpconfig.CodeDenyName }))
	return nil
}

func (a *app) mcpUndeny(_ context.Context, names []string) error {
	changed, err := mcpconfig.RemoveDeny(a.mcpOptions(), names...)
	if err != nil {
		return usageIfInvalid(err)
	}
	a.showEdit(names, changed, outcome{"removed", "Took %s off your deny list"}, outcome{"not_found", "%s was not on your deny list"})
	policy, _ := mcpconfig.LoadPolicy(a.mcpOptions()) // denies that can be read are listed even so
	for _, name := range names {
		if s, _ := policy.Decide(".", name, nil); s.Rule == mcpconfig.RuleDenied {
			a.note(diagnostic{Code: "still-denied", Severity: "warning", Path: s.RuleSource, Message: "still denies " + name})
		}
	}
	return nil
}

func usageIfInvalid(err error) error {
	if errors.Is(err, fs.ErrInvalid) {
		return exitError{exitUsage, err}
	}
	return err
}

// An outcome is the result of an edit for one name, for programs and for people.
type outcome struct{ result, format string }

func (a *app) showEdit(names, changed []string, yes, no outcome) {
	var data []map[string]string
	for _, name := range names {
		got := no
		if slices.Contains(changed, name) {
			got = yes
		}
		data = append(data, map[string]string{"name": name, "result": got.result})
		a.result(data, func() { a.printf(got.format, name) })
	}
}
