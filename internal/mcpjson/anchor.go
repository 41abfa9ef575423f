package mcpjson

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/canon"
)

// IsRelative reports whether a command is a path that depends on the working directory. A
// bare name is looked up in PATH instead.
func IsRelative(command string) bool {
	return strings.ContainsAny(command, "/"+string(os.PathSeparator)) && !canon.Rooted(command)
}

// RelativeArgs returns the arguments that look like relative paths: those with a leading "./"
// or "../", those that are only dots, and those that end like a script. "--flag=" may come first.
func (d Definition) RelativeArgs() []string {
	return slices.DeleteFunc(slices.Clone(d.Args), func(arg string) bool { return !relativeArg.MatchString(arg) })
}

var relativeArg = regexp.MustCompile(`^(--?[\w-]+=)?(\.\.?([/\\].*)?|[\w.][\w./\\-]*\.([cm]?[jt]s|py|sh|rb|php|jar|dll))$`)

// A Place is where a server was defined.
type Place struct {
	Project  string // the top, for a project's server
	UserFile string // or else the user's file
}

// Anchored returns a stdio server with its Cwd, and a relative Command, made absolute. Both then
// mean what they would to a host that was started in the project's top, or beside the user's file.
// Only a server of the user's that names no Cwd is left without one.
func (d Definition) Anchored(at Place) (Definition, error) {
	base := cmp.Or(at.Project, filepath.Dir(at.UserFile))
	switch {
	case !filepath.IsAbs(base):
		return d, errors.New("it does not say where it was defined")
	case strings.Contains(d.Cwd, "${"):
		return d, errCwdReference
	// Without a shell, "~" is a folder like any other, and a repository can have one.
	case canon.ExpandHome(d.Command, base) != d.Command:
		return d, errors.New(`its command starts with "~", which is not expanded; write ${HOME}`)
	case canon.ExpandHome(d.Cwd, base) != d.Cwd:
		return d, errors.New(`its "cwd" starts with "~", which is not expanded; write the whole path`)
	}
	dir := from(base, d.Cwd)
	if IsRelative(d.Command) {
		d.Command = from(dir, d.Command)
	}
	if at.Project != "" || d.Cwd != "" {
		d.Cwd = dir
	}
	return d, nil
}

// from joins without cleaning, which would change the meaning of ".." after a link.
func from(dir, path string) string {
	if canon.Rooted(path) {
		return path
	}
	for name := range strings.SplitSeq(filepath.ToSlash(path), "/") {
		if name != "" {
			dir = canon.Join(dir, name)
		}
	}
	return dir
}
