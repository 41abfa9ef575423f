package skills

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/trust"
)

// storeOf writes a store with the entries, which are JSON.
func storeOf(t *testing.T, entries map[string]json.RawMessage) *trust.Store {
	data, err := json.Marshal(map[string]any{"version": 1, "dirs": entries})
	fstest.Must(t, err)
	store, err := trust.NewStore(trust.Options{Path: filepath.Join(fstest.Tree(t, "store="+string(data)), "store")})
	fstest.Must(t, err)
	return store
}

func TestOddEntriesGrantNothing(t *testing.T) {
	dir := fstest.Dir(t)
	twice, damaged := filepath.Join(dir, "twice"), filepath.Join(dir, "damaged")
	pinned, err := json.Marshal(map[string]trust.Manifest{"pin": trust.NewManifest(nil)})
	fstest.Must(t, err)
	a := readApprovals(storeOf(t, map[string]json.RawMessage{
		"relative": []byte(`{}`), damaged: []byte(`{"pin": 1}`), twice: pinned, twice + "/": pinned,
	}), nil, noApprovals())
	if !slices.Equal(slices.Compact(a.Dirs), []string{twice}) || a.Damaged {
		t.Errorf("got %q, with %v", a.Dirs, a.own.err)
	}
}

func TestStoreIsReadAgainUnlessItCannotHaveChanged(t *testing.T) {
	const tick = 5 * time.Millisecond // well within the wait for a stamp to settle
	var store *trust.Store
	var last *approvals
	for tries, young := 0, false; !young && tries < 100; tries++ {
		start := time.Now()
		store = storeOf(t, map[string]json.RawMessage{})
		last = readApprovals(store, nil, noApprovals())
		if young = time.Since(start) < tick; young && readApprovals(store, nil, last) == last {
			t.Error("a store that could change unseen was not read again")
		}
	}
	for deadline := time.Now().Add(3 * time.Second); !last.own.settled; time.Sleep(tick) {
		if last = readApprovals(store, nil, last); time.Now().After(deadline) {
			if runtime.GOOS == "windows" {
				t.Skip("this platform has no change time")
			}
			t.Fatal("the store never settled")
		}
	}
	if readApprovals(store, nil, last) != last {
		t.Error("an unchanged store was read again")
	}
	if once := []string{t.TempDir()}; !slices.Equal(readApprovals(store, once, last).Dirs, once) {
		t.Error("a new approval was missed")
	}
	if last.own.err = io.ErrUnexpectedEOF; readApprovals(store, nil, last).Damaged {
		t.Error("a failed read was not tried again")
	}
}

// settle reads the approvals until a change to either store would show in its stamp.
func settle(t *testing.T, store *trust.Store, last *approvals) *approvals {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		if last = readApprovals(store, nil, last); last.own.settled && last.former.settled {
			return last
		} else if runtime.GOOS == "windows" {
			t.Skip("this platform has no change time")
		} else if time.Now().After(deadline) {
			t.Fatal("the stores never settled")
		}
	}
}

// A change counts even if it is old by the time that the stores are next read.
func TestEitherStoreIsReadAgainAfterAChange(t *testing.T) {
	const state = "/.state/skill_trust.json"
	source := storeOf(t, map[string]json.RawMessage{})
	pin := trust.NewManifest(nil)
	pin.Claims = []trust.Claim{{Name: "a"}}
	fstest.Must(t, source.Trust(fstest.Dir(t), trust.Pin(pin)))
	pinned, err := os.ReadFile(source.Path())
	fstest.Must(t, err)
	for _, profile := range []string{"moved", "home/.deepagents"} {
		dir := fstest.Tree(t, "home/.deepagents/.state/", "moved/.state/")
		store, err := trust.NewStore(trust.Options{Home: filepath.Join(dir, "home"), Profile: filepath.Join(dir, "moved")})
		fstest.Must(t, err)
		absent := settle(t, store, noApprovals())
		if readApprovals(store, nil, absent) != absent {
			t.Errorf("%s: an absent store was read again", profile)
		}
		fstest.Build(t, dir, profile+state+" -> nowhere")
		if a := readApprovals(store, nil, absent); !a.Damaged {
			t.Errorf("%s: a broken link was taken for no store", profile)
		}
		fstest.Must(t, os.Remove(filepath.Join(dir, profile+state)))
		fstest.Build(t, dir, profile+state+"="+string(pinned))
		settle(t, store, noApprovals())
		last := readApprovals(store, nil, absent)
		if len(last.pinnedNames) != 1 {
			t.Errorf("%s: a new pin was missed", profile)
		}
		if last.former.err = io.ErrUnexpectedEOF; readApprovals(store, nil, last).Damaged {
			t.Errorf("%s: a failed read was not tried again", profile)
		}
	}
	if none := readApprovals(nil, nil, noApprovals()); readApprovals(nil, nil, none) != none {
		t.Error("no store at all was read again")
	}
}

// Read under the stamp of no file, its approvals would outlast its removal.
func TestStoreThatAppearsAfterItsStatWaitsForTheNextReading(t *testing.T) {
	dir := fstest.Tree(t, "home/", "a/")
	store, err := trust.NewStore(trust.Options{Home: filepath.Join(dir, "home")})
	fstest.Must(t, err)
	absent := statStore(store)
	fstest.Must(t, store.Trust(filepath.Join(dir, "a")))
	if dirs, _ := absent.read(store); len(dirs) > 0 {
		t.Error(dirs)
	}
	if dirs := readApprovals(store, nil, noApprovals()).Dirs; len(dirs) != 1 {
		t.Errorf("the next reading: %v", dirs)
	}
}
