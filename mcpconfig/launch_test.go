package mcpconfig_test

import (
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/mcpconfig"
	"github.com/beneath/beneath/trust"
)

func one(definition string) string { return `{"mcpServers": {"s": ` + definition + `}}` }

// launch returns the one allowed server, as loaded from a subfolder.
func (w *world) launch() (mcpconfig.Launch, error) {
	w.Helper()
	w.build("repo/sub/")
	w.opts.TrustProject = true
	config, err := mcpconfig.Load(filepath.Join(w.repo, "sub"), w.opts)
	fstest.Must(w, err)
	servers, notes := config.Expand()
	if len(servers) != 1 {
		w.Fatalf("got %v, with %v", servers, notes)
	}
	return servers[0].Launch()
}

func TestLaunchAnchors(t *testing.T) {
	for _, c := range []struct{ file, definition, command, dir string }{
		{theirs, `{"command": "./tools/srv"}`, "@/repo/tools/srv", "@/repo"},
		{theirs, `{"command": "tools/srv"}`, "@/repo/tools/srv", "@/repo"},
		{theirs, `{"command": "node"}`, "node", "@/repo"},
		{theirs, `{"command": "./srv", "cwd": "tools"}`, "@/repo/tools/srv", "@/repo/tools"},
		{theirs, `{"command": "link/../srv"}`, "@/repo/link/../srv", "@/repo"},
		{theirs, `{"command": "${UNSET:-./tools}/srv"}`, "@/repo/tools/srv", "@/repo"},
		{"repo/.deepagents/.mcp.json=", `{"command": "./srv"}`, "@/repo/srv", "@/repo"},
		{mine, `{"command": "sh", "args": ["./srv.sh"]}`, "sh", "@/home/.deepagents"},
		{mine, `{"command": "sh", "args": ["srv"]}`, "sh", "@/home/.deepagents"},
		{mine, `{"command": "uv", "args": ["run", "my tools/sérveur.py"]}`, "uv", "@/home/.deepagents"},
		{mine, `{"command": "serve-files", "args": [".", "--config=./a.js", "@scope/b.js"]}`, "serve-files", "@/home/.deepagents"},
		{mine, `{"command": "./srv"}`, "@/home/.deepagents/srv", "@/home/.deepagents"},
		{mine, `{"command": "node", "cwd": "work"}`, "node", "@/home/.deepagents/work"},
	} {
		w := newWorld(t, c.file+one(c.definition))
		path := func(s string) string { return strings.Replace(filepath.FromSlash(s), "@", w.dir, 1) }
		if got, err := w.launch(); err != nil || got.Command != path(c.command) || got.Dir != path(c.dir) {
			t.Errorf("%s: got %+v, %v", c.definition, got, err)
		}
	}
}

