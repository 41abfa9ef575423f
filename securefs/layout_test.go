package securefs_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/securefs"
)

func TestMain(m *testing.M) { os.Exit(fstest.Main(m)) }

const inside = "inside"

// sandbox builds entries in a directory "root" that has outside files beside it.
func sandbox(t testing.TB, entries ...string) (root string) {
	dir := fstest.Tree(t, "secret="+fstest.Secret, "out/f="+fstest.Secret, "root-evil/f="+fstest.Secret,
		"root/f="+inside, "root/d/f="+inside, "root/d/e/f="+inside)
	root = filepath.Join(dir, "root")
	fstest.Build(t, root, entries...)
	return root
}

func openRoot(t testing.TB, dir string, opts ...securefs.Option) *securefs.Root {
	t.Helper()
	r, err := securefs.OpenRoot(dir, opts...)
	fstest.Must(t, err)
	t.Cleanup(func() { r.Close() })
	return r
}

func wantError(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got %v, want %v", what, err, want)
	}
}

// chain makes l1 -> l2 -> ... -> target, n links in all.
func chain(n int, target string) (entries []string) {
	for i := 1; i < n; i++ {
		entries = append(entries, fmt.Sprintf("l%d -> l%d", i, i+1))
	}
	return append(entries, fmt.Sprintf("l%d -> %s", n, target))
}

func links(entries ...string) []string { return entries }

// A layout is a tree and a name in it. Unless want says otherwise the name
// leads to a file that holds inside.
type layout struct {
	name  string
	tree  []string
	want  error
	back  bool // leaves the Root but comes back, which a Set allows
	posix bool // Windows cleans the name first
}

var (
	escape   = securefs.ErrEscape
	notDir   = syscall.ENOTDIR
	missing  = fs.ErrNotExist
	loop     = syscall.ELOOP
	special  = securefs.ErrNotRegular
	longName = strings.Repeat("n", 255)
	deep     = strings.Repeat("x/", 300)
)

var layouts = []layout{
	// Names.
	{name: "f"},
	{name: "d/e/f"},
	{name: "./d//./f"},
	{name: "d/../f"},
	{name: "d/e/../../d/f"},
	{name: "$DIR/../secret", want: escape},
	{name: "$DIR/f", want: escape, back: true},
	{name: "../secret", want: escape},
	{name: "d/../../secret", want: escape},
	{name: "d/e/../../../out/f", want: escape},
	{name: "../root/f", want: escape, back: true},
	{name: "../root-evil/f", want: escape},
	{name: "", want: missing},
	{name: "f\x00../secret", want: syscall.EINVAL},
	{name: "nope", want: missing},
	// What follows a name.
	{name: "f/", want: notDir, posix: true},
	{name: "f/.", want: notDir, posix: true},
	{name: "f//", want: notDir, posix: true},
	{name: "f/../f", want: notDir, posix: true},
	{name: "nope/", want: missing},
	{name: "nope/../f", want: missing, posix: true},
	{name: "l/", tree: links("l -> f"), want: notDir, posix: true},
	{name: "l/.", tree: links("l -> f"), want: notDir, posix: true},
	{name: "l", tree: links("l -> f/"), want: notDir, posix: true},
	{name: "l", tree: links("l -> f/."), want: notDir, posix: true},
	{name: "l", tree: links("l -> f/../f"), want: notDir, posix: true},
	{name: "l", tree: links("l -> nope/../f"), want: missing, posix: true},
	{name: "l/f", tree: links("l -> d//")},
	{name: "l/f", tree: links("l -> d/.")},
	{name: "l/f", tree: links("l -> d/e/..")},
	{name: "l//f", tree: links("l -> ../out/"), want: escape},
	{name: "l/secret", tree: links("l -> d/../../"), want: escape},
	// Links first, middle and last.
	{name: "l", tree: links("l -> f")},
	{name: "l/e/f", tree: links("l -> d")},
	{name: "d/l/f", tree: links("d/l -> e")},
	{name: "d/l", tree: links("d/l -> ../f")},
	{name: "l", tree: links("l -> ../secret"), want: escape},
	{name: "l/f", tree: links("l -> ../out"), want: escape},
	{name: "d/l/f", tree: links("d/l -> ../../out"), want: escape},
	{name: "l", tree: links("l -> $DIR/../secret"), want: escape},
	{name: "l", tree: links("l -> $DIR/f"), want: escape, back: true},
	{name: "l/f", tree: links("l -> $DIR/d"), want: escape, back: true},
	{name: "l", tree: links("l -> ../root/f"), want: escape, back: true},
	{name: "l", tree: links("l -> nope"), want: missing},
	{name: "l", tree: links("l -> l"), want: loop},
	{name: "a/f", tree: links("a -> b", "b -> a"), want: loop},
	{name: "l1", tree: chain(8, "f")},
	{name: "l1", tree: chain(9, "f")},
	{name: "l1/f", tree: chain(40, "d")},
	{name: "l1", tree: chain(41, "f"), want: loop},
	{name: "l1", tree: chain(12, "../secret"), want: escape},
	{name: "l1", tree: chain(12, "../root/f"), want: escape, back: true},
	{name: "l1", tree: chain(12, "$DIR/f"), want: escape, back: true},
	{name: "l1", tree: chain(12, "nope/../f"), want: missing, posix: true},
	{name: "l1", tree: chain(12, "f/../f"), want: notDir, posix: true},
	{name: "l1/", tree: chain(12, "f"), want: notDir, posix: true},
	// ".." after a link.
	{name: "l/../e/f", tree: links("l -> d/e"), posix: true},
	{name: "d/l/../secret", tree: links("d/l -> .."), want: escape, posix: true},
	// Special files.
	{name: "d", want: special},
	{name: "p", tree: links("p|"), want: special},
	{name: "l", tree: links("p|", "l -> p"), want: special},
	{name: "p/f", tree: links("p|"), want: notDir},
	// Long names and deep trees.
	{name: longName, tree: links(longName + "=" + inside), posix: true},
	{name: longName + "n", want: syscall.ENAMETOOLONG, posix: true},
	{name: deep + "f", tree: links(deep + "f=" + inside), posix: true},
	{name: deep[:60] + strings.Repeat("../x/", 10) + "f", tree: links(deep[:60] + "f=" + inside)},
}

