package collection

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/lazy"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/securefs"
)

// A source may hold one skill several times: through links to its SKILL.md, and as exact copies.

// A candidate is a skill as its source has it.
type candidate struct {
	Skill
	file string
	raw  []byte
}

// readSkills returns each skill once. The installed ones come first.
func (c *Change) readSkills(root *securefs.Root, files tree) (found []candidate) {
	all := c.bySkillFile(root, files)
	isInstalled := func(each candidate) bool { return c.old.hasSkillIn(each.Folder) }
	installed := slices.DeleteFunc(slices.Clone(all), func(each candidate) bool { return !isInstalled(each) })
	byContent := map[string]int{}
	for _, each := range slices.Concat(installed, slices.DeleteFunc(all, isInstalled)) {
		content := each.Link + "\x00" + contentOf(files, each)
		i, isSeen := byContent[content]
		if !isSeen || isInstalled(each) {
			byContent[content], found = len(found), append(found, each)
			continue
		}
		found[i].places = append(found[i].places, each.places...)
		if agentOf(each.file) == "" && c.old.Files[each.file] == (item{}) {
			c.shelf.Warn(each.file, text.Sprintf("is not linked, since it is an exact copy of the skill %q", each.Name))
		}
	}
	return found
}

// bySkillFile returns one candidate for each SKILL.md, however many links lead to it. A copy at the top counts as such a link,
// since all else in the source lies beside that one.
func (c *Change) bySkillFile(root *securefs.Root, files tree) (found []candidate) {
	var ends []string
	sharing := map[string][]candidate{}
	for _, file := range c.skillFiles(files) {
		sk, raw, err := c.readSkill(root, file)
		if err != nil {
			c.shelf.Warn(file, fmt.Sprintf("is not linked: %v", err))
			continue
		}
		end, _ := root.Resolve(file) // it has just been read
		if len(ends) > 0 && agentOf(file) == "" && sharing[ends[0]][0].Folder == "." && bytes.Equal(sharing[ends[0]][0].raw, raw) {
			end = ends[0]
		}
		if sharing[end] == nil {
			ends = append(ends, end)
		}
		sharing[end] = append(sharing[end], candidate{Skill: sk, file: file, raw: raw})
	}
	for _, end := range ends {
		best := c.withItsFiles(root, files, sharing[end])
		for _, each := range sharing[end] {
			best.places = append(best.places, each.Folder)
		}
		found = append(found, best)
	}
	return found
}

// withItsFiles chooses among the folders that share a SKILL.md. By falling weight, one counts that has more of the paths
// which the text names, that has files of its own, that is installed, and whose SKILL.md is no link.
func (c *Change) withItsFiles(root *securefs.Root, files tree, sharing []candidate) candidate {
	if len(sharing) == 1 {
		return sharing[0]
	}
	named := pathsIn(sharing[0].raw, maxLookups/len(sharing))
	weights := map[string][]int{}
	for _, each := range sharing {
		present := 0
		for _, name := range named {
			if _, err := root.Stat(path.Join(each.Folder, name)); err == nil {
				present++
			}
		}
		hasOwn := each.Folder != "." && hasFilesBeside(files, each.file) // the top has a README anyway
		weights[each.file] = []int{present, oneIf(hasOwn), oneIf(c.old.hasSkillIn(each.Folder)), oneIf(files[each.file].Link == "")}
	}
	return slices.MaxFunc(sharing, func(a, b candidate) int { return slices.Compare(weights[a.file], weights[b.file]) })
}

func oneIf(is bool) int {
	if is {
		return 1
	}
	return 0
}

// maxLookups bounds those for one SKILL.md.
const maxLookups = 2000

var pathWord = lazy.Regexp(`[\pL\pN_./-]*[./][\pL\pN_./-]*`)

// pathsIn returns the first words of a text that may be paths from its folder. After a placeholder, one starts with a slash.
func pathsIn(raw []byte, most int) (names []string) {
	isSeen := map[string]bool{}
	for _, word := range pathWord().FindAllString(string(raw), -1) {
		name := path.Clean(strings.TrimLeft(strings.TrimRight(word, "."), "/"))
		isFileOrFolder := strings.Contains(word, "/") || strings.Contains(name, ".")
		if isFileOrFolder && strings.Trim(name, "./") != "" && !isSeen[name] && len(names) < most {
			names, isSeen[name] = append(names, name), true
		}
	}
	return names
}

// hasFilesBeside reports whether a file's folder holds any that is no link.
func hasFilesBeside(files tree, file string) bool {
	for name, it := range files {
		if name != file && it.Link == "" && liesIn(path.Dir(file), name) {
			return true
		}
	}
	return false
}

// contentOf is the same for two skills with the same SKILL.md, whose other files are alike too.
func contentOf(files tree, sk candidate) string {
	own := tree{"": {Digest: digest.Of(sk.raw)}}
	for name, it := range files {
		if rel, ok := strings.CutPrefix(name, sk.Folder+"/"); ok && it.Link == "" && !gate.IsSkillFile(rel) {
			own[rel] = it
		}
	}
	return own.sum()
}
