package gate

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/problem"
)

// This file is rule 5.
//
// Invariant: nothing that a commit can do makes an untracked file pass. A commit can add links,
// imports and SKILL.md files. It cannot make a file untracked, put one in a root, or approve a folder.
// Each function asks the index last, so that most requests never read it.

func (d *decision) isShared() bool {
	switch {
	case d.root.whole || d.purpose == search || d.purpose == inspect:
		return true
	case d.purpose == readSkill:
		return d.isSharedSkill()
	case d.purpose == resource:
		return d.isSharedResource()
	}
	return d.isSharedByName()
}

func (d *decision) isSharedSkill() bool {
	// Such a file is either shipped, or an untracked skill.
	if IsSkillFile(d.Real) && !d.holdsProject(d.dir()) {
		return true
	}
	if d.disk.Top(d.dir()) == "" || d.inUsersRoot() {
		return true
	}
	// The search also tries files of other names, to say that they are in the wrong place.
	if d.skill.FileName == "" || IsSkillFile(d.skill.FileName) {
		if d.inUsersSkill(d.skill.foundIn(), d.skill.entryFile()) || len(d.strangersChoices()) == 0 {
			return true
		}
	}
	return d.isShippedTo(append(d.linksAt(), d.skill.entryFile()))
}

func (d *decision) isSharedResource() bool {
	s := d.skill
	switch {
	case s.valid && d.Real == s.File.Real, d.inUsersRoot():
		return true
	case d.inUsersSkill(s.endsIn(), s.endFile()), d.inUsersSkill(s.foundIn(), s.entryFile()):
		return true
	case d.disk.Top(d.dir()) == "":
		return d.projectOf(d.dir()) == "" || d.inProjectsSkills()
	case paths.Within(s.endsIn(), d.dir()):
		return d.isShippedTo([]string{s.endFile()})
	}
	return d.isShippedTo(append(d.linksAt(), s.entryFile(), s.endFile()))
}

// isSharedByName judges a file that a client takes by its name, and what that leads to.
func (d *decision) isSharedByName() bool {
	if len(d.Links) == 0 && d.importer == "" {
		return true
	}
	strangers := d.strangersChoices()
	inCheckout := d.disk.Top(d.dir()) != ""
	switch {
	case inCheckout && paths.Within(d.root.Fence, d.dir()) && d.isShippedTo(strangers):
		return true
	case inCheckout && len(strangers) > 0 && !d.inUsersRoot() && !d.isShippedTo(strangers):
		return false
	case d.purpose == instructions:
		return IsMarkdown(d.Real) // which is no place for keys
	case d.purpose == settings && !inCheckout && len(strangers) > 0 && d.projectOf(d.dir()) != "":
		return sameName(d.Found, d.Real) // as in a ConfigMap, or between .mcp.json and .cursor/mcp.json
	}
	return true
}

// IsMarkdown reports whether path has an ending that clients give to Markdown.
func IsMarkdown(path string) bool {
	return slices.Contains([]string{".md", ".mdc", ".markdown"}, strings.ToLower(filepath.Ext(path)))
}

func sameName(a, b string) bool {
	return strings.TrimPrefix(filepath.Base(a), ".") == strings.TrimPrefix(filepath.Base(b), ".")
}

// inUsersRoot reports whether the end lies in a root that the user or the defaults chose, strictly
// beneath the top of the end's checkout.
func (d *decision) inUsersRoot() bool {
	top := d.disk.Top(d.dir())
	for dir := d.dir(); dir != top && top != ""; dir = paths.Parent(dir) {
		if d.places[dir].named || slices.ContainsFunc(d.places[dir].steeredBy, d.allUntracked) {
			return true
		}
	}
	return false
}

func (d *decision) allUntracked(links []string) bool {
	return !slices.ContainsFunc(links, func(link string) bool { return !d.isUntracked(link) })
}

// inUsersSkill reports whether the end lies in an own folder of the skill that is the user's to
// serve whole. file is the SKILL.md in that very folder, or a commit could borrow the standing of
// the user's skill for a folder of its choice, by a link.
func (d *decision) inUsersSkill(own, file string) bool {
	switch {
	case !paths.Within(own, d.dir()):
		return false
	case d.holdsProject(own): // approving a parent of a project does not open that
		return d.approves(own) && d.projectOf(d.dir()) == d.projectOf(own)
	case d.approves(own):
		return true
	case d.projectOf(own) == "":
		return !d.holdsTop(own) || d.places[own].named
	}
	return d.isUntracked(file)
}

// inProjectsSkills is for a project that is no checkout. It has only its skills and its roots to share.
func (d *decision) inProjectsSkills() bool {
	own := d.ownFolder()
	if own != "" && !d.holdsProject(own) {
		return true
	}
	project := d.projectOf(d.dir())
	for dir := d.dir(); paths.Within(project, dir); dir = paths.Parent(dir) {
		if d.places[dir].root {
			return true
		}
	}
	return false
}

func (d *decision) isUntracked(path string) bool {
	return d.disk.Untracked(d.disk.Top(paths.Parent(path)), path)
}

func (d *decision) linksAt() (at []string) {
	for _, l := range d.newLinks() {
		at = append(at, l.At)
	}
	return at
}

// strangersChoices returns the links and the importing file that someone else may have written:
// those that lie in a fence, and are not untracked.
func (d *decision) strangersChoices() (choices []string) {
	if d.importer != "" {
		choices = append(choices, d.importer)
	}
	for _, l := range d.Links {
		choices = append(choices, l.At)
	}
	return slices.DeleteFunc(choices, func(path string) bool { return !d.inFence(path) || d.isUntracked(path) })
}

func (d *decision) inFence(path string) bool { return len(d.fencesOf(paths.Parent(path), d.disk)) > 0 }

// isShippedTo reports whether the end is shipped, and by the repository of each file that asks for
// it or by one of its submodules. A private clone in the project ships nothing to the project.
func (d *decision) isShippedTo(askers []string) bool {
	nearest := d.disk.Top(d.dir())
	for _, asker := range askers {
		if !d.inFence(asker) {
			continue
		}
		for top := nearest; !paths.Within(top, asker); top = d.disk.Superproject(top) {
			if top == "" {
				return false
			}
		}
	}
	return d.disk.Ships(nearest, d.Real)
}

// notShared says what would share the file: to add it to Git, or to approve the skill's folder.
func (d *decision) notShared() *problem.Error {
	refused := problem.OutsideAt(d.Route)
	switch {
	case d.purpose == resource && d.ownFolder() != "":
		refused = d.offer(d.ownFolder())
	case d.purpose == readSkill && IsSkillFile(d.Real):
		refused = d.offer(d.dir())
	}
	top := d.disk.Top(d.dir())
	if top == "" || !refused.Has(problem.Outside, problem.NeedsApproval) {
		return refused
	}
	cause, remedy := "is not tracked by Git", `; to share it, "git add" it`
	if doubt := d.disk.Doubt(top); doubt != nil {
		cause, remedy = "may be private, since "+doubt.Error(), ""
	} else if d.disk.Ships(top, d.Real) {
		cause, remedy = "belongs to another checkout", ""
	}
	return problem.Unshared(refused, d.Route, cause+remedy)
}
