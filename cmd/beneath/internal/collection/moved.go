package collection

import (
	"path"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/internal/frontmatter"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/securefs"
)

// continuedBy returns the installed skill that each new folder continues: that of the same folder and name, or else the
// likest of its name, that may be it, or else that of the same folder.
func (c *Change) continuedBy(found []candidate, files tree) map[string]Skill {
	earlier := map[string]Skill{}
	var gone []Skill
	for _, old := range c.old.Skills {
		if slices.ContainsFunc(found, func(each candidate) bool { return each.Folder == old.Folder && old.isNamedLike(each.Skill) }) {
			earlier[old.Folder] = old
		} else {
			gone = append(gone, old)
		}
	}
	type pair struct {
		old      Skill
		folder   string
		likeness []int
	}
	var pairs []pair
	for _, old := range gone {
		for _, each := range found {
			if old.isNamedLike(each.Skill) && c.mayContinue(old, each, found) {
				pairs = append(pairs, pair{old, each.Folder, c.old.likeness(old, each, files)})
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return slices.Compare(b.likeness, a.likeness) })
	isContinued := map[string]bool{}
	for _, p := range pairs {
		if _, isTaken := earlier[p.folder]; !isTaken && !isContinued[p.old.Folder] {
			earlier[p.folder], isContinued[p.old.Folder] = p.old, true
		}
	}
	for _, old := range gone {
		_, isTaken := earlier[old.Folder]
		if !isTaken && !isContinued[old.Folder] && slices.ContainsFunc(found, func(each candidate) bool { return each.Folder == old.Folder }) {
			earlier[old.Folder] = old
		}
	}
	return earlier
}

// mayContinue reports whether a namesake may be an installed skill that has moved. A lone skill goes on only as the one that
// surely has the name, and one of several only as one that is like it.
func (c *Change) mayContinue(old Skill, now candidate, found []candidate) bool {
	if slices.Contains(old.Folders, now.Folder) {
		return true
	}
	if slices.ContainsFunc(c.old.Skills, func(other Skill) bool { return other.Was == old.sourceName() }) {
		return c.resembles(old, now)
	}
	return c.Files.isSurest(now, slices.DeleteFunc(slices.Clone(found), func(each candidate) bool { return !old.isNamedLike(each.Skill) }))
}

// resembles reports whether a candidate is like an installed skill.
func (c *Change) resembles(old Skill, now candidate) bool {
	root, err := securefs.OpenRoot(c.Dir, securefs.MaxFileSize(frontmatter.MaxFile))
	if err != nil {
		return true // the copy has gone, so only the name is left to go by
	}
	defer root.Close()
	was, raw, err := c.readSkill(root, path.Join(old.Folder, gate.SkillFile))
	return err != nil || isAlike(candidate{Skill: was, raw: raw}, now)
}

// isNamedLike reports whether an installed skill had the name that the source now gives one.
func (sk Skill) isNamedLike(now Skill) bool {
	return now.Name == sk.sourceName() || now.Link == sk.Link
}

// likeness counts, by falling weight: whether the folder is a usual place, whether it is new, the files that are equal, and the names that both paths hold.
func (r *Record) likeness(old Skill, now candidate, files tree) []int {
	var isNew, equal, shared int
	if r.Files[now.file] == (item{}) {
		isNew = 1
	}
	for name, it := range r.Files {
		rel, isOwn := strings.CutPrefix(name, old.Folder+"/")
		isRenamed := isOwn && old.Was != "" && gate.IsSkillFile(rel) && it.Digest == digest.Of(withName(now.raw, old.Name))
		if isRenamed || isOwn && files[now.Folder+"/"+rel] == it {
			equal++
		}
	}
	for name := range strings.SplitSeq(old.Folder, "/") {
		if slices.Contains(strings.Split(now.Folder, "/"), name) {
			shared++
		}
	}
	return []int{oneIf(standing(files.claimOf(now)[0]) != elsewhere), isNew, equal, shared}
}

// noteMoves tells the user of each link that will lead to another folder, unless the only skill of its name has moved to a new one.
func (c *Change) noteMoves(found []candidate) {
	for _, old := range c.old.Skills {
		i := slices.IndexFunc(c.Skills, func(sk Skill) bool { return sk.Link == old.Link })
		if i < 0 || !old.IsLinked() || c.Skills[i].Folder == old.Folder {
			continue
		}
		now := c.Skills[i].Folder
		if _, isContinued := c.earlier[now]; !isContinued && len(c.old.Roots) == 0 { // so it is not linked
			continue
		}
		hadTwin := slices.ContainsFunc(c.old.Skills, func(other Skill) bool { return other.Was == old.sourceName() })
		isDoubtful := slices.ContainsFunc(found, func(other candidate) bool {
			return old.isNamedLike(other.Skill) && (other.Folder != now || c.old.Files[other.file] != item{})
		})
		if hadTwin || isDoubtful {
			c.shelf.Warn(now, text.Sprintf("becomes %q, which was %q. Several skills have that name, so check that it is the same", old.Link, old.Folder))
		}
	}
}
