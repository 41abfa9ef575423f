package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/beneath/beneath/cmd/beneath/internal/run"
	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/internal/config"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/sandbox"
)

func addGrantFlags(cmd *cobra.Command, g *run.Grants) {
	cmd.Flags().StringArrayVar(&g.Read, "read", nil, "let it read `PATH` too (repeatable)")
	cmd.Flags().StringArrayVar(&g.Write, "write", nil, "let it write in `DIR`, which is made if it is missing (repeatable)")
	cmd.Flags().StringArrayVar(&g.Env, "env", nil, "pass on the variable `NAME` (repeatable)")
	cmd.Flags().StringArrayVar(&g.Hosts, "host", nil, "let it reach `NAME[:PORT]`, such as pypi.org or *.example.com (repeatable)")
	cmd.Flags().IntSliceVar(&g.Publish, "publish", nil, "let your browser reach its `PORT` on 127.0.0.1 (repeatable)")
	cmd.Flags().BoolVar(&g.Net, "net", false, "let it use the network, to every host")
	cmd.Flags().BoolVar(&g.Unconfined, "unconfined", false, "run it with all your rights, as a system without Landlock must")
}

// addRequestFlags is for a command that runs one program.
func (a *app) addRequestFlags(cmd *cobra.Command) *run.Request {
	r := a.request(run.Grants{})
	addGrantFlags(cmd, &r.Grants)
	cmd.Flags().BoolVar(&r.Save, "save", false, "remember these grants for this program, in this project")
	return &r
}

func (a *app) request(g run.Grants) run.Request {
	return run.Request{Grants: g, Base: sandbox.Options{ManagedConfig: a.ManagedConfig}}
}

func checkSave(r *run.Request) error {
	switch {
	case r.Save && r.Unconfined:
		return errors.New("--unconfined is never saved")
	case r.Save && r.IsEmpty():
		return errors.New("--save needs a grant to save; 'beneath grants revoke' removes saved ones")
	}
	return nil
}

// onlyWith is the error for grants that are given without the flag that they belong to.
func onlyWith(g run.Grants, flag string, given bool) error {
	if !given && !g.IsEmpty() {
		return errors.New("--read, --write, --env, --host, --publish, --net and --unconfined need " + flag)
	}
	return nil
}

func (a *app) noteRun(notes []problem.Error) {
	for _, n := range notes {
		d := diagnostic{Code: string(n.Code), Severity: "warning", Path: n.Path, Message: n.Message}
		if n.Code == run.OpenWhole {
			d.remedy = "To see why, and what to do: beneath doctor"
		}
		a.note(d)
	}
}

// tryGrants fails if no program could be started with them.
func (a *app) tryGrants(g run.Grants) error {
	notes, err := a.request(g).Try()
	a.noteRun(notes)
	return err
}

func (a *app) layers() (config.Layers, error) { return config.New("", a.ManagedConfig, nil) }

func (a *app) grantsCommand() *cobra.Command {
	var all bool
	revoke := a.leaf(&cobra.Command{
		Use: "revoke [NAME]", Short: "Remove saved grants",
		Long:    "Remove the grants that are saved for a skill, a server or an agent in this project. An ID from the list works in any folder.",
		Example: "  beneath grants revoke search\n  beneath grants revoke --all",
	}, func(_ context.Context, args []string) error { return a.grantsRevoke(args) })
	revoke.Flags().BoolVar(&all, "all", false, "remove those of every program, in every project")
	revoke.PreRunE = func(_ *cobra.Command, args []string) error {
		if all == (len(args) > 0) {
			return errors.New("give a NAME, or --all")
		}
		return nil
	}
	return group(&cobra.Command{Use: "grants", Short: "List and remove the grants that --save has remembered"},
		a.leaf(&cobra.Command{Use: "list", Aliases: []string{"ls"}, Short: "List the saved grants", Example: "  beneath grants list"}, a.grantsList), revoke)
}

type savedJSON struct {
	ID string `json:"id"`
	run.Subject
	Grants run.Grants `json:"grants"`
}

func savedAsJSON(all []run.Saved) map[string][]savedJSON {
	rows := []savedJSON{}
	for _, s := range all {
		rows = append(rows, savedJSON{s.ID(), s.Subject, s.Grants})
	}
	return map[string][]savedJSON{"grants": rows}
}

// commandLine quotes words for a shell.
func commandLine(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = text.Quote(word)
	}
	return strings.Join(quoted, " ")
}

func (a *app) grantsList(context.Context, []string) error {
	layers, err := a.layers()
	if err != nil {
		return err
	}
	all, err := run.ListSaved(layers.Profile)
	if err != nil {
		return err
	}
	a.result(savedAsJSON(all), func() {
		if len(all) == 0 {
			a.say("No grants are saved. To save some, add --save to 'skills run', 'mcp run' or 'run'.")
			return
		}
		rows := [][]string{{"ID", "KIND", "NAME", "PROJECT", "GRANTS"}}
		for _, s := range all {
			rows = append(rows, []string{s.ID(), s.Kind, s.Name, cmp.Or(s.Project, "(none)"), commandLine(s.Grants.Args())})
		}
		a.table(rows, wrap)
	})
	return nil
}

func (a *app) grantsRevoke(args []string) error {
	layers, err := a.layers()
	if err != nil {
		return err
	}
	project, err := checkout.Project(".", layers.Home)
	if err != nil {
		return err
	}
	var matches func(run.Saved) bool
	if len(args) > 0 {
		matches = func(s run.Saved) bool { return s.ID() == args[0] || s.Name == args[0] && s.Project == project }
	}
	removed, err := run.RevokeSaved(layers.Profile, matches)
	if err != nil {
		return err
	}
	if len(removed) == 0 && matches != nil {
		return text.Errorf("no grants are saved for %q in this project; 'beneath grants list' shows all", args[0])
	}
	a.result(savedAsJSON(removed), func() {
		for _, s := range removed {
			a.printf("Revoked for the %s %s: %s", s.Kind, s.Name, commandLine(s.Grants.Args()))
		}
	})
	return nil
}

// savedGrants is for a caller to whom they are only a hint. Each start reports what is wrong with them.
func (a *app) savedGrants() []run.Saved {
	layers, err := a.layers()
	if err != nil {
		return nil
	}
	all, _ := run.ListSaved(layers.Profile)
	return all
}
