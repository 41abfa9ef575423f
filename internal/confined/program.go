package confined

import (
	"bytes"
	"io/fs"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/lazy"
	"github.com/beneath/beneath/internal/mcpjson"
	"github.com/beneath/beneath/internal/state"
)

var (
	isShellScript = lazy.Regexp(`\A#!.*sh\b`)

	// These match the strings and comments of a shell, and of other languages.
	shellText = lazy.Regexp(`(?ms)"(\\.|[^"\\])*"|'[^']*'|(^|\s)#[^\n]*|\\\n`)
	otherText = lazy.Regexp(`(?s)""".*?"""|'''.*?'''|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])*'|/\*.*?\*/|(#|//)[^\n]*|` + "`[^`]*`")

	shellSetting = lazy.Regexp(`^\s*((export|readonly|declare|typeset|local|set|setenv|unset|:)(\s[^(]*)?|(\w+=(\([^()]*\)|[^\s(]*)\s*)*)$`)
	otherAction  = lazy.Regexp(`(?m)\w\s*\(|^\s*(from|require|print|puts|exit)\b|^import\s*(;|$)`)
)

func isCompiled(raw []byte) bool { return bytes.HasPrefix(raw, []byte("\x7fELF")) }

// isProgram reports whether a file is code.
//
// Invariant: a file that only sets variables is not, whatever its name and mode, since that is how people keep keys.
func isProgram(at string, info fs.FileInfo) bool {
	if !info.Mode().IsRegular() {
		return false
	}
	raw, err := state.Read(at)
	if err != nil || isCompiled(raw) { // a large one cannot be read
		return info.Mode()&0o111 != 0
	}
	isScript := mcpjson.IsScript(at) || bytes.HasPrefix(raw, []byte("#!"))
	return isScript && (len(raw) == 0 || acts(string(raw), strings.HasSuffix(at, "sh") || isShellScript().Match(raw)))
}

// acts reports whether a script has a command or a call.
func acts(script string, isShell bool) bool {
	if !isShell {
		return otherAction().MatchString(otherText().ReplaceAllString(script, ""))
	}
	commands := strings.FieldsFunc(shellText().ReplaceAllStringFunc(script, blank), func(r rune) bool { return r == '\n' || r == ';' })
	return slices.ContainsFunc(commands, func(command string) bool { return !shellSetting().MatchString(command) })
}

// blank keeps the place of a string, which may name a command, and drops a comment.
func blank(match string) string {
	if match[0] == '"' || match[0] == '\'' {
		return "_"
	}
	if match[0] == '\n' {
		return "\n"
	}
	return " "
}
