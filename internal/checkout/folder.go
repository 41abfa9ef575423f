package checkout

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/securefs"
)

// OpenFolder opens a folder that the user has named. A link in a checkout is that checkout's choice
// and not the user's, so it may lead only to a place in the same checkout, and not into a .git.
// Any other is [securefs.ErrEscape].
//
// What is opened is the end of the very route that was judged, with links forbidden.
func OpenFolder(path string, opts ...securefs.Option) (*securefs.Root, error) {
	abs, err := paths.FromHere(path)
	var route paths.Route
	if err == nil {
		route, err = paths.Trace(abs)
	}
	if errors.Is(err, fs.ErrPermission) && filepath.IsLocal(path) {
		return openBelowHere(path, opts)
	}
	if err = cmp.Or(checkLinks(route), err); err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: paths.Cause(err)}
	}
	set, err := securefs.NewCanonicalSet([]string{route.Real}, opts...)
	if err != nil {
		return nil, err
	}
	root, _, err := set.OpenRoot(route.Real)
	return root, err
}

// openBelowHere serves a user who may not search the folders above the working directory. It follows no link.
func openBelowHere(path string, opts []securefs.Option) (*securefs.Root, error) {
	here, err := securefs.OpenRoot(".", securefs.NoSymlinks())
	if err != nil {
		return nil, err
	}
	defer here.Close()
	dir, err := here.Open(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return securefs.NewRoot(dir, opts...)
}

func checkLinks(route paths.Route) error {
	home, _ := state.Home("") // without one, every .git marks a checkout
	finder := Finder{Home: cmp.Or(home, string(filepath.Separator))}
	for _, link := range route.Links {
		top := finder.Top(paths.Parent(link.At))
		if top == "" {
			continue
		}
		rest, inside := paths.Rel(top, route.Real)
		holdsEnd := func(dir string) bool { return paths.Within(dir, route.Real) }
		switch {
		case !inside:
			return &linkError{link.At, "leaves its checkout", route.Real}
		case spelling.ThroughGit(rest), slices.ContainsFunc(GitFolders(top), holdsEnd):
			return &linkError{link.At, "leads into a .git", route.Real}
		}
	}
	return nil
}

type linkError struct{ link, reason, end string }

func (e *linkError) Error() string {
	return fmt.Sprintf("the link %q %s; if you mean %q, name that", e.link, e.reason, e.end)
}

func (*linkError) Unwrap() error { return securefs.ErrEscape }

// Leaving returns the first link on a route that a checkout may ship, and that the route ends outside of. It returns "" if there is none.
func (f *Finder) Leaving(route paths.Route) string {
	for _, link := range route.Links {
		if author := f.Author(link.At); author != "" && !paths.Within(author, route.Real) {
			return link.At
		}
	}
	return ""
}
