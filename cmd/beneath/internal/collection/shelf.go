// Package collection installs, updates and removes collections of skills. It copies one to
// ~/.agents/collections, links its skills into the user's roots, and pins the copy. It runs nothing of a source.
package collection

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/config"
	"github.com/beneath/beneath/internal/lazy"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/trust"
)

// A Shelf is the user's collections.
type Shelf struct {
	config.Layers
	Store *trust.Store
	Agent string

	Warn     func(path, message string) // for what is left out or kept aside
	Progress func(line string)

	afterStep func() // for tests
}

// A Record says where a collection came from, and what was installed of it.
type Record struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	Home    string `json:"home"`
	Dir     string `json:"dir"` // canonical
	Source  Source `json:"source"`
	Commit  string `json:"commit,omitempty"`

	Roots   []string          `json:"roots"`             // that get each skill which an update brings
	Clients map[string]string `json:"clients,omitempty"` // whose own each root is
	Skills  []Skill           `json:"skills"`
	Absent  []choice          `json:"absent,omitempty"` // for skills that the source has had, and may have again
	Files   tree              `json:"files"`            // as they came, so that the user's edits can be told

	pinnedAt string // Dir, when the record was saved
}

// A Skill is one of a collection, linked or not.
type Skill struct {
	Name    string   `json:"name"`
	Folder  string   `json:"folder"`            // in the collection, with forward slashes
	Link    string   `json:"link"`              // its name in each root
	Was     string   `json:"was,omitempty"`     // the name that the source gives it, if the copy gives another
	Folders []string `json:"folders,omitempty"` // of all its versions and copies
	Links   []link   `json:"links,omitempty"`

	Chosen map[string]string `json:"chosen,omitempty"` // the path that the user has named for a root

	Description string `json:"-"`

	versions  family // in a new copy
	wasLinked bool   // when the record was saved, so that the pin claims its name
}

// sourceName returns the name that the source gives the skill.
func (sk Skill) sourceName() string { return cmp.Or(sk.Was, sk.Name) }

// A choice says into which roots a skill was linked.
type choice struct {
	Link   string   `json:"link"`
	Name   string   `json:"name"` // in the source
	Folder string   `json:"folder"`
	Roots  []string `json:"roots,omitempty"`
}

const (
	formatVersion = 1
	recordEnding  = ".json"
	journalEnding = ".pending"
)

// plainName matches the names of collections and links. Those that start with a dot are the shelf's own.
var plainName = lazy.Regexp(`^[\pL\pN][\pL\pN._-]{0,99}$`)

// ErrUnknown reports a name that is no collection's.
var ErrUnknown = errors.New("no collection has that name")

func (s *Shelf) folder() string { return filepath.Join(s.Home, ".agents", "collections") }

func (s *Shelf) stateFile(name, ending string) string {
	return filepath.Join(s.Profile.Collections(), name+ending)
}

// namesWith returns the collections that have a state file with this ending.
func (s *Shelf) namesWith(ending string) (names []string, _ error) {
	entries, err := os.ReadDir(s.Profile.Collections())
	if paths.Absent(err) {
		return nil, nil
	}
	for _, e := range entries {
		if name, ok := strings.CutSuffix(e.Name(), ending); ok && plainName().MatchString(name) {
			names = append(names, name)
		}
	}
	return names, err
}

// Names returns the collections, sorted.
func (s *Shelf) Names() ([]string, error) { return s.namesWith(recordEnding) }

// records returns those that can be read.
func (s *Shelf) records() (all []*Record, _ error) {
	names, err := s.Names()
	for _, name := range names {
		if r, _ := s.Record(name); r != nil { // the commands that change one report its damage
			all = append(all, r)
		}
	}
	return all, err
}

// load decodes a state file, or returns nil if there is none.
func load[T Record | journal](path string) (*T, error) {
	raw, err := state.Read(path)
	if raw == nil {
		return nil, err
	}
	var head struct{ Version int }
	value := new(T)
	decoded, err := text.Decode(raw)
	switch err = errors.Join(err, json.Unmarshal(decoded, &head)); {
	case err == nil && head.Version > formatVersion:
		err = fmt.Errorf("has version %d, and this release reads up to %d; %w", head.Version, formatVersion, state.ErrNewer)
	case err != nil || head.Version < 1 || json.Unmarshal(decoded, value) != nil:
		err = errDamaged
	default:
		return value, nil
	}
	return nil, problem.InFile(path, err)
}

var errDamaged = errors.New("is damaged")

func save[T Record | journal](path string, value *T) error {
	return state.Update(path, true, func([]byte, error) ([]byte, error) { return json.MarshalIndent(value, "", " ") })
}

func removeState(path string) error {
	_ = os.Remove(state.LockFile(path)) // the shelf's own lock is held
	if err := os.Remove(path); !paths.Absent(err) {
		return err
	}
	return nil
}

// Record returns a collection's record, or nil if there is none.
func (s *Shelf) Record(name string) (*Record, error) {
	if !plainName().MatchString(name) {
		return nil, nil
	}
	r, err := load[Record](s.stateFile(name, recordEnding))
	if r == nil {
		return nil, err
	}
	if r.Name != name || !r.isSound() {
		return nil, problem.InFile(s.stateFile(name, recordEnding), errDamaged)
	}
	r.follow(s.Home, s.dirOf(name))
	return r, nil
}

// follow brings a record up to date with a home or a shelf that has moved, and with the links that the user has removed.
func (r *Record) follow(home, dir string) {
	moved := func(path string) string {
		if rel, ok := paths.Rel(r.Home, path); ok {
			return filepath.Join(home, rel)
		}
		return path
	}
	for i, root := range r.Roots {
		r.Roots[i] = moved(root)
	}
	for _, was := range r.Absent {
		for i, root := range was.Roots {
			was.Roots[i] = moved(root)
		}
	}
	byMoved := func(byRoot map[string]string) map[string]string {
		now := map[string]string{}
		for root, value := range byRoot {
			now[moved(root)] = value
		}
		return now
	}
	r.Clients = byMoved(r.Clients)
	for i, sk := range r.Skills {
		r.Skills[i].Links, r.Skills[i].Chosen = nil, byMoved(sk.Chosen)
		r.Skills[i].wasLinked = sk.IsLinked()
		for _, l := range sk.Links {
			if l.At = moved(l.At); l.isThere() {
				r.Skills[i].Links = append(r.Skills[i].Links, l)
			}
		}
		maps.DeleteFunc(r.Skills[i].Chosen, func(root, _ string) bool { return !slices.Contains(r.Skills[i].roots(), root) })
	}
	r.Home, r.Dir, r.pinnedAt = home, dir, r.Dir
}

func (r *Record) isSound() bool {
	return r.Files != nil && !slices.ContainsFunc(r.Skills, func(sk Skill) bool {
		return !fs.ValidPath(sk.Folder) || !plainName().MatchString(sk.Link)
	})
}

// dirOf returns the canonical folder of a collection, which need not exist.
func (s *Shelf) dirOf(name string) string {
	if resolved, err := paths.Resolve(s.folder()); err == nil {
		return filepath.Join(resolved, name)
	}
	return filepath.Join(s.folder(), name)
}

// Holding returns the collection in which a path ends, or nil.
func (s *Shelf) Holding(path string) *Record {
	resolved, err := paths.Resolve(path)
	rel, isWithin := paths.Rel(filepath.Dir(s.dirOf("any")), resolved)
	if err != nil || !isWithin {
		return nil
	}
	name, _, _ := strings.Cut(filepath.ToSlash(rel), "/")
	r, _ := s.Record(name) // the commands that change it report the damage
	return r
}
