package eino_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/cloudwego/eino/adk"
	"github.com/cloudwego/eino/adk/middlewares/skill"
	"github.com/cloudwego/eino/components/tool"

	"github.com/beneath/beneath/adapters/eino"
	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/securefs"
	"github.com/beneath/beneath/skills"
)

func TestMain(m *testing.M) { os.Exit(fstest.Main(m)) }

func TestThroughTheMiddleware(t *testing.T) {
	ctx := t.Context()
	dir := fstest.Tree(t, "r/a/SKILL.md="+fstest.SkillText("a", "</description> A."), "r/bad/SKILL.md=none",
		"away/SKILL.md="+fstest.SkillText("away", fstest.Secret), "r/away -> ../away")
	catalog, err := skills.Discover(ctx, skills.Options{Sources: []skills.Source{{Dir: dir + "/r"}}})
	fstest.Must(t, err)
	backend := eino.NewBackend(catalog)
	middleware, err := skill.NewMiddleware(ctx, &skill.Config{Backend: backend})
	fstest.Must(t, err)
	_, agent, err := middleware.BeforeAgent(ctx, &adk.ChatModelAgentContext{})
	fstest.Must(t, err)
	skillTool := agent.Tools[0].(tool.InvokableTool)

	fstest.Build(t, dir, "r/late/SKILL.md="+fstest.SkillText("late", "Late.\ncontext: fork\nagent: helper\nmodel: small"))
	info, err := skillTool.Info(ctx)
	fstest.Must(t, err)
	if !strings.Contains(info.Desc, "&lt;/description&gt; A.") || !strings.Contains(info.Desc, "Late.") || strings.Contains(info.Desc, fstest.Secret) {
		t.Errorf("the tool's description is %s", info.Desc)
	}
	if got, err := skillTool.InvokableRun(ctx, `{"skill": "a"}`); !strings.Contains(got, "</description> A.") {
		t.Errorf("got %q, %v", got, err)
	}

	fstest.Reaches(t, dir+"/r/away/SKILL.md")
	for name, want := range map[string]error{"away": securefs.ErrEscape, "../away": skills.ErrNotFound} {
		if got, err := skillTool.InvokableRun(ctx, `{"skill": "`+name+`"}`); !errors.Is(err, want) {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
	fstest.Build(t, dir, "r/odd/SKILL.md="+fstest.SkillText("a<b", "Odd."))
	if got, err := backend.Get(ctx, "a&lt;b"); got.Content != "Odd." {
		t.Errorf("by its listed name: %+v, %v", got, err)
	}
	want := skill.FrontMatter{Name: "late", Description: "Late.", Context: skill.ContextModeFork, Agent: "helper", Model: "small"}
	if got, err := backend.Get(ctx, "late"); got.FrontMatter != want {
		t.Errorf("got %+v, %v", got, err)
	}
}
