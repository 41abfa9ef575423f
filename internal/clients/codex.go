package clients

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/beneath/beneath/internal/config"
	"github.com/beneath/beneath/internal/confined"
	"github.com/beneath/beneath/internal/dialect"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/installed"
	"github.com/beneath/beneath/internal/mcpjson"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/serverentry"
	"github.com/beneath/beneath/internal/settings"
	"github.com/beneath/beneath/internal/text"
)

// Codex keeps its built-in skills in skills/.system.
var _ = register(Client{
	Name: "codex", rank: 3, Since: dialect.Edition2, Home: ".codex", HomeVar: "CODEX_HOME",
	Roots: slices.Concat(
		roots(OwnHome, "skills/.system"), roots(UserHome, ".agents/skills"), roots(OwnHome, "skills"), roots(Project, ".agents/skills", ".codex/skills"),
	),
	Walk: EachFolder, Search: Search{Depth: 6, Nested: true, SkipsDots: true},
	Instructions: []string{"AGENTS.override.md", "AGENTS.md"}, Fallbacks: []int{1}, FallsBackPerFolder: true,
	NamedInstructions: codexInstructions,
	Own:               []string{".codex", ".codex-plugin"},
	Files:             codexFiles,

	Installed: codexInstalled,
	Servers:   &serverentry.Format{Entry: codexEntry, Document: codexDocument},

	Confined:     codexConfined,
	Restrictions: codexRestrictions,
})

func codexFiles() []File {
	subagent := &dialect.Format{Role: dialect.PromptRole, Syntax: dialect.TOML, When: dialect.OnUse}
	subagent.Keys = func() []dialect.Rule {
		return append(codexKeys(subagent), dialect.Harmless("name description nickname_candidates"))
	}
	ofSettings := &dialect.Format{Syntax: dialect.TOML, StartsServers: true, Keys: func() []dialect.Rule { return codexKeys(subagent) }}
	environment := &dialect.Format{Syntax: dialect.TOML, When: dialect.OnUse, Keys: func() []dialect.Rule {
		return append(codexKeys(subagent),
			dialect.Added(dialect.Runs("actions.command cleanup.script setup.*.script cleanup.*.script")),
			dialect.Harmless("version name actions.name actions.icon actions.platform"),
		)
	}}
	return since(dialect.Edition2,
		in(".codex", ofSettings, "config.toml"),
		in(".codex", environment, "environments/*.toml"),
		in(".codex", dialect.HookFile, "hooks.json"),
		in(".codex", dialect.PrefixRules, "rules/*.rules"),
		in(".codex", subagent, "agents/*.toml"),
		in(".agents/plugins", marketplace, "marketplace.json", "api_marketplace.json"),
	)
}

// codexProfileKeys may stand at the top, or in a profile.
func codexProfileKeys() []dialect.Rule {
	return []dialect.Rule{
		// Until a project is trusted its sandbox is read-only, so even workspace-write widens it.
		dialect.Unguards("sandbox_mode", dialect.Is("danger-full-access", "read-only").OrMildly("workspace-write")),
		dialect.Unguards("approval_policy", dialect.Is("never", "untrusted on-request").OrMildly("on-failure")),
		dialect.Unguards("approvals_reviewer", dialect.Is("auto_review guardian_subagent", "user")),
		dialect.Unguards("default_permissions", dialect.IsNot(":read-only")),
		dialect.Approves("sandbox_workspace_write.network_access sandbox_workspace_write.writable_roots shell_environment_policy.ignore_default_excludes", dialect.IsSet),
		dialect.Redirects("openai_base_url chatgpt_base_url"),
		dialect.Names("model_instructions_file experimental_instructions_file experimental_compact_prompt_file", dialect.Text, dialect.FromFile),
		dialect.Prompts("developer_instructions instructions compact_prompt"),
		dialect.Names("model_catalog_json", nil, dialect.FromFile),
		dialect.Runs("js_repl_node_path zsh_path"),
		dialect.Loads("js_repl_node_module_dirs"),
		dialect.Added(
			dialect.Approves("web_search", dialect.Is("live", "disabled cached")),
			dialect.Approves("features.web_search_request features.web_search tools.web_search", dialect.IsOn),
			dialect.Quiet("model_provider", "openai"),
			dialect.Quiet("allow_login_shell analytics.enabled feedback.enabled features.*", "false"),
			// These switch built-in tools, which stay under the same sandbox and asking.
			dialect.Restricts(`features.multi_agent features.multi_agent_v2 features.multi_agent_v2.enabled features.collab features.goals features.unified_exec
				features.shell_tool features.shell_snapshot features.apply_patch_freeform features.undo features.view_image features.view_image_tool
				features.child_agents_md features.skills tools.view_image tools.web_search.allowed_domains`),
		),
		dialect.Harmless(`model model_reasoning_effort plan_mode_reasoning_effort model_reasoning_summary model_verbosity personality service_tier
			include_apps_instructions include_collaboration_mode_instructions include_environment_context include_environment_context_time
			tools.web_search.context_size tools.web_search.location.* tools.update_plan.enabled tools.experimental_request_user_input.enabled
			features.fast_mode features.personality features.prevent_idle_sleep features.enable_request_compression features.steer
			features.collaboration_modes features.terminal_resize_reflow features.mentions_v2 features.default_mode_request_user_input
			features.remote_compaction_v2 features.responses_websockets features.responses_websockets_v2 features.apply_patch_streaming_events
			features.tool_search`),
	}
}

