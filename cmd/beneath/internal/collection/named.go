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
		if i := slices.IndexFunc(c.Skills, func(sk Skill) bool { return sk.Name == name || sk.Link == name }); i >= 0 {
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

// isNamed reports whether the request names one of a skill's folders.
func (c *Change) isNamed(sk Skill) bool {
	return slices.ContainsFunc(c.named, func(name string) bool { return c.isVersionOf(sk, name) })
}

// isWanted reports whether the user names a folder, or has done so before.
func (c *Change) isWanted(folder string) bool {
	return slices.ContainsFunc(c.named, func(name string) bool { return c.endOf(name) == folder }) ||
		slices.ContainsFunc(c.old.Skills, func(sk Skill) bool { return slices.Contains(sk.Folders, folder) })
}

// holdsChoices reports whether a new skill has each version that the user has chosen of an installed one.
func (c *Change) holdsChoices(old, now Skill) bool {
	return !slices.ContainsFunc(slices.Collect(maps.Values(old.Chosen)), func(typed string) bool { return !c.isVersionOf(now, typed) })
}

// checkChoices fails if a folder that the user has chosen no longer holds its skill, unless they choose again.
//
// Invariant: no other version takes the place of a chosen one unasked.
func (c *Change) checkChoices(named map[string]string) error {
	for _, old := range c.old.Skills {
		var now Skill
		isChosenAgain := false
		for _, sk := range c.Skills {
			if c.earlier[sk.Folder].Folder == old.Folder {
				now = sk
			}
			if _, isNamed := named[sk.Folder]; isNamed && sk.sourceName() == old.sourceName() {
				isChosenAgain = true
			}
		}
		for _, typed := range slices.Sorted(maps.Values(old.Chosen)) {
			if !isChosenAgain && !c.isVersionOf(now, typed) {
				const format = "you have chosen %q for %q, and that folder no longer holds it. Choose again with 'beneath skills add' and --skill, or run 'beneath skills remove %s'"
				return text.Errorf(format, typed, old.Link, old.Link)
			}
		}
	}
	return nil
}

// settleChoices gives a skill the earlier choices that still hold, and a path that the request names for its roots.
func (c *Change) settleChoices(sk *Skill, typed string, roots []string) {
	sk.Chosen = maps.Clone(c.earlier[sk.Folder].Chosen)
	maps.DeleteFunc(sk.Chosen, func(root, earlier string) bool {
		isRequested := slices.ContainsFunc(roots, func(other string) bool { return resolveSoFar(other) == resolveSoFar(root) })
		return typed != "" && isRequested || !c.isVersionOf(*sk, earlier)
	})
	if typed == "" {
		return
	}
	if sk.Chosen == nil {
		sk.Chosen = map[string]string{}
	}
	for _, root := range roots {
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
