package confined

import (
	"bytes"
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/internal/lazy"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
)

// What is shared stays at its own path, read-only, and the private home gets a link to it. So it is
// found both by its whole path and by "~".

func entries(dir string) []fs.DirEntry {
	all, _ := os.ReadDir(dir) // what cannot be listed is not shared
	return all
}

// sharePath shares what an absolute path leads to, and returns that, or "" if there is nothing.
func (s *Start) sharePath(abs string) string {
	route, ok := s.trace(abs)
	if !ok {
		return ""
	}
	s.Shared = append(s.Shared, abs, route.Real)
	return route.Real
}

// trace returns the route of a path, unless it is missing or a checkout on its way ships a link that leaves.
func (s *Start) trace(abs string) (paths.Route, bool) {
	route, err := paths.Trace(abs)
	if err != nil {
		return route, false
	}
	if link := (&checkout.Finder{Home: s.Home}).Leaving(route); link != "" {
		s.Note(link, "is a link that leaves the checkout which ships it, so the agent does without what it leads to")
		return route, false
	}
	return route, true
}

// ShareInstalled shares folders that others have written. No link in them brings anything along.
func (s *Start) ShareInstalled(names string) {
	for name := range strings.FieldsSeq(names) {
		s.link(s.inHome(name), s.InOwn(name))
	}
}

// ShareFromHome is ShareInstalled for names that are relative to the home directory.
func (s *Start) ShareFromHome(names string) {
	for name := range strings.FieldsSeq(names) {
		s.link(name, filepath.Join(s.Home, name))
	}
}

func (s *Start) link(at, abs string) (end string) {
	if end = s.sharePath(abs); end != "" {
		s.Links[at] = abs
	}
	return end
}

// ShareEach is ShareInstalled for a folder in which the agent makes entries of its own.
func (s *Start) ShareEach(dir string) {
	s.sharePath(s.InOwn(dir))
	for _, e := range entries(s.InOwn(dir)) {
		if !strings.HasPrefix(e.Name(), ".") {
			s.Links[path.Join(s.inHome(dir), e.Name())] = filepath.Join(s.InOwn(dir), e.Name())
		}
	}
}

// Share shares files and folders that the user writes, with what their own links in those lead to.
func (s *Start) Share(names string) {
	for name := range strings.FieldsSeq(names) {
		if end := s.link(s.inHome(name), s.InOwn(name)); end != "" {
			s.followLinks(end, maxLevels)
		}
	}
}

const maxLevels = 4

func (s *Start) followLinks(dir string, levels int) {
	for _, e := range entries(dir) {
		at := filepath.Join(dir, e.Name())
		switch {
		case e.IsDir() && levels > 0 && e.Name() != "node_modules" && !spelling.IsGit(e.Name()):
			s.followLinks(at, levels-1)
		case e.Type() == fs.ModeSymlink && s.isUsers(at):
			s.sharePath(at)
		case e.Type() == fs.ModeSymlink:
			s.Shared = append(s.Shared, at)
			if end, err := paths.Resolve(at); err == nil && !paths.Within(dir, end) {
				s.Note(at, "leads to %q, which is neither Markdown nor tracked in a checkout; to share that, grant it with --read", end)
			}
		}
	}
}

// isUsers reports whether a path, which may be a link, leads to something that the user means to share.
//
// Invariant: a link that came with someone else's folder brings no private file. No checkout on its way
// ships a link that leaves, and it ends at Markdown, in the system's store, or in a checkout, whose private files stay out.
func (s *Start) isUsers(abs string) bool {
	route, ok := s.trace(abs)
	if info, err := os.Lstat(abs); !ok || err != nil || info.Mode().Type() != fs.ModeSymlink {
		return ok && err == nil
	}
	checkouts := checkout.Finder{Home: s.Home}
	top := checkouts.Top(route.Real)
	isShipped := top != "" && (top == route.Real || checkouts.Ships(top, route.Real, route.Kind.IsDir()))
	isMarkdown := route.Kind.IsRegular() && filepath.Ext(route.Real) == ".md"
	return isShipped || isMarkdown || paths.Within("/nix/store", route.Real)
}

// ShareNamed shares a file or a folder that the user's settings name. A relative one lies in the agent's own folder.
func (s *Start) ShareNamed(name string) {
	if name == "" {
		return
	}
	abs := filepath.Clean(s.InOwn(s.expandHome(name)))
	if rel, inOwn := paths.Rel(s.Own, abs); inOwn && rel != "." {
		s.link(s.inHome(filepath.ToSlash(rel)), abs)
	} else if rel, inHome := paths.Rel(s.Home, abs); inHome && rel != "." && !paths.Within(abs, s.Own) {
		s.link(filepath.ToSlash(rel), abs)
	} else if !inHome && !paths.Within(abs, s.Own) {
		s.sharePath(abs)
	}
}

// ShareIfGranted is ShareNamed for a file that may be a key. Unless the user has granted it, its mention is cut from the copied settings.
func (s *Start) ShareIfGranted(name, mention string) {
	abs := filepath.Clean(s.InOwn(s.expandHome(name)))
	if end, err := paths.Resolve(abs); err == nil && s.InClone(end) {
		s.ShareNamed(abs)
		return
	}
	s.need(abs, "")
	for file, content := range s.Files {
		s.Files[file] = bytes.ReplaceAll(content, []byte(mention), nil)
	}
}

var withDefault = lazy.Regexp(`^\$\{(\w+):?-([^}]*)\}`)

func (s *Start) expandHome(name string) string {
	if match := withDefault().FindStringSubmatch(name); match != nil {
		name = cmp.Or(s.Value(match[1]), match[2]) + name[len(match[0]):]
	}
	first, rest, _ := strings.Cut(name, "/")
	if variable, ok := strings.CutPrefix(first, "$"); ok {
		if variable = strings.Trim(variable, "{}"); variable == "HOME" {
			return filepath.Join(s.Home, rest)
		} else if variable == s.OwnVar && variable != "" {
			return filepath.Join(s.Value(variable), rest)
		} else if strings.HasSuffix(variable, "_PROJECT_DIR") {
			return filepath.Join(s.Dir, rest)
		}
	}
	return paths.ExpandHome(name, s.Home)
}

var importWord = lazy.Regexp(`(?:^|\s)@([^\s@]+\.md)\b`)

// ShareMatching is ShareNamed for a pattern.
func (s *Start) ShareMatching(pattern string) {
	matches, _ := filepath.Glob(s.expandHome(pattern)) // one that is malformed names nothing
	for _, match := range matches {
		s.ShareNamed(match)
	}
}

// Instructions copies a file of the user's, which the agent may add to, and shares the Markdown that it imports.
func (s *Start) Instructions(name string) {
	s.copy(name)
	for _, match := range importWord().FindAllSubmatch(s.Files[s.inHome(name)], -1) {
		s.ShareNamed(string(match[1]))
	}
}

// isWithinReach reports whether a rule's path or pattern may name something that the agent will find in the project.
func (s *Start) isWithinReach(base, name string) bool {
	abs := s.expandHome(name)
	if !filepath.IsAbs(abs) {
		abs = filepath.Join(base, abs)
	}
	if i := strings.IndexAny(abs, "*?[{"); i >= 0 {
		fixed := filepath.Dir(abs[:i] + "x")
		return paths.Within(fixed, s.Project) || paths.Within(s.Project, fixed) && s.InClone(fixed)
	}
	return paths.Within(s.Project, filepath.Clean(abs)) && s.InClone(abs)
}
