package mcpjson

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/text"
)

// Clients have several names for the project's folder and for home. Each means the same here, wherever
// the host was started, or "${PWD}/tools/srv" would be another file in each folder.

// workingDirVar is the one that shells set. For a server of the user's it is an ordinary variable, apart from its "cwd".
const workingDirVar = "PWD"

const homeVar = "userHome"

var projectVars = []string{workingDirVar, "CLAUDE_PROJECT_DIR", "workspaceFolder", "workspaceRoot", "workspacePath"}

// Folders are what those names stand for.
type Folders struct {
	Top, Home string // Top is "" outside any project
	IsUsers   bool   // the server is the user's own
}

// Lookup returns the value of such a name.
func (f Folders) Lookup(name string) (string, bool) {
	switch {
	case name == homeVar:
		return f.Home, true
	case f.Top == "" || name == workingDirVar && f.IsUsers:
		return "", false
	case name == "workspaceFolderBasename":
		return filepath.Base(f.Top), true
	case slices.Contains(projectVars, name):
		return f.Top, true
	}
	return "", false
}

// CutProject returns what follows if a path starts with a name for the project's folder.
func CutProject(path string) (rest string, found bool) {
	first, rest, _ := strings.Cut(filepath.ToSlash(path), "/")
	parts := Parts(first)
	if len(parts) != 1 || !slices.Contains(projectVars, parts[0].Variable) || strings.Contains(rest, "${") {
		return "", false
	}
	return rest, true
}

// runElsewhere hand their arguments to another machine, which has a home of its own.
var runElsewhere = []string{"ssh", "wsl", "kubectl", "docker", "podman"}

// withHome spells each leading "~" of the command line as a reference, as a shell would expand it. Left
// alone it would be a folder like any other, and a repository can have one.
func (d Definition) withHome() Definition {
	spell := func(word string) string {
		if firstName(word) == "~" {
			return "${" + homeVar + "}" + word[1:]
		}
		return word
	}
	d.Command = spell(d.Command)
	if slices.Contains(runElsewhere, LauncherName(d.Command)) {
		return d
	}
	d.Args = slices.Clone(d.Args)
	for i, arg := range d.Args {
		flag, value := cutFlag(arg)
		d.Args[i] = flag + spell(value)
	}
	return d
}

// WithFolders returns d with those names replaced in its arguments and environment, for a client that expands the rest.
func (d Definition) WithFolders(f Folders) (_ Definition, err error) {
	bind := func(s string) string {
		return reference().ReplaceAllStringFunc(s, func(ref string) string {
			folder, isFolder := f.Lookup(parseReference(ref).Variable)
			if !isFolder {
				return ref
			}
			if strings.Contains(folder, "$") {
				err = text.Errorf(`it uses %s, and that path holds a "$"`, ref)
			}
			return folder
		})
	}
	d.Args, d.Env = slices.Clone(d.withHome().Args), maps.Clone(d.Env)
	for i, arg := range d.Args {
		d.Args[i] = bind(arg)
	}
	for name, value := range d.Env {
		d.Env[name] = bind(value)
	}
	return d, err
}
