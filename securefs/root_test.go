package securefs_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	stdfstest "testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/securefs"
)

func TestHasEveryMethodOfOSRoot(t *testing.T) {
	ours := reflect.TypeFor[*securefs.Root]()
	for want := range reflect.TypeFor[*os.Root]().Methods() {
		got, ok := ours.MethodByName(want.Name)
		if !ok || strings.ReplaceAll(got.Type.String(), "securefs.", "os.") != want.Type.String() {
			t.Errorf("%s: got %v, want %v", want.Name, got.Type, want.Type)
		}
	}
}

func TestFS(t *testing.T) {
	fstest.Backends(t, func(t *testing.T, opts ...securefs.Option) {
		root := sandbox(t)
		if err := fstest.Make(root, "l -> d/f"); err != nil && !errors.Is(err, errors.ErrUnsupported) {
			t.Fatal(err)
		}
		fsys := openRoot(t, root, opts...).FS()
		fstest.Must(t, stdfstest.TestFS(fsys, "f", "d/e/f"))
		_, err := fs.ReadFile(fsys, "d/../f")
		wantError(t, "unclean name", err, fs.ErrInvalid)
	})
}

// An entry's Info must not go back to a path that has since become a link.
func TestDirEntryInfoStaysInside(t *testing.T) {
	fstest.Backends(t, func(t *testing.T, opts ...securefs.Option) {
		root := sandbox(t, "evil -> ../out")
		r := openRoot(t, root, opts...)
		set, err := securefs.NewSet([]string{root}, opts...)
		fstest.Must(t, err)
		fromFile := func(f *os.File, err error) ([]fs.DirEntry, error) {
			fstest.Must(t, err)
			defer f.Close()
			return f.ReadDir(-1)
		}
		for how, list := range map[string]func() ([]fs.DirEntry, error){
			"plain":   func() ([]fs.DirEntry, error) { return os.ReadDir(root + "/d") },
			"ReadDir": func() ([]fs.DirEntry, error) { return r.ReadDir("d") },
			"FS":      func() ([]fs.DirEntry, error) { return fs.ReadDir(r.FS(), "d") },
			"Open":    func() ([]fs.DirEntry, error) { return fromFile(r.Open("d")) },
			"Set.ReadDir": func() ([]fs.DirEntry, error) {
				entries, _, err := set.ReadDir(filepath.Join(root, "d"))
				return entries, err
			},
			"Set.Open": func() ([]fs.DirEntry, error) {
				f, _, err := set.Open(filepath.Join(root, "d"))
				return fromFile(f, err)
			},
		} {
			entries, err := list()
			fstest.Must(t, err)
			entry := entries[slices.IndexFunc(entries, func(e fs.DirEntry) bool { return e.Name() == "f" })]
			if info, err := entry.Info(); err != nil || info.Size() != int64(len(inside)) {
				t.Errorf("%s: before the swap: %v, %v", how, info, err)
			}
			fstest.Exchange(root+"/d", root+"/evil")
			info, err := entry.Info()
			if leaked := err == nil && info.Size() == int64(len(fstest.Secret)); leaked != (how == "plain") && runtime.GOOS != "windows" {
				t.Errorf("%s: described the outside file: %v", how, leaked)
			}
			fstest.Exchange(root+"/d", root+"/evil")
		}
	})
}

func TestListingIsConfined(t *testing.T) {
	fstest.Backends(t, func(t *testing.T, opts ...securefs.Option) {
		root := sandbox(t, "l -> ../out")
		fstest.Reaches(t, root+"/l/f")
		r := openRoot(t, root, opts...)
		for _, name := range []string{"l", "l/", "l/.", "..", "../", "d/../../"} {
			_, err := r.ReadDir(name)
			wantError(t, "ReadDir "+name, err, escape)
			_, err = r.Open(name)
			wantError(t, "Open "+name, err, escape)
			_, err = r.OpenRoot(name)
			wantError(t, "OpenRoot "+name, err, escape)
		}
		sub, err := r.OpenRoot("d")
		fstest.Must(t, err)
		defer sub.Close()
		_, err = sub.ReadFile("../f")
		wantError(t, "above a sub-root", err, escape)
	})
}

