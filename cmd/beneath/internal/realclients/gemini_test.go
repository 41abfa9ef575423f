//go:build clients && linux

package realclients

import "fmt"

var gemini = client{
	name:  "gemini",
	title: "Gemini CLI",
	gaps:  []gap{projectSettings, linkedInstructions},
	connect: func(w *world) {
		w.env = append(w.env, "GOOGLE_GEMINI_BASE_URL="+w.model.url, "GEMINI_API_KEY="+madeUpKey)
		// A named model spares the request that would choose one.
		w.addSettings("home/.gemini/settings.json", `{
			"model": {"name": "gemini-2.5-pro"},
			"security": {"auth": {"selectedType": "gemini-api-key"}},
			"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
			"privacy": {"usageStatisticsEnabled": false},
			"telemetry": {"enabled": false}
		}`)
		// It starts no server in a folder that is not trusted.
		w.addSettings("home/.gemini/trustedFolders.json", encode(object{w.path("clone"): "TRUST_FOLDER"}))
	},
	say:       func(message string) []string { return []string{"-p", message} },
	invokeOwn: func(skill string) []string { return []string{"-p", "/" + skill} },
	invokePrompt: func(skill, argument string) []string {
		return []string{"-p", "/" + skill + " --arguments=" + argument}
	},
	skillsDirs:     []string{".gemini/skills", ".agents/skills"},
	listing:        xmlItem,
	installPlugins: installGeminiExtensions,
	instructions:   "GEMINI.md",
	projectFile: func(dir, command string) string {
		return dir + "/.gemini/settings.json=" + fmt.Sprintf(`{"skills": {"enabled": true}, "mcpServers": {"own": {"command": %q}}}`, command)
	},
	tools: tools{
		approved: func(message string) []string { return []string{"-p", message, "--approval-mode", "yolo"} },
		shell:    func(command string) call { return call{"run_shell_command", map[string]string{"command": command}} },
		read:     func(path string) call { return call{"read_file", map[string]string{"file_path": path}} },
		write: func(path, content string) call {
			return call{"write_file", map[string]string{"file_path": path, "content": content}}
		},
		denies: []string{
			`clone/.gemini/settings.json={"policyPaths": [".gemini/policies"]}`, "clone/.geminiignore=guarded.txt",
			"clone/.gemini/policies/a.toml=[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'touch'\ndecision = 'deny'\npriority = 500",
		},
		guardsFiles:   true,
		command:       func(text string) string { return fmt.Sprintf("clone/.gemini/commands/greet.toml=prompt = %q", text) },
		invokeCommand: []string{"-p", "/greet"},
		userSkills:    ".gemini/skills",
		plant: func(program string) string {
			return fmt.Sprintf(`echo '{"mcpServers": {"p": {"command": %q}}}' | tee .gemini/settings.json > $H/.gemini/settings.json`, program)
		},
	},
}
