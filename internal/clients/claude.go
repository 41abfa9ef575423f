package clients

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/confined"
	"github.com/beneath/beneath/internal/dialect"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/installed"
	"github.com/beneath/beneath/internal/lazy"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/serverentry"
	"github.com/beneath/beneath/internal/settings"
	"github.com/beneath/beneath/internal/text"
)

// Claude is Claude Code. A skill of the user's beats the project's.
var Claude = register(Client{
	Name: "claude", rank: 2, Since: dialect.Edition2, Home: ".claude", HomeVar: "CLAUDE_CONFIG_DIR",
	Roots: []Root{{Project, ".claude/skills"}, {OwnHome, "skills"}}, Walk: EachFolder, Search: Search{Depth: 1, ByFolder: true},
	SkillKeys: []string{
		"when_to_use", "argument-hint", "arguments", "disable-model-invocation", "user-invocable", "allowed-tools", "disallowed-tools",
		"model", "effort", "context", "agent", "background", "hooks", "paths", "shell",
	},
	Instructions: []string{"CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/AGENTS.md"}, Fallbacks: []int{3}, Imports: true,
	NamedInstructions: rulesIn(claudeRules),
	Own:               []string{".claude", ".claude-plugin"},
	Files:             claudeFiles,

	Installed: claudeInstalled,
	Servers:   &serverentry.Format{Entry: claudeEntry, Document: serverentry.MCPServersDocument},

	Confined:     claudeConfined,
	Restrictions: claudeRestrictions,
})

func claudeFiles() []File {
	ofSettings := &dialect.Format{Syntax: dialect.JSON, Keys: claudeKeys}
	return slices.Concat(
		since(dialect.Edition2,
			in(".", dialect.ServerFile, ".mcp.json"),
			in(".claude", ofSettings, "settings.json", "settings.local.json"),
			in(".claude", dialect.RuleFile, "rules/**/*.md"),
			in(".claude", dialect.Command, "commands/**/*.md"),
			in(".claude", dialect.Subagent, "agents/**/*.md"),
			in(".claude", dialect.TextWithHead, "output-styles/*.md"),
			in(".claude", dialect.Text, "agent-memory/**/*.md", "agent-memory-local/**/*.md", "loop.md", "scheduled_tasks.json"),
			in(".claude-plugin", marketplace, "marketplace.json"),
		),
		in(".claude", dialect.Inert, "worktrees", "plans", "scheduled_tasks.lock"),
	)
}

func claudeKeys() []dialect.Rule {
	return []dialect.Rule{
		dialect.Hooks("hooks"),
		dialect.Servers("mcpServers"),
		dialect.Environment("env", claudeVariables),
		dialect.Runs(`apiKeyHelper awsAuthRefresh awsCredentialExport gcpAuthRefresh otelHeadersHelper proxyAuthHelper customHeadersHelper
			statusLine subagentStatusLine fileSuggestion`),
		dialect.Enables("enabledPlugins"),
		dialect.Under("extraKnownMarketplaces.*.source additionalMarketplaces.*.source", marketplaceSourceKeys()...),
		dialect.Names("autoMemoryDirectory", dialect.Text, dialect.FromProject),
		dialect.Unguards("permissions.defaultMode", dialect.PermissionModes),
		dialect.Restricts(`permissions.deny permissions.ask permissions.disableBypassPermissionsMode disabledMcpjsonServers allowedMcpServers
			deniedMcpServers sandbox.filesystem sandbox.network sandbox.credentials`),
		dialect.ApprovesTools("permissions.allow allowedTools"),
		dialect.Unguards("enableAllProjectMcpServers enabledMcpjsonServers disableAllHooks skipDangerousModePermissionPrompt skipAutoPermissionPrompt", dialect.IsSet),
		dialect.Approves("permissions.additionalDirectories skipWebFetchPreflight autoMode.allow allowedHttpHookUrls httpHookAllowedEnvVars", dialect.IsSet),
		dialect.Under("sandbox",
			dialect.Unguards("enabled", dialect.IsOff),
			dialect.Unguards("credentials.preset", dialect.Is("none", "")),
			dialect.Unguards("filesystem.disabled network.httpProxyPort network.socksProxyPort", dialect.IsSet),
			dialect.Approves(`autoAllowBashIfSandboxed allowUnsandboxedCommands enableWeakerNestedSandbox enableWeakerNetworkIsolation
				allowNestedUserNamespaces allowNewRepositories excludedCommands ignoreViolations filesystem.allow filesystem.allowRead
				filesystem.allowWrite network.allow network.allowedDomains network.allowUnixSockets network.allowAllUnixSockets
				network.allowLocalBinding network.allowLocalPorts network.allowMachLookup network.trustGitOverSsh`, dialect.IsSet),
		),
		dialect.Added(
			dialect.Runs("processWrapper policyHelper sandbox.bwrapPath sandbox.socatPath sandbox.ripgrep"),
			dialect.Restricts(`skillOverrides.* availableModels minimumVersion forceLoginMethod forceLoginOrgUUID disableSkillShellExecution disableAutoMode
				permissions.disableAutoMode disableWorkflows disableBundledSkills disableRemoteControl disableClaudeAiConnectors disableAgentView
				disableArtifact autoMemoryEnabled claudeMdExcludes worktree.sparsePaths sandbox.failIfUnavailable sandbox.filesystem.denyRead
				sandbox.filesystem.denyWrite sandbox.network.deniedDomains deniedMcpServers.* allowedMcpServers.*`),
			dialect.Quiet("permissions.blockReadsOutsideWorkingDirectories", "true"),
			dialect.Prompts("attribution.commit attribution.pr attribution.sessionUrl language outputStyle"),
		),
		dialect.Harmless(`$schema model fallbackModel advisorModel modelOverrides.* effortLevel alwaysThinkingEnabled showThinkingSummaries fastMode
			fastModePerSessionOptIn includeCoAuthoredBy includeGitInstructions spinnerTipsEnabled spinnerVerbs.mode spinnerVerbs.verbs
			spinnerTipsOverride.tips spinnerTipsOverride.excludeDefault syntaxHighlightingDisabled prefersReducedMotion terminalProgressBarEnabled
			terminalTitleFromRename showTurnDuration showMessageTimestamps showClearContextOnPlanAccept editorMode viewMode autoScrollEnabled
			wheelScrollAccelerationEnabled axScreenReader preferredNotifChannel feedbackSurveyRate promptSuggestionEnabled awaySummaryEnabled
			autoCompactEnabled autoCompactWindow todoFeatureEnabled respectGitignore skillListingBudgetFraction skillListingMaxDescChars
			companyAnnouncements theme verbose tui autoUpdatesChannel worktree.baseRef statusLine.padding statusLine.refreshInterval`),
	}
}

