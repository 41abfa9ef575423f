package collection

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/text"
)

// continuedBy returns the installed skill that each new folder continues.
//
// Invariant: a skill goes on only in a folder that it had or that the user names, or as the only one that its name has had. If a
// linked one may have become another, there is an error.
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
	for _, isSame := range []func(old, now Skill) bool{
		func(old, now Skill) bool { return len(old.Chosen) > 0 && c.holdsChoices(old, now) },
		func(old, now Skill) bool { return old.Folder == now.Folder },
		Skill.sharesFolder,
		func(old, _ Skill) bool { return c.isAlone(old, found) },
		func(old, now Skill) bool {
			return old.IsLinked() && c.isNamed(now) && isOnlyLinked(old, earlier, c.old.Skills)
		},
	} {
		follow(func(old Skill, now candidate) bool { return old.isNamedLike(now.Skill) && isSame(old, now.Skill) })
	}
	var doubts []error
	for _, old := range c.old.Skills {
		doubts = append(doubts, c.checkHasNoHeir(old, found, earlier))
	}
	if err := errors.Join(doubts...); err != nil {
		return nil, err
	}
	follow(func(old Skill, now candidate) bool { return old.Folder == now.Folder }) // the source has renamed it
	return earlier, nil
}

// isOnlyLinked reports whether each other linked skill of that name has been followed.
func isOnlyLinked(old Skill, earlier map[string]Skill, installed []Skill) bool {
	isFollowed := map[string]bool{old.Folder: true}
	for _, was := range earlier {
		isFollowed[was.Folder] = true
	}
	return !slices.ContainsFunc(installed, func(other Skill) bool {
		return other.IsLinked() && other.sourceName() == old.sourceName() && !isFollowed[other.Folder]
	})
}

// checkHasNoHeir fails if a linked folder is no longer its skill's, and may have become a namesake that the user does not have. A chosen
// folder is left to [Change.checkChoices].
func (c *Change) checkHasNoHeir(old Skill, found []candidate, earlier map[string]Skill) error {
	var lost, heirs []string
	for _, l := range old.Links {
		if old.chosenFor(filepath.Dir(l.At)) == "" {
			lost = append(lost, c.old.folderOf(l))
		}
	}
	for _, now := range found {
		switch was := earlier[now.Folder]; {
		case old.isNamedLike(now.Skill) && c.isNamed(now.Skill): // the user has settled it
			return nil
		case was.Folder == old.Folder:
			lost = slices.DeleteFunc(lost, func(folder string) bool { return slices.Contains(now.Folders, folder) })
		case old.isNamedLike(now.Skill) && !was.IsLinked():
			heirs = append(heirs, now.Folder)
		}
	}
	if len(lost) == 0 || len(heirs) == 0 {
		return nil
	}
	const format = "%q was in %q, and beneath cannot tell whether it is now in %s. Say which with 'beneath skills add' and --skill FOLDER, or run 'beneath skills remove %s'"
	return text.Errorf(format, old.Link, lost[0], strings.Join(heirs, " or "), old.Link)
}

// isAlone reports whether no other skill has had an installed one's name, and only one has it now.
func (c *Change) isAlone(old Skill, found []candidate) bool {
	isTwin := func(was choice) bool { return was.Link != old.Link && was.Name == old.sourceName() }
	namesakes := slices.DeleteFunc(slices.Clone(found), func(now candidate) bool { return !old.isNamedLike(now.Skill) })
	return len(namesakes) == 1 && !slices.ContainsFunc(c.old.choices(), isTwin)
}

// isNamedLike reports whether an installed skill had the name that the source now gives one.
func (sk Skill) isNamedLike(now Skill) bool {
	return now.Name == sk.sourceName() || now.Link == sk.Link
}

func (sk Skill) sharesFolder(other Skill) bool {
	return slices.ContainsFunc(sk.Folders, func(folder string) bool { return slices.Contains(other.Folders, folder) })
}
