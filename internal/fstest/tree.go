// Package fstest builds hostile directory trees and races for tests.
package fstest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/beneath/beneath/internal/escape"
)

// Secret is the content of every file that must never be read.
const Secret = escape.Secret

// Dir returns a new temporary directory by its canonical path.
func Dir(t testing.TB) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	Must(t, err)
	return dir
}

// Must stops the test on an error in its setup.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Tree builds entries in a new temporary directory, and returns it.
func Tree(t testing.TB, entries ...string) string {
	t.Helper()
	dir := Dir(t)
	Build(t, dir, entries...)
	return dir
}

// Build makes each entry beneath dir, as [escape.Parse] describes them. It skips the test if
// the platform cannot make one.
func Build(t testing.TB, dir string, entries ...string) {
	t.Helper()
	for _, entry := range entries {
		err := Make(dir, entry)
		if errors.Is(err, errors.ErrUnsupported) {
			t.Skipf("cannot make %q here: %v", entry, err)
		}
		Must(t, err)
	}
}

// Make makes one entry.
func Make(dir, entry string) error { return escape.Make(dir, entry) }

// Symlink is os.Symlink, and checks that the link exists.
func Symlink(target, path string) error { return escape.Symlink(target, path) }

// Relink points the link at path somewhere else.
func Relink(t testing.TB, path, target string) {
	t.Helper()
	Must(t, os.Remove(path))
	Must(t, Symlink(target, path))
}

// Skill is the entry of a valid SKILL.md in folder, named after it.
func Skill(folder string) string {
	return folder + "/SKILL.md=" + SkillText(filepath.Base(folder), "Does it.")
}

// SkillText is a valid SKILL.md. Its body repeats the description.
func SkillText(name, description string) string {
	return "---\nname: " + name + "\ndescription: " + description + "\n---\n" + description + "\n"
}

// Reaches stops the test unless a plain read of path finds the Secret. Without
// that, a refusal would prove nothing.
func Reaches(t testing.TB, path string) {
	t.Helper()
	if data, err := os.ReadFile(path); !strings.Contains(string(data), Secret) {
		t.Fatalf("a plain read of %s does not reach the outside file (%v), so refusing it proves nothing", path, err)
	}
}

// Snapshot describes everything beneath dir: type, mode, content and link text.
func Snapshot(t testing.TB, dir string) map[string]string {
	t.Helper()
	dir = filepath.Clean(dir)
	state := map[string]string{}
	Must(t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		var content []byte
		target, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			content, err = os.ReadFile(path)
		}
		state[path[len(dir):]] = info.Mode().String() + " " + target + string(content)
		return err
	}))
	return state
}