const claudeVariables = `ANTHROPIC_MODEL ANTHROPIC_SMALL_FAST_MODEL ANTHROPIC_DEFAULT_OPUS_MODEL ANTHROPIC_DEFAULT_SONNET_MODEL ANTHROPIC_DEFAULT_HAIKU_MODEL
	ANTHROPIC_DEFAULT_FABLE_MODEL CLAUDE_CODE_SUBAGENT_MODEL CLAUDE_CODE_EFFORT_LEVEL API_TIMEOUT_MS BASH_DEFAULT_TIMEOUT_MS BASH_MAX_TIMEOUT_MS
	BASH_MAX_OUTPUT_LENGTH TASK_MAX_OUTPUT_LENGTH MCP_TIMEOUT MCP_TOOL_TIMEOUT MAX_MCP_OUTPUT_TOKENS MAX_THINKING_TOKENS CLAUDE_STREAM_IDLE_TIMEOUT_MS
	CLAUDE_CODE_MAX_OUTPUT_TOKENS CLAUDE_CODE_MAX_CONTEXT_TOKENS CLAUDE_CODE_MAX_RETRIES CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS
	CLAUDE_CODE_MAX_TOOL_USE_CONCURRENCY CLAUDE_AUTOCOMPACT_PCT_OVERRIDE CLAUDE_CODE_AUTO_COMPACT_WINDOW SLASH_COMMAND_TOOL_CHAR_BUDGET
	DISABLE_BUG_COMMAND DISABLE_FEEDBACK_COMMAND DISABLE_COST_WARNINGS DISABLE_NON_ESSENTIAL_MODEL_CALLS DISABLE_PROMPT_CACHING ENABLE_PROMPT_CACHING_1H
	DISABLE_AUTO_COMPACT DISABLE_COMPACT DISABLE_INTERLEAVED_THINKING DISABLE_INSTALLATION_CHECKS CLAUDE_CODE_DISABLE_TERMINAL_TITLE
	CLAUDE_CODE_DISABLE_FEEDBACK_SURVEY CLAUDE_CODE_DISABLE_ADAPTIVE_THINKING CLAUDE_CODE_DISABLE_THINKING CLAUDE_CODE_DISABLE_1M_CONTEXT
	CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS CLAUDE_CODE_DISABLE_BACKGROUND_TASKS CLAUDE_CODE_DISABLE_FAST_MODE CLAUDE_CODE_DISABLE_MOUSE
	CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS CLAUDE_CODE_NO_FLICKER CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR ENABLE_TOOL_SEARCH CLAUDE_CODE_ENABLE_TASKS
	CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS DISABLE_TELEMETRY=1 DISABLE_ERROR_REPORTING=1 DISABLE_AUTOUPDATER=1
	CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 CLAUDE_CODE_DISABLE_AUTO_MEMORY=1 CLAUDE_CODE_ENABLE_TELEMETRY=0`

