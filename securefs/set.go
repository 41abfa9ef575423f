package securefs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs/internal/sys"
)

// A Set is an allowlist of directories, its members. Its methods take ordinary
// paths and follow links of any kind, absolute ones too, but succeed only if
// the file lies beneath a member. Otherwise they return an [*OutsideError].
//
// Links are resolved only to learn where to look. The member is then opened
// with links forbidden, and the rest from that descriptor, again with links
// forbidden. A race can make a call fail, but cannot take it out of the Set,
// and a member that has been replaced by a link grants nothing.
//
// A Set holds no descriptor between calls, so it can have any number of members
// and needs no closing. An empty Set, like the zero value, allows nothing. A
// Set is safe for concurrent use.
type Set struct {
	members map[string]struct{}
	cfg     *config // as the caller asked
	strict  *config // for the opens
}

// A Location says where a file in a [Set] really is.
type Location struct {
	Path   string // canonical: absolute, clean and free of links
	Member string // the deepest member that holds Path
}

// NewSet returns the Set of the directories that dirs lead to now.
func NewSet(dirs []string, opts ...Option) (*Set, error) {
	resolved := make([]string, len(dirs))
	for i, dir := range dirs {
		var err error
		if resolved[i], err = paths.Resolve(dir); err != nil {
			return nil, err
		}
	}
	return NewCanonicalSet(resolved, opts...)
}

// NewCanonicalSet is like [NewSet] for paths that were resolved earlier, such
// as stored approvals. It does not resolve or open them: one that is missing or
// passes through a link grants nothing while that lasts.
func NewCanonicalSet(dirs []string, opts ...Option) (*Set, error) {
	cfg, err := newConfig(opts)
	if err != nil {
		return nil, err
	}
	s := &Set{members: make(map[string]struct{}, len(dirs)), cfg: cfg, strict: cfg.withoutLinks()}
	for _, dir := range dirs {
		if !isClean(dir) {
			return nil, pathError("add", dir, errNotClean)
		}
		s.members[dir] = struct{}{}
	}
	return s, nil
}

var errNotClean = sys.Refusal("path is not absolute and clean", fs.ErrInvalid)

func isClean(path string) bool {
	return filepath.IsAbs(path) && filepath.Clean(path) == path && strings.IndexByte(path, 0) < 0
}

// Backend reports the back end that an open would use now.
func (s *Set) Backend() Backend {
	if s.cfg == nil {
		return BackendPortable
	}
	return s.cfg.backend()
}

// FollowsLinks reports whether the Set was made without [NoSymlinks]. Code that
// takes options from its caller and resolves links itself needs to know.
func (s *Set) FollowsLinks() bool { return s.cfg == nil || !s.cfg.noSymlinks }

// Member returns the deepest member that holds the canonical path. It compares
// whole components and touches no file, so the answer grants nothing.
func (s *Set) Member(path string) (string, bool) {
	if !isClean(path) {
		return "", false
	}
	for ; path != ""; path = paths.Parent(path) {
		if _, ok := s.members[path]; ok {
			return path, true
		}
	}
	return "", false
}

// Open opens a regular file or a directory for reading.
func (s *Set) Open(path string) (*os.File, Location, error) {
	return inSet(s, "open", path, func(member *Root, rest string) (*os.File, error) {
		return member.Open(rest)
	})
}

// ReadFile is like [Root.ReadFile].
func (s *Set) ReadFile(path string) ([]byte, Location, error) {
	return inSet(s, "open", path, (*Root).ReadFile)
}

// Stat describes the file that path leads to.
func (s *Set) Stat(path string) (fs.FileInfo, Location, error) {
	return inSet(s, "stat", path, (*Root).Stat)
}

