package inventory

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/cache"
	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/internal/clients"
	"github.com/beneath/beneath/internal/dialect"
	"github.com/beneath/beneath/internal/paths"
)

// A script or an unknown file could be any private one, such as an agent's store of keys.

// unshipped is what a walk knows of the files that no commit holds.
type unshipped struct {
	isNew   cache.Map[string, bool]              // by checkout
	ignores cache.Map[string, *checkout.Ignores] // by folder
}

// isCommittable reports whether such a file may be hashed. In a checkout it must be shipped. Only
// while that ships nothing at all, so that no commit can have chosen the file, is it enough that Git does not ignore it.
func (w *walk) isCommittable(file string) bool {
	top := w.op.Checkouts.Top(paths.Parent(file))
	if top == "" || w.comesWithRepository(file) {
		return true
	}
	if top != w.top.Real || w.doubts(file) {
		return false
	}
	isNew, _ := w.isNew.Do(top, func() (bool, error) {
		return !slices.ContainsFunc(w.list(top), func(e fs.DirEntry) bool { return w.ships(paths.Join(top, e.Name())) }), nil
	})
	return isNew && w.checkIgnored(file, false) == nil
}

// Unshared is the edition of a personal file, and of all that only such a file leads to. No lock covers it.
const Unshared dialect.Edition = math.MaxInt32

// isPersonal reports whether Git does not track a client's file or link, and is not meant to.
func (w *walk) isPersonal(entry string) bool {
	if w.comesWithRepository(entry) || w.op.Checkouts.Top(w.top.Real) != w.top.Real || !w.op.Checkouts.Untracked(entry) {
		return false
	}
	isNamedSo := slices.ContainsFunc(strings.Split(w.rel(entry), "/"), func(name string) bool { return slices.Contains(clients.Personal, name) })
	return isNamedSo || errors.Is(w.checkIgnored(entry, false), errIgnored)
}

// editionOf returns since for what an entry leads to, unless the entry is personal. So no lock depends on a
// personal file or link. What it ends at counts as the user's own only if no commit can have written that.
// So the commands and permissions of a shipped file to which only a personal one leads are never accepted.
func (w *walk) editionOf(entry, end string, since dialect.Edition) dialect.Edition {
	if !w.isPersonal(entry) {
		return since
	}
	w.leaveOut(entry)
	if !w.ships(end) && w.op.Checkouts.Untracked(end) {
		w.found.Personal[w.rel(entry)], w.found.Personal[w.rel(end)] = true, true
	}
	return Unshared
}

var errIgnored = errors.New("it is ignored")

// checkIgnored returns errIgnored for a path beneath the top that Git ignores, and another error if that cannot be told.
func (w *walk) checkIgnored(path string, isFolder bool) error {
	dir := paths.Parent(path)
	rules, err := w.ignoresIn(dir)
	if err == nil && rules.Matches(filepath.ToSlash(dir), filepath.Base(path), isFolder) {
		return errIgnored
	}
	return err
}

func (w *walk) ignoresIn(dir string) (*checkout.Ignores, error) {
	return w.ignores.Do(dir, func() (rules *checkout.Ignores, err error) {
		if dir == w.top.Real {
			rules, err = rules.AddRepository(dir, w.op.Checkouts.Home, os.LookupEnv)
		} else if err = w.checkIgnored(dir, true); err == nil {
			rules, err = w.ignoresIn(paths.Parent(dir))
		}
		if err != nil {
			return nil, err
		}
		own, err := w.read(paths.Join(dir, ".gitignore"), checkout.MaxIgnoreFile)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		return rules.Add(filepath.ToSlash(dir), own)
	})
}
