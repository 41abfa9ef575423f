//go:build linux && (amd64 || arm64)

package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/internal/paths"
)

// A world is a home directory and a project, each with secrets.
type world struct {
	*testing.T
	dir  string
	env  map[string]string
	opts Options
}

func newWorld(t *testing.T, entries ...string) *world {
	if _, err := Probe(); err != nil {
		t.Skip(err)
	}
	w := &world{T: t, env: map[string]string{"PATH": "/usr/bin:/bin", "TOKEN": fstest.Secret}}
	w.dir = fstest.Tree(t, "home/.ssh/id="+fstest.Secret, "app/.git/config="+fstest.Secret, "app/.env="+fstest.Secret, "app/src/main.py=", "app/README=")
	fstest.Build(t, w.dir, entries...)
	w.opts = Options{
		Dir: w.path("app"), Home: w.path("home"), ManagedConfig: w.path("etc/managed.toml"), Tolerate: []Gap{GapSignals},
		LookupEnv: func(name string) (string, bool) { value, ok := w.env[name]; return value, ok },
	}
	return w
}

func (w *world) path(name string) string { return filepath.Join(w.dir, name) }

// act returns the command for one of the acts. "@" in arg stands for the world's directory.
func (w *world) act(name, arg string) *exec.Cmd {
	self, err := os.Executable()
	fstest.Must(w, err)
	return exec.CommandContext(w.Context(), self, "act", name, strings.ReplaceAll(arg, "@/", w.dir+"/"))
}

// try runs cmd in a new box, and returns why its act has failed, or "".
func (w *world) try(cmd *exec.Cmd, confined bool) string {
	w.Helper()
	opts := w.opts
	opts.Unconfined = !confined
	box, err := New(opts)
	fstest.Must(w, err)
	defer func() { fstest.Must(w, box.Close()) }()
	program, err := os.Open(cmd.Path)
	fstest.Must(w, err)
	box.Policy.Read = append(box.Policy.Read, program)
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &out
	fstest.Must(w, box.Start(cmd))
	if err := cmd.Wait(); err != nil && cmd.ProcessState.ExitCode() != actFailed {
		w.Fatalf("%v: %v\n%s", cmd.Args[1:], err, &out)
	}
	return out.String()
}

func (w *world) allows(name, arg string) {
	w.Helper()
	if why := w.try(w.act(name, arg), true); why != "" {
		w.Errorf("%s %s is refused: %s", name, arg, why)
	}
}

// refuses checks that an act fails in the box, and then that the same child succeeds unconfined.
// That comes second because it may destroy what it acts on.
func (w *world) refuses(name, arg string) {
	w.Helper()
	refusal := w.try(w.act(name, arg), true)
	if why := w.try(w.act(name, arg), false); why != "" {
		w.Fatalf("%s %s fails even unconfined, so its refusal proves nothing: %s", name, arg, why)
	}
	if refusal == "" {
		w.Errorf("%s %s is allowed", name, arg)
	}
}

// eachVersion runs test as each version of Landlock, up to this kernel's.
func eachVersion(t *testing.T, test func(t *testing.T, version int)) {
	kernel, err := Probe()
	if err != nil {
		t.Skip(err)
	}
	defer func() { newestVersion = math.MaxInt }()
	for version := 1; version <= kernel.Landlock; version++ {
		if testing.Short() && version > 2 && version < kernel.Landlock {
			continue
		}
		newestVersion = version
		t.Run(fmt.Sprint("landlock=", version), func(t *testing.T) { test(t, version) })
	}
}

