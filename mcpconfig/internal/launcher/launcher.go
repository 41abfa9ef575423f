// Package launcher works out which files choose what a command line runs. It does no I/O of
// its own. It knows common launchers, and does not follow what a program imports. Where a word
// has two readings, it takes both.
package launcher

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/budget"
	"github.com/beneath/beneath/internal/mcpjson"
	"github.com/beneath/beneath/internal/paths"
)

// A Project is asked about absolute paths, which are not cleaned, and notes those that count.
// It passes over a path that is missing or is not the project's.
type Project interface {
	Kind(path string) (kind fs.FileMode, exists bool)
	AddFile(path string)
	AddFolder(path string, deep bool, takes func(name string) bool)
	// Main returns the file that a folder's package.json names as its program, or "".
	Main(dir string) string
	// Spent reports whether the project has stopped looking, at an error or a limit.
	Spent() bool
}

// maxFolders bounds the places from which a relative path is tried.
const maxFolders = 32

// Variables are those of a server's that [Visit] reads.
var Variables = []string{"PATH", "PYTHONPATH", "NODE_OPTIONS", "BASH_ENV", "LD_PRELOAD"}

// Visit tells p each file in program position, and each that steers a launcher. d is a stdio
// server, expanded and anchored, of the project at top.
func Visit(d mcpjson.Definition, top string, p Project) error {
	w := walk{Project: p, dirs: []string{d.Cwd}, top: top}
	for _, name := range Variables {
		w.variable(name, d.Env[name])
	}
	w.command(append([]string{d.Command}, d.Args...))
	return w.err
}

type walk struct {
	Project
	// dirs are where a relative path may start. None is ever dropped, since a change of folder
	// may fail, end with its subshell, or hold for settings only.
	dirs    []string
	path    []string // the server's own PATH
	top     string
	guessed bool // that the next launcher is one, and no mere argument
	err     error
}

// paths returns each reading of a name.
func (w *walk) paths(name string) (found []string) {
	switch {
	case w.Spent():
	case paths.Rooted(name):
		return []string{name}
	default:
		for _, dir := range w.dirs {
			found = append(found, paths.Join(dir, filepath.FromSlash(name)))
		}
	}
	return found
}

func (w *walk) enter(name string) {
	for _, dir := range w.paths(name) {
		switch kind, _ := w.Kind(dir); {
		case !kind.IsDir() || slices.Contains(w.dirs, dir):
		case len(w.dirs) == maxFolders:
			w.err = budget.Exceeded("its command line", maxFolders, "working directories")
		default:
			w.dirs = append(w.dirs, dir)
		}
	}
}

// upward calls f on each working directory, and on each folder above it.
func (w *walk) upward(f func(dir string)) {
	for _, dir := range w.paths(".") {
		for dir = filepath.Clean(dir); dir != ""; dir = paths.Parent(dir) {
			f(dir)
		}
	}
}

func (w *walk) variable(name, value string) {
	switch name {
	case "PATH":
		w.path = append(w.path, filepath.SplitList(value)...)
	case "PYTHONPATH":
		for _, dir := range filepath.SplitList(value) {
			w.enter(dir)
		}
	case "NODE_OPTIONS":
		for words := strings.Fields(strings.ReplaceAll(value, `"`, "")); len(words) > 0; {
			words, _ = w.option(launcher{options: nodeOptions}, words)
		}
	case "BASH_ENV", "LD_PRELOAD":
		w.load(value)
	}
}

// assigns visits a word such as NAME=VALUE, and reports whether it is one.
func (w *walk) assigns(word string) bool {
	name, value, _ := strings.Cut(word, "=")
	if !assignment.MatchString(word) {
		return false
	}
	w.variable(name, value)
	return true
}

