package mcpconfig

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/mcpjson"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/securefs"
	"github.com/beneath/beneath/trust"
)

// This file says which parts of a project a pin holds. The choice is made again at each check, so
// whatever appears in one of these places is a change.

// A command is a project's stdio server, expanded and anchored.
type command struct {
	mcpjson.Definition
	envValues []string
	packages  []npmPackage
}

func (p *Policy) commandOf(s Server) (command, error) {
	if s.Transport != mcpjson.Stdio {
		return command{}, errors.New("it runs no code here")
	}
	d := s.definition()
	envValues := d.EnvValues(p.variables(s))
	d.Env = nil // a token that is not set here changes no code
	expanded, err := p.expand(d, s)
	if err != nil {
		return command{}, err
	}
	d, err = mcpjson.ParseDefinition(s.Name, expanded).Anchored(s.place())
	return command{d, envValues, npmPackages(d)}, err
}

// withCode sets a server's Pin and PinScope to its code as it is now. chosen are the user's paths, if any.
func (p *Policy) withCode(s Server, chosen []string) (Server, error) {
	s.Pin, s.PinScope = nil, PinScope{Paths: chosen}
	cmd, err := p.commandOf(s)
	if err != nil {
		return s, err
	}
	now, err := hashCode(s.Project, p.layers.Home, func(c *code) {
		ch := choice{code: c, command: cmd}
		ch.addLauncherFiles()
		if len(chosen) > 0 {
			ch.addChosen(chosen)
		} else {
			ch.addNamed()
		}
		s.PinScope.Summary = ch.summary()
	})
	if errors.Is(err, securefs.ErrTooLarge) {
		err = fmt.Errorf("%w; to pin less, name the server's code with --pin-path", err)
	}
	if err == nil {
		s.Pin = &now
	}
	return s, err
}

// changesByFile compares a pin that goes file by file. Beside its own files it looks only for what
// would have been pinned had it been there: the program, a package, or a file of this line's launchers.
func (p *Policy) changesByFile(s Server, stored trust.Manifest) ([]trust.Change, error) {
	cmd, err := p.commandOf(s)
	if err != nil {
		return nil, err
	}
	launchers := launchersIn(cmd.Definition)
	var names []string
	for _, row := range launcherFiles {
		if steersAny(row.steers, launchers) {
			names = append(names, strings.Fields(row.names)...)
		}
	}
	if steersAny(npmFamily, launchers) {
		names = append(names, binFolder)
	}
	for _, pkg := range cmd.packages {
		if !pkg.isGuess {
			names = append(names, pkg.folder)
		}
	}
	now, err := hashCode(s.Project, p.layers.Home, func(c *code) {
		for _, pinned := range stored.Files {
			c.addStored(pinned)
		}
		for _, dir := range c.upward(filepath.Clean(cmd.Cwd)) {
			for _, name := range names {
				c.addIfNew(paths.Join(dir, filepath.FromSlash(name)))
			}
		}
		if program, isFile := c.program(cmd); isFile {
			c.addIfNew(program)
		}
	})
	if err != nil {
		return nil, err
	}
	return stored.Diff(now), nil
}

// upward returns dir and the folders above it, as far as they lie in the project, and in any case the top.
func (c *code) upward(dir string) (dirs []string) {
	for ; dir != c.top && paths.Within(c.top, dir); dir = paths.Parent(dir) {
		dirs = append(dirs, dir)
	}
	return append(dirs, c.top)
}

// program returns the real path of the program's own file, and whether that is a file of the project.
func (c *code) program(cmd command) (path string, isFile bool) {
	if cmd.ProgramPath() == "" {
		return "", false
	}
	route, exists := c.trace(cmd.ProgramPath())
	return route.Real, exists && route.Kind.IsRegular() && c.name(route.Real) != ""
}

// binFolder comes first on the PATH of what a package runner starts.
const binFolder = "node_modules/.bin"

// An npmPackage is one that a runner takes from the project, if it is there.
type npmPackage struct {
	runner, name, folder string
	isGuess              bool
}

func npmPackages(d mcpjson.Definition) (found []npmPackage) {
	packages := mcpjson.Packages(d.Line())
	named := len(packages)
	if i := slices.IndexFunc(packages, func(pkg mcpjson.Package) bool { return pkg.Npm }); i >= 0 && !d.IsPlain() {
		for _, word := range mcpjson.Words(d.Args...) { // any of them may be the package
			packages = append(packages, mcpjson.Package{Spec: word, Runner: packages[i].Runner, Npm: true})
		}
	}
	for i, pkg := range packages {
		pkg.Spec = strings.Trim(pkg.Spec, `"';)`) // as in a shell's script
		if scope, name := pkg.NpmName(); name != "" {
			found = append(found, npmPackage{pkg.Runner, name, filepath.Join("node_modules", scope, name), i >= named})
		}
	}
	return found
}

// A choice adds the parts of a project that one command runs.
type choice struct {
	*code
	command
	held []string // for people: a folder's name ends in "/"
}

// searched returns the real folders in which a launcher looks for its files and packages.
func (ch *choice) searched() []string {
	cwd, _ := ch.follow(ch.Cwd)
	return ch.upward(cwd.Real)
}

func (ch *choice) addLauncherFiles() {
	for _, dir := range ch.searched() {
		for _, row := range launcherFiles {
			for name := range strings.FieldsSeq(row.names) {
				ch.add(paths.Join(dir, filepath.FromSlash(name)))
			}
		}
	}
}

