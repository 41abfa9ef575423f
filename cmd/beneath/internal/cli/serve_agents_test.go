//go:build !wasip1

package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/internal/text"
)

func (c *client) prompt(name, arguments string) (string, error) {
	result, err := c.GetPrompt(c.Context(), &mcp.GetPromptParams{Name: name, Arguments: map[string]string{"arguments": arguments}})
	if err != nil {
		return "", err
	}
	return result.Messages[0].Content.(*mcp.TextContent).Text, nil
}

// firstRequest returns the texts that a client puts in the model's first request.
func (c *client) firstRequest() []string {
	texts := []string{c.InitializeResult().Instructions}
	for tool, err := range c.Tools(c.Context(), nil) {
		fstest.Must(c, err)
		texts = append(texts, tool.Description)
	}
	return texts
}

type skillsPage struct {
	Skills     []struct{ Name, Description string }
	Refused    []string
	NextCursor string
}

// search returns the names on every page of list_skills.
func (c *client) search(query string) (names []string) {
	for cursor := ""; ; {
		result, err := c.CallTool(c.Context(), &mcp.CallToolParams{Name: "list_skills", Arguments: map[string]string{"query": query, "cursor": cursor}})
		fstest.Must(c, err)
		if whole, _ := json.Marshal(result); len(whole) > 100_000 {
			c.Errorf("an answer of %d bytes", len(whole))
		}
		var page skillsPage
		fstest.Must(c, json.Unmarshal([]byte(result.Content[0].(*mcp.TextContent).Text), &page))
		for _, s := range page.Skills {
			names = append(names, s.Name)
		}
		if cursor = page.NextCursor; cursor == "" {
			return names
		}
	}
}

func TestServeCatalogInFirstRequest(t *testing.T) {
	for _, count := range []int{0, 2, 60, 400} {
		dir := fstest.Tree(t, "r/manual/SKILL.md="+fstest.SkillText("manual", "Hidden.\ndisable-model-invocation: true"))
		for i := range count {
			fstest.Build(t, dir, fmt.Sprintf("r/s%d/SKILL.md=", i)+fstest.SkillText(fmt.Sprint("s", i), fmt.Sprintf("Does(%d) %s", i, strings.Repeat("😀 <", 200))))
		}
		for _, version := range []string{"2025-06-18", ""} {
			c := connect(t, dir, "r", version)
			texts := c.firstRequest()
			all := strings.Join(texts, "")
			if slices.ContainsFunc(texts, func(s string) bool { return text.Units(s) > 4096 }) || text.Units(all) > 8000 {
				t.Errorf("%d skills take %d characters", count, text.Units(all))
			}
			shown := strings.Count(all, ": Does(")
			if shown != count && (count <= 60 || !strings.Contains(all, fmt.Sprintf("(%d more ", count-shown))) || strings.Contains(all, "Hidden") {
				t.Errorf("%d of %d skills:\n%s", shown, count, all)
			}
			if diff := cmp.Diff(texts, c.firstRequest()); diff != "" {
				t.Errorf("a second listing differs:\n%s", diff)
			}
		}
	}
}

