package frontmatter

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/beneath/beneath/internal/budget"
	"github.com/beneath/beneath/internal/lazy"
	"github.com/beneath/beneath/securefs"
)

const (
	maxNesting = 64
	maxValues  = 2000 // with aliases expanded
	// maxMarks is more than maxValues can need, in any style.
	maxMarks = 4 * maxValues
	// maxGrowth bounds what aliases may expand to, as a multiple of the source.
	maxGrowth = 8

	// The bytes that these take in memory. Even a map of one key has eight slots.
	mapSize, valueSize = 350, 64
)

var (
	errNotMap = errors.New(`frontmatter is not a list of "key: value" lines`)
	errBomb   = fmt.Errorf("frontmatter is %w: the limit is %d levels, and %d times its size with aliases expanded",
		securefs.ErrTooLarge, maxNesting, maxGrowth)
	errMarks = fmt.Errorf("frontmatter is %w: the limit is %d values, and %d of the brackets, commas, colons and dashes that start them",
		securefs.ErrTooLarge, maxValues, maxMarks)
	errValues = fmt.Errorf("frontmatter is %w: the limit is %d values, with aliases expanded", securefs.ErrTooLarge, maxValues)
)

// marks counts the characters with which YAML can start a value. The parser builds every value
// before any can be counted, so this is what bounds its work.
func marks(source string) (n int) {
	flow := false
	for i := range len(source) {
		switch source[i] {
		case '[', '{':
			flow = true
			n++
		case ',':
			if flow {
				n++
			}
		case ':', '-', '?':
			if i+1 == len(source) || source[i+1] <= ' ' || source[i+1] >= utf8.RuneSelf {
				n++
			}
		}
	}
	return n
}

// Effort estimates the bytes of memory that it took to refuse a file that starts with raw.
func Effort(raw []byte) int {
	if len(raw) <= budget.SmallHead {
		return len(raw)
	}
	decoded, _ := Text(raw) // what cannot be decoded was not parsed
	if n := marks(decoded); n <= maxMarks {
		return len(raw) + valueSize*n
	}
	return len(raw)
}

// parseMap returns the mapping node of a YAML document.
func parseMap(source string) (*yaml.Node, error) {
	if node := parsePlain(source); node != nil {
		return node, nil
	}
	return parseYAML(source)
}

func parseYAML(source string) (*yaml.Node, error) {
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(source), &doc); err != nil {
		return nil, err
	}
	if len(doc.Content) == 0 {
		return &yaml.Node{Kind: yaml.MappingNode}, nil
	}
	if doc.Content[0].Kind != yaml.MappingNode {
		return nil, errNotMap
	}
	return doc.Content[0], nil
}

var yamlError = lazy.Regexp(`^yaml: (?:line (\d+): )?(.*)`)

// explain gives the line and cause of a parser's error. The causes are fixed
// sentences, but for one that quotes the file.
func (b Block) explain(err error) error {
	m := yamlError().FindStringSubmatch(err.Error())
	if m == nil {
		return errNotMap
	}
	if strings.Contains(m[2], "anchor") {
		m[2] = `a value starts with "*" or "&" and is not quoted`
	}
	if line, err := strconv.Atoi(m[1]); err == nil {
		return fmt.Errorf("line %d: invalid YAML: %s", b.line+line, m[2])
	}
	return fmt.Errorf("invalid YAML: %s", m[2])
}

// A converter turns nodes into maps, slices and strings within a budget.
type converter struct {
	budget    int
	values    int
	size      int  // an estimate, in bytes, of the result in memory or in print
	typed     bool // booleans and numbers keep their type, not their text
	duplicate int  // line of a repeated key
}

func newConverter(source string) converter {
	return converter{budget: 1024 + maxGrowth*len(source)}
}

