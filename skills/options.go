package skills

import (
	"cmp"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/internal/clients"
	"github.com/beneath/beneath/internal/config"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/state"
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
	// plugin's folder. Those scopes require it. It may be Dir itself. For a path
	// that the user typed, [Options.Root] works it out.
	Fence string
	// Depth overrides Limits.Depth for this root.
	Depth int
	// Nested also searches inside skills.
	Nested bool

	typed       bool // it is from Options.Root
	unsearched  bool // it only counts for where links may lead
	ownDepth    bool // the host has set Depth
	onByProject bool // it is a plugin's, and only the project's settings switch that on
	readers     *readers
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

	// One call may spend 16 times as much of these two.
	PathNames  int64 // bytes in all the path names of one skill: 4 MiB
	HashedSize int64 // bytes hashed for one manifest: 512 MiB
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
	// GateProject keeps the project's skills and links out, as needs-approval, until approved,
	// and ignores its settings. It covers each fence whose Scope is not user, plugin or built-in.
	GateProject bool
	// Home, which no link may open up, defaults to the user's home directory.
	Home   string
	Limits Limits
	// FSOptions apply to every open, for example [securefs.RequireOpenat2]. With
	// [securefs.NoSymlinks] no link is followed, and a root may not be one. They do not
	// cover Git's own files, nor the settings and manifests that [DefaultOptions] has read.
	FSOptions []securefs.Option

	// From DefaultOptions.
	notes        []Diagnostic // on the configuration
	clientNotes  []Diagnostic // on the clients' settings, and on roots that were passed over
	layers       *config.Layers
	clients      []clients.Client
	project      string
	dir          string // the canonical working directory
	userRoots    []string
	unsearched   []Source // the default roots that the chosen clients do not search
	offByProject []Source // of plugins that only the project's settings switch off
}

// Root returns the Source for a directory that the user named, as --root does.
// One that lies in a checkout, or is reached through a link in one, is fenced by
// that checkout, even if it is cloned later. Set GateProject first: a root in the project is then gated.
func (o Options) Root(dir string) Source {
	home, _ := state.Home(o.Home) // without one, only the filesystem's top is no checkout
	fence, inProject := gate.FenceOf(dir, o.project, home)
	if inProject && o.GateProject {
		return Source{Dir: dir, Fence: fence, Scope: ScopeProject, typed: true}
	}
	return Source{Dir: dir, Fence: fence, Scope: ScopeUser, typed: true}
}

// Host describes the program and the user for [DefaultOptions]. Every field is
// optional.
type Host struct {
	Agent   string   // names ~/.deepagents/<agent>/skills; default "agent"
	Builtin fs.FS    // skills that the host ships
	Plugins []Source // plugin roots, each with its Namespace and Fence

	// Clients replaces the default roots with those that these agents search, and adds their
	// installed plugins. The names are deepagents, claude, codex, gemini, opencode, cursor and
	// vscode, copilot, qwen, or all.
	Clients []string

	Home          string                      // default: the user's home directory
	ManagedConfig string                      // default: the platform's managed_config.toml
	LookupEnv     func(string) (string, bool) // default: os.LookupEnv
}

// DefaultOptions returns the usual roots for the working directory dir, with
// the user's extra directories and trust store. Configuration that cannot be
// used grants nothing and appears in the catalog's diagnostics. The variable
// DEEPAGENTS_HOME moves all that is in ~/.deepagents.
func DefaultOptions(dir string, host Host) (Options, error) {
	layers, err := config.New(host.Home, host.ManagedConfig, host.LookupEnv)
	if err != nil {
		return Options{}, err
	}
	agent := cmp.Or(host.Agent, "agent")
	if !filepath.IsLocal(agent) || agent == "." || strings.ContainsAny(agent, `/\`) {
		return Options{}, fmt.Errorf("agent name %q: %w: it must be one folder name", agent, fs.ErrInvalid)
	}
	project, err := checkout.Project(dir, layers.Home)
	if err != nil {
		return Options{}, err
	}
	opts := Options{Home: layers.Home, project: project, layers: &layers}
	if opts.clients, err = chooseClients(host.Clients); err != nil {
		return Options{}, err
	}
	if opts.dir, err = paths.Resolve(cmp.Or(dir, ".")); err != nil {
		return Options{}, err
	}
	if opts.Store, err = trust.NewStore(trust.Options{Home: layers.Home, Profile: string(layers.Profile)}); err != nil {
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
	l, chosen := layout{Options: &opts, layers: layers, agent: agent}, opts.clients
	if len(chosen) == 0 {
		chosen = []clients.Client{*clients.Deepagents}
	}
	roots, err := l.arrange(chosen)
	if err != nil {
		return Options{}, err
	}
	l.keepDefaultsReachable()
	if len(opts.clients) == 0 {
		opts.clientNotes = l.passedOver()
		for i := range roots {
			roots[i].readers = nil // so that each equals the Source that a host would write
		}
	}
	opts.Sources = append(opts.Sources, roots...)
	return opts, nil
}
