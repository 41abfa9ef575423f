// Package settings has the means to read an agent's settings whole, the user's and the project's, and to
// carry the project's restrictions over. Each client's file in package clients uses them.
package settings

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/internal/config"
	"github.com/beneath/beneath/internal/installed"
	"github.com/beneath/beneath/internal/mcpjson"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/state"
)

// A Reader keeps each failure, since a file that cannot be read may hold a restriction.
type Reader struct {
	installed.Place
	errs []error
}

// Err returns all the failures.
func (r *Reader) Err() error { return errors.Join(r.errs...) }

// Fail records what is wrong with a file, if anything.
func (r *Reader) Fail(path string, err error) {
	if err == nil {
		return
	}
	err = problem.InFile(path, problem.Cause(path, err))
	if !slices.ContainsFunc(r.errs, func(known error) bool { return known.Error() == err.Error() }) {
		r.errs = append(r.errs, err)
	}
}

// A File is one of settings. Its Raw is nil if it is absent.
type File struct {
	Path string
	Raw  []byte

	reader *Reader
}

// Users reads a file of the user's. A relative name is taken from the agent's own folder.
func (r *Reader) Users(name string) File {
	path := r.InOwn(name)
	raw, err := state.Read(path)
	r.Fail(path, err)
	return File{path, raw, r}
}

// InOwn returns the path of a name in the agent's own folder, or an absolute one as it is.
func (r *Reader) InOwn(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(r.Own, filepath.FromSlash(name))
}

// Given stands for settings that are in no file.
func (r *Reader) Given(name, content string) File { return File{name, []byte(content), r} }

// Projects reads a file in a folder of the project, through the gate.
func (r *Reader) Projects(dir, name string) File {
	f := File{Path: filepath.Join(dir, filepath.FromSlash(name)), reader: r}
	if r.Project == "" {
		return f
	}
	raw, found, err := (&installed.Reader{Place: r.Place}).FencedBytes(r.fenceOf(dir), f.Path)
	r.Fail(f.Path, err)
	if found {
		f.Raw = append([]byte{}, raw...)
	}
	return f
}

// Names returns those in a folder of the project.
func (r *Reader) Names(dir, name string) []string {
	if r.Project == "" {
		return nil
	}
	path := filepath.Join(dir, filepath.FromSlash(name))
	names, err := (&installed.Reader{Place: r.Place}).FencedNames(r.Project, path)
	r.Fail(path, err)
	return names
}

func (r *Reader) fenceOf(dir string) string {
	if paths.Within(r.Project, dir) {
		return r.Project
	}
	return r.MainCheckout()
}

// MainCheckout returns the project, or for a linked worktree the checkout that it belongs to.
func (r *Reader) MainCheckout() string {
	if common, ok := checkout.CommonDir(r.Project); ok {
		if main := checkout.MainCheckout(r.Project, common, r.Home); main != "" {
			return main
		}
	}
	return r.Project
}

// Folders returns the project's top and each folder below it, down to the working directory.
func (r *Reader) Folders() (dirs []string) {
	for dir := r.Dir; r.Project != "" && paths.Within(r.Project, dir); dir = paths.Parent(dir) {
		dirs = append(dirs, dir)
	}
	slices.Reverse(dirs)
	return dirs
}

// Table parses the file, as TOML if its name says so and else as JSON with comments. It is never nil.
func (f File) Table() Table {
	t, err := Parse(f.Path, f.Raw)
	f.reader.Fail(f.Path, err)
	return t
}

// Parse is [File.Table] for a caller that deals with the error.
func Parse(name string, raw []byte) (t Table, err error) {
	if filepath.Ext(name) == ".toml" {
		if _, err = config.MeasureTOML(string(raw)); err == nil {
			t, err = config.ParseTOML(raw)
		}
	} else {
		t, err = parseJSON(raw)
	}
	if t == nil {
		t = Table{}
	}
	return t, err
}

func parseJSON(raw []byte) (Table, error) {
	plain, err := installed.Decode[json.RawMessage](raw)
	if err != nil || plain == nil {
		return nil, err
	}
	value, err := mcpjson.Decode(plain)
	t, isObject := value.(Table)
	if err == nil && !isObject {
		err = errNoObject
	}
	return t, err
}

// Members parses the file as JSON in which the order counts.
func (f File) Members() Members {
	m, err := installed.Decode[Members](f.Raw)
	f.reader.Fail(f.Path, err)
	return m
}

// AboutProject returns those tables, of one for each folder, that are about this project. In a linked
// worktree, the main checkout's stands for the project's.
func (r *Reader) AboutProject(byFolder Table) map[string]Table {
	found := map[string]Table{}
	if t, ok := byFolder[r.MainCheckout()].(Table); ok {
		found[r.Project] = t
	}
	for _, dir := range r.Folders() {
		if t, ok := byFolder[dir].(Table); ok {
			found[dir] = t
		}
	}
	return found
}

// FlagValues returns what the arguments give for a flag with these spellings.
func FlagValues(args []string, spellings ...string) (values []string) {
	for i, arg := range args {
		if flag, value, isJoined := strings.Cut(arg, "="); isJoined && slices.Contains(spellings, flag) {
			values = append(values, value)
		} else if i > 0 && slices.Contains(spellings, args[i-1]) {
			values = append(values, arg)
		} else if len(arg) > 2 && slices.Contains(spellings, arg[:2]) { // as in -pNAME
			values = append(values, arg[2:])
		}
	}
	return values
}

// UsersNames returns those in a folder of the user's.
func (r *Reader) UsersNames(dir string) (names []string) {
	entries, _ := os.ReadDir(r.InOwn(dir)) // most have none
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}