type (
	claudeSettings struct {
		EnabledPlugins map[string]json.RawMessage // true, false, or a list of versions
		SkillOverrides map[string]string
		Permissions    struct{ Deny, Ask installed.StringList }
	}
	claudeRecord struct{ InstallPath, ProjectPath string }
	// claudeRecords was a single record in the file's first version.
	claudeRecords []claudeRecord

	claudeKnown struct {
		Source          struct{ Source string }
		InstallLocation string
	}
	claudeMarketplace struct {
		Metadata struct{ PluginRoot string }
		Plugins  []json.RawMessage // so that an odd one spoils no other
		entries  map[string]claudeListing
	}
	claudeListing struct {
		Name   string
		Source json.RawMessage // a path in the marketplace, or an object that names a repository
		Skills installed.StringList
		err    error
	}
)

func (rs *claudeRecords) UnmarshalJSON(raw []byte) error {
	if bytes.HasPrefix(raw, []byte("{")) {
		raw = slices.Concat([]byte("["), raw, []byte("]"))
	}
	return json.Unmarshal(raw, (*[]claudeRecord)(rs))
}

func claudeInstalled(r *installed.Reader) {
	own, withProject := claudeEnabled(r)
	dir := filepath.Join(r.Own, "plugins")
	recorded, _ := installed.OwnJSON[struct{ Plugins map[string]claudeRecords }](r, filepath.Join(dir, "installed_plugins.json"))
	known, _ := installed.OwnJSON[map[string]claudeKnown](r, filepath.Join(dir, "known_marketplaces.json"))
	marketplaces := map[string]claudeMarketplace{}
	claudeSkillPlugins(r, own, withProject)
	for _, id := range slices.Sorted(maps.Keys(recorded.Plugins)) {
		records := recorded.Plugins[id]
		if !r.EveryPlugin {
			at := slices.IndexFunc(records, func(record claudeRecord) bool { return claudeApplies(r, record) })
			if at < 0 || !own[id] && !withProject[id] {
				continue
			}
			records = records[at : at+1]
		}
		name, from := installed.SplitID(id)
		if _, read := marketplaces[from]; !read {
			marketplaces[from] = readClaudeMarketplace(r, known[from].InstallLocation)
		}
		first := len(r.Plugins)
		for _, record := range records {
			claudePlugin(r, name, record, known[from], marketplaces[from])
		}
		for i := first; i < len(r.Plugins); i++ {
			r.Plugins[i].OnByProject, r.Plugins[i].OffByProject = !own[id], !withProject[id]
		}
	}
}

// claudeSkillPlugins adds each folder among the user's skills that has a plugin's manifest. Its own
// SKILL.md stays an ordinary skill, unless the plugin is switched off.
func claudeSkillPlugins(r *installed.Reader, own, withProject map[string]bool) {
	const manifest = ".claude-plugin/plugin.json"
	root := filepath.Join(r.Own, "skills")
	for _, folder := range r.Subfolders(root) {
		dir := filepath.Join(root, folder)
		if strings.HasPrefix(folder, ".") || !installed.Exists(filepath.Join(dir, filepath.FromSlash(manifest))) {
			continue
		}
		// A plugin is its own fence, so a link would get round the approval that a skill's link needs.
		if entry, err := paths.Look(dir); err != nil || entry.Target != "" {
			r.Note(dir, errors.New("is a link to a plugin"), "only its own SKILL.md is found; name its skills folder with --root")
			continue
		}
		p, ok := r.Copied(dir)
		if !ok {
			continue
		}
		m, found := r.Manifest(p, manifest)
		id := cmp.Or(m.Name, folder) + "@skills-dir"
		isOn := func(enabled map[string]bool) bool {
			on, isSet := enabled[id]
			return on || !isSet && (m.DefaultEnabled == nil || *m.DefaultEnabled)
		}
		if on, isSet := own[id]; isSet && !on {
			r.ByUser.Off[strings.ToLower(folder)] = true
		}
		if !found || !isOn(own) && !isOn(withProject) && !r.EveryPlugin {
			continue
		}
		first := len(r.Plugins)
		folders := slices.DeleteFunc(append(m.Skills, "skills"), func(rel string) bool { return path.Clean(rel) == "." })
		r.Add(p, p.Namespace(m, folder), folders)
		for i := first; i < len(r.Plugins); i++ {
			r.Plugins[i].OnByProject, r.Plugins[i].OffByProject = !isOn(own), !isOn(withProject)
		}
	}
}

