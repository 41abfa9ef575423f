package collection

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/internal/frontmatter"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/lazy"
	"github.com/beneath/beneath/securefs"
)

// A source may hold one skill several times: through links to its SKILL.md, and as exact copies.

// A candidate is a skill as its source has it.
type candidate struct {
	Skill
	file string
	raw  []byte

	content string          // the same for exact copies
	around  map[string]item // the files outside its folder that its text names
	copies  []string        // the real folders among its places
	places  []string        // each folder that has this very skill, also through a link
	at      string          // the one of those for which it stands in a family
}

// readSkills returns each skill once. The installed ones come first, and the others by their claims.
func (c *Change) readSkills(root *securefs.Root, files tree) ([]candidate, error) {
	byName := map[string][]candidate{}
	for _, each := range c.bySkillFile(root, files) {
		byName[each.Name] = append(byName[each.Name], each)
	}
	var found []candidate
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		distinct, err := c.withoutCopies(root, byName[name])
		if err != nil {
			return nil, err
		}
		found = append(found, c.joinVersions(distinct)...)
	}
	rank := func(sk candidate) []int {
		return append([]int{oneIf(!c.old.hasSkillIn(sk.Folder))}, files.claimOf(sk)...)
	}
	slices.SortStableFunc(found, func(a, b candidate) int { return slices.Compare(rank(a), rank(b)) })
	return found, nil
}

// withoutCopies lets one candidate take the places of its exact copies and stubs. Two that are both installed stay two, and so do
// those of two plugins, each of which may use its own plugin's files.
func (c *Change) withoutCopies(root *securefs.Root, named []candidate) (distinct []candidate, _ error) {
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
			arePlugins := c.Files.liesInPlugin(each.Folder) && c.Files.liesInPlugin(other.Folder)
			return each.onlyPointsTo(other, c.Files) || other.standsIn(each) && !arePlugins && !c.old.hasSkillIn(each.Folder)
		})
		if i < 0 {
			distinct = append(distinct, each)
			continue
		}
		if !isStub[each.Folder] {
			if err := c.linkInstead(root, each.Folder, distinct[i].Folder); err != nil {
				return nil, err
			}
		}
		distinct[i].places = append(distinct[i].places, each.places...)
		distinct[i].copies = append(distinct[i].copies, each.Folder)
	}
	return distinct, nil
}

// linkInstead makes a copy a link, so that the skills beside it can read in it. They may not read in a skill that is not linked.
func (c *Change) linkInstead(root *securefs.Root, folder, original string) error {
	if liesIn(folder, original) || liesIn(original, folder) { // one is the top
		return nil
	}
	target, err := filepath.Rel(path.Dir(folder), original)
	if err != nil {
		return err
	}
	if err := root.RemoveAll(folder); err != nil {
		return err
	}
	maps.DeleteFunc(c.Files, func(name string, _ item) bool { return liesIn(folder, name) })
	c.Files[folder] = item{Link: target}
	return root.Symlink(target, folder)
}

// maxStub is how long the text of a SKILL.md may be that only points to another.
const maxStub = 400

// onlyPointsTo reports whether a skill has no file, setting or description of its own, and a short text that names another's SKILL.md.
func (sk candidate) onlyPointsTo(other candidate, files tree) bool {
	if sk.Folder == other.Folder || sk.Description != other.Description || len(sk.raw) > maxStub+len(sk.Description) {
		return false
	}
	isNamed := slices.ContainsFunc(pathsIn(sk.raw, maxLookups), func(name string) bool { return name == other.file || path.Join(sk.Folder, name) == other.file })
	block, _, _ := frontmatter.Split(string(sk.raw), true, frontmatter.MaxBlock) // readSkill has done that once
	fields, _ := block.Fields()
	isBare := len(fields) == 2 // its name and its description
	return isNamed && isBare && !hasFilesBeside(files, sk.file)
}

// standsIn reports whether a skill is an exact copy of another, with the same files around it.
func (sk candidate) standsIn(other candidate) bool {
	for name, it := range other.around {
		if sk.around[name] != it {
			return false
		}
	}
	return sk.content == other.content
}

