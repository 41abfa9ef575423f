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
}
