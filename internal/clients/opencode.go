package clients

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/confined"
	"github.com/beneath/beneath/internal/dialect"
	"github.com/beneath/beneath/internal/installed"
	"github.com/beneath/beneath/internal/lazy"
	"github.com/beneath/beneath/internal/mcpjson"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/serverentry"
	"github.com/beneath/beneath/internal/settings"
	"github.com/beneath/beneath/internal/text"
)

var _ = register(Client{
	Name: "opencode", rank: 5, Since: dialect.Edition2, Home: ".config/opencode", HomeVar: "XDG_CONFIG_HOME", HomeBelowVar: "opencode",
	Roots: slices.Concat(
		roots(UserHome, ".claude/skills", ".agents/skills"), roots(Project, ".claude/skills", ".agents/skills"),
		roots(OwnHome, "skill", "skills"), roots(UserHome, ".opencode/skill", ".opencode/skills"), roots(Project, ".opencode/skill", ".opencode/skills"),
	),
	Walk: EachFolder, Search: Search{Depth: 64, Nested: true, SkipsDots: true}, DotsIn: []string{".claude/skills", ".agents/skills"},
	SkillBody:    dialect.EagerSkill,
	Instructions: []string{"AGENTS.md", "CLAUDE.md", "CONTEXT.md"}, Fallbacks: []int{1, 2},
	NamedInstructions: openCodeInstructions,
	Own:               []string{".opencode"},
	Files:             openCodeFiles,

	Installed: openCodeInstalled,
	Servers:   &serverentry.Format{Entry: openCodeEntry, Document: openCodeDocument},

	Confined:     openCodeConfined,
	Restrictions: openCodeRestrictions,
})

func openCodeFiles() []File {
	ofSettings := &dialect.Format{Syntax: dialect.JSON, Keys: openCodeKeys, Expands: dialect.Tokens, StartsServers: true}
	return slices.Concat(
		since(dialect.Edition2,
			in(".", ofSettings, "opencode.json", "opencode.jsonc", "tui.json", "tui.jsonc"),
			in(".opencode", ofSettings, "opencode.json", "opencode.jsonc", "tui.json", "tui.jsonc"),
			in(".opencode", dialect.EagerCommand, "command/**/*.md", "commands/**/*.md"),
			in(".opencode", dialect.Subagent, "agent/**/*.md", "agents/**/*.md", "mode/*.md", "modes/*.md"),
			in(".opencode", dialect.Code, "plugin/*.js", "plugin/*.ts", "plugins/*.js", "plugins/*.ts", "tool/*.js", "tool/*.ts", "tools/*.js", "tools/*.ts"),
		),
		// It installs packages at its start, and these choose what is fetched and run.
		in(".opencode", dialect.Install, "package.json", ".npmrc", "bunfig.toml", "package-lock.json", "bun.lock"),
		in(".opencode", dialect.Inert, "plans", "themes/*.json"),
	)
}

