package confined

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/lazy"
	"github.com/beneath/beneath/internal/mcpjson"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/settings"
	"github.com/beneath/beneath/internal/text"
)

// The clone lacks what is untracked, and while work is waiting it lacks what the user has changed since. So
// the project may guard less inside than outside.

var projectWord = lazy.Regexp(`^(?:\$\{?\w*PROJECT_DIR(?::?-[^}]*)?\}?/|.*--show-toplevel\)/|\./)?([\w.].*)`)

// HooksMustBeInClone records each guard in a file, and each file of the project that one uses and that the agent will not find as it is.
func (s *Start) HooksMustBeInClone(f settings.File, t settings.Table) {
	s.Guards(f, t)
	for key, hooks := range s.Reports.Guards(t) {
		for _, word := range slices.Concat(commandLines(hooks)...) {
			match := projectWord().FindStringSubmatch(word)
			if match == nil {
				continue
			}
			for _, dir := range slices.Compact([]string{s.Dir, s.Project}) {
				s.mustHaveSame(f, key, dir, match[1])
			}
		}
	}
}

func (s *Start) mustHaveSame(f settings.File, key, dir, name string) {
	at := filepath.Join(dir, name)
	info, err := os.Lstat(at)
	if err != nil || info.IsDir() || !paths.Within(s.Project, at) {
		return
	}
	if !s.InClone(at) {
		s.Lose(f, key, text.Sprintf("uses %q, which the clone lacks unless you grant it, so it may fail and guard nothing", name))
	} else if used := s.readIfAble(dir, name); used.Raw != nil && !s.Finds(used) {
		s.Lose(f, key, text.Sprintf("uses %q (%s), which is different in the clone", name, Mark(string(used.Raw))))
	}
}

// Locate returns the whole path of a file that is named from the working directory, and its path from the project's top if it lies there.
func (s *Start) Locate(name string) (abs, rel string, inProject bool) {
	if abs = name; !filepath.IsAbs(abs) {
		abs = filepath.Join(s.Dir, name)
	}
	rel, inProject = paths.Rel(s.Project, abs)
	return abs, filepath.ToSlash(rel), inProject
}

// readIfAble leaves Raw nil for a file of the project that is large or refused.
func (s *Start) readIfAble(dir, name string) settings.File {
	return (&settings.Reader{Place: s.Place}).Projects(dir, name)
}

// maxCompared bounds the files of one [Start.FolderMustBeInClone].
const maxCompared = 5000

// FolderMustBeInClone goes through the agent's folder in the project, such as ".claude". It records each file that is
// different in the clone, whatever that is for, each script, subagent or file of a hook that is missing there, and what the hooks in any of them use.
// A note names whatever else is missing.
// behind holds the tracked files that the clone has otherwise than the user. Those count in such a folder at any depth.
func (s *Start) FolderMustBeInClone(name string, behind []string) {
	for _, file := range behind {
		if strings.Contains("/"+file, "/"+name+"/") {
			s.mustBeFollowed(file)
		}
	}
	for _, dir := range s.Folders() {
		if missing := s.compareFolder(dir, name, behind); len(missing) > 0 {
			s.Note(filepath.Join(dir, name), "holds what the clone lacks, so the agent does without %s. Commit it, or grant it with --read", text.Shorten(strings.Join(missing, ", "), 200))
		}
	}
}

// compareFolder returns the entries that the clone lacks, and that nothing else speaks of.
func (s *Start) compareFolder(dir, name string, behind []string) (missing []string) {
	queue, isSeen := []string{name}, map[string]bool{}
	for i := 0; i < len(queue); i++ {
		if i == maxCompared {
			s.Lose(settings.File{Path: filepath.Join(dir, name)}, "this folder", "has too many files to compare with the clone, so a restriction in it may be missing there")
			break
		}
		at := filepath.Join(dir, filepath.FromSlash(queue[i]))
		route, err := paths.Trace(at)
		switch {
		case err != nil || !paths.Within(s.Project, route.Real): // the check stops at a link that leaves
			continue
		case route.Kind.IsDir() && !isSeen[route.Real] && (s.InClone(at) || mayRestrict(queue[i]+"/") || i == 0):
			isSeen[route.Real] = true
			for _, e := range entries(route.Real) {
				queue = append(queue, path.Join(queue[i], e.Name()))
			}
			continue
		case route.Kind.IsRegular():
			_, end, _ := s.Locate(route.Real)
			isAgentsOwn := s.InClone(at) && !slices.Contains(behind, end) && !slices.Contains(behind, ".") // whatever difference there is
			if f := s.readIfAble(dir, queue[i]); !isAgentsOwn || !isProse(f) {
				s.compare(f, mcpjson.IsScript(at) || mayRestrict(queue[i]))
			}
		}
		if !s.InClone(at) && !s.isLost(at) && path.Base(queue[i]) != localSettings {
			missing = append(missing, strings.TrimPrefix(queue[i], name+"/"))
		}
	}
	return missing
}

// isProse reports whether a file is Markdown with no frontmatter, and so sets nothing.
func isProse(f settings.File) bool {
	return filepath.Ext(f.Path) == ".md" && !bytes.Contains(f.Raw[:min(len(f.Raw), 64)], []byte("---"))
}

// localSettings is a file whose restrictions are carried in.
const localSettings = "settings.local.json"

func (s *Start) isLost(path string) bool {
	return slices.ContainsFunc(s.Lost, func(l problem.Error) bool { return l.Path == path })
}

// mustBeFollowed records a tracked file that is known to differ, even if it cannot be read.
func (s *Start) mustBeFollowed(name string) {
	f, at := s.readIfAble(s.Project, name), filepath.Join(s.Project, name)
	if _, err := os.Lstat(at); err == nil && f.Raw == nil {
		s.Lose(settings.File{Path: at}, "this file", NotInClone)
	}
	s.compare(f, true)
}

// mayRestrict reports whether a path in the agent's folder is a subagent's, a hook's or a plugin's.
func mayRestrict(name string) bool {
	isOutput := slices.Contains([]string{".pyc", ".log", ".jsonl"}, path.Ext(name))
	isOwnSettings := path.Ext(name) == ".md" && strings.Contains(path.Base(name), ".local.") // as plugins keep theirs
	return isOwnSettings || !isOutput && (strings.Contains(name, "/agents/") || strings.Contains(name, "/"+hookFolder+"/"))
}

func (s *Start) compare(f settings.File, isNeeded bool) {
	if (isNeeded || s.InClone(f.Path)) && !s.isLost(f.Path) {
		s.MustBeInClone(f)
	}
	if slices.Contains([]string{".md", ".toml"}, filepath.Ext(f.Path)) && s.InClone(f.Path) {
		t, _ := hooksIn(f.Path, f.Raw) // the check reports one that cannot be read
		s.HooksMustBeInClone(f, t)
	}
}
