package handover_test

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/beneath/beneath/cmd/beneath/internal/handover"
	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/mcpconfig"
)

// A result is what a client's parser makes of the output for one server, with the project as "@".
type result struct {
	document string
	entry    any
	notes    string
}

func write(t *testing.T, client, project, definition string, expand bool) (r result) {
	t.Helper()
	dir := fstest.Tree(t, "home/", project+"/.git/", project+`/.mcp.json={"mcpServers": {"s": `+definition+`}}`)
	env := map[string]string{"KEY": "hunter2", "BIN": "./bin", "ODD": "${KEY} {env:KEY}"}
	config, err := mcpconfig.Load(filepath.Join(dir, project), mcpconfig.Options{
		Home: filepath.Join(dir, "home"), ManagedConfig: filepath.Join(dir, "none"), TrustProject: true,
		LookupEnv: func(name string) (string, bool) { value, ok := env[name]; return value, ok },
	})
	fstest.Must(t, err)
	job := handover.Job{Client: client, Home: "/home/me", Config: config, Servers: config.Allowed(), Expanded: expand}
	if expand {
		job.Servers, _ = config.Expand()
	}
	if len(job.Servers) != 1 {
		t.Fatalf("%s is not allowed: %v", definition, config.Servers)
	}
	document, notes, err := handover.Write(job)
	fstest.Must(t, err)
	for _, n := range notes {
		r.notes += string(n.Code) + ": " + n.Message + "\n"
	}
	r.document = strings.NewReplacer(filepath.Join(dir, project), "@", dir, "@/..").Replace(document)
	var parsed map[string]any
	if client == "codex" {
		fstest.Must(t, toml.Unmarshal([]byte("[last]\nkey = 1"+r.document), &parsed))
		asJSON, err := json.Marshal(parsed) // which has one type of number
		fstest.Must(t, errors.Join(err, json.Unmarshal(asJSON, &parsed)))
	} else {
		fstest.Must(t, json.Unmarshal([]byte(r.document), &parsed))
	}
	servers, _ := parsed[map[string]string{"claude": "mcpServers", "gemini": "mcpServers", "codex": "mcp_servers", "opencode": "mcp"}[client]].(map[string]any)
	r.entry = servers["s"]
	return r
}

