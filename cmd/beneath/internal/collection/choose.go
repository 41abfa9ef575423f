package collection

import (
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/clients"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/skills"
)

// choose decides which skills are linked where: those that were, those that the request names, and new ones.
//
// Invariant: no link takes the place or the name of a skill of the user's.
func (c *Change) choose(ctx context.Context, req Request) error {
	taken, err := c.shelf.usersSkills(ctx, c.Dir)
	if err != nil {
		return err
	}
	named, err := c.namedSkills()
	if err != nil {
		return err
	}
	c.Roots, c.Clients = append([]string{}, c.old.Roots...), map[string]string{}
	maps.Copy(c.Clients, c.old.Clients)
	maps.Copy(c.Clients, req.Roots)
	roots := slices.Sorted(maps.Keys(req.Roots))
	if len(req.Skills) == 0 {
		c.Roots = union(c.Roots, roots)
	}
	for i := range c.Skills {
		sk := &c.Skills[i]
		old, isOld := c.earlier[sk.Folder]
		version, isNamed := named[sk.Folder]
		c.settleChoices(sk, version, roots)
		var asked []string
		if isNamed || len(req.Skills) == 0 {
			asked = roots
		}
		if wasPassedOver := version != "" && c.old.hadSkillFileIn(sk.Folder); !isOld && !wasPassedOver {
			asked = union(asked, c.rootsForNew(*sk))
		}
		asked = union(old.roots(), asked)
		for _, root := range asked {
			if err := c.link(sk, c.linkTo(*sk, root, asked), taken, isNamed); err != nil {
				return err
			}
		}
		if !isOld && !c.IsNew && len(asked) == 0 {
			c.shelf.Warn(sk.Folder, text.Sprintf("is new, and is not linked. To get it, repeat 'skills add' with --skill %s", sk.Link))
		}
		c.noteHiddenVersions(*sk)
	}
	c.Absent = c.absentChoices()
	now := c.links()
	c.journal.Unlink = slices.DeleteFunc(c.old.links(), func(l link) bool { return slices.Contains(now, l) })
	c.journal.Link = slices.DeleteFunc(c.journal.Link, link.isThere)
	return nil
}

// link gives a skill a link, unless a skill of the user's is in the way. That is an error if they have named this one.
func (c *Change) link(sk *Skill, l link, taken map[string]string, isNamed bool) error {
	old := c.earlier[sk.Folder]
	isKept := slices.Contains(old.Links, l)
	if inner, users := c.innerClash(l, taken, isKept); users != "" {
		clash := text.Sprintf("holds the skill in %q, which some agents would take in place of your %q", inner, users)
		if isNamed || slices.Contains(old.roots(), filepath.Dir(l.At)) {
			return text.Errorf("%q %s. Remove or rename one of the two", sk.Link, clash)
		}
		c.shelf.Warn(sk.Folder, "is not linked, since it "+clash)
		return nil
	}
	if isKept {
		sk.Links = append(sk.Links, l)
		return nil
	}
	switch other := obstacle(*sk, l, taken, c.old.links()); {
	case other == "":
		sk.Links, c.journal.Link = append(sk.Links, l), append(c.journal.Link, l)
	case isNamed:
		return text.Errorf("you have a skill called %q already, at %q", sk.Name, other)
	default:
		c.shelf.Warn(other, text.Sprintf("is yours and stays, so the collection's %q is not linked", sk.Name))
	}
	return nil
}

// noteHiddenVersions tells the user if a new link leaves an agent with two versions, of which it takes the shared one.
func (c *Change) noteHiddenVersions(sk Skill) {
	for _, shared := range sk.Links {
		for _, own := range sk.Links {
			client := c.Clients[filepath.Dir(own.At)]
			isNew := slices.Contains(c.journal.Link, own) || slices.Contains(c.journal.Link, shared)
			if isNew && client != "" && c.Clients[filepath.Dir(shared.At)] == "" && own.end() != shared.end() && readsSharedFirst(client) {
				const format = "is another version, and %s takes it before its own. To give all agents that one, add --skill %s with no --client"
				c.shelf.Warn(shared.At, text.Sprintf(format, client, text.Quote(c.folderOf(own))))
			}
		}
	}
}

// choices returns one for each skill that is installed or absent.
func (r *Record) choices() []choice {
	all := slices.Clone(r.Absent)
	for _, sk := range r.Skills {
		all = append(all, choice{sk.Link, sk.sourceName(), sk.Folder, sk.roots()})
	}
	return all
}