func openCodeKeys() []dialect.Rule {
	const agents = "agent.* agents.* mode.*"
	return []dialect.Rule{
		dialect.BareServers("mcp mcp.servers"),
		dialect.RunsUnlessDisabled("formatter.* lsp.*"),
		dialect.Locks("formatter lsp"),
		dialect.Prompts("mcp.*.enabled agent.*.prompt agents.*.prompt mode.*.prompt command.*.template commands.*.template"),
		dialect.Runs("shell"),
		dialect.Hooks("experimental.hook"),
		dialect.Templates("command.*.template commands.*.template"),
		dialect.Loads("plugin plugins"),
		dialect.Under("provider.* providers.*",
			dialect.Loads("npm package models.*.provider.npm"),
			dialect.Redirects("options.baseURL settings.baseURL api models.*.provider.api"),
			dialect.Added(dialect.Redirects("options.enterpriseUrl")),
			dialect.Harmless("name whitelist blacklist options.timeout options.headerTimeout options.chunkTimeout options.setCacheKey"),
			dialect.Under("models.*", dialect.Harmless(`id name family release_date attachment reasoning reasoning_options.* temperature tool_call interleaved
				interleaved.field cost.** limit.* modalities.* experimental status variants.*.disabled`)),
			dialect.Under("models.*.options models.*.variants.*", dialect.Harmless("reasoningEffort reasoningSummary textVerbosity thinking.type thinking.budgetTokens")),
		),
		dialect.Redirects("enterprise.url"),
		dialect.Unguards("share autoshare", dialect.Is("auto true", "manual disabled false")),
		dialect.ApprovesWithin("permission permissions agent.*.permission agents.*.permission mode.*.permission", dialect.Permissions),
		dialect.SwitchesTools("tools agent.*.tools mode.*.tools"),
		dialect.Names("instructions", dialect.Text, dialect.FromProject),
		dialect.Names("skills skills.paths skills.urls", dialect.SkillsFolder, dialect.FromProject),
		dialect.Names("references.* references.*.path reference.* reference.*.path", nil, dialect.FromProject),
		dialect.Added(
			dialect.Quiet("formatter lsp", "false"),
			dialect.Under(agents, dialect.Prompts("description disable")),
			dialect.Prompts("command.*.description command.*.agent default_agent"),
			dialect.Restricts("disabled_providers enabled_providers experimental.primary_tools"),
		),
		dialect.Under(agents, dialect.Harmless("model variant temperature top_p mode hidden color steps maxSteps name reasoningEffort textVerbosity")),
		dialect.Under("formatter.* lsp.*", dialect.Harmless("disabled extensions")),
		dialect.Under("tui .", dialect.Harmless("scroll_speed scroll_acceleration.enabled diff_style")),
		dialect.Harmless(`$schema logLevel model small_model username layout autoupdate snapshot subagent_depth watcher.ignore attachment.image.*
			tool_output.max_lines tool_output.max_bytes compaction.auto compaction.prune compaction.tail_turns compaction.preserve_recent_tokens
			compaction.reserved experimental.disable_paste_summary experimental.mcp_timeout experimental.batch_tool command.*.model command.*.variant
			command.*.subtask theme keybinds.** leader_timeout attention.enabled attention.notifications attention.sound attention.volume
			prompt.max_height prompt.max_width cursor.style cursor.blinking mouse`),
	}
}

// openCodeInstalled finds the roots that the user has added. Its plugins are code, and hold no skills.
// openCodeInstructions returns the patterns of all settings, which add up.
func openCodeInstructions(r *installed.Reader) (found installed.Instructions) {
	type naming struct{ Instructions installed.StringList }
	for _, name := range openCodeOwnFiles {
		found.Patterns = append(found.Patterns, installed.Names("", installed.UsersNaming[naming](r, name).Instructions)...)
	}
	for _, dir := range r.Folders() {
		for _, name := range []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"} {
			given, by := installed.ProjectsNaming[naming](r, dir, name)
			found.Patterns = append(found.Patterns, installed.Names(by, given.Instructions)...)
		}
	}
	return found
}

func openCodeInstalled(r *installed.Reader) {
	name := func(path string) {
		if path = paths.ExpandHome(path, r.Home); !filepath.IsAbs(path) {
			path = paths.Join(r.Dir, path)
		}
		r.Named = append(r.Named, path)
	}
	if dir, _ := r.LookupEnv("OPENCODE_CONFIG_DIR"); dir != "" {
		name(filepath.Join(dir, "skill"))
		name(filepath.Join(dir, "skills"))
	}
	var added installed.StringList
	for _, file := range openCodeOwnFiles {
		if own, _ := installed.OwnJSON[struct {
			Skills struct{ Paths installed.StringList }
		}](r, filepath.Join(r.Own, file)); own.Skills.Paths != nil {
			added = own.Skills.Paths
		}
	}
	for _, path := range added {
		if path != "" {
			name(path)
		}
	}
}

