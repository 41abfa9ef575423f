package skills_test

import (
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/skills"
)

// as discovers for some clients, from a folder of the world.
func (w *world) as(names, dir string, adjust ...func(*skills.Options)) *world {
	w.Helper()
	w.host.Clients, w.cwd = strings.Fields(names), dir
	return w.discover(adjust...)
}

func gateProject(o *skills.Options) { o.GateProject = true }

func TestClientRoots(t *testing.T) {
	w := newWorld(t, "src/repo/a/b/c/")
	for place, dir := range map[string]string{"u": "home", "above": "src", "top": "src/repo", "mid": "src/repo/a", "here": "src/repo/a/b", "below": "src/repo/a/b/c"} {
		for _, root := range []string{"agents", "claude", "codex", "gemini", "opencode"} {
			fstest.Build(t, w.dir, skill(dir+"/."+root+"/skills/"+place+"-"+root))
		}
	}
	for names, want := range map[string]string{
		"deepagents":    "top-agents top-claude u-agents u-claude",
		"claude":        "here-claude mid-claude top-claude u-claude",
		"codex":         "here-agents here-codex mid-agents mid-codex top-agents top-codex u-agents u-codex",
		"gemini":        "here-agents here-gemini u-agents u-gemini",
		"opencode":      "here-agents here-claude here-opencode mid-agents mid-claude mid-opencode top-agents top-claude top-opencode u-agents u-claude u-opencode",
		"claude gemini": "here-agents here-claude here-gemini mid-claude top-claude u-agents u-claude u-gemini",
	} {
		w.as(names, "src/repo/a/b").want(want)
	}
	if got := len(w.as("all claude", "src/repo/a/b").catalog.Skills()); got != 18 {
		t.Errorf("all clients find %d skills", got)
	}
	w.as("claude", "home").want("u-claude")

	w.host.Clients = []string{"Claude"}
	if _, err := skills.DefaultOptions(w.dir, w.host); !errors.Is(err, fs.ErrInvalid) || !strings.Contains(err.Error(), "claude, codex") {
		t.Error(err)
	}
}

func TestClientsSearchTheirOwnWay(t *testing.T) {
	w := newWorld(t)
	for _, root := range []string{"src/repo/.claude/skills/", project} {
		fstest.Build(t, w.dir, skill(root+"plain"), skill(root+"plain/inner"), skill(root+"group/grouped"), skill(root+".dot/hidden"), skill(root+"1/2/3/4/5/6/deep"))
	}
	w.as("claude", "src/repo").want("plain")
	w.as("gemini", "src/repo").want("plain")
	w.as("codex", "src/repo").want("grouped inner plain")
	w.as("gemini codex", "src/repo").want("grouped inner plain")
	w.as("codex", "src/repo", func(o *skills.Options) { o.Limits.Depth = 1 }).want("plain", "too-large "+project+"1")

	w = newWorld(t, "src/repo/.claude/skills/folder/SKILL.md="+fstest.SkillText("written", "W."), skill(project+"1/2/3/4/5/6/deep"))
	w.write(skill(project+".dot/seen"), skill("src/repo/.opencode/skills/.dot/unseen"))
	const misnamed = "name src/repo/.claude/skills/folder/SKILL.md"
	w.as("claude", "src/repo").want("folder", misnamed)
	w.as("claude opencode", "src/repo").want("deep seen written", misnamed)
}

func TestClientPrecedence(t *testing.T) {
	const own, top, near = "home/.claude/skills/", "src/repo/.claude/skills/", "src/repo/sub/.claude/skills/"
	w := newWorld(t, skill(own+"a"), skill(top+"a"), skill(top+"b"), skill(near+"b"))
	for names, want := range map[string][]string{"claude": {own + "a", near + "b"}, "all": {top + "a", near + "b"}} {
		for i, s := range w.as(names, "src/repo/sub").catalog.Skills() {
			if w.rel(s.Path) != want[i]+"/SKILL.md" {
				t.Errorf("%s: %s", names, s.Path)
			}
		}
	}
}

