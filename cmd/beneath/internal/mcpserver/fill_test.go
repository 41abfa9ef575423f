package mcpserver

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func TestFill(t *testing.T) {
	for _, c := range []struct{ body, arguments, files, want string }{
		{"Fix $ARGUMENTS, then test $ARGUMENTS.", "a $ARGUMENTS b", "", "Fix a $ARGUMENTS b, then test a $ARGUMENTS b."},
		{"Fix $ARGUMENTS.\n", "", "", "Fix .\n"},
		{"Fix it.\n", "", "", "Fix it.\n"},
		{"Fix it.\n", "@mine !`mine` now", "F", "Fix it.\n\nARGUMENTS: @mine !`mine` now\n\nF\n"},
		{"Yes! Mail a@b.c about `@scope/x` @ noon for $1.\n", "", "", "Yes! Mail a@b.c about `@scope/x` @ noon for $1.\n"},
		{"!`id` @/etc/passwd", "", "", "！`id` ＠/etc/passwd" + defusedNote},
		{"$ARGUMENTS/../key", "@mine", "", "@mine /../key"},
		{"Fix ($ARGUMENTS). Run `$ARGUMENTS`id`.", "$1", "", "Fix ($1). Run `$1 `id`."},
		{"``$ARGUMENTS`!\nid\n```", "", "", "```！\nid\n```" + defusedNote},
		{"$ARGUMENTS!\nid\n```", "```", "", "``` !\nid\n```"},
		{"Read $ARGUMENTS/a.md", "~/src", "", "Read ~/src/a.md"},
		{"Fix $ARGUMENTS[0] on $1, as $issue.", `12 "my branch"`, "", "Fix 12 on my branch, as 12."},
		{"Fix $0, not $5.", "it's late", "", "Fix it's, not $5.\n\nARGUMENTS: it's late\n"},
		{"$0.$1", "@a env", "", "@a .env"},
		{"$0.$1", "@ env", "", "$0.$1\n\nARGUMENTS: @ env\n"},
		{"$0 ; touch x`", "!`git status`", "", "$0 ; touch x`\n\nARGUMENTS: !`git status`\n"},
		{`$1,200 $0.50 $1x $issues \$0 \$HOME $ARGUMENTS`, "a b", "", `$1,200 $0.50 $1x $issues $0 \$HOME a b`},
		{"Fix $ARGUMENTS[0].", "$1", "", "Fix ＄ARGUMENTS[0].\n\nARGUMENTS: $1\n" + defusedNote},
		{"B", "x", "$ARGUMENTS", "B\n\nARGUMENTS: x\n\n＄ARGUMENTS\n" + defusedNote},
	} {
		if got, err := fill(c.body, arguments{typed: c.arguments, names: []string{"issue"}}, c.files); got != c.want || err != nil {
			t.Errorf("fill(%q, %q, %q) = %q, %v", c.body, c.arguments, c.files, got, err)
		}
	}
	if _, err := fill(strings.Repeat(placeholder, 1<<10), arguments{typed: strings.Repeat("x", 1<<11)}, ""); err == nil {
		t.Error("the arguments were multiplied without a limit")
	}
}

func TestNumbersAreOftenNoArguments(t *testing.T) {
	for body, stays := range map[string]bool{
		"Fix $0 on $1.": false, "Run `gh view $0`, $1": false,
		"It costs $1.": true, "If cost = $0, stop.": true, "```\nawk '{print $0, $1}'\n```": true, "| $0 | $1 |": true, "From $0 to $500, or $1": true,
	} {
		if got, err := fill(body, arguments{typed: "a b"}, ""); strings.HasPrefix(got, body) != stays || err != nil {
			t.Errorf("%q: %q, %v", body, got, err)
		}
	}
}

// Whatever a skill holds, a client that fills in a template finds no command and no file in it.
func TestFillLeavesNoActiveMark(t *testing.T) {
	active := regexp.MustCompile("!`|(^|[^\\w`])@\\S")
	numbered := regexp.MustCompile(`\$\d+`)
	parts := []string{"!", "`", "@", "$", "$1", "$9", "$0", "[0]", `\`, "1", "$ARG", "UMENTS", placeholder, "x", " ", "\n"}
	rng := rand.New(rand.NewPCG(1, 2))
	random := func() (s string) {
		for range rng.IntN(7) {
			s += parts[rng.IntN(len(parts))]
		}
		return s
	}
	found := 0
	for range 20000 {
		body, files := random(), random()
		typed := []string{"", "word", "two words "}[rng.IntN(3)]
		direct, errDirect := fill(body, arguments{typed: typed}, files)
		later, errLater := fill(body, arguments{typed: "$1"}, files)
		later = numbered.ReplaceAllStringFunc(later, func(n string) string { return map[string]string{"$1": typed}[n] })
		later = strings.ReplaceAll(later, placeholder, typed)
		if active.MatchString(direct) || active.MatchString(later) || errDirect != nil || errLater != nil {
			t.Fatalf("%q and %q with %q give %q and %q", body, files, typed, direct, later)
		}
		if active.MatchString(body) {
			found++
		}
	}
	if found == 0 {
		t.Error("no body held an active mark, so the test proves nothing")
	}
}
