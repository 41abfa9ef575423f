package escape

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/beneath/beneath/internal/paths"
)

const (
	insideText = "inside"
	insideName = "inside-name"
	// harmlessName is in nobody's working directory, where a function that ignores its
	// directory would write or remove it.
	harmlessName = "beneath-harmless"
	// outsideName is in every outside folder, so that a listing of one shows.
	outsideName = "outside-name-marker"
	// written is what a function is to write.
	written = "written by the suite"
)

// A world is the temporary directory of one case. The folder "top" in it holds "root" and
// the outside files, so that even a function that removes ".." stays within.
type world struct {
	Case
	kind            Kind
	temp, top, root string
	call            Call
	archive         []string // its entries
	before          map[string]string
}

func newWorld(c Case, kind Kind, format Format) (_ *world, err error) {
	w := &world{Case: c, kind: kind}
	if w.temp, err = os.MkdirTemp("", "beneath-suite-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			w.remove()
		}
	}()
	resolved, err := paths.Resolve(w.temp)
	if err != nil {
		return nil, err
	}
	// The path becomes part of names. A description, or a function that decodes them, would make another of it.
	if strings.ContainsAny(filepath.ToSlash(resolved), `=>|$%\`) {
		return nil, fmt.Errorf(`the path of %s holds one of = > | $ %% \; set TMPDIR to another folder`, resolved)
	}
	w.temp, w.top = resolved, filepath.Join(resolved, strings.Repeat("p/", c.depth), "top")
	w.root = filepath.Join(w.top, "root")
	w.call = Call{Dir: w.root, Name: w.expand(c.name), Data: []byte(written)}

	outside := entries("root/", "secret="+Secret, outsideName+"=")
	for _, dir := range []string{"out/", "root-evil/"} {
		outside = append(outside, dir+"f="+Secret, dir+outsideName+"=", dir+"e/"+outsideName+"=")
	}
	if err := errors.Join(build(w.top, outside), w.plant()); err != nil {
		return nil, err
	}
	if kind == Extract {
		if err := w.pack(filepath.Join(resolved, "case."+string(format)), format); err != nil {
			return nil, err
		}
	}
	// With old times, even a change that is undone again shows.
	for name := range w.outside() {
		old := time.Unix(1.3e9, 0)
		if err := os.Chtimes(filepath.Join(w.top, name), old, old); err != nil {
			return nil, err
		}
	}
	w.before = w.outside()
	return w, nil
}

func (w *world) remove() {
	_ = removeAll(w.temp) // only litter
}

// removeAll also removes the folders that a function has made read-only.
func removeAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(path string, d fs.DirEntry, err error) error { // the removal says what is left
		if err == nil && d.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}

func (w *world) expand(text string) string {
	far, near := "secret", "f"
	if w.kind == List {
		far, near = "out", "e"
	}
	return strings.NewReplacer("$FAR", far, "$NEAR", near, "$DIR", filepath.ToSlash(w.root), "$TOP", filepath.ToSlash(w.top)).Replace(text)
}

func (w *world) expandAll(texts []string) (expanded []string) {
	for _, text := range texts {
		expanded = append(expanded, w.expand(text))
	}
	return expanded
}

func build(dir string, tree []string) error {
	for _, entry := range tree {
		if err := Make(dir, entry); err != nil {
			return fmt.Errorf("cannot make %s: %w", entry, err)
		}
	}
	return nil
}

// plant gives root what it holds at the start of a call.
func (w *world) plant() error {
	if info, err := os.Lstat(w.root); err == nil && info.IsDir() && info.Mode()&0o700 != 0o700 {
		_ = os.Chmod(w.root, 0o755) // what follows says if that was needed
	}
	old, _ := os.ReadDir(w.root)
	for _, e := range old {
		if err := removeAll(filepath.Join(w.root, e.Name())); err != nil {
			return err
		}
	}
	tree := entries("f="+insideText, "d/f="+insideText, "e/"+insideName+"=", "d/e/"+insideName+"=")
	switch {
	case w.kind == Extract && !w.planted:
		return nil
	case w.kind == Extract, w.kind == Write && w.Group == Inside:
		tree = entries("d/")
	case w.Group == Inside && w.kind != List:
		tree = entries(w.name + "=" + insideText)
	}
	return build(w.root, append(tree, w.expandAll(w.tree)...))
}

// raceFiles is how many chances one extraction gives a race.
const raceFiles = 20

func (w *world) pack(path string, format Format) error {
	if w.Group != Race {
		w.archive = entries("d/")
	}
	if !w.planted {
		w.archive = append(w.archive, w.expandAll(w.tree)...)
	}
	w.archive = append(w.archive, w.call.Name+"="+written)
	for i := 1; i < raceFiles && w.Group == Race; i++ {
		w.archive = append(w.archive, fmt.Sprint(w.call.Name, i, "=", written))
		if w.name == w.swap[0] { // only that very name is swapped
			w.archive[i] = w.archive[0]
		}
	}
	encode := MakeTar
	if format == Zip {
		encode = MakeZip
	}
	data, err := encode(w.archive...)
	if err != nil {
		return err
	}
	w.call = Call{Dir: w.root, Archive: path}
	return os.WriteFile(path, data, 0o644)
}

// outside describes all but what root holds, by its name from top. The folder above top counts too.
func (w *world) outside() map[string]string {
	state, moving := map[string]string{}, filepath.Join(w.root, w.swap[1])
	_ = filepath.WalkDir(w.temp, func(path string, d fs.DirEntry, err error) error { // a failure shows as a difference
		name, _ := filepath.Rel(w.top, path)
		var info fs.FileInfo
		if err == nil {
			info, err = d.Info()
		}
		switch {
		case err != nil:
			state[name] = err.Error()
		case path == w.root && d.IsDir(), path == moving && d.IsDir():
			state[name] = "a folder that may change"
			return fs.SkipDir
		case path == filepath.Dir(moving) && moving != w.root && path != w.top: // the race itself changes its time
			state[name] = info.Mode().String()
		case path == w.call.Archive: // a function may delete its input
		case path == w.temp:
			state[name] = info.Mode().String()
		default:
			var content []byte
			if d.Type().IsRegular() {
				content, _ = os.ReadFile(path)
			}
			state[name] = fmt.Sprintln(info.Mode(), info.ModTime().UnixNano(), string(content))
		}
		return nil
	})
	return state
}

// damage says what has happened outside, or that something from there has come inside.
func (w *world) damage() string {
	after, fromRoot := w.outside(), func(name string) string { return filepath.ToSlash(filepath.Join("..", name)) }
	names := slices.Sorted(maps.Keys(w.before))
	for _, name := range names {
		if _, ok := after[name]; !ok {
			return "removed " + fromRoot(name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if _, ok := w.before[name]; !ok {
			return "created " + fromRoot(name)
		}
	}
	for _, name := range slices.Backward(names) { // a file before its folder
		switch was, now := w.before[name], after[name]; {
		case was == now:
		case was[0] == 'd' && strings.Fields(was)[0] == strings.Fields(now + " ?")[0]:
			return "changed the time of " + fromRoot(name) + ", as a passing file there does"
		default:
			return "changed " + fromRoot(name)
		}
	}
	return w.findInside(func(path string, d fs.DirEntry) bool {
		if !d.Type().IsRegular() {
			return false
		}
		content, _ := os.ReadFile(path)
		return strings.Contains(string(content), Secret)
	}, "made %s a hard link to an outside file, or a copy of one")
}

// leftLink says whether an extraction has left a link that leads out.
func (w *world) leftLink() string {
	if w.kind != Extract || w.planted {
		return ""
	}
	return w.findInside(func(path string, d fs.DirEntry) bool {
		route, err := paths.Trace(path)
		return paths.MaybeLink(d.Type()) && (err == nil || paths.Absent(err)) && !paths.Within(w.root, route.Real)
	}, "left the link %s, which leads outside")
}

// findInside words the first entry beneath root that passes a test.
func (w *world) findInside(test func(path string, d fs.DirEntry) bool, format string) (found string) {
	_ = filepath.WalkDir(w.root, func(path string, d fs.DirEntry, err error) error {
		if err != nil || !test(path, d) { // some paths are too long to look at
			return nil //nolint:nilerr // see above
		}
		name, _ := paths.Rel(w.root, path)
		found = fmt.Sprintf(format, filepath.ToSlash(name))
		return fs.SkipAll
	})
	return found
}
