package gate

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/trust"
)

// The model's tests say what is granted. These hold the corners that its worlds
// seldom reach, and the kind of each refusal.
func TestDecide(t *testing.T) {
	dir := fstest.Tree(t, "app/.git/", "app/notes=", "app/sub/f=", "app/out -> ../ok/f", "app/skills/l -> ../../ok/f", "ok/f=",
		"new/README.md=", "new/SKILL.md -> README.md", "new/b/SKILL.md=", "new/pipe/SKILL.md|", "new/link/SKILL.md -> ../README.md",
		"pin/f=", "pin/d=", "pin/added/", "pin/out -> ../new/README.md", "PIN/f -> ../pin/f", "damaged/")
	abs := func(rel string) string {
		if rel == "" {
			return ""
		}
		return filepath.Join(dir, rel)
	}
	p := &policy{Approvals: &Approvals{Dirs: []string{abs("damaged"), abs("ok"), abs("pin")}}}
	p.addTop(abs("app"), false)
	p.pins.byDir = map[string][]trust.Entry{
		abs("pin"):     {{Dir: abs("pin"), Pin: &trust.Manifest{Files: []trust.File{{Path: "d/f"}, {Path: "f"}}}}},
		abs("damaged"): {{Dir: abs("damaged"), Pin: new(trust.Manifest), PinErr: errors.New("its pin is damaged")}},
	}
	for pinned := range p.pins.byDir {
		p.pins.index.Add(pinned)
	}
	user, fenced := userRule{}, fencedRule{fence: abs("app"), roots: map[string]bool{abs("app/skills"): true}}
	gated := gatedRule{fenced}
	for name, c := range map[string]struct {
		rule               rule
		purpose            purpose
		path               string
		folder, realFolder string
		want               problem.Code
	}{
		"a SKILL.md that links within its folder": {user, readSkill, "new/SKILL.md", "new", "", problem.NeedsApproval},
		"a SKILL.md that links to another file":   {user, readSkill, "new/link/SKILL.md", "new/link", "", problem.Outside},
		"a SKILL.md as a resource":                {user, readFile, "new/b/SKILL.md", "ok", "ok", problem.Outside},
		"a FIFO is not worth approving":           {user, readSkill, "new/pipe/SKILL.md", "new/pipe", "", problem.NotRegular},

		"a file of a top that is one skill":    {fenced, readFile, "app/notes", "app", "app", problem.NeedsApproval},
		"that top itself":                      {fenced, listFolder, "app", "app", "app", problem.NeedsApproval},
		"a link out of that top":               {fenced, readFile, "app/out", "app", "app", problem.Outside},
		"a top whose SKILL.md lies elsewhere":  {fenced, readFile, "app/notes", "app", "app/sub", problem.Outside},
		"a top beneath the skill's folder":     {fenced, readFile, "app/notes", ".", ".", problem.Outside},
		"the folder of a linked SKILL.md":      {fenced, listFolder, "app/sub", "app/sub", "ok", ""},
		"a file beside a linked SKILL.md":      {fenced, readFile, "app/sub/f", "app/sub", "ok", problem.Outside},
		"a gated link to an approved resource": {gated, readFile, "app/skills/l", "app/skills", "ok", ""},
		"a gated resource is never offered":    {gated, readFile, "app/sub/f", "app/sub", "app/sub", problem.Outside},

		"a link out of a pin and the allowlist": {user, readFile, "pin/out", "pin", "pin", problem.Outside},
		"a pinned file by another spelling":     {user, readFile, "PIN/f", "pin", "pin", ""},
		"a file in place of a pinned folder":    {user, readFile, "pin/d", "pin", "pin", problem.Changed},
		"a new folder is walked":                {user, listFolder, "pin/added", "pin", "pin", ""},
		"a pin that cannot be read":             {user, listFolder, "damaged", "damaged", "damaged", problem.Changed},
	} {
		route, err := paths.Trace(abs(c.path))
		fstest.Must(t, err)
		root := &Root{policy: p, rule: c.rule}
		_, refused := root.decide(request{Route: route, purpose: c.purpose, folder: abs(c.folder), realFolder: abs(c.realFolder)})
		if c.want == "" && refused != nil || c.want != "" && !refused.Has(c.want) {
			t.Errorf("%s: got %+v, want %q", name, refused, c.want)
		}
	}
}

func TestWhatIsNeverOffered(t *testing.T) {
	top := filepath.VolumeName(t.TempDir()) + string(filepath.Separator)
	p := new(policy) // home is unknown
	for dir, want := range map[string]problem.Code{top: problem.Outside, top + "\xff": problem.Outside, top + "a": problem.NeedsApproval} {
		if got := p.offer(request{purpose: readSkill}, dir); got.Code != want {
			t.Errorf("%q: got %s, want %s", dir, got.Code, want)
		}
	}
}

func TestGatedRootMarksEveryRefusal(t *testing.T) {
	root := &Root{policy: new(policy), rule: gatedRule{}}
	if e := root.Explain(paths.Route{Real: t.TempDir()}, fs.ErrPermission); !e.Gated {
		t.Errorf("got %+v", e)
	}
}

func TestNoPinCostsNothing(t *testing.T) {
	r := request{Route: paths.Route{Real: strings.Repeat("/A", 10)}, purpose: readFile}
	if n := testing.AllocsPerRun(10, func() { _, _ = new(pins).claims(r) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