func TestSkillSharedBetweenAgents(t *testing.T) {
	newWorld(t, skill(user+"shared"), skill(user+"other"), "home/.claude/skills/shared -> ../../.agents/skills/shared").as("claude", "src/repo").want("shared")
}

func TestNestedRootsAreFenced(t *testing.T) {
	const nested = "src/repo/sub/.claude/skills/"
	w := newWorld(t, skill(nested+"a"), nested+"a/env -> ../../../../.env", nested+"a/key -> $DIR/home/.ssh/id",
		skill("private/b"), nested+"b -> $DIR/private/b", "src/repo/sub/.codex/skills -> $DIR/private")
	w.as("claude codex", "src/repo/sub").want("a", "needs-approval "+nested+"b private/b", "outside src/repo/sub/.codex/skills private")
	w.wantRefused("a", "env")
	w.wantRefused("a", "key")
	if found := w.as("claude", "src/repo/sub", gateProject).catalog.Skills(); len(found) > 0 {
		t.Errorf("the gate lets through %v", found)
	}
}

func TestClientHomeVariables(t *testing.T) {
	for client, c := range map[string]struct{ variable, root string }{
		"claude": {"CLAUDE_CONFIG_DIR", "skills"}, "codex": {"CODEX_HOME", "skills/.system"},
		"gemini": {"GEMINI_CLI_HOME", ".agents/skills"}, "opencode": {"XDG_CONFIG_HOME", "opencode/skills"},
	} {
		w := newWorld(t, skill("home/moved/"+c.root+"/moved"), skill("home/."+client+"/skills/usual"), skill("private/key"),
			"src/repo/moved/"+c.root+" -> $DIR/private")
		w.env[c.variable] = "~/moved"
		w.as(client, "src/repo").want(map[bool]string{true: "moved usual", false: "moved"}[client == "opencode"]) // ~/.opencode stays

		// The project chose that link, so it is not the user's own root.
		w.env[c.variable] = w.path("src/repo/moved")
		w.as(client, "src/repo")
		if _, err := w.catalog.Load(t.Context(), "key"); err == nil || !strings.Contains(w.catalog.Diagnostics()[0].Message+w.catalog.Diagnostics()[1].Message, c.variable) {
			t.Errorf("%s: %v, %v", client, err, w.catalog.Diagnostics())
		}

		w.env[c.variable] = "moved"
		if _, err := skills.DefaultOptions(w.dir, w.host); err == nil || !strings.Contains(err.Error(), c.variable) {
			t.Errorf("%s: %v", client, err)
		}
	}
}

func TestPassedOver(t *testing.T) {
	const nested = "src/repo/a/.claude/skills"
	w := newWorld(t, skill(project+"top"), skill(nested+"/x"), skill(nested+"/y"), "src/repo/a/b/.agents/skills -> ../../../.agents/skills", skill("src/repo/c/.claude/skills/z"))
	w.as("", "src/repo").want("top")
	w.as("", "src/repo/a/b").want("top", "passed-over "+nested)
	if d := w.catalog.Diagnostics()[0]; !strings.Contains(d.Message, "--client claude") || d.Gated {
		t.Errorf("%+v", d)
	}
	if _, findings, err := skills.Validate(t.Context(), w.opts); len(findings) > 0 || err != nil {
		t.Errorf("validate: %v, %v", findings, err)
	}
	w.as("", "src/repo/a/b", func(o *skills.Options) { o.Sources = append(o.Sources, o.Root(w.path(nested))) }).want("top x y")
	w.as("", "src/repo/a/b", func(o *skills.Options) { o.Sources = []skills.Source{o.Root(w.path(project))} }).want("top")
	w.as("codex", "src/repo/a/b").want("top")

	w.env["CLAUDE_CONFIG_DIR"] = w.path("moved")
	w.as("", "src/repo").want("top", "passed-over moved")
}
