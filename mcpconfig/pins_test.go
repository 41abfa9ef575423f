package mcpconfig_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/mcpconfig"
)

const pinsFile = "home/.deepagents/.state/beneath_mcp_pins.json"

// runs returns the project's file for one server, "s", with this command line.
func runs(line ...string) string {
	definition, _ := json.Marshal(map[string]any{"command": line[0], "args": append([]string{}, line[1:]...)}) // strings cannot fail
	return theirs + one(string(definition))
}

func (w *world) withPin(name string) (mcpconfig.Server, error) {
	config, _ := mcpconfig.Load(w.repo, w.opts)
	return config.WithPin(w.server(name))
}

// pin approves the server "s" with a pin.
func (w *world) pin() *world {
	w.Helper()
	s, err := w.withPin("s")
	fstest.Must(w, errors.Join(err, mcpconfig.Approve(w.opts, s)))
	return w
}

func TestWhatIsPinned(t *testing.T) {
	w := newWorld(t)
	for _, name := range strings.Fields(`srv srv.js hook.js data.json srv.py pkg/__init__.py pkg/__main__.py pkg/other.py .npmrc pyproject.toml go.mod README .env
		cmd/a.go cmd/notes.txt cmd/deep/b.go sub/srv.py sub/uv.lock bin/node app/dist/main.js node_modules/.bin/tool node_modules/@s/tool/lib/a.js node_modules/other/a.js`) {
		w.build("repo/" + name + "=")
	}
	w.build(`repo/app/package.json={"main": "dist/main.js"}`, "outside/python=", "repo/node_modules/.bin/other -> ../other/a.js",
		"repo/cmd/b.go=", "repo/jars/a.jar=", "repo/b.jar=", "repo/net/a.csproj=", "repo/net/Program.cs=", "repo/src/laid/__main__.py=",
		"repo/py/.venv/bin/python=", "repo/py/.venv/bin/serve=", "repo/py/.venv/bin/other=",
		"repo/docker/index.js=", "repo/my tools/a.js=", `repo/lib/package.json={"main": "dist"}`, "repo/lib/dist/index.js=", "repo/node_modules/@s/tool/.env=")
	const bin = ".npmrc node_modules/.bin/other node_modules/.bin/tool"
	const npx = bin + " node_modules/@s/tool/lib/a.js"
	for _, c := range []struct{ entry, want string }{
		{runs("./srv", "data.json"), "srv"},
		{runs("${PWD}/srv"), "srv"},
		{runs(filepath.Join(w.repo, "srv")), "srv"},
		{runs("unknown", "srv.js"), ""},
		{runs("node", "srv.js", "data.json"), "srv.js"},
		{runs("node", "--title", "x", "-r", "./hook.js", "--env-file", ".env", "--import=./srv", "srv.js", "data.json"), "hook.js srv srv.js"},
		{runs("node", "hook", "data.json"), "hook.js"},
		{runs("node", "app"), "app/dist/main.js app/package.json"},
		{runs(filepath.Join(w.dir, "outside", "python"), "-u", "srv.py", "data.json"), "srv.py"},
		{runs("python3.12", "-m", "pkg", "data.json"), "pkg/__init__.py pkg/__main__.py"},
		{runs("uv", "--directory", "sub", "run", "python", "srv.py"), "pyproject.toml srv.py sub/srv.py sub/uv.lock"},
		{runs("go", "run", "./cmd"), "cmd/a.go cmd/b.go go.mod"},
		{runs("go", "run", "cmd/a.go", "cmd/b.go", "data.json"), "cmd/a.go cmd/b.go go.mod"},
		{runs("uv", "run", "--project", "app", "srv.py"), "pyproject.toml srv.py"},
		{runs("uv", "run", "-m", "laid"), "pyproject.toml src/laid/__main__.py"},
		{runs("dotnet", "run", "--project", "net"), "net/Program.cs net/a.csproj"},
		{runs("node", "-C", "sub", "--env-file-if-exists", ".env", "srv.js"), "srv.js"},
		{runs("deno", "run", "-c", "data.json", "srv.js"), "data.json srv.js"},
		{runs("deno", "run", "--lock", "data.json", "srv.js", "README"), "data.json srv.js"},
		{runs("perl", "-I", "pkg", "srv", "data.json"), "srv"},
		{runs("ruby", "-r./hook.js", "--unheard-of", "bin", "srv"), "hook.js srv"},
		{runs("java", "-cp", "b.jar"+string(filepath.ListSeparator)+"jars/*", "Main"), "b.jar jars/a.jar"},
		{runs("env", "-u", "A", "PATH=bin", "timeout", "-s", "KILL", "5s", "node", "srv.js"), "bin/node srv.js"},
		{runs("sh", "-c", "exec unknown srv 2>> data.json"), ""},
		{runs("sh", "-c", `node 'my tools'/a.js>README; node 2>&1 > data.json srv\.js`), "my tools/a.js srv.js"},
		{runs("node", "docker"), "docker/index.js"},
		{runs("node", "lib"), "lib/dist/index.js lib/package.json"},
		{theirs + one(`{"command": "node", "args": ["--run", "task"], "cwd": "app"}`), "app/package.json"},
		{runs("npm", "start", "--prefix", "app", "--", "--prefix", "lib"), ".npmrc app/package.json node_modules/.bin/other node_modules/.bin/tool"},
		{runs("npx", "-c", "node srv.js"), bin + " srv.js"},
		{runs("uv", "run", "unknown", "--db", "data.json", "--config", "README", "--dotenv", ".env", "."), "pyproject.toml"},
		{runs("uvx", "--unheard-of", "unknown", "--db", "data.json"), "pyproject.toml"},
		{runs("uv", "run", "mcp", "run", "srv.py"), "pyproject.toml srv.py"},
		{runs("deno", "run", "-A", "npm:srv", "data.json"), ""},
		{runs("uvx", "fastmcp", "run", "srv.py:app"), "pyproject.toml srv.py"},
		{runs("python", "-m", "fastmcp", "run", "srv.py"), "srv.py"},
		{runs("op", "run", "--", "node", "srv.js"), "srv.js"},
		{runs("./srv", "--", "npx", "dotenv-cli", "-e", ".env", "--", "node", "srv.js"), bin + " srv srv.js"},
		{runs("npx", "@playwright/mcp@latest", "--state", "data.json", "mcp", "README"), bin},
		{runs("node", "-r", "other/config", "srv.js"), "node_modules/other/a.js srv.js"},
		{theirs + one(`{"command": "uv", "args": ["run", "serve"], "cwd": "py", "env": {"TOKEN": "${UNSET}"}}`), "py/.venv/bin/python py/.venv/bin/serve pyproject.toml"},
		{runs("dotnet", "run", "--project", "net/a.csproj"), "net/Program.cs net/a.csproj"},
		{runs("bash", "-c", `cd sub; exec node "$(git rev-parse --show-toplevel)/srv.js"`), "srv.js"},
		{runs("./srv", "--language", "python", "--db", "data.json"), "srv"},
		{runs("unknown", "./python", "cmd"), ""},
		{runs("cargo", "run", "--", "--db", "data.json"), ""},
		{runs("python", "-um", "pkg"), "pkg/__init__.py pkg/__main__.py"},
		{runs("python", "-mpkg.other"), "pkg/__init__.py pkg/other.py"},
		{runs("bash", "-euco", "pipefail", `if true; then (cd bin); timeout 9 node "$PWD/srv.js"; fi`), "srv.js"},
		{runs("sh", "-c", "export NODE_OPTIONS=-r./hook.js; PYTHONPATH=pkg python -m other"), "hook.js pkg/other.py"},
		{runs("npx", "-y", "@s/tool@1.2", "data.json"), npx},
		{runs("npm", "exec", "--package=@s/tool", "--", "tool"), npx},
		{runs("npx", "--loglevel", "silent", "@s/tool"), npx},
		{runs("npx", "tsx", "watch", "srv.js"), bin + " srv.js"},
		{runs("env", "A=1", "bash", "-c", ". ./.env; ./srv && cd sub && B=2 exec python 'srv.py' > log"), "srv srv.py sub/srv.py"},
		{theirs + one(`{"command": "python", "args": ["srv.py"], "cwd": "sub"}`), "sub/srv.py"},
		{theirs + one(`{"command": "node", "env": {"PATH": "bin", "NODE_OPTIONS": "--require ./hook.js"}}`), "bin/node hook.js"},
	} {
		w.build(c.entry)
		s, err := w.withPin("s")
		fstest.Must(t, err)
		var got []string
		for _, f := range s.Pin.Files {
			got = append(got, f.Path)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: pinned %q, want %q", c.entry, got, c.want)
		}
	}
}

