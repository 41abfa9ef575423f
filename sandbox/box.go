package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"sync"

	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/internal/config"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/state"
)

// Options describes a [Box]. Its grants must be the user's choice, and never a project's.
type Options struct {
	// Dir is the working directory, whose project may be read. The default is the process's.
	Dir string
	// Name says whose home directory the program gets. Boxes of one name in one project share one,
	// which is kept in the user's profile. Without a name the home is as temporary as the box.
	Name string
	// Pin stands for the code that the user has approved under that name. When it changes, the
	// program gets a new home, so that nothing which earlier code has left there runs.
	Pin string

	// Read and Write are further files and directories, relative to Dir. One is refused if it holds the
	// user's home or beneath's own files, or lies in beneath's state. So is a path through a link that a
	// repository or a confined program may have made. A link directly in the user's home, or in a folder
	// that only another user can write, is followed unless it is in a checkout. Write may not hold a folder
	// on PATH outside the project.
	//
	// A missing Write is made as a folder. With namespaces, each .git in it stays read-only and each .env*
	// appears empty, unless it is named itself or lies in node_modules. What their links lead to is
	// protected too, also for those at the project's top, unless the way passes a second link outside the
	// project. A folder that holds a protected file cannot be renamed, and files move in or out of it only
	// by copying. The user's other worktrees appear empty, so that Git does not prune them.
	Read, Write []string
	// Protect holds further names that stay read-only in Write as .git does, such as ".claude".
	Protect []string
	// Program is the absolute path of a file in the project that may be read even if Git ignores it.
	Program string

	// Clone is a canonical folder that takes the project's place. The program finds it at the project's
	// path and may write all of it, and gets nothing of the project itself. A grant in the project lies
	// over the file or folder of that name in the clone, which must be there. This needs namespaces.
	Clone string
	// CloneTemp is a canonical, empty folder that is /tmp and TMPDIR beside a Clone, so that what the program
	// leaves there outlasts it. Such a box starts one program.
	CloneTemp string
	// Shared holds absolute paths that may be read as the project may: without .git, .env* and what Git
	// ignores. One that holds a link grants nothing, and only keeps that link for the program to follow.
	Shared []string

	// Env names further variables to pass on. SetEnv gives others their values, and wins.
	Env    []string
	SetEnv map[string]string

	// These are as in [Policy]. With Net or Hosts, the program also gets the user's settings for
	// certificates, such as SSL_CERT_FILE, and may read those files. With Net it gets the user's proxy
	// settings.
	Net            bool
	Hosts          []string
	Publish        []int
	NeedNamespaces bool
	Tolerate       []Gap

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
// toolchains on the user's PATH, and the checkout that holds the working directory. Of that it gets
// no .git, no .env* and nothing that Git ignores, apart from folders of packages and build output.
// It may write its own home and temporary directory. It has no network.
type Box struct {
	// Policy holds the grants. A host may add files of its own, which Close then closes too.
	Policy Policy
	// Project is the checkout that may be read, or "" if the working directory lies in none.
	Project string
	// FormerHome is set if the program has just got a new home. It is the one that it had before,
	// which may hold the user's data. No later box names it, so tell the user.
	FormerHome string

	at            surroundings
	env           []string
	temp          *state.Scratch
	unconfined    bool
	program       string
	clone         *os.File
	cloneTemp     string
	shared        []string
	protected     []string
	read, written []*os.File // those of the policy that the user has named

	mu           sync.Mutex
	before       map[string]bool // what was protected at the first start
	refusedHosts []string
}

// surroundings are where a box is made. Every path is absolute.
type surroundings struct {
	config.Layers
	dir, project string // canonical; project is empty in home and its parents, and need not be a checkout
}

// New opens the named grants, and makes the private directories. The caller must Close the box.
func New(opts Options) (_ *Box, err error) {
	b := &Box{unconfined: opts.Unconfined, program: opts.Program, shared: slices.Clone(opts.Shared), protected: slices.Clone(opts.Protect)}
	b.Policy = Policy{
		Net: opts.Net, Hosts: slices.Clone(opts.Hosts), Publish: slices.Clone(opts.Publish),
		NeedNamespaces: opts.NeedNamespaces || opts.Clone != "", Tolerate: slices.Clone(opts.Tolerate), refused: b.noteRefused,
	}
	switch {
	case !opts.Unconfined:
		err = b.Policy.check()
	case len(opts.Hosts)+len(opts.Publish) > 0:
		err = fmt.Errorf("a program that is not confined cannot be kept to some hosts or ports: %w", fs.ErrInvalid)
	case opts.Clone != "":
		err = fmt.Errorf("a program that is not confined cannot be kept to a clone: %w", fs.ErrInvalid)
	}
	if err = cmp.Or(err, b.locate(opts)); err != nil {
		return nil, err
	}
	if b.temp, err = state.NewScratch(os.TempDir()); err != nil {
		return nil, err
	}
	if err = b.furnish(opts); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func (b *Box) locate(opts Options) (err error) {
	if b.at.Layers, err = config.New(opts.Home, opts.ManagedConfig, opts.LookupEnv); err != nil {
		return err
	}
	if b.at.dir, err = paths.Resolve(cmp.Or(opts.Dir, ".")); err != nil {
		return err
	}
	if b.at.project, err = checkout.Project(b.at.dir, b.at.Home); err != nil {
		return err
	}
	finder := checkout.Finder{Home: b.at.Home, Project: b.at.project}
	b.Project = finder.Top(b.at.project)
	return nil
}

// furnish takes a home last, so that a box which is refused does not use up the word on a former one.
func (b *Box) furnish(opts Options) (err error) {
	if _, err := b.at.environment("", "", opts); err != nil {
		return err
	}
	if !opts.Unconfined {
		if err := b.grant(opts); err != nil {
			return err
		}
	}
	home := b.temp.Path
	if opts.Name != "" {
		home, b.FormerHome, err = b.at.Profile.KeptHome(state.Tenant{Name: opts.Name, Project: b.at.project}, opts.Pin)
		if err != nil {
			return err
		}
	}
	temp := b.temp.Path
	if b.cloneTemp != "" {
		temp = "/tmp"
	}
	if b.env, err = b.at.environment(home, temp, opts); err != nil || opts.Unconfined {
		return err
	}
	return b.grantOwn(slices.Compact([]string{b.temp.Path, home}))
}

// Start is [Policy.Start] in the box. It replaces cmd.Env, so pass variables in the options. An
// empty cmd.Dir becomes the box's working directory. No field of cmd adds a grant. The usual grants
// are worked out at each start.
func (b *Box) Start(cmd *exec.Cmd) error {
	cmd.Dir = cmp.Or(cmd.Dir, b.at.dir)
	dir, err := paths.Resolve(cmd.Dir)
	if err != nil {
		return err
	}
	cmd.Env = append([]string{"PWD=" + dir}, b.env...)
	if b.unconfined {
		return cmd.Start()
	}
	return b.Policy.Start(cmd)
}

func (b *Box) noteProtected(found map[string]bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.before == nil {
		b.before = found
	}
}

// Planted returns each .git, and each file or folder with a name of Options.Protect, that has appeared
// in the write grants since the first start. Git or an agent may act on it later, unconfined. A new
// folder that cannot be searched is among them too. Call it before Close.
func (b *Box) Planted() ([]string, error) {
	b.mu.Lock()
	before := b.before
	b.mu.Unlock()
	if before == nil || len(b.written) == 0 {
		return nil, nil
	}
	return b.planted(before)
}

// maxRefusedHosts bounds what a program can make the box remember.
const maxRefusedHosts = 100

func (b *Box) noteRefused(hostAndPort string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.refusedHosts) < maxRefusedHosts && !slices.Contains(b.refusedHosts, hostAndPort) {
		b.refusedHosts = append(b.refusedHosts, hostAndPort)
	}
}

// RefusedHosts returns the first hundred that the proxy has refused, each as Options.Hosts would allow it.
func (b *Box) RefusedHosts() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.refusedHosts)
}

// Close closes the grants and removes the temporary directory, so call it after Wait. A program
// that still runs stays confined. It also removes the temporary directories that killed hosts have left.
func (b *Box) Close() error {
	var errs []error
	for _, f := range slices.Concat(b.Policy.Read, b.Policy.List, b.Policy.Write) {
		errs = append(errs, f.Close())
	}
	if b.clone != nil {
		errs = append(errs, b.clone.Close())
	}
	b.clone = nil
	b.Policy.Read, b.Policy.List, b.Policy.Write, b.Policy.usual = nil, nil, nil, nil
	return errors.Join(append(errs, b.temp.Remove())...)
}
