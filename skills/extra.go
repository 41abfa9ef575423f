package skills

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/beneath/beneath/internal/config"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/problem"
)

const extraKey = "extra_allowed_dirs"

// extraDirs takes the list, whole, from the first layer that has one. A layer
// that cannot be read may have had one, so it leaves none.
func extraDirs(layers config.Layers) ([]string, []Diagnostic) {
	var notes []Diagnostic
	source := layers.Managed
	listed, found, err := extraFromFile(source)
	if !found && err == nil {
		source = config.EnvExtraDirs
		list, set := layers.LookupEnv(source)
		if !set {
			var dotenv config.Dotenv
			if dotenv, err = config.ReadDotenv(layers.Profile.Env()); dotenv.Warning != "" {
				notes = append(notes, diagnostic(CodeConfig, layers.Profile.Env(), "", "%s", dotenv.Warning))
			}
			list = dotenv.Vars[source]
		}
		listed, found = filepath.SplitList(list), strings.TrimSpace(list) != ""
	}
	if !found && err == nil {
		source = layers.Profile.Config()
		listed, _, err = extraFromFile(source)
	}
	if err != nil {
		return nil, append(notes, diagnostic(CodeConfig, source, "", "%v; no extra directories are allowed", problem.Cause(source, err)))
	}
	var dirs []string
	for _, dir := range listed {
		switch dir = paths.ExpandHome(strings.TrimSpace(dir), layers.Home); {
		case filepath.IsAbs(dir):
			dirs = append(dirs, dir)
		case dir != "":
			notes = append(notes, relativeExtra(source, dir))
		}
	}
	return dirs, notes
}

func relativeExtra(source, dir string) Diagnostic {
	return diagnostic(CodeConfig, source, "", "the extra directory %q is relative; ignored", dir)
}

func extraFromFile(path string) (dirs []string, found bool, err error) {
	tables, err := config.ReadTOML(path)
	if err != nil {
		return nil, false, err
	}
	if where := config.Misplaced(tables, "skills", extraKey); where != "" {
		return nil, false, errors.New(where + " must be spelled " + extraKey + " and stand directly in [skills]")
	}
	section, isTable := tables["skills"].(map[string]any)
	if !isTable && tables["skills"] != nil {
		return nil, false, errors.New("skills is not a table")
	}
	errType := errors.New("skills." + extraKey + " is not a list of strings")
	switch value := section[extraKey].(type) {
	case nil:
		return nil, false, nil
	case []any:
		for _, item := range value {
			dir, ok := item.(string)
			if !ok {
				return nil, false, errType
			}
			dirs = append(dirs, dir)
		}
		return dirs, true, nil
	}
	return nil, false, errType
}