func TestPinnedCodeChanges(t *testing.T) {
	for change, want := range map[string]string{
		"repo/README=new":                       "",
		"repo/srv.js=new":                       `"srv.js" was modified`,
		"repo/.npmrc=node-options=-r ./x":       `".npmrc" was added`,
		"repo/node_modules/tsx/package.json={}": `"node_modules/tsx/package.json" was added`,
		"repo/node_modules/.bin/node=":          `"node_modules/.bin/node" was added`,
		"repo/node_modules/.bin/tsx@4=":         `"node_modules/.bin/tsx@4" was added`,
		"repo/srv.js -> same/srv.js":            `"same/srv.js" was added`,
		"repo/srv.js -> ../outside.js":          `"srv.js" was modified`,
		"repo/srv.js -> gone.js":                `"srv.js" was removed`,
		"repo/srv.js -> .env":                   `cannot be checked: "srv.js"`,
	} {
		w := newWorld(t, runs("npx", "tsx", "srv.js"), "repo/srv.js=old", "repo/same/srv.js=old", "outside.js=old", "repo/.env=old").pin()
		w.want("s:approved")
		if strings.Contains(change, "->") {
			fstest.Must(t, os.Remove(filepath.Join(w.repo, "srv.js")))
		}
		w.build(change)
		if s := w.server("s"); !s.Pinned || (s.Decision == mcpconfig.Ask) != (want != "") || !strings.Contains(s.Reason, want) {
			t.Errorf("%s: %s, %s", change, s.Decision, s.Reason)
		}
	}
}

