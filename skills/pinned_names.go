package skills

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/cache"
	"github.com/beneath/beneath/internal/clients"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/scan"
	"github.com/beneath/beneath/internal/state"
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

// pinnedFor returns the project that a pin on dir is for, or "" if it is the user's. That is
// decided once, when the user pins, so that no later commit or move can narrow the claim.
func (o Options) pinnedFor(ctx context.Context, dir string, files []trust.File) (string, error) {
	home, _ := state.Home(o.Home)
	home, _ = paths.Resolve(home)
	project := folderWithRoot(dir, files, home)
	if paths.Within(o.project, dir) {
		project = o.project
	}
	if project == "" {
		return "", nil
	}
	o.Sources = slices.DeleteFunc(slices.Clone(o.Sources), func(s Source) bool { return s.Scope == ScopeProject })
	p, err := newPlan(o)
	if err != nil {
		return "", err
	}
	own, err := p.search(ctx, nil, emptySnapshot())
	if err != nil || overlaps(own.reached(), dir) {
		return "", err
	}
	return project, nil
}

// folderWithRoot returns the folder, other than home, that has one of the skills in a client's root.
func folderWithRoot(dir string, files []trust.File, home string) string {
	for _, f := range files {
		if !gate.IsSkillFile(f.Path) {
			continue
		}
		file := filepath.Join(dir, filepath.FromSlash(f.Path))
		for _, c := range clients.All {
			for _, root := range c.Folders() {
				folder, _, found := strings.Cut(file, filepath.FromSlash("/"+root+"/"))
				if found && folder != home {
					return folder
				}
			}
		}
	}
	return ""
}

// reached returns the real folders at which the search found a skill, or was stopped.
func (s *snapshot) reached() *spelling.Index {
	reached := new(spelling.Index)
	for _, r := range s.records {
		reached.Add(r.Folder())
		reached.Add(paths.Parent(r.File.Real))
	}
	for _, d := range s.notes {
		if d.Name != "" && d.Target != "" {
			reached.Add(d.Target)
		}
	}
	return reached
}

func overlaps(folders *spelling.Index, dir string) bool {
	around, holds := folders.Holding(dir)
	return holds || len(around) > 0
}

// holdToPinnedNames leaves out each skill that has a pinned name and no pin. It marks those that
// have both, so that they cannot lose their pin between a search and a read.
func (s *snapshot) holdToPinnedNames(project string) {
	if len(s.approvals.pinnedNames) == 0 {
		return
	}
	here := s.reached()
	if project != "" {
		here.Add(project)
	}
	var inForce cache.Map[string, bool]
	claims := func(pin trust.Entry) bool {
		holds, _ := inForce.Do(pin.Pin.Project, func() (bool, error) {
			// A project that is gone may have been moved here.
			now, err := paths.Resolve(pin.Pin.Project)
			return err != nil || now != pin.Pin.Project || overlaps(here, now), nil
		})
		return holds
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
