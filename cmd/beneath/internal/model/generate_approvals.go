package model

import (
	"path"
	"slices"
	"strings"
)

// approvable returns a folder that the user might approve, or "".
func (b *builder) approvable() string {
	dir := b.anyFolder()
	if len(b.skills) > 0 {
		skill := b.pick(b.skills...)
		dir = b.pick(skill, skill, skill, path.Dir(skill), path.Dir(skill), b.project, b.folder(b.pick(b.roots...)), dir)
	}
	if dir == "" || Within(dir, Home) {
		return ""
	}
	return dir
}

func (b *builder) addApprovals() {
	if b.oneIn(4) {
		dir := b.approvable()
		if b.oneIn(2) {
			link := path.Join(b.pick(b.project, b.area()), b.fresh("link"))
			b.link(link, b.pick(dir, dir, Home))
			dir = link
		}
		if dir != "" {
			b.Extra = append(b.Extra, dir)
		}
	}
	for range b.Roll(5) {
		dir := b.approvable()
		if dir == "" || slices.ContainsFunc(b.Approvals, func(a Approval) bool { return a.Dir == dir }) {
			continue
		}
		a := Approval{Dir: dir}
		switch b.Roll(16) {
		case 10, 11, 12, 13, 14:
			a.Pin = Pinned
		case 15:
			a.Pin = BrokenPin
		}
		if inGit(dir) { // a pin would hash the index, which the model has only as text
			a.Pin = Unpinned
		}
		b.Approvals = append(b.Approvals, a)
		if a.Pin != Unpinned && b.oneIn(3) {
			b.addRival(dir)
		}
	}
	for _, a := range b.Approvals {
		switch {
		case a.Pin == Pinned && b.oneIn(3):
			b.rewriteIn(a.Dir)
		case a.Pin == Pinned && b.oneIn(2), b.oneIn(12):
			b.editIn(a.Dir)
		}
	}
}

// addRival adds a skill that takes a name from the pin on dir.
func (b *builder) addRival(dir string) {
	var names []string
	for c := range b.NewPin(dir).Claims {
		names = append(names, c.Name)
	}
	slices.Sort(names)
	if len(names) > 0 {
		text := SkillText(strings.ToLower(b.pick(names...)), b.fresh("text"))
		b.put(path.Join(b.pick(b.roots...), b.fresh("dir"), "SKILL.md"), file(text))
	}
}

// rewriteIn gives a file in dir other bytes, after the pins are made.
func (b *builder) rewriteIn(dir string) {
	now := b.Now()
	files := slices.DeleteFunc(now.Paths(), func(p string) bool { return !Within(dir, p) || now[p].Kind != File || inGit(p) })
	if len(files) > 0 {
		b.Edits = append(b.Edits, Change{b.pick(files...), b.skillFile()})
	}
}

// editIn changes dir, its parent or something in it, after the pins are made.
func (b *builder) editIn(dir string) {
	now := b.Now()
	places := slices.DeleteFunc(now.Paths(), func(p string) bool { return !Within(dir, p) && p != path.Dir(dir) })
	if now[dir].Kind == Folder {
		places = append(places, path.Join(dir, b.fresh("file")))
	}
	if c, ok := b.change(now, places); ok {
		b.Edits = append(b.Edits, c)
	}
}
