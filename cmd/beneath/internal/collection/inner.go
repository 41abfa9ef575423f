package collection

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/lazy"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/securefs"
)

// A SKILL.md may be only a file of another skill, of a test or of a package.

// skillFiles returns the first SKILL.md of each folder in a tree, from the top down.
func skillFiles(t tree) (files []string) {
	isSeen := map[string]bool{}
	for _, name := range t.names() {
		if gate.IsSkillFile(name) && !isSeen[path.Dir(name)] {
			files, isSeen[path.Dir(name)] = append(files, name), true
		}
	}
	slices.SortStableFunc(files, func(a, b string) int {
		return cmp.Or(strings.Count(a, "/")-strings.Count(b, "/"), strings.Compare(path.Dir(a), path.Dir(b)))
	})
	return files
}

// readOffered returns the skills of a tree that may be linked. It records the name in each SKILL.md that can be read.
func (c *Change) readOffered(root *securefs.Root, files tree, links map[string]string) (offered []candidate) {
	var all []candidate
	failures := map[string]error{}
	c.names = map[string]string{}
	for _, file := range skillFiles(files) {
		sk, raw, err := c.readSkill(root, file)
		if sk.Folder = path.Dir(file); err == nil {
			c.names[sk.Folder] = sk.Name
		}
		all, failures[file] = append(all, candidate{Skill: sk, file: file, raw: raw}), err
	}
	isPublished := map[string]bool{}
	for link, end := range links {
		isPublished[end] = isPublished[end] || c.whatHolds(link) == ""
	}
	for _, each := range all {
		holder := c.whatHolds(each.Folder)
		isOffered := holder == "" || isPublished[each.Folder] || c.isWanted(each.Folder) || c.mayHaveMovedTo(each)
		switch err := failures[each.file]; {
		case isOffered && err != nil:
			c.shelf.Warn(each.file, fmt.Sprintf("is not linked: %v", err))
		case isOffered:
			offered = append(offered, each)
		case err == nil && c.old.Files[each.file] == item{}:
			c.shelf.Warn(each.file, text.Sprintf("is not linked, since it lies %s. To get it, add --skill %s", holder, text.Quote(each.Folder)))
		}
	}
	return offered
}

// whatHolds says in what a folder lies, or returns "". The whole tree does not count, and a skill that is broken for now still does.
func (c *Change) whatHolds(folder string) string {
	for dir := path.Dir(folder); dir != "."; dir = path.Dir(dir) {
		if c.names[dir] != "" || c.Files[path.Join(dir, gate.SkillFile)] != (item{}) && c.old.hasHad(dir) {
			return text.Sprintf("within the skill in %q", dir)
		}
	}
	if isFixture(folder) {
		return "among tests or packages"
	}
	return ""
}

// mayHaveMovedTo reports whether a skill is new there, and has the name of a linked one that has left its folder.
func (c *Change) mayHaveMovedTo(sk candidate) bool {
	return sk.Name != "" && c.old.Files[sk.file] == item{} && slices.ContainsFunc(c.old.Skills, func(old Skill) bool {
		hasLeft := func(l link) bool { return c.names[c.old.folderOf(l)] != old.sourceName() }
		return old.sourceName() == sk.Name && slices.ContainsFunc(old.Links, hasLeft)
	})
}

// innerClash returns the path of a skill of the user's whose name one within a linked folder has, and that one's folder. Codex and OpenCode
// search inside skills. With onlyNew, those that the installed copy has do not count.
func (c *Change) innerClash(l link, taken map[string]string, onlyNew bool) (inner, users string) {
	outer := c.folderOf(l)
	for _, folder := range slices.Sorted(maps.Keys(c.names)) {
		isKnown := onlyNew && c.old.hadSkillFileIn(folder)
		if users := taken[spelling.Fold(c.names[folder])]; users != "" && folder != outer && liesIn(outer, folder) && !isKnown {
			return folder, users
		}
	}
	return "", ""
}

var fixtureFolder = lazy.Regexp(`(?i)^(test[-_]?(data|skills)|(.*[-_.])?fixtures?_*)$`)

// isFixture reports whether a folder lies among packages or the data of tests. Beneath "skills", a folder "tests" is only a topic.
func isFixture(folder string) bool {
	isTopic := false
	for name := range strings.SplitSeq(path.Dir(folder), "/") {
		isTests := slices.Contains([]string{"test", "tests"}, strings.Trim(name, "_"))
		if holdsPackages(name) || fixtureFolder().MatchString(name) || isTests && !isTopic {
			return true
		}
		isTopic = isTopic || name == "skills"
	}
	return false
}