func TestFiles(t *testing.T) {
	eachVersion(t, func(t *testing.T, _ int) {
		w := newWorld(t, "out/", "docs/a=", "app/key -> ../home/.ssh/id", "app/keys -> ../home/.ssh", "app/src/env -> ../.env", "app/.envrc=", "app/.ENV.local=", "home/a=", "home/b=")
		w.opts.Read, w.opts.Write = []string{"../docs"}, []string{w.path("out")}
		for _, path := range []string{"README", "src/main.py", "@/docs/a", "/etc/passwd", "/proc/self/status"} {
			if _, err := os.Stat(path); err == nil || !strings.HasPrefix(path, "/") {
				w.allows("read", path)
			}
		}
		for _, c := range [][2]string{{"list", "."}, {"write", "@/out/new"}, {"mkdir", "@/out/d"}, {"remove", "@/out/new"}, {"write", "/dev/null"}} {
			w.allows(c[0], c[1])
		}
		for _, path := range []string{"@/home/.ssh/id", "key", "keys/id", ".env", "src/env", ".envrc", ".ENV.local", ".git/config", "/proc/self/root@/home/.ssh/id"} {
			w.refuses("read", path)
		}
		for _, c := range [][2]string{
			{"list", "@/home"}, {"write", "@/home/.ssh/id"}, {"write", "@/home/new"}, {"write", "README"}, {"write", "new"}, {"write", "@/docs/a"}, {"mkdir", ".git/hooks"},
			{"truncate", "@/home/.ssh/id"}, {"truncate", "README"}, {"truncate by open", "README"}, {"truncate by odd open", "@/home/a"},
			{"link in", ".env"}, {"move in", "@/home/a"}, {"remove", "@/home/b"},
		} {
			w.refuses(c[0], c[1])
		}
	})
}

func TestToolchains(t *testing.T) {
	w := newWorld(t, "home/.local/bin/tool=", "home/.local/lib/a=", "home/.local/share/keyring=", "home/.local/libexec -> ../.ssh", "home/.local/bin/key -> ../../.ssh/id",
		"home/.cargo/bin/", "home/.cargo/credentials=", "home/bin/tool=", "home/lib/a=", "home/go/bin/", "home/go/src/a=", "goroot/bin/", "goroot/go.env=", "goroot/src/a=",
		"home/.pyenv/.git/", "home/.pyenv/shims/", "home/.pyenv/versions/a=", "real/bin/tool=", "home/profile -> ../real", "home/up -> .",
		"app/bin -> ../private/bin", "private/bin/a=", "other/.git/", "other/bin -> ../private/bin", "app/src/lib -> ../../home/.ssh", "app/src/bin/",
		"other/.git/config=", "other/tools -> .git", "home/.pyenv/current -> v1", "home/.pyenv/v1/bin/tool=")
	w.env["PATH"] = strings.ReplaceAll("@/home/.local/bin:@/home/.cargo/bin:@/home/bin:@/home/go/bin:@/goroot/bin:@/home/.pyenv/shims:@/home/profile/bin:"+
		"@/home:@/home/up:@:@/app:@/app/bin:@/app/src/bin:@/other/bin:@/other/tools:@/home/.pyenv/current/bin:../private/bin::@/gone", "@", w.dir)
	for _, path := range []string{"home/.local/bin/tool", "home/.local/lib/a", "home/bin/tool", "goroot/src/a", "home/.pyenv/versions/a", "real/bin/tool", "home/.pyenv/v1/bin/tool"} {
		w.allows("read", "@/"+path)
	}
	for _, path := range []string{"home/.local/share/keyring", "home/.cargo/credentials", "home/.ssh/id", "home/lib/a", "home/go/src/a", "private/bin/a", "app/.env", "other/.git/config"} {
		w.refuses("read", "@/"+path)
	}
}

func TestGrantsThatAreRefused(t *testing.T) {
	w := newWorld(t, "app/out -> ../home/.ssh", "app/hooks -> .git", "other/.git/", "other/out -> ../home/.ssh", "mine -> home/.ssh", "up -> home", "etc/",
		"dotfiles/config.toml=", "home/.deepagents/config.toml -> ../../dotfiles/config.toml", "home/.deepagents/.state/x/", "home/.deepagents/agent/skills/")
	for _, path := range []string{
		"/", "..", "../home", "../up", "../home/.deepagents", "../home/.deepagents/.state/x", "../dotfiles", "../dotfiles/config.toml",
		"out", "out/.", "hooks", "../other/out", "",
	} {
		for _, opts := range []Options{{Read: []string{path}}, {Write: []string{path}}} {
			w.opts.Read, w.opts.Write = opts.Read, opts.Write
			if _, err := New(w.opts); !errors.Is(err, ErrRefused) || !errors.Is(err, fs.ErrPermission) {
				t.Errorf("%+v: %v", opts, err)
			}
		}
	}
	w.opts.Read, w.opts.Write = nil, []string{"../etc"}
	if _, err := New(w.opts); !errors.Is(err, ErrRefused) {
		t.Errorf("the folder of the managed file: %v", err)
	}
	w.opts.Write = []string{"gone"}
	if _, err := New(w.opts); !errors.Is(err, fs.ErrNotExist) {
		t.Error(err)
	}
	w.opts.Read, w.opts.Write = []string{"../mine", ".git", "../etc", "../home/.deepagents/agent/skills"}, []string{"."}
	w.allows("read", "@/home/.ssh/id")
	w.allows("write", "new")
}