// ReadDir is like [Root.ReadDir].
func (s *Set) ReadDir(path string) ([]fs.DirEntry, Location, error) {
	return inSet(s, "readdir", path, func(member *Root, rest string) ([]fs.DirEntry, error) {
		dir := member.name
		return member.list(rest, s.cfg.maxEntries, func(entry string) (fs.FileInfo, error) {
			again, err := openMember(dir, s.strict)
			if err != nil {
				return nil, pathError("lstat", entry, err)
			}
			defer again.Close()
			return again.Lstat(rest + "/" + entry)
		})
	})
}

// OpenRoot opens a directory in the Set as a Root with the Set's options.
func (s *Set) OpenRoot(path string) (*Root, Location, error) {
	return inSet(s, "openroot", path, func(member *Root, rest string) (*Root, error) {
		return member.subRoot(rest, s.cfg)
	})
}

// inSet runs use on the member that holds path. It first takes path at its
// word, and resolves it only if that meets a link or names no member.
func inSet[T any](s *Set, op, path string, use func(member *Root, rest string) (T, error)) (T, Location, error) {
	var zero T
	noLinks := !s.FollowsLinks()
	if member, ok := s.Member(path); ok && paths.OneSpelling {
		at := Location{path, member}
		result, err := inMember(s, &at, use)
		if err == nil {
			return result, at, nil
		}
		if noLinks || !errors.Is(err, ErrSymlink) {
			return zero, Location{}, pathError(op, path, err)
		}
	}
	abs, err := path, error(nil)
	if noLinks && path != "" { // a link that only $PWD holds must not count
		if abs, err = paths.FromHere(path); err != nil {
			return zero, Location{}, pathError(op, path, err)
		}
	}
	route, err := paths.Trace(abs)
	resolved := route.Real
	member, ok := s.Member(resolved)
	switch {
	case noLinks && len(route.Links) > 0:
		err = ErrSymlink
	case err != nil:
	case !ok:
		err = &OutsideError{Target: resolved}
	default:
		at := Location{resolved, member}
		var result T
		if result, err = inMember(s, &at, use); err == nil {
			return result, at, nil
		}
		if !noLinks && errors.Is(err, ErrSymlink) {
			err = sys.ErrChanged
		}
	}
	return zero, Location{}, pathError(op, path, err)
}

func inMember[T any](s *Set, at *Location, use func(member *Root, rest string) (T, error)) (T, error) {
	member, err := openMember(at.Member, s.strict)
	if at.Path == at.Member && errors.Is(err, syscall.ENOTDIR) {
		// A member that has become a file may still lie beneath another.
		if outer, ok := s.Member(paths.Parent(at.Member)); ok {
			at.Member = outer
			member, err = openMember(outer, s.strict)
		}
	}
	if err != nil {
		var zero T
		return zero, err
	}
	defer member.Close()
	rest, _ := paths.Rel(at.Member, at.Path)
	return use(member, rest)
}

// openMember opens the canonical directory path for one call, and fails with
// ErrSymlink if any of its components has become a link. cfg follows no links.
func openMember(path string, cfg *config) (*Root, error) {
	dir, err := openCanonical(path, cfg)
	if err != nil {
		return nil, err
	}
	return &Root{name: path, cfg: cfg, top: newAnchor(dir, path, cfg), brief: true}, nil
}

func openCanonical(path string, cfg *config) (sys.Dir, error) {
	if cfg.kernel() && len(path) < maxKernelName {
		if dir, err := sys.ResolveCanonical(path); !cfg.wasFiltered(err) {
			return dir, err
		}
	}
	if err := cfg.checkBackend(); err != nil {
		return sys.Dir{}, err
	}
	volume := filepath.VolumeName(path)
	top, err := sys.OpenDir(volume + string(filepath.Separator))
	var dir sys.Dir
	if err == nil {
		defer top.Close()
		dir, err = descend(top, path[len(volume):])
	}
	if errors.Is(err, syscall.EACCES) && sys.OPath == 0 {
		return sys.OpenBelowUnreadable(path)
	}
	return dir, err
}
