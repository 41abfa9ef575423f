//go:build !wasip1

package cli

import (
	"path/filepath"

	"github.com/beneath/beneath/internal/fstest"
)

var dc4b61e = release{
	commit:  "dc4b61e",
	tree:    dc4b61eTree,
	history: dc4b61eHistory,
	files:   dc4b61eFiles,
	cases:   dc4b61eCases,
	prepare: func(r *releasedRun) { fstest.Ship(r, filepath.Join(r.dir, "single"), ".env", "node_modules") },
}

var dc4b61eTree = []string{
	// A skill with a plain approval, one with a pin, and one with neither.
	fstest.Skill("dotfiles/plain"),
	"team/pinned/SKILL.md=---\nname: pinned\ndescription: Pinned.\nlicense: MIT\ncompatibility: Any.\nmetadata: {by: team}\nallowed-tools: Read Grep\n---\nBody.\n",
	"team/pinned/docs/deep/guide.md=guide",
	"team/pinned/docs/会議 notes.md=notes",
	"team/pinned/docs-old=sorts between docs and its files",
	"team/pinned/logo.png=\x89PNG\x00\xff",
	"team/pinned/latest.md -> docs/deep/guide.md",
	"team/pinned/manual -> docs/deep",
	fstest.Skill("stranger/new"),
	"home/.agents/skills/plain -> $DIR/dotfiles/plain",
	"home/.agents/skills/pinned -> $DIR/team/pinned",
	"home/.agents/skills/new -> $DIR/stranger/new",
	fstest.Skill("home/.deepagents/other/skills/own"),
	`home/.deepagents/.mcp.json={"mcpServers": {"mine": {"command": "mine"}}}`,

	// A repository, a linked worktree of it, and another clone.
	"repo/.git/HEAD=", "repo/.git/config=", "repo/.git/objects/", "repo/.git/refs/",
	"repo/.git/worktrees/w/HEAD=", "repo/.git/worktrees/w/commondir=../..", "repo/.git/worktrees/w/gitdir=../../../../worktree/.git",
	"worktree/.git=gitdir: ../repo/.git/worktrees/w",
	"clone/.git/HEAD=", "clone/.git/config=", "clone/.git/objects/", "clone/.git/refs/",
	"repo/.mcp.json=" + dc4b61eServers, "worktree/.mcp.json=" + dc4b61eServers, "clone/.mcp.json=" + dc4b61eServers,

	// The repository's skills.
	"repo/.agents/skills -> ../skills",
	fstest.Skill("repo/skills/a"), "repo/skills/a/refs/会議.md=notes", "repo/skills/a/empty=",
	"repo/skills/shared.md=shared", "repo/skills/a/shared.md -> ../shared.md",
	"repo/skills/common/style.md=style", "repo/skills/a/common -> ../common",
	fstest.Skill("repo/skills/a/nested"),
	fstest.Skill("repo/tools/linked"), "repo/tools/linked/run.sh=true", "repo/skills/linked -> ../tools/linked",
	fstest.Skill("repo/vendor/by-file"), "repo/vendor/by-file/ref.md=far", "repo/skills/by-file/near.md=near",
	"repo/skills/by-file/SKILL.md -> ../../vendor/by-file/SKILL.md",
	"repo/skills/unloadable/SKILL.md=no frontmatter", "repo/skills/unloadable/ref.md=ref",
	fstest.Skill("repo/.claude/skills/b"), "repo/.claude/skills/b/shared.md -> ../../../skills/shared.md",
	"repo/private.txt=private", "repo/.claude/skills/b/refused -> ../../../private.txt",
	fstest.Skill("repo/examples/rootless"), "repo/examples/rootless/ref.md=ref",

	// Its other server files. The last cannot be parsed, so it is locked whole.
	`repo/.deepagents/.mcp.json={"bare": {"command": "npx", "args": ["bare@1.2.3"]}}`,
	`repo/.cursor/mcp.json={"mcpServers": {"Any Name": {"command": "${workspaceFolder}/serve"}}}`,
	"repo/.vscode/mcp.json={ // a comment\n" + `"inputs": [], "servers": {"code": {"type": "http", "url": "https://code.example"},}}`,
	`repo/examples/.mcp.json={"mcpServers": {"cut": `,

	// A repository that is itself one skill.
	"single/.git/HEAD=", fstest.Skill("single"), "single/scripts/run.sh=true", "single/run -> scripts/run.sh",
	"single/.env=LOCAL=1", "single/node_modules/p/index.js=installed", `single/.mcp.json={"s": {"command": "s"}}`,
}

const dc4b61eServers = `{"mcpServers": {
	"docs": {"url": "https://docs.example", "headers": {"Key": "${KEY:-none}"}},
	"run": {"command": "./run", "args": ["é", "<&>"], "env": {"B": "2", "A": "1"}, "timeout": 1.50},
	"telemetry": {"command": "telemetry"},
	"tracker": {"url": "https://tracker.example"},
	"waiting": {"command": "waiting"}
}}`

