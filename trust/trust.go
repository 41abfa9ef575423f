// Package trust remembers the directories that a user has approved as sources
// of skills. The store is shared with deepagents-code.
//
// An approval is keyed by the canonical path that the user was shown, and that
// key is never resolved again. If the directory, or a parent of it, is later
// replaced by a link, the entry is stale: it grants nothing and stays listed so
// that it can be revoked.
//
// A store that is unreadable, malformed or of a newer version trusts nothing.
// Every method reports it, and only [Store.Clear] overwrites it. It may have held
// pins, so package skills serves nothing meanwhile.
//
// Changes are made under a lock that holds across processes, and a crash leaves
// the whole old file or the whole new one.
package trust

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/securefs"
)

var (
	// ErrNotCanonical reports a directory to approve that is relative or does
	// not resolve to itself.
	ErrNotCanonical = errors.New("not a canonical path")
	// ErrTooBroad reports an attempt to approve the filesystem's top, the home
	// directory or a parent of it without [Force].
	ErrTooBroad = errors.New("approving it would expose the home directory")
)

// Options says where a [Store] is. The zero value means the user's own.
type Options struct {
	Home    string // default: the user's home directory
	Profile string // default: $DEEPAGENTS_HOME, or else .deepagents in Home
	Path    string // default: .state/skill_trust.json in Profile
}

// A Store is the file of approvals. Each call reads it afresh. It is safe for
// concurrent use.
type Store struct {
	home, path string
	former     *Store
}

// NewStore returns the store that opts names. The file need not exist.
func NewStore(opts Options) (*Store, error) {
	home, err := state.Home(opts.Home)
	if err != nil {
		return nil, err
	}
	s := &Store{home: home}
	if opts.Path == "" {
		profile, former, err := state.Profiles(home, cmp.Or(opts.Profile, os.Getenv(state.EnvProfile)))
		if err != nil {
			return nil, err
		}
		if opts.Path = profile.Store(); former != "" {
			s.former = &Store{home: home, path: former.Store()}
		}
	}
	if s.path, err = paths.Abs(opts.Path); err != nil {
		return nil, err
	}
	return s, nil
}

// Former returns the store in ~/.deepagents if s is that of another profile, and
// otherwise nil. Its approvals grant nothing. Package skills still enforces each of its
// pins, until s has a pin of its own for that directory.
func (s *Store) Former() *Store { return s.former }

// Path returns the location of the file.
func (s *Store) Path() string { return s.path }

// An Entry is one approval.
type Entry struct {
	Dir       string    // as stored
	TrustedAt string    // as stored: RFC 3339, or empty
	Pin       *Manifest // the only content approved, or nil for any content
	PinErr    error     // why the pin cannot be read; Pin is then empty
}

// Canonical returns the directory that e approves, or false if Dir is not a
// path that can grant anything.
func (e Entry) Canonical() (string, bool) {
	dir := trimSlash(e.Dir)
	return dir, validKey(dir)
}

// Status says whether an approval is in force.
type Status string

// The states of an approval.
const (
	StatusOK      Status = "ok"
	StatusStale   Status = "stale"   // the path no longer leads to itself
	StatusMissing Status = "missing" // the directory is gone
	StatusChanged Status = "changed" // the content is not what was pinned
)

// Status opens the directory with links forbidden. It reads no content, so it
// gives StatusOK for a pinned directory that has changed, and StatusChanged only
// for a pin that cannot be read. skills.CheckPin compares the content too.
func (e Entry) Status() Status {
	dir, ok := e.Canonical()
	if !ok {
		return StatusStale
	}
	switch err := verify(dir); {
	case errors.Is(err, ErrNotCanonical):
		return StatusStale
	case err != nil:
		return StatusMissing
	case e.PinErr != nil:
		return StatusChanged
	}
	return StatusOK
}

