package confined

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/lazy"
	"github.com/beneath/beneath/internal/mcpjson"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/settings"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/internal/text"
)

var rootedWord = lazy.Regexp(`(?:~|\$\w+|\$\{\w+\})?/[^\s;|&<>()=]+`)

var sourcedWord = lazy.Regexp(`(?:^|[\s;|&({])(?:source|\.)\s+([^\s;|&<>()=]+)`)

func unquoted(s string) string { return strings.NewReplacer(`"`, "", "'", "").Replace(s) }

// ShareScripts shares the programs that the commands in the user's settings name, such as their hooks. Any other
// file that those name may be a key, and stays out. It returns those that lie in the user's home.
func (s *Start) ShareScripts(value any) (leftOut []string) {
	switch value := value.(type) {
	case settings.Table:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if key != "env" && key != "environment" {
				leftOut = append(leftOut, s.ShareScripts(value[key])...)
			}
		}
	case []any:
		for _, item := range value {
			leftOut = append(leftOut, s.ShareScripts(item)...)
		}
	case string:
		isSourced := map[string]bool{} // as a file of keys is
		for _, match := range sourcedWord().FindAllStringSubmatch(unquoted(value), -1) {
			isSourced[match[1]] = true
		}
		for _, word := range rootedWord().FindAllString(unquoted(value), -1) {
			abs := s.expandHome(word)
			info, err := os.Stat(abs)
			switch {
			case err != nil || !filepath.IsAbs(abs):
			case isSourced[word] && !s.isPart(abs, info) && paths.Within(s.Home, abs):
				leftOut = append(leftOut, abs)
			case info.Mode().IsRegular() && (mcpjson.IsScript(word) || info.Mode()&0o111 != 0):
				leftOut = append(leftOut, s.shareScript(filepath.Clean(abs), map[string]bool{})...)
			case paths.Within(s.Home, abs) && !paths.Within(s.Project, abs):
				leftOut = append(leftOut, abs)
			}
		}
	}
	return leftOut
}

var (
	nameWord     = lazy.Regexp(`[\w.-]+`)
	relativeWord = lazy.Regexp(`(?:\.\./)+[\w./-]+|[\w.-]+/[\w./-]+`)
)

// shareScript shares a script and its parts. It returns the other things in the user's home that those name.
func (s *Start) shareScript(abs string, seen map[string]bool) (leftOut []string) {
	s.ShareNamed(abs)
	if seen[abs] || !paths.Within(s.Home, abs) && !paths.Within(s.Own, abs) {
		return nil
	}
	seen[abs] = true
	raw, _ := state.Read(abs) // a large program names nothing
	for _, at := range s.namedBy(abs, unquoted(string(raw))) {
		leftOut = append(leftOut, s.sharePart(at, seen, maxLevels)...)
	}
	return leftOut
}

func (s *Start) sharePart(at string, seen map[string]bool, levels int) (leftOut []string) {
	info, err := os.Stat(at)
	switch {
	case err != nil || seen[at]:
	case info.IsDir() && paths.Within(s.Own, at) && filepath.Dir(at) != s.Own && at != s.Own && levels > 0:
		for _, e := range entries(at) {
			if e.IsDir() || mcpjson.IsScript(e.Name()) {
				leftOut = append(leftOut, s.sharePart(filepath.Join(at, e.Name()), seen, levels-1)...)
			}
		}
	case s.isPart(at, info):
		return s.shareScript(at, seen)
	case paths.Within(at, s.Own) || paths.Within(s.Project, at):
	case paths.Within(s.Home, at) || paths.Within(s.Own, at):
		return []string{at}
	}
	return leftOut
}

// isPart reports whether a file that a script names goes in with it.
//
// Invariant: only code does, from the agent's own folder, that others may read. Keys are kept as data,
// in files of the owner alone, or as variables in a shell file that is no program.
func (s *Start) isPart(at string, info fs.FileInfo) bool {
	isCode := info.Mode().IsRegular() && mcpjson.IsScript(at)
	if !isCode || !paths.Within(s.Own, at) || info.Mode()&0o044 == 0 || !s.isUsers(at) {
		return false
	}
	raw, _ := state.Read(at) // what cannot be read is no program
	return !strings.HasSuffix(at, "sh") || info.Mode()&0o111 != 0 || bytes.HasPrefix(raw, []byte("#!"))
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
		hooks := settings.List(t, key)
		if len(hooks) == 0 {
			continue
		}
		s.Lose(f, key, "runs inside, where most of your home is absent. If it fails there, it guards nothing")
		leftOut := slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(s.ShareScripts(hooks), s.isInside))))
		for _, path := range leftOut[:min(len(leftOut), maxNamed)] {
			s.Lose(f, key, text.Sprintf("names %q, which it finds only if you have granted that", path))
		}
	}
}

const maxNamed = 5
