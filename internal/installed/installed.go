// Package installed reads what a client's settings say about its skills: which plugins are
// installed and switched on, and which skills are switched off.
//
// Only the user's own files can name a folder. A plugin's or a marketplace's files can
// choose no more than a path within the plugin's fence, and a project's files no path at all.
package installed

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/budget"
	"github.com/beneath/beneath/internal/clients"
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
}

// A Setup is what the settings add to a client's row of the table.
type Setup struct {
	Plugins  []Root
	Named    []string        // further roots that the user named
	Problems []problem.Error // the files and folders that could not be used

	off, userOnly map[string]bool // by a skill's name in lower case, or the real path of its file
}

// Off reports whether the user has switched a skill off.
func (s *Setup) Off(name, file string) bool { return s.off[strings.ToLower(name)] || s.off[file] }

// UserOnly reports whether the user has kept a skill from the model.
func (s *Setup) UserOnly(name string) bool { return s.userOnly[strings.ToLower(name)] }

var readers = map[string]func(*reader){
	clients.Claude.Name: (*reader).claude, clients.Codex.Name: (*reader).codex,
	clients.Gemini.Name: (*reader).gemini, clients.OpenCode.Name: (*reader).openCode,
}

// Read returns the setup of a client. What cannot be read adds no root.
func Read(c clients.Client, at Place) *Setup {
	r := &reader{at, &Setup{off: map[string]bool{}, userOnly: map[string]bool{}}}
	if read := readers[c.Name]; read != nil {
		read(r)
	}
	return r.Setup
}

type reader struct {
	Place
	*Setup
}

// check notes err, if there is one, and reports whether there was none.
func (r *reader) check(path string, err error) bool {
	if err != nil {
		r.Problems = append(r.Problems, problem.Error{Path: path, Message: problem.Cause(path, err).Error()})
	}
	return err == nil
}

// ownJSON decodes one of the user's files. ok is also true if there is none.
func ownJSON[T any](r *reader, path string) (value T, ok bool) {
	raw, err := state.Read(path)
	if err == nil {
		value, err = decode[T](raw)
	}
	return value, r.check(path, err)
}

// fencedJSON decodes someone else's file, which must lie in the canonical fence.
func fencedJSON[T any](r *reader, fence, path string) (value T, found bool) {
	err := within(fence, path, func(op *gate.Op, it gate.Item) error {
		raw, _, err := op.ReadAll(it, mcpjson.MaxSize)
		if err = cmp.Or(err, op.SpendSettings(mcpjson.Footprint(raw))); err == nil {
			value, err = decode[T](raw)
			found = true
		}
		return err
	})
	return value, r.check(path, err) && found
}

// subfolders returns the names in a folder of the user's, apart from plain files.
func (r *reader) subfolders(dir string) (names []string) {
	resolved, err := paths.Resolve(dir)
	if err == nil {
		err = within(resolved, resolved, func(op *gate.Op, it gate.Item) error {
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
		r.check(dir, err)
	}
	slices.Sort(names)
	return names
}

// within calls use on path, through the gate, unless it is absent. Each call has a budget of
// its own, so that no plugin or project can use up another's.
func within(fence, path string, use func(*gate.Op, gate.Item) error) error {
	op, err := gate.Begin(context.Background(), &gate.Settings{Limits: budget.Defaults()})
	if err != nil {
		return err
	}
	defer op.End()
	rel, ok := paths.Rel(fence, path)
	if !ok {
		return errOutside
	}
	root := gate.Project(fence)
	it, err := op.View(gate.Skill{Root: root, Entry: root.Route}).Find(rel)
	if err == nil {
		err = use(op, it)
	}
	if refused := root.Explain(it.Route, err); refused != nil {
		return refused
	}
	return nil
}

// decode takes JSON with comments. An empty file is the zero value. Errors quote no value.
func decode[T any](raw []byte) (value T, _ error) {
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

// stringList is a list of strings that may also be written as one string.
type stringList []string

func (p *stringList) UnmarshalJSON(raw []byte) error {
	if len(raw) > 0 && raw[0] == '"' {
		raw = slices.Concat([]byte("["), raw, []byte("]"))
	}
	return json.Unmarshal(raw, (*[]string)(p))
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
