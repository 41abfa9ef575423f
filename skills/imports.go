package skills

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/paths"
)

const (
	maxImportDepth = 5   // as in Claude Code and Gemini CLI
	maxImports     = 100 // in one call
)

var (
	codeSpan  = regexp.MustCompile("`+[^`]*`+")
	mention   = regexp.MustCompile(`(?:^|[\s(*])@((?:\\ |[^\s#*])+)`)
	fenceMark = regexp.MustCompile("^\\s*(`{3,}|~{3,})([^`]*)$")
)

// follow appends the files that the one at a real path imports, the nearest first.
func (r *instructionReader) follow(path string, into *[]Instruction) {
	level := []string{path}
	for range maxImportDepth {
		var next []string
		for _, path := range level {
			if path != "" && !r.followed[path] && r.op.Err() == nil {
				r.followed[path] = true
				next = append(next, r.readImports(path, into)...)
			}
		}
		level = next
	}
}

// readImports returns the real path of each. An import is the repository's choice, as a link is,
// so it too must name Markdown. The gate then judges it like any instruction file. The
// diagnostics quote only text that the gate has let through.
func (r *instructionReader) readImports(path string, into *[]Instruction) (ends []string) {
	for _, name := range importsOf(r.texts[path]) {
		target := filepath.Join(filepath.Dir(path), filepath.FromSlash(name))
		switch r.imports++; {
		case r.imports == maxImports+1:
			r.notes = append(r.notes, diagnostic(CodeTooLarge, path, "", "the files have more than %d imports; the rest were not read", maxImports))
		case r.imports > maxImports:
			return ends
		case paths.Rooted(name) || strings.HasPrefix(name, "~") || !paths.Within(r.root.Real, target):
			r.notes = append(r.notes, diagnostic(CodeOutside, path, "", "imports %q, which is not a path within the project", name))
		case r.once(target, into):
			ends = append(ends, r.ends[target])
		}
	}
	return ends
}

// importsOf returns the first Markdown files that a text names with @, outside code.
func importsOf(content string) (names []string) {
	opened := "" // the mark of the fence that is open
	for line := range strings.Lines(content) {
		if strings.Contains(line, "```") || strings.Contains(line, "~~~") {
			switch fence := fenceMark.FindStringSubmatch(line); {
			case fence == nil:
			case opened == "":
				opened = fence[1]
			case strings.HasPrefix(fence[1], opened) && strings.TrimSpace(fence[2]) == "":
				opened = ""
			}
		}
		if opened != "" || !strings.Contains(line, "@") || len(names) > maxImports {
			continue
		}
		for _, match := range mention.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, "code"), 10*maxImports) {
			if name := strings.ReplaceAll(strings.TrimRight(match[1], ".,;:)"), `\ `, " "); gate.IsMarkdown(name) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}
