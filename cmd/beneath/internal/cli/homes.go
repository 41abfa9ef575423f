package cli

import (
	"slices"

	"github.com/beneath/beneath/cmd/beneath/internal/review"
	"github.com/beneath/beneath/cmd/beneath/internal/run"
	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/trust"
)

// What a program has left in its home would run under a later approval, so a revoke gives it a new one.

// retiringHomes calls revoke, and retires the homes of the skills whose approval that has removed.
func (a *app) retiringHomes(store *trust.Store, revoke func() error) error {
	before, _ := store.Dirs() // a store that cannot be read names none
	if err := revoke(); err != nil {
		return err
	}
	after, _ := store.Dirs()
	layers, err := a.layers()
	if err != nil {
		return err
	}
	revoked := slices.DeleteFunc(before, func(dir string) bool { return slices.Contains(after, dir) })
	for _, dir := range revoked {
		review.Forget(layers.Profile, dir)
	}
	return run.RetireSkills(layers.Profile, revoked)
}

func (a *app) retireServers(names []string) error {
	layers, err := a.layers()
	if err != nil {
		return err
	}
	project, err := checkout.Project(".", layers.Home)
	if err != nil {
		return err
	}
	return run.RetireServers(layers.Profile, project, names)
}
