package skills_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/securefs"
	"github.com/beneath/beneath/skills"
)

var secretSkill = "=" + fstest.SkillText("a", fstest.Secret)

func tree(entries ...string) []string { return entries }

// A layout is a tree, and what must hold once it has been discovered.
type layout struct {
	tree  []string
	check func(w *world)
}

var layouts = map[string]layout{
	"dotfiles link": {
		tree(skill("dotfiles/a"), "other/a/SKILL.md"+secretSkill, user+"a -> $DIR/dotfiles/a"),
		func(w *world) {
			w.want("", "needs-approval "+user+"a dotfiles/a")
			_, err := w.catalog.Load(w.Context(), "a")
			w.wantCode(err, skills.CodeNeedsApproval)
			w.approve("dotfiles/a")
			w.want("a")
			fstest.Relink(w, w.path(user+"a"), w.path("other/a"))
			fstest.Reaches(w, w.path(user+"a/SKILL.md"))
			_, err = w.catalog.Load(w.Context(), "a")
			w.wantCode(err, skills.CodeNeedsApproval)
			w.refresh()
			w.want("", "needs-approval "+user+"a other/a")
			if dirs, _ := w.opts.Store.Dirs(); len(dirs) != 1 {
				w.Errorf("the old entry should stay: %v", dirs)
			}
		},
	},
	"approved directory becomes a link": {
		tree(skill("dotfiles/a"), "other/a/SKILL.md"+secretSkill, user+"a -> $DIR/dotfiles/a", "swap -> other"),
		func(w *world) {
			w.approve("dotfiles/a")
			fstest.Exchange(w.path("dotfiles"), w.path("swap"))
			fstest.Reaches(w, w.path(user+"a/SKILL.md"))
			_, err := w.catalog.Load(w.Context(), "a")
			w.wantCode(err, skills.CodeNeedsApproval)
			w.refresh()
			w.want("", "stale-approval dotfiles/a", "needs-approval "+user+"a other/a")
		},
	},
	"stow": {
		tree(skill("dotfiles/a"), "dotfiles/a/ref.md=ref", "dotfiles/a/sub/x=x", user+"a/SKILL.md -> $DIR/dotfiles/a/SKILL.md",
			user+"a/ref.md -> ../../../../dotfiles/a/ref.md", user+"a/sub -> $DIR/dotfiles/a/sub"),
		func(w *world) {
			w.want("", "needs-approval "+user+"a/SKILL.md dotfiles/a")
			w.approve("dotfiles/a")
			w.want("a")
			w.wantFile("a", "ref.md", "ref")
			w.wantFile("a", "sub/x", "x")
		},
	},
	"nix: a link to a folder of links": {
		tree(skill("store/src/a"), "store/src/a/ref.md=ref", "store/gen/a/SKILL.md -> $DIR/store/src/a/SKILL.md", user+"a -> $DIR/store/gen/a"),
		func(w *world) {
			w.want("", "needs-approval "+user+"a store/src/a")
			w.approve("store/src/a")
			w.want("a")
			w.wantFile("a", "ref.md", "ref")
		},
	},
	"approved parent": {
		tree(skill("dotfiles/a"), skill("dotfiles/x/b"), skill("dotfiles/unlinked"), user+"a -> $DIR/dotfiles/a", user+"b -> $DIR/dotfiles/x/b"),
		func(w *world) { w.approve("dotfiles"); w.want("a b") },
	},
	"for one run": {
		tree(skill("dotfiles/a"), user+"a -> $DIR/dotfiles/a"),
		func(w *world) {
			if w.catalog.AllowOnce(w.dir) == nil || w.catalog.AllowOnce(w.path(user+"a")) == nil {
				w.Error("a parent of home, or a link, was allowed")
			}
			fstest.Must(w, w.catalog.AllowOnce(w.path("dotfiles/a")))
			w.refresh()
			w.want("a")
			w.discover().want("", "needs-approval "+user+"a dotfiles/a")
		},
	},
	"link to the file itself": {
		tree(skill("dotfiles/a"), "dotfiles/a/ref.md=ref", user+"a -> $DIR/dotfiles/a/SKILL.md"),
		func(w *world) {
			w.want("", "needs-approval "+user+"a dotfiles/a")
			w.approve("dotfiles/a")
			w.want("a")
			w.wantFile("a", "ref.md", "ref")
		},
	},
	"hard link": {
		tree(skill("store/a"), user+"a/SKILL.md => store/a/SKILL.md"),
		func(w *world) { w.want("a") },
	},
	"two routes": {
		tree(skill(user+"a"), "home/.claude/skills/a -> ../../.agents/skills/a", user+"alias -> a"),
		func(w *world) { w.want("a") },
	},
	"one root links to another": {
		tree(skill(user+"a"), "home/.claude/skills -> ../.agents/skills"),
		func(w *world) { w.want("a") },
	},
	"ConfigMap": {
		tree(skill(user+"..2026/a"), user+"..data -> ..2026", user+"a -> ..data/a",
			user+"b/..2026/SKILL.md="+fstest.SkillText("b", "B."), user+"b/..data -> ..2026", user+"b/SKILL.md -> ..data/SKILL.md"),
		func(w *world) { w.want("a b") },
	},
	"user root is a link": {
		tree(skill("dotfiles/skills/a"), "home/.agents/skills -> $DIR/dotfiles/skills", "home/.claude/skills -> ..", "home/b/SKILL.md"+secretSkill),
		func(w *world) {
			fstest.Reaches(w, w.path("home/.claude/skills/b/SKILL.md"))
			w.want("a", "outside home/.claude/skills home")
		},
	},
	"links within the project": {
		tree(skill("src/repo/skills/a"), skill("src/repo/tools/c"), "src/repo/tools/c/ref.md=ref", "src/repo/skills/shared.md=shared",
			"src/repo/.agents/skills -> ../skills", "src/repo/skills/c -> ../tools/c", "src/repo/tools/c/shared.md -> ../../skills/shared.md",
			"src/repo/tools/c/env -> ../../.env", "src/repo/tools/c/git -> ../../.git"),
		func(w *world) {
			fstest.Ship(w, w.path("src/repo"), ".env")
			w.want("a c")
			w.wantFile("c", "ref.md", "ref")
			w.wantFile("c", "shared.md", "shared")
			w.wantRefused("c", "env")
			w.wantRefused("c", "git/config")
		},
	},
	"project root leads too far": {
		tree("src/repo/SKILL.md"+secretSkill, "src/SKILL.md"+secretSkill, "src/repo/.agents/skills -> ..",
			"src/repo/.claude/skills -> ../..", "src/repo/.deepagents/skills -> $DIR/home/.ssh"),
		func(w *world) {
			fstest.Reaches(w, w.path(project+"SKILL.md"))
			fstest.Reaches(w, w.path("src/repo/.claude/skills/SKILL.md"))
			w.want("", "outside src/repo/.agents/skills src/repo", "outside src/repo/.claude/skills src", "outside src/repo/.deepagents/skills home/.ssh")
		},
	},
	"into .git": {
		tree("src/repo/.git/a/SKILL.md"+secretSkill, "src/repo/.claude/skills -> ../.git", project+"a -> ../../.git/a",
			project+".GIT/b/SKILL.md"+secretSkill, skill(user+"c"), user+"c/.git/config="+fstest.Secret),
		func(w *world) {
			fstest.Reaches(w, w.path(project+"a/SKILL.md"))
			w.want("c", "outside "+project+".GIT "+project+".GIT", "outside "+project+"a src/repo/.git/a", "outside src/repo/.claude/skills src/repo/.git")
			w.wantRefused("c", ".git/config")
		},
	},
	"cloned skill links to the user's": {
		tree(skill(user+"mine"), user+"mine/notes="+fstest.Secret, "dotfiles/notes"+secretSkill, skill(project+"a"),
			project+"a/one -> $DIR/"+user+"mine/notes", project+"a/two -> $DIR/dotfiles/notes", project+"b/SKILL.md -> $DIR/dotfiles/notes",
			"src/repo/.claude/skills -> $DIR/home/.agents/skills"),
		func(w *world) {
			w.approve("dotfiles")
			fstest.Reaches(w, w.path(project+"b/SKILL.md"))
			w.want("a mine", "outside "+project+"b/SKILL.md dotfiles/notes")
			w.wantRefused("a", "one")
			w.wantRefused("a", "two")
		},
	},
	"the project is no real folder": {
		tree("src/repo/README.md="+fstest.SkillText("a", "A."), project+"a/SKILL.md -> ../../../README.md", project+"a/env -> ../../../.env"),
		func(w *world) {
			w.want("a")
			w.wantRefused("a", "env")
			fstest.Must(w, w.opts.Store.Trust(w.path("src")))
			w.refresh()
			w.wantRefused("a", "env")
		},
	},
	"SKILL.md relinked to a private file after discovery": {
		tree(skill(project+"a"), project+"a/env -> ../../../.env", "src/repo/conf/key="+fstest.Secret),
		func(w *world) {
			for target, code := range map[string]skills.Code{"../../../.env": skills.CodeOutside, "../../../conf/key": skills.CodeInvalid} {
				fstest.Relink(w, w.path(project+"a/SKILL.md"), target)
				fstest.Reaches(w, w.path(project+"a/SKILL.md"))
				_, errLoad := w.catalog.Load(w.Context(), "a")
				_, errOwn := w.catalog.ReadFile(w.Context(), "a", "SKILL.md")
				_, errEnv := w.catalog.ReadFile(w.Context(), "a", "env")
				_, _, errManifest := w.catalog.Manifest(w.Context(), "a")
				for _, err := range []error{errLoad, errOwn, errEnv, errManifest} {
					w.wantCode(err, code)
				}
			}
		},
	},
	"a root that leads to a file": {
		tree(skill(project+"a"), project+"a/env -> ../../../.env", "src/repo/.claude/skills -> ../.env"),
		func(w *world) {
			w.want("a", "unreadable src/repo/.claude/skills")
			w.wantRefused("a", "env")
		},
	},
	"keys": {
		tree(skill(user+"a"), user+"a/ref.md -> $DIR/home/.ssh/id", user+"a/keys -> $DIR/home/.ssh", user+"b/SKILL.md -> $DIR/home/.ssh/id",
			user+"c -> $DIR/home/.ssh", "home/SKILL.md"+secretSkill, user+"d -> $DIR/home", "bait/SKILL.md -> $DIR/home/.ssh/id", user+"e -> $DIR/bait"),
		func(w *world) {
			fstest.Reaches(w, w.path(user+"b/SKILL.md"))
			w.want("a", "outside "+user+"b/SKILL.md home/.ssh/id", "outside "+user+"c home/.ssh", "outside "+user+"d home", "outside "+user+"e bait")
			w.wantRefused("a", "ref.md")
			w.wantRefused("a", "keys/id")
			w.wantRefused("a", "../../../.ssh/id")
		},
	},
	"a private file in the fence is not quoted": {
		tree(project+"a/SKILL.md -> ../../../.env", "src/repo/conf=---\nk: *"+fstest.Secret+"\n  - [\n'\n---\n", project+"b/SKILL.md -> ../../../conf"),
		func(w *world) {
			w.want("", "outside "+project+"a/SKILL.md src/repo/.env", "invalid "+project+"b/SKILL.md")
		},
	},
	"bad neighbours": {
		tree(skill(user+"ok"), user+"fifo/SKILL.md|", user+"dir/SKILL.md/", skill(user+"dir/inner"), user+"loop -> loop", user+"up/x -> ..",
			user+"gone/SKILL.md -> nowhere", user+"huge/SKILL.md=", user+"bomb/SKILL.md="+bomb()),
		func(w *world) {
			fstest.Must(w, os.Truncate(w.path(user+"huge/SKILL.md"), 1<<30))
			w.refresh()
			w.want("inner ok", "too-large "+user+"bomb/SKILL.md", "not-regular "+user+"dir/SKILL.md", "not-regular "+user+"fifo/SKILL.md",
				"dangling "+user+"gone/SKILL.md "+user+"gone/nowhere", "too-large "+user+"huge/SKILL.md", "loop "+user+"loop",
				"loop "+user+"up/x home/.agents/skills")
		},
	},
	"a dangling skill.md hides nothing": {
		tree(skill(user+"g/a"), user+"g/skill.md -> gone"),
		func(w *world) { w.want("a", "dangling "+user+"g/skill.md "+user+"g/gone") },
	},
	"a project does not take over the user's skill": {
		tree(skill(user+"a"), user+"shared=s", user+"a/r -> ../shared", project+"a -> $DIR/"+user+"a"),
		func(w *world) { w.want("a"); w.wantFile("a", "r", "s") },
	},
	"two links to one unapproved skill": {
		tree(skill("dotfiles/a"), user+"a -> $DIR/dotfiles/a", user+"b -> $DIR/dotfiles/a"),
		func(w *world) {
			w.want("", "needs-approval "+user+"a dotfiles/a", "needs-approval "+user+"b dotfiles/a")
			w.approve("dotfiles/a")
			w.want("a")
		},
	},
	"an extra directory that the project steers": {
		tree("home/.deepagents/config.toml=skills.extra_allowed_dirs = ['~/../src/repo/shared']", "src/repo/shared -> $DIR/home/.ssh",
			skill(user+"a"), user+"a/key -> $DIR/home/.ssh/id"),
		func(w *world) { w.want("a", "config home/../src/repo/shared home/.ssh"); w.wantRefused("a", "key") },
	},
	"links that take too long to follow": {
		tree(skill(user+"ok"), user+"node_modules/"+strings.Repeat("d/", 300), user+"slow -> node_modules/"+strings.Repeat("d/", 300)),
		func(w *world) { w.want("ok", "too-large "+user+"slow") },
	},
	"200 dangling links": {
		tree(skill(user + "ok")),
		func(w *world) {
			var notes []string
			for i := range 200 {
				fstest.Build(w, w.dir, fmt.Sprintf("%sl%03d -> $DIR/gone", user, i))
				notes = append(notes, fmt.Sprintf("dangling %sl%03d gone", user, i))
			}
			w.refresh()
			w.want("ok", notes...)
		},
	},
	"where to search": {
		tree(skill(user+".system/a"), skill(user+"node_modules/x"), skill(user+"b"), skill(user+"b/inner"), skill(user+"1/2/3/4/5/c"),
			skill(user+"1/2/3/4/5/6/deep"), user+"d/skill.md="+fstest.SkillText("d", "D."), user+"SKILL.md="+fstest.SkillText("skills", "Root.")),
		func(w *world) {
			notes := tree("too-large "+user+"1/2/3/4/5/6", "file-name "+user+"d/skill.md")
			if _, err := os.Stat(w.path(user + "d/SKILL.md")); err == nil {
				notes = notes[:1] // this volume ignores case
			}
			w.want("a b c d skills", notes...)
		},
	},
	"one name in one root": {
		tree(skill(user+"z/a"), skill(user+"a/b/a"), skill(user+"z-y/a")),
		func(w *world) {
			w.want("a", "shadowed "+user+"a/b/a/SKILL.md "+user+"z-y/a/SKILL.md", "shadowed "+user+"z/a/SKILL.md "+user+"z-y/a/SKILL.md")
		},
	},
}

