package skills

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/canon"
	"github.com/beneath/beneath/internal/config"
	"github.com/beneath/beneath/internal/frontmatter"
	"github.com/beneath/beneath/internal/gitid"
	"github.com/beneath/beneath/securefs"
	"github.com/beneath/beneath/trust"
)

// Scope says whose choice a root is.
type Scope string

// The scopes.
const (
	ScopeBuiltin Scope = "builtin"
	ScopePlugin  Scope = "plugin"
	ScopeUser    Scope = "user"
	ScopeProject Scope = "project"
)

// A Source is one skills root.
type Source struct {
	// Dir is the root. It need not exist. With FS it is only a label for paths.
	Dir string
	// FS holds skills that the host ships. It is trusted as it is.
	FS fs.FS
	// Scope defaults to built-in with FS, plugin with a Namespace, project
	// with a Fence, and otherwise user.
	Scope Scope
	// Namespace makes names "<namespace>:<folders between>:<name>", in lower case.
	Namespace string
	// Fence is the directory that holds someone else's root: the project or the
	// plugin's folder. Those scopes require it. It may be Dir itself.
	Fence string
	// Depth overrides Limits.Depth for this root.
	Depth int
	// Nested also searches inside skills.
	Nested bool
}

// Limits bounds the work that untrusted files can cause. A zero field means
// its default.
type Limits struct {
	ResourceSize    int64 // a resource read whole: 64 MiB
	SkillSize       int64 // a SKILL.md: 10 MiB
	FrontmatterSize int   // 64 KiB
	Depth           int   // folders below a root: 6
	Entries         int   // directory entries visited per root or skill: 200,000
	Files           int   // files, and likewise folders, listed per skill: 10,000
}

func (l Limits) withDefaults() (Limits, error) {
	if min(l.ResourceSize, l.SkillSize) < 0 || min(l.FrontmatterSize, l.Depth, l.Entries, l.Files) < 0 {
		return l, errors.New("a limit is negative")
	}
	return Limits{
		ResourceSize:    cmp.Or(l.ResourceSize, 64<<20),
		SkillSize:       cmp.Or(l.SkillSize, frontmatter.MaxFile),
		FrontmatterSize: cmp.Or(l.FrontmatterSize, frontmatter.MaxBlock),
		Depth:           cmp.Or(l.Depth, 6),
		Entries:         cmp.Or(l.Entries, 200_000),
		Files:           cmp.Or(l.Files, 10_000),
	}, nil
}

// Options configures [Discover]. With only Sources set, no user state is read.
type Options struct {
	// Sources are the roots, lowest precedence first.
	Sources []Source
	// ExtraDirs are absolute directories that links may lead into. They are
	// not searched.
	ExtraDirs []string
	// Store holds the approvals. Nil means none.
	Store *trust.Store
	// GateProject keeps project skills out, as needs-approval, until approved.
	GateProject bool
	// Home, which no link may open up, defaults to the user's home directory.
	Home   string
	Limits Limits
	// FSOptions apply to every open, for example [securefs.RequireOpenat2].
	FSOptions []securefs.Option

	notes []Diagnostic // from reading the configuration
}

// normalized returns a copy of o with defaults filled in and absolute paths.
func (o Options) normalized() (Options, error) {
	var err error
	if o.Limits, err = o.Limits.withDefaults(); err != nil {
		return o, err
	}
	if o.Home != "" {
		if _, err := config.Home(o.Home); err != nil {
			return o, err
		}
	}
	o.ExtraDirs = slices.Clone(o.ExtraDirs)
	o.FSOptions = append(slices.Clone(o.FSOptions), securefs.NoSymlinks(), securefs.MaxEntries(o.Limits.Entries))
	o.Sources = slices.Clone(o.Sources)
	for i := range o.Sources {
		if err := o.Sources[i].normalize(o.Limits); err != nil {
			return o, fmt.Errorf("source %d: %w", i+1, err)
		}
	}
	return o, nil
}

