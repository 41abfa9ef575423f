package cli

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/unicode/norm"

	"github.com/beneath/beneath/internal/clients"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/skills"
)

func (a *app) skillsCommand() *cobra.Command {
	names := a.complete(a.completeSkill)
	cmd := group(&cobra.Command{Use: "skills", Short: "Install, list, read, run and approve skills"},
		a.leaf(&cobra.Command{
			Use: "list", Aliases: []string{"ls"}, Short: "List the skills, and explain any that were left out",
			Example: "  beneath skills list\n  beneath skills list --root ./skills --json",
		}, a.skillsList),
		a.leaf(&cobra.Command{
			Use: "info NAME", Short: "Describe one skill", ValidArgsFunction: names,
			Example: "  beneath skills info release-notes",
		}, a.skillsInfo),
		a.leaf(&cobra.Command{
			Use: "show NAME", Short: "Print a skill's SKILL.md", ValidArgsFunction: names,
			Long:    "Print a skill's SKILL.md. On a terminal, ask first if it needs approval.",
			Example: "  beneath skills show release-notes",
		}, a.skillsShow),
		a.leaf(&cobra.Command{
			Use: "files NAME", Short: "List a skill's files", ValidArgsFunction: names,
			Example: "  beneath skills files release-notes",
		}, a.skillsFiles),
		a.leaf(&cobra.Command{
			Use: "read NAME PATH", Short: "Print one of a skill's files", ValidArgsFunction: a.complete(a.completeFile),
			Example: "  beneath skills read release-notes references/style.md\n  beneath skills read call-prep ../../CONNECTORS.md",
		}, a.skillsRead),
		a.leaf(&cobra.Command{
			Use: "prompt", Short: "Print the <available_skills> block for a system prompt",
			Example: "  beneath skills prompt >> system-prompt.txt",
		}, a.skillsPrompt),
		a.leaf(&cobra.Command{
			Use: "validate PATH...", Short: "Check skills strictly against the Agent Skills specification",
			Long:    "Check skills strictly against the Agent Skills specification.\nPATH is a SKILL.md, a skill's folder, or a folder of skills. Findings exit with 4.",
			Example: "  beneath skills validate .agents/skills",
		}, a.skillsValidate),
		a.skillsRunCommand(),
		a.trustCommand(),
	)
	cmd.AddCommand(a.collectionCommands()...)
	a.catalogFlags(cmd)
	return cmd
}

func (a *app) catalogFlags(cmd *cobra.Command) {
	cmd.PersistentFlags().StringArrayVar(&a.roots, "root", nil, "search `DIR` instead of the default roots (repeatable; later ones win)")
	cmd.PersistentFlags().BoolVar(&a.gate, "gate-project", false, "keep the project's own skills out until they are approved")
	must(cmd.MarkPersistentFlagDirname("root"))
	a.clientFlag(cmd, searchAsClient)
}

const searchAsClient = "search the roots and plugins of the agent `NAME` instead of the default roots"

func (a *app) clientFlag(cmd *cobra.Command, usage string) {
	names := append(clients.Names(), clients.Every)
	cmd.PersistentFlags().StringArrayVar(&a.clients, "client", nil, usage+" (repeatable): "+strings.Join(names, ", "))
	must(cmd.RegisterFlagCompletionFunc("client", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)))
}

// skillOptions returns the default options as the flags change them.
func (a *app) skillOptions() (skills.Options, error) {
	opts, err := skills.DefaultOptions(".", skills.Host{Agent: a.agent, Clients: a.clients, ManagedConfig: a.ManagedConfig})
	if err != nil {
		return opts, usageIfInvalid(err)
	}
	opts.GateProject = a.gate
	if len(a.roots) > 0 && len(a.clients) == 0 {
		opts.Sources = nil
	}
	for _, root := range a.roots {
		if root == "" {
			return opts, failf(exitUsage, "--root needs a directory")
		}
		if _, err := os.Lstat(root); errors.Is(err, fs.ErrNotExist) {
			a.note(diagnostic{Code: "missing-root", Severity: "warning", Path: root, Message: "does not exist", remedy: "Check the path given to --root."})
		}
		opts.Sources = append(opts.Sources, opts.Root(root))
	}
	return opts, nil
}

