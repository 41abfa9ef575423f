package collection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/skills"
	"github.com/beneath/beneath/trust"
)

// A Request says what to install.
type Request struct {
	Source Source
	Name   string            // default: from the source
	Skills []string          // names or folders; default: all, also those that an update brings
	Roots  map[string]string // as [Shelf.RootsOf] gives them

	restore bool
}

// A Change is a new version of a collection that waits for the user's answer. Until [Change.Apply] the
// old one is untouched. It must be closed.
type Change struct {
	Record
	Staged string   // the folder that holds the new version
	IsNew  bool     // no version is installed
	Kept   []string // the paths whose edits by the user are carried over

	shelf      *Shelf
	scratch    *state.Scratch
	old        Record
	earlier    map[string]Skill  // the installed skill that each folder continues
	named      []string          // the skills and folders of the request
	names      map[string]string // in each SKILL.md of the new copy, by its folder
	passedOver []Skill
	isHolder   map[string]bool // the folders that are meant as skills, even if they are broken
	top        string          // what the source calls its top folder
	shifts     []shift
	live, next tree           // the installed copy, and Staged
	pinned     trust.Manifest // the pin that is in force
	journal    journal

	oldFolders, newFolders map[string]bool // of the source
}

// PlanAdd fetches a source. For one that is installed it plans an update, with the further skills and roots.
func (s *Shelf) PlanAdd(ctx context.Context, req Request) (*Change, error) {
	name := cmp.Or(req.Name, req.Source.name())
	if !plainName().MatchString(name) {
		return nil, text.Errorf("a collection cannot be called %q; give a name of letters, digits and hyphens with --as: %w", name, fs.ErrInvalid)
	}
	old, err := s.Record(name)
	switch {
	case err != nil:
		return nil, err
	case old == nil && lookAt(s.dirOf(name)) == nil:
		return nil, text.Errorf("%q exists, and is no collection of this profile; move it away, or give another name with --as", s.dirOf(name))
	case old == nil:
		old = &Record{Name: name}
	case old.Source.String() != req.Source.String():
		return nil, text.Errorf("the collection %q comes from %q; remove that first, or give this one another name with --as", name, old.Source.String())
	case req.Source.Ref == "" && old.Source.Kind == FromGit:
		req.Source.Kind, req.Source.Ref = FromGit, old.Source.Ref
	}
	return s.plan(ctx, *old, req)
}

// PlanUpdate fetches a collection's source again. With restore, the files that the user has deleted come back.
func (s *Shelf) PlanUpdate(ctx context.Context, name string, restore bool) (*Change, error) {
	old, err := s.Record(name)
	if old == nil {
		return nil, cmp.Or(err, text.Errorf("%q: %w", name, ErrUnknown))
	}
	return s.plan(ctx, *old, Request{Source: old.Source, restore: restore})
}

func (s *Shelf) newScratch() (*state.Scratch, error) {
	dir := filepath.Join(s.folder(), ".work")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	return state.NewScratch(dir)
}

