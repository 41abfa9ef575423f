package mcpconfig

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"github.com/beneath/beneath/internal/budget"
	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/mcpjson"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/scan"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/mcpconfig/internal/launcher"
	"github.com/beneath/beneath/trust"
)

// maxLookups bounds the paths that one definition can make us try.
const maxLookups = 20_000

// codeOf hashes the project's files that a server runs, as they are now. It also returns how they
// differ from the stored pin.
func (p *Policy) codeOf(s Server, stored trust.Manifest) (*trust.Manifest, []trust.Change, error) {
	if s.Transport != mcpjson.Stdio {
		return nil, nil, errors.New("it runs no code here")
	}
	d := s.definition()
	d.Env = maps.Clone(d.Env) // a token that is not set here changes no code
	maps.DeleteFunc(d.Env, func(name, _ string) bool { return !slices.Contains(launcher.Variables, name) })
	expanded, err := p.expand(d, s.Project)
	if err != nil {
		return nil, nil, err
	}
	d, err = mcpjson.ParseDefinition(s.Name, expanded).Anchored(mcpjson.Place{Project: s.Project})
	if err != nil {
		return nil, nil, err
	}
	op, err := gate.Begin(context.Background(), gate.Settings{Limits: budget.Defaults()})
	if err != nil {
		return nil, nil, err
	}
	defer op.End()
	c := &code{op: op, root: gate.Folder(s.Project), files: map[string]trust.File{}, walked: map[walked]bool{}}
	if err = launcher.Visit(d, s.Project, c); err != nil || c.Spent() {
		return nil, nil, cmp.Or(c.err, err)
	}
	now := trust.NewManifest(slices.Collect(maps.Values(c.files)))
	for _, pinned := range stored.Files {
		if _, hashed := c.files[pinned.Path]; !hashed {
			c.compareEnv(pinned)
		}
	}
	return &now, stored.Diff(trust.NewManifest(slices.Collect(maps.Values(c.files)))), nil
}

// compareEnv notes a file of a stored pin if it is a .env, which a new pin leaves out. It keeps no
// digest of one that has changed.
func (c *code) compareEnv(pinned trust.File) {
	route, err := c.op.Follow(c.root, c.root.Route, pinned.Path)
	if _, refused := c.view(c.root.Route).Grant(route); err != nil || !errors.Is(refused, problem.ErrEnv) {
		return
	}
	it, _ := c.op.Inspect(c.root, route) // if refused, it equals nothing
	if pinned.Digest != linkDigest(route.Real) && !c.op.Equals(it, gate.File(pinned)) {
		pinned.Digest = ""
	}
	c.files[pinned.Path] = pinned
}

// linkDigest stands for a file that is pinned only by where it is.
func linkDigest(target string) string { return digest.Of([]byte("a link to " + target)) }

// code is a [launcher.Project] that hashes through the gate. After its first error it does nothing.
type code struct {
	op      *gate.Op
	root    *gate.Root
	files   map[string]trust.File
	walked  map[walked]bool
	lookups int
	err     error
}

type walked struct {
	name string
	deep bool
}

// trace returns the route of a path that exists and that the project has a say in, and its name
// in a pin. A path that a link has led out of the project has no content to hash. It is then
// noted by where it leads, and ok is false.
func (c *code) trace(path string) (route paths.Route, name string, ok bool) {
	if c.lookups++; c.Spent() {
		return route, "", false
	}
	route, err := paths.Trace(path)
	for _, l := range route.Links {
		if rel, within := paths.Rel(c.root.Real, route.Name(l)); within && name == "" && paths.Within(c.root.Real, l.At) {
			name = filepath.Clean(rel)
		}
	}
	rel, inside := paths.Rel(c.root.Real, route.Real)
	if inside {
		name = cmp.Or(name, rel)
	}
	switch name = filepath.ToSlash(name); {
	case name == "":
	case err != nil && !paths.Absent(err):
		c.fail(name, paths.Cause(err))
	case err != nil:
	case !inside:
		c.note(name, trust.File{Digest: linkDigest(route.Real)})
	default:
		return route, name, true
	}
	return route, name, false
}

func (c *code) fail(name string, err error) {
	c.err = cmp.Or(c.err, fmt.Errorf("%q: %w", text.Clip(name), err))
}

func (c *code) note(name string, f trust.File) {
	if !utf8.ValidString(name) {
		c.fail(name, errors.New("its name is not UTF-8"))
	}
	f.Path = name
	if c.files[name] = f; len(c.files) > c.op.Files {
		c.err = cmp.Or(c.err, budget.Exceeded("its code", c.op.Files, "files"))
	}
}

func (c *code) view(top paths.Route) gate.View {
	return c.op.ViewFolder(c.root, top)
}

func (c *code) hash(name string, it gate.Item) {
	it, err := c.op.Stat(it)
	if err == nil {
		err = c.op.Afford([]gate.Item{it})
	}
	var sum gate.File
	if err == nil {
		sum, err = c.op.Sum(it, io.Discard)
	}
	if err != nil {
		c.fail(name, paths.Cause(err))
	}
	c.note(name, trust.File(sum))
}

func (c *code) Spent() bool {
	if c.lookups > maxLookups && c.err == nil {
		c.err = budget.Exceeded("its command line", maxLookups, "paths to try")
	}
	return c.err != nil
}

func (c *code) Kind(path string) (fs.FileMode, bool) {
	if c.lookups++; c.Spent() {
		return 0, false
	}
	route, err := paths.Trace(path)
	if err != nil {
		return 0, false
	}
	return route.Kind, true
}

func (c *code) AddFile(path string) {
	if route, name, ok := c.trace(path); ok && !route.Kind.IsDir() {
		if it, err := c.view(c.root.Route).Grant(route); err != nil {
			c.fail(name, err)
		} else {
			// Under its real name too, since that decides what it imports.
			rel, _ := paths.Rel(c.root.Real, route.Real)
			c.hash(name, it)
			c.hash(filepath.ToSlash(rel), it)
		}
	}
}

func (c *code) AddFolder(dir string, deep bool, takes func(string) bool) {
	route, name, ok := c.trace(dir)
	if !ok || !route.Kind.IsDir() || c.walked[walked{name, deep}] {
		return
	}
	c.walked[walked{name, deep}] = true
	listing, err := scan.Files(c.view(route.As(route.Real)), func(e scan.Entry) bool {
		if e.Kind.IsDir() {
			return !deep || path.Base(e.Name) == "node_modules"
		}
		return !takes(path.Base(e.Name))
	})
	if err != nil {
		c.fail(name, err)
		return
	}
	for _, f := range listing.Files {
		c.hash(path.Join(name, f.Name), f.Item)
	}
	for _, f := range listing.Refused {
		if errors.Is(f.Err, problem.ErrEnv) && len(f.Links) == 0 {
			continue
		}
		if !f.Err.Has(problem.Outside, problem.Dangling) {
			c.fail(path.Join(name, f.Name), f.Err)
		}
		c.note(path.Join(name, f.Name), trust.File{Digest: linkDigest(f.Err.Target)})
	}
}

func (c *code) Main(dir string) string {
	var manifest struct{ Main string }
	if route, _, ok := c.trace(paths.Join(dir, "package.json")); ok {
		// The file is hashed with its folder, where any failure is reported.
		it, _ := c.view(c.root.Route).Grant(route)
		raw, _, _ := c.op.ReadAll(it, mcpjson.MaxSize)
		raw, _ = text.Decode(raw)
		_ = json.Unmarshal(raw, &manifest)
	}
	return filepath.FromSlash(manifest.Main)
}
