package collection

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/frontmatter"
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
	c.names, c.isHolder = map[string]string{}, map[string]bool{}
	for _, file := range skillFiles(files) {
		sk, raw, err := c.readSkill(root, file)
		if sk.Folder = path.Dir(file); err == nil {
			c.names[sk.Folder] = sk.Name
		}
		c.isHolder[sk.Folder] = !errors.Is(err, frontmatter.ErrNone) || c.old.hasHad(sk.Folder)
		all, failures[file] = append(all, candidate{Skill: sk, file: file, raw: raw}), err
	}
	isWanted := c.wantedFolders()
	for _, each := range all {
		isOffered := c.whatHolds(each.Folder) == "" || c.isPublished(each.file, links) || isWanted[forAnyAgent(each.Folder)]
		switch err := failures[each.file]; {
		case isOffered && err != nil:
			c.shelf.Warn(each.file, fmt.Sprintf("is not linked: %v", err))
		case isOffered:
			offered = append(offered, each)
		case err == nil:
			c.passedOver = append(c.passedOver, each.Skill)
		}
	}
	c.notePassedOver()
	return offered
}

// notePassedOver names only the first few that are new, so that they crowd out no other warning.
func (c *Change) notePassedOver() {
	const most = 3
	fresh := slices.DeleteFunc(slices.Clone(c.passedOver), func(sk Skill) bool { return c.old.hadSkillFileIn(sk.Folder) })
	for i, sk := range fresh {
		if i == most && len(fresh) > most+1 {
			c.shelf.Warn(sk.Folder, fmt.Sprintf("and %d more are passed over in the same way", len(fresh)-most-1))
			return
		}
		c.shelf.Warn(path.Join(sk.Folder, gate.SkillFile), text.Sprintf("is not linked, since it lies %s. To get it, add --skill %s", c.whatHolds(sk.Folder), text.Quote(sk.Folder)))
	}
}

// isPublished reports whether a link gives a SKILL.md a second path, at which nothing holds it.
func (c *Change) isPublished(file string, links map[string]string) bool {
	for link, end := range links {
		rest, isBeneath := strings.CutPrefix(file+"/", end+"/")
		if isBeneath && gate.IsSkillFile(path.Join(link, rest)) && !c.liesInSkillWithin(end, path.Dir(file)) && c.whatHolds(path.Dir(path.Join(link, rest))) == "" {
			return true
		}
	}
	return false
}

// liesInSkillWithin reports whether a folder lies in a skill that is top, or is beneath that.
func (c *Change) liesInSkillWithin(top, folder string) bool {
	for dir := path.Dir(folder); dir != "." && (dir == top || liesIn(top, dir)); dir = path.Dir(dir) {
		if c.isHolder[dir] {
			return true
		}
	}
	return false
}

// whatHolds says in what a folder lies, or returns "". Nothing holds one where skills are usually published, and the whole tree
// holds none. A skill that is broken for now still does.
func (c *Change) whatHolds(folder string) string {
	if c.Files.standingOf(folder) <= forAnAgent {
		return ""
	}
	for dir := path.Dir(folder); dir != "."; dir = path.Dir(dir) {
		if c.isHolder[dir] {
			return text.Sprintf("within the skill in %q", dir)
		}
		if c.Files.hasManifest(dir) { // no skill around a plugin holds that one's
			break
		}
	}
	if c.isFixture(folder) {
		return "among tests or packages"
	}
	return ""
}

// innerClash returns a skill within a linked folder that has the name of one of the user's, and the path of theirs. If the link
// is there already, a name that it has brought before does not count.
func (c *Change) innerClash(l link, taken map[string]string, isKept bool) (inner, users string) {
	if len(taken) == 0 {
		return "", ""
	}
	names := c.namesWithin(c.Staged, c.folderOf(l))
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if taken[name] != "" && (!isKept || c.namesWithin(c.Dir, c.folderOf(l))[name] == "") {
			return names[name], taken[name]
		}
	}
	return "", ""
}

// namesWithin returns the folder of each skill that Codex or OpenCode finds inside one of a copy, by its folded name. They follow links.
func (c *Change) namesWithin(dir, outer string) map[string]string {
	names := map[string]string{}
	root, err := securefs.OpenRoot(dir, securefs.MaxFileSize(frontmatter.MaxFile))
	if err != nil { // the installed copy may have gone
		return names
	}
	defer root.Close()
	isSeen := map[string]bool{outer: true}
	for queue := []string{outer}; len(queue) > 0; queue = queue[1:] {
		entries, _ := root.ReadDir(queue[0]) // a link may lead to a file
		for _, e := range entries {
			at := path.Join(queue[0], e.Name())
			if gate.IsSkillFile(at) && queue[0] != outer {
				if sk, _, err := c.readSkill(root, at); err == nil {
					names[spelling.Fold(sk.Name)] = queue[0]
				}
			} else if !e.Type().IsRegular() {
				if end, err := root.Resolve(at); err == nil && !isSeen[end] {
					queue, isSeen[end] = append(queue, end), true
				}
			}
		}
	}
	return names
}

var (
	fixtureFolder = lazy.Regexp(`(?i)^(test[-_]?(data|skills)|(.*[-_.])?fixtures?_*|__tests?__|site-packages)$`)
	testFolder    = lazy.Regexp(`(?i)^(.*[-_])?tests?_*$`)
)

// isFixture reports whether a folder lies among packages or the data of tests. Beneath "skills", a folder "tests" is only a topic.
// A plugin may have any name.
func (c *Change) isFixture(folder string) bool {
	isTopic, dir := c.top == "skills" && lookAt(filepath.Join(c.Staged, "skills")) != nil, "."
	for name := range strings.SplitSeq(path.Dir(folder), "/") {
		dir = path.Join(dir, name)
		isTests := fixtureFolder().MatchString(name) || testFolder().MatchString(name) && !isTopic
		if holdsPackages(name) || isTests && !c.Files.hasManifest(dir) {
			return true
		}
		isTopic = isTopic || name == "skills"
	}
	return false
}
