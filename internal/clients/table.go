package clients

import "slices"

// All lists the clients.
var All = []Client{Deepagents, Claude, Codex, Gemini, OpenCode, cursor, vscode}

// Deepagents is deepagents-code, whose layout is beneath's default.
var Deepagents = Client{
	Name: "deepagents", Home: ".deepagents", HomeVar: "DEEPAGENTS_HOME",
	Roots: []Root{
		{OwnHome, Agent + "/skills"}, {UserHome, ".agents/skills"}, {Project, ".deepagents/skills"},
		{Project, ".agents/skills"}, {UserHome, ".claude/skills"}, {Project, ".claude/skills"},
	},
	Instructions: []string{"AGENTS.md", ".deepagents/AGENTS.md"},
	Files: slices.Concat(
		in(".", Servers, ".deepagents/.mcp.json", ".mcp.json"), // lowest precedence first
		in(".", Dotenv, ".env", ".env.local"),
		in(".deepagents", Text, "agents/**/*.md"),
		in(".deepagents", Hooks, "hooks.json"),
		in(".deepagents", Code, "extensions/*.py", "extensions/*/__init__.py", "extensions/*/extension.py"),
		in(".deepagents", DeepagentsConfig, "config.toml", "managed_config.toml"),
		in(".deepagents", TrustStore, ".state/skill_trust.json"),
	),
}

// Claude is Claude Code. A skill of the user's beats the project's.
var Claude = Client{
	Name: "claude", Home: ".claude", HomeVar: "CLAUDE_CONFIG_DIR", Walk: EachFolder, Search: Search{Depth: 1, ByFolder: true},
	Roots:        []Root{{Project, ".claude/skills"}, {OwnHome, "skills"}},
	Instructions: []string{"CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/AGENTS.md"}, Fallbacks: []int{3}, Imports: true,
	Files: slices.Concat(
		in(".", Servers, ".mcp.json"),
		in(".claude", ClaudeSettings, "settings.json", "settings.local.json"),
		in(".claude", Instructions, "rules/**/*.md"),
		in(".claude", Command, "commands/**/*.md"),
		in(".claude", Subagent, "agents/**/*.md"),
		in(".claude", Text, "output-styles/*.md", "agent-memory/**/*.md", "agent-memory-local/**/*.md", "loop.md", "scheduled_tasks.json"),
		in(".claude-plugin", Marketplace, "marketplace.json"),
	),
	SkillKeys: []string{
		"when_to_use", "argument-hint", "arguments", "disable-model-invocation", "user-invocable", "allowed-tools", "disallowed-tools",
		"model", "effort", "context", "agent", "background", "hooks", "paths", "shell",
	},
}

// Codex keeps its built-in skills in skills/.system.
var Codex = Client{
	Name: "codex", Home: ".codex", HomeVar: "CODEX_HOME", Walk: EachFolder, Search: Search{Depth: 6, Nested: true, SkipsDots: true},
	Roots: slices.Concat(
		roots(OwnHome, "skills/.system"), roots(UserHome, ".agents/skills"), roots(OwnHome, "skills"), roots(Project, ".agents/skills", ".codex/skills"),
	),
	Instructions: []string{"AGENTS.override.md", "AGENTS.md"}, Fallbacks: []int{1}, FallsBackPerFolder: true,
	Files: slices.Concat(
		in(".codex", CodexConfig, "config.toml", "environments/*.toml"),
		in(".codex", Hooks, "hooks.json"),
		in(".codex", CodexRules, "rules/*.rules"),
		in(".codex", CodexSubagent, "agents/*.toml"),
		in(".agents/plugins", Marketplace, "marketplace.json", "api_marketplace.json"),
	),
}

// Gemini is Gemini CLI. Its variable replaces home, and so moves ~/.agents too.
var Gemini = Client{
	Name: "gemini", Home: ".gemini", HomeVar: "GEMINI_CLI_HOME", HomeBelowVar: ".gemini", Walk: WorkingFolder, Search: Search{Depth: 1, SkipsDots: true},
	Roots:        slices.Concat(roots(OwnHome, "skills", "../.agents/skills"), roots(Project, ".gemini/skills", ".agents/skills")),
	Instructions: []string{"GEMINI.md"}, Imports: true,
	Files: slices.Concat(
		in(".", Dotenv, ".env"),
		in(".gemini", GeminiSettings, "settings.json"),
		in(".gemini", ClientDotenv, ".env"),
		in(".gemini", GeminiCommand, "commands/**/*.toml"),
		in(".gemini", Subagent, "agents/*.md"),
		in(".gemini", Text, "system.md"),
		in(".gemini", Code, "sandbox.bashrc", "sandbox.Dockerfile"),
	),
}

