package skills

import (
	"cmp"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/beneath/beneath/internal/frontmatter"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/scan"
	"github.com/beneath/beneath/internal/text"
)

// A record is one SKILL.md that was read.
type record struct {
	*scan.Skill
	src     *Source
	name    string
	kept    bool     // from the model, by the user's settings
	aliases []string // the other entries of its root that lead to it

	pinnedIn string // a pinned directory that claims its name, or ""
}

func newRecord(src *Source, s *scan.Skill) record {
	entry := s.Entry.Found
	name := s.Head.Name
	if name == "" || src.readers.byFolder() {
		name = text.DropHidden(filepath.Base(entry))
	}
	return record{Skill: s, src: src, name: src.qualify(entry, name)}
}

// qualify returns the catalog's name for the skill called name in folder.
func (s *Source) qualify(folder, name string) string {
	if s.Namespace == "" {
		return name
	}
	if s.ofPlugin() { // as the clients spell it
		return s.Namespace + ":" + name
	}
	parts := []string{s.Namespace}
	if between, _ := paths.Rel(s.Dir, filepath.Dir(folder)); cmp.Or(between, ".") != "." {
		parts = append(parts, strings.Split(between, string(filepath.Separator))...)
	}
	return strings.ToLower(strings.Join(append(parts, name), ":"))
}

// userOnly reports whether the skill's author, or the user, keeps it from the model.
func (r record) userOnly() bool { return r.Head.DisableModelInvocation || r.kept }

func (r record) skill() Skill {
	doc := r.Head.Doc
	return Skill{
		Name: r.name, Description: doc.Description, Path: r.File.Found, Scope: r.src.Scope,
		License: doc.License, Compatibility: doc.Compatibility, Metadata: doc.Metadata,
		AllowedTools: doc.AllowedTools, DisableModelInvocation: r.userOnly(), Frontmatter: doc.Fields,
	}
}

func (r record) note(code Code, target, message string) Diagnostic {
	return Diagnostic{
		Code: code, Severity: SeverityWarning, Path: r.File.Found, Target: target, Message: message, Name: r.name, Gated: r.Root.Gated(),
	}
}

// check returns the liberties that were taken in reading the skill.
func (r record) check(strictness frontmatter.Strictness) (notes []Diagnostic) {
	if r.FileName != "" && r.FileName != gate.SkillFile {
		notes = append(notes, r.note(CodeFileName, "", "the file should be named "+gate.SkillFile))
	}
	for _, note := range r.Head.Check(strictness, filepath.Base(r.Entry.Found), filepath.Base(paths.Parent(r.File.Real))) {
		notes = append(notes, r.note(Code(note.Code), "", note.Message))
	}
	return notes
}

func (r record) same(other record) bool {
	return r.File.Found == other.File.Found && r.File.Real == other.File.Real &&
		(r.Head == other.Head || r.Head.Stamp == other.Head.Stamp && reflect.DeepEqual(r.Head.Fields, other.Head.Fields))
}
