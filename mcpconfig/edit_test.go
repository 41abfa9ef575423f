package mcpconfig_test

import (
	"bytes"
	stdcmp "cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/mcpconfig"
)

func (w *world) config() string {
	data, _ := os.ReadFile(w.dir + "/home/.deepagents/config.toml")
	return string(data)
}

func TestDenyKeepsTheForm(t *testing.T) {
	for _, c := range []struct{ before, denied, undenied string }{
		{"", "[mcp]\nKEY = [\"n\"]\n", "[mcp]\nKEY = []\n"},
		{"[mcp] # c\n[ui]", "[mcp] # c\nKEY = [\"n\"]\n[ui]", "[mcp] # c\nKEY = []\n[ui]"},
		{"[[mcp.x]]", "[[mcp.x]]\n\n[mcp]\nKEY = [\"n\"]\n", "[[mcp.x]]\n\n[mcp]\nKEY = []\n"},
		{"mcp.x = nan\n[ui]\n", "mcp.x = nan\nmcp.KEY = [\"n\"]\n[ui]\n", "mcp.x = nan\nmcp.KEY = []\n[ui]\n"},
		{"mcp = { x = 1 }", "mcp = { x = 1, KEY = [\"n\"] }", "mcp = { x = 1, KEY = [] }"},
		{"[mcp]\nKEY = ['a'] # c", "[mcp]\nKEY = ['a', \"n\"] # c", ""},
		{"[mcp]\nKEY = \"a, b\"", "[mcp]\nKEY = \"a, b, n\"", ""},
		{"\ufeff[mcp]\r\nKEY = [\r\n\t'a', # ]\r\n]\r\n", "\ufeff[mcp]\r\nKEY = [\r\n\t'a', # ]\r\n\t\"n\",\r\n]\r\n", ""},
		{"[mcp]\nKEY = ['a,n', 'n' # why\n, 'b']", "", "[mcp]\nKEY = [\"a\", # why\n'b']"},
	} {
		key := strings.NewReplacer("KEY", "disabled_project_servers").Replace
		w := newWorld(t, "home/"+userConfig+key(c.before))
		_, err := mcpconfig.AddDeny(w.opts, "n")
		if want := key(stdcmp.Or(c.denied, c.before)); w.config() != want || err != nil {
			t.Errorf("denied: %q, %v; want %q", w.config(), err, want)
		}
		_, err = mcpconfig.RemoveDeny(w.opts, "n")
		if want := key(stdcmp.Or(c.undenied, c.before)); w.config() != want || err != nil {
			t.Errorf("undenied: %q, %v; want %q", w.config(), err, want)
		}
	}
}

func TestApproveReplacesOlderAndLegacy(t *testing.T) {
	w := newWorld(t, theirs+ab, "home/"+userConfig+"[mcp]\nenabled_project_servers = ['a', 'z'] # old\n")
	w.approve("a", "a")
	w.build(theirs + strings.Replace(ab, "./a", "./new", 1))
	w.approve("a")
	w.build(theirs + ab)
	w.want("a:changed b:unapproved")
	if revoked, err := mcpconfig.Revoke(w.opts, w.repo, "a", "b"); !slices.Equal(revoked, []string{"a"}) {
		t.Errorf("revoked %v, %v", revoked, err)
	}
	if want := "[mcp]\nenabled_project_servers = ['z'] # old\n"; w.config() != want {
		t.Errorf("got %q", w.config())
	}
}

func TestBrokenConfigIsNeverEdited(t *testing.T) {
	for _, broken := range []string{"[oops", "mcp = 1", "[mcp]\ndisabled_project_servers = 7", "[MCP]\ndisabled_project_servers = []", "\xff\xfe#\x00"} {
		w := newWorld(t, theirs+ab)
		a := w.server("a")
		w.build("home/" + userConfig + broken)
		_, errDeny := mcpconfig.AddDeny(w.opts, "a")
		if mcpconfig.Approve(w.opts, a) == nil || errDeny == nil || w.config() != broken {
			t.Errorf("%q became %q", broken, w.config())
		}
	}
}

// Every process also revokes an approval, which no other's save may bring back.
func TestConcurrentProcessesLoseNothing(t *testing.T) {
	if args, child := fstest.ChildArgs(); child {
		w := &world{T: t, repo: args[0] + "/repo", opts: options(args[0]+"/home", nil)}
		for i := range 10 {
			if w.approve(fmt.Sprint("s", args[1], i)); i == 4 {
				_, err := mcpconfig.Revoke(w.opts, w.repo, "old"+args[1])
				fstest.Must(t, err)
			}
		}
		return
	}
	w, servers := newWorld(t), map[string]any{}
	var children []*exec.Cmd
	for p := range 8 {
		for i := range 10 {
			servers[fmt.Sprintf("s%d%d", p, i)] = map[string]string{"command": "x"}
		}
		servers[fmt.Sprint("old", p)] = map[string]string{"command": "x"}
		w.build(theirs + string(mustJSON(servers)))
		w.approve(fmt.Sprint("old", p))
		children = append(children, fstest.Child(t, nil, w.dir, fmt.Sprint(p)))
	}
	fstest.Together(t, children...)
	policy, err := mcpconfig.LoadPolicy(w.opts)
	if n := len(policy.Lists().Approvals); n != 80 || strings.Contains(w.config(), `"old`) {
		t.Errorf("%d approvals, %v\n%s", n, err, w.config())
	}
}