func TestUsersServerStaysOutOfTheProject(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the answers are written with Unix paths")
	}
	const own = "@/home/.deepagents: "
	approve := func(dir string, opts ...trust.Option) func(*world) {
		return func(w *world) {
			store, err := trust.NewStore(trust.Options{Home: w.opts.Home, Profile: filepath.Join(w.opts.Home, ".deepagents")})
			fstest.Must(w, err)
			fstest.Must(w, store.Trust(filepath.Join(w.dir, dir), append(opts, trust.Force())...))
		}
	}
	pinned := approve("repo", trust.Pin(trust.NewManifest(nil)))
	atHome := func(w *world) { w.repo = w.opts.Home }
	const module = `"command": "python", "args": ["-m", "srv", "."]`
	for _, c := range []struct {
		prepare          func(*world)
		definition, want string
	}{
		{nil, module, own + "-m srv @/repo"},
		{nil, `"command": "npx", "args": ["-y", "p", "./", "--in=.", "./x", "x", ".x"]`, own + "-y p @/repo --in=@/repo ./x x .x"},
		{nil, `"command": "timeout", "args": ["9", "./srv"]`, own + "9 ./srv"},
		{nil, `"command": "node", "args": ["./srv.js", "./x", "."]`, own + "./srv.js ./x @/repo"},
		{nil, `"command": "node", "args": ["."]`, own + "."},
		{nil, `"command": "cmd", "args": ["/c", "npx", "-y", "p", "."]`, own + "/c npx -y p @/repo"},
		{nil, `"command": "srv", "args": [".", "--lang", "go"]`, own + "@/repo --lang go"},
		{nil, `"command": "npx", "args": ["--no-install", "p", "."]`, own + "--no-install p @/repo"},
		{nil, `"command": "sh", "args": ["-c", "./srv"]`, own + "-c ./srv"},
		{nil, `"command": "node", "args": ["--title", "t", "./srv"]`, own + "--title t ./srv"},
		{nil, `"command": "go", "args": ["run", "./srv"]`, own + "run ./srv"},
		{nil, `"command": "uvx", "args": ["--from", ".", "srv", "."]`, own + "--from . srv @/repo"},
		{nil, module + `, "cwd": "${PWD}"`, "@/repo: -m srv ."},
		{nil, module + `, "cwd": "."`, own + "-m srv ."},
		{approve("repo"), module, "@/repo: -m srv ."},
		{approve("."), module, "@/repo: -m srv ."},
		{approve("repo"), `"command": "node", "args": ["srv.js"]`, own + "srv.js"},
		{approve("repo/sub"), module, own + "-m srv @/repo"},
		{pinned, module, own + "-m srv @/repo"},
		{func(w *world) { pinned(w); approve(".")(w) }, module, own + "-m srv @/repo"},
		{func(w *world) { w.build("home/.deepagents/.state/skill_trust.json={") }, module, own + "-m srv @/repo"},
		{atHome, module, ": -m srv ."},
		{atHome, module + `, "cwd": "${PWD}"`, ": -m srv ."},
	} {
		w := newWorld(t, mine+one("{"+c.definition+"}"), "repo/sub/")
		if c.prepare != nil {
			c.prepare(w)
		}
		raw, err := json.Marshal(w.server("s"))
		var s mcpconfig.Server
		fstest.Must(t, errors.Join(err, json.Unmarshal(raw, &s)))
		launch, err := s.Launch()
		got := strings.ReplaceAll(launch.Dir+": "+strings.Join(launch.Args, " "), w.dir, "@")
		if err != nil || got != c.want {
			t.Errorf("%s: got %q, %v; want %q", c.definition, got, err, c.want)
		}
	}

	for _, unclear := range []string{
		`"sh", "args": ["-c", "srv ."]`, `"sh", "args": ["-c", "srv --root='.'; true"]`, `"npx", "args": ["--new", "p", "."]`,
		`"timeout", "args": ["9", "node", "."]`, `"srv", "args": ["--lang", "go", "."]`, `"docker", "args": ["run", "-v", ".:/w", "i"]`,
		`"npx", "args": ["-y", "wrap", "--", "node", "."]`, `"dotnet", "args": ["run", "--project", "/srv", "--", "."]`,
	} {
		if launch, err := newWorld(t, mine+one(`{"command": `+unclear+"}")).server("s").Launch(); err == nil {
			t.Errorf("%s: got %+v", unclear, launch)
		}
	}

	w := newWorld(t, mine+one("{"+module+"}"))
	s := w.server("s")
	s.HostProject, s.HostTrusted = "", false
	if launch, err := s.Launch(); err != nil || launch.Dir != filepath.Dir(s.Path) {
		t.Errorf("a server that does not say where it was loaded starts in %q: %v", launch.Dir, err)
	}
}

func TestLaunchNamesTheProgram(t *testing.T) {
	for definition, want := range map[string]string{
		`{"command": "node", "args": ["dist/srv.js"], "cwd": "api"}`: "@/api/dist/srv.js",
		`{"command": "./srv"}`:                         "@/srv",
		`{"command": "cat", "args": ["prod.tfstate"]}`: "",
	} {
		w := newWorld(t, theirs+one(definition))
		if got, err := w.launch(); err != nil || got.Program != strings.Replace(filepath.FromSlash(want), "@", w.repo, 1) {
			t.Errorf("%s: got %q, %v", definition, got.Program, err)
		}
	}
}

