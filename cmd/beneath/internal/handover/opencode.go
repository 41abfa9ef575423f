package handover

import (
	"strings"

	"github.com/beneath/beneath/internal/mcpjson"
	"github.com/beneath/beneath/internal/text"
)

func openCodeEntry(s *server) (table, error) {
	v, err := s.spell(openCodeValue)
	if s.Transport != mcpjson.Stdio {
		entry := table{"type": "remote", "url": v.url}
		set(entry, "headers", v.headers)
		return entry, err
	}
	entry := table{"type": "local", "command": append([]word{v.command}, v.args...)}
	set(entry, "environment", v.env)
	s.anchor(entry, v)
	return entry, err
}

// openCodeValue escapes each "{" in text. OpenCode replaces {env:VAR} and {file:PATH} before
// it parses the JSON, so it does not see an escaped one.
func openCodeValue(v value) (word, error) {
	var b strings.Builder
	for _, part := range v {
		switch {
		case part.Variable == "":
			quoted := string(jsonWord(part.Text))
			b.WriteString(strings.ReplaceAll(quoted[1:len(quoted)-1], "{", `\u007b`))
		case part.Text == "": // an unset variable gives nothing, as does an empty default
			b.WriteString("{env:" + part.Variable + "}")
		default:
			return "", ErrReference
		}
	}
	return word(`"` + b.String() + `"`), nil
}

// openCodeDocument names the schema, or OpenCode would write that into the file.
func openCodeDocument(servers table) (string, error) {
	document, err := text.JSON(table{"$schema": "https://opencode.ai/config.json", "mcp": servers})
	return string(document), err
}
