package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/config"
	"github.com/beneath/beneath/internal/paths"

	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/internal/digest"

	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/internal/text"
)

// Options describes a [Box]. Its grants must be the user's choice, and never a project's.
type Options struct {
	// Dir is the working directory, whose project may be read. The default is the process's.
	Dir string
	// Name says whose home directory the program gets. Boxes of one name share one, which is kept
	// in the user's profile. Without a name the home is as temporary as the box.
	Name string

	// Read and Write are further files and directories, relative to Dir. One is refused if it
	// holds home or beneath's own state, or if its path follows a link that a repository or a
	// confined program may have made. Nor may Write hold a folder on PATH outside the project.
	Read, Write []string
	// Env names further variables to pass on. SetEnv gives others their values, and wins.
	Env    []string
	SetEnv map[string]string

	Net      bool  // see [Policy]
	Tolerate []Gap // see [Policy]

	// Unconfined runs programs with all the user's rights, on any system. They still get the
	// box's environment, home and temporary directory.
	Unconfined bool

	Home          string                      // default: the user's home directory
	ManagedConfig string                      // default: the platform's managed_config.toml
	LookupEnv     func(string) (string, bool) // default: os.LookupEnv
}

// ErrRefused reports a grant that would undo the confinement. It matches [fs.ErrPermission].
var ErrRefused error = refused{}

type refused struct{}

func (refused) Error() string        { return "cannot be granted" }
func (refused) Is(target error) bool { return target == fs.ErrPermission }

// A Box is a [Policy] with the usual grants, and an environment to match.
//
// A program in it may read the system's programs and libraries, some named files of /etc, the
// toolchains on the user's PATH, and the project without the .env* and .git at its top. It may
// write its own home and temporary directory. It has no network.
type Box struct {
	// Policy holds the grants. A host may add files of its own, which Close then closes too.
	Policy Policy

	dir        string
	env        []string
	temp       *state.Scratch
	unconfined bool
	running    processes
}

// A place is where a box is made. Every path is absolute.
type place struct {
	config.Layers
	dir, project string // canonical; project is empty in home and its parents
	ownHome      string // canonical
}

// New opens the grants, and makes the private directories. The caller must Close the box.
func New(opts Options) (_ *Box, err error) {
	b := &Box{Policy: Policy{Net: opts.Net, Tolerate: slices.Clone(opts.Tolerate)}, unconfined: opts.Unconfined}
	if _, err := b.Policy.kernel(); err != nil && !opts.Unconfined {
		return nil, err
	}
	var at place
	if at.Layers, err = config.New(opts.Home, opts.ManagedConfig, opts.LookupEnv); err != nil {
		return nil, err
	}
	if at.dir, err = paths.Resolve(cmp.Or(opts.Dir, ".")); err != nil {
		return nil, err
	}
	if at.project, err = checkout.Project(at.dir, at.Home); err != nil {
		return nil, err
	}
	if b.temp, err = state.NewScratch(os.TempDir()); err != nil {
		return nil, err
	}
	b.dir, at.ownHome = at.dir, b.temp.Path
	if opts.Name != "" {
		at.ownHome = filepath.Join(at.Profile.Homes(), strings.TrimPrefix(digest.Of([]byte(opts.Name)), "sha256:")[:32])
		if err = state.MkdirAll(at.ownHome); err == nil {
			at.ownHome, err = paths.Resolve(at.ownHome) // no grant holds a link on this path
		}
	}
	if err == nil {
		b.env, err = environment(at, b.temp.Path, opts)
	}
	if err == nil && !opts.Unconfined {
		err = b.grant(at, opts)
	}
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// passed are the variables that every program gets. None holds a secret, or names code to load.
var passed = strings.Fields(`PATH LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME TZ
	TERM COLORTERM NO_COLOR USER LOGNAME VIRTUAL_ENV PYENV_VERSION`)

func environment(at place, temp string, opts Options) (env []string, _ error) {
	values := map[string]string{"HOME": at.ownHome, "TMPDIR": temp}
	if !opts.Net && !opts.Unconfined {
		values["npm_config_offline"] = "true" // or npx tries for over a minute before it uses its cache
	}
	for _, name := range slices.Concat(passed, opts.Env) {
		if value, set := at.LookupEnv(name); set {
			values[name] = value
		}
	}
	maps.Copy(values, opts.SetEnv)
	for _, name := range slices.Concat(opts.Env, slices.Collect(maps.Keys(values))) {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return nil, fmt.Errorf("%q is not the name of a variable: %w", text.Clip(name), fs.ErrInvalid)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, name+"="+values[name])
	}
	return env, nil
}

// Start is [Policy.Start] in the box. It replaces cmd.Env, so pass variables in the options. An
// empty cmd.Dir becomes the box's working directory. No field of cmd adds a grant.
func (b *Box) Start(cmd *exec.Cmd) error {
	cmd.Dir = cmp.Or(cmd.Dir, b.dir)
	dir, err := paths.Resolve(cmd.Dir)
	if err != nil {
		return err
	}
	cmd.Env = append([]string{"PWD=" + dir}, b.env...)
	if b.unconfined {
		return cmd.Start()
	}
	if err = b.Policy.Start(cmd); err == nil {
		b.running.keep(cmd.Process.Pid)
	}
	return err
}

// Close closes the grants and removes the temporary directory, so call it after Wait. A program
// that still runs stays confined.
func (b *Box) Close() error {
	var errs []error
	for _, f := range slices.Concat(b.Policy.Read, b.Policy.List, b.Policy.Write) {
		errs = append(errs, f.Close())
	}
	b.Policy.Read, b.Policy.List, b.Policy.Write = nil, nil, nil
	b.running.release()
	return errors.Join(append(errs, b.temp.Remove())...)
}
