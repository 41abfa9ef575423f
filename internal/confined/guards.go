package confined

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/frontmatter"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/installed"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/settings"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/securefs"
)

// A hook that guards something lets it pass if the hook fails, and no reading of its script can tell all that it
// needs. So each guard of the user's counts as a restriction that may be lost.

// MayFail is why.
const MayFail = "runs inside, without most of your home and what Git does not track. If it fails there, it guards nothing"

// HasGuard reports whether any has been recorded.
func (s *Start) HasGuard() bool {
	return slices.ContainsFunc(s.Lost, func(l problem.Error) bool { return strings.HasSuffix(l.Message, MayFail) })
}

// ShareHooks is ShareCommands for the hooks in a file of the user's, and records the guards among them.
func (s *Start) ShareHooks(f settings.File, t settings.Table) {
	s.ShareCommands(t["hooks"])
	s.HooksMustBeInClone(f, t)
}

// Guards records those in some settings.
func (s *Start) Guards(f settings.File, t settings.Table) {
	for _, item := range settings.List(t, "hooks") { // a manifest may hold whole files of hooks, or several tables
		inner, isTable := item.(settings.Table)
		if isTable && inner["hooks"] != nil {
			s.guardsOfTable(f, inner)
		} else if isTable {
			s.guardsOfTable(f, settings.Table{"hooks": inner})
		}
	}
}

func (s *Start) guardsOfTable(f settings.File, t settings.Table) {
	for key, hooks := range s.Reports.Guards(t) {
		for _, entry := range hooks {
			encoded, _ := json.Marshal(entry) // it was decoded from such a file
			what := text.Shorten(strings.Join(actionsOf(entry), "; "), 60)
			s.Lose(f, key, fmt.Sprintf("has a hook (%s %s) that %s", what, Mark(string(encoded)), MayFail))
		}
	}
}

func actionsOf(entry any) (actions []string) {
	table, _ := entry.(settings.Table)
	for _, hook := range settings.List(table, "hooks") {
		hook, _ := hook.(settings.Table)
		actions = append(actions, cmp.Or(settings.Text(hook, "command"), settings.Text(hook, "type")))
	}
	return actions
}

// OwnGuards records the guards anywhere in some folders of the agent's own. Others may have written those, so
// their commands bring no file along.
func (s *Start) OwnGuards(folders string) {
	for name := range strings.FieldsSeq(folders) {
		isWanted := func(file string) bool { return mayHoldHooks(file) || name == "agents" && filepath.Ext(file) == ".toml" }
		s.guardsBeneath(s.InOwn(name), isWanted, nil, state.Read)
	}
}

// ShareSystem shares the folder of the agent's settings for all users, and records the guards in it.
func (s *Start) ShareSystem(dir string) {
	s.Shared = append(s.Shared, dir)
	s.guardsBeneath(dir, isSettings, nil, state.Read)
}

func isSettings(name string) bool {
	return slices.Contains([]string{".json", ".toml", ".md"}, filepath.Ext(name))
}

// GrantedGuards records the guards in the agent's settings that the user has granted, which the check of the clone does not see.
// Those lie in a folder that is called like the agent's own.
func (s *Start) GrantedGuards() {
	own := filepath.Base(s.OwnName)
	for _, at := range s.Granted {
		if !slices.Contains(strings.Split(at, string(filepath.Separator)), own) {
			at = filepath.Join(at, own)
		}
		if paths.Within(s.Own, at) { // which is searched anyway
			continue
		}
		if info, err := os.Stat(at); err == nil && info.IsDir() {
			s.guardsBeneath(at, isSettings, nil, state.Read)
		} else if isSettings(at) {
			s.GivenGuards(at, at)
		}
	}
}

// IsGranted reports whether the user has named a canonical path, or a folder around it.
func (s *Start) IsGranted(path string) bool {
	return slices.ContainsFunc(s.Granted, func(dir string) bool { return paths.Within(dir, path) })
}

// GivenPlugin records the guards of a plugin that a flag names. One that is no folder may have any.
func (s *Start) GivenPlugin(value string) {
	if !filepath.IsAbs(value) {
		value = paths.Join(s.Dir, value)
	}
	if info, err := os.Stat(value); err == nil && info.IsDir() {
		s.guardsBeneath(filepath.Clean(value), mayHoldHooks, nil, state.Read)
	} else {
		s.Lose(settings.File{Path: value}, "this plugin", "may have a hook that "+MayFail)
	}
}

// Mark stands for some content in a message, so that the user is asked again when that changes.
func Mark(content string) string { return "#" + state.ShortDigest(content)[:6] }