func TestServeListIsBoundedAndSearchable(t *testing.T) {
	dir := fstest.Tree(t, "r/pdf/SKILL.md="+fstest.SkillText("pdf", "Fills in forms."), "r/tax/SKILL.md="+fstest.SkillText("tax", "ÉTAT forms."))
	want := []string{"pdf", "tax"}
	for i := range 80 {
		name := fmt.Sprint("s", i)
		want = append(want, name)
		fstest.Build(t, dir, "r/"+name+"/SKILL.md="+fstest.SkillText(name, "Long "+strings.Repeat(`<"\`, 100*i)),
			fstest.Skill("out/"+name), "r/"+strings.Repeat("<", 200)+name+" -> ../out/"+name)
	}
	slices.Sort(want)
	c := connect(t, dir, "r", "")
	for query, want := range map[string][]string{
		"": want, "long": want[1:81], "FORMS": {"pdf", "tax"}, "pdf forms": {"pdf"}, "my e\u0301tat forms": {"tax"}, "nothing": nil,
	} {
		if diff := cmp.Diff(want, c.search(query)); diff != "" {
			t.Errorf("%q: %s", query, diff)
		}
	}
	if first, _ := c.tool("list_skills"); !strings.Contains(first, "Further skills that wait for approval: ") {
		t.Error("the refusals that have no room are not counted")
	}
	for key, value := range map[string]string{"cursor": "junk", "query": strings.Repeat("a ", 33)} {
		if got, failed := c.tool("list_skills", key, value); !failed || !strings.Contains(got, key) {
			t.Errorf("%s: %s", key, got)
		}
	}
}

func TestServeWhoMayInvoke(t *testing.T) {
	dir := fstest.Tree(t,
		"r/both/SKILL.md=---\nname: both\ndescription: B.\n---\nFix $ARGUMENTS.\n", "r/both/ref.md=R",
		"r/manual/SKILL.md=---\nname: manual\ndescription: M.\ndisable-model-invocation: true\n---\nShip.\n", "r/manual/ref.md=R",
		"r/auto/SKILL.md=---\nname: auto\ndescription: A.\nuser-invocable: false\n---\nKnow.\n", fstest.Skill("out"), "r/out -> ../out")
	for _, version := range mcp.SupportedProtocolVersions() {
		c := connect(t, dir, "r", version)
		var offered []string
		for p, err := range c.Prompts(t.Context(), nil) {
			fstest.Must(t, err)
			offered = append(offered, fmt.Sprint(p.Name, " ", p.Description, " ", len(p.Arguments), p.Arguments[0].Name, p.Arguments[0].Required))
		}
		if diff := cmp.Diff([]string{"both B. 1argumentsfalse", "manual M. 1argumentsfalse"}, offered); diff != "" {
			t.Error(diff)
		}
		for name, want := range map[string]string{
			"both":   "Fix it.\n\nThis skill's folder is `" + filepath.Join(dir, "r", "both") + "`. Files of this skill, for read_skill_file with the name \"both\":\nSKILL.md\nref.md\n",
			"manual": "Ship.\n\nARGUMENTS: it\n\nThis skill's folder is `" + filepath.Join(dir, "r", "manual") + "`. Files of this skill, to read as MCP resources:\nskill://manual/SKILL.md\nskill://manual/ref.md\n",
		} {
			if got, err := c.prompt(name, "it"); got != want || err != nil {
				t.Errorf("%s: %q, %v", name, got, err)
			}
		}
		for name, why := range map[string]string{"auto": "user-invocable", "out": "trust add", "skill": "no such skill", "": "no such skill"} {
			if _, err := c.prompt(name, ""); err == nil || !strings.Contains(err.Error(), why) {
				t.Errorf("%s: %v", name, err)
			}
		}
		for _, call := range [][]string{{"load_skill"}, {"read_skill_file", "path", "ref.md"}, {"read_skill_file", "path", "SKILL.md"}} {
			if got, failed := c.tool(call[0], append(call[1:], "name", "manual")...); !failed || !strings.Contains(got, "only the user") {
				t.Errorf("%v: %s", call, got)
			}
		}
		_, failed := c.tool("load_skill", "name", "auto")
		if ref, err := c.read("skill://manual/ref.md"); failed || string(ref) != "R" || !slices.Equal(c.search(""), []string{"auto", "both"}) {
			t.Errorf("%v, %q, %v", failed, ref, err)
		}
	}
}

func TestServeGivesWhatTheAuthorMeant(t *testing.T) {
	const body = "Run ${CLAUDE_SKILL_DIR}/x.sh {baseDir} ${baseDir} ${CLAUDE_PLUGIN_ROOT}/c.md on $ARGUMENTS[0] \x97.\U000e0041\n"
	plan := []string{"r/.claude-plugin/", "r/c.md=C", "r/a/SKILL.md=---\nname: a\ndescription: A.\n---\n" + body, "r/a/x.sh=X", "r/a/scripts/go.py=", "r/a/.venv/m.py="}
	for i := range 300 {
		plan = append(plan, fmt.Sprintf("r/a/assets/%d.ttf=", i))
	}
	dir := fstest.Tree(t, plan...)
	c, root, folder := connect(t, dir, "r", ""), filepath.Join(dir, "r"), filepath.Join(dir, "r", "a")
	loaded, _ := c.tool("load_skill", "name", "a")
	prompt, err := c.prompt("a", "main")
	fstest.Must(t, err)
	start := fmt.Sprintf("Run %s/x.sh %[1]s ${baseDir} %s/c.md on ", folder, root)
	for got, wants := range map[string][]string{
		loaded: {start + "$ARGUMENTS[0] \ufffd.", "the user cannot see"},
		prompt: {start + "main \ufffd.", "the user cannot see", "\nscripts/go.py\n", "\n.venv/ (not listed)\n", "(and 104 more)"},
	} {
		for _, want := range wants {
			if !strings.Contains(got, want) {
				t.Errorf("%q is not in %.500q", want, got)
			}
		}
	}
	for path, want := range map[string]string{folder + "/x.sh": "X", root + "/c.md": "C"} {
		if got, _ := c.tool("read_skill_file", "name", "a", "path", path); got != want {
			t.Errorf("%s: %s", path, got)
		}
	}
}

func TestServePagesFromOneSearch(t *testing.T) {
	plan := []string{fstest.Skill("out/zy"), "r/zy -> ../out/zy"}
	for i := range 120 {
		plan = append(plan, fstest.Skill(fmt.Sprint("r/s", i)))
	}
	dir := fstest.Tree(t, plan...)
	c := connect(t, dir, "r", "")
	fstest.Must(t, c.command("skills", "trust", "add", "out").Run())
	time.Sleep(50 * time.Millisecond) // a store younger than a clock tick is always read again
	first, err := c.ListResources(t.Context(), nil)
	fstest.Must(t, err)
	last := func() string {
		page, err := c.ListResources(t.Context(), &mcp.ListResourcesParams{Cursor: first.NextCursor})
		fstest.Must(t, err)
		return page.Resources[len(page.Resources)-1].Name
	}
	fstest.Build(t, dir, fstest.Skill("r/zx"), fstest.Skill("r/zz"))
	if got := last(); got != "zy" {
		t.Errorf("the second page ends with %s", got)
	}
	fstest.Must(t, errors.Join(os.RemoveAll(dir+"/r/zz"), c.command("skills", "trust", "revoke", "out").Run()))
	if got := last(); got != "zx" {
		t.Errorf("after a revoke it ends with %s", got)
	}
}