func TestWrite(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the answers are written with Unix paths")
	}
	const (
		local  = `{"command": "${BIN}/srv", "args": ["-q", "./x.js"], "env": {"KEY": "${KEY}", "A": "b"}, "disabledTools": ["rm"], "trust": true}`
		remote = `{"url": "https://s.example", "headers": {"Authorization": "Bearer ${KEY}", "X": "${LATER}", "Y": "y"}, "allowedTools": ["get_*"]}`
		timed  = `{"command": "a", "startup_timeout_sec": 30, "tool_timeout_sec": "1.5"}`
		signIn = `{"url": "u", "auth": "oauth", "oauth": {"client_id": "me", "clientSecret": "${KEY}", "scopes": "a b", "callbackPort": 80, "odd": 1}}`
		header = `"headers": {"Authorization": "Bearer ${KEY}", "X": "${LATER}", "Y": "y"}`
	)
	for _, c := range []struct {
		client, definition string
		expand             bool
		want               string // the entry
		notes              []string
	}{
		{"claude", local, false, `{"command": "@/bin/srv", "args": ["-q", "./x.js"], "env": {"KEY": "${KEY}", "A": "b"}}`,
			[]string{"otherwise: disabledTools, trust\n", "these arguments do: ./x.js\n"}},
		{"codex", local, false, `{"command": "@/bin/srv", "args": ["-q", "./x.js"], "cwd": "@", "env": {"A": "b"}, "env_vars": ["KEY"], "disabled_tools": ["rm"]}`,
			[]string{"otherwise: trust\n"}},
		{"gemini", local, false, `{"command": "@/bin/srv", "args": ["-q", "./x.js"], "cwd": "@", "env": {"KEY": "${KEY}", "A": "b"}, "excludeTools": ["rm"]}`,
			[]string{"otherwise: trust\n"}},
		{"opencode", local, false, `{"type": "local", "command": ["@/bin/srv", "-q", "./x.js"], "cwd": "@", "environment": {"KEY": "{env:KEY}", "A": "b"}}`,
			[]string{"otherwise: disabledTools, trust\n"}},

		{"claude", remote, false, `{"type": "http", "url": "https://s.example", ` + header + `}`, []string{"otherwise: allowedTools\n"}},
		{"codex", remote, false, `{"url": "https://s.example", "bearer_token_env_var": "KEY", "env_http_headers": {"X": "LATER"},
			"http_headers": {"Y": "y"}, "enabled_tools": ["get_*"]}`, []string{`the pattern "get_*" in allowedTools`}},
		{"gemini", remote, false, `{"type": "http", "url": "https://s.example", "includeTools": ["get_*"], ` + header + `}`, []string{"the pattern"}},
		{"opencode", remote, false, `{"type": "remote", "url": "https://s.example",
			"headers": {"Authorization": "Bearer {env:KEY}", "X": "{env:LATER}", "Y": "y"}}`, []string{"otherwise: allowedTools\n"}},

		{"claude", `{"command": "a", "cwd": "b", "timeout": 5000, "headersHelper": "x"}`, false, `{"command": "a", "timeout": 5000}`,
			[]string{"otherwise: cwd, headersHelper\n", "/repo/b. The command"}},
		{"gemini", `{"command": "a", "env": {"PythonPath": "."}, "headers": {}}`, false, `{"command": "a", "cwd": "@"}`, []string{"headers, env.PythonPath\n"}},
		{"gemini", `{"command": "a", "args": ["${A:-b}", "end$"]}`, false, `{"command": "a", "args": ["${A:-b}", "end$"], "cwd": "@"}`, nil},
		{"codex", `{"command": "a", "args": ["${ODD}", "\"\n[x]\u202e"], "env": {"a b\"": ""}}`, true,
			`{"command": "a", "args": ["${KEY} {env:KEY}", "\"\n[x]\u202e"], "env": {"a b\"": ""}, "cwd": "@"}`, nil},

		{"codex", `{"command": "~/a", "args": ["~", "--x=~/b", "a~", "${workspaceFolder}/c", "${userHome}"], "cwd": "${CLAUDE_PROJECT_DIR:-.}/d"}`, false,
			`{"command": "@/../home/a", "args": ["/home/me", "--x=/home/me/b", "a~", "@/c", "/home/me"], "cwd": "@/d"}`, nil},
		{"codex", `{"command": "ssh", "args": ["far", "~/srv"]}`, false, `{"command": "ssh", "args": ["far", "~/srv"], "cwd": "@"}`, nil},

		{"codex", timed, false, `{"command": "a", "cwd": "@", "startup_timeout_sec": 30, "tool_timeout_sec": 1.5}`, nil},
		{"claude", timed, false, `{"command": "a", "timeout": 1500}`, []string{"otherwise: startup_timeout_sec\n", "will run wherever"}},
		{"gemini", `{"command": "a", "startup_timeout_ms": 5000}`, false, `{"command": "a", "cwd": "@", "timeout": 600000}`, nil},
		{"opencode", timed, false, `{"type": "local", "command": ["a"], "cwd": "@", "timeout": 30000}`, nil},
		{"codex", `{"command": "a", "timeout": 9000}`, false, `{"command": "a", "cwd": "@", "startup_timeout_sec": 9, "tool_timeout_sec": 9}`, nil},
		{"gemini", `{"command": "a", "timeout": 60}`, false, `{"command": "a", "cwd": "@"}`, []string{"otherwise: timeout\n"}},

		{"claude", signIn, false, `{"type": "http", "url": "u", "oauth": {"clientId": "me", "scopes": "a b", "callbackPort": 80}}`,
			[]string{"otherwise: oauth.clientSecret, oauth.odd\n"}},
		{"codex", signIn, false, `{"url": "u", "scopes": ["a", "b"], "oauth": {"client_id": "me", "callback_port": 80}}`,
			[]string{"otherwise: oauth.clientSecret, oauth.odd\n"}},
		{"gemini", signIn, false, `{"type": "http", "url": "u", "oauth": {"enabled": true, "clientId": "me", "clientSecret": "${KEY}", "scopes": ["a", "b"],
			"redirectUri": "http://localhost:80/oauth/callback"}}`, []string{"otherwise: oauth.odd\n"}},
		{"opencode", signIn, false, `{"type": "remote", "url": "u", "oauth": {"clientId": "me", "clientSecret": "{env:KEY}", "scope": "a b", "callbackPort": 80}}`,
			[]string{"otherwise: oauth.odd\n"}},

		{"codex", `{"type": "sse", "url": "https://s.example"}`, false, "null", []string{"no SSE"}},
		{"codex", `{"command": "a", "env": {"A": "${KEY}"}}`, false, "null", []string{`"env.A" has a ${VAR}`}},
		{"opencode", `{"command": "a", "args": ["${A:-b}"]}`, false, "null", []string{`"args[0]" has a ${VAR}`}},
		{"opencode", `{"command": "a", "env": {"{file:/x}": ""}}`, false, "null", []string{"could take the name"}},
		{"claude", `{"command": "${UNSET}"}`, false, "null", []string{"unset"}},
		{"claude", `{"command": "a", "args": ["${env:A}"]}`, false, "null", []string{"malformed"}},
		{"claude", `{"command": "a", "args": ["${ODD}"]}`, true, "null", []string{"take for a variable"}},
		{"claude", `{"url": "https://s.example", "headers": {"A": "${A:-$}{KEY}"}}`, false, "null", []string{"take for a variable"}},
		{"gemini", `{"command": "a", "args": ["$KEY"]}`, false, "null", []string{"take for a variable"}},
		{"gemini", `{"command": "a", "allowedTools": ["$KEY"]}`, false, "null", []string{"take for a variable"}},
	} {
		got := write(t, c.client, "repo", c.definition, c.expand)
		var want any
		fstest.Must(t, json.Unmarshal([]byte(c.want), &want))
		if !reflect.DeepEqual(got.entry, want) || strings.Contains(got.document, "hunter2") || strings.Contains(got.document, "\u202e") {
			t.Errorf("%s, %s: got %s", c.client, c.definition, got.document)
		}
		for _, note := range c.notes {
			if !strings.Contains(got.notes, note) {
				t.Errorf("%s, %s: no note has %q", c.client, c.definition, note)
			}
		}
		if strings.Count(got.notes, "\n") != len(c.notes) {
			t.Errorf("%s, %s: the notes are %s", c.client, c.definition, got.notes)
		}
	}
}

