package fstest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/beneath/beneath/securefs"
)

// Main runs a package's tests with a throwaway home directory and none of the
// variables that carry trust, and fails them if they leak a descriptor.
// BENEATH_FILTER_OPENAT2=ENOSYS or EPERM runs them without openat2.
func Main(m interface{ Run() int }) int {
	if os.Getenv(childVar) != "" {
		return m.Run()
	}
	home, err := os.MkdirTemp("", "beneath-home")
	for _, name := range []string{"HOME", "USERPROFILE"} {
		err = errors.Join(err, os.Setenv(name, home))
	}
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "DEEPAGENTS_") {
			err = errors.Join(err, os.Unsetenv(name))
		}
	}
	if errno := os.Getenv("BENEATH_FILTER_OPENAT2"); errno != "" {
		err = errors.Join(err, FilterOpenat2(errno))
	}
	if err != nil {
		fmt.Println(err)
		return 1
	}
	defer os.RemoveAll(home) //nolint:errcheck // only litter
	before := OpenFiles()
	code := m.Run()
	if after := openAtRest(len(before)); len(after) > len(before) && code == 0 {
		fmt.Printf("FAIL: descriptors leaked: before %q, after %q\n", before, after)
		return 1
	}
	return code
}

// OpenFiles lists the files and directories that the process holds open, where
// the system can tell.
func OpenFiles() (paths []string) {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, e := range entries {
		if path, _ := os.Readlink("/proc/self/fd/" + e.Name()); strings.HasPrefix(path, "/") {
			paths = append(paths, path)
		}
	}
	return paths
}

// openAtRest gives goroutines a moment to close what is open beyond some files, as a sandbox's does just after its
// program has ended. The collector is off meanwhile, so no finalizer can hide a leak.
func openAtRest(most int) []string {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	open := OpenFiles()
	for deadline := time.Now().Add(5 * time.Second); len(open) > most && time.Now().Before(deadline); open = OpenFiles() {
		time.Sleep(10 * time.Millisecond)
	}
	return open
}

// Backends runs test once on the default back end and once on the portable one.
func Backends(t *testing.T, test func(t *testing.T, opts ...securefs.Option)) {
	t.Run("default", func(t *testing.T) { test(t) })
	t.Run("portable", func(t *testing.T) { test(t, securefs.Portable()) })
}

// NoLeaks fails t if it ends with more files open than now. The collector is
// off meanwhile, or finalizers would hide a leak.
func NoLeaks(t *testing.T) {
	percent, before := debug.SetGCPercent(-1), OpenFiles()
	t.Cleanup(func() {
		defer debug.SetGCPercent(percent)
		if after := openAtRest(len(before)); len(after) > len(before) {
			t.Errorf("descriptors leaked: %q", slices.DeleteFunc(after, func(p string) bool { return slices.Contains(before, p) }))
		}
	})
}

const childVar = "BENEATH_TEST_CHILD"

// Child returns a command that runs the top-level test of t again in a new
// process, where ChildArgs returns args. wrapper, if any, starts the process.
func Child(t *testing.T, wrapper []string, args ...string) *exec.Cmd {
	self, err := os.Executable()
	if err != nil {
		t.Skipf("cannot start a process here: %v", err)
	}
	name, _, _ := strings.Cut(t.Name(), "/")
	line := append(slices.Clone(wrapper), self, "-test.run=^"+name+"$")
	cmd := exec.CommandContext(t.Context(), line[0], line[1:]...)
	cmd.Env = append(os.Environ(), childVar+"="+strings.Join(append([]string{"child"}, args...), "\n"))
	return cmd
}

// ChildArgs reports whether this process was started by Child.
func ChildArgs() ([]string, bool) {
	args := strings.Split(os.Getenv(childVar), "\n")
	return args[1:], args[0] != ""
}

// Together runs the commands at once, and fails t if any of them fails.
func Together(t *testing.T, cmds ...*exec.Cmd) {
	var wg sync.WaitGroup
	for _, cmd := range cmds {
		wg.Go(func() {
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("child: %v\n%s", err, out)
			}
		})
	}
	wg.Wait()
}

// NeedOrdinaryUser skips t for a user whom file modes do not bind.
func NeedOrdinaryUser(t *testing.T) {
	if os.Geteuid() <= 0 {
		t.Skip("file modes do not bind root or Windows; CI also runs this as an ordinary user")
	}
}
