// Package unpack extracts or reads a stranger's archive in one call. It is what "beneath extract" does.
//
// It tells the format by the content: a zip, or a tar that is plain or packed with gzip, bzip2, xz or
// zstd. It verifies each checksum, and holds each decoder to a window of 128 MiB. Package [archive]
// has the options, and says what is extracted and what is unsafe.
//
// # The end of a tar
//
// More entries after a tar's end block are [archive.ErrUnsafe], or extra data under SkipUnsafe. A missing
// end block is an error, unless the tar is a single compressed stream with nothing after it, whose
// checksum shows that it is whole. A file of several streams that is cut exactly between two of them, at
// the end of an entry, looks whole.
//
// # The reader
//
// A zip needs a reader that also has ReadAt and Seek, such as an [os.File] or a [bytes.Reader]. Any
// other reader is read on a goroutine of its own, so that a cancel ends the wait for it. After an error,
// one Read of such a reader may still be under way.
package unpack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/beneath/beneath/archive"
	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/internal/staging"
	"github.com/beneath/beneath/securefs"
)

// Extract extracts the archive that r holds into the folder dir, which is made if it is missing.
// With the zero Options it replaces nothing, and leaves the archive's .git out. An archive that is
// refused or damaged changes nothing.
//
// A link on the way to dir is followed, unless it lies in a Git checkout and leaves that or leads
// into a .git. That is [securefs.ErrEscape], since a clone can ship such a link. A dir that lies in
// a .git, or in a repository by another name, is [archive.ErrUnsafe].
func Extract(ctx context.Context, r io.Reader, dir string, opts archive.Options) (summary archive.Summary, err error) {
	var meaning []securefs.Option
	if opts.RootFS || opts.Layer {
		meaning = append(meaning, securefs.Chroot())
	}
	err = into(dir, meaning, func(root *securefs.Root, isNew bool) (err error) {
		opts.NewRoot = opts.NewRoot || isNew
		summary, err = ExtractInto(ctx, r, root, opts)
		return err
	})
	return summary, err
}

// ExtractInto is [Extract] for a Root that you have opened. Its options, such as
// [securefs.MaxFileSize] and [securefs.NoSymlinks], bind the entries.
func ExtractInto(ctx context.Context, r io.Reader, root *securefs.Root, opts archive.Options) (archive.Summary, error) {
	return archive.Extract(ctx, read(ctx, r, opts, true), root, opts)
}

// Entries returns the entries of the archive that r holds, and writes nothing. Of opts it uses the
// hook, the limits on entries and total size, and what tells how to read a zip.
//
// An error ends the sequence. A compressed tar's checksum comes last, so trust no content until the
// sequence has ended without one. The entries are not judged: use no name of theirs as a path.
func Entries(ctx context.Context, r io.Reader, opts archive.Options) iter.Seq2[*archive.Entry, error] {
	return func(yield func(*archive.Entry, error) bool) {
		for e, err := range read(ctx, r, opts, false) {
			if err == nil && opts.Hook != nil {
				name := e.Name
				if err = opts.Hook(e); err != nil {
					e, err = nil, &archive.EntryError{Name: name, Err: err}
				}
			}
			if errors.Is(err, archive.SkipEntry) {
				continue
			}
			if !yield(e, err) || err != nil {
				return
			}
		}
	}
}

var errInGit = fmt.Errorf("%w: it lies in a .git or Git repository, which is never written", archive.ErrUnsafe)

// A filler extracts into a folder.
type filler func(root *securefs.Root, isNew bool) error

// into has fill work in dir. If that is missing, fill works in a private folder beside it,
// and its result takes the name only on success.
func into(dir string, meaning []securefs.Option, fill filler) (err error) {
	above, missing, err := firstMissing(dir)
	if err != nil {
		return err
	}
	parent, err := checkout.OpenFolder(above, meaning...)
	if err != nil {
		return err
	}
	defer parent.Close()
	if liesInRepository(parent.Name()) {
		return &fs.PathError{Op: "extract", Path: dir, Err: errInGit}
	}
	if len(missing) == 0 {
		return fill(parent, false)
	}
	stage, err := staging.NewAtTop(parent)
	if err != nil {
		return fmt.Errorf("cannot make %s: %w", dir, paths.Cause(err))
	}
	remove := stage.Discard
	defer func() {
		if left := remove(); left != nil {
			err = errors.Join(err, fmt.Errorf("cannot remove %s: %w", filepath.Join(above, stage.Name), paths.Cause(left)))
		}
	}()
	if err := fillNew(parent, path.Join(stage.Name, path.Join(missing...)), fill); err != nil {
		return err
	}
	if err := moveNew(parent, stage.Name, missing); err != nil {
		return fmt.Errorf("cannot make %s: %w", dir, paths.Cause(err))
	}
	remove = stage.Remove
	return nil
}

func liesInRepository(dir string) bool {
	look := func(name string) (exists, isFolder bool) {
		info, err := os.Lstat(filepath.Join(dir, name))
		return err == nil, err == nil && info.IsDir()
	}
	if spelling.ThroughGit(dir) || paths.IsRepository(look) && !isShared(dir) {
		return true
	}
	above := filepath.Dir(dir)
	return above != dir && liesInRepository(above)
}

// isShared reports whether dir is one like /tmp, which any user can make look like a repository.
func isShared(dir string) bool {
	info, err := os.Lstat(dir)
	return err == nil && info.Mode()&fs.ModeSticky != 0 && info.Mode()&0o002 != 0
}

// moveNew moves the first of the missing folders that is missing still. Other calls may have made those above it.
func moveNew(parent *securefs.Root, stage string, missing []string) (err error) {
	name := ""
	for _, part := range missing {
		name = path.Join(name, part)
		err = staging.MoveFolder(parent, path.Join(stage, name), name)
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
		if info, errThere := parent.Lstat(name); errThere != nil || !info.IsDir() || liesInRepository(filepath.Join(parent.Name(), name)) {
			break
		}
	}
	return staging.Meanwhile(err)
}

// firstMissing returns the part of dir that exists, and the components after that.
func firstMissing(dir string) (above string, missing []string, err error) {
	for above = dir; ; {
		trimmed := strings.TrimRightFunc(above, func(c rune) bool { return c == '/' || c == filepath.Separator })
		if _, err = os.Lstat(cmp.Or(trimmed, above)); !errors.Is(err, fs.ErrNotExist) {
			return above, missing, err
		}
		parent, leaf := filepath.Split(trimmed)
		switch {
		case leaf == ".." || leaf == "" || trimmed == ".":
			return "", nil, err
		case leaf != ".":
			missing = append([]string{leaf}, missing...)
		}
		above = cmp.Or(parent, ".")
	}
}

func fillNew(parent *securefs.Root, name string, fill filler) error {
	if err := parent.MkdirAll(name, fs.ModePerm); err != nil {
		return err
	}
	root, err := parent.OpenRoot(name)
	if err != nil {
		return err
	}
	defer root.Close()
	return fill(root, true)
}
