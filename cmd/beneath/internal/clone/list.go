package clone

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/lazy"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/securefs"
)

// An Info describes a clone, as it was when its last run ended.
type Info struct {
	ID      string    `json:"id"`
	Project string    `json:"project"` // "" if its record cannot be read
	Name    string    `json:"name"`
	Path    string    `json:"path"`
	Branch  string    `json:"branch"` // on which its work has come back, or ""
	Left    Leftovers `json:"left"`

	InUse     bool `json:"in_use"`
	Unsettled bool `json:"unsettled"` // it may hold commits or edits that the project lacks
	SetAside  bool `json:"set_aside"` // files lie beside it that were once in the way
}

// HoldsMore reports whether removing the clone may lose something.
func (i Info) HoldsMore() bool { return i.Unsettled || i.SetAside || !i.Left.IsEmpty() }

var validID = lazy.Regexp(`^[0-9a-f]{12}$`)

// List returns the clones of every project.
func List(ctx context.Context, profile state.Profile) (all []Info, _ error) {
	entries, err := os.ReadDir(profile.Clones())
	if paths.Absent(err) {
		return nil, nil
	}
	for _, e := range entries {
		if !e.IsDir() || !validID().MatchString(e.Name()) {
			continue
		}
		folder := filepath.Join(profile.Clones(), e.Name())
		info := describe(ctx, folder)
		if release, err := hold(folder); err == nil {
			release()
		} else {
			info.InUse = errors.Is(err, ErrInUse)
		}
		all = append(all, info)
	}
	slices.SortFunc(all, func(a, b Info) int {
		return cmp.Or(strings.Compare(a.Project, b.Project), strings.Compare(a.Name, b.Name))
	})
	return all, err
}

func describe(ctx context.Context, folder string) Info {
	r, err := readRecord(folder)
	info := Info{ID: filepath.Base(folder), Project: r.Project, Name: r.Name, Path: filepath.Join(folder, workFolder), Left: r.Left}
	info.Unsettled = err != nil || r.Version == 0 || r.Phase == working
	_, err = os.Lstat(filepath.Join(folder, asideFolder))
	info.SetAside = err == nil
	if r.hasWork() {
		// The project may have gone, or the branch.
		user := &repository{Runner: userGit(r.Project)}
		holders, _ := user.branches(ctx, "--contains", r.Tip, "refs/heads/")
		if len(holders) > 0 {
			info.Branch = holders[max(0, slices.IndexFunc(holders, func(b branch) bool { return b.name == r.Branch }))].name
		}
		info.Unsettled = info.Unsettled || len(holders) == 0 && !r.isTakenAsChanged(ctx, user)
	}
	return info
}

// isTakenAsChanged reports whether the user has taken the work in from its branch, after they had rewritten that.
func (r record) isTakenAsChanged(ctx context.Context, user *repository) bool {
	work, _ := user.stands(ctx, r.Branch) // then it has gone
	return r.Taken == r.Tip && work != ""
}

// Exists reports whether there is a clone with that ID.
func Exists(profile state.Profile, id string) bool {
	_, err := os.Lstat(filepath.Join(profile.Clones(), id))
	return validID().MatchString(id) && err == nil
}

// discardedPrefix marks a clone that is being removed, and must not be used again.
const discardedPrefix = "discarded-"

// Discard removes a clone that [Exists], if confirm returns nil. No run can start in it meanwhile.
func Discard(ctx context.Context, profile state.Profile, id string, confirm func(Info) error) error {
	clones, err := paths.Resolve(profile.Clones())
	if err != nil {
		return err
	}
	release, err := hold(filepath.Join(clones, id))
	if err != nil {
		return fmt.Errorf("the clone %w", err)
	}
	defer release()
	if err := confirm(describe(ctx, filepath.Join(clones, id))); err != nil {
		return err
	}
	root, err := securefs.OpenRoot(clones, securefs.NoSymlinks())
	if err != nil {
		return err
	}
	defer root.Close()
	own := discardedPrefix + rand.Text()
	if err := root.Rename(id, own); err != nil {
		return err
	}
	entries, _ := root.ReadDir(".") // the next removal tries again
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), discardedPrefix) && e.Name() != own {
			_ = root.ForceRemoveAll(e.Name())
		}
	}
	return root.ForceRemoveAll(own)
}
