package gate

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/problem"
)

// InstructionRoot returns the project as a root for [Op.Instruction], under the allowlist and the
// pins of c. It is no source, so it does not open the project's top to any skill.
func (o *Op) InstructionRoot(c Choices) *Root {
	root := Folder(c.Project)
	root.policy, _, _ = o.resolve(c)
	root.rule = instructionRule{c.Project, c.GateProject}
	return root
}

// IsMarkdown reports whether path has an ending that clients give to Markdown.
func IsMarkdown(path string) bool {
	return slices.Contains([]string{".md", ".mdc", ".markdown"}, strings.ToLower(filepath.Ext(path)))
}

// Instruction returns leave to read a file that a client takes by its name, in a [Project] or
// an [Op.InstructionRoot]. A link lets the repository choose the file, so it must then be
// Markdown, which is no place for keys.
func (o *Op) Instruction(root *Root, route paths.Route) (Item, error) {
	if len(route.Links) > 0 && !IsMarkdown(route.Real) {
		return Item{Route: route}, problem.OutsideAt(route)
	}
	return o.grant(root, request{Route: route, purpose: readFile})
}
