package skills_test

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/skills"
)

// wantInstructions checks each file as "name=text", separated by spaces, and every diagnostic.
func (w *world) wantInstructions(want string, wantNotes ...string) {
	w.Helper()
	files, notes, err := skills.Instructions(w.Context(), w.opts)
	fstest.Must(w, err)
	var got []string
	for _, f := range files {
		if got = append(got, f.Name+"="+f.Text); w.rel(f.Path) != "src/repo/"+f.Name {
			w.Errorf("%s is at %s", f.Name, f.Path)
		}
	}
	if strings.Join(got, " ") != want || !slices.Equal(w.describe(notes), wantNotes) {
		w.Errorf("got %q and %q, want %q and %q", got, w.describe(notes), want, wantNotes)
	}
}

func TestInstructionsOfEachClient(t *testing.T) {
	w := newWorld(t, "src/AGENTS.md=above", "src/repo/AGENTS.md=A", "src/repo/GEMINI.md -> AGENTS.md",
		"src/repo/a/AGENTS.md=B", "src/repo/a/AGENTS.override.md=O", "src/repo/a/b/CLAUDE.md=C", "src/repo/a/b/c/AGENTS.md=below")
	for names, want := range map[string]string{
		"":         "AGENTS.md=A a/AGENTS.md=B a/AGENTS.override.md=O a/b/CLAUDE.md=C",
		"claude":   "a/b/CLAUDE.md=C",
		"codex":    "AGENTS.md=A a/AGENTS.override.md=O",
		"gemini":   "GEMINI.md=A",
		"opencode": "AGENTS.md=A a/AGENTS.md=B",
	} {
		w.as(names, "src/repo/a/b").wantInstructions(want)
	}
	w.as("claude", "src/repo/a").wantInstructions("AGENTS.md=A a/AGENTS.md=B")
	w.as("", "home").wantInstructions("")
	if _, _, err := skills.Instructions(t.Context(), skills.Options{}); !errors.Is(err, fs.ErrInvalid) {
		t.Error(err)
	}
}

func TestInstructionLinks(t *testing.T) {
	for _, target := range []string{"home/notes.md", "home/.ssh/id", "src/repo/.env", "src/repo/keys.json", "src/repo/.git/notes.md", user + "a/keys.json"} {
		w := newWorld(t, target+"="+fstest.Secret, "src/repo/AGENTS.md -> $DIR/"+target).discover()
		fstest.Reaches(t, w.path("src/repo/AGENTS.md"))
		w.wantInstructions("", "outside src/repo/AGENTS.md "+target)
	}
	w := newWorld(t, "team/CLAUDE.md=T", "src/repo/.claude -> $DIR/team").as("claude", "src/repo")
	w.wantInstructions("", "outside src/repo/.claude/CLAUDE.md team/CLAUDE.md")
	w.approve("team")
	w.wantInstructions(".claude/CLAUDE.md=T")

	w.as("claude", "src/repo", gateProject).wantInstructions("", "needs-approval src/repo/.claude/CLAUDE.md src/repo")
	w.approve("src/repo")
	w.wantInstructions(".claude/CLAUDE.md=T")
}

