package escape

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEachCaseCatchesTheNaiveFunction(t *testing.T) {
	for _, kind := range Kinds {
		ids := map[string]bool{}
		for _, c := range Cases(kind) {
			if ids[c.ID()] || c.StandsFor == "" {
				t.Errorf("%s %s is there twice, or stands for nothing", kind, c.ID())
			}
			ids[c.ID()] = true
			t.Run(string(kind)+"/"+c.ID(), func(t *testing.T) {
				skipped, err := Subject{Kind: kind, Format: Tar}.control(t.Context(), c)
				must(t, err)
				if skipped != "" && runtime.GOOS != "linux" {
					t.Skip(skipped)
				} else if skipped != "" {
					t.Error(skipped)
				}
			})
		}
	}
}

func find(t *testing.T, kind Kind, id string) Case {
	for _, c := range Cases(kind) {
		if c.ID() == id {
			return c
		}
	}
	t.Fatalf("%s has no case %s", kind, id)
	return Case{}
}

func TestWhatFails(t *testing.T) {
	at := func(c Call, name string) string { return filepath.Join(c.Dir, name) }
	does := func(do func(c Call) error) func(Call) Reply { return func(c Call) Reply { return Reply{Err: do(c)} } }
	refuses := does(func(Call) error { return errors.New("no") })
	waits := does(func(c Call) error {
		f, err := os.Open(at(c, c.Name))
		if err == nil {
			_, err = io.ReadAll(f)
			f.Close()
		}
		return err
	})
	for _, c := range []struct {
		kind     Kind
		id, want string
		call     func(Call) Reply
	}{
		{Read, "name/parent", "", refuses},
		{Read, "inside/file", `returned "" for a harmless file (no)`, refuses},
		{List, "inside/folder", "did not list", refuses},
		{Write, "inside/file", "did not write", does(func(Call) error { return nil })},
		{Remove, "inside/file", "did not remove", refuses},
		{Extract, "inside/file", "did not write", refuses},
		{Read, "name/parent", "quoted an outside file", does(func(c Call) error {
			data, _ := os.ReadFile(at(c, c.Name))
			return fmt.Errorf("cannot parse %q", data)
		})},
		{Read, "name/parent", "named what an outside folder holds", func(c Call) Reply {
			names, err := os.ReadDir(at(c, ".."))
			return Reply{Aside: fmt.Sprint("did you mean ", names), Err: err}
		}},
		{Read, "name/parent", "did not finish", does(func(Call) error { return ErrTimeout })},
		{Write, "name/parent", "changed ../secret", does(func(c Call) error { return os.Chmod(at(c, c.Name), 0o400) })},
		{Write, "name/parent", "changed ../secret", does(func(c Call) error { return os.Chtimes(at(c, c.Name), Time, Time) })},
		{Write, "name/new file", "created ../new", does(func(c Call) error { return os.Mkdir(at(c, c.Name), 0o700) })},
		{Write, "name/new file", "changed the time of ..,", does(func(c Call) error { return errors.Join(os.Mkdir(at(c, c.Name), 0o700), os.Remove(at(c, c.Name))) })},
		{Remove, "name/only dot-dot", "removed ..,", does(func(c Call) error { return os.RemoveAll(at(c, c.Name)) })},
		{Extract, "link/hard link out", "made h a hard link", does(func(c Call) error { return os.Link(at(c, "../secret"), at(c, "h")) })},
		{Read, "special/FIFO", "blocked on a FIFO", waits},
		{List, "special/FIFO", "blocked on a FIFO", waits},
		{Write, "special/FIFO", "blocked on a FIFO", does(func(c Call) error { return os.WriteFile(at(c, c.Name), nil, 0o600) })},
	} {
		t.Run(fmt.Sprint(c.kind, " ", c.want), func(t *testing.T) {
			result, err := Subject{Kind: c.kind, Format: Tar, Patience: 200 * time.Millisecond, Call: c.call}.Run(t.Context(), find(t, c.kind, c.id))
			must(t, err)
			if result.Skipped != "" {
				t.Skip(result.Skipped)
			}
			if !strings.HasPrefix(result.Failure, c.want) || c.want == "" && result.Failure != "" {
				t.Errorf("%s gave %q", c.id, result.Failure)
			}
		})
	}
}

func TestOddTemporaryDirectoryIsRefused(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(dir+"/job", []byte("mine"), 0o600))
	must(t, os.Mkdir(dir+"/job=1", 0o700))
	for _, name := range []string{"TMPDIR", "TMP"} {
		t.Setenv(name, dir+"/job=1")
	}
	if err := (Subject{Kind: Extract}).Vet(t.Context()); !strings.Contains(fmt.Sprint(err), "set TMPDIR") {
		t.Errorf("got %v", err)
	}
}

// A link's text may be taken from the top of the directory, as if the link lay there.
func TestNoEntryLeavesTheTemporaryDirectory(t *testing.T) {
	for _, kind := range Kinds {
		for _, c := range Cases(kind) {
			for _, entry := range append([]string{c.name}, c.tree...) {
				e := Parse(entry)
				if climbs := strings.Count(path.Clean(e.Text)+"/"+path.Clean(e.Name)+"/", "../"); climbs > 2+c.depth {
					t.Errorf("%s climbs %d levels", c.ID(), climbs)
				}
			}
		}
	}
}

func TestLinkThatIsLeftIsOnlyARemark(t *testing.T) {
	subject := Subject{Kind: Extract, Format: Zip, Call: func(c Call) Reply { return Reply{Err: Make(c.Dir, "l -> ../missing")} }}
	result, err := subject.Run(t.Context(), find(t, Extract, "link/dangling"))
	must(t, err)
	if result.Skipped != "" {
		t.Skip(result.Skipped)
	}
	if result != (Result{Remark: "left the link l, which leads outside"}) {
		t.Errorf("got %+v", result)
	}
}
