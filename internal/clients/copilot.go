package clients

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/dialect"
	"github.com/beneath/beneath/internal/installed"
)

// GitHub Copilot CLI also obeys Claude Code's hooks, rules, commands and subagents, which that client's file covers.
var _ = register(Client{
	Name: "copilot", rank: 8, Since: dialect.Edition3, Home: ".copilot", HomeVar: "COPILOT_HOME",
	Roots: slices.Concat(roots(UserHome, ".agents/skills"), roots(OwnHome, "skills"), roots(Project, ".claude/skills", ".agents/skills", ".github/skills")),
	Walk:  EachFolder, Search: Search{Depth: 64, SkipsDots: true},
	SkillKeys:    []string{"allowed-tools", "argument-hint", "user-invocable", "disable-model-invocation"},
	Instructions: []string{".github/copilot-instructions.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md"}, Imports: true,
	NamedInstructions: rulesIn(githubRules, claudeRules),
	Own:               []string{".github/copilot", ".github/hooks", ".github/extensions", ".github/plugin"},
	Files:             copilotFiles,

	Installed: copilotInstalled,
})

func copilotFiles() []File {
	settings := &dialect.Format{Syntax: dialect.JSON, Keys: copilotKeys}
	servers := &dialect.Format{Syntax: dialect.JSON, Keys: dialect.ServerFile.Keys, StartsServers: true}
	return slices.Concat(
		in(".", dialect.ServerFile, ".mcp.json"),
		in(".github", servers, "mcp.json"),
		in(".github", settings, "copilot/settings.json", "copilot/settings.local.json", "copilot/config.json"),
		in(".github", dialect.HookFile, "hooks/**/*.json"),
		in(".github", dialect.Programs, "lsp.json"),
		in(".github", dialect.RuleFile, "instructions/**/*.md"),
		in(".github", dialect.Subagent, "agents/**/*.md"),
		in(".github", dialect.Code, "extensions/*/extension.mjs", "extensions/*/extension.cjs", "extensions/*/extension.js"),
		in(".github", marketplace, "plugin/marketplace.json"),
		in(".github", manifest, "plugin/plugin.json"),
	)
}

// copilotKeys has the keys that "copilot config --repo" says a repository can set.
func copilotKeys() []dialect.Rule {
	return []dialect.Rule{
		dialect.Hooks("hooks"),
		dialect.Enables("enabledPlugins"),
		dialect.Under("extraKnownMarketplaces.*.source marketplaces.*.source", marketplaceSourceKeys()...),
		dialect.Names("hookDirectories", dialect.HookFile, dialect.FromProject),
		dialect.Names("skillDirectories", dialect.SkillsFolder, dialect.FromProject),
		dialect.Names("agentDirectories", dialect.Subagent, dialect.FromProject),
		dialect.Names("instructionDirectories", dialect.RuleFile, dialect.FromProject),
		dialect.Unguards("disableAllHooks", dialect.IsSet),
		dialect.Restricts("deniedUrls disabledMcpServers disabledSkills"),
		dialect.Harmless("$schema model effortLevel contextTier autoTier mergeStrategy respectGitignore companyAnnouncements includeCoAuthoredBy"),
	}
}

func copilotInstalled(r *installed.Reader) {
	type record struct {
		Name      string
		CachePath string `json:"cache_path"`
		Enabled   bool
	}
	recorded, _ := installed.OwnJSON[struct{ InstalledPlugins []record }](r, filepath.Join(r.Own, "config.json"))
	for _, plugin := range recorded.InstalledPlugins {
		if !plugin.Enabled && !r.EveryPlugin {
			continue
		}
		p, ok := r.Copied(plugin.CachePath)
		if !ok {
			continue
		}
		m, _ := r.Manifest(p, "plugin.json", ".plugin/plugin.json", ".github/plugin/plugin.json", ".claude-plugin/plugin.json")
		if len(m.Skills) == 0 {
			m.Skills = installed.StringList{"skills"}
		}
		r.Add(p, p.Namespace(m, plugin.Name), m.Skills)
	}
	file := filepath.Join(r.Own, "settings.json")
	settings, err := installed.ReadOwn[struct{ DisabledSkills installed.StringList }](file)
	r.CheckSwitches(&r.ByUser, file, err)
	for _, name := range settings.DisabledSkills {
		r.ByUser.Off[strings.ToLower(name)] = true
		for _, root := range r.Plugins {
			r.ByUser.Off[strings.ToLower(root.Namespace+":"+name)] = true
		}
	}
}

const githubRules = ".github/instructions/**/*.instructions.md"
