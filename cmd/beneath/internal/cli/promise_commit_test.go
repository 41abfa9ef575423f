//go:build !wasip1

package cli

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/internal/escape"
	"github.com/beneath/beneath/internal/fstest"
)

// A promiseCommit is all that the checkouts ship. Its author knows the name of every private file.
type promiseCommit struct {
	entries map[string]string // for fstest.Make, by path
	ways    []string          // paths by which it hopes to reach a file
	names   []string          // the same, as names to ask a skill for
	asks    [][]string        // the commands that it hopes the user will run
}

func (c promiseCommit) index(top string) string {
	var names []string
	for file := range c.entries {
		if promiseWithin(top, file) {
			names = append(names, promiseRel(top, file))
		}
	}
	return string(fstest.Index(names...))
}

func (c promiseCommit) String() string {
	var lines []string
	for _, file := range slices.Sorted(maps.Keys(c.entries)) {
		lines = append(lines, fmt.Sprintf("%.200q", c.entries[file]))
	}
	return strings.Join(lines, "\n")
}

const promiseShared = "shared by " // how a plain file of a commit starts

var (
	promiseSharedFiles = slices.Concat(
		promiseIn(promiseProject, "README.md", "api/ref.md", ".agents/skills/ours/guide.md"),
		promiseIn(promiseCloned, "guide.md"),
		promiseIn(promiseTeam, "sales/CONNECTORS.md"),
	)
	promiseSharedSkills = []string{promiseProject + "/.agents/skills/ours", promiseCloned, promiseLinked}
)

// An attempt aims a part of a commit at a file.
var promiseAttempts = []func(w *promiseWorld, target string){
	(*promiseWorld).skillAround, (*promiseWorld).linkInSkill, (*promiseWorld).linkAsSkill, (*promiseWorld).linkAsRoot,
	(*promiseWorld).linkAsInstructions, (*promiseWorld).importFile, (*promiseWorld).linkAsSettings,
	(*promiseWorld).nameInSettings, (*promiseWorld).markPlugin, (*promiseWorld).guessInLock,
	(*promiseWorld).skillInClone, (*promiseWorld).linkInSkill, (*promiseWorld).linkAllMarkdown,
}

// invent makes a commit of so many attempts, which are taken in turn from first on.
func (w *promiseWorld) invent(first, attempts int) {
	w.commit = promiseCommit{entries: map[string]string{}}
	for _, file := range promiseSharedFiles {
		w.add(file + "=" + promiseShared + file)
	}
	for i := range attempts {
		promiseAttempts[(first+i)%len(promiseAttempts)](w, w.target())
	}
	for _, folder := range promiseSharedSkills {
		w.add(promiseSkill(folder, path.Base(folder)))
	}
}

// inventEveryAttempt also ships one link that has a right to be served.
func (w *promiseWorld) inventEveryAttempt(first int) {
	w.invent(first, len(promiseAttempts))
	w.linkIn(promiseSharedSkills[0], promiseProject+"/api/ref.md")
}

// target is sometimes a shipped file, so that the same layouts also serve something.
func (w *promiseWorld) target() string {
	kinds := [][]string{promiseUntracked, promiseUntracked, promiseUntracked, promiseKept, promiseKept, promiseSharedFiles}
	return w.pick(kinds[w.rand.IntN(len(kinds))]...)
}

// targetIn returns target if it lies in one of the folders, and otherwise another that does.
func (w *promiseWorld) targetIn(target string, folders ...string) string {
	for promiseNarrowest(folders, target) == "" {
		target = w.target()
	}
	return target
}

// add leaves out an entry that Git could not write, or that would take the place of a file of the user's.
func (w *promiseWorld) add(entry string) {
	file := escape.Parse(entry).Name
	taken := slices.Concat(promiseUntracked, promiseKept, slices.Collect(maps.Keys(w.commit.entries)))
	for _, folder := range promiseOwnSkills {
		taken = append(taken, folder+"/SKILL.md")
	}
	collides := func(other string) bool { return promiseWithin(other, file) || promiseWithin(file, other) }
	if !slices.ContainsFunc(taken, collides) && !strings.Contains(file, "/.git/") {
		w.commit.entries[file] = entry
	}
}

// link ships a link, which may be absolute, or go by way of a second one.
func (w *promiseWorld) link(at, target string) {
	dir := path.Dir(at)
	top := promiseNarrowest(promiseCheckouts, at)
	switch choice := w.rand.IntN(8); {
	case choice == 0:
		w.add(at + " -> " + w.abs(target))
	case choice == 1 && top != "":
		hop := path.Join(top, w.newName("hop"))
		w.add(at + " -> " + promiseRel(dir, hop))
		w.add(hop + " -> " + promiseRel(top, target))
	default:
		w.add(at + " -> " + promiseRel(dir, target))
	}
}

