package audit

import (
	"context"
	"slices"

	"github.com/beneath/beneath/cmd/beneath/internal/audit/internal/dialect"
	"github.com/beneath/beneath/internal/clients"
)

// A ServerFile is another client's file of MCP servers.
type ServerFile struct {
	Path    string // in the project, with links unresolved
	Client  string
	Servers int
}

// serverDialects are those in which a project defines servers that beneath does not decide.
var serverDialects = []clients.Dialect{clients.EditorServers, clients.CodexConfig, clients.GeminiSettings, clients.OpenCodeConfig}

// OtherServers returns those at the top of a project. It passes over what cannot be read,
// which is for [Run] to report.
func OtherServers(ctx context.Context, project string) (files []ServerFile, err error) {
	a, err := begin(ctx, project)
	if err != nil {
		return nil, err
	}
	defer a.op.End()
	for _, c := range clients.All {
		for _, f := range c.Files {
			if !slices.Contains(serverDialects, f.Dialect) {
				continue
			}
			route, there := a.lookUp(f.Path)
			if !there || endsAtEnv(route, nil, 0) || a.op.Fetches(a.top, route, "") {
				continue
			}
			facts, _ := a.parse(parsedFile{route.Real, f.Dialect})
			if n := len(slices.DeleteFunc(slices.Clone(facts), func(f dialect.Fact) bool { return f.Effect != dialect.Serves || f.Says == "" })); n > 0 {
				files = append(files, ServerFile{a.abs(f.Path), c.Name, n})
			}
		}
	}
	return files, ctx.Err()
}