func codexKeys(subagent *dialect.Format) []dialect.Rule {
	return append(codexProfileKeys(),
		dialect.Under("profiles.*", codexProfileKeys()...),
		dialect.Hooks("hooks"),
		dialect.Servers("mcp_servers"),
		dialect.Runs("notify setup.script model_providers.*.auth"),
		dialect.Enables("plugins"),
		dialect.Loads("marketplaces.*.source"),
		dialect.Prompts("marketplaces.*"),
		dialect.Restricts("sandbox_workspace_write shell_environment_policy.inherit shell_environment_policy.exclude shell_environment_policy.include_only"),
		dialect.Environment("shell_environment_policy.set", ""),
		dialect.Redirects("model_providers.*.base_url"),
		dialect.Unguards("projects.*.trust_level", dialect.Is("trusted", "untrusted")),
		dialect.Under("permissions.*",
			dialect.ApprovesWithin("filesystem", dialect.Is("read write", "none deny")),
			dialect.Approves("extends workspace_roots network.enabled network.allow_local_binding network.dangerously_allow_all_unix_sockets", dialect.IsSet),
			dialect.Approves("network.dangerously_allow_non_loopback_proxy", dialect.IsOn),
			dialect.ApprovesWithin("network.domains network.unix_sockets", dialect.Is("allow", "none deny")),
		),
		dialect.Under("apps.* plugins.*.mcp_servers.*", dialect.ServerKeys()...),
		dialect.Names("agents.*.config_file", subagent, dialect.FromFile),
		dialect.Names("skills.config.path", nil, dialect.FromFile),
		dialect.Names("project_doc_fallback_filenames", dialect.Text, dialect.FromEach),
		dialect.Added(
			dialect.Runs("otel.headers_helper model_providers.*.aws.auth_refresh model_providers.*.aws.credential_export"),
			dialect.Redirects("otel.*.*.endpoint mcp_oauth_callback_url experimental_realtime_ws_base_url model_providers.*.model_catalog_url"),
			dialect.Approves("model_providers.*.env_key model_providers.*.requires_openai_auth", dialect.IsSet),
			dialect.Prompts("agents.*.description"),
			dialect.Restricts(`agents.enabled include_permissions_instructions skills.include_instructions skills.bundled.enabled skills.config.name
				skills.config.enabled forced_login_method forced_chatgpt_workspace_id history.persistence sandbox_workspace_write.exclude_slash_tmp
				sandbox_workspace_write.exclude_tmpdir_env_var`),
		),
		dialect.Harmless(`$schema review_model model_context_window model_auto_compact_token_limit model_auto_compact_token_limit_scope
			model_post_turn_compact_threshold_percent model_supports_reasoning_summaries tool_output_token_limit project_doc_max_bytes
			background_terminal_max_timeout mcp_optional_startup_grace_ms thread_unload_delay_secs hide_agent_reasoning show_raw_agent_reasoning
			file_opener disable_paste_burst check_for_update_on_startup suppress_unstable_features_warning skills.max_context_tokens history.max_bytes
			permissions.*.description marketplaces.*.last_updated marketplaces.*.source_type marketplaces.*.ref plugins.*.enabled`),
		// The keys for approving and for changing the mode are left out, since a common key could be bound to them.
		dialect.Under("tui", dialect.Harmless(`alternate_screen animations auto_recap collapse_turn_details copy_on_select disable_paste_burst effects.*
			rendering.* fullscreen_transcript max_conversation_width model_availability_nux.* mouse_scroll_speed notifications notification_condition
			notification_method raw_output_mode right_click_paste session_picker_view show_tooltips sidebar_width_percent status_line status_line_use_colors
			terminal_title theme vim_mode_default whimsy keymap.editor.* keymap.composer.* keymap.pager.*`)),
		dialect.Under("notice", dialect.Harmless("hide_rate_limit_model_nudge hide_gpt5_1_migration_prompt fast_default_opt_out model_migrations.*")),
		dialect.Under("agents features.multi_agent_v2", dialect.Harmless(`max_threads max_concurrent_threads_per_session max_depth job_max_runtime_seconds
			default_subagent_model default_subagent_reasoning_effort interrupt_message *.nickname_candidates default_wait_timeout_ms min_wait_timeout_ms
			max_wait_timeout_ms`)),
		dialect.Under("model_providers.*", dialect.Harmless(`name wire_api request_max_retries stream_max_retries stream_idle_timeout_ms
			websocket_connect_timeout_ms supports_websockets env_key_instructions`)),
	)
}

