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

	"github.com/beneath/beneath/cmd/beneath/internal/git"
	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/securefs"
)

// copyFolder copies the canonical dir. checkouts is nil for one that beneath has made.
func (b *builder) copyFolder(ctx context.Context, dir string, checkouts *checkout.Finder) error {
	from, err := securefs.OpenRoot(dir, securefs.NoSymlinks(), securefs.MaxFileSize(maxSize))
	if err != nil {
		return err
	}
	defer from.Close()
	names, err := b.list(ctx, from, dir, checkouts)
	if err != nil {
		return err
	}
	infos := map[string]fs.FileInfo{}
	isShared := false // some SKILL.md may be read by others, so a file that may not is private on purpose
	for _, name := range names {
		if infos[name], err = from.Lstat(name); err == nil {
			err = b.count(infos[name].Size())
		}
		if err != nil {
			return err
		}
		isShared = isShared || gate.IsSkillFile(name) && infos[name].Mode().IsRegular() && !isOwnersAlone(infos[name])
	}
	for _, name := range names {
		if checkouts != nil && isShared && isOwnersAlone(infos[name]) && !gate.IsSkillFile(name) {
			b.leaveOut(name, "may be read only by its owner")
		} else if err := cmp.Or(context.Cause(ctx), b.copyOne(from, name, infos[name])); err != nil {
			return err
		}
	}
	return nil
}

func isOwnersAlone(info fs.FileInfo) bool { return info.Mode()&0o044 == 0 }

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
	return b.file(name, info.Mode()&0o100 != 0, info.Size(), f)
}

// list returns the names to copy, apart from folders.
//
// Invariant: of a checkout it names only what that ships, and the folders of skills that it does not ship.
// So no link in the copy can lead to a private file that lay beside the source.
func (b *builder) list(ctx context.Context, from *securefs.Root, dir string, checkouts *checkout.Finder) (names []string, _ error) {
	var unshipped, ownSkills []string
	err := from.Walk(".", func(name string, e fs.DirEntry, err error) error {
		if name == "." || ctx.Err() != nil {
			return cmp.Or(err, context.Cause(ctx))
		}
		at := filepath.Join(dir, filepath.FromSlash(name))
		top := ""
		if checkouts != nil {
			top = checkouts.Top(at)
		}
		isShipped := top == "" || top == at || checkouts.Ships(top, at, e.IsDir())
		if top != "" && checkouts.Err(top) != nil {
			return fmt.Errorf("cannot tell which files the checkout ships: %w", checkouts.Err(top))
		}
		switch isTaken := b.takes(name); {
		case e.IsDir() && (!isTaken || !isShipped && (err != nil || holdsPackages(e.Name()))):
			return fs.SkipDir
		case err != nil || e.IsDir() || !isTaken:
			return err
		case isShipped:
			names = append(names, name)
		default:
			unshipped = append(unshipped, name)
			if gate.IsSkillFile(name) && e.Type().IsRegular() && checkouts.Untracked(at) {
				ownSkills = append(ownSkills, name)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	isOwn := map[string]bool{}
	for _, skill := range ownSkills {
		own, err := unignored(ctx, dir, skill, unshipped)
		if err != nil {
			return nil, err
		}
		for _, name := range own {
			isOwn[name] = true
		}
	}
	for _, name := range unshipped {
		if isOwn[name] {
			names = append(names, name)
		} else {
			b.leaveOut(name, "is not tracked by Git")
		}
	}
	return names, nil
}

// unignored returns the names in the folder of an untracked SKILL.md that Git does not ignore, or all if it ignores that too.
func unignored(ctx context.Context, dir, skill string, names []string) ([]string, error) {
	folder := path.Dir(skill)
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !liesIn(folder, name) })
	asked := func(name string) string { return "./" + strings.TrimPrefix(name, folder+"/") }
	var input strings.Builder
	for _, name := range names {
		input.WriteString(asked(name) + "\x00")
	}
	g := git.Runner{Dir: filepath.Join(dir, filepath.FromSlash(folder))}
	out, err := g.Output(ctx, input.String(), "check-ignore", "-z", "--no-index", "--stdin")
	if err != nil && !git.SaysNo(err) {
		return nil, fmt.Errorf("cannot tell which files the checkout ignores: %w", err)
	}
	isIgnored := map[string]bool{}
	for _, name := range git.Fields(out) {
		isIgnored[name] = true
	}
	return slices.DeleteFunc(names, func(name string) bool { return isIgnored[asked(name)] && !isIgnored[asked(skill)] }), nil
}

func holdsPackages(name string) bool { return name == "node_modules" || name == ".venv" }

// liesIn reports whether a path with forward slashes lies beneath a folder.
func liesIn(folder, name string) bool { return folder == "." || strings.HasPrefix(name, folder+"/") }
