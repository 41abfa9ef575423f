package frontmatter

import (
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// parsePlain is a shortcut for the commonest frontmatter: lines of "key: words", in which YAML gives
// no character a meaning. A block of text after a key goes to the parser by itself, which costs half as much.
// It returns the nodes that the parser would, or nil for anything else. FuzzPlain holds it to the parser.
func parsePlain(source string) *yaml.Node {
	top := &yaml.Node{Kind: yaml.MappingNode, Content: make([]*yaml.Node, 0, 8)}
	for number := 1; source != ""; {
		line, rest, _ := strings.Cut(source, "\n")
		key, value, _ := strings.Cut(strings.TrimRight(line, " "), ": ")
		if len(key) > maxName || !isPlain(key) {
			return nil
		}
		pair := &[2]yaml.Node{{Kind: yaml.ScalarNode, Value: key, Line: number}, {Kind: yaml.ScalarNode, Value: value}}
		name, node := &pair[0], &pair[1]
		if block := indented(rest); block != "" && slices.Contains([]string{">", ">-", "|", "|-"}, value) {
			rest = rest[len(block):]
			if yaml.Unmarshal([]byte(value+"\n"+block), node) != nil {
				return nil
			}
			node = node.Content[0]
		} else if !isPlain(value) {
			return nil
		}
		name.Tag, node.Tag, node.Line = name.ShortTag(), node.ShortTag(), number
		top.Content = append(top.Content, name, node)
		number += strings.Count(source[:len(source)-len(rest)], "\n")
		source = rest
	}
	return top
}

// indented returns the first lines of s, as far as they are printable and start with the blanks of the first.
func indented(s string) string {
	words := strings.TrimLeft(s, " ")
	indent, end := s[:len(s)-len(words)], 0
	if indent == "" || strings.HasPrefix(words, "\n") {
		return ""
	}
	for line := range strings.Lines(s) {
		if !strings.HasPrefix(line, indent) || !isPrintable(strings.TrimSuffix(line, "\n")) {
			break
		}
		end += len(line)
	}
	return s[:end]
}

func isPrintable(s string) bool {
	for _, r := range s {
		if (r < ' ' || r > '~') && (r == unicode.ReplacementChar || !unicode.IsPrint(r)) {
			return false
		}
	}
	return true
}

// isPlain reports whether s starts with an ASCII letter and is a whole plain scalar.
func isPlain(s string) bool {
	return s != "" && s[0]|0x20 >= 'a' && s[0]|0x20 <= 'z' && !strings.HasSuffix(s, " ") && !strings.HasSuffix(s, ":") &&
		!strings.Contains(s, ": ") && !strings.Contains(s, " #") && isPrintable(s)
}
