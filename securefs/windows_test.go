//go:build windows

package securefs_test

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/securefs"
)

// junction makes one, and skips the test unless it really exists.
func junction(t *testing.T, path, target string) {
	out, err := exec.Command("cmd", "/c", "mklink", "/J", path, target).CombinedOutput()
	if got, readErr := os.Readlink(path); readErr != nil || !strings.EqualFold(got, target) {
		t.Skipf("cannot make a junction here: %v, %v, %s", err, readErr, out)
	}
}

func TestJunctions(t *testing.T) {
	root := sandbox(t)
	out := filepath.Join(filepath.Dir(root), "out")
	junction(t, root+`\away`, out)
	junction(t, root+`\back`, root+`\d`)
	fstest.Reaches(t, root+`\away\f`)

	r := openRoot(t, root)
	data, err := r.ReadFile(`away\f`)
	checkRead(t, "Root", data, err, escape)
	before := fstest.Snapshot(t, out)
	for _, writes := range []map[string]write{followingWrites, entryWrites} {
		for op, call := range writes {
			wantError(t, op, call(r, `away\new`), escape)
		}
	}
	if !maps.Equal(before, fstest.Snapshot(t, out)) {
		t.Error("wrote through the junction")
	}
	data, err = openRoot(t, root, securefs.NoSymlinks()).ReadFile(`back\f`)
	checkRead(t, "NoSymlinks", data, err, securefs.ErrSymlink)

	set, err := securefs.NewSet([]string{root})
	fstest.Must(t, err)
	data, at, err := set.ReadFile(root + `\back\f`)
	if checkRead(t, "Set, within", data, err, nil); at.Path != root+`\d\f` {
		t.Errorf("located at %s", at.Path)
	}
	_, _, err = set.ReadFile(root + `\away\f`)
	if outside, ok := errors.AsType[*securefs.OutsideError](err); !ok || outside.Target != out+`\f` {
		t.Errorf("Set, outward: %v", err)
	}
	stale, err := securefs.NewCanonicalSet([]string{root + `\away`})
	fstest.Must(t, err)
	data, _, err = stale.ReadFile(root + `\away\f`)
	checkRead(t, "a member that is a junction", data, err, escape)
}

func TestWindowsNames(t *testing.T) {
	root := sandbox(t)
	secret := filepath.Join(filepath.Dir(root), "secret")
	fstest.Reaches(t, root+`\..\secret`)
	volume := filepath.VolumeName(root)
	for _, opts := range [][]securefs.Option{nil, {securefs.NoSymlinks()}} {
		r := openRoot(t, root, opts...)
		for _, name := range []string{
			`..\secret`, `d\..\..\secret`, `.. \secret`, secret, secret[len(volume):], volume + `..\secret`, volume + "f", `\\?\` + secret, `\??\` + secret,
			"NUL", "CON", `d\nul`, "COM1", "CONIN$", `..\secret::$DATA`,
		} {
			if data, err := r.ReadFile(name); err == nil {
				t.Errorf("%s gave %q", name, data)
			}
		}
	}
	set, err := securefs.NewSet([]string{root})
	fstest.Must(t, err)
	for _, name := range []string{`\D\F`, `/d/f`, `\d\f.`, `\d\f `} {
		data, at, err := set.ReadFile(root + name)
		if checkRead(t, name, data, err, nil); at.Path != root+`\d\f` {
			t.Errorf("%s located at %s", name, at.Path)
		}
	}
}
