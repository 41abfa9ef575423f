package skills_test

import (
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/securefs"
	"github.com/beneath/beneath/skills"
)

func named(dir, name string) string { return dir + "/SKILL.md=" + fstest.SkillText(name, "At "+dir) }

func TestTheRightSkillWins(t *testing.T) {
	for _, dirs := range [][2]string{ // the winner, and the loser
		{user + "notes", user + ".notes-backup"},
		{user + "notes", user + "a-copy"},
		{user + "group/notes", user + "notes-old"},
		{user + "other", user + ".trash/notes"},
		{user + "notes", project + ".old/notes"},
		{project + "other", user + "notes"},
		{project + ".notes", user + ".notes"},
	} {
		w := newWorld(t, named(dirs[0], "notes"), named(dirs[1], "notes")).discover()
		notes := strings.Join(w.describe(w.catalog.Diagnostics()), "\n")
		if s, err := w.catalog.Skill("notes"); s.Description != "At "+dirs[0] || !strings.Contains(notes, "shadowed "+dirs[1]) {
			t.Errorf("%q: got %q, %v, and\n%s", dirs, s.Description, err, notes)
		}
	}
}

func TestASkillRanksByItsBestRoute(t *testing.T) {
	for _, c := range [][]string{ // the winner, the loser, and a link
		{user + "notes-v2", user + "notes-v1", user + "notes -> notes-v2"},
		{user + ".notes-v2", user + "notes-old", user + "notes -> .notes-v2"},
		{user + ".store/notes", user + "zz/notes-old", user + "team -> .store"},
		{user + "g/notes", user + "notes-old", user + ".trash/notes -> ../notes-old"},
		{user + "notes", "home/.deepagents/agent/skills/notes", "home/.claude/skills/.trash/notes -> $DIR/" + user + "notes"},
	} {
		w := newWorld(t, named(c[0], "notes"), named(c[1], "notes"), c[2]).discover()
		if s, err := w.catalog.Skill("notes"); s.Description != "At "+c[0] {
			t.Errorf("%q: got %q, %v", c, s.Description, err)
		}
	}
}

func TestNamesInAnyUnicodeForm(t *testing.T) {
	const composed, decomposed = "caf\u00e9", "cafe\u0301"
	for _, forms := range [][2]string{{composed, decomposed}, {decomposed, composed}} {
		own, other := forms[0], forms[1]
		w := newWorld(t, named(project+"x", own), project+"x/"+other+"/"+own+".md=Menu.", named(user+"y", other), skill(user+"cafz")).discover()
		if s, err := w.catalog.Skill(other); s.Name != own || len(w.catalog.Skills()) != 2 {
			t.Errorf("%+q gives %+q, %v", other, s.Name, err)
		}
		w.wantFile(other, other+"/"+other+".md", "Menu.")
		w.wantFile("cafz", "SKILL.md", fstest.SkillText("cafz", "Does it."))
	}
}

func TestFilesThatWereMeantAsSkills(t *testing.T) {
	w := newWorld(t, skill(user+"real"), user+"real/ref.md="+fstest.SkillText("ref", "A resource."), user+"real/path=../x",
		user+"flat.md="+fstest.SkillText("flat", fstest.Secret), user+"bare.MD=---\nname: bare\n---\n",
		user+"linked=../../src/"+fstest.Secret, user+"group/deep=/opt/skills/deep", user+"group/CODEOWNERS=/skills/ @team\n", user+".venv/x.pth=/opt/lib", user+"next.js=..\\next.js",
		user+"README.md=---\ntitle: Mine\n---\n", user+"notes.md=# Notes", user+"group/page.md="+fstest.SkillText("page", "P."),
		user+"CLAUDE.md=@AGENTS.md\n", user+"group/TZ=Europe/Paris", user+"LICENSE=MIT", user+"TYPE=text/plain\n", user+"vendored=vendor/b", user+".gitkeep=", user+"empty=").discover()
	w.want("real", "not-a-skill "+user+"bare.MD", "not-a-skill "+user+"flat.md", "not-a-skill "+user+"group/deep",
		"not-a-skill "+user+"linked", "not-a-skill "+user+"next.js", "not-a-skill "+user+"vendored")
	_, err := w.catalog.Skill("flat")
	w.wantCode(err, skills.CodeNotASkill)

	// A repository's own pages are no mistake.
	w = newWorld(t, "r/index.md=---\ndescription: Home\n---\n", "r/CLAUDE.md=AGENTS.md", "r/flat.md="+fstest.SkillText("flat", "F."))
	w.discover(func(o *skills.Options) { o.Sources = []skills.Source{{Dir: w.path("r")}} }).want("", "not-a-skill r/flat.md")
}

func TestLinkAboveTheSkillsCheckedOutAsText(t *testing.T) {
	for _, file := range []string{"src/repo/.claude/skills", "src/repo/.claude"} {
		notes := newWorld(t, file+"=../.agents/skills").discover().catalog.Diagnostics()
		if len(notes) != 1 || !strings.Contains(notes[0].Message, "core.symlinks") {
			t.Errorf("%s: %v", file, notes)
		}
	}
}

func TestReadFileTakesALeadingDot(t *testing.T) {
	w := newWorld(t, skill(user+"a"), user+"a/ref.md=Ref.", user+"../secret="+fstest.Secret).discover()
	w.wantFile("a", "./ref.md", "Ref.")
	resources, err := w.catalog.Resources("a")
	fstest.Must(t, err)
	_, errFS := fs.ReadFile(resources, "./ref.md")
	_, errUp := w.catalog.ReadFile(t.Context(), "a", "./../../secret")
	if !errors.Is(errFS, fs.ErrInvalid) || !errors.Is(errUp, securefs.ErrEscape) {
		t.Errorf("%v; %v", errFS, errUp)
	}
}

func TestHostsEnvironmentMovesTheProfile(t *testing.T) {
	w := newWorld(t, skill("moved/agent/skills/a"), skill("home/.deepagents/agent/skills/b"), "moved/.env=oops oops")
	t.Setenv("DEEPAGENTS_HOME", w.path("elsewhere"))
	w.discover().want("b")
	w.env["DEEPAGENTS_HOME"] = w.path("moved")
	if w.discover().want("a", "config moved/.env"); w.rel(w.opts.Store.Path()) != "moved/.state/skill_trust.json" {
		t.Errorf("the store is %s", w.opts.Store.Path())
	}
}
