package scan

import (
	"errors"
	"path"
	"strings"

	"github.com/beneath/beneath/internal/budget"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/trust"
)

// Beyond returns limits that leave as much room beside the files of pin as they
// would in an empty folder. So a stored pin is checked whatever its size.
func Beyond(limits budget.Limits, pin *trust.Manifest) budget.Limits {
	folders := map[string]bool{}
	for _, f := range pin.Files {
		limits.Levels = max(limits.Levels, strings.Count(f.Path, "/")+1)
		limits.PathLength = max(limits.PathLength, len(f.Path))
		for name := f.Path; name != "." && !folders[name]; name = path.Dir(name) {
			folders[name] = true
			limits.PathNames = max(limits.PathNames, limits.PathNames+int64(len(name)))
		}
	}
	limits.Files = max(limits.Files, limits.Files+len(folders))
	limits.Entries = max(limits.Entries, limits.Entries+len(folders))
	return limits
}

// Changes compares a view with its pin. It hashes only files that have their
// pinned size, so whatever was added costs no more than its name.
func Changes(v gate.View, pin *trust.Manifest) ([]trust.Change, error) {
	l, err := Files(v, nil)
	if err != nil {
		return nil, err
	}
	var now []trust.File
	private := map[string]bool{}
	for _, e := range l.Refused {
		if spelling.IsGit(path.Base(e.Name)) || errors.Is(e.Err, budget.ErrPath) {
			now = append(now, trust.File{Path: e.Name}) // could hide anything
		}
		private[e.Name] = errors.Is(e.Err, problem.ErrEnv)
	}
	// A new pin leaves each .env out, but a stored one may hold it.
	for _, f := range pin.Files {
		name := f.Path
		for name != "." && !private[name] {
			name = path.Dir(name)
		}
		if name == "." {
			continue
		}
		if route, err := v.Follow(v.Root, v.Top, f.Path); err == nil {
			it, _ := v.Inspect(v.Root, route) // if refused, it equals nothing
			l.Files = append(l.Files, Entry{Item: it, Name: f.Path})
		}
	}
	pinned := make(map[string]trust.File, len(pin.Files))
	for _, f := range pin.Files {
		pinned[f.Path] = f
	}
	for _, e := range l.Files {
		file, known := pinned[e.Name]
		if !known || !v.Equals(e.Item, gate.File(file)) {
			file = trust.File{Path: e.Name}
		}
		now = append(now, file)
	}
	return pin.Diff(trust.Manifest{Files: now}), v.Err()
}
