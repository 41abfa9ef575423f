package scan

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/beneath/beneath/internal/budget"
	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/securefs"
)

func TestMain(m *testing.M) { os.Exit(fstest.Main(m)) }

func begin(t *testing.T) *Op {
	o, err := Begin(t.Context(), gate.Settings{Limits: budget.Defaults()})
	fstest.Must(t, err)
	t.Cleanup(o.End)
	return o
}

func TestHeadIsKeptOnlyOnceSettled(t *testing.T) {
	root := gate.Folder(fstest.Tree(t, fstest.Skill(".")))
	after := func(last *Op, start time.Time) (*Op, *Head, error) {
		o := begin(t)
		o.last, o.start = last.heads, start
		s, err := o.Skill(root, root.Route, gate.SkillFile)
		return o, s.Head, err
	}
	later := time.Now().Add(time.Hour)
	o, young, err := after(new(Op), time.Now().Add(-time.Hour))
	if err != nil {
		t.Fatalf("got %+v, %v", young, err)
	}
	if !young.Stamp.Settled(later) {
		t.Skip("this platform has no change time")
	}
	o, settled, _ := after(o, later)
	if settled == young {
		t.Error("a file that could change unseen was not read again")
	}
	o, again, _ := after(o, later)
	if again != settled {
		t.Error("an unchanged file was read again")
	}
	fstest.Must(t, os.Remove(filepath.Join(root.Real, gate.SkillFile)))
	_, _, err = after(o, later)
	if !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestHeadsArePaidFor(t *testing.T) {
	padded := func(n int) string { return "---\ndescription: D.\nk: " + strings.Repeat("x", n) + "\n---\n" }
	dir := fstest.Tree(t, "empty=", "huge="+padded(100<<10), "large="+padded(30<<10))
	const allowance = 8 << 20
	head := func(name string, spent int) (h *Head, exhausted bool, err error) {
		o := begin(t)
		_ = o.SpendFrontmatter(spent)
		raw, err := os.ReadFile(filepath.Join(dir, name))
		fstest.Must(t, err)
		h = new(Head)
		err = o.parse(h, raw, true)
		_, lowered := o.FrontmatterLimit()
		return h, lowered != nil, err
	}
	if h, _, err := head("empty", 0); err != nil || h.invalid == nil {
		t.Errorf("an empty file gave %+v, %v", h, err)
	}
	if h, exhausted, err := head("huge", allowance); err != nil || !errors.Is(h.invalid, securefs.ErrTooLarge) || !exhausted {
		t.Errorf("an invalid file must keep its own fault and be paid for: %+v, %v, %v", h, exhausted, err)
	}
	for _, spent := range []int{allowance, 2 * allowance} {
		if h, _, err := head("large", spent); !errors.Is(err, budget.ErrSpent) || h.Doc != nil {
			t.Errorf("with %d spent: %v, or the frontmatter was kept", spent, err)
		}
	}
}

// failingFS has files that fail after their last byte.
type failingFS struct{ fs.FS }

type failingFile struct{ fs.File }

func (f failingFS) Open(name string) (fs.File, error) {
	file, err := f.FS.Open(name)
	return failingFile{file}, err
}

func (f failingFile) Read(p []byte) (int, error) {
	n, err := f.File.Read(p)
	if err != nil {
		err = syscall.EIO
	}
	return n, err
}

func TestHeadOfAFileThatFailsIsNotParsed(t *testing.T) {
	dir := fstest.Tree(t, fstest.Skill("."))
	o := begin(t)
	roots, _ := o.Roots(gate.Choices{Sources: []gate.Source{{Shown: dir, FS: failingFS{os.DirFS(dir)}}}})
	_, err := o.Skill(roots[0], roots[0].Route, gate.SkillFile)
	if !errors.Is(err, syscall.EIO) {
		t.Errorf("got %v", err)
	}
}
