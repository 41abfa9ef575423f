package cli

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/skills"
)

func (a *app) skillsValidate(ctx context.Context, dirs []string) error {
	opts, err := a.skillOptions()
	if err != nil {
		return err
	}
	opts.GateProject = false // checking a skill is how one decides to approve it
	checked, findings := 0, 0
	for _, path := range dirs {
		dir, err := folderToValidate(path)
		if err != nil {
			return err
		}
		n, notes, err := skills.ValidateDir(ctx, dir, opts)
		if err != nil {
			return err
		}
		// The user's own state is no fault of the skills, and mending it would not pass them.
		notes = slices.DeleteFunc(notes, func(d skills.Diagnostic) bool {
			return d.Code == skills.CodeStore || d.Code == skills.CodeConfig || d.Code == skills.CodeStaleApproval
		})
		if link, err := filepath.Abs(path); err == nil && dir != path && !gate.IsSkillFile(path) {
			n, notes = 1, slices.DeleteFunc(notes, func(d skills.Diagnostic) bool { return !isAbout(d, link) })
		}
		if n == 0 && len(notes) == 0 {
			notes = []skills.Diagnostic{{Code: skills.CodeInvalid, Severity: skills.SeverityError, Path: dir, Message: "holds no SKILL.md"}}
		}
		for _, d := range notes {
			if d.Code == skills.CodePassedOver {
				a.note(diagnostic{Code: string(d.Code), Severity: "warning", Path: d.Path, Message: d.Message, remedy: "Move it beside the other skills."})
				continue
			}
			findings++
			out := skillDiagnostic(d)
			if out.finding = true; strings.HasPrefix(out.remedy, mendAndValidate) {
				out.remedy = ""
			}
			a.note(out)
		}
		checked += n
	}
	a.result(map[string]int{"skills": checked, "findings": findings}, func() {
		if findings == 0 {
			a.printf("%s checked, no findings.", plural(checked, "skill"))
		}
	})
	if findings > 0 {
		return failf(exitFindings, "%s", plural(findings, "finding"))
	}
	return nil
}

// isAbout reports whether d is about the link, its folder, or the file that it leads to.
func isAbout(d skills.Diagnostic, link string) bool {
	file, errFile := paths.Resolve(link)
	other, errOther := paths.Resolve(d.Path)
	return paths.Within(d.Path, link) || errFile == nil && errOther == nil && file == other
}

// folderToValidate returns the folder that path stands for.
func folderToValidate(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		return path, nil
	case gate.IsSkillFile(path):
		_, err := os.Lstat(path)
		return filepath.Dir(path), err
	case err != nil:
		return "", err
	}
	// A link straight to a SKILL.md is checked where it lies, since the folder at its end
	// may be a repository's choice and must not become a root.
	if target, err := paths.Resolve(path); err == nil && gate.IsSkillFile(target) {
		return filepath.Dir(path), nil
	}
	return "", failf(exitUsage, "%s is neither a folder nor a SKILL.md", path)
}
