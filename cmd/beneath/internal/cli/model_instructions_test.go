//go:build !wasip1

package cli

import (
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/beneath/beneath/cmd/beneath/internal/model"
	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/skills"
)

const instructionFile = "CLAUDE.md"

const sawImport model.Why = "instructions: an import is read"

// TestModelInstructions has a project's instruction file link to each entry of a world in turn, and import it.
func TestModelInstructions(t *testing.T) {
	needModelVolume(t)
	seen := sightings{}
	all := eachSeed(t, 60, func(t *testing.T, seed int, dice *model.Dice) {
		w := model.NewWorld(dice)
		holdToModel(t, w.WithFileInProject(instructionFile, seed%2 == 0), seen, (*trial).checkInstructions)
	})
	if t.Logf("cases:\n%v", seen); all {
		seen.require(t, model.NamedFileSides)
		seen.require(t, []model.Why{model.InGit, model.InEnv, model.Gated, model.Approved, model.Changed, sawImport})
	}
}

func (tr *trial) checkInstructions() {
	project := tr.policy.Project
	for _, target := range tr.policy.Paths() {
		if project == "" || tr.policy.Tree[target].Kind == model.Folder || path.Base(target) == instructionFile {
			continue
		}
		tr.checkInstruction(model.Node{Kind: model.Symlink, Data: target}, "")
		if name, ok := strings.CutPrefix(target, project+"/"); ok {
			tr.checkInstruction(model.Node{Kind: model.File, Data: "@" + name}, name)
		}
	}
}

// checkInstruction compares what is read once the file is node, which may import a name.
func (tr *trial) checkInstruction(node model.Node, imported string) {
	c := model.Change{Path: path.Join(tr.policy.Project, instructionFile), Node: node}
	fstest.Must(tr.t, os.RemoveAll(tr.onDisk(c.Path)))
	tr.make(c.Path, c.Node)
	p := tr.policy.On(tr.policy.With(c))
	want, v := p.Instruction(instructionFile, "")
	visible := strings.NewReplacer("\u00ad", "") // the worlds' one hidden character, which is dropped before imports are read
	want, imported = visible.Replace(want), visible.Replace(imported)
	if v.OK() && imported != "" {
		tr.saw(v)
		var more string
		more, v = p.Instruction(imported, c.Path)
		want += more
		tr.sawIf(v.OK(), sawImport)
	}
	tr.saw(v)

	files, notes, err := skills.Instructions(tr.t.Context(), tr.opts)
	fstest.Must(tr.t, err)
	var got string
	for _, f := range files {
		got += f.Text
	}
	if got != want {
		tr.faultf("%v gives %q, and the model %q (%s %s): %v", c, got, want, v.Why, v.Passed, notes)
	}
	explains := func(d skills.Diagnostic) bool { return tr.explains(d, v) }
	if !v.OK() && v.Why != model.Missing && !slices.ContainsFunc(notes, explains) {
		tr.faultf("%v has no diagnostic %s %s (%s): %+v", c, codeFor(v), v.Approve, v.Why, notes)
	}
}

// The file, or the folder that holds it, becomes a link to the outside at each position in turn.
func TestInstructionsRaced(t *testing.T) {
	needModelVolume(t)
	for swapped, target := range map[string]string{
		"app/docs": "private", "app/docs/guide.md": "private/guide.md", "app/AGENTS.md": "private/guide.md",
	} {
		for position, reached := 0, true; reached; position++ {
			dir := fstest.Tree(t, "app/.git/", "app/docs/guide.md=own", "app/AGENTS.md -> docs/guide.md",
				"private/guide.md="+fstest.Secret)
			host := skills.Host{Home: dir + "/home", ManagedConfig: dir + "/managed.toml", Clients: []string{"codex"}}
			opts, err := skills.DefaultOptions(dir+"/app", host)
			fstest.Must(t, err)
			calls := 0
			files, _, err := skills.Instructions(fstest.Intercept(t.Context(), func() {
				if calls++; calls == position+1 {
					fstest.Must(t, os.Rename(dir+"/"+swapped, dir+"/gone"))
					fstest.Build(t, dir, swapped+" -> $DIR/"+target)
					fstest.Reaches(t, dir+"/app/AGENTS.md")
				}
			}), opts)
			reached = calls > position
			if err != nil || len(files) > 0 && files[0].Text != "own" || !reached && (len(files) != 1 || position == 0) {
				t.Fatalf("%s swapped at %d: %v, %v", swapped, position, files, err)
			}
		}
	}
}
