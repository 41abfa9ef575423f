package skills_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	stdfstest "testing/fstest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/skills"
)

func oneSkill(folder, content string) skills.Options {
	return skills.Options{Sources: []skills.Source{{FS: stdfstest.MapFS{folder + "/SKILL.md": {Data: []byte(content)}}}}}
}

func read(t *testing.T, folder, content string) (s skills.Content, notes []skills.Diagnostic) {
	t.Helper()
	catalog, err := skills.Discover(t.Context(), oneSkill(folder, content))
	fstest.Must(t, err)
	for _, found := range catalog.Skills() {
		s, err = catalog.Load(t.Context(), found.Name)
		if diff := cmp.Diff(found, s.Skill); err != nil || diff != "" || string(s.Raw) != content {
			t.Errorf("loading differs from discovery: %v\n%s", err, diff)
		}
	}
	return s, catalog.Diagnostics()
}

func TestRecordedFrontmatter(t *testing.T) {
	type result struct {
		Loads, Warns      bool
		Name, Description string
	}
	type recorded struct {
		Dir     string
		SkillMD string `json:"skill_md"`
		Want    result
	}
	fstest.Cases(t, "testdata/frontmatter.json", false, func(t *testing.T, c recorded, _ string) {
		s, notes := read(t, c.Dir, c.SkillMD)
		if got := (result{s.Raw != nil, len(notes) > 0, s.Skill.Name, s.Skill.Description}); got != c.Want {
			t.Errorf("got %+v, want %+v\n%v", got, c.Want, notes)
		}
	})
}

const full = `---
name: a
description: Résumé 🦊
license: MIT
allowed-tools: Read, Bash(git log:*, x) Grep
metadata:
  version: 1.10
  tags: [a, 2]
disable-model-invocation: Yes
hooks: {on: true}
---
Body.
`

func TestSavedAnyWay(t *testing.T) {
	metadata := map[string]any{"version": "1.10", "tags": []any{"a", "2"}}
	want := skills.Skill{
		Name: "a", Description: "Résumé 🦊", Path: filepath.FromSlash("builtin:/a/SKILL.md"), Scope: skills.ScopeBuiltin, License: "MIT",
		AllowedTools: []string{"Read", "Bash(git log:*, x)", "Grep"}, Metadata: metadata, DisableModelInvocation: true,
		Frontmatter: map[string]any{
			"name": "a", "description": "Résumé 🦊", "license": "MIT", "allowed-tools": "Read, Bash(git log:*, x) Grep",
			"metadata": metadata, "disable-model-invocation": "Yes", "hooks": map[string]any{"on": "true"},
		},
	}
	crlf := strings.ReplaceAll(full, "\n", "\r\n")
	long := strings.Replace(crlf, "license", strings.Repeat("# padding\r\n", 5000)+"license", 1)
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(long)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(full)
	for how, content := range map[string]string{
		"clean": full, "BOM": "\ufeff" + full, "CRLF": crlf, "CR": strings.ReplaceAll(full, "\n", "\r"), "long": long,
		"UTF-16LE": little, "UTF-16BE": big, "blank lines": "\n \n" + full, "trailing spaces": strings.ReplaceAll(full, "---\n", "--- \t\n"),
	} {
		got, notes := read(t, "a", content)
		if diff := cmp.Diff(want, got.Skill); diff != "" || got.Body != "Body.\n" || len(notes) > 0 {
			t.Errorf("%s: body %q, %v\n%s", how, got.Body, notes, diff)
		}
	}
}

// Wherever the head's read ends, a line that only starts with "---" is no end.
func TestEveryHeadLength(t *testing.T) {
	for pad := 2000; pad < 2060; pad++ {
		content := "---\r\n#" + strings.Repeat("x", pad) + "\r\n---x: 1\r\nname: a\r\ndescription: D.\r\n---"
		if s, notes := read(t, "a", content); s.Skill.Description != "D." {
			t.Fatalf("padding %d: %v", pad, notes)
		}
	}
}

func TestLiberties(t *testing.T) {
	for _, c := range []struct{ yaml, description, note string }{
		{"description: [TODO: fill in]", "[TODO: fill in]", "quotes"},
		{"description: !important thing", "!important thing", "quotes"},
		{"description: &more things", "&more things", "quotes"},
		{"description: #1 tool", "#1 tool", "quotes"},
		{"description: *Bold* claim", "*Bold* claim", "read as text"},
		{`description: "Open C:\dir"`, `Open C:\dir`, "read as text"},
		{"description: Use when: x\nmetadata:\n  k: v", "Use when: x", "line 3"},
		{"license: x\n...\ndescription: late", "late", "marker"},
		{"description: Use when: x\n'license': y", "Use when: x", "read as text"},
		{"description: one\ndescription: two", "two", "repeated"},
		{"description: C# code\n# a comment", "C# code", ""},
		{"description: 'quoted' # a comment", "quoted", ""},
		{"base: &b {description: merged}\n<<: *b", "merged", ""},
		{"description: d\nallowed_tools: Read", "d", "allowed-tools"},
		{"description: caf\xe9", "", "UTF-8"},
		{"description:\n- a\n- b", "", "not text"},
		{"description: d\nk: " + strings.Repeat("[", 100) + strings.Repeat("]", 100), "", "64 levels"},
		{"description: " + strings.Repeat("x", 64<<10), "", "65536"},
	} {
		s, notes := read(t, "a", "---\nname: a\n"+c.yaml+"\n---\n")
		noted := slices.ContainsFunc(notes, func(d skills.Diagnostic) bool { return strings.Contains(d.Message, c.note) })
		if s.Skill.Description != c.description || noted != (c.note != "") {
			t.Errorf("%.40q: description %q, notes %v", c.yaml, s.Skill.Description, notes)
		}
	}
}

func TestValidate(t *testing.T) {
	for yaml, want := range map[string]skills.Code{
		"name: a\nlicense: MIT\nmetadata: {k: v}\nallowed-tools: Read": "",
		"name: A":                        skills.CodeName,
		"name: b":                        skills.CodeName,
		"name: a\nhooks: x":              skills.CodeSpec,
		"name: a\nallowed-tools: [Read]": skills.CodeSpec,
		"name: a\nmetadata: {k: [v]}":    skills.CodeSpec,
		"name: a\nlicense: a: b":         skills.CodeRepaired,
		"name: a\ncompatibility: " + strings.Repeat("é", 501): skills.CodeField,
	} {
		n, findings, err := skills.Validate(t.Context(), oneSkill("a", "---\ndescription: d\n"+yaml+"\n---\n"))
		fstest.Must(t, err)
		if n != 1 || (len(findings) == 0) != (want == "") || want != "" && (findings[0].Code != want || findings[0].Severity != skills.SeverityError) {
			t.Errorf("%.40q: %v, want %q", yaml, findings, want)
		}
	}
}
