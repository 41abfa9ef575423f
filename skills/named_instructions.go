package skills

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/clients"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/installed"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
)

// These bound the names that one client's settings may give, and the files that patterns match in one call.
const (
	maxNames   = 100
	maxMatches = 1000
)

// namesOf returns the files that a client prefers and each of its fallbacks, and its patterns.
func (r *instructionReader) namesOf(c clients.Client, o Options) (tiers [][]installed.Name, patterns []installed.Name) {
	at := installed.Place{Home: o.Home, Project: o.project, Dir: o.dir, LookupEnv: o.layers.LookupEnv}
	own, moved, err := c.OwnFolder(*o.layers)
	if _, inProject := gate.FenceOf(own, o.project, o.Home); err == nil && (!moved || !inProject) {
		at.Own = own
	}
	found := installed.ReadInstructions(c.NamedInstructions, at)
	for _, p := range found.Problems {
		r.note(CodeConfig, p.Path, "%v", &p)
	}
	for _, usual := range c.InstructionTiers() {
		tiers = append(tiers, installed.Names("", usual))
	}
	first := r.usable(found.First)
	if found.Replaces && len(first) > 0 {
		tiers[0] = nil
	}
	tiers[0] = append(first, tiers[0]...)
	for _, name := range r.usable(found.Fallbacks) {
		tiers = append(tiers, []installed.Name{name})
	}
	return tiers, r.usable(found.Patterns)
}

// usable keeps the names that lie within a folder. A file of the project's counts as their importer, by its real path.
func (r *instructionReader) usable(names []installed.Name) (kept []installed.Name) {
	if len(names) > maxNames {
		r.note(CodeTooLarge, names[maxNames].By, "the settings name more than %d instruction files; the rest were not read", maxNames)
		names = names[:maxNames]
	}
	for _, name := range names {
		isWithin := filepath.IsLocal(name.Path) && !strings.HasPrefix(name.Path, "~") && !strings.Contains(name.Path, "://")
		switch {
		case name.By == "" && isWithin:
			kept = append(kept, name)
		case name.By == "": // the user's own, and no file of the project
		case !isWithin:
			r.note(CodeOutside, name.By, "names %q for instructions, which is not a path within the project", name.Path)
		default:
			if name.By = r.mayName(name.By); name.By != "" {
				kept = append(kept, name)
			}
		}
	}
	return kept
}

// matches returns the paths below dir that fit the parts of a pattern.
func (r *instructionReader) matches(dir string, parts []string, entered map[string]bool) (found []string) {
	if len(parts) == 0 {
		return []string{dir}
	}
	if !strings.ContainsAny(parts[0], "*?[") {
		return r.matches(filepath.Join(dir, parts[0]), parts[1:], entered)
	}
	names := r.list(dir, strings.Join(parts, "/"), entered)
	if parts[0] == "**" && len(parts) > 1 && len(names) > 0 {
		found = r.matches(dir, parts[1:], entered)
	}
	for _, name := range names {
		fits, _ := path.Match(parts[0], name) // a malformed pattern matches nothing
		switch at := filepath.Join(dir, name); {
		case !fits || len(found) > maxMatches:
		case parts[0] != "**" || len(parts) == 1:
			found = append(found, r.matches(at, parts[1:], entered)...)
		case name != "node_modules":
			found = append(found, r.matches(at, parts, entered)...)
		}
	}
	return found
}

// list returns the sorted names in a folder, unless links have led there before with the same rest of a pattern.
func (r *instructionReader) list(dir, rest string, entered map[string]bool) (names []string) {
	route, err := r.routeTo(dir)
	key := route.Real + "\x00" + rest
	if err == nil && !route.Kind.IsDir() || entered[key] || r.op.Err() != nil {
		return nil
	}
	if err == nil {
		entered[key] = true
		names, err = r.namesIn(route)
	}
	if e := r.root.Explain(route, err); e != nil {
		r.notes = append(r.notes, refused(e))
	}
	slices.Sort(names)
	return names
}

func (r *instructionReader) namesIn(route paths.Route) (names []string, _ error) {
	grant := r.op.Search
	if route.Real == r.root.Real { // which can be no root of skills. Each name still goes through the gate
		grant = r.op.Inspect
	}
	it, err := grant(r.root, route)
	if err != nil {
		return nil, err
	}
	entries, err := r.op.List(it)
	for _, e := range entries {
		if !spelling.IsGit(e.Name()) {
			names = append(names, e.Name())
		}
	}
	return names, err
}

// readMatches appends the files below a folder that a pattern matches.
func (r *instructionReader) readMatches(c clients.Client, folder string, pattern installed.Name, into *[]Instruction) {
	for _, match := range r.matches(folder, strings.Split(path.Clean(pattern.Path), "/"), map[string]bool{}) {
		if route, err := r.routeTo(match); paths.Absent(err) && !route.Dangling || err == nil && route.Kind.IsDir() {
			continue
		}
		if r.matched++; r.matched > maxMatches {
			r.note(CodeTooLarge, folder, "patterns match more than %d instruction files; the rest were not read", maxMatches)
			return
		}
		r.readOne(c, wanted{match, pattern.By}, into)
	}
}
