package collection

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/lazy"
	"github.com/beneath/beneath/securefs"
)

// bySkillFile returns one candidate for each SKILL.md, however many links lead to it. A copy at the top counts as such a link,
// since all else in the source lies beside that one.
func (c *Change) bySkillFile(root *securefs.Root, files tree) (found []candidate) {
	var ends []string
	top := ""
	sharing := map[string][]candidate{}
	links := linkEnds(root, files)
	for _, sk := range c.readOffered(root, files, links) {
		end, _ := root.Resolve(sk.file) // it has just been read
		if sk.Folder == "." {
			top = end
		} else if top != "" && agentOf(sk.Folder) == "" && bytes.Equal(sharing[top][0].raw, sk.raw) {
			end = top
		}
		if sharing[end] == nil {
			ends = append(ends, end)
		}
		sharing[end] = append(sharing[end], sk)
	}
	sums := map[string]string{}
	linkNames := slices.Sorted(maps.Keys(links))
	for _, end := range ends {
		best := c.withItsFiles(root, files, sharing[end])
		for _, each := range sharing[end] {
			best.places, best.copies = append(best.places, each.Folder), append(best.copies, each)
		}
		for _, link := range linkNames {
			if liesIn(links[link], best.file) {
				best.places = append(best.places, link+strings.TrimPrefix(best.Folder, links[link]))
			}
		}
		best.content = contentOf(files, links, best)
		best.lookAround(root, files)
		dir := path.Dir(best.Folder)
		if sums[dir] == "" {
			sums[dir] = files.beneath(dir).sum()
		}
		best.siblings = sums[dir]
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
