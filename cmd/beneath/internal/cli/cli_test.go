//go:build !wasip1

// testscript does not compile for wasip1, which cannot start a process.

package cli

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/beneath/beneath/internal/escape"
	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/sandbox"
)

// isolated runs the tests, but not the command, through fstest.Main.
type isolated struct{ *testing.M }

func (m isolated) Run() int { return fstest.Main(m.M) }

// quickExit keeps the race detector from waiting a second at the end of each command.
const quickExit = "GORACE=atexit_sleep_ms=0"

func TestMain(m *testing.M) {
	testscript.Main(isolated{m}, map[string]func(){"beneath": func() {
		if os.Getenv("HIDE_LANDLOCK") != "" {
			must(fstest.HideLandlock())
		}
		if os.Getenv("BLOCK_NAMESPACES") != "" {
			must(fstest.BlockNamespaces())
		}
		os.Exit(Run(os.Args[1:], Config{ManagedConfig: filepath.Join(os.Getenv("WORK"), "managed.toml")}))
	}})
}

func TestScripts(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the scripts use links and Unix paths")
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, quickExit)
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			return os.MkdirAll(env.Getenv("HOME"), 0o755)
		},
		Condition: func(name string) (bool, error) {
			if name == "namespaces" {
				return sandbox.ProbeNamespaces() == nil, nil
			}
			if name != "sandbox" {
				return false, errors.New("unknown condition")
			}
			_, err := sandbox.Probe()
			return err == nil, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "json": jsonAt, "make": makeEntries, "pack": makeArchive, "terminal": terminal},
	})
}

// exits CODE ARG... runs beneath and checks its exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if err := ts.Exec("beneath", args[1:]...); err != nil {
		failed, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Check(err)
		}
		code = failed.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// json PATH WANT checks that standard output is one JSON value, and that the
// part at the dotted PATH is WANT. A last "len" stands for a list's length.
func jsonAt(ts *testscript.TestScript, _ bool, args []string) {
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &value))
	for key := range strings.SplitSeq(args[0], ".") {
		switch v := value.(type) {
		case map[string]any:
			value = v[key]
		case []any:
			if i, err := strconv.Atoi(key); err != nil {
				value = len(v)
			} else if value = nil; i < len(v) {
				value = v[i]
			}
		default:
			ts.Fatalf("there is no %s", args[0])
		}
	}
	got, ok := value.(string)
	if !ok {
		encoded, _ := json.Marshal(value)
		got = string(encoded)
	}
	if got != args[1] {
		ts.Fatalf("%s is %s, want %s", args[0], got, args[1])
	}
}

// make ENTRY... builds entries as fstest.Build does. "skill:DIR" is a valid skill.
func makeEntries(ts *testscript.TestScript, _ bool, args []string) {
	for _, entry := range args {
		if dir, ok := strings.CutPrefix(entry, "skill:"); ok {
			entry = fstest.Skill(dir)
		}
		ts.Check(fstest.Make(ts.Getenv("WORK"), strings.NewReplacer(`\e`, "\x1b", `\n`, "\n").Replace(entry)))
	}
}

// makeArchive FILE ENTRY... writes a tar, a tar.gz or a zip, as the name says.
func makeArchive(ts *testscript.TestScript, _ bool, args []string) {
	encode, entries := escape.MakeTar, strings.Split(strings.ReplaceAll(strings.Join(args[1:], "\n"), `\e`, "\x1b"), "\n")
	if strings.HasSuffix(args[0], ".zip") {
		encode = escape.MakeZip
	}
	data, err := encode(entries...)
	ts.Check(err)
	if strings.HasSuffix(args[0], ".gz") {
		var b bytes.Buffer
		w := gzip.NewWriter(&b)
		_, err = w.Write(data)
		ts.Check(errors.Join(err, w.Close()))
		data = b.Bytes()
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), data, 0o644))
}

func TestTableFitsTheTerminal(t *testing.T) {
	rows := func() [][]string {
		return [][]string{{"NAME", "TEXT"}, {"会議", "one two three four five six"}, {strings.Repeat("n", 40), "\x1b"}}
	}
	for last, want := range map[overflow]string{
		cut:  "NAME          TEXT\n会議          one two three f…\nnnnnnnnnnnn…  \\x1b\n",
		wrap: "NAME          TEXT\n会議          one two three\n              four five six\nnnnnnnnnnnn…  \\x1b\n",
	} {
		if got := layOut(rows(), 30, last); got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
	if got := layOut(rows(), 0, cut); strings.Contains(got, "…") {
		t.Errorf("cut for a pipe:\n%s", got)
	}
}
