package skills_test

import (
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/securefs"
	"github.com/beneath/beneath/skills"
	"github.com/beneath/beneath/trust"
)

func (w *world) pin(name string) {
	w.Helper()
	m, _, err := skills.DirManifest(w.Context(), w.path(name), w.opts)
	fstest.Must(w, err)
	w.approve(name, trust.Pin(m))
}

func (w *world) change(entries ...string) {
	for _, entry := range entries {
		name, _, _ := strings.Cut(strings.Replace(entry, " -> ", "=", 1), "=")
		fstest.Must(w, os.RemoveAll(w.path(name)))
	}
	fstest.Build(w, w.dir, entries...)
}

func TestPins(t *testing.T) {
	const changedSkill = "changed " + user + "a/SKILL.md team/x/a"
	for name, check := range map[string]func(w *world){
		"untouched": func(w *world) {
			w.want("a")
			w.wantFile("a", "alias", "ref")
			w.wantFile("a", "cur/run", "one")
		},
		"resource modified or added": func(w *world) {
			w.change("team/x/a/ref="+fstest.Secret, "team/x/a/new="+fstest.Secret)
			w.want("a")
			for _, path := range []string{"ref", "alias", "new"} {
				w.wantRefused("a", path)
			}
		},
		"SKILL.md modified": func(w *world) {
			w.change("team/x/a/SKILL.md" + secretSkill)
			_, err := w.catalog.Load(w.Context(), "a")
			w.wantCode(err, skills.CodeChanged)
			w.refresh()
			w.want("", changedSkill)
			w.pin("team/x/a")
			w.want("a")
		},
		"links out to what is otherwise allowed": func(w *world) {
			w.change("team/x/a/ref -> ../../evil/a/SKILL.md", "team/x/a/dir -> ../../evil/a")
			w.wantRefused("a", "ref")
			w.wantRefused("a", "dir/SKILL.md")
			w.change("team/x/a/SKILL.md -> ../../evil/a/SKILL.md")
			w.refresh()
			w.want("", changedSkill)
		},
		"link moved to other pinned bytes": func(w *world) {
			w.change("team/x/a/cur -> v2")
			_, err := w.catalog.ReadFile(w.Context(), "a", "cur/run")
			w.wantCode(err, skills.CodeChanged)
		},
		"parent replaced by a link": func(w *world) {
			w.change("team/x -> evil")
			fstest.Reaches(w, w.path(user+"a/SKILL.md"))
			w.refresh()
			w.want("", changedSkill, "stale-approval team/x/a")
		},
		"pin damaged": func(w *world) {
			store, _ := os.ReadFile(w.opts.Store.Path())
			fstest.Must(w, os.WriteFile(w.opts.Store.Path(), []byte(strings.Replace(string(store), `"ref"`, `"reg"`, 1)), 0o600))
			w.refresh()
			w.want("", changedSkill)
		},
		"store damaged": func(w *world) {
			w.change("home/.deepagents/config.toml=skills.extra_allowed_dirs = ['~/../team']", "team/x/a/SKILL.md"+secretSkill)
			store, _ := os.ReadFile(w.opts.Store.Path())
			fstest.Must(w, os.WriteFile(w.opts.Store.Path(), store[:len(store)-40], 0o600))
			w.discover().want("", changedSkill, "trust-store home/.deepagents/.state/skill_trust.json")
		},
	} {
		t.Run(name, func(t *testing.T) {
			fstest.Backends(t, func(t *testing.T, opts ...securefs.Option) {
				w := newWorld(t, skill("team/x/a"), "team/x/a/ref=ref", "team/x/a/alias -> ref", "team/evil/a/SKILL.md"+secretSkill,
					"team/x/a/v1/run=one", "team/x/a/v1/undo=two", "team/x/a/v2/run=two", "team/x/a/cur -> v1", user+"a -> $DIR/team/x/a")
				w.discover(using(opts)).pin("team/x/a")
				w.approve("team") // a wider approval lifts no pin
				check(w)
			})
		})
	}
}

func TestRacedPinnedLoads(t *testing.T) {
	fstest.Backends(t, func(t *testing.T, opts ...securefs.Option) {
		good := fstest.SkillText("a", strings.Repeat("x", len(fstest.Secret))) // the same size
		w := newWorld(t, user+"a/SKILL.md="+good, "other"+secretSkill).discover(using(opts))
		w.pin(user + "a")
		path := w.path(user + "a/SKILL.md")
		resources, _ := w.catalog.Resources("a")
		fstest.Swap(t, path, w.path("other"))
		if !fstest.Leaks(func() bool { data, _ := os.ReadFile(path); return strings.Contains(string(data), fstest.Secret) }) {
			t.Skip("a plain read never saw the swap here, so it would prove nothing")
		}
		rounds, served := fstest.Rounds(100_000), 0
		for i := range rounds {
			content, err := w.catalog.Load(t.Context(), "a")
			if err == nil && string(content.Raw) != good {
				t.Fatalf("loaded %q", content.Raw)
			} else if err == nil {
				served++
			}
			if i%50 == 0 {
				data, _ := fs.ReadFile(struct{ fs.FS }{resources}, "SKILL.md")
				fresh, _ := skills.Discover(t.Context(), w.opts)
				if strings.Contains(fmt.Sprint(string(data), fresh.Skills()), fstest.Secret) {
					t.Fatal("handed out bytes that were not pinned")
				}
			}
		}
		t.Logf("%d loads: %d served, the rest refused, 0 with other bytes", rounds, served)
	})
}

func TestManifestStreams(t *testing.T) {
	w := newWorld(t, skill(user+"a"), user+"a/big=", user+"a/abc=abc")
	fstest.Must(t, os.Truncate(w.path(user+"a/big"), 100<<20))
	w.discover()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	m, _, err := w.catalog.Manifest(t.Context(), "a")
	runtime.ReadMemStats(&after)
	fstest.Must(t, err)
	abc := trust.File{Path: "abc", Size: 3, Digest: "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"} // FIPS 180-2
	if len(m.Files) != 3 || m.Files[1] != abc || m.Files[2].Size != 100<<20 {
		t.Errorf("got %+v", m)
	}
	if used := after.TotalAlloc - before.TotalAlloc; used > 2<<20 {
		t.Errorf("hashing 100 MiB allocated %d bytes", used)
	}
}

func TestGateProject(t *testing.T) {
	w := newWorld(t, skill(user+"mine"), project+"mine/SKILL.md"+secretSkill, skill(project+"b"), project+"shared="+fstest.Secret,
		project+"b/s -> ../shared", skill("src/repo/tools/c"), project+"c -> ../../tools/c", user+"mine/s -> $DIR/"+project+"shared")
	w.discover(func(o *skills.Options) { o.GateProject = true })
	gated := "needs-approval " + project + "mine/SKILL.md " + project + "mine"
	w.want("mine", "needs-approval "+project+"b/SKILL.md "+project+"b", "needs-approval "+project+"c/SKILL.md src/repo/tools/c", gated)
	w.approve(project + "b")
	w.pin("src/repo/tools/c")
	w.want("b c mine", gated)
	w.wantRefused("b", "s")
	w.wantRefused("mine", "s")

	w.change(project + "mine/SKILL.md -> $DIR/" + user + "mine/SKILL.md")
	w.refresh()
	w.want("b c mine", gated)
}
