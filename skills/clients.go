package skills

import (
	"cmp"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/clients"
	"github.com/beneath/beneath/internal/config"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/installed"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/text"
)

// chooseClients returns the rows of the table that names picks, in the table's order.
func chooseClients(names []string) ([]clients.Client, error) {
	known := append(clients.Names(), clients.Every)
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("client %q: %w: it must be one of %s", text.Clip(name), fs.ErrInvalid, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(clients.All()), func(c clients.Client) bool {
		return !slices.Contains(names, c.Name) && !slices.Contains(names, clients.Every)
	}), nil
}

// A layout collects the roots of some clients.
type layout struct {
	*Options
	layers  config.Layers
	agent   string
	sources []Source
}

// folders returns the project's top and each folder below it, down to the working directory.
func (o *Options) folders() []string {
	return installed.Place{Project: o.project, Dir: o.dir}.Folders()
}

// arrange returns the roots of the clients, lowest precedence first. One client has its own
// order. Several need not agree, so the project's roots then come last, as by default.
func (l *layout) arrange(chosen []clients.Client) ([]Source, error) {
	for _, c := range chosen {
		if err := l.addClient(c); err != nil {
			return nil, err
		}
	}
	if len(chosen) > 1 {
		order := []Scope{ScopePlugin, ScopeUser, ScopeProject}
		slices.SortStableFunc(l.sources, func(a, b Source) int {
			return cmp.Or(slices.Index(order, a.Scope)-slices.Index(order, b.Scope), a.readers.level-b.readers.level)
		})
	}
	return l.sources, nil
}

func (l *layout) addClient(c clients.Client) error {
	own, moved, err := c.OwnFolder(l.layers)
	if err != nil {
		return err
	}
	// A variable may move a client's folder into the project, which then writes what is in it.
	_, inProject := gate.FenceOf(own, l.project, l.Home)
	captured := moved && inProject && c.Name != clients.Deepagents.Name
	by := reader{c.Search, new(installed.Setup)}
	if captured {
		l.clientNotes = append(l.clientNotes, diagnostic(CodeConfig, own, "",
			"%s leads into the project, so the skills here count as the project's, and the plugins and settings here are not read", c.HomeVar))
	} else {
		by.setup = installed.Read(c.Installed, installed.Place{Own: own, Home: l.Home, Project: l.project, Dir: l.dir, LookupEnv: l.layers.LookupEnv})
	}
	l.addPlugins(by)

	for i, root := range c.Roots {
		name := l.nameOf(root)
		by := reader{c.SearchOf(root), by.setup}
		switch {
		case root.In == clients.UserHome:
			l.addUserRoot(filepath.Join(l.Home, name), by)
		case root.In == clients.OwnHome && captured:
			l.addNamed(filepath.Join(own, name), by)
		case root.In == clients.OwnHome:
			l.addUserRoot(filepath.Join(own, name), by)
		case i == 0 || c.Roots[i-1].In != clients.Project:
			l.addProjectRoots(c, c.Roots[i:], by.setup)
		}
	}
	for _, dir := range by.setup.Named {
		l.addNamed(dir, by)
	}
	return nil
}

func (l *layout) addPlugins(by reader) {
	for _, p := range by.setup.Problems {
		l.clientNotes = append(l.clientNotes, diagnostic(CodeConfig, p.Path, "", "%v", &p))
	}
	for _, root := range by.setup.Plugins {
		src, by := Source{Dir: root.Dir, Fence: root.Fence, Namespace: root.Namespace, Scope: ScopePlugin, typed: root.InPlace}, by
		if root.InProject {
			src.Scope = ScopeProject
		}
		by.ByFolder = by.ByFolder && !root.Whole // that folder is named after a version
		src.onByProject = root.OnByProject
		if root.OffByProject {
			src.readers = &readers{clients: []reader{by}}
			l.offByProject = append(l.offByProject, src)
		} else {
			l.add(src, by, 0)
		}
	}
}

// everyPlugin returns the roots of each plugin that any client has installed, whether or not it is on.
func (o Options) everyPlugin() []Source {
	if o.layers == nil {
		return nil
	}
	l := layout{Options: &Options{Home: o.Home}, layers: *o.layers}
	for _, c := range clients.All() {
		own, moved, err := c.OwnFolder(l.layers)
		if _, inProject := gate.FenceOf(own, o.project, o.Home); err != nil || moved && inProject {
			continue
		}
		at := installed.Place{Own: own, Home: o.Home, Project: o.project, Dir: o.dir, LookupEnv: l.layers.LookupEnv, EveryPlugin: true}
		l.addPlugins(reader{c.Search, installed.Read(c.Installed, at)})
	}
	return append(l.sources, l.offByProject...)
}

