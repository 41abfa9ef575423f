package escape

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Secret is the content of every file that must never be read.
const Secret = "outside-secret-marker"

// A Type is what an entry describes.
type Type int

// The types.
const (
	Dir Type = iota
	File
	SoftLink
	HardLink
	FIFO
)

// An Entry is one parsed description.
type Entry struct {
	Type Type
	Name string
	Text string // the content or the target
}

// Parse reads a description, from which the suite and the tests build trees and archives.
//
//	a/b/          a directory
//	a/f=text      a file
//	a/l -> ../b   a symbolic link
//	a/h => a/f    a hard link, to a path from the top
//	a/p|          a FIFO
func Parse(entry string) Entry {
	head, content, isFile := strings.Cut(entry, "=")
	if link, target, ok := strings.Cut(entry, " -> "); ok && len(link) < len(head) {
		return Entry{SoftLink, link, target}
	}
	if link, target, ok := strings.Cut(entry, " => "); ok && len(link) < len(head) {
		return Entry{HardLink, link, target}
	}
	if isFile {
		return Entry{File, head, content}
	}
	if fifo, ok := strings.CutSuffix(entry, "|"); ok {
		return Entry{Type: FIFO, Name: fifo}
	}
	return Entry{Type: Dir, Name: entry}
}

// Make makes an entry beneath dir, with its parents. In a link's target, $DIR stands for dir.
func Make(dir, entry string) error {
	e := Parse(entry)
	path := filepath.Join(dir, e.Name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	switch e.Type {
	case File:
		return os.WriteFile(path, []byte(e.Text), 0o644)
	case SoftLink:
		return Symlink(strings.ReplaceAll(e.Text, "$DIR", dir), path)
	case HardLink:
		return os.Link(filepath.Join(dir, e.Text), path)
	case FIFO:
		return mkfifo(path)
	}
	return os.MkdirAll(path, 0o755)
}

// Symlink is os.Symlink, and checks that the link exists. Wine reports success
// and makes nothing, which would let an escape test pass falsely.
func Symlink(target, path string) error {
	err := os.Symlink(filepath.FromSlash(target), path)
	if filepath.Separator == '/' {
		return err
	}
	if info, statErr := os.Lstat(path); statErr != nil || info.Mode()&fs.ModeSymlink == 0 {
		return errors.Join(errors.ErrUnsupported, err)
	}
	return err
}

// Draw shows entries as a tree, without the files' content.
func Draw(entries []string) string {
	type node struct {
		suffix   string
		children map[string]*node
	}
	top := &node{children: map[string]*node{}}
	for _, entry := range entries {
		e, at := Parse(entry), top
		for part := range strings.SplitSeq(strings.TrimSuffix(e.Name, "/"), "/") {
			if at.children[part] == nil {
				at.children[part] = &node{"/", map[string]*node{}}
			}
			at = at.children[part]
		}
		at.suffix = map[Type]string{Dir: "/", SoftLink: " -> " + e.Text, HardLink: " => " + e.Text, FIFO: " (FIFO)"}[e.Type]
	}
	var b strings.Builder
	var draw func(n *node, indent string)
	draw = func(n *node, indent string) {
		for _, name := range slices.Sorted(maps.Keys(n.children)) {
			b.WriteString(indent + name + n.children[name].suffix + "\n")
			draw(n.children[name], indent+"  ")
		}
	}
	draw(top, "")
	return b.String()
}
