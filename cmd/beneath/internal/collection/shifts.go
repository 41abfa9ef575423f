package collection

import (
	"path"
	"path/filepath"
	"slices"

	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs"
)

// A shift is a file or a folder of the installed copy that something will no longer lead to. An edit there would go out of use.
type shift struct {
	from       string
	isReplaced bool // something else takes its place
}

func (s shift) holds(name string) bool { return name == s.from || liesIn(s.from, name) }

// isOrphan reports whether something that the user has added at a path would go out of use.
func (c *Change) isOrphan(name string) bool {
	dir := path.Dir(name)
	for dir != "." && !c.oldFolders[dir] {
		dir = path.Dir(dir)
	}
	return c.hasMoved(name) || dir != "." && !c.newFolders[dir] || slices.ContainsFunc(c.shifts, func(s shift) bool { return s.from != "." && s.holds(name) })
}

// hasMoved reports whether another file may take a path's place, so that even a deletion would be undone. Any
// skill may use a shared file, by a path from its own folder.
func (c *Change) hasMoved(name string) bool {
	isShared := true
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		isShared = isShared && c.old.Files[path.Join(dir, gate.SkillFile)] == item{}
	}
	return slices.ContainsFunc(c.shifts, func(s shift) bool { return s.isReplaced && (isShared || s.holds(name)) })
}

// comesBack reports whether a file that both sides have deleted is in the new copy all the same: through a link, as a folder, or moved.
func (c *Change) comesBack(name string) bool {
	for other, it := range c.Files {
		if it == c.old.Files[name] && c.old.Files[other] == (item{}) {
			return true
		}
	}
	return endIn(c.Staged, name) != ""
}

// findShifts follows the skills, the links in the roots, and the links in the copy.
func (c *Change) findShifts() (all []shift) {
	folders, ends := map[string]string{}, map[string]string{} // the new ones, by old folder and by link
	for _, sk := range c.Skills {
		if old, isOld := c.earlier[sk.Folder]; isOld {
			folders[old.Folder] = sk.Folder
		}
	}
	for _, old := range c.old.Skills {
		if folders[old.Folder] != old.Folder {
			hasHeir := slices.ContainsFunc(c.Skills, func(sk Skill) bool {
				return sk.sourceName() == old.sourceName() && !c.old.hasSkillIn(sk.Folder)
			})
			all = append(all, shift{from: old.Folder, isReplaced: hasHeir || folders[old.Folder] != ""})
		}
	}
	isLinked := map[string]bool{}
	for _, l := range c.links() {
		ends[l.At], isLinked[l.end()] = l.end(), true
	}
	for _, l := range c.journal.Unlink {
		if folder, isInCopy := paths.Rel(c.Dir, l.end()); isInCopy && ends[l.At] != l.end() && (ends[l.At] != "" || !isLinked[l.end()]) {
			all = append(all, shift{from: filepath.ToSlash(folder), isReplaced: ends[l.At] != ""})
		}
	}
	for _, sk := range c.Skills { // a new link to another version may hide an old one
		olds := c.earlier[sk.Folder].Links
		for _, old := range olds {
			isRival := func(l link) bool { return l.end() != old.end() && !slices.ContainsFunc(olds, l.replaces) }
			if folder, isInCopy := paths.Rel(c.Dir, old.end()); isInCopy && slices.ContainsFunc(sk.Links, isRival) {
				all = append(all, shift{from: filepath.ToSlash(folder), isReplaced: true})
			}
		}
	}
	for name, it := range c.old.Files {
		if it.Link == "" || it == c.Files[name] {
			continue
		}
		if was, is := endIn(c.Dir, name), endIn(c.Staged, name); was != "" && is != "" && was != is {
			all = append(all, shift{from: was, isReplaced: true})
		}
	}
	return all
}

// endIn returns where a name leads in a copy, or "".
func endIn(dir, name string) string {
	root, err := securefs.OpenRoot(dir)
	if err != nil {
		return ""
	}
	defer root.Close()
	end, err := root.Resolve(name)
	if err != nil {
		return ""
	}
	return end
}
