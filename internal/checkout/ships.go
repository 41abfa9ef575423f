package checkout

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/beneath/beneath/internal/paths"
)

// In these methods, top comes from [Finder.Top], and path is canonical up to its last name.
// A path can be neither shipped nor untracked, and both answers may grant, so each is true only
// if that is certain.

// Ships reports whether the index lists path in this very spelling, or for a folder a file beneath
// it. An entry that Git is told to skip does not count, since Git did not write what lies there.
//
// It does not look at the disk. The answer is about a name and a kind, so the caller must open that
// name with no link, and check the kind on the descriptor.
func (f *Finder) Ships(top, path string, isFolder bool) bool {
	if !paths.Within(top, path) {
		return false
	}
	x, err := f.index(top)
	name := nameIn(top, path)
	if err != nil || !x.ships(name) {
		return false
	}
	_, listed := x.find(name)
	return listed || isFolder // a file that has taken a folder's place is not shipped
}

// ListsNothing reports whether a checkout's index can be read and is empty, and it has no commit, as before the first git add.
func (f *Finder) ListsNothing(top string) bool {
	x, err := f.index(top)
	return err == nil && len(x.entries) == 0 && head(x.dir) == ""
}

// Untracked reports whether path exists, and no index lists it in any spelling.
func (f *Finder) Untracked(path string) bool {
	nearest := f.Top(paths.Parent(path))
	if nearest == "" || f.Author(path) != "" {
		return false
	}
	// Git writes and removes files first, and the index last. So the file is looked at first: if it
	// is there and Git is then at rest, it is not one that a pull is just bringing or taking away.
	if _, err := os.Lstat(path); err != nil {
		return false
	}
	for top := nearest; top != ""; top = f.Top(paths.Parent(top)) {
		x, _ := f.index(top) // without one, there would be an author
		next, settled := x.upcoming()
		if !settled || next != nil && next.mayList(nameIn(top, path), top != nearest) {
			return false
		}
	}
	return true
}

// Author returns the top of the outermost checkout that may list path, or "". That need not be the
// nearest, since a pull also writes into a clone that is kept in an ignored folder.
func (f *Finder) Author(path string) (author string) {
	nearest := f.Top(paths.Parent(path))
	for top := nearest; top != ""; top = f.Top(paths.Parent(top)) {
		x, err := f.index(top)
		if err != nil || x.mayList(nameIn(top, path), top != nearest) {
			author = top
		}
	}
	return author
}

// Outermost returns the top of the outermost checkout that holds path, or "".
func (f *Finder) Outermost(path string) (outermost string) {
	for top := f.Top(paths.Parent(path)); top != ""; top = f.Top(paths.Parent(top)) {
		outermost = top
	}
	return outermost
}

// Busy reports whether Git is at work on the index of top, or of a checkout around it.
func (f *Finder) Busy(top string) bool {
	for ; top != ""; top = f.Top(paths.Parent(top)) {
		if x, err := f.index(top); err == nil {
			if next, settled := x.upcoming(); next != nil || !settled {
				return true
			}
		}
	}
	return false
}

// Err returns why the index of top, or of a checkout around it, cannot be read.
func (f *Finder) Err(top string) error {
	for whose := "the Git index"; top != ""; top = f.Top(paths.Parent(top)) {
		if _, err := f.index(top); err != nil {
			return fmt.Errorf("%s cannot be read: %w", whose, paths.Cause(err))
		}
		whose = "the Git index of a checkout around this one"
	}
	return nil
}

// Superproject returns the top of the checkout that has the one at top as a submodule, or "".
//
// Any commit can claim that a folder is a submodule, also one that holds a private clone of the
// user's. So Git must have made the submodule, or the claim must name the commit that is there.
func (f *Finder) Superproject(top string) string {
	outer := f.Top(paths.Parent(top))
	is, _ := f.nested.Do(top, func() (bool, error) {
		x, err := f.index(outer)
		if err != nil {
			return false, nil
		}
		commit, listed := x.submodule(nameIn(outer, top))
		own, err := gitDir(top)
		if !listed || err != nil {
			return false, nil
		}
		return paths.Within(paths.Join(x.dir, "modules"), own) || head(own) == commit, nil
	})
	if !is {
		return ""
	}
	return outer
}

func nameIn(top, path string) string {
	rel, _ := paths.Rel(top, path)
	return filepath.ToSlash(rel)
}

func (f *Finder) index(top string) (*index, error) {
	return f.indexes.Do(top, func() (*index, error) {
		switch {
		case top == "":
			return nil, fs.ErrNotExist
		case f.isForeign(top):
			return nil, errors.New(".git belongs to another user")
		}
		dir, err := gitDir(top)
		if err != nil {
			return nil, err
		}
		return readIndex(dir, "index")
	})
}

// gitDir returns the canonical folder that holds the index and HEAD of the checkout at top.
func gitDir(top string) (string, error) {
	if route, err := paths.Trace(paths.Join(top, ".git")); err != nil || route.Kind.IsDir() {
		return route.Real, err
	}
	dir, ok := follow(top, ".git", "gitdir: ")
	if !ok {
		return "", errors.New(".git names a folder that is not there")
	}
	return dir, nil
}

const maxPackedRefs = 16 << 20

// head returns the commit that is checked out, in hex. It returns "" if that is not in a file of
// its own or in packed-refs.
func head(gitDir string) string {
	line, _ := readLine(gitDir, "HEAD")
	ref, symbolic := strings.CutPrefix(line, "ref: ")
	if !symbolic {
		return line
	}
	if commit, err := readLine(gitDir, ref); err == nil {
		return commit
	}
	packed, _ := readFile(gitDir, "packed-refs", maxPackedRefs)
	for line := range strings.Lines(string(packed)) {
		if commit, ok := strings.CutSuffix(line, " "+ref+"\n"); ok {
			return commit
		}
	}
	return ""
}
