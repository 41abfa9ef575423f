package files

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

	"github.com/beneath/beneath/internal/budget"
	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/securefs"
)

func TestMain(m *testing.M) { os.Exit(fstest.Main(m)) }

// begin starts an operation, and counts the calls of its file system.
func begin(ctx context.Context, t *testing.T, floor string) (*Op, *int) {
	calls := new(int)
	o, err := Begin(Intercept(ctx, func() { *calls++ }), &Settings{Limits: budget.Defaults(), Floor: floor})
	fstest.Must(t, err)
	t.Cleanup(o.End)
	return o, calls
}

func spot(dir, name string) Spot { return Spot{Anchor: dir, Path: filepath.Join(dir, name)} }

func wantIs(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func TestBadAnchorOpensNothing(t *testing.T) {
	dir := fstest.Tree(t, "f=")
	o, _ := begin(t.Context(), t, "")
	_, _, err := o.Open(Spot{Path: filepath.Join(dir, "f")})
	wantIs(t, err, securefs.ErrNotRegular)
	_, err = o.List(spot(dir+"/.", "."))
	wantIs(t, err, fs.ErrInvalid)
	_, err = Begin(t.Context(), &Settings{Floor: dir + "/."})
	wantIs(t, err, fs.ErrInvalid)
	if _, err = Begin(t.Context(), &Settings{FSOptions: []securefs.Option{securefs.MaxDepth(-1)}}); err == nil {
		t.Error("a bad option was taken")
	}
}

func TestAnchorsAreHeld(t *testing.T) {
	top := fstest.Dir(t)
	o, _ := begin(t.Context(), t, "")
	for i := range maxHeld + 1 {
		fstest.Build(t, top, fmt.Sprint(i, "/f=text"))
		_, err := o.List(spot(filepath.Join(top, fmt.Sprint(i)), "."))
		fstest.Must(t, err)
	}
	if len(o.disk.held) != maxHeld {
		t.Errorf("%d anchors are held", len(o.disk.held))
	}
	at := spot(filepath.Join(top, "0"), "f")
	if err := os.Rename(at.Anchor, at.Anchor+".moved"); err != nil {
		t.Skip("an open folder cannot be moved here:", err)
	}
	if data, _, err := o.Read(at, 4); string(data) != "text" {
		t.Errorf("the anchor was opened again: %v", err)
	}
}

func TestLookAtALinkBehindALink(t *testing.T) {
	dir := fstest.Tree(t, "out/f=", "out/l -> f", "in/d -> ../out")
	o, _ := begin(t.Context(), t, "")
	_, err := o.Disk.Look(filepath.Join(dir, "in/d/l"))
	wantIs(t, err, securefs.ErrSymlink)
	_, err = o.Disk.Look(filepath.Join(dir, "in/d/f"))
	wantIs(t, err, nil) // its open is what fails

	o.disk.opts = []securefs.Option{securefs.MaxDepth(-1)} // the folder cannot be opened at all
	_, err = o.Disk.Look(filepath.Join(dir, "out/l"))
	wantIs(t, err, nil)

	o, _ = begin(t.Context(), t, filepath.Join(dir, "in"))
	_, err = o.Disk.Look(filepath.Join(dir, "in/d/f"))
	wantIs(t, err, securefs.ErrSymlink)
}

func TestList(t *testing.T) {
	at := spot(fstest.Tree(t, "f="), ".")
	for before, want := range map[int]int{0: 1, keptEntries: 2} {
		o, calls := begin(t.Context(), t, "")
		fstest.Must(t, o.SpendEntries(before, false))
		for range 4 {
			if entries, err := o.List(at); len(entries) != 1 {
				t.Fatal(entries, err)
			}
		}
		if *calls != want {
			t.Errorf("after %d entries a folder was listed %d times, want %d", before, *calls, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	o, _ := begin(ctx, t, "")
	_, err := o.List(spot(at.Anchor, "missing"))
	wantIs(t, err, fs.ErrNotExist)
	cancel()
	_, err = o.List(at)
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
	o, _ := begin(t.Context(), t, "")
	_, _, err := o.Open(spot(dir, "d"))
	wantIs(t, err, securefs.ErrNotRegular)
	_, err = o.Stat(spot(dir, "f"), fs.ModeDir)
	wantIs(t, err, securefs.ErrNotRegular)
	at := spot(dir, "f")
	at.Host = &Host{Label: dir, FS: noStat{FS: memfs.MapFS{"f": {}}}}
	_, _, err = o.Open(at)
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
			at := spot(fstest.Tree(t, "f=text"), "f")
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			ctx, end := OneRequest(ctx, func(int64) error { return c.reserve(at.Path, cancel) })
			defer end()
			o, _ := begin(ctx, t, "")
			_, _, err := o.Read(at, c.limit)
			wantIs(t, err, c.want)
		})
	}
}

func TestSumNeedsPayment(t *testing.T) {
	o, _ := begin(t.Context(), t, "")
	var seen strings.Builder
	if _, err := o.Sum(spot(fstest.Tree(t, "f=text"), "f"), &seen); !errors.Is(err, securefs.ErrTooLarge) || seen.Len() > 0 {
		t.Errorf("read %q, with %v", seen.String(), err)
	}
}

// Otherwise each call within a request would get a budget of its own.
func TestRequestIsOneOperation(t *testing.T) {
	ctx, end := OneRequest(t.Context(), nil)
	defer end()
	settings := &Settings{Limits: budget.Defaults()}
	first, errFirst := Begin(ctx, settings)
	second, errSecond := Begin(ctx, settings)
	if err := errors.Join(errFirst, errSecond); err != nil || first != second {
		t.Errorf("got %p and %p, with %v", first, second, err)
	}
}
