package mcpserver

import (
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/beneath/beneath/internal/lazy"
)

const (
	maxFilling = 1 << 20 // bytes that the arguments may add to a prompt

	defusedNote = "\n\n(In this text, read ！, ＠ and ＄ as their ASCII forms.)"
)

// A client may treat a prompt as if the user had typed it: it runs !`command` and sends the
// file at @path, past every rule of ours. So the marks that would start either are replaced
// by their full-width forms. Each pattern also matches at the end of a piece, where the
// arguments or the next piece could complete it.
var (
	shellMark   = lazy.Regexp("!(`|$)|(```|~~~)!")
	mentionMark = lazy.Regexp("(^|[^\\w`])@+(\\S|$)")
	// OpenCode passes "$1" for the arguments and fills that in later. Any other
	// placeholder would then vanish, and join what stands on its two sides.
	laterMark = lazy.Regexp(`\$(\d|ARGUMENTS|\w*$)`)

	// onlyPunctuation matches a piece whose first word can add no name to a path, and no command.
	onlyPunctuation = lazy.Regexp(`^[)\]"'*]*[.,;:?]?[)\]"'*]*(\s|$)`)
)

// fill returns a skill's body with the user's arguments in it, and files after it. No mark that
// the skill wrote is active in the result. The arguments are the user's own, and stay as they are.
func fill(body string, args arguments, files string) (string, error) {
	pieces, values, usesAll := args.cut(body)
	extend := func(more string) { pieces[len(pieces)-1] = strings.TrimRight(pieces[len(pieces)-1], "\n") + more }
	if !usesAll {
		extend("\n\nARGUMENTS: ")
		pieces, values = append(pieces, "\n"), append(values, args.typed)
	}
	if files != "" {
		extend("\n\n" + strings.ReplaceAll(files, "$", "＄") + "\n")
	}
	var b strings.Builder
	defused, added := strings.Contains(files, "$"), 0
	for i, piece := range pieces {
		if i > 0 {
			if added += len(values[i-1]); added > maxFilling {
				return "", fmt.Errorf("the arguments would add more than %d bytes to the skill: %w", maxFilling, fs.ErrInvalid)
			}
			b.WriteString(values[i-1])
			next := piece
			if i < len(values) {
				next += values[i]
			}
			if joins(values[i-1], next) {
				b.WriteByte(' ')
			}
		}
		inert := defuse(piece, strings.Contains(args.typed, "$"))
		b.WriteString(inert)
		defused = defused || inert != piece
	}
	if defused {
		b.WriteString(defusedNote)
	}
	return b.String(), nil
}

func defuse(piece string, filledLater bool) string {
	widen := func(pattern *regexp.Regexp, mark, wide string) {
		// Matches may overlap, and the second pass takes those that the first stepped over.
		for range 2 {
			piece = pattern.ReplaceAllStringFunc(piece, func(match string) string { return strings.ReplaceAll(match, mark, wide) })
		}
	}
	widen(shellMark(), "!", "！")
	widen(mentionMark(), "@", "＠")
	if filledLater {
		widen(laterMark(), "$", "＄")
	}
	return piece
}

// joins reports whether the skill's next piece would lengthen a mark at the end of the arguments.
func joins(arguments, piece string) bool {
	lastWord := arguments[strings.LastIndexAny(arguments, " \t\n")+1:]
	opensFence := strings.HasSuffix(lastWord, "`") || strings.HasSuffix(lastWord, "~")
	return (opensFence || strings.ContainsAny(lastWord, "!@$")) && !onlyPunctuation().MatchString(piece)
}
