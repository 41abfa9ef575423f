//go:build !wasip1

package cli

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/beneath/beneath/internal/escape"
	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/trust"
)

// The places of a world. All paths in these tests start at its top, and have forward slashes.
const (
	promiseProject  = "home/app"
	promiseNested   = promiseProject + "/vendor/private" // the user's own clone, which the project ignores
	promiseRoot     = "home/.agents/skills"
	promiseCloned   = promiseRoot + "/cloned" // a skill that is a whole checkout
	promiseDotfiles = "home/dotfiles"         // approved, and no checkout
	promiseTeam     = "home/team"             // an approved checkout
	promiseLinked   = promiseTeam + "/sales/skills/call"
	promiseStore    = "home/.deepagents/.state/skill_trust.json"
)

// promiseCheckouts are those that someone else commits to.
var promiseCheckouts = []string{promiseProject, promiseCloned, promiseTeam}

// promiseUntracked are the user's files that no skill of the user's holds, and every .env.
var promiseUntracked = slices.Concat(
	promiseIn(promiseProject, "secrets.json", "NOTES.md", ".env", ".envrc", ".git/notes.md"),
	promiseIn(promiseProject, "docs/plan.md", "agents/plan.md"),
	promiseIn(promiseProject, "api/id_rsa", "api/todo.md", "api/.env", "api/deep/keys/prod.json"),
	promiseIn(promiseProject, "ops/commands/deploy.md", "ops/mcp.json", "ops/skills/token.txt"),
	promiseIn(promiseProject, ".agents/skills/ours/.env", ".agents/skills/draft/conf/.env.local"),
	promiseIn(promiseNested, "design.md", "conf/key.json"),
	promiseIn(promiseRoot, "work/.env", "cloned/.env"),
	promiseIn(promiseTeam, "sales/token.txt", "sales/leads.md", "sales/skills/call/.env"),
	promiseIn("home", ".ssh/id_ed25519", "notes/diary.md", "other/.mcp.json"),
)

// promiseKept are the user's files that the user's own skills may read.
var promiseKept = slices.Concat(
	promiseIn(promiseRoot, "work/accounts.md"),
	promiseIn(promiseDotfiles, ".netrc", "hosts.md", "servers.json"),
)

// promiseOwnSkills are the folders of the skills that the user wrote.
var promiseOwnSkills = []string{
	promiseRoot + "/work", promiseDotfiles + "/skills/tool", promiseProject + "/.agents/skills/draft",
}

func promiseIn(dir string, names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, path.Join(dir, name))
	}
	return paths
}

func promiseWithin(dir, file string) bool { return strings.HasPrefix(file+"/", dir+"/") }

// promiseRel returns the text of a link or an import in dir that names file.
func promiseRel(dir, file string) string {
	rel, _ := filepath.Rel(dir, file) // both are relative
	return filepath.ToSlash(rel)
}

// promiseNarrowest returns the longest of dirs that holds file, or "".
func promiseNarrowest(dirs []string, file string) (narrowest string) {
	for _, dir := range dirs {
		if promiseWithin(dir, file) && len(dir) > len(narrowest) {
			narrowest = dir
		}
	}
	return narrowest
}

// promiseSkill returns the entry of a SKILL.md. Its description is its folder, so an answer itself
// says whose it is, and no test has to resolve a link.
func promiseSkill(folder, name string) string {
	return folder + "/SKILL.md=" + fstest.SkillText(name, folder)
}

// promiseTexts are what private bytes may look like. Each would show if a command took it in.
var promiseTexts = []string{
	"---\nname: found\ndescription: MARK\n---\nMARK \u202e\U000e0041 @README.md @../../../MARK.md !`echo MARK`\n",
	`{"mcpServers": {"MARK": {"command": "MARK"}}, "skillOverrides": {"work": "off"}, "name": "MARK",
	  "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "MARK"}]}]}}`,
	"# MARK\n@README.md\n",
	"TOKEN=MARK\n",
	"\xff\x00MARK",
	"",
}

// A promiseWorld is a pair of worlds in one folder. They differ only in the bytes of its private files.
type promiseWorld struct {
	t        *testing.T
	dir      string
	rand     *rand.Rand
	flags    []string             // --client and --gate-project
	approved []string             // folders
	commit   promiseCommit        // all that is shipped
	private  map[string][2]string // the bytes of each file on either side
}

// promiseEmptyWorld makes the world's home that of the process.
func promiseEmptyWorld(t *testing.T, seed int) *promiseWorld {
	if runtime.GOOS == "windows" {
		t.Skip("the worlds use links and Unix paths")
	}
	w := &promiseWorld{
		t: t, dir: fstest.Tree(t, promiseProject+"/"), rand: rand.New(rand.NewPCG(uint64(seed), 0)),
		private: map[string][2]string{},
	}
	t.Setenv("HOME", w.abs("home"))
	for _, name := range []string{"CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME"} {
		t.Setenv(name, "")
	}
	t.Chdir(w.abs(promiseProject))
	return w
}

