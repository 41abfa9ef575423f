package frontmatter

import (
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// parsePlain is a shortcut for the commonest frontmatter: lines of "key: words",
// in which YAML gives no character a meaning. It returns the nodes that the parser
// would, at a tenth of the cost, or nil for anything else. FuzzPlain holds it to
// the parser.
func parsePlain(source string) *yaml.Node {
	if strings.Contains(source, "\n ") {
		return nil
	}
	top := &yaml.Node{Kind: yaml.MappingNode}
	number := 0
	for line := range strings.Lines(source) {
		number++
		key, value, _ := strings.Cut(strings.TrimRight(line, " \n"), ": ")
		if len(key) > maxName || !isPlain(key) || !isPlain(value) {
			return nil
		}
		pair := &[2]yaml.Node{{Kind: yaml.ScalarNode, Value: key, Line: number}, {Kind: yaml.ScalarNode, Value: value, Line: number}}
		pair[0].Tag, pair[1].Tag = pair[0].ShortTag(), pair[1].ShortTag()
		top.Content = append(top.Content, &pair[0], &pair[1])
	}
	return top
}

// isPlain reports whether s starts with an ASCII letter and is a whole plain scalar.
func isPlain(s string) bool {
	unprintable := func(r rune) bool {
		return (r < ' ' || r > '~') && (r == unicode.ReplacementChar || !unicode.IsPrint(r))
	}
	return s != "" && s[0]|0x20 >= 'a' && s[0]|0x20 <= 'z' && !strings.HasSuffix(s, " ") && !strings.HasSuffix(s, ":") &&
		!strings.Contains(s, ": ") && !strings.Contains(s, " #") && !strings.ContainsFunc(s, unprintable)
}
