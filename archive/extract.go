package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs"
)

// An extraction is one call. It reaches the disk only through root, so a mistake in what it
// remembers can misplace an entry within the Root, and never outside.
//
// A real name has no link or "..", and so means the same place until a folder on its way is
// replaced. Everything is made, and remembered, by its real name.
type extraction struct {
	Options
	meter
	ctx     context.Context
	root    *securefs.Root
	noUmask bool
	summary Summary

	folders   map[string]*folder // by real name
	links     map[string]string  // each link's real name, and its entry's
	missing   map[string]bool    // the entries that were left out, by cleaned name
	displaced displaced
	via       detour
	replaced  int // how many folders have been replaced
	implied   int // how many have been made without an entry
	kept      int // bytes in the maps
	buffer    []byte
}

// extract calls read, which gives each entry to add, and then finishes the tree.
func extract(ctx context.Context, root *securefs.Root, opts Options, read func(*extraction) error) (Summary, error) {
	m, err := newMeter(opts)
	if err != nil {
		return Summary{}, err
	}
	if opts.RootFS {
		if _, err := root.Stat("/"); errors.Is(err, securefs.ErrEscape) {
			return Summary{}, errors.New("a root file system needs a Root that was opened with securefs.Chroot")
		}
	}
	x := &extraction{
		Options: opts, meter: m, ctx: ctx, root: root, noUmask: opts.RootFS || os.Geteuid() == 0,
		folders: map[string]*folder{".": {made: opts.NewRoot}}, links: map[string]string{}, missing: map[string]bool{}, displaced: newDisplaced(),
		buffer: make([]byte, 128<<10),
	}
	err = read(x)
	// The links come first, since a folder's own mode may forbid looking at them.
	if err = x.removeUnsafeLinks(err); err == nil {
		err = x.finishFolders()
	}
	return x.summary, err
}

// alongWith puts a failure to clean up before the error that made it necessary, if any.
func alongWith(stuck, failure error) error {
	if failure == nil {
		return stuck
	}
	return fmt.Errorf("%w; before that: %w", stuck, failure)
}

// add extracts one entry.
func (x *extraction) add(e *entry) error {
	if x.ctx.Err() != nil {
		return context.Cause(x.ctx)
	}
	err := x.admit(e.size)
	if err == nil {
		x.summary.Entries++
		if len(x.missing) > 0 {
			delete(x.missing, clean(e.path))
		}
		err = x.make(e)
	}
	if x.SkipUnsafe && errors.Is(err, ErrUnsafe) {
		x.summary.Skipped = append(x.summary.Skipped, entryError(e.name, err))
		err = x.leaveOut(e, len(e.name)+len(err.Error()))
	}
	if err != nil {
		return entryError(e.name, err)
	}
	x.progress()
	return nil
}

// leaveOut remembers that a hard link to e has no target. more is what else is kept of e.
func (x *extraction) leaveOut(e *entry, more int) error {
	x.missing[strings.Clone(clean(e.path))] = true
	return x.keep(len(e.path) + more)
}

func (x *extraction) progress() {
	if x.Progress != nil {
		x.Progress(x.summary)
	}
}

// keep pays for bytes that stay in memory until the end.
func (x *extraction) keep(bytes int) error {
	if x.kept += bytes; x.kept > maxIndex {
		return limit(maxIndex, "bytes in the names of folders, links and skipped entries")
	}
	return nil
}

func (x *extraction) make(e *entry) error {
	special := e.mode.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0
	switch err := x.checkName(e.path); {
	case err != nil:
		return err
	case special && !x.RootFS:
		return errSpecial
	case e.hardLink:
		return x.makeHardLink(e)
	}
	name, err := x.place(e.path)
	switch {
	case err != nil:
		return err
	case e.mode.IsDir():
		return x.makeFolder(name, e)
	case e.mode.Type() == fs.ModeSymlink:
		return x.makeLink(name, e)
	case special:
		return x.makeSpecial(name, e)
	}
	return x.put(name, func(name string) error { return x.writeFile(name, e) })
}

// put has create make name, which must fail if that exists. So nothing is written through.
// What is in the way stays until its replacement is whole.
func (x *extraction) put(name string, create func(name string) error) error {
	if name == "." {
		return errors.New("only a folder can have that name")
	}
	err := create(name)
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	staged := sibling(name)
	x.via = detour{}
	if err := create(staged); err != nil {
		return err
	}
	// A rename between two names of one file leaves both.
	defer x.root.Remove(staged) //nolint:errcheck // it is mostly gone
	if err = x.root.Rename(staged, name); !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := x.removeFolder(name); err != nil {
		return err
	}
	return x.root.Rename(staged, name)
}

func (x *extraction) makeHardLink(e *entry) error {
	if err := x.checkName(e.target); err != nil {
		return hardLinkError(e, err)
	}
	if x.missing[clean(e.target)] && x.RootFS { // a device that could not be made
		x.summary.Unrestored++
		return x.leaveOut(e, 0)
	} else if x.missing[clean(e.target)] {
		return escapes("it is a hard link to %s, which was left out", quote(e.target))
	}
	info, err := x.root.Lstat(clean(e.target))
	switch {
	case errors.Is(err, securefs.ErrEscape):
		return hardLinkError(e, errThroughLink)
	case err != nil:
		return hardLinkError(e, err)
	case info.IsDir():
		return hardLinkError(e, errors.New("that is a folder"))
	case info.Mode().Type()&^fs.ModeSymlink != 0 && !x.RootFS:
		return errSpecial
	}
	name, err := x.place(e.path)
	if err != nil {
		return err
	}
	// The entry's own mode and times are not set. The file may be one that was there before.
	create := func(name string) error { return x.root.Link(clean(e.target), name) }
	if !paths.MaybeLink(info.Mode()) {
		return x.put(name, create)
	}
	if same, _ := x.root.Lstat(name); same != nil && os.SameFile(info, same) {
		return nil
	}
	text, err := x.root.Readlink(clean(e.target)) // which means something else in another folder
	if err != nil {
		return err
	}
	return x.putLink(name, text, e, create)
}

func hardLinkError(e *entry, err error) error {
	return fmt.Errorf("hard link to %s: %w", quote(e.target), paths.Cause(err))
}

func (x *extraction) makeLink(name string, e *entry) error {
	switch {
	case e.target == "":
		return errors.New("the link has no text")
	case len(e.target) >= maxName:
		return limit(maxName-1, "bytes in a link")
	}
	return x.putLink(name, e.target, e, func(name string) error {
		if err := x.root.Symlink(e.target, name); err != nil {
			return err
		}
		return x.describeOrRemove(name, e)
	})
}

func (x *extraction) makeSpecial(name string, e *entry) error {
	dev, err := device(e.major, e.minor)
	if err == nil {
		err = x.put(name, func(name string) error {
			if err := x.root.Mknod(name, e.mode.Type()|0o600, dev); err != nil {
				return err
			}
			return x.describeOrRemove(name, e)
		})
	}
	if err != nil && (e.mode&fs.ModeDevice != 0 || errors.Is(err, errors.ErrUnsupported)) {
		return cmp.Or(x.excuse(e, "make the device", err), x.leaveOut(e, 0))
	}
	return err
}

// describeOrRemove is describe for a name that was just made. A failure leaves nothing.
func (x *extraction) describeOrRemove(name string, e *entry) error {
	err := x.describe(name, e)
	if err != nil {
		return cmp.Or(x.root.Remove(name), err)
	}
	return nil
}