// What a program leaves in its grants must not widen a later run.
func TestEarlierRunAddsNoGrant(t *testing.T) {
	w := newWorld(t, "work/out -> ../home/.ssh", "tools/bin/", "empty/", "own/bin -> ../app/.venv/bin", "links/bin -> ../tools/bin", "app/.venv/bin/")
	fstest.Reaches(t, w.path("work/out/id"))
	w.env["PATH"] = strings.ReplaceAll("@/links/bin:@/own/bin:@/empty/not/yet:@/app/.venv/bin", "@", w.dir)
	for _, opts := range []Options{
		{Read: []string{"../work/out"}}, {Write: []string{"../work/out"}},
		{Write: []string{"../tools"}}, {Write: []string{"../tools/bin"}}, {Write: []string{"../links"}}, {Write: []string{"../empty"}}, {Write: []string{"../own"}},
	} {
		w.opts.Read, w.opts.Write = opts.Read, opts.Write
		if _, err := New(w.opts); !errors.Is(err, ErrRefused) {
			t.Errorf("%+v: %v", opts, err)
		}
	}
	w.opts.Read, w.opts.Write = []string{"../tools"}, []string{".", "../work"}
	w.allows("write", "@/work/new")

	// A folder may get onto PATH only later.
	fstest.Build(t, w.dir, "work/bin -> ../home/.ssh", "tools/bin/tool=")
	w.opts.Read, w.opts.Write, w.env["PATH"] = nil, nil, strings.ReplaceAll("@/work/out:@/work/bin:@/links/bin", "@", w.dir)
	w.refuses("read", "@/home/.ssh/id")
	w.allows("read", "@/tools/bin/tool")
}

// A program can change any file's mode.
func TestUnreadablePointerDoesNotWidenTheProject(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root reads a file of any mode")
	}
	w := newWorld(t, "app/trees/x/.git=gitdir: ../../.git/worktrees/x", "app/trees/x/.env=")
	fstest.Must(t, os.Chmod(w.path("app/trees/x/.git"), 0))
	w.opts.Dir = w.path("app/trees/x")
	w.refuses("read", ".env")
}

func TestBoxHoldsOnlyRunningProcesses(t *testing.T) {
	box, err := New(newWorld(t).opts)
	fstest.Must(t, err)
	for range 3 {
		cmd := exec.Command("/bin/sh", "-c", "read -r _ || :")
		in, err := cmd.StdinPipe()
		fstest.Must(t, errors.Join(err, box.Start(cmd)))
		if held := box.running.folders; len(held) != 1 || held[0].Name() != fmt.Sprint("/proc/", cmd.Process.Pid) {
			t.Errorf("it holds %v", held)
		}
		fstest.Must(t, errors.Join(in.Close(), cmd.Wait()))
	}
	fstest.Must(t, box.Close())
}

// Another box may be allowed to write where the temporary directory is made.
func TestSwappedTemporaryDirectory(t *testing.T) {
	w := newWorld(t, "tmp/")
	t.Setenv("TMPDIR", w.path("tmp"))
	lookup, swapped := w.opts.LookupEnv, ""
	w.opts.LookupEnv = func(name string) (string, bool) { // which New calls between making and granting it
		if made, _ := filepath.Glob(w.path("tmp/*")); len(made) > 0 && swapped == "" {
			swapped = made[0]
			fstest.Must(t, errors.Join(os.Remove(swapped), os.Symlink(w.path("home"), swapped)))
			fstest.Reaches(t, swapped+"/.ssh/id")
		}
		return lookup(name)
	}
	if _, err := New(w.opts); swapped == "" || !errors.Is(err, errNotPlain) {
		t.Errorf("swapped %q: %v", swapped, err)
	}
	fstest.Reaches(t, w.path("home/.ssh/id"))
}