func TestFIFONeverBlocks(t *testing.T) {
	fstest.Backends(t, func(t *testing.T, opts ...securefs.Option) {
		root := sandbox(t, "p|")
		_, err := securefs.OpenRoot(root+"/p", opts...)
		wantError(t, "as the root", err, notDir)
		for _, extra := range [][]securefs.Option{nil, {securefs.NoSymlinks()}} {
			r := openRoot(t, root, append(extra, opts...)...)
			_, err = r.OpenRoot("p")
			wantError(t, "OpenRoot", err, notDir)
			_, err = r.ReadDir("p")
			if !errors.Is(err, notDir) && !errors.Is(err, special) {
				t.Errorf("ReadDir: %v", err)
			}
			for _, flag := range []int{os.O_RDONLY, os.O_WRONLY, os.O_RDWR, os.O_WRONLY | os.O_CREATE | os.O_TRUNC} {
				_, err = r.OpenFile("p", flag, 0o600)
				wantError(t, "OpenFile", err, special)
			}
		}
	})
}

func TestRootRenamedDeletedClosed(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not let an open directory be renamed")
	}
	fstest.Backends(t, func(t *testing.T, opts ...securefs.Option) {
		root := sandbox(t)
		r := openRoot(t, root, opts...)
		fstest.Must(t, os.Rename(root, root+"-moved"))
		fstest.Must(t, fstest.Symlink("out", root))
		fstest.Reaches(t, root+"/f")
		data, err := r.ReadFile("f")
		checkRead(t, "renamed", data, err, nil)
		if entries, err := fs.ReadDir(r.FS(), "d"); len(entries) != 2 {
			t.Errorf("renamed: listed %v, %v", entries, err)
		}
		fstest.Must(t, os.RemoveAll(root+"-moved"))
		data, err = r.ReadFile("f")
		checkRead(t, "deleted", data, err, missing)
		fstest.Must(t, r.Close())
		data, err = r.ReadFile("f")
		checkRead(t, "closed", data, err, fs.ErrClosed)
		wantError(t, "closed", r.Mkdir("x", 0o700), fs.ErrClosed)
	})
}

// A descriptor number that Close frees must not be used for another directory.
func TestCloseInUse(t *testing.T) {
	fstest.Backends(t, func(t *testing.T, opts ...securefs.Option) {
		root := sandbox(t)
		for range 300 {
			r := openRoot(t, root, opts...)
			var wg sync.WaitGroup
			wg.Go(func() {
				for range 20 {
					if data, err := r.ReadFile("f"); string(data) != inside && !errors.Is(err, fs.ErrClosed) {
						t.Errorf("read %q, %v", data, err)
					}
				}
			})
			runtime.Gosched()
			r.Close()
			other := openRoot(t, root+"/../out", opts...)
			wg.Wait()
			other.Close()
		}
	})
}

func TestSizeLimit(t *testing.T) {
	fstest.Backends(t, func(t *testing.T, opts ...securefs.Option) {
		root := sandbox(t, "big=", "empty=")
		fstest.Must(t, os.Truncate(root+"/big", 64<<20+1))
		r := openRoot(t, root, opts...)
		_, err := r.ReadFile("big")
		if wantError(t, "default", err, securefs.ErrTooLarge); !strings.Contains(err.Error(), "67108864") {
			t.Errorf("%v does not name the limit", err)
		}
		f, err := r.Open("big")
		fstest.Must(t, err)
		f.Close()
		if data, err := r.ReadFile("empty"); data == nil || len(data) > 0 {
			t.Errorf("empty file: %q, %v", data, err)
		}

		data, err := openRoot(t, root, append(opts, securefs.MaxFileSize(6))...).ReadFile("f")
		checkRead(t, "at the limit", data, err, nil)
		r = openRoot(t, root, append(opts, securefs.MaxFileSize(5))...)
		data, err = r.ReadFile("f")
		checkRead(t, "past the limit", data, err, securefs.ErrTooLarge)
		_, err = r.Open("f")
		wantError(t, "Open", err, securefs.ErrTooLarge)
		wantError(t, "WriteFile", r.WriteFile("new", []byte(inside), 0o600), securefs.ErrTooLarge)
		wantError(t, "WriteFileAtomic", r.WriteFileAtomic("new", []byte(inside), 0o600), securefs.ErrTooLarge)
		wantError(t, "shrinking it", r.WriteFile("f", []byte("x"), 0o600), nil)
	})
}