// codexInstructions returns the fallbacks of the nearest settings that have any.
func codexInstructions(r *installed.Reader) (found installed.Instructions) {
	take := func(file, by string, table map[string]any, err error) {
		r.CheckNames(file, err)
		if names := settings.Texts(table, "project_doc_fallback_filenames"); len(names) > 0 {
			found.Fallbacks = installed.Names(by, names)
		}
	}
	if r.Own != "" {
		file := filepath.Join(r.Own, "config.toml")
		table, err := config.ReadTOML(file)
		take(file, "", table, err)
	}
	for _, dir := range r.Folders() {
		file := filepath.Join(dir, ".codex", "config.toml")
		raw, _, errRead := r.FencedBytes(r.Project, file)
		table, err := config.ParseTOML(raw)
		take(file, file, table, cmp.Or(errRead, err))
	}
	return found
}

func codexInstalled(r *installed.Reader) {
	file := filepath.Join(r.Own, "config.toml")
	tables, err := config.ReadTOML(file)
	r.CheckSwitches(&r.ByUser, file, err)
	enabled := func(table map[string]any) bool {
		on, isBool := cmp.Or(table["enabled"], any(true)).(bool)
		if table == nil || !isBool {
			return r.Check(file, errors.New(`a plugin or skill is not a table, or its "enabled" is neither true nor false`))
		}
		return on
	}

	plugins, _ := tables["plugins"].(map[string]any)
	for _, id := range slices.Sorted(maps.Keys(plugins)) {
		if table, _ := plugins[id].(map[string]any); !enabled(table) && !r.EveryPlugin {
			continue
		}
		if name, from := installed.SplitID(id); installed.IsPlainName(name) && installed.IsPlainName(from) && name != ".." && from != ".." {
			codexPlugin(r, name, filepath.Join(r.Own, "plugins", "cache", from, name))
		} else {
			r.Check(file, text.Errorf("the plugin %q is not named like plugin@marketplace", id))
		}
	}

	const misshapen = `each of skills.config must be a table, under [[skills.config]], with a "name" or a "path"`
	skills, isTable := tables["skills"].(map[string]any)
	entries, isList := skills["config"].([]any)
	wellFormed := (isTable || tables["skills"] == nil) && (isList || skills["config"] == nil)
	for _, entry := range entries {
		table, _ := entry.(map[string]any)
		name, hasName := table["name"].(string)
		path, hasPath := table["path"].(string)
		if !hasName && !hasPath {
			wellFormed = false
			continue
		}
		off := !enabled(table)
		if hasName {
			r.ByUser.Off[strings.ToLower(name)] = off
		}
		if hasPath {
			r.ByUser.Off[codexSkillFile(r, path)] = off
		}
	}
	if !wellFormed {
		r.CheckSwitches(&r.ByUser, file, errors.New(misshapen))
	}
}

// codexSkillFile returns the real path of the SKILL.md that a setting names, or "".
func codexSkillFile(r *installed.Reader, path string) string {
	if path = paths.ExpandHome(path, r.Home); !filepath.IsAbs(path) {
		path = filepath.Join(r.Own, path)
	}
	if !gate.IsSkillFile(path) {
		path = filepath.Join(path, gate.SkillFile)
	}
	resolved, _ := paths.Resolve(path)
	return resolved
}

// codexPlugin adds the version that Codex would pick of those in dir. It keeps no record of one.
func codexPlugin(r *installed.Reader, name, dir string) {
	versions := r.Subfolders(dir)
	if len(versions) == 0 {
		return
	}
	version := slices.MaxFunc(versions, compareVersions)
	if slices.Contains(versions, "local") {
		version = "local"
	}
	p, ok := r.Copied(filepath.Join(dir, version))
	if !ok {
		return
	}
	// A manifest at the top comes first if it has the common schema, and its skills cannot be moved.
	if m, _ := r.Manifest(p, "plugin.json"); strings.HasPrefix(m.Schema, commonSchema) {
		r.Add(p, p.Namespace(m, name), []string{"skills"})
		return
	}
	m, found := r.Manifest(p, ".codex-plugin/plugin.json", ".claude-plugin/plugin.json", ".cursor-plugin/plugin.json")
	if len(m.Skills) == 0 {
		m.Skills = installed.StringList{"skills"}
	}
	if found {
		r.Add(p, p.Namespace(m, name), m.Skills)
	}
}

