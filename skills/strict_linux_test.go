package skills_test

import (
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/securefs"
	"github.com/beneath/beneath/skills"
)

func TestNoMountCrossing(t *testing.T) {
	if _, child := fstest.ChildArgs(); !child {
		if _, err := securefs.NewSet(nil, securefs.NoMountCrossing()); err != nil {
			t.Skip(err)
		}
		if err := exec.Command("unshare", "-m", "true").Run(); err != nil {
			t.Skipf("cannot make a mount namespace: %v", err)
		}
		fstest.Together(t, fstest.Child(t, []string{"unshare", "-m"}))
		return
	}
	w := newWorld(t, "out/a/SKILL.md"+secretSkill, repo+"mnt/", repo+"link -> mnt", skill("mine/b"))
	fstest.Must(t, unix.Mount(w.path("out"), w.path(repo+"mnt"), "", unix.MS_BIND, ""))
	t.Cleanup(func() { fstest.Must(t, unix.Unmount(w.path(repo+"mnt"), unix.MNT_DETACH)) })
	fstest.Reaches(t, w.path(repo+"link/a/SKILL.md"))
	for _, src := range []skills.Source{{Dir: repo + "link", Fence: repo}, {Dir: repo + "mnt", Fence: repo}, {Dir: repo + "link"}} {
		roots := func(o *skills.Options) { o.Sources = []skills.Source{{Dir: w.path("mine")}, {Dir: w.path(src.Dir)}} }
		if src.Fence != "" {
			roots = func(o *skills.Options) {
				o.Sources = []skills.Source{{Dir: w.path("mine")}, {Dir: w.path(src.Dir), Fence: w.path(src.Fence)}}
			}
		}
		w.discover(roots).want("a b")
		w.discover(roots, using([]securefs.Option{securefs.NoMountCrossing()})).want("b", "unreadable "+src.Dir+"/SKILL.md")
	}
	// A mount point that the user named is where the counting starts.
	w.discover(func(o *skills.Options) { o.Sources = []skills.Source{{Dir: w.path(repo + "mnt")}} }, using([]securefs.Option{securefs.NoMountCrossing()})).want("a")
}
