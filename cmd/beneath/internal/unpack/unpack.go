// Package unpack is the file handling of "beneath extract": it opens the archive that
// the user names, and makes a new folder appear whole or not at all.
package unpack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/beneath/beneath/archive"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs"
)

// Extract extracts the archive at from, or "-" for standard input, into dir.
func Extract(ctx context.Context, from, dir string, opts archive.Options) (summary archive.Summary, err error) {
	source, err := open(ctx, from)
	if err != nil {
		return summary, err
	}
	defer source.close()
	var meaning []securefs.Option
	if opts.RootFS {
		meaning = append(meaning, securefs.Chroot())
	}
	err = into(dir, meaning, func(root *securefs.Root, isNew bool) (err error) {
		opts.NewRoot = isNew
		summary, err = source.extract(ctx, root, opts)
		return err
	})
	return summary, err
}

// A filler extracts into a folder.
type filler func(root *securefs.Root, isNew bool) error

// into has fill work in dir. If that is missing, fill works in a private folder beside it,
// and its result takes the name only on success.
func into(dir string, meaning []securefs.Option, fill filler) error {
	above, missing, err := firstMissing(dir)
	if err != nil {
		return err
	}
	parent, err := securefs.OpenRoot(above, meaning...)
	if err != nil {
		return err
	}
	defer parent.Close()
	if len(missing) == 0 {
		return fill(parent, false)
	}
	stage, err := parent.MkdirTemp("", ".beneath-extract-")
	if err != nil {
		return fmt.Errorf("cannot make %s: %w", dir, paths.Cause(err))
	}
	if err = fillNew(parent, stage+"/"+strings.Join(missing, "/"), fill); err == nil {
		err = move(parent, stage+"/"+missing[0], missing[0])
	}
	if left := discard(parent, stage); left != nil {
		if left = fmt.Errorf("cannot remove %s: %w", filepath.Join(above, stage), paths.Cause(left)); err == nil {
			return left
		}
		return fmt.Errorf("%w; %w", err, left)
	}
	return err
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

// move renames a folder, which replaces no other. To get a new parent it must be writable,
// and the top of a root file system often is not.
func move(root *securefs.Root, from, to string) error {
	info, err := root.Lstat(from)
	if err != nil {
		return err
	}
	if info.Mode()&0o200 != 0 {
		return root.Rename(from, to)
	}
	if err := cmp.Or(root.Chmod(from, info.Mode()|0o200), root.Rename(from, to)); err != nil {
		return err
	}
	return root.Chmod(to, info.Mode())
}

// discard removes a tree, read-only folders and all.
func discard(root *securefs.Root, name string) error {
	if root.RemoveAll(name) == nil {
		return nil
	}
	// The walk reads each folder after this has opened it up. The removal reports what is left.
	_ = fs.WalkDir(root.FS(), name, func(name string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = root.Chmod(name, 0o700)
		}
		return nil
	})
	return root.RemoveAll(name)
}
