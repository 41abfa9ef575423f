package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/sandbox"
)

// grants are the flags that say what a confined program may reach.
type grants struct {
	read, write, env []string
	net, unconfined  bool
}

const grantFlags = "--read PATH, --write DIR, --env NAME or --net"

func (g *grants) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&g.read, "read", nil, "let it read `PATH` too (repeatable)")
	cmd.Flags().StringArrayVar(&g.write, "write", nil, "let it write in `DIR`, such as . (repeatable)")
	cmd.Flags().StringArrayVar(&g.env, "env", nil, "pass on the variable `NAME` (repeatable)")
	cmd.Flags().BoolVar(&g.net, "net", false, "let it use the network, to every host")
	cmd.Flags().BoolVar(&g.unconfined, "unconfined", false, "run it with all your rights, as a system without Landlock must")
}

// onlyWith is the error for grants that are given without the flag that they belong to.
func (g *grants) onlyWith(flag string, given bool) error {
	if !given && (len(g.read)+len(g.write)+len(g.env) > 0 || g.net || g.unconfined) {
		return errors.New("--read, --write, --env, --net and --unconfined need " + flag)
	}
	return nil
}

// sandboxOptions notes each way in which the run is less confined than it would be elsewhere.
func (a *app) sandboxOptions(g *grants) (sandbox.Options, error) {
	opts := sandbox.Options{Read: g.read, Write: g.write, Env: g.env, Net: g.net, Unconfined: g.unconfined, ManagedConfig: a.ManagedConfig}
	if g.unconfined {
		a.note(diagnostic{Code: "unconfined", Severity: "warning", Path: "--unconfined", Message: "the program has all your rights"})
		return opts, nil
	}
	kernel, err := sandbox.Probe()
	if err != nil {
		return opts, fmt.Errorf("%w; to run with all your rights, add --unconfined", err)
	}
	for _, gap := range kernel.Gaps {
		a.note(diagnostic{Code: "kernel-gap", Severity: "warning", Path: fmt.Sprint("Landlock ", kernel.Landlock), Message: "a confined program can still " + gap.Describe()})
	}
	opts.Tolerate = kernel.Gaps
	return opts, nil
}

// checkGrants fails if no program could be started with opts.
func checkGrants(opts sandbox.Options) error {
	box, err := sandbox.New(opts)
	if err != nil {
		return err
	}
	return box.Close()
}

// summary says in one line what was granted, and how to grant more.
func (g *grants) summary() string {
	if g.unconfined {
		return "It was not confined, but had a home of its own and few variables. To pass one on: --env NAME"
	}
	listed := func(lead string, words []string) (list string) {
		for _, word := range words {
			list, lead = list+lead+text.Quote(word), ", "
		}
		return list
	}
	also := func(paths []string) string { return listed(", and all of ", paths) }
	network := "no network"
	if g.net {
		network = "the network"
	}
	return fmt.Sprintf("It could read the system and the project without .env* and .git%s; write only its own home and TMPDIR%s; and had %s%s. To grant more, add %s",
		also(g.read), also(g.write), network, listed(", and the variables ", g.env), grantFlags)
}

// args spells the grants out for a command that starts in another folder.
func (g *grants) args() (args []string, _ error) {
	for flag, given := range slices.All([][]string{g.read, g.write}) {
		for _, path := range given {
			abs, err := paths.FromHere(path)
			if err != nil {
				return nil, err
			}
			args = append(args, []string{"--read", "--write"}[flag], strings.TrimSuffix(abs, "/."))
		}
	}
	for _, name := range g.env {
		args = append(args, "--env", name)
	}
	if g.net {
		args = append(args, "--net")
	}
	if g.unconfined {
		args = append(args, "--unconfined")
	}
	return args, nil
}
