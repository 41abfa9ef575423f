package state_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/mcpconfig"
	"github.com/beneath/beneath/trust"
)

// The two state files, each with a way to add a word to it.
var stateFiles = map[string]struct {
	path string
	add  func(home, word string) error
}{
	"store": {".deepagents/.state/skill_trust.json", func(home, word string) error {
		store, err := trust.NewStore(trust.Options{Home: home})
		if err != nil {
			return err
		}
		return store.Trust(filepath.Join(home, word))
	}},
	"config": {".deepagents/config.toml", func(home, word string) error {
		_, err := mcpconfig.AddDeny(mcpconfig.Options{Home: home}, word)
		return err
	}},
}

var timestamp = regexp.MustCompile(`"trusted_at": "[^"]*"`)

// content returns a file with its times left out.
func content(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	fstest.Must(t, err)
	return timestamp.ReplaceAllString(string(data), "")
}

// strace fails or kills the nth call of each kind, for every n that a write reaches.
func TestFaultAtEachStep(t *testing.T) {
	if args, child := fstest.ChildArgs(); child {
		runtime.LockOSThread() // strace counts calls by thread
		if err := stateFiles[args[0]].add(args[1], "new"); err != nil {
			unix.Exit(1)
		}
		unix.Exit(0)
	}
	if out, err := exec.Command("strace", "-qq", "-e", "trace=none", "true").CombinedOutput(); err != nil {
		t.Skipf("needs strace: %v %s", err, out)
	}
	for name, file := range stateFiles {
		home := fstest.Tree(t, "old/", "new/")
		path, log := filepath.Join(home, file.path), filepath.Join(home, "log")
		fstest.Must(t, file.add(home, "old"))
		original, _ := os.ReadFile(path)
		old := content(t, path)
		fstest.Must(t, file.add(home, "new"))
		updated := content(t, path)

		outcomes := map[string]int{}
		for _, call := range []string{"flock", "write", "fsync", "/^rename"} {
			for _, fault := range []string{"signal=KILL", "error=EIO", "error=ENOSPC"} {
				for n := 1; ; n++ {
					fstest.Must(t, os.WriteFile(path, original, 0o600))
					inject := fmt.Sprintf("inject=%s:%s:when=%d", call, fault, n)
					err := fstest.Child(t, []string{"strace", "-f", "-o", log, "-e", "trace=" + call, "-e", inject}, name, home).Run()
					now, traced := content(t, path), content(t, log)
					if now != updated && (now != old || err == nil) {
						t.Fatalf("%s, %s: exit %v left\n%s", name, inject, err, now)
					}
					if !strings.Contains(traced, "INJECTED") && !strings.Contains(traced, "SIGKILL") {
						if n == 1 {
							t.Errorf("%s never made the call %s", name, call)
						}
						break
					}
					if err == nil && call != "flock" { // a failed unlock is made good by the close
						t.Errorf("%s, %s: the failure was not reported", name, inject)
					}
					outcomes[map[bool]string{true: "old", false: "new"}[now == old]]++

					// The next writer is not blocked, and clears what was left.
					fstest.Must(t, os.WriteFile(path, original, 0o600))
					fstest.Must(t, file.add(home, "new"))
					if litter, _ := filepath.Glob(filepath.Join(filepath.Dir(path), ".*[0-9]")); len(litter) > 0 {
						t.Logf("%s, %s: left %v", name, inject, litter) // a short random name is spared, rarely
						outcomes["litter"]++
						fstest.Must(t, os.Remove(litter[0]))
					}
				}
			}
		}
		if t.Log(name, outcomes); outcomes["old"] == 0 || outcomes["new"] == 0 || outcomes["litter"] > 1 {
			t.Errorf("%s: faults should fall on both sides of the rename, and leave no litter: %v", name, outcomes)
		}
	}
}

func TestFullDisk(t *testing.T) {
	if _, child := fstest.ChildArgs(); !child {
		if err := exec.Command("unshare", "-m", "true").Run(); err != nil {
			t.Skipf("cannot make a mount namespace: %v", err)
		}
		fstest.Together(t, fstest.Child(t, []string{"unshare", "-m"}))
		return
	}
	for name, file := range stateFiles {
		home := fstest.Dir(t)
		fstest.Must(t, unix.Mount("tmpfs", home, "tmpfs", 0, "size=256k"))
		t.Cleanup(func() { fstest.Must(t, unix.Unmount(home, unix.MNT_DETACH)) })
		fstest.Build(t, home, "old/", "new/")
		fstest.Must(t, file.add(home, "old"))
		old := content(t, filepath.Join(home, file.path))
		_ = os.WriteFile(home+"/filler", make([]byte, 1<<20), 0o600) // fails once the disk is full

		if err := file.add(home, "new"); !errors.Is(err, unix.ENOSPC) || content(t, filepath.Join(home, file.path)) != old {
			t.Errorf("%s: %v", name, err)
		}
		fstest.Must(t, os.Remove(home+"/filler"))
		fstest.Must(t, file.add(home, "new"))
	}
}
