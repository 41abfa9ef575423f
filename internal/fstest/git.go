package fstest

import (
	"encoding/binary"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Git runs git in dir, with no settings of the user's, and returns its output. It skips the test
// where there is no git.
func Git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	settings := []string{"-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "protocol.file.allow=always"}
	cmd := exec.CommandContext(t.Context(), "git", append(settings, args...)...)
	cmd.Dir = dir
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "GIT_") })
	cmd.Env = append(cmd.Env, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("git %q: %v\n%s", args, err, &stderr)
	}
	return string(out)
}

// Index returns a Git index that lists files of these names. It has no checksum.
func Index(names ...string) []byte {
	names = slices.Sorted(slices.Values(names))
	index := binary.BigEndian.AppendUint32([]byte("DIRC\x00\x00\x00\x02"), uint32(len(names)))
	for _, name := range names {
		var entry [62]byte
		binary.BigEndian.PutUint32(entry[24:], 0o100644)
		binary.BigEndian.PutUint16(entry[60:], uint16(min(len(name), 0xfff)))
		index = append(append(index, entry[:]...), name...)
		index = append(index, make([]byte, 8-(len(entry)+len(name))%8)...)
	}
	return append(index, make([]byte, 20)...)
}

// Ship makes dir a checkout that ships all that is in it now, as "git add" would, but for the
// names in except. It needs no git, and enters no other checkout.
func Ship(t testing.TB, dir string, except ...string) {
	t.Helper()
	var names []string
	Must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		leftOut := e.Name() == ".git" || slices.Contains(except, name)
		if !e.IsDir() {
			if !leftOut {
				names = append(names, name)
			}
			return nil
		}
		if _, err := os.Lstat(filepath.Join(dir, name, ".git")); err == nil || leftOut {
			return fs.SkipDir
		}
		return nil
	}))
	Must(t, os.MkdirAll(filepath.Join(dir, ".git"), 0o777))
	Must(t, os.WriteFile(filepath.Join(dir, ".git", "index"), Index(names...), 0o666))
}
