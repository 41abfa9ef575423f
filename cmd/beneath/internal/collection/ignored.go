package collection

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs"
)

// ownFiles returns the names in dir that lie in the folder of an untracked SKILL.md, and that Git does not ignore.
//
// The user may name a folder that Git ignores. Then a set of rules counts only if it spares the SKILL.md.
func ownFiles(dir string, skills, names []string, checkouts *checkout.Finder) (map[string]bool, error) {
	isOwn := map[string]bool{}
	if len(skills) == 0 {
		return isOwn, nil
	}
	top := cmp.Or(checkouts.Top(dir), dir)
	repository, err := (*checkout.Ignores)(nil).AddRepository(top, checkouts.Home, os.LookupEnv)
	if err != nil {
		return nil, fmt.Errorf("cannot tell which files the checkout ignores: %w", err)
	}
	all, inner := newIgnores(top, repository), newIgnores(dir, nil)
	isNamedKnowingly := all.matches(top, dir, true)
	for _, skill := range skills {
		isIgnoredBy := func(rules *ignores, name string) bool {
			matches := func(name string) bool { return rules.matches(dir, filepath.Join(dir, filepath.FromSlash(name)), false) }
			return matches(name) && (!isNamedKnowingly || !matches(skill))
		}
		for _, name := range names {
			if liesIn(path.Dir(skill), name) {
				isOwn[name] = !isIgnoredBy(all, name) && !isIgnoredBy(inner, name)
			}
		}
	}
	if err := cmp.Or(all.err, inner.err); err != nil {
		return nil, fmt.Errorf("cannot tell which files the checkout ignores: %w", err)
	}
	return isOwn, nil
}

// ignores are the rules of each .gitignore in a canonical folder and beneath it.
type ignores struct {
	top    string
	around *checkout.Ignores
	byDir  map[string]*checkout.Ignores
	err    error // the first
}

func newIgnores(top string, around *checkout.Ignores) *ignores {
	return &ignores{top: top, around: around, byDir: map[string]*checkout.Ignores{}}
}

// matches reports whether a rule ignores a path, or a folder on its way beneath dir.
func (ig *ignores) matches(dir, at string, isFolder bool) bool {
	if at == dir {
		return false
	}
	parent := filepath.Dir(at)
	return ig.matches(dir, parent, true) || ig.in(parent).Matches(filepath.ToSlash(parent), filepath.Base(at), isFolder)
}

func (ig *ignores) in(dir string) *checkout.Ignores {
	rules, isKnown := ig.byDir[dir]
	if isKnown {
		return rules
	}
	if rules = ig.around; dir != ig.top {
		rules = ig.in(filepath.Dir(dir))
	}
	own, err := readIgnoreFile(dir)
	if err == nil {
		rules, err = rules.Add(filepath.ToSlash(dir), own)
	}
	ig.byDir[dir], ig.err = rules, cmp.Or(ig.err, err)
	return rules
}

func readIgnoreFile(dir string) ([]byte, error) {
	root, err := securefs.OpenRoot(dir, securefs.NoSymlinks(), securefs.MaxFileSize(checkout.MaxIgnoreFile))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	raw, err := root.ReadFile(".gitignore")
	if paths.Absent(err) || errors.Is(err, securefs.ErrSymlink) { // Git follows no such link either
		return nil, nil
	}
	return raw, err
}
