package securefs_test

import (
	"os"
	"path/filepath"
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
				set, err := securefs.NewSet([]string{root}, opts...)
				fstest.Must(t, err)
				path := plainPath(root, race.name)
				fstest.Swap(t, filepath.Join(root, race.a), filepath.Join(root, race.b))
				if !fstest.Leaks(func() bool { data, _ := os.ReadFile(path); return string(data) == fstest.Secret }) {
					t.Skip("a plain read never won this race here, so it would prove nothing")
				}
				readers := []func() ([]byte, error){
					func() ([]byte, error) { return r.ReadFile(race.name) },
					func() ([]byte, error) { return strict.ReadFile(race.name) },
					func() ([]byte, error) { data, _, err := set.ReadFile(path); return data, err },
				}
				rounds, served := fstest.Rounds(40_000)/len(races), 0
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
		roots := []*securefs.Root{openRoot(t, root, opts...), openRoot(t, root, append(opts, securefs.NoSymlinks())...)}
		outside := func() []any {
			info, err := os.Stat(root + "/../secret")
			fstest.Must(t, err)
			return []any{fstest.Snapshot(t, root+"/../out"), fstest.Snapshot(t, root+"/../secret"), info.ModTime()}
		}
		before := outside()
		fstest.Race(t, func() {
			fstest.Exchange(root+"/d", root+"/evil")
			fstest.Exchange(root+"/f", root+"/evilf")
		})
		if !fstest.Leaks(func() bool { data, _ := os.ReadFile(root + "/d/f"); return string(data) == fstest.Secret }) {
			t.Skip("a plain read never won this race here, so it would prove nothing")
		}
		done := 0
		for i, rounds := 0, fstest.Rounds(10_000); done < rounds; i++ {
			r := roots[i%2]
			for op, call := range followingWrites {
				if _ = call(r, "d/f"); op != "MkdirAll" {
					_ = call(r, "f")
					done++
				}
				done++
			}
			for op, call := range entryWrites {
				if op != "Rename to" && (op != "WriteFileAtomic" || i%64 < 2) { // one ends the race, one waits for the disk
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
