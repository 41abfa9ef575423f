package audit

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/canon"
	"github.com/beneath/beneath/internal/gitid"
)

// agentFolders holds, for each folder that an agent looks in, what it reads there.
var agentFolders = map[string][]string{
	".agents":     {"skills"},
	".claude":     {"skills"},
	".deepagents": {"skills", ".mcp.json", "config.toml", "managed_config.toml", ".state"},
	".cursor":     {"mcp.json"},
	".vscode":     {"mcp.json"},
}

// A visit is a real directory and how it was reached.
type visit struct {
	dir    string
	name   string // as the route calls it
	root   string // the real skills root on the route, or ""
	nested bool   // within a skill
}

func isSkillFile(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), "SKILL.md") }

// walk finds every skill, and checks the files and links that lie outside them.
// It follows a link only where an agent would.
func (a *auditor) walk(name string) {
	for _, folder := range []string{".agents", ".claude", ".deepagents"} {
		if r := a.resolve(folder + "/skills"); r.err == nil && r.real != "." {
			a.shared = append(a.shared, r.real)
		}
	}
	top := visit{dir: ".", name: name}
	if name == "skills" || a.isBareRoot() {
		top.root = "."
	}
	seen := map[visit]bool{}
	for queue := []visit{top}; len(queue) > 0; queue = queue[1:] {
		v := queue[0]
		if _, special := agentFolders[v.name]; !special {
			v.name = ""
		}
		if !seen[v] {
			seen[v] = true
			queue = append(queue, a.visit(v, queue[0].name)...)
		}
	}
}

// isBareRoot reports whether the directory is no checkout but a folder of skills.
func (a *auditor) isBareRoot() bool {
	entries := a.list(".")
	return !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return gitid.IsGitDir(e.Name()) }) &&
		slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
			_, err := a.root.Lstat(e.Name() + "/SKILL.md")
			return err == nil
		})
}

func (a *auditor) visit(v visit, name string) (next []visit) {
	entries := a.list(v.dir)
	if i := slices.IndexFunc(entries, isSkillFile); i >= 0 {
		a.foundSkill(v, name, entries[i])
		// A root that is a skill is still searched, and so is the top.
		v.nested = v.nested || v.dir != v.root && v.dir != "." && !entries[i].IsDir()
	}
	for _, e := range entries {
		name, entry := e.Name(), path.Join(v.dir, e.Name())
		link := canon.MaybeLink(e.Type())
		_, agents := agentFolders[name]
		read := slices.Contains(agentFolders[v.name], name) || name == ".mcp.json"
		switch {
		case gitid.IsGitDir(name), isSkillFile(e) && !e.IsDir(), name == "node_modules" && !v.nested:
			continue
		case name == ".env" || name == ".env.local":
			a.checkDotenv(entry, e.Type())
		}
		if !e.IsDir() && !read && (v.nested || v.root == "" && !agents && name != "skills") {
			continue // no agent reads it, or it is checked with its skill
		}
		r, ok := a.enter(entry, e.Type())
		switch {
		case !ok:
		case read && name != "skills" && (!r.kind.IsDir() || name == ".state"):
			a.checkAgentFile(entry, r.real)
		case !r.kind.IsDir():
		case link && r.real == ".":
			a.reportLink(linkRefused, entry, "leads to the project's top, which the loader refuses")
		case link && within(r.real, entry) && v.root != "" && within(v.root, r.real):
			a.reportLink(linkLoop, entry, "leads to a folder that holds it")
		case name == "skills" && !v.nested && (v.root == "" || v.root == "." || read):
			next = append(next, visit{r.real, name, r.real, false})
		default:
			next = append(next, visit{r.real, name, v.root, v.nested})
		}
	}
	return next
}

func (a *auditor) checkAgentFile(entry, file string) {
	switch path.Base(entry) {
	case ".mcp.json", "mcp.json":
		a.checkServers(entry, file)
	case ".state":
		if _, err := a.root.Lstat(file + "/skill_trust.json"); err == nil {
			a.report(trustOverride, file+"/skill_trust.json", "is a trust store, which belongs in the user's home")
		}
	default:
		a.checkSettings(entry, file, trustKey)
	}
}
