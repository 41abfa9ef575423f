package state_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/securefs"
)

const someone = 4321

// theirHome returns a home directory of someone's, as root sees it under sudo.
func theirHome(t *testing.T) string {
	home := fstest.Tree(t, "old/", "new/")
	for _, dir := range []string{home, home + "/old", home + "/new"} {
		if err := os.Chown(dir, someone, someone); err != nil {
			t.Skipf("needs root: %v", err)
		}
	}
	return home
}

func TestRootLeavesAllToTheUser(t *testing.T) {
	for name, file := range stateFiles {
		home := theirHome(t)
		for _, word := range []string{"old", "new"} { // made, then replaced
			fstest.Must(t, file.add(home, word))
			fstest.Must(t, filepath.Walk(home, func(path string, info fs.FileInfo, err error) error {
				if st := info.Sys().(*syscall.Stat_t); st.Uid != someone || st.Gid != someone {
					t.Errorf("%s: %s belongs to %d:%d", name, path, st.Uid, st.Gid)
				}
				return err
			}))
		}
	}
}

func TestErrorSaysHowToTakeAFileBack(t *testing.T) {
	if args, child := fstest.ChildArgs(); child {
		fstest.Must(t, os.Chdir(args[0]))
		fstest.Must(t, syscall.Setuid(someone))
		err := stateFiles["store"].add(args[0], "new")
		if err == nil || !strings.HasSuffix(err.Error(), "sudo chown -R 4321 "+args[1]) {
			t.Errorf("got %v", err)
		}
		return
	}
	store := stateFiles["store"]
	for _, roots := range []string{store.path, state.LockFile(store.path), ".deepagents/.state"} {
		home := theirHome(t)
		fstest.Must(t, os.Chmod(filepath.Dir(home), 0o755))
		fstest.Must(t, store.add(home, "old"))
		fstest.Must(t, os.Chown(filepath.Join(home, roots), 0, 0))
		fstest.Together(t, fstest.Child(t, nil, home, filepath.Join(home, roots)))
	}
}

func TestVolumeThatRefusesModes(t *testing.T) {
	if args, child := fstest.ChildArgs(); child {
		runtime.LockOSThread()
		unix.Umask(0o277) // so that every new file has the wrong mode
		for _, file := range stateFiles {
			fstest.Must(t, file.add(args[0], "new"))
		}
		root, err := securefs.OpenRoot(args[0])
		fstest.Must(t, err)
		defer root.Close()
		fstest.Must(t, root.WriteFileAtomic("beneath.lock", []byte("new"), 0o644))
		return
	}
	if out, err := exec.Command("strace", "-qq", "-e", "trace=none", "true").CombinedOutput(); err != nil {
		t.Skipf("needs strace: %v %s", err, out)
	}
	for _, errno := range []string{"EPERM", "EOPNOTSUPP"} {
		home := fstest.Tree(t, "old/", "new/")
		for _, file := range stateFiles {
			fstest.Must(t, file.add(home, "old"))
		}
		log := filepath.Join(home, "log")
		fstest.Together(t, fstest.Child(t, []string{"strace", "-f", "-o", log, "-e", "trace=/chmod", "-e", "inject=/chmod:error=" + errno}, home))
		if n := strings.Count(content(t, log), "INJECTED"); n < 3 {
			t.Errorf("only %d calls were refused", n)
		}
		for _, file := range stateFiles {
			path := filepath.Join(home, file.path)
			if litter, _ := filepath.Glob(filepath.Join(filepath.Dir(path), ".*[0-9]")); len(litter) > 0 || !strings.Contains(content(t, path), `new"`) {
				t.Errorf("%s: left %v, and\n%s", errno, litter, content(t, path))
			}
		}
	}
}