func (a *app) catalog(ctx context.Context) (*skills.Catalog, error) {
	opts, err := a.skillOptions()
	if err != nil {
		return nil, err
	}
	return skills.Discover(ctx, opts)
}

// onSkill runs use, and reports the diagnostics that concern the skill name.
func (a *app) onSkill(ctx context.Context, name string, use func(*skills.Catalog) error) error {
	catalog, err := a.catalog(ctx)
	if err != nil {
		return err
	}
	err = use(catalog)
	cause, _ := errors.AsType[*skills.Error](err)
	for _, d := range catalog.Diagnostics() {
		aboutState := d.Code == skills.CodeConfig || d.Code == skills.CodeStaleApproval
		if (norm.NFC.String(d.Name) == norm.NFC.String(name) || d.Code == skills.CodeStore || aboutState && err != nil) && (cause == nil || d != cause.Diagnostic) {
			a.noteSkills([]skills.Diagnostic{d})
		}
	}
	if cause != nil {
		d := skillDiagnostic(cause.Diagnostic)
		d.fatal = true
		a.note(d)
	}
	if !errors.Is(err, skills.ErrNotFound) {
		return err
	}
	if meant := nearestSkill(catalog, name); meant != "" {
		return fmt.Errorf("%w; did you mean %q? 'beneath skills list' shows the names", err, text.Clip(meant))
	}
	return fmt.Errorf("%w; 'beneath skills list' shows the names", err)
}

// nearestSkill returns the name of the skill whose folder is called word, or else the
// name that is most like it, or "".
func nearestSkill(catalog *skills.Catalog, word string) string {
	for _, s := range catalog.Skills() {
		if filepath.Base(filepath.Dir(s.Path)) == word {
			return s.Name
		}
	}
	return text.Nearest(word, skillNames(catalog))
}

// skillNames returns the names that can be shown, at once or after an approval.
func skillNames(catalog *skills.Catalog) (names []string) {
	for _, s := range catalog.Skills() {
		names = append(names, s.Name)
	}
	for _, d := range catalog.Diagnostics() {
		if d.Code == skills.CodeNeedsApproval {
			names = append(names, d.Name)
		}
	}
	return names
}

func (a *app) noteSkills(notes []skills.Diagnostic) {
	for _, d := range notes {
		if !a.isOtherVersion(d) {
			a.note(skillDiagnostic(d))
		}
	}
}

type skillJSON struct {
	Name          string         `json:"name"`
	Description   string         `json:"description"`
	Path          string         `json:"path"`
	Source        skills.Scope   `json:"source"`
	License       string         `json:"license"`
	Compatibility string         `json:"compatibility"`
	Metadata      map[string]any `json:"metadata"`
	AllowedTools  []string       `json:"allowed_tools"`
}

func toJSON(s skills.Skill) skillJSON {
	if s.Metadata == nil {
		s.Metadata = map[string]any{}
	}
	return skillJSON{s.Name, s.Description, s.Path, s.Scope, s.License, s.Compatibility, s.Metadata, list(s.AllowedTools)}
}

func (a *app) skillsList(ctx context.Context, _ []string) error {
	catalog, err := a.catalog(ctx)
	if err != nil {
		return err
	}
	a.noteSkills(catalog.Diagnostics())
	data := []skillJSON{}
	for _, s := range catalog.Skills() {
		data = append(data, toJSON(s))
	}
	a.result(data, func() {
		if len(data) == 0 {
			a.say("No skills found. 'beneath doctor' shows where they are looked for.")
			return
		}
		rows := [][]string{{"NAME", "SOURCE", "DESCRIPTION"}}
		for _, s := range data {
			rows = append(rows, []string{s.Name, string(s.Source), oneLine(s.Description)})
		}
		a.table(rows, cut)
	})
	return nil
}