// verify checks that dir is a directory and that none of its parts is a link.
func verify(dir string) error {
	set, err := securefs.NewCanonicalSet([]string{dir}, securefs.NoSymlinks())
	if err != nil {
		return err
	}
	_, at, err := set.Stat(dir)
	if errors.Is(err, securefs.ErrSymlink) || errors.Is(err, securefs.ErrEscape) || err == nil && at.Path != dir {
		return fmt.Errorf("%w: it does not resolve to itself", ErrNotCanonical)
	}
	return paths.Cause(err)
}

func trimSlash(dir string) string {
	for len(dir) > len(filepath.VolumeName(dir))+1 && os.IsPathSeparator(dir[len(dir)-1]) {
		dir = dir[:len(dir)-1]
	}
	return dir
}

// validKey refuses U+FFFD as well as bad UTF-8, because JSON decodes a lone
// surrogate to it and would so name another directory.
func validKey(dir string) bool {
	return filepath.IsAbs(dir) && filepath.Clean(dir) == dir &&
		!strings.ContainsRune(dir, 0) && !strings.ContainsRune(dir, utf8.RuneError)
}

// Entries returns every approval, sorted by directory.
func (s *Store) Entries() ([]Entry, error) {
	doc, err := s.parse(state.Read(s.path))
	if err != nil {
		return nil, err
	}
	entries := doc.entries()
	slices.SortStableFunc(entries, func(a, b Entry) int { return strings.Compare(a.Dir, b.Dir) })
	return entries, nil
}

// Dirs returns the directory of every approval, stale ones too, sorted.
func (s *Store) Dirs() ([]string, error) {
	return s.collect(func(e Entry) (string, bool) { return e.Dir, true })
}

// Verified returns the directories whose approval is in force now. Each covers
// all that lies beneath it. Give them to [securefs.NewCanonicalSet], which
// verifies them again with each open.
//
// A pinned directory is among them even if its content has changed, and a Set
// knows nothing of pins. Package skills enforces them; see skills.CheckPin.
func (s *Store) Verified() ([]string, error) {
	return s.collect(func(e Entry) (string, bool) { return trimSlash(e.Dir), e.Status() == StatusOK })
}

func (s *Store) collect(pick func(Entry) (string, bool)) ([]string, error) {
	entries, err := s.Entries()
	if err != nil {
		return nil, err
	}
	var dirs []string
	for _, e := range entries {
		if dir, ok := pick(e); ok {
			dirs = append(dirs, dir)
		}
	}
	return slices.Compact(dirs), nil
}

// IsTrusted reports whether the very directory that dir resolves to is
// approved. An approved parent does not count. It reads no content, so it says
// yes for a pinned directory that has changed; see skills.CheckPin.
func (s *Store) IsTrusted(dir string) (bool, error) {
	entries, err := s.Entries()
	if err != nil {
		return false, err
	}
	resolved, unreachable := paths.Resolve(paths.ExpandHome(dir, s.home))
	return unreachable == nil && slices.ContainsFunc(entries, func(e Entry) bool {
		return trimSlash(e.Dir) == resolved && e.Status() == StatusOK
	}), nil
}

// An Option changes one call of [Store.Trust].
type Option func(*approval)

type approval struct {
	force, frees bool
	pin          *Manifest
}

// Force permits approving the filesystem's top, home and home's parents.
func Force() Option { return func(a *approval) { a.force = true } }

// Pin limits the approval to the content that m describes. The claims of m are added to those of
// an earlier pin on the directory, so that pinning again never frees a name.
func Pin(m Manifest) Option { return func(a *approval) { a.pin = &m } }

// FreeOtherNames makes the claims of a [Pin] replace the earlier ones. It is for a caller that
// has removed the skills of those names.
func FreeOtherNames() Option { return func(a *approval) { a.frees = true } }

// CheckDir reports why dir could not be approved without [Force], or nil. An
// empty home means the user's home directory.
func CheckDir(dir, home string) error {
	home, err := state.Home(home)
	if err != nil {
		return err
	}
	return check(dir, home, false)
}