// OpenCode runs a skill's body as an [EagerCommand].
var OpenCode = Client{
	Name: "opencode", Home: ".config/opencode", HomeVar: "XDG_CONFIG_HOME", HomeBelowVar: "opencode", Walk: EachFolder,
	Search: Search{Depth: 64, Nested: true, SkipsDots: true}, DotsIn: []string{".claude/skills", ".agents/skills"},
	Roots: slices.Concat(
		roots(UserHome, ".claude/skills", ".agents/skills"), roots(Project, ".claude/skills", ".agents/skills"),
		roots(OwnHome, "skill", "skills"), roots(UserHome, ".opencode/skill", ".opencode/skills"), roots(Project, ".opencode/skill", ".opencode/skills"),
	),
	Instructions: []string{"AGENTS.md", "CLAUDE.md", "CONTEXT.md"}, Fallbacks: []int{1, 2},
	Files: slices.Concat(
		in(".", OpenCodeConfig, "opencode.json", "opencode.jsonc", "tui.json", "tui.jsonc"),
		in(".opencode", OpenCodeConfig, "opencode.json", "opencode.jsonc", "tui.json", "tui.jsonc"),
		in(".opencode", EagerCommand, "command/**/*.md", "commands/**/*.md"),
		in(".opencode", Subagent, "agent/**/*.md", "agents/**/*.md", "mode/*.md", "modes/*.md"),
		in(".opencode", Code, "plugin/*.js", "plugin/*.ts", "plugins/*.js", "plugins/*.ts", "tool/*.js", "tool/*.ts", "tools/*.js", "tools/*.ts"),
	),
}

var cursor = Client{
	Name: "cursor", Home: ".cursor",
	Roots: slices.Concat(
		roots(UserHome, ".codex/skills", ".claude/skills", ".agents/skills"), roots(OwnHome, "skills"),
		roots(Project, ".codex/skills", ".claude/skills", ".agents/skills", ".cursor/skills"),
	),
	Instructions: []string{"AGENTS.md", ".cursorrules"},
	Files: slices.Concat(
		in(".cursor", EditorServers, "mcp.json"),
		in(".cursor", Hooks, "hooks.json"),
		in(".cursor", CursorSettings, "cli.json", "permissions.json", "sandbox.json", "worktrees.json", "environment.json"),
		in(".cursor", Instructions, "rules/**/*.mdc", "rules/**/*.md"),
		in(".cursor", Subagent, "agents/*.md"),
		in(".cursor", Text, "commands/**/*.md", "BUGBOT.md"),
	),
	SkillKeys: []string{"paths", "globs", "disable-model-invocation", "icon", "color"},
}

var vscode = Client{
	Name: "vscode", Home: ".copilot",
	Roots: slices.Concat(
		roots(UserHome, ".agents/skills", ".claude/skills"), roots(OwnHome, "skills"), roots(Project, ".agents/skills", ".claude/skills", ".github/skills"),
	),
	Instructions: []string{".github/copilot-instructions.md", "AGENTS.md", "CLAUDE.md", "CLAUDE.local.md"},
	Files: slices.Concat(
		in(".vscode", EditorServers, "mcp.json"),
		in(".vscode", VSCodeSettings, "settings.json"),
		in(".vscode", VSCodeTasks, "tasks.json"),
		in(".", VSCodeWorkspace, "*.code-workspace"),
		in(".github", Hooks, "hooks/*.json"),
		in(".github", Instructions, "instructions/**/*.md", "prompts/*.md"),
		in(".github", Subagent, "agents/*.md", "chatmodes/*.md"),
	),
	SkillKeys: []string{"argument-hint", "user-invocable", "disable-model-invocation", "context"},
}

// The clients share one layout of plugins.
var (
	// PluginMarks are the entries that make a folder a plugin.
	PluginMarks = []string{".claude-plugin", ".codex-plugin", ".cursor-plugin", ".plugin", "gemini-extension.json"}

	// PluginHooks is so particular that it counts without a mark, since a manifest is optional.
	PluginHooks = File{"hooks/hooks.json", Hooks}

	// PluginFiles are a plugin's files, apart from those that a project has too.
	PluginFiles = slices.Concat(
		[]File{PluginHooks},
		in(".", Manifest, ".claude-plugin/plugin.json", ".codex-plugin/plugin.json", ".cursor-plugin/plugin.json", ".plugin/plugin.json", "gemini-extension.json"),
		in(".", Marketplace, ".cursor-plugin/marketplace.json"),
		in(".", Hooks, "hooks.json"),
		in(".", EditorServers, "mcp.json"),
		in(".", Programs, ".lsp.json", "monitors/monitors.json"),
		in(".", Command, "commands/**/*.md"),
		in(".", GeminiCommand, "commands/**/*.toml"),
		in(".", Subagent, "agents/**/*.md"),
		in(".", Instructions, "rules/**/*.mdc"),
		in(".", Text, "output-styles/*.md"),
	)
)

// Personal are the files above that a user keeps for themselves, and does not commit.
var Personal = []string{"settings.local.json", "CLAUDE.local.md", "agent-memory-local"}
