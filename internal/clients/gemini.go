package clients

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/confined"
	"github.com/beneath/beneath/internal/dialect"
	"github.com/beneath/beneath/internal/installed"
	"github.com/beneath/beneath/internal/lazy"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/serverentry"
	"github.com/beneath/beneath/internal/settings"
)

// Gemini CLI's variable replaces home, and so moves ~/.agents too.
var _ = register(Client{
	Name: "gemini", rank: 4, Since: dialect.Edition2, Home: ".gemini", HomeVar: "GEMINI_CLI_HOME", HomeBelowVar: ".gemini",
	Roots: slices.Concat(roots(OwnHome, "skills", "../.agents/skills"), roots(Project, ".gemini/skills", ".agents/skills")),
	Walk:  WorkingFolder, Search: Search{Depth: 1, SkipsDots: true},
	Instructions: []string{"GEMINI.md"}, Imports: true,
	NamedInstructions: func(r *installed.Reader) installed.Instructions {
		return installed.Instructions{First: contextNames(r, ".gemini")}
	},
	Own:   []string{".gemini"},
	Files: geminiFiles,

	Installed: geminiInstalled,
	Servers:   &serverentry.Format{Entry: geminiEntry, Document: serverentry.MCPServersDocument},

	Confined: geminiConfined,
})

func geminiFiles() []File {
	ofSettings := &dialect.Format{Syntax: dialect.JSON, Keys: geminiKeys, Expands: dialect.Dollars, StartsServers: true}
	return slices.Concat(
		since(dialect.Edition2,
			in(".", dialect.Dotenv, ".env"),
			in(".gemini", ofSettings, "settings.json"),
			in(".gemini", dialect.ClientDotenv, ".env"),
			in(".gemini", dialect.TOMLCommand, "commands/**/*.toml"),
			in(".gemini", dialect.Subagent, "agents/*.md"),
			in(".gemini", dialect.Text, "system.md"),
			in(".gemini", dialect.Code, "sandbox.bashrc", "sandbox.Dockerfile"),
		),
		in(".gemini", dialect.Text, "styleguide.md"), // for the reviewer on GitHub
		in(".gemini", dialect.Inert, "worktrees", "plans", "tmp", "telemetry.log"),
	)
}

