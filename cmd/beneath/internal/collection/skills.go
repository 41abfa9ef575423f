package collection

import (
	"cmp"
	"fmt"
	"path"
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

// skillFiles returns the SKILL.md of each skill in a tree. Those in plain folders near the top come first.
// One that lies in another skill is that skill's file, unless the other is the whole tree.
func skillFiles(t tree) []string {
	isSkill := map[string]bool{}
	var files []string
	for _, name := range t.names() {
		if gate.IsSkillFile(name) && !isSkill[path.Dir(name)] && !slices.ContainsFunc(strings.Split(name, "/"), holdsPackages) {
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
	slices.SortStableFunc(files, func(a, b string) int {
		return cmp.Or(strings.Count("/"+a, "/.")-strings.Count("/"+b, "/."), strings.Count(a, "/")-strings.Count(b, "/"))
	})
	return files
}

// findSkills reads the skills of a new copy. Where two have one name, it renames the later in the copy, since agents
// go by that name. One that had its name in the earlier version keeps it.
func (c *Change) findSkills(files tree) error {
	root, err := securefs.OpenRoot(c.Staged, securefs.MaxFileSize(frontmatter.MaxFile))
	if err != nil {
		return err
	}
	defer root.Close()
	found := skillFiles(files)
	owners := map[string]string{} // the folder that has each link's name, as a volume may compare those
	for _, sk := range c.old.Skills {
		if slices.ContainsFunc(found, func(file string) bool { return path.Dir(file) == sk.Folder }) {
			owners[spelling.Fold(sk.Link)] = sk.Folder
		}
	}
	seen := map[string]bool{}
	for _, file := range found {
		sk, raw, err := c.readSkill(root, file)
		if err != nil {
			c.shelf.Warn(file, fmt.Sprintf("is not linked: %v", err))
			continue
		}
		isTaken := func(link string) bool { return cmp.Or(owners[spelling.Fold(link)], sk.Folder) != sk.Folder }
		sum := contentOf(files, sk, raw)
		if isTaken(sk.Link) && seen[sum] { // a second copy, for another agent
			continue
		}
		seen[sum] = true
		name := sk.Link
		for prefix, n := prefixOf(sk.Folder), 1; isTaken(name); n++ {
			if name = slug(prefix + "-" + sk.Link); n > 1 || name == "" {
				name = fmt.Sprintf("%.90s-%d", sk.Link, n+1)
			}
		}
		if name != sk.Link {
			if err := rename(root, file, raw, name, files); err != nil {
				c.shelf.Warn(file, fmt.Sprintf("is not linked: another skill has its name, and %v", err))
				continue
			}
			if !slices.ContainsFunc(c.old.Skills, func(old Skill) bool { return old.Link == name }) {
				c.shelf.Warn(file, text.Sprintf("is called %q in the copy, since another skill of the collection is called %q", name, sk.Name))
			}
			sk.Name, sk.Link = name, name
		}
		owners[spelling.Fold(sk.Link)] = sk.Folder
		c.Skills = append(c.Skills, sk)
	}
	slices.SortFunc(c.Skills, func(a, b Skill) int { return strings.Compare(a.Name, b.Name) })
	return nil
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
	sk := Skill{Folder: path.Dir(file), Description: doc.Description, Roots: []string{}}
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
		if part = strings.ToLower(slug(part)); part != "" && part != "skills" {
			return part
		}
	}
	return strings.ToLower(slug(path.Base(folder)))
}

var nameLine = lazy.Regexp(`(?m)^["']?name["']?[ \t]*:[^\r\n]*`)

// rename gives a skill another name in its frontmatter, if it has one there.
func rename(root *securefs.Root, file string, raw []byte, name string, files tree) error {
	before, _, body, _ := frontmatter.Read(raw, true, frontmatter.MaxBlock) // readSkill has done that once
	if before.Name == "" {
		return nil
	}
	if at := nameLine().FindIndex(raw); at != nil {
		raw = slices.Concat(raw[:at[0]], []byte("name: "+name), raw[at[1]:])
	}
	after, _, bodyAfter, err := frontmatter.Read(raw, true, frontmatter.MaxBlock)
	if err != nil || after.Name != name || bodyAfter != body || files[file].Link != "" {
		return text.Errorf("its frontmatter cannot be given the name %q", name)
	}
	files[file] = item{Digest: digest.Of(raw), Executable: files[file].Executable}
	return root.WriteFile(file, raw, 0o644)
}
