package installed

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/internal/text"
)

// A Root is a folder of a plugin's skills.
type Root struct {
	Dir       string
	Fence     string // canonical
	Namespace string
	InPlace   bool // its fence is that of a path that the user typed, and the rest of Dir is its author's choice
	InProject bool
	Whole     bool // Dir is the plugin's own folder

	// The project's settings differ from the user's. Those of a gated project do not count.
	OnByProject, OffByProject bool
}

// A plugin is a folder and its fence. The fence comes from the user's files alone.
type plugin struct {
	dir, resolved, fence string
	inPlace, inProject   bool
}

// maxRoots is how many folders of skills one plugin may name.
const maxRoots = 1000

var (
	errOutside = errors.New("lies outside the folder that was installed")
	errTooWide = errors.New("is home or a parent of home, and so no plugin")
)

// copied returns a plugin that the client has copied to dir. That copy is its fence. A record
// that leads out of the client's folder, as a developer's link does, names no copy. Nor is it a
// mere copy once the user works in it.
func (r *reader) copied(dir string) (plugin, bool) {
	resolved, ok := r.folder(dir)
	if own, _ := paths.Resolve(r.Own); ok && (!paths.Within(own, resolved) || spelling.Within(resolved, r.Project)) {
		return r.inPlace(dir, ".")
	}
	return plugin{dir: filepath.Clean(dir), resolved: resolved, fence: resolved}, ok
}

// inPlace returns the plugin at rel in a folder that the user named and that someone else may
// keep changing, such as a clone of a marketplace. It is fenced as --root would be, or else by
// that folder.
func (r *reader) inPlace(named, rel string) (p plugin, ok bool) {
	top, ok := r.folder(named)
	if !ok {
		return p, false
	}
	fence, inProject := gate.FenceOf(named, r.Project, r.Home)
	p = plugin{fence: cmp.Or(fence, top), inPlace: true, inProject: inProject}
	if p.dir, ok = r.below(named, rel); ok {
		p.resolved, ok = r.folder(p.dir)
	}
	if ok && !paths.Within(p.fence, p.resolved) {
		ok = r.check(p.dir, errOutside)
	}
	return p, ok
}

// folder resolves a path that is to be, or to lie in, a fence.
func (r *reader) folder(dir string) (string, bool) {
	if !filepath.IsAbs(dir) {
		return "", r.check(r.Own, text.Errorf("names the plugin folder %q, which is not an absolute path", dir))
	}
	resolved, err := paths.Resolve(dir)
	if err == nil && state.ExposesHome(resolved, r.Home) {
		err = errTooWide
	}
	return resolved, r.check(dir, err)
}

// below joins a path from someone else's file, if it does not climb out of dir.
func (r *reader) below(dir, rel string) (string, bool) {
	if local := filepath.FromSlash(cmp.Or(rel, ".")); filepath.IsLocal(local) {
		return filepath.Join(dir, local), true
	}
	return "", r.check(dir, text.Errorf("names %q, which is not a path within it", rel))
}

// A manifest is the part of a plugin's description that bears on skills.
type manifest struct {
	Name   string
	Skills stringList
}

// manifest reads the first of the named files that the plugin has.
func (r *reader) manifest(p plugin, names ...string) (m manifest, found bool) {
	for _, name := range names {
		if path := filepath.Join(p.resolved, filepath.FromSlash(name)); exists(path) {
			return fencedJSON[manifest](r, p.fence, path)
		}
	}
	return m, false
}

// exists is a hint, which only chooses between names.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isPlainName(name string) bool {
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !strings.ContainsRune("_.-", r)
	}
	return name != "" && utf8.RuneCountInString(name) <= 64 && !strings.ContainsFunc(name, odd)
}

// namespace returns the name that the plugin gives itself, or else the one that it was installed
// under. The manifest of a plugin in place is under no approval or pin, so its words do not count.
func (p plugin) namespace(m manifest, installedAs string) string {
	if !p.inPlace && isPlainName(m.Name) {
		return m.Name
	}
	return cmp.Or(text.DropHidden(installedAs), "plugin")
}

// add makes a root of each of the plugin's folders.
func (r *reader) add(p plugin, namespace string, folders []string) {
	if len(folders) > maxRoots {
		r.check(p.dir, fmt.Errorf("names more than %d folders of skills", maxRoots))
		return
	}
	first := len(r.Plugins)
	for _, rel := range folders {
		dir, ok := r.below(p.dir, rel)
		root := Root{Dir: dir, Fence: p.fence, Namespace: namespace, InPlace: p.inPlace, InProject: p.inProject, Whole: dir == p.dir}
		if ok && !slices.Contains(r.Plugins[first:], root) {
			r.Plugins = append(r.Plugins, root)
		}
	}
}

// splitID returns the two parts of "plugin@marketplace".
func splitID(id string) (name, marketplace string) {
	if i := strings.LastIndexByte(id, '@'); i >= 0 {
		return id[:i], id[i+1:]
	}
	return id, ""
}
