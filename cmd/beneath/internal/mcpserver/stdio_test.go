package mcpserver

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/skills"
)

func request(id int, method, params string) string {
	return fmt.Sprintf(`{"jsonrpc": "2.0", "id": %d, "method": %q, "params": %s}`, id, method, params)
}

func hello(version string) string {
	return request(0, "initialize", `{"protocolVersion": "`+version+`", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}`)
}

// converse gives the server all its input at once, and returns its lines and warnings.
func converse(t *testing.T, dir string, lines ...string) (answers, warnings []string) {
	catalog, err := skills.Discover(t.Context(), skills.Options{Sources: []skills.Source{{Dir: dir}}})
	fstest.Must(t, err)
	var out bytes.Buffer
	cfg := Config{Catalog: catalog, Remedy: func(skills.Diagnostic) string { return "" }, Warn: func(w string) { warnings = append(warnings, w) }}
	fstest.Must(t, Serve(t.Context(), cfg, io.NopCloser(strings.NewReader(strings.Join(lines, "\n"))), &out))
	return slices.Collect(strings.Lines(out.String())), warnings
}

// outcome gives an answer as its id and its error code.
func outcome(t *testing.T, line string) string {
	var answer struct {
		ID    json.RawMessage
		Error struct{ Code int }
	}
	fstest.Must(t, json.Unmarshal([]byte(line), &answer))
	return fmt.Sprintf("%s:%d", answer.ID, answer.Error.Code)
}

func TestAllIsAnsweredBeforeTheEnd(t *testing.T) {
	lines := []string{hello("2025-06-18")}
	for id := range 100 {
		lines = append(lines, request(1+id, "skills/list", "{}"))
	}
	answers, _ := converse(t, fstest.Tree(t, fstest.Skill("a")), lines...)
	if n := strings.Count(strings.Join(answers, ""), `"uri":"skill://a/SKILL.md","frontmatter"`); n != 100 {
		t.Errorf("%d answers", n)
	}
}

func TestMalformedLines(t *testing.T) {
	for line, want := range map[string]string{
		"junk": ":-32700", `{"jsonrpc": "2.0", "id": 1, "meth`: ":-32700", "\xff\x00": ":-32700",
		"{}": ":-32600", "7": ":-32600", "[]": ":-32600", `{"id": "x", "method": "ping"}`: `"x":-32600`,
		`{"jsonrpc": "2.0", "id": {}, "method": "ping"}`: ":-32600", `{"jsonrpc": "2.0", "id": 1, "method": 2}`: "1:-32600",
		`{"jsonrpc": "2.0", "id": 5}`: "5:-32600", `{"jsonrpc": "2.0", "id": 1.5, "method": "ping"}`: ":-32600",
		strings.Repeat("x", mcp.DefaultMaxLineLength+1): ":-32600",
		"\ufeff " + request(1, "ping", "{}") + " \r":    "1:0",
		"  ": "", `{"jsonrpc": "2.0", "id": 5, "result": {}}`: "", `{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": 1}`: "",
	} {
		answers, _ := converse(t, fstest.Dir(t), hello("2025-06-18"), line, request(9, "ping", "{}"))
		var got []string
		for _, answer := range answers {
			got = append(got, outcome(t, answer))
		}
		all := strings.Fields("0:0 9:0 " + want)
		if slices.Sort(all); !slices.Equal(slices.Sorted(slices.Values(got)), all) {
			t.Errorf("%.50q: got %q, want %q", line, got, all)
		}
	}
}

func TestBatches(t *testing.T) {
	batch := "[" + request(1, "ping", "{}") + `, {"jsonrpc": "2.0", "method": "notifications/initialized"}, 7, ` + request(2, "tools/list", "{}") + "]"
	answers, _ := converse(t, fstest.Dir(t), hello("2025-03-26"), batch)
	var members []json.RawMessage
	if err := json.Unmarshal([]byte(answers[len(answers)-1]), &members); err != nil || len(members) != 3 || len(answers) != 2 {
		t.Errorf("%v: %s", err, answers)
	}

	s := start(t, skills.Options{})
	_, err := fmt.Fprintln(s.in, batch)
	fstest.Must(t, err)
	if line, _ := s.out.ReadString('\n'); outcome(t, line) != ":-32600" {
		t.Errorf("a later version took a batch: %s", line)
	}
}

func TestBatchIsBounded(t *testing.T) {
	dir := fstest.Tree(t, fstest.Skill("a"), "a/big=")
	fstest.Must(t, os.Truncate(dir+"/a/big", maxBatched/2))
	read := func(id int) string { return request(id, "resources/read", `{"uri": "skill://a/big"}`) }
	answers, _ := converse(t, dir, hello("2025-03-26"), "["+read(1)+","+read(2)+","+read(3)+"]")
	if strings.Count(answers[1], "too large for a batch") != 2 || strings.Count(answers[1], `"blob"`) != 1 {
		t.Errorf("got %.200s", answers[1])
	}
}

