package gate

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/securefs"
)

func TestFollowAndEnter(t *testing.T) {
	root := Folder(fstest.Tree(t, "f="))
	o, _ := begin(t, Settings{})
	if route, err := o.Follow(root, root.Step("f", 0), "."); err != nil || !route.Kind.IsRegular() {
		t.Errorf("a dot changed the route to %+v, %v", route, err)
	}
	if _, err := o.Follow(root, root.Route, "missing/../f"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("past a missing name: %v", err)
	}
	entries, err := os.ReadDir(root.Real)
	fstest.Must(t, err)
	o, calls := begin(t, Settings{})
	if _, err := o.Enter(root, root.Route, entries[0]); err != nil || *calls > 0 {
		t.Errorf("a plain entry took %d calls: %v", *calls, err)
	}
}

func TestFind(t *testing.T) {
	dir := fstest.Tree(t, "in/pipe|", "in/gone -> ../missing", "in/loop -> ../loop", "loop -> loop", "in/out -> ../out", "out/", "in/f=")
	root := Folder(filepath.Join(dir, "in"))
	o, _ := begin(t, Settings{})
	view := o.ViewFolder(root, root.Route)
	for name, want := range map[string]error{"pipe": securefs.ErrNotRegular, "gone": fs.ErrNotExist, "loop": syscall.ELOOP, "f/x": syscall.ENOTDIR} {
		if _, err := view.Find(name, nil); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
	if _, err := view.Find("out/missing", nil); !problem.As(err).Has(problem.Outside) {
		t.Errorf("a name that is missing outside: %v", err)
	}
	root.policy.Approvals = NewApprovals(nil, []Pin{{Dir: root.Real, Files: []File{{Path: "f"}}}})
	if _, err := view.Find("f/x", nil); !errors.Is(err, syscall.ENOTDIR) {
		t.Errorf("a name beneath a pinned file: %v", err)
	}
	if _, err := view.Find("missing", nil); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a name that is missing under a pin: %v", err)
	}
}

func TestOpenAndStat(t *testing.T) {
	root := Folder(fstest.Tree(t, "f=text"))
	o, calls := begin(t, Settings{})
	o.ResourceSize = 1
	it, err := o.Inspect(root, root.Step("f", 0))
	fstest.Must(t, err)
	f, _, err := o.Open(it) // a file under no pin is streamed, at any size
	fstest.Must(t, err)
	fstest.Must(t, f.Close())

	if *calls = 0; o.Equals(it, File{Size: 1}) || *calls != 1 {
		t.Errorf("a resized file was taken, or took %d calls", *calls)
	}
	it, err = o.Inspect(root, root.Step("missing", 0))
	if err != nil || o.Equals(it, File{}) {
		t.Errorf("a missing file equals its pin, or %v", err)
	}
}

func TestSkillWithALinkedFile(t *testing.T) {
	root := Folder(fstest.Tree(t, "a/SKILL.md -> ../b/SKILL.md", fstest.Skill("b")))
	o, _ := begin(t, Settings{})
	entry := root.Step("a", fs.ModeDir)
	s, err := o.Skill(root, entry, SkillFile, o.tryOpen)
	if err != nil || s.Folder() != entry.Real || s.Pinned {
		t.Errorf("got %+v, %v; want its own folder, and no pin", s, err)
	}
}

func (o *Op) tryOpen(it Item) error {
	_, _, err := o.ReadAll(it, o.SkillSize)
	return err
}