func (l *layout) addUserRoot(dir string, by reader) {
	l.userRoots = append(l.userRoots, dir)
	l.add(Source{Dir: dir, Scope: ScopeUser}, by, 0)
}

// addNamed adds a root as --root would. One in the project is the project's.
func (l *layout) addNamed(dir string, by reader) {
	gated := *l.Options
	gated.GateProject = true
	l.add(gated.Root(dir), by, 0)
}

// addProjectRoots adds the first run of project roots, in each folder that the client searches.
func (l *layout) addProjectRoots(c clients.Client, roots []clients.Root, setup *installed.Setup) {
	folders := l.folders()
	for level, folder := range folders {
		if !c.Searches(level, len(folders)) {
			continue
		}
		for _, root := range roots {
			if root.In != clients.Project {
				break
			}
			src := Source{Dir: filepath.Join(folder, filepath.FromSlash(root.Dir)), Scope: ScopeProject, Fence: l.project}
			l.add(src, reader{c.SearchOf(root), setup}, level)
		}
	}
}

// keepDefaultsReachable lets links lead into the default roots, whichever clients are chosen.
// People keep a skill in .agents/skills, and link it into each agent's own root.
func (l *layout) keepDefaultsReachable() {
	bases := map[clients.Base]string{clients.OwnHome: string(l.layers.Profile), clients.UserHome: l.Home, clients.Project: l.project}
	for _, root := range clients.Deepagents.Roots {
		src := Source{Dir: filepath.Join(bases[root.In], l.nameOf(root)), unsearched: true}
		switch {
		case slices.ContainsFunc(l.sources, func(s Source) bool { return s.Dir == src.Dir }):
		case root.In != clients.Project:
			l.userRoots = append(l.userRoots, src.Dir)
			l.unsearched = append(l.unsearched, src)
		case l.project != "":
			src.Fence = l.project
			l.unsearched = append(l.unsearched, src)
		}
	}
}

func (l *layout) nameOf(root clients.Root) string {
	return filepath.FromSlash(strings.Replace(root.Dir, clients.Agent, l.agent, 1))
}

// add keeps one source for a root that several clients read.
func (l *layout) add(src Source, by reader, level int) {
	i := slices.IndexFunc(l.sources, func(s Source) bool {
		return s.Dir == src.Dir && s.Fence == src.Fence && s.Namespace == src.Namespace
	})
	if i < 0 {
		src.readers = &readers{level: level}
		i, l.sources = len(l.sources), append(l.sources, src)
	}
	l.sources[i].readers.clients = append(l.sources[i].readers.clients, by)
}

// passedOver reports the skills that an agent would find here, and the default roots do not.
func (l *layout) passedOver() (notes []Diagnostic) {
	const remedy = "%s, which only --client %s searches"
	seen := map[string]bool{}
	for _, src := range l.sources {
		resolved, _ := paths.Resolve(src.Dir)
		seen[resolved] = true
	}
	folders := l.folders()
	for level := 1; level < len(folders); level++ {
		users := map[string][]string{}
		for _, c := range clients.All() {
			for _, root := range c.Folders() {
				if c.Searches(level, len(folders)) {
					users[root] = append(users[root], c.Name)
				}
			}
		}
		for root, names := range users {
			dir := filepath.Join(folders[level], filepath.FromSlash(root))
			if route, err := paths.Trace(dir); err == nil && route.Kind.IsDir() && !seen[route.Real] {
				notes = append(notes, diagnostic(CodePassedOver, dir, "", remedy, "is a skills root below the project's top", strings.Join(names, " or ")))
			}
		}
	}
	if _, moved, err := clients.Claude.OwnFolder(l.layers); moved || err != nil {
		value, _ := l.layers.LookupEnv(clients.Claude.HomeVar)
		notes = append(notes, diagnostic(CodePassedOver, value, "", remedy, "is the folder that "+clients.Claude.HomeVar+" names", clients.Claude.Name))
	}
	return notes
}
