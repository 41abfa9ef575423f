package confined

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/lazy"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/settings"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/internal/text"
)

var rootedWord = lazy.Regexp(`(?:~|\$\w+|\$\{\w+\})?/[^\s;|&<>()=]+`)

func unquoted(s string) string { return strings.NewReplacer(`"`, "", "'", "").Replace(s) }

// ShareScripts shares the programs that the commands in the user's settings name, such as their hooks. Any other
// file that those name may be a key, and stays out with a note.
func (s *Start) ShareScripts(value any) {
	leftOut := slices.DeleteFunc(s.shareCommands(value), s.isInside)
	leftOut = slices.Compact(slices.Sorted(slices.Values(leftOut)))
	for _, path := range leftOut[:min(len(leftOut), maxNamed)] {
		s.Note(path, "is named by a hook or another command in your settings, which finds it only if you grant it")
	}
}

const maxNamed = 5

func (s *Start) shareCommands(value any) (leftOut []string) {
	switch value := value.(type) {
	case settings.Table:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if key != "env" && key != "environment" {
				leftOut = append(leftOut, s.shareCommands(value[key])...)
			}
		}
	case []any:
		for _, item := range value {
			leftOut = append(leftOut, s.shareCommands(item)...)
		}
	case string:
		for _, word := range rootedWord().FindAllString(unquoted(value), -1) {
			abs := filepath.Clean(s.expandHome(word))
			info, err := os.Stat(abs)
			switch {
			case err != nil || !filepath.IsAbs(abs):
			case info.Mode().IsRegular() && isRun(unquoted(value), word), isProgram(abs, info) && (!isPrivate(info) || word == value):
				leftOut = append(leftOut, s.shareScript(abs, map[string]bool{})...)
			case paths.Within(s.Home, abs) && !paths.Within(s.Project, abs):
				leftOut = append(leftOut, abs)
			}
		}
	}
	return leftOut
}

// interpreter matches the end of a command that runs the file which follows.
var interpreter = lazy.Regexp(`(^|[\s/])((ba|z|da|fi)?sh|python[\d.]*|node|bun|tsx|ruby|perl|(uv|bun|deno) run)( +-[a-z]+)* +$`)

// isPrivate reports whether a file is its owner's alone, and not meant to be run.
func isPrivate(info fs.FileInfo) bool { return info.Mode()&0o144 == 0 }

func isRun(command, word string) bool {
	before, _, _ := strings.Cut(command, word)
	return interpreter().MatchString(before)
}

// ShareHookFolder shares the code and the Markdown in the agent's folder of hooks. The folder itself stays writable, for logs.
func (s *Start) ShareHookFolder() {
	if s.isUsers(s.InOwn(hookFolder)) {
		s.sharePart(s.InOwn(hookFolder), map[string]bool{}, maxLevels)
	}
}

const hookFolder = "hooks"

var (
	nameWord     = lazy.Regexp(`[\w.-]+`)
	relativeWord = lazy.Regexp(`(?:\.\./)+[\w./-]+|[\w.-]+/[\w./-]+`)
)

// shareScript shares a script and its parts. It returns the other things in the user's home that those name.
func (s *Start) shareScript(abs string, seen map[string]bool) (leftOut []string) {
	s.ShareNamed(abs)
	if seen[abs] || filepath.Ext(abs) == ".md" || !paths.Within(s.Home, abs) && !paths.Within(s.Own, abs) {
		return nil
	}
	seen[abs] = true
	raw, _ := state.Read(abs) // a large program names nothing
	if isCompiled(raw) {
		return nil
	}
	named := s.namedBy(abs, unquoted(string(raw)))
	if end, err := paths.Resolve(abs); err == nil && end != abs { // it may look for its parts there
		named = append(named, s.namedBy(end, unquoted(string(raw)))...)
	}
	for _, at := range named {
		leftOut = append(leftOut, s.sharePart(at, seen, maxLevels)...)
	}
	return leftOut
}

func (s *Start) sharePart(at string, seen map[string]bool, levels int) (leftOut []string) {
	info, err := os.Stat(at)
	isBelowTop := paths.Within(s.Own, filepath.Dir(at)) && (filepath.Dir(at) != s.Own || filepath.Base(at) == hookFolder)
	switch {
	case err != nil || seen[at]:
	case info.IsDir() && isBelowTop && filepath.Base(at) == "node_modules" && s.isUsers(at):
		s.ShareNamed(at)
	case info.IsDir() && isBelowTop && levels > 0:
		seen[at] = true
		for _, e := range entries(at) {
			if !strings.HasPrefix(e.Name(), ".") {
				s.sharePart(filepath.Join(at, e.Name()), seen, levels-1)
			}
		}
	case s.isPart(at, info):
		return s.shareScript(at, seen)
	case paths.Within(at, s.Own) || paths.Within(s.Project, at):
	case paths.Within(s.Home, at) || paths.Within(s.Own, at):
		return []string{at}
	}
	return nil
}

