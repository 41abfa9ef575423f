package checkout

import (
	"bytes"
	"cmp"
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
	locks   cache.Map[cache.Stamp, *index]
}

// readIndex reads an index in Git's canonical folder. If there is none, it lists nothing.
func readIndex(dir, name string) (*index, error) {
	x := &index{dir: dir}
	own, stamp, err := parseFile(dir, name)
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

// upcoming reports whether Git has no files left to write, and x is still the index. If Git has
// written the next index into its lock, as it has while a commit waits for a hook or an editor, it
// returns that too. The lock becomes the index, so it must be looked at first.
func (x *index) upcoming() (next *index, settled bool) {
	lock, err := os.Lstat(paths.Join(x.dir, "index.lock"))
	if err == nil {
		next, err = x.locks.Do(cache.StampOf(lock), func() (*index, error) { return readIndex(x.dir, "index.lock") })
		if err != nil || next.stamp != cache.StampOf(lock) {
			return nil, false
		}
	} else if !paths.Absent(err) {
		return nil, false
	}
	info, err := os.Lstat(paths.Join(x.dir, "index"))
	if err != nil {
		return next, paths.Absent(err) && x.stamp == cache.Stamp{}
	}
	return next, cache.StampOf(info) == x.stamp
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
// stands for a whole folder: a submodule, or a folder that a sparse index leaves out. If name
// lies in a checkout of its own, neither counts, since Git writes nothing there.
func (x *index) mayList(name string, nested bool) bool {
	if _, found := x.find(name); found {
		return true
	}
	prefixes := []string{""}
	parts := strings.Split(name, "/")
	for i, part := range parts {
		var next []string
		for _, prefix := range prefixes {
			children, tooMany := x.lookAlikes(prefix, part)
			if tooMany {
				return true
			}
			for _, child := range children {
				_, isEntry := x.find(prefix + child)
				_, isSparse := x.find(prefix + child + "/")
				counts := !nested || i == len(parts)-1
				if counts && (isEntry || isSparse) || len(next) == maxSpellings {
					return true
				}
				next = append(next, prefix+child+"/")
			}
		}
		prefixes = next
	}
	return len(prefixes) > 0
}

// A folder is the names directly in one folder of the index.
type folder struct {
	all   []child // sorted by key
	short []child // those that have the shape of a short name
}

// A child is one such name.
type child struct {
	key   uint32 // a hash of its folded form
	entry int32  // the first that starts with it
}

var seed = maphash.MakeSeed()

func keyOf(folded string) uint32 { return uint32(maphash.String(seed, folded)) }

func byKey(a, b child) int { return cmp.Compare(a.key, b.key) }

func (x *index) childName(prefix string, entry int) string {
	name, _, _ := bytes.Cut(x.name(entry)[len(prefix):], []byte("/"))
	return string(name)
}

func (x *index) folder(prefix string) *folder {
	f, _ := x.folders.Do(prefix, func() (*folder, error) {
		f := new(folder)
		for i, end := x.beneath(prefix); i < end; i++ {
			name := x.childName(prefix, i)
			folded := spelling.Fold(name)
			c := child{keyOf(folded), int32(i)}
			f.all = append(f.all, c)
			if spelling.IsShort(folded) {
				f.short = append(f.short, c)
			}
			if len(x.name(i)) > len(prefix)+len(name) {
				_, after := x.beneath(prefix + name + "/")
				i = after - 1
			}
		}
		slices.SortFunc(f.all, byKey)
		return f, nil
	})
	return f
}

// lookAlikes returns the names directly beneath prefix that some volume takes for name.
func (x *index) lookAlikes(prefix, name string) (found []string, tooMany bool) {
	f, folded := x.folder(prefix), spelling.Fold(name)
	candidates := f.all // any name can have a short one
	if !spelling.IsShort(folded) {
		candidates = slices.Clone(f.short[:min(len(f.short), maxSpellings+1)])
		key := keyOf(folded)
		i, _ := slices.BinarySearchFunc(f.all, child{key: key}, byKey)
		for ; i < len(f.all) && f.all[i].key == key && len(candidates) <= maxSpellings; i++ {
			candidates = append(candidates, f.all[i])
		}
	}
	if len(candidates) > maxSpellings {
		return nil, true
	}
	for _, c := range candidates {
		if other := x.childName(prefix, int(c.entry)); spelling.Alike(spelling.Fold(other), folded) {
			found = append(found, other)
		}
	}
	return found, false
}
