package handover

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/mcpjson"
	"github.com/beneath/beneath/internal/text"
)

// codexEntry uses the three keys by which Codex takes a variable. It expands nothing in a value.
func codexEntry(s *server) (table, error) {
	entry := table{}
	switch s.Transport {
	case mcpjson.SSE:
		return nil, errors.New("the client has no SSE transport")
	case mcpjson.Stdio:
		s.Env = s.passVariables(entry)
	default:
		s.Headers = s.passHeaders(entry)
	}
	v, err := s.spell(codexValue)
	if err != nil {
		return nil, err
	}
	if s.Transport == mcpjson.Stdio {
		maps.Copy(entry, s.plainEntry(v))
		s.anchor(entry, v)
	} else {
		entry["url"] = v.url
		set(entry, "http_headers", v.headers)
	}
	return entry, s.toolLists(entry, codexValue, "enabled_tools", "disabled_tools")
}

// variable returns the variable that makes up all of a value after prefix, or "".
func (s *server) variable(written, prefix string) string {
	rest, ok := strings.CutPrefix(written, prefix)
	if v := s.value(rest); ok && len(v) == 1 && !v[0].HasDefault {
		return v[0].Variable
	}
	return ""
}

// passVariables names each variable that is only handed on, and returns the others.
func (s *server) passVariables(entry table) map[string]string {
	rest := maps.Clone(s.Env)
	var names []word
	for _, name := range slices.Sorted(maps.Keys(rest)) {
		if name != "" && s.variable(rest[name], "") == name {
			names = append(names, tomlWord(name))
			delete(rest, name)
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(s.variables))) {
		names = append(names, tomlWord(name))
	}
	set(entry, "env_vars", names)
	return rest
}

// passHeaders names the variable of each header that is one, and returns the others.
func (s *server) passHeaders(entry table) map[string]string {
	rest, passed := map[string]string{}, map[string]word{}
	for name, written := range s.Headers {
		if token := s.variable(written, "Bearer "); token != "" && name == "Authorization" {
			entry["bearer_token_env_var"] = tomlWord(token)
		} else if whole := s.variable(written, ""); whole != "" {
			passed[name] = tomlWord(whole)
		} else {
			rest[name] = written
		}
	}
	set(entry, "env_http_headers", passed)
	return rest
}

func tomlWord(s string) word { return word(text.TOML(s)) }

func codexValue(v value) (word, error) {
	var b strings.Builder
	for _, part := range v {
		if part.Variable != "" {
			return "", ErrReference
		}
		b.WriteString(part.Text)
	}
	return tomlWord(b.String()), nil
}

// codexDocument starts each table on a line of its own, so that it can be appended to a file.
func codexDocument(servers table) (string, error) {
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		entry, _ := servers[name].(table)
		b.WriteString("\n[mcp_servers." + name + "]\n") // a valid name is a bare key
		for _, key := range slices.Sorted(maps.Keys(entry)) {
			b.WriteString(key + " = " + inline(entry[key]) + "\n")
		}
	}
	return b.String(), nil
}

// inline writes a word, or a list or table of them, on one line.
func inline(v any) string {
	var items []string
	switch v := v.(type) {
	case []word:
		for _, item := range v {
			items = append(items, string(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case map[string]word:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			items = append(items, text.TOML(key)+" = "+string(v[key]))
		}
		return "{ " + strings.Join(items, ", ") + " }"
	}
	return fmt.Sprint(v)
}
