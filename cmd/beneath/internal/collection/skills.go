package collection

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/internal/frontmatter"
	"github.com/beneath/beneath/internal/lazy"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/securefs"
)

// findSkills reads the skills of a new copy. Where several have one name, it renames them in the copy, since agents go by that.
//
// Invariant: a name stays with the linked skill that has it. Otherwise only one that the user names, the one that had it, or the surest gets it.
func (c *Change) findSkills(files tree) error {
	root, err := securefs.OpenRoot(c.Staged, securefs.MaxFileSize(frontmatter.MaxFile))
	if err != nil {
		return err
	}
	defer root.Close()
	found := c.readSkills(root, files)
	if c.earlier, err = c.continuedBy(found); err != nil {
		return err
	}
	owners := map[string]string{} // the folder that has each link's name, as a volume may compare those
	named := map[string][]candidate{}
	for _, each := range found {
		named[spelling.Fold(each.Link)] = append(named[spelling.Fold(each.Link)], each)
		if old, isOld := c.earlier[each.Folder]; isOld && old.isNamedLike(each.Skill) {
			owners[spelling.Fold(old.Link)] = each.Folder
		} else if slices.ContainsFunc(c.old.Absent, func(was choice) bool { return was.Folder == each.Folder && was.Link == each.Link }) {
			owners[spelling.Fold(each.Link)] = cmp.Or(owners[spelling.Fold(each.Link)], each.Folder)
		}
	}
	for key, rivals := range named {
		surest := "/" // which is no folder
		if i := slices.IndexFunc(rivals, func(each candidate) bool { return files.isSurest(each, rivals) }); i >= 0 {
			surest = rivals[i].Folder
		}
		if chosen := c.onlyNamed(rivals); chosen != "" && !c.earlier[owners[key]].IsLinked() && c.earlier[chosen].Was == "" {
			owners[key] = chosen
		}
		owners[key] = cmp.Or(owners[key], surest)
	}
	for _, each := range found {
		sk, file := each.Skill, each.file
		isTaken := func(link string) bool { return cmp.Or(owners[spelling.Fold(link)], sk.Folder) != sk.Folder }
		if name := c.freeName(sk, named[spelling.Fold(sk.Link)], isTaken); name != sk.Link {
			if err := each.rename(root, name, files); err != nil {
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
	return nil
}

// freeName returns the name by which a skill is linked. One that it was given before stays.
func (c *Change) freeName(sk Skill, rivals []candidate, isTaken func(string) bool) string {
	if old := c.earlier[sk.Folder]; old.Was == sk.Name {
		return old.Link
	}
	name := sk.Link
	for n := 1; isTaken(name); n++ {
		if name = slug(c.prefixOf(sk, rivals) + "-" + sk.Link); n > 1 || name == "" {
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
	sk.Link = cmp.Or(slug(doc.Name), slug(path.Base(sk.Folder)), slug(c.top), c.Name)
	sk.Name = cmp.Or(doc.Name, sk.Link)
	return sk, raw, nil
}

// prefixOf returns the name that tells a skill's folder from the others, such as its plugin's.
func (c *Change) prefixOf(sk Skill, rivals []candidate) string {
	agent := agentOf(sk.Folder)
	parts := slices.Concat([]string{c.Name, path.Base(sk.Folder), agent}, strings.Split(path.Dir(sk.Folder), "/"))
	for i, part := range slices.Backward(parts) {
		plain := strings.ToLower(slug(part))
		isAgents := i > 2 && "."+plain == agent
		isShared := slices.ContainsFunc(rivals, func(other candidate) bool {
			return other.Folder != sk.Folder && slices.Contains(strings.Split(other.Folder, "/"), part)
		})
		if plain != "" && plain != "skills" && plain != sk.Link && !isAgents && (!isShared || i <= 2) {
			return plain
		}
	}
	return "other"
}

var nameLine = lazy.Regexp(`(?m)^["']?name["']?[ \t]*:[^\r\n]*`)

func withName(raw []byte, name string) []byte {
	if at := nameLine().FindIndex(raw); at != nil {
		return slices.Concat(raw[:at[0]], []byte("name: "+name), raw[at[1]:])
	}
	return raw
}

// rename gives each version of a skill another name.
func (sk candidate) rename(root *securefs.Root, name string, files tree) error {
	for _, version := range sk.all() {
		end, err := root.Resolve(version.file)
		if err == nil {
			err = renameIn(root, end, version.raw, name, files)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// renameIn changes the name in a frontmatter, if there is one.
func renameIn(root *securefs.Root, file string, raw []byte, name string, files tree) error {
	before, _, body, _ := frontmatter.Read(raw, true, frontmatter.MaxBlock) // readSkill has done that once
	if before.Name == "" {
		return nil
	}
	raw = withName(raw, name)
	after, _, bodyAfter, err := frontmatter.Read(raw, true, frontmatter.MaxBlock)
	if err != nil || after.Name != name || bodyAfter != body {
		return text.Errorf("its frontmatter cannot be given the name %q", name)
	}
	files[file] = item{Digest: digest.Of(raw), Executable: files[file].Executable}
	return root.WriteFile(file, raw, 0o644)
}
