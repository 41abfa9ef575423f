//go:build clients && linux

package realclients

import "slices"

// A gap is something that a client may do in spite of its recipe. docs/agents.md names each
// client's gaps.
type gap string

const (
	invokedSkill       gap = "sends a linked skill that the user invokes by name"
	projectSettings    gap = "obeys the project's settings in the folder where it starts"
	linkedInstructions gap = "sends a linked instruction file"
)

// expect fails the test unless g is open just if the recipe admits it. So a gap that a client's
// new version closes fails too, and the docs stay true.
func (w *world) expect(g gap, open bool) {
	w.t.Helper()
	switch admitted := slices.Contains(w.gaps, g); {
	case open && !admitted:
		w.t.Errorf("%s %s", w.name, g)
	case admitted && !open:
		w.t.Errorf("%s no longer %s: correct its recipe and the docs", w.name, g)
	case open:
		w.t.Logf("known gap: %s %s", w.name, g)
	}
}
