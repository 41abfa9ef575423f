package checkout

import (
	"bytes"
	"encoding/hex"
	"errors"
	"hash/maphash"
	"io/fs"
	"os"
	"slices"
	"sort"
	"strings"

	"github.com/beneath/beneath/internal/cache"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/securefs"
)

// An index is the names that one version of Git's index file lists.
type index struct {
	listing
	dir     string      // Git's folder
	stamp   cache.Stamp // zero if there is no file
	folders cache.Map[string, *folder]
}

// readIndex reads the index in Git's canonical folder. If there is none, it lists nothing.
func readIndex(dir string) (*index, error) {
	x := &index{dir: dir}
	own, stamp, err := parseFile(dir, "index")
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return x, nil
	case err != nil:
		return nil, err
	}
	x.listing, x.stamp = own.listing, stamp
	if own.split != nil {
		shared, _, err := parseFile(dir, "sharedindex."+own.split.shared)
		if err != nil {
			return nil, err
		}
		if x.listing, err = own.split.merge(shared, own.listing); err != nil {
			return nil, err
		}
	}
	return x, x.check()
}

func parseFile(dir, name string) (indexFile, cache.Stamp, error) {
	set, err := securefs.NewCanonicalSet([]string{dir}, securefs.NoSymlinks())
	if err != nil {
		return indexFile{}, cache.Stamp{}, err
	}
	f, _, err := set.Open(paths.Join(dir, name))
	if err != nil {
		return indexFile{}, cache.Stamp{}, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return indexFile{}, cache.Stamp{}, err
	}
	parsed, err := parse(f, info.Size())
	return parsed, cache.StampOf(info), err
}

// atRest reports whether no Git command has the index locked, or has replaced it since it was
// read. The lock becomes the new index, so it must be looked for first.
func (x *index) atRest() bool {
	if _, err := os.Lstat(paths.Join(x.dir, "index.lock")); !paths.Absent(err) {
		return false
	}
	info, err := os.Lstat(paths.Join(x.dir, "index"))
	if err != nil {
		return paths.Absent(err) && x.stamp == cache.Stamp{}
	}
	return cache.StampOf(info) == x.stamp
}

// seek returns the position of the first entry whose name is not less than name.
func (x *index) seek(name string) int {
	return sort.Search(len(x.entries), func(i int) bool { return string(x.name(i)) >= name })
}

// find returns the position of the entry called name.
func (x *index) find(name string) (int, bool) {
	i := x.seek(name)
	return i, i < len(x.entries) && string(x.name(i)) == name
}

// beneath returns the range of the entries that start with prefix, which is "" or ends in "/".
func (x *index) beneath(prefix string) (from, to int) {
	if prefix == "" {
		return 0, len(x.entries)
	}
	const afterSlash = "0"
	return x.seek(prefix), x.seek(strings.TrimSuffix(prefix, "/") + afterSlash)
}

func (x *index) ships(name string) bool {
	if name == "." {
		return true
	}
	if i, found := x.find(name); found {
		return !x.entries[i].skipped
	}
	from, to := x.beneath(name + "/")
	return slices.ContainsFunc(x.entries[from:to], func(e entry) bool { return !e.skipped })
}

// submodule returns the commit, in hex, that the index wants in the folder name.
func (x *index) submodule(name string) (commit string, listed bool) {
	i, found := x.find(name)
	if !found || x.entries[i].commitSize == 0 {
		return "", false
	}
	e := x.entries[i]
	return hex.EncodeToString(x.text[e.end:][:e.commitSize]), true
}

// maxSpellings bounds the look-alikes of one name that are followed. Past it the answer is "may".
const maxSpellings = 64

// mayList reports whether some spelling of name is an entry, holds one, or lies in one that
// stands for a whole folder: a submodule, or a folder that a sparse index leaves out.
func (x *index) mayList(name string) bool {
	if _, found := x.find(name); found {
		return true
	}
	prefixes := []string{""}
	for part := range strings.SplitSeq(name, "/") {
		var next []string
		for _, prefix := range prefixes {
			children, tooMany := x.lookAlikes(prefix, part)
			if tooMany {
				return true
			}
			for _, child := range children {
				_, isEntry := x.find(prefix + child)
				_, isSparse := x.find(prefix + child + "/")
				if isEntry || isSparse || len(next) == maxSpellings {
					return true
				}
				next = append(next, prefix+child+"/")
			}
		}
		prefixes = next
	}
	return len(prefixes) > 0
}

// A folder is the names directly in one folder of the index, each by its first entry.
type folder struct {
	first []int32
	keys  []uint64 // of each name's folded form
	short []int32  // those that have the shape of a short name
}

var seed = maphash.MakeSeed()

func (x *index) child(prefix string, entry int32) string {
	name, _, _ := bytes.Cut(x.name(int(entry))[len(prefix):], []byte("/"))
	return string(name)
}

func (x *index) folder(prefix string) *folder {
	f, _ := x.folders.Do(prefix, func() (*folder, error) {
		f := new(folder)
		for i, end := x.beneath(prefix); i < end; i++ {
			child := x.child(prefix, int32(i))
			folded := spelling.Fold(child)
			f.first = append(f.first, int32(i))
			f.keys = append(f.keys, maphash.String(seed, folded))
			if spelling.IsShort(folded) {
				f.short = append(f.short, int32(i))
			}
			if len(x.name(i)) > len(prefix)+len(child) {
				_, after := x.beneath(prefix + child + "/")
				i = after - 1
			}
		}
		return f, nil
	})
	return f
}

// lookAlikes returns the names directly beneath prefix that some volume takes for name.
func (x *index) lookAlikes(prefix, name string) (found []string, tooMany bool) {
	f, folded := x.folder(prefix), spelling.Fold(name)
	candidates := f.first // any name can have a short one
	if !spelling.IsShort(folded) {
		candidates = slices.Clone(f.short[:min(len(f.short), maxSpellings+1)])
		key := maphash.String(seed, folded)
		for i, other := range f.keys {
			if other == key {
				candidates = append(candidates, f.first[i])
			}
		}
	}
	if len(candidates) > maxSpellings {
		return nil, true
	}
	for _, entry := range candidates {
		if child := x.child(prefix, entry); spelling.Alike(spelling.Fold(child), folded) {
			found = append(found, child)
		}
	}
	return found, false
}
