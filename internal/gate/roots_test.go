package gate

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/beneath/beneath/internal/budget"
	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/internal/problem"
)

func TestMain(m *testing.M) { os.Exit(fstest.Main(m)) }

// begin starts an operation, and counts the calls of its file system.
func begin(t *testing.T, s Settings) (*Op, *int) {
	calls := new(int)
	s.Limits = budget.Defaults()
	o, err := Begin(fstest.Intercept(t.Context(), func() { *calls++ }), s)
	fstest.Must(t, err)
	t.Cleanup(o.End)
	return o, calls
}

func TestWhichRootsJoin(t *testing.T) {
	dir := fstest.Tree(t, "home/", "outer/app/up -> ../skills", "outer/app/gone -> ../missing", "outer/skills/", "other/", "linked -> outer")
	for name, c := range map[string]struct {
		path, fence string
		joins       bool
		err         error
	}{
		"home itself":                     {"home", "", true, nil},
		"in its fence":                    {"outer/skills", "outer", true, nil},
		"its fence is the user's link":    {"linked/skills", "linked", true, nil},
		"beside its fence":                {"other", "outer", false, nil},
		"in its fence, by a top's link":   {"outer/app/up", "outer", false, nil},
		"missing":                         {"missing", "", false, fs.ErrNotExist},
		"missing in its fence":            {"outer/missing", "outer", false, fs.ErrNotExist},
		"its fence is missing":            {"missing", "missing", false, fs.ErrNotExist},
		"its fence dangles out of a top ": {"outer/app/gone/skills", "outer/app/gone", false, fs.ErrNotExist},
	} {
		src := Source{Path: filepath.Join(dir, c.path), Shown: filepath.Join(dir, c.path)}
		if c.fence != "" {
			src.Fence = filepath.Join(dir, c.fence)
		}
		o, _ := begin(t, Settings{Project: filepath.Join(dir, "outer/app"), Home: filepath.Join(dir, "home")})
		roots, _ := o.Roots(Choices{Sources: []Source{src}})
		if root := roots[0]; !errors.Is(root.Err, c.err) || (root.policy.chosenAnchor(root.Real) != "") != c.joins {
			t.Errorf("%s: error %v, allowlist %v", name, root.Err, root.policy.places)
		}
	}
}

func TestUnknownPlacesAreNoTops(t *testing.T) {
	dir, extras := fstest.Dir(t), fstest.Tree(t, "gone -> missing")
	o, _ := begin(t, Settings{})
	roots, ignored := o.Roots(Choices{Sources: []Source{{Path: dir, Shown: dir}}, Extras: []string{filepath.Join(extras, "gone")}})
	tops, _ := roots[0].policy.tops.Holding(dir)
	homes, _ := roots[0].policy.homes.Holding(dir)
	if len(tops)+len(homes)+len(ignored) > 0 {
		t.Errorf("tops %v, homes %v, ignored %v", tops, homes, ignored)
	}
}

// Each root is chosen first. Then the entry is removed, and the others are made.
func TestFenceAfterAChange(t *testing.T) {
	for name, c := range map[string]struct {
		root, removed string
		made          []string
		typed, gated  bool
	}{
		"a late clone":               {"clone/skills", "", []string{"clone/.git/", "clone/skills -> ../private"}, true, false},
		"a late submodule":           {"outer/late/skills", "", []string{"outer/late/.git/", "outer/late/skills -> ../private", "outer/private/"}, true, false},
		"a fence becomes a link":     {"outer/sub/skills", "outer/sub", []string{"outer/sub -> ../private"}, true, false},
		"a checkout hides its .git":  {"outer/skills", "outer/.git", []string{"outer/skills -> ../private"}, true, false},
		"the project becomes a link": {"app/skills", "app", []string{"app -> private"}, false, false},
		"a link enters the project":  {"mine", "", []string{"mine -> app/skills"}, true, true},
	} {
		dir := fstest.Tree(t, "private/skills/", "outer/.git/", "outer/sub/.git/", "app/.git/", "app/skills/")
		project := filepath.Join(dir, "app")
		src := Source{Path: filepath.Join(dir, c.root), Fence: project, Scope: "user", Typed: c.typed}
		if c.typed {
			src.Fence, _ = FenceOf(src.Path, project, dir)
		}
		if c.removed != "" {
			fstest.Must(t, os.RemoveAll(filepath.Join(dir, c.removed)))
		}
		fstest.Build(t, dir, c.made...)
		o, _ := begin(t, Settings{Project: project, Home: dir})
		if roots, _ := o.Roots(Choices{Sources: []Source{src}, GateProject: true}); len(roots[0].policy.places) > 0 && !c.gated || roots[0].Gated() != c.gated {
			t.Errorf("%s: allowlist %v, gated %v", name, roots[0].policy.places, roots[0].Gated())
		}
	}
}

