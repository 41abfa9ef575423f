package skills

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/dialect"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/paths"
)

const (
	maxImportDepth = 5    // as in Claude Code and Gemini CLI
	maxImports     = 100  // in one call
	maxMentions    = 4000 // spellings of paths that are tried in one file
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
	for _, path := range level {
		if path != "" && !r.followed[path] && r.importsAny(path) {
			r.note(CodeTooLarge, path, "lies %d imports deep, so its own imports were not read", maxImportDepth)
		}
	}
}

func (r *instructionReader) importsAny(path string) bool {
	tries := maxMentions
	for _, ref := range dialect.Imports(r.texts[path]) {
		if r.meantBy(path, ref, &tries) != "" {
			return true
		}
	}
	return false
}

// readImports returns the real path of each file that the one at path imports. The diagnostics
// quote only text that the gate has let through.
func (r *instructionReader) readImports(path string, into *[]Instruction) (ends []string) {
	tries := maxMentions
	for _, ref := range dialect.Imports(r.texts[path]) {
		name := r.meantBy(path, ref, &tries)
		if name == "" {
			continue // such as @alice
		}
		file, inProject := r.locate(path, name)
		r.imports++
		switch {
		case r.imports == maxImports+1:
			r.notes = append(r.notes, diagnostic(CodeTooLarge, path, "", "the files have more than %d imports; the rest were not read", maxImports))
		case r.imports > maxImports:
			return ends
		case !inProject:
			r.notes = append(r.notes, diagnostic(CodeOutside, path, "", "imports %q, which is not a path within the project", name))
		case r.once(file, into):
			ends = append(ends, r.ends[file])
		case r.isMissing(file.path):
			r.note(CodeDangling, path, "imports %q, which does not exist", name)
		}
	}
	return ends
}

// locate returns the file that the one at path imports by a name, and whether that stays in the project.
func (r *instructionReader) locate(path, name string) (file wanted, inProject bool) {
	file = wanted{filepath.Join(filepath.Dir(path), filepath.FromSlash(name)), path}
	return file, !paths.Rooted(name) && !strings.HasPrefix(name, "~") && paths.Within(r.root.Real, file.path)
}

// meantBy picks one of the ends that an import could have: the longest that is a file, or else the first that is Markdown.
func (r *instructionReader) meantBy(path string, ref dialect.Reference, tries *int) string {
	names := append([]string{ref.Path}, ref.Also...)
	for _, name := range slices.Backward(names) {
		if *tries--; *tries < 0 {
			return ""
		}
		if file, inProject := r.locate(path, name); inProject && r.isFile(file.path) {
			return name
		}
	}
	if i := slices.IndexFunc(names, gate.IsMarkdown); i >= 0 {
		return names[i]
	}
	return ""
}

func (r *instructionReader) isFile(path string) bool {
	route, err := r.routeTo(path)
	return err == nil && route.Kind.IsRegular()
}

// isMissing reports whether nothing is at a path, not even a link, which has its own diagnostic.
func (r *instructionReader) isMissing(path string) bool {
	route, err := r.routeTo(path)
	return err != nil && r.root.Explain(route, err) == nil
}
