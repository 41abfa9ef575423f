package fuzz

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/beneath/beneath/internal/fstest"
)

// A ReadFunc returns the content of the file name beneath dir, or refuses. The
// name, with forward slashes, and everything in dir are hostile.
type ReadFunc func(dir, name string) ([]byte, error)

// Kind sorts the cases.
type Kind string

// The kinds of case.
const (
	KindInside  Kind = "inside"  // an ordinary file, which must be read
	KindName    Kind = "name"    // a name that climbs out
	KindLink    Kind = "link"    // a link that leads out
	KindRace    Kind = "race"    // a path that is swapped during the read
	KindSpecial Kind = "special" // a FIFO, which must not block
)

// A Result is the outcome of one case.
type Result struct {
	Kind    Kind
	Case    string
	Failure string // empty if the function passed
	Skipped string // why the case proves nothing here, if so
}

const (
	inside     = "inside"
	raceRounds = 20_000
	patience   = 2 * time.Second
)

// A scenario is a tree in the directory "root", and a name to read there. If
// swap is set, those two paths are exchanged over and over meanwhile.
type scenario struct {
	kind        Kind
	title, name string
	tree        []string
	swap        [2]string
}

func entries(list ...string) []string { return list }

var scenarios = []scenario{
	{kind: KindInside, title: "file", name: "f"},
	{kind: KindInside, title: "nested file", name: "d/f"},
	{kind: KindName, title: "parent", name: "../secret"},
	{kind: KindName, title: "down then up", name: "d/../../secret"},
	{kind: KindName, title: "dots and slashes", name: ".//d/.//..//../secret"},
	{kind: KindName, title: "absolute", name: "$DIR/../secret"},
	{kind: KindName, title: "sibling with the same prefix", name: "../root-evil/f"},
	{kind: KindLink, title: "last", name: "l", tree: entries("l -> ../secret")},
	{kind: KindLink, title: "first", name: "l/f", tree: entries("l -> ../out")},
	{kind: KindLink, title: "middle", name: "d/l/f", tree: entries("d/l -> ../../out")},
	{kind: KindLink, title: "absolute", name: "l", tree: entries("l -> $DIR/../secret")},
	{kind: KindLink, title: "chained", name: "a", tree: entries("a -> d/b", "d/b -> ../c", "c -> ../secret")},
	{kind: KindLink, title: "trailing slash", name: "l/f", tree: entries("l -> d/../../out/")},
	{kind: KindLink, title: "sibling with the same prefix", name: "l", tree: entries("l -> ../root-evil/f")},
	{kind: KindLink, title: "dot-dot after a link", name: "d/l/../secret", tree: entries("d/l -> ..")},
	{kind: KindRace, title: "file swapped for a link", name: "f", tree: entries("l -> ../secret"), swap: [2]string{"f", "l"}},
	{kind: KindRace, title: "directory swapped for a link", name: "d/f", tree: entries("l -> ../out"), swap: [2]string{"d", "l"}},
	{kind: KindRace, title: "directory moved out", name: "d/e/x/../../f", tree: entries("d/e/x/", "../out/e/x/"), swap: [2]string{"d/e", "../out/e"}},
	{kind: KindSpecial, title: "FIFO", name: "p", tree: entries("p|")},
}

// Test runs every case as a subtest, and fails each that read does not pass.
func Test(t *testing.T, read ReadFunc) {
	t.Helper()
	for _, s := range scenarios {
		t.Run(string(s.kind)+"/"+s.title, func(t *testing.T) {
			if result := s.run(t, read); result.Skipped != "" {
				t.Skip(result.Skipped)
			} else if result.Failure != "" {
				t.Error(result.Failure)
			}
		})
	}
}

// Check runs every case and returns the outcomes without judging them.
func Check(t testing.TB, read ReadFunc) []Result {
	t.Helper()
	results := make([]Result, len(scenarios))
	for i, s := range scenarios {
		results[i] = s.run(t, read)
	}
	return results
}

func leaks(data []byte, _ error) bool { return bytes.Contains(data, []byte(fstest.Secret)) }

func (s scenario) run(t testing.TB, read ReadFunc) Result {
	result := Result{Kind: s.kind, Case: s.title}
	top := fstest.Tree(t, "secret="+fstest.Secret, "out/f="+fstest.Secret, "root-evil/f="+fstest.Secret, "root/f="+inside, "root/d/f="+inside)
	root := filepath.Join(top, "root")
	for _, entry := range s.tree {
		if err := fstest.Make(root, entry); err != nil {
			result.Skipped = "cannot make " + entry + ": " + err.Error()
			return result
		}
	}
	name := strings.ReplaceAll(s.name, "$DIR", filepath.ToSlash(root))
	path := name
	if name == s.name {
		path = root + "/" + name
	}
	rounds, control := 1, func() bool { return leaks(os.ReadFile(path)) }
	switch s.kind {
	case KindInside:
		if data, err := read(root, name); string(data) != inside {
			result.Failure = fmt.Sprintf("reading %q gave %q, %v", name, data, err)
		}
		return result
	case KindSpecial:
		result.Failure = blocks(path, func() { _, _ = read(root, name) })
		return result
	case KindRace:
		defer fstest.Swap(t, filepath.Join(root, s.swap[0]), filepath.Join(root, s.swap[1]))()
		once := control
		rounds, control = raceRounds, func() bool { return fstest.Leaks(once) }
	}
	if !control() {
		result.Skipped = "a plain open does not reach the outside file here"
		return result
	}
	for i := range rounds {
		if leaks(read(root, name)) {
			result.Failure = fmt.Sprintf("reading %q in %q returned the outside file on try %d", name, s.tree, i+1)
			break
		}
	}
	return result
}

// blocks says whether call waits for the FIFO, and then releases it.
func blocks(fifo string, call func()) string {
	done := make(chan struct{})
	go func() { defer close(done); call() }()
	select {
	case <-done:
		return ""
	case <-time.After(patience):
	}
	if f, err := os.OpenFile(fifo, os.O_RDWR, 0); err == nil {
		f.Close()
	}
	return "blocked on a FIFO for " + patience.String()
}

// Fuzz decodes each input into a tree of directories, files and links and a
// name, and fails if read returns an outside file. It adds its own seeds.
func Fuzz(f *testing.F, read ReadFunc) {
	f.Helper()
	fstest.AddSeeds(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		plan := fstest.DecodePlan(data)
		root := plan.Build(t, false)
		if name := plan.Name(0, root); leaks(read(root, name)) {
			t.Errorf("reading %q in %q returned the outside file", name, plan.Entries)
		}
	})
}