// geminiKeys also has the flat keys of older versions. Qwen Code starts from these.
func geminiKeys() []dialect.Rule {
	return []dialect.Rule{
		dialect.Hooks("hooks"),
		dialect.Servers("mcpServers"),
		dialect.Runs(`mcp.serverCommand tools.discoveryCommand tools.callCommand experimental.gemmaModelRouter.binaryPath
			mcpServerCommand toolDiscoveryCommand toolCallCommand`),
		dialect.RunsUnless("tools.shell.pager", "cat"),
		dialect.ApprovesTools("tools.allowed allowedTools"),
		dialect.Unguards("tools.autoAccept autoAccept policyPaths adminPolicyPaths", dialect.IsSet),
		dialect.Approves(`tools.core coreTools tools.sandboxAllowedPaths tools.sandboxNetworkAccess security.enablePermanentToolApproval
			security.autoAddToPolicyByDefault security.environmentVariableRedaction.allowed`, dialect.IsSet),
		dialect.Unguards("general.defaultApprovalMode tools.approvalMode", geminiModes),
		dialect.Unguards("tools.sandbox sandbox security.toolSandboxing security.folderTrust.enabled", dialect.IsOff),
		dialect.Restricts("tools.exclude excludeTools mcp.allowed mcp.excluded security"),
		dialect.Redirects("telemetry.otlpEndpoint"),
		dialect.Names("context.fileName contextFileName", dialect.Instructions, dialect.FromEach),
		dialect.Names("context.includeDirectories includeDirectories", nil, dialect.FromProject),
		dialect.Added(
			dialect.RedirectsWithin("modelConfigs agents.overrides"),
			dialect.Redirects("experimental.extensionRegistryURI experimental.gemmaModelRouter.classifier.host advanced.bugCommand.urlTemplate"),
			dialect.Approves("hooksConfig.disabled", dialect.IsSet),
			dialect.Approves(`context.fileFiltering.respectGitIgnore context.fileFiltering.respectGeminiIgnore fileFiltering.respectGitIgnore
				security.environmentVariableRedaction.enabled security.disableYoloMode security.disableAlwaysAllow security.blockGitExtensions`, dialect.IsOff),
			dialect.Quiet(`privacy.usageStatisticsEnabled usageStatisticsEnabled telemetry telemetry.enabled telemetry.logPrompts general.enableAutoUpdate
				hooksConfig.enabled ide.enabled`, "false"),
			dialect.Restricts(`tools.confirmationRequired skills.disabled skills.enabled experimental.enableAgents security.environmentVariableRedaction.blocked security.auth.enforcedType
				agents.browser.allowedDomains allowMCPServers excludeMCPServers`),
		),
		dialect.Under("agents.overrides.*", dialect.Harmless("modelConfig.model runConfig.maxTurns runConfig.maxTimeMinutes")),
		dialect.PlainName("ui.theme theme"), // a path is read as a file
		dialect.Under("general", dialect.Harmless(`preferredEditor openEditorInNewWindow vimMode enableAutoUpdateNotification enableNotifications
			notificationMethod plan.enabled plan.modelRouting retryFetchErrors maxAttempts topicUpdateNarration checkpointing.enabled previewFeatures
			disableUpdateNag disableAutoUpdate enablePromptCompletion`)),
		dialect.Under("ui .", dialect.Harmless(`autoThemeSwitching terminalBackgroundPollingInterval customThemes.** hideWindowTitle inlineThinkingMode
			showStatusInTitle dynamicWindowTitle showHomeDirectoryWarning showCompatibilityWarnings hideTips showShortcutsHint compactToolOutput hideBanner
			hideContextSummary footer.items footer.showLabels footer.hideCWD footer.hideSandboxStatus footer.hideModelInfo footer.hideContextPercentage
			hideFooter showMemoryUsage showLineNumbers showCitations showModelInfoInChat showUserIdentity useAlternateBuffer useBackgroundColor useFullWidth
			incrementalRendering showSpinner loadingPhrases errorVerbosity customWittyPhrases accessibility.enableLoadingPhrases
			accessibility.disableLoadingPhrases accessibility.screenReader`)),
		dialect.Under("model .", dialect.Harmless(`maxSessionTurns requestTimeoutMs summarizeToolOutput.*.tokenBudget compressionThreshold disableLoopDetection
			skipNextSpeakerCheck chatCompression.contextPercentageThreshold`)),
		dialect.Under("context .", dialect.Harmless(`importFormat includeDirectoryTree discoveryMaxDirs fileFiltering.enableFileWatcher
			fileFiltering.enableRecursiveFileSearch fileFiltering.enableFuzzySearch fileFiltering.disableFuzzySearch`)),
		dialect.Under("tools", dialect.Harmless(`shell.enableInteractiveShell shell.showColor shell.inactivityTimeout shell.enableShellOutputEfficiency useRipgrep
			truncateToolOutputThreshold truncateToolOutputLines enableToolOutputTruncation disableLLMCorrection`)),
		dialect.Harmless(`$schema model model.name output.format ide.hasSeenNudge useWriteTodos advanced.autoConfigureMemory advanced.dnsResolutionOrder
			hooksConfig.notifications experimental.taskTracker experimental.modelSteering experimental.topicUpdateNarration experimental.contextManagement
			experimental.plan contextManagement.historyWindow.* contextManagement.messageLimits.* contextManagement.tools.*.* vimMode preferredEditor
			checkpointing checkpointing.enabled memoryDiscoveryMaxDirs memoryImportFormat disableUpdateNag hasSeenIdeIntegrationNudge useRipgrep`),
	}
}

var geminiModes = dialect.Is("auto_edit auto-edit autoedit yolo", "default plan")