func (a *app) skillsInfo(ctx context.Context, args []string) error {
	return a.onSkill(ctx, args[0], func(catalog *skills.Catalog) error {
		s, err := catalog.Skill(args[0])
		if err != nil {
			return err
		}
		record := a.collectionOf(s.Path)
		origin := originOf(record)
		if origin != nil {
			origin.Others = record.OtherVersions(s.Path)
		}
		a.result(struct {
			skillJSON
			Collection *originJSON `json:"collection,omitempty"`
		}{toJSON(s), origin}, func() {
			rows := [][]string{
				{"Name", s.Name}, {"Description", oneLine(s.Description)}, {"Path", s.Path}, {"Source", string(s.Scope)},
				{"License", s.License}, {"Compatibility", oneLine(s.Compatibility)}, {"Allowed tools", strings.Join(s.AllowedTools, ", ")},
			}
			if origin != nil {
				rows = append(rows, []string{"Collection", origin.Name}, []string{"From", origin.Source}, []string{"Ref", origin.Ref}, []string{"Commit", origin.Commit})
				rows = append(rows, []string{"Other versions", strings.Join(origin.Others, ", ")})
			}
			for _, key := range slices.Sorted(maps.Keys(s.Metadata)) {
				value, ok := s.Metadata[key].(string)
				if !ok {
					encoded, _ := json.Marshal(s.Metadata[key]) // maps, lists and strings cannot fail
					value = string(encoded)
				}
				rows = append(rows, []string{"Metadata", key + ": " + value})
			}
			a.table(slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" }), wrap)
		})
		return nil
	})
}

func (a *app) skillsShow(ctx context.Context, args []string) error {
	return a.onSkill(ctx, args[0], func(catalog *skills.Catalog) error {
		content, err := catalog.Load(ctx, args[0])
		if refusal, ok := errors.AsType[*skills.Error](err); ok && a.interactive() {
			content, err = a.approveAndLoad(ctx, catalog, refusal)
		}
		if err != nil {
			return err
		}
		a.noteSkills(content.Warnings)
		a.result(struct {
			skillJSON
			Text string `json:"text"`
		}{toJSON(content.Skill), content.Text}, func() { a.document(content.Raw) })
		return nil
	})
}

func (a *app) skillsFiles(ctx context.Context, args []string) error {
	type fileJSON struct {
		Path string `json:"path"`
		Size int64  `json:"size"`
	}
	return a.onSkill(ctx, args[0], func(catalog *skills.Catalog) error {
		files, notes, err := catalog.Files(ctx, args[0])
		if err != nil {
			return err
		}
		a.noteSkills(notes)
		data, rows := []fileJSON{}, [][]string{{"SIZE", "PATH"}}
		for _, f := range files {
			data, rows = append(data, fileJSON(f)), append(rows, []string{strconv.FormatInt(f.Size, 10), f.Path})
		}
		a.result(data, func() { a.table(rows, wrap) })
		return nil
	})
}

func (a *app) skillsRead(ctx context.Context, args []string) error {
	path := strings.TrimPrefix(filepath.ToSlash(args[1]), "./")
	return a.onSkill(ctx, args[0], func(catalog *skills.Catalog) error {
		raw, err := catalog.ReadFile(ctx, args[0], path)
		if err != nil {
			return err
		}
		if !a.json {
			a.document(raw)
			return nil
		}
		data := struct {
			Path     string `json:"path"`
			Size     int    `json:"size"`
			Encoding string `json:"encoding"`
			Content  string `json:"content"`
		}{path, len(raw), "utf-8", string(raw)}
		if !utf8.Valid(raw) {
			data.Encoding, data.Content = "base64", base64.StdEncoding.EncodeToString(raw)
		}
		a.report.Data = data
		return nil
	})
}

func (a *app) skillsPrompt(ctx context.Context, _ []string) error {
	catalog, err := a.catalog(ctx)
	if err != nil {
		return err
	}
	a.noteSkills(catalog.Diagnostics())
	block := catalog.Prompt()
	a.result(map[string]string{"prompt": block}, func() { a.write(block) })
	return nil
}

func (a *app) completeSkill(ctx context.Context, args []string) []string {
	catalog, err := a.catalog(ctx)
	if err != nil || len(args) > 0 {
		return nil
	}
	return skillNames(catalog)
}

func (a *app) completeFile(ctx context.Context, args []string) (paths []string) {
	if len(args) != 1 {
		return a.completeSkill(ctx, args)
	}
	if catalog, err := a.catalog(ctx); err == nil {
		files, _, _ := catalog.Files(ctx, args[0]) // no files, no suggestions
		for _, f := range files {
			paths = append(paths, f.Path)
		}
	}
	return paths
}
