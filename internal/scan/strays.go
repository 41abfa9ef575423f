package scan

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/beneath/beneath/internal/frontmatter"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/problem"
)

// maxSuspects is how many files of one root are opened to see whether they are strays.
const maxSuspects = 1000

// findStrays examines the files of a folder that is no skill. Each is read as a SKILL.md
// would be, and nothing of it is kept but which mistake it is.
func (s *search) findStrays(dir paths.Route, entries []fs.DirEntry, depth int) {
	if strings.Contains(filepath.ToSlash(strings.TrimPrefix(dir.Found, s.root.Found)), "/.") {
		return // a tool's own files
	}
	// Any other root may be a whole repository, with pages and data of its own.
	onlySkills := filepath.Base(s.root.Found) == "skills"
	for _, e := range entries {
		name := e.Name()
		markdown := strings.EqualFold(filepath.Ext(name), ".md")
		// Deeper down, Markdown with frontmatter is ordinary.
		suspect := depth == 0 && markdown || e.Type().IsRegular() && (depth == 0 || onlySkills && !markdown || filepath.Ext(name) == "")
		if !suspect || e.IsDir() || name[0] == '.' || gate.IsSkillFile(name) {
			continue
		}
		if s.suspects++; s.suspects > maxSuspects || s.op.Err() != nil {
			return
		}
		file, err := s.op.Skill(s.root, dir, name)
		hasFrontmatter := err == nil || errors.Is(err, problem.ErrInvalid) && !errors.Is(err, frontmatter.ErrNone)
		ordinary := !onlySkills || strings.EqualFold(name, "README.md")
		switch {
		case gate.IsSkillFile(file.File.Real): // a link to one, which loads
		case errors.Is(err, frontmatter.ErrLinkText) && (!markdown || !ordinary):
			s.stray(file.File, "%v", frontmatter.ErrLinkText)
		case errors.Is(err, frontmatter.ErrBarePath) && depth == 0 && onlySkills && filepath.Ext(name) == "":
			s.stray(file.File, "%v", frontmatter.ErrBarePath)
		case markdown && (err == nil && file.Head.Name != "" || hasFrontmatter && !ordinary):
			folder := strings.TrimSuffix(name, filepath.Ext(name))
			s.stray(file.File, "has frontmatter, but a skill is a folder; move it to %q", filepath.Join(folder, gate.SkillFile))
		}
	}
}

func (s *search) stray(file paths.Route, format string, args ...any) {
	s.Strays = append(s.Strays, s.root.Explain(file, problem.New(problem.Stray, file, "", format, args...)))
}
