package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/beneath/beneath/skills"
)

func (a *app) instructionsCommand() *cobra.Command {
	cmd := a.leaf(&cobra.Command{
		Use: "instructions", Short: "Print the project's instruction files, such as AGENTS.md",
		Long: `Print the instruction files from the project's top down to the working directory.
A link or an import that the project ships must lead to a file that it ships. Any other is left out with a warning.`,
		Example: "  beneath instructions\n  beneath instructions --client claude --json",
	}, a.instructions)
	a.clientFlag(cmd, "print only the files that `NAME` reads")
	cmd.Flags().BoolVar(&a.gate, "gate-project", false, "keep the files out until their folders are approved")
	return cmd
}

func (a *app) instructions(ctx context.Context, _ []string) error {
	type fileJSON struct {
		Path string `json:"path"`
		Name string `json:"name"`
		Text string `json:"text"`
	}
	opts, err := a.skillOptions()
	if err != nil {
		return err
	}
	files, notes, err := skills.Instructions(ctx, opts)
	if err != nil {
		return err
	}
	for _, d := range notes {
		note := skillDiagnostic(d)
		if d.Code == skills.CodeInvalid {
			note.remedy = "Save it as UTF-8."
		}
		a.note(note)
	}
	data := []fileJSON{}
	for _, f := range files {
		data = append(data, fileJSON(f))
	}
	a.result(data, func() {
		if len(files) == 0 && isTerminal(os.Stdout) {
			a.say("No instruction files found.")
		}
		for i, f := range files {
			if i > 0 {
				a.write("\n")
			}
			a.document([]byte(f.String()))
		}
	})
	return nil
}
