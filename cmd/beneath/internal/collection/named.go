package collection

import (
	"maps"
	"path"
	"slices"

	"github.com/beneath/beneath/internal/text"
)

// The user may name a skill by its folder in the source. That path is kept as they have typed it, and is followed anew at each update.

// namedSkills returns the folder of each skill that the request names, with the path if it names that by one.
func (c *Change) namedSkills() (map[string]string, error) {
	named := map[string]string{}
	for _, name := range c.named {
		if i := slices.IndexFunc(c.Skills, func(sk Skill) bool { return sk.isCalled(name) }); i >= 0 {
			if _, isKnown := named[c.Skills[i].Folder]; !isKnown {
				named[c.Skills[i].Folder] = ""
			}
			continue
		}
		i := slices.IndexFunc(c.Skills, func(sk Skill) bool { return c.isVersionOf(sk, name) })
		if i < 0 {
			return nil, c.noSuchSkill(name)
		}
		if other := named[c.Skills[i].Folder]; other != "" && c.endOf(other) != c.endOf(name) {
			return nil, text.Errorf("%q and %q are versions of one skill, and a root can have only one", other, name)
		}
		named[c.Skills[i].Folder] = path.Clean(name)
	}
	return named, nil
}

// endOf returns the real folder that a path of the user's leads to in the new copy, or "".
func (c *Change) endOf(typed string) string { return endIn(c.Staged, path.Clean(typed)) }

func (c *Change) isVersionOf(sk Skill, typed string) bool {
	return slices.Contains(sk.Folders, c.endOf(typed))
}

// onlyNamed returns the folder of the one among some namesakes that the request names by a path, or "".
func (c *Change) onlyNamed(rivals []candidate) string {
	named := slices.DeleteFunc(slices.Clone(rivals), func(each candidate) bool {
		return !slices.ContainsFunc(c.named, func(typed string) bool { return !each.isCalled(typed) && c.isVersionOf(each.Skill, typed) })
	})
	if len(named) != 1 || slices.ContainsFunc(c.named, named[0].isCalled) {
		return ""
	}
	return named[0].Folder
}

func (sk Skill) isCalled(name string) bool { return sk.Name == name || sk.Link == name }

// wantedFolders returns those that the user names or has had as skills, as [forAnyAgent] spells them.
func (c *Change) wantedFolders() map[string]bool {
	typed, isWanted := slices.Clone(c.named), map[string]bool{}
	for _, sk := range c.old.Skills {
		typed = slices.AppendSeq(typed, maps.Values(sk.Chosen))
		for _, folder := range sk.Folders {
			isWanted[forAnyAgent(folder)] = true
		}
	}
	for _, was := range c.old.Absent {
		isWanted[forAnyAgent(was.Folder)] = true
	}
	for _, name := range typed {
		isWanted[forAnyAgent(c.endOf(name))] = true
	}
	return isWanted
}

// holdsChoices reports whether a new skill has each version that the user has chosen of an installed one.
func (c *Change) holdsChoices(old, now Skill) bool {
	return !slices.ContainsFunc(slices.Collect(maps.Values(old.Chosen)), func(typed string) bool { return !c.isVersionOf(now, typed) })
}

// settleChoices gives a skill the earlier choices, and a path that the request names for its roots.
func (c *Change) settleChoices(sk *Skill, typed string, roots []string) {
	sk.Chosen = map[string]string{}
	maps.Copy(sk.Chosen, c.earlier[sk.Folder].Chosen)
	if typed == "" {
		return
	}
	for _, root := range roots {
		maps.DeleteFunc(sk.Chosen, func(other, _ string) bool { return resolveSoFar(other) == resolveSoFar(root) })
		sk.Chosen[root] = typed
	}
}

// chosenFor returns the path that the user has named for a root, or "". One root may be a link to another.
func (sk Skill) chosenFor(root string) string {
	for _, other := range slices.Sorted(maps.Keys(sk.Chosen)) {
		if resolveSoFar(other) == resolveSoFar(root) {
			return sk.Chosen[other]
		}
	}
	return ""
}