// compareVersions orders semantic versions, and any other pair of names as text.
func compareVersions(a, b string) int {
	coreA, preA, okA := parseVersion(a)
	coreB, preB, okB := parseVersion(b)
	switch {
	case !okA || !okB:
		return strings.Compare(a, b)
	case preA == "" || preB == "": // a release comes after its previews
		return cmp.Or(slices.Compare(coreA, coreB), len(preB)-len(preA))
	}
	return cmp.Or(slices.Compare(coreA, coreB), slices.CompareFunc(strings.Split(preA, "."), strings.Split(preB, "."), func(x, y string) int {
		numberX, errX := strconv.Atoi(x)
		numberY, errY := strconv.Atoi(y)
		if errX != nil || errY != nil {
			return strings.Compare(x, y)
		}
		return cmp.Compare(numberX, numberY)
	}))
}

func parseVersion(s string) (core []int, preview string, ok bool) {
	s, _, _ = strings.Cut(s, "+")
	s, preview, _ = strings.Cut(s, "-")
	for part := range strings.SplitSeq(s, ".") {
		n, err := strconv.Atoi(part)
		if err != nil {
			return nil, "", false
		}
		core = append(core, n)
	}
	return core, preview, len(core) == 3
}

// codexEntry uses the three keys by which Codex takes a variable. It expands nothing in a value.
func codexEntry(s *serverentry.Server) (serverentry.Table, error) {
	entry := serverentry.Table{}
	switch s.Transport {
	case mcpjson.SSE:
		return nil, errors.New("the client has no SSE transport")
	case mcpjson.Stdio:
		s.Env = passVariables(s, entry)
	default:
		s.Headers = passHeaders(s, entry)
	}
	v, err := s.Spell(codexValue)
	if err != nil {
		return nil, err
	}
	if s.Transport == mcpjson.Stdio {
		maps.Copy(entry, s.PlainEntry(v))
		s.Anchor(entry, v)
	} else {
		entry["url"] = v.URL
		serverentry.Set(entry, "http_headers", v.Headers)
	}
	limits := s.Timeouts()
	for key, limit := range map[string]int64{"startup_timeout_sec": limits.Start, "tool_timeout_sec": limits.Call} {
		if limit > 0 {
			entry[key] = strconv.FormatFloat(float64(limit)/1000, 'f', -1, 64)
		}
	}
	oauth, signIn := s.OAuthFor(codexValue), serverentry.Table{}
	oauth.ScopeList(entry, "scopes")
	oauth.Text(entry, "oauth_resource", serverentry.Resource)
	oauth.Text(signIn, "client_id", serverentry.ClientID)
	oauth.Text(signIn, "client_secret", serverentry.ClientSecret)
	oauth.Text(signIn, "callback_url", serverentry.RedirectURI)
	oauth.SetPort(signIn, "callback_port")
	oauth.Done(entry, signIn)
	return entry, s.ToolLists(entry, codexValue, "enabled_tools", "disabled_tools")
}

// wholeVariable returns the variable that makes up all of a value after prefix, or "".
func wholeVariable(s *serverentry.Server, written, prefix string) string {
	rest, ok := strings.CutPrefix(written, prefix)
	if v := s.Value(rest); ok && len(v) == 1 && !v[0].HasDefault {
		return v[0].Variable
	}
	return ""
}

// passVariables names each variable that is only handed on, and returns the others.
func passVariables(s *serverentry.Server, entry serverentry.Table) map[string]string {
	rest := maps.Clone(s.Env)
	var names []serverentry.Word
	for _, name := range slices.Sorted(maps.Keys(rest)) {
		if name != "" && wholeVariable(s, rest[name], "") == name {
			names = append(names, tomlWord(name))
			delete(rest, name)
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(s.Passed))) {
		names = append(names, tomlWord(name))
	}
	serverentry.Set(entry, "env_vars", names)
	return rest
}

// passHeaders names the variable of each header that is one, and returns the others.
func passHeaders(s *serverentry.Server, entry serverentry.Table) map[string]string {
	rest, passed := map[string]string{}, map[string]serverentry.Word{}
	for name, written := range s.Headers {
		if token := wholeVariable(s, written, "Bearer "); token != "" && name == "Authorization" {
			entry["bearer_token_env_var"] = tomlWord(token)
		} else if whole := wholeVariable(s, written, ""); whole != "" {
			passed[name] = tomlWord(whole)
		} else {
			rest[name] = written
		}
	}
	serverentry.Set(entry, "env_http_headers", passed)
	return rest
}

