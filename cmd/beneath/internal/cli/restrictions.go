package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/internal/clients"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/settings"
)

type restrictionsFlags struct {
	client           string
	rules, allowLoss bool
}

func (a *app) restrictionsCommand() *cobra.Command {
	var flags restrictionsFlags
	var names []string
	for _, c := range clients.All() {
		if c.Restrictions != nil {
			names = append(names, c.Name)
		}
	}
	cmd := a.leaf(&cobra.Command{
		Use: "restrictions [-- ARG]...", Short: "Print only what the project forbids an agent, as settings for it",
		Long: `Print only what the project forbids an agent, for a recipe that keeps the project's settings out.
It exits with 3 if a restriction cannot be handed on. ARG are the arguments that the agent will get.`,
		Example: "  beneath restrictions --for claude > restrictions.json\n  beneath restrictions --for codex --rules",
	}, func(_ context.Context, args []string) error { return a.restrictions(flags, args) })
	cmd.Flags().StringVar(&flags.client, "for", "", "use the format of `CLIENT`: "+strings.Join(names, ", "))
	cmd.Flags().BoolVar(&flags.rules, "rules", false, "print the rules for commands, if the agent takes those from a file of their own")
	cmd.Flags().BoolVar(&flags.allowLoss, "allow-loss", false, "only warn of a restriction that cannot be handed on")
	must(cmd.RegisterFlagCompletionFunc("for", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)))
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if !slices.Contains(names, flags.client) {
			return fmt.Errorf("--for takes one of %s", strings.Join(names, ", "))
		}
		return nil
	}
	return cmd
}

func (a *app) restrictions(flags restrictionsFlags, args []string) error {
	layers, err := a.layers()
	if err != nil {
		return err
	}
	client, c := clients.Named(flags.client), &settings.Carrier{Args: args, Rules: flags.rules}
	c.Home, c.LookupEnv = layers.Home, layers.LookupEnv
	if c.Own, _, err = client.OwnFolder(layers); err != nil {
		return err
	}
	if c.Dir, err = paths.Resolve("."); err != nil {
		return err
	}
	if c.Project, err = checkout.Project(c.Dir, layers.Home); err != nil {
		return err
	}
	document, err := client.Restrictions(c)
	if err = errors.Join(err, c.Err()); err != nil {
		return fmt.Errorf("cannot tell what the project forbids: %w", err)
	}
	for _, l := range c.Lost {
		a.note(diagnostic{Code: "restriction-lost", Severity: "warning", Path: l.Path, Message: l.Message})
	}
	if len(c.Lost) > 0 && !flags.allowLoss {
		return failf(exitRefused, "the agent would do without %s. Use 'beneath run %s', or add --allow-loss", plural(len(c.Lost), "restriction"), flags.client)
	}
	a.result(struct {
		Client string `json:"client"`
		Text   string `json:"text"`
	}{flags.client, document}, func() { a.document([]byte(document)) })
	return nil
}
