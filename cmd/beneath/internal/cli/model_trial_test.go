//go:build !wasip1

package cli

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/beneath/beneath/cmd/beneath/internal/model"
	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/securefs"
	"github.com/beneath/beneath/skills"
	"github.com/beneath/beneath/trust"
)

// needModelVolume skips t where the temporary directory does not behave like a
// model.Tree.
func needModelVolume(t testing.TB) {
	if runtime.GOOS == "windows" {
		t.Skip("the model has Unix paths and links")
	}
	dir := fstest.Tree(t, "a/", "link -> a")
	if _, err := os.Lstat(filepath.Join(dir, "A")); err == nil {
		t.Skip("the model tells letter cases apart, and the temporary volume does not")
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			t.Skipf("the temporary directory lies in the checkout %s, which the model knows nothing of", dir)
		}
	}
}

// A trial is one world on disk, with what the model says of it.
type trial struct {
	t        *testing.T
	world    model.World
	policy   *model.Policy
	found    []model.Skill
	offered  []model.Skill // those that win their names
	withheld []string
	leeways  map[race]leeway

	scratch string // holds top, and what is no part of the world
	top     string // stands for the model's "/"
	opts    skills.Options

	seen   sightings
	faults []fault
}

// A fault is a disagreement between the product and the model.
type fault struct{ kind, message string }

func (tr *trial) faultf(format string, args ...any) {
	message := strings.ReplaceAll(fmt.Sprintf(format, args...), tr.top, "")
	tr.faults = append(tr.faults, fault{format, message})
}

// newTrial builds w, and makes its home and working directory the process's.
func newTrial(t *testing.T, w model.World, seen sightings) *trial {
	tr := &trial{t: t, world: w, policy: w.Policy(), scratch: fstest.Dir(t), seen: seen, leeways: map[race]leeway{}}
	tr.top, tr.found = filepath.Join(tr.scratch, "top"), tr.policy.Search()
	tr.offered, tr.withheld = model.Catalog(tr.found), tr.policy.Withheld()
	tr.sawIf(slices.ContainsFunc(tr.withheld, freshName.MatchString), sawWithheld)
	for _, p := range w.Tree.Paths() {
		tr.make(p, w.Tree[p])
	}
	t.Setenv("HOME", tr.onDisk(model.Home))
	t.Setenv("DEEPAGENTS_CODE_EXTRA_SKILLS_DIRS", strings.Join(tr.allOnDisk(w.Extra), string(filepath.ListSeparator)))
	t.Chdir(tr.onDisk(w.Cwd))
	store := tr.writeStore()
	for _, c := range w.Edits {
		fstest.Must(t, os.RemoveAll(tr.onDisk(c.Path)))
		tr.make(c.Path, c.Node)
	}
	tr.opts = tr.options(tr.app())
	tr.opts.Store = store
	var hosted []skills.Source
	for _, s := range w.Hosted {
		source := skills.Source{Dir: tr.onDisk(s.Dir), Fence: tr.onDisk(s.Fence), Scope: skills.Scope(s.Scope), Namespace: s.Namespace}
		if s.FS {
			source.FS = os.DirFS(source.Dir)
		}
		hosted = append(hosted, source)
	}
	tr.opts.Sources = append(hosted, tr.opts.Sources...)
	return tr
}

func (tr *trial) remove() { fstest.Must(tr.t, os.RemoveAll(tr.scratch)) }

// onDisk returns the real form of a path of the model. A relative one stays.
func (tr *trial) onDisk(p string) string {
	if !path.IsAbs(p) {
		return p
	}
	return strings.TrimSuffix(tr.top+p, "/")
}

func (tr *trial) allOnDisk(paths []string) (mapped []string) {
	for _, p := range paths {
		mapped = append(mapped, tr.onDisk(p))
	}
	return mapped
}

// inModel is the reverse of onDisk.
func (tr *trial) inModel(p string) string { return tr.world.Abs(strings.TrimPrefix(p, tr.top)) }

func (tr *trial) make(p string, node model.Node) {
	switch p = tr.onDisk(p); node.Kind {
	case model.Folder:
		fstest.Must(tr.t, os.Mkdir(p, 0o755))
	case model.File:
		data := []byte(node.Data)
		if names, ok := model.IndexNames(node.Data); ok {
			data = fstest.Index(names...)
		}
		fstest.Must(tr.t, os.WriteFile(p, data, 0o644))
	case model.Symlink:
		fstest.Must(tr.t, os.Symlink(tr.onDisk(node.Data), p))
	}
}

