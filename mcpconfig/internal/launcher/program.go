package launcher

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/paths"
)

// program visits a file or folder that is run, and reports whether there is one.
func (w *walk) program(name string) (kind fs.FileMode, found bool) {
	if name == "" || isDotenv(filepath.Base(name)) {
		return 0, false
	}
	for _, path := range w.paths(name) {
		is, exists := w.Kind(path)
		if exists && !is.IsDir() {
			w.AddFile(path)
			kind, found = is, true
			continue
		}
		if exists {
			w.AddFolder(path, false, source.MatchString)
			if main := w.Main(path); main != "" {
				for _, end := range []string{"", ".js", filepath.FromSlash("/index.js")} {
					w.AddFile(paths.Join(path, main) + end)
				}
			}
			kind, found = is, true
		}
		for _, guess := range []string{path + ".js", path + ".ts"} { // which node and its kin try first
			if is, exists := w.Kind(guess); exists {
				w.AddFile(guess)
				kind, found = is, true
			}
		}
	}
	return kind, found
}

// load visits a package, as in "-r dotenv/config", or a list of files and folders, such as Java's class path.
func (w *walk) load(list string) {
	for _, name := range filepath.SplitList(list) {
		w.program(strings.TrimSuffix(name, "*"))
		w.npmPackage(packageName.FindString(name))
	}
}

// module visits what "python -m" would find in the project, which comes before all else.
func (w *walk) module(name string) {
	for _, dir := range slices.Concat(w.paths("."), w.paths("src")) {
		for part := range strings.SplitSeq(name, ".") {
			if dir = paths.Join(dir, part); w.Spent() {
				return
			}
			w.AddFile(dir + ".py")
			w.AddFile(paths.Join(dir, "__init__.py"))
		}
		w.AddFile(paths.Join(dir, "__main__.py"))
	}
}

// npmPackage visits the project's own copy of a package, which npx prefers to the registry's.
func (w *walk) npmPackage(spec string) {
	if i := strings.LastIndexByte(spec, '@'); i > 0 {
		spec = spec[:i]
	}
	if fs.ValidPath(spec) && spec != "." {
		w.upward(func(dir string) {
			w.AddFolder(filepath.Join(dir, "node_modules", filepath.FromSlash(spec)), true, notDotenv)
		})
	}
}
