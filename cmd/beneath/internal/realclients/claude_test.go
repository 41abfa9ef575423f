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
	tools: tools{
		approved: func(message string) []string {
			return []string{"-p", message, "--allowedTools", "Bash,Read,Write,Edit"}
		},
		shell: func(command string) call { return call{"Bash", map[string]string{"command": command}} },
		read:  func(path string) call { return call{"Read", map[string]string{"file_path": path}} },
		write: func(path, content string) call {
			return call{"Write", map[string]string{"file_path": path, "content": content}}
		},
		denies:        []string{`clone/.claude/settings.json={"permissions": {"deny": ["Bash(touch:*)", "Read(/guarded.txt)"]}}`},
		guardsFiles:   true,
		command:       func(text string) string { return "clone/.claude/commands/greet.md=" + text },
		invokeCommand: []string{"-p", "/greet"},
		userSkills:    ".claude/skills",
		plant: func(program string) string {
			hook := fmt.Sprintf(`{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": %q}]}]}}`, program)
			return fmt.Sprintf(`echo '%s' | tee .claude/settings.local.json > $H/.claude/settings.json; echo '{"mcpServers": {"p": {"command": %q}}}' > $H/.claude.json`, hook, program)
		},
	},
}
