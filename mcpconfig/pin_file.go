package mcpconfig

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/trust"
)

const pinsVersion = 2

// A pinFile is the state file of the pins. One that cannot be read, or is of a newer version, allows no
// server and is never overwritten.
type pinFile struct {
	Version int    `json:"version"`
	Pins    *[]pin `json:"pins"`
}

// The ways in which a pin's files are chosen.
// A pin by path or by file holds only for the approved definition.
const (
	byFolder = "folder" // from the definition
	byPath   = "path"   // by the user
	byFile   = "file"   // once, in version 1
)

// A pin binds one name in one worktree.
type pin struct {
	Project string         `json:"project_root"`
	Name    string         `json:"name"`
	By      string         `json:"by"`
	Paths   []string       `json:"paths,omitempty"` // for byPath
	Code    trust.Manifest `json:"code"`

	// Check shows damage to the other fields, which could move the pin or make it hold less.
	Check string `json:"check"`
}

func (p pin) check() string {
	fields := append([]string{p.Project, p.Name, p.By, p.Code.Digest}, p.Paths...)
	return digest.Of([]byte(strings.Join(fields, "\x00")))
}

// isWhole reports whether p is as that version of the file would have it.
func (p pin) isWhole(version int) bool {
	if trust.NewManifest(p.Code.Files).Digest != p.Code.Digest {
		return false
	}
	if version == 1 {
		return p.By == "" && p.Paths == nil && p.Check == ""
	}
	return slices.Contains([]string{byFolder, byPath, byFile}, p.By) && p.Check == p.check()
}

// newPin returns the pin that approving s saves.
func newPin(s Server) (pin, error) {
	names, err := pinNames(s.Project, s.PinScope.Paths)
	p := pin{Project: s.Project, Name: s.Name, By: byFolder, Paths: names, Code: trust.NewManifest(s.Pin.Files)}
	if len(names) > 0 {
		p.By = byPath
	} else if s.PinScope.ByFile {
		p.By = byFile
	}
	return p, err
}

func pinOf(project, name string) func(pin) bool {
	return func(p pin) bool { return p.Project == project && p.Name == name }
}

// parsePins refuses the whole file for any fault, since a pin that is passed over would be lifted.
func parsePins(raw []byte) ([]pin, error) {
	if raw == nil {
		return nil, nil
	}
	raw, _ = text.Decode(raw) // the parser refuses what is left
	const remedy = "; mend it, or remove it to drop every pin"
	var head struct{ Version int }
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(raw, &head)); ok {
		return nil, fmt.Errorf("line %d: invalid JSON%s", 1+bytes.Count(raw[:syntax.Offset], []byte("\n")), remedy)
	}
	if head.Version > pinsVersion {
		return nil, fmt.Errorf("has version %d, and this release knows %d; %w", head.Version, pinsVersion, state.ErrNewer)
	}
	var file pinFile
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields() // which a rewrite would lose
	err := decoder.Decode(&file)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return nil, fmt.Errorf("%q has the wrong type%s", wrong.Field, remedy)
	}
	if err != nil || file.Version < 1 || file.Pins == nil {
		return nil, errors.New(`lacks its "version" or its list of "pins", or has an unknown key` + remedy)
	}
	if hasRepeatedKey(raw) {
		return nil, errors.New("has a key twice" + remedy)
	}
	seen := map[[2]string]bool{}
	for i, p := range *file.Pins {
		key := [2]string{p.Project, p.Name}
		named := filepath.IsAbs(p.Project) && filepath.Clean(p.Project) == p.Project && p.Name != ""
		if seen[key] || !named || !p.isWhole(file.Version) {
			return nil, fmt.Errorf("pin %d is repeated, lacks its project or name, or does not match its digest%s", i+1, remedy)
		}
		seen[key] = true
		(*file.Pins)[i].By = cmp.Or(p.By, byFile)
	}
	return *file.Pins, nil
}

// hasRepeatedKey reports whether valid JSON holds a value that decoding would drop.
func hasRepeatedKey(raw []byte) bool {
	tree, err := hujson.Parse(raw)
	for value := range tree.All() {
		if object, ok := value.Value.(*hujson.Object); ok {
			names := map[string]bool{}
			for _, m := range object.Members {
				names[spelling.Fold(m.Name.Value.(hujson.Literal).String())] = true
			}
			if len(names) < len(object.Members) {
				return true
			}
		}
	}
	return err != nil
}

func (p *Policy) readPins() {
	path := p.layers.Profile.ServerPins()
	raw, err := state.Read(path)
	if err == nil {
		p.pins, err = parsePins(raw)
	}
	if err != nil {
		p.fail(path, err)
	}
}

// editPins saves what change returns, if it says that something has changed.
func editPins(opts Options, change func([]pin) (_ []pin, changed bool)) error {
	layers, err := opts.layers()
	if err != nil {
		return err
	}
	path := layers.Profile.ServerPins()
	return state.Update(path, true, func(old []byte, err error) ([]byte, error) {
		if err != nil {
			return nil, err
		}
		pins, err := parsePins(old)
		if err != nil {
			return nil, problem.InFile(path, err)
		}
		pins, changed := change(pins)
		if !changed {
			return nil, nil
		}
		for i, p := range pins {
			pins[i].Check = p.check()
		}
		return text.JSON(pinFile{pinsVersion, new(append([]pin{}, pins...))})
	})
}

func savePins(opts Options, servers []Server) error {
	var added []pin
	for _, s := range servers {
		if s.Pin == nil {
			continue
		}
		p, err := newPin(s)
		if err != nil {
			return fmt.Errorf("%q %w: %w", s.Name, ErrRefused, err)
		}
		added = append(added, p)
	}
	if len(added) == 0 {
		return nil
	}
	return editPins(opts, func(pins []pin) ([]pin, bool) {
		for _, p := range added {
			pins = append(slices.DeleteFunc(pins, pinOf(p.Project, p.Name)), p)
		}
		return pins, true
	})
}

// removePins returns the names that had one.
func removePins(opts Options, project string, names []string) (removed []string, err error) {
	err = editPins(opts, func(pins []pin) ([]pin, bool) {
		removed = nil
		pins = slices.DeleteFunc(pins, func(p pin) bool {
			drop := p.Project == project && slices.Contains(names, p.Name)
			if drop {
				removed = append(removed, p.Name)
			}
			return drop
		})
		return pins, len(removed) > 0
	})
	return removed, err
}
