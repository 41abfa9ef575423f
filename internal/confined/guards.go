package confined

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/frontmatter"
	"github.com/beneath/beneath/internal/installed"
	"github.com/beneath/beneath/internal/lazy"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/settings"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/internal/text"
)

// A hook that guards something lets it pass if the hook fails, and no reading of its script can tell all that it
// needs. So each guard of the user's counts as a restriction that may be lost.

// MayFail is why.
const MayFail = "runs inside, where most of your home is absent. If it fails there, it guards nothing"

// ShareHooks is ShareCommands for the hooks in a file of the user's, and records the guards among them.
func (s *Start) ShareHooks(f settings.File, t settings.Table) {
	s.ShareCommands(t["hooks"])
	s.HooksMustBeInClone(f, t)
	s.Guards(f, t)
}

// Guards records those in some settings.
func (s *Start) Guards(f settings.File, t settings.Table) {
	for key, hooks := range s.Reports.Guards(t) {
		for _, entry := range hooks {
			encoded, _ := json.Marshal(entry) // it was decoded from such a file
			what := text.Shorten(strings.Join(actionsOf(entry), "; "), 60)
			s.Lose(f, key, fmt.Sprintf("has a hook (%s #%s) that %s", what, state.ShortDigest(string(encoded))[:6], MayFail))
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

var projectWord = lazy.Regexp(`^(?:\$\{?\w*PROJECT_DIR\}?/)?([\w.].*)`)

// HooksMustBeInClone records each guard that uses a file of the project which the agent will not find.
func (s *Start) HooksMustBeInClone(f settings.File, t settings.Table) {
	for key, hooks := range s.Reports.Guards(t) {
		for _, line := range commandLines(hooks) {
			for _, word := range line {
				match := projectWord().FindStringSubmatch(word)
				if match == nil {
					continue
				}
				at := filepath.Join(s.Dir, match[1])
				if info, err := os.Lstat(at); err == nil && !info.IsDir() && paths.Within(s.Project, at) && !s.InClone(at) {
					s.Lose(f, key, text.Sprintf("uses %q, which the clone lacks unless you grant it, so it may fail and guard nothing", match[1]))
				}
			}
		}
	}
}

// Prompts are the patterns of the files whose frontmatter may have hooks.
const Prompts = "skills/*/SKILL.md agents/*.md agents/*/*.md agents/*/*/*.md commands/*.md commands/*/*.md commands/*/*/*.md"

// OwnGuards records the guards in the files of the agent's own folder that some patterns match. Others may have
// written those, so their commands bring no file along.
func (s *Start) OwnGuards(patterns string) {
	for _, path := range matching(s.Own, patterns) {
		raw, err := state.Read(path)
		s.guardsIn(path, raw, err)
	}
}

// GivenGuards is OwnGuards for the value of a flag, which is JSON or the path of a file.
func (s *Start) GivenGuards(flag, value string) {
	if strings.HasPrefix(strings.TrimSpace(value), "{") {
		s.guardsIn(flag, []byte(value), nil)
		return
	}
	if !filepath.IsAbs(value) {
		value = paths.Join(s.Dir, value)
	}
	raw, err := state.Read(value)
	s.guardsIn(flag, raw, err)
}

// PluginGuards is OwnGuards for each plugin that is on. A manifest among the files may name more.
func (s *Start) PluginGuards(find func(*installed.Reader), patterns string) {
	for _, p := range installed.Read(find, s.Place).Whole {
		queue := matching(p.Resolved, patterns)
		for i := 0; i < len(queue); i++ {
			raw, _, err := (&installed.Reader{Place: s.Place}).FencedBytes(p.Fence, queue[i])
			for _, name := range settings.Texts(s.guardsIn(queue[i], raw, err), "hooks") {
				named := matching(p.Resolved, filepath.ToSlash(filepath.Clean(name)))
				queue = append(queue, slices.DeleteFunc(named, func(path string) bool { return slices.Contains(queue, path) })...)
			}
		}
	}
}

// guardsIn records the guards in what was read of a file, and returns its settings.
func (s *Start) guardsIn(path string, raw []byte, errRead error) settings.Table {
	f := settings.File{Path: path}
	t, err := hooksIn(path, raw)
	s.MayHoldGuards(f, cmp.Or(errRead, err))
	s.Guards(f, t)
	return t
}

// MayHoldGuards records a file that could not be read, if there is an error. The agent may be less strict about it.
func (s *Start) MayHoldGuards(f settings.File, err error) {
	if err != nil {
		s.Lose(f, "this file", "cannot be read, and may have a hook that "+MayFail)
	}
}

// matching returns each path in a folder once.
func matching(dir, patterns string) (all []string) {
	for pattern := range strings.FieldsSeq(patterns) {
		names, _ := fs.Glob(os.DirFS(dir), pattern) // one that is malformed names nothing
		for _, name := range names {
			all = append(all, filepath.Join(dir, filepath.FromSlash(name)))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// hooksIn returns a file's settings, or its frontmatter if that may have hooks.
func hooksIn(path string, raw []byte) (settings.Table, error) {
	if filepath.Ext(path) != ".md" {
		t, err := settings.Parse(path, raw)
		if settings.At(t, "hooks.hooks") != nil { // a manifest that holds a whole file of hooks
			t = settings.Sub(t, "hooks")
		}
		return t, err
	}
	content, err := frontmatter.Text(raw)
	if err != nil || !strings.Contains(content, "hooks") {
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
