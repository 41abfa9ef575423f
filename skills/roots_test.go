package skills_test

import (
	"os"
	"slices"
	"testing"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/skills"
)

const repo = "src/repo/"

// named replaces the default roots, as --root does.
func (w *world) named(roots ...string) func(*skills.Options) {
	return func(o *skills.Options) {
		o.Sources = nil
		for _, root := range roots {
			o.Sources = append(o.Sources, o.Root(w.dir+"/"+root))
		}
	}
}

func gated(o *skills.Options) { o.GateProject = true }

// A link that lies in a repository is that repository's choice, however it is reached.
var rootLayouts = map[string]layout{
	"a named root that leaves its checkout": {
		tree("out/a/SKILL.md"+secretSkill, repo+"skills -> ../../out", "src/other/.git/", "src/other/skills -> ../../out", "alias -> src/other"),
		func(w *world) {
			for _, root := range []string{repo + "skills", "src/other/skills", "alias/skills"} {
				fstest.Reaches(w, w.path(root+"/a/SKILL.md"))
				w.discover(w.named(root)).want("", "outside "+root+" out")
			}
			w.discover(w.named(repo+"skills/../out")).want("", "outside out out")
			w.approve("out")
			w.want("a")
		},
	},
	"a named root keeps the fence": {
		tree("out/key="+fstest.Secret, "src/other/.git/config="+fstest.Secret, skill("src/other/s/a"), "src/other/s/a/key -> $DIR/out/key",
			"src/other/s/a/git -> ../../.git/config", "src/other/g -> .git", skill("src/other/tools/b"), "src/other/s/b -> ../tools/b"),
		func(w *world) {
			w.discover(w.named("src/other/s", "src/other/g")).approve("out")
			w.want("a b", "outside src/other/g src/other/.git")
			w.wantRefused("a", "key")
			w.wantRefused("a", "git")
			if s, _ := w.catalog.Skill("a"); s.Scope != skills.ScopeUser {
				w.Errorf("the scope is %s", s.Scope)
			}
		},
	},
	"a named root outside any checkout is the user's": {
		tree("mine/ref=ref", skill("mine/a"), "mine/a/ref -> ../ref"),
		func(w *world) { w.discover(gated, w.named("mine")).wantFile("a", "ref", "ref") },
	},
	"a named root in a project that is no checkout": {
		tree("out/key="+fstest.Secret, skill(repo+"s/a"), repo+"s/a/key -> $DIR/out/key", skill(repo+"b"), repo+"s/b -> ../b", repo+"t -> b"),
		func(w *world) {
			fstest.Must(w, os.RemoveAll(w.path(repo+".git")))
			w.discover(w.named(repo + "s")).approve("out")
			w.want("a", "needs-approval "+repo+"s/b "+repo+"b")
			w.wantRefused("a", "key")
			w.discover(w.named(repo + "t")).want("b")
		},
	},
	"a named root in the project is gated": {
		tree(skill(repo+"s/a"), repo+"out -> ../../mine", skill("mine/b"), "in -> "+repo+"s"),
		func(w *world) {
			w.discover(gated, w.named("in")).want("", "needs-approval in/a/SKILL.md "+repo+"s/a")
			w.discover(gated, w.named(repo+"out")).approve("mine")
			w.want("", "needs-approval "+repo+"out/b/SKILL.md src/repo")
			w.approve(repo)
			if s, _ := w.catalog.Skill("b"); s.Scope != skills.ScopeProject {
				w.Errorf("the scope is %q", s.Scope)
			}
		},
	},
	"a user root through the project's link": {
		tree("out/a/SKILL.md"+secretSkill, "home/.agents/skills -> $DIR/"+repo+"skills", repo+"skills -> ../../out"),
		func(w *world) {
			fstest.Reaches(w, w.path(user+"a/SKILL.md"))
			w.want("", "outside home/.agents/skills out")
			w.approve("out")
			w.want("a")
		},
	},
	"a user root that is itself a link in the user's dotfiles": {
		tree(skill("out/a"), "home/.agents -> $DIR/"+repo+"agents", repo+"agents/skills -> $DIR/out", "out/ref=ref", "out/a/ref -> ../ref"),
		func(w *world) {
			w.wantFile("a", "ref", "ref")
			// Only a default root has that exemption.
			w.discover(func(o *skills.Options) { o.Sources = []skills.Source{{Dir: w.path(repo + "agents/skills")}} })
			w.want("", "outside "+repo+"agents/skills out")
		},
	},
	"extra directories through the project's links": {
		tree("home/.deepagents/config.toml=skills.extra_allowed_dirs = ['~/../src/repo/in', '~/../src/repo/out', '~/../src/repo/top', '~/wide', '~/none', '~/file']",
			repo+"in -> docs", skill(repo+"docs/b"), repo+"out -> ../../out", repo+"top -> .", "home/wide -> .", "home/file="+fstest.Secret,
			"out/key="+fstest.Secret, repo+"notes="+fstest.Secret, skill("mine/a"), "mine/b -> $DIR/"+repo+"docs/b",
			"mine/a/key -> $DIR/out/key", "mine/a/notes -> $DIR/"+repo+"notes", "mine/a/file -> $DIR/home/file"),
		func(w *world) {
			ignored := tree("config home/../src/repo/out out", "config home/../src/repo/top src/repo", "config home/file", "config home/wide home")
			w.discover(w.named("mine")).want("a b", ignored...)
			for _, name := range []string{"key", "notes", "file"} {
				w.wantRefused("a", name)
			}
			w.approve("out")
			w.want("a b", ignored[1:]...)
		},
	},
	"a plugin whose folder is the project's link": {
		tree("out/a/SKILL.md"+secretSkill, repo+"plug -> ../../out"),
		func(w *world) {
			fstest.Reaches(w, w.path(repo+"plug/a/SKILL.md"))
			w.host.Plugins = []skills.Source{{Dir: w.path("out/a"), Fence: w.path(repo + "plug"), Namespace: "p"}}
			w.discover().want("", "outside "+repo+"plug out")
		},
	},
	"a project that is kept in a .git": {
		tree(skill("bare/.git/tree/s/a"), "bare/.git/tree/s/a/ref=ref"),
		func(w *world) {
			w.discover(func(o *skills.Options) {
				o.Sources = []skills.Source{{Dir: w.path("bare/.git/tree/s"), Fence: w.path("bare/.git/tree")}}
			}).wantFile("a", "ref", "ref")
		},
	},
}

