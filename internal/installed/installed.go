// Package installed has the means to read what a client's settings say about its skills: which plugins
// are installed and switched on, and which skills are switched off. Each client's file in package clients uses them.
//
// Only the user's own files can name a folder. A plugin's or a marketplace's files can
// choose no more than a path within the plugin's fence, and a project's files no path at all.
package installed

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/budget"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/mcpjson"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/internal/text"
)

// A Place is where a client runs.
type Place struct {
	Own       string // the client's folder, which the user chose
	Home      string
	Project   string // canonical, or ""
	Dir       string // the canonical working directory
	LookupEnv func(string) (string, bool)

	EveryPlugin bool // also those that are switched off, or installed for another project
}

// A Setup is what the settings add to a client's row of the table.
type Setup struct {
	Plugins  []Root
	Whole    []Plugin        // each that is on, with skills or without
	Named    []string        // further roots that the user named
	Problems []problem.Error // the files and folders that could not be used

	ByUser, ByProject Switches // what the user's settings say, and the project's
}

// Switches are keyed by a skill's name in lower case, or the real path of its file.
type Switches struct {
	Off, UserOnly map[string]bool
	allOff        bool // a file of switches cannot be read, and may have held any
}

func newSwitches() Switches { return Switches{Off: map[string]bool{}, UserOnly: map[string]bool{}} }

// Off reports whether a skill is switched off. A gated project has no say.
func (s *Setup) Off(name, file string, gated bool) bool {
	name = strings.ToLower(name)
	byUser := s.ByUser.allOff || s.ByUser.Off[name] || s.ByUser.Off[file]
	byProject := s.ByProject.allOff || s.ByProject.Off[name]
	return byUser || byProject && !gated
}

// UserOnly reports whether a skill is kept from the model. A gated project has no say.
func (s *Setup) UserOnly(name string, gated bool) bool {
	name = strings.ToLower(name)
	return s.ByUser.UserOnly[name] || !gated && s.ByProject.UserOnly[name]
}

// Read returns the setup that a client's own function finds. That may be nil. What cannot be read adds no root.
func Read(read func(*Reader), at Place) *Setup {
	r := &Reader{at, &Setup{ByUser: newSwitches(), ByProject: newSwitches()}}
	if read != nil {
		read(r)
	}
	return r.Setup
}

// A Reader builds one Setup. Each client's own function is given one.
type Reader struct {
	Place
	*Setup
}

// Check notes err, if there is one, and reports whether there was none.
func (r *Reader) Check(path string, err error) bool {
	if err != nil {
		r.Note(path, err, "a plugin's skills may be missing")
	}
	return err == nil
}

// CheckSwitches is check for a file that can switch skills off.
func (r *Reader) CheckSwitches(of *Switches, path string, err error) {
	if err != nil {
		of.allOff = true
		r.Note(path, err, "it counts as switching all of this agent's skills off")
	}
}

// Note records a problem, and what comes of it.
func (r *Reader) Note(path string, err error, outcome string) {
	r.Problems = append(r.Problems, problem.Error{Path: path, Message: problem.Cause(path, err).Error() + "; so " + outcome})
}

// OwnJSON decodes one of the user's files. ok is also true if there is none.
func OwnJSON[T any](r *Reader, path string) (value T, ok bool) {
	value, err := ReadOwn[T](path)
	return value, r.Check(path, err)
}

// ReadOwn is OwnJSON for a caller that deals with the error.
func ReadOwn[T any](path string) (value T, _ error) {
	raw, err := state.Read(path)
	if err != nil {
		return value, err
	}
	return Decode[T](raw)
}

// FencedJSON decodes someone else's file, which must lie in the canonical fence.
func FencedJSON[T any](r *Reader, fence, path string) (value T, found bool) {
	value, found, err := ReadFenced[T](r, fence, path)
	return value, r.Check(path, err) && found
}

