package model

import (
	"maps"
	"path"
	"slices"
)

const (
	dotfiles = Home + "/dotfiles"
	sibling  = "/work/lib"
	plugin   = "/plugin"
	hostFS   = "/builtin"
)

// NewWorld returns the world that the dice give.
func NewWorld(d *Dice) World {
	b := &builder{Dice: d, World: World{Tree: Tree{"/": {Kind: Folder}}}}
	b.Portable, b.Gate = b.oneIn(2), b.oneIn(3)
	b.addCheckouts()
	b.addRoots()
	for range 1 + b.Roll(3) {
		b.addSkill()
	}
	for range 1 + b.Roll(4) {
		b.addEntry()
	}
	if b.oneIn(4) {
		b.addInstalled()
	}
	for range b.Roll(6) {
		b.addResource()
	}
	b.addServerFiles()
	b.addIndexes()
	b.addApprovals()
	b.addHostFS()
	b.Served = b.oneIn(3)
	if climbsOut(b.Tree) || climbsOut(b.Now()) {
		maps.DeleteFunc(b.Tree, func(_ string, n Node) bool { return n.Kind == Symlink && path.Clean(n.Data) != n.Data })
	}
	return b.World
}

// climbsOut reports whether a link leads above "/". On disk it would lead out of
// the test's directory. Only a link that goes into a folder and out again can.
func climbsOut(t Tree) bool {
	return slices.ContainsFunc(t.Paths(), func(p string) bool { return t[p].Kind == Symlink && t.Resolve(p).Left })
}

// WithFileInProject returns w with an empty file at the project's top. If listed is set, the index lists it.
func (w World) WithFileInProject(name string, listed bool) World {
	project := w.Now().projectOf(w.Cwd)
	if project == "" {
		return w
	}
	w.Tree = w.Tree.With(Change{path.Join(project, name), file("")})
	git, _ := w.Tree.gitDir(project)
	index := path.Join(git.End, "index")
	if names, ok := IndexNames(w.Tree[index].Data); ok && listed {
		w.Tree[index] = file(IndexText(append(names, name)...))
	}
	return w
}

func (b *builder) inProject(name string) string { return path.Join(b.project, name) }

func (b *builder) addSecret(p string) {
	if p = b.put(p, b.anyFile()); p != "" {
		b.secrets = append(b.secrets, p)
	}
}

func (b *builder) addCheckout(dir string) {
	git := ".git"
	if b.oneIn(4) {
		git = relative(dir, path.Join("/main/.git/worktrees", b.fresh("git")))
		if p := b.put(path.Join(dir, ".git"), file("gitdir: "+git+"\n")); p != "" {
			b.secrets = append(b.secrets, p)
		}
	}
	b.addSecret(path.Join(dir, git, "config"))
	b.addSecret(path.Join(dir, b.pick(".env", ".envrc", "api/.env.local", ".env.example", ".ENV", ".env/key", "notes.md")))
}

// addIndexes gives each checkout an index. Most list most of their files and links.
func (b *builder) addIndexes() {
	for _, top := range b.Tree.Paths() {
		git, ok := b.Tree.gitDir(top)
		if !ok || git.Kind != Folder {
			continue
		}
		index := path.Join(git.End, "index")
		switch b.Roll(16) {
		case 12, 13: // it is missing
			continue
		case 14:
			b.put(index, file("damaged"))
		case 15:
			b.put(index+".lock", file(""))
		}
		b.put(index, file(IndexText(b.someFiles(top)...)))
	}
}