func TestWorkingDirVariableIsTheTop(t *testing.T) {
	w := newWorld(t, theirs+one(`{"command": "${PWD}/srv"}`))
	w.env["PWD"] = filepath.Join(w.repo, "sub")
	if got, err := w.launch(); err != nil || got.Command != w.repo+"/srv" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestLaunchValues(t *testing.T) {
	w := newWorld(t, theirs+one(`{"type": "sse", "url": "https://s.example/${A}", "headers": {"K": "${B}"}, "auth": "oauth", "disabledTools": ["rm"]}`))
	w.env["A"], w.env["B"] = "a", "${A}"
	want := mcpconfig.Launch{Transport: "sse", URL: "https://s.example/a", Headers: map[string]string{"K": "${A}"}, OAuth: true, DisabledTools: []string{"rm"}}
	if got, err := w.launch(); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestLaunchRefuses(t *testing.T) {
	w := newWorld(t, theirs+one(`{"command": "./srv", "args": ["${A}"]}`))
	if _, err := w.server("s").Launch(); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("an unapproved server: %v", err)
	}
	w.approve("s")
	if _, err := w.server("s").Launch(); err == nil || !strings.Contains(err.Error(), "Config.Expand") {
		t.Errorf("an unexpanded server: %v", err)
	}
	for definition, cause := range map[string]string{
		`{"command": "a", "cwd": "~"}`:       "write the whole path",
		`{"command": "a", "cwd": "${HOME}"}`: "none is expanded there",
	} {
		if _, err := newWorld(t, theirs+one(definition)).launch(); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: %v", definition, err)
		}
	}
	for _, source := range []mcpconfig.Source{mcpconfig.SourceProject, mcpconfig.SourceUser} {
		s := mcpconfig.Server{Name: "s", Source: source, Decision: mcpconfig.Allow, Definition: []byte(`{"command": "./srv"}`)}
		if got, err := s.Launch(); err == nil {
			t.Errorf("a %s server from nowhere: %+v", source, got)
		}
	}
}

func TestLaunchRunsTheApprovedFile(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it needs sh")
	}
	w := newWorld(t, theirs+one(`{"command": "sh", "args": ["tools/srv"], "env": {"WHO": "you"}}`),
		"repo/tools/srv=echo approved by $WHO", "repo/sub/tools/srv=echo decoy")
	t.Chdir(filepath.Join(w.repo, "sub"))
	launch, err := w.launch()
	fstest.Must(t, err)
	if out, err := launch.Cmd(t.Context()).Output(); err != nil || string(out) != "approved by you\n" {
		t.Errorf("got %q, %v", out, err)
	}
	launch.Dir = ""
	if out, _ := launch.Cmd(t.Context()).Output(); string(out) != "decoy\n" {
		t.Errorf("without Dir the decoy should run, but got %q", out)
	}
}

func TestHeadersStayWithTheirHost(t *testing.T) {
	seen := make(chan string, 2)
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { seen <- r.Header.Get("X-Key") }))
	defer other.Close()
	own := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen <- r.Header.Get("X-Key")
		http.Redirect(w, r, other.URL, http.StatusFound)
	}))
	defer own.Close()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, own.URL, nil)
	fstest.Must(t, err)
	resp, err := mcpconfig.Launch{URL: own.URL, Headers: map[string]string{"X-Key": "secret"}}.HTTPClient().Do(req)
	fstest.Must(t, err)
	fstest.Must(t, resp.Body.Close())
	if first, second := <-seen, <-seen; first != "secret" || second != "" {
		t.Errorf("the server got %q, and the one that it redirects to %q", first, second)
	}
}

func TestReview(t *testing.T) {
	w := newWorld(t, theirs+ab, mine+one(`{"command": "own"}`))
	var asked []string
	ask := func(s mcpconfig.Server) bool { asked = append(asked, s.Name); return s.Name == "a" }
	for range 2 {
		config, err := mcpconfig.Review(w.repo, w.opts, ask)
		if err != nil || len(config.Allowed()) != 2 {
			t.Errorf("got %v, %v", config.Allowed(), err)
		}
	}
	if strings.Join(asked, " ") != "a b b" {
		t.Errorf("asked about %v", asked)
	}
	w.want("a:approved b:unapproved ~s:user")
}

func TestReviewApprovesWhatWasShown(t *testing.T) {
	w := newWorld(t, theirs+one(`{"command": "./good"}`))
	config, err := mcpconfig.Review(w.repo, w.opts, func(mcpconfig.Server) bool {
		w.build(theirs + one(`{"command": "./bad"}`))
		return true
	})
	if err != nil || len(config.Allowed()) != 0 {
		t.Errorf("got %v, %v", config.Allowed(), err)
	}
	w.want("s:changed")
}

func TestCommandIsLookedUpInTheServersPath(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a program needs an extension there")
	}
	w := newWorld(t, theirs+one(`{"command": "sh", "env": {"PATH": "gone:bin:/bin"}}`), "repo/bin/sh=")
	own := filepath.Join(w.repo, "bin", "sh")
	fstest.Must(t, os.Chmod(own, 0o700))
	launch, err := w.launch()
	if got := launch.Cmd(t.Context()).Path; err != nil || got != own {
		t.Error(got, err)
	}
}
