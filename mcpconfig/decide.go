package mcpconfig

import (
	"cmp"
	"errors"
	"slices"

	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/internal/mcpjson"
	"github.com/beneath/beneath/internal/paths"
)

// A scope is where a project's approvals are kept.
type scope struct {
	worktree string // canonical
	common   string // its validated Git common directory, or ""
}

func scopeOf(worktree string) scope {
	common, _ := checkout.CommonDir(worktree)
	return scope{worktree, common}
}

// covers reports whether a is an approval for this project.
func (s scope) covers(a Approval) bool {
	if a.GitCommonDir {
		return a.ProjectRoot == s.common
	}
	return a.ProjectRoot == s.worktree
}

// Decide judges one project server, for a host that reads server files itself.
// root is the project's top directory and definition is the server's JSON. The
// error says that root cannot be resolved; the Server is then denied.
func (p *Policy) Decide(root, name string, definition []byte) (Server, error) {
	d := mcpjson.ParseDefinition(name, definition)
	worktree, err := paths.Resolve(paths.ExpandHome(root, p.layers.Home))
	if err != nil {
		return newServer(d, SourceProject).with(Deny, RulePolicyFailed, "", err.Error()), err
	}
	return p.decideProject(d, scopeOf(worktree)), nil
}

func newServer(d mcpjson.Definition, source Source) Server {
	return Server{
		Name: d.Name, Source: source, Transport: d.Transport,
		Definition: d.Canonical, Fingerprint: d.Fingerprint(), UnknownKeys: d.Unknown,
	}
}

func (s Server) with(decision Decision, rule Rule, source, reason string) Server {
	s.Decision, s.Rule, s.RuleSource, s.Reason = decision, rule, source, reason
	return s
}

// refuse applies the rules that nothing overrides.
func (p *Policy) refuse(s Server, d mcpjson.Definition) (Server, bool) {
	deniedBy := denierOf(p.blocked, s.Name)
	if s.Source == SourceProject {
		deniedBy = p.deniedBy(s.Name)
	}
	switch {
	case deniedBy != "":
		return s.with(Deny, RuleDenied, deniedBy, "denied by "+deniedBy), true
	case d.SwitchedOff != "":
		return s.with(Deny, RuleDisabled, "", "its definition says "+d.SwitchedOff), true
	case d.Err != nil:
		return s.with(Invalid, RuleInvalid, "", d.Err.Error()), true
	case !p.loaded:
		return s.with(Deny, RulePolicyFailed, "", cmp.Or(p.err, errors.New("no policy was loaded")).Error()), true
	}
	return s, false
}

func (p *Policy) decideUser(d mcpjson.Definition) Server {
	s, refused := p.refuse(newServer(d, SourceUser), d)
	if refused {
		return s
	}
	return s.with(Allow, RuleUser, "", "your own server")
}

func (p *Policy) decideProject(d mcpjson.Definition, at scope) Server {
	return p.obeyPin(p.decideDefinition(d, at))
}

func (p *Policy) decideDefinition(d mcpjson.Definition, at scope) Server {
	s := newServer(d, SourceProject)
	// An exact approval holds for any definition, a shared one for a fixed URL.
	exact := Approval{at.worktree, s.Name, s.Fingerprint, false}
	shared := Approval{at.common, s.Name, s.Fingerprint, true}
	if s.Approval, s.Project = exact, at.worktree; at.common != "" && d.FixedURL() {
		s.Approval = shared
	}
	s, refused := p.refuse(s, d)
	if refused {
		return s
	}
	file := p.layers.Profile.Config()
	if p.managed {
		file = p.layers.Managed
	}
	tooWide := p.approves(shared) // this very definition, in a scope that it cannot have
	changed := !tooWide && (p.approvesAny(exact) || p.approvesAny(shared))
	const needsWorktree = "its approval is for every worktree, which holds only for a fixed URL with no unknown key"
	switch {
	case p.approves(exact) || p.approves(s.Approval):
		return s.with(Allow, RuleApproved, file, "approved in "+file)
	case p.managed && changed:
		return s.with(Deny, RuleManaged, file, "its definition has changed since the administrator approved it in the managed file "+file)
	case p.managed && tooWide:
		return s.with(Deny, RuleManaged, file, needsWorktree+"; the managed file "+file+" must name this worktree")
	case p.managed:
		return s.with(Deny, RuleManaged, file, "not on the administrator's list in the managed file "+file)
	case slices.Contains(p.opts.AllowOnce, s.Approval):
		return s.with(Allow, RuleOnce, "", "approved for this run")
	case p.enabled[s.Name] != "":
		return s.with(Allow, RuleEnabled, p.enabled[s.Name], "enabled by "+p.enabled[s.Name])
	case p.opts.TrustProject:
		return s.with(Allow, RuleTrustProject, "", "the whole project is trusted for this run")
	case tooWide:
		return s.with(Ask, RuleUnapproved, file, needsWorktree)
	case changed:
		return s.with(Ask, RuleChanged, file, "its definition has changed since it was approved")
	}
	return s.with(Ask, RuleUnapproved, "", "not approved for this project")
}

func (p *Policy) approves(a Approval) bool {
	_, ok := slices.BinarySearchFunc(p.approvals, a, compareApprovals)
	return ok
}

// approvesAny reports whether any definition is approved under a's name and place.
func (p *Policy) approvesAny(a Approval) bool {
	a.Fingerprint = ""
	i, _ := slices.BinarySearchFunc(p.approvals, a, compareApprovals)
	if i == len(p.approvals) {
		return false
	}
	a.Fingerprint = p.approvals[i].Fingerprint
	return a == p.approvals[i]
}
