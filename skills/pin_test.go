package skills_test

import (
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/beneath/beneath/internal/digest"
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
		"folder replaced by a link to its like": func(w *world) {
			w.change("team/x/a/v1 -> v2", "team/x/a/v3/run=one", "team/x/a/up -> cur/../ref")
			for _, path := range []string{"v1/run", "cur/run", "v3/run", "up"} {
				_, err := w.catalog.ReadFile(w.Context(), "a", path)
				w.wantCode(err, skills.CodeChanged)
			}
		},
		"links out to the same bytes": func(w *world) {
			w.change("team/copy/run=one", "team/x/a/v1 -> ../../copy", skill("team/b"), user+"b -> $DIR/team/b", "team/b/run -> ../x/a/v1/../copy/run")
			w.approve("team")
			for name, path := range map[string]string{"a": "v1/run", "b": "run"} {
				_, err := w.catalog.ReadFile(w.Context(), name, path)
				w.wantCode(err, skills.CodeChanged)
			}
		},
		"a link that climbs within it": func(w *world) {
			w.change("team/x/a/v1/deep/f=", "team/x/a/deep -> v1/deep", "team/x/a/up -> deep/../run", "team/alias -> x", skill("team/b"), user+"b -> $DIR/team/b", "team/b/ref -> ../alias/a/ref")
			w.approve("team")
			w.pin("team/x/a")
			w.wantFile("a", "up", "one")
			w.wantFile("b", "ref", "ref")
		},
		"a new link to a SKILL.md in it": func(w *world) {
			w.change("team/x/a/v1/SKILL.md="+fstest.SkillText("v", "V."), "team/x/a/v2/SKILL.md="+fstest.SkillText("v", "V."), user+"v -> $DIR/team/x/a/cur/SKILL.md")
			w.pin("team/x/a")
			w.wantFile("v", "run", "one")
			w.change("team/x/a/cur -> v2")
			_, err := w.catalog.ReadFile(w.Context(), "v", "run")
			w.wantCode(err, skills.CodeChanged)
		},
		"the first route to a folder stands for it": func(w *world) {
			w.change("team/set/v1/s/SKILL.md="+fstest.SkillText("s", "One."), "team/set/v2/s/SKILL.md="+fstest.SkillText("s", "Two."), "team/set/cur -> v1")
			w.pin("team/set")
			w.change("team/set/cur -> v2", user+"b -> $DIR/team/set/cur", user+"c -> $DIR/team/set/v2")
			w.refresh()
			w.want("a", "changed "+user+"b/s/SKILL.md team/set")
			w.pin("team/set")
			w.want("a s")
		},
		"a link in it does not rename a skill": func(w *world) {
			w.change("team/set/notes/SKILL.md=---\ndescription: N.\n---\n", "team/set/jot -> notes", user+"set -> $DIR/team/set")
			w.pin("team/set")
			w.want("a notes", "name "+user+"set/notes/SKILL.md")
		},
		"same size, other bytes": func(w *world) {
			w.change("team/x/a/ref=fer")
			files, _, errFiles := w.catalog.Files(w.Context(), "a")
			m, _, errManifest := w.catalog.Manifest(w.Context(), "a")
			if listed := fmt.Sprint(files, m.Files, errFiles, errManifest); strings.Contains(listed, "{ref ") || !strings.Contains(listed, "{v1/run ") {
				w.Errorf("listed %s", listed)
			}
		},
		"renamed to another spelling": func(w *world) {
			if runtime.GOOS != "linux" {
				w.Skip("needs a volume that tells letter case apart")
			}
			w.change(skill("team/X/a"), "team/X/a/ref="+fstest.Secret, user+"a -> $DIR/team/X/a")
			w.refresh()
			w.wantRefused("a", "ref")
			w.pin("team/X/a")
			w.wantFile("a", "ref", fstest.Secret)
		},
		"store wiped under a running catalog": func(w *world) {
			w.change("home/.deepagents/config.toml=skills.extra_allowed_dirs = ['~/../team']", "team/x/a/ref="+fstest.Secret)
			w.discover(using(w.opts.FSOptions))
			store, _ := os.ReadFile(w.opts.Store.Path())
			for _, damage := range []string{string(store[:len(store)-40]), "", "junk"} {
				w.change("home/.deepagents/.state/skill_trust.json=" + damage)
				w.refresh()
				_, err := w.catalog.ReadFile(w.Context(), "a", "ref")
				w.wantCode(err, skills.CodeStore)
			}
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
			w.discover().want("", "trust-store home/.deepagents/.state/skill_trust.json")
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

func TestCheckPin(t *testing.T) {
	deep := "team/" + strings.Repeat("d/", 70) + "f"
	w := newWorld(t, "team/f=one", "team/gone=", "team/.git/x=", "team/.env=KEY=1", "team/out -> ../home", deep+"=deep").discover()
	m, notes, err := skills.DirManifest(t.Context(), w.path("team"), w.opts)
	if got := fmt.Sprint(len(m.Files), w.describe(notes)[:2], len(notes), err); got != "2 [outside team/.env team/.env outside team/out home] 3 <nil>" {
		t.Fatalf("got %s", got)
	}
	entry := trust.Entry{Dir: w.path("team"), Pin: &m}
	check := func(limits skills.Limits, want string) {
		t.Helper()
		if status, changes, err := skills.CheckPin(t.Context(), entry, skills.Options{Limits: limits}); fmt.Sprint(status, " ", changes, " ", err) != want {
			t.Errorf("got %s %v %v, want %s", status, changes, err, want)
		}
	}
	// The release pinned a .env and any depth, and its pins are still checked.
	for path, content := range map[string]string{".env": "KEY=1", deep[len("team/"):]: "deep"} {
		m = trust.NewManifest(append(m.Files, trust.File{Path: path, Size: int64(len(content)), Digest: digest.Of([]byte(content))}))
	}
	check(skills.Limits{Files: 1, Entries: 2, PathNames: 8, HashedSize: 1}, "ok [] <nil>")

	w.change("team/f=two", "team/.env=KEY=2", "team/.env.local=", "team/.GIT~/ok=", "team/git~1/x=", "team/huge=")
	fstest.Must(t, os.Remove(w.path("team/gone")))
	fstest.Must(t, os.Truncate(w.path("team/huge"), 1<<30))
	check(skills.Limits{}, "changed [{.GIT~/ok added} {.env modified} {f modified} {git~1 added} {gone removed} {huge added}] <nil>")
	if entry.Status() != trust.StatusOK {
		t.Error("Status is documented to read no content")
	}
	entry.Pin = nil
	check(skills.Limits{}, "ok [] <nil>")
	entry.Dir = w.path("nowhere")
	check(skills.Limits{}, "missing [] <nil>")
}
