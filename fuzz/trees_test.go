package fuzz_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs"
	"github.com/beneath/beneath/skills"
)

// insideFile returns what a plain read of path gives, if that is a regular file
// of the tree.
func insideFile(path string) (string, bool) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return "", false
	}
	data, _ := os.ReadFile(path)
	return string(data), strings.Contains(string(data), "Inside.")
}

func backend(plan fstest.Plan) []securefs.Option {
	if plan.Op%2 == 1 {
		return []securefs.Option{securefs.Portable()}
	}
	return nil
}

// FuzzSet holds that a Set never gives an outside file, and never refuses one that is inside.
func FuzzSet(f *testing.F) {
	fstest.AddSeeds(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		plan := fstest.DecodePlan(data)
		root := plan.Build(t, true)
		// The inner members may be links, files or missing.
		set, err := securefs.NewCanonicalSet([]string{root, filepath.Join(root, "a"), filepath.Join(root, "b", "c")}, backend(plan)...)
		fstest.Must(t, err)
		path := plan.Name(0, root)
		if !filepath.IsAbs(path) {
			path = root + "/" + path
		}
		got, at, err := set.ReadFile(path)
		want, inside := insideFile(path)
		if inside != (err == nil) || inside && string(got) != want || !inside && len(got) > 0 {
			t.Errorf("%s in %q: got %q, %v", path, plan.Entries, got, err)
		}
		if resolved, _ := filepath.EvalSymlinks(path); inside && (at.Path != resolved || !paths.Within(at.Member, at.Path)) {
			t.Errorf("%s in %q: located at %+v", path, plan.Entries, at)
		}
		if _, at, err := set.ReadDir(path); err == nil && !paths.Within(root, at.Path) {
			t.Errorf("listed %s", at.Path)
		}
	})
}

// FuzzSkills holds the same for a catalog, whose diagnostics must not quote the outside file either.
func FuzzSkills(f *testing.F) {
	fstest.AddSeeds(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		plan := fstest.DecodePlan(data)
		root := plan.Build(t, true)
		source := skills.Source{Dir: root, Nested: plan.Op&2 != 0}
		switch plan.Op / 4 % 3 {
		case 1:
			source.Fence = root
		case 2: // the root itself may be a link
			source.Dir, source.Fence = filepath.Join(root, "a"), root
		}
		catalog, err := skills.Discover(t.Context(), skills.Options{Sources: []skills.Source{source}, FSOptions: backend(plan)})
		fstest.Must(t, err)
		seen := fmt.Sprint(catalog.Skills(), catalog.Diagnostics(), catalog.Prompt())
		loaded := map[string]bool{}
		for _, s := range catalog.Skills() {
			content, err := catalog.Load(t.Context(), s.Name)
			if loaded[content.Text] = true; err != nil {
				t.Errorf("%s was listed but does not load: %v", s.Name, err)
			}
			files, notes, err := catalog.Files(t.Context(), s.Name)
			seen += fmt.Sprint(content.Text, notes, err)
			for _, file := range append(files[:min(len(files), 30)], skills.File{Path: plan.Name(0, root)}) {
				got, err := catalog.ReadFile(t.Context(), s.Name, file.Path)
				seen += fmt.Sprint(string(got), err)
				want, inside := insideFile(filepath.Dir(s.Path) + "/" + file.Path)
				inFolder := source.Dir == root && filepath.Base(s.Path) == "SKILL.md" && paths.ValidName(file.Path)
				if inside && inFolder && string(got) != want {
					t.Errorf("%s of %s in %q was refused: %v", file.Path, s.Path, plan.Entries, err)
				}
			}
		}
		if strings.Contains(seen, fstest.Secret) {
			t.Errorf("%q leaked the outside file", plan.Entries)
		}
		for _, folder := range []string{".", "a", "b", "c"} {
			if want, inside := insideFile(root + "/" + folder + "/SKILL.md"); inside && source.Dir == root && !loaded[want] && runtime.GOOS != "windows" {
				t.Errorf("the skill in %s of %q is missing: %v", folder, plan.Entries, catalog.Diagnostics())
			}
		}
	})
}
