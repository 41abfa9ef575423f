package collection

import (
	"maps"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/clients"
	"github.com/beneath/beneath/internal/text"
)

// A source may hold a version of a skill for each agent, in dot folders. Those count as one skill, and each root gets
// the version of its own agent.

// A family holds the versions of one skill, by each agent's dot folder.
type family map[string]candidate

// joinVersions returns one candidate for each skill.
func (c *Change) joinVersions(all []candidate) (found []candidate) {
	plain, dotted := map[string][]string{}, map[string][]candidate{}
	for _, each := range all {
		if agentOf(each.Folder) == "" {
			found, plain[each.Name] = append(found, each), append(plain[each.Name], each.Folder)
		}
	}
	for _, each := range all {
		at := placeOf(each.Folder)
		i := slices.IndexFunc(plain[each.Name], func(folder string) bool { return c.Files.serves(folder, each.Folder) })
		switch {
		case at.agent == "":
		case i < 0:
			dotted[each.Name] = append(dotted[each.Name], each)
		case c.old.Files[each.file] != c.Files[each.file]:
			c.shelf.Warn(each.file, text.Sprintf("is not linked, since %q has its name and serves every agent", plain[each.Name][i]))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(dotted)) {
		for _, f := range c.familiesOf(dotted[name]) {
			head := c.headOf(f)
			head.versions = f
			found = append(found, head)
		}
	}
	return found
}

// familiesOf sorts out candidates of one name. Those side by side belong together, and so do groups with one description and no agent in common.
// Two that differ and are for one agent are two skills.
func (c *Change) familiesOf(named []candidate) (all []family) {
	slices.SortStableFunc(named, func(a, b candidate) int { return oneIf(placeOf(b.Folder).isInRoot) - oneIf(placeOf(a.Folder).isInRoot) })
	var sides []family
	byAbove, isSeen := map[string]family{}, map[string]bool{}
	for _, each := range named {
		above, key := placeOf(each.Folder).above, agentOf(each.Folder)+"/"+each.content
		if isSeen[key] && !c.old.hasSkillIn(each.Folder) {
			continue
		}
		isSeen[key] = true
		if _, hasOne := byAbove[above][agentOf(each.Folder)]; hasOne || byAbove[above] == nil {
			byAbove[above] = family{}
			sides = append(sides, byAbove[above])
		}
		for _, folder := range each.places {
			if _, hasOne := byAbove[above][agentOf(folder)]; !hasOne && agentOf(folder) != "" {
				byAbove[above][agentOf(folder)] = each
			}
		}
	}
	for _, side := range sides {
		if i := slices.IndexFunc(all, func(f family) bool { return c.mayJoin(f, side) }); i >= 0 {
			maps.Copy(all[i], side)
		} else {
			all = append(all, side)
		}
	}
	return all
}

func (c *Change) mayJoin(a, b family) bool {
	for agent := range b {
		if _, isShared := a[agent]; isShared {
			return false
		}
	}
	one, other := c.headOf(a), c.headOf(b)
	return one.Description == other.Description && (!c.old.hasSkillIn(one.Folder) || !c.old.hasSkillIn(other.Folder))
}

// headOf returns the version that stands for the skill: the installed one, or else the first of a known agent.
func (c *Change) headOf(f family) candidate {
	rank := func(agent string) []int {
		return []int{oneIf(c.old.hasSkillIn(f[agent].Folder)), oneIf(isKnownAgent(agent))}
	}
	return f[slices.MaxFunc(slices.Sorted(maps.Keys(f)), func(a, b string) int { return slices.Compare(rank(a), rank(b)) })]
}

// folderFor returns the version for one of a skill's roots: that of its client, of one that this reads, or the shared one.
// Failing that, the shared root gets the version of a client for which it would hide another.
func (r *Record) folderFor(sk Skill, root string, roots []string) string {
	if len(sk.versions) == 0 {
		return sk.Folder
	}
	var wanted, yielding []string
	for _, other := range slices.Sorted(maps.Keys(r.Clients)) {
		client := r.Clients[other]
		switch {
		case !slices.Contains(clients.Names(), client) || !slices.Contains(roots, other):
		case resolveSoFar(other) == resolveSoFar(root): // the user may have linked one root to another
			wanted = append(wanted, agentsRead(client)...)
		case r.Clients[root] == "" && readsSharedFirst(client):
			yielding = append(yielding, "."+client)
		}
	}
	for _, agent := range slices.Concat(wanted, []string{sharedAgent}, yielding) {
		if version, ok := sk.versions[agent]; ok {
			return version.Folder
		}
	}
	return sk.Folder
}

// agentsRead returns a client's own dot folder, and then those that it reads in a project.
func agentsRead(client string) []string {
	agents := []string{"." + client}
	for _, root := range slices.Backward(clients.Named(client).Roots) {
		if root.In == clients.Project {
			agents = append(agents, agentOf(root.Dir))
		}
	}
	return agents
}

// readsSharedFirst reports whether a skill in the shared root hides one in the client's own.
func readsSharedFirst(client string) (isShared bool) {
	for _, root := range clients.Named(client).Roots {
		if root.In != clients.Project && (root.In == clients.OwnHome || agentOf(root.Dir) == sharedAgent) {
			isShared = strings.HasSuffix(root.Dir, sharedAgent+"/skills")
		}
	}
	return isShared
}

// holds reports whether a path lies in any version of the skill.
func (sk Skill) holds(name string) bool {
	for _, version := range sk.versions {
		if liesIn(version.Folder, name) {
			return true
		}
	}
	return liesIn(sk.Folder, name)
}
