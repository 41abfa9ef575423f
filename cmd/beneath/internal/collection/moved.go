package collection

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/text"
)

// continuedBy returns the installed skill that each new folder continues.
//
// Invariant: a skill goes on only in a folder that it had or that the user has chosen, or in a new one as the only one that its name has
// had. If a linked one may have become another, there is an error, and only removing it settles that.
func (c *Change) continuedBy(found []candidate) (map[string]Skill, error) {
	earlier := map[string]Skill{}
	gone := slices.Clone(c.old.Skills)
	next := func(is func(now Skill) bool) int {
		return slices.IndexFunc(found, func(now candidate) bool { return earlier[now.Folder].Folder == "" && is(now.Skill) })
	}
	for _, isSame := range []func(old, now Skill) bool{
		func(old, now Skill) bool {
			return old.isNamedLike(now) && len(old.Chosen) > 0 && c.holdsChoices(old, now)
		},
		func(old, now Skill) bool { return old.isNamedLike(now) && old.Folder == now.Folder },
		func(old, now Skill) bool { return old.isNamedLike(now) && old.sharesFolder(now) },
		func(old, now Skill) bool {
			return old.isNamedLike(now) && c.isAlone(old, found) && !c.old.hadSkillFileIn(now.Folder)
		},
		func(old, now Skill) bool { // the source has renamed it
			return old.Folder == now.Folder && next(old.isNamedLike) < 0 && !slices.ContainsFunc(c.passedOver, old.isNamedLike)
		},
	} {
		gone = slices.DeleteFunc(gone, func(old Skill) bool {
			i := next(func(now Skill) bool { return isSame(old, now) })
			if i >= 0 {
				earlier[found[i].Folder] = old
			}
			return i >= 0
		})
	}
	var doubts []string
	for _, old := range c.old.Skills {
		if doubt := c.doubtAbout(old, found, earlier); doubt != "" {
			doubts = append(doubts, doubt)
		}
	}
	if len(doubts) > 0 {
		const advice = "Unlink each such skill with 'beneath skills remove %s/NAME'. Then repeat 'skills add' with --skill FOLDER, for each agent that is to have it"
		return nil, fmt.Errorf("%s. "+advice, strings.Join(doubts, ". "), c.Name)
	}
	return earlier, nil
}

// doubtAbout says why a skill's links cannot be carried over, or returns "". A chosen folder must still be the skill's. So must any
// other that is linked, if there is a namesake that its root does not have.
func (c *Change) doubtAbout(old Skill, found []candidate, earlier map[string]Skill) string {
	var successor Skill
	if i := slices.IndexFunc(found, func(now candidate) bool { return earlier[now.Folder].Folder == old.Folder }); i >= 0 {
		successor = found[i].Skill
	}
	for _, l := range old.Links {
		root := filepath.Dir(l.At)
		var heirs []string
		for _, now := range found {
			if old.isNamedLike(now.Skill) && !slices.Contains(earlier[now.Folder].roots(), root) {
				heirs = append(heirs, now.Folder)
			}
		}
		for _, now := range c.passedOver {
			if old.isNamedLike(now) && (successor.Folder == "" || !c.old.hadSkillFileIn(now.Folder)) {
				heirs = append(heirs, now.Folder)
			}
		}
		typed, folder := old.chosenFor(root), c.old.folderOf(l)
		switch {
		case typed != "" && !c.isVersionOf(successor, typed):
			return text.Sprintf("You have chosen %q for %q, and that folder no longer holds that skill", typed, old.Link)
		case typed == "" && len(heirs) > 0 && !slices.Contains(successor.Folders, folder):
			return text.Sprintf("Your %q came from %q, and the source now has another skill of that name in %s", old.Link, folder, strings.Join(heirs, " and "))
		}
	}
	return ""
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
