//go:build linux && !android

package fuzz_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/securefs"
)

// An outcome is what an operation returned and left behind, with the root's
// own path taken out.
type outcome struct {
	Result string
	Failed bool
	Tree   map[string]string
}

// A mode is a set of options, and the kernel's flags for it.
type mode struct{ noSymlinks, chroot bool }

var modes = []mode{{}, {noSymlinks: true}, {chroot: true}, {noSymlinks: true, chroot: true}}

func (m mode) settings() (opts []securefs.Option, resolve uint64) {
	resolve = unix.RESOLVE_BENEATH
	if m.chroot {
		opts, resolve = append(opts, securefs.Chroot()), unix.RESOLVE_IN_ROOT
	}
	if m.noSymlinks {
		opts, resolve = append(opts, securefs.NoSymlinks()), resolve|unix.RESOLVE_NO_SYMLINKS
	}
	return opts, resolve
}

// snapshot is fstest.Snapshot with each file's marks.
func snapshot(t *testing.T, dir string) map[string]string {
	state := fstest.Snapshot(t, dir)
	for name := range state {
		var st unix.Stat_t
		var attr string
		fstest.Must(t, unix.Lstat(dir+name, &st))
		_ = fetch(&attr, func(buf []byte) (int, error) { return unix.Lgetxattr(dir+name, markAttr, buf) }) // most have none
		state[name] += fmt.Sprint(" ", st.Mtim == unix.NsecToTimespec(markTime.UnixNano()), st.Gid == markGroup, attr)
	}
	return state
}

func observe(t *testing.T, plan fstest.Plan, m mode, withAttrs bool, run func(root string) (string, error)) (outcome, error) {
	root := plan.Build(t, true)
	top := filepath.Dir(root)
	if withAttrs {
		for name := range fstest.Snapshot(t, top) {
			_ = unix.Lsetxattr(top+name, markAttr, []byte(name), 0) // links and FIFOs take none
		}
	}
	// An absolute name starts with $DIR, so that no fault can reach the real "/".
	// Under Chroot this link takes such a name back to the top.
	scaffold := "/" + strings.Split(root, "/")[1] + "/"
	if m.chroot {
		fstest.Build(t, root, root[1:]+" -> "+strings.Repeat("../", strings.Count(root, "/")-1))
	}
	outside := func() (state map[string]string) {
		state = snapshot(t, top)
		maps.DeleteFunc(state, func(name, _ string) bool { return strings.HasPrefix(name, "/root/") || name == "/root" })
		return state
	}
	before := outside()
	result, err := run(root)
	if diff := cmp.Diff(before, outside()); diff != "" || strings.Contains(result, fstest.Secret) {
		t.Fatalf("escaped: %q\n%s", result, diff)
	}
	general := strings.NewReplacer(root, "$DIR", top, "$TOP", top[1:], "$TOP").Replace
	o := outcome{general(result), err != nil, map[string]string{}}
	for name, state := range snapshot(t, root) {
		if !strings.HasPrefix(name, scaffold) {
			o.Tree[name] = general(state)
		}
	}
	return o, err
}

func needOracle(t testing.TB) {
	if _, err := securefs.NewSet(nil, securefs.RequireOpenat2()); err != nil {
		t.Skipf("the oracle needs openat2: %v", err)
	}
}

// FuzzRoot holds that each operation gives the result and the tree that bare system calls give, on
// both back ends and in each mode. On MkdirAll and RemoveAll the back ends must agree with each other.
// Nothing outside may be read or changed.
//
// Each known kind of path bug also has tests of its own in package securefs, on both back ends:
//
//   - absolute names, "..", a sibling with the root's prefix, the empty name, NUL, and links that are
//     absolute, chained, dangling, looping or deep: TestRootLayouts, TestSetLayouts
//   - "/", "/." and "/.." after a name or in a link: the same, and TestDotsAndSlashesChangeNothing
//   - creating through links, truncating before the checks: TestCreateThroughLinks, TestHardLinks
//   - races: TestRacedReads, TestRacedWrites, TestRacedInside, TestRacedFIFO
//   - absolute links and ".." in a root file system: TestChroot
//   - leases, a missing or false /proc: TestLease, TestFalseProc
//   - going back to a path after a safe open: TestDirEntryInfoStaysInside, TestWalkInfoFollowsNoLink
//   - rename and link with a hostile side, removal through a link: TestWritesStayInside, TestWrites
//   - FIFOs, sockets, devices, growing files: TestFIFONeverBlocks, TestSocketsAndDevices, TestProc
//   - bind mounts, magic links: TestBindMount, TestProc
//   - a root that is renamed, deleted or closed, and close-on-exec: TestRootRenamedDeletedClosed,
//     TestCloseInUse, TestOpenFlags
//   - letter case, Unicode forms, Windows names: TestOtherSpellingIsNoMember, TestWindowsNames, TestJunctions
//   - search-only directories, long names: TestSearchOnlyAndUnreadable, TestLongName
//   - openat2 missing or filtered: TestFilterArrivesLate, and all tests under BENEATH_FILTER_OPENAT2=ENOSYS or EPERM
//   - a kernel that follows a link despite O_NOFOLLOW, or an older one: make test-gvisor, make test-kernel
//   - platforms without O_PATH, or that open through os.Root: TestWithoutOPath, and -tags osroot
//
// Every run of those tests also fails if it leaks a descriptor.
func FuzzRoot(f *testing.F) {
	needOracle(f)
	fstest.AddSeeds(f)
	f.Fuzz(func(t *testing.T, data []byte) { compareWithKernel(t, fstest.DecodePlan(data)) })
}

