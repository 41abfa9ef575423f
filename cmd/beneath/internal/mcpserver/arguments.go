package mcpserver

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/beneath/beneath/internal/lazy"
	"github.com/beneath/beneath/skills"
)

const placeholder = "$ARGUMENTS"

var (
	// slot matches what may stand for an argument. It takes in the rest of a price or a longer name, which then stands for none.
	slot = lazy.Regexp(`\\?\$(ARGUMENTS(?:\[\d+\])?|\d+(?:[.,]\d+)*\w*|[A-Za-z_]\w*)`)
	word = lazy.Regexp(`"([^"]*)"(?:\s|$)|'([^']*)'(?:\s|$)|(\S+)`)
	// standIn matches what OpenCode passes for the arguments, and fills in later.
	standIn = lazy.Regexp(`^\$\d+$`)
)

// arguments are what the user has typed after a skill's name.
type arguments struct {
	typed string
	names []string // that the skill gives to the words
}

func argumentsOf(skill skills.Skill, typed string) arguments {
	a := arguments{typed: typed}
	switch names := skill.Frontmatter["arguments"].(type) {
	case string:
		a.names = strings.Fields(strings.ReplaceAll(names, ",", " "))
	case []any:
		for _, item := range names {
			name, _ := item.(string)
			a.names = append(a.names, name)
		}
	}
	return a
}

func (a arguments) words() (words []string) {
	if standIn().MatchString(a.typed) {
		return nil
	}
	for _, m := range word().FindAllStringSubmatch(a.typed, maxWords) {
		words = append(words, cmp.Or(m[1], m[2], m[3]))
	}
	return words
}

const maxWords = 1000

// position returns the word that a slot's name stands for, counted from 0.
func (a arguments) position(name string) (int, bool) {
	if i := slices.Index(a.names, name); i >= 0 {
		return i, true
	}
	i, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(name, "ARGUMENTS["), "]"))
	return i, err == nil
}

// cut splits a body at each slot that has a value, so pieces is one longer than values. A slot
// for a word that was not typed stays as it is. usesAll says that no word is left over.
func (a arguments) cut(body string) (pieces, values []string, usesAll bool) {
	words, used := a.words(), map[int]bool{}
	var piece strings.Builder
	done := 0
	for _, m := range slot().FindAllStringSubmatchIndex(body, -1) {
		name, value := body[m[2]:m[3]], a.typed
		i, isOne := a.position(name)
		switch {
		case isOne && i < len(words):
			value = words[i]
		case name != "ARGUMENTS":
			continue
		}
		piece.WriteString(body[done:m[0]])
		done = m[1]
		if body[m[0]] == '\\' {
			piece.WriteString("$" + name)
			continue
		}
		if isOne {
			used[i] = true
		} else {
			usesAll = true
		}
		if value != "" { // or else what meets here is judged as one
			pieces, values = append(pieces, piece.String()), append(values, value)
			piece.Reset()
		}
	}
	piece.WriteString(body[done:])
	return append(pieces, piece.String()), values, usesAll || a.typed == "" || len(words) > 0 && len(used) == len(words)
}
