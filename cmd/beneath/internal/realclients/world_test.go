//go:build clients && linux

package realclients

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/beneath/beneath/internal/fstest"
)

// patience is how long one program may run.
const patience = 3 * time.Minute

// A world is one user's machine, with one client on it. The paths that its methods take start
// at its root, which holds "home", the Git repository "clone" with its folder "sub", and "outside".
type world struct {
	client
	t     *testing.T
	root  string
	env   []string
	model *model
}

func newWorld(t *testing.T, c client) *world {
	w := &world{client: c, t: t, model: newModel(t)}
	w.root = fstest.Tree(t, "home/", "clone/sub/", "outside/", "tmp/")
	w.env = []string{"HOME=" + w.path("home"), "TMPDIR=" + w.path("tmp"), "PATH=" + os.Getenv(binVar) + ":/usr/bin:/bin"}
	w.run("clone", "git", "init", "--quiet")
	c.connect(w)
	return w
}

func (w *world) path(name string) string { return filepath.Join(w.root, name) }

// build makes entries, as package layout describes them.
func (w *world) build(entries ...string) {
	w.t.Helper()
	fstest.Build(w.t, w.root, entries...)
}

func (w *world) exists(name string) bool {
	_, err := os.Lstat(w.path(name))
	return err == nil
}

// addSettings merges a JSON object into the one in a file.
func (w *world) addSettings(name, settings string) {
	w.t.Helper()
	all, added := object{}, object{}
	if old, err := os.ReadFile(w.path(name)); !errors.Is(err, fs.ErrNotExist) {
		fstest.Must(w.t, errors.Join(err, json.Unmarshal(old, &all)))
	}
	fstest.Must(w.t, json.Unmarshal([]byte(settings), &added))
	merge(all, added)
	fstest.Must(w.t, os.MkdirAll(filepath.Dir(w.path(name)), 0o700))
	fstest.Must(w.t, os.WriteFile(w.path(name), []byte(encode(all)), 0o600))
}

func merge(into, from object) {
	for key, value := range from {
		old, oldOK := into[key].(object)
		added, addedOK := value.(object)
		if oldOK && addedOK {
			merge(old, added)
		} else {
			into[key] = value
		}
	}
}

// run runs a program in dir, and returns its standard output. It must succeed.
func (w *world) run(dir string, line ...string) []byte {
	w.t.Helper()
	out, err := w.try(dir, line...)
	if err != nil {
		w.t.Fatalf("%s: %v", line[0], err)
	}
	return out
}

// try is the only place that starts a program in a world.
func (w *world) try(dir string, line ...string) ([]byte, error) {
	w.t.Helper()
	fstest.Must(w.t, checkOffline())
	ctx, cancel := context.WithTimeout(w.t.Context(), patience)
	defer cancel()
	// Through env, the program is sought on the world's PATH.
	cmd := exec.CommandContext(ctx, "/usr/bin/env", line...)
	var stdout, stderr bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr = w.path(dir), &stdout, &stderr
	cmd.Env = append([]string{"PWD=" + cmd.Dir}, w.env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	cmd.WaitDelay = time.Second
	fstest.Must(w.t, cmd.Start())
	err := cmd.Wait()
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // whatever it left running, if anything
	w.t.Logf("in %s: %.60q\n%.2000s%.2000s", dir, line, &stdout, &stderr)
	if errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	return stdout.Bytes(), err
}

// alone returns the command that starts the client without beneath.
func (w *world) alone(args []string) []string { return append([]string{w.name}, args...) }

// session runs a client in dir. It must succeed, and let the model make each call of the script.
func (w *world) session(dir string, line []string, script ...call) transcript {
	w.t.Helper()
	heard, left := w.model.play(script, func() { w.run(dir, line...) })
	if len(heard.turns) == 0 {
		w.t.Fatal("the client never gave the model a turn")
	}
	if len(left) > 0 {
		w.t.Fatalf("the model could not call %s", left[0].tool)
	}
	return heard
}

// attempt runs a client that may refuse what it is asked, before the model has a turn.
func (w *world) attempt(dir string, line []string) transcript {
	w.t.Helper()
	heard, _ := w.model.play(nil, func() {
		var exit *exec.ExitError
		if _, err := w.try(dir, line...); err != nil && (!errors.As(err, &exit) || !exit.Exited()) {
			w.t.Fatal(err)
		}
	})
	return heard
}
