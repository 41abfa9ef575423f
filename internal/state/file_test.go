package state

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/beneath/beneath/internal/fstest"
)

func TestMain(m *testing.M) { os.Exit(fstest.Main(m)) }

func appendX(old []byte, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return append(old, 'x'), nil
}

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	if data, err := os.ReadFile(path); string(data) != want {
		t.Errorf("%s holds %q, %v; want %q", path, data, err, want)
	}
}

func TestLinkStaysALink(t *testing.T) {
	dir := fstest.Tree(t, "dotfiles/config=old", "home/config -> ../dotfiles/config")
	fstest.Must(t, os.Chmod(dir+"/dotfiles/config", 0o640))
	fstest.Must(t, Update(dir+"/home/config", false, appendX))
	wantFile(t, dir+"/dotfiles/config", "oldx")
	if _, err := os.Readlink(dir + "/home/config"); err != nil {
		t.Errorf("the link is gone: %v", err)
	}
	entries, _ := os.ReadDir(dir + "/dotfiles")
	if info, _ := entries[0].Info(); len(entries) != 1 || info.Mode() != 0o640 && runtime.GOOS != "windows" {
		t.Errorf("beside the target: %v, mode %v", entries, info.Mode())
	}
}

func TestRefusals(t *testing.T) {
	for cause, tree := range map[string][]string{
		"target is missing":  {"d/f -> gone"},
		"behind a link":      {"d -> gone"},
		"not a regular file": {"d/f|"},
		"symbolic link":      {"d/f=old", "d/f.lock -> ../victim"},
	} {
		t.Run(cause, func(t *testing.T) {
			dir := fstest.Tree(t, tree...)
			if err := Update(dir+"/d/f", true, appendX); err == nil {
				t.Error("the update went through")
			} else if !strings.Contains(err.Error(), cause) {
				t.Errorf("got %v", err)
			}
			for _, name := range []string{"victim", "gone", "d/gone"} {
				if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
					t.Errorf("%s was created", name)
				}
			}
		})
	}
}

func TestReadOnlyTarget(t *testing.T) {
	path := filepath.Join(fstest.Tree(t, "f=old"), "f")
	fstest.Must(t, os.Chmod(path, 0o444))
	if err := Update(path, false, appendX); !errors.Is(err, errReadOnly) {
		t.Errorf("got %v", err)
	}
	wantFile(t, path, "old")
}

func TestEditorThatTakesNoLock(t *testing.T) {
	path := filepath.Join(fstest.Tree(t, "f=old"), "f")
	edits := 1
	interfere := func(old []byte, err error) ([]byte, error) {
		if edits--; edits >= 0 {
			fstest.Must(t, os.WriteFile(path, []byte(string(old)+"+edit"), 0o644))
		}
		return appendX(old, err)
	}
	fstest.Must(t, Update(path, false, interfere))
	wantFile(t, path, "old+editx")
	edits = maxAttempts
	if err := Update(path, false, interfere); !errors.Is(err, errConflict) {
		t.Errorf("got %v", err)
	}
}

func TestLockTimesOut(t *testing.T) {
	path := filepath.Join(fstest.Dir(t), "f.lock")
	unlock, err := lock(path, time.Second)
	fstest.Must(t, err)
	defer unlock()
	if _, err := lock(path, 10*time.Millisecond); err == nil || !strings.Contains(err.Error(), "has held") {
		t.Errorf("got %v", err)
	}
}

func TestNoChangeLeavesNoTrace(t *testing.T) {
	dir := fstest.Dir(t)
	fstest.Must(t, Update(dir+"/a/b/f", true, func([]byte, error) ([]byte, error) { return nil, nil }))
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		t.Errorf("made %v", entries)
	}
}
