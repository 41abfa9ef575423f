//go:build linux && (amd64 || arm64)

package sandbox

import (
	"fmt"
	"os"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
)

// surveyShared adds the files and folders that the host shares.
//
// Invariant: only a path that holds no link is granted, so none can be steered once the host has judged it.
// The project is left to its own survey, or to its clone.
func (u *usualGrants) surveyShared(shared []string, secrets, project *guard) error {
	rules, done := newIgnoreRules(u.checkouts, u.Home, u.LookupEnv), map[string]bool{}
	for _, path := range shared {
		if !paths.Rooted(path) || done[path] {
			continue
		}
		done[path] = true
		route, exists := u.follow(path)
		if !exists || len(route.Links) > 0 || u.inProject(route.Real) || spelling.ThroughGitOrEnv(route.Real) {
			continue
		}
		if u.private.met(identityOf(os.Lstat(route.Real)), route.Real) != "" {
			continue
		}
		if route.Kind.IsRegular() {
			u.trees = append(u.trees, tree{path: route.Real, guards: []*guard{u.private, secrets, project}})
			continue
		}
		in, err := rules.standingOf(route.Real)
		if err == nil {
			err = u.survey(&survey{granter: u.granter}, route.Real, in, secrets, project)
		}
		if err != nil && !passable(err) {
			return fmt.Errorf("cannot tell what is private in %q: %w", path, err)
		}
	}
	return nil
}
