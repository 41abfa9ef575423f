package audit

import (
	"cmp"
	"path"

	"github.com/beneath/beneath/cmd/beneath/internal/inventory"
	"github.com/beneath/beneath/internal/dialect"
	"github.com/beneath/beneath/internal/text"
)

// These rules are about what a client's files would run or allow.

// ofFact returns the finding for a fact that a lock can accept.
func (e *evidence) ofFact(f inventory.Fact, level Level) Finding {
	found := Finding{Level: level, Path: f.File, Line: f.Line, Message: cmp.Or(f.Key, path.Base(f.File)) + " " + f.Says, when: f.When, digest: f.Digest}
	return e.weigh(found, f.Since, e.locked.holds(f.File, f.Fact))
}

// ofFile is the same for a whole file.
func (e *evidence) ofFile(f inventory.File, level Level, message string) Finding {
	was, ok := e.locked.filesOf(f.Kind)[f.Path]
	isLocked := ok && f.Digest != "" && (was.Digest == f.Digest || e.differsOnlyInEndings(f.Path))
	return e.weigh(Finding{Level: level, Path: f.Path, Message: message, when: f.When, digest: f.Digest}, f.Since, isLocked)
}

func errorIf(grave bool) Level {
	if grave {
		return Error
	}
	return Warning
}

var fileRuns = map[inventory.FileKind]string{
	inventory.Code:    "is code that the client loads and runs",
	inventory.Install: "chooses packages that the client installs and runs at its start",
}

var runsCommand = register(&Rule{
	ID: "runs-command", Level: Error,
	Summary: "A hook, helper, plugin or skill runs a command or loads code without asking",
	Why:     "An agent runs this with the rights of whoever opens the repository, at its start or when the skill or command is used.",
	Remedy:  "Read the command. In your own repository, run 'beneath lock' and audit with --accept-locked.",
	check: func(e *evidence, report reporter) {
		for _, f := range e.Facts {
			if (f.Effect == dialect.Running || f.Effect == dialect.Hooking) && f.Says != "" {
				report(e.ofFact(f, errorIf(f.When < dialect.OnUse)))
			}
		}
		for _, f := range e.Files {
			if message := fileRuns[f.Kind]; message != "" {
				report(e.ofFile(f, errorIf(f.When < dialect.OnUse), message))
			}
		}
	},
})

var widensPermissions = register(&Rule{
	ID: "widens-permissions", Level: Error,
	Summary: "A setting approves servers or tools, loosens a sandbox, hands over variables, or redirects an agent's requests",
	Why:     "With this setting the repository answers a question that the agent would otherwise ask its user.",
	Remedy:  "Move it to your own settings. In your own repository, run 'beneath lock' and audit with --accept-locked.",
	check: func(e *evidence, report reporter) {
		for _, f := range e.Facts {
			if f.Effect == dialect.Widening && f.Says != "" {
				report(e.ofFact(f, errorIf(f.Grave && f.When < dialect.OnInstall)))
			}
		}
	},
})

var unreviewed = register(&Rule{
	ID: "unreviewed", Level: Warning,
	Summary: "An agent's key, variable or file is not known to be harmless",
	Why:     "Agents gain settings faster than any list of dangerous ones grows. So beneath reports whatever it does not know to be harmless.",
	Remedy:  "Look up what it does. In your own repository, run 'beneath lock' and audit with --accept-locked.",
	check: func(e *evidence, report reporter) {
		for _, f := range e.Facts {
			if f.Effect == dialect.Unreviewed {
				report(e.ofFact(f, Warning))
			}
		}
		for _, f := range e.Files {
			if f.Kind == inventory.Unknown {
				report(e.ofFile(f, Warning, "is a file that an agent may obey, and beneath does not know what it does"))
			}
		}
	},
})

var trustOverride = register(&Rule{
	ID: "trust-override", Level: Error,
	Summary: "A file in the repository sets a variable or list that decides what is trusted",
	Why:     "Only a user or an administrator should approve servers and directories, or move the profile that holds those approvals. A tool that loads this file would let the repository do it.",
	Remedy:  "Move the setting to your own profile.",
	check: func(e *evidence, report reporter) {
		for _, f := range e.Facts {
			if f.Effect == dialect.Overriding {
				report(Finding{Path: f.Entry, Line: f.Line, Message: text.Sprintf("sets %s, which only the user or an administrator should", f.Key)})
			}
		}
		for _, f := range e.Files {
			if f.Kind == inventory.TrustStore {
				report(Finding{Path: f.Path, Message: "is a trust store, which belongs in the user's home"})
			}
		}
	},
})