// ReadFenced is FencedJSON for a caller that deals with the error.
func ReadFenced[T any](r *Reader, fence, path string) (value T, found bool, err error) {
	raw, found, err := r.FencedBytes(fence, path)
	if found {
		value, err = Decode[T](raw)
	}
	return value, found, err
}

// FencedBytes reads someone else's file of settings, which must lie in the canonical fence.
func (r *Reader) FencedBytes(fence, path string) (raw []byte, found bool, err error) {
	err = r.within(fence, path, func(op *gate.Op, root *gate.Root, route paths.Route) error {
		it, err := op.SettingsFile(root, route)
		if err != nil {
			return err
		}
		raw, _, err = op.ReadAll(it, mcpjson.MaxSize)
		err = cmp.Or(err, op.Spend(budget.Settings, mcpjson.Footprint(raw)))
		found = err == nil
		return err
	})
	return raw, found, err
}

// FencedNames returns the sorted names in someone else's folder, which must lie in the canonical fence.
func (r *Reader) FencedNames(fence, dir string) (names []string, _ error) {
	err := r.within(fence, dir, func(op *gate.Op, root *gate.Root, route paths.Route) error {
		it, err := op.Search(root, route)
		if err != nil {
			return err
		}
		entries, err := op.List(it)
		for _, e := range entries {
			names = append(names, e.Name())
		}
		return err
	})
	slices.Sort(names)
	return names, err
}

// Subfolders returns the names in a folder of the user's, apart from plain files.
func (r *Reader) Subfolders(dir string) (names []string) {
	resolved, err := paths.Resolve(dir)
	if err == nil {
		err = r.within(resolved, resolved, func(op *gate.Op, _ *gate.Root, route paths.Route) error {
			it, err := op.Search(gate.Folder(resolved), route)
			if err != nil {
				return err
			}
			entries, err := op.List(it)
			for _, e := range entries {
				if !e.Type().IsRegular() {
					names = append(names, e.Name())
				}
			}
			return err
		})
	}
	if !paths.Absent(err) {
		r.Check(dir, err)
	}
	slices.Sort(names)
	return names
}

// within calls use with the route to path, unless that is absent. Each call has a budget of
// its own, so that no plugin or project can use up another's.
func (r *Reader) within(fence, path string, use func(*gate.Op, *gate.Root, paths.Route) error) error {
	settings := gate.Settings{Limits: budget.Defaults(), Home: r.Home}
	if fence == r.Project {
		settings.Project = fence
	}
	op, err := gate.Begin(context.Background(), settings)
	if err != nil {
		return err
	}
	defer op.End()
	rel, ok := paths.Rel(fence, path)
	if !ok {
		return errOutside
	}
	root := op.Fence(fence)
	route, err := op.Follow(root, root.Route, rel)
	if err == nil {
		err = use(op, root, route)
	}
	if refused := root.Explain(route, err); refused != nil {
		return refused
	}
	return nil
}

// Decode takes JSON with comments. An empty file is the zero value. Errors quote no value.
func Decode[T any](raw []byte) (value T, _ error) {
	if decoded, _ := text.Decode(raw); strings.TrimSpace(string(decoded)) == "" {
		return value, nil
	}
	tree, err := mcpjson.ParseTree(raw)
	if err != nil {
		return value, err
	}
	tree.Standardize()
	err = json.Unmarshal(tree.Pack(), &value)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = text.Errorf("%s has the wrong type", cmp.Or(wrong.Field, "its content"))
	}
	return value, err
}

// StringList is a list of strings that may also be written as one string.
type StringList []string

// UnmarshalJSON takes either form.
func (p *StringList) UnmarshalJSON(raw []byte) error {
	if len(raw) > 0 && raw[0] == '"' {
		raw = slices.Concat([]byte("["), raw, []byte("]"))
	}
	return json.Unmarshal(raw, (*[]string)(p))
}
