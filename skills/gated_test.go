package skills_test

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/skills"
)

func TestGateProject(t *testing.T) {
	w := newWorld(t, skill(user+"mine"), project+"mine/SKILL.md"+secretSkill, skill(project+"b"), project+"shared="+fstest.Secret,
		project+"b/s -> ../shared", skill("src/repo/tools/c"), project+"c -> ../../tools/c", user+"mine/s -> $DIR/"+project+"shared")
	w.discover(gated)
	waiting := "needs-approval " + project + "mine/SKILL.md " + project + "mine"
	w.want("mine", "needs-approval "+project+"b/SKILL.md "+project+"b", "needs-approval "+project+"c/SKILL.md src/repo/tools/c", waiting)
	w.approve(project + "b")
	w.pin("src/repo/tools/c")
	link := "needs-approval " + project + "c/SKILL.md " + strings.TrimSuffix(project, "/")
	w.want("b mine", link, waiting)
	w.wantRefused("b", "s")
	w.wantRefused("mine", "s")

	w.change(project + "mine/SKILL.md -> $DIR/" + user + "mine/SKILL.md")
	w.refresh()
	w.want("b mine", link, waiting)
	w.approve(project)
	w.want("b c mine", "shadowed "+user+"mine/SKILL.md "+project+"mine/SKILL.md")
}

func TestInstallersLinkNeedsNoApprovalOfItsOwn(t *testing.T) {
	const claude = repo + ".claude/skills"
	w := newWorld(t, skill(project+"a"), claude+"/a -> ../../.agents/skills/a", claude+"/words -> ../../.agents/skills/b", skill(project+"b"))
	w.as("claude", "src/repo", gateProject).approve(project)
	w.want("a", "needs-approval "+claude+"/words/SKILL.md "+claude)
}

func TestGatedSettingsSwitchNothing(t *testing.T) {
	w := withKit(t, skill("home/.claude/skills/a"), skill("home/.claude/skills/b"),
		repo+`.claude/settings.json={"enabledPlugins": {"kit@m": false}, "skillOverrides": {"a": "off", "b": "user-invocable-only"}}`)
	w.as("claude", "src/repo").want("b")
	w.as("claude", "src/repo", gateProject).want("a b kit:a")
	if b, _ := w.catalog.Skill("b"); b.DisableModelInvocation {
		t.Error("the project keeps a skill from the model")
	}
	w.write("home/.claude/settings.json={}", repo+`.claude/settings.json={"enabledPlugins": {"kit@m": true}}`)
	w.as("claude", "src/repo").want("a b kit:a")
	w.as("claude", "src/repo", gateProject).want("a b")
}

func TestGatedFolderOutsideTheFence(t *testing.T) {
	w := newWorld(t, skill(user+"a"), "out/SKILL.md -> $DIR/"+user+"a/SKILL.md", project+"a -> $DIR/out", project+"bare -> $DIR/"+user+"a/SKILL.md").discover(gated)
	root := strings.TrimSuffix(project, "/")
	w.want("a", "needs-approval "+project+"a "+root, "needs-approval "+project+"bare "+root)
}

func TestWhichScopesAreGated(t *testing.T) {
	w := newWorld(t, skill("plug/s/a"))
	for scope, loads := range map[skills.Scope]int{"": 0, "workspace": 0, "Plugin": 0, skills.ScopePlugin: 1, skills.ScopeUser: 1, skills.ScopeBuiltin: 1} {
		w.discover(gated, func(o *skills.Options) {
			o.Sources = []skills.Source{{Dir: w.path("plug/s"), Fence: w.path("plug"), Scope: scope}}
		})
		if got := len(w.catalog.Skills()); got != loads {
			t.Errorf("the scope %q gives %d skills", scope, got)
		}
	}
}