func TestPinnedLinkOutOfTheProject(t *testing.T) {
	w := newWorld(t, runs(".venv/bin/python"), "a=", "b=", "repo/.venv/bin/python -> $DIR/a").pin()
	w.build("a=upgraded")
	w.want("s:approved")
	fstest.Must(t, os.Remove(filepath.Join(w.repo, ".venv", "bin", "python")))
	w.build("repo/.venv/bin/python -> $DIR/b")
	w.want("s:code-changed")
}

func TestOnlyTheUserLiftsAPin(t *testing.T) {
	w := newWorld(t, runs("./srv"), "repo/srv=1").pin()
	w.build("repo/srv=2")
	w.opts.TrustProject = true
	w.want("s:code-changed")
	w.build(runs("./srv", "--other"))
	w.want("s:code-changed")
	w.opts.TrustProject, w.opts.AllowOnce = false, []mcpconfig.Approval{w.server("s").Approval}
	w.want("s:once")
	w.opts.AllowOnce = nil

	// Approving pins what was loaded, and not what is there by then.
	shown := w.server("s")
	w.build("repo/srv=3")
	fstest.Must(t, mcpconfig.Approve(w.opts, shown))
	w.want("s:code-changed")
	shown.Pin = nil
	if err := mcpconfig.Approve(w.opts, shown); !errors.Is(err, mcpconfig.ErrRefused) {
		t.Error(err)
	}
	w.approve("s")
	w.want("s:approved")

	if revoked, err := mcpconfig.Revoke(w.opts, w.repo, "s"); len(revoked) != 1 || err != nil {
		t.Error(revoked, err)
	}
	w.approve("s")
	w.build("repo/srv=4")
	w.want("s:approved")
}

