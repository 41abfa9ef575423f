package skills

import (
	"cmp"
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
	maxNames     = 100
	maxLength    = 1024
	maxWildcards = 8
	maxMatches   = 1000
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
		case len(name.Path) > maxLength || strings.Count(name.Path, "*") > maxWildcards || strings.Contains(name.Path, "{"):
			r.note(CodeConfig, cmp.Or(name.By, r.root.Real), "the instructions %q were not read: a pattern may have %d bytes, %d stars and no braces", name.Path, maxLength, maxWildcards)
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

// matches calls visit with each path below dir that fits the parts of a pattern. It need not exist.
func (r *instructionReader) matches(dir string, parts []string, entered map[string]bool, visit func(string)) {
	if len(parts) == 0 {
		visit(dir)
		return
	}
	if !hasWildcard(parts[0]) {
		r.matches(filepath.Join(dir, parts[0]), parts[1:], entered, visit)
		return
	}
	names := r.list(dir, strings.Join(parts, "/"), entered)
	isDeep := parts[0] == "**" && len(parts) > 1
	if isDeep && len(names) > 0 {
		r.matches(dir, parts[1:], entered, visit)
	}
	for _, name := range names {
		fits, _ := path.Match(parts[0], name) // a malformed pattern matches nothing
		switch at := filepath.Join(dir, name); {
		case !fits || r.matched > maxMatches:
		case !isDeep:
			r.matches(at, parts[1:], entered, visit)
		case name != "node_modules":
			r.matches(at, parts, entered, visit)
		}
	}
}

func hasWildcard(pattern string) bool { return strings.ContainsAny(pattern, "*?[") }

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
	unshipped := 0
	r.matches(folder, strings.Split(path.Clean(pattern.Path), "/"), map[string]bool{}, func(match string) {
		file := wanted{match, pattern.By}
		route, err := r.routeTo(match)
		switch {
		case paths.Absent(err) && !route.Dangling, err == nil && route.Kind.IsDir():
		case err == nil && hasWildcard(pattern.Path) && pattern.By != "" && r.op.Fetches(r.root, route, pattern.By):
			unshipped++
		case r.matched >= maxMatches:
			r.matched++
			r.note(CodeTooLarge, folder, "patterns match more than %d instruction files; the rest were not read", maxMatches)
		default:
			r.matched++
			r.readOne(c, file, into)
		}
	})
	if unshipped > 0 {
		r.note(CodeOutside, pattern.By, "its pattern %q matches files that Git does not track, which were not read", pattern.Path)
	}
}
