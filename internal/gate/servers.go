package gate

import (
	"cmp"
	"errors"

	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/internal/mcpjson"
	"github.com/beneath/beneath/internal/paths"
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

// ProjectServers reads one of [mcpjson.ProjectFiles] in the canonical project. The file
// is empty if there is none of that name.
//
// main is "", or the checkout that project is a verified worktree of. The name may then
// lead to a file that main offers as its own server file. That opens nothing to the
// repository which it could not have had read in main.
func (o *Op) ProjectServers(project, main, name string) (file ServerFile, _ error) {
	root := Project(project)
	route, err := o.Follow(root, root.Route, name)
	shared := Project(cmp.Or(main, project))
	for _, name := range mcpjson.ProjectFiles {
		own, err := o.Follow(shared, shared.Route, name)
		if _, refused := o.grant(shared, request{Route: own, purpose: readFile}); cmp.Or(err, refused) == nil && own.Real == route.Real {
			root = shared
		}
	}
	if err == nil {
		file, err = o.Servers(root, route)
	}
	if refused := root.Explain(route, err); refused != nil {
		return file, refused
	}
	return file, nil
}

// Servers reads the server file at the end of a route in a [Project]. Behind a link
// lies whatever the repository chose, so nothing of that file leaves the gate, not
// a key nor a digest, unless it holds a valid server.
func (o *Op) Servers(root *Root, route paths.Route) (ServerFile, error) {
	it, err := o.grant(root, request{Route: route, purpose: readFile})
	if err != nil {
		return ServerFile{}, err
	}
	file, err := o.servers.Do(it.file, func() (file ServerFile, err error) {
		raw, _, err := o.ReadAll(it, mcpjson.MaxSize)
		if err = cmp.Or(err, o.SpendSettings(0)); err != nil {
			return file, err
		}
		file.Digest, file.Footprint = digest.Of(raw), mcpjson.Footprint(raw)
		file.File, file.Err = mcpjson.ParseFile(raw)
		if err := o.SpendSettings(file.Footprint); err != nil && file.Err == nil { // its own fault is the better answer
			return ServerFile{}, err
		}
		return file, nil
	})
	if len(route.Links) > 0 && !file.HoldsServer {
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
