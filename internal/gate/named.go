package gate

import (
	"errors"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/problem"
)

// This file is for what a client takes by its name, such as AGENTS.md or .mcp.json. An importer is
// the real path of the file that named it, or "".

// InstructionRoot returns the project as a root for [Op.Instruction], under the allowlist and the
// pins of c. It is no source, so it does not open the project's top to any skill.
func (o *Op) InstructionRoot(c Choices) *Root {
	root := o.Fence(o.settings.Project)
	root.policy, _, _ = o.resolve(c)
	return root
}

// Instruction allows reading an instruction file, in an [Op.InstructionRoot] or an [Op.Fence].
func (o *Op) Instruction(root *Root, route paths.Route, importer string) (Item, error) {
	return o.grant(root, request{Route: route, purpose: instructions, importer: importer})
}

// SettingsFile allows reading a file of settings or servers in an [Op.Fence].
func (o *Op) SettingsFile(root *Root, route paths.Route) (Item, error) {
	return o.grant(root, request{Route: route, purpose: settings})
}

// Inspect allows listing or reading what lies in a [Folder] or an [Op.Fence], a .env too. It is for
// callers that report on the bytes, and never hand out them or their digest.
func (o *Op) Inspect(root *Root, r paths.Route) (Item, error) {
	return o.grant(root, request{Route: r, purpose: inspect})
}

// Fetches reports whether a commit, by a link on the route or by the importer, leads to something
// that it did not ship. Not even a report may then depend on the bytes.
func (o *Op) Fetches(root *Root, r paths.Route, importer string) bool {
	_, err := o.grant(root, request{Route: r, purpose: trace, importer: importer})
	return errors.Is(err, problem.ErrUnshared)
}