func openCodeEntry(s *serverentry.Server) (serverentry.Table, error) {
	v, err := s.Spell(openCodeValue)
	entry := serverentry.Table{}
	const usualTimeout = 60_000
	s.SetTimeout(entry, usualTimeout)
	if s.Transport == mcpjson.Stdio {
		entry["type"], entry["command"] = "local", append([]serverentry.Word{v.Command}, v.Args...)
		serverentry.Set(entry, "environment", v.Env)
		s.Anchor(entry, v)
		return entry, err
	}
	entry["type"], entry["url"] = "remote", v.URL
	serverentry.Set(entry, "headers", v.Headers)
	oauth, signIn := s.OAuthFor(openCodeValue), serverentry.Table{}
	oauth.Text(signIn, "clientId", serverentry.ClientID)
	oauth.Text(signIn, "clientSecret", serverentry.ClientSecret)
	oauth.Text(signIn, "redirectUri", serverentry.RedirectURI)
	oauth.ScopeText(signIn, "scope")
	oauth.SetPort(signIn, "callbackPort")
	oauth.Done(entry, signIn)
	if s.Fields["oauth"] == false {
		entry["oauth"] = false
		s.Take("oauth")
	}
	return entry, err
}

// openCodeValue escapes each "{" in text. OpenCode replaces {env:VAR} and {file:PATH} before
// it parses the JSON, so it does not see an escaped one.
func openCodeValue(v serverentry.Value) (serverentry.Word, error) {
	var b strings.Builder
	for _, part := range v {
		switch {
		case part.Variable == "":
			quoted := string(serverentry.JSONWord(part.Text))
			b.WriteString(strings.ReplaceAll(quoted[1:len(quoted)-1], "{", `\u007b`))
		case part.Text == "": // an unset variable gives nothing, as does an empty default
			b.WriteString("{env:" + part.Variable + "}")
		default:
			return "", serverentry.ErrReference
		}
	}
	return serverentry.Word(`"` + b.String() + `"`), nil
}

// openCodeDocument names the schema, or OpenCode would write that into the file.
func openCodeDocument(servers serverentry.Table) (string, error) {
	document, err := text.JSON(serverentry.Table{"$schema": "https://opencode.ai/config.json", "mcp": servers})
	return string(document), err
}

var openCodeOwnFiles = []string{"config.json", "opencode.json", "opencode.jsonc"}

// openCodeProjectSettings returns the project's files, lowest precedence first.
func openCodeProjectSettings(r *settings.Reader) (files []settings.File) {
	for _, dir := range r.Folders() {
		files = append(files, r.Projects(dir, "opencode.json"), r.Projects(dir, "opencode.jsonc"))
	}
	for _, dir := range slices.Backward(r.Folders()) {
		files = append(files, r.Projects(dir, ".opencode/opencode.json"), r.Projects(dir, ".opencode/opencode.jsonc"))
	}
	return slices.DeleteFunc(files, func(f settings.File) bool { return f.Raw == nil })
}

// An openCodeRule is one of a list, of which the last that matches counts.
type openCodeRule struct{ tool, pattern, action string }

// openCodeRules returns those of some files, at their top or at an agent's keys. A switched-off tool comes first.
func openCodeRules(files []settings.Members, at ...string) (rules []openCodeRule) {
	action := func(raw json.RawMessage) (word string) {
		_ = json.Unmarshal(raw, &word) // an object has no one action
		return word
	}
	for _, file := range files {
		m := file.Sub(at...)
		for _, tool := range m.Sub("tools") {
			if slices.Contains([]string{"write", "patch", "multiedit"}, tool.Name) {
				tool.Name = "edit"
			}
			if string(tool.Value) == "false" {
				rules = append(rules, openCodeRule{tool.Name, "*", "deny"})
			}
		}
		if all := action(m.Get("permission")); all != "" {
			rules = append(rules, openCodeRule{"*", "*", all})
		}
		for _, tool := range m.Sub("permission") {
			if all := action(tool.Value); all != "" {
				rules = append(rules, openCodeRule{tool.Name, "*", all})
			}
			for _, p := range (settings.Members{tool}).Sub(tool.Name) {
				rules = append(rules, openCodeRule{tool.Name, p.Name, action(p.Value)})
			}
		}
	}
	return rules
}

// mayMeet reports whether two rules can be about one tool.
func (r openCodeRule) mayMeet(other openCodeRule) bool {
	start := func(tool string) string { return tool[:strings.IndexAny(tool+"*", "*? ")] }
	return strings.HasPrefix(start(r.tool), start(other.tool)) || strings.HasPrefix(start(other.tool), start(r.tool))
}