func TestFenceOf(t *testing.T) {
	dir := fstest.Tree(t, "plain/sub/l -> ../../other", "other/",
		"outer/.git/kept/.git/", "outer/.git/kept/l -> .", "outer/kept -> .git/kept", "outer/c -> vendor/clone", "outer/vendor/clone/.git/",
		"outer/vendor/clone/up -> ../..", "outer/vendor/clone/side -> ../second", "outer/vendor/second/.git/")
	for path, want := range map[string]string{
		"other": "", "plain/sub": "plain/sub", "plain/sub/l": "plain", "outer/kept/l": "outer",
		"outer/c": "outer", "outer/c/skills": "outer/vendor/clone", "outer/c/up": "outer/vendor/clone", "outer/c/side": "outer/vendor/clone",
	} {
		if want != "" {
			want = filepath.Join(dir, want)
		}
		if got, _ := FenceOf(filepath.Join(dir, path), filepath.Join(dir, "plain"), dir); got != want {
			t.Errorf("%s is fenced by %q, want %q", path, got, want)
		}
	}
	if fence, inProject := FenceOf(filepath.Join(dir, "other"), "", dir); fence != "" || inProject {
		t.Errorf("with no project: %q, %v", fence, inProject)
	}
}

func TestARootBeneathAFileSaysWhy(t *testing.T) {
	dir := fstest.Tree(t, "file=text", "link -> file/skills")
	for name, code := range map[string]problem.Code{"file": problem.Unreadable, "file/skills": problem.Unreadable, "link": problem.Dangling} {
		path := filepath.Join(dir, name)
		o, _ := begin(t, Settings{})
		roots, _ := o.Roots(Choices{Sources: []Source{{Path: path, Shown: path}}})
		if got := roots[0].Explain(roots[0].Route, roots[0].Err); !got.Has(code) {
			t.Errorf("%s: got %v, want %s", name, got, code)
		}
	}
}

func TestOneFolderKeepsWhatEachWayGivesIt(t *testing.T) {
	p := newPolicy("")
	p.addPlace("dir", place{root: true, named: true, extra: true, collection: true})
	p.addPlace("dir", place{})
	if at := p.places["dir"]; !at.root || !at.named || !at.extra || !at.collection {
		t.Errorf("got %+v", at)
	}
}

func TestIgnoredExtraDirectories(t *testing.T) {
	w := &world{T: t, dir: fstest.Tree(t, "p/out -> ../out", "p/ok -> ../ok", "out/", "ok/", "home/wide -> .", "file=", "fine/")}
	w.choose("extra p/out; extra p/ok; approve ok; extra home/wide; extra file; extra fine; extra missing")
	o, _ := begin(t, w.settings)
	_, ignored := o.Roots(w.choices)
	var got []string
	for _, e := range ignored {
		got = append(got, e.Path)
	}
	if want := []string{w.abs("p/out"), w.abs("home/wide"), w.abs("file")}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestInProject(t *testing.T) {
	dir := fstest.Tree(t, "p/l -> ../out", "out/")
	if _, inProject := FenceOf(filepath.Join(dir, "p/l"), filepath.Join(dir, "p"), dir); !inProject {
		t.Error("a route through the project's link does not touch the project")
	}
}

func TestProjectIsGatedWithoutARootOfItsOwn(t *testing.T) {
	w := &world{T: t, dir: fstest.Tree(t, "p/A.md=")}
	w.choose("gate")
	w.choices.Sources = nil
	if got := w.word(w.ask("instruction p/A.md")); got != "approve p" {
		t.Error(got)
	}
}
