package clients

import (
	"slices"

	"github.com/beneath/beneath/internal/dialect"
	"github.com/beneath/beneath/internal/installed"
)

// Qwen Code began as a fork of Gemini CLI, and trusts every folder unless the user says otherwise.
var _ = register(Client{
	Name: "qwen", rank: 9, Since: dialect.Edition3, Home: ".qwen", HomeVar: "QWEN_HOME",
	Roots: slices.Concat(roots(UserHome, ".agents/skills"), roots(OwnHome, "skills"), roots(Project, ".agents/skills", ".qwen/skills")),
	Walk:  WorkingFolder, Search: Search{Depth: 1},
	SkillKeys:    []string{"hooks", "model", "argument-hint", "when_to_use", "disable-model-invocation", "paths"},
	Instructions: []string{"QWEN.md", "AGENTS.md"}, Imports: true,
	NamedInstructions: func(r *installed.Reader) installed.Instructions {
		return installed.Instructions{First: contextNames(r, ".qwen"), Replaces: true, Patterns: []installed.Name{{Path: ".qwen/rules/**/*.md"}}}
	},
	Own:   []string{".qwen"},
	Files: qwenFiles,

	Installed: func(r *installed.Reader) { addExtensions(r, "qwen-extension.json", ".qwen-extension-install.json") },
})

func qwenFiles() []File {
	settings := &dialect.Format{Syntax: dialect.JSON, Keys: qwenKeys, Expands: dialect.Dollars, StartsServers: true}
	return slices.Concat(
		in(".", dialect.Dotenv, ".env"),
		in(".", dialect.Programs, ".lsp.json"),
		in(".qwen", settings, "settings.json", "settings.json.orig"), // the second counts if the first cannot be parsed
		in(".qwen", dialect.ClientDotenv, ".env"),
		in(".qwen", dialect.RuleFile, "rules/**/*.md"),
		in(".qwen", dialect.BraceCommand, "commands/**/*.md"),
		in(".qwen", dialect.TOMLCommand, "commands/**/*.toml"),
		in(".qwen", dialect.Subagent, "agents/*.md"),
		in(".qwen", dialect.Text, "system.md", "output-language.md", "review-rules.md", "PROJECT_SUMMARY.md", "memory/**/*.md"),
		in(".qwen", dialect.Code, "sandbox.bashrc", "sandbox.Dockerfile"),
		in(".qwen", dialect.Inert, "tmp", "reviews", "review-cache"),
	)
}

func qwenKeys() []dialect.Rule {
	return append(geminiKeys(),
		dialect.Runs("ui.statusLine shellPager"),
		dialect.Loads("tools.sandboxImage"),
		dialect.Environment("env", ""),
		dialect.ApprovesTools("permissions.allow"),
		dialect.Unguards("approvalMode", geminiModes),
		dialect.Unguards("disableAllHooks", dialect.IsSet),
		dialect.Unguards("folderTrust", dialect.IsOff),
		dialect.Approves("security.allowedHttpHookUrls", dialect.IsSet),
		dialect.Approves("context.fileFiltering.respectQwenIgnore", dialect.IsOff),
		dialect.Redirects("proxy security.auth.baseUrl telemetry.otlpTracesEndpoint telemetry.otlpLogsEndpoint telemetry.otlpMetricsEndpoint"),
		dialect.RedirectsWithin("modelProviders"),
		dialect.Prompts("general.outputLanguage"),
		dialect.Restricts("permissions.deny permissions.ask slashCommands.disabled"),
		dialect.PlainName("general.language"), // a path is imported as code
		dialect.Under("model.generationConfig contentGenerator", dialect.Harmless(`timeout maxRetries retryErrorCodes enableCacheControl splitToolMedia
			schemaCompliance contextWindowSize samplingParams.temperature samplingParams.top_p samplingParams.max_tokens`)),
		dialect.Under("model .", dialect.Harmless("sessionTokenLimit skipLoopDetection skipStartupContext")),
		dialect.Under("ui .", dialect.Harmless(`renderMode enableWelcomeBack enableUserFeedback enableFollowupSuggestions feedbackLastShownTimestamp compactMode
			shellOutputMaxLines customBannerTitle customBannerSubtitle`)),
		dialect.Harmless(`$version fastModel modelPricing.** general.showSessionRecap general.sessionRecapAwayThresholdMinutes general.terminalBell
			general.chatRecording general.defaultFileEncoding context.clearContextOnIdle.* experimental.emitToolUseSummaries agents.displayMode
			agents.arena.maxRoundsPerAgent agents.arena.timeoutSeconds`),
	)
}
