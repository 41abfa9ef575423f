package collection

import (
	"path/filepath"
	"slices"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs"
)

// A shift is a file or a folder of the installed copy that something will no longer lead to. An edit there would go out of use.
type shift struct {
	from       string
	isReplaced bool // something else takes its place
}

func (s shift) holds(name string) bool { return name == s.from || liesIn(s.from, name) }

// isOrphan reports whether a path lies in any.
func (c *Change) isOrphan(name string) bool {
	return slices.ContainsFunc(c.shifts, func(s shift) bool { return s.holds(name) })
}

// hasMoved reports whether another file may take a path's place, so that even a deletion would be undone.
func (c *Change) hasMoved(name string) bool {
	return slices.ContainsFunc(c.shifts, func(s shift) bool { return s.isReplaced && s.holds(name) })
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
			all = append(all, shift{old.Folder, folders[old.Folder] != ""})
		}
	}
	for _, l := range c.links() {
		ends[l.At] = l.end()
	}
	for _, l := range c.journal.Unlink {
		if folder, isInCopy := paths.Rel(c.Dir, l.end()); isInCopy && ends[l.At] != l.end() {
			all = append(all, shift{filepath.ToSlash(folder), ends[l.At] != ""})
		}
	}
	for name, it := range c.old.Files {
		if it.Link == "" || it == c.Files[name] {
			continue
		}
		if was, is := endIn(c.Dir, name), endIn(c.Staged, name); was != "" && is != "" && was != is {
			all = append(all, shift{was, true})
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
