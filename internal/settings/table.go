package settings

import (
	"bytes"
	"encoding/json"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/mcpjson"
)

// A Table is an object of JSON or TOML, in whatever shape its author gave it.
type Table = map[string]any

// At returns the value at a dotted key, or nil. The empty key is t itself.
func At(t Table, key string) any {
	if key == "" {
		return t
	}
	var value any = t
	for name := range strings.SplitSeq(key, ".") {
		inner, _ := value.(Table)
		value = inner[name]
	}
	return value
}

// Text returns the string at a dotted key, or "".
func Text(t Table, key string) string {
	s, _ := At(t, key).(string)
	return s
}

// Sub returns the table at a dotted key, or nil.
func Sub(t Table, key string) Table {
	inner, _ := At(t, key).(Table)
	return inner
}

// Subs yields the tables in the table at a dotted key, by name.
func Subs(t Table, key string) iter.Seq2[string, Table] {
	return func(yield func(string, Table) bool) {
		outer := Sub(t, key)
		for _, name := range slices.Sorted(maps.Keys(outer)) {
			if inner, ok := outer[name].(Table); ok && !yield(name, inner) {
				return
			}
		}
	}
}

// List returns the items at a dotted key. Any other value counts as a list of one.
func List(t Table, key string) []any {
	switch value := At(t, key).(type) {
	case nil:
		return nil
	case []any:
		return value
	default:
		return []any{value}
	}
}

// Texts returns the strings of [List].
func Texts(t Table, key string) (texts []string) {
	for _, item := range List(t, key) {
		if s, ok := item.(string); ok {
			texts = append(texts, s)
		}
	}
	return texts
}

// Put sets a dotted key, unless the value is nil.
func Put(t Table, key string, value any) {
	if value != nil {
		names := strings.Split(key, ".")
		Within(t, names[:len(names)-1]...)[names[len(names)-1]] = value
	}
}

// Within returns the table at some names, which may hold dots. It makes the tables on the way.
func Within(t Table, names ...string) Table {
	for _, name := range names {
		inner, ok := t[name].(Table)
		if !ok {
			inner = Table{}
			t[name] = inner
		}
		t = inner
	}
	return t
}

// Append adds items to the list at a dotted key.
func Append[T any](t Table, key string, items ...T) {
	list := slices.Clone(List(t, key))
	for _, item := range items {
		list = append(list, item)
	}
	if len(list) > 0 {
		Put(t, key, list)
	}
}

// Members is an object of JSON in which the order counts.
type Members []Member

// A Member is a name and its value.
type Member struct {
	Name  string
	Value json.RawMessage
}

var errNoObject = errors.New("an object is expected")

// UnmarshalJSON keeps the order. As in JavaScript, a repeated name keeps its first place and its last value.
func (m *Members) UnmarshalJSON(raw []byte) error {
	d := json.NewDecoder(bytes.NewReader(raw))
	if open, _ := d.Token(); open != json.Delim('{') {
		return errNoObject
	}
	places := map[string]int{}
	for *m = nil; d.More(); {
		token, err := d.Token()
		member := Member{}
		member.Name, _ = token.(string)
		if err = errors.Join(err, d.Decode(&member.Value)); err != nil {
			return err
		}
		if i, again := places[member.Name]; again {
			(*m)[i] = member
		} else {
			places[member.Name], *m = len(*m), append(*m, member)
		}
	}
	return nil
}

// MarshalJSON keeps the order.
func (m Members) MarshalJSON() ([]byte, error) {
	var members [][]byte
	for _, member := range m {
		members = append(members, slices.Concat(mcpjson.Canonical(member.Name), []byte(":"), member.Value))
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}")), nil
}

// Get returns the value of a name, or nil.
func (m Members) Get(name string) json.RawMessage {
	if i := slices.IndexFunc(m, func(member Member) bool { return member.Name == name }); i >= 0 {
		return m[i].Value
	}
	return nil
}

// Sub returns the object at some names, or nil.
func (m Members) Sub(names ...string) Members {
	for _, name := range names {
		raw := m.Get(name)
		m = nil
		_ = json.Unmarshal(raw, &m) // any other value has no members
	}
	return m
}

// With returns m with a value at some names. A new name comes last.
func (m Members) With(value any, names ...string) Members {
	if len(names) > 1 {
		value = m.Sub(names[0]).With(value, names[1:]...)
	}
	raw, err := json.Marshal(value)
	if err != nil {
		panic(err) // only plain values are passed
	}
	m = slices.Clone(m)
	if i := slices.IndexFunc(m, func(member Member) bool { return member.Name == names[0] }); i >= 0 {
		m[i].Value = raw
		return m
	}
	return append(m, Member{names[0], raw})
}

// Merged returns a table with another laid over it. Only tables are joined, and neither is changed.
func Merged(below, above Table) Table {
	both := maps.Clone(below)
	for key, value := range above {
		lower, isTable := both[key].(Table)
		if upper, alsoTable := value.(Table); isTable && alsoTable {
			value = Merged(lower, upper)
		}
		both[key] = value
	}
	return both
}