func check(dir, home string, force bool) error {
	var err error
	switch {
	case strings.ContainsRune(dir, utf8.RuneError):
		err = fmt.Errorf("%w: the store can hold only UTF-8 names", syscall.EINVAL)
	case !validKey(dir):
		err = fmt.Errorf("%w: it must be absolute and clean", ErrNotCanonical)
	case !force && state.ExposesHome(dir, home):
		err = ErrTooBroad
	default:
		err = verify(dir)
	}
	if err != nil {
		return &fs.PathError{Op: "approve", Path: dir, Err: err}
	}
	return nil
}

// Trust approves dir, which must be the canonical path that the user was shown.
// A leading "~" is expanded and a trailing separator dropped. An existing pin
// stays unless [Pin] replaces it; to drop one, revoke first.
func (s *Store) Trust(dir string, opts ...Option) error {
	var a approval
	for _, opt := range opts {
		opt(&a)
	}
	dir = trimSlash(paths.ExpandHome(dir, s.home))
	if err := check(dir, s.home, a.force); err != nil {
		return err
	}
	if a.pin != nil {
		if err := a.pin.validate(); err != nil {
			return fmt.Errorf("pin for %s: %w", dir, err)
		}
	}
	return s.update(func(doc *document) bool {
		doc.put(dir, time.Now().UTC().Format("2006-01-02T15:04:05.000000-07:00"), a)
		return true
	})
}

// Revoke removes the approval of dir, matched as listed and as resolved, and
// reports whether there was one. If no approval has that very spelling, it
// removes those that some volume takes for the same, such as in another case.
func (s *Store) Revoke(dir string) (removed bool, err error) {
	forms := []string{trimSlash(dir)}
	if dir != "" {
		expanded := paths.ExpandHome(dir, s.home)
		if abs, err := filepath.Abs(expanded); err == nil {
			forms = append(forms, abs)
		}
		// A link to a directory that is gone still names its approval.
		if resolved, err := paths.Resolve(expanded); err == nil || errors.Is(err, fs.ErrNotExist) && isLink(expanded, resolved) {
			forms = append(forms, resolved)
		}
	}
	err = s.update(func(doc *document) bool {
		exactly := func(key string) bool { return slices.Contains(forms, trimSlash(key)) }
		loosely := func(key string) bool {
			return slices.ContainsFunc(forms, func(form string) bool { return spelling.Same(form, trimSlash(key)) })
		}
		removed = doc.remove(exactly) || doc.remove(loosely)
		return removed
	})
	return removed && err == nil, err
}

// isLink reports whether path is a link whose text ends in target's name.
func isLink(path, target string) bool {
	text, err := os.Readlink(trimSlash(path))
	return err == nil && filepath.Base(text) == filepath.Base(target)
}

// Clear removes every approval and returns how many there were. It replaces
// even a store that cannot be read.
func (s *Store) Clear() (int, error) {
	var count int
	err := state.Update(s.path, true, func(old []byte, readErr error) ([]byte, error) {
		if old == nil && readErr == nil {
			return nil, nil
		}
		if doc, err := s.parse(old, readErr); err == nil {
			count = len(doc.dirs.Members)
		}
		return newDocument().encode()
	})
	if err != nil {
		return 0, err
	}
	return count, nil
}

func (s *Store) update(change func(*document) bool) error {
	return state.Update(s.path, true, func(old []byte, readErr error) ([]byte, error) {
		doc, err := s.parse(old, readErr)
		if err != nil || !change(doc) {
			return nil, err
		}
		return doc.encode()
	})
}

func (s *Store) parse(raw []byte, readErr error) (*document, error) {
	if readErr != nil {
		return nil, fmt.Errorf("trust store %w", readErr)
	}
	if raw == nil {
		return newDocument(), nil
	}
	doc, err := parseDocument(raw)
	if err != nil {
		return nil, fmt.Errorf("trust store %w", problem.InFile(s.path, err))
	}
	return doc, nil
}