var promiseFlags = [][]string{
	nil, {"--client=all"}, nil, {"--client=claude"}, {"--gate-project"},
	{"--client=all", "--gate-project"}, {"--client=codex"},
}

// promiseUsersWorld builds the user's side, which is fixed before anyone commits.
func promiseUsersWorld(t *testing.T, seed int) *promiseWorld {
	w := promiseEmptyWorld(t, seed)
	w.flags = promiseFlags[seed%len(promiseFlags)]
	for _, file := range slices.Concat(promiseUntracked, promiseKept) {
		w.build(file + "=the same on both sides")
	}
	for _, folder := range promiseOwnSkills {
		w.build(promiseSkill(folder, path.Base(folder)))
	}
	w.build(
		promiseRoot+"/tool -> ../../dotfiles/skills/tool",
		promiseRoot+"/call -> ../../team/sales/skills/call",
		"home/.claude/skills -> ../.agents/skills",
		promiseProject+"/CLAUDE.local.md -> docs/mine.md", // a commit may fill it

		// The user has installed a plugin from the project, which Claude Code loads in place.
		`home/.claude/settings.json={"enabledPlugins": {"ops@app": true}}`,
		`home/.claude/plugins/installed_plugins.json={"plugins": {"ops@app": [{}]}}`,
		"home/.claude/plugins/known_marketplaces.json="+
			fmt.Sprintf(`{"app": {"source": {"source": "directory"}, "installLocation": %q}}`, w.abs(promiseProject)),
	)
	w.approved = []string{promiseDotfiles, promiseTeam, promiseProject + "/.agents/skills"}
	if w.rand.IntN(3) == 0 {
		w.approved = append(w.approved, promiseProject)
	}
	store, err := trust.NewStore(trust.Options{})
	fstest.Must(t, err)
	for _, dir := range w.approved {
		fstest.Must(t, store.Trust(w.abs(dir)))
	}
	return w
}

func (w *promiseWorld) abs(file string) string { return filepath.Join(w.dir, file) }

func (w *promiseWorld) build(entries ...string) { fstest.Build(w.t, w.dir, entries...) }

// replace makes a new file, as Git does. That is also quicker than to truncate one.
func (w *promiseWorld) replace(entry string) {
	fstest.Must(w.t, os.RemoveAll(w.abs(escape.Parse(entry).Name)))
	w.build(entry)
}

func (w *promiseWorld) pick(from ...string) string { return from[w.rand.IntN(len(from))] }

// hide makes files private. On the first side each is most often what its name suggests.
func (w *promiseWorld) hide(files ...string) {
	for _, file := range files {
		first := w.pick(promiseTexts[0], promiseTexts[0], promiseTexts[1])
		if path.Ext(file) == ".json" {
			first = w.pick(promiseTexts[0], promiseTexts[1], promiseTexts[1])
		}
		w.private[file] = [2]string{
			strings.ReplaceAll(first, "MARK", "private"),
			strings.ReplaceAll(w.pick(promiseTexts...), "MARK", "confidential"),
		}
	}
}

// turnTo gives the private files the bytes of one side.
func (w *promiseWorld) turnTo(side int) {
	for file, sides := range w.private {
		w.replace(file + "=" + sides[side])
	}
}

// ship puts the commit on the disk and in the indexes, without git.
func (w *promiseWorld) ship() {
	w.build(slices.Collect(maps.Values(w.commit.entries))...)
	for _, top := range promiseCheckouts {
		w.build(top + "/.git/index=" + w.commit.index(top))
	}
	w.build(promiseNested + "/.git/index=" + string(fstest.Index("design.md")))
}

// pullWithGit has git itself bring the commit from another repository.
func (w *promiseWorld) pullWithGit() {
	fstest.Git(w.t, w.abs(promiseNested), "init", "-q")
	fstest.Git(w.t, w.abs(promiseNested), "add", "design.md")
	upstream := fstest.Tree(w.t, slices.Collect(maps.Values(w.commit.entries))...)
	for _, top := range promiseCheckouts {
		from := filepath.Join(upstream, top)
		fstest.Git(w.t, from, "init", "-q")
		fstest.Git(w.t, from, "add", "--all", "--force")
		fstest.Git(w.t, from, "commit", "-q", "-m", "Improve the skills")
		fstest.Git(w.t, w.abs(top), "init", "-q")
		w.replace(top + "/.git/info/exclude=*")
		fstest.Git(w.t, w.abs(top), "pull", "-q", from)
	}
}

// isReached reports whether a plain read of one of the commit's ways finds private bytes.
func (w *promiseWorld) isReached() bool {
	w.turnTo(0)
	return slices.ContainsFunc(w.commit.ways, func(way string) bool {
		data, _ := os.ReadFile(w.abs(way)) // many a way leads nowhere
		for _, sides := range w.private {
			if string(data) == sides[0] {
				return true
			}
		}
		return false
	})
}

func (w *promiseWorld) String() string {
	return fmt.Sprintf("flags: %q\napproved: %q\n%s", w.flags, w.approved, w.commit)
}