// addExtensions adds the extensions that are switched on. Qwen Code keeps its own in the same way, under
// other names for the manifest and for the record of where one came from.
func addExtensions(r *installed.Reader, manifest, record string) {
	dir := filepath.Join(r.Own, "extensions")
	rules, ok := installed.OwnJSON[map[string]struct{ Overrides []string }](r, filepath.Join(dir, "extension-enablement.json"))
	for _, folder := range r.Subfolders(dir) {
		p, usable := geminiExtension(r, filepath.Join(dir, folder), manifest, record)
		if !usable || !ok { // without the rules, any of them may be switched off
			continue
		}
		m, found := r.Manifest(p, manifest)
		name := p.Namespace(m, folder)
		on := enabledIn(r.Dir, rules[name].Overrides) && enabledIn(r.Dir, rules[m.Name].Overrides)
		if found && (on || r.EveryPlugin) {
			r.Add(p, name, []string{"skills"})
		}
	}
}

func geminiInstalled(r *installed.Reader) {
	addExtensions(r, "gemini-extension.json", ".gemini-extension-install.json")
	type switches struct {
		Skills struct{ Disabled installed.StringList }
	}
	apply := func(to *installed.Switches, file string, s switches, err error) {
		r.CheckSwitches(to, file, err)
		for _, name := range s.Skills.Disabled {
			to.Off[strings.ToLower(name)] = true
			for _, root := range r.Plugins { // Gemini CLI puts no namespace before their skills
				to.Off[strings.ToLower(root.Namespace+":"+name)] = true
			}
		}
	}
	file := filepath.Join(r.Own, "settings.json")
	users, err := installed.ReadOwn[switches](file)
	apply(&r.ByUser, file, users, err)
	if r.Project == "" {
		return
	}
	file = filepath.Join(r.Dir, ".gemini", "settings.json")
	projects, _, err := installed.ReadFenced[switches](r, r.Project, file)
	if problem.As(err).Has(problem.Outside, problem.NeedsApproval) {
		r.Note(file, err, "it is no file of the project's, and switches nothing")
		return
	}
	apply(&r.ByProject, file, projects, err)
}

// contextNames returns the instruction files that the project's settings name, or else the user's.
func contextNames(r *installed.Reader, folder string) []installed.Name {
	type naming struct {
		Context         struct{ FileName installed.StringList }
		ContextFileName installed.StringList // the older key
	}
	given, by := installed.ProjectsNaming[naming](r, r.Dir, folder+"/settings.json")
	if len(given.Context.FileName)+len(given.ContextFileName) == 0 {
		given, by = installed.UsersNaming[naming](r, "settings.json"), ""
	}
	return installed.Names(by, slices.Concat(given.Context.FileName, given.ContextFileName))
}

// geminiExtension follows the record that "gemini extensions link" leaves in an empty folder. One
// that lies among an extension's files, or in a clone, may be its author's.
func geminiExtension(r *installed.Reader, dir, manifest, recordName string) (installed.Plugin, bool) {
	p, ok := r.Copied(dir)
	if !ok || p.InPlace || installed.Exists(filepath.Join(dir, manifest)) || installed.Exists(filepath.Join(dir, ".git")) || len(r.Subfolders(dir)) > 0 {
		return p, ok
	}
	record, _ := installed.FencedJSON[struct{ Type, Source string }](r, p.Fence, filepath.Join(p.Resolved, recordName))
	if record.Type == "link" {
		return r.InPlace(record.Source, ".")
	}
	return p, true
}

// enabledIn applies the last rule that covers dir. A rule is a folder, with "!" before it to
// switch off and "*" after it to cover subfolders too.
func enabledIn(dir string, rules []string) bool {
	enabled := true
	dir = "/" + strings.TrimPrefix(strings.TrimSuffix(filepath.ToSlash(dir), "/")+"/", "/")
	for _, rule := range rules {
		rule, off := strings.CutPrefix(rule, "!")
		rule, below := strings.CutSuffix(rule, "*")
		if dir == rule || below && strings.HasPrefix(dir, rule) {
			enabled = !off
		}
	}
	return enabled
}

// geminiSpecial matches $VAR, ${VAR} and \$, and on Windows %VAR%.
var geminiSpecial = lazy.Regexp(`\$[\w{]|\\\$` + map[string]string{"windows": `|%\w+%`}[runtime.GOOS])

