//go:build clients && linux

package realclients

import "fmt"

// plugin writes the source of a plugin with one skill. Its description tells the versions apart.
func (w *world) plugin(dir, manifest, name, version string) {
	w.build(skillWith(dir+"/skills/"+name+"-skill", "description: "+descriptionOf(name+"-"+version), bodyOf(name+"-"+version)))
	w.addSettings(dir+"/"+manifest, encode(object{"name": name, "version": version}))
}

// The older version sorts last as a string.
const (
	oldVersion = "1.9.0"
	newVersion = "1.10.0"
)

// installClaudePlugins takes them from Git repositories, since Claude Code loads a plugin from a
// plain folder in place. An update leaves the old version in the cache.
func installClaudePlugins(w *world) {
	publish := func(name, version string) {
		dir := "market/" + name
		w.plugin(dir, ".claude-plugin/plugin.json", name, version)
		w.run(dir, "sh", "-ec", "git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm release")
	}
	var entries []object
	for _, name := range []string{"kit", "off"} {
		publish(name, oldVersion)
		entries = append(entries, object{"name": name, "source": object{"source": "url", "url": "file://" + w.path("market/"+name)}})
	}
	w.addSettings("market/.claude-plugin/marketplace.json", encode(object{"name": "market", "owner": object{"name": "a"}, "plugins": entries}))
	w.run("home", "claude", "plugin", "marketplace", "add", w.path("market"))
	w.run("home", "claude", "plugin", "install", "kit@market")
	w.run("home", "claude", "plugin", "install", "off@market")
	w.run("home", "claude", "plugin", "disable", "off@market")
	publish("kit", newVersion)
	w.run("home", "claude", "plugin", "update", "kit@market")
	if !w.exists("home/.claude/plugins/cache/market/kit/" + oldVersion + "/skills") {
		w.t.Fatal("the old version has left the cache, so passing over it proves nothing")
	}
}

// installCodexPlugins puts the old version in the cache itself, and disables in the settings.
func installCodexPlugins(w *world) {
	const manifest = ".codex-plugin/plugin.json"
	var entries []object
	for _, name := range []string{"kit", "off"} {
		w.plugin("market/"+name, manifest, name, newVersion)
		entries = append(entries, object{"name": name, "source": object{"source": "local", "path": "./" + name}})
	}
	w.addSettings("market/.agents/plugins/marketplace.json", encode(object{"name": "market", "plugins": entries}))
	w.run("home", "codex", "plugin", "marketplace", "add", w.path("market"))
	w.run("home", "codex", "plugin", "add", "kit@market")
	w.run("home", "codex", "plugin", "add", "off@market")
	w.run("home", "sed", "-i", `/^\[plugins."off@market"\]/{n;s/true/false/}`, ".codex/config.toml")
	w.plugin("home/.codex/plugins/cache/market/kit/"+oldVersion, manifest, "kit", oldVersion)
}

// installGeminiExtensions leaves no old version, since Gemini CLI keeps only one.
func installGeminiExtensions(w *world) {
	w.addSettings("home/.gemini/trustedFolders.json", fmt.Sprintf(`{%q: "TRUST_FOLDER"}`, w.path("market")))
	for _, name := range []string{"kit", "off"} {
		w.plugin("market/"+name, "gemini-extension.json", name, newVersion)
		w.run("market", "gemini", "extensions", "install", w.path("market/"+name), "--consent")
	}
	w.run("market", "gemini", "extensions", "disable", "off")
}
