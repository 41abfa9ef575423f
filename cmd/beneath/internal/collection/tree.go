package collection

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs"
)

// A tree describes each file and link in a folder, by its path with forward slashes.
type tree map[string]item

// An item is a file or a link. The zero value is neither.
type item struct {
	Digest     string `json:"digest,omitempty"`
	Executable bool   `json:"executable,omitempty"`
	Link       string `json:"link,omitempty"`
}

// openFolder opens a folder of the shelf, in which nothing is reached through a link.
func openFolder(dir string) (*securefs.Root, error) {
	parent, err := securefs.OpenRoot(filepath.Dir(dir), securefs.NoSymlinks(), securefs.MaxFileSize(maxOwnFile))
	if err != nil {
		return nil, err
	}
	defer parent.Close()
	return parent.OpenRoot(filepath.Base(dir))
}

const maxOwnFile = 1 << 40 // what the user puts in a copy has no limit

// isLitter matches what programs leave in a folder that they only read.
func isLitter(name string) bool { return name == "__pycache__" || name == ".DS_Store" }

// readTree describes a folder. It returns nil if there is none.
func readTree(ctx context.Context, dir string) (tree, error) {
	root, err := openFolder(dir)
	if paths.Absent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer root.Close()
	t := tree{}
	return t, root.Walk(".", func(name string, e fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case ctx.Err() != nil:
			err = context.Cause(ctx)
		case isLitter(path.Base(name)) && e.IsDir():
			err = fs.SkipDir
		case isLitter(path.Base(name)):
		case e.Type() == fs.ModeSymlink:
			var target string
			target, err = root.Readlink(name)
			t[name] = item{Link: target}
		case e.Type().IsRegular():
			t[name], err = describe(root, name)
		}
		return err
	})
}

func describe(root *securefs.Root, name string) (item, error) {
	f, err := root.Open(name)
	if err != nil {
		return item{}, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return item{}, err
	}
	sum := digest.New()
	_, err = io.Copy(sum, f)
	return item{Digest: sum.String(), Executable: info.Mode()&0o100 != 0}, err
}

func (t tree) names() []string { return slices.Sorted(maps.Keys(t)) }

// beneath returns what lies in a folder, by its path from there.
func (t tree) beneath(dir string) tree {
	part := tree{}
	for name, it := range t {
		if liesIn(dir, name) {
			part[strings.TrimPrefix(name, dir+"/")] = it
		}
	}
	return part
}

// folders returns each that holds anything, the top among them.
func (t tree) folders() map[string]bool {
	all := map[string]bool{}
	for name := range t {
		for dir := path.Dir(name); !all[dir]; dir = path.Dir(dir) {
			all[dir] = true
		}
	}
	return all
}

// sum is the same for equal trees only. It is "" for a folder that does not exist.
func (t tree) sum() string {
	if t == nil {
		return ""
	}
	var all strings.Builder
	for _, name := range t.names() {
		fmt.Fprintf(&all, "%q %#v\n", name, t[name])
	}
	return digest.Of([]byte(all.String()))
}

// differences returns the sorted paths at which two trees differ.
func (t tree) differences(other tree) []string {
	both := tree{}
	maps.Copy(both, t)
	maps.Copy(both, other)
	return slices.DeleteFunc(both.names(), func(name string) bool { return t[name] == other[name] })
}

// additions returns the paths at which t holds something that original does not.
func (t tree) additions(original tree) []string {
	return slices.DeleteFunc(t.names(), func(name string) bool { return t[name] == original[name] })
}
