package collection

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/securefs"
)

// gitRules say which files of a source are private. A home that is a checkout counts here, since its rules name keys too.
type gitRules struct {
	checkout.Finder
	home string
}

func newGitRules(home string) *gitRules {
	return &gitRules{Finder: checkout.Finder{Home: string(filepath.Separator)}, home: home}
}

// isForeign reports whether a checkout lies in another, which is not home, as none of its submodules.
func (r *gitRules) isForeign(top string) bool {
	outer := r.Top(filepath.Dir(top))
	return outer != "" && !state.ExposesHome(outer, r.home) && r.Superproject(top) != outer
}

// ignored says of each name in source whether Git ignores it.
func (r *gitRules) ignored(source string, names []string, overrules bool) (map[string]bool, error) {
	isIgnored, byTop := map[string]bool{}, map[string]*ignores{}
	for _, name := range names {
		at := filepath.Join(source, filepath.FromSlash(name))
		top := r.Top(at)
		ig := byTop[top]
		if ig == nil {
			ig = &ignores{top: top, source: source, overrules: overrules, byDir: map[string]*checkout.Ignores{}}
			ig.around, ig.err = ig.around.AddRepository(top, r.home, os.LookupEnv)
			byTop[top] = ig
		}
		isIgnored[name] = ig.matches(at, false)
		if ig.err != nil {
			return nil, fmt.Errorf("cannot tell which files the checkout ignores: %w", ig.err)
		}
	}
	return isIgnored, nil
}

// ignores are the rules of one checkout, as they bear on a source.
//
// Invariant: every rule counts. With overrules, those above the source that ignore all of it do not.
type ignores struct {
	top, source string
	overrules   bool
	around      *checkout.Ignores
	byDir       map[string]*checkout.Ignores
	err         error // the first
}

// matches reports whether a rule ignores a path, or a folder on its way beneath the source.
func (ig *ignores) matches(at string, isFolder bool) bool {
	if at == ig.source || at == ig.top {
		return false
	}
	parent := filepath.Dir(at)
	return ig.matches(parent, true) || ig.in(parent).Matches(filepath.ToSlash(parent), filepath.Base(at), isFolder)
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
	if ig.overrules && !paths.Within(ig.source, dir) {
		own = ig.withoutCatchAlls(dir, own)
	}
	if err == nil {
		rules, err = rules.Add(filepath.ToSlash(dir), own)
	}
	ig.byDir[dir], ig.err = rules, cmp.Or(ig.err, err)
	return rules
}

// withoutCatchAlls drops each line of a .gitignore in dir that would match any folder in the source.
func (ig *ignores) withoutCatchAlls(dir string, content []byte) (kept []byte) {
	const anyName = "zq0x7"
	for line := range bytes.Lines(content) {
		alone, err := (*checkout.Ignores)(nil).Add(filepath.ToSlash(dir), line)
		if err != nil || !alone.Matches(filepath.ToSlash(ig.source), anyName, true) {
			kept = append(kept, line...)
		}
	}
	return kept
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