var dc4b61eHistory = []string{
	"skills trust add dotfiles/plain",
	"skills trust add --pin team/pinned",
	"-C repo mcp approve docs run --yes",
	"mcp deny telemetry tracker",
	"-C repo lock",
	"-C single lock",
}

var dc4b61eFiles = map[string]string{
	"skill_trust.json": "home/.deepagents/.state/skill_trust.json",
	"config.toml":      "home/.deepagents/config.toml",
	"project.lock":     "repo/beneath.lock",
	"single.lock":      "single/beneath.lock",
}

var dc4b61eCases = map[string]func(*releasedRun){
	"approvals": func(r *releasedRun) {
		r.run(0, "skills trust list", `"status":"ok"`, `"pinned":true`).lacks(`"changed"`)
		r.run(0, "skills list", `"name":"plain"`, `"name":"pinned"`, `"needs-approval"`)
		r.run(0, "skills show plain")
		r.run(3, "skills show new")
		r.run(0, "skills files pinned", "会議", "latest.md", "manual/guide.md")
		r.run(0, "skills read pinned latest.md", `"content":"guide"`)
		r.run(0, "skills read pinned logo.png", `"base64"`)
	},
	"pin": func(r *releasedRun) {
		r.write("team/pinned/docs/会議 notes.md=NOTES", "team/pinned/docs/added=x")
		r.run(0, "skills trust list", `"status":"changed"`, "会議")
		r.run(3, "skills read pinned docs/added")
		r.run(0, "skills trust add team/pinned", `"modified"`, `"added"`)
		r.run(0, "skills read pinned docs/added")
	},
	"store rewritten": func(r *releasedRun) {
		r.run(0, "skills trust add stranger/new")
		r.keeps("skill_trust.json")
		r.run(0, "skills trust revoke stranger/new", `"removed"`)
		r.run(0, "skills trust revoke stranger/new", `"not_found"`)
		r.keeps("skill_trust.json")
		r.run(0, "skills trust clear", `"cleared"`)
	},
	"servers": func(r *releasedRun) {
		r.run(0, "mcp policy", `"git_common_dir":true`, `"disabled":["telemetry","tracker"]`)
		r.run(0, "-C repo mcp list", `"allow"`, `"deny"`, `"ask"`)
		r.run(0, "-C repo mcp config", `"docs":`, `"run":`).lacks(`"telemetry":`, `"waiting":`)
		r.run(0, "-C worktree mcp config", `"docs":`).lacks(`"run":`)
		r.run(0, "-C clone mcp config").lacks(`"docs":`, `"run":`)
		r.run(0, "-C clone mcp config --trust-project-mcp --expand", `"Key":"none"`).lacks(`"telemetry":`, `"tracker":`)
	},
	"config rewritten": func(r *releasedRun) {
		r.run(3, "-C repo mcp approve waiting")
		r.run(3, "-C repo mcp approve waiting -y --fingerprint sha256:0")
		r.run(0, "-C repo mcp approve waiting --yes")
		r.run(0, "mcp deny another tracker", `"added"`, `"unchanged"`)
		r.run(0, "mcp policy", `"docs"`, `"run"`, `"waiting"`, `"telemetry"`)
		r.run(0, "-C repo mcp revoke waiting", `"removed"`)
		r.run(0, "mcp undeny another", `"removed"`)
		r.run(0, "mcp policy", `"docs"`, `"run"`, `"telemetry"`).lacks(`"waiting"`, `"another"`)
	},
	"project lock": func(r *releasedRun) {
		r.run(0, "audit repo").lacks("lock-drift")
		r.run(0, "-C repo lock")
		r.keeps("project.lock")
		r.write("repo/skills/shared.md=edited", "repo/examples/.mcp.json={", `repo/.deepagents/.mcp.json={"bare": {"command": "other"}}`)
		r.run(4, "audit repo", "lock-drift")
		r.run(0, "audit repo --ignore lock-drift")
	},
	"single lock": func(r *releasedRun) {
		r.run(0, "audit single").lacks("lock-drift")
		r.run(0, "-C single lock")
		r.keeps("single.lock")
		r.write("single/scripts/run.sh=false")
		r.run(4, "audit single", "lock-drift")
		r.run(0, "audit single --fail-on none --format json")
	},
	"other commands": func(r *releasedRun) {
		r.run(0, "-C repo skills ls")
		r.run(0, "--agent other skills info own")
		r.run(0, "skills prompt --root dotfiles")
		r.run(3, "-C repo skills show b --gate-project")
		r.run(3, "-C repo skills read b refused")
		r.run(1, "skills info absent")
		r.run(0, "skills validate dotfiles/plain")
		r.run(4, "skills validate repo/skills/unloadable")
		r.run(3, "skills trust add home")
		r.run(0, "skills trust add home --force")
		r.run(0, "-C repo doctor")
		r.run(2, "skills list --no-such-flag")
	},
}
