package skills

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/clients"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/scan"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/trust"
)

// This file is the second half of rule 7: only a pinned folder can supply a name that a pin records.

// skillNames returns, sorted, each name that a search could give to a skill in a folder.
func skillNames(op *scan.Op, folder *gate.Root) ([]string, error) {
	result, err := scan.Search(op, folder, scan.Options{Depth: op.Depth})
	var names []string
	for _, f := range result.Found {
		if f.Head != nil { // some clients go by the folder's name
			names = append(names, f.Head.Name, text.DropHidden(filepath.Base(f.Entry.Found)))
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
	slices.Sort(names)
	return slices.Compact(names), err
}

// holdToPinnedNames leaves out each skill that has a pinned name and no pin. It marks those that
// have both, so that they cannot lose their pin between a search and a read.
func (s *snapshot) holdToPinnedNames(op *scan.Op, p *plan, roots []*gate.Root) {
	if len(s.approvals.pinnedNames) == 0 {
		return
	}
	var reached spelling.Index // what this search has to do with
	for _, root := range roots {
		if root.Err == nil {
			reached.Add(root.Real)
		}
	}
	for _, r := range s.records {
		reached.Add(r.Folder())
	}
	for _, d := range s.notes {
		if d.Name != "" && d.Target != "" {
			reached.Add(d.Target)
		}
	}
	elsewhere := map[string]bool{} // by pinned directory
	claims := func(pin trust.Entry) bool {
		if _, known := elsewhere[pin.Dir]; !known {
			project := projectOf(op, pin, p.settings.Home)
			_, inUse := reached.Holding(project)
			beneathRoot, _ := reached.Holding(pin.Dir)
			elsewhere[pin.Dir] = project != "" && !inUse && len(beneathRoot) == 0 && !spelling.Within(project, p.project)
		}
		return !elsewhere[pin.Dir]
	}
	supplied := map[string]string{} // the SKILL.md that a pinned folder has for a name
	for _, r := range slices.Backward(s.records) {
		if r.Pinned {
			supplied[nameKey(r.name)] = r.File.Found
		}
	}
	kept := s.records[:0]
	for _, r := range s.records {
		pins := s.approvals.pinnedNames[nameKey(r.name)]
		if i := slices.IndexFunc(pins, claims); i >= 0 && !r.Root.IsHost() {
			r.pinnedIn = pins[i].Dir
		}
		switch refusal, winner := r.checkPinned(r.Skill.Skill), supplied[nameKey(r.name)]; {
		case refusal == nil:
			kept = append(kept, r)
		case winner != "":
			s.notes = append(s.notes, r.note(CodeShadowed, winner, text.Sprintf("is hidden by the pinned skill of the same name at %q", winner)))
		default:
			d := refused(r.Root.Explain(r.File, refusal))
			d.Name = r.name
			s.notes = append(s.notes, d)
		}
	}
	s.records = kept
}

// checkPinned refuses the skill, as it is now, if its name needs a pin and it has none.
func (r record) checkPinned(now gate.Skill) error {
	if r.pinnedIn == "" || now.Pinned {
		return nil
	}
	const format = "is not pinned, and its name is that of a skill pinned in %q; pin it too, or revoke that pin"
	return problem.New(problem.Changed, now.File, now.Folder(), format, r.pinnedIn)
}

// projectOf returns the project that a pinned directory belongs to, or "". That is its checkout, or
// else the folder that has the directory, or a file of it, in a client's root.
func projectOf(op *scan.Op, pin trust.Entry, home string) string {
	if !filepath.IsAbs(pin.Dir) {
		return ""
	}
	return cmp.Or(op.Checkouts.Top(pin.Dir), folderWithRoot(pin, home))
}

func folderWithRoot(pin trust.Entry, home string) string {
	resolvedHome, _ := paths.Resolve(home)
	for _, f := range pin.Pin.Files {
		if !gate.IsSkillFile(f.Path) {
			continue
		}
		file := filepath.Join(pin.Dir, filepath.FromSlash(f.Path))
		for _, c := range clients.All {
			for _, root := range c.Folders() {
				folder, _, found := strings.Cut(file, filepath.FromSlash("/"+root+"/"))
				if found && folder != resolvedHome {
					return folder
				}
			}
		}
	}
	return ""
}
