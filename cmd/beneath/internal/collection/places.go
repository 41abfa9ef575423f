package collection

import (
	"path"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/clients"
)

// A place says where a skill's folder lies in its source. For "web/.cursor/skills/lint", above is "web" and agent is ".cursor".
type place struct {
	above    string // what precedes its root, or ""
	agent    string // the dot folder of the agent that it is for, or ""
	isHidden bool   // it lies in another dot folder, such as ".archive"
}

const sharedAgent = ".agents"

func placeOf(folder string) place {
	parts := strings.Split(folder, "/")
	for i, part := range parts {
		next := ""
		if i+1 < len(parts) {
			next = parts[i+1]
		}
		name, isDotted := strings.CutPrefix(part, ".")
		above := path.Join(parts[:i]...)
		switch {
		case !isDotted || name == "":
		case name == "config" && slices.Contains(clients.Names(), next):
			return place{above: above, agent: "." + next}
		case part == sharedAgent || name == "github" || slices.Contains(clients.Names(), name) || next == "skills":
			return place{above: above, agent: part}
		default:
			return place{above: above, isHidden: true}
		}
	}
	root := slices.Index(parts, "skills")
	if root < 0 {
		root = len(parts) - 1
	}
	return place{above: path.Join(parts[:root]...)}
}

func (p place) depth() int { return strings.Count(p.above, "/") + oneIf(p.above != "") }

// serves reports whether a skill at p is the one for all agents, of which that at other is a version.
func (p place) serves(other place) bool {
	return p.agent == "" && !p.isHidden && (p.above == "" || p.above == other.above)
}

func agentOf(folder string) string { return placeOf(folder).agent }
