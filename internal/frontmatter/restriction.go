package frontmatter

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/text"
)

const (
	keyUserOnly = "disable-model-invocation"
	keyLetters  = "disablemodelinvocation"
	maxSlips    = 2 // letters that a misspelling of the key may add, lose or change
)

// readRestriction keeps a skill from the model unless its author has clearly said otherwise.
func (d *Doc) readRestriction(source string) {
	field, set := d.Fields[keyUserOnly]
	value, _ := field.(string)
	value = strings.TrimSpace(value)
	switch {
	case isTrue(value):
		d.DisableModelInvocation = true
	case set && !IsFalse(value):
		d.DisableModelInvocation = true
		d.note(problem.BadField, "%q is neither true nor false; taken as true", keyUserOnly)
	case !set && slices.ContainsFunc(strings.Split(source, "\n"), meansUserOnly):
		d.DisableModelInvocation = true
		d.note(problem.BadField, `a line is taken as "%s: true"; write it so, with no indent`, keyUserOnly)
	}
}

// meansUserOnly reports whether a line starts with the letters of the key, or nearly so, and does not
// go on to say false. All that is no letter or digit is passed over, apart from a comment.
func meansUserOnly(line string) bool {
	if len(line) < len(keyLetters)-maxSlips || strings.HasPrefix(line, "description:") || startsOtherwise(line) {
		return false
	}
	line, _, _ = strings.Cut(line, "#")
	rest, found := cutKey(strings.ToLower(line))
	if !found {
		return false
	}
	words := strings.FieldsFunc(rest, isGap)
	if len(words) == 0 || isTrue(words[0]) {
		return true
	}
	isSentence := len(words) > 1 && strings.HasPrefix(strings.TrimLeft(rest, " "), words[0]) // as in a folded description
	return !isSentence && !IsFalse(words[0])
}

// startsOtherwise is a quick test that spares most lines the comparison with the key.
// Each letter that the key lacks is a slip.
func startsOtherwise(line string) bool {
	size, slips := 0, 0
	for _, r := range line {
		if isGap(r) {
			continue
		}
		r = unicode.ToLower(r)
		if !strings.ContainsRune(keyLetters, r) {
			slips++
		}
		size += utf8.RuneLen(r)
		if slips > maxSlips || size >= len(keyLetters)-maxSlips {
			break
		}
	}
	return slips > maxSlips
}

// cutKey returns what follows the first words of line, if those come near to spelling the key.
func cutKey(line string) (rest string, found bool) {
	letters, fewest := "", maxSlips+1
	for line != "" && len(letters) < len(keyLetters)+maxSlips {
		line = strings.TrimLeftFunc(line, isGap)
		end := strings.IndexFunc(line, isGap)
		if end < 0 {
			end = len(line)
		}
		letters, line = letters+line[:end], line[end:]
		if max(len(letters)-len(keyLetters), len(keyLetters)-len(letters)) >= fewest {
			continue
		}
		if slips := text.Slips(letters, keyLetters); slips < fewest {
			rest, fewest = line, slips
		}
	}
	return rest, fewest <= maxSlips
}

func isGap(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

func isTrue(value string) bool {
	return slices.Contains([]string{"true", "yes", "y", "on", "1"}, strings.ToLower(value))
}

// IsFalse reports whether a field's text is one of the ways that people write false.
func IsFalse(value string) bool {
	return slices.Contains([]string{"false", "no", "n", "off", "0"}, strings.ToLower(strings.TrimSpace(value)))
}
