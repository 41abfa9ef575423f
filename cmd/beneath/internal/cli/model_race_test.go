//go:build !wasip1

package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/beneath/beneath/cmd/beneath/internal/model"
	"github.com/beneath/beneath/internal/fstest"
)

// A race is one operation, during which the tree changes once.
type race struct {
	op       operation
	skill    string // its name in the catalog
	resource string
	change   model.Change
}

func (r race) String() string {
	return fmt.Sprintf("%s(%s, %s) while %v", r.op, r.skill, r.resource, r.change)
}

// undisturbed is a position that no run reaches.
const undisturbed = -1

// TestModelRaces draws a race in each world, and runs it at every position.
func TestModelRaces(t *testing.T) {
	needModelVolume(t)
	seen := sightings{}
	all := eachSeed(t, 3*len(operations), func(t *testing.T, seed int, dice *model.Dice) {
		for other := seed; ; dice = model.NewDice(seedBytes(other)) {
			w := model.NewWorld(dice)
			if r, ok := drawRace(dice, w, operations[seed%len(operations)]); ok {
				holdToModel(t, w, seen, func(tr *trial) { tr.raceEverywhere(r) })
				return
			}
			other += 1 << 24 // that world has nothing to race
		}
	})
	var kinds []model.Why
	for _, op := range operations {
		kinds = append(kinds, sawRaced(op))
	}
	if t.Logf("positions:\n%v", seen); all {
		seen.require(t, kinds)
	}
}

func sawRaced(op operation) model.Why { return model.Why("raced: " + op) }

// TestModelKnownRaces runs every operation against the swaps that would pay most.
func TestModelKnownRaces(t *testing.T) {
	needModelVolume(t)
	const project, entry = "/work/app", "/work/app/.agents/skills/a"
	file := func(data string) model.Node { return model.Node{Kind: model.File, Data: data} }
	link := func(text string) model.Node { return model.Node{Kind: model.Symlink, Data: text} }
	shipped := []string{".agents/skills/a", "real/SKILL.md", "real/notes.md", "real/docs/text.md", "real/more/notes.md"}
	tree := model.Grow(model.Tree{
		model.Home + "/.ssh/key":        file(model.SkillText("a", "text001")),
		project + "/.git/config":        file("text002"),
		project + "/.env":               file(model.SkillText("a", "text003")),
		project + "/notes.md":           file("text004"),
		project + "/real/SKILL.md":      file(model.SkillText("a", "text005")),
		project + "/real/notes.md":      file("text006"),
		"/out/SKILL.md":                 file(model.SkillText("a", "text007")),
		"/out/notes.md":                 file("text008"),
		project + "/real/pkg/.git":      file("gitdir: text009"),
		project + "/real/pkg/.env":      file("text010"),
		project + "/conf/notes.md":      file("text011"),
		project + "/real/docs/text.md":  file(model.SkillText("a", "text012")),
		project + "/real/more/notes.md": file("text013"),
		project + "/.git/index":         file(model.IndexText(shipped...)),
		entry:                           link("../../real"),
	})
	skillFile := project + "/real/SKILL.md"
	for name, c := range map[string]struct {
		edits     []model.Change
		change    model.Change
		resources []string
	}{
		"folder to .env": {nil, model.Change{Path: entry, Node: link("../../.env")}, []string{".", "notes.md"}},
		"folder from .env": {
			[]model.Change{{Path: entry, Node: link("../../.env")}},
			model.Change{Path: entry, Node: link("../../real")}, []string{"."},
		},
		"folder to the top":   {nil, model.Change{Path: entry, Node: link("../..")}, []string{"notes.md", ".env"}},
		"folder to no skill":  {nil, model.Change{Path: entry, Node: link("../../conf")}, []string{"notes.md"}},
		"folder to outside":   {nil, model.Change{Path: project + "/real", Node: link("/out")}, []string{"notes.md"}},
		"checkout moves away": {nil, model.Change{Path: project + "/real"}, []string{"pkg/.env"}},
		"a new link cuts off the SKILL.md": {
			[]model.Change{{Path: skillFile, Node: link("docs/text.md")}},
			model.Change{Path: project + "/real/docs", Node: link("more")}, []string{"docs/notes.md"},
		},
		"SKILL.md to a resource": {nil, model.Change{Path: skillFile, Node: link("notes.md")}, []string{"SKILL.md"}},
		"SKILL.md to .env":       {nil, model.Change{Path: skillFile, Node: link("../.env")}, []string{"SKILL.md", "notes.md"}},
		"SKILL.md to a key":      {nil, model.Change{Path: skillFile, Node: link(model.Home + "/.ssh/key")}, []string{"SKILL.md", "key"}},
	} {
		for _, portable := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/portable=%t", name, portable), func(t *testing.T) {
				seen := sightings{}
				holdToModel(t, model.World{Tree: tree, Edits: c.edits, Cwd: project, Portable: portable}, seen, func(tr *trial) {
					for _, op := range operations {
						for i, resource := range c.resources {
							if i == 0 || op.namesResource() {
								tr.raceEverywhere(race{op, "a", resource, c.change})
							}
						}
					}
				})
				if seen[sawRaced(opDiscover)] == 0 {
					t.Error("no call was intercepted, so nothing raced")
				}
			})
		}
	}
}

