package collection

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/internal/frontmatter"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/securefs"
)

// A source may hold one skill several times: as exact copies, and as stubs that point to it.

// A candidate is a skill as its source has it.
type candidate struct {
	Skill
	file string
	raw  []byte

	content  string          // the same for exact copies
	siblings string          // the same if the folders around two skills are alike
	around   map[string]item // the files outside its folder that its text names
	copies   []candidate     // itself, and each folder that it stands for
	places   []string        // each folder that has this very skill, also through a link
	at       string          // the one of those for which it stands in a family
}

// all returns each real folder of the skill once, the versions before the copies.
func (sk candidate) all() []candidate {
	versions := []candidate{sk}
	for _, agent := range slices.Sorted(maps.Keys(sk.versions)) {
		versions = append(versions, sk.versions[agent])
	}
	all := slices.Clone(versions)
	for _, version := range versions {
		all = append(all, version.copies...)
	}
	isSeen := map[string]bool{}
	return slices.DeleteFunc(all, func(each candidate) (isRepeat bool) {
		isRepeat, isSeen[each.Folder] = isSeen[each.Folder], true
		return isRepeat
	})
}

// readSkills returns each skill once. The installed ones come first, and the others by their claims.
func (c *Change) readSkills(root *securefs.Root, files tree) []candidate {
	byName := map[string][]candidate{}
	for _, each := range c.bySkillFile(root, files) {
		byName[each.Name] = append(byName[each.Name], each)
	}
	var found []candidate
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		found = append(found, c.joinVersions(c.withoutCopies(byName[name]))...)
	}
	rank := func(sk candidate) []int {
		return append([]int{oneIf(!c.old.hasSkillIn(sk.Folder))}, files.claimOf(sk)...)
	}
	slices.SortStableFunc(found, func(a, b candidate) int { return slices.Compare(rank(a), rank(b)) })
	return found
}

// withoutCopies lets one candidate take the places of its exact copies and stubs. Two that are both installed stay two.
func (c *Change) withoutCopies(named []candidate) (distinct []candidate) {
	isStub := map[string]bool{}
	for _, each := range named {
		isStub[each.Folder] = slices.ContainsFunc(named, func(other candidate) bool { return each.onlyPointsTo(other, c.Files) })
	}
	rank := func(sk candidate) []int {
		return []int{oneIf(isStub[sk.Folder]), -len(sk.around), oneIf(!c.old.hasSkillIn(sk.Folder)), int(c.Files.standingOf(sk.Folder))}
	}
	slices.SortStableFunc(named, func(a, b candidate) int { return slices.Compare(rank(a), rank(b)) })
	for _, each := range named {
		i := slices.IndexFunc(distinct, func(other candidate) bool {
			return each.onlyPointsTo(other, c.Files) || c.standsIn(other, each) && !c.old.hasSkillIn(each.Folder)
		})
		if i < 0 {
			distinct = append(distinct, each)
			continue
		}
		distinct[i].places = append(distinct[i].places, each.places...)
		distinct[i].copies = append(distinct[i].copies, each.copies...)
	}
	return distinct
}

// maxStub is how long the text of a SKILL.md may be that only points to another.
const maxStub = 400

// onlyPointsTo reports whether a skill has no file, setting or description of its own, and a short text that names another's SKILL.md.
func (sk candidate) onlyPointsTo(other candidate, files tree) bool {
	if sk.Folder == other.Folder || sk.Description != other.Description || len(sk.raw) > maxStub+len(sk.Description) {
		return false
	}
	isNamed := slices.ContainsFunc(pathsIn(sk.raw, maxLookups), func(name string) bool {
		return gate.IsSkillFile(name) && (slices.Contains(other.places, path.Dir(name)) || slices.Contains(other.places, path.Join(sk.Folder, path.Dir(name))))
	})
	if !isNamed {
		return false
	}
	own, theirs := fieldsOf(sk.raw), fieldsOf(other.raw)
	maps.DeleteFunc(own, func(key string, value any) bool { return reflect.DeepEqual(value, theirs[key]) })
	return len(own) == 0 && !hasFilesBeside(files, sk.file)
}

func fieldsOf(raw []byte) map[string]any {
	content, _ := frontmatter.Text(raw) // readSkill has read it once
	block, _, _ := frontmatter.Split(content, true, frontmatter.MaxBlock)
	fields, _ := block.Fields()
	return fields
}

// standsIn reports whether a skill is an exact copy of another, and loses nothing that lies around that one. An agent's
// copy stays among its own siblings, unless all of those are copies too, or it lacks a file that it names.
func (c *Change) standsIn(sk, other candidate) bool {
	switch {
	case sk.content != other.content, c.Files.liesInPlugin(sk.Folder) && c.Files.liesInPlugin(other.Folder):
		return false
	case agentOf(sk.Folder) != agentOf(other.Folder) && len(sk.around) == len(other.around):
		return sk.siblings == other.siblings
	}
	for name, it := range other.around {
		if sk.around[name] != it {
			return false
		}
	}
	return true
}

func (sk *candidate) lookAround(root *securefs.Root, files tree) {
	sk.around = map[string]item{}
	if bytes.Contains(sk.raw, []byte("PLUGIN_ROOT")) && files.liesInPlugin(sk.Folder) {
		sk.around["/"] = item{Link: sk.Folder} // which stands for all of its plugin
	}
	for _, name := range pathsIn(sk.raw, maxLookups) {
		if !strings.HasPrefix(name, "../") {
			continue
		}
		if end, err := root.Resolve(path.Join(sk.Folder, name)); err == nil {
			sk.around[name] = item{Digest: cmp.Or(files[end].Digest, end)}
		}
	}
}

// isAlike reports whether two skills have one description, or much of one text.
func isAlike(one, other candidate) bool {
	return one.Description == other.Description || sharesText(one, other)
}

// sharesText reports whether the second skill has half of the first's lines. Headings and fences say too little.
func sharesText(one, other candidate) bool {
	_, _, body, _ := frontmatter.Read(one.raw, true, frontmatter.MaxBlock) // readSkill has done that once
	has := map[string]bool{}
	for line := range strings.Lines(string(other.raw)) {
		has[strings.TrimSpace(line)] = true
	}
	kept, all := 0, 0
	for line := range strings.Lines(body) {
		if line = strings.TrimSpace(line); line != "" && !strings.ContainsAny(line[:1], "#`") {
			kept, all = kept+oneIf(has[line]), all+1
		}
	}
	return kept > 0 && 2*kept >= all
}

func oneIf(is bool) int {
	if is {
		return 1
	}
	return 0
}

// contentOf is the same for two skills with the same SKILL.md, whose other files are alike too.
func contentOf(files tree, links map[string]string, sk candidate) string {
	own := tree{"": {Digest: digest.Of(sk.raw)}}
	for name, it := range files {
		if rel, ok := strings.CutPrefix(name, sk.Folder+"/"); ok && name != sk.file {
			it.Link = strings.TrimPrefix(links[name], sk.Folder+"/")
			own[rel] = it
		}
	}
	return own.sum()
}
