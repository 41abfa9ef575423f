//go:build linux && (amd64 || arm64)

package sandbox

import (
	"cmp"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/beneath/beneath/internal/fstest"
)

func TestCloneTakesTheProjectsPlace(t *testing.T) {
	w := newWorld(t, "clone/own=cloned", "clone/data/", "app/data/d=granted")
	if err := ProbeNamespaces(); err != nil {
		t.Skip(err)
	}
	fstest.Reaches(t, w.path("app/.env"))
	w.opts.Clone, w.opts.Read = w.path("clone"), []string{"data"}
	out, err := w.output(w.box(true), w.shell("echo $PWD $(ls -A) $(cat own data/d); echo new > made; if touch data/x; then exit 1; fi 2>/dev/null"))
	if want := w.path("app") + " data own clonedgranted\n"; err != nil || out != want {
		t.Errorf("got %q, %v", out, err)
	}
	if _, err := os.Lstat(w.path("clone/made")); err != nil {
		t.Error(err)
	}
	for _, opts := range []Options{{Read: []string{"."}}, {Write: []string{"."}}, {Clone: w.path("home")}, {Clone: w.path("app")}, {Unconfined: true}} {
		refused := w.opts
		refused.Read, refused.Write, refused.Unconfined, refused.Clone = opts.Read, opts.Write, opts.Unconfined, cmp.Or(opts.Clone, refused.Clone)
		if box, err := New(refused); err == nil {
			t.Errorf("%+v is granted: %v", opts, box.Close())
		}
	}
}

func TestClonesTempOutlastsTheProgram(t *testing.T) {
	w := newWorld(t, "clone/", "temp/")
	if err := ProbeNamespaces(); err != nil {
		t.Skip(err)
	}
	w.opts.Clone, w.opts.CloneTemp = w.path("clone"), w.path("temp")
	if out, err := w.output(w.box(true), w.shell("echo kept > $TMPDIR/note; cat /tmp/note")); err != nil || out != "kept\n" {
		t.Errorf("got %q, %v", out, err)
	}
	if _, err := os.Lstat(w.path("temp/note")); err != nil {
		t.Error(err)
	}
	fstest.Reaches(t, w.path("home/.ssh/id"))
	for _, w.opts.CloneTemp = range []string{w.path("temp"), w.path("home/.ssh")} {
		if err := w.box(true).Start(w.shell("cat /tmp/id")); !errors.Is(err, ErrRefused) {
			t.Errorf("%s: got %v", w.opts.CloneTemp, err)
		}
	}
}

func TestSharedIsReadAsTheProjectIs(t *testing.T) {
	w := newWorld(t, "kit/.git/config=# "+fstest.Secret, "kit/.gitignore=key", "kit/key="+fstest.Secret, "kit/s/.env="+fstest.Secret, "kit/s/file=shared",
		"to-kit -> kit", "to-keys -> home/.ssh")
	fstest.Reaches(t, w.path("to-keys/id"))
	w.opts.Shared = []string{w.path("kit"), w.path("to-kit"), w.path("to-keys"), w.path("home"), w.path("kit/s/.env"), w.path("app/.env")}
	out, _ := w.output(w.box(true), w.shell("cat @/to-kit/s/file @/kit/key @/kit/s/.env @/kit/.git/config @/to-keys/id @/home/.ssh/id .env"))
	if !strings.HasPrefix(out, "shared") || strings.Contains(out, fstest.Secret) {
		t.Errorf("got %q", out)
	}
}
