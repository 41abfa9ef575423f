package mcpconfig

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/config"
	"github.com/beneath/beneath/internal/problem"

	"github.com/beneath/beneath/internal/mcpjson"
)

// Options says where policy comes from. The zero value means the user's own.
type Options struct {
	Home          string                      // default: the user's home directory
	ManagedConfig string                      // default: the platform's managed_config.toml
	LookupEnv     func(string) (string, bool) // default: os.LookupEnv

	// AllowOnce holds approvals for this run only, each taken from a [Server].
	AllowOnce []Approval
	// TrustProject allows every valid project server. Like AllowOnce, it never beats
	// a deny or a managed list.
	TrustProject bool
}

func (o Options) layers() (config.Layers, error) {
	return config.New(o.Home, o.ManagedConfig, o.LookupEnv)
}

// An Approval allows one definition of one server in one place.
//
// A linked worktree shares its repository's approvals only if the repository's record of it points back,
// so a copied .git file gains nothing. A stored path is never resolved again. An approval for a whole
// repository never allows a command.
type Approval struct {
	ProjectRoot  string `json:"project_root"` // a worktree, or a Git common directory
	Name         string `json:"name"`
	Fingerprint  string `json:"fingerprint"`
	GitCommonDir bool   `json:"git_common_dir"`
}

// Lists is a [Policy] as data. Every list is sorted and not nil, and no denied
// name is in Enabled.
type Lists struct {
	Enabled            []string   `json:"enabled"`          // allowed in any project
	Disabled           []string   `json:"disabled"`         // project servers that are denied
	DisabledServers    []string   `json:"disabled_servers"` // denied at the user's level too
	Approvals          []Approval `json:"approvals"`
	Managed            bool       `json:"managed"` // Approvals is the administrator's list, and final
	LoadFailed         bool       `json:"load_failed"`
	LegacyIgnored      []string   `json:"legacy_ignored"` // under the old key, which grants nothing
	LegacyEnvIgnored   bool       `json:"legacy_env_ignored"`
	MalformedApprovals int        `json:"malformed_approvals"`
}

// A Policy is the merged allow and deny lists. It does not change once loaded.
// The zero value allows nothing.
type Policy struct {
	opts   Options
	layers config.Layers
	dotenv map[string]string
	loaded bool  // without a failure
	err    error // the first failure

	enabled, denied, blocked map[string]string // by name: where it is listed
	approvals                []Approval        // sorted
	managed                  bool
	pins                     []pin

	legacy    []string
	legacyEnv bool
	malformed int
	notes     []Diagnostic
}

// LoadPolicy reads and merges the policy. It always returns a Policy; with an
// error, that Policy allows nothing.
//
// It fails if a source cannot be read, even a dangling link, or holds a deny or a managed list of the
// wrong type, in the wrong letter case or in the wrong table. A malformed approval is only counted and
// skipped. The environment wins over the user's .env, except that denies add up. In a deny list, blanks
// and semicolons separate names as commas do. Where [mcp].disabled_servers is not a list, the older
// [mcp_disabled].servers counts too.
func LoadPolicy(opts Options) (*Policy, error) {
	opts.AllowOnce = slices.Clone(opts.AllowOnce)
	p := &Policy{opts: opts, enabled: map[string]string{}, denied: map[string]string{}, blocked: map[string]string{}}
	if p.layers, p.err = opts.layers(); p.err != nil {
		return p, p.err
	}
	managed := p.readFile(p.layers.Managed, true)
	p.approvals = p.readFile(p.layers.Profile.Config(), false)
	p.readEnv()
	p.readPins()
	if former := p.layers.Former; former != "" { // for its denies alone
		p.readDenies(former.Config(), false)
		p.readDotenv(former.Env())
	}

	if p.loaded = p.err == nil; p.managed {
		p.approvals = managed
	}
	if !p.loaded {
		p.approvals = nil
	}
	if !p.loaded || p.managed {
		clear(p.enabled)
	}
	maps.DeleteFunc(p.enabled, func(name, _ string) bool { return p.deniedBy(name) != "" })
	for _, list := range []map[string]string{p.denied, p.blocked} {
		for _, name := range sortedKeys(list) {
			if !mcpjson.ValidName(name) {
				p.warn(CodeDenyName, list[name], "the deny of %q matches no valid server; separate names with commas, and use no wildcard", name)
			}
		}
	}
	p.approvals = slices.DeleteFunc(p.approvals, func(a Approval) bool { return denierOf(p.denied, a.Name) != "" })
	slices.SortFunc(p.approvals, compareApprovals)
	p.approvals = slices.Compact(p.approvals)
	return p, p.err
}

// deniedBy returns a source that denies a project's server of this name, or "".
func (p *Policy) deniedBy(name string) string {
	return cmp.Or(denierOf(p.blocked, name), denierOf(p.denied, name))
}

// compareApprovals orders by place and name first, so that the approvals of one
// server in one place are neighbours.
func compareApprovals(a, b Approval) int {
	if c := strings.Compare(a.ProjectRoot, b.ProjectRoot); c != 0 {
		return c
	}
	marked := func(a Approval) int {
		if a.GitCommonDir {
			return 1
		}
		return 0
	}
	return cmp.Or(strings.Compare(a.Name, b.Name), marked(a)-marked(b), strings.Compare(a.Fingerprint, b.Fingerprint))
}

// Lists returns the merged lists.
func (p *Policy) Lists() Lists {
	return Lists{
		Enabled: sortedKeys(p.enabled), Disabled: sortedKeys(p.denied), DisabledServers: sortedKeys(p.blocked),
		Approvals: append([]Approval{}, p.approvals...), Managed: p.managed, LoadFailed: !p.loaded,
		LegacyIgnored: append([]string{}, slices.Compact(slices.Sorted(slices.Values(p.legacy)))...), LegacyEnvIgnored: p.legacyEnv,
		MalformedApprovals: p.malformed,
	}
}

func sortedKeys(m map[string]string) []string {
	return append([]string{}, slices.Sorted(maps.Keys(m))...)
}

// Diagnostics returns every failure, and what was ignored.
func (p *Policy) Diagnostics() []Diagnostic { return slices.Clone(p.notes) }

func (p *Policy) fail(path string, err error) {
	cause := problem.Cause(path, err).Error()
	p.err = cmp.Or(p.err, fmt.Errorf("no MCP server is allowed: %s: %s", path, cause))
	p.notes = append(p.notes, Diagnostic{Code: CodePolicy, Severity: SeverityError, Path: path, Message: cause})
}

func (p *Policy) warn(code Code, path, format string, args ...any) {
	p.notes = append(p.notes, Diagnostic{Code: code, Severity: SeverityWarning, Path: path, Message: fmt.Sprintf(format, args...)})
}
