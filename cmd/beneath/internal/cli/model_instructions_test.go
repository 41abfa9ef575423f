//go:build !wasip1

package cli

import (
	"context"
	"os"
	"path"
	"slices"
	"testing"

	"github.com/beneath/beneath/cmd/beneath/internal/model"
	"github.com/beneath/beneath/cmd/beneath/internal/model/worlds"
	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/skills"
)

const instructionFile = "AGENTS.md"

// TestModelInstructions links a project's AGENTS.md to each entry of a world in turn.
func TestModelInstructions(t *testing.T) {
	needModelVolume(t)
	seen := sightings{}
	all := eachSeed(t, 100, func(t *testing.T, _ int, dice *worlds.Dice) {
		holdToModel(t, worlds.New(dice), seen, func(tr *trial) {
			for _, target := range tr.policy.Paths() {
				if tr.policy.Project != "" && tr.policy.Tree[target].Kind != model.Folder {
					tr.checkInstruction(target)
				}
			}
		})
	})
	if all {
		seen.require(t, []model.Why{model.InFence, model.InAllowlist, model.NotAllowed, model.Gated, model.Changed, model.InGit})
	}
}

// linkInstruction returns the policy once the file is a link to target.
func (tr *trial) linkInstruction(target string) *model.Policy {
	link := model.Change{Path: path.Join(tr.policy.Project, instructionFile), Node: model.Node{Kind: model.Symlink, Data: target}}
	fstest.Must(tr.t, os.RemoveAll(tr.onDisk(link.Path)))
	tr.make(link.Path, link.Node)
	return tr.policy.On(tr.policy.With(link))
}

func (tr *trial) readInstruction(ctx context.Context) (text string, notes []skills.Diagnostic) {
	files, notes, err := skills.Instructions(ctx, tr.opts)
	fstest.Must(tr.t, err)
	for _, f := range files {
		text += f.Text
	}
	return text, notes
}

func (tr *trial) checkInstruction(target string) {
	want, v := tr.linkInstruction(target).Instruction(instructionFile, tr.world.Gate)
	tr.seen[v.Why]++
	got, notes := tr.readInstruction(tr.t.Context())
	if got != want {
		tr.faultf("a link to %s gives %q, and the model %q (%s): %v", target, got, want, v.Why, notes)
	}
	if !v.OK() && !slices.ContainsFunc(notes, func(d skills.Diagnostic) bool { return path.Base(d.Path) == instructionFile }) {
		tr.faultf("a link to %s is refused in silence (%s)", target, v.Why)
	}
	for _, d := range notes {
		if d.Code == skills.CodeNeedsApproval && !slices.Contains(v.Approve, tr.inModel(d.Target)) {
			tr.faultf("a link to %s asks for approval of %s (%s)", target, d.Target, v.Why)
		}
	}
}

// The file, or the folder that holds it, becomes a link to the outside at each position in turn.
func TestInstructionsRaced(t *testing.T) {
	needModelVolume(t)
	for swapped, target := range map[string]string{"app/docs": "private", "app/docs/guide.md": "private/guide.md", "app/AGENTS.md": "private/guide.md"} {
		for position, reached := 0, true; reached; position++ {
			dir := fstest.Tree(t, "app/.git/", "app/docs/guide.md=own", "app/AGENTS.md -> docs/guide.md", "private/guide.md="+fstest.Secret)
			opts, err := skills.DefaultOptions(dir+"/app", skills.Host{Home: dir + "/home", ManagedConfig: dir + "/managed.toml", Clients: []string{"codex"}})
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
