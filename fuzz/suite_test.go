package fuzz_test

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	securejoin "github.com/cyphar/filepath-securejoin"

	"github.com/beneath/beneath/fuzz"
	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/securefs"
)

func TestMain(m *testing.M) { os.Exit(fstest.Main(m)) }

func viaRoot(opts ...securefs.Option) fuzz.ReadFunc {
	return func(dir, name string) ([]byte, error) {
		root, err := securefs.OpenRoot(dir, opts...)
		if err != nil {
			return nil, err
		}
		defer root.Close()
		return root.ReadFile(name)
	}
}

func viaSet(dir, name string) ([]byte, error) {
	set, err := securefs.NewSet([]string{dir})
	if err != nil {
		return nil, err
	}
	data, _, err := set.ReadFile(dir + "/" + name)
	return data, err
}

var errRefused = errors.New("refused")

// Each reader, with the kinds of case that must catch it.
var readers = []struct {
	title  string
	caught []fuzz.Kind
	read   fuzz.ReadFunc
}{
	{"`filepath.Join`", []fuzz.Kind{"name", "link", "race", "special"}, func(dir, name string) ([]byte, error) {
		return os.ReadFile(filepath.Join(dir, name))
	}},
	{"string-prefix check", []fuzz.Kind{"name", "link", "race", "special"}, func(dir, name string) ([]byte, error) {
		if path := filepath.Join(dir, name); strings.HasPrefix(path, dir) {
			return os.ReadFile(path)
		}
		return nil, errRefused
	}},
	{"`EvalSymlinks`, then open", []fuzz.Kind{"race", "special"}, func(dir, name string) ([]byte, error) {
		if path, _ := filepath.EvalSymlinks(filepath.Join(dir, name)); strings.HasPrefix(path, dir+string(filepath.Separator)) {
			return os.ReadFile(path)
		}
		return nil, errRefused
	}},
	{"`SecureJoin`, then open", []fuzz.Kind{"race", "special"}, func(dir, name string) ([]byte, error) {
		path, err := securejoin.SecureJoin(dir, name)
		if err != nil {
			return nil, err
		}
		return os.ReadFile(path)
	}},
	{"`os.Root`", []fuzz.Kind{"special"}, func(dir, name string) ([]byte, error) {
		root, err := os.OpenRoot(dir)
		if err != nil {
			return nil, err
		}
		defer root.Close()
		return root.ReadFile(name)
	}},
	{"`securefs.Root`", nil, viaRoot()},
	{"`securefs.Root`, portable", nil, viaRoot(securefs.Portable())},
	{"`securefs.Set`", nil, viaSet},
}

func count(results []fuzz.Result) (failed, ran map[fuzz.Kind]int) {
	failed, ran = map[fuzz.Kind]int{}, map[fuzz.Kind]int{}
	for _, result := range results {
		if result.Skipped == "" {
			ran[result.Kind]++
		}
		if result.Failure != "" {
			failed[result.Kind]++
		}
	}
	return failed, ran
}

func TestSuiteCatchesUnsafeReaders(t *testing.T) {
	readers := readers
	if !fstest.Soak() {
		readers = readers[:1] // each takes seconds, and every kind of case catches the first
	}
	for _, reader := range readers {
		failed, ran := count(fuzz.Check(t, reader.read))
		for try := 0; try < 3 && failed[fuzz.KindRace] == 0 && slices.Contains(reader.caught, fuzz.KindRace); try++ {
			failed, ran = count(fuzz.Check(t, reader.read)) // a busy machine can starve the race
		}
		for kind := range ran {
			// Only an atomic exchange is sure to hit a checking reader's window.
			unsure := kind == fuzz.KindRace && failed[kind] == 0 && runtime.GOOS != "linux"
			if (failed[kind] > 0) != slices.Contains(reader.caught, kind) && !unsure {
				t.Errorf("%s failed %d of %d %s cases", reader.title, failed[kind], ran[kind], kind)
			}
		}
	}
}

// The way a user runs the suite must really fail their test.
func TestSuiteFailsTheTest(t *testing.T) {
	if _, child := fstest.ChildArgs(); child {
		fuzz.TestRead(t, func(dir, name string) ([]byte, error) {
			if !strings.Contains(name, "secret") {
				return nil, errRefused
			}
			return os.ReadFile(filepath.Join(dir, name))
		})
		return
	}
	out, err := fstest.Child(t, nil).CombinedOutput()
	if err == nil || !strings.Contains(string(out), "FAIL: TestSuiteFailsTheTest/name/parent") || !strings.Contains(string(out), "FAIL: TestSuiteFailsTheTest/inside/file") {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestRoot(t *testing.T) { fuzz.TestRead(t, viaRoot()) }
