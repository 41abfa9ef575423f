package collection

import (
	"cmp"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/text"
)

// continuedBy returns the installed skill that each new folder continues: that of the same folder, or else the
// likest of its name whose folder has gone.
func (r *Record) continuedBy(found []candidate, files tree) map[string]Skill {
	earlier := map[string]Skill{}
	var gone []Skill
	for _, old := range r.Skills {
		if slices.ContainsFunc(found, func(c candidate) bool { return c.Folder == old.Folder }) {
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
		for _, c := range found {
			if old.isNamedLike(c.Skill) && !isBesideOne(earlier, c) {
				pairs = append(pairs, pair{old, c.Folder, r.likeness(old, c, files)})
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
	return earlier
}

// isBesideOne reports whether a candidate is only another agent's version of a skill that stays in its dot folder.
func isBesideOne(staying map[string]Skill, c candidate) bool {
	for _, sk := range staying {
		if sk.isNamedLike(c.Skill) && agentOf(sk.Folder) != "" && isVersionOf(sk.Folder, c.Folder) {
			return true
		}
	}
	return false
}

// isNamedLike reports whether an installed skill had the name that the source now gives one.
func (sk Skill) isNamedLike(now Skill) bool {
	return now.Name == cmp.Or(sk.Was, sk.Name) || now.Link == sk.Link
}

// likeness counts, by falling weight: whether the folder is new, the files that are equal, and the names that both paths hold.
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
	return []int{isNew, equal, shared}
}

// noteMoves tells the user of each link that will lead to another folder, unless the only skill of its name has moved to a new one.
func (c *Change) noteMoves(found []candidate) {
	for _, old := range c.old.Skills {
		i := slices.IndexFunc(c.Skills, func(sk Skill) bool { return sk.Link == old.Link })
		if i < 0 || !old.IsLinked() || c.Skills[i].Folder == old.Folder {
			continue
		}
		now := c.Skills[i].Folder
		hadTwin := slices.ContainsFunc(c.old.Skills, func(other Skill) bool { return other.Was == cmp.Or(old.Was, old.Name) })
		isDoubtful := slices.ContainsFunc(found, func(other candidate) bool {
			return old.isNamedLike(other.Skill) && (other.Folder != now || c.old.Files[other.file] != item{})
		})
		if hadTwin || isDoubtful {
			c.shelf.Warn(now, text.Sprintf("becomes %q, which was %q. Several skills have that name, so check that it is the same", old.Link, old.Folder))
		}
	}
}
