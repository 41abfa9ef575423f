package clone

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/internal/text"
)

const recordVersion = 1

// A record is what beneath knows of a clone. It lies where no program can write.
type record struct {
	Version int    `json:"version"`
	Project string `json:"project"`
	Name    string `json:"name"`
	Phase   phase  `json:"phase"`

	From    snapshot `json:"from"`              // the user's state that the work starts from
	Tip     string   `json:"tip,omitempty"`     // the clone's HEAD, when it was last settled
	Shallow []string `json:"shallow,omitempty"` // the commits whose parents it lacks

	Repository string `json:"repository,omitempty"` // the Git folder that has its branches
	Branch     string `json:"branch,omitempty"`     // the user's, which has had its work last
	Delivered  string `json:"delivered,omitempty"`  // where beneath has left that
	IsUsers    bool   `json:"is_users,omitempty"`   // the user has put it there, so it moves no more
	BuildsOn   string `json:"builds_on,omitempty"`  // an earlier branch of work, which the user has changed or checked out
	Taken      string `json:"taken,omitempty"`      // the last commit that [Clone.Take] has taken in

	Picks    []string `json:"picks,omitempty"`     // the commits that it has last given git to pick
	PicksFor string   `json:"picks_for,omitempty"` // the work that those stand for
	SaidAt   string   `json:"said_at,omitempty"`   // with no picks, the user's commit at which they have said that they have it

	Earlier    []string          `json:"earlier,omitempty"`     // what Tip was before each rewriting of the work
	Former     map[string]string `json:"former,omitempty"`      // where the work has left each of its earlier branches
	IsReshaped bool              `json:"is_reshaped,omitempty"` // see [Clone.isReshaped]
	Conflicts  []string          `json:"conflicts,omitempty"`   // the files that Tip has with conflicts unresolved

	Left        Leftovers         `json:"left"`
	Submodules  map[string]string `json:"submodules,omitempty"`   // the commit that each was given, by path
	MountPoints []string          `json:"mount_points,omitempty"` // made for grants, and no work
	Granted     []string          `json:"granted,omitempty"`      // each that there has been, since the clone keeps old commits
	Findings    []string          `json:"findings"`               // of an audit of From; null until there is one
}

// A phase says what a clone may hold.
type phase string

const (
	empty   phase = "empty"
	filling phase = "filling" // part of Tip, and no work
	working phase = "working" // anything
	settled phase = "settled" // Tip, which the user's repository has, and the leftovers
)

// hasWork reports whether Tip is work that has come back on a branch.
func (r record) hasWork() bool { return r.Tip != "" && r.Tip == r.Delivered && r.Tip != r.From.Start }

// readRecord returns one with no version if there is none that can be used.
func readRecord(folder string) (r record, _ error) {
	file := filepath.Join(folder, recordFile)
	raw, err := state.Read(file)
	if err != nil {
		return r, err
	}
	err = json.Unmarshal(raw, &r)
	if r.Version > recordVersion {
		return r, fmt.Errorf("%s has version %d: %w", file, r.Version, state.ErrNewer)
	}
	commits := slices.Concat([]string{r.From.Base, r.From.Start, r.Tip, r.Delivered, r.SaidAt}, r.Shallow, r.Earlier)
	isOdd := slices.ContainsFunc(commits, func(id string) bool { return id != "" && !git.IsID(id) })
	if err != nil || isOdd || !slices.Contains([]phase{empty, filling, working, settled}, r.Phase) {
		return record{}, nil //nolint:nilerr // the caller then assumes the worst
	}
	return r, nil
}

// load takes a clone without a record to hold work.
func (c *Clone) load() error {
	stored, err := readRecord(c.folder)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(c.Path)
	isGone := os.IsNotExist(err)
	switch {
	case stored.Version != 0 && !isGone:
		stored.Project, stored.Name = c.Project, c.Name
		c.record = stored
		return nil
	case isGone, err == nil && len(entries) == 0:
		return c.save(empty)
	}
	return c.save(working)
}

func (c *Clone) save(p phase) error {
	c.Version, c.Phase = recordVersion, p
	return state.Update(filepath.Join(c.folder, recordFile), true, func([]byte, error) ([]byte, error) { return text.JSON(c.record) })
}

// Baseline returns what [Clone.SetBaseline] was given for the state that the work starts from, or nil.
func (c *Clone) Baseline() []string { return c.Findings }

// SetBaseline records the findings of an audit of the clone, unless there are some for this start.
// They are saved by [Clone.Begin].
func (c *Clone) SetBaseline(findings []string) {
	if c.Findings == nil {
		c.Findings = append([]string{}, findings...)
	}
}

// Begin records that a program is about to work in the clone.
func (c *Clone) Begin() error {
	if c.IsUnsettled() { // so that a program can make room on a full disk
		return nil
	}
	return c.save(working)
}
