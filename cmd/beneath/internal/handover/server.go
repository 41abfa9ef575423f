package handover

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/mcpjson"
	"github.com/beneath/beneath/internal/serverentry"
	"github.com/beneath/beneath/mcpconfig"
)

func (job Job) prepare(allowed mcpconfig.Server) (*serverentry.Server, error) {
	d := mcpjson.ParseDefinition(allowed.Name, allowed.Definition)
	s := &serverentry.Server{Definition: d, Expanded: job.Expanded}
	s.Take("type", "transport", "enabled", "disabled")
	var err error
	if !job.Expanded {
		err = d.WellFormed()
	}
	if err != nil || d.Transport != mcpjson.Stdio {
		s.Take("url", "headers")
		return s, err
	}
	s.Take("command", "args", "env")
	if w := job.Wrapper; w != nil {
		s.Take("cwd")
		if i := slices.IndexFunc(job.Config.Servers, func(o mcpconfig.Server) bool { return o.Name == allowed.Name && o.Source == allowed.Source }); i >= 0 {
			s.Passed = slices.Concat(w.Variables(allowed), mcpjson.ParseDefinition(allowed.Name, job.Config.Servers[i].Definition).Variables())
		}
		s.Command, s.Args, s.Env, s.Cwd, s.Expanded = w.Command, w.Args(allowed), nil, "", true
		return s, nil
	}
	if !job.Expanded {
		if d.Command, err = job.expandCommand(allowed, d.Command); err != nil {
			return nil, err
		}
		folders := mcpjson.Folders{Top: cmp.Or(allowed.Project, allowed.HostProject), Home: job.Home, IsUsers: allowed.Source == mcpconfig.SourceUser}
		if d, err = d.WithFolders(folders); err != nil {
			return nil, err
		}
	}
	s.Definition, err = d.Anchored(mcpjson.Place{
		Project: allowed.Project, UserFile: allowed.Path, HostProject: allowed.HostProject, HostTrusted: allowed.HostTrusted,
	})
	if !job.Expanded && strings.Contains(allowed.HostProject, "$") && !slices.Equal(s.Args, d.Args) {
		return nil, errors.New(`an argument stands for the project's path, which holds a "$"`)
	}
	return s, err
}

// expandCommand expands the command alone, since its value decides whether it is relative.
func (job Job) expandCommand(s mcpconfig.Server, command string) (string, error) {
	s.Definition = mcpjson.Canonical(map[string]any{"command": command})
	alone := *job.Config
	alone.Servers = []mcpconfig.Server{s}
	expanded, failed := alone.Expand()
	if len(failed) > 0 {
		return "", errors.New("its command has a ${VAR} that is unset, empty or not UTF-8")
	}
	return mcpjson.ParseDefinition(s.Name, expanded[0].Definition).Command, nil
}
