package archive

import (
	"crypto/rand"
	"errors"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/paths"
)

var errThroughLink = escapes("a link on its way leads outside")

// checkName refuses what is unsafe by its spelling alone. That gives a clear reason, and is not
// what confines the entry.
func (x *extraction) checkName(name string) error {
	switch {
	case len(name) > maxName:
		return limit(maxName, "bytes in a name")
	case name == "":
		return errors.New("the name is empty")
	case strings.Contains(name, "\x00"):
		return errors.New("the name holds a NUL")
	case x.RootFS:
		return nil
	case paths.Rooted(name):
		return escapes("the name is absolute")
	case strings.Contains("/"+name+"/", "/../"):
		return escapes(`the name climbs with ".."`)
	case runtime.GOOS == "windows" && !filepath.IsLocal(name):
		return escapes("Windows takes the name for a device or a stream")
	}
	return nil
}

// clean drops "." and spare slashes, leading ones too. It keeps "..", whose meaning depends on links.
func clean(name string) string {
	if !strings.Contains(name, "..") {
		return path.Clean("./" + name)
	}
	return strings.Join(slices.DeleteFunc(strings.Split(name, "/"), func(part string) bool { return part == "" || part == "." }), "/")
}

// split cuts a clean name before its last component.
func split(name string) (dir, leaf string) {
	i := strings.LastIndexByte(name, '/')
	if i < 0 {
		return ".", name
	}
	return name[:i], name[i+1:]
}

// join appends one component to a real name, and gives a real name unless that is a link.
func join(dir, leaf string) string {
	switch {
	case leaf == "..":
		dir, _ = split(dir)
		return dir
	case dir == ".":
		return leaf
	}
	return dir + "/" + leaf
}

// sibling returns a name beside name that no archive can foresee.
func sibling(name string) string {
	dir, _ := split(name)
	return join(dir, ".beneath-"+rand.Text())
}