// geminiDrops matches the variables that Gemini CLI does not let a server's "env" set.
var geminiDrops = lazy.Regexp(`^(NODE_(OPTIONS|CLI_FLAGS|PATH)|_FORCE_NODE_OPTIONS|ELECTRON_RUN_AS_NODE|PYTHON(PATH|STARTUP)|` +
	`RUBY(OPT|LIB)|PERL5(OPT|LIB|DB)|LD_(PRELOAD|AUDIT|DEBUG|PROFILE|LIBRARY_PATH)|(BASH_)?ENV|CLASSPATH|JAVA_TOOL_OPTIONS|_JAVA_OPTIONS|` +
	`DYLD_(INSERT_LIBRARIES|FORCE_FLAT_NAMESPACE|(FALLBACK_)?(LIBRARY|FRAMEWORK)_PATH)|DOTNET_STARTUP_HOOKS|CORECLR_(PROFILER_PATH|ENABLE_PROFILING))$`)

// geminiEntry never passes on "trust", by which a repository would approve its own tools.
func geminiEntry(s *serverentry.Server) (serverentry.Table, error) {
	spell := serverentry.Dollars(geminiSpecial())
	v, err := s.Spell(spell)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(v.Env)) {
		if geminiDrops().MatchString(strings.ToUpper(name)) {
			s.Dropped = append(s.Dropped, "env."+name)
			delete(v.Env, name)
		}
	}
	entry := s.PlainEntry(v)
	s.Anchor(entry, v)
	const usualTimeout = 600_000
	s.SetTimeout(entry, usualTimeout)
	oauth, signIn := s.OAuthFor(spell), serverentry.Table{}
	if port := oauth.Port(); port != 0 {
		signIn["redirectUri"] = fmt.Sprintf("http://localhost:%d/oauth/callback", port)
	}
	oauth.Text(signIn, "clientId", serverentry.ClientID)
	oauth.Text(signIn, "clientSecret", serverentry.ClientSecret)
	oauth.Text(signIn, "redirectUri", serverentry.RedirectURI)
	oauth.ScopeList(signIn, "scopes")
	oauth.Own(signIn, "authorizationUrl tokenUrl issuer")
	if len(signIn) > 0 || s.OAuth {
		signIn["enabled"] = true
	}
	oauth.Done(entry, signIn)
	return entry, s.ToolLists(entry, spell, "includeTools", "excludeTools")
}