// A fuzzer is slow to find two names that are hostile together, so every shape
// of name is tried here with every operation, and against every other shape.
// That builds thousands of trees, so each run takes a sample, and a soak a large one.
func TestEveryShapeOfName(t *testing.T) {
	needOracle(t)
	// No stride shares a factor with len(shapes), so a sample has each shape on both sides.
	oneName, twoNames := 11, 47
	if fstest.Soak() {
		oneName, twoNames = 1, 5
	}
	shapes := []string{"f", "d/e", "d/e/", "d/new", "d/new/", "d/e/..", ".", "", "in", "in/", "in/new", "away", "away/", "away/a", "away/new/", "../out", "../new",
		"abs", "abs/new", "$DIR/d/e", "up/f", "gone", "gone/new"}
	for op := range len(modes) * len(operations) {
		seconds, stride := shapes[:1], oneName
		if name := operations[op%len(operations)].name; strings.HasPrefix(name, "Rename") || name == "Link" {
			seconds, stride = shapes, twoNames
		}
		t.Run(fmt.Sprint(operations[op%len(operations)].name, op), func(t *testing.T) {
			t.Parallel()
			for pair := op % stride; pair < len(shapes)*len(seconds); pair += stride {
				names := [2]string{shapes[pair/len(seconds)], seconds[pair%len(seconds)]}
				compareWithKernel(t, fstest.Plan{Op: byte(op), Names: names, Entries: []string{"f=", "d/e/", "in -> d/e", "away -> ../out",
					"abs -> $DIR/d", "up -> ../..", "gone -> d/new"}})
			}
		})
	}
}

func compareWithKernel(t *testing.T, plan fstest.Plan) {
	op, m := operations[int(plan.Op)%len(operations)], modes[int(plan.Op)/len(operations)%len(modes)]
	opts, resolve := m.settings()
	withAttrs := strings.HasSuffix(op.name, "xattr")
	ours := func(opts ...securefs.Option) (outcome, error) {
		return observe(t, plan, m, withAttrs, func(root string) (string, error) {
			dir, err := os.Open(root)
			fstest.Must(t, err)
			r, err := securefs.NewRoot(dir, opts...)
			fstest.Must(t, errors.Join(err, dir.Close()))
			defer r.Close()
			return op.ours(r, plan.Name(0, root), plan.Name(1, root))
		})
	}
	fast, fastErr := ours(opts...)
	portable, portableErr := ours(append(opts, securefs.Portable())...)
	want, wantErr := fast, fastErr
	if op.oracle != nil {
		want, wantErr = observe(t, plan, m, withAttrs, func(root string) (string, error) {
			fd, err := unix.Open(root, unix.O_PATH|unix.O_CLOEXEC, 0)
			fstest.Must(t, err)
			defer unix.Close(fd)
			return op.oracle(kernel{fd, resolve}, plan.Name(0, root), plan.Name(1, root))
		})
	}
	diff := cmp.Diff([]outcome{want, want}, []outcome{fast, portable})
	// For reads, an escape must also be called one.
	escapes := op.name == "ReadFile" && errors.Is(wantErr, unix.EXDEV)
	if diff != "" || op.name == "ReadFile" && (errors.Is(fastErr, securefs.ErrEscape) != escapes || errors.Is(portableErr, securefs.ErrEscape) != escapes) {
		t.Errorf("%s(%q, %q) with %+v in %q\nkernel: %v\nopenat2: %v\nportable: %v\n%s",
			op.name, plan.Name(0, "$DIR"), plan.Name(1, "$DIR"), m, plan.Entries, wantErr, fastErr, portableErr, diff)
	}
}
