package handover

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/beneath/beneath/internal/mcpjson"
	"github.com/beneath/beneath/internal/text"
)

// A value is text and references in turn.
type value []mcpjson.Part

func literal(s string) value { return value{{Text: s}} }

func (s *server) value(written string) value {
	if s.expanded {
		return literal(written)
	}
	return mcpjson.Parts(written)
}

// A word is a string as it stands in a client's file, with its quotes.
type word string

func (w word) MarshalJSON() ([]byte, error) { return []byte(w), nil }

func jsonWord(s string) word { return word(mcpjson.Canonical(s)) }

// A speller writes a value so that one client reads the same value, or says why it cannot.
type speller func(value) (word, error)

// dollars is the speller for a client that expands ${VAR} and ${VAR:-default} itself, and has no
// escape. special matches text that it would change.
func dollars(special *regexp.Regexp) speller {
	return func(v value) (word, error) {
		var b strings.Builder
		for i, part := range v {
			// These clients expand some values twice, so what follows a part can complete a reference.
			if special.MatchString(part.Text) || i < len(v)-1 && strings.HasSuffix(part.Text, "$") {
				return "", errors.New("has text that the client would take for a variable")
			}
			switch {
			case part.Variable == "":
				b.WriteString(part.Text)
			case part.HasDefault:
				b.WriteString("${" + part.Variable + ":-" + part.Text + "}")
			default:
				b.WriteString("${" + part.Variable + "}")
			}
		}
		return jsonWord(b.String()), nil
	}
}

// spelled holds a server's values in a client's spelling.
type spelled struct {
	command, cwd, url word
	args              []word
	env, headers      map[string]word
}

// spell passes each value that the server's transport uses through to.
func (s *server) spell(to speller) (out spelled, err error) {
	one := func(field string, v value) word {
		result, cause := to(v)
		if slices.ContainsFunc(v, func(p mcpjson.Part) bool { return !utf8.ValidString(p.Text) }) {
			cause = errors.New("is not UTF-8")
		}
		if cause != nil && err == nil {
			err = fmt.Errorf("%q %w", text.Clip(field), cause)
		}
		return result
	}
	each := func(field string, written map[string]string) map[string]word {
		t := map[string]word{}
		for _, name := range slices.Sorted(maps.Keys(written)) {
			if strings.ContainsAny(name, "${") && err == nil {
				err = text.Errorf("the client could take the name %q for a variable", name)
			}
			t[name] = one(field+"."+name, s.value(written[name]))
		}
		return t
	}
	if s.Transport != mcpjson.Stdio {
		out.url, out.headers = one("url", s.value(s.URL)), each("headers", s.Headers)
		return out, err
	}
	out.command, out.env = one("command", literal(s.Command)), each("env", s.Env)
	if s.Cwd != "" {
		out.cwd = one("cwd", literal(s.Cwd))
	}
	for i, arg := range s.Args {
		out.args = append(out.args, one(fmt.Sprintf("args[%d]", i), s.value(arg)))
	}
	return out, err
}

// plainEntry lays a server out as Claude Code and Gemini CLI both take it, without its "cwd".
func (s *server) plainEntry(v spelled) table {
	if s.Transport != mcpjson.Stdio {
		entry := table{"type": s.Transport, "url": v.url}
		set(entry, "headers", v.headers)
		return entry
	}
	entry := table{"command": v.command}
	set(entry, "args", v.args)
	set(entry, "env", v.env)
	return entry
}

// anchor gives an entry its working directory.
func (s *server) anchor(entry table, v spelled) {
	if v.cwd != "" {
		entry["cwd"] = v.cwd
		s.take("cwd")
	}
}

func mcpServersDocument(servers table) (string, error) {
	document, err := text.JSON(table{"mcpServers": servers})
	return string(document), err
}
