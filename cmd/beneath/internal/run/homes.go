package run

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/mcpconfig"
)

// A script's home goes by this and its skill's real folder.
const skillPrefix = "skill\x00"

func serverName(source mcpconfig.Source, project, name string) string {
	return strings.Join([]string{"server", string(source), project, name}, "\x00")
}

// RetireServers gives a project's servers new homes, and drops their saved grants.
func RetireServers(profile state.Profile, project string, names []string) error {
	err := profile.RetireHomes(func(t state.Tenant) bool {
		return slices.ContainsFunc(names, func(name string) bool { return t.Name == serverName(mcpconfig.SourceProject, project, name) })
	})
	return errors.Join(err, dropSaved(profile, func(s Saved) bool {
		return s.Kind == KindServer && s.Source == string(mcpconfig.SourceProject) && s.Project == project && slices.Contains(names, s.Name)
	}))
}

// RetireSkills does the same for the skills in the canonical dirs, in every project.
func RetireSkills(profile state.Profile, dirs []string) error {
	isRetired := func(folder string) bool {
		return slices.ContainsFunc(dirs, func(dir string) bool { return paths.Within(dir, folder) })
	}
	err := profile.RetireHomes(func(t state.Tenant) bool {
		folder, isSkill := strings.CutPrefix(t.Name, skillPrefix)
		return isSkill && isRetired(folder)
	})
	return errors.Join(err, dropSaved(profile, func(s Saved) bool { return s.Kind == KindSkill && isRetired(s.Source) }))
}

func dropSaved(profile state.Profile, matches func(Saved) bool) error {
	if _, err := RevokeSaved(profile, matches); !errors.Is(err, errDamaged) { // which grants nothing
		return err
	}
	return nil
}

// UnusedHomes returns those that have been replaced or retired, or whose project or skill is gone.
func UnusedHomes(profile state.Profile) ([]string, error) {
	isGone := func(dir string) bool {
		_, err := os.Lstat(dir)
		return dir != "" && paths.Absent(err)
	}
	return profile.UnusedHomes(func(t state.Tenant) bool {
		folder, isSkill := strings.CutPrefix(t.Name, skillPrefix)
		return isGone(t.Project) || isSkill && isGone(folder)
	})
}
