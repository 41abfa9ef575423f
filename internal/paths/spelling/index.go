package spelling

import (
	"iter"
	"os"
	"strings"
)

// An Index finds clean, absolute directories by any of their spellings. The zero
// value is empty. Once it is filled, it is safe for concurrent use.
type Index struct {
	dirs     []string          // that end here, as they were spelled
	children map[string]*Index // by folded name
	short    []string          // the children that have the shape of a short name
	long     []string          // the others
}

// Names yields each name of path, and the offset at which it ends.
func Names(path string) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		start := 0
		for end := range len(path) + 1 {
			if end < len(path) && !os.IsPathSeparator(path[end]) {
				continue
			}
			if end > start && !yield(path[start:end], end) {
				return
			}
			start = end + 1
		}
	}
}

// Add puts dir in the index.
func (x *Index) Add(dir string) {
	for name := range Names(dir) {
		name = Fold(name)
		if x.children == nil {
			x.children = map[string]*Index{}
		}
		if x.children[name] == nil {
			x.children[name] = new(Index)
			if IsShort(name) {
				x.short = append(x.short, name)
			} else {
				x.long = append(x.long, name)
			}
		}
		x = x.children[name]
	}
	x.dirs = append(x.dirs, dir)
}

// IsEmpty reports whether nothing has been added.
func (x *Index) IsEmpty() bool { return len(x.dirs)+len(x.children) == 0 }

// rivals returns the children of x that the folded name must be compared with one by
// one: the long names for a short one, and the reverse.
func (x *Index) rivals(name string) []string {
	if IsShort(name) {
		return x.long
	}
	return x.short
}

// descend appends the children of x that the folded name can mean.
func (x *Index) descend(found []*Index, name string) []*Index {
	for _, other := range x.rivals(name) {
		if Alike(name, other) {
			found = append(found, x.children[other])
		}
	}
	if child := x.children[name]; child != nil {
		found = append(found, child)
	}
	return found
}

// Comparisons returns how many of the first names in x a lookup of name must try
// one by one. Only short names need that.
func (x *Index) Comparisons(name string) int { return len(x.rivals(Fold(name))) }

// A Match is a start of a path that can be a directory of an index.
type Match struct {
	Start string   // as the path spells it
	Dirs  []string // as the index spells it
}

// Holding returns a Match for each start of path, path itself included, that
// can be a directory of the index. It also reports whether path can be, or hold,
// such a directory.
func (x *Index) Holding(path string) (matches []Match, holdsOne bool) {
	level := []*Index{x}
	if len(x.dirs) > 0 { // the filesystem's top, which has no component
		matches = []Match{{path[:strings.IndexByte(path, os.PathSeparator)+1], x.dirs}}
	}
	for name, end := range Names(path) {
		var next []*Index
		name = Fold(name)
		for _, node := range level {
			next = node.descend(next, name)
		}
		level = next
		if len(level) == 0 {
			return matches, false
		}
		var dirs []string
		for _, node := range level {
			dirs = append(dirs, node.dirs...)
		}
		if len(dirs) > 0 {
			matches = append(matches, Match{path[:end], dirs})
		}
	}
	return matches, !level[0].IsEmpty()
}

// Has reports whether path can be a directory of the index.
func (x *Index) Has(path string) bool {
	matches, _ := x.Holding(path)
	return len(matches) > 0 && matches[len(matches)-1].Start == path
}

func only(dir string) *Index {
	x := new(Index)
	x.Add(dir)
	return x
}

// Within reports whether path can be dir or lie beneath it.
func Within(dir, path string) bool {
	matches, _ := only(dir).Holding(path)
	return len(matches) > 0
}

// Same reports whether two paths can be one.
func Same(a, b string) bool { return only(a).Has(b) }