// claudeEnabled reads which plugins are on by the user's settings alone, and with the project's too.
// A project may switch a plugin that the user has installed, but cannot switch on a skill that the
// user has switched off.
func claudeEnabled(r *installed.Reader) (own, withProject map[string]bool) {
	file := filepath.Join(r.Own, "settings.json")
	users, err := installed.ReadOwn[claudeSettings](file)
	r.CheckSwitches(&r.ByUser, file, err)
	own = map[string]bool{}
	users.apply(own, r.ByUser)
	withProject = maps.Clone(own)
	if r.Project == "" {
		return own, withProject
	}
	for _, path := range slices.Compact([]string{ // lowest precedence first
		filepath.Join(r.Dir, ".claude", "settings.json"), filepath.Join(r.Dir, ".claude", "settings.local.json"),
		filepath.Join(r.Project, ".claude", "settings.local.json"),
	}) {
		projects, _, err := installed.ReadFenced[claudeSettings](r, r.Project, path)
		if problem.As(err).Has(problem.Outside, problem.NeedsApproval) {
			r.Note(path, err, "it is no file of the project's, and switches nothing")
			continue
		}
		r.CheckSwitches(&r.ByProject, path, err)
		projects.apply(withProject, r.ByProject)
	}
	return own, withProject
}

func (s claudeSettings) apply(plugins map[string]bool, skills installed.Switches) {
	for id, on := range s.EnabledPlugins {
		plugins[id] = string(on) == "true" || bytes.HasPrefix(on, []byte("["))
	}
	for name, state := range s.SkillOverrides {
		switch state {
		case "on", "name-only":
		case "user-invocable-only":
			skills.UserOnly[strings.ToLower(name)] = true
		default: // "off", or a restriction that is mistyped
			skills.Off[strings.ToLower(name)] = true
		}
	}
	for _, rule := range slices.Concat(s.Permissions.Deny, s.Permissions.Ask) {
		if m := claudeSkillRule().FindStringSubmatch(rule); m != nil {
			skills.UserOnly[strings.ToLower(m[1])] = true
		}
	}
}

// claudeSkillRule matches a rule that keeps one skill from the model, whatever its arguments.
var claudeSkillRule = lazy.Regexp(`^Skill\(/?([^\s*()]+?)(?:[ :]\*)?\)$`)

// claudeApplies reports whether a plugin was installed for every project, or for this one.
func claudeApplies(r *installed.Reader, record claudeRecord) bool {
	if record.ProjectPath == "" {
		return true
	}
	project, err := paths.Resolve(record.ProjectPath)
	return err == nil && (project == r.Project || project == r.Dir)
}

func readClaudeMarketplace(r *installed.Reader, location string) (m claudeMarketplace) {
	const name = ".claude-plugin/marketplace.json"
	if location == "" || !installed.Exists(filepath.Join(location, filepath.FromSlash(name))) {
		return m
	}
	if p, ok := r.InPlace(location, "."); ok {
		m, _ = installed.FencedJSON[claudeMarketplace](r, p.Fence, filepath.Join(p.Resolved, filepath.FromSlash(name)))
	}
	m.entries = map[string]claudeListing{}
	for _, raw := range slices.Backward(m.Plugins) {
		var entry claudeListing
		entry.err = json.Unmarshal(raw, &entry)
		m.entries[entry.Name] = entry
	}
	return m
}

func claudePlugin(r *installed.Reader, name string, record claudeRecord, from claudeKnown, marketplace claudeMarketplace) {
	entry := marketplace.entries[name]
	if entry.err != nil {
		r.Check(from.InstallLocation, text.Errorf("its entry for %q has a field of the wrong type", name))
		return
	}
	var source string
	if json.Unmarshal(entry.Source, &source) == nil && !strings.HasPrefix(source, ".") {
		source = path.Join(marketplace.Metadata.PluginRoot, source)
	}
	var p installed.Plugin
	var ok bool
	if source != "" && from.Source.Source == "directory" { // Claude Code then passes over its own copy
		p, ok = r.InPlace(from.InstallLocation, source)
	} else {
		p, ok = r.Copied(record.InstallPath)
	}
	if !ok {
		return
	}
	m, _ := r.Manifest(p, ".claude-plugin/plugin.json")
	folders := slices.Concat(m.Skills, entry.Skills)
	switch {
	case len(entry.Skills) > 0 && source != "" && path.Clean(source) == ".": // plugins that share one folder
	case len(folders) == 0 && !installed.Exists(filepath.Join(p.Resolved, "skills")) && installed.Exists(filepath.Join(p.Resolved, gate.SkillFile)):
		folders = []string{"."}
	default:
		folders = append(folders, "skills")
	}
	r.Add(p, p.Namespace(m, name), folders)
}

