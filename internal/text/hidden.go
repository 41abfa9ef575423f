package text

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A hidden character takes no room, and does nothing for the writing around it.
type hidden struct {
	at, size int
	r        rune
	line     int // the offset of its line
	run      int // how many hidden characters end here, with nothing visible between
}

// hiddenIn yields the hidden characters of s.
func hiddenIn(s string) iter.Seq[hidden] {
	return func(yield func(hidden) bool) {
		var h hidden
		w := writing{text: s}
		for h.at = 0; h.at < len(s); h.at += h.size {
			if h.r, h.size = rune(s[h.at]), 1; h.r >= utf8.RuneSelf {
				h.r, h.size = utf8.DecodeRuneInString(s[h.at:])
				h.size = max(h.size, flagLen(s[h.at:]))
			}
			switch {
			case !ignorable(h.r):
				if w.before, w.used, h.run = h.r, 0, 0; h.r == '\n' {
					h.line = h.at + 1
				}
			case w.needs(h.r, h.at):
			default:
				if h.run++; !yield(h) {
					return
				}
			}
		}
	}
}

// A slot is one job that an invisible character can do for the visible one before it.
// Each can be filled once, so no run carries data.
type slot int

const (
	selecting slot = 1 << iota
	joining
	directing
)

// maxMarks is how many direction marks are kept between two letters, as in a range of dates.
const maxMarks = 6

// A writing is the context in which an invisible character is judged.
type writing struct {
	text   string
	before rune // the last visible character
	used   slot // since then

	gapEnd, marks int  // of the stretch without letters that held the last direction mark
	gapTurns      bool // a right-to-left letter stands at one of its ends
	counted       bool
	letters       int // right-to-left ones that have not yet paid for a mark elsewhere
}

// needs reports whether the text has a use for the ignorable r at that offset.
func (w *writing) needs(r rune, at int) bool {
	job := joining
	if isSelector(r) {
		job = selecting
	} else if isDirectionMark(r) {
		job = directing
	}
	ok := w.used&job == 0
	if ok {
		after, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(w.text[at:], ignorable))
		ok = belongs(w.before, r, after) && (job != directing || w.turnsAt(at))
	}
	if w.used |= job | selecting; !ok { // a selector comes first, and nothing follows a hidden one
		w.used = selecting | joining | directing
	}
	return ok
}

// turnsAt reports whether a direction mark has a use at an offset. It has if the nearest
// letter on one side is right-to-left. Elsewhere, as between two Latin words of a Hebrew
// list, a text gets one for every two such letters that it has.
func (w *writing) turnsAt(at int) bool {
	if at >= w.gapEnd {
		inGap := func(r rune) bool { return r != '\n' && (!unicode.IsLetter(r) || ignorable(r)) }
		rest := strings.TrimLeftFunc(w.text[at:], inGap)
		last, _ := utf8.DecodeLastRuneInString(strings.TrimRightFunc(w.text[:at], inGap))
		next, _ := utf8.DecodeRuneInString(rest)
		w.gapEnd, w.marks, w.gapTurns = len(w.text)-len(rest), 0, rightToLeft(last) || rightToLeft(next)
	}
	if w.marks++; w.marks > maxMarks || w.gapTurns {
		return w.marks <= maxMarks
	}
	if !w.counted {
		for _, r := range w.text {
			if rightToLeft(r) {
				w.letters++
			}
		}
	}
	w.counted, w.letters = true, w.letters-2
	return w.letters >= 0
}

// IsStrayMark reports whether all that is hidden in s is one direction mark, as a paste leaves.
func IsStrayMark(s string) bool {
	marks := 0
	for h := range hiddenIn(s) {
		if marks++; marks > 1 || !isDirectionMark(h.r) {
			return false
		}
	}
	return marks == 1
}

// DropHidden removes the characters that take no room, apart from those that an emoji
// or the script around them uses.
func DropHidden(s string) string {
	if isASCII(s) { // as most names and descriptions are
		return s
	}
	var visible []byte
	kept := 0
	for h := range hiddenIn(s) {
		visible, kept = append(visible, s[kept:h.at]...), h.at+h.size
	}
	return string(visible) + s[kept:]
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// This many hidden characters are more than a careless paste leaves.
const (
	smugglingRun  = 3
	smugglingLine = 16
)

// IndexSmuggled returns the offset of the first hidden character in s that can carry text
// or reorder it, or -1. That is a tag, a bidi control other than a mark, a selector that no
// emoji uses, or one of many in a run or a line.
func IndexSmuggled(s string) int {
	line, inLine := 0, 0
	for h := range hiddenIn(s) {
		if h.line != line {
			line, inLine = h.line, 0
		}
		if h.r != softHyphen { // a typeset paragraph has dozens
			inLine++
		}
		if h.run >= smugglingRun || inLine >= smugglingLine || neverStray(h.r) {
			return h.at
		}
	}
	return -1
}

// neverStray matches the hidden characters that no editor or web page leaves behind.
func neverStray(r rune) bool {
	return r >= 0xE0000 || r >= '\ufe00' && r < textSelector || unicode.Is(unicode.Bidi_Control, r) && !isDirectionMark(r)
}

// SafeCut returns an offset at which s can be cut and each part searched by itself,
// whatever follows s. It is the start of the last line, or else one near the end that parts
// no character from the invisible ones after it.
func SafeCut(s string) int {
	if i := strings.LastIndexByte(s, '\n'); i >= 0 {
		return i + 1
	}
	end := max(len(s)-1, 0)
	for end > 0 && len(s)-end < utf8.UTFMax && !utf8.RuneStart(s[end]) {
		end--
	}
	for range utf8.RuneCountInString(flags[0]) + 1 { // no longer run can belong
		r, n := utf8.DecodeLastRuneInString(s[:end])
		if end -= n; !ignorable(r) {
			break
		}
	}
	return end
}
