package text

import "unicode/utf16"

// Units returns the length of s in UTF-16 units. That is how clients written in JavaScript
// count characters, and it is never less than the number of runes.
func Units(s string) (n int) {
	for _, r := range s {
		n += utf16.RuneLen(r)
	}
	return n
}

// Shorten returns s if it has at most limit [Units], and else its start and a "…" in that many.
// limit must be positive.
func Shorten(s string, limit int) string {
	used, end := 0, 0
	for i, r := range s {
		if used < limit {
			end = i
		}
		if used += utf16.RuneLen(r); used > limit {
			return s[:end] + "…"
		}
	}
	return s
}