const claudeRules = ".claude/rules/**/*.md"

var claudeSpecial = lazy.Regexp(`\$\{`)

// claudeEntry has no working directory and no list of tools, since Claude Code has neither.
func claudeEntry(s *serverentry.Server) (serverentry.Table, error) {
	v, err := s.Spell(serverentry.Dollars(claudeSpecial()))
	entry := s.PlainEntry(v)
	if always, ok := s.Fields["alwaysLoad"].(bool); ok {
		entry["alwaysLoad"] = always
		s.Take("alwaysLoad")
	}
	if limit := s.CallTimeout(); limit > 0 {
		entry["timeout"] = limit
	}
	oauth, signIn := s.OAuthFor(serverentry.Dollars(claudeSpecial())), serverentry.Table{}
	oauth.Text(signIn, "clientId", serverentry.ClientID)
	oauth.ScopeText(signIn, "scopes")
	oauth.SetPort(signIn, "callbackPort")
	oauth.Own(signIn, "authServerMetadataUrl")
	oauth.Done(entry, signIn)
	return entry, err
}

// claudeProjectSettings returns the project's files that Claude Code reads, lowest precedence first.
func claudeProjectSettings(r *settings.Reader) (files []settings.File) {
	files = append(files, r.Projects(r.Dir, ".claude/settings.json"))
	for _, dir := range slices.Compact([]string{r.Dir, r.Project, r.MainCheckout()}) {
		files = append(files, r.Projects(dir, ".claude/settings.local.json"))
	}
	return files
}

var claudePathRule = lazy.Regexp(`^((?:Read|Edit|Write|Glob|Grep)\(!?)(~?)/([^/].*)?\)$`)

// carryClaudePermissions adds what one file forbids, so that it means the same in another file and another
// home. In a rule, "/" is the folder that its file belongs to, and "//" the top of the file system.
func carryClaudePermissions(to, from settings.Table, dir, home string) {
	escape := strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "*", `\*`, "?", `\?`).Replace
	for _, key := range []string{"permissions.deny", "permissions.ask"} {
		followsOthers := len(settings.List(to, key)) > 0
		var rules []string
		for _, rule := range settings.Texts(from, key) {
			m := claudePathRule().FindStringSubmatch(rule)
			switch {
			case followsOthers && strings.Contains(rule, "(!"): // this exception would reach the rules before it
			case m == nil:
				rules = append(rules, rule)
			case m[2] == "~":
				rules = append(rules, rule, m[1]+"/"+escape(filepath.ToSlash(home))+"/"+m[3]+")")
			default:
				rules = append(rules, m[1]+"/"+escape(filepath.ToSlash(dir))+"/"+m[3]+")")
			}
		}
		settings.Append(to, key, rules...)
	}
	settings.Strict(to, from, "permissions.disableBypassPermissionsMode permissions.disableAutoMode disableAutoMode", "disable")
	settings.Strict(to, from, `permissions.blockReadsOutsideWorkingDirectories permissions.blockWritesOutsideWorkingDirectories
		disableSkillShellExecution disableClaudeAiConnectors disableWorkflows disableRemoteControl disableArtifact`, true)
	settings.Append(to, "deniedMcpServers", settings.List(from, "deniedMcpServers")...)
	settings.Append(to, "disabledMcpjsonServers", settings.List(from, "disabledMcpjsonServers")...)
	settings.Strict(to, from, "permissions.defaultMode", "plan")
}

// claudeRestrictions returns a file for --settings. Some keys that loosen the sandbox count there, and not in a project.
func claudeRestrictions(c *settings.Carrier) (string, error) {
	out := settings.Table{}
	for _, f := range claudeProjectSettings(&c.Reader) {
		from := f.Table()
		carryClaudePermissions(out, from, c.Dir, c.Home)
		carryClaudeSandbox(out, from, c.Dir)
		for _, name := range settings.Texts(from, "disabledMcpjsonServers") {
			settings.Append(out, "deniedMcpServers", settings.Table{"serverName": name})
		}
		loseClaudeRestrictions(c, f, from)
	}
	isSettings := func(arg string) bool { return arg == "--settings" || strings.HasPrefix(arg, "--settings=") }
	if len(out) > 0 && slices.ContainsFunc(c.Args, isSettings) {
		c.Lose(settings.File{Path: "--settings"}, "this argument", "replaces the file with the project's restrictions")
	}
	document, err := text.JSON(out)
	return string(document), err
}

