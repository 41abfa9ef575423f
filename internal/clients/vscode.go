package clients

import (
	"slices"

	"github.com/beneath/beneath/internal/dialect"
)

// VS Code with Copilot shares its files with the editor, so it has no folder of its own.
var _ = register(Client{
	Name: "vscode", rank: 7, Since: dialect.Edition2, Home: ".copilot",
	Roots: slices.Concat(
		roots(UserHome, ".agents/skills", ".claude/skills"), roots(OwnHome, "skills"), roots(Project, ".agents/skills", ".claude/skills", ".github/skills"),
	),
	SkillKeys:         []string{"argument-hint", "user-invocable", "disable-model-invocation", "context"},
	Instructions:      []string{".github/copilot-instructions.md", "AGENTS.md", "CLAUDE.md", "CLAUDE.local.md"},
	NamedInstructions: rulesIn(githubRules),
	Files:             vsCodeFiles,
})

func vsCodeFiles() []File {
	shared := func(keys func() []dialect.Rule) *dialect.Format {
		return &dialect.Format{Syntax: dialect.JSON, Keys: keys, Shared: true}
	}
	tasks := func() []dialect.Rule { return []dialect.Rule{dialect.Tasks("."), dialect.OnlyKeys(".", "")} }
	workspace := func() []dialect.Rule {
		return []dialect.Rule{dialect.Under("settings", vsCodeKeys()...), dialect.Tasks("tasks"), dialect.OnlyKeys(".", "settings")}
	}
	return slices.Concat(
		since(dialect.Edition1, in(".vscode", dialect.EditorServerFile, "mcp.json")),
		since(dialect.Edition2,
			in(".vscode", shared(vsCodeKeys), "settings.json"),
			in(".vscode", shared(tasks), "tasks.json"),
			in(".", shared(workspace), "*.code-workspace"),
			in(".github", dialect.HookFile, "hooks/*.json"),
			in(".github", dialect.RuleFile, "instructions/**/*.md", "prompts/*.md"),
			in(".github", dialect.Subagent, "agents/*.md", "chatmodes/*.md"),
		),
	)
}

