package collection

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/clients"
)

// A source may hold a version of a skill for each agent, in dot folders. Those count as one skill, and each root gets
// the version of its own agent.

// A family holds the versions of one skill, by each agent's dot folder, or by [forAll].
type family map[string]candidate

const forAll = ""

// joinVersions returns one candidate for each skill among some of one name.
func (c *Change) joinVersions(named []candidate) (found []candidate) {
	plain, dotted := c.byPlace(named)
	var families []family
	for _, each := range plain {
		families = append(families, family{forAll: each})
	}
	for _, side := range c.sideBySide(dotted) {
		if i := slices.IndexFunc(families, func(f family) bool { return c.mayJoin(f, side, plain) }); i >= 0 {
			maps.Copy(families[i], side)
		} else {
			families = append(families, side)
		}
	}
	slices.SortStableFunc(families, func(a, b family) int { return slices.Compare(c.Files.claimOfAll(a), c.Files.claimOfAll(b)) })
	isUsed := map[string]bool{} // a folder with several places may be in several families
	for _, f := range families {
		maps.DeleteFunc(f, func(_ string, version candidate) bool { return isUsed[version.Folder] })
		for _, version := range f {
			isUsed[version.Folder] = true
		}
		found = append(found, c.skillsOf(f)...)
	}
	for i, each := range found {
		for _, version := range each.all() {
			found[i].Folders = union(found[i].Folders, []string{version.Folder})
		}
	}
	return found
}

// byPlace returns each candidate at its surest plain place, and at each of its places in an agent's folder. The surest come first.
func (c *Change) byPlace(named []candidate) (plain, dotted []candidate) {
	var all []candidate
	for _, each := range named {
		for _, each.at = range each.places {
			all = append(all, each)
		}
	}
	slices.SortStableFunc(all, func(a, b candidate) int { return slices.Compare(c.Files.claimOf(a), c.Files.claimOf(b)) })
	for _, each := range all {
		if agentOf(each.at) != "" {
			dotted = append(dotted, each)
		} else if !slices.ContainsFunc(plain, func(other candidate) bool { return other.Folder == each.Folder }) {
			plain = append(plain, each)
		}
	}
	return plain, dotted
}

// sideBySide groups the candidates that are alike, and whose agents' folders lie in one folder.
func (c *Change) sideBySide(dotted []candidate) (sides []family) {
	for _, each := range dotted {
		above, agent := splitAtAgent(each.at)
		i := slices.IndexFunc(sides, func(side family) bool {
			_, hasOne := side[agent]
			head := c.headOf(side)
			theirs, _ := splitAtAgent(head.at)
			isStray := isKnownAgent(agent) && c.Files.standingOf(each.at) > c.Files.standingOf(head.at)
			return !hasOne && !isStray && theirs == above && c.areVersions(head, each)
		})
		if i < 0 {
			sides = append(sides, family{agent: each})
		} else {
			sides[i][agent] = each
		}
	}
	return sides
}

// mayJoin reports whether some agents' versions belong to a family. plain holds all of their name in plain folders.
//
// Invariant: versions are alike and are for different agents. They lie side by side, or all in usual places, where a plain one
// surely has the name. Or else all lie in no usual place, as in a folder of builds, and agree in description and text.
func (c *Change) mayJoin(f, side family, plain []candidate) bool {
	for agent := range side {
		if _, isShared := f[agent]; isShared {
			return false
		}
	}
	one, other := c.headOf(f), c.headOf(side)
	above, agent := splitAtAgent(other.at)
	isUsual := func(f family) bool { return standing(c.Files.claimOfAll(f)[0]) != elsewhere }
	isAtTop := isUsual(side) || above == "" && !isKnownAgent(agent)
	own, hasPlain := f[forAll]
	switch {
	case !c.areVersions(one, other):
		return false
	case hasPlain:
		return above != "" && path.Dir(own.at) == path.Join(above, "skills") || isAtTop && isUsual(f) && c.Files.isSurest(own, plain)
	}
	return !isUsual(f) && !isUsual(side) && (c.wereOne(one, other) || one.Description == other.Description && sharesText(one, other))
}

// areVersions goes by the text, unless the installed copy has settled it.
func (c *Change) areVersions(one, other candidate) bool {
	areTwo := c.old.hasSkillIn(one.Folder) && c.old.hasSkillIn(other.Folder)
	return one.Folder == other.Folder || c.wereOne(one, other) || !areTwo && isAlike(one, other)
}

func (c *Change) wereOne(one, other candidate) bool {
	return slices.ContainsFunc(c.old.Skills, func(sk Skill) bool {
		return slices.Contains(sk.Folders, one.Folder) && slices.Contains(sk.Folders, other.Folder)
	})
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

// folderFor returns the version for one of a skill's roots: the user's choice, that of its client, the shared one if it reads that, the plain one, or
// another that it reads. Failing all, the shared root gets the version of a client for which it would hide that.
func (c *Change) folderFor(sk Skill, root string, roots []string) string {
	if typed := sk.chosenFor(root); typed != "" {
		return c.endOf(typed)
	}
	if len(sk.versions) < 2 {
		return sk.Folder
	}
	var own, read, hidden []string
	for _, other := range slices.Sorted(maps.Keys(c.Clients)) {
		client := c.Clients[other]
		switch {
		case !slices.Contains(clients.Names(), client) || !slices.Contains(roots, other):
		case resolveSoFar(other) == resolveSoFar(root): // the user may have linked one root to another
			own, read = append(own, ownAgents(client)...), append(read, agentsRead(client)...)
		case c.Clients[root] == "" && readsSharedFirst(client):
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

// holds reports whether a path lies in any version of the skill that is less than the whole collection.
func (sk Skill) holds(name string) bool {
	return slices.ContainsFunc(sk.Folders, func(folder string) bool { return folder != "." && liesIn(folder, name) })
}