func TestInstructionImports(t *testing.T) {
	const text = "@AGENTS.md, `@code.md` a@code.md @keys.json @gone.md @../notes.md @~/notes.md @link.md\n```\n@code.md\n```"
	w := newWorld(t, "src/repo/CLAUDE.md="+text, "src/repo/AGENTS.md=@docs/a.md", "src/repo/docs/a.md=@../CLAUDE.md", "src/repo/code.md=C",
		"src/repo/keys.json="+fstest.Secret, "src/notes.md="+fstest.Secret, "src/repo/link.md -> ../notes.md")
	fstest.Reaches(t, w.path("src/repo/link.md"))
	w.as("claude", "src/repo").wantInstructions("CLAUDE.md="+text+" AGENTS.md=@docs/a.md docs/a.md=@../CLAUDE.md",
		"dangling src/repo/CLAUDE.md", "outside src/repo/CLAUDE.md", "outside src/repo/CLAUDE.md", "outside src/repo/keys.json", "outside src/repo/link.md src/notes.md")
	w.as("codex", "src/repo").wantInstructions("AGENTS.md=@docs/a.md")

	const forms = "```@no.md``` **@a.md** @b.md#part @c\\ d.md\n````\n```\n@no.md\n````\n@e.md"
	newWorld(t, "src/repo/CLAUDE.md -> in/main.md", "src/repo/in/main.md="+forms, "src/repo/in/no.md=N", "src/repo/in/a.md=A", "src/repo/in/b.md=B", "src/repo/in/c d.md=C", "src/repo/in/e.md=E").
		discover().wantInstructions("CLAUDE.md=" + forms + " in/a.md=A in/b.md=B in/c d.md=C in/e.md=E")

	flood := ""
	for i := range 100 {
		flood += fmt.Sprintf("@docs/../%s ", strings.Repeat("./", i)+"GEMINI.md")
	}
	flood += "@code.md"
	w.write("src/repo/GEMINI.md="+flood).as("gemini", "src/repo").wantInstructions("GEMINI.md="+flood, "too-large src/repo/GEMINI.md")
}

func TestInstructionFilesAsPeopleSaveThem(t *testing.T) {
	for _, saved := range []string{"a\nb", "\ufeffa\r\nb", "a\rb", "\xff\xfea\x00\r\x00\n\x00b\x00"} {
		newWorld(t, "src/repo/AGENTS.md="+saved).discover().wantInstructions("AGENTS.md=a\nb")
	}
	for _, saved := range []string{strings.Repeat("\xe9", 20), "a\x00b\x00"} {
		newWorld(t, "src/repo/AGENTS.md="+saved).discover().wantInstructions("", "invalid src/repo/AGENTS.md")
	}
	newWorld(t, "src/repo/AGENTS.md=caf\xe9").discover().wantInstructions("AGENTS.md=caf\ufffd", "repaired src/repo/AGENTS.md")
	newWorld(t, "src/repo/AGENTS.md=a\U000e0041b").discover().wantInstructions("AGENTS.md=ab", "hidden-characters src/repo/AGENTS.md")
	newWorld(t, "src/repo/AGENTS.md/", "src/repo/CLAUDE.md -> gone.md").discover().
		wantInstructions("", "not-regular src/repo/AGENTS.md", "dangling src/repo/CLAUDE.md src/repo/gone.md")
}

func TestInstructionsShareOneLimit(t *testing.T) {
	w := newWorld(t, "src/repo/AGENTS.md=123456", "src/repo/CLAUDE.md=12345", "src/repo/GEMINI.md=1234", "src/repo/.cursorrules=1")
	w.discover(func(o *skills.Options) { o.Limits.SkillSize = 10 }).
		wantInstructions("AGENTS.md=123456 GEMINI.md=1234", "too-large src/repo/.cursorrules", "too-large src/repo/CLAUDE.md")
}

