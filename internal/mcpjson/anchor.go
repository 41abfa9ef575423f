package mcpjson

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/paths"
)

// IsRelative reports whether a command is a path that depends on the working directory. A
// bare name is looked up in PATH instead.
func IsRelative(command string) bool { return isPath(command) && !paths.Rooted(command) }

// cutFlag splits an argument after a leading "--flag=", if it has one.
func cutFlag(arg string) (flag, value string) {
	end := strings.IndexByte(arg, '=') + 1
	if !strings.HasPrefix(arg, "-") {
		end = 0
	}
	return arg[:end], arg[end:]
}

// firstName returns what comes before a path's first separator.
func firstName(path string) string {
	name, _, _ := strings.Cut(filepath.ToSlash(path), "/")
	return name
}

// RelativeArgs returns the arguments that look like relative paths: those with a leading "./"
// or "../", those that are only dots, and those that end like a script. "--flag=" may come first.
func (d Definition) RelativeArgs() (relative []string) {
	for _, arg := range d.Args {
		_, value := cutFlag(arg)
		isDotted := firstName(value) == "." || firstName(value) == ".."
		if isDotted || IsScript(value) && mayBeRelative(value) {
			relative = append(relative, arg)
		}
	}
	return relative
}

// mayBeRelative reports whether a word, which need not be expanded, can be a relative path.
func mayBeRelative(word string) bool {
	isVariable := strings.HasPrefix(word, "${") && !strings.Contains(word, ":-")
	isOther := strings.HasPrefix(word, "-") || strings.HasPrefix(word, "@") || strings.Contains(word, "://")
	return word != "" && !paths.Rooted(word) && !isVariable && !isOther
}

// runsRelativeScript reports whether an argument looks like a program that depends on the
// working directory.
func (d Definition) runsRelativeScript() bool {
	if r := read(d.Line()); r.isFile && r.program > 0 && mayBeRelative(d.Program()) {
		return true
	}
	return slices.ContainsFunc(d.Args, func(arg string) bool {
		return IsScript(strings.TrimSuffix(arg, "}")) && mayBeRelative(arg) // also as a ${VAR}'s default
	})
}

// A Place is where a server was defined.
type Place struct {
	Project  string // the top, for a project's server
	UserFile string // or else the user's file

	// For a server of the user's.
	HostProject string // the top of the project that the host works in, or ""
	HostTrusted bool   // there is no such project, or the user has approved it
}

// Anchored returns a stdio server with its Cwd, and a relative Command, made absolute. Both then
// mean what they would to a host that was started in the project's top, or beside the user's file.
// Cwd is left empty only for a server of the user's that is to run where the host does.
//
// Invariant: a server of the user's starts in a project only if its "cwd" says so or the project is
// approved. Launchers such as npx and "python -m" prefer the code in their working directory.
func (d Definition) Anchored(at Place) (Definition, error) {
	base := cmp.Or(at.Project, filepath.Dir(at.UserFile))
	below, namesProject := CutProject(d.Cwd)
	asksForProject := at.Project == "" && namesProject
	switch {
	case !filepath.IsAbs(base):
		return d, errors.New("it does not say where it was defined")
	case strings.Contains(d.Cwd, "${") && !namesProject:
		return d, errCwdReference
	// Without a shell, "~" is a folder like any other, and a repository can have one.
	case paths.ExpandHome(d.Command, base) != d.Command:
		return d, errors.New(`its command starts with "~", and has not been expanded`)
	case paths.ExpandHome(d.Cwd, base) != d.Cwd:
		return d, errors.New(`its "cwd" starts with "~", which is not expanded; write the whole path`)
	}
	dir := from(base, d.Cwd)
	if namesProject {
		dir = from(cmp.Or(at.Project, at.HostProject, base), below)
	}
	if IsRelative(d.Command) {
		d.Command = from(dir, d.Command)
	}
	switch {
	case asksForProject && at.HostProject == "" && below != "":
		return d, errors.New(`its "cwd" lies in the project, and there is none here`)
	case asksForProject && at.HostProject == "":
		d.Cwd = ""
	case at.Project != "" || d.Cwd != "":
		d.Cwd = dir
	case at.HostTrusted && !d.runsRelativeScript():
		d.Cwd = at.HostProject
	default:
		args, err := d.argsFor(at.HostProject)
		d.Cwd, d.Args = dir, args
		return d, err
	}
	return d, nil
}

var errDot = errors.New(`it is not clear whether its "." is the project to work on; write ${PWD} or the whole path, or give it a "cwd"`)

// argsFor returns the arguments of a server that starts elsewhere, with "." made the project's path.
// No other path is, since it could name a program.
//
// Invariant: a "." changes only if it is surely handed to the program, or the project's code would run.
// It stays only if it is surely a launcher's, or the server would work on the user's own folder.
func (d Definition) argsFor(project string) ([]string, error) {
	line := d.Line()
	if project == "" {
		return d.Args, nil
	}
	r, args := read(line), slices.Clone(d.Args)
	for i := 1; i < len(line); i++ {
		flag, value := cutFlag(line[i])
		variable, isDefault := strings.CutSuffix(value, ":-.}")
		isLaunchers := !r.isGuess && (i < r.program || i == r.program && r.isFile)
		switch {
		case !slices.ContainsFunc(Words(strings.ReplaceAll(line[i], ":-", ":")), isDot):
		case isDot(value) && isHandedOn(line[:i+1]):
			args[i-1] = flag + project
		case isDefault && strings.LastIndex(variable, "${") == 0 && isHandedOn(line[:i+1]) && !strings.ContainsAny(project, "$}"):
			args[i-1] = flag + variable + ":-" + project + "}"
		case !isDot(value) || !isLaunchers:
			return nil, errDot
		}
	}
	return args, nil
}

func isDot(word string) bool { return word == "." || filepath.ToSlash(word) == "./" }

// isHandedOn reports whether the last word of a line is an argument of the program, whichever of the
// launchers in it starts that. One may come after a command such as "timeout 9".
func isHandedOn(line []string) bool {
	last := len(line) - 1
	for start, word := range line[:last] {
		if (start == 0 || IsLauncher(LauncherName(word))) && start+read(line[start:]).program >= last {
			return false
		}
	}
	return true
}

// ProgramPath returns the Program of an anchored server as an absolute path, or "".
func (d Definition) ProgramPath() string {
	program := d.Program()
	if program == "" || d.Cwd == "" && !paths.Rooted(program) {
		return ""
	}
	return from(d.Cwd, program)
}

// from joins without cleaning, which would change the meaning of ".." after a link.
func from(dir, path string) string {
	if paths.Rooted(path) {
		return path
	}
	for name := range strings.SplitSeq(filepath.ToSlash(path), "/") {
		if name != "" {
			dir = paths.Join(dir, name)
		}
	}
	return dir
}