// restrictOnly returns rules to put after the user's, which then allow nothing that either list forbids.
// An exception of the project's becomes a question. So that no question undoes a denial of the user's, those come again.
func restrictOnly(projects, users []openCodeRule) (rules []openCodeRule) {
	var asks []openCodeRule
	for _, r := range projects {
		if r.action == "allow" && !slices.ContainsFunc(rules, r.mayMeet) {
			continue
		}
		if r.action != "deny" {
			r.action, asks = "ask", append(asks, r)
		}
		rules = append(rules, r)
	}
	for _, r := range users {
		if r.action == "deny" && slices.ContainsFunc(asks, r.mayMeet) {
			rules = append(rules, r)
		}
	}
	return rules
}

// withOpenCodeRules adds rules at the end. Settings are merged by key, and an old key keeps its old place. So each
// run of rules gets a key that the user's lack, and that matches the same tool.
func withOpenCodeRules(m settings.Members, rules, users []openCodeRule, at ...string) settings.Members {
	if len(rules) == 0 {
		return m
	}
	at = append(at, "permission")
	permission, isUsed := m.Sub(at...), map[string]bool{}
	for _, r := range users {
		isUsed[r.tool] = true
	}
	for len(rules) > 0 {
		tool, patterns := rules[0].tool, settings.Members{}
		for ; len(rules) > 0 && rules[0].tool == tool && patterns.Get(rules[0].pattern) == nil; rules = rules[1:] {
			patterns = patterns.With(rules[0].action, rules[0].pattern)
		}
		key := tool + " *" // an ending that OpenCode takes for optional
		for stars := "*"; isUsed[key]; stars += "*" {
			key = tool + stars
		}
		isUsed[key], permission = true, permission.With(patterns, key)
	}
	return m.With(permission, at...)
}

const maxOpenCodeRules = 1000

// openCodeRestrictions returns OPENCODE_CONFIG_CONTENT with the restrictions added.
func openCodeRestrictions(c *settings.Carrier) (string, error) {
	content, _ := c.LookupEnv("OPENCODE_CONFIG_CONTENT")
	out := c.Given("OPENCODE_CONFIG_CONTENT", content).Members()
	var own, project []settings.Members
	var inMarkdown []string // the user's agents whose rules are not read here
	dirs := []string{c.Own, filepath.Join(c.Home, ".opencode")}
	if dir, _ := c.LookupEnv("OPENCODE_CONFIG_DIR"); filepath.IsAbs(dir) {
		dirs = append(dirs, dir)
	}
	for _, dir := range dirs {
		for _, name := range openCodeOwnFiles {
			own = append(own, c.Users(filepath.Join(dir, name)).Members())
		}
		for _, folder := range strings.Fields("agent agents mode modes") {
			for _, name := range c.UsersNames(filepath.Join(dir, folder)) {
				inMarkdown = append(inMarkdown, strings.TrimSuffix(name, ".md"))
			}
		}
	}
	own = append(own, out)
	agents := []string{"build", "plan", "general", "explore"} // any other name would make an agent
	for _, m := range own {
		for _, agent := range m.Sub("agent") {
			agents = append(agents, agent.Name)
		}
	}
	for _, f := range openCodeProjectSettings(&c.Reader) {
		project = append(project, f.Members())
		out = carryOpenCodeSwitches(c, f, out, own, slices.Concat(agents, inMarkdown))
		for _, name := range inMarkdown {
			if len(slices.Concat(openCodeRules(project[len(project)-1:], "agent", name), openCodeRules(project[len(project)-1:], "mode", name))) > 0 {
				c.Lose(f, "agent."+name, "cannot be joined with your own file for that agent")
			}
		}
	}
	loseOpenCodeFiles(c, slices.Concat(agents, inMarkdown))
	users, projects := openCodeRules(own), openCodeRules(project)
	its, count := map[string][]openCodeRule{}, len(projects)
	for _, name := range agents {
		its[name] = slices.Concat(openCodeRules(project, "agent", name), openCodeRules(project, "mode", name))
		count += len(its[name])
	}
	if count > maxOpenCodeRules {
		return "", fmt.Errorf("the project has more than %d rules", maxOpenCodeRules)
	}
	out = withOpenCodeRules(out, restrictOnly(projects, users), users)
	for _, name := range slices.Sorted(maps.Keys(its)) {
		agentsOwn := openCodeRules(own, "agent", name)
		out = withOpenCodeRules(out, restrictOnly(its[name], slices.Concat(users, projects, agentsOwn)), agentsOwn, "agent", name)
	}
	document, err := json.Marshal(out)
	if len(openCodeToken().FindAll(document, -1)) > len(openCodeToken().FindAllString(content, -1)) {
		return "", errors.New("a restriction holds {env:...} or {file:...}, which OpenCode would fill in from your variables and files")
	}
	return string(document) + "\n", err
}

