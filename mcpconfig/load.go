package mcpconfig

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/budget"
	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/mcpjson"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/scan"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/trust"
)

// A Config is every server that the user's and the project's files define.
type Config struct {
	Project     string   // canonical; empty in the home directory and its parents
	Servers     []Server // by name; the user's before the project's of that name
	Diagnostics []Diagnostic

	policy *Policy
}

// Load decides on the servers in the user's .mcp.json, which is in ~/.deepagents or $DEEPAGENTS_HOME, and
// in the project of the working directory dir. It always returns a Config; with an error, that Config
// allows nothing. A server file that cannot be read is only a diagnostic, and a bad entry spoils only
// itself.
//
// A file holds "mcpServers", "servers" or a bare map, and may have comments, trailing commas and a
// byte-order mark. It may hold 1 MiB, 64 levels and 1,000 servers. A project's files must lie in the
// project, and a .mcp.json below its top is passed over. They are merged by name before anything is
// decided, so refusing one definition never uncovers another.
//
// In a definition:
//
//   - The name may hold only ASCII letters, digits, hyphens and underscores.
//   - The types "streamable-http", "streamable_http" and "streamableHttp" mean "http".
//   - "auth" can only be "oauth", and cannot stand beside an Authorization header.
//   - Only one of "allowedTools" and "disabledTools" may be given, and it may not be empty.
//   - "disabled" and "enabled" also take "true", "false", 1 and 0.
//   - "description" is text for people.
//   - A known key in another letter case is invalid, since clients written in Go would obey it.
func Load(dir string, opts Options) (*Config, error) {
	policy, policyErr := LoadPolicy(opts)
	c := &Config{policy: policy, Diagnostics: policy.Diagnostics()}
	if policy.layers.Home == "" {
		return c, policyErr
	}
	var err error
	if c.Project, err = checkout.Project(dir, policy.layers.Home); err != nil {
		return c, err
	}

	own := map[string]int{}
	for _, s := range c.userServers() {
		own[s.Name] = len(c.Servers)
		c.Servers = append(c.Servers, s)
	}
	for _, s := range c.projectServers() {
		i, overrides := own[s.Name]
		if s.Overrides = overrides; overrides && s.Decision == Allow && c.Servers[i].Decision == Allow {
			c.Servers[i] = c.Servers[i].with(Deny, RuleOverridden, s.Path, "overridden by the project's server of this name")
		}
		c.Servers = append(c.Servers, s)
	}
	slices.SortStableFunc(c.Servers, func(a, b Server) int { return strings.Compare(a.Name, b.Name) })
	c.checkReferences()
	c.notePassedOver(dir)
	return c, policyErr
}

func (c *Config) userServers() (servers []Server) {
	path := c.policy.layers.Profile.Servers()
	if c.policy.layers.Former != "" && c.isProjects(path) {
		return nil // a profile that was moved into the project must not make its file the user's
	}
	file, err := readOwn(path)
	trusted := c.Project == "" || len(file.Servers) > 0 && c.projectIsApproved()
	for _, d := range c.accept(path, file, err) {
		s := c.policy.decideUser(d)
		s.Path, s.HostProject, s.HostTrusted = path, c.Project, trusted
		servers = append(servers, s)
	}
	return servers
}

// projectIsApproved reports whether the user's own servers may run whatever code the project holds.
//
// Invariant: that takes an approval in force of the top or a parent, and no pin on any of them. A pin
// approves only some content, and nothing here checks that.
func (c *Config) projectIsApproved() (approved bool) {
	path := c.policy.layers.Profile.Store()
	store, err := trust.NewStore(trust.Options{Home: c.policy.layers.Home, Path: path})
	var entries []trust.Entry
	if err == nil {
		entries, err = store.Entries()
	}
	if err != nil {
		message := "your own servers do not start in the project: " + err.Error()
		c.Diagnostics = append(c.Diagnostics, Diagnostic{CodeStore, SeverityWarning, path, message, ""})
	}
	for _, e := range entries {
		dir, _ := e.Canonical()
		if e.Pin != nil && spelling.Within(dir, c.Project) {
			return false
		}
		approved = approved || paths.Within(dir, c.Project) && e.Status() == trust.StatusOK
	}
	return approved
}

// isProjects reports whether path is, or leads to, one of the project's own server files.
func (c *Config) isProjects(path string) bool {
	mine, err := paths.Trace(path)
	if err != nil || c.Project == "" {
		return false
	}
	main := checkout.MainCheckout(c.Project, scopeOf(c.Project).common, c.policy.layers.Home)
	inside := spelling.Within(c.Project, mine.Real) || main != "" && spelling.Within(main, mine.Real)
	return slices.ContainsFunc(mcpjson.ProjectFiles, func(name string) bool {
		theirs, err := paths.Resolve(filepath.Join(c.Project, name))
		chosen := func(l paths.Link) bool { return spelling.Within(c.Project, l.At) }
		return err == nil && spelling.Same(mine.Real, theirs) && (inside || slices.ContainsFunc(mine.Links, chosen))
	})
}

// checkReferences warns of a server that could be allowed and then not be expanded.
func (c *Config) checkReferences() {
	for _, s := range c.Servers {
		if s.Decision != Allow && s.Decision != Ask {
			continue
		}
		if err := s.definition().WellFormed(); err != nil {
			c.Diagnostics = append(c.Diagnostics, Diagnostic{CodeReference, SeverityWarning, s.Path, text.Sprintf("server %q: %v", s.Name, err), ""})
		}
	}
}