func TestCancelledRequestGetsNoAnswer(t *testing.T) {
	dir := fstest.Tree(t, fstest.Skill("a"), "a/big=")
	fstest.Must(t, os.Truncate(dir+"/a/big", 1<<20))
	s := start(t, skills.Options{Sources: []skills.Source{{Dir: dir}}})
	// The first answer fills the pipe, so none of the others can have been sent.
	s.send(1, "resources/read", `{"uri": "skill://a/big"}`)
	_, err := s.out.Peek(1)
	fstest.Must(t, err)
	for id := 2; id < 50; id++ {
		s.send(id, "resources/read", `{"uri": "skill://a/big"}`)
		_, err := fmt.Fprintf(s.in, `{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": %d}}`+"\n", id)
		fstest.Must(t, err)
	}
	s.send(50, "ping", "{}") // once this has been read, so has the last cancellation
	for _, want := range []string{"1:0", "50:0"} {
		if line, _ := s.out.ReadString('\n'); outcome(t, line) != want {
			t.Fatalf("got %.80s, want %s", line, want)
		}
	}
	if line := s.call("ping", "{}"); outcome(t, string(line)) != "1:0" {
		t.Errorf("got %.80s", line)
	}
}

func TestListOffersOnlyWhatAStrictHostReadsAlike(t *testing.T) {
	var utf16 strings.Builder
	for _, c := range []byte(fstest.SkillText("wide", "W.")) {
		utf16.Write([]byte{c, 0})
	}
	leftOut := map[string]string{
		"wide": "\xff\xfe" + utf16.String(), "late": "\n" + fstest.SkillText("late", "L."), "cut": fstest.SkillText("cut", "Fixes issue #1"),
		"long": fstest.SkillText("long", strings.Repeat("é", 1025)), "mac": strings.ReplaceAll(fstest.SkillText("mac", "M."), "\n", "\r"),
		"ended": fstest.SkillText("ended", "E.\n...\nlicense: MIT"), "tagged": fstest.SkillText("tagged", "!important thing"),
	}
	dir := fstest.Tree(t, "ok/SKILL.md="+fstest.SkillText("ok", "|\n  Fixes issue #1 "+strings.Repeat("é", 1000)), fstest.Skill("many"), fstest.Skill("heavy"), "heavy/f=")
	fstest.Must(t, os.Truncate(dir+"/heavy/f", sureSize))
	for i := range sureFiles {
		fstest.Build(t, dir, fmt.Sprint("many/", i, "="))
	}
	for name, content := range leftOut {
		fstest.Build(t, dir, name+"/SKILL.md="+content)
	}
	answers, warnings := converse(t, dir, hello("2025-06-18"), request(1, "skills/list", "{}"))
	for name := range leftOut {
		if strings.Contains(answers[1], "skill://"+name) {
			t.Errorf("%s is listed", name)
		}
	}
	said := strings.Join(warnings, "\n")
	if strings.Count(answers[1], `"frontmatter"`) != 3 || strings.Count(said, "leaves out") != len(leftOut) || strings.Count(said, "512 files and 16 MiB") != 2 {
		t.Errorf("%d skills, and\n%s", strings.Count(answers[1], `"frontmatter"`), said)
	}
}

func TestWarningsAreCountedAndGivenOnce(t *testing.T) {
	var said []string
	w := newWarnings("leaves out", func(message string) { said = append(said, message) })
	for range 2 {
		for i := range 15 {
			w.add(fmt.Sprint(i), io.EOF)
		}
		w.count()
	}
	if len(said) != 11 || !strings.HasSuffix(said[10], "5 more") {
		t.Errorf("%q", said)
	}
}

func TestTypesAndSuggestions(t *testing.T) {
	dir := fstest.Tree(t, fstest.Skill("notes"), "notes/a.ts=x", "notes/a.PNG=\x00", "notes/a.deb=\x00", "nodes/SKILL.md="+fstest.SkillText("nodes", "N.\ndisable-model-invocation: true"))
	s := start(t, skills.Options{Sources: []skills.Source{{Dir: dir}}})
	for file, want := range map[string]string{"a.ts": "text/plain", "a.PNG": "image/png", "a.deb": "application/octet-stream"} {
		if line := s.call("resources/read", `{"uri": "skill://notes/`+file+`"}`); !bytes.Contains(line, []byte(want)) {
			t.Errorf("got %s, want %s", line, want)
		}
	}
	if line := s.call("tools/call", `{"name": "load_skill", "arguments": {"name": "nodez"}}`); !bytes.Contains(line, []byte(`did you mean \"notes\"`)) {
		t.Errorf("got %s", line)
	}
}
