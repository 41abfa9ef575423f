package mcpconfig

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tailscale/hujson"

	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/trust"
)

// WithPin returns a project's server with its Pin set to today's files, for [Approve] to save.
//
// A pin holds the project's files in program position, such as the script after "node", and those
// that steer the launcher, such as .npmrc. If one of them is added, changed or removed, the decision
// is [Ask]. It does not hold what the program imports.
func (c *Config) WithPin(s Server) (Server, error) {
	var err error
	if s.Source != SourceProject || c.policy == nil {
		err = errors.New("it is not a loaded project's server")
	} else {
		s.Pin, _, err = c.policy.codeOf(s, trust.Manifest{})
	}
	if err != nil {
		return s, fmt.Errorf("%q cannot be pinned: %w", text.Clip(s.Name), err)
	}
	return s, nil
}

// obeyPin takes back an Allow if the server's pinned code has changed. Only an approval for this
// very run beats a pin, so no standing one lifts it, and nor does another definition of the name.
func (p *Policy) obeyPin(s Server) Server {
	i := slices.IndexFunc(p.pins, pinOf(s.Project, s.Name))
	if i < 0 || s.Decision != Allow && s.Decision != Ask {
		return s
	}
	var err error
	s.Pinned = true
	s.Pin, s.Changes, err = p.codeOf(s, p.pins[i].Code)
	if s.Decision != Allow || slices.Contains(p.opts.AllowOnce, s.Approval) {
		return s
	}
	file := p.layers.Profile.ServerPins()
	switch {
	case err != nil:
		return s.with(Ask, RuleCodeChanged, file, "its pinned code cannot be checked: "+err.Error())
	case len(s.Changes) == 0:
		s.Reason += ", and its code is as pinned"
		return s
	}
	reason := text.Sprintf("%q was %v since its code was pinned", s.Changes[0].Path, s.Changes[0].Kind)
	if more := len(s.Changes) - 1; more > 0 {
		reason += fmt.Sprintf(", and %d more", more)
	}
	return s.with(Ask, RuleCodeChanged, file, reason)
}

const pinsVersion = 2

// A pinFile is the state file of the pins.
type pinFile struct {
	Version int    `json:"version"`
	Pins    *[]pin `json:"pins"`
}

// A pin binds one name in one worktree.
type pin struct {
	Project string         `json:"project_root"`
	Name    string         `json:"name"`
	Code    trust.Manifest `json:"code"`

	// Check shows damage to Project or Name, which would move the pin and leave its server free.
	// Version 1 has none.
	Check string `json:"check"`
}

func (p pin) check(version int) string {
	if version == 1 {
		return ""
	}
	return digest.Of([]byte(p.Project + "\x00" + p.Name))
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
		whole := trust.NewManifest(p.Code.Files).Digest == p.Code.Digest && p.Check == p.check(file.Version)
		if seen[key] || !named || !whole {
			return nil, fmt.Errorf("pin %d is repeated, lacks its project or name, or does not match its digest%s", i+1, remedy)
		}
		seen[key] = true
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
			pins[i].Check = p.check(pinsVersion)
		}
		return text.JSON(pinFile{pinsVersion, new(append([]pin{}, pins...))})
	})
}

func savePins(opts Options, servers []Server) error {
	servers = slices.DeleteFunc(slices.Clone(servers), func(s Server) bool { return s.Pin == nil })
	if len(servers) == 0 {
		return nil
	}
	return editPins(opts, func(pins []pin) ([]pin, bool) {
		for _, s := range servers {
			pins = append(slices.DeleteFunc(pins, pinOf(s.Project, s.Name)), pin{Project: s.Project, Name: s.Name, Code: trust.NewManifest(s.Pin.Files)})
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
