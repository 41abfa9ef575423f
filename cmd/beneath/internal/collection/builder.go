package collection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/beneath/beneath/internal/budget"
	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/securefs"
)

// The limits of a collection are those of a pin.
const (
	maxFiles = 10_000
	maxSize  = 512 << 20
)

// A builder fills a new folder with a source's files.
//
// Invariant: it writes no .git and no .env, turns no link into a file, and keeps only links that end in that folder.
type builder struct {
	root     *securefs.Root // follows no link
	leaveOut func(name, why string)
	progress func(line string)

	files, written int
	size           budget.Bytes
	links          []string
}

// takes reports whether a name may be in a collection.
func (b *builder) takes(name string) bool {
	switch {
	case spelling.ThroughGit(name), slices.ContainsFunc(strings.Split(name, "/"), isLitter):
	case spelling.ThroughGitOrEnv(name):
		b.leaveOut(name, "may hold keys")
	case !paths.ValidName(name) || strings.ContainsRune(name, utf8.RuneError):
		b.leaveOut(name, "has a name that is not UTF-8, or is no plain path")
	default:
		return true
	}
	return false
}

// count pays for a file before it is read.
func (b *builder) count(size int64) error {
	b.size.Add(size)
	switch b.files++; {
	case b.files > maxFiles:
		return budget.Exceeded("the collection", maxFiles, "files")
	case b.size > maxSize:
		return budget.Exceeded("the collection", maxSize, "bytes")
	}
	return nil
}

func (b *builder) file(name string, isExecutable bool, size int64, content io.Reader) error {
	b.written++
	b.progress(fmt.Sprintf("Files copied: %d of %d", b.written, b.files))
	perm := fs.FileMode(0o644)
	if isExecutable {
		perm = 0o755
	}
	return writeNew(b.root, name, perm, size, content)
}

func writeNew(root *securefs.Root, name string, perm fs.FileMode, size int64, content io.Reader) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	if _, err = io.CopyN(f, content, size); errors.Is(err, io.EOF) {
		err = text.Errorf("%q has changed while it was copied", name)
	}
	return errors.Join(err, f.Close())
}

func (b *builder) link(name, target string) error {
	if target == "" || paths.Rooted(target) || strings.ContainsAny(target, "\x00\ufffd") || !utf8.ValidString(target) {
		b.leaveOut(name, text.Sprintf("is a link to %q, outside the source", target))
		return nil
	}
	if err := b.root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	b.links = append(b.links, name)
	return b.root.Symlink(target, name)
}

// settleLinks removes each link that leaves the folder, leads nowhere or leads to a folder around itself.
func (b *builder) settleLinks(dir string) error {
	following, err := securefs.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer following.Close()
	for before := -1; before != len(b.links); { // others may lead through one that has gone
		before = len(b.links)
		var kept []string
		for _, name := range b.links {
			why := faultOfLink(following, name)
			if why == "" {
				kept = append(kept, name)
				continue
			}
			target, _ := b.root.Readlink(name) // it is only quoted
			b.leaveOut(name, text.Sprintf("is a link to %q, %s", target, why))
			if err := b.root.Remove(name); err != nil {
				return err
			}
		}
		b.links = kept
	}
	return nil
}

func faultOfLink(root *securefs.Root, name string) string {
	end, err := root.Resolve(name)
	switch {
	case errors.Is(err, securefs.ErrEscape):
		return "outside the source"
	case err != nil:
		return "which is not in the copy"
	case end == "." || strings.HasPrefix(name, end+"/"):
		return "a folder around itself"
	}
	return ""
}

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
	infos := make([]fs.FileInfo, len(names))
	for i, name := range names {
		if infos[i], err = from.Lstat(name); err == nil {
			err = b.count(infos[i].Size())
		}
		if err != nil {
			return err
		}
	}
	for i, name := range names {
		if err := cmp.Or(context.Cause(ctx), b.copyOne(from, name, infos[i])); err != nil {
			return err
		}
	}
	return nil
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
	return b.file(name, info.Mode()&0o100 != 0, info.Size(), f)
}

// list returns the names to copy, apart from folders.
//
// Invariant: of a checkout it names only what that ships, and the folders of skills that it does not ship.
// So no link in the copy can lead to a private file that lay beside the source.
func (b *builder) list(ctx context.Context, from *securefs.Root, dir string, checkouts *checkout.Finder) (names []string, _ error) {
	var unshipped, ownFolders []string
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
				ownFolders = append(ownFolders, path.Dir(name))
			}
		}
		return nil
	})
	for _, name := range unshipped {
		if slices.ContainsFunc(ownFolders, func(folder string) bool { return liesIn(folder, name) }) {
			names = append(names, name)
		} else {
			b.leaveOut(name, "is not tracked by Git")
		}
	}
	return names, err
}

func holdsPackages(name string) bool { return name == "node_modules" || name == ".venv" }

// liesIn reports whether a path with forward slashes lies beneath a folder.
func liesIn(folder, name string) bool { return folder == "." || strings.HasPrefix(name, folder+"/") }