// rootsForNew returns those for a skill that continues no installed one.
//
// Invariant: no update links a former copy of a skill, or a namesake of one that the user has left unlinked.
func (c *Change) rootsForNew(sk Skill) []string {
	name := sk.sourceName()
	for _, old := range c.old.Skills {
		if old.sourceName() == name && old.sharesFolder(sk) {
			return nil
		}
	}
	roots := c.old.Roots
	namesakes := slices.DeleteFunc(c.old.choices(), func(was choice) bool { return was.Name != name && was.Link != sk.Link })
	for _, was := range namesakes {
		if was.Folder == sk.Folder || len(namesakes) == 1 && was.Link == sk.Link {
			return was.Roots
		}
		if len(was.Roots) == 0 {
			roots = nil
		}
	}
	return roots
}

func (c *Change) absentChoices() []choice {
	return slices.DeleteFunc(c.old.choices(), func(was choice) bool {
		return slices.ContainsFunc(c.Skills, func(sk Skill) bool {
			return sk.Link == was.Link || sk.Folder == was.Folder && sk.sourceName() == was.Name
		})
	})
}

// hasHad reports whether a folder holds a version of an installed skill, or held one that is absent.
func (r *Record) hasHad(folder string) bool {
	return slices.ContainsFunc(r.Skills, func(sk Skill) bool { return slices.Contains(sk.Folders, folder) }) ||
		slices.ContainsFunc(r.Absent, func(was choice) bool { return was.Folder == folder })
}

func (r *Record) hadSkillFileIn(folder string) bool {
	return r.Files[path.Join(folder, gate.SkillFile)] != item{}
}

func (r *Record) hasSkillIn(folder string) bool {
	return slices.ContainsFunc(r.Skills, func(sk Skill) bool { return sk.Folder == folder })
}

// noteHidden tells the user of each skill of the project at hand that a new link's name will hide.
func (c *Change) noteHidden(ctx context.Context) {
	if len(c.journal.Link) == 0 {
		return
	}
	opts, err := skills.DefaultOptions(".", skills.Host{Agent: c.shelf.Agent, Clients: []string{clients.Every}})
	if err != nil {
		return
	}
	opts.Sources = slices.DeleteFunc(opts.Sources, func(src skills.Source) bool { return src.Scope != skills.ScopeProject })
	catalog, err := skills.Discover(ctx, opts)
	if err != nil {
		return
	}
	defer catalog.Close()
	for _, sk := range c.Skills {
		if theirs, err := catalog.Skill(sk.Name); err == nil && sk.IsLinked() {
			c.shelf.Warn(theirs.Path, "is the project's, and beneath will serve the pinned skill of that name in its place; to avoid that, choose with --skill")
		}
	}
}

// obstacle returns the path of what the user has under a skill's name, or "".
func obstacle(sk Skill, l link, taken map[string]string, earlier []link) string {
	isOurs := l.isThere() || slices.ContainsFunc(earlier, l.replaces)
	if !isOurs && lookAt(l.At) == nil {
		return l.At
	}
	if other := taken[spelling.Fold(sk.Name)]; other != "" {
		return other
	}
	return taken[spelling.Fold(sk.Link)]
}

func (c *Change) noSuchSkill(name string) error {
	var names, renamed []string
	for _, sk := range c.Skills {
		names = append(names, sk.Name)
		if sk.Was == name {
			renamed = append(renamed, sk.Name)
		}
	}
	if len(renamed) > 0 {
		return text.Errorf("the source has several skills %q; choose among %s", name, strings.Join(renamed, ", "))
	}
	for _, folder := range slices.Sorted(maps.Keys(c.names)) {
		if c.names[folder] == name {
			return text.Errorf("the skill %q lies %s. To get it, write --skill %s", name, c.whatHolds(folder), text.Quote(folder))
		}
	}
	if strings.Contains(name, "/") {
		return text.Errorf("the source has no skill in %q. A folder is named from the source's top, as in %q", name, c.Skills[0].Folder)
	}
	if meant := text.Nearest(name, names); meant != "" {
		return text.Errorf("the source has no skill %q; did you mean %q?", name, meant)
	}
	return fmt.Errorf("the source has no skill %q; leave --skill out to see them all", text.Clip(name))
}
