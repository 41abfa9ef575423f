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

	"github.com/beneath/beneath/internal/gate"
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
	names, err := b.list(ctx, from, dir, rules)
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
		isPrivate[name] = rules != nil && isOwnersAlone(from, name)
		isShared = isShared || gate.IsSkillFile(name) && infos[name].Mode().IsRegular() && !isPrivate[name]
	}
	for _, name := range names {
		if isShared && isPrivate[name] {
			b.leaveOut(name, "may be read only by its owner")
			continue
		}
		err := cmp.Or(context.Cause(ctx), b.copyOne(from, name, infos[name]))
		if err == nil && isPrivate[name] && infos[name].Mode().IsRegular() {
			err = b.root.Chmod(name, infos[name].Mode()&0o100|0o600)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isOwnersAlone reports whether the mode of a file, or of a folder on its way, keeps others from it.
func isOwnersAlone(from *securefs.Root, name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if info, err := from.Lstat(name); err != nil || info.Mode()&0o044 == 0 {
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

// list returns the names to copy, apart from folders.
//
// Invariant: of a checkout it names only what that ships, and the user's own work: what Git does not ignore in an
// untracked skill, or in a source of which nothing is shipped. So no shipped link can lead to a private file beside it.
func (b *builder) list(ctx context.Context, from *securefs.Root, dir string, rules *gitRules) (names []string, _ error) {
	var unshipped, ownSkills []string
	err := from.Walk(".", func(name string, e fs.DirEntry, err error) error {
		if name == "." || ctx.Err() != nil {
			return cmp.Or(err, context.Cause(ctx))
		}
		at := filepath.Join(dir, filepath.FromSlash(name))
		top := ""
		if rules != nil {
			top = rules.Top(at)
		}
		isShipped := top == "" || top == at || rules.Ships(top, at, e.IsDir())
		if top != "" && rules.Err(top) != nil {
			return fmt.Errorf("cannot tell which files the checkout ships: %w", rules.Err(top))
		}
		switch isTaken := b.takes(name); {
		case isTaken && top == at && rules.isForeign(at):
			b.leaveOut(name, "is a checkout that the one around it does not track")
			return fs.SkipDir
		case e.IsDir() && (!isTaken || !isShipped && (err != nil || holdsPackages(e.Name()))):
			return fs.SkipDir
		case err != nil || e.IsDir() || !isTaken:
			return err
		case isShipped:
			names = append(names, name)
		default:
			unshipped = append(unshipped, name)
			if gate.IsSkillFile(name) && e.Type().IsRegular() && rules.Untracked(at) {
				ownSkills = append(ownSkills, name)
			}
		}
		return nil
	})
	if err != nil || len(unshipped) == 0 {
		return names, err
	}
	isOwn := func(name string) bool {
		isInSkill := slices.ContainsFunc(ownSkills, func(skill string) bool { return liesIn(path.Dir(skill), name) })
		return isInSkill || len(names) == 0 && rules.Untracked(filepath.Join(dir, filepath.FromSlash(name)))
	}
	own := slices.DeleteFunc(slices.Clone(unshipped), func(name string) bool { return !isOwn(name) })
	isIgnored, err := rules.ignored(dir, own, false)
	isLeft := func(skill string) bool { return !isIgnored[skill] }
	if err == nil && !slices.ContainsFunc(names, gate.IsSkillFile) && !slices.ContainsFunc(ownSkills, isLeft) {
		// Git ignores every skill here, and the user has named the folder all the same.
		isIgnored, err = rules.ignored(dir, own, true)
	}
	for _, name := range unshipped {
		switch ignored, isJudged := isIgnored[name]; {
		case !isJudged:
			b.leaveOut(name, "is not tracked by Git")
		case ignored:
			b.leaveOut(name, "is ignored by Git")
		default:
			names = append(names, name)
		}
	}
	return names, err
}

func holdsPackages(name string) bool { return name == "node_modules" || name == ".venv" }

// liesIn reports whether a path with forward slashes lies beneath a folder.
func liesIn(folder, name string) bool { return folder == "." || strings.HasPrefix(name, folder+"/") }
