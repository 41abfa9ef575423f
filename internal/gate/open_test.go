package gate

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/beneath/beneath/internal/budget"
	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/securefs"
	"github.com/beneath/beneath/trust"
)

func TestBadOption(t *testing.T) {
	if _, err := Begin(t.Context(), &Settings{FSOptions: []securefs.Option{securefs.MaxDepth(-1)}}); err == nil {
		t.Error("it was taken")
	}
}

func TestFollowAndEnter(t *testing.T) {
	root := Folder(fstest.Tree(t, "f="))
	o, _ := begin(t)
	if route, err := o.Follow(root, root.Step("f", 0), "."); err != nil || !route.Kind.IsRegular() {
		t.Errorf("a dot changed the route to %+v, %v", route, err)
	}
	if _, err := o.Follow(root, root.Route, "missing/../f"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("past a missing name: %v", err)
	}
	entries, err := os.ReadDir(root.Real)
	fstest.Must(t, err)
	o, calls := begin(t)
	if _, err := o.Enter(root, root.Route, entries[0]); err != nil || *calls > 0 {
		t.Errorf("a plain entry took %d calls: %v", *calls, err)
	}
}

func TestFind(t *testing.T) {
	dir := fstest.Tree(t, "in/pipe|", "in/gone -> ../missing", "in/loop -> ../loop", "loop -> loop", "in/out -> ../out", "out/", "in/f=")
	root := Folder(filepath.Join(dir, "in"))
	o, _ := begin(t)
	view := o.View(Skill{Root: root, Entry: root.Route})
	for name, want := range map[string]error{"pipe": securefs.ErrNotRegular, "gone": fs.ErrNotExist, "loop": syscall.ELOOP, "f/x": syscall.ENOTDIR} {
		if _, err := view.Find(name); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
	if _, err := view.Find("out/missing"); !problem.As(err).Has(problem.Outside) {
		t.Errorf("a name that is missing outside: %v", err)
	}
	root.policy.pins.byDir = map[string][]trust.Entry{root.Real: {{Dir: root.Real, Pin: &trust.Manifest{Files: []trust.File{{Path: "f"}}}}}}
	root.policy.pins.index.Add(root.Real)
	if _, err := view.Find("f/x"); !errors.Is(err, syscall.ENOTDIR) {
		t.Errorf("a name beneath a pinned file: %v", err)
	}
	if _, err := view.Find("missing"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a name that is missing under a pin: %v", err)
	}
}

func TestOpenAndStat(t *testing.T) {
	root := Folder(fstest.Tree(t, "f=text"))
	o, calls := begin(t)
	o.ResourceSize = 1
	it, err := o.Inspect(root, root.Step("f", 0))
	fstest.Must(t, err)
	f, _, err := o.Open(it) // a file under no pin is streamed, at any size
	fstest.Must(t, err)
	fstest.Must(t, f.Close())

	if *calls = 0; o.Equals(it, trust.File{Size: 1}) || *calls != 1 {
		t.Errorf("a resized file was taken, or took %d calls", *calls)
	}
	it, err = o.Inspect(root, root.Step("missing", 0))
	if err != nil || o.Equals(it, trust.File{}) {
		t.Errorf("a missing file equals its pin, or %v", err)
	}
}

func TestHostIsNoCheckout(t *testing.T) {
	dir := fstest.Tree(t, ".git/", ".env=")
	o, _ := begin(t)
	roots, _ := o.Roots(Choices{Sources: []Source{{Shown: dir, FS: os.DirFS(dir)}}})
	if _, err := o.View(Skill{Root: roots[0], Entry: roots[0].Route}).Find(".env"); err != nil {
		t.Errorf("its label was taken for a path: %v", err)
	}
}

func TestSkillWithALinkedFile(t *testing.T) {
	root := Folder(fstest.Tree(t, "a/SKILL.md -> ../b/SKILL.md", fstest.Skill("b")))
	o, _ := begin(t)
	entry := root.Step("a", fs.ModeDir)
	s, err := o.Skill(root, entry, SkillFile)
	if err != nil || s.Folder() != entry.Real || s.Head.Digest != "" {
		t.Errorf("got %+v, %v; want its own folder, and no digest", s, err)
	}
}

func TestServers(t *testing.T) {
	root := Project(fstest.Tree(t, `good={"s": {"command": "x"}}`, "broken={", `other={"key": 1}`, "empty={}",
		"to-broken -> broken", "to-other -> other", "to-empty -> empty"))
	const allowance = 64 << 20
	for _, c := range []struct {
		name  string
		spent int
		want  string // the start of the error
	}{
		{"to-broken", 0, "invalid JSON"}, {"to-other", 0, errNoServer.Error()}, {"to-empty", 0, ""},
		{"good", allowance, budget.New(budget.Limits{}).SpendSettings(2 * allowance).Error()}, {"broken", allowance, ""},
	} {
		o, _ := begin(t)
		fstest.Must(t, o.SpendSettings(c.spent))
		route, err := o.Follow(root, root.Route, c.name)
		fstest.Must(t, err)
		file, err := o.Servers(root, route)
		if len(file.Servers) > 0 || (err == nil) != (c.want == "") || err != nil && !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%s: got %+v, %v; want %q", c.name, file, err, c.want)
		}
	}
}