func (ch *choice) addChosen(names []string) {
	for _, name := range names {
		path := paths.Join(ch.top, filepath.FromSlash(name))
		ch.add(path)
		if route, exists := ch.trace(path); exists && route.Kind.IsDir() {
			name += "/"
		}
		ch.held = append(ch.held, name)
	}
}

// addNamed adds what the definition names. Unless that is known to hold the program, it adds the top.
func (ch *choice) addNamed() {
	words := mcpjson.Words(slices.Concat(ch.Line(), ch.envValues)...)
	for _, word := range words {
		path := filepath.FromSlash(word)
		if !paths.Rooted(path) {
			path = ch.Cwd + string(filepath.Separator) + path
		}
		ch.addWord(path)
		for _, ending := range mcpjson.ImpliedEndings(word) {
			ch.addWord(path + ending)
		}
		if route, exists := ch.trace(path); exists && route.Kind.IsDir() && ch.name(route.Real) != "" {
			ch.addPackages(route.Real) // as after "npx --prefix"
		}
	}
	if cwd, _ := ch.trace(ch.Cwd); cwd.Real != ch.top {
		ch.addWord(ch.Cwd)
	}
	for _, dir := range ch.searched() {
		ch.addPackages(dir)
		ch.addCommitted(dir)
	}
	isOwn := ch.addProgram()
	identified := isOwn || len(ch.packages) > 0 && ch.IsPlain()
	if !identified || ch.namesAnotherLauncher() {
		ch.addWhole(ch.top)
	}
}

// addWord adds what a path names, with the folder that holds it. For a link that is both folders.
func (ch *choice) addWord(path string) {
	route, exists := ch.trace(path)
	stops := append(ch.linksOf(route), route.Real)
	if !exists || isPrivate(ch.name(stops[0])) {
		return
	}
	if route.Kind.IsDir() {
		ch.addWhole(path)
		return
	}
	ch.add(path)
	for _, l := range route.Links {
		if route.IsWhole(l) {
			ch.addWhole(paths.Parent(l.At))
		}
	}
	ch.addWhole(paths.Parent(route.Real))
}

func (ch *choice) addWhole(dir string) {
	ch.add(dir)
	if route, exists := ch.trace(dir); exists && ch.name(route.Real) != "" {
		ch.held = append(ch.held, ch.name(route.Real)+"/")
	}
}

// addProgram adds the folder of the program's own file, even if the launcher must guess its ending.
// It reports whether that file is the project's own code. One that a tool has installed only starts that.
func (ch *choice) addProgram() (isOwn bool) {
	if ch.ProgramPath() == "" {
		return false
	}
	path, isFile := ch.program(ch.command)
	if isFile && isPrivate(ch.name(path)) {
		ch.fail(ch.Program(), errPrivate)
	}
	if _, exists := ch.trace(ch.ProgramPath()); !exists {
		ch.addWhole(filepath.Dir(ch.ProgramPath()))
	}
	return isFile && !isGenerated(ch.name(path))
}

// addPackages adds the packages in dir that the line runs, by their own names or by a program's.
func (ch *choice) addPackages(dir string) {
	bin := paths.Join(dir, filepath.FromSlash(binFolder))
	for _, pkg := range ch.packages {
		ch.add(bin)
		ch.addWhole(paths.Join(dir, pkg.folder))
		if dir == ch.top && !pkg.isGuess {
			ch.held = append(ch.held, filepath.ToSlash(pkg.folder)+"/") // its absence is pinned too
		}
		if program, exists := ch.trace(paths.Join(bin, pkg.name)); exists {
			ch.addWhole(ch.packageOf(program.Real))
		}
	}
}

// packageOf returns the nearest folder above a file that has a package.json, or else the top.
func (ch *choice) packageOf(file string) string {
	for _, dir := range ch.upward(paths.Parent(file)) {
		if _, exists := ch.trace(paths.Join(dir, "package.json")); exists || ch.name(dir) == binFolder {
			return dir
		}
	}
	return ch.top
}

// addCommitted adds what a commit has put among the installed packages of dir, which any program imports.
func (ch *choice) addCommitted(dir string) {
	for _, name := range generated {
		path := paths.Join(dir, name)
		if _, exists := ch.trace(path); !exists || ch.checkouts.Top(dir) == "" || ch.isUntracked(path) {
			continue
		}
		route, inside := ch.follow(path)
		if inside && route.Kind.IsDir() && !isPrivate(ch.name(route.Real)) {
			ch.addFolder(folderWalk{route.Real, true})
		}
	}
}

// namesAnotherLauncher reports whether the line may start more than its program, as in "./wrap python -m srv".
func (ch *choice) namesAnotherLauncher() bool {
	explained, _ := ch.Launchers()
	for _, pkg := range ch.packages {
		explained = append(explained, pkg.runner)
	}
	return slices.ContainsFunc(launchersIn(ch.Definition), func(name string) bool { return !slices.Contains(explained, name) })
}

// summary names the outermost of the places that are held.
func (ch *choice) summary() string {
	const maxShown = 3
	var places []string
	last := ""
	for _, name := range slices.Compact(slices.Sorted(slices.Values(ch.held))) {
		switch {
		case name == "./" && ch.checkouts.Top(ch.top) == "":
			return "the whole project"
		case name == "./":
			places = slices.Insert(places, 0, "the project's tracked files")
		case !strings.HasSuffix(last, "/") || !strings.HasPrefix(name, last):
			places = append(places, text.Sprintf("%q", name))
			last = name
		}
	}
	if more := len(places) - maxShown; more > 0 {
		places = append(places[:maxShown], fmt.Sprintf("%d more", more))
	}
	return strings.TrimPrefix(strings.Join(places, ", ")+" and the launchers' files", " and ")
}