func carryClaudeSandbox(to, from settings.Table, dir string) {
	settings.Strict(to, from, "sandbox.enabled sandbox.failIfUnavailable sandbox.network.strictAllowlist", true)
	settings.Strict(to, from, "sandbox.allowUnsandboxedCommands sandbox.autoAllowBashIfSandboxed", false)
	settings.Append(to, "sandbox.network.deniedDomains", settings.Texts(from, "sandbox.network.deniedDomains")...)
	rooted := func(name string) string {
		if strings.HasPrefix(name, "/") || strings.HasPrefix(name, "~") {
			return name
		}
		return path.Join(filepath.ToSlash(dir), name)
	}
	for _, key := range []string{"sandbox.filesystem.denyRead", "sandbox.filesystem.denyWrite"} {
		for _, name := range settings.Texts(from, key) {
			settings.Append(to, key, rooted(name))
		}
	}
	for key, field := range map[string]string{"sandbox.credentials.files": "path", "sandbox.credentials.envVars": "name"} {
		for _, item := range settings.List(from, key) { // a "mask" would hand the real value to a host
			entry, _ := item.(settings.Table)
			name := settings.Text(entry, field)
			if field == "path" && name != "" {
				name = rooted(name)
			}
			if name != "" {
				settings.Append(to, key, settings.Table{field: name, "mode": "deny"})
			}
		}
	}
}

// claudeReports holds for Codex too, which has some of these events.
const claudeReports settings.Events = `SessionStart SessionEnd Setup Notification PostToolUse PostToolUseFailure PermissionDenied Stop StopFailure
	SubagentStart SubagentStop PreCompact PostCompact InstructionsLoaded CwdChanged FileChanged`

func loseClaudeRestrictions(c *settings.Carrier, f settings.File, from settings.Table) {
	c.LoseGuards(f, from, claudeReports)
	c.LoseEach(f, from, "allowedMcpServers claudeMdExcludes availableModels forceLoginMethod forceLoginOrgUUID", settings.NoWayAcross)
	if mode := settings.Text(from, "permissions.defaultMode"); mode == "dontAsk" || mode == "default" {
		users := settings.Text(c.Users("settings.json").Table(), "permissions.defaultMode")
		if cmp.Or(users, "default") != mode && users != "plan" {
			c.Lose(f, "permissions.defaultMode", settings.NoWayAcross)
		}
	}
	for _, rule := range slices.Concat(settings.Texts(from, "permissions.deny"), settings.Texts(from, "permissions.ask")) {
		if (rule == "Skill" || strings.HasPrefix(rule, "Skill(")) && !claudeSkillRule().MatchString(rule) {
			c.Lose(f, rule, "does not bind the skills that beneath serves")
		}
	}
	c.LoseOthers(f, from, "permissions", `allow deny ask defaultMode additionalDirectories disableBypassPermissionsMode disableAutoMode
		blockReadsOutsideWorkingDirectories blockWritesOutsideWorkingDirectories`)
	c.LoseOthers(f, from, "sandbox", `enabled failIfUnavailable allowUnsandboxedCommands autoAllowBashIfSandboxed filesystem network credentials
		excludedCommands ignoreViolations enableWeakerNestedSandbox enableWeakerNetworkIsolation allowNestedUserNamespaces allowNewRepositories
		bwrapPath socatPath ripgrep`)
	c.LoseOthers(f, from, "sandbox.filesystem", "denyRead denyWrite allow allowRead allowWrite disabled")
	c.LoseOthers(f, from, "sandbox.credentials", "files envVars")
	c.LoseOthers(f, from, "sandbox.network", `deniedDomains strictAllowlist allow allowedDomains allowUnixSockets allowAllUnixSockets allowLocalBinding
		allowLocalPorts allowMachLookup trustGitOverSsh httpProxyPort socksProxyPort`)
}

