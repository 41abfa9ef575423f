package collection

import (
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/text"
)

// continuedBy returns the installed skill that each new folder continues.
//
// Invariant: a skill goes on only in a folder that it had, or as the only one of its name before and after. If a linked one
// may have become another, there is an error.
func (c *Change) continuedBy(found []candidate) (map[string]Skill, error) {
	earlier := map[string]Skill{}
	gone := slices.Clone(c.old.Skills)
	follow := func(continues func(Skill, candidate) bool) {
		gone = slices.DeleteFunc(gone, func(old Skill) bool {
			i := slices.IndexFunc(found, func(now candidate) bool { return earlier[now.Folder].Folder == "" && continues(old, now) })
			if i >= 0 {
				earlier[found[i].Folder] = old
			}
			return i >= 0
		})
	}
	follow(func(old Skill, now candidate) bool { return old.isNamedLike(now.Skill) && old.Folder == now.Folder })
	follow(func(old Skill, now candidate) bool { return old.isNamedLike(now.Skill) && old.sharesFolder(now.Skill) })
	follow(func(old Skill, now candidate) bool { return old.isNamedLike(now.Skill) && c.isAlone(old, found) })
	for _, old := range c.old.Skills {
		if err := c.checkHasNoHeir(old, found, earlier); err != nil {
			return nil, err
		}
	}
	follow(func(old Skill, now candidate) bool { return old.Folder == now.Folder }) // the source has renamed it
	return earlier, nil
}

// checkHasNoHeir fails if a linked folder is no longer its skill's, and a namesake that continues no skill may have taken its place.
func (c *Change) checkHasNoHeir(old Skill, found []candidate, earlier map[string]Skill) error {
	lost, _ := c.old.Versions(old)
	var heirs []string
	for _, now := range found {
		switch was, isContinued := earlier[now.Folder]; {
		case was.Folder == old.Folder:
			lost = slices.DeleteFunc(lost, func(folder string) bool { return slices.Contains(now.Folders, folder) })
		case !isContinued && old.isNamedLike(now.Skill):
			heirs = append(heirs, now.Folder)
		}
	}
	if len(lost) == 0 || len(heirs) == 0 {
		return nil
	}
	const format = "%q was in %q. Several skills have had that name, so beneath cannot tell whether it is now in %s. " +
		"Run 'beneath skills remove %s', and then 'skills add' with --skill for the folder that you want. Or remove the collection, and add it anew"
	return text.Errorf(format, old.Link, lost[0], strings.Join(heirs, " or "), old.Link)
}

// isAlone reports whether no other skill had an installed one's name, and only one has it now.
func (c *Change) isAlone(old Skill, found []candidate) bool {
	isTwin := func(other Skill) bool { return other.Folder != old.Folder && other.sourceName() == old.sourceName() }
	namesakes := slices.DeleteFunc(slices.Clone(found), func(now candidate) bool { return !old.isNamedLike(now.Skill) })
	return len(namesakes) == 1 && !slices.ContainsFunc(c.old.Skills, isTwin)
}

// isNamedLike reports whether an installed skill had the name that the source now gives one.
func (sk Skill) isNamedLike(now Skill) bool {
	return now.Name == sk.sourceName() || now.Link == sk.Link
}

func (sk Skill) sharesFolder(other Skill) bool {
	return slices.ContainsFunc(sk.Folders, func(folder string) bool { return slices.Contains(other.Folders, folder) })
}
