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
	isInRoot bool   // it lies at the top, or right in that or in a folder "skills"
}

const sharedAgent = ".agents"

func placeOf(folder string) place {
	parts := strings.Split(folder, "/")
	p := place{isInRoot: slices.Contains([]string{".", "skills", "skill"}, path.Base(path.Dir(folder)))}
	dot := slices.IndexFunc(parts, func(part string) bool { return len(part) > 1 && part[0] == '.' })
	if dot < 0 {
		root := slices.Index(parts, "skills")
		if root < 0 {
			root = len(parts) - 1
		}
		p.above = path.Join(parts[:root]...)
		return p
	}
	p.above, p.agent = path.Join(parts[:dot]...), parts[dot]
	if p.agent == ".config" && dot+1 < len(parts) {
		p.agent = "." + parts[dot+1]
	}
	if !isKnownAgent(p.agent) && !slices.Contains(parts[dot:], "skills") {
		p.agent, p.isHidden = "", true
	}
	return p
}

func isKnownAgent(dotted string) bool {
	return dotted == sharedAgent || dotted == ".github" || slices.Contains(clients.Names(), dotted[1:])
}

func agentOf(folder string) string { return placeOf(folder).agent }

// isPlugin reports whether a folder of the source is that of a plugin.
func (t tree) isPlugin(dir string) bool {
	hasManifest := func(name string) bool { return t[path.Join(dir, name)] != item{} }
	return path.Base(dir) == "plugin" || path.Base(path.Dir(dir)) == "plugins" ||
		slices.ContainsFunc([]string{".claude-plugin/plugin.json", ".codex-plugin/plugin.json", "plugin.json", "gemini-extension.json"}, hasManifest)
}

// serves reports whether a skill in a folder is the one for all agents, of which that in an agent's folder is a version.
func (t tree) serves(folder, agents string) bool {
	p := placeOf(folder)
	return p.agent == "" && !p.isHidden && p.isInRoot && (p.above == "" || p.above == placeOf(agents).above || t.isPlugin(p.above))
}

// A standing says how surely a skill is the one that its author means by its name. The lowest is the surest.
type standing int

const (
	atTheTop standing = iota
	inAPlugin
	inASharedRoot // at the top, for an agent whose folder most others read
	elsewhere
	aside // hidden, or in a folder of another name
)

func (t tree) standingOf(sk candidate) standing {
	p := placeOf(sk.Folder)
	_, isShared := sk.versions[sharedAgent]
	_, isClaudes := sk.versions[".claude"]
	switch {
	case p.isHidden, sk.Folder != "." && path.Base(sk.Folder) != sk.Link, p.agent != "" && !isKnownAgent(p.agent):
		return aside
	case !p.isInRoot:
		return elsewhere
	case p.agent == "" && p.above == "":
		return atTheTop
	case p.agent == "" && t.isPlugin(p.above):
		return inAPlugin
	case p.above == "" && (isShared || isClaudes):
		return inASharedRoot
	}
	return elsewhere
}
