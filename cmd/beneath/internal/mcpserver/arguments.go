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
	slot       = lazy.Regexp(`\\?\$(ARGUMENTS(?:\[\d+\])?|\d+(?:[.,]\d+)*\w*|[A-Za-z_]\w*)`)
	word       = lazy.Regexp(`"([^"]*)"(?:\s|$)|'([^']*)'(?:\s|$)|(\S+)`)
	splitMark  = lazy.Regexp("!`|(```|~~~)!|@[\"']?(\\s|$)")
	bareNumber = lazy.Regexp(`\$([01])\b`)
	price      = lazy.Regexp(`\$\d(\d|[.,]\d|[kKM])|awk`)
	// standIn matches what OpenCode passes for the arguments, and fills in later.
	standIn = lazy.Regexp(`^\$\d+$`)
)

// arguments are what the user has typed after a skill's name.
type arguments struct {
	typed    string
	isHinted bool     // the skill says what to type
	names    []string // that the skill gives to the words
}

func argumentsOf(skill skills.Skill, typed string) arguments {
	a := arguments{typed: typed, isHinted: skill.Frontmatter["argument-hint"] != nil}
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

// words splits the arguments, unless a word would hold part of a mark, which the skill could complete in its own way.
func (a arguments) words() (words []string) {
	if standIn().MatchString(a.typed) || splitMark().MatchString(a.typed) {
		return nil
	}
	for _, m := range word().FindAllStringSubmatch(a.typed, maxWords) {
		words = append(words, cmp.Or(m[1], m[2], m[3]))
	}
	return words
}

const maxWords = 100

// position returns the word that a slot's name stands for, counted from 0.
func (a arguments) position(name string, takesNumbers bool) (int, bool) {
	if i := slices.Index(a.names[:min(len(a.names), maxWords)], name); i >= 0 {
		return i, true
	}
	number, isIndexed := strings.CutPrefix(name, "ARGUMENTS[")
	i, err := strconv.Atoi(strings.TrimSuffix(number, "]"))
	return i, err == nil && (isIndexed || takesNumbers)
}

// takesNumbers reports whether $0, $1 and so on stand for words in a body. In most skills they are prices or a
// script's own. So it must name its arguments, index them, or have a $0 in a sentence, with a $1 or a hint.
func (a arguments) takesNumbers(body string) bool {
	if len(a.names) > 0 || strings.Contains(body, placeholder+"[") {
		return true
	}
	isCode, hasFirst, hasSecond := false, false, false
	for line := range strings.Lines(body) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "```") {
			isCode = !isCode
		} else if !isCode && !strings.HasPrefix(line, "|") && !price().MatchString(line) {
			for _, m := range bareNumber().FindAllStringSubmatch(line, -1) {
				hasFirst, hasSecond = hasFirst || m[1] == "0", hasSecond || m[1] == "1"
			}
		}
	}
	return hasFirst && (hasSecond || a.isHinted)
}

// cut splits a body at each slot that has a value, so pieces is one longer than values. A slot
// for a word that was not typed stays as it is. usesAll says that no word is left over.
func (a arguments) cut(body string) (pieces, values []string, usesAll bool) {
	words, used, takesNumbers := a.words(), map[int]bool{}, a.takesNumbers(body)
	var piece strings.Builder
	done := 0
	for _, m := range slot().FindAllStringSubmatchIndex(body, -1) {
		name := body[m[2]:m[3]]
		i, isWord := a.position(name, takesNumbers)
		if !isWord && name != "ARGUMENTS" {
			continue
		}
		piece.WriteString(body[done:m[0]])
		done = m[1]
		value := ""
		switch {
		case body[m[0]] == '\\', isWord && i >= len(words):
			piece.WriteString("$" + name)
		case isWord:
			value, used[i] = words[i], true
		default:
			value, usesAll = a.typed, true
		}
		if value != "" { // or else what meets here is judged as one
			pieces, values = append(pieces, piece.String()), append(values, value)
			piece.Reset()
		}
	}
	piece.WriteString(body[done:])
	return append(pieces, piece.String()), values, usesAll || a.typed == "" || len(words) > 0 && len(used) == len(words)
}
