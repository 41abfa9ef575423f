package archive_test

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/beneath/beneath/archive"
	"github.com/beneath/beneath/internal/escape"
	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/securefs"
)

// checkLinks fails on a link that leads out of root, or would if its missing folders were made,
// and on a file that came from outside. It shares no code with the extractor.
func (s site) checkLinks() {
	s.t.Helper()
	_ = filepath.WalkDir(s.dir, func(path string, d fs.DirEntry, _ error) error { // an ordinary user may be shut out of a folder
		if d.Type().IsRegular() {
			if content, _ := os.ReadFile(path); string(content) == fstest.Secret {
				s.t.Errorf("%s is an outside file", path)
			}
		} else if d.Type() == fs.ModeSymlink && s.leadsOut(path[len(s.dir)+1:]) || d.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
			s.t.Errorf("%s is special, or leads outside", path)
		}
		return nil
	})
}

func (s site) leadsOut(name string) bool {
	var at []string
	for todo, links := strings.Split(filepath.ToSlash(name), "/"), 0; len(todo) > 0 && links < 200; {
		part := todo[0]
		switch todo = todo[1:]; {
		case part == ".." && len(at) == 0:
			return true
		case part == "..":
			at = at[:len(at)-1]
		case part != "" && part != ".":
			target, err := os.Readlink(filepath.Join(s.dir, filepath.Join(at...), part))
			if err != nil {
				at = append(at, part)
			} else if links++; strings.HasPrefix(target, "/") {
				return true
			} else {
				todo = append(strings.Split(filepath.ToSlash(target), "/"), todo...)
			}
		}
	}
	return false
}

// decodeEntries makes every byte string some archive. Few words are used, so that entries meet.
// The outside is only one step away, so a fault stays in the test's own directory.
func decodeEntries(data []byte, top string) (entries []string) {
	next := func(n int) int {
		if len(data) == 0 {
			return 0
		}
		b := data[0]
		data = data[1:]
		return int(b) % n
	}
	names := []string{"a", "b", "c", "a", "b", "c", ".", ".."}
	targets := []string{"a", "b", "c", "..", "..", ".", "out", "secret", "f"}
	path := func(words []string, most int) string {
		parts := make([]string, 1+next(most))
		for i := range parts {
			parts[i] = words[next(len(words))]
		}
		if next(32) == 31 {
			return filepath.ToSlash(top) + "/" + strings.Join(parts, "/")
		}
		return strings.Join(parts, "/")
	}
	for len(data) > 0 && len(entries) < 24 {
		kind, name := next(8), path(names, 3)
		switch kind {
		case 0, 1:
			entries = append(entries, name+"/")
		case 2:
			entries = append(entries, name+"=x")
		case 3:
			entries = append(entries, name+" => "+path(targets, 3))
		default:
			entries = append(entries, name+" -> "+path(targets, 4))
		}
	}
	return entries
}

// tryArchive extracts on both back ends, which must agree.
func tryArchive(t *testing.T, flags byte, data []byte, raw bool) {
	opts := archive.Options{SkipUnsafe: flags&1 != 0, RootFS: flags&14 == 14 && !raw, MaxSize: 1 << 20, MaxEntries: 1000}
	var results [2]string
	for i, backend := range [][]securefs.Option{nil, {securefs.Portable()}} {
		s, packed := newSite(t, backend), data
		if entries := decodeEntries(data, s.top); !raw {
			var err error
			if packed, err = escape.MakeZip(entries...); err != nil || flags&16 == 0 {
				packed = tarOf(t, entries...)
			}
			if t.Log(strings.Join(entries, " ; ")); strings.Contains(fmt.Sprint(entries), filepath.ToSlash(s.top)) {
				i = -1 // the two sites have other paths
			}
		}
		summary, err := s.extract(t.Context(), packed, opts)
		if _ = filepath.WalkDir(s.dir, func(path string, d fs.DirEntry, _ error) error {
			if d.IsDir() {
				return os.Chmod(path, 0o700)
			}
			return nil
		}); !opts.RootFS {
			s.checkLinks()
		}
		if i >= 0 && !raw {
			results[i] = fmt.Sprint(s.tree(), summary.Entries, len(summary.Skipped), err == nil)
		}
	}
	if results[0] != results[1] {
		t.Errorf("the back ends differ:\n%s\n%s", results[0], results[1])
	}
}

func TestRandomArchives(t *testing.T) {
	random := rand.New(rand.NewPCG(14, 0))
	for i := range fstest.Rounds(4000) {
		data := make([]byte, 10+random.IntN(100))
		for i := range data {
			data[i] = byte(random.Uint32())
		}
		t.Run(fmt.Sprint(i), func(t *testing.T) { tryArchive(t, byte(i), data, false) })
	}
}

// FuzzExtract holds, whatever the entries, that nothing outside changes and no outward link remains.
func FuzzExtract(f *testing.F) {
	for flags := range byte(32) {
		f.Add(flags, []byte{4, 0, 0, 0, 2, 1, 3, 6, 0, 4, 0, 1, 0, 0, 5, 0, 2, 1, 0, 2, 0, 3, 0, 2, 0, 0, 0, 0})
	}
	f.Fuzz(func(t *testing.T, flags byte, data []byte) { tryArchive(t, flags, data, false) })
}

// FuzzArchiveBytes holds the same for the bytes of a tar or zip.
func FuzzArchiveBytes(f *testing.F) {
	entries := []string{"d/", "d/f=x", "d/l -> ../d/f", "l -> ../out", "l/f=x", strings.Repeat("n", 101) + "=x"}
	for _, encode := range []func(...string) ([]byte, error){escape.MakeTar, escape.MakeZip} {
		data, err := encode(entries...)
		fstest.Must(f, err)
		f.Add(byte(1), data)
	}
	f.Fuzz(func(t *testing.T, flags byte, data []byte) { tryArchive(t, flags, data, true) })
}
