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
}