func TestRelativeRootIgnoresTheShellsLinks(t *testing.T) {
	w := newWorld(t, skill(repo+"s/a"), "notes/.git/", "notes/here -> ../src/repo")
	t.Chdir(w.path("notes/here"))
	w.discover(func(o *skills.Options) { o.Sources = []skills.Source{o.Root("s")} }).want("a")
	if s, _ := w.catalog.Skill("a"); w.rel(s.Path) != "notes/here/s/a/SKILL.md" {
		t.Errorf("it is shown at %s", s.Path)
	}
}

func TestLinkToASkillFileIsThatSkill(t *testing.T) {
	newWorld(t, user+"a/SKILL.md=---\ndescription: D.\n---\n", project+"b -> $DIR/"+user+"a/SKILL.md").discover().want("a", "name "+user+"a/SKILL.md")
}

// The one link that is the user's wherever it lies still opens no top.
func TestOwnLinkInTheProjectOpensNoTop(t *testing.T) {
	w := newWorld(t, "home/.agents -> ../src/repo/agents", repo+"agents/skills -> ..", repo+".claude/skills -> ..").discover()
	if notes := w.describe(w.catalog.Diagnostics()); !slices.Contains(notes, "outside "+repo+".claude/skills src/repo") {
		t.Errorf("got %q", notes)
	}
}

func TestRoots(t *testing.T) { testLayouts(t, rootLayouts) }
