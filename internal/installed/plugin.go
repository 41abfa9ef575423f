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

// A Plugin is a folder and its fence. The fence comes from the user's files alone.
type Plugin struct {
	Resolved, Fence string
	InPlace         bool

	dir       string
	inProject bool
}

// maxRoots is how many folders of skills one plugin may name.
const maxRoots = 1000

var (
	errOutside = errors.New("lies outside the folder that was installed")
	errTooWide = errors.New("is home or a parent of home, and so no plugin")
)

// Copied returns a plugin that the client has copied to dir. That copy is its fence. A record
// that leads out of the client's folder, as a developer's link does, names no copy. Nor is it a
// mere copy once the user works in it.
func (r *Reader) Copied(dir string) (Plugin, bool) {
	resolved, ok := r.folder(dir)
	if own, _ := paths.Resolve(r.Own); ok && (!paths.Within(own, resolved) || spelling.Within(resolved, r.Project)) {
		return r.InPlace(dir, ".")
	}
	return Plugin{dir: filepath.Clean(dir), Resolved: resolved, Fence: resolved}, ok
}

// InPlace returns the plugin at rel in a folder that the user named and that someone else may
// keep changing, such as a clone of a marketplace. It is fenced as --root would be, or else by
// that folder.
func (r *Reader) InPlace(named, rel string) (p Plugin, ok bool) {
	top, ok := r.folder(named)
	if !ok {
		return p, false
	}
	fence, inProject := gate.FenceOf(named, r.Project, r.Home)
	p = Plugin{Fence: cmp.Or(fence, top), InPlace: true, inProject: inProject}
	if p.dir, ok = r.below(named, rel); ok {
		p.Resolved, ok = r.folder(p.dir)
	}
	if ok && !paths.Within(p.Fence, p.Resolved) {
		ok = r.Check(p.dir, errOutside)
	}
	return p, ok
}

// folder resolves a path that is to be, or to lie in, a fence.
func (r *Reader) folder(dir string) (string, bool) {
	if !filepath.IsAbs(dir) {
		return "", r.Check(r.Own, text.Errorf("names the plugin folder %q, which is not an absolute path", dir))
	}
	resolved, err := paths.Resolve(dir)
	if err == nil && state.ExposesHome(resolved, r.Home) {
		err = errTooWide
	}
	return resolved, r.Check(dir, err)
}

// below joins a path from someone else's file, if it does not climb out of dir.
func (r *Reader) below(dir, rel string) (string, bool) {
	if local := filepath.FromSlash(cmp.Or(rel, ".")); filepath.IsLocal(local) {
		return filepath.Join(dir, local), true
	}
	return "", r.Check(dir, text.Errorf("names %q, which is not a path within it", rel))
}

// A Manifest is the part of a plugin's description that bears on skills.
type Manifest struct {
	Name   string
	Skills StringList

	Schema         string `json:"$schema"`
	DefaultEnabled *bool
}

// Manifest reads the first of the named files that the plugin has.
func (r *Reader) Manifest(p Plugin, names ...string) (m Manifest, found bool) {
	for _, name := range names {
		if path := filepath.Join(p.Resolved, filepath.FromSlash(name)); Exists(path) {
			return FencedJSON[Manifest](r, p.Fence, path)
		}
	}
	return m, false
}

// Exists is a hint, which only chooses between names.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// IsPlainName reports whether name is short, and has only letters, digits and "_.-".
func IsPlainName(name string) bool {
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !strings.ContainsRune("_.-", r)
	}
	return name != "" && utf8.RuneCountInString(name) <= 64 && !strings.ContainsFunc(name, odd)
}

// Namespace returns the name that the plugin gives itself, or else the one that it was installed
// under. The manifest of a plugin in place is under no approval or pin, so its words do not count.
func (p Plugin) Namespace(m Manifest, installedAs string) string {
	if !p.InPlace && IsPlainName(m.Name) {
		return m.Name
	}
	return cmp.Or(text.DropHidden(installedAs), "plugin")
}

// Add makes a root of each of the plugin's folders.
func (r *Reader) Add(p Plugin, namespace string, folders []string) {
	r.Whole = append(r.Whole, p)
	if len(folders) > maxRoots {
		r.Check(p.dir, fmt.Errorf("names more than %d folders of skills", maxRoots))
		return
	}
	first := len(r.Plugins)
	for _, rel := range folders {
		dir, ok := r.below(p.dir, rel)
		root := Root{Dir: dir, Fence: p.Fence, Namespace: namespace, InPlace: p.InPlace, InProject: p.inProject, Whole: dir == p.dir}
		if ok && !slices.Contains(r.Plugins[first:], root) {
			r.Plugins = append(r.Plugins, root)
		}
	}
}

// SplitID returns the two parts of "plugin@marketplace".
func SplitID(id string) (name, marketplace string) {
	if i := strings.LastIndexByte(id, '@'); i >= 0 {
		return id[:i], id[i+1:]
	}
	return id, ""
}
