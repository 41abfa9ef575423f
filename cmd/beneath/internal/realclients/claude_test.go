//go:build clients && linux

package realclients

import "fmt"

var claude = client{
	name:  "claude",
	title: "Claude Code",
	connect: func(w *world) {
		w.env = append(w.env, "ANTHROPIC_BASE_URL="+w.model.url, "ANTHROPIC_API_KEY="+madeUpKey,
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1",
			// It defers tools by default only at its maker's address.
			"ENABLE_TOOL_SEARCH=true")
	},
	say:       func(message string) []string { return []string{"-p", message} },
	invokeOwn: func(skill string) []string { return []string{"-p", "/" + skill} },
	invokePrompt: func(skill, argument string) []string {
		return []string{"-p", "/mcp__skills__" + skill + " " + argument}
	},
	skillsDirs:     []string{".claude/skills"},
	listing:        listItem,
	installPlugins: installClaudePlugins,
	instructions:   "CLAUDE.md",
	projectFile: func(dir, command string) string {
		return dir + "/.mcp.json=" + fmt.Sprintf(`{"mcpServers": {"own": {"command": %q}}}`, command)
	},
}
