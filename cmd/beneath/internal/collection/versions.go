package collection

import (
	"cmp"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/clients"
	"github.com/beneath/beneath/securefs"
)

// A source may hold a version of a skill for each agent, in dot folders side by side. Those count as one skill, and
// each root gets the version of its own agent.

// agentOf returns the first name on a path that starts with a dot, such as ".cursor", or "".
func agentOf(name string) string {
	for part := range strings.SplitSeq(name, "/") {
		if len(part) > 1 && part[0] == '.' {
			return part
		}
	}
	return ""
}

// aboveAgent returns what precedes that name.
func aboveAgent(name string) string {
	above, _, _ := strings.Cut("/"+name+"/", "/"+agentOf(name)+"/")
	return above
}

// isVersionOf reports whether a folder holds some agent's version of the skill with the same name in another.
func isVersionOf(other, folder string) bool {
	isBeside := aboveAgent(other) == aboveAgent(folder) && agentOf(other) != agentOf(folder)
	return agentOf(folder) != "" && (agentOf(other) == "" || isBeside)
}

// findVersions records the folder that each agent has for a skill. others holds the candidates of its name that are not linked themselves.
// One that cannot be called as the skill now is does not count.
func (sk *Skill) findVersions(root *securefs.Root, files tree, others []candidate) {
	if agentOf(sk.Folder) == "" { // it serves all
		return
	}
	sk.versions = map[string]string{}
	for _, place := range sk.places {
		sk.versions[agentOf(place)] = sk.Folder
	}
	for _, other := range others {
		for _, place := range other.places {
			agent := agentOf(place)
			if sk.versions[agent] != "" || aboveAgent(place) != aboveAgent(sk.Folder) {
				continue
			}
			if sk.Was == "" || rename(root, other.file, other.raw, sk.Name, files) == nil {
				sk.versions[agent] = other.Folder
			}
		}
	}
}

// folderFor returns the version for a client, or with "" for the root that agents share.
func (sk Skill) folderFor(client string) string {
	wanted := []string{"." + client}
	if slices.Contains(clients.Names(), client) {
		for _, r := range slices.Backward(clients.Named(client).Roots) {
			if r.In == clients.Project {
				wanted = append(wanted, agentOf(r.Dir))
			}
		}
	}
	folder := ""
	for _, agent := range append(wanted, ".agents") {
		folder = cmp.Or(folder, sk.versions[agent])
	}
	return cmp.Or(folder, sk.Folder)
}

// holds reports whether a path lies in any version of the skill.
func (sk Skill) holds(name string) bool {
	for _, folder := range sk.versions {
		if liesIn(folder, name) {
			return true
		}
	}
	return liesIn(sk.Folder, name)
}