// command visits a command and its arguments. A launcher may start another.
func (w *walk) command(words []string) {
	for len(words) > 0 && !w.Spent() {
		places := w.path
		if strings.ContainsAny(words[0], `/`+string(filepath.Separator)) {
			places = []string{""}
		}
		for _, dir := range places {
			name := words[0]
			if dir != "" {
				name = paths.Join(dir, name)
			}
			for _, file := range w.paths(name) {
				w.AddFile(file)
			}
		}
		l, known := lookup(words)
		if !known {
			words = w.nextLauncher(words[1:])
			continue
		}
		words = w.operands(l, words[1:])
		w.steering(l)
	}
}

// nextLauncher returns the words from the first launcher on. Programs that the table lacks often
// start one, as in "op run -- node srv.js".
func (w *walk) nextLauncher(words []string) []string {
	for i, word := range words {
		if l, known := lookup(words[i:]); known && l.kind != wrapper && commandName.MatchString(word) {
			w.guessed = true
			return words[i:]
		}
	}
	return nil
}

func (w *walk) steering(l launcher) {
	w.upward(func(dir string) {
		for _, name := range slices.Concat(l.files, shimFiles) {
			w.AddFile(filepath.Join(dir, filepath.FromSlash(name)))
		}
		// That folder comes first on PATH, and npx looks there for the package's name as typed.
		if l.kind == npmRunner {
			w.AddFolder(filepath.Join(dir, "node_modules", ".bin"), true, notDotenv)
		}
	})
}

// isDotenv matches the files that are private, and never hashed.
func isDotenv(name string) bool {
	return name == ".env" || strings.HasPrefix(name, ".env.") && !script.MatchString(name)
}

func notDotenv(name string) bool { return !isDotenv(name) }

// operands visits a launcher's arguments up to its program. If that is a command of its own, it
// returns the words from there on.
func (w *walk) operands(l launcher, words []string) []string {
	// The table lacks many options, so the word after one may be its value or the program.
	afterOption, passed := false, w.guessed
	w.guessed = false
	for len(words) > 0 && !w.Spent() {
		word, rest := object.ReplaceAllString(words[0], "$1"), words[1:]
		if strings.HasPrefix(word, "-") {
			words, afterOption = w.option(l, words)
			continue
		}
		mayBeValue := afterOption
		if afterOption = false; slices.Contains(l.verbs, word) || w.assigns(word) || l.kind == wrapper && duration.MatchString(word) {
			words = rest
			continue
		}
		if l.kind == wrapper {
			return words
		}
		if l.kind == npmRunner {
			w.npmPackage(word)
		}
		if l.bin != "" {
			w.upward(func(dir string) { w.AddFile(filepath.Join(dir, filepath.FromSlash(l.bin), filepath.Base(word))) })
		}
		var kind fs.FileMode
		var found bool
		if !passed || !mayBeValue || script.MatchString(word) {
			kind, found = w.program(word)
		}
		_, isLauncher := lookup(words)
		switch {
		case isLauncher:
			return words
		case found && path.Ext(word) == ".go" && len(rest) > 0 && path.Ext(rest[0]) == ".go": // go run takes several
		case found && !kind.IsDir() && (path.Ext(word) == "" || script.MatchString(word)), !mayBeValue:
			return w.arguments(l, rest, found && !kind.IsDir())
		}
		words, passed = rest, true
	}
	return nil
}

// arguments visits what follows the program, up to another launcher. Most of that is the program's
// data, which may change.
func (w *walk) arguments(l launcher, words []string, isOwnFile bool) (next []string) {
	next = w.nextLauncher(words)
	for i, word := range words[:len(words)-len(next)] {
		switch word = object.ReplaceAllString(word, "$1"); {
		case l.lateOptions && word == "--":
			return next
		case l.lateOptions && strings.HasPrefix(word, "-"):
			w.option(l, words[i:min(i+2, len(words))])
		case l.kind == interpreter && !isOwnFile && script.MatchString(word): // as in "uv run streamlit run app.py"
			w.program(word)
			return next
		}
	}
	return next
}