func (s *Source) normalize(limits Limits) (err error) {
	s.Depth = cmp.Or(s.Depth, limits.Depth)
	switch {
	case s.Depth < 0:
		return errors.New("its depth is negative")
	case s.FS != nil:
		s.Scope, s.Dir, s.Fence = cmp.Or(s.Scope, ScopeBuiltin), cmp.Or(s.Dir, "builtin:"), ""
		return nil
	case s.Dir == "":
		return errors.New("it has neither a directory nor a file system")
	case s.Namespace != "":
		s.Scope = cmp.Or(s.Scope, ScopePlugin)
	case s.Fence != "":
		s.Scope = cmp.Or(s.Scope, ScopeProject)
	}
	s.Scope = cmp.Or(s.Scope, ScopeUser)
	if (s.Scope == ScopePlugin || s.Scope == ScopeProject) && s.Fence == "" {
		return fmt.Errorf("a %s root needs a Fence", s.Scope)
	}
	if s.Dir, err = absolute(s.Dir); err == nil && s.Fence != "" {
		s.Fence, err = absolute(s.Fence)
	}
	return err
}

// absolute makes path absolute and clean. Cleaning would change the meaning of
// ".." after a link, so the part up to the last ".." is resolved.
func absolute(path string) (string, error) {
	abs, err := canon.Abs(path)
	const up = string(filepath.Separator) + ".." + string(filepath.Separator)
	if i := strings.LastIndex(abs+up[:1], up); i >= 0 {
		if head, err := canon.Resolve(abs[:i+3]); err == nil {
			abs = head + abs[i+3:]
		}
	}
	return filepath.Clean(abs), err
}

// Host describes the program and the user for [DefaultOptions]. Every field is
// optional.
type Host struct {
	Agent   string   // names ~/.deepagents/<agent>/skills; default "agent"
	Builtin fs.FS    // skills that the host ships
	Plugins []Source // plugin roots, each with its Namespace and Fence

	Home          string                      // default: the user's home directory
	ManagedConfig string                      // default: the platform's managed_config.toml
	LookupEnv     func(string) (string, bool) // default: os.LookupEnv
}

// DefaultOptions returns the usual roots for the working directory dir, with
// the user's extra directories and trust store. Configuration that cannot be
// used grants nothing and appears in the catalog's diagnostics.
func DefaultOptions(dir string, host Host) (Options, error) {
	layers, err := config.New(host.Home, host.ManagedConfig, host.LookupEnv)
	if err != nil {
		return Options{}, err
	}
	agent := cmp.Or(host.Agent, "agent")
	if !filepath.IsLocal(agent) || agent == "." || strings.ContainsAny(agent, `/\`) {
		return Options{}, fmt.Errorf("agent name %q: %w: it must be one folder name", agent, fs.ErrInvalid)
	}
	project, err := gitid.Project(dir, layers.Home)
	if err != nil {
		return Options{}, err
	}
	opts := Options{Home: layers.Home}
	if opts.Store, err = trust.NewStore(trust.Options{Home: layers.Home}); err != nil {
		return Options{}, err
	}
	opts.ExtraDirs, opts.notes = extraDirs(layers)

	if host.Builtin != nil {
		opts.Sources = append(opts.Sources, Source{FS: host.Builtin, Scope: ScopeBuiltin})
	}
	for _, plugin := range host.Plugins {
		plugin.Scope = ScopePlugin
		opts.Sources = append(opts.Sources, plugin)
	}
	user := func(folder string) {
		opts.Sources = append(opts.Sources, Source{Dir: filepath.Join(layers.Home, folder, "skills"), Scope: ScopeUser})
	}
	inProject := func(folder string) {
		if project != "" {
			opts.Sources = append(opts.Sources, Source{Dir: filepath.Join(project, folder, "skills"), Scope: ScopeProject, Fence: project})
		}
	}
	user(filepath.Join(".deepagents", agent))
	user(".agents")
	inProject(".deepagents")
	inProject(".agents")
	user(".claude")
	inProject(".claude")
	return opts, nil
}
