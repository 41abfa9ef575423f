package confined

import "testing"

func TestKeysAreNoProgram(t *testing.T) {
	for _, c := range []struct {
		script        string
		isShell, acts bool
	}{
		{"#!/bin/sh\n# it's mine\nset -euo pipefail\nexport A=x B='y z'\nC=\"one\ntwo\"; export C\n", true, false},
		{"A=1; echo $A", true, true},
		{"A=1 run", true, true},
		{"\"$DIR/run\"", true, true},
		{"f() {\n:\n}", true, true},
		{"module.exports = {\n  key: 'a(b)', // see x()\n}", false, false},
		{"\"\"\"Keys (mine).\"\"\"\nK: str = \"x\"\nD = {\n 'a': 1,\n}", false, false},
		{"x = 1; print(x)", false, true},
		{"from lib import x", false, true},
	} {
		if acts(c.script, c.isShell) != c.acts {
			t.Errorf("%q", c.script)
		}
	}
}
