// Package handover writes the allowed MCP servers in another agent's own format. That includes
// their timeouts and OAuth settings, which each client spells differently.
package handover

import (
	"errors"
	"strings"

	"github.com/beneath/beneath/internal/clients"
	"github.com/beneath/beneath/internal/mcpjson"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/serverentry"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/mcpconfig"
)

// Clients returns the names that [Write] takes.
func Clients() (names []string) {
	for _, c := range clients.All() {
		if c.Servers != nil {
			names = append(names, c.Name)
		}
	}
	return names
}

// The ways in which a client's server can differ from its definition.
const (
	LeftOut    problem.Code = "unsupported"
	IgnoredKey problem.Code = "ignored-key"
	Unanchored problem.Code = "unanchored"
)

// ErrInProject marks the user's own servers that the client would start in an unapproved project.
var ErrInProject = errors.New("starts in a project that is not approved")

// A Job is what to write.
type Job struct {
	Client  string // one of [Clients]
	Home    string // the user's
	Config  *mcpconfig.Config
	Servers []mcpconfig.Server // from the Config's Allowed, or its Expand

	// Expanded says which. Otherwise a ${VAR} is left for the client, so that no secret is written.
	Expanded bool

	Wrapper *Wrapper // nil if the client starts each server itself
}

// A Wrapper is a command that the client starts in place of each stdio server. It gets nothing
// of the definition: the server's HOME or PATH would steer the wrapper itself.
type Wrapper struct {
	Command   string
	Args      func(mcpconfig.Server) []string
	Variables func(mcpconfig.Server) []string // of the user's, which it needs
}

// Write returns the servers as the text of a settings file.
func Write(job Job) (document string, notes []problem.Error, err error) {
	f, entries := clients.Named(job.Client).Servers, serverentry.Table{}
	var exposed []mcpconfig.Server
	for _, allowed := range job.Servers {
		note := func(code problem.Code, cause error, format string, args ...any) {
			message := text.Clip(allowed.Name) + text.Sprintf(format, args...)
			notes = append(notes, problem.Error{Code: code, Path: allowed.Path, Message: message, Err: cause})
		}
		var entry serverentry.Table
		s, err := job.prepare(allowed)
		if err == nil {
			entry, err = f.Entry(s)
		}
		if err != nil {
			note(LeftOut, err, " is left out for %s: %v", job.Client, err)
			continue
		}
		entries[s.Name] = entry
		if keys := s.Ignored(); len(keys) > 0 {
			note(IgnoredKey, nil, " goes without what %s would ignore or read otherwise: %s", job.Client, strings.Join(keys, ", "))
		}
		isUsers := allowed.Source == mcpconfig.SourceUser
		switch {
		case s.Transport != mcpjson.Stdio || s.Cwd == "" || entry["cwd"] != nil:
		case isUsers && s.Cwd == allowed.HostProject: // which is where the client works anyway
		case isUsers && !allowed.HostTrusted:
			exposed = append(exposed, allowed)
		default:
			note(Unanchored, nil, " will run wherever %s is started, which has no setting for that, and not in %s. "+
				"The command does not depend on it, but %s", job.Client, s.Cwd, s.Adrift())
		}
	}
	if len(exposed) > 0 {
		notes = append(notes, startsInProject(job.Client, exposed))
	}
	document, err = f.Document(entries)
	return document, notes, err
}

// startsInProject is the one warning for all of the user's servers that a client cannot keep out of a project.
func startsInProject(client string, servers []mcpconfig.Server) problem.Error {
	var names []string
	for _, s := range servers {
		names = append(names, s.Name)
	}
	const format = "%s cannot set a working directory, so it starts your own servers (%s) in this project, " +
		"which is not approved. A file of the project can then run in their place"
	message := text.Sprintf(format, client, strings.Join(names, ", "))
	return problem.Error{Code: Unanchored, Path: servers[0].Path, Message: message, Err: ErrInProject}
}