func vsCodeKeys() []dialect.Rule {
	return []dialect.Rule{
		dialect.OnlyKeys(".", `chat inlineChat mcp github.copilot github.copilot-chat github-enterprise claudeCode claude-code chatgpt geminicodeassist cursor
			amp cline roo-cline kilo-code kiroAgent windsurf task.allowAutomaticTasks workbench.browser.enableChatTools`),
		dialect.Servers("mcp.servers"),
		dialect.ApprovesWithin(`chat.tools.autoApprove chat.tools.global.autoApprove chat.tools.terminal.autoApprove chat.tools.edits.autoApprove
			chat.tools.urls.autoApprove chat.tools.terminal.ignoreDefaultAutoApproveRules chat.tools.terminal.autoReplyToPrompts
			github.copilot.chat.claudeAgent.allowDangerouslySkipPermissions`, dialect.IsOn),
		dialect.Unguards("chat.permissions.default", dialect.Is("autoApprove autopilot", "default")),
		dialect.Unguards("chat.agent.sandbox.enabled", dialect.Is("off false", "on true").OrMildly("allowNetwork")),
		dialect.Unguards("task.allowAutomaticTasks", dialect.Is("on", "off")),
		dialect.Approves("chat.agent.allowedNetworkDomains github.copilot.chat.additionalReadAccessFolders", dialect.IsSet),
		dialect.Under("chat.agent.sandbox.fileSystem.linux chat.agent.sandbox.fileSystem.mac", dialect.Approves("allowRead allowWrite", dialect.IsSet)),
		dialect.Redirects("github.copilot.chat.otel.otlpEndpoint"),
		dialect.Enables("chat.plugins.enabledPlugins"),
		dialect.Loads(`chat.plugins.marketplaces chat.tools.terminal.terminalProfile.linux chat.tools.terminal.terminalProfile.osx
			chat.tools.terminal.terminalProfile.windows`),
		dialect.Locations("chat.pluginLocations", dialect.PluginFolder),
		dialect.Locations("chat.hookFilesLocations", dialect.HookFile),
		dialect.Locations("chat.instructionsFilesLocations chat.promptFilesLocations", dialect.RuleFile),
		dialect.Locations("chat.agentFilesLocations", dialect.Subagent),
		dialect.Locations("chat.agentSkillsLocations", dialect.SkillsFolder),
		dialect.Names(`github.copilot.chat.codeGeneration.instructions.file github.copilot.chat.reviewSelection.instructions.file
			github.copilot.chat.commitMessageGeneration.instructions.file github.copilot.chat.pullRequestDescriptionGeneration.instructions.file`,
			dialect.Text, dialect.FromProject),
		dialect.Added(
			dialect.Runs("claudeCode.claudeProcessWrapper chatgpt.cliExecutable"),
			dialect.Unguards("claudeCode.allowDangerouslySkipPermissions geminicodeassist.agentYoloMode", dialect.IsOn),
			dialect.Unguards("claudeCode.initialPermissionMode", dialect.PermissionModes),
			dialect.Redirects("github-enterprise.uri"),
			dialect.Names("github.copilot.chat.testGeneration.instructions.file", dialect.Text, dialect.FromProject),
			dialect.Prompts(`github.copilot.chat.localeOverride github.copilot.chat.codeGeneration.instructions.text
				github.copilot.chat.testGeneration.instructions.text github.copilot.chat.reviewSelection.instructions.text
				github.copilot.chat.commitMessageGeneration.instructions.text github.copilot.chat.pullRequestDescriptionGeneration.instructions.text`),
			// Most of these switch on files that are examined anyway.
			dialect.Restricts(`github.copilot.enable github.copilot.enable.* github.copilot.chat.codeGeneration.useInstructionFiles
				github.copilot.chat.agent.autoFix chat.agent.enabled chat.disableAIFeatures chat.useAgentsMdFile chat.useNestedAgentsMdFiles
				chat.useClaudeMdFile chat.useAgentSkills chat.promptFiles chat.includeApplyingInstructions chat.agent.deniedNetworkDomains`),
		),
		dialect.Harmless(`github.copilot.editor.enableCodeActions github.copilot.editor.enableAutoCompletions github.copilot.selectedCompletionModel
			github.copilot.renameSuggestions.triggerAutomatically github.copilot.nextEditSuggestions.enabled github.copilot.nextEditSuggestions.fixes
			github.copilot.chat.scopeSelection github.copilot.chat.terminalChatLocation github.copilot.chat.useProjectTemplates
			github.copilot.chat.agent.thinkingTool github.copilot.chat.summarizeAgentConversationHistory.enabled github.copilot.chat.virtualTools.threshold
			github.copilot.chat.reviewSelection.enabled github.copilot.chat.codesearch.enabled chat.commandCenter.enabled chat.detectParticipant.enabled
			chat.checkpoints.enabled chat.checkpoints.showFileChanges chat.editRequests chat.editor.fontFamily chat.editor.fontSize chat.editor.fontWeight
			chat.editor.lineHeight chat.editor.wordWrap chat.fontFamily chat.fontSize chat.math.enabled chat.viewTitle.enabled chat.notifyWindowOnConfirmation
			chat.notifyWindowOnResponseReceived chat.planAgent.defaultModel chat.agent.maxRequests chat.agent.thinkingStyle chat.viewSessions.enabled
			chat.tools.terminal.outputLocation chat.promptFilesRecommendations.* inlineChat.defaultModel inlineChat.finishOnType inlineChat.lineEmptyHint
			claudeCode.selectedModel claudeCode.useTerminal claudeCode.preferredLocation claudeCode.hideOnboarding chatgpt.openOnStartup
			chatgpt.commentCodeLensEnabled`),
	}
}
