package frontmatter

import (
	"errors"
	"strings"
	"testing"
)

func TestFloodsAreRefusedBeforeParsing(t *testing.T) {
	for _, flood := range []string{"[" + strings.Repeat("{a},", 16_000) + "]", strings.Repeat("\n- a", 16_000), "\n" + strings.Repeat("- ", 16_000)} {
		if _, err := (Block{YAML: "description: d\nx: " + flood + "\n"}).Parse(); !errors.Is(err, errMarks) {
			t.Errorf("%.20q: %v", flood, err)
		}
	}
	for _, fine := range []string{"x: [" + strings.Repeat("{a: b}, ", 900) + "]", "x: " + strings.Repeat("a, ", 16_000)} {
		if _, err := (Block{YAML: "description: d\n" + fine + "\n"}).Parse(); err != nil {
			t.Errorf("%.20q: %v", fine, err)
		}
	}
}