func bomb() string {
	var b strings.Builder
	b.WriteString("---\ndescription: d\nk0: &k0 [x, x]\n")
	for i := 1; i < 30; i++ {
		fmt.Fprintf(&b, "k%d: &k%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*k%d,", i-1), 9))
	}
	return b.String() + "---\n"
}

func TestLayouts(t *testing.T) { testLayouts(t, layouts) }

func testLayouts(t *testing.T, layouts map[string]layout) {
	fstest.Backends(t, func(t *testing.T, opts ...securefs.Option) {
		for name, layout := range layouts {
			t.Run(name, func(t *testing.T) {
				fstest.NoLeaks(t)
				w := newWorld(t, layout.tree...)
				w.backend = opts
				layout.check(w.discover())
			})
		}
	})
}

func TestRacedLoads(t *testing.T) {
	races := map[string][2]string{"folder": {user + "a", "link"}, "file": {user + "a/SKILL.md", "filelink"}}
	fstest.Backends(t, func(t *testing.T, opts ...securefs.Option) {
		for name, race := range races {
			t.Run(name, func(t *testing.T) {
				w := newWorld(t, skill(user+"a"), "out/SKILL.md"+secretSkill, "link -> $DIR/out", "filelink -> $DIR/out/SKILL.md").discover(using(opts))
				stop := fstest.Swap(t, w.path(race[0]), w.path(race[1]))
				path := w.path(user + "a/SKILL.md")
				if !fstest.Leaks(func() bool { // check, then read
					if resolved, _ := filepath.EvalSymlinks(path); resolved != path {
						return false
					}
					data, _ := os.ReadFile(path)
					return strings.Contains(string(data), fstest.Secret)
				}) {
					t.Skip("a naive reader never lost this race here, so it would prove nothing")
				}
				rounds, loaded := fstest.Rounds(100_000)/len(races), 0
				for i := range rounds {
					content, err := w.catalog.Load(t.Context(), "a")
					seen := content.Text
					if i%50 == 0 {
						resource, _ := w.catalog.ReadFile(t.Context(), "a", "SKILL.md")
						fresh, _ := skills.Discover(t.Context(), w.opts)
						seen += fmt.Sprint(string(resource), fresh.Skills(), fresh.Diagnostics())
					}
					if strings.Contains(seen, fstest.Secret) {
						t.Fatalf("round %d returned the outside file", i)
					}
					if err == nil {
						loaded++
					}
				}
				stop()
				w.want("a")
				t.Logf("%d loads: %d served, the rest refused, 0 escapes", rounds, loaded)
			})
		}
	})
}
