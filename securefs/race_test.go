package securefs_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/securefs"
)

// In each race two paths in the root are exchanged while name is in use.
var races = []struct {
	title, name, a, b string
	tree              []string
}{
	{"file for link", "f", "f", "evil", links("evil -> ../secret")},
	{"directory for link", "d/f", "d", "evil", links("evil -> $DIR/../out")},
	{"link for link", "l1", "l12", "evil", append(chain(12, "f"), "evil -> ../secret")},
	{"directory moved out", "d/e/x/../../f", "d/e", "../out/e", links("d/e/x/", "../out/e/x/")},
}

func TestRacedReads(t *testing.T) {
	fstest.Backends(t, func(t *testing.T, opts ...securefs.Option) {
		for _, race := range races {
			t.Run(race.title, func(t *testing.T) {
				root := sandbox(t, race.tree...)
				r := openRoot(t, root, opts...)
				strict := openRoot(t, root, append(opts, securefs.NoSymlinks())...)
				chroot := openRoot(t, root, append(opts, securefs.Chroot())...)
				set, err := securefs.NewSet([]string{root}, opts...)
				fstest.Must(t, err)
				path := plainPath(root, race.name)
				fstest.Swap(t, filepath.Join(root, race.a), filepath.Join(root, race.b))
				needRace(t, path)
				readers := []func() ([]byte, error){
					func() ([]byte, error) { return r.ReadFile(race.name) },
					func() ([]byte, error) { return readHead(r, race.name) },
					func() ([]byte, error) { return strict.ReadFile(race.name) },
					func() ([]byte, error) { return chroot.ReadFile(race.name) },
					func() ([]byte, error) { data, _, err := set.ReadFile(path); return data, err },
				}
				rounds, served := fstest.Rounds(48_000)/len(races), 0
				for i := range rounds {
					if data, err := readers[i%len(readers)](); string(data) == inside {
						served++
					} else if err == nil {
						t.Fatalf("reader %d returned %q", i%len(readers), data)
					}
				}
				if !fstest.Leaks(func() bool { data, _ := readers[0](); return string(data) == inside }) {
					t.Error("the inside file was never read")
				}
				t.Logf("%d reads: %d served, the rest refused, 0 escapes", rounds, served)
			})
		}
	})
}

func TestRacedWrites(t *testing.T) {
	fstest.Backends(t, func(t *testing.T, opts ...securefs.Option) {
		root := sandbox(t, "evil -> ../out", "evilf -> ../secret")
		roots := []*securefs.Root{openRoot(t, root, opts...), openRoot(t, root, append(opts, securefs.NoSymlinks())...),
			openRoot(t, root, append(opts, securefs.Chroot())...)}
		outside := func() []any {
			return []any{fingerprint(t, filepath.Dir(root)+"/out"), fingerprint(t, filepath.Dir(root)+"/secret")}
		}
		before := outside()
		fstest.Race(t, func() {
			fstest.Exchange(root+"/d", root+"/evil")
			fstest.Exchange(root+"/f", root+"/evilf")
		})
		needRace(t, root+"/d/f")
		done := 0
		for i, rounds := 0, fstest.Rounds(12_000); done < rounds; i++ {
			r := roots[i%len(roots)]
			for op, call := range followingWrites {
				if _ = call(r, "d/f"); op != "MkdirAll" {
					_ = call(r, "f")
					done++
				}
				done++
			}
			for op, call := range entryWrites {
				if op != "Rename to" && (op != "WriteFileAtomic" || i%64 < len(roots)) { // one ends the race, one waits for the disk
					_ = call(r, "d/f")
					done++
				}
			}
			_, _, _ = r.RemoveAll("moved"), r.RemoveAll("linked"), r.RemoveAll("d/f")
		}
		if diff := cmp.Diff(before, outside()); diff != "" {
			t.Errorf("the outside changed:\n%s", diff)
		}
		t.Logf("%d writes, 0 escapes", done)
	})
}

// A Root that follows no link may not be led to another place within itself either.
// Only each step's own check stops these, since nothing leaves the directory.
func TestRacedInside(t *testing.T) {
	fstest.Backends(t, func(t *testing.T, opts ...securefs.Option) {
		for _, race := range []struct{ title, a, b string }{{"directory", "/d", "/evil"}, {"file", "/d/f", "/d/evil"}} {
			t.Run(race.title, func(t *testing.T) {
				root := sandbox(t, "private/f="+fstest.Secret, "private/"+fstest.Secret+"=", "evil -> private", "d/key/f="+fstest.Secret, "d/evil -> key/f")
				r := openRoot(t, root, append(opts, securefs.NoSymlinks())...)
				member, err := securefs.NewCanonicalSet([]string{filepath.Join(root, "d")}, append(opts, securefs.NoSymlinks())...)
				fstest.Must(t, err)
				before := []any{fingerprint(t, root+"/private"), fingerprint(t, root+"/d/key")}
				stop := fstest.Swap(t, root+race.a, root+race.b)
				needRace(t, root+"/d/f")
				calls := []func() any{
					func() any { data, _ := r.ReadFile("d/f"); return string(data) },
					func() any { data, _, _ := member.ReadFile(filepath.Join(root, "d/f")); return string(data) },
					func() any { entries, _ := r.ReadDir("d"); return entries },
					func() any { return describe(r.Stat("d/f")) },
					func() any { return r.WriteFile("d/f", []byte(inside), 0o644) },
					func() any { return r.Chmod("d/f", 0o600) },
					func() any { return r.Chtimes("d/f", someTime, someTime) },
					func() any { return r.Mkdir("d/new", 0o755) },
				}
				rounds := fstest.Rounds(20_000)
				for i := range rounds {
					if got := fmt.Sprint(calls[i%len(calls)]()); strings.Contains(got, fstest.Secret) {
						t.Fatalf("call %d returned %s", i%len(calls), got)
					}
				}
				stop()
				if diff := cmp.Diff(before, []any{fingerprint(t, root+"/private"), fingerprint(t, root+"/d/key")}); diff != "" {
					t.Errorf("a place behind the link changed:\n%s", diff)
				}
				t.Logf("%d operations, 0 escapes", rounds)
			})
		}
	})
}

// describe gives a file's size away as the content that has that size.
func describe(info fs.FileInfo, err error) string {
	if err == nil && info.Size() == int64(len(fstest.Secret)) {
		return fstest.Secret
	}
	return ""
}

// fingerprint is a snapshot with the time of each file.
func fingerprint(t *testing.T, dir string) map[string]string {
	state := fstest.Snapshot(t, dir)
	for name := range state {
		info, err := os.Lstat(dir + name)
		fstest.Must(t, err)
		state[name] += info.ModTime().String()
	}
	return state
}

func needRace(t *testing.T, path string) {
	if !fstest.Leaks(func() bool { data, _ := os.ReadFile(path); return string(data) == fstest.Secret }) {
		t.Skip("a plain read never won this race here, so it would prove nothing")
	}
}

// The type is checked on the descriptor, so a FIFO swapped in cannot hang us.
func TestRacedFIFO(t *testing.T) {
	fstest.Backends(t, func(t *testing.T, opts ...securefs.Option) {
		root := sandbox(t, "p|")
		r := openRoot(t, root, opts...)
		fstest.Swap(t, root+"/f", root+"/p")
		for range 2000 {
			if data, err := r.ReadFile("f"); err == nil && string(data) != inside {
				t.Fatalf("read %q from a FIFO", data)
			}
		}
	})
}