func TestPinsFileFailsClosed(t *testing.T) {
	w := newWorld(t, runs("./srv"), "repo/srv=1").pin()
	saved, err := os.ReadFile(filepath.Join(w.dir, pinsFile))
	fstest.Must(t, err)
	good := string(saved)
	w.build(pinsFile + "=\ufeff" + strings.ReplaceAll(good, "\n", "\r\n"))
	w.want("s:approved")
	for _, damaged := range []string{
		"", "{}", "null", good[:len(good)/2], good + good, `{"version": 1}`, `{"version": 3, "pins": {}}`,
		strings.Replace(good, `"name": "s"`, `"name": "t"`, 1), strings.Replace(good, `"version": 2`, `"version": 1`, 1), `{"version": 1, "pins": [null]}`,
		strings.Replace(good, `"srv"`, `"other"`, 1), strings.Replace(good, `"name"`, `"nom"`, 1),
		strings.TrimSuffix(good, "}\n") + `, "Pins": []}`, strings.Replace(good, `"code"`, `"name": "other", "code"`, 1),
	} {
		w.build(pinsFile + "=" + damaged)
		w.want("s:policy-failed")
		_, err := mcpconfig.Revoke(w.opts, w.repo, "s")
		if now, _ := os.ReadFile(filepath.Join(w.dir, pinsFile)); err == nil || string(now) != damaged {
			t.Errorf("%q: %v, and it now holds %q", damaged, err, now)
		}
	}
	for damaged, cause := range map[string]string{"{\n,}": "line 2", strings.Replace(good, `"size": 1`, `"size": "1"`, 1): `size" has the wrong type`} {
		w.build(pinsFile + "=" + damaged)
		if _, err := mcpconfig.Load(w.repo, w.opts); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: %v", damaged, err)
		}
	}
	w.build(pinsFile + "=" + good)
	w.want("s:unapproved") // the approval was revoked all the same
}

// The first version of the file must open in every later release.
func TestPinsFileVersion1(t *testing.T) {
	w := newWorld(t, runs("./srv"), "repo/srv=1")
	w.approve("s")
	w.build(pinsFile + "=" + fmt.Sprintf(`{"version": 1, "pins": [{"project_root": %q, "name": "s", "code": {
		"digest": "sha256:de8b895386a2d6ed6f09bc0ac0442f863af8257053ed3ead45e054050b508ffb",
		"files": [{"path": "srv", "size": 1, "digest": "sha256:6b86b273ff34fce19d6b804eff5a3f5747ada4eaa22f1d49c01e52ddb7875b4b"}]}}]}`, w.repo))
	w.want("s:approved")
	w.build("repo/srv=2")
	w.want("s:code-changed")
}

func TestPinsAtOnceLoseNone(t *testing.T) {
	w := newWorld(t, theirs+`{"a": {"command": "./a"}, "b": {"command": "./b"}, "c": {"command": "./c"}}`)
	var wg sync.WaitGroup
	for _, name := range []string{"a", "b", "c"} {
		s, err := w.withPin(name)
		fstest.Must(t, err)
		wg.Go(func() {
			if err := mcpconfig.Approve(w.opts, s); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	w.build("repo/a=", "repo/b=", "repo/c=")
	w.want("a:code-changed b:code-changed c:code-changed")
}

func TestPinLimit(t *testing.T) {
	for _, script := range []string{strings.Repeat("npx a;", 2000), strings.Repeat("cd a; cd b;", 2000)} {
		if _, err := newWorld(t, runs("sh", "-c", script), "repo/a -> .", "repo/b -> .").withPin("s"); err == nil || !strings.Contains(err.Error(), "limit") {
			t.Error(err)
		}
	}
}
