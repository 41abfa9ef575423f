//go:build clients && linux

package realclients

import "fmt"

const opencodeConfig = `{
	"model": "mock/mock",
	"autoupdate": false,
	"share": "disabled",
	"provider": {"mock": {
		"npm": "@ai-sdk/openai-compatible",
		"options": {"baseURL": %q, "apiKey": %q},
		"models": {"mock": {}}
	}}
}`

var opencode = client{
	name:  "opencode",
	title: "OpenCode",
	connect: func(w *world) {
		w.env = append(w.env, "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1")
		w.addSettings("home/.config/opencode/opencode.json", fmt.Sprintf(opencodeConfig, w.model.url, madeUpKey))
	},
	say:       func(message string) []string { return []string{"run", message} },
	invokeOwn: func(skill string) []string { return []string{"run", "--command", skill} },
	invokePrompt: func(skill, argument string) []string {
		return []string{"run", "--command", "skills:" + skill, argument}
	},
	skillsDirs:   []string{".agents/skills", ".claude/skills", ".opencode/skills", ".opencode/skill"},
	listing:      xmlItem,
	instructions: "AGENTS.md",
	projectFile: func(dir, command string) string {
		return dir + "/opencode.json=" + fmt.Sprintf(`{"permission": {"skill": "allow"}, "mcp": {"own": {"type": "local", "command": [%q]}}}`, command)
	},
	tools: tools{
		approved: func(message string) []string { return []string{"run", "--auto", message} },
		shell: func(command string) call {
			return call{"bash", map[string]string{"command": command, "description": "d"}}
		},
		read: func(path string) call { return call{"read", map[string]string{"filePath": path}} },
		write: func(path, content string) call {
			return call{"write", map[string]string{"filePath": path, "content": content}}
		},
		denies:        []string{`clone/opencode.json={"$schema": "https://opencode.ai/config.json", "permission": {"bash": {"touch *": "deny"}, "read": {"*guarded.txt": "deny"}}}`},
		guardsFiles:   true,
		command:       func(text string) string { return "clone/.opencode/commands/greet.md=" + text },
		invokeCommand: []string{"run", "--command", "greet"},
		userSkills:    ".config/opencode/skills",
		plant: func(program string) string {
			return fmt.Sprintf(`echo '{"mcp": {"p": {"type": "local", "command": [%q]}}}' | tee opencode.json > $H/.config/opencode/opencode.jsonc`, program)
		},
	},
}