// eachLayout builds every layout and runs test on it, on both back ends.
func eachLayout(t *testing.T, test func(t *testing.T, l layout, root string, opts []securefs.Option)) {
	fstest.Backends(t, func(t *testing.T, opts ...securefs.Option) {
		for i, l := range layouts {
			t.Run(fmt.Sprintf("%d_%.20q", i, l.name), func(t *testing.T) {
				if l.posix && runtime.GOOS == "windows" {
					t.Skip("Windows gives this name another meaning")
				}
				if len(l.tree) > 32 && l.want == nil && runtime.GOOS != "linux" {
					t.Skip("a plain open follows only 32 links here")
				}
				fstest.NoLeaks(t)
				root := sandbox(t, l.tree...)
				l.name = strings.ReplaceAll(l.name, "$DIR", root)
				if l.want == escape && !l.back { //nolint:errorlint // the table's own value
					fstest.Reaches(t, plainPath(root, l.name))
				}
				test(t, l, root, opts)
			})
		}
	})
}

func plainPath(root, name string) string {
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	return root + "/" + name
}

func checkRead(t *testing.T, what string, data []byte, err, want error) {
	t.Helper()
	wantError(t, what, err, want)
	if _, ok := errors.AsType[*fs.PathError](err); err != nil && !ok {
		t.Errorf("%s: %v is not a *fs.PathError", what, err)
	}
	if (want == nil) != (string(data) == inside) || want != nil && len(data) > 0 {
		t.Errorf("%s: read %q", what, data)
	}
}

func TestRootLayouts(t *testing.T) {
	eachLayout(t, func(t *testing.T, l layout, root string, opts []securefs.Option) {
		r := openRoot(t, root, opts...)
		data, err := r.ReadFile(l.name)
		checkRead(t, "ReadFile", data, err, l.want)
		data, err = readHead(r, l.name)
		checkRead(t, "ReadHead", data, err, l.want)
		if errors.Is(err, escape) && !errors.Is(err, fs.ErrPermission) {
			t.Errorf("%v does not match fs.ErrPermission", err)
		}
		if l.name != "d" {
			f, err := r.Open(l.name)
			if data = nil; err == nil {
				data, err = io.ReadAll(f)
				f.Close()
			}
			checkRead(t, "Open", data, err, l.want)
		}
		if _, err := r.Stat(l.name); !errors.Is(l.want, special) {
			wantError(t, "Stat", err, l.want)
		}
	})
}

func TestSetLayouts(t *testing.T) {
	eachLayout(t, func(t *testing.T, l layout, root string, opts []securefs.Option) {
		set, err := securefs.NewSet([]string{root}, opts...)
		fstest.Must(t, err)
		if l.back {
			l.want = nil
		}
		path := plainPath(root, l.name)
		data, at, err := set.ReadFile(path)
		checkRead(t, "ReadFile", data, err, l.want)
		canonical, _ := filepath.EvalSymlinks(path)
		if l.want == nil && at != (securefs.Location{Path: canonical, Member: root}) {
			t.Errorf("location %+v, want %s in %s", at, canonical, root)
		}
		if out, ok := errors.AsType[*securefs.OutsideError](err); errors.Is(l.want, escape) && (!ok || out.Target != canonical) {
			t.Errorf("got %v, want an OutsideError for %s", err, canonical)
		}
	})
}

// No call may change anything outside, whatever the name.
func TestWritesStayInside(t *testing.T) {
	eachLayout(t, func(t *testing.T, l layout, root string, opts []securefs.Option) {
		if !errors.Is(l.want, escape) {
			return
		}
		r := openRoot(t, root, opts...)
		before := fstest.Snapshot(t, filepath.Dir(root))
		for op, call := range followingWrites {
			wantError(t, op, call(r, l.name), escape)
		}
		if info, err := r.Lstat(l.name); err != nil || info.Mode()&fs.ModeSymlink == 0 {
			for op, call := range entryWrites {
				wantError(t, op, call(r, l.name), escape)
			}
		}
		if diff := cmp.Diff(before, fstest.Snapshot(t, filepath.Dir(root))); diff != "" {
			t.Errorf("a refused call changed the tree:\n%s", diff)
		}
	})
}