// projectServers keeps only the topmost definition of each name, whatever is
// decided about it, so that refusing one never uncovers another.
func (c *Config) projectServers() map[string]Server {
	if c.Project == "" {
		return nil
	}
	at := scopeOf(c.Project)
	servers := map[string]Server{}
	for _, name := range mcpjson.ProjectFiles {
		path := filepath.Join(c.Project, name)
		file, err := c.readInProject(checkout.MainCheckout(at.worktree, at.common, c.policy.layers.Home), name)
		for _, d := range c.accept(path, file, err) {
			s := c.policy.decideProject(d, at)
			s.Path = path
			servers[s.Name] = s
		}
	}
	return servers
}

// readInProject returns an empty file if there is none of that name.
func (c *Config) readInProject(main, name string) (scan.ServerFile, error) {
	op, err := scan.Begin(context.Background(), gate.Settings{Limits: budget.Defaults(), Home: c.policy.layers.Home, Project: c.Project})
	if err != nil {
		return scan.ServerFile{}, err
	}
	defer op.End()
	return op.ProjectServers(c.Project, main, name)
}

func readOwn(path string) (file scan.ServerFile, err error) {
	raw, err := state.Read(path)
	if raw != nil {
		file.File, err = mcpjson.ParseFile(raw)
	}
	return file, problem.Cause(path, err)
}

// accept returns the definitions in a file, and notes why there are none.
func (c *Config) accept(path string, file scan.ServerFile, err error) []mcpjson.Definition {
	for _, warning := range file.Warnings {
		c.Diagnostics = append(c.Diagnostics, Diagnostic{CodeServerFile, SeverityWarning, path, warning, ""})
	}
	if refused := problem.As(err); refused.Has(problem.Outside) {
		message := text.Sprintf("leads to %q; a project's server file must lie in the project, outside .git, and be no .env. "+
			"Outside a checkout it must keep its name", refused.Target)
		if errors.Is(err, problem.ErrUnshared) {
			message = refused.Message
		}
		c.Diagnostics = append(c.Diagnostics, Diagnostic{CodeOutside, SeverityError, path, message, refused.Target})
	} else if err = cmp.Or(err, file.Err); err != nil {
		c.Diagnostics = append(c.Diagnostics, Diagnostic{CodeServerFile, SeverityError, path, err.Error(), ""})
	}
	return file.Servers
}

// Review is [Load] with a question in between. It calls ask for each server that waits for
// approval, saves each yes with [Approve], and then loads again. ask should show the user the
// server's whole Definition, quoted, since a repository wrote it.
func Review(dir string, opts Options, ask func(Server) bool) (*Config, error) {
	c, err := Load(dir, opts)
	agreed := slices.DeleteFunc(slices.Clone(c.Servers), func(s Server) bool { return s.Decision != Ask || !ask(s) })
	if err != nil || len(agreed) == 0 {
		return c, err
	}
	if err := Approve(opts, agreed...); err != nil {
		return &Config{Project: c.Project, policy: c.policy}, err
	}
	return Load(dir, opts)
}

// Allowed returns the servers that may start, one for each name, unexpanded.
func (c *Config) Allowed() []Server {
	return slices.DeleteFunc(slices.Clone(c.Servers), func(s Server) bool { return s.Decision != Allow })
}

// Expand is [Config.Allowed] with ${VAR} and ${VAR:-default} replaced in each
// Definition, from the environment and then the user's .env. A server that
// cannot be expanded is left out, with a diagnostic.
//
// No other form, such as ${A:-${B}}, can be expanded. Load warns of one, but it does not change the
// decision.
func (c *Config) Expand() (servers []Server, notes []Diagnostic) {
	for _, s := range c.Allowed() {
		var err error
		if s.Definition, err = c.policy.expand(s.definition(), s); err != nil {
			notes = append(notes, Diagnostic{CodeExpand, SeverityError, s.Path, text.Sprintf("%s is left out: %v", s.Name, err), ""})
		} else {
			servers = append(servers, s)
		}
	}
	return servers, notes
}

func (p *Policy) expand(d mcpjson.Definition, s Server) ([]byte, error) {
	if d.Err != nil {
		return nil, d.Err
	}
	return d.Expand(p.variables(s))
}

// variables returns the lookup for a server.
func (p *Policy) variables(s Server) func(string) (string, bool) {
	folders := mcpjson.Folders{Top: cmp.Or(s.Project, s.HostProject), Home: p.layers.Home, IsUsers: s.Source == SourceUser}
	return func(name string) (string, bool) {
		if folder, ok := folders.Lookup(name); ok {
			return folder, true
		}
		return p.lookupEnv(name)
	}
}

// notePassedOver names the server files below the project's top that an agent in dir would read.
func (c *Config) notePassedOver(dir string) {
	here, _ := paths.Resolve(cmp.Or(dir, "."))
	for ; c.Project != "" && here != c.Project && paths.Within(c.Project, here); here = paths.Parent(here) {
		for _, name := range mcpjson.ProjectFiles {
			path := filepath.Join(here, name)
			if _, err := paths.Look(path); err == nil && !c.isProjects(path) {
				const says = "is passed over, since only the server files at the project's top count; move its servers there"
				c.Diagnostics = append(c.Diagnostics, Diagnostic{CodePassedOver, SeverityWarning, path, says, ""})
			}
		}
	}
}