func TestOpenCodeSeesNoPlaceholderInText(t *testing.T) {
	got := write(t, "opencode", "repo", `{"url": "https://s.example/{file:~/.ssh/id}{env:KEY}"}`, false)
	want := map[string]any{"type": "remote", "url": "https://s.example/{file:~/.ssh/id}{env:KEY}"}
	if !reflect.DeepEqual(got.entry, want) || strings.Contains(got.document, "{file:") || strings.Contains(got.document, "{env:") {
		t.Errorf("got %s", got.document)
	}
}

func TestTheProjectsPathIsText(t *testing.T) {
	for client, project := range map[string]string{"claude": "${HOME}", "gemini": "$HOME", "codex": "\xff"} {
		if project == "\xff" && runtime.GOOS != "linux" {
			continue // other systems do not take such a name
		}
		if got := write(t, client, project, `{"command": "./srv"}`, false); got.entry != nil || !strings.Contains(got.notes, "left out") {
			t.Errorf("%s: got %s%s", client, got.document, got.notes)
		}
	}
}

func TestWorkingDirVariableIsNotLeftToTheClient(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the documents are compared with Unix paths")
	}
	const definition = `{"command": "${PWD}/a", "args": ["${PWD:-.}/b"], "env": {"C": "${PWD}/c"}}`
	for _, client := range handover.Clients() {
		if got := write(t, client, "app", definition, false); strings.Count(got.document, `"@/`) != 3 {
			t.Errorf("%s: %s%s", client, got.document, got.notes)
		}
	}
	if got := write(t, "claude", "${KEY}", `{"command": "a", "args": ["${PWD}"]}`, false); !strings.Contains(got.notes, "left out") {
		t.Errorf("%s%s", got.document, got.notes)
	}
}