func (sk *candidate) lookAround(root *securefs.Root, files tree) {
	sk.around = map[string]item{}
	for _, name := range pathsIn(sk.raw, maxLookups) {
		if !strings.HasPrefix(name, "../") {
			continue
		}
		if end, err := root.Resolve(path.Join(sk.Folder, name)); err == nil {
			sk.around[name] = item{Digest: cmp.Or(files[end].Digest, end)}
		}
	}
}

// bySkillFile returns one candidate for each SKILL.md, however many links lead to it. A copy at the top counts as such a link,
// since all else in the source lies beside that one.
func (c *Change) bySkillFile(root *securefs.Root, files tree) (found []candidate) {
	var ends []string
	top := ""
	sharing := map[string][]candidate{}
	for _, file := range c.skillFiles(files) {
		sk, raw, err := c.readSkill(root, file)
		if err != nil {
			c.shelf.Warn(file, fmt.Sprintf("is not linked: %v", err))
			continue
		}
		end, _ := root.Resolve(file) // it has just been read
		if sk.Folder == "." {
			top = end
		} else if top != "" && agentOf(sk.Folder) == "" && bytes.Equal(sharing[top][0].raw, raw) {
			end = top
		}
		if sharing[end] == nil {
			ends = append(ends, end)
		}
		sharing[end] = append(sharing[end], candidate{Skill: sk, file: file, raw: raw})
	}
	links := linkEnds(root, files)
	linkNames := slices.Sorted(maps.Keys(links))
	for _, end := range ends {
		best := c.withItsFiles(root, files, sharing[end])
		for _, each := range sharing[end] {
			best.places = append(best.places, each.Folder)
		}
		for _, link := range linkNames {
			if liesIn(links[link], best.file) {
				best.places = append(best.places, link+strings.TrimPrefix(best.Folder, links[link]))
			}
		}
		best.content = contentOf(files, links, best)
		best.lookAround(root, files)
		found = append(found, best)
	}
	return found
}

// linkEnds returns where each link leads.
func linkEnds(root *securefs.Root, files tree) map[string]string {
	ends := map[string]string{}
	for name, it := range files {
		if it.Link != "" {
			ends[name], _ = root.Resolve(name) // the builder has kept no link that leads nowhere
		}
	}
	return ends
}

// withItsFiles chooses among the folders that share a SKILL.md: the one with most of the paths that the text names, unless all have them.
// The top has a README and much else anyway, so it comes after any other that has such a path.
func (c *Change) withItsFiles(root *securefs.Root, files tree, sharing []candidate) candidate {
	if len(sharing) == 1 {
		return sharing[0]
	}
	named, nested := map[string]int{}, map[string]int{} // by folder
	for _, name := range pathsIn(sharing[0].raw, maxLookups/len(sharing)) {
		having := slices.DeleteFunc(slices.Clone(sharing), func(each candidate) bool {
			_, err := root.Stat(path.Join(each.Folder, name))
			return err != nil
		})
		for _, each := range having {
			named[each.Folder] += oneIf(len(having) < len(sharing))
			nested[each.Folder] += oneIf(len(having) < len(sharing) && strings.Contains(name, "/"))
		}
	}
	weights := map[string][]int{}
	for _, each := range sharing {
		isOwn := oneIf(each.Folder != ".")
		weights[each.file] = []int{
			isOwn * named[each.Folder], nested[each.Folder], isOwn * oneIf(hasFilesBeside(files, each.file)), named[each.Folder],
			oneIf(c.old.hasSkillIn(each.Folder)), oneIf(files[each.file].Link == ""),
		}
	}
	return slices.MaxFunc(sharing, func(a, b candidate) int { return slices.Compare(weights[a.file], weights[b.file]) })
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
func contentOf(files tree, links map[string]string, sk candidate) string {
	own := tree{"": {Digest: digest.Of(sk.raw)}}
	for name, it := range files {
		if rel, ok := strings.CutPrefix(name, sk.Folder+"/"); ok && !gate.IsSkillFile(rel) {
			it.Link = strings.TrimPrefix(links[name], sk.Folder+"/")
			own[rel] = it
		}
	}
	return own.sum()
}
