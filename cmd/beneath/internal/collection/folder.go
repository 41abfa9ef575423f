package collection

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/frontmatter"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs"
)

// copyFolder copies the canonical dir. rules is nil for one that beneath has made.
func (b *builder) copyFolder(ctx context.Context, dir string, rules *gitRules) error {
	set, err := securefs.NewCanonicalSet([]string{dir}, securefs.NoSymlinks(), securefs.MaxFileSize(maxSize))
	if err != nil {
		return err
	}
	from, _, err := set.OpenRoot(dir) // which fails if a link has taken the place of a folder on the way
	if err != nil {
		return err
	}
	defer from.Close()
	names, err := b.list(ctx, from, rules)
	if err != nil {
		return err
	}
	infos, isPrivate := map[string]fs.FileInfo{}, map[string]bool{}
	isShared := false // some SKILL.md may be read by others, so a file that may not is private on purpose
	for _, name := range names {
		if infos[name], err = from.Lstat(name); err == nil {
			err = b.count(infos[name].Size())
		}
		if err != nil {
			return err
		}
		isPrivate[name] = rules != nil && lacksOnTheWay(from, name, 0o044)
		isShared = isShared || gate.IsSkillFile(name) && infos[name].Mode().IsRegular() && !isPrivate[name]
	}
	for _, name := range names {
		if isShared && isPrivate[name] {
			b.leaveOut(name, "may be read only by its owner")
			continue
		}
		err := cmp.Or(context.Cause(ctx), b.copyOne(from, name, infos[name]))
		if mode := infos[name].Mode(); err == nil && mode.IsRegular() && (isPrivate[name] || lacksOnTheWay(from, name, 0o004)) {
			err = b.root.Chmod(name, mode&0o100|0o600) // others could not read it in the source
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// lacksOnTheWay reports whether a file, or a folder on its way, has none of some permissions.
func lacksOnTheWay(from *securefs.Root, name string, perm fs.FileMode) bool {
	for ; name != "."; name = path.Dir(name) {
		if info, err := from.Lstat(name); err != nil || info.Mode()&perm == 0 {
			return true
		}
	}
	return false
}

func (b *builder) copyOne(from *securefs.Root, name string, info fs.FileInfo) error {
	switch {
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := from.Readlink(name)
		if err != nil {
			return err
		}
		return b.link(name, target)
	case !info.Mode().IsRegular():
		b.leaveOut(name, "is neither a file nor a link")
		return nil
	}
	f, err := from.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	if opened, err := f.Stat(); err != nil || opened.Mode() != info.Mode() || opened.Size() != info.Size() {
		return cmp.Or(err, errChanged(name))
	}
	return b.file(name, info.Mode()&0o100 != 0, info.Size(), f)
}

// list returns the names to copy, apart from folders. rules may be nil.
//
// Invariant: of a checkout it names only what that ships, and the user's own work.
func (b *builder) list(ctx context.Context, from *securefs.Root, rules *gitRules) (names []string, _ error) {
	var unshipped []string
	err := from.Walk(".", func(name string, e fs.DirEntry, err error) error {
		if name == "." || ctx.Err() != nil {
			return cmp.Or(err, context.Cause(ctx))
		}
		at, top := "", ""
		if rules != nil {
			at = rules.pathOf(name)
			if top = rules.Top(filepath.Dir(at)); e.IsDir() { // a link to a checkout is none
				top = rules.Top(at)
			}
		}
		if top != "" && rules.Err(top) != nil {
			return fmt.Errorf("cannot tell which files the checkout ships: %w", rules.Err(top))
		}
		isShipped := top == "" || top == at || rules.Ships(top, at, e.IsDir())
		switch {
		case !b.takes(name):
		case top != "" && top == at && rules.isForeign(at):
			b.leaveOut(name, "is a checkout that the one around it does not track")
		case e.IsDir() && !isShipped && err != nil:
			b.leaveOut(name, "cannot be read")
		case e.IsDir() && !isShipped && rules.ignores(at, true, true):
			b.leaveOut(name, "is ignored by Git")
		case e.IsDir() || err != nil:
			return err
		case isShipped:
			names = append(names, name)
		default:
			unshipped = append(unshipped, name)
		}
		if e.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	if err != nil || rules == nil {
		return names, err
	}
	names = append(names, b.usersWork(from, rules, names, unshipped)...)
	if rules.err != nil {
		return nil, fmt.Errorf("cannot tell which files the checkout ignores: %w", rules.err)
	}
	return names, nil
}

// reachOf returns the folders of the shipped skills, and all that shipped links lead to from there, through any number of links.
func reachOf(rules *gitRules, shipped []string) (folders, ends []string) {
	unvisited := map[string]string{}
	for _, name := range shipped {
		if gate.IsSkillFile(name) {
			folders = append(folders, path.Dir(name))
		}
		resolved, _ := paths.Resolve(rules.pathOf(name)) // a link that leads nowhere is dropped later
		if rel, isWithin := paths.Rel(rules.source, resolved); isWithin && filepath.ToSlash(rel) != name {
			unvisited[name] = filepath.ToSlash(rel)
		}
	}
	for queue := slices.Clone(folders); len(queue) > 0; queue = queue[1:] {
		for link, end := range unvisited {
			if liesIn(queue[0], link) {
				delete(unvisited, link)
				queue, ends = append(queue, end), append(ends, end)
			}
		}
	}
	return folders, ends
}

// usersWork returns the unshipped names that Git does not ignore, and that lie in a skill or a source of
// which nothing is shipped.
//
// Invariant: no shipped skill holds one of those, or leads to one by its links.
func (b *builder) usersWork(from *securefs.Root, rules *gitRules, shipped, unshipped []string) (own []string) {
	untracked := slices.DeleteFunc(slices.Clone(unshipped), func(name string) bool {
		if !gate.IsSkillFile(name) {
			return true
		}
		info, err := from.Lstat(name)
		return err != nil || !info.Mode().IsRegular() || !rules.Untracked(rules.pathOf(name)) || !loads(from, name)
	})
	isWanted := func(name string) bool { return !rules.ignores(rules.pathOf(name), false, false) }
	// A home that ignores everything says nothing about one folder. A project that ignores a folder does.
	isUntrackedSource := !rules.listsWithin(rules.source)
	isSweeping := rules.ignoresAllOfHome()
	isKeptOut := !isSweeping && len(untracked) > 0 && isUntrackedSource && !slices.ContainsFunc(untracked, isWanted)
	lenient := isSweeping || isKeptOut
	untracked = slices.DeleteFunc(untracked, func(skill string) bool { return rules.ignores(rules.pathOf(skill), false, lenient) })
	if len(untracked) > 0 {
		folders, ends := reachOf(rules, shipped)
		untracked = slices.DeleteFunc(untracked, func(skill string) bool {
			isAround := func(dir string) bool { return liesIn(dir, skill) }
			isWithin := func(end string) bool { return liesIn(path.Dir(skill), end) }
			return slices.ContainsFunc(slices.Concat(folders, ends), isAround) || slices.ContainsFunc(ends, isWithin)
		})
	}
	wholly := slices.DeleteFunc(slices.Clone(untracked), func(skill string) bool {
		return rules.listsWithin(rules.pathOf(path.Dir(skill)))
	})
	for _, name := range unshipped {
		// A clone in an untracked folder has its own index, which decides on its files.
		isOwnOf := func(dir string) bool {
			return liesIn(dir, name) && rules.Top(rules.pathOf(dir)) == rules.Top(rules.pathOf(path.Dir(name)))
		}
		isInSkill := slices.Contains(untracked, name) || slices.ContainsFunc(wholly, func(skill string) bool { return isOwnOf(path.Dir(skill)) })
		switch {
		case rules.ignores(rules.pathOf(name), false, lenient), isKeptOut && !isInSkill:
			b.leaveOut(name, "is ignored by Git")
		case isInSkill || isUntrackedSource && isOwnOf(".") && rules.Untracked(rules.pathOf(name)):
			own = append(own, name)
		default:
			b.leaveOut(name, "is not tracked by Git")
		}
	}
	return own
}

func loads(from *securefs.Root, file string) bool {
	raw, err := from.ReadFile(file)
	if err == nil {
		_, _, _, err = frontmatter.Read(raw, true, frontmatter.MaxBlock)
	}
	return err == nil
}

func holdsPackages(name string) bool { return name == "node_modules" || name == ".venv" }

// liesIn reports whether a path with forward slashes lies beneath a folder.
func liesIn(folder, name string) bool { return folder == "." || strings.HasPrefix(name, folder+"/") }
