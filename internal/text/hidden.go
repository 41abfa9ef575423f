package text

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	joiner    = '\u200d'
	blackFlag = "\U0001F3F4"
)

// flags are the only emoji that Unicode builds from tag characters.
var flags = [...]string{tagged("gbeng"), tagged("gbsct"), tagged("gbwls")}

func tagged(region string) string {
	return blackFlag + strings.Map(func(r rune) rune { return r + 0xE0000 }, region+"\x7f")
}

// flagLen returns the length of the flag that s starts with, or 0.
func flagLen(s string) int {
	if s[0] != blackFlag[0] {
		return 0
	}
	for _, flag := range flags {
		if strings.HasPrefix(s, flag) {
			return len(flag)
		}
	}
	return 0
}

func isTagOrBidi(r rune) bool {
	return r >= 0xE0000 && r <= 0xE007F || unicode.Is(unicode.Bidi_Control, r)
}

// hiddenAt reports whether r, the n bytes at s[i], takes no room and is no
// part of an emoji.
func hiddenAt(s string, i int, r rune, n int) bool {
	if r < utf8.RuneSelf {
		return false
	}
	before, _ := utf8.DecodeLastRuneInString(s[:i])
	switch {
	case r == joiner:
		after, _ := utf8.DecodeRuneInString(s[i+n:])
		return !pictograph(after) || !pictograph(before) && before != '\ufe0f'
	case unicode.Is(unicode.Variation_Selector, r):
		// One picks a glyph. A run of them carries data.
		return unicode.Is(unicode.Variation_Selector, before)
	}
	return isTagOrBidi(r) || r == '\u200b' || r == '\u200c' || r == '\u180e' || r == '\ufeff' ||
		r >= '\u2060' && r <= '\u206f'
}

func pictograph(r rune) bool {
	return r >= 0x1F000 && r <= 0x1FAFF || r >= 0x2190 && r <= 0x2BFF
}

// find yields the offset and length of each character outside ASCII and outside
// a flag for which match is true.
func find(s string, match func(s string, i int, r rune, n int) bool) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for i, n := 0, 0; i < len(s); i += n {
			if n = 1; s[i] < utf8.RuneSelf {
				continue
			}
			if n = flagLen(s[i:]); n > 0 {
				continue
			}
			var r rune
			if r, n = utf8.DecodeRuneInString(s[i:]); match(s, i, r, n) && !yield(i, n) {
				return
			}
		}
	}
}

// DropHidden removes tag, bidi and zero-width characters. Emoji stay whole.
func DropHidden(s string) string {
	var visible []byte
	kept := 0
	for i, n := range find(s, hiddenAt) {
		visible, kept = append(visible, s[kept:i]...), i+n
	}
	return string(visible) + s[kept:]
}

// IndexTagOrBidi returns the offset of the first tag or bidi character in s
// that is no part of a flag, or -1.
func IndexTagOrBidi(s string) int {
	for i := range find(s, func(_ string, _ int, r rune, _ int) bool { return isTagOrBidi(r) }) {
		return i
	}
	return -1
}

// SafeCut returns an offset near the end of s that splits no character and no
// flag, whatever follows s.
func SafeCut(s string) int {
	end := max(len(s)-1, 0)
	for end > 0 && len(s)-end < utf8.UTFMax && !utf8.RuneStart(s[end]) {
		end--
	}
	from := max(end-len(flags[0])+1, 0)
	if i := strings.LastIndex(s[from:end], blackFlag); i >= 0 {
		return from + i
	}
	return end
}
