package unpack

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/beneath/beneath/archive"
	"github.com/beneath/beneath/internal/escape"
	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/securefs"
)

func TestMain(m *testing.M) { os.Exit(fstest.Main(m)) }

// bzip2 1.0.8 packed a tar of one file "f" that holds "one".
func TestBzip2(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	_, err := Extract(t.Context(), "testdata/one.tar.bz2", dir, archive.Options{})
	if got, _ := os.ReadFile(filepath.Join(dir, "f")); string(got) != "one" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestStreamsAndPadding(t *testing.T) {
	bz, err := os.ReadFile("testdata/one.tar.bz2")
	fstest.Must(t, err)
	plain, errTar := escape.MakeTar("f=one")
	zipped, errZip := escape.MakeZip("f=one")
	fstest.Must(t, errors.Join(errTar, errZip))
	var gz bytes.Buffer
	for _, part := range [][]byte{plain[:100], nil, plain[100:]} {
		w := gzip.NewWriter(&gz)
		_, err := w.Write(part)
		fstest.Must(t, errors.Join(err, w.Close()))
	}
	for i, parts := range [][][]byte{{bz, make([]byte, 512)}, {gz.Bytes()}, {gz.Bytes(), make([]byte, 5)}, {[]byte("#!/bin/sh\n"), zipped}} {
		top := fstest.Tree(t, "a="+string(slices.Concat(parts...)))
		_, err := Extract(t.Context(), top+"/a", top+"/new", archive.Options{})
		if got, _ := os.ReadFile(top + "/new/f"); string(got) != "one" {
			t.Errorf("%d: got %q, %v", i, got, err)
		}
	}
}

func TestLookAheadRefusesBeforeTheLimitIsReached(t *testing.T) {
	data, err := escape.MakeTar(slices.Repeat([]string{"f="}, 101)...)
	fstest.Must(t, err)
	s := &source{format: formatTar, whole: io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))}
	var refused error
	opts := s.withLookAhead(t.Context(), archive.Options{MaxEntries: 100}, func(err error) { refused = err })
	opts.Progress(archive.Summary{Entries: 2})
	if !errors.Is(refused, archive.ErrMaxEntries) {
		t.Errorf("got %v", refused)
	}
}

func TestCancelEndsTheWaitForAPipe(t *testing.T) {
	silent, w := io.Pipe()
	defer func() { fstest.Must(t, w.Close()) }()
	ctx, cancel := context.WithCancel(t.Context())
	r := cancellable(ctx, silent)
	cancel()
	if _, err := r.Read(make([]byte, 1)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestNewFolderIsWholeOrAbsent(t *testing.T) {
	failure := errors.New("failed")
	for _, want := range []error{failure, nil} {
		top := t.TempDir()
		dir := filepath.Join(top, "new")
		err := into(dir, nil, func(root *securefs.Root, _ bool) error {
			fstest.Must(t, errors.Join(root.MkdirAll("shut/in", 0o700), root.Chmod("shut", 0o500), root.Chmod(".", 0o500)))
			if _, err := os.Lstat(dir); err == nil {
				t.Error("the folder is there before it is whole")
			}
			return want
		})
		left, _ := os.ReadDir(top)
		if !errors.Is(err, want) || want != nil && len(left) > 0 || want == nil && (len(left) != 1 || left[0].Name() != "new") {
			t.Errorf("got %v and %v", err, left)
		}
		if want == nil {
			fstest.Must(t, errors.Join(os.Chmod(dir, 0o700), os.Chmod(dir+"/shut", 0o700)))
		}
	}
}

func TestFolderThatAppearsMeanwhileIsKept(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	err := into(dir, nil, func(*securefs.Root, bool) error { return escape.Make(dir, "theirs=") })
	if _, missing := os.Stat(filepath.Join(dir, "theirs")); !errors.Is(err, fs.ErrExist) || missing != nil {
		t.Errorf("got %v, %v", err, missing)
	}
}
