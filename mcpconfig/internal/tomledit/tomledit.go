// Package tomledit changes one list in a TOML file and leaves every other byte
// alone. It keeps the form that the list already has and writes only TOML 1.0.
// Each edit is parsed and compared with the intended result before it is kept.
package tomledit

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/beneath/beneath/internal/config"
	"github.com/beneath/beneath/internal/text"
)

const bom = "\ufeff"

// A File is a TOML document and the one top-level table of it that is edited.
type File struct {
	table string
	*document
}

type document struct {
	mark    string // the byte-order mark, if any
	newline string
	src     []byte
	parsed  map[string]any
}

// Open parses raw, for edits to the keys of table.
func Open(raw []byte, table string) (*File, error) {
	parsed, err := config.ParseTOML(raw)
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(raw) {
		return nil, errors.New("only a UTF-8 file can be edited; save it as UTF-8")
	}
	if _, ok := parsed[table].(map[string]any); !ok && parsed[table] != nil {
		return nil, fmt.Errorf("%s is not a table", table)
	}
	f := &File{table, &document{newline: "\n", src: bytes.TrimPrefix(raw, []byte(bom)), parsed: parsed}}
	f.mark = string(raw[:len(raw)-len(f.src)])
	if bytes.HasSuffix(f.src[:lineEnd(f.src, 0)], []byte("\r\n")) {
		f.newline = "\r\n"
	}
	return f, nil
}

// Table returns the same document, for edits to the keys of another table.
func (f *File) Table(table string) *File { return &File{table, f.document} }

// Bytes returns the document as it is now.
func (f *File) Bytes() []byte { return append([]byte(f.mark), f.src...) }

// Tables returns the parsed document.
func (f *File) Tables() map[string]any { return f.parsed }

// Get returns the value of key, or nil.
func (f *File) Get(key string) any {
	table, _ := f.parsed[f.table].(map[string]any)
	return table[key]
}

// A Field is one pair of a row. Its value is a string or a bool.
type Field struct {
	Key   string
	Value any
}

// AppendString adds s to the list key, and creates the list if needed.
func (f *File) AppendString(key, s string) error { return f.append(key, s, text.TOML(s), nil) }

// AppendRow adds a table to the list key. A new list takes the [[table]] form.
func (f *File) AppendRow(key string, fields ...Field) error {
	row := map[string]any{}
	var pairs []string
	for _, field := range fields {
		written := fmt.Sprint(field.Value)
		if s, ok := field.Value.(string); ok {
			written = text.TOML(s)
		}
		row[field.Key], pairs = field.Value, append(pairs, field.Key+" = "+written)
	}
	return f.append(key, row, "{"+strings.Join(pairs, ", ")+"}", pairs)
}

func (f *File) append(key string, value any, inline string, pairs []string) error {
	list, isList := f.Get(key).([]any)
	if !isList && f.Get(key) != nil {
		return fmt.Errorf("%s.%s is not a list", f.table, key)
	}
	all := statements(f.src)
	var edits []edit
	if s, ok := findPair(all, f.table, key); ok {
		edits = f.addItem(s.value, inline)
	} else if s, ok := findPair(all, f.table); ok {
		edits = f.addItem(s.value, key+" = ["+inline+"]")
	} else if pairs != nil {
		edits = f.addSection("[["+f.table+"."+key+"]]", pairs...)
	} else {
		edits = f.addPair(all, key+" = ["+inline+"]")
	}
	return f.apply(edits, key, append(slices.Clone(list), value))
}

// Remove deletes the items of the list key for which drop is true, and returns
// how many there were. Comments beside them stay.
func (f *File) Remove(key string, drop func(item any) bool) (int, error) {
	list, _ := f.Get(key).([]any)
	kept := slices.DeleteFunc(slices.Clone(list), drop)
	if len(kept) == len(list) {
		return 0, nil
	}
	all := statements(f.src)
	dropped := func(i int) bool { return drop(list[i]) }
	edits := f.dropRows(all, key, dropped)
	if s, ok := findPair(all, f.table, key); ok {
		edits = f.dropItems(s.value, dropped)
	}
	return len(list) - len(kept), f.apply(edits, key, kept)
}

// Rewrite passes the string key, or each string in the list key, through change.
func (f *File) Rewrite(key string, change func(string) string) error {
	s, ok := findPair(statements(f.src), f.table, key)
	if !ok {
		return nil
	}
	var edits []edit
	rewrite := func(value any, at span) any {
		old, ok := value.(string)
		if !ok || change(old) == old {
			return value
		}
		edits = append(edits, edit{at, text.TOML(change(old))})
		return change(old)
	}
	want := rewrite(f.Get(key), span{s.value, s.end})
	if list, ok := want.([]any); ok {
		list = slices.Clone(list)
		found, _ := items(f.src, s.value)
		for i := range list {
			list[i] = rewrite(list[i], found[i].span)
		}
		want = list
	}
	return f.apply(edits, key, want)
}

func findPair(all []statement, path ...string) (statement, bool) {
	i := slices.IndexFunc(all, func(s statement) bool { return s.kind == unstable.KeyValue && s.is(path...) })
	if i < 0 {
		return statement{}, false
	}
	return all[i], true
}

// An edit replaces a span of the source.
type edit struct {
	span
	text string
}

// apply makes the edits, if the result is the old document with key set to want.
func (f *File) apply(edits []edit, key string, want any) error {
	if len(edits) == 0 {
		return nil
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	var src []byte
	done := 0
	for _, e := range edits {
		src = append(append(src, f.src[done:max(done, e.start)]...), e.text...)
		done = max(done, e.end)
	}
	src = append(src, f.src[done:]...)

	parsed, err := config.ParseTOML(src)
	after := File{f.table, &document{parsed: parsed}}
	if err != nil || after.describe(key, after.Get(key)) != f.describe(key, want) {
		return fmt.Errorf("%s.%s is in a form that cannot be edited safely; edit it by hand", f.table, key)
	}
	f.src, f.parsed = src, parsed
	return nil
}

// describe prints the document with key set to value. Text, unlike DeepEqual,
// finds nan equal to itself. An empty list and a missing one are the same.
func (f *File) describe(key string, value any) string {
	others := maps.Clone(f.parsed)
	table, _ := others[f.table].(map[string]any)
	rest := map[string]any{}
	maps.Copy(rest, table)
	delete(rest, key)
	delete(others, f.table)
	if list, ok := value.([]any); ok && len(list) == 0 {
		value = nil
	}
	return fmt.Sprintf("%#v %#v %#v", others, rest, value)
}
