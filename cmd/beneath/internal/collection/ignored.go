package collection

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/securefs"
)

// gitRules say which files of a source are private. A home that is a checkout counts here, since its rules name keys too.
type gitRules struct {
	checkout.Finder
	home, source string
	byFolder     map[ruleKey]*checkout.Ignores
	err          error // the first
}

// A ruleKey stands for the rules in force in a folder. If lenient, those above the source that ignore all of it do not count.
type ruleKey struct {
	dir     string
	lenient bool
}

func newGitRules(home, source string) *gitRules {
	return &gitRules{
		Finder: checkout.Finder{Home: string(filepath.Separator)},
		home:   home, source: source, byFolder: map[ruleKey]*checkout.Ignores{},
	}
}

func (r *gitRules) pathOf(name string) string {
	return filepath.Join(r.source, filepath.FromSlash(name))
}

// isForeign reports whether a checkout lies in another that does not mean to share it. Home holds many that are no concern of its own.
func (r *gitRules) isForeign(top string) bool {
	outer := r.Top(filepath.Dir(top))
	if outer == "" || r.Superproject(top) == outer {
		return false
	}
	return !state.ExposesHome(outer, r.home) || r.Ships(outer, r.source, true) || r.ignores(top, true, true)
}

// listsWithin reports whether the index of a folder's own checkout has anything in it, on the disk or not.
func (r *gitRules) listsWithin(dir string) bool {
	top := r.Top(dir)
	if top == dir {
		return !r.ListsNothing(top)
	}
	return top == "" || r.Ships(top, dir, true) || !r.Untracked(dir) // which knows of skipped entries too
}

// ignoresAllOfHome reports whether the source lies in a home that is a checkout, and that ignores even a name which no one has written down.
// If it lets the source's folder in again, its further rules there are meant.
func (r *gitRules) ignoresAllOfHome() bool {
	top := r.Top(r.source)
	if top == "" || !state.ExposesHome(top, r.home) {
		return false
	}
	rel, _ := paths.Rel(top, r.source)
	first, _, _ := strings.Cut(filepath.ToSlash(rel), "/")
	return r.ignores(filepath.Join(top, "beneath-any-name"), false, false) && r.ignores(filepath.Join(top, first), true, false)
}

// ignores reports whether the checkout around a path ignores it, or a folder on its way.
func (r *gitRules) ignores(at string, isFolder, lenient bool) bool {
	parent := filepath.Dir(at)
	if r.in(ruleKey{parent, lenient}).Matches(filepath.ToSlash(parent), filepath.Base(at), isFolder) {
		return true
	}
	isSpared := lenient && parent == r.source
	return !isSpared && parent != r.Top(parent) && r.ignores(parent, true, lenient)
}

func (r *gitRules) in(key ruleKey) *checkout.Ignores {
	rules, isKnown := r.byFolder[key]
	if isKnown {
		return rules
	}
	var err error
	if key.dir != r.Top(key.dir) {
		rules = r.in(ruleKey{filepath.Dir(key.dir), key.lenient})
	} else {
		if key.lenient {
			rules = checkout.Sparing(r.source)
		}
		rules, err = rules.AddRepository(key.dir, r.home, os.LookupEnv)
	}
	own, errRead := readIgnoreFile(key.dir)
	rules, errAdd := rules.Add(filepath.ToSlash(key.dir), own)
	r.byFolder[key], r.err = rules, cmp.Or(r.err, err, errRead, errAdd)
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
