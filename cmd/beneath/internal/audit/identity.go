package audit

import (
	"fmt"
	"strings"

	"github.com/beneath/beneath/cmd/beneath/internal/inventory"
	"github.com/beneath/beneath/internal/digest"
)

// Identity stands for a finding of the report. It changes with what the finding is about, and not with its
// line. For a command that includes the scripts which commands name.
func (r Report) Identity(f Finding) string {
	about := fmt.Sprintf("%q", []string{f.Rule.ID, string(f.Level), f.Path, f.Message, f.Target, f.digest})
	if f.Rule == runsCommand || f.Rule == serverCommand {
		about += r.scripts
	}
	return digest.Of([]byte(about))
}

func digestOfScripts(inv *inventory.Inventory) string {
	scripts := map[string]string{}
	for _, f := range inv.Files {
		if f.Kind == inventory.Script {
			scripts[f.Path] = f.Digest
		}
	}
	return digest.Of(fmt.Appendf(nil, "%q", scripts)) // which sorts them
}

// Leaves reports whether a finding is an error about a link or an import that leaves the repository.
func (f Finding) Leaves() bool {
	return f.Level == Error && (f.Rule == linkEscape || f.Rule == pathEscape)
}

// RunsCommand reports whether a finding is about code that an agent runs unasked.
func (f Finding) RunsCommand() bool { return f.Rule == runsCommand }

// HookEvent returns the event of a hook in a file of any kind, or "" for another finding.
func (f Finding) HookEvent() string {
	rest, isHook := strings.CutPrefix(f.Message, "hooks.")
	if f.Rule != runsCommand || !isHook {
		return ""
	}
	event, _, _ := strings.Cut(rest, " ")
	return event
}