func TestNoSymlinks(t *testing.T) {
	fstest.Backends(t, func(t *testing.T, opts ...securefs.Option) {
		fstest.NoLeaks(t)
		root := sandbox(t, "lf -> f", "ld -> d", "d/le -> e", "gone -> new")
		r := openRoot(t, root, append(opts, securefs.NoSymlinks())...)
		before := fstest.Snapshot(t, root)
		for _, name := range []string{"lf", "ld/f", "d/le/f", "ld/../f", "ld/", "gone"} {
			_, err := r.ReadFile(name)
			wantError(t, "ReadFile "+name, err, securefs.ErrSymlink)
			_, err = r.Stat(name)
			wantError(t, "Stat "+name, err, securefs.ErrSymlink)
			for op, call := range followingWrites {
				// The kernel refuses to create "name/" before it looks at it.
				if err := call(r, name); name != "ld/" || !errors.Is(err, syscall.EISDIR) {
					wantError(t, op+" "+name, err, securefs.ErrSymlink)
				}
			}
		}
		for op, call := range entryWrites {
			wantError(t, op, call(r, "ld/f"), securefs.ErrSymlink)
		}
		if diff := cmp.Diff(before, fstest.Snapshot(t, root)); diff != "" {
			t.Errorf("a refused call changed the tree:\n%s", diff)
		}
		data, err := r.ReadFile("d/e/../f")
		checkRead(t, "no link", data, err, nil)
		_, err = r.ReadFile("d/../../secret")
		wantError(t, "climbing", err, escape)
		if target, err := r.Readlink("lf"); target != "f" {
			t.Errorf("Readlink: %q, %v", target, err)
		}
		wantError(t, "removing the link itself", r.Remove("lf"), nil)
	})
}

func TestHardLinks(t *testing.T) {
	fstest.Backends(t, func(t *testing.T, opts ...securefs.Option) {
		root := sandbox(t, "h => ../secret")
		fstest.Reaches(t, root+"/h")
		if data, err := openRoot(t, root, opts...).ReadFile("h"); string(data) != fstest.Secret {
			t.Errorf("hard links are followed by default: %v", err)
		}
		r := openRoot(t, root, append(opts, securefs.NoHardLinks())...)
		before := fstest.Snapshot(t, filepath.Dir(root))
		_, err := r.ReadFile("h")
		wantError(t, "ReadFile", err, securefs.ErrHardLink)
		for op, call := range followingWrites {
			if op != "MkdirAll" {
				wantError(t, op, call(r, "h"), securefs.ErrHardLink)
			}
		}
		wantError(t, "Lchown", r.Lchown("h", -1, -1), securefs.ErrHardLink)
		wantError(t, "Link", r.Link("f", "g"), securefs.ErrHardLink)
		if diff := cmp.Diff(before, fstest.Snapshot(t, filepath.Dir(root))); diff != "" {
			t.Errorf("truncated or changed before the check:\n%s", diff)
		}
		data, err := r.ReadFile("d/f")
		checkRead(t, "one name", data, err, nil)
	})
}

