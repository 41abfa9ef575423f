package dialect

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/beneath/beneath/internal/config"
	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/internal/mcpjson"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/securefs"
)

// A node is a value of JSON, TOML or YAML. A table keeps every member that was written,
// so a repeated key hides nothing.
type node struct {
	kind     kind
	name     string // in its table
	text     string // of a scalar, whatever its type
	children []*node
	line     int

	passed bool // a rule has come to it, and what it holds is judged piece by piece
	known  bool // it is harmless or reported, with all that it holds
}

type kind int

const (
	absent kind = iota // or null
	scalar
	list
	table
)

// A value is a node and the dotted key that leads to it.
type value struct {
	*node
	key string
}

func none() value { return value{new(node), ""} }

// child returns c, which is a member or an item of v.
func (v value) child(c *node) value {
	switch {
	case v.kind == list:
		return value{c, v.key}
	case v.key == "":
		return value{c, text.Clip(c.name)}
	}
	return value{c, text.Clip(v.key + "." + text.Clip(c.name))}
}

// get returns the last member of this name, as most parsers do.
func (v value) get(name string) value {
	for _, c := range slices.Backward(v.children) {
		if v.kind == table && c.name == name {
			return v.child(c)
		}
	}
	return none()
}

// members yields those of a table, and of the tables in a list.
func (v value) members() iter.Seq[value] {
	return func(yield func(value) bool) {
		for item := range v.items() {
			for _, c := range item.children {
				if !yield(item.child(c)) {
					return
				}
			}
		}
	}
}

// items yields the items of a list, however nested, or else v itself.
func (v value) items() iter.Seq[value] {
	return func(yield func(value) bool) {
		v.walk(func(v value) bool { return v.kind == list }, func(v value) bool { return v.kind == list || v.kind == absent || yield(v) })
	}
}

// all yields v and everything in it.
func (v value) all() iter.Seq[value] {
	return func(yield func(value) bool) { v.walk(func(value) bool { return true }, yield) }
}

func (v value) walk(enter, visit func(value) bool) bool {
	if !visit(v) {
		return false
	}
	return !enter(v) || !slices.ContainsFunc(v.children, func(c *node) bool { return !v.child(c).walk(enter, visit) })
}

// find calls use on each value at a dotted pattern, in which "*" is any one key. A list on
// the way stands for each of its items. A key may itself hold dots, as VS Code's do.
func (v value) find(pattern string, use func(value)) {
	v.passed = true
	if pattern == "" {
		use(v)
		return
	}
	first, rest, _ := strings.Cut(pattern, ".")
	for _, c := range v.children {
		switch n := len(c.name); {
		case v.kind == list:
			v.child(c).find(pattern, use)
		case first == "*":
			v.child(c).find(rest, use)
		case n > 0 && n <= len(pattern) && (n == len(pattern) || pattern[n] == '.') && strings.EqualFold(pattern[:n], c.name):
			v.child(c).find(pattern[min(n+1, len(pattern)):], use)
		}
	}
}

// texts returns a scalar, or the scalars of a list.
func (v value) texts() (texts []string) {
	for item := range v.items() {
		if item.kind == scalar {
			texts = append(texts, item.text)
		}
	}
	return texts
}

// words returns a command line as it is, or one made of a list of words.
func (v value) words() string {
	if v.kind == scalar {
		return v.text
	}
	return commandLine(v.texts())
}

// commandLine joins words. The first may be a whole line already.
func commandLine(words []string) string {
	words = slices.Clone(words)
	for i, word := range words {
		if i > 0 && (word == "" || strings.ContainsAny(word, " \t\n")) {
			words[i] = "'" + word + "'"
		}
	}
	return strings.Join(words, " ")
}

// digestOf hashes values, whatever the order of their keys and the layout of their file.
func digestOf(values ...value) string {
	var encoded []byte
	for _, v := range values {
		encoded = v.appendTo(encoded, anyOrder)
	}
	return digest.Of(encoded)
}

// An order says whether that of a table's keys is part of its meaning.
type order bool

const (
	anyOrder  order = false
	thisOrder order = true
)

func (n *node) appendTo(out []byte, keys order) []byte {
	out = strconv.AppendQuote(fmt.Appendf(out, "(%d", n.kind), n.text)
	children := n.children
	if n.kind == table && keys == anyOrder {
		children = slices.SortedStableFunc(slices.Values(children), func(a, b *node) int { return strings.Compare(a.name, b.name) })
	}
	for _, c := range children {
		out = c.appendTo(strconv.AppendQuote(out, c.name), keys)
	}
	return append(out, ')')
}

// json parses the file as JSON that may have comments and trailing commas.
func (r *reading) json() *node {
	if !r.pay(mcpjson.Footprint([]byte(r.text))) {
		return new(node)
	}
	top, err := mcpjson.ParseTree([]byte(r.text))
	if err != nil {
		if _, again := mcpjson.ParseTree([]byte(r.text + "\nnull")); again != nil { // else it has only comments
			r.fail(err)
		}
		return new(node)
	}
	line, counted := 1, 0
	var convert func(v hujson.Value) *node
	convert = func(v hujson.Value) *node {
		line, counted = line+strings.Count(r.text[counted:v.StartOffset], "\n"), v.StartOffset
		n := &node{line: line}
		switch v := v.Value.(type) {
		case *hujson.Object:
			n.kind = table
			for _, m := range v.Members {
				c := convert(m.Value)
				c.name, n.children = m.Name.Value.(hujson.Literal).String(), append(n.children, c)
			}
		case *hujson.Array:
			n.kind = list
			for _, item := range v.Elements {
				n.children = append(n.children, convert(item))
			}
		case hujson.Literal:
			if v.Kind() != 'n' {
				n.kind, n.text = scalar, v.String()
			}
		}
		return n
	}
	return convert(top)
}

func (r *reading) toml() *node {
	marks, err := config.MeasureTOML(r.text)
	if err != nil {
		r.fail(err)
		return new(node)
	}
	if !r.pay(2*len(r.text) + marks*(128+marks/64)) {
		return new(node)
	}
	tables, err := config.ParseTOML([]byte(r.text))
	r.fail(err)
	return r.convert(tables, 0)
}

const maxDepth = 64

// convert takes what the parsers of TOML and YAML give.
func (r *reading) convert(parsed any, depth int) *node {
	n := new(node)
	if depth > maxDepth {
		r.fail(fmt.Errorf("%w: the limit is %d levels of nesting", securefs.ErrTooLarge, maxDepth))
		return n
	}
	switch parsed := parsed.(type) {
	case nil:
	case map[string]any:
		n.kind = table
		for _, name := range slices.Sorted(maps.Keys(parsed)) {
			c := r.convert(parsed[name], depth+1)
			c.name, n.children = name, append(n.children, c)
		}
	case []any:
		n.kind = list
		for _, item := range parsed {
			n.children = append(n.children, r.convert(item, depth+1))
		}
	default:
		n.kind, n.text = scalar, fmt.Sprint(parsed)
	}
	return n
}
