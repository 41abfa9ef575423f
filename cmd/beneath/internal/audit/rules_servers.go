package audit

import (
	"maps"
	"slices"
	"strings"

	"github.com/beneath/beneath/cmd/beneath/internal/inventory"
	"github.com/beneath/beneath/internal/dialect"
	"github.com/beneath/beneath/internal/lazy"
	"github.com/beneath/beneath/internal/text"
)

// These rules are about MCP servers.

func ofServer(s inventory.Server, problem string) Finding {
	f := Finding{Path: s.Entry, Message: text.Sprintf("server %q ", s.Server.Name) + dialect.Masked(problem), when: s.When, digest: s.Digest}
	if s.File == s.Entry { // or else the line is that of a link's target
		f.Line = s.Line
	}
	return f
}

// eachServer reports each server for which problem returns a text.
func eachServer(problem func(inventory.Server) string) func(*evidence, reporter) {
	return func(e *evidence, report reporter) {
		for _, s := range e.Servers {
			if says := problem(s); says != "" {
				report(ofServer(s, says))
			}
		}
	}
}

var exactVersion = lazy.Regexp(`.(@v?\d+\.\d+\.\d+[\w.+-]*|==\d[\w.+!-]*|[@#][0-9a-f]{40})$`)

var serverCommand = register(&Rule{
	ID: "server-command", Level: Note,
	Summary: "An MCP server runs a command or contacts an address",
	Why:     "An agent that trusts the repository starts this server. Some do so without asking.",
	Remedy:  "Check that you know the command or the address. In your own repository, run 'beneath lock' and audit with --accept-locked.",
	check: func(e *evidence, report reporter) {
		for _, s := range e.Servers {
			f := ofServer(s, s.Says)
			if s.Grave && s.When < dialect.OnUse {
				f.Level = Error
				was := e.locked.MCP[s.Entry][s.Server.Name]
				f = e.weigh(f, s.Since, was != "" && was == e.ServerFiles[s.Entry].Fingerprints[s.Server.Name])
			}
			if s.Says != "" {
				report(f)
			}
		}
	},
})

var serverInvalid = register(&Rule{
	ID: "server-invalid", Level: Warning,
	Summary: "An MCP server or an agent's settings file is invalid or ambiguous",
	Why:     "Clients differ on what they make of a malformed server, a repeated key or a second spelling of one. One of them may run what a reviewer did not read.",
	Remedy:  "Mend what the message names.",
	check: func(e *evidence, report reporter) {
		for _, name := range slices.Sorted(maps.Keys(e.ServerFiles)) {
			for _, problem := range e.ServerFiles[name].Problems {
				report(Finding{Path: name, Message: problem})
			}
		}
		for _, f := range e.Facts {
			if f.Effect == dialect.Ambiguous {
				report(Finding{Path: f.File, Line: f.Line, Message: f.Key + " " + f.Says, when: f.When})
			}
		}
	},
})

var loaderVariable = register(&Rule{
	ID: "server-loader-variable", Level: Warning,
	Summary: "An MCP server sets a variable that loads code",
	Why:     "Variables such as LD_PRELOAD and NODE_OPTIONS run code that the server's command does not name.",
	Remedy:  "Remove the variable, or read the code that it loads.",
	check: func(e *evidence, report reporter) {
		for _, s := range e.Servers {
			for _, variable := range s.Server.Variables {
				if dialect.LoadsCode(variable) {
					report(ofServer(s, text.Sprintf("sets %s, which loads code that its command does not name", variable)))
				}
			}
		}
	},
})

var shadowedPackage = register(&Rule{
	ID: "server-shadowed-package", Level: Warning,
	Summary: "An .npmrc or node_modules in the repository can replace the package that an MCP server names",
	Why:     "npx and its kin prefer a copy in node_modules, and fetch from the registry that .npmrc names. So the server may not be the public package that it seems to be.",
	Remedy:  "Check that file. If you installed the packages yourself, leave them out with --files-from.",
	check: eachServer(func(s inventory.Server) string {
		if s.ShadowedBy == "" {
			return ""
		}
		return text.Sprintf("runs the package %q, which %q can replace", s.Package, s.ShadowedBy)
	}),
})

var runsProjectFile = register(&Rule{
	ID: "server-project-file", Level: Note,
	Summary: "An MCP server runs a file of the repository",
	Why:     "An approval of a server covers its definition and not that file, which can change without asking again.",
	Remedy:  "Review changes to the file as you would changes to the server.",
	check: eachServer(func(s inventory.Server) string {
		if s.ProjectFile == "" {
			return ""
		}
		return text.Sprintf("runs %q, which can change without changing its fingerprint", s.ProjectFile)
	}),
})

var unpinnedPackage = register(&Rule{
	ID: "server-unpinned-package", Level: Note,
	Summary: "An MCP server runs a package with no exact version",
	Why:     "Whichever version is newest is fetched and run, so the code can change without any change to the repository.",
	Remedy:  "Name an exact version.",
	check: eachServer(func(s inventory.Server) string {
		if s.Package == "" || exactVersion().MatchString(s.Package) || strings.HasPrefix(s.Package, ".") {
			return ""
		}
		return text.Sprintf("runs the package %q with no exact version", s.Package)
	}),
})