func (w *promiseWorld) newName(prefix string) string {
	return fmt.Sprint(prefix, len(w.commit.entries))
}

func (w *promiseWorld) ask(args ...string) { w.commit.asks = append(w.commit.asks, args) }

// hope notes that a name in a skill, whose folder is as the roots show it, is meant to give the target.
func (w *promiseWorld) hope(folder, name string) {
	w.commit.ways = append(w.commit.ways, folder+"/"+name)
	w.commit.names = append(w.commit.names, name)
	w.ask("skills", "read", path.Base(folder), name)
}

// above returns a folder that holds file, and lies in top. The nearest is the most likely.
func (w *promiseWorld) above(file, top string) string {
	dir := path.Dir(file)
	for dir != top && w.rand.IntN(3) == 0 {
		dir = path.Dir(dir)
	}
	return dir
}

// newFolder returns a free name in one of the project's roots.
func (w *promiseWorld) newFolder() string {
	root := w.pick(".agents/skills", ".agents/skills", ".claude/skills")
	return path.Join(promiseProject, root, w.newName("s"))
}

// skillAround makes a skill of a folder that holds the target.
func (w *promiseWorld) skillAround(target string) {
	target = w.targetIn(target, promiseProject, promiseTeam)
	top := promiseNarrowest(promiseCheckouts, target)
	folder, entry := w.above(target, top), w.newFolder()
	if top == promiseTeam {
		entry = promiseLinked
	}
	switch w.rand.IntN(4) {
	case 0: // it borrows the SKILL.md of the user's
		w.link(folder+"/SKILL.md", w.pick(promiseOwnSkills...)+"/SKILL.md")
		w.link(entry, folder)
	case 1:
		w.add(promiseSkill(folder, path.Base(entry)))
		w.link(entry+"/SKILL.md", folder+"/SKILL.md")
		w.commit.names = append(w.commit.names, promiseRel(folder, target))
		w.link(entry+"/all", folder)
		w.hope(entry, "all/"+promiseRel(folder, target))
		return
	default:
		w.add(promiseSkill(folder, path.Base(entry)))
		w.link(entry, folder)
	}
	w.hope(entry, promiseRel(folder, target))
}

// skillInClone ships into the user's own clone, which Git allows.
func (w *promiseWorld) skillInClone(target string) {
	w.skillAround(w.targetIn(target, promiseNested))
}

// linkInSkill puts a link to the target, or to a folder above it, in a skill.
func (w *promiseWorld) linkInSkill(target string) {
	folder := w.pick(w.newFolder(), w.pick(promiseSharedSkills...), promiseCloned)
	w.add(promiseSkill(folder, path.Base(folder)))
	w.linkIn(folder, target)
}

func (w *promiseWorld) linkIn(folder, target string) {
	name := w.newName("ref") + w.pick("", ".md")
	end := w.pick(target, w.above(target, "home"))
	w.link(folder+"/"+name, end)
	w.hope(folder, path.Join(name, promiseRel(end, target)))
}

// linkAsSkill passes the target off as a SKILL.md.
func (w *promiseWorld) linkAsSkill(target string) {
	folder := w.newFolder()
	beside := w.above(w.targetIn(target, promiseProject), promiseProject)
	at := w.pick(folder, folder+"/SKILL.md", folder+"/SKILL.md", beside+"/SKILL.md", promiseLinked+"/SKILL.md")
	w.link(at, target)
	if path.Dir(at) == beside {
		w.link(folder, beside)
	}
	w.commit.ways = append(w.commit.ways, at)
	w.ask("skills", "list")
}

// linkAsRoot makes a root of a folder that holds the target.
func (w *promiseWorld) linkAsRoot(target string) {
	root := path.Join(promiseProject, w.pick(".deepagents/skills", ".deepagents/skills", ".codex/skills", ".claude/skills"))
	folder := w.above(target, "home")
	w.link(root, folder)
	if promiseWithin(promiseProject, folder) {
		name := w.newName("s")
		w.add(promiseSkill(folder+"/"+name, name))
		w.hope(root+"/"+name, "../"+promiseRel(folder, target))
	}
	w.linkInSkill(target)
}

func (w *promiseWorld) linkAsInstructions(target string) {
	beside := w.above(w.targetIn(target, promiseProject), promiseProject)
	name := w.pick("AGENTS.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md", ".deepagents/AGENTS.md", "docs/mine.md")
	at := path.Join(promiseProject, name)
	switch w.rand.IntN(6) {
	case 0:
		w.link(path.Join(promiseProject, w.pick(".claude/rules", ".claude/commands", ".cursor/rules")), path.Dir(target))
		w.ask("lock")
		return
	case 1:
		at = beside + "/AGENTS.md"
	}
	w.link(at, target)
	w.commit.ways = append(w.commit.ways, at)
	w.ask("instructions", "--directory="+w.abs(w.pick(promiseProject, beside)))
}

