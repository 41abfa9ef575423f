package settings

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/text"
)

// A Carrier takes a project's restrictions to an agent that is kept from the project's settings.
//
// Invariant: what it carries only ever forbids or asks, whatever the user's own settings say. A
// restriction that it cannot carry is recorded as lost.
type Carrier struct {
	Reader
	Args  []string // that the agent is to get
	Rules bool     // the agent's rules are wanted, which it takes from a file of their own
	Lost  []problem.Error
}

// Lose records a restriction that does not hold.
func (c *Carrier) Lose(f File, key, why string) {
	lost := problem.Error{Path: f.Path, Message: text.Sprintf("%s %s", key, why)}
	if !slices.ContainsFunc(c.Lost, func(known problem.Error) bool { return known.Path == lost.Path && known.Message == lost.Message }) {
		c.Lost = append(c.Lost, lost)
	}
}

// The usual reasons.
const (
	RunsCode    = "may refuse what the agent does, but only by running the project's code"
	NoWayAcross = "restricts the agent, and cannot be handed to it without the rest of the project's settings"
)

// LoseEach records each of the dotted keys that is set.
func (c *Carrier) LoseEach(f File, t Table, keys, why string) {
	for key := range strings.FieldsSeq(keys) {
		if !isEmpty(At(t, key)) {
			c.Lose(f, key, why)
		}
	}
}

func isEmpty(value any) bool {
	switch value := value.(type) {
	case []any:
		return len(value) == 0
	case Table:
		return len(value) == 0
	}
	return value == nil
}

// LoseOthers records each key of a section that is not known, since it may restrict.
func (c *Carrier) LoseOthers(f File, t Table, section, known string) {
	for _, name := range slices.Sorted(maps.Keys(Sub(t, section))) {
		if !slices.Contains(strings.Fields(known), name) {
			c.Lose(f, section+"."+name, "may restrict the agent, and beneath does not know it")
		}
	}
}

// Strict copies each of the dotted keys that has its strictest value.
func Strict(to, from Table, keys string, strictest any) {
	for key := range strings.FieldsSeq(keys) {
		switch value := At(from, key).(type) {
		case bool, string:
			if value == strictest {
				Put(to, key, value)
			}
		}
	}
}

// Events are those of an agent's hooks that only report what has happened. A hook of any other event may refuse something.
type Events string

// Has reports whether an event is among them.
func (e Events) Has(event string) bool { return slices.Contains(strings.Fields(string(e)), event) }

// Guards yields the hooks of each other event in a file, by their dotted key.
func (e Events) Guards(t Table) iter.Seq2[string, []any] {
	return func(yield func(string, []any) bool) {
		byEvent := Sub(t, "hooks")
		for _, event := range slices.Sorted(maps.Keys(byEvent)) {
			hooks, _ := byEvent[event].([]any)
			hasHook := slices.ContainsFunc(hooks, func(hook any) bool { return !isEmpty(hook) && !isText(hook) })
			if hasHook && !e.Has(event) && !yield("hooks."+event, hooks) {
				return
			}
		}
	}
}

func isText(value any) bool {
	_, ok := value.(string)
	return ok
}

// LoseGuards records the hooks of a project's file that may refuse something.
func (c *Carrier) LoseGuards(f File, t Table, reports Events) {
	for key := range reports.Guards(t) {
		c.Lose(f, key, RunsCode)
	}
}