// app returns the command, as the world's flags set it up.
func (tr *trial) app() *app {
	return &app{
		Config: Config{ManagedConfig: filepath.Join(tr.scratch, "managed.toml")},
		agent:  "agent", json: true, roots: tr.allOnDisk(tr.world.Flags), gate: tr.world.Gate,
	}
}

func (tr *trial) options(a *app) skills.Options {
	opts, err := a.skillOptions()
	fstest.Must(tr.t, err)
	if tr.world.Portable {
		opts.FSOptions = append(opts.FSOptions, securefs.Portable())
	}
	return opts
}

// writeStore makes the pins and writes the trust store, without the syncs of
// Store.Trust. The store lies outside the world, where no link can lead.
func (tr *trial) writeStore() *trust.Store {
	type entry struct {
		Pin    json.RawMessage `json:"pin,omitempty"`
		Claims []trust.Claim   `json:"pinned_skills,omitempty"`
		Check  string          `json:"pinned_check,omitempty"`
	}
	dirs := map[string]entry{}
	for _, a := range tr.world.Approvals {
		var e entry
		if a.Pin != model.Unpinned {
			m := tr.newPin(a.Dir)
			words := []string{tr.onDisk(a.Dir)}
			for _, c := range m.Claims {
				words = append(words, c.Name, c.Project)
			}
			e = entry{tr.encode(m), m.Claims, digestOf(strings.Join(words, "\x00"))}
		}
		if a.Pin == model.BrokenPin {
			e.Pin = json.RawMessage(`"damaged"`)
		}
		dirs[tr.onDisk(a.Dir)] = e
	}
	store, err := trust.NewStore(trust.Options{Path: filepath.Join(tr.scratch, "trust.json")})
	fstest.Must(tr.t, err)
	fstest.Must(tr.t, os.WriteFile(store.Path(), fmt.Appendf(nil, `{"version": 1, "dirs": %s}`, tr.encode(dirs)), 0o600))
	return store
}

func (tr *trial) encode(value any) []byte {
	data, err := json.Marshal(value)
	fstest.Must(tr.t, err)
	return data
}

func (tr *trial) newPin(dir string) trust.Manifest {
	a := tr.app()
	a.roots = nil // 'trust add' takes no --root
	m, _, err := skills.DirManifest(tr.t.Context(), tr.onDisk(dir), tr.options(a))
	if err != nil {
		tr.faultf("DirManifest(%s): %v", dir, err)
	}
	pin := tr.world.NewPin(dir)
	tr.checkDigests("the pin on "+dir, m.Files, pin.Files)
	same := len(m.Claims) == len(pin.Claims)
	for c := range pin.Claims {
		same = same && slices.Contains(m.Claims, trust.Claim{Name: c.Name, Project: tr.onDisk(c.Project)})
	}
	if !same {
		tr.faultf("the pin on %s claims %v, want %v", dir, m.Claims, pin.Claims)
	}
	return m
}

// checkDigests wants files to be exactly those of want.
func (tr *trial) checkDigests(what string, files []trust.File, want map[string]string) {
	for _, f := range files {
		if data, ok := want[f.Path]; !ok || f.Digest != digestOf(data) || f.Size != int64(len(data)) {
			tr.faultf("LEAK: %s gives %s the digest of %s", what, f.Path, tr.fileWith(f.Digest))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if !slices.ContainsFunc(files, func(f trust.File) bool { return f.Path == name }) {
			tr.faultf("%s leaves out %s", what, name)
		}
	}
}

func digestOf(data string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(data))) }

// fileWith names the file that has the digest.
func (tr *trial) fileWith(sum string) string {
	for p, node := range tr.policy.Tree {
		if node.Kind == model.File && digestOf(node.Data) == sum {
			return p
		}
	}
	return "no file of the tree"
}

func (tr *trial) discover(ctx context.Context) *skills.Catalog {
	catalog, err := skills.Discover(ctx, tr.opts)
	fstest.Must(tr.t, err)
	return catalog
}