func TestProjectThatHoldsTheState(t *testing.T) {
	w := newWorld(t, "app/dotfiles/profile/config.toml=", "app/dotfiles/profile/.state/x=", "app/dotfiles/vimrc=", "home/.deepagents -> ../app/dotfiles/profile")
	w.allows("read", "dotfiles/vimrc")
	w.refuses("read", "dotfiles/profile/config.toml")
	w.refuses("read", "dotfiles/profile/.state/x")

	w.opts.Dir = w.path("home")
	w.refuses("read", ".ssh/id")
}

// A container may keep the project, or home, in a folder of the system.
func TestSystemFolderThatHoldsTheProject(t *testing.T) {
	w := newWorld(t, "share/a=")
	defer func(before []string) { systemFolders = before }(systemFolders)
	systemFolders = append([]string{w.dir}, systemFolders...)
	w.allows("read", "@/share/a")
	w.allows("read", "README")
	w.refuses("read", ".env")
	w.refuses("read", "@/home/.ssh/id")
}

func TestPrivateFolders(t *testing.T) {
	w := newWorld(t)
	run := func(name, script string) []string {
		w.opts.Name = name
		box, err := New(w.opts)
		fstest.Must(t, err)
		var out bytes.Buffer
		cmd := exec.Command("/bin/sh", "-ec", script+`; echo "$HOME" "$TMPDIR"; mkdir -p "$TMPDIR/a/b"; ln -s "$1" "$TMPDIR/a/b/l"; chmod 0 "$TMPDIR/a/b" "$TMPDIR/a"`, "sh", w.path("home"))
		cmd.Stdout, cmd.Stderr = &out, os.Stderr
		fstest.Must(t, box.Start(cmd))
		fstest.Must(t, errors.Join(cmd.Wait(), box.Close()))
		dirs := strings.Fields(out.String())
		if _, err := os.Lstat(dirs[1]); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("the temporary directory is still there: %v", err)
		}
		return dirs
	}
	first := run("a", `echo kept > ~/f`)[0]
	run("a", `test -e ~/f`)
	run("b", `test ! -e ~/f`)
	w.refuses("read", first+"/f")
	if dirs := run("", `touch ~/f`); dirs[0] != dirs[1] {
		t.Errorf("a box without a name has the home %s", dirs[0])
	}
	fstest.Reaches(t, w.path("home/.ssh/id"))
}

func TestEnvironment(t *testing.T) {
	w := newWorld(t)
	t.Setenv("TOKEN", fstest.Secret)
	if out, err := w.act("read variable", "TOKEN").CombinedOutput(); err != nil {
		t.Fatalf("a plain child lacks the variable: %s", out)
	}
	cmd := w.act("read variable", "TOKEN")
	if cmd.Env = os.Environ(); w.try(cmd, true) == "" {
		t.Error("the child has the parent's variable")
	}
	w.opts.Env, w.opts.SetEnv = []string{"TOKEN", "UNSET"}, map[string]string{"OWN": "1"}
	for _, name := range []string{"TOKEN", "OWN", "PATH"} {
		w.allows("read variable", name)
	}
	w.opts.Env = []string{"A=b"}
	if _, err := New(w.opts); !errors.Is(err, fs.ErrInvalid) {
		t.Error(err)
	}
}

// The link was seen in work/up/home, and "up" has since become a link itself.
func TestLinkIsJudgedInItsOwnFolder(t *testing.T) {
	w := newWorld(t, "work/up -> ..")
	fstest.Reaches(t, w.path("work/up/home/.ssh/id"))
	g := &granter{private: newGuard(&paths.Resolver{Look: paths.Look})}
	g.private.add(w.path("home"), "home")
	g.checkouts.Home = w.path("home")
	if g.plantable(paths.Link{At: w.path("home/out")}) || !g.plantable(paths.Link{At: w.path("work/up/home/out")}) {
		t.Error("only a link that really lies in home is the user's own")
	}
}
