package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/cmd/beneath/internal/audit"
	"github.com/beneath/beneath/cmd/beneath/internal/collection"
	"github.com/beneath/beneath/internal/text"
)

// show prints what the user is asked about, and records it in done.
func (in *installer) show(ctx context.Context, c *collection.Change, done *changeJSON) error {
	findings, err := newFindings(ctx, c)
	if err != nil {
		return fmt.Errorf("cannot audit it: %w", err)
	}
	for _, f := range findings {
		done.Findings = append(done.Findings, findingLine{f.Rule.ID, f.Level, f.Path, f.Message})
	}
	changed := 0
	if !c.IsNew {
		done.Diff, changed = c.Diff()
	}
	if in.json {
		return nil
	}
	in.printf("%s", strings.TrimSpace(fmt.Sprintf("%s, from %s %.12s", c.Name, c.Source, c.Commit)))
	in.write(done.Diff)
	made, removed := c.Relinked()
	in.showLinked(c, made)
	for _, f := range findings {
		in.printf("%s: %s: %s [%s]", f.Level, f.Path, f.Message, f.Rule.ID)
	}
	if c.IsNew && len(done.Shared) > 0 {
		in.printf("Its skills may also read: %s", strings.Join(done.Shared, ", "))
	}
	for _, at := range removed {
		in.printf("Unlinks %s", at)
	}
	for _, root := range foldersOf(made) {
		in.printf("Links into %s", root)
	}
	if len(c.Kept) > 0 {
		in.printf("Keeps your edits to %s, such as %s", plural(len(c.Kept), "file"), text.Clip(c.Kept[0]))
	}
	if !c.IsNew {
		in.printf("Changes %s, and pins the result.", plural(changed, "file"))
	}
	_ = in.out.Flush() // before the question; finish reports a failure
	in.flushNow()
	return nil
}

// showLinked lists the skills that get new links, and the folders that are passed over for them.
func (in *installer) showLinked(c *collection.Change, made []string) {
	rows := [][]string{{"SKILL", "FOLDER", "DESCRIPTION"}}
	var passed []string
	for _, sk := range c.Skills {
		if !slices.ContainsFunc(made, func(at string) bool { return filepath.Base(at) == sk.Link }) {
			continue
		}
		linked, others := c.Versions(sk)
		rows = append(rows, []string{sk.Name, strings.Join(linked, ", "), oneLine(sk.Description)})
		passed = append(passed, others...)
	}
	if in.write("\n"); len(rows) > 1 {
		in.table(rows, cut)
		in.write("\n")
	}
	if len(passed) > 0 {
		in.printf("Other versions and copies are not linked: %s. 'skills info' lists them, and --skill FOLDER takes one.", some(passed))
	}
}

func foldersOf(paths []string) (folders []string) {
	for _, path := range paths {
		folders = append(folders, filepath.Dir(path))
	}
	return slices.Compact(slices.Sorted(slices.Values(folders)))
}

// newFindings returns the errors and warnings of an audit that the installed version does not have.
func newFindings(ctx context.Context, c *collection.Change) ([]audit.Finding, error) {
	known := map[string]bool{}
	if !c.IsNew {
		before, _ := runAudit(ctx, c.Dir, audit.Options{}) // without it, all count as new
		for _, f := range before.Findings {
			known[before.Identity(f)] = true
		}
	}
	report, err := runAudit(ctx, c.Staged, audit.Options{})
	return slices.DeleteFunc(slices.Clone(report.Findings), func(f audit.Finding) bool {
		isAboutProjects := f.Rule.ID == "link-refused" // each link in a copy ends in it, and is served
		return f.Level == audit.Note || isAboutProjects || known[report.Identity(f)]
	}), err
}