func (s *Shelf) plan(ctx context.Context, old Record, req Request) (*Change, error) {
	if _, err := s.Store.Entries(); err != nil {
		return nil, err
	}
	scratch, err := s.newScratch()
	if err != nil {
		return nil, err
	}
	c := &Change{
		Record: Record{Version: formatVersion, Name: old.Name, Home: s.Home, Dir: s.dirOf(old.Name), Source: req.Source},
		Staged: filepath.Join(scratch.Path, "copy"), IsNew: old.Files == nil, shelf: s, scratch: scratch, old: old, named: req.Skills,
	}
	if err := c.stage(ctx, req); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close removes what was fetched and not installed.
func (c *Change) Close() { _ = c.scratch.Remove() } // the next change sweeps up

func (c *Change) stage(ctx context.Context, req Request) (err error) {
	if err := c.copySource(ctx); err != nil {
		return err
	}
	if c.Files, err = readTree(ctx, c.Staged); err != nil {
		return err
	}
	if err := c.findSkills(c.Files); err != nil {
		return err
	}
	if len(c.Skills) == 0 {
		return text.Errorf("%q holds no skill that can be loaded", c.Source.String())
	}
	if err := c.choose(ctx, req); err != nil {
		return err
	}
	if c.IsNew && len(c.links()) == 0 {
		return errors.New("each of its skills has or holds the name of one of yours")
	}
	c.noteHidden(ctx)
	if top := (&checkout.Finder{Home: c.shelf.Home}).Top(filepath.Dir(c.Dir)); top != "" && c.IsNew && len(c.Shared()) > 0 && !c.hasSkillIn(".") {
		c.shelf.Warn(c.Dir, text.Sprintf("lies in the checkout %q, so its skills can read the files that they share only after a git add", top))
	}
	// The pin is made before the user's edits join the copy, so it approves only what the source has.
	pin, _, err := skills.DirManifest(ctx, c.Staged, skills.Options{Home: c.shelf.Home})
	if err != nil {
		return fmt.Errorf("it cannot be pinned: %w", err)
	}
	if c.live, err = readTree(ctx, c.Dir); err != nil {
		return err
	}
	if err := c.carryEdits(req.restore); err != nil {
		return err
	}
	c.next, err = readTree(ctx, c.Staged)
	return cmp.Or(err, c.settlePin(pin))
}

func (c *Change) copySource(ctx context.Context) error {
	if err := os.Mkdir(c.Staged, 0o755); err != nil {
		return err
	}
	root, err := openFolder(c.Staged)
	if err != nil {
		return err
	}
	defer root.Close()
	b := &builder{root: root, warn: c.shelf.Warn, progress: c.shelf.Progress}
	if c.Commit, err = c.shelf.fetch(ctx, c.Source, b, c.scratch.Path); err != nil {
		return err
	}
	c.top = cmp.Or(b.top, c.Source.name())
	return b.settleLinks(c.Staged)
}

// settlePin leaves each file that the user has edited as approved, or as refused, as it is now.
func (c *Change) settlePin(fresh trust.Manifest) error {
	current, err := c.shelf.pinOn(cmp.Or(c.old.pinnedAt, c.Dir))
	isKept := map[string]bool{}
	for _, name := range c.Kept {
		isKept[name] = true
	}
	for _, f := range slices.Concat(fresh.Files, current.Files) {
		if c.Files[f.Path].Digest == "" && len(c.Kept) > 0 { // it is reached by a link
			end, _ := paths.Resolve(filepath.Join(c.Staged, filepath.FromSlash(f.Path)))
			rel, _ := paths.Rel(c.Staged, end)
			isKept[f.Path] = isKept[f.Path] || isKept[filepath.ToSlash(rel)]
		}
	}
	files := slices.DeleteFunc(fresh.Files, func(f trust.File) bool { return isKept[f.Path] })
	for _, f := range current.Files {
		if isKept[f.Path] {
			files = append(files, f)
		}
	}
	pin := trust.NewManifest(files)
	c.journal.Pin, c.pinned = &pin, current
	return err
}

// pinOn returns the pin on dir, which is empty if there is none.
func (s *Shelf) pinOn(dir string) (trust.Manifest, error) {
	entries, err := s.Store.Entries()
	for _, e := range entries {
		if e.Dir == dir && e.Pin != nil {
			return *e.Pin, nil
		}
	}
	return trust.Manifest{}, err
}

// IsEmpty reports whether the change would alter nothing that the user or an agent sees.
func (c *Change) IsEmpty() bool {
	return c.journal.Pin.Digest == c.pinned.Digest && c.live.sum() == c.next.sum() && len(c.journal.Link)+len(c.journal.Unlink) == 0
}

// Shared returns the files and whole folders that belong to no skill. A skill may read those too.
func (c *Change) Shared() (tops []string) {
	for _, name := range c.Files.names() {
		if slices.ContainsFunc(c.Skills, func(sk Skill) bool { return sk.holds(name) }) {
			continue
		}
		for dir := path.Dir(name); dir != "." && !c.holdsSkills(dir); dir = path.Dir(dir) {
			name = dir + "/"
		}
		tops = append(tops, name)
	}
	return slices.Compact(tops)
}

func (r *Record) holdsSkills(dir string) bool {
	return slices.ContainsFunc(r.Skills, func(sk Skill) bool { return liesIn(dir, sk.Folder) })
}

// Relinked returns the paths of the links that the change makes, and of those that it removes.
func (c *Change) Relinked() (made, removed []string) {
	for _, l := range c.journal.Link {
		made = append(made, l.At)
	}
	for _, l := range c.journal.Unlink {
		if !slices.Contains(made, l.At) {
			removed = append(removed, l.At)
		}
	}
	return made, removed
}

// Apply installs the new version.
func (c *Change) Apply(ctx context.Context) error {
	s := c.shelf
	return s.locked(ctx, func() error {
		record, err := s.Record(c.Name)
		live, errLive := readTree(ctx, c.Dir)
		switch {
		case err != nil || errLive != nil:
			return cmp.Or(err, errLive)
		case live.sum() != c.live.sum() || !sameRecord(record, &c.old):
			return errors.New("the collection has changed since you were shown this; run the command again")
		}
		if err := c.journal.checkLinks(); err != nil {
			return err
		}
		c.journal.Next, c.journal.Moved = &c.Record, c.old.pinnedAt
		if c.live.sum() != c.next.sum() {
			c.journal.Incoming, c.journal.Outgoing = c.next.sum(), c.live.sum()
			// Without a journal, what lies there is only a download.
			if err := s.discard(s.beside(c.Name, incoming)); err != nil && !paths.Absent(err) {
				return err
			}
			if err := os.Rename(c.Staged, s.beside(c.Name, incoming)); err != nil {
				return err
			}
		}
		return s.carryOut(ctx, c.Name, &c.journal)
	})
}

func sameRecord(now, old *Record) bool {
	if now == nil {
		return old.Files == nil
	}
	return now.Source == old.Source && now.Files.sum() == old.Files.sum() && slices.Equal(now.links(), old.links())
}
