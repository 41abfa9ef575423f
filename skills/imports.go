package skills

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/beneath/beneath/internal/canon"
	"github.com/beneath/beneath/internal/gate"
)

const (
	maxImportDepth = 5   // as in Claude Code and Gemini CLI
	maxImports     = 100 // in one call
)

var (
	codeSpan = regexp.MustCompile("`[^`]*`")
	mention  = regexp.MustCompile(`(?:^|\s)@(\S+)`)
)

// follow appends the files that the one at path imports. An import is the repository's choice, as
// a link is, so it too must name Markdown. The gate then judges it like any instruction file.
func (r *instructionReader) follow(path string, into *[]Instruction, depth int) {
	if r.texts[path] == nil || r.followed[path] || depth == 0 {
		return
	}
	r.followed[path] = true
	for _, name := range importsOf(*r.texts[path]) {
		target := filepath.Join(filepath.Dir(path), filepath.FromSlash(name))
		switch r.imports++; {
		case r.imports == maxImports+1:
			r.note(diagnostic(CodeTooLarge, path, "", "the files have more than %d imports; the rest were not read", maxImports))
		case r.imports > maxImports:
			return
		case canon.Rooted(name) || strings.HasPrefix(name, "~") || !canon.Within(r.root.Real, target):
			r.note(diagnostic(CodeOutside, path, "", "imports %q, which is not a path within the project", name))
		case r.once(target, into):
			r.follow(target, into, depth-1)
		}
	}
}

// note reports on text that the gate has let through, so the diagnostic is not gated.
func (r *instructionReader) note(d Diagnostic) { r.notes = append(r.notes, d) }

// importsOf returns the first Markdown files that a text names with @, outside code.
func importsOf(content string) (names []string) {
	fenced := false
	for line := range strings.Lines(content) {
		if trimmed := strings.TrimSpace(line); strings.HasPrefix(trimmed, "```") || strings.HasPrefix(trimmed, "~~~") {
			fenced = !fenced
		}
		if fenced || !strings.Contains(line, "@") || len(names) > maxImports {
			continue
		}
		for _, match := range mention.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, "code"), 10*maxImports) {
			if name := strings.TrimRight(match[1], ".,;:)"); gate.IsMarkdown(name) {
				names = append(names, name)
			}
		}
	}
	return names
}
