package gate

import (
	"cmp"
	"errors"
	"path/filepath"
	"strings"

	"github.com/beneath/beneath/internal/frontmatter"
	"github.com/beneath/beneath/internal/gate/internal/files"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/securefs"
)

// A Skill is one resolution of a SKILL.md. Its folder, its resources and its pins
// are all judged from these two routes, and neither is resolved a second time.
type Skill struct {
	Root     *Root
	Entry    paths.Route // the folder as found, or a link straight to the file
	FileName string      // in that folder; "" for such a link
	File     paths.Route
	Head     *files.Head // nil unless the file was granted and is a valid skill
}

// reach resolves the SKILL.md of s and calls read with the grant. Most files are
// no link, so it first tries that: an open that succeeds has proved it.
func (o *Op) reach(s *Skill, read func(Item) error) (err error) {
	r := request{Route: s.Entry, purpose: readSkill}
	if s.FileName != "" {
		r.Route, r.folder = s.Entry.Step(s.FileName, 0), s.Entry.Real
		if it, err := o.grant(s.Root, r); err == nil && paths.OneSpelling {
			s.File = r.Route
			if err = read(it); !errors.Is(err, securefs.ErrSymlink) {
				return err
			}
		}
		r.Route, err = o.Follow(s.Root, s.Entry, s.FileName)
	}
	var it Item
	if s.File = r.Route; err == nil {
		it, err = o.grant(s.Root, r)
	}
	if err != nil {
		return err
	}
	return read(it)
}

// Skill reads the frontmatter of the file fileName in the folder entry. With an
// error it still returns the routes, as far as they go.
func (o *Op) Skill(root *Root, entry paths.Route, fileName string) (Skill, error) {
	s := Skill{Root: root, Entry: entry, FileName: fileName}
	err := o.reach(&s, func(it Item) error {
		h, err := o.files.Head(files.HeadOf{Spot: it.file, WithDigest: len(it.claims) > 0})
		if err != nil {
			return err
		}
		if err = cmp.Or(it.hasDigest(h.Digest), problem.Unparsed(h.Invalid)); err == nil {
			s.Head = h
		}
		return err
	})
	return s, err
}

// Content is a whole SKILL.md.
type Content struct {
	Raw        []byte
	Text, Body string
}

// Load is [Op.Skill] for the whole file. No byte leaves unless it is a valid skill.
func (o *Op) Load(root *Root, entry paths.Route, fileName string) (Skill, Content, error) {
	s, content := Skill{Root: root, Entry: entry, FileName: fileName}, Content{}
	err := o.reach(&s, func(it Item) error {
		raw, _, err := o.ReadAll(it, o.SkillSize)
		if err != nil {
			return err
		}
		doc, text, body, err := frontmatter.Read(raw, true, o.FrontmatterSize)
		if err != nil {
			return problem.Unparsed(err)
		}
		s.Head, content = &files.Head{Doc: doc}, Content{raw, text, body}
		return nil
	})
	return s, content, err
}

// OwnFile returns the SKILL.md of s, to be hashed. s must be valid.
func (o *Op) OwnFile(s Skill) (Item, error) {
	return o.grant(s.Root, request{Route: s.File, purpose: readSkill, folder: s.Entry.Real})
}

// Folder returns the folder that makes a valid skill one skill, by whatever route.
func (s Skill) Folder() string {
	if s.FileName == "" {
		return paths.Parent(s.File.Real)
	}
	return s.Entry.Real
}

// Shown returns the entry and the file of a valid skill as a model may see them.
// Under a gated root that is where they really are, unless the approved path
// already holds every name that the project wrote.
func (s Skill) Shown() (entry, file string) {
	if !s.Root.Gated() || !s.Root.foreign && strings.HasSuffix(s.Entry.Real, s.Entry.Found[len(s.Root.Found):]) {
		return s.Entry.Found, s.File.Found
	}
	return s.Folder(), paths.Join(s.Folder(), cmp.Or(s.FileName, filepath.Base(s.File.Real)))
}

// A View is the resources of one skill, or the files of one [Folder].
type View struct {
	*Op
	Root       *Root
	Top        paths.Route // where names are looked up
	realFolder string
}

// View returns the resources of s. A skill that is not valid has no real folder.
func (o *Op) View(s Skill) View {
	v := View{Op: o, Root: s.Root, Top: s.Entry}
	if s.Head == nil {
		return v
	}
	o.files.Resolver(s.Root.host).Opened(s.File.Real) // it can be asked for as a resource too
	v.realFolder = paths.Parent(s.File.Real)
	// Names are looked up where the skill was found, as a person would, unless only
	// its real folder may be listed.
	if _, err := o.Search(s.Root, s.Entry); err != nil || s.FileName == "" {
		v.Top = s.File.Folder(s.Entry.Found)
	}
	return v
}

// Grant returns leave to list the folder, or read the file, at which r ends.
func (v View) Grant(r paths.Route) (Item, error) {
	ask := request{Route: r, purpose: readFile, folder: v.Top.Real, realFolder: v.realFolder}
	if r.Kind.IsDir() {
		ask.purpose = listFolder
	}
	return v.grant(v.Root, ask)
}

// Find is Grant for a valid name of package fs. A name that is missing from a
// refused place is refused too, so that the answer does not say what is there.
func (v View) Find(name string) (Item, error) {
	r, missing := v.Follow(v.Root, v.Top, name)
	if missing != nil && (r.Dangling || !paths.Absent(missing)) {
		return Item{Route: r}, missing
	}
	// A missing name keeps the kind of its folder, so that no pin takes it for a new file.
	it, err := v.Grant(r)
	return it, cmp.Or(err, missing)
}