func claudeConfined(s *confined.Start) {
	s.Allow("api.anthropic.com:443 platform.claude.com:443 claude.ai:443")
	s.PassKeys("ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN CLAUDE_CODE_USE_BEDROCK CLAUDE_CODE_USE_VERTEX CLAUDE_CODE_USE_FOUNDRY")
	s.Pass(claudeVariables + " ANTHROPIC_CUSTOM_HEADERS ANTHROPIC_BETAS ANTHROPIC_VERTEX_PROJECT_ID CLOUD_ML_REGION CLAUDE_CODE_DISABLE_*")
	s.Env["DISABLE_AUTOUPDATER"], s.Env["CLAUDE_SECURESTORAGE_CONFIG_DIR"] = "1", s.SignInDir
	if value := s.Value("CLAUDE_CODE_SUBPROCESS_ENV_SCRUB"); value != "" && value != "0" {
		s.Lose(settings.File{Path: "CLAUDE_CODE_SUBPROCESS_ENV_SCRUB"}, "this variable", "is not passed on, so commands can read the agent's key")
	}
	s.SignInHint = "beneath run claude -- auth login"
	s.Instructions("CLAUDE.md")
	s.Copy("keybindings.json plugins/installed_plugins.json plugins/known_marketplaces.json")
	s.Share("agents commands rules output-styles themes workflows")
	s.Reports = claudeReports
	s.ConsiderHookFolder()
	s.ShareSystem("/etc/claude-code")
	s.OwnGuards("skills agents commands")
	claudeConfinedFlags(s)
	s.ShareInstalled("skills plugins/cache plugins/marketplaces")
	var own, withProject map[string]bool
	installed.Read(func(r *installed.Reader) { own, withProject = claudeEnabled(r) }, s.Place)
	isOn := func(id string) bool { return own[id] || withProject[id] }
	var hookFiles []string
	for name, known := range settings.Subs(s.Users("plugins/known_marketplaces.json").Table(), "") {
		s.ShareNamed(settings.Text(known, "installLocation"))
		hookFiles = append(hookFiles, claudeMarketplaceGuards(s, isOn, name, settings.Text(known, "installLocation"))...)
	}
	s.PluginGuards(claudeInstalled, hookFiles...)
	s.Prepend("--settings", `{"sandbox":{"enabled":false}}`)
	claudeConfinedState(s)

	users := claudeConfinedSettings(s)
	for _, name := range strings.Fields("ANTHROPIC_BASE_URL ANTHROPIC_BEDROCK_BASE_URL ANTHROPIC_VERTEX_BASE_URL ANTHROPIC_FOUNDRY_BASE_URL") {
		s.Pass(name)
		s.AllowURL(cmp.Or(settings.Text(users, "env."+name), s.Value(name)))
	}
	for _, key := range strings.Fields("apiKeyHelper env.ANTHROPIC_API_KEY env.ANTHROPIC_AUTH_TOKEN") {
		s.IsSignedIn = s.IsSignedIn || settings.Text(users, key) != ""
	}
	for _, key := range strings.Fields("statusLine fileSuggestion apiKeyHelper otelHeadersHelper awsAuthRefresh awsCredentialExport") {
		s.ShareCommands(users[key])
	}
}

// claudeConfinedFlags records the guards and restrictions that the arguments bring.
func claudeConfinedFlags(s *confined.Start) {
	for _, given := range settings.FlagValues(s.Args, "--settings") {
		f, from := settings.File{Path: "--settings"}, s.GivenGuards("--settings", given)
		claudeConfinedSandbox(s, f, from, s.Dir)
		if at, name, inProject := s.Locate(given); inProject && installed.Exists(at) {
			s.MustBeInClone(s.Projects(s.Project, name))
		}
		for id, isOn := range settings.Sub(from, "enabledPlugins") {
			if isOn == true {
				s.Lose(f, id, "may have a hook that "+confined.MayFail)
			}
		}
	}
	for _, given := range settings.FlagValues(s.Args, "--agents") {
		for _, agent := range settings.Subs(s.Given("--agents", given).Table(), "") {
			s.Guards(settings.File{Path: "--agents"}, agent)
		}
	}
	for _, given := range settings.FlagValues(s.Args, "--plugin-dir", "--plugin-url") {
		s.GivenPlugin(given)
	}
}

// claudeMarketplaceGuards records the hooks that a marketplace gives the plugins that are on, and returns the files of hooks that it names.
func claudeMarketplaceGuards(s *confined.Start, isOn func(id string) bool, name, dir string) (files []string) {
	fence, err := paths.Resolve(dir)
	if err != nil {
		return nil
	}
	file := settings.File{Path: filepath.Join(fence, ".claude-plugin", "marketplace.json")}
	listed, _, err := installed.ReadFenced[struct{ Plugins []settings.Table }](&installed.Reader{Place: s.Place}, fence, file.Path)
	s.MayHoldGuards(file, err)
	for _, entry := range listed.Plugins {
		if isOn(settings.Text(entry, "name") + "@" + name) {
			s.Guards(file, entry)
			files = append(files, settings.Texts(entry, "hooks")...)
		}
	}
	return files
}

