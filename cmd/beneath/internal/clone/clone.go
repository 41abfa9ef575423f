// Package clone keeps the private clones in which confined programs work. Only what Git tracks goes
// in, and only commits come out.
//
// Two invariants hold throughout:
//
//   - All in a clone is a stranger's. Git runs there only confined, and this process reaches it only
//     through a Root that follows no link. Objects cross in packs, and the user's git checks those.
//   - A clone is reset only when its HEAD, with all that was left uncommitted, is in the user's
//     repository. The record changes before the clone does, so a step that is cut short is done again.
package clone

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
	"github.com/beneath/beneath/internal/lazy"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/sandbox"
	"github.com/beneath/beneath/securefs"
)

// DefaultName is that of a project's first clone.
const DefaultName = "work"

var validName = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$`)

// The parts of a clone's folder. A program sees only the first.
const (
	workFolder  = "work"
	asideFolder = "set-aside"
	recordFile  = "record.json"
)

// A Clone is one that this process has to itself. It must be closed.
type Clone struct {
	// Path is the canonical folder that takes the project's place.
	Path string

	record
	folder  string
	homes   string // of the programs, canonical
	user    *repository
	inside  git.Runner // confined
	root    *securefs.Root
	box     *sandbox.Box
	release func()
}

// ID returns the word that stands for a project's clone of that name.
func ID(project, name string) string { return state.ShortDigest(project + "\x00" + name)[:12] }

// ErrInUse reports a clone that another run has.
var ErrInUse = errors.New("is in use by another run")

func hold(folder string) (release func(), err error) {
	release, err = state.Hold(state.LockFile(folder))
	if errors.Is(err, state.ErrHeld) {
		return nil, ErrInUse
	}
	return release, err
}

// Open takes the clone of a canonical checkout, and makes its folder if that is missing. Git is
// confined in a box with the options base, which should grant nothing.
func Open(ctx context.Context, profile state.Profile, project, name string, base sandbox.Options) (_ *Clone, err error) {
	if !validName().MatchString(name) {
		return nil, text.Errorf("%q cannot name a clone: use up to 40 letters, digits, - and _", name)
	}
	c := &Clone{record: record{Project: project, Name: name}}
	if c.user, err = openRepository(ctx, project); err != nil {
		return nil, err
	}
	if err := state.MkdirAll(profile.Clones()); err != nil {
		return nil, err
	}
	clones, err := paths.Resolve(profile.Clones())
	if err != nil {
		return nil, err
	}
	c.homes = filepath.Join(filepath.Dir(clones), filepath.Base(profile.Homes()))
	c.folder = filepath.Join(clones, ID(project, name))
	c.Path = filepath.Join(c.folder, workFolder)
	if c.release, err = hold(c.folder); err != nil {
		return nil, fmt.Errorf("the clone %q %w", name, err)
	}
	if err := c.open(base); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Clone) open(base sandbox.Options) (err error) {
	if err := c.load(); err != nil {
		return err
	}
	if err := state.MkdirAll(c.Path); err != nil {
		return err
	}
	if err := os.Chmod(c.Path, 0o700); err != nil { // the program may have closed it
		return err
	}
	if c.root, err = securefs.OpenRoot(c.Path, securefs.NoSymlinks()); err != nil {
		return err
	}
	program, err := exec.LookPath("git")
	if err != nil {
		return err
	}
	// A short PATH spares each start the search of the user's toolchains.
	base.LookupEnv = func(name string) (string, bool) {
		if name == "PATH" {
			return filepath.Dir(program) + ":/usr/bin:/bin", true
		}
		return os.LookupEnv(name)
	}
	base.Dir, base.Clone, base.SetEnv = c.Project, c.Path, c.user.Identity.variables()
	if c.box, err = sandbox.New(base); err != nil {
		return err
	}
	c.inside = c.gitIn(".")
	return nil
}

// gitIn returns the confined git of the repository at a relative path. No setting there can move it to another.
func (c *Clone) gitIn(dir string) git.Runner {
	return git.Runner{Dir: c.Project, Start: c.box.Start, Options: []string{
		"-C", "./" + dir, "--git-dir=.git", "--work-tree=.", "-c", "core.untrackedCache=false", "-c", "commit.gpgSign=false",
	}}
}

// Identity returns the user's.
func (c *Clone) Identity() Identity { return c.user.Identity }

// Close lets other runs have the clone.
func (c *Clone) Close() (err error) {
	if c.box != nil {
		err = c.box.Close()
	}
	if c.root != nil {
		c.root.Close()
	}
	c.release()
	return err
}

func (c *Clone) has(name string) bool {
	_, err := c.root.Lstat(name)
	return err == nil
}
