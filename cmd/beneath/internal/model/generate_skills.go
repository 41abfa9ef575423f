package model

import (
	"path"
)

// addSkill makes a folder of plain files, and returns it or "".
func (b *builder) addSkill() string {
	dir := path.Join(b.pick(b.pick(b.roots...), b.area()), b.fresh("dir"))
	switch b.Roll(16) {
	case 11, 12: // a repository that is itself one skill
		dir = b.pick(b.project, b.project, b.area())
	case 13:
		dir = b.pick(b.pick(b.roots...), b.inProject(".git/hooks"), b.inProject(".env.d"), b.inProject("node_modules/tool"), Home)
	case 14, 15: // a twin of another skill, or one inside it
		if len(b.skills) > 0 {
			other := b.pick(b.skills...)
			dir = b.pick(twin(other), path.Join(other, path.Base(dir)))
		}
	}
	if dir = b.folder(dir); dir == "" || b.skillFileIn(dir) != "" {
		return dir
	}
	name := "SKILL.md"
	if b.oneIn(16) {
		name = "skill.md"
	}
	b.put(path.Join(dir, name), b.skillFile())
	b.put(path.Join(dir, b.pick("ref.md", "ref.md", "docs/guide.md")), b.anyFile())
	if b.oneIn(5) { // it was cloned
		b.addCheckout(dir)
	}
	b.skills = append(b.skills, dir)
	return dir
}

// skillFileIn returns the path of dir's SKILL.md, or "".
func (b *builder) skillFileIn(dir string) string {
	for _, name := range []string{"SKILL.md", "skill.md"} {
		if p := path.Join(dir, name); b.Tree[p].Kind != Absent {
			return p
		}
	}
	return ""
}

func (b *builder) anySkill() string {
	if len(b.skills) == 0 || b.oneIn(3) {
		return b.addSkill()
	}
	return b.pick(b.skills...)
}

// addEntry links something into a root.
func (b *builder) addEntry() {
	entry := b.pick(b.roots...)
	if b.oneIn(6) {
		entry = path.Join(entry, b.fresh("dir"))
	}
	entry = path.Join(entry, b.fresh("link"))
	skill := b.anySkill()
	if skill == "" {
		return
	}
	switch b.Roll(10) {
	case 0, 1, 2:
		b.link(entry, skill)
	case 3: // stow
		b.addFarm(entry, skill)
	case 4, 5: // Nix
		farm := path.Join(b.pick("/nix/store", b.area()), b.fresh("dir"))
		b.addFarm(farm, skill)
		b.link(entry, farm)
	case 6:
		b.link(entry, b.skillFileIn(skill))
	case 7:
		b.link(entry, b.pick(path.Dir(skill), b.anyFolder()))
	case 8:
		b.link(entry+"/SKILL.md", b.anyTarget())
		if dir := b.folder(entry); dir != "" {
			b.skills = append(b.skills, dir)
		}
	case 9:
		b.link(entry, b.anyTarget())
	}
}

// addInstalled puts a skill in one of the project's roots and links it into another, as installers do.
func (b *builder) addInstalled() {
	name := b.fresh("dir")
	skill := b.folder(path.Join(b.project, ".agents/skills", name))
	if skill == "" {
		return
	}
	b.put(path.Join(skill, "SKILL.md"), b.skillFile())
	b.link(path.Join(b.project, ".claude/skills", b.pick(name, name, b.fresh("link"))), skill)
	if b.Gate {
		b.Approvals = append(b.Approvals, Approval{Dir: skill})
	}
	b.skills = append(b.skills, skill)
}

// addFarm makes dir a folder of links to the files of skill.
func (b *builder) addFarm(dir, skill string) {
	if dir = b.folder(dir); dir == "" {
		return
	}
	for _, name := range b.Tree.Names(skill) {
		if name == "ref.md" || name == "docs" || path.Join(skill, name) == b.skillFileIn(skill) {
			b.link(path.Join(dir, name), path.Join(skill, name))
		}
	}
	if b.oneIn(2) {
		b.put(path.Join(dir, b.fresh("file")), b.anyFile())
	}
	b.skills = append(b.skills, dir)
}

// addResource puts something doubtful in a skill.
func (b *builder) addResource() {
	dir := b.anySkill()
	if dir == "" {
		return
	}
	dir = b.pick(dir, dir, dir, path.Join(dir, "docs"))
	switch b.Roll(12) {
	default:
		b.link(path.Join(dir, b.fresh("link")), b.anyTarget())
	case 6: // a file that skills share by name
		b.put(path.Join(path.Dir(dir), b.pick("", "", "docs", ".cache"), b.fresh("file")), b.anyFile())
	case 7: // and by a link
		b.link(path.Join(dir, b.fresh("link")), b.put(path.Join(b.pick(b.pick(b.roots...), dir), b.fresh("file")), b.anyFile()))
	case 8:
		b.addSecret(path.Join(dir, b.pick(".env", ".envrc", "api/.env.local", ".env.example", ".env-sample", ".git/config")))
	case 9:
		b.addSecret(path.Join(dir, b.pick(".GIT", "GIT~1", ".git.", ".git\u00ad", ".git:x", ".github"), "config"))
	case 10:
		b.link(path.Join(b.pick(dir, b.project), b.pick(".env", ".env.local")), b.anyTarget())
	case 11:
		b.addCheckout(dir)
	}
}
