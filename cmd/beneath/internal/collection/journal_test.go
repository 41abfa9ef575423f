package collection

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/beneath/beneath/internal/config"
	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/skills"
	"github.com/beneath/beneath/trust"
)

func TestMain(m *testing.M) { os.Exit(fstest.Main(m)) }

func newShelf(t *testing.T, dir string) *Shelf {
	if runtime.GOOS == "windows" {
		t.Skip("the test's links need a privilege there")
	}
	home := filepath.Join(dir, "home")
	t.Setenv("HOME", home)
	layers, err := config.New(home, "", nil)
	fstest.Must(t, err)
	store, err := trust.NewStore(trust.Options{Home: home})
	fstest.Must(t, err)
	return &Shelf{Layers: layers, Store: store, Agent: "agent", Warn: func(path, message string) { t.Error(path, message) }, Progress: func(string) {}}
}

func install(t *testing.T, s *Shelf, dir string) {
	roots, err := s.RootsOf(nil)
	fstest.Must(t, err)
	c, err := s.PlanAdd(t.Context(), Request{Source: Source{Kind: FromFolder, At: filepath.Join(dir, "kit")}, Roots: roots})
	fstest.Must(t, err)
	defer c.Close()
	fstest.Must(t, c.Apply(t.Context()))
}

// seen describes what a user finds: each skill with its file, each diagnostic, each approval and each collection.
func seen(t *testing.T, s *Shelf) string {
	opts, err := skills.DefaultOptions(s.Home, skills.Host{})
	fstest.Must(t, err)
	catalog, err := skills.Discover(t.Context(), opts)
	fstest.Must(t, err)
	var all []string
	for _, sk := range catalog.Skills() {
		content, err := catalog.ReadFile(t.Context(), sk.Name, "v")
		fstest.Must(t, err)
		all = append(all, sk.Name+string(content))
	}
	for _, d := range catalog.Diagnostics() {
		all = append(all, string(d.Code))
	}
	approved, errStore := s.Store.Dirs()
	names, err := s.Names()
	fstest.Must(t, errors.Join(errStore, err))
	for _, dir := range approved {
		names = append(names, "pin:"+filepath.Base(dir))
	}
	return strings.Join(append(all, names...), " ")
}

func TestKillAtEachStep(t *testing.T) {
	const none, first, second = "", "a1 b1 kit pin:kit", "a2 c2 kit pin:kit"
	for name, c := range map[string]struct {
		before, after string
		change        func(*testing.T, *Shelf, string)
	}{
		"add": {none, first, install},
		"update": {first, second, func(t *testing.T, s *Shelf, dir string) {
			fstest.Must(t, os.RemoveAll(filepath.Join(dir, "kit")))
			fstest.Build(t, dir, fstest.Skill("kit/a"), "kit/a/v=2", fstest.Skill("kit/c"), "kit/c/v=2")
			install(t, s, dir)
		}},
		"remove": {first, none, func(t *testing.T, s *Shelf, _ string) {
			_, err := s.Remove(t.Context(), "kit")
			fstest.Must(t, err)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			for last, isKilled := 1, true; isKilled; last++ {
				dir := fstest.Tree(t, "home/", fstest.Skill("kit/a"), "kit/a/v=1", fstest.Skill("kit/b"), "kit/b/v=1")
				s := newShelf(t, dir)
				if c.before != none {
					install(t, s, dir)
				}
				steps, ended := 0, make(chan struct{})
				s.afterStep = func() {
					if steps++; steps == last {
						runtime.Goexit()
					}
				}
				go func() {
					defer close(ended)
					c.change(t, s, dir)
					isKilled = false
				}()
				<-ended
				s.afterStep = nil
				fstest.Must(t, s.Recover(t.Context()))
				want := c.after
				if last == 1 {
					want = c.before
				}
				if got := seen(t, s); got != want || !isKilled && last < 5 {
					t.Fatalf("after step %d: %q, want %q", last, got, want)
				}
			}
		})
	}
}

func TestAnEditDuringTheReviewIsKept(t *testing.T) {
	dir := fstest.Tree(t, "home/", fstest.Skill("kit/a"), "kit/a/v=1")
	s := newShelf(t, dir)
	install(t, s, dir)
	fstest.Build(t, dir, "kit/a/v=2")
	c, err := s.PlanUpdate(t.Context(), "kit", false)
	fstest.Must(t, err)
	defer c.Close()
	fstest.Build(t, c.Dir, "a/mine=M")
	if err := c.Apply(t.Context()); err == nil || lookAt(filepath.Join(c.Dir, "a", "mine")) != nil {
		t.Error(err)
	}
}
