package installed

import (
	"path/filepath"

	"github.com/beneath/beneath/internal/canon"
)

// openCode finds the roots that the user has added. Its plugins are code, and hold no skills.
func (r *reader) openCode() {
	name := func(path string) {
		if path = canon.ExpandHome(path, r.Home); !filepath.IsAbs(path) {
			path = canon.Join(r.Dir, path)
		}
		r.Named = append(r.Named, path)
	}
	if dir, _ := r.LookupEnv("OPENCODE_CONFIG_DIR"); dir != "" {
		name(filepath.Join(dir, "skill"))
		name(filepath.Join(dir, "skills"))
	}
	var added paths
	for _, file := range []string{"config.json", "opencode.json", "opencode.jsonc"} {
		if settings, _ := ownJSON[struct{ Skills struct{ Paths paths } }](r, filepath.Join(r.Own, file)); settings.Skills.Paths != nil {
			added = settings.Skills.Paths
		}
	}
	for _, path := range added {
		if path != "" {
			name(path)
		}
	}
}
