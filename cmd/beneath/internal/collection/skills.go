package collection

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/internal/frontmatter"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/lazy"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/securefs"
)

// skillFiles returns the SKILL.md of each skill in a tree. Those that are no link, in plain folders near the top, come first.
// Among the versions for several agents, that of an agent with one of the roots does.
// One that lies in another skill is that skill's file, unless the other is the whole tree.
func skillFiles(t tree, roots []string) []string {
	isSkill := map[string]bool{}
	var files []string
	for _, name := range t.names() {
		if gate.IsSkillFile(name) && !isSkill[path.Dir(name)] && !isFixture(name) {
			files, isSkill[path.Dir(name)] = append(files, name), true
		}
	}
	files = slices.DeleteFunc(files, func(name string) bool {
		for dir := path.Dir(path.Dir(name)); dir != "."; dir = path.Dir(dir) {
			if isSkill[dir] {
				return true
			}
		}
		return false
	})
	rank := func(file string) []int {
		isForOther := 1
		if slices.ContainsFunc(roots, func(root string) bool { return filepath.Base(filepath.Dir(root)) == agentOf(file) }) {
			isForOther = 0
		}
		return []int{min(len(t[file].Link), 1), strings.Count("/"+file, "/."), isForOther, strings.Count(file, "/")}
	}
	slices.SortStableFunc(files, func(a, b string) int { return slices.Compare(rank(a), rank(b)) })
	return files
}

// isFixture reports whether a SKILL.md lies among packages or the data of tests.
func isFixture(file string) bool {
	above := strings.Split(path.Dir(path.Dir(file)), "/")
	return above[0] == "test" || above[0] == "tests" || slices.ContainsFunc(above, func(name string) bool {
		return holdsPackages(name) || name == "testdata" || strings.Trim(name, "_") == "fixtures"
	})
}

// findSkills reads the skills of a new copy. Where two have one name, it renames the later in the copy, since agents
// go by that name. One that had its name in the earlier version keeps it.
func (c *Change) findSkills(files tree, roots []string) error {
	root, err := securefs.OpenRoot(c.Staged, securefs.MaxFileSize(frontmatter.MaxFile))
	if err != nil {
		return err
	}
	defer root.Close()
	found := c.readSkills(root, files, roots)
	c.earlier = c.old.continuedBy(found, files)
	owners := map[string]string{} // the folder that has each link's name, as a volume may compare those
	for _, each := range found {
		if old, isOld := c.earlier[each.Folder]; isOld && old.isNamedLike(each.Skill) {
			owners[spelling.Fold(old.Link)] = each.Folder
		}
	}
	for _, each := range found {
		sk, file, raw := each.Skill, each.file, each.raw
		isTaken := func(link string) bool { return cmp.Or(owners[spelling.Fold(link)], sk.Folder) != sk.Folder }
		owner := owners[spelling.Fold(sk.Link)]
		if agent := agentOf(file); isTaken(sk.Link) && agent != "" && agent != agentOf(owner) && c.earlier[sk.Folder].Was != sk.Name {
			if c.old.Files[file] != files[file] {
				c.shelf.Warn(file, text.Sprintf("is not linked, since it is another agent's version of %q", owner))
			}
			continue
		}
		if name := c.freeName(sk, isTaken); name != sk.Link {
			if err := rename(root, file, raw, name, files); err != nil {
				c.shelf.Warn(file, fmt.Sprintf("is not linked: another skill has its name, and %v", err))
				continue
			}
			if c.earlier[sk.Folder].Link != name {
				c.shelf.Warn(file, text.Sprintf("is called %q in the copy, since another skill of the collection is called %q", name, sk.Name))
			}
			sk.Was, sk.Name, sk.Link = sk.Name, name, name
		}
		owners[spelling.Fold(sk.Link)] = sk.Folder
		c.Skills = append(c.Skills, sk)
	}
	slices.SortFunc(c.Skills, func(a, b Skill) int { return strings.Compare(a.Name, b.Name) })
	c.noteMoves(found)
	return nil
}

// A candidate is a skill as its source has it.
type candidate struct {
	Skill
	file string
	raw  []byte
}

// readSkills returns each skill once, however many links and exact copies of it there are. An installed one stands for those.
func (c *Change) readSkills(root *securefs.Root, files tree, roots []string) (found []candidate) {
	names := skillFiles(files, roots)
	isInstalled := func(file string) bool { return c.old.hasSkillIn(path.Dir(file)) && !c.hasMovedAway(root, files, file) }
	installed := slices.DeleteFunc(slices.Clone(names), func(file string) bool { return !isInstalled(file) })
	seen := map[string]bool{} // the SKILL.md files by where they end, and the skills by their name and content
	for _, file := range slices.Concat(installed, slices.DeleteFunc(names, isInstalled)) {
		sk, raw, err := c.readSkill(root, file)
		if err != nil {
			c.shelf.Warn(file, fmt.Sprintf("is not linked: %v", err))
			continue
		}
		end, _ := root.Resolve(file) // it has just been read
		content := sk.Link + "\x00" + contentOf(files, sk, raw)
		switch {
		case seen[end]:
			if c.old.Files[file] != files[file] && hasFilesBeside(files, file) {
				c.shelf.Warn(file, text.Sprintf("is the SKILL.md of another folder too, so %q does not get the files beside this one", sk.Name))
			}
		case !seen[content] || isInstalled(file):
			found = append(found, candidate{sk, file, raw})
		case agentOf(file) == "" && c.old.Files[file] == (item{}):
			c.shelf.Warn(file, text.Sprintf("is not linked, since it is an exact copy of the skill %q", sk.Name))
		}
		seen[end], seen[content] = true, true
	}
	return found
}