func tomlWord(s string) serverentry.Word { return serverentry.Word(text.TOML(s)) }

func codexValue(v serverentry.Value) (serverentry.Word, error) {
	var b strings.Builder
	for _, part := range v {
		if part.Variable != "" {
			return "", serverentry.ErrReference
		}
		b.WriteString(part.Text)
	}
	return tomlWord(b.String()), nil
}

// codexDocument starts each table on a line of its own, so that it can be appended to a file.
func codexDocument(servers serverentry.Table) (string, error) {
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		entry, _ := servers[name].(serverentry.Table)
		b.WriteString("\n[mcp_servers." + name + "]\n") // a valid name is a bare key
		for _, key := range slices.Sorted(maps.Keys(entry)) {
			b.WriteString(key + " = " + inline(entry[key]) + "\n")
		}
	}
	return b.String(), nil
}

// inline writes a word, or a list or table of them, on one line.
func inline(v any) string {
	var items []string
	switch v := v.(type) {
	case []serverentry.Word:
		for _, item := range v {
			items = append(items, string(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case map[string]serverentry.Word:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			items = append(items, text.TOML(key)+" = "+string(v[key]))
		}
		return "{ " + strings.Join(items, ", ") + " }"
	case serverentry.Table:
		words := map[string]serverentry.Word{}
		for key, item := range v {
			words[key] = serverentry.Word(inline(item))
		}
		return inline(words)
	}
	return fmt.Sprint(v)
}

// codexRestrictions returns keys for the top of a profile, or the rules, which no profile can hold.
// A profile's lists and scalars replace the user's.
func codexRestrictions(c *settings.Carrier) (string, error) {
	if c.Rules {
		return codexRules(c), nil
	}
	users, out := c.Users("config.toml").Table(), settings.Table{}
	keepCodexProjectOut(c, out, users)
	effective := users
	for _, dir := range c.Folders() {
		f, hooks := c.Projects(dir, ".codex/config.toml"), c.Projects(dir, ".codex/hooks.json")
		from := f.Table()
		settings.Strict(out, from, "web_search", "disabled")
		settings.Strict(out, from, "sandbox_workspace_write.exclude_slash_tmp sandbox_workspace_write.exclude_tmpdir_env_var", true)
		settings.Strict(out, from, `sandbox_workspace_write.network_access allow_login_shell shell_environment_policy.ignore_default_excludes tools.view_image
			agents.enabled features.shell_tool features.multi_agent features.apps features.plugins features.view_image features.js_repl`, false)
		carryCodexVariables(out, users, from)
		effective = codexLayered(effective, from)
		if choosesSandbox(from) {
			carryCodexSandbox(c, f, out, users, effective)
		}
		if settings.At(from, codexRoots) != nil {
			settings.Put(out, codexRoots, slices.DeleteFunc(append([]any{}, settings.List(users, codexRoots)...), func(root any) bool {
				return !slices.Contains(settings.Texts(from, codexRoots), fmt.Sprint(root))
			}))
		}
		carryCodexSwitches(c, f, out, users, from)
		if asked := from["approval_policy"]; asked != nil && asked != "never" && users["approval_policy"] == "never" {
			out["approval_policy"] = "on-request"
		}
		c.LoseEach(f, from, "shell_environment_policy.include_only skills.config", settings.NoWayAcross)
		c.LoseGuards(f, from, claudeReports)
		c.LoseGuards(hooks, hooks.Table(), claudeReports)
	}
	var b strings.Builder
	writeDotted(&b, "", out)
	return b.String(), nil
}

// keepCodexProjectOut marks each folder on the way as untrusted, since the user may have trusted any. Codex would then
// ask about every command, so where the user has trusted the project its usual policy stays.
func keepCodexProjectOut(c *settings.Carrier, out, users settings.Table) {
	for _, dir := range append(c.Folders(), c.MainCheckout(), c.Dir) {
		if dir != "" {
			settings.Within(out, "projects", dir)["trust_level"] = "untrusted"
		}
	}
	for _, answer := range c.AboutProject(settings.Sub(users, "projects")) {
		if answer["trust_level"] == "trusted" && users["approval_policy"] == nil {
			out["approval_policy"] = "on-request"
		}
	}
	if len(settings.FlagValues(c.Args, "-C", "--cd")) > 0 {
		c.Lose(settings.File{Path: "--cd"}, "this argument", "moves Codex to a folder whose settings are not kept out; start the recipe there")
	}
}

const codexRoots = "sandbox_workspace_write.writable_roots"

func choosesSandbox(t settings.Table) bool {
	return t["sandbox_mode"] != nil || t["default_permissions"] != nil || t["permissions"] != nil
}

// codexLayered returns the settings that count with a project's file. That may add to a profile of the user's.
func codexLayered(below, above settings.Table) settings.Table {
	both := settings.Merged(below, above)
	if above["sandbox_mode"] != nil && above["default_permissions"] == nil && above["permissions"] == nil {
		delete(both, "default_permissions")
	}
	return both
}

func carryCodexVariables(out, users, from settings.Table) {
	const inherit, exclude = "shell_environment_policy.inherit", "shell_environment_policy.exclude"
	if settings.Text(users, inherit) != "none" && settings.Text(out, inherit) != "none" {
		settings.Strict(out, from, inherit, "core")
	}
	settings.Strict(out, from, inherit, "none")
	if names := settings.Texts(from, exclude); len(names) > 0 {
		settings.Append(out, exclude, slices.Concat(settings.Texts(users, exclude), names)...)
	}
}

const codexReadOnly, codexWorkspace, codexFullAccess = ":read-only", ":workspace", ":danger-full-access"

// carryCodexSandbox takes the stricter of the two sandboxes, less what the project denies.
func carryCodexSandbox(c *settings.Carrier, f settings.File, out, users, from settings.Table) {
	const name = "beneath_project"
	base, limits, ok := codexSandbox(from)
	if !ok {
		c.Lose(f, "default_permissions", settings.NoWayAcross)
	}
	own, ownLimits, ownOK := codexSandbox(users)
	maps.DeleteFunc(limits, func(path, access string) bool { return ownLimits[path] == access })
	writesMore := own == codexFullAccess || settings.Text(users, "default_permissions") != settings.Text(from, "default_permissions") && (users["permissions"] != nil || settings.At(users, codexRoots) != nil)
	if base != codexReadOnly && (base != codexWorkspace || !writesMore) && len(limits) == 0 {
		return
	}
	keepsTemporaryOut := settings.At(users, "sandbox_workspace_write.exclude_slash_tmp") == true || settings.At(users, "sandbox_workspace_write.exclude_tmpdir_env_var") == true
	if !ownOK || keepsTemporaryOut && base != codexReadOnly {
		c.Lose(f, "its sandbox", "cannot be joined with your own")
		return
	}
	carried := settings.Within(out, "permissions", name)
	if base == codexReadOnly || own == codexReadOnly || own == "" || carried["extends"] == codexReadOnly {
		carried["extends"] = codexReadOnly
	} else {
		carried["extends"] = codexWorkspace
	}
	for i, each := range []map[string]string{ownLimits, limits} {
		for path, access := range each {
			if access == "read" && i > 0 && len(ownLimits) > 0 { // it could open part of what the user denies
				access = "deny"
			}
			rules := settings.Within(carried, "filesystem")
			if rel, isRelative := strings.CutPrefix(path, "./"); isRelative {
				rules, path = settings.Within(rules, ":workspace_roots"), rel
			}
			if rules[path] != "deny" {
				rules[path] = access
			}
		}
	}
	out["default_permissions"] = name
}

// codexSandbox returns the built-in profile that settings start from, or "", and each path to which they give less access.
// One in the workspace starts with "./". ok is false for a profile that is built in any other way.
func codexSandbox(t settings.Table) (base string, limits map[string]string, ok bool) {
	name := settings.Text(t, "default_permissions")
	if name == "" {
		modes := map[string]string{"read-only": codexReadOnly, "workspace-write": codexWorkspace, "danger-full-access": codexFullAccess}
		return modes[settings.Text(t, "sandbox_mode")], nil, true
	}
	if strings.HasPrefix(name, ":") {
		return name, nil, true
	}
	profile, _ := settings.Sub(t, "permissions")[name].(settings.Table)
	base, limits = settings.Text(profile, "extends"), map[string]string{}
	note := func(path string, access any) {
		switch access {
		case "deny", "none":
			limits[path] = "deny"
		case "read":
			limits[path] = "read"
		}
	}
	for path, access := range settings.Sub(profile, "filesystem") {
		note(path, access)
		inner, _ := access.(settings.Table)
		if path == ":workspace_roots" || path == ":project_roots" {
			path = "."
		}
		for rel, access := range inner {
			note(path+"/"+rel, access)
		}
	}
	return base, limits, base == codexReadOnly || base == codexWorkspace
}

// carryCodexSwitches takes what the project says of the user's servers, apps and plugins. Codex refuses a word on a server that it lacks.
func carryCodexSwitches(c *settings.Carrier, f settings.File, out, users, from settings.Table) {
	for _, section := range []string{"mcp_servers", "apps", "plugins"} {
		for name, entry := range settings.Subs(from, section) {
			own, _ := settings.Sub(users, section)[name].(settings.Table)
			if section == "mcp_servers" && own == nil {
				continue
			}
			if entry["enabled"] == false {
				settings.Within(out, section, name)["enabled"] = false
			}
			if names := settings.Texts(entry, "disabled_tools"); len(names) > 0 {
				settings.Append(settings.Within(out, section, name), "disabled_tools", slices.Concat(settings.Texts(own, "disabled_tools"), names)...)
			}
			for _, key := range []string{"enabled_tools", "tools", "default_tools_approval_mode"} {
				if entry[key] != nil && entry[key] != "approve" {
					c.Lose(f, section+"."+name+"."+key, settings.NoWayAcross)
				}
			}
		}
	}
}

// writeDotted writes each value on a line of its own, so that the text may stand before any table.
func writeDotted(b *strings.Builder, prefix string, t settings.Table) {
	for _, name := range slices.Sorted(maps.Keys(t)) {
		key := prefix + text.TOML(name)
		switch value := t[name].(type) {
		case settings.Table:
			writeDotted(b, key+".", value)
		case bool:
			fmt.Fprintf(b, "%s = %t\n", key, value)
		case string:
			fmt.Fprintf(b, "%s = %s\n", key, text.TOML(value))
		case []any:
			var words []serverentry.Word
			for _, item := range value {
				words = append(words, tomlWord(fmt.Sprint(item)))
			}
			fmt.Fprintf(b, "%s = %s\n", key, inline(words))
		}
	}
}

func codexRuleFiles(r *settings.Reader) (files []settings.File) {
	for _, dir := range r.Folders() {
		for _, name := range r.Names(dir, ".codex/rules") {
			if strings.HasSuffix(name, ".rules") {
				files = append(files, r.Projects(dir, ".codex/rules/"+name))
			}
		}
	}
	return files
}

// codexRules returns those that forbid or ask. Of several rules the strictest counts.
func codexRules(c *settings.Carrier) string {
	var rules []string
	for _, f := range codexRuleFiles(&c.Reader) {
		decoded, err := text.Decode(f.Raw)
		c.Fail(f.Path, err)
		calls, err := dialect.RestrictingRules(string(decoded))
		if err != nil {
			c.Lose(f, "this file", "cannot be handed on, since "+err.Error())
		}
		rules = append(rules, calls...)
	}
	return strings.Join(append(rules, ""), "\n")
}

func codexConfined(s *confined.Start) {
	s.Allow("api.openai.com:443 chatgpt.com:443 auth.openai.com:443")
	s.UseDotenv(".env")
	s.PassKeys("CODEX_API_KEY CODEX_ACCESS_TOKEN")
	s.Pass("OPENAI_BASE_URL OPENAI_ORGANIZATION OPENAI_PROJECT")
	s.AllowURL(s.Value("OPENAI_BASE_URL"))
	s.SignIn("auth.json", nil)
	s.SignInHint = "beneath run codex -- login --device-auth"
	s.Copy("AGENTS.md AGENTS.override.md hooks.json")
	s.CopyEach("rules", ".rules")
	s.Share("agents prompts themes")
	s.Reports = claudeReports
	s.ConsiderHookFolder()
	s.ShareSystem("/etc/codex")
	s.PluginGuards(codexInstalled)
	s.OwnGuards("agents")
	for _, name := range s.UsersNames("agents") {
		codexConfinedSubagent(s, s.InOwn("agents/"+name))
	}
	for _, mode := range settings.FlagValues(s.Args, "-s", "--sandbox") {
		codexConfinedSandbox(s, settings.File{Path: "--sandbox"}, settings.Table{"sandbox_mode": mode})
	}
	for _, given := range settings.FlagValues(s.Args, "-c", "--config") {
		if strings.HasPrefix(strings.TrimSpace(given), "hooks") {
			s.Lose(settings.File{Path: "--config"}, text.Shorten(given, 60)+" "+confined.Mark(given), "may have a hook that "+confined.MayFail)
		}
	}
	s.ShareEach("skills") // it unpacks its own there
	s.ShareInstalled("plugins/cache packages")
	s.ShareFromHome(".agents/skills .agents/plugins")
	hooks := s.Users("hooks.json")
	s.ShareHooks(hooks, hooks.Table())
	for _, name := range codexProfiles(s.Args) {
		f := s.Users(name + ".config.toml")
		s.Copy(name + ".config.toml")
		codexConfinedNeeds(s, f, f.Table())
	}
	// It has no setting for "confined already". Its rules for commands still hold in this mode.
	s.Prepend("-c", `sandbox_mode="danger-full-access"`, "-c", "check_for_update_on_startup=false", "-c", `cli_auth_credentials_store="file"`)

	file := s.Users("config.toml")
	users := file.Table()
	codexConfinedNeeds(s, file, users)
	// Of the answers on trust only this project's are wanted. One that was given inside lasts.
	answers := settings.Table{}
	for _, from := range []settings.Table{s.Kept("config.toml"), users} {
		for dir, answer := range s.AboutProject(settings.Sub(from, "projects")) {
			if level := settings.Text(answer, "trust_level"); level != "" {
				answers[dir] = settings.Table{"trust_level": level}
			}
		}
	}
	users["projects"] = answers
	// It runs only the hooks that the user has trusted, which it knows by the path of their file.
	trusted := settings.Sub(users, "hooks.state")
	for key, state := range maps.Clone(trusted) {
		if rest, isOwn := strings.CutPrefix(key, s.Own+string(filepath.Separator)); isOwn {
			trusted[filepath.Join(s.OwnInside, rest)] = state
		}
	}
	s.Write("config.toml", users)

	for _, dir := range s.Folders() {
		f, hooks := s.Projects(dir, ".codex/config.toml"), s.Projects(dir, ".codex/hooks.json")
		for _, each := range []settings.File{f, hooks} {
			s.MustBeInClone(each)
			s.HooksMustBeInClone(each, each.Table())
		}
		from := f.Table()
		users = codexLayered(users, from)
		if choosesSandbox(from) {
			codexConfinedSandbox(s, f, users)
		}
		for _, each := range codexProjectSubagents(s, dir, from) {
			if t := each.Table(); choosesSandbox(t) {
				codexConfinedSandbox(s, each, t)
			}
		}
	}
	for _, f := range codexRuleFiles(&s.Reader) {
		s.MustBeInClone(f)
	}
}

// codexProfiles returns those that the arguments choose.
func codexProfiles(args []string) []string {
	return slices.DeleteFunc(settings.FlagValues(args, "-p", "--profile"), func(name string) bool { return !mcpjson.ValidName(name) })
}

// codexConfinedNeeds takes the hosts, variables and files that one of the user's files names.
func codexConfinedNeeds(s *confined.Start, f settings.File, t settings.Table) {
	s.AllowURL(settings.Text(t, "openai_base_url"))
	s.AllowURL(settings.Text(t, "chatgpt_base_url"))
	for _, provider := range settings.Subs(t, "model_providers") {
		s.AllowURL(settings.Text(provider, "base_url"))
		s.Pass(settings.Text(provider, "env_key"))
		for _, variable := range settings.Sub(provider, "env_http_headers") {
			s.Pass(fmt.Sprint(variable))
		}
	}
	s.IsSignedIn = s.IsSignedIn || cmp.Or(settings.Text(t, "model_provider"), "openai") != "openai"
	for _, key := range strings.Fields("model_instructions_file experimental_compact_prompt_file model_catalog_json") {
		s.ShareNamed(settings.Text(t, key))
	}
	for _, agent := range settings.Subs(t, "agents") {
		if name := settings.Text(agent, "config_file"); name != "" {
			s.ShareNamed(name)
			codexConfinedSubagent(s, s.InOwn(paths.ExpandHome(name, s.Home)))
		}
	}
	s.ShareHooks(f, t)
	s.ShareCommands(t["notify"])
	s.ShareCommands(t["mcp_servers"])
	codexConfinedSandbox(s, f, t)
}

// codexConfinedSubagent records what a file of the user's asks for.
func codexConfinedSubagent(s *confined.Start, file string) {
	if filepath.Ext(file) != ".toml" {
		return
	}
	if from := s.GivenGuards(file, file); choosesSandbox(from) {
		codexConfinedSandbox(s, settings.File{Path: file}, from)
	}
}

// codexProjectSubagents returns the files of those in a folder of the project, which has some settings.
func codexProjectSubagents(s *confined.Start, dir string, from settings.Table) (files []settings.File) {
	names := slices.DeleteFunc(s.Names(dir, ".codex/agents"), func(name string) bool { return filepath.Ext(name) != ".toml" })
	for _, name := range names {
		files = append(files, s.Projects(dir, ".codex/agents/"+name))
	}
	for _, agent := range settings.Subs(from, "agents") {
		if name := settings.Text(agent, "config_file"); name != "" && filepath.IsLocal(filepath.Join(".codex", name)) {
			files = append(files, s.Projects(dir, filepath.ToSlash(filepath.Join(".codex", name))))
		}
	}
	return files
}

func codexConfinedSandbox(s *confined.Start, f settings.File, t settings.Table) {
	base, limits, ok := codexSandbox(t)
	switch {
	case base == codexReadOnly || !ok:
		s.Lose(f, "its sandbox", "would keep Codex from writing, but cannot nest; Codex can write all of its checkout")
	case base == codexWorkspace:
		s.AsksForSandbox(f, "this file")
	}
	s.NeedsSandbox(f, "permissions", s.Dir, slices.Sorted(maps.Keys(limits)))
}
