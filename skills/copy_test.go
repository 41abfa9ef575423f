package skills_test

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"testing"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/securefs"
	"github.com/beneath/beneath/skills"
	"github.com/beneath/beneath/trust"
)

func emptyRoot(t *testing.T) *securefs.Root {
	root, err := securefs.OpenRoot(fstest.Dir(t))
	fstest.Must(t, err)
	t.Cleanup(func() { root.Close() })
	return root
}

func TestCopyTo(t *testing.T) {
	w := newWorld(t, skill("src/repo/tools/a"), "src/repo/tools/a/d/run=R", "src/repo/tools/a/link -> d/run", "src/repo/tools/a/env -> ../../.env", project+"a -> ../../tools/a").discover()
	fstest.Reaches(t, w.path(project+"a/env"))
	dst := emptyRoot(t)
	copied, err := w.catalog.CopyTo(t.Context(), "a", dst)
	fstest.Must(t, err)
	var names []string
	fstest.Must(t, fs.WalkDir(dst.FS(), ".", func(name string, e fs.DirEntry, err error) error {
		if err == nil && e.Type().IsRegular() {
			names = append(names, name)
		}
		return err
	}))
	if !slices.Equal(names, []string{"SKILL.md", "d/run", "link"}) || w.rel(copied.Folder) != "src/repo/tools/a" || len(copied.LeftOut) != 1 {
		t.Errorf("%v, %+v", names, copied)
	}
	if _, err := w.catalog.CopyTo(t.Context(), "a", dst); !errors.Is(err, fs.ErrExist) {
		t.Errorf("into a folder that is not empty: %v", err)
	}
	w.discover(func(o *skills.Options) { o.Limits.HashedSize = 10 })
	if _, err := w.catalog.CopyTo(t.Context(), "a", emptyRoot(t)); !errors.Is(err, securefs.ErrTooLarge) {
		t.Error(err)
	}
}

// The script is edited at each position of the copying in turn.
func TestCopyHoldsOnlyPinnedBytes(t *testing.T) {
	w := newWorld(t, skill(user+"a"), user+"a/run=good").discover()
	pin, _, err := skills.DirManifest(t.Context(), w.path(user+"a"), w.opts)
	fstest.Must(t, err)
	w.approve(user+"a", trust.Pin(pin))
	for position, reached := 1, true; reached; position++ {
		fstest.Must(t, os.WriteFile(w.path(user+"a/run"), []byte("good"), 0o600))
		calls, dst := 0, emptyRoot(t)
		_, err := w.catalog.CopyTo(fstest.Intercept(t.Context(), func() {
			if calls++; calls == position {
				fstest.Must(t, os.WriteFile(w.path(user+"a/run"), []byte("evil"), 0o600))
			}
		}), "a", dst)
		reached = calls >= position
		if got, _ := dst.ReadFile("run"); string(got) == "evil" || !reached && (string(got) != "good" || position == 1) {
			t.Fatalf("at %d: %q, %v", position, got, err)
		}
	}
}
