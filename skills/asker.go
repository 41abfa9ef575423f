package skills

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/scan"
)

// asker tells the gate which skills the caller could load by name right now, as it reads in the skill from.
func (c *Catalog) asker(op *scan.Op, who caller, from record) gate.Asker {
	return func(folder string) (known, loads bool) {
		s := c.current.Load()
		if s == nil {
			return true, false
		}
		records := s.folders()[folder]
		if len(records) == 0 {
			isOpen := c.isOpenVersion(op, who, from, folder)
			return isOpen, isOpen
		}
		return true, slices.ContainsFunc(records, func(r record) bool { return who.loads(op, r) })
	}
}

func (who caller) loads(op *scan.Op, r record) bool {
	now, err := op.Skill(r.Root, r.Entry, r.FileName)
	return err == nil && (who == byUser || !r.kept && !now.Head.DisableModelInvocation)
}

// isOpenVersion reports whether a folder that no root leads to counts as a skill that the caller could load. A
// collection may hold a version of one skill for each agent, and only one of them is linked.
//
// Invariant: that is so only within one pinned, installed collection, and only if neither version is closed to the caller.
func (c *Catalog) isOpenVersion(op *scan.Op, who caller, from record, folder string) bool {
	if from.pinnedIn == "" || !paths.Within(from.pinnedIn, folder) {
		return false
	}
	shelf, err := paths.Resolve(filepath.Join(c.plan.Home, ".agents", "collections"))
	if err != nil || paths.Parent(from.pinnedIn) != shelf {
		return false
	}
	entry, err := paths.Trace(folder)
	if err != nil {
		return false
	}
	version, err := op.Skill(from.Root, entry, gate.SkillFile)
	if err != nil || !version.Pinned || who == byModel && version.Head.DisableModelInvocation {
		return false
	}
	linked, err := c.find(cmp.Or(version.Head.Name, filepath.Base(folder)))
	return err == nil && linked.pinnedIn == from.pinnedIn && who.loads(op, linked)
}
