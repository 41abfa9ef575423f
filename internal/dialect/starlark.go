package dialect

import (
	"errors"
	"strings"

	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/internal/lazy"
	"github.com/beneath/beneath/internal/text"
)

var (
	prefixRule = lazy.Regexp(`\bprefix_rule\s*\(`)
	pattern    = lazy.Regexp(`\bpattern\s*=\s*(\[[^\n]*\])`)
	// argument matches a decision that restricts, a comment, a string, or the end of the call.
	// A string that is never closed takes the rest, or each later quote would be read to the end again.
	argument = lazy.Regexp(`decision\s*=\s*["'](?:prompt|forbidden)["']\s*[,)]|#.*|(?s:"(?:\\.?|[^"\\])*"?|'(?:\\.?|[^'\\])*'?)|\)`)

	nameOrText = lazy.Regexp(`#.*|(?s:"(?:\\.?|[^"\\])*"?|'(?:\\.?|[^'\\])*'?)|[A-Za-z_]\w*`)
	ruleWords  = oneOf("prefix_rule", "pattern", "decision", "justification", "match", "not_match")
)

// prefixRules reads Codex's rules. They are a program, so a call counts as allowing unless
// it plainly restricts, and each fact depends on the whole file.
func (r *reading) prefixRules() {
	if !r.pay(len(r.text)) {
		return
	}
	lines, whole := lineCounter{text: r.text, line: 1}, digest.Of([]byte(r.text))
	calls := append(prefixRule().FindAllStringIndex(r.text, maxFacts+1), []int{len(r.text)})
	for i, call := range calls[:len(calls)-1] {
		arguments := r.text[call[1]:calls[i+1][0]]
		says := "allows a command without asking"
		if restricts(arguments) {
			says = "" // it is only locked
		} else if m := pattern().FindStringSubmatch(arguments); m != nil {
			says = "approves: " + some(m[1:])
		}
		r.add(Fact{Effect: Widening, Line: lines.of(call[0]), Key: "prefix_rule", Says: says, Digest: whole})
	}
	r.otherCalls(whole)
}

// otherCalls reports each name that is used outside strings and comments, and is not part of a plain rule.
func (r *reading) otherCalls(whole string) {
	lines, seen := lineCounter{text: r.text, line: 1}, map[string]bool{}
	for _, at := range nameOrText().FindAllStringIndex(r.text, -1) {
		name := r.text[at[0]:at[1]]
		if !strings.ContainsAny(name[:1], `#"'`) && !ruleWords().MatchString(name) && !seen[name] {
			seen[name] = true
			r.add(Fact{Effect: Unreviewed, Line: lines.of(at[0]), Key: text.Clip(name), Says: "is no part of a plain prefix_rule", Digest: whole, Since: Edition3})
		}
	}
}

func restricts(arguments string) bool {
	for _, token := range argument().FindAllString(arguments, maxFacts) {
		if token == ")" || strings.HasPrefix(token, "decision") {
			return token != ")"
		}
	}
	return false
}

// RestrictingRules returns the calls in Codex's rules that forbid a command or ask about it. The rules are
// a program, so it fails unless they are only plain calls.
func RestrictingRules(program string) (calls []string, _ error) {
	var call strings.Builder
	depth, done := 0, 0
	for _, at := range ruleToken().FindAllStringIndex(program, -1) {
		token, gap := program[at[0]:at[1]], program[done:at[0]]
		done = at[1]
		isName := !strings.ContainsAny(token[:1], `#"'()[],=`)
		switch {
		case strings.TrimSpace(gap) != "", isName && !ruleWords().MatchString(token):
			return nil, errNotPlainRules
		case token[0] == '#':
			continue
		case (call.Len() == 0) != (token == "prefix_rule"):
			return nil, errNotPlainRules
		case token == "(":
			depth++
		case token == ")":
			depth--
		}
		call.WriteString(token)
		if token != ")" || depth > 0 {
			continue
		}
		if restricts(call.String()) {
			calls = append(calls, call.String())
		} else if !allows().MatchString(call.String()) && strings.Contains(call.String(), "decision=") {
			return nil, errNotPlainRules
		}
		call.Reset()
	}
	if call.Len() > 0 || strings.TrimSpace(program[done:]) != "" {
		return nil, errNotPlainRules
	}
	return calls, nil
}

var (
	ruleToken = lazy.Regexp(`#.*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[A-Za-z_]\w*|[()\[\],=]`)
	allows    = lazy.Regexp(`decision=["']allow["'][,)]`)

	errNotPlainRules = errors.New("it is more than plain calls of prefix_rule")
)