// carryOpenCodeSwitches takes what one file switches off. A list replaces the user's.
func carryOpenCodeSwitches(c *settings.Carrier, f settings.File, out settings.Members, own []settings.Members, agents []string) settings.Members {
	from, strict := f.Table(), settings.Table{}
	settings.Strict(strict, from, "share", "disabled")
	settings.Strict(strict, from, "lsp formatter", false)
	settings.Strict(strict, from, "default_agent", "plan")
	for _, key := range slices.Sorted(maps.Keys(strict)) {
		out = out.With(strict[key], key)
	}
	off := out.Sub("mcp")
	for name, server := range settings.Subs(from, "mcp") {
		if server["enabled"] == false && len(off) < maxOpenCodeRules {
			off = off.With(false, name, "enabled")
		}
	}
	if len(off) >= maxOpenCodeRules {
		c.Lose(f, "mcp", "switches too many servers off")
	}
	if len(off) > 0 {
		out = out.With(off, "mcp")
	}
	for name, agent := range settings.Subs(from, "agent") {
		if agent["disable"] == true && slices.Contains(agents, name) {
			out = out.With(true, "agent", name, "disable")
		}
	}
	if names := settings.Texts(from, "disabled_providers"); len(names) > 0 {
		for _, m := range append(slices.Clone(own), out) {
			var more []string
			_ = json.Unmarshal(m.Get("disabled_providers"), &more) // most have none
			names = append(names, more...)
		}
		out = out.With(slices.Compact(slices.Sorted(slices.Values(names))), "disabled_providers")
	}
	if name := settings.Text(from, "default_agent"); name != "" && name != "plan" && name != "build" {
		c.Lose(f, "default_agent", settings.NoWayAcross)
	}
	c.LoseEach(f, from, "enabled_providers experimental.policies experimental.primary_tools", settings.NoWayAcross)
	c.LoseEach(f, from, "plugin", settings.RunsCode)
	bindsSkills := func(r openCodeRule) bool { return r.tool == "skill" && r.action != "allow" }
	if slices.ContainsFunc(openCodeRules([]settings.Members{f.Members()}), bindsSkills) {
		c.Lose(f, "permission.skill", "does not bind the skills that beneath serves")
	}
	return out
}

// loseOpenCodeFiles records the project's plugins, and the files that change an agent which is there without them.
func loseOpenCodeFiles(c *settings.Carrier, agents []string) {
	for _, dir := range c.Folders() {
		for _, folder := range strings.Fields("plugin plugins agent agents mode modes") {
			for _, name := range c.Names(dir, ".opencode/"+folder) {
				f := settings.File{Path: filepath.Join(dir, ".opencode", folder, name)}
				if strings.HasPrefix(folder, "plugin") && mcpjson.IsScript(name) {
					c.Lose(f, "this plugin", settings.RunsCode)
				} else if agent, ok := strings.CutSuffix(name, ".md"); ok && slices.Contains(agents, agent) {
					c.Lose(f, "this file", settings.NoWayAcross)
				}
			}
		}
	}
}

var openCodeToken = lazy.Regexp(`\{(env|file):([^}]*)\}?`)