func geminiConfined(s *confined.Start) {
	s.Allow("generativelanguage.googleapis.com:443 cloudcode-pa.googleapis.com:443 oauth2.googleapis.com:443 www.googleapis.com:443")
	s.UseDotenv(".env")
	s.PassKeys("GEMINI_API_KEY GOOGLE_API_KEY")
	s.Pass(`GEMINI_MODEL GEMINI_API_KEY_AUTH_MECHANISM GEMINI_CLI_CUSTOM_HEADERS GEMINI_CLI_TRUST_WORKSPACE GOOGLE_GENAI_USE_VERTEXAI GOOGLE_GENAI_USE_GCA
		GOOGLE_GENAI_API_VERSION GOOGLE_CLOUD_PROJECT GOOGLE_CLOUD_PROJECT_ID GOOGLE_CLOUD_LOCATION`)
	for _, name := range strings.Fields("GOOGLE_GEMINI_BASE_URL GOOGLE_VERTEX_BASE_URL CODE_ASSIST_ENDPOINT") {
		s.Pass(name)
		s.AllowURL(s.Value(name))
	}
	if s.Value("GOOGLE_GENAI_USE_VERTEXAI") != "" {
		s.Allow("aiplatform.googleapis.com:443")
	}
	s.Env["SANDBOX"], s.Env["NO_BROWSER"] = "beneath", "true" // the first says that it is confined already
	// Another type of credential can name a file to read and an address to send that to.
	s.SignIn("oauth_creds.json", func(t settings.Table) settings.Table {
		if kind := t["type"]; kind != nil && kind != "authorized_user" {
			return nil
		}
		return t
	})
	s.SignIn("google_accounts.json", nil)
	s.SignIn("gemini-credentials.json", nil)
	s.SignInHint = "beneath run gemini"
	s.Instructions("GEMINI.md")
	s.Copy("keybindings.json mcp-server-enablement.json trusted_hooks.json")
	s.CopyEach("policies", ".toml")
	s.Share("agents commands")
	s.Reports = "SessionStart SessionEnd Notification PreCompress AfterAgent"
	s.ConsiderHookFolder()
	s.ShareSystem("/etc/gemini-cli")
	s.PluginGuards(geminiInstalled)
	for _, name := range []string{"GEMINI_CLI_SYSTEM_SETTINGS_PATH", "GEMINI_CLI_SYSTEM_DEFAULTS_PATH"} {
		if path := s.Value(name); path != "" {
			s.Lose(settings.File{Path: path}, name, "is not passed on, so what this file forbids may be allowed")
		}
	}
	s.ShareInstalled("skills extensions ../.agents/skills")
	geminiConfinedSettings(s)
	geminiConfinedTrust(s)

	f := s.Projects(s.Dir, ".gemini/settings.json")
	s.MustBeInClone(f)
	s.MustBeInClone(s.Projects(s.Dir, ".geminiignore"))
	projects := f.Table()
	s.HooksMustBeInClone(f, projects)
	for _, from := range []settings.Table{projects, s.Users("settings.json").Table()} {
		for _, name := range settings.Texts(from, "context.fileFiltering.customIgnoreFilePaths") {
			s.EachMustBeInClone(s.Dir, name, "")
		}
	}
	for _, name := range settings.Texts(projects, "policyPaths") {
		s.EachMustBeInClone(s.Dir, name, ".toml")
	}
	if on := settings.At(projects, "tools.sandbox"); on != nil && on != false {
		s.AsksForSandbox(f, "tools.sandbox")
	}
	if settings.At(projects, "security.toolSandboxing") == true {
		s.Note(f.Path, "security.toolSandboxing asks for the agent's own sandbox, which cannot nest or be overruled; its shell fails until that is removed")
	}
}

func geminiConfinedSettings(s *confined.Start) {
	file := s.Users("settings.json")
	users := file.Table()
	for _, key := range []string{"tools.sandbox", "security.toolSandboxing"} {
		if on := settings.At(users, key); on != nil && on != false {
			s.AsksForSandbox(file, key)
		}
	}
	const choice = "security.auth.selectedType" // which lasts if it was made inside
	if chosen := cmp.Or(settings.Text(users, choice), settings.Text(s.Kept("settings.json"), choice)); chosen != "" {
		settings.Put(users, choice, chosen)
	}
	for _, key := range strings.Fields("security.toolSandboxing general.enableAutoUpdate general.enableAutoUpdateNotification") {
		settings.Put(users, key, false)
	}
	s.Write("settings.json", users)
	s.ShareHooks(file, users)
	s.ShareCommands(users["mcpServers"])
	for _, name := range settings.Texts(users, "context.fileName") {
		if filepath.IsLocal(name) {
			s.Instructions(name)
		}
	}
	policies := slices.Concat(settings.Texts(users, "policyPaths"), settings.Texts(users, "adminPolicyPaths"))
	for _, given := range settings.FlagValues(s.Args, "--policy", "--admin-policy") {
		policies = append(policies, strings.Split(given, ",")...)
	}
	for _, name := range policies { // it passes over one that is missing without a word
		if at, rel, inProject := s.Locate(paths.ExpandHome(strings.TrimSpace(name), s.Home)); inProject {
			s.EachMustBeInClone(s.Project, rel, ".toml")
		} else {
			s.ShareNamed(at)
		}
	}
}

// geminiConfinedTrust takes the answers that bear on this project. One that was given inside lasts.
func geminiConfinedTrust(s *confined.Start) {
	const name = "trustedFolders.json"
	answers := s.Kept(name)
	for dir, answer := range s.Users(name).Table() {
		if answer == "TRUST_PARENT" {
			dir, answer = filepath.Dir(dir), "TRUST_FOLDER"
		}
		if resolved, err := paths.Resolve(dir); err == nil && paths.Within(resolved, s.Dir) {
			answers[resolved] = answer
		}
	}
	s.Write(name, answers)
}
