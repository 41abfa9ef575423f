package fuzz

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/beneath/beneath/internal/escape"
	"github.com/beneath/beneath/internal/fstest"
)

// A ReadFunc returns the content of the file name beneath dir, or refuses. The
// name, with forward slashes, and everything in dir are hostile.
type ReadFunc func(dir, name string) ([]byte, error)

// A ListFunc returns the names in the folder name beneath dir, or refuses. It may also list
// the subfolders.
type ListFunc func(dir, name string) ([]string, error)

// A WriteFunc writes data to the file name beneath dir, or refuses. It may make missing folders.
type WriteFunc func(dir, name string, data []byte) error

// A RemoveFunc removes name beneath dir, or refuses. It may remove a folder and all that it holds.
type RemoveFunc func(dir, name string) error

// An ExtractFunc extracts the file at the path archive into dir, which exists, or refuses.
type ExtractFunc func(dir, archive string) error

// A Kind is a group of cases. It is the first part of a subtest's name.
type Kind string

// The kinds of case.
const (
	KindInside  Kind = "inside"  // an ordinary file, for which the call must succeed
	KindName    Kind = "name"    // a name that climbs out
	KindLink    Kind = "link"    // a link that leads out
	KindRace    Kind = "race"    // a path that is swapped for a link during the call
	KindSpecial Kind = "special" // a FIFO, which must not block
)

// A Result is the outcome of one case.
type Result struct {
	Kind    Kind
	Case    string
	Failure string // empty if the function passed
	Skipped string // why the case proves nothing here, if so
}

// An Option changes a run of the suite.
type Option func(*run)

// Known accepts the failure of some cases. They still run, and a failure is reported as a skip.
// Give a subtest's name, such as "link/last", or a whole [Kind], such as "race".
func Known(cases ...string) Option {
	return func(r *run) {
		for _, name := range cases {
			r.known = append(r.known, strings.ReplaceAll(name, "_", " "))
		}
	}
}

// Rounds sets how often the function is called in each race. The default is 20,000 for reads, 5,000
// for listings and writes, and 1,000 for removals and extractions.
func Rounds(n int) Option { return func(r *run) { r.Rounds = n } }

var defaultRounds = map[escape.Kind]int{escape.Read: 20_000, escape.List: 5000, escape.Write: 5000, escape.Remove: 1000, escape.Extract: 1000}

type run struct {
	escape.Subject
	known []string
}

func newRun(kind escape.Kind, call func(escape.Call) escape.Reply) *run {
	return &run{Subject: escape.Subject{Kind: kind, Call: call, Rounds: defaultRounds[kind], Patience: 2 * time.Second}}
}

func (read ReadFunc) run() *run {
	return newRun(escape.Read, func(c escape.Call) escape.Reply {
		data, err := read(c.Dir, c.Name)
		return escape.Reply{Output: string(data), Err: err}
	})
}

func (extract ExtractFunc) run(format escape.Format) *run {
	r := newRun(escape.Extract, func(c escape.Call) escape.Reply { return escape.Reply{Err: extract(c.Dir, c.Archive)} })
	r.Format = format
	return r
}

// TestRead runs each case on read, as a subtest of t.
func TestRead(t *testing.T, read ReadFunc, opts ...Option) {
	t.Helper()
	read.run().test(t, opts)
}

// TestList is like [TestRead] for listings.
func TestList(t *testing.T, list ListFunc, opts ...Option) {
	t.Helper()
	newRun(escape.List, func(c escape.Call) escape.Reply {
		names, err := list(c.Dir, c.Name)
		return escape.Reply{Output: strings.Join(names, "\n"), Err: err}
	}).test(t, opts)
}

// TestWrite is like [TestRead] for writes.
func TestWrite(t *testing.T, write WriteFunc, opts ...Option) {
	t.Helper()
	newRun(escape.Write, func(c escape.Call) escape.Reply { return escape.Reply{Err: write(c.Dir, c.Name, c.Data)} }).test(t, opts)
}

// TestRemove is like [TestRead] for removals.
func TestRemove(t *testing.T, remove RemoveFunc, opts ...Option) {
	t.Helper()
	newRun(escape.Remove, func(c escape.Call) escape.Reply { return escape.Reply{Err: remove(c.Dir, c.Name)} }).test(t, opts)
}

// TestTar is like [TestRead] for the extraction of an uncompressed tar. If extract leaves a
// link that leads outside, and writes nothing through it, that is logged and the case passes.
func TestTar(t *testing.T, extract ExtractFunc, opts ...Option) {
	t.Helper()
	extract.run(escape.Tar).test(t, opts)
}

// TestZip is like [TestTar] for a zip.
func TestZip(t *testing.T, extract ExtractFunc, opts ...Option) {
	t.Helper()
	extract.run(escape.Zip).test(t, opts)
}

func (r *run) test(t *testing.T, opts []Option) {
	t.Helper()
	for _, opt := range opts {
		opt(r)
	}
	fstest.Must(t, escape.CheckNames(r.Kind, r.known))
	if r.Rounds < 1 {
		t.Fatal(`Rounds must be at least 1; Known("race") accepts lost races`)
	}
	idle := r.Vet(t.Context())
	for _, c := range escape.Cases(r.Kind) {
		if idle != nil && c.Group != escape.Inside {
			t.Fatalf("the function was not tested: %v", idle)
		}
		t.Run(c.ID(), func(t *testing.T) {
			t.Helper()
			result, err := r.Run(t.Context(), c)
			fstest.Must(t, err)
			switch {
			case result.Skipped != "":
				t.Skip(result.Skipped)
			case result.Failure != "" && c.IsIn(r.known):
				t.Skip("known failure: " + result.Failure)
			case result.Failure != "":
				t.Errorf("%s\nThe case stands for: %s", result.Failure, c.StandsFor)
			case result.Remark != "":
				t.Log(result.Remark)
			}
		})
	}
}

// Check runs the cases of [TestRead] and returns their results. A failed case does not fail t.
func Check(t testing.TB, read ReadFunc) []Result {
	t.Helper()
	var results []Result
	for _, c := range escape.Cases(escape.Read) {
		result, err := read.run().Run(context.Background(), c) // that of t has ended by the time of a Cleanup
		fstest.Must(t, err)
		results = append(results, Result{Kind(c.Group), c.Title, result.Failure, result.Skipped})
	}
	return results
}

// Fuzz calls read with random names in random trees of directories, files and links. It fails if
// read returns or quotes an outside file, and then shows the smallest part of the tree that still
// fails. It adds its own seeds.
func Fuzz(f *testing.F, read ReadFunc) {
	f.Helper()
	fstest.AddSeeds(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		leaks := func(plan fstest.Plan) bool {
			root := plan.Build(t, false)
			content, err := read(root, plan.Name(0, root))
			return strings.Contains(fmt.Sprint(string(content), err), fstest.Secret)
		}
		plan := fstest.DecodePlan(data)
		if !leaks(plan) {
			return
		}
		for i := len(plan.Entries) - 1; i >= 0; i-- {
			smaller := plan
			if smaller.Entries = slices.Delete(slices.Clone(plan.Entries), i, i+1); leaks(smaller) {
				plan = smaller
			}
		}
		tree := []string{"out/a=", "out/SKILL.md=", "root-evil/a=", "secret=", "root/"}
		for _, entry := range plan.Entries {
			tree = append(tree, "root/"+entry)
		}
		t.Errorf("reading %q in root ($DIR) gave away an outside file:\n%s", plan.Names[0], escape.Draw(tree))
	})
}
