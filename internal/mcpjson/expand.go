package mcpjson

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/beneath/beneath/internal/lazy"
	"github.com/beneath/beneath/internal/text"
)

var reference = lazy.Regexp(`\$\{([A-Za-z_][A-Za-z0-9_]*)(:-[^{}]*)?\}`)

// Expand returns the canonical JSON of a valid definition with ${VAR} and
// ${VAR:-default} replaced in its command, URL, arguments, and the values of its
// environment and headers. A leading "~" of the command line is a reference too. A value is never expanded again.
func (d Definition) Expand(lookup func(string) (string, bool)) ([]byte, error) {
	d = d.withHome()
	var failure error
	expand := func(field, s string) any {
		expanded, err := expandString(s, lookup)
		if err != nil && failure == nil {
			failure = fmt.Errorf("%q %w", text.Clip(field), err)
		}
		return expanded
	}
	fields := maps.Clone(d.Fields)
	if d.Transport == Stdio {
		fields["command"] = expand("command", d.Command)
	} else {
		fields["url"] = expand("url", d.URL)
	}
	if d.has("args") {
		args := make([]any, len(d.Args))
		for i, arg := range d.Args {
			args[i] = expand(fmt.Sprintf("args[%d]", i), arg)
		}
		fields["args"] = args
	}
	expandTable := func(key string, table map[string]string) {
		values := make(map[string]any, len(table))
		for _, name := range slices.Sorted(maps.Keys(table)) {
			values[name] = expand(key+"."+name, table[name])
		}
		if d.has(key) {
			fields[key] = values
		}
	}
	expandTable("env", d.Env)
	expandTable("headers", d.Headers)
	if failure == nil && (fields["command"] == "" || fields["url"] == "") {
		failure = errors.New("its command or URL expands to nothing")
	}
	if failure != nil {
		return nil, failure
	}
	return Canonical(fields), nil
}

// WellFormed reports the first ${...} that no environment could make expand.
func (d Definition) WellFormed() error {
	_, err := d.Expand(func(string) (string, bool) { return "value", true })
	if _, namesProject := CutProject(d.Cwd); err == nil && !namesProject && strings.Contains(d.Cwd, "${") {
		return errCwdReference
	}
	return err
}

var errCwdReference = errors.New(`"cwd" has a reference, and none is expanded there but one for the project's folder, at its start`)

// EnvValues returns the values of the environment, expanded as far as they can be. A variable that
// is unset stands for nothing.
func (d Definition) EnvValues(lookup func(string) (string, bool)) (values []string) {
	orEmpty := func(name string) (string, bool) {
		value, _ := lookup(name)
		return value, true
	}
	for _, written := range d.Env {
		value, err := expandString(written, orEmpty)
		if err != nil {
			value = written
		}
		values = append(values, value)
	}
	return values
}

// HasReference reports whether [Definition.Expand] has anything to do.
func (d Definition) HasReference() bool {
	values := slices.Concat([]string{d.Command, d.URL}, d.Args, slices.Collect(maps.Values(d.Env)), slices.Collect(maps.Values(d.Headers)))
	return slices.ContainsFunc(values, func(s string) bool { return strings.Contains(s, "${") })
}

// Variables returns the name in each reference, with repeats.
func (d Definition) Variables() (names []string) {
	_, _ = d.Expand(func(name string) (string, bool) { // a malformed reference names nothing
		if _, isFolder := (Folders{Top: "/", IsUsers: true}).Lookup(name); !isFolder {
			names = append(names, name)
		}
		return "value", true
	})
	return names
}

// A Part of a value is text, or a reference.
type Part struct {
	Text       string // of a reference, its default
	Variable   string // or ""
	HasDefault bool
}

// Parts splits a value that is well formed.
func Parts(s string) (parts []Part) {
	done := 0
	for _, at := range reference().FindAllStringIndex(s, -1) {
		if at[0] > done {
			parts = append(parts, Part{Text: s[done:at[0]]})
		}
		parts, done = append(parts, parseReference(s[at[0]:at[1]])), at[1]
	}
	if done < len(s) {
		parts = append(parts, Part{Text: s[done:]})
	}
	return parts
}

func parseReference(ref string) (p Part) {
	p.Variable, p.Text, p.HasDefault = strings.Cut(ref[len("${"):len(ref)-len("}")], ":-")
	return p
}

func expandString(s string, lookup func(string) (string, bool)) (_ string, err error) {
	if strings.Count(s, "${") != len(reference().FindAllStringIndex(s, -1)) {
		return "", errors.New("has a malformed reference: only ${VAR} and ${VAR:-default} are expanded")
	}
	expanded := reference().ReplaceAllStringFunc(s, func(ref string) string {
		p := parseReference(ref)
		value, set := lookup(p.Variable)
		switch {
		case value == "" && p.HasDefault:
			return p.Text
		case err != nil:
		case !set:
			err = text.Errorf("refers to %s, which is unset", p.Variable)
		case !utf8.ValidString(value):
			err = text.Errorf("refers to %s, which is not UTF-8", p.Variable)
		}
		return value
	})
	return expanded, err
}