// The parts of a config.toml. Between the bars is what edits may touch.
var (
	prologues = []string{"", "# top\r\n", "\ufeffs = '''\n[mcp]\n'''' # ]\n", "when = 1979-05-27T07:32:00-07:00\nn = nan\n"}
	sections  = []string{
		"|", "[mcp] # mine\n|", "mcp.other = 1\n|", "mcp = {other = \"}\"|}\n",
		"[ 'mcp' ]\ndisabled_project_servers = [ # one\n|  'x',\n|] # two\nenabled_project_server_approvals = [|[1], {name = '#'}|] # three\n",
		"[mcp]\ndisabled_project_servers = |'x'| # four\n[[ mcp . enabled_project_server_approvals ]] # five\nname = 'partial'\n|",
	}
	epilogues = []string{"", "[ui]\ntheme = \"\"\"\n[[mcp.x]]\\\"\"\"\"\"\n", "\n[[z]]\nk = [\n] # end"}
	hostile   = []string{"a", `q"]`, "l\n[mcp]\nx=1", `b\`, "'''", "#", "\x1b\u202e\x7f\U000e0041", "é🦊"}
)

func TestAnyEditsLeaveTheRestAlone(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows refuses the hostile folder names")
	}
	w := newWorld(t)
	var written []string
	for seed := range 60 {
		pick := func(from []string, salt int) string { return rapid.SampledFrom(from).Example(seed*100 + salt) }
		template := prologues[seed%len(prologues)] + sections[seed/4%len(sections)] + pick(epilogues, 0)
		w.build("home/" + userConfig + strings.ReplaceAll(template, "|", ""))
		policy, err := mcpconfig.LoadPolicy(w.opts)
		fstest.Must(t, err)
		denied, approved := map[string]bool{}, map[mcpconfig.Approval]bool{}
		for _, name := range policy.Lists().Disabled {
			denied[name] = true
		}
		for step := range 8 {
			word := pick(hostile, step+1)
			root := filepath.Join(w.dir, "p", word)
			fstest.Must(t, os.MkdirAll(root, 0o755))
			s, _ := policy.Decide(root, "srv", []byte(`{"command": "x"}`))
			switch pick([]string{"deny", "deny", "undeny", "approve", "approve", "revoke"}, step+50) {
			case "deny":
				_, err = mcpconfig.AddDeny(w.opts, word)
				denied[word] = true
			case "undeny":
				_, err = mcpconfig.RemoveDeny(w.opts, word)
				delete(denied, word)
			case "approve":
				err = mcpconfig.Approve(w.opts, s)
				approved[s.Approval] = true
			default:
				_, err = mcpconfig.Revoke(w.opts, root, "srv")
				delete(approved, s.Approval)
			}
			fstest.Must(t, err)
		}
		policy, err = mcpconfig.LoadPolicy(w.opts)
		lists := policy.Lists()
		if diff := cmp.Diff(slices.Sorted(maps.Keys(denied)), append([]string(nil), lists.Disabled...)); diff != "" || err != nil ||
			len(lists.Approvals) != len(approved) || slices.ContainsFunc(lists.Approvals, func(a mcpconfig.Approval) bool { return !approved[a] }) {
			t.Fatalf("seed %d: %v, %+v\n%s\n%s", seed, err, lists, diff, w.config())
		}
		rest := w.config()
		for i, part := range strings.Split(template, "|") {
			_, after, found := strings.Cut(rest, part)
			if found {
				rest = after
			} else if part != "'x'" {
				t.Fatalf("seed %d: part %d, %q, is gone from\n%s", seed, i, part, w.config())
			}
		}
		if strings.ContainsAny(w.config(), "\x1b\u202e\x7f") {
			t.Fatalf("seed %d: raw control characters in %q", seed, w.config())
		}
		written = append(written, strings.TrimPrefix(w.config(), "\ufeff"))
	}
	t.Run("tomllib", func(t *testing.T) {
		if exec.Command("python3", "-c", "import tomllib").Run() != nil {
			t.Skip("needs Python 3.11 or later")
		}
		input, _ := json.Marshal(written)
		cmd := exec.Command("python3", "-c", "import json, sys, tomllib; [tomllib.loads(s) for s in json.load(sys.stdin.buffer)]")
		cmd.Stdin = bytes.NewReader(input)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
	})
}