// hasMovedAway reports whether a SKILL.md is a link to another, and a file of the installed skill has gone there too.
func (c *Change) hasMovedAway(root *securefs.Root, files tree, file string) bool {
	end, _ := root.Resolve(file) // reading it then fails too
	if files[file].Link == "" || !gate.IsSkillFile(end) {
		return false
	}
	return slices.ContainsFunc(c.old.Files.names(), func(name string) bool {
		rel := strings.TrimPrefix(name, path.Dir(file)+"/")
		return liesIn(path.Dir(file), name) && files[name] == (item{}) && files[path.Join(path.Dir(end), rel)] != item{}
	})
}

// hasFilesBeside reports whether a file's folder holds any that is no link.
func hasFilesBeside(files tree, file string) bool {
	return slices.ContainsFunc(files.names(), func(name string) bool { return name != file && files[name].Link == "" && liesIn(path.Dir(file), name) })
}

// agentOf returns the first name on a path that starts with a dot, such as ".cursor", or "".
func agentOf(name string) string {
	for part := range strings.SplitSeq(name, "/") {
		if len(part) > 1 && part[0] == '.' {
			return part
		}
	}
	return ""
}

// freeName returns the name by which a skill is linked. One that it was given before stays.
func (c *Change) freeName(sk Skill, isTaken func(string) bool) string {
	if old := c.earlier[sk.Folder]; old.Was == sk.Name {
		return old.Link
	}
	name := sk.Link
	for n := 1; isTaken(name); n++ {
		if name = slug(prefixOf(sk.Folder) + "-" + sk.Link); n > 1 || name == "" {
			name = fmt.Sprintf("%.90s-%d", sk.Link, n+1)
		}
	}
	return name
}

func (c *Change) readSkill(root *securefs.Root, file string) (Skill, []byte, error) {
	raw, err := root.ReadFile(file)
	if err != nil {
		return Skill{}, nil, err
	}
	doc, _, _, err := frontmatter.Read(raw, true, frontmatter.MaxBlock)
	if err != nil {
		return Skill{}, nil, err
	}
	sk := Skill{Folder: path.Dir(file), Description: doc.Description}
	sk.Link = cmp.Or(slug(doc.Name), slug(path.Base(sk.Folder)), c.Name)
	sk.Name = cmp.Or(doc.Name, sk.Link)
	return sk, raw, nil
}

// contentOf is the same for two skills with the same SKILL.md, whose other files are alike too.
func contentOf(files tree, sk Skill, raw []byte) string {
	own := tree{"": {Digest: digest.Of(raw)}}
	for name, it := range files {
		if rel, ok := strings.CutPrefix(name, sk.Folder+"/"); ok && it.Link == "" && !gate.IsSkillFile(rel) {
			own[rel] = it
		}
	}
	return own.sum()
}

// prefixOf returns the name that tells a skill's folder from the others, such as its plugin's.
func prefixOf(folder string) string {
	for _, part := range slices.Backward(strings.Split(path.Dir(folder), "/")) {
		if plain := strings.ToLower(slug(part)); plain != "" && plain != "skills" && agentOf(part) == "" {
			return plain
		}
	}
	return strings.ToLower(slug(path.Base(folder)))
}

var nameLine = lazy.Regexp(`(?m)^["']?name["']?[ \t]*:[^\r\n]*`)

func withName(raw []byte, name string) []byte {
	if at := nameLine().FindIndex(raw); at != nil {
		return slices.Concat(raw[:at[0]], []byte("name: "+name), raw[at[1]:])
	}
	return raw
}

// rename gives a skill another name in its frontmatter, if it has one there.
func rename(root *securefs.Root, file string, raw []byte, name string, files tree) error {
	before, _, body, _ := frontmatter.Read(raw, true, frontmatter.MaxBlock) // readSkill has done that once
	if before.Name == "" {
		return nil
	}
	raw = withName(raw, name)
	after, _, bodyAfter, err := frontmatter.Read(raw, true, frontmatter.MaxBlock)
	if err != nil || after.Name != name || bodyAfter != body || files[file].Link != "" {
		return text.Errorf("its frontmatter cannot be given the name %q", name)
	}
	files[file] = item{Digest: digest.Of(raw), Executable: files[file].Executable}
	return root.WriteFile(file, raw, 0o644)
}
