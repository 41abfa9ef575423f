package clients

import (
	"slices"

	"github.com/beneath/beneath/internal/dialect"
)

var _ = register(Client{
	Name: "cursor", rank: 6, Since: dialect.Edition2, Home: ".cursor",
	Roots: slices.Concat(
		roots(UserHome, ".codex/skills", ".claude/skills", ".agents/skills"), roots(OwnHome, "skills"),
		roots(Project, ".codex/skills", ".claude/skills", ".agents/skills", ".cursor/skills"),
	),
	SkillKeys:         []string{"paths", "globs", "disable-model-invocation", "icon", "color"},
	Instructions:      []string{"AGENTS.md", ".cursorrules"},
	NamedInstructions: rulesIn(".cursor/rules/**/*.mdc", ".cursor/rules/**/*.md"),
	Own:               []string{".cursor", ".cursor-plugin"},
	Files: func() []File {
		settings := &dialect.Format{Syntax: dialect.JSON, Keys: cursorKeys}
		return slices.Concat(
			since(dialect.Edition1, in(".cursor", dialect.EditorServerFile, "mcp.json")),
			since(dialect.Edition2,
				in(".cursor", dialect.HookFile, "hooks.json"),
				in(".cursor", settings, "cli.json", "permissions.json", "sandbox.json", "worktrees.json", "environment.json"),
				in(".cursor", dialect.RuleFile, "rules/**/*.mdc", "rules/**/*.md"),
				in(".cursor", dialect.Subagent, "agents/*.md"),
				in(".cursor", dialect.Text, "commands/**/*.md", "BUGBOT.md"),
			),
			in(".cursor", dialect.Inert, "plans"),
		)
	},
})

func cursorKeys() []dialect.Rule {
	return []dialect.Rule{
		dialect.WhenUsed(dialect.RunsEach("setup-worktree setup-worktree-unix setup-worktree-windows install start terminals")),
		dialect.ApprovesTools("permissions.allow"),
		dialect.Approves("mcpAllowlist terminalAllowlist autoRun additionalReadwritePaths additionalReadonlyPaths additionalReadPaths networkPolicy.allow", dialect.IsSet),
		dialect.Restricts("permissions.deny networkPolicy.deny"),
		dialect.Unguards("type", dialect.Is("insecure_none", "workspace_readonly workspace_readwrite")),
		dialect.Approves("networkPolicy.default", dialect.Is("allow", "deny")),
		dialect.Added(dialect.Restricts("disableTmpWrite")),
		dialect.Harmless("$schema version name editor.vimMode hasChangedDefaultModel notifications display.showLineNumbers terminals.name terminals.description ports.name"),
	}
}
