package frontmatter

import (
	"fmt"
	"testing"

	"go.yaml.in/yaml/v3"
)

func describe(top *yaml.Node) (s string) {
	for _, n := range top.Content {
		s += fmt.Sprintf("%d %d %s %q %d %q\n", n.Line, n.Kind, n.Tag, n.Value, n.Style, n.Anchor)
	}
	return s
}

func FuzzPlain(f *testing.F) {
	const usual = "name: a\ndescription: Use it, for [x] and {y} — \"now\"; see http://h/#a.\nlicense: MIT\n"
	if parsePlain(usual) == nil || parsePlain(usual+"a: >-\n  b\n") == nil {
		f.Fatal("the usual frontmatter takes the slow way")
	}
	for _, source := range []string{
		usual, "", "a: null\nb: True\nnull: x", "a: b\na: c\n", "a: b: c\n", "a: b #c\n", "a: b:\n", "a: b\n c\n", "a:  b\n", "a : b\n",
		"a: b\tc\n", "a: b\u2028c\n", "a: b\u0085c\n", "a: b\u00a0\n", "a: b\ufeff\n", "a: b\xff\n", "a: &x b\n", "a: b\r\n", "a b: c  \n",
		"a: >-\n  b\n  c\nd: e\n", "a: |\n b\n   c\n \n d", "a: >\n  \n b\n", "a: >\n  b\n\n  c\n", "a: |-\n  b\n c\n", "a: >\n b\n #c\n ---\n", "a: >\n b\u2028c: d\n",
	} {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		if quick := parsePlain(source); quick != nil {
			full, err := parseYAML(source)
			if err != nil {
				t.Fatalf("%q is no YAML: %v", source, err)
			}
			if describe(quick) != describe(full) {
				t.Errorf("%q gives\n%swant\n%s", source, describe(quick), describe(full))
			}
		}
	})
}