func TestHardLinkedLink(t *testing.T) {
	fstest.Backends(t, func(t *testing.T, opts ...securefs.Option) {
		root := sandbox(t, "single -> f")
		outside := filepath.Join(filepath.Dir(root), "outer-link")
		fstest.Must(t, os.Symlink("x", outside))
		if err := os.Link(outside, root+"/l"); err != nil {
			t.Skipf("this system makes no hard link to a link: %v", err)
		}
		r := openRoot(t, root, append(opts, securefs.NoHardLinks())...)
		wantError(t, "Lchown", r.Lchown("l", -1, -1), securefs.ErrHardLink)
		wantError(t, "Lchtimes", r.Lchtimes("l", time.Now(), time.Now()), securefs.ErrHardLink)
		if err := r.Lchown("single", -1, -1); errors.Is(err, securefs.ErrHardLink) {
			t.Errorf("a link with one name: %v", err)
		}
	})
}

func TestBackendOptions(t *testing.T) {
	root := sandbox(t)
	if got := openRoot(t, root, securefs.Portable()).Backend(); got != securefs.BackendPortable {
		t.Errorf("Portable gave %s", got)
	}
	for _, opt := range []securefs.Option{securefs.RequireOpenat2(), securefs.NoMountCrossing()} {
		_, err := securefs.OpenRoot(root, securefs.Portable(), opt)
		wantError(t, "Root", err, errors.ErrUnsupported)
		_, err = securefs.NewSet(nil, securefs.Portable(), opt)
		wantError(t, "Set", err, errors.ErrUnsupported)
	}
}

func TestSearchOnlyAndUnreadable(t *testing.T) {
	fstest.NeedOrdinaryUser(t)
	fstest.Backends(t, func(t *testing.T, opts ...securefs.Option) {
		root := sandbox(t, "d/link -> e")
		r := openRoot(t, root, opts...)
		fstest.Must(t, os.Chmod(root+"/d", 0o111))
		t.Cleanup(func() { fstest.Must(t, os.Chmod(root+"/d", 0o755)) })
		var want error // without O_PATH the refusal is documented
		if r.Backend() == securefs.BackendPortable && !securefs.HasOPath() {
			want = fs.ErrPermission
		}
		data, err := r.ReadFile("d/f")
		checkRead(t, "search-only", data, err, want)

		// A member may lie below one, as homes do below a /home of mode 0711.
		set, err := securefs.NewCanonicalSet([]string{root + "/d/e"}, opts...)
		fstest.Must(t, err)
		data, _, err = set.ReadFile(root + "/d/e/f")
		checkRead(t, "member below search-only", data, err, nil)
		set, err = securefs.NewCanonicalSet([]string{root + "/d/link"}, opts...)
		fstest.Must(t, err)
		data, _, err = set.ReadFile(root + "/d/link/f")
		checkRead(t, "linked member below search-only", data, err, escape)

		fstest.Must(t, os.Chmod(root+"/d", 0))
		if _, err = r.ReadFile("d/f"); !errors.Is(err, fs.ErrPermission) || errors.Is(err, escape) {
			t.Errorf("unreadable: %v", err)
		}
	})
}

func readHead(r *securefs.Root, name string) ([]byte, error) {
	buf := make([]byte, 100)
	n, _, err := r.ReadHead(name, buf)
	return buf[:n], err
}

func TestReadHead(t *testing.T) {
	dir := fstest.Tree(t, "d/f=0123456789")
	r, buf := openRoot(t, dir), make([]byte, 4)
	n, got, err := r.ReadHead("d/f", buf)
	fstest.Must(t, err)
	want, err := r.Stat("d/f")
	fstest.Must(t, err)
	if string(buf[:n]) != "0123" || fs.FormatFileInfo(got) != fs.FormatFileInfo(want) || !got.ModTime().Equal(want.ModTime()) {
		t.Errorf("got %q and %s, want %s", buf[:n], fs.FormatFileInfo(got), fs.FormatFileInfo(want))
	}
	_, _, err = openRoot(t, dir, securefs.MaxFileSize(9)).ReadHead("d/f", buf)
	wantError(t, "ReadHead", err, securefs.ErrTooLarge)
}