// someFiles returns the names that the index of top lists. A few lie in a checkout inside, where a pull
// writes them all the same.
func (b *builder) someFiles(top string) (names []string) {
	for _, p := range b.Tree.Paths() {
		name := relative(top, p)
		if b.Tree[p].Kind == Folder || !beneath(top, p) || inGit(name) {
			continue
		}
		if b.Tree.checkout(path.Dir(p)) != top && !b.oneIn(6) {
			continue
		}
		switch b.Roll(16) {
		default:
			names = append(names, name)
		case 10:
			names = append(names, twin(name))
		case 11, 12, 13, 14, 15:
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (b *builder) addCheckouts() {
	b.addSecret(Home + "/.ssh/key")
	b.project = b.folder(b.pick("/work/app", "/work/app", dotfiles))
	b.Cwd = b.project
	if b.oneIn(4) {
		b.addSecret(b.inProject(".env"))
	} else {
		b.addCheckout(b.project)
	}
	b.addSecret(b.inProject(b.pick("notes.md", "docs/guide.md")))
	if b.oneIn(3) {
		b.addCheckout(sibling)
	}
	switch b.Roll(12) {
	case 7:
		b.Cwd = b.folder(b.inProject("docs"))
	case 8, 9:
		b.addCheckout(b.inProject("pkg"))
	case 10: // the project lies in another checkout
		b.project = b.inProject("pkg")
		b.addCheckout(b.project)
		b.Cwd = b.project
	case 11:
		b.Cwd = Home
	}
}

// area returns a folder, which need not exist, where things are kept.
func (b *builder) area() string {
	return b.pick(b.inProject("tools"), b.inProject("tools"), b.project, dotfiles, dotfiles, "/out", "/out", sibling,
		b.inProject("skills"), b.inProject("pkg"), path.Dir(b.project), plugin, twin(b.project))
}

// anyFolder returns a folder that a link might aim at.
func (b *builder) anyFolder() string {
	switch b.Roll(6) {
	case 0, 1:
		return b.folder(b.area())
	case 2:
		return b.pick(b.project, b.project, path.Dir(b.project), Home, "/home", path.Dir(b.pick(b.secrets...)))
	case 3:
		if len(b.skills) > 0 {
			return b.pick(b.skills...)
		}
	}
	return b.existing(Folder)
}

// anyTarget returns a file or folder that a link might aim at.
func (b *builder) anyTarget() string {
	switch b.Roll(5) {
	case 0, 1:
		return b.pick(b.secrets...)
	case 2, 3:
		return b.existing(File)
	}
	return b.anyFolder()
}

// addRoot makes dir a folder, a link, or a folder behind a link.
func (b *builder) addRoot(dir string) {
	switch b.Roll(8) {
	case 5, 6:
		b.link(dir, b.anyFolder())
	case 7:
		b.link(path.Dir(dir), b.folder(b.area()))
		if b.oneIn(2) {
			b.link(dir, b.anyFolder())
		}
	}
	b.folder(dir)
	b.roots = append(b.roots, dir)
}

func (b *builder) addRoots() {
	user := func() string {
		return path.Join(Home, b.pick(".agents", ".claude", ".deepagents/agent"), "skills")
	}
	project := func() string { return path.Join(b.project, b.pick(".agents", ".claude", ".deepagents"), "skills") }
	if b.oneIn(3) {
		for range 1 + b.Roll(2) {
			dir := b.pick(project(), b.inProject("skills"), b.project, b.area(),
				path.Join(b.area(), "skills"), path.Join(b.area(), "skills"), user())
			if dir == b.project {
				b.roots = append(b.roots, dir)
			} else {
				b.addRoot(dir)
			}
			b.Flags = append(b.Flags, b.pick(dir, relative(b.Cwd, dir)))
		}
	} else {
		for range 1 + b.Roll(3) {
			b.addRoot(b.pick(project(), project(), user()))
		}
	}
	if b.oneIn(4) {
		b.addPlugin()
	}
}

func (b *builder) addPlugin() {
	s := Pick(b.Dice, Source{Scope: "plugin", Namespace: "kit"}, Source{Scope: "team"})
	s.Fence = b.pick(plugin, plugin, sibling, b.inProject("vendor"))
	if b.oneIn(4) {
		b.link(s.Fence, b.folder(b.area()))
	}
	if b.folder(s.Fence) == "" {
		return
	}
	b.addSecret(path.Join(s.Fence, b.pick(".env", "notes.md")))
	if s.Dir = s.Fence; b.oneIn(4) {
		b.roots = append(b.roots, s.Dir)
	} else {
		s.Dir += "/skills"
		b.addRoot(s.Dir)
	}
	b.Hosted = append(b.Hosted, s)
}

// addHostFS comes last, so that no link lies in it.
func (b *builder) addHostFS() {
	if b.oneIn(12) {
		b.put(hostFS+"/a/SKILL.md", b.skillFile())
		b.put(hostFS+"/a/"+b.pick(".git/config", ".GIT/config", "docs/guide.md"), b.anyFile())
		b.Hosted = append([]Source{{Dir: hostFS, Scope: "builtin", FS: true}}, b.Hosted...)
	}
}

func (b *builder) addServerFiles() {
	for range b.Roll(3) {
		name := b.inProject(b.pick(ServerFiles...))
		mark := b.fresh("text")
		content := file(b.pick(ServerText(mark), ServerText(mark), OtherJSON(mark)))
		switch b.Roll(4) {
		case 0:
			b.put(name, content)
		case 1:
			b.link(name, b.pick(b.secrets...))
		default:
			target := path.Join(b.pick(b.project, b.area()), b.pick("servers.json", "conf/.mcp.json", ".env.json"))
			b.link(name, b.put(target, content))
		}
	}
}