func (c *converter) value(n *yaml.Node, depth int) (any, error) {
	if c.budget -= 1 + len(n.Value); c.budget < 0 || depth > maxNesting {
		return nil, errBomb
	}
	if n.Kind == yaml.AliasNode {
		return c.value(n.Alias, depth+1)
	}
	if c.values++; c.values > maxValues {
		return nil, errValues
	}
	c.size += valueSize + 2*depth + len(n.Value)
	switch n.Kind {
	case yaml.MappingNode:
		return c.mapping(n, depth)
	case yaml.SequenceNode:
		if len(n.Content) > maxValues {
			return nil, errValues
		}
		items := make([]any, len(n.Content))
		for i, item := range n.Content {
			var err error
			if items[i], err = c.value(item, depth+1); err != nil {
				return nil, err
			}
		}
		return items, nil
	}
	switch n.Tag {
	case "!!null":
		return nil, nil
	case "!!bool", "!!int", "!!float":
		var typed any
		if c.typed && n.Decode(&typed) == nil {
			if _, err := json.Marshal(typed); err == nil { // not .inf or .nan
				return typed, nil
			}
		}
	}
	return n.Value, nil
}

func (c *converter) mapping(n *yaml.Node, depth int) (map[string]any, error) {
	c.size += mapSize
	fields := make(map[string]any, min(len(n.Content)/2, maxValues))
	var merged []any
	for i := 0; i+1 < len(n.Content); i += 2 {
		key := n.Content[i]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		c.budget, c.size = c.budget-len(key.Value), c.size+len(key.Value)
		value, err := c.value(n.Content[i+1], depth+1)
		if err != nil {
			return nil, err
		}
		if key.Tag == "!!merge" {
			if list, ok := value.([]any); ok {
				merged = append(merged, list...)
			} else {
				merged = append(merged, value)
			}
			continue
		}
		if _, again := fields[key.Value]; again {
			c.duplicate = key.Line
		}
		fields[key.Value] = value
	}
	for _, base := range merged {
		base, _ := base.(map[string]any)
		for key, value := range base {
			if _, set := fields[key]; !set {
				fields[key] = value
			}
		}
	}
	return fields, nil
}

var keyLine = lazy.Regexp(`^("[^"]*"|'[^']*'|[^\s#'"\[{-][^:]*):(?:[ \t]|$)`)

// entries cuts source before each top-level key.
func entries(source string) []string {
	var parts []string
	start, at := 0, 0
	for line := range strings.Lines(source) {
		if at > 0 && keyLine().MatchString(strings.TrimSuffix(line, "\n")) {
			parts, start = append(parts, source[start:at]), at
		}
		at += len(line)
	}
	return append(parts, source[start:])
}

// asText splits an entry into its key and its value read as plain text, with
// the lines joined and whole-line comments left out.
func asText(entry string) (key, value string, ok bool) {
	first, rest, _ := strings.Cut(entry, "\n")
	m := keyLine().FindStringSubmatch(first)
	if m == nil {
		return "", "", false
	}
	words := []string{strings.TrimSpace(first[len(m[0]):])}
	for line := range strings.Lines(rest) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			words = append(words, line)
		}
	}
	return strings.TrimSpace(m[1]), strings.TrimSpace(strings.Join(words, " ")), true
}

// requote rewrites as a quoted string each value that is not valid YAML as it
// stands. A quote that never closes is left to fail: nobody can tell where that
// value was meant to end.
func requote(source string) string {
	var b strings.Builder
	for _, entry := range entries(source) {
		key, value, ok := asText(entry)
		if ok && value != "" && (value[0] == '"' || value[0] == '\'') {
			ok = strings.IndexByte(value[1:], value[0]) >= 0
		}
		if ok {
			_, err := parseMap(entry)
			ok = err != nil
		}
		if !ok {
			b.WriteString(entry)
			continue
		}
		if q := value[:min(1, len(value))]; (q == `"` || q == "'") && strings.HasSuffix(value, q) {
			value = strings.TrimSuffix(value[1:], q) // bad escapes or stray quotes inside
		}
		fmt.Fprintf(&b, "%s: '%s'%s", key, strings.ReplaceAll(value, "'", "''"),
			strings.Repeat("\n", strings.Count(entry, "\n")))
	}
	return b.String()
}

// typed returns the fields as a YAML parser on the other side of a protocol
// would read them, or nil if the block is not valid YAML.
func (b Block) typed() map[string]any {
	node, err := parseMap(b.YAML)
	if err != nil {
		return nil
	}
	c := newConverter(b.YAML)
	c.typed = true
	fields, err := c.mapping(node, 0)
	if err != nil || c.duplicate > 0 {
		return nil
	}
	return fields
}
