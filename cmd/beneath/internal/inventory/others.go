package inventory

import (
	"context"
	"path"
	"slices"

	"github.com/beneath/beneath/internal/clients"
	"github.com/beneath/beneath/internal/dialect"
	"github.com/beneath/beneath/internal/paths"
)

// An OtherFile is another client's file of MCP servers.
type OtherFile struct {
	Path    string // in the project, with links unresolved
	Client  string
	Servers int
}

// OtherServers returns those in a canonical folder of a project, and in each above it up to the top. It passes over what cannot be read,
// which is for an audit to report.
func OtherServers(ctx context.Context, project, dir string) (files []OtherFile, err error) {
	w, err := begin(ctx, project)
	if err != nil {
		return nil, err
	}
	defer w.op.End()
	for ; paths.Within(w.top.Real, dir); dir = paths.Parent(dir) {
		files = append(files, w.otherServersIn(w.rel(dir))...)
	}
	return files, ctx.Err()
}

func (w *walk) otherServersIn(dir string) (files []OtherFile) {
	for _, c := range clients.All() {
		for _, f := range c.Files() {
			if !f.Format.StartsServers && f.Format.Role != dialect.EditorServersRole {
				continue
			}
			f.Path = path.Join(dir, f.Path)
			route, there := w.lookUp(f.Path)
			if !there || endsAtEnv(route, nil, 0) || w.op.Fetches(w.top, route, "") {
				continue
			}
			facts, _ := w.parse(parsedFile{route.Real, f.Format})
			if n := len(slices.DeleteFunc(slices.Clone(facts), func(f dialect.Fact) bool { return f.Effect != dialect.Serving || f.Says == "" })); n > 0 {
				files = append(files, OtherFile{w.abs(f.Path), c.Name, n})
			}
		}
	}
	return files
}
