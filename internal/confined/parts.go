package confined

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/internal/lazy"
	"github.com/beneath/beneath/internal/mcpjson"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/state"
)

// No reading of a file can tell whether it holds a key. So this file shares nothing: it only guesses
// what the user's commands need, for the user to decide.

// A Need is a file or folder of the user's that a command may look for.
type Need struct {
	Path string

	// Digest is set for a script or a part of one, which the user may be offered. It changes with the file.
	Digest string
}

// Needs returns those that are not inside, sorted.
func (s *Start) Needs() (all []Need) {
	for _, path := range slices.Sorted(maps.Keys(s.needs)) {
		if !s.isInside(path) {
			all = append(all, Need{path, s.needs[path]})
		}
	}
	return all
}

// isInside reports whether the agent finds a file of the user's at its usual path.
func (s *Start) isInside(abs string) bool {
	rel, inOwn := paths.Rel(s.Own, abs)
	if _, isCopied := s.Files[s.inHome(filepath.ToSlash(rel))]; inOwn && isCopied {
		return true
	}
	if paths.Within(s.Project, abs) {
		return s.InClone(abs)
	}
	isOnPath := slices.Contains(filepath.SplitList(s.Value("PATH")), filepath.Dir(abs))
	return isOnPath || slices.ContainsFunc(s.Shared, func(shared string) bool { return shared != "" && paths.Within(shared, abs) })
}

// ConsiderHookFolder takes the scripts in the agent's folder of hooks for needs, since a skill or a subagent may name any.
func (s *Start) ConsiderHookFolder() { s.consider(s.InOwn(hookFolder), maxLevels) }

const hookFolder = "hooks"

// consider records a path that something names. It looks for parts in a folder, down to some levels.
func (s *Start) consider(at string, levels int) {
	if _, isKnown := s.needs[at]; isKnown || s.considerPart(at, levels) {
		return
	}
	isUsers := paths.Within(s.Home, at) || paths.Within(s.Own, at)
	info, err := os.Stat(at)
	if err == nil && !paths.Within(at, s.Own) && (isUsers || info.Mode().IsRegular() && !s.isSystems(at) && !isMachines(at)) {
		s.need(at, "")
	}
}

// isMachines reports whether a path lies where scripts look for facts about the machine.
func isMachines(at string) bool {
	return slices.ContainsFunc([]string{"/etc", "/proc", "/sys", "/lib", "/lib64"}, func(dir string) bool { return paths.Within(dir, at) })
}

// considerProgram records one that lies elsewhere. If it is part of a package, all of that is needed.
func (s *Start) considerProgram(at string) {
	for dir := filepath.Dir(at); !state.ExposesHome(dir, s.Home) && !paths.Within(s.Project, at); dir = filepath.Dir(dir) {
		isManifest := func(e fs.DirEntry) bool {
			return slices.Contains([]string{"package.json", "pyproject.toml", "pyvenv.cfg", ".venv"}, e.Name())
		}
		if slices.ContainsFunc(entries(dir), isManifest) {
			s.need(dir, "")
			return
		}
	}
	if raw, err := state.Read(at); err == nil && !paths.Within(s.Project, at) {
		s.need(at, digest.Of(raw))
	} else {
		s.need(at, "")
	}
}

func (s *Start) need(at, sum string) {
	if s.needs == nil {
		s.needs = map[string]string{}
	}
	s.needs[at] = sum
}

// considerPart reports whether a path is a part of a script, or a folder in which it has looked for some.
// A part is code or a hook's Markdown, in the agent's own folder, that others may read.
func (s *Start) considerPart(at string, levels int) bool {
	info, err := os.Stat(at)
	if err != nil || !paths.Within(s.Own, filepath.Dir(at)) || !s.isUsers(at) {
		return false
	}
	isBelowTop := filepath.Dir(at) != s.Own || filepath.Base(at) == hookFolder
	switch {
	case s.needs[at] != "":
	case info.IsDir() && isBelowTop && filepath.Base(at) == "node_modules":
		s.need(at, "packages")
	case info.IsDir() && isBelowTop && levels > 0:
		for _, e := range entries(at) {
			if !strings.HasPrefix(e.Name(), ".") {
				s.considerPart(filepath.Join(at, e.Name()), levels-1)
			}
		}
	case !s.looksLikePart(at, info):
		return false
	default:
		raw, err := state.Read(at)
		if err != nil {
			return false
		}
		s.need(at, digest.Of(raw))
		s.readScript(at)
	}
	return true
}

func (s *Start) looksLikePart(at string, info fs.FileInfo) bool {
	isProse := filepath.Ext(at) == ".md" && paths.Within(s.InOwn(hookFolder), at)
	isCode := mcpjson.IsScript(at) || info.Mode()&0o111 != 0
	return info.Mode().IsRegular() && info.Mode()&0o044 != 0 && (isProse || isCode)
}

// readScript considers all that a script of the user's names.
func (s *Start) readScript(abs string) {
	if filepath.Ext(abs) == ".md" || !paths.Within(s.Home, abs) && !paths.Within(s.Own, abs) {
		return
	}
	raw, _ := state.Read(abs) // a large program names nothing
	if bytes.HasPrefix(raw, []byte("\x7fELF")) {
		return
	}
	named := s.namedBy(abs, unquoted(string(raw)))
	if end, err := paths.Resolve(abs); err == nil && end != abs { // it may look for its parts there
		named = append(named, s.namedBy(end, unquoted(string(raw)))...)
	}
	for _, at := range named {
		s.consider(at, maxLevels)
	}
}

var (
	rootedWord   = lazy.Regexp(`(?:~|\$\w+|\$\{\w+\})?/[^\s;|&<>()=]+`)
	relativeWord = lazy.Regexp(`(?:\.\./)+[\w./-]+|[\w.-]+/[\w./-]+`)
	nameWord     = lazy.Regexp(`[\w.-]+`)
)

// rootedIn returns the whole paths in a text.
func (s *Start) rootedIn(content string) (all []string) {
	for _, word := range append(rootedWord().FindAllString(content, -1), content) {
		if at := s.expandHome(strings.TrimRight(word, ",]}")); filepath.IsAbs(at) {
			all = append(all, filepath.Clean(at))
		}
	}
	return all
}

// namedBy returns the paths that a script's words may stand for. Most do not exist.
func (s *Start) namedBy(script, content string) []string {
	dir, ending := filepath.Dir(script), filepath.Ext(script)
	named := s.rootedIn(content)
	for _, word := range relativeWord().FindAllString(content, -1) {
		named = append(named, filepath.Join(dir, word))
		if _, rest, _ := strings.Cut(word, "/"); word[0] != '.' { // as in $DIR/lib/rules.sh
			named = append(named, filepath.Join(dir, rest))
		}
	}
	if ending != "" && ending != ".sh" { // a module is named without its ending
		for _, at := range slices.Clone(named) {
			named = append(named, at+ending)
		}
	}
	isNamed := map[string]bool{}
	for _, word := range nameWord().FindAllString(content, -1) {
		module, _, _ := strings.Cut(strings.TrimLeft(word, "."), ".")
		isNamed[word], isNamed[module] = true, true
		isNamed[module+ending] = isNamed[module+ending] || ending != ".sh"
	}
	isCrowded := dir == s.Own || dir == s.Home // there a bare word names a folder only by chance
	for _, e := range entries(dir) {
		if isNamed[e.Name()] && (!isCrowded || !e.IsDir()) {
			named = append(named, filepath.Join(dir, e.Name()))
		}
	}
	slices.Sort(named)
	return slices.Compact(named)
}
