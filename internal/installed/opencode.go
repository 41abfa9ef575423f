package installed

import (
	"path/filepath"

	"github.com/beneath/beneath/internal/paths"
)

// openCode finds the roots that the user has added. Its plugins are code, and hold no skills.
func (r *reader) openCode() {
	name := func(path string) {
		if path = paths.ExpandHome(path, r.Home); !filepath.IsAbs(path) {
			path = paths.Join(r.Dir, path)
		}
		r.Named = append(r.Named, path)
	}
	if dir, _ := r.LookupEnv("OPENCODE_CONFIG_DIR"); dir != "" {
		name(filepath.Join(dir, "skill"))
		name(filepath.Join(dir, "skills"))
	}
	var added stringList
	for _, file := range []string{"config.json", "opencode.json", "opencode.jsonc"} {
		if settings, _ := ownJSON[struct{ Skills struct{ Paths stringList } }](r, filepath.Join(r.Own, file)); settings.Skills.Paths != nil {
			added = settings.Skills.Paths
		}
	}
	for _, path := range added {
		if path != "" {
			name(path)
		}
	}
}
