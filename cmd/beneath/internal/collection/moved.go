package collection

import (
	"cmp"
	"slices"
	"strings"
)

// continuedBy returns the installed skill that each new folder continues: that of the same folder, or else the
// likest of its name whose folder has gone. So a link goes on leading to the skill that the user chose.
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
			if c.Name == cmp.Or(old.Was, old.Name) || c.Link == old.Link {
				pairs = append(pairs, pair{old, c.Folder, r.likeness(old.Folder, c.Folder, files)})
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

// likeness counts, by falling weight: whether both folders or neither are another agent's, the names that
// both paths end with, and the files that are equal.
func (r *Record) likeness(was, is string, files tree) []int {
	var sameKind, ending, equal int
	if isInDotFolder(was) == isInDotFolder(is) {
		sameKind = 1
	}
	a, b := strings.Split(was, "/"), strings.Split(is, "/")
	for ending < min(len(a), len(b)) && a[len(a)-1-ending] == b[len(b)-1-ending] {
		ending++
	}
	for name, it := range r.Files {
		if rel, ok := strings.CutPrefix(name, was+"/"); ok && files[is+"/"+rel] == it {
			equal++
		}
	}
	return []int{sameKind, ending, equal}
}
