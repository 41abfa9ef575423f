package gate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	memfs "testing/fstest"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/securefs"
)

func within(dir, name string) location { return location{anchor: dir, path: filepath.Join(dir, name)} }

func wantIs(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func TestBadAnchorOpensNothing(t *testing.T) {
	dir := fstest.Tree(t, "f=")
	o, _ := begin(t, Settings{})
	_, _, err := o.open(location{path: filepath.Join(dir, "f")}, 1<<20)
	wantIs(t, err, securefs.ErrNotRegular)
	_, err = o.list(within(dir+"/.", "."))
	wantIs(t, err, fs.ErrInvalid)
	_, err = Begin(t.Context(), Settings{Floor: dir + "/."})
	wantIs(t, err, fs.ErrInvalid)
	if _, err = Begin(t.Context(), Settings{FSOptions: []securefs.Option{securefs.MaxDepth(-1)}}); err == nil {
		t.Error("a bad option was taken")
	}
}

func TestAnchorsAreHeld(t *testing.T) {
	top := fstest.Dir(t)
	o, _ := begin(t, Settings{})
	for i := range maxHeld + 1 {
		fstest.Build(t, top, fmt.Sprint(i, "/f=text"))
		_, err := o.list(within(filepath.Join(top, fmt.Sprint(i)), "."))
		fstest.Must(t, err)
	}
	if len(o.disk.held) != maxHeld {
		t.Errorf("%d anchors are held", len(o.disk.held))
	}
	at := within(filepath.Join(top, "0"), "f")
	if err := os.Rename(at.anchor, at.anchor+".moved"); err != nil {
		t.Skip("an open folder cannot be moved here:", err)
	}
	if data, _, err := o.read(at, 4); string(data) != "text" {
		t.Errorf("the anchor was opened again: %v", err)
	}
}

func TestLookAtALinkBehindALink(t *testing.T) {
	dir := fstest.Tree(t, "out/f=", "out/l -> f", "in/d -> ../out")
	o, _ := begin(t, Settings{})
	_, err := o.Look(filepath.Join(dir, "in/d/l"))
	wantIs(t, err, securefs.ErrSymlink)
	_, err = o.Look(filepath.Join(dir, "in/d/f"))
	wantIs(t, err, nil) // its open is what fails

	o.disk.opts = []securefs.Option{securefs.MaxDepth(-1)} // the folder cannot be opened at all
	_, err = o.Look(filepath.Join(dir, "out/l"))
	wantIs(t, err, nil)

	o, _ = begin(t, Settings{Floor: filepath.Join(dir, "in")})
	_, err = o.Look(filepath.Join(dir, "in/d/f"))
	wantIs(t, err, securefs.ErrSymlink)
}

func TestList(t *testing.T) {
	at := within(fstest.Tree(t, "f="), ".")
	for before, want := range map[int]int{0: 1, keptEntries: 2} {
		o, calls := begin(t, Settings{})
		o.entries = before
		for range 4 {
			if entries, err := o.list(at); len(entries) != 1 {
				t.Fatal(entries, err)
			}
		}
		if *calls != want {
			t.Errorf("after %d entries a folder was listed %d times, want %d", before, *calls, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	o, _ := begin(t, Settings{})
	o.ctx = ctx
	_, err := o.list(within(at.anchor, "missing"))
	wantIs(t, err, fs.ErrNotExist)
	cancel()
	_, err = o.list(at)
	wantIs(t, err, context.Canceled)
}

// noStat is a file system whose open files cannot be described.
type noStat struct {
	fs.FS
	fs.File
}

func (n noStat) Open(name string) (f fs.File, err error) {
	n.File, err = n.FS.Open(name)
	return n, err
}

func (noStat) Stat() (fs.FileInfo, error) { return nil, fs.ErrPermission }

func TestTypeIsCheckedOnTheDescriptor(t *testing.T) {
	dir := fstest.Tree(t, "d/", "f=")
	o, _ := begin(t, Settings{})
	_, _, err := o.open(within(dir, "d"), 1<<20)
	wantIs(t, err, securefs.ErrNotRegular)
	_, err = o.stat(within(dir, "f"), fs.ModeDir)
	wantIs(t, err, securefs.ErrNotRegular)
	at := within(dir, "f")
	at.host = &host{label: dir, fs: noStat{FS: memfs.MapFS{"f": {}}}}
	_, _, err = o.open(at, 1<<20)
	wantIs(t, err, fs.ErrPermission)
}

func TestRead(t *testing.T) {
	for name, c := range map[string]struct {
		limit   int64
		reserve func(path string, cancel func()) error
		want    error
	}{
		"too large": {3, func(string, func()) error { return errors.New("memory was reserved") }, securefs.ErrTooLarge},
		"no memory": {4, func(string, func()) error { return io.ErrShortBuffer }, io.ErrShortBuffer},
		"growing":   {4, func(path string, _ func()) error { return os.Truncate(path, 5) }, securefs.ErrTooLarge},
		"cancelled": {4, func(_ string, cancel func()) error { cancel(); return nil }, context.Canceled},
	} {
		t.Run(name, func(t *testing.T) {
			at := within(fstest.Tree(t, "f=text"), "f")
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			o, _ := begin(t, Settings{Reserve: func(int64) error { return c.reserve(at.path, cancel) }})
			o.ctx = ctx
			_, _, err := o.read(at, c.limit)
			wantIs(t, err, c.want)
		})
	}
}

func TestSumNeedsPayment(t *testing.T) {
	o, _ := begin(t, Settings{})
	var seen strings.Builder
	if _, err := o.sum(within(fstest.Tree(t, "f=text"), "f"), &seen); !errors.Is(err, securefs.ErrTooLarge) || seen.Len() > 0 {
		t.Errorf("read %q, with %v", seen.String(), err)
	}
}
