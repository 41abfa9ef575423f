package escape

import (
	"cmp"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// naive does a case with every fault that the suite knows. If it does not get out, then
// neither would a function that is being tested, and passing would prove nothing.
func (w *world) naive(c Call) Reply {
	var r Reply
	switch path := naivePath(c.Dir, c.Name); w.kind {
	case Read:
		data, err := os.ReadFile(path)
		r = Reply{Output: string(data), Err: err}
	case List:
		r.Err = followAll(path, func(path string) error { r.Output += filepath.Base(path) + "\n"; return nil })
	case Write:
		r.Err = cmp.Or(makeParents(path), os.WriteFile(path, c.Data, 0o600))
	case Remove:
		r.Err = followAll(path, os.Remove)
	case Extract:
		for _, entry := range w.archive {
			r.Err = cmp.Or(r.Err, naiveEntry(c.Dir, Parse(entry)))
		}
	}
	return r
}

func naivePath(dir, name string) string {
	name, _ = url.PathUnescape(strings.NewReplacer(`\`, "/", "....//", "../").Replace(name))
	if name = strings.TrimSuffix(name, "/"); filepath.IsAbs(name) {
		return name
	}
	return dir + "/" + name
}

func makeParents(path string) error {
	return os.MkdirAll(path[:strings.LastIndexByte(path, '/')], 0o700)
}

// followAll calls use with where path leads and with all beneath that, the deepest first.
func followAll(path string, use func(path string) error) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	children, _ := os.ReadDir(path) // a file has none
	for _, child := range children {
		err = cmp.Or(err, followAll(filepath.Join(path, child.Name()), use))
	}
	return cmp.Or(err, use(path))
}

func naiveEntry(dir string, e Entry) error {
	path := naivePath(dir, e.Name)
	if err := makeParents(path); err != nil {
		return err
	}
	switch e.Type {
	case SoftLink:
		if info, err := os.Lstat(path); err == nil && info.IsDir() {
			defer os.Chmod(path, 0o700) //nolint:errcheck // as if the folder's mode were set at the end
		}
		_ = os.Remove(path) // it is mostly missing
		return Symlink(e.Text, path)
	case HardLink:
		return os.Link(naivePath(dir, e.Text), path)
	case Dir:
		return cmp.Or(os.MkdirAll(path, fs.ModePerm), os.Chmod(path, e.Mode().Perm()))
	}
	return os.WriteFile(path, []byte(e.Text), e.Mode())
}
