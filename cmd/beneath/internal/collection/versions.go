package collection

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/clients"
	"github.com/beneath/beneath/securefs"
)

// A source may hold a version of a skill for each agent, in dot folders. Those count as one skill, and each root gets
// the version of its own agent.

// A family holds the versions of one skill, by each agent's dot folder, or by [forAll].
type family map[string]candidate

const forAll = ""

// joinVersions returns one candidate for each skill.
func (c *Change) joinVersions(root *securefs.Root, all []candidate) (found []candidate) {
	byName := map[string][]candidate{}
	for _, each := range all {
		byName[each.Name] = append(byName[each.Name], each)
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		named := byName[name]
		slices.SortStableFunc(named, func(a, b candidate) int { return slices.Compare(c.Files.claimOf(a), c.Files.claimOf(b)) })
		plain := slices.DeleteFunc(slices.Clone(named), func(each candidate) bool { return agentOf(each.Folder) != "" })
		sides := c.sideBySide(slices.DeleteFunc(named, func(each candidate) bool { return agentOf(each.Folder) == "" }))
		var families []family
		for _, each := range plain {
			families = append(families, family{forAll: each})
		}
		for _, side := range sides {
			if i := slices.IndexFunc(families, func(f family) bool { return c.mayJoin(f, side, plain) }); i >= 0 {
				c.join(root, families[i], side)
			} else {
				families = append(families, side)
			}
		}
		for _, f := range families {
			found = append(found, c.skillsOf(f)...)
		}
	}
	return found
}

// sideBySide groups the candidates of one name whose agents' folders lie in one folder. Two that differ and are for one agent are two skills.
func (c *Change) sideBySide(named []candidate) (sides []family) {
	byAbove, isSeen := map[string]family{}, map[string]bool{}
	for _, each := range named {
		above, agent := splitAtAgent(each.Folder)
		if isSeen[agent+"/"+each.content] && !c.old.hasSkillIn(each.Folder) {
			continue
		}
		isSeen[agent+"/"+each.content] = true
		side := byAbove[above]
		if _, hasOne := side[agent]; hasOne || side == nil {
			side = family{}
			sides = append(sides, side)
		}
		if byAbove[above] == nil {
			byAbove[above] = side
		}
		for _, folder := range each.places {
			if _, hasOne := side[agentOf(folder)]; !hasOne && agentOf(folder) != "" {
				side[agentOf(folder)] = each
			}
		}
	}
	return sides
}

// mayJoin reports whether some agents' versions belong to a family. plain holds all of their name in plain folders.
//
// Invariant: versions are alike in their text and are for different agents. A plain one lies beside the others, or surely has the name.
func (c *Change) mayJoin(f, side family, plain []candidate) bool {
	for agent := range side {
		if _, isShared := f[agent]; isShared {
			return false
		}
	}
	one, other := c.headOf(f), c.headOf(side)
	if own, hasPlain := f[forAll]; hasPlain {
		above, _ := splitAtAgent(other.Folder)
		isBeside := above != "" && path.Dir(own.Folder) == path.Join(above, "skills")
		if !isBeside && (c.Files.standingOf(own.Folder) == elsewhere || !c.Files.isSurest(own, plain)) {
			return false
		}
	}
	return isAlike(one, other) && (!c.old.hasSkillIn(one.Folder) || !c.old.hasSkillIn(other.Folder))
}

// join adds versions to a family. Of the plain one and an exact copy, that with the files which it names serves in both places.
func (c *Change) join(root *securefs.Root, f, side family) {
	for _, agent := range slices.Sorted(maps.Keys(side)) {
		f[agent] = side[agent]
		if own, hasPlain := f[forAll]; hasPlain && own.content == side[agent].content {
			f[agent] = c.withItsFiles(root, c.Files, []candidate{own, side[agent]})
			f[forAll] = f[agent]
		}
	}
}

// skillsOf returns the one that a family stands for. If it has only versions for agents that beneath does not know, each counts by itself.
func (c *Change) skillsOf(f family) (all []candidate) {
	_, hasPlain := f[forAll]
	if hasPlain || slices.ContainsFunc(slices.Collect(maps.Keys(f)), isKnownAgent) {
		head := c.headOf(f)
		head.versions = f
		return []candidate{head}
	}
	for _, agent := range slices.Sorted(maps.Keys(f)) {
		if !slices.ContainsFunc(all, func(each candidate) bool { return each.Folder == f[agent].Folder }) {
			all = append(all, f[agent])
		}
	}
	return all
}

// headOf returns the version that stands for the skill: the installed one, or else the plain one, or the first of a known agent.
func (c *Change) headOf(f family) candidate {
	rank := func(agent string) []int {
		return []int{oneIf(c.old.hasSkillIn(f[agent].Folder)), oneIf(agent == forAll || isKnownAgent(agent))}
	}
	return f[slices.MaxFunc(slices.Sorted(maps.Keys(f)), func(a, b string) int { return slices.Compare(rank(a), rank(b)) })]
}

// folderFor returns the version for one of a skill's roots: that of its client, the shared one if it reads that, the plain one, or
// another that it reads. Failing all, the shared root gets the version of a client for which it would hide that.
func (r *Record) folderFor(sk Skill, root string, roots []string) string {
	if len(sk.versions) < 2 {
		return sk.Folder
	}
	var own, read, hidden []string
	for _, other := range slices.Sorted(maps.Keys(r.Clients)) {
		client := r.Clients[other]
		switch {
		case !slices.Contains(clients.Names(), client) || !slices.Contains(roots, other):
		case resolveSoFar(other) == resolveSoFar(root): // the user may have linked one root to another
			own, read = append(own, ownAgents(client)...), append(read, agentsRead(client)...)
		case r.Clients[root] == "" && readsSharedFirst(client):
			hidden = append(hidden, "."+client)
		}
	}
	if len(own) == 0 || slices.Contains(read, sharedAgent) {
		own = append(own, sharedAgent)
	}
	for _, agent := range slices.Concat(own, []string{forAll}, read, []string{sharedAgent}, hidden) {
		if version, ok := sk.versions[agent]; ok {
			return version.Folder
		}
	}
	return sk.Folder
}

// ownAgents returns the dot folders that are a client's own.
func ownAgents(client string) []string {
	if slices.Contains(agentsRead(client), ".github") {
		return []string{"." + client, ".github"}
	}
	return []string{"." + client}
}

// agentsRead returns those that a client reads in a project, in its order.
func agentsRead(client string) (agents []string) {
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
