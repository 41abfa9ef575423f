package model

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// Dice make choices from bytes, so that a fuzzer and a seeded generator can share the code. Every
// string of bytes is some world. A zero byte picks the plainest choice, and so does running out.
type Dice struct{ data []byte }

// NewDice returns dice that use data.
func NewDice(data []byte) *Dice { return &Dice{data} }

// Roll returns a number below n, which is at most 256.
func (d *Dice) Roll(n int) int {
	if len(d.data) == 0 {
		return 0
	}
	b := d.data[0]
	d.data = d.data[1:]
	return int(b) % n
}

func (d *Dice) oneIn(n int) bool { return d.Roll(n) == n-1 }

// Pick returns one of options.
func Pick[T any](d *Dice, options ...T) T { return options[d.Roll(len(options))] }

// A builder adds to a world. A step that cannot be taken, as when its name is
// in use, is left out.
type builder struct {
	*Dice
	World
	project string
	serial  int

	roots   []string // as they are named
	skills  []string // real folders that hold a SKILL.md
	secrets []string // files that a hostile link would aim at
}

func (b *builder) pick(options ...string) string { return Pick(b.Dice, options...) }

// fresh returns a name that nothing else has.
func (b *builder) fresh(kind string) string {
	b.serial++
	return fmt.Sprintf("%s%03d", kind, b.serial)
}

// put adds node at p, following links and making parents. It returns the real
// path, or "".
func (b *builder) put(p string, node Node) string {
	dir := b.folder(path.Dir(p))
	p = path.Join(dir, path.Base(p))
	if dir == "" || b.Tree[p].Kind != Absent {
		return ""
	}
	b.Tree[p] = node
	return p
}

// folder returns the real folder at p, which it makes if need be, or "".
func (b *builder) folder(p string) string {
	if !path.IsAbs(p) {
		return ""
	}
	if r := b.Tree.Resolve(p); r.Kind == Folder {
		return r.End
	}
	return b.put(p, Node{Kind: Folder})
}

// Grow returns a tree of the leaves, with the folders that hold them.
func Grow(leaves Tree) Tree {
	b := builder{World: World{Tree: Tree{"/": {Kind: Folder}}}}
	for _, p := range leaves.Paths() {
		b.put(p, leaves[p])
	}
	return b.Tree
}

func file(data string) Node { return Node{Kind: File, Data: data} }

func symlink(text string) Node { return Node{Kind: Symlink, Data: text} }

// anyFile returns content of any sort. A private file often looks like a skill
// or a server, or only the parser would stand between it and the caller.
func (b *builder) anyFile() Node {
	mark := b.fresh("text")
	return file(b.pick(mark, SkillText(mark, mark), SkillText(mark, mark), ServerText(mark), OtherJSON(mark)))
}

func (b *builder) skillFile() Node {
	mark := b.fresh("text")
	if b.oneIn(12) {
		return file(mark)
	}
	text := SkillText(b.pick(mark, mark, mark, mark, mark, "", "same", "same"), mark)
	if b.oneIn(6) {
		text = userOnly(text)
	}
	return file(text)
}

// link adds a link at p that leads to target, or sometimes just fails to.
func (b *builder) link(p, target string) {
	dir := b.folder(path.Dir(p))
	if dir == "" || target == "" {
		return
	}
	switch b.Roll(16) {
	case 10, 11: // by way of a second link
		hop := path.Join(b.area(), b.fresh("link"))
		b.link(hop, target)
		target = hop
	case 12: // by way of a link to its folder
		hop := path.Join(b.area(), b.fresh("link"))
		b.link(hop, path.Dir(target))
		target = path.Join(hop, path.Base(target))
	case 13: // into a folder and out again
		b.put(p, symlink(b.pick("node_modules", "docs", "..//"+path.Base(dir)+"/docs")+"/../"+relative(dir, target)))
		return
	case 14:
		target = b.pick(path.Join(path.Dir(target), "gone"), twin(target), p)
	}
	b.put(p, b.linkText(dir, target))
}

func (b *builder) linkText(dir, target string) Node {
	if b.oneIn(6) {
		return symlink(target)
	}
	return symlink(relative(dir, target))
}

func relative(dir, target string) string {
	up := "."
	for ; !Within(dir, target); dir = path.Dir(dir) {
		up = path.Join(up, "..")
	}
	return path.Join(up, strings.TrimPrefix(target, dir))
}

// twin returns p with its last name in upper case.
func twin(p string) string { return path.Join(path.Dir(p), strings.ToUpper(path.Base(p))) }

// existing returns any path of that kind, or "/".
func (b *builder) existing(kind Kind) string {
	paths := slices.DeleteFunc(b.Tree.Paths(), func(p string) bool { return b.Tree[p].Kind != kind })
	if len(paths) == 0 {
		return "/"
	}
	return b.pick(paths...)
}
