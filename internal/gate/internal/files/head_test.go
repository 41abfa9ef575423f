package files

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/beneath/beneath/internal/budget"
	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/securefs"
)

func TestHeadIsKeptOnlyOnceSettled(t *testing.T) {
	of := HeadOf{Spot: spot(fstest.Tree(t, fstest.Skill(".")), "SKILL.md")}
	after := func(last *Op, start time.Time) (*Op, *Head, error) {
		o, _ := begin(t.Context(), t, "")
		o.Last, o.start = last.Heads, start
		h, err := o.Head(of)
		return o, h, err
	}
	later := time.Now().Add(time.Hour)
	o, young, err := after(new(Op), time.Now().Add(-time.Hour))
	if err != nil || young.Digest != "" {
		t.Fatalf("got %+v, %v; want a head with no digest", young, err)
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
	fstest.Must(t, os.Remove(of.Path))
	_, _, err = after(o, later)
	wantIs(t, err, fs.ErrNotExist)
}

func TestHeadsArePaidFor(t *testing.T) {
	padded := func(n int) string { return "---\ndescription: D.\nk: " + strings.Repeat("x", n) + "\n---\n" }
	dir := fstest.Tree(t, "empty=", "huge="+padded(100<<10), "large="+padded(30<<10))
	const allowance = 8 << 20
	head := func(name string, spent int) (h *Head, exhausted bool, err error) {
		o, _ := begin(t.Context(), t, "")
		_ = o.SpendFrontmatter(spent)
		h, err = o.Head(HeadOf{Spot: spot(dir, name), WithDigest: name != "empty"})
		_, lowered := o.FrontmatterLimit()
		return h, lowered != nil, err
	}
	if h, _, err := head("empty", 0); err != nil || h.Invalid == nil {
		t.Errorf("an empty file gave %+v, %v", h, err)
	}
	if h, exhausted, err := head("huge", allowance); err != nil || !errors.Is(h.Invalid, securefs.ErrTooLarge) || !exhausted {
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
	at := spot(dir, "SKILL.md")
	at.Host = &Host{Label: dir, FS: failingFS{os.DirFS(dir)}}
	o, _ := begin(t.Context(), t, "")
	_, err := o.Head(HeadOf{Spot: at})
	wantIs(t, err, syscall.EIO)
}
