package audit

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/clients"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/securefs"
	"github.com/beneath/beneath/trust"
)

// LockName is the lock file, at the top of a project.
const LockName = "beneath.lock"

const (
	lockVersion = 2
	wholeFile   = "(whole file)" // in place of a name
	maxLock     = 256 << 20
)

var (
	errNewerLock = errors.New("was written by a newer release")
	errNoLock    = errors.New("is not valid JSON in the lock's format")
)

// A Lock records what a project would make an agent read or run. It detects drift, and
// grants nothing to the loader. Its paths are relative to the project.
type Lock struct {
	Version int                          `json:"version"`
	Skills  map[string]LockedSkill       `json:"skills"` // by real folder
	MCP     map[string]map[string]string `json:"mcp"`    // fingerprints by file, then by name

	// Version 2 added these.
	Instructions map[string]LockedFile `json:"instructions"` // prompts and plugins' code, by real file
	Links        map[string]string     `json:"links"`        // where each link in a client's place ends
	Commands     map[string]Records    `json:"commands"`     // by real file
	Permissions  map[string]Records    `json:"permissions"`  // likewise
}

// A LockedSkill is a skill's name and manifest.
type LockedSkill struct {
	Name string `json:"name"`
	trust.Manifest

	// Version 2 added these. Both are sorted.
	Executable []string `json:"executable,omitempty"`
	Routes     []string `json:"routes,omitempty"`
}

// A LockedFile is the content of one file.
type LockedFile struct {
	Size   int64  `json:"size"`
	Digest string `json:"digest"`
}

// A Record is a command or a permission. It holds no text of it, since a setting that is
// not committed may hold a key.
type Record struct {
	Key    string `json:"key"`
	Digest string `json:"digest"`
}

// Records is a set, which JSON holds as a sorted list.
type Records map[Record]bool

// MarshalJSON writes the list.
func (r Records) MarshalJSON() ([]byte, error) {
	return json.Marshal(slices.SortedFunc(maps.Keys(r), func(a, b Record) int {
		return cmp.Or(strings.Compare(a.Key, b.Key), strings.Compare(a.Digest, b.Digest))
	}))
}

// UnmarshalJSON reads the list.
func (r *Records) UnmarshalJSON(data []byte) error {
	var list []Record
	err := json.Unmarshal(data, &list)
	*r = Records{}
	for _, record := range list {
		(*r)[record] = true
	}
	return err
}

func newLock() Lock {
	return Lock{
		lockVersion, map[string]LockedSkill{}, map[string]map[string]string{},
		map[string]LockedFile{}, map[string]string{}, map[string]Records{}, map[string]Records{},
	}
}

// recordLink locks where an entry ends, if it is a link.
func (a *auditor) recordLink(entry string, route paths.Route) {
	if route.Real != entry {
		a.lock.Links[a.rel(entry)] = a.rel(route.Real)
	}
}

// litter is what tools leave in a checkout.
var litter = append([]string{"__pycache__", ".DS_Store", ".venv"}, clients.Personal...)

// Litter returns, sorted, the files and folders in the lock that are seldom committed.
func (l Lock) Litter() []string {
	found := map[string]bool{}
	check := func(file string) {
		names := strings.Split(file, "/")
		if i := slices.IndexFunc(names, func(name string) bool { return slices.Contains(litter, name) }); i >= 0 {
			found[strings.Join(names[:i+1], "/")] = true
		}
	}
	for dir, s := range l.Skills {
		for _, f := range s.Files {
			check(path.Join(dir, f.Path))
		}
	}
	for _, files := range []iter.Seq[string]{maps.Keys(l.MCP), maps.Keys(l.Instructions), maps.Keys(l.Commands), maps.Keys(l.Permissions)} {
		for file := range files {
			check(file)
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// Servers counts the MCP servers.
func (l Lock) Servers() (n int) {
	for _, servers := range l.MCP {
		if n += len(servers); servers[wholeFile] != "" {
			n--
		}
	}
	return n
}

// Write saves the lock in dir. A link in its place is replaced, not followed.
func (l Lock) Write(dir string) error {
	a, err := begin(context.Background(), dir)
	if err != nil {
		return err
	}
	defer a.op.End()
	if _, err := a.readLock(); errors.Is(err, errNewerLock) {
		return fmt.Errorf("%s %w; upgrade beneath, or delete the file", LockName, err)
	}
	root, err := securefs.OpenRoot(dir, securefs.NoSymlinks(), securefs.MaxFileSize(maxLock))
	if err != nil {
		return err
	}
	defer root.Close()
	data, err := text.JSON(l)
	if err != nil {
		return err
	}
	return root.WriteFileAtomic(LockName, data, 0o644)
}

func (a *auditor) readLock() (l Lock, err error) {
	raw, err := a.read(a.abs(LockName), maxLock)
	if err == nil {
		raw, err = text.Decode(raw)
	}
	if err != nil {
		return l, err
	}
	// Each entry of a real lock holds a digest. Empty ones would take far more memory.
	if bytes.Count(raw, []byte("{"))+bytes.Count(raw, []byte(",")) > 1<<20+len(raw)/32 {
		return l, errNoLock
	}
	err = json.Unmarshal(raw, &l)
	switch {
	case l.Version > lockVersion:
		return Lock{}, errNewerLock
	case err != nil || l.Version < 1:
		return Lock{}, errNoLock
	case l.Version == 1:
		l.Instructions, l.Commands, l.Permissions = nil, nil, nil // or they could be accepted, and never compared
	}
	return l, nil
}
