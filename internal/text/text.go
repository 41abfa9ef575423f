// Package text decodes files and keeps untrusted text inert where it is shown.
package text

import (
	"fmt"
	"io"
	"runtime"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode drops a byte-order mark and converts UTF-16 that has one. Other bytes
// pass unchanged, so that the parser can refuse what is not UTF-8.
func Decode(raw []byte) ([]byte, error) {
	decoded, _, err := transform.Bytes(xunicode.BOMOverride(transform.Nop), raw)
	return decoded, err
}

// NewDecodingWriter is Decode for a stream, which ends with Close.
func NewDecodingWriter(w io.Writer) io.WriteCloser {
	return transform.NewWriter(w, xunicode.BOMOverride(transform.Nop))
}

// Escape spells out every character that could move the cursor, reorder text
// or hide in it, line breaks included. It keeps what [DropHidden] keeps.
func Escape(s string) string { return escape(s, "") }

// EscapeBlock is Escape for a document: it keeps line feeds and tabs.
func EscapeBlock(s string) string { return escape(s, "\n\t") }

func escape(s, keep string) string {
	var b strings.Builder
	b.Grow(len(s))
	spell(&b, s, keep, func(r rune, raw string) string {
		if r == utf8.RuneError {
			return fmt.Sprintf(`\x%02x`, raw)
		}
		return strings.Trim(strconv.QuoteRuneToASCII(r), "'")
	})
	return b.String()
}

// spell copies s to b, and passes through code each byte that is not UTF-8, each hidden
// character, and each control that is not in keep.
func spell(b *strings.Builder, s, keep string, code func(r rune, raw string) string) {
	visible := func(s string) {
		for len(s) > 0 {
			r, n := utf8.DecodeRuneInString(s)
			shows := unicode.IsGraphic(r) || unicode.Is(unicode.Cf, r) || pictograph(r) // Go's tables lack the newest emoji
			if (r != utf8.RuneError || n > 1) && (shows || strings.ContainsRune(keep, r)) {
				b.WriteString(s[:n])
			} else {
				b.WriteString(code(r, s[:n]))
			}
			s = s[n:]
		}
	}
	done := 0
	for h := range hiddenIn(s) {
		visible(s[done:h.at])
		done = h.at + h.size
		b.WriteString(code(h.r, s[h.at:done]))
	}
	visible(s[done:])
}

// Quote makes s one word of a suggested shell command.
func Quote(s string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+:@"
	switch {
	case s != "" && strings.Trim(s, plain) == "":
		return s
	case runtime.GOOS == "windows":
		// PowerShell, which also takes typographic quotes for quotes.
		return "'" + strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛").Replace(Escape(s)) + "'"
	case Escape(s) == s && !strings.Contains(s, `\`): // fish reads a backslash even in quotes
		return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
	}
	var b strings.Builder
	for _, c := range []byte(s) {
		if strings.IndexByte(plain, c) >= 0 {
			b.WriteByte(c)
		} else {
			fmt.Fprintf(&b, `\%03o`, c)
		}
	}
	return "$'" + b.String() + "'"
}