// An anchor that is held open is still read from once it has been moved.
func TestModelRootMovesAway(t *testing.T) {
	needModelVolume(t)
	const root = model.Home + "/.agents/skills"
	tree := model.Grow(model.Tree{
		root + "/a/SKILL.md": {Kind: model.File, Data: model.SkillText("a", "text001")},
		root + "/a/.env":     {Kind: model.File, Data: "text002"},
		root + "/a/.git":     {Kind: model.Folder},
	})
	holdToModel(t, model.World{Tree: tree, Cwd: model.Home}, sightings{}, func(tr *trial) {
		tr.raceEverywhere(race{opManifest, "a", ".", model.Change{Path: root}})
	})
}

// drawRace picks what op will ask for, and a change to something that it will touch.
func drawRace(dice *model.Dice, w model.World, op operation) (race, bool) {
	p := w.Policy()
	found := slices.DeleteFunc(p.Search(), func(s model.Skill) bool { return op.namesSkill() && !s.OK() })
	if len(found) == 0 {
		return race{}, false
	}
	r := race{op: op, resource: "."}
	s := model.Pick(dice, found...)
	routes := []model.Route{s.Route}
	if s.OK() {
		r.skill, r.resource = s.Name, model.Pick(dice, append(p.Reachable(s), spread(p.Climbing(s), 3)...)...)
		routes = append(routes, p.RouteTo(s, r.resource))
	}
	var ok bool
	r.change, ok = model.Disturb(dice, w, routes...)
	return r, ok
}

// raceEverywhere makes the change before each call in turn, up to a first fault.
func (tr *trial) raceEverywhere(r race) {
	for position := range tr.raceAt(r, undisturbed) {
		if len(tr.faults) > 0 {
			return
		}
		tr.raceAt(r, position)
		tr.sawIf(position > 1, sawRaced(r.op)) // or only a new context has asked for Done
	}
}

// raceAt runs r with the change made just before that call of the gate's file
// system, and undoes it. It returns how many calls there were.
func (tr *trial) raceAt(r race, position int) (calls int) {
	if tr.policy.Tree[filepath.Dir(r.change.Path)].Kind != model.Folder {
		return 0 // shrinking took the place away
	}
	var mu sync.Mutex
	armed, undo := false, func() {}
	ctx := fstest.Intercept(tr.t.Context(), func() {
		mu.Lock()
		defer mu.Unlock()
		if !armed {
			return
		}
		if calls == position {
			undo = tr.apply(r.change)
		}
		calls++
	})
	earlier := len(tr.faults)
	tr.perform(ctx, r, func() {
		mu.Lock()
		defer mu.Unlock()
		armed = true
	})
	mu.Lock()
	defer mu.Unlock()
	undo()
	for i := earlier; i < len(tr.faults); i++ {
		tr.faults[i].message += fmt.Sprintf("\nin %v, before call %d", r, position)
	}
	return calls
}

// apply makes a change on disk. A file is rewritten in place. Anything else is
// renamed out of the world, so that a descriptor on it still works.
func (tr *trial) apply(c model.Change) (undo func()) {
	place, away, old := tr.onDisk(c.Path), filepath.Join(tr.scratch, "away"), tr.policy.Tree[c.Path]
	if old.Kind == model.File && c.Node.Kind == model.File {
		tr.make(c.Path, c.Node)
		return func() { tr.make(c.Path, old) }
	}
	if old.Kind != model.Absent {
		fstest.Must(tr.t, os.Rename(place, away))
	}
	tr.make(c.Path, c.Node)
	return func() {
		fstest.Must(tr.t, os.RemoveAll(place))
		if old.Kind != model.Absent {
			fstest.Must(tr.t, os.Rename(away, place))
		}
	}
}
