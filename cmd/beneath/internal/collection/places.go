package collection

import (
	"path"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/clients"
)

const sharedAgent = ".agents"

// splitAtAgent returns the dot folder of the agent that a skill's folder is for, and what precedes that. For
// "web/.cursor/skills/lint" those are "web" and ".cursor". Both are "" for a plain folder.
func splitAtAgent(folder string) (above, agent string) {
	parts := strings.Split(folder, "/")
	dot := slices.IndexFunc(parts, func(part string) bool { return len(part) > 1 && part[0] == '.' })
	if dot < 0 {
		return "", ""
	}
	if agent = parts[dot]; agent == ".config" && dot+1 < len(parts) {
		agent = "." + parts[dot+1]
	}
	agent = strings.TrimSuffix(agent, "-plugin")
	if !isKnownAgent(agent) && !slices.Contains(parts[dot:], "skills") {
		return "", ""
	}
	return path.Join(parts[:dot]...), agent
}

func agentOf(folder string) string {
	_, agent := splitAtAgent(folder)
	return agent
}

// forAnyAgent returns a folder's path without its agent's dot folder, which is the same for the versions of one skill.
func forAnyAgent(folder string) string {
	if above, agent := splitAtAgent(folder); agent != "" {
		_, rest, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(folder, above), "/"), ".config/"), "/")
		return path.Join(above, rest)
	}
	return folder
}

func isKnownAgent(dotted string) bool {
	return dotted == sharedAgent || dotted == ".github" || slices.Contains(clients.Names(), strings.TrimPrefix(dotted, "."))
}

// A standing says how surely a folder holds the skill that its author means by a name. The lowest is the surest.
type standing int

const (
	inSkills   standing = iota // skills/NAME
	atTheTop                   // the top itself, or NAME
	inAPlugin                  // plugin/skills/NAME, plugins/ANY/skills/NAME, or ANY/skills/NAME with a manifest
	forAnAgent                 // .AGENT/skills/NAME
	inATopic                   // skills/TOPIC/NAME
	elsewhere
)

func (t tree) standingOf(folder string) standing {
	root := path.Dir(folder)
	top, isInRoot := path.Dir(root), path.Base(root) == "skills" || path.Base(root) == "skill"
	above, agent := splitAtAgent(folder)
	switch {
	case agent != "":
		if above == "" && isKnownAgent(agent) && isInRoot && (path.Dir(top) == "." || path.Dir(top) == ".config") {
			return forAnAgent
		}
	case root == "skills":
		return inSkills
	case root == "." && (folder == "." || folder[0] != '.'):
		return atTheTop
	case isInRoot && t.isPlugin(top):
		return inAPlugin
	case top == "skills" && !strings.ContainsAny(path.Base(root)[:1], "._"):
		return inATopic
	}
	return elsewhere
}

// isPlugin reports whether a folder is a plugin's, in a usual place.
func (t tree) isPlugin(dir string) bool {
	return dir == "plugin" || path.Dir(dir) == "plugins" || path.Dir(dir) == "." && t.hasManifest(dir)
}

func (t tree) hasManifest(dir string) bool {
	has := func(name string) bool { return t[path.Join(dir, name)] != item{} }
	return slices.ContainsFunc([]string{".claude-plugin/plugin.json", ".codex-plugin/plugin.json", "plugin.json", "gemini-extension.json"}, has)
}

// liesInPlugin reports whether a skill is a plugin's, wherever that lies.
func (t tree) liesInPlugin(folder string) bool {
	top := path.Dir(path.Dir(folder))
	return agentOf(folder) == "" && (t.isPlugin(top) || t.hasManifest(top))
}

// claimOf is the lower the surer a skill's claim to its name is. It goes by its best version's place, and then by that folder's name.
func (t tree) claimOf(sk candidate) []int {
	if len(sk.versions) > 0 {
		return t.claimOfAll(sk.versions)
	}
	return []int{int(t.standingOf(sk.at)), oneIf(sk.at != "." && path.Base(sk.at) != sk.Link)}
}

func (t tree) claimOfAll(f family) (best []int) {
	for _, version := range f {
		if claim := t.claimOf(version); best == nil || slices.Compare(claim, best) < 0 {
			best = claim
		}
	}
	return best
}

// isSurest reports whether a skill is the only one of its name, or lies in a usual place and has a surer claim than each other.
// No topic counts for more than another folder in "skills".
func (t tree) isSurest(sk candidate, named []candidate) bool {
	claim := t.claimOf(sk)
	return !slices.ContainsFunc(named, func(other candidate) bool {
		isUnsure := standing(claim[0]) == elsewhere || standing(claim[0]) == inATopic && liesIn("skills", other.at)
		return other.Folder != sk.Folder && (isUnsure || slices.Compare(t.claimOf(other), claim) <= 0)
	})
}
