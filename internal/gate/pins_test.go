package gate

import (
	"path/filepath"
	"testing"

	"github.com/beneath/beneath/internal/canon"
	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/trust"
)

func TestPinnedAs(t *testing.T) {
	dir := fstest.Tree(t, "pin/v1/f=", "pin/v1/deep/", "pin/a -> v1", "pin/b -> v1", "pin/new -> v1", "pin/newer -> v1", "pin/out -> ../other",
		"pin/deep -> v1/deep", "climbs -> pin/deep/..", "climbs-too -> pin/deep/../../v1", "plain -> pin/v1", "other/", "parent -> other")
	p := &policy{Approvals: new(Approvals)}
	p.pins.byDir = map[string][]trust.Entry{}
	for _, name := range []string{"pin", "parent/pin"} {
		pinned := filepath.Join(dir, name)
		p.pins.byDir[pinned] = []trust.Entry{{Dir: pinned, Pin: &trust.Manifest{Files: []trust.File{{Path: "a/f"}, {Path: "b/f"}, {Path: "v1/f"}}}}}
		p.pins.index.Add(pinned)
	}
	// The routes of a row are alike to the pins, and differ from those of every other row.
	rows := map[string]int{}
	for i, row := range [][]string{
		{"pin/v1", "plain", "other", "pin/v1/deep"}, {"pin/a"}, {"pin/b"}, {"pin/new", "pin/newer", "pin/out"}, {"climbs", "climbs-too"}, {"parent"},
	} {
		for j, path := range row {
			route, err := canon.Trace(filepath.Join(dir, path))
			fstest.Must(t, err)
			names := (&Root{policy: p}).PinnedAs(route)
			if first, seen := rows[names]; seen != (j > 0) || seen && first != i {
				t.Errorf("%s is pinned as %q, among %v", path, names, rows)
			}
			rows[names] = i
		}
	}
}
