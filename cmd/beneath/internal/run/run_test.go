//go:build unix

package run

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/sandbox"
	"github.com/beneath/beneath/skills"
)

func TestMain(m *testing.M) { os.Exit(fstest.Main(m)) }

// prepare returns the job of a script in the skill "a". It is confined where the system can do that.
func prepare(ctx context.Context, t *testing.T, dir string) *Job {
	catalog, err := skills.Discover(ctx, skills.Options{Sources: []skills.Source{{Dir: dir + "/r"}}})
	fstest.Must(t, err)
	_, err = sandbox.Probe()
	request := Request{Base: sandbox.Options{Dir: dir + "/r", Home: dir + "/home"}}
	request.Unconfined = err != nil
	job, err := Script(ctx, catalog, "a", "s.sh", nil, request)
	fstest.Must(t, err)
	t.Cleanup(func() { fstest.Must(t, job.Close()) })
	return job
}

func world(t *testing.T, script string, entries ...string) string {
	return fstest.Tree(t, append(entries, "home/", fstest.Skill("r/a"), "r/a/s.sh="+script)...)
}

func TestCaptureLimits(t *testing.T) {
	got, err := prepare(t.Context(), t, world(t, "sleep 1000 & sleep 1000")).Capture(10*time.Millisecond, 10)
	if err != nil || !got.Late || got.Cut || got.Code != 137 {
		t.Errorf("%+v, %v", got, err)
	}
	got, err = prepare(t.Context(), t, world(t, "while :; do echo abc; done")).Capture(time.Hour, 6)
	if err != nil || got.Late || !got.Cut || string(got.Output) != "abc\nab" {
		t.Errorf("%+v, %v", got, err)
	}
	got, err = prepare(t.Context(), t, world(t, "sleep 1000 & echo abc >&2; exit 3")).Capture(time.Hour, 4)
	if err != nil || got.Late || got.Cut || got.Code != 3 || string(got.Output) != "abc\n" {
		t.Errorf("with a child that is left behind: %+v, %v", got, err)
	}
}

func TestCaptureEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	dir := world(t, "echo > ~/started; sleep 1000")
	job := prepare(ctx, t, dir)
	go func() {
		defer cancel()
		for found := []string(nil); found == nil && ctx.Err() == nil; time.Sleep(time.Millisecond) {
			found, _ = filepath.Glob(dir + "/home/.deepagents/.state/beneath_homes/*/started")
		}
	}()
	if got, err := job.Capture(time.Hour, 10); got.Code != 137 || got.Late {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestWhatRunsIsWhatWasCopied(t *testing.T) {
	const old = "home/.deepagents/.state/beneath_copies/beneath-run-old"
	dir := world(t, "echo before", old+"/f=")
	job := prepare(t.Context(), t, dir)
	fstest.Build(t, dir, "r/a/s.sh=echo after")
	if got, err := job.Capture(time.Hour, 100); err != nil || string(got.Output) != "before\n" {
		t.Errorf("%+v, %v", got, err)
	}
	fstest.Must(t, job.Close())
	if _, err := os.Lstat(dir + "/" + old); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an abandoned copy stays: %v", err)
	}
}