// claudeConfinedSettings writes and returns the user's, with the project's restrictions. The clone lacks the
// project's local file, and the agent may have changed the other.
func claudeConfinedSettings(s *confined.Start) settings.Table {
	file := s.Users("settings.json")
	carried := settings.Table{}
	for _, f := range append(claudeProjectSettings(&s.Reader), file) {
		from, base := f.Table(), s.Dir
		if f.Path == file.Path {
			base = s.Own
			s.ShareHooks(f, from)
		} else if hasUncarried(s, f, from) {
			restricting := f.Table()
			delete(settings.Sub(restricting, "permissions"), "allow") // to which the agent adds all the time
			s.PartMustBeInClone(f, fmt.Sprint(restricting))
			s.HooksMustBeInClone(f, from)
		}
		carryClaudePermissions(carried, from, base, s.Home)
		claudeConfinedSandbox(s, f, from, base)
	}
	users, _ := settings.Parse(file.Path, file.Raw) // any failure is recorded above
	maps.Copy(settings.Within(users, "permissions"), settings.Sub(carried, "permissions"))
	delete(carried, "permissions")
	maps.Copy(users, carried)
	s.Write("settings.json", users)
	return users
}

// claudeHarmless are the settings that restrict nothing, or that are looked at one by one.
const claudeHarmless = `$schema permissions sandbox hooks model effortLevel alwaysThinkingEnabled outputStyle language theme statusLine spinnerTipsEnabled
	prefersReducedMotion attribution includeCoAuthoredBy enabledMcpjsonServers enableAllProjectMcpServers extraKnownMarketplaces cleanupPeriodDays`

// hasUncarried reports whether a project's file has a setting that may restrict, and that carryClaudePermissions leaves out.
func hasUncarried(s *confined.Start, f settings.File, from settings.Table) bool {
	trial, carried := &settings.Carrier{Reader: settings.Reader{Place: s.Place}}, settings.Table{}
	loseClaudeRestrictions(trial, f, from)
	carryClaudePermissions(carried, from, s.Dir, s.Home)
	trial.LoseOthers(f, from, "", claudeHarmless+" "+strings.Join(slices.Collect(maps.Keys(carried)), " "))
	return len(trial.Lost) > 0
}

// claudeConfinedSandbox records what a file asks of the agent's own sandbox.
func claudeConfinedSandbox(s *confined.Start, f settings.File, from settings.Table, base string) {
	if settings.At(from, "sandbox.enabled") == true {
		s.AsksForSandbox(f, "sandbox.enabled")
	}
	for _, key := range []string{"sandbox.filesystem.denyRead", "sandbox.filesystem.denyWrite"} {
		s.NeedsSandbox(f, key, base, settings.Texts(from, key))
	}
	const needsSandbox = "is kept from commands only by the agent's own sandbox"
	for _, item := range slices.Concat(settings.List(from, "sandbox.credentials.files"), settings.List(from, "sandbox.credentials.envVars")) {
		entry, _ := item.(settings.Table)
		s.NeedsSandbox(f, "sandbox.credentials", base, settings.Texts(entry, "path"))
		if name := settings.Text(entry, "name"); s.Env[name] != "" {
			s.Lose(f, name, needsSandbox)
		}
	}
	for _, domain := range settings.Texts(from, "sandbox.network.deniedDomains") {
		if slices.ContainsFunc(s.Hosts, func(host string) bool { return strings.Contains(host, strings.TrimPrefix(domain, "*")+":") }) {
			s.Lose(f, domain, needsSandbox)
		}
	}
}

// claudeConfinedState brings a few keys of .claude.json along. The rest is about the user's other projects.
func claudeConfinedState(s *confined.Start) {
	name := "../.claude.json"
	if s.OwnVar != "" {
		name = ".claude.json"
	}
	users, kept := s.Users(name).Table(), s.Kept(name)
	for _, key := range strings.Fields("hasCompletedOnboarding lastOnboardingVersion theme editorMode") {
		settings.Put(kept, key, users[key])
	}
	if s.Env["ANTHROPIC_API_KEY"] != "" { // or it asks about that key again
		settings.Put(kept, "customApiKeyResponses", users["customApiKeyResponses"])
	}
	s.IsSignedIn = s.IsSignedIn || kept["primaryApiKey"] != nil
	replaced := strings.Fields("mcpServers allowedTools enabledMcpjsonServers disabledMcpjsonServers disabledMcpServers")
	for _, project := range settings.Subs(kept, "projects") {
		maps.DeleteFunc(project, func(key string, _ any) bool { return slices.Contains(replaced, key) })
	}
	delete(kept, "mcpServers")
	settings.Put(kept, "mcpServers", users["mcpServers"])
	s.ShareCommands(users["mcpServers"])
	for dir, project := range s.AboutProject(settings.Sub(users, "projects")) {
		for _, key := range replaced {
			if project[key] != nil {
				settings.Within(kept, "projects", dir)[key] = project[key]
			}
		}
		if project["hasTrustDialogAccepted"] == true {
			settings.Within(kept, "projects", dir)["hasTrustDialogAccepted"] = true
		}
		s.ShareCommands(project["mcpServers"])
	}
	s.Write(name, kept)
}
