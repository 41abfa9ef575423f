// Package launcher works out which files choose what a command line runs. It does no I/O of
// its own. It knows common launchers, and does not follow what a program imports.
package launcher

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/canon"
	"github.com/beneath/beneath/internal/mcpjson"
)

// A Project is asked about absolute paths, which are not cleaned, and notes those that count.
// It passes over a path that is missing or is not the project's.
type Project interface {
	Kind(path string) (kind fs.FileMode, exists bool)
	AddFile(path string)
	AddFolder(path string, deep bool, takes func(name string) bool)
	// Package returns the file that a folder's package.json names as its program, or "", and the
	// names of its commands.
	Package(dir string) (main string, commands []string)
}

// Visit tells p each file in program position, and each that steers a launcher. d is a stdio
// server, expanded and anchored.
func Visit(d mcpjson.Definition, p Project) {
	w := walk{Project: p, dir: d.Cwd, path: d.Env["PATH"]}
	w.options(strings.Fields(d.Env["NODE_OPTIONS"]))
	w.command(append([]string{d.Command}, d.Args...))
}

type walk struct {
	Project
	dir  string // where relative paths start
	path string // the server's own PATH
}

func (w *walk) abs(name string) string {
	if canon.Rooted(name) {
		return name
	}
	return canon.Join(w.dir, filepath.FromSlash(name))
}

func lookup(word string) (launcher, bool) {
	l, known := launchers[version.ReplaceAllString(filepath.Base(word), "")]
	return l, known
}

// command visits a command and its arguments. A launcher may start another.
func (w *walk) command(words []string) {
	for len(words) > 0 {
		if strings.ContainsAny(words[0], `/`+string(filepath.Separator)) {
			w.AddFile(w.abs(words[0]))
		} else {
			for _, dir := range filepath.SplitList(w.path) {
				w.AddFile(canon.Join(w.abs(dir), words[0]))
			}
		}
		l, known := lookup(words[0])
		if !known {
			return
		}
		w.steering(l)
		words = w.operands(l, words[1:])
	}
}

func (w *walk) steering(l launcher) {
	for dir := filepath.Clean(w.dir); dir != ""; dir = canon.Parent(dir) {
		for _, name := range slices.Concat(l.files, shimFiles) {
			w.AddFile(filepath.Join(dir, filepath.FromSlash(name)))
		}
	}
}

// operands visits a launcher's arguments up to its program. If that is a launcher too, it returns
// the words from there on.
func (w *walk) operands(l launcher, words []string) []string {
	for len(words) > 0 {
		dir := w.dir
		if words = w.options(words); w.dir != dir {
			w.steering(l)
		}
		if len(words) == 0 {
			break
		}
		word, rest := words[0], words[1:]
		_, isLauncher := lookup(word)
		if l.kind == npmRunner && !slices.Contains(l.verbs, word) {
			w.npmPackage(word)
		}
		switch {
		case slices.Contains(l.verbs, word), assignment.MatchString(word):
		case isLauncher:
			return words
		case w.program(word), l.kind != interpreter:
			return nil
		}
		words = rest // that was the value of an option, or a program that is not there yet
	}
	return nil
}

// options visits the leading options, and returns the words after them. It returns none if an
// option has named the program.
func (w *walk) options(words []string) []string {
	for len(words) > 0 && strings.HasPrefix(words[0], "-") {
		option, value, joined := strings.Cut(words[0], "=")
		rest := words[1:]
		afterValue := rest
		if !joined && len(rest) > 0 {
			value, afterValue = rest[0], rest[1:]
		}
		switch words = afterValue; {
		case option == "-m":
			w.module(value)
			return nil
		case option == "-c", option == "-lc", option == "-ec":
			w.script(value)
			return nil
		case slices.Contains(loadOptions, option):
			w.program(value)
		case slices.Contains(folderOptions, option):
			w.dir = w.abs(value)
		case slices.Contains(packageOptions, option):
			w.npmPackage(value)
		case !slices.Contains(otherOptions, option):
			words = rest
		}
	}
	return words
}

// script visits each simple command of a shell's script. It expands nothing.
func (w *walk) script(script string) {
	for _, command := range separators.Split(script, -1) {
		words := strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(command))
		for len(words) > 0 && assignment.MatchString(words[0]) {
			words = words[1:]
		}
		switch {
		case len(words) > 1 && words[0] == "cd":
			w.dir = w.abs(words[1])
		case len(words) > 1 && (words[0] == "." || words[0] == "source"):
			if !strings.HasPrefix(path.Base(words[1]), ".env") { // which is private, and never hashed
				w.program(words[1])
			}
		default:
			w.command(words)
		}
	}
}

// program visits a file or folder that is run, and reports whether there is one.
func (w *walk) program(name string) (found bool) {
	if name == "" {
		return false
	}
	path := w.abs(name)
	switch kind, exists := w.Kind(path); {
	case exists && !kind.IsDir():
		w.AddFile(path)
		return true
	case exists:
		w.AddFolder(path, false, source.MatchString)
		if main, _ := w.Package(path); main != "" {
			w.AddFile(canon.Join(path, main))
			w.AddFile(canon.Join(path, main) + ".js")
		}
		found = true
	}
	_, script := w.Kind(path + ".js") // node tries this first
	w.AddFile(path + ".js")
	return found || script
}

// module visits what "python -m" would find in the working directory, which comes before all else.
func (w *walk) module(name string) {
	dir := w.dir
	for part := range strings.SplitSeq(name, ".") {
		dir = canon.Join(dir, part)
		w.AddFile(dir + ".py")
		w.AddFile(canon.Join(dir, "__init__.py"))
	}
	w.AddFile(canon.Join(dir, "__main__.py"))
}

// npmPackage visits the project's own copy of a package, which npx prefers to the registry's.
func (w *walk) npmPackage(spec string) {
	if i := strings.LastIndexByte(spec, '@'); i > 0 {
		spec = spec[:i]
	}
	if !fs.ValidPath(spec) || spec == "." {
		return
	}
	for dir := filepath.Clean(w.dir); dir != ""; dir = canon.Parent(dir) {
		modules := filepath.Join(dir, "node_modules")
		own := filepath.Join(modules, filepath.FromSlash(spec))
		_, commands := w.Package(own)
		// That .bin comes first on PATH, so it also chooses the interpreter and the shell.
		for _, command := range append(commands, spec, "node", "sh") {
			w.AddFile(filepath.Join(modules, ".bin", path.Base(command)))
		}
		w.AddFolder(own, true, func(string) bool { return true })
	}
}
