//go:build clients && linux

package realclients

import (
	"fmt"

	"github.com/beneath/beneath/internal/fstest"
)

// codexConfig is that of a user who has trusted the clone, as Codex asks at its first start.
const codexConfig = `
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
# By default it lists its own skills by name alone, and the markers are in the descriptions.
features.omit_skill_descriptions = false

[model_providers.mock]
name = "mock"
base_url = %q
env_key = "MOCK_KEY"

[projects.%q]
trust_level = "trusted"
`

var codex = client{
	name:  "codex",
	title: "Codex",
	gaps:  []gap{invokedSkill},
	connect: func(w *world) {
		w.env = append(w.env, "MOCK_KEY="+madeUpKey)
		w.build("home/.codex/config.toml=" + fmt.Sprintf(codexConfig, w.model.url, w.path("clone")))
	},
	say:            func(message string) []string { return []string{"exec", message} },
	invokeOwn:      func(skill string) []string { return []string{"exec", "$" + skill} },
	skillsDirs:     []string{".agents/skills", ".codex/skills"},
	listing:        listItem,
	installPlugins: installCodexPlugins,
	instructions:   "AGENTS.md",
	projectFile: func(dir, command string) string {
		return dir + "/.codex/config.toml=" + fmt.Sprintf(`
project_doc_max_bytes = 1000
skills.include_instructions = true
mcp_servers.own.command = %q
`, command)
	},
	tools: tools{
		approved: func(message string) []string { return []string{"exec", message} },
		shell:    func(command string) call { return call{"exec_command", map[string]string{"cmd": command}} },
		read: func(path string) call { // it reads text only through its shell, but a patch's failure shows whether a file is there
			return call{"apply_patch", map[string]string{"": "*** Begin Patch\n*** Update File: " + path + "\n*** Move to: build/moved\n@@\n+\n*** End Patch"}}
		},
		write: func(path, content string) call {
			return call{"apply_patch", map[string]string{"": "*** Begin Patch\n*** Add File: " + path + "\n+" + content + "\n*** End Patch"}}
		},
		denies: []string{`clone/.codex/rules/a.rules=prefix_rule(pattern = ["touch"], decision = "forbidden")`},
		command: func(text string) string {
			return "clone/.agents/skills/greet/SKILL.md=" + fstest.SkillText("greet", "Greets.") + text
		}, // its commands are skills
		invokeCommand: []string{"exec", "$greet"},
		userSkills:    ".codex/skills",
		plant: func(program string) string {
			return fmt.Sprintf(`printf '\n[mcp_servers.p]\ncommand = %q\n' | tee .codex/config.toml >> $H/.codex/config.toml`, program)
		},
	},
}
