package collection

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path"
	"strings"

	"github.com/beneath/beneath/cmd/beneath/internal/review"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/securefs"
	"github.com/beneath/beneath/trust"
)

// carryEdits makes the user's edits to the installed copy in the new one too.
//
// Invariant: each file or link that the user has added, changed or deleted is so in the new copy, and its skill's links
// still lead there. Or else there is an error.
func (c *Change) carryEdits(restore bool) error {
	if c.live == nil {
		return nil
	}
	from, err := openFolder(c.Dir)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := openFolder(c.Staged)
	if err != nil {
		return err
	}
	defer to.Close()
	c.shifts = c.findShifts()
	c.oldFolders, c.newFolders = c.old.Files.folders(), c.Files.folders()
	var conflicts []string
	for _, name := range c.live.differences(c.old.Files) {
		mine, theirs := c.live[name], c.Files[name]
		isUnchanged := theirs == c.old.Files[name]
		switch {
		case mine == item{} && restore:
		case c.hasMoved(name), mine == item{} && theirs == item{} && c.comesBack(name):
			conflicts = append(conflicts, name)
		case mine == theirs:
		case !isUnchanged, mine != item{} && c.isOrphan(name):
			conflicts = append(conflicts, name)
		default:
			c.Kept = append(c.Kept, name)
			if theirs != (item{}) {
				err = cmp.Or(err, to.Remove(name))
			}
		}
	}
	if len(conflicts) > 0 {
		const format = "you have changed %q, and the source or a new link would replace or move it (%d in all). Move anything of yours there out of %q, " +
			"and run 'beneath skills update %s --restore'. Then edit again"
		return text.Errorf(format, conflicts[0], len(conflicts), c.Dir, c.Name)
	}
	for _, name := range c.Kept {
		if err != nil {
			break
		}
		if err = carry(from, to, name, c.live[name]); err != nil {
			err = c.noPlace(name, err)
		}
	}
	return cmp.Or(err, c.carryFolders(from, to))
}

func (c *Change) noPlace(name string, cause error) error {
	return text.Errorf("your %q in %q has no place in the new version; move it out first: %w", name, c.Dir, cause)
}

// carryFolders makes the folders that the user has added, and keeps private each file and folder that is so.
func (c *Change) carryFolders(from, to *securefs.Root) error {
	return from.Walk(".", func(name string, e fs.DirEntry, err error) error {
		if err != nil || !e.IsDir() && !e.Type().IsRegular() {
			return err
		}
		if e.IsDir() && isLitter(path.Base(name)) {
			return fs.SkipDir
		}
		if e.IsDir() && !c.oldFolders[name] && !c.isOrphan(name) {
			if err := to.MkdirAll(name, 0o755); err != nil {
				return c.noPlace(name, err)
			}
		}
		info, err := e.Info()
		if next, errNext := to.Lstat(name); err == nil && errNext == nil && next.Mode().Type() == e.Type() && info.Mode()&0o044 == 0 {
			return to.Chmod(name, next.Mode().Perm()&0o700)
		}
		return err
	})
}

func carry(from, to *securefs.Root, name string, it item) error {
	switch {
	case it == item{}:
		return nil
	case it.Link != "":
		return cmp.Or(to.MkdirAll(path.Dir(name), 0o755), to.Symlink(it.Link, name))
	}
	f, err := from.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	return writeNew(to, name, info.Mode().Perm(), info.Size(), f)
}

// Diff returns what the change does to the installed files, as inert text, and how many it touches.
func (c *Change) Diff() (diff string, files int) {
	var b strings.Builder
	live := c.approvedTree()
	changed := live.differences(c.next)
	for _, name := range changed {
		was, is := live[name], c.next[name]
		if was != c.live[name] {
			b.WriteString(review.Remark(name, "is in your copy already, and is not approved"))
		}
		if is.Executable && !was.Executable {
			b.WriteString(review.Remark(name, "becomes executable"))
		} else if was.Executable && !is.Executable && is.Digest != "" {
			b.WriteString(review.Remark(name, "is no longer executable"))
		}
		if was.Digest == is.Digest && was.Link == is.Link {
			continue
		}
		before, errBefore := shown(c.Dir, name, was)
		after, err := shown(c.Staged, name, is)
		if err = cmp.Or(errBefore, err); err != nil {
			b.WriteString(review.Remark(name, "has changed, and cannot be shown: "+err.Error()))
		} else {
			b.WriteString(review.Unified(name, before, after))
		}
	}
	return b.String(), len(changed)
}

// approvedTree returns the installed copy, less each file that it holds unapproved and that the new pin would approve.
func (c *Change) approvedTree() tree {
	live := maps.Clone(c.live)
	for _, change := range c.pinned.Diff(*c.journal.Pin) {
		if it := live[change.Path]; change.Kind != trust.Removed && it.Digest == c.next[change.Path].Digest && it.Link == "" {
			delete(live, change.Path)
		}
	}
	return live
}

// shown returns one side of a diff.
func shown(dir, name string, it item) ([]byte, error) {
	switch {
	case it == item{}:
		return nil, nil
	case it.Link != "":
		return []byte("(a link to " + it.Link + ")\n"), nil
	}
	root, err := securefs.OpenRoot(dir, securefs.NoSymlinks(), securefs.MaxFileSize(review.MaxShown))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	raw, err := root.ReadFile(name)
	if errors.Is(err, securefs.ErrTooLarge) {
		err = securefs.ErrTooLarge
	}
	return append([]byte{}, raw...), err
}