// isPart reports whether a file that no command names goes in with those that are named.
//
// Invariant: only code and Markdown do, from the agent's own folder, and no file that is private.
func (s *Start) isPart(at string, info fs.FileInfo) bool {
	if !paths.Within(s.Own, at) || isPrivate(info) || !s.isUsers(at) {
		return false
	}
	isProse := info.Mode().IsRegular() && filepath.Ext(at) == ".md" && paths.Within(s.InOwn(hookFolder), at)
	return isProse || isProgram(at, info)
}

// namedBy returns the paths that a script's words may stand for. Most do not exist.
func (s *Start) namedBy(script, content string) (named []string) {
	dir, ending := filepath.Dir(script), filepath.Ext(script)
	isCrowded := dir == s.Own || dir == s.Home // there a bare word names a folder only by chance
	add := func(at string) {
		named = append(named, filepath.Clean(at))
		if ending != "" && ending != ".sh" { // a module is named without its ending
			named = append(named, filepath.Clean(at)+ending)
		}
	}
	for _, word := range rootedWord().FindAllString(content, -1) {
		if at := s.expandHome(strings.TrimRight(word, ",]}")); filepath.IsAbs(at) {
			add(at)
		}
	}
	for _, word := range relativeWord().FindAllString(content, -1) {
		add(filepath.Join(dir, word))
		if _, rest, _ := strings.Cut(word, "/"); word[0] != '.' { // as in $DIR/lib/rules.sh
			add(filepath.Join(dir, rest))
		}
	}
	isNamed := map[string]bool{}
	for _, word := range nameWord().FindAllString(content, -1) {
		module, _, _ := strings.Cut(strings.TrimLeft(word, "."), ".")
		isNamed[word], isNamed[module] = true, true
		isNamed[module+ending] = isNamed[module+ending] || ending != ".sh"
	}
	for _, e := range entries(dir) {
		if isNamed[e.Name()] && (!isCrowded || !e.IsDir()) {
			named = append(named, filepath.Join(dir, e.Name()))
		}
	}
	slices.Sort(named)
	return slices.Compact(named)
}

// isInside reports whether the agent finds a file of the user's at its usual path.
func (s *Start) isInside(abs string) bool {
	rel, inOwn := paths.Rel(s.Own, abs)
	if _, isCopied := s.Files[s.inHome(filepath.ToSlash(rel))]; inOwn && isCopied {
		return true
	}
	for _, shared := range s.Links {
		if paths.Within(shared, abs) {
			return true
		}
	}
	return false
}

var projectWord = lazy.Regexp(`(?:^|[\s;|&(])(?:\$\{?\w*PROJECT_DIR\}?/)?([\w.][^\s;|&<>()=]*)`)

// HooksMustBeInClone records each guarding hook that runs a file of the project which the agent will not find.
func (s *Start) HooksMustBeInClone(f settings.File, t settings.Table, guarding string) {
	for key := range strings.FieldsSeq(guarding) {
		commands := strings.NewReplacer(`"`, "", "'", "", "command:", " ", "]", " ").Replace(fmt.Sprint(settings.At(t, key)))
		for _, match := range projectWord().FindAllStringSubmatch(commands, -1) {
			at := filepath.Join(s.Dir, match[1])
			if info, err := os.Lstat(at); err == nil && !info.IsDir() && paths.Within(s.Project, at) && !s.InClone(at) {
				s.Lose(f, key, text.Sprintf("uses %q, which the clone lacks unless you grant it, so it may fail and guard nothing", match[1]))
			}
		}
	}
}

// ShareHooks is ShareScripts for a file's hooks. One that guards a tool lets it pass if it fails. No reading of
// its script can tell all that it needs, so each counts as a restriction that may be lost.
func (s *Start) ShareHooks(f settings.File, t settings.Table, guarding string) {
	s.ShareScripts(t["hooks"])
	s.HooksMustBeInClone(f, t, guarding)
	for key := range strings.FieldsSeq(guarding) {
		for _, entry := range settings.List(t, key) {
			encoded, _ := json.Marshal(entry) // it was decoded from such a file
			const format = "has a hook (%s) that runs inside, where most of your home is absent. If it fails there, it guards nothing"
			s.Lose(f, key, fmt.Sprintf(format, text.Shorten(strings.Join(commandsOf(entry), "; "), 60)+" #"+state.ShortDigest(string(encoded))[:6]))
		}
	}
}

func commandsOf(entry any) (commands []string) {
	table, _ := entry.(settings.Table)
	for _, hook := range settings.List(table, "hooks") {
		hook, _ := hook.(settings.Table)
		commands = append(commands, settings.Text(hook, "command"))
	}
	return commands
}
