package scan

import (
	"cmp"
	"errors"

	"github.com/beneath/beneath/internal/budget"
	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/mcpjson"
	"github.com/beneath/beneath/internal/problem"
)

// A ServerFile is a project's file of MCP servers.
type ServerFile struct {
	mcpjson.File
	Digest    string // of the whole file
	Footprint int    // in bytes of memory
	Err       error  // why it cannot be parsed
}

var errNoServer = problem.Unparsed(errors.New("is a link to a file that holds no valid server"))

// ProjectServers reads one of [mcpjson.ProjectFiles] in the canonical project. The file is empty
// if there is none of that name.
//
// main is "", or the checkout that project is a verified worktree of. An untracked link may then
// lead to a file that main offers as its own server file.
func (o *Op) ProjectServers(project, main, name string) (file ServerFile, _ error) {
	root := o.Fence(project)
	route, err := o.Follow(root, root.Route, name)
	shared := o.Fence(cmp.Or(main, project))
	for _, name := range mcpjson.ProjectFiles {
		own, err := o.Follow(shared, shared.Route, name)
		if err != nil || own.Real != route.Real || main == "" {
			continue
		}
		if _, err := o.SettingsFile(shared, own); err == nil {
			root = shared
		}
	}
	var it gate.Item
	if err == nil {
		it, err = o.SettingsFile(root, route)
	}
	if err == nil {
		file, err = o.Servers(it)
	}
	if refused := root.Explain(route, err); refused != nil {
		return file, refused
	}
	return file, nil
}

// Servers reads a server file. Behind a link it returns nothing of the file, not a key nor a digest,
// unless that holds a valid server.
func (o *Op) Servers(it gate.Item) (ServerFile, error) {
	file, err := o.servers.Do(it.Key(), func() (file ServerFile, err error) {
		raw, _, err := o.ReadAll(it, mcpjson.MaxSize)
		if err = cmp.Or(err, o.Spend(budget.Settings, 0)); err != nil {
			return file, err
		}
		file.Digest, file.Footprint = digest.Of(raw), mcpjson.Footprint(raw)
		file.File, file.Err = mcpjson.ParseFile(raw)
		if err := o.Spend(budget.Settings, file.Footprint); err != nil && file.Err == nil { // its own fault is the better answer
			return ServerFile{}, err
		}
		return file, nil
	})
	if len(it.Links) > 0 && !file.HoldsServer {
		switch {
		case file.Err != nil:
			err = problem.Unparsed(file.Err) // a position or a limit, and never a quote
		case len(file.Servers)+len(file.Warnings) > 0:
			err = errNoServer
		}
		file = ServerFile{Footprint: file.Footprint}
	}
	return file, err
}
