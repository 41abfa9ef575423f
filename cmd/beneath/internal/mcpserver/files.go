package mcpserver

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/skills"
)

// These bound the names that go into a model's context, and the work of finding them.
const (
	maxListed     = 200
	maxConsidered = 10_000
	maxFolders    = 500

	headStart = maxListed / 4 // of the skill's top and its scripts
)

// A listed name is a file of a skill, or with a slash at its end a folder that was not entered.
type listed struct {
	path string
	turn int // its place in its folder
}

// fileList tells a model where a skill lies, and names its files below a heading.
func (s server) fileList(content skills.Content, heading string, show func(path string) string) string {
	all := s.namesIn(content.Skill.Name, maxListed, func(string) bool { return false })
	if len(all) > maxListed {
		all = s.namesIn(content.Skill.Name, maxConsidered, isListedLast)
	}
	if content.Folder != "" {
		heading = fmt.Sprintf("This skill's folder is `%s`. %s", text.Escape(content.Folder), heading)
	}
	// Folders take turns, so that a thousand fonts cannot crowd out a script.
	slices.SortStableFunc(all, func(a, b listed) int { return cmp.Compare(a.turn, b.turn) })
	shown := all[:min(len(all), maxListed)]
	slices.SortFunc(shown, func(a, b listed) int { return strings.Compare(a.path, b.path) })
	lines := []string{heading}
	for _, name := range shown {
		if folder, isClosed := strings.CutSuffix(name.path, "/"); isClosed {
			lines = append(lines, show(folder)+"/ (not listed)")
		} else {
			lines = append(lines, show(name.path))
		}
	}
	if more := len(all) - len(shown); more > 0 {
		lines = append(lines, fmt.Sprintf("(and %d more)", more))
	}
	return strings.Join(lines, "\n")
}

// namesIn walks a skill breadth first. What cannot be listed does not spoil the instructions.
func (s server) namesIn(skill string, enough int, isClosed func(folder string) bool) (all []listed) {
	files, err := s.Catalog.Resources(skill)
	if err != nil {
		return nil
	}
	queue := []string{"."}
	for i := 0; i < len(queue); i++ {
		if len(all) > enough {
			all = append(all, listed{queue[i] + "/", 0})
			continue
		}
		entries, _ := fs.ReadDir(files, queue[i])
		for turn, e := range entries {
			if queue[i] == "." || queue[i] == "scripts" {
				turn -= headStart
			}
			switch at := path.Join(queue[i], e.Name()); {
			case !e.IsDir():
				all = append(all, listed{at, turn})
			case isClosed(e.Name()) || len(queue) == maxFolders:
				all = append(all, listed{at + "/", turn})
			default:
				queue = append(queue, at)
			}
		}
	}
	return all
}

// isListedLast reports whether a folder's name is one that tools fill, and not the author.
func isListedLast(name string) bool {
	return strings.HasPrefix(name, ".") || slices.Contains([]string{"node_modules", "venv", "site-packages", "__pycache__"}, name)
}