func TestInstructionsThatSettingsName(t *testing.T) {
	for _, c := range []struct{ client, file, want string }{
		{"gemini", `home/.gemini/settings.json={"context": {"fileName": "TEAM.md"}}`, "TEAM.md=T GEMINI.md=G"},
		{"gemini", "src/repo/.gemini/settings.json=\ufeff{\"contextFileName\": [\"TEAM.md\"], // old\r\n}", "TEAM.md=T GEMINI.md=G"},
		{"qwen", `src/repo/.qwen/settings.json={"context": {"fileName": ["TEAM.md"]}}`, "TEAM.md=T"},
		{"codex", `home/.codex/config.toml=project_doc_fallback_filenames = ["GONE.md", "TEAM.md", "QWEN.md"]`, "TEAM.md=T"},
		{"codex", `src/repo/.codex/config.toml=project_doc_fallback_filenames = ["TEAM.md"]`, "TEAM.md=T"},
		{"opencode", `src/repo/opencode.json={"instructions": ["T*.md", "**/deep/*.md"]}`, "TEAM.md=T .claude/rules/deep/b.md=B"},
		{"opencode", `src/repo/opencode.json={"instructions": ["**/**/b.md"]}`, ".claude/rules/deep/b.md=B"},
		{"cursor", "src/repo/.cursor/rules/go/r.mdc=R", ".cursor/rules/go/r.mdc=R"},
		{"qwen", "src/repo/.qwen/rules/r.md=R", "QWEN.md=Q .qwen/rules/r.md=R"},
		{"copilot", "src/repo/.github/instructions/go.instructions.md=R", "GEMINI.md=G .github/instructions/go.instructions.md=R .claude/rules/a.md=A .claude/rules/deep/b.md=B"},
		{"claude", "src/repo/.claude/rules/loop -> .", ".claude/rules/a.md=A .claude/rules/deep/b.md=B"},
	} {
		w := newWorld(t, c.file, "src/repo/TEAM.md=T", "src/repo/GEMINI.md=G", "src/repo/QWEN.md=Q", "src/repo/.claude/rules/a.md=A", "src/repo/.claude/rules/deep/b.md=B")
		w.as(c.client, "src/repo").wantInstructions(c.want)
	}
}

func TestNamedInstructionsFetchNothing(t *testing.T) {
	w := newWorld(t, "src/repo/.env="+fstest.Secret, "src/repo/private/n.md="+fstest.Secret, "home/n.md="+fstest.Secret, "src/repo/ok.md=K",
		`src/repo/opencode.json={"instructions": [".env", "private/*", "../../home/n.md", "ok.md"]}`, "src/repo/.claude/rules -> ../private")
	fstest.Git(t, w.path("src/repo"), "init", "-q")
	fstest.Git(t, w.path("src/repo"), "add", "opencode.json", "ok.md", ".claude")
	fstest.Reaches(t, w.path("src/repo/.claude/rules/n.md"))
	files, notes, err := skills.Instructions(t.Context(), w.as("all", "src/repo").opts)
	if err != nil || len(files) != 1 || files[0].Text != "K" || len(notes) != 4 {
		t.Errorf("%v, %q, %v", files, w.describe(notes), err)
	}
}

func TestImportsTooDeepAreNamed(t *testing.T) {
	w := newWorld(t, "src/repo/CLAUDE.md=@1.md")
	for i := 1; i <= 6; i++ {
		w.write(fmt.Sprintf("src/repo/%d.md=@%d.md", i, i+1))
	}
	w.as("claude", "src/repo").wantInstructions("CLAUDE.md=@1.md 1.md=@2.md 2.md=@3.md 3.md=@4.md 4.md=@5.md 5.md=@6.md", "too-large src/repo/5.md")
}

func TestValidateSaysThatANestedSkillWillNotLoad(t *testing.T) {
	w := newWorld(t, fstest.Skill("kit/a"), fstest.Skill("kit/a/b")).discover()
	checked, notes, err := skills.ValidateDir(t.Context(), w.path("kit"), w.opts)
	if checked != 2 || err != nil || !slices.Equal(w.describe(notes), []string{"passed-over kit/a/b/SKILL.md"}) {
		t.Error(checked, notes, err)
	}
}

func TestPatternsAreBounded(t *testing.T) {
	w := newWorld(t, "src/repo/z/R.md=R", `src/repo/opencode.json={"instructions": ["**/R.md", "`+strings.Repeat("**/", 20_000)+`x"]}`)
	for i := range 1001 {
		w.write(fmt.Sprintf("src/repo/a/%d/x=", i))
	}
	w.as("opencode", "src/repo").wantInstructions("z/R.md=R", "config src/repo/opencode.json")
}
