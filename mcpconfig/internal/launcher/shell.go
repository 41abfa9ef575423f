package launcher

import (
	"regexp"
	"slices"
	"strings"
)

// quoted matches one character after a backslash, or text in quotes.
const quoted = `\\.|'[^']*'|"(?:[^"\\]|\\.)*"`

var (
	assignment = regexp.MustCompile(`^\w+=`)
	// token matches a redirection of output, the end of a command, or a word.
	token    = regexp.MustCompile("(?s)(\\d*&?>[>&|]?)|([;&|\n()`])|((?:" + quoted + "|[^\\s;&|()<>`])+)")
	quoting  = regexp.MustCompile("(?s)" + quoted)
	keywords = strings.Fields("if then elif else while until do ! { time export")
)

// script visits each simple command of a shell's script. It expands only the usual names for
// the working directory and the project's top.
func (w *walk) script(script string) {
	here := strings.NewReplacer("$PWD", ".", "${PWD}", ".", "$(pwd)", ".", "$(git rev-parse --show-toplevel)", w.top, "\\\n", "")
	var words []string
	var isTarget bool
	for _, t := range token.FindAllStringSubmatch(here.Replace(script)+"\n", -1) {
		redirection, end, word := t[1], t[2], t[3]
		switch {
		case end != "":
			w.simple(words)
			words = nil
		case word != "" && !isTarget:
			words = append(words, quoting.ReplaceAllStringFunc(word, unquote))
		}
		isTarget = redirection != ""
	}
}

func unquote(part string) string {
	if part[0] == '\\' {
		return part[1:]
	}
	return part[1 : len(part)-1]
}

func (w *walk) simple(words []string) {
	for len(words) > 0 && (slices.Contains(keywords, words[0]) || w.assigns(words[0])) {
		words = words[1:]
	}
	switch {
	case len(words) > 1 && (words[0] == "cd" || words[0] == "pushd"):
		w.enter(words[1])
	case len(words) > 1 && (words[0] == "." || words[0] == "source"):
		w.program(words[1])
	default:
		w.command(words)
	}
}
