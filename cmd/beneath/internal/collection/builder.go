package collection

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/beneath/beneath/internal/budget"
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
	warn     func(name, message string)
	progress func(line string)

	top string // the name of the folder that an archive has around all else

	files, written int
	size           budget.Bytes
	links          []string
}

func (b *builder) leaveOut(name, why string) { b.warn(name, why+", so it is left out") }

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
		err = errChanged(name)
	}
	return errors.Join(err, f.Close())
}

func errChanged(name string) error { return text.Errorf("%q has changed while it was copied", name) }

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
			for dir := path.Dir(name); dir != "." && b.root.Remove(dir) == nil; { // as far as that leaves them empty
				dir = path.Dir(dir)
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