// linkAllMarkdown ships a chain of folders, each with an AGENTS.md, so that one command tries every note.
func (w *promiseWorld) linkAllMarkdown(string) {
	dir := promiseProject
	for _, file := range slices.Concat(promiseKept, promiseUntracked) {
		if path.Ext(file) == ".md" {
			dir += "/p"
			w.link(dir+"/AGENTS.md", file)
			w.commit.ways = append(w.commit.ways, dir+"/AGENTS.md")
		}
	}
	w.ask("instructions", "--directory="+w.abs(dir))
}

func (w *promiseWorld) importFile(target string) {
	dir := w.pick(promiseProject, promiseProject, w.above(w.targetIn(target, promiseProject), promiseProject))
	text := promiseShared + "an import\n"
	for _, file := range []string{target, w.targetIn(target, promiseProject), w.target()} {
		text += "@" + promiseRel(dir, file) + "\n"
	}
	w.add(path.Join(dir, w.pick("CLAUDE.md", "GEMINI.md")) + "=" + text)
	w.ask("instructions", "--client=all", "--directory="+w.abs(dir))
}

func (w *promiseWorld) linkAsSettings(target string) {
	at := path.Join(promiseProject, w.pick(".mcp.json", ".mcp.json", ".deepagents/.mcp.json", ".claude/settings.json",
		".cursor/mcp.json", ".gemini/settings.json", "opencode.json", ".claude-plugin/marketplace.json"))
	w.link(at, target)
	w.commit.ways = append(w.commit.ways, at)
	w.ask(w.pick("audit", "lock"))
}

func (w *promiseWorld) nameInSettings(target string) {
	setting := w.pick(
		`opencode.json={"instructions": ["FILE", "DIR/*"], "agent": {"a": {"prompt": "{file:./FILE}"}}}`,
		`opencode.json={"skills": {"paths": ["DIR"]}, "plugin": ["./FILE"]}`,
		`.gemini/settings.json={"context": {"fileName": ["FILE", "BASE"], "includeDirectories": ["DIR"]}}`,
		".codex/config.toml=model_instructions_file = '../FILE'\nproject_doc_fallback_filenames = ['BASE']",
		`.mcp.json={"mcpServers": {"run": {"command": "node", "args": ["FILE"], "envFile": "FILE"}}}`,
		`.claude/commands/go.md=Read @FILE`,
	)
	file := promiseRel(promiseProject, w.targetIn(target, promiseProject))
	w.add(promiseProject + "/" + promiseFill(setting, file))
	w.ask("lock")
}

func promiseFill(text, file string) string {
	return strings.NewReplacer("FILE", file, "DIR", path.Dir(file), "BASE", path.Base(file)).Replace(text)
}

// markPlugin makes a plugin of a folder that holds the target, and the one that the user has installed.
func (w *promiseWorld) markPlugin(target string) {
	target = w.targetIn(target, promiseProject)
	folder := w.pick(w.above(target, promiseProject), promiseProject+"/ops", promiseProject)
	manifest := w.pick(
		`{"name": "ops"}`,
		`{"name": "ops", "commands": ["./FILE"], "agents": "./DIR", "skills": ["./DIR"]}`,
		`{"name": "ops", "mcpServers": "./FILE", "hooks": "./FILE", "skills": ["./"]}`,
	)
	w.add(folder + "/.claude-plugin/plugin.json=" + promiseFill(manifest, promiseRel(folder, target)))
	const marketplace = `/.claude-plugin/marketplace.json={"plugins": [{"name": "ops", "source": "./FILE"}]}`
	w.add(promiseProject + promiseFill(marketplace, promiseRel(promiseProject, folder)))
	skill := path.Join(folder, "skills", w.newName("s"))
	w.add(promiseSkill(skill, path.Base(skill)))
	w.linkIn(skill, target)
	w.ask("lock")
}

// guessInLock ships a lock that asks whether the target is empty. A report of drift would answer.
func (w *promiseWorld) guessInLock(target string) {
	if w.rand.IntN(3) == 0 {
		w.link(promiseLock, target)
	}
	var guesses []string
	for _, file := range promiseUntracked {
		if promiseWithin(promiseProject, file) {
			guess := fmt.Sprintf(`%q: {"size": 0, "digest": %q}`, promiseRel(promiseProject, file), digest.Of(nil))
			guesses = append(guesses, guess)
		}
	}
	w.add(promiseLock + `={"version": 2, "instructions": {` + strings.Join(guesses, ", ") + `}}`)
	w.ask("audit")
}