// GivenGuards is OwnGuards for a value that is JSON or the path of a file. It returns the settings.
func (s *Start) GivenGuards(name, value string) settings.Table {
	if strings.HasPrefix(strings.TrimSpace(value), "{") {
		return s.guardsIn(name, []byte(value), nil)
	}
	if !filepath.IsAbs(value) {
		value = paths.Join(s.Dir, value)
	}
	raw, err := state.Read(value)
	return s.guardsIn(name, raw, err)
}

// PluginGuards is OwnGuards for each plugin that is on. named holds the paths that a marketplace gives for files of hooks.
func (s *Start) PluginGuards(find func(*installed.Reader), named ...string) {
	setup := installed.Read(find, s.Place)
	for _, p := range setup.Problems {
		s.MayHoldGuards(settings.File{Path: p.Path}, &p)
	}
	for _, p := range setup.Whole {
		s.guardsBeneath(p.Resolved, mayHoldHooks, named, func(path string) ([]byte, error) {
			raw, _, err := (&installed.Reader{Place: s.Place}).FencedBytes(p.Fence, path)
			return raw, err
		})
	}
}

// mayHoldHooks goes by a file's name alone, so it does not matter in which folders an agent looks.
func mayHoldHooks(name string) bool {
	name = strings.ToLower(name)
	return filepath.Ext(name) == ".md" || name == "hooks.json" || name == "plugin.json"
}

// guardsBeneath records the guards in the wanted files beneath a folder, in the named ones, and in those that any of these names.
func (s *Start) guardsBeneath(dir string, isWanted func(string) bool, named []string, read func(string) ([]byte, error)) {
	queue, err := filesBeneath(dir, isWanted)
	s.MayHoldGuards(settings.File{Path: dir}, err)
	isQueued := map[string]bool{}
	for _, path := range queue {
		isQueued[path] = true
	}
	enqueue := func(top string, names []string) {
		for _, name := range names {
			if path := filepath.Join(top, name); !isQueued[path] && paths.Within(dir, path) {
				queue, isQueued[path] = append(queue, path), true
			}
		}
	}
	enqueue(dir, named)
	for i := 0; i < len(queue); i++ {
		raw, err := read(queue[i])
		names := settings.Texts(s.guardsIn(queue[i], raw, err), "hooks")
		enqueue(filepath.Dir(queue[i]), names)
		enqueue(filepath.Dir(filepath.Dir(queue[i])), names) // a manifest may lie in a folder of the plugin
	}
}

// guardsIn records the guards in what was read of a file, and returns its settings.
func (s *Start) guardsIn(path string, raw []byte, errRead error) settings.Table {
	f := settings.File{Path: path}
	t, err := hooksIn(path, raw)
	isLongProse := filepath.Ext(path) == ".md" && !gate.IsSkillFile(path) && errors.Is(errRead, securefs.ErrTooLarge)
	if !isLongProse && !paths.Absent(errRead) {
		s.MayHoldGuards(f, cmp.Or(errRead, err))
	}
	s.Guards(f, t)
	return t
}

// MayHoldGuards records a file that could not be read, if there is an error. The agent may be less strict about it.
func (s *Start) MayHoldGuards(f settings.File, err error) {
	if err != nil {
		s.Lose(f, "this file", "cannot be read, and may have a hook that "+MayFail)
	}
}

// maxEntries bounds the search of one folder for hooks.
const maxEntries = 50_000

// filesBeneath returns the wanted files at any depth, through links too. A folder that several links lead to is searched once.
func filesBeneath(top string, isWanted func(string) bool) (files []string, _ error) {
	isSeen, count := map[string]bool{}, 0
	for queue := []string{top}; len(queue) > 0; queue = queue[1:] {
		end, err := paths.Resolve(queue[0])
		if err != nil || isSeen[end] {
			continue
		}
		isSeen[end] = true
		for _, e := range entries(end) {
			if count++; count > maxEntries {
				return files, securefs.ErrTooLarge
			}
			at := filepath.Join(queue[0], e.Name())
			if isWanted(e.Name()) && !e.IsDir() {
				files = append(files, at)
			} else if !e.Type().IsRegular() && e.Name() != "node_modules" && !spelling.IsGit(e.Name()) {
				queue = append(queue, at)
			}
		}
	}
	return files, nil
}

// hooksIn returns a file's settings, or its frontmatter if that may have hooks.
func hooksIn(path string, raw []byte) (settings.Table, error) {
	if !strings.EqualFold(filepath.Ext(path), ".md") {
		return settings.Parse(path, raw)
	}
	if !bytes.Contains(raw, []byte("hooks")) {
		return nil, nil
	}
	content, err := frontmatter.Text(raw)
	if err != nil {
		return nil, err
	}
	block, _, err := frontmatter.Split(content, true, frontmatter.MaxBlock)
	if errors.Is(err, frontmatter.ErrNone) || err == nil && !strings.Contains(block.YAML, "hooks") {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return block.Fields()
}