// openCodeProviders has the hosts and the keys of some that OpenCode knows without any setting.
var openCodeProviders = []struct{ name, hosts, keys string }{
	{"opencode", "opencode.ai:443 models.opencode.ai:443", "OPENCODE_API_KEY"},
	{"anthropic", "api.anthropic.com:443", "ANTHROPIC_API_KEY"},
	{"openai", "api.openai.com:443 auth.openai.com:443 chatgpt.com:443", "OPENAI_API_KEY"},
	{"google", "generativelanguage.googleapis.com:443", "GOOGLE_GENERATIVE_AI_API_KEY GEMINI_API_KEY"},
	{"github-copilot", "api.githubcopilot.com:443", ""}, // GITHUB_TOKEN opens much more than the model
	{"openrouter", "openrouter.ai:443", "OPENROUTER_API_KEY"},
	{"deepseek", "api.deepseek.com:443", "DEEPSEEK_API_KEY"},
	{"xai", "api.x.ai:443", "XAI_API_KEY"},
	{"groq", "api.groq.com:443", "GROQ_API_KEY"},
	{"mistral", "api.mistral.ai:443", "MISTRAL_API_KEY"},
	{"cerebras", "api.cerebras.ai:443", "CEREBRAS_API_KEY"},
	{"zai", "api.z.ai:443", "ZHIPU_API_KEY"},
	{"moonshotai", "api.moonshot.ai:443", "MOONSHOT_API_KEY"},
	{"minimax", "api.minimax.io:443", "MINIMAX_API_KEY"},
}

func openCodeConfined(s *confined.Start) {
	s.Pass("OPENCODE_DISABLE_* OPENCODE_ENABLE_* OPENCODE_EXPERIMENTAL* OPENCODE_PERMISSION OPENCODE_CONFIG_CONTENT OPENCODE_CONFIG")
	s.Env["OPENCODE_DISABLE_AUTOUPDATE"] = "1"
	// Another type of entry makes it fetch settings and plugins, and so would reach from one project into the others.
	s.SignIn("../../.local/share/opencode/auth.json", func(t settings.Table) settings.Table {
		maps.DeleteFunc(t, func(_ string, entry any) bool {
			kept, _ := entry.(settings.Table)
			return kept["type"] != "api" && kept["type"] != "oauth"
		})
		return t
	})
	s.SignInHint = "beneath run opencode -- auth login"
	s.Shared = append(s.Shared, "/etc/opencode")
	s.Copy(strings.Join(openCodeOwnFiles, " ") + " tui.json tui.jsonc AGENTS.md package.json")
	s.Share("agent agents command commands mode modes plugin plugins tool tools themes")
	s.ShareInstalled("skill skills")
	s.ShareFromHome(".claude/skills .claude/CLAUDE.md .agents/skills")
	for _, name := range strings.Fields("opencode.json opencode.jsonc agent agents command commands skill skills plugin plugins") {
		s.ShareFromHome(".opencode/" + name) // it writes in that folder itself
	}
	if dir := s.Value("OPENCODE_CONFIG_DIR"); dir != "" {
		s.Lose(settings.File{Path: dir}, "OPENCODE_CONFIG_DIR", "names a folder that OpenCode must write, so nothing in it is used")
	}
	files := []settings.File{s.Given("OPENCODE_CONFIG_CONTENT", s.Value("OPENCODE_CONFIG_CONTENT"))}
	for _, name := range openCodeOwnFiles {
		files = append(files, s.Users(name))
	}
	for _, dir := range []string{filepath.Join(s.Home, ".opencode"), "/etc/opencode"} {
		files = append(files, s.Users(paths.Join(dir, "opencode.json")), s.Users(paths.Join(dir, "opencode.jsonc")))
	}
	projects := openCodeProjectSettings(&s.Reader)
	if name := s.Value("OPENCODE_CONFIG"); name != "" {
		if at, rel, inProject := s.Locate(name); inProject {
			projects = append(projects, s.Projects(s.Project, rel))
		} else {
			s.ShareNamed(at)
			files = append(files, s.Users(at))
		}
	}
	chosen := settings.FlagValues(s.Args, "-m", "--model")
	for _, f := range files {
		chosen = append(chosen, openCodeConfinedNeeds(s, f.Table())...)
	}
	openCodeConfinedPlugins(s, files, projects)
	for _, provider := range openCodeProviders {
		s.Allow(provider.hosts)
		// Once the user has chosen providers, the keys of the others stay out.
		if len(chosen) == 0 || slices.ContainsFunc(chosen, func(model string) bool { return strings.HasPrefix(model, provider.name) }) {
			s.PassKeys(provider.keys)
		}
	}
	for _, f := range projects {
		s.MustBeInClone(f)
	}
	for _, dir := range s.Folders() {
		for _, folder := range strings.Fields("agent agents mode modes") {
			s.EachMustBeInClone(dir, ".opencode/"+folder, ".md")
		}
		for _, ending := range []string{".js", ".ts"} {
			s.EachMustBeInClone(dir, ".opencode/plugin", ending)
			s.EachMustBeInClone(dir, ".opencode/plugins", ending)
		}
	}
}

