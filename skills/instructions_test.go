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
		"outside src/repo/CLAUDE.md", "outside src/repo/CLAUDE.md", "outside src/repo/keys.json", "outside src/repo/link.md src/notes.md")
	w.as("codex", "src/repo").wantInstructions("AGENTS.md=@docs/a.md")

	const forms = "```@no.md``` **@a.md** @b.md#part @c\\ d.md\n````\n```\n@no.md\n````\n@e.md"
	newWorld(t, "src/repo/CLAUDE.md -> in/main.md", "src/repo/in/main.md="+forms, "src/repo/in/no.md=N", "src/repo/in/a.md=A", "src/repo/in/b.md=B", "src/repo/in/c d.md=C", "src/repo/in/e.md=E").
		discover().wantInstructions("CLAUDE.md=" + forms + " in/a.md=A in/b.md=B in/c d.md=C in/e.md=E")

	flood := ""
	for i := range 100 {
		flood += fmt.Sprintf("@%d.md ", i)
	}
	flood += "@code.md"
	w.write("src/repo/GEMINI.md="+flood).as("gemini", "src/repo").wantInstructions("GEMINI.md="+flood, "too-large src/repo/GEMINI.md")
}

func TestInstructionFilesAsPeopleSaveThem(t *testing.T) {
	for _, saved := range []string{"a\nb", "\ufeffa\r\nb", "a\rb", "\xff\xfea\x00\r\x00\n\x00b\x00"} {
		newWorld(t, "src/repo/AGENTS.md="+saved).discover().wantInstructions("AGENTS.md=a\nb")
	}
	for _, saved := range []string{"caf\xe9", "a\x00b\x00"} {
		newWorld(t, "src/repo/AGENTS.md="+saved).discover().wantInstructions("", "invalid src/repo/AGENTS.md")
	}
	newWorld(t, "src/repo/AGENTS.md/", "src/repo/CLAUDE.md -> gone.md").discover().
		wantInstructions("", "not-regular src/repo/AGENTS.md", "dangling src/repo/CLAUDE.md src/repo/gone.md")
}

func TestInstructionsShareOneLimit(t *testing.T) {
	w := newWorld(t, "src/repo/AGENTS.md=123456", "src/repo/CLAUDE.md=12345", "src/repo/GEMINI.md=1234", "src/repo/.cursorrules=1")
	w.discover(func(o *skills.Options) { o.Limits.SkillSize = 10 }).
		wantInstructions("AGENTS.md=123456 GEMINI.md=1234", "too-large src/repo/.cursorrules", "too-large src/repo/CLAUDE.md")
}