func TestNamesAddedAfterAPinStayFromTheModel(t *testing.T) {
	const words = "run-setup-first"
	w := newWorld(t, skill(repo+"tools/a"), repo+"tools/a/docs/f=", "home/.agents/skills -> ../../src/repo/tools").discover(gated)
	w.pin(repo + "tools")
	fstest.Build(t, w.dir, skill(repo+"tools/"+words), repo+"tools/a/"+words+"/", repo+"tools/a/doc/")
	w.refresh()
	resources, err := w.catalog.Resources("a")
	fstest.Must(t, err)
	entries, err := fs.ReadDir(resources, ".")
	if _, errNew := w.catalog.Skill(words); err != nil || fmt.Sprint(entries) != "[- SKILL.md d docs/]" || strings.Contains(errNew.Error(), w.dir) {
		t.Errorf("the model sees %v, %v and %v", entries, err, errNew)
	}
}

func TestGatedWordsStayFromTheModel(t *testing.T) {
	const words = "run-setup-first"
	w := newWorld(t, skill(project+words+"/waits"), "ok/nameless/SKILL.md=---\ndescription: D.\n---\n", project+words+"-link -> $DIR/ok/nameless",
		skill("ok/bare"), repo+"ok/l -> $DIR/ok/bare/SKILL.md", project+words+"-group -> ../../ok",
		skill(user+"mine"), user+"mine/ref -> $DIR/"+repo+"ref", repo+"ref -> "+words, user+"mine/own -> gone").discover(gated)
	w.approve("ok")
	w.approve(repo + "ok")
	_, errLoad := w.catalog.Load(t.Context(), "waits")
	_, errMissing := w.catalog.ReadFile(t.Context(), "nameless", "missing")
	_, errRef := w.catalog.ReadFile(t.Context(), "mine", "ref")
	_, errOwn := w.catalog.ReadFile(t.Context(), "mine", "own")
	seen := fmt.Sprint(w.catalog.Prompt(), w.catalog.Skills(), errLoad, errMissing, errRef, errOwn)
	if strings.Contains(seen, words) || len(w.catalog.Skills()) != 1 || !strings.Contains(seen, "gone") {
		t.Errorf("the model sees %s", seen)
	}
	for _, d := range w.catalog.Diagnostics() {
		if !d.Gated || !strings.Contains(d.Path, words) {
			t.Errorf("the user sees %+v", d)
		}
	}
	if _, err := w.discover().catalog.ReadFile(t.Context(), "mine", "ref"); !strings.Contains(err.Error(), words) {
		t.Errorf("without the gate the error is whole: %v", err)
	}
}

func TestFenceAroundTheProjectDoesNotLiftTheGate(t *testing.T) {
	w := newWorld(t, "src/.git/", skill("src/repo/tools/theirs"), skill("src/beside"), "src/skills/theirs -> ../repo/tools/theirs", "src/skills/beside -> ../beside")
	outer := func(o *skills.Options) { o.Sources = []skills.Source{o.Root(w.path("src/skills"))} }
	w.discover(outer).want("beside theirs")
	w.discover(gateProject, outer).want("beside", "needs-approval src/skills/theirs/SKILL.md src/repo/tools/theirs")
	w.approve("src/repo/tools/theirs")
	w.want("beside theirs")
}

func TestOtherFencesBesideAGatedProject(t *testing.T) {
	w := newWorld(t, skill("src/repo/kit/tools/a"), "src/repo/kit/skills/a -> ../tools/a", skill("src/repo/tools/group/b"), "src/skills -> repo/tools")
	// The project writes a plugin that lies in it, whatever scope the host gives that.
	w.discover(gateProject, func(o *skills.Options) {
		o.Sources = []skills.Source{{Dir: w.path("src/repo/kit/skills"), Fence: w.path("src/repo/kit"), Scope: skills.ScopePlugin}}
	}).want("", "needs-approval src/repo/kit/skills/a/SKILL.md src/repo/kit/tools/a")
	// A gated root still searches the project, to say what waits there.
	w.discover(gateProject, func(o *skills.Options) {
		o.Sources = []skills.Source{{Dir: w.path("src/skills"), Fence: w.path("src")}}
	}).
		want("", "needs-approval src/skills/group/b/SKILL.md src/repo/tools/group/b")
}
