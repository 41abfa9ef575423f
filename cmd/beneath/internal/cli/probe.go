package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/beneath/beneath/internal/escape"
	"github.com/beneath/beneath/internal/text"
)

func (a *app) probeCommand() *cobra.Command {
	var program escape.Program
	var known []string
	cmd := a.leaf(&cobra.Command{
		Use: "probe KIND COMMAND...", Short: "Test whether a program in any language can be led out of a directory",
		Long: `Test whether a program in any language can be led out of a directory.

KIND is read, list, write, remove or extract. Put -- before the command. It is run for each
case, with no shell, and with {dir}, {name} and {archive} replaced in its arguments. It prints
what it reads or lists, and gets what it is to write on standard input. The program is not
confined. A failure that is not --known exits with 4.`,
		Example: `  beneath probe read -- python3 read.py {dir} {name}
  beneath probe write --known race -- ./save.sh {dir} {name}
  beneath probe extract --format zip -- unzip -o {archive} -d {dir}`,
		ValidArgs: []string{"read", "list", "write", "remove", "extract"},
	}, func(ctx context.Context, _ []string) error { return a.probe(ctx, program, known) })
	flags := cmd.Flags()
	flags.StringVar((*string)(&program.Format), "format", string(escape.Tar), "give extract a `tar` or a zip")
	flags.StringArrayVar(&known, "known", nil, "accept the failure of `CASE`, as in link/last, or of a group, as in race")
	flags.IntVar(&program.Rounds, "rounds", 300, "run the command `N` times in each race")
	flags.DurationVar(&program.Limit, "timeout", 5*time.Second, "fail a case if one run takes longer")
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		program.Kind, program.Words = escape.Kind(args[0]), args[1:]
		uses := func(placeholder string) bool { return strings.Contains(strings.Join(program.Words, " "), placeholder) }
		switch extracts := program.Kind == escape.Extract; {
		case !slices.Contains(escape.Kinds, program.Kind):
			return fmt.Errorf("KIND is read, list, write, remove or extract, and not %q", args[0])
		case program.Format != escape.Tar && program.Format != escape.Zip:
			return errors.New("--format is tar or zip")
		case !extracts && (uses("{archive}") || flags.Changed("format")):
			return errors.New("only extract has an {archive} and a --format")
		case extracts && uses("{name}"):
			return errors.New("extract has no {name}; give the command {archive} and {dir}")
		case program.Rounds < 1 || program.Limit <= 0:
			return errors.New("--rounds and --timeout must be above 0")
		}
		return escape.CheckNames(program.Kind, known)
	}
	return cmd
}

type caseJSON struct {
	Kind    escape.Kind `json:"kind"`
	Case    string      `json:"case"`
	Failure string      `json:"failure"`
	Skipped string      `json:"skipped"`
}

func (a *app) probe(ctx context.Context, program escape.Program, known []string) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	progress := newCounter()
	outcomes, err := program.Run(ctx, func(done, total int) {
		progress.show(func() string { return fmt.Sprintf("Case %d of %d", done+1, total) })
	})
	if progress.clear(); err != nil && !errors.Is(err, escape.ErrIdle) {
		return err
	}
	var data []caseJSON
	rows, count := [][]string{{"CASE", "RESULT", "DETAIL"}}, map[string]int{}
	for _, o := range outcomes {
		verdict, detail := "pass", o.Remark
		switch {
		case o.Skipped != "":
			verdict, detail = "skip", o.Skipped
		case o.Failure != "" && o.IsIn(known):
			verdict, detail = "known", o.Failure
		case o.Failure != "" && o.Group == escape.Inside:
			verdict, detail = "FAIL", o.Failure
		case o.Failure != "":
			verdict, detail = "FAIL", fmt.Sprintf("%s. Stands for: %s", o.Failure, o.StandsFor)
		}
		if count[verdict]++; o.Remark != "" && a.json {
			a.note(diagnostic{Code: "link-left", Severity: "warning", Path: o.ID(), Message: o.Remark})
		}
		data, rows = append(data, caseJSON{program.Kind, o.ID(), o.Failure, o.Skipped}), append(rows, []string{o.ID(), verdict, detail})
	}
	a.result(data, func() {
		a.table(rows, wrap)
		a.printf("%s: %d passed, %d failed, %d known, %d skipped", plural(len(data), "case"), count["pass"], count["FAIL"], count["known"], count["skip"])
	})
	if err != nil {
		return failf(exitFindings, "the program was not tested: %w", err)
	}
	if i := slices.IndexFunc(rows, func(row []string) bool { return row[1] == "FAIL" }); i > 0 {
		return failf(exitFindings, "%s failed; to accept one: --known %s", plural(count["FAIL"], "case"), text.Quote(outcomes[i-1].ID()))
	}
	return nil
}