// openCodeFileTokens shares the files that the user's providers and prompts are made from. Any other may be a key
// that the agent has no need of. OpenCode does not start if one is missing, so the copied settings do not name it.
func openCodeFileTokens(s *confined.Start, t settings.Table) {
	for key, value := range t {
		for _, token := range openCodeToken().FindAllStringSubmatch(fmt.Sprint(value), -1) {
			switch {
			case token[1] != "file":
			case slices.Contains(strings.Fields("provider agent mode command instructions"), key):
				s.ShareNamed(token[2])
				s.Note(token[2], "goes in, since your settings are made from it")
			default:
				s.ShareIfGranted(token[2], token[0])
			}
		}
	}
}

// openCodeConfinedNeeds takes what one of the user's files names, and returns the providers and models in it.
func openCodeConfinedNeeds(s *confined.Start, t settings.Table) (chosen []string) {
	for name, provider := range settings.Subs(t, "provider") {
		chosen = append(chosen, name)
		address := cmp.Or(settings.Text(provider, "options.baseURL"), settings.Text(provider, "api"))
		s.AllowURL(openCodeToken().ReplaceAllStringFunc(address, func(token string) string { return s.Value(openCodeToken().FindStringSubmatch(token)[2]) }))
		s.PassKeys(strings.Join(settings.Texts(provider, "env"), " "))
		s.IsSignedIn = s.IsSignedIn || address != "" || settings.Text(provider, "options.apiKey") != ""
		for _, token := range openCodeToken().FindAllStringSubmatch(fmt.Sprint(provider), -1) {
			if token[1] == "env" {
				s.Pass(token[2])
			}
		}
	}
	openCodeFileTokens(s, t)
	for _, name := range slices.Concat(settings.Texts(t, "instructions"), settings.Texts(t, "skills.paths")) {
		if filepath.IsAbs(name) || strings.HasPrefix(name, "~/") {
			s.ShareMatching(name)
		}
	}
	s.ShareCommands(t["mcp"])
	chosen = slices.Concat(chosen, settings.Texts(t, "model"), settings.Texts(t, "small_model"), settings.Texts(t, "enabled_providers"))
	for _, agent := range settings.Subs(t, "agent") {
		chosen = append(chosen, settings.Texts(agent, "model")...)
	}
	return chosen
}

// openCodeConfinedPlugins records each plugin as a guard. A project's count if only a grant shows them, since the check sees the others.
func openCodeConfinedPlugins(s *confined.Start, users, projects []settings.File) {
	granted := slices.DeleteFunc(slices.Clone(projects), func(f settings.File) bool { return !s.IsGranted(f.Path) })
	for _, f := range slices.Concat(users, granted) {
		for _, plugin := range settings.List(f.Table(), "plugin") {
			s.Lose(f, "plugin", fmt.Sprint(plugin)+" "+confined.MayFail)
		}
	}
	tops := []string{s.Own, filepath.Join(s.Home, ".opencode")}
	for _, dir := range s.Folders() {
		tops = append(tops, filepath.Join(dir, ".opencode"))
	}
	for _, top := range tops {
		for _, dir := range []string{filepath.Join(top, "plugin"), filepath.Join(top, "plugins")} {
			for _, name := range s.UsersNames(dir) {
				if at := filepath.Join(dir, name); mcpjson.IsScript(name) && (!paths.Within(s.Project, at) || s.IsGranted(at)) {
					s.Lose(settings.File{Path: at}, "this plugin", confined.MayFail)
				}
			}
		}
	}
}
