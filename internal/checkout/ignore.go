package checkout

import (
	"bytes"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/securefs"
)

// MaxIgnoreFile is the size in bytes of the largest file of ignore rules.
const MaxIgnoreFile = 1 << 20

// These limit, in bytes, the sum of the files that are in force in one folder.
const (
	maxIgnoreText = 4 << 20  // all their text, which bounds memory
	maxGlobText   = 32 << 10 // the patterns that are tried one by one, which bounds the time of a match
)

// Ignores are the ignore rules in force in one folder. The value does not change, is safe for
// concurrent use, and nil ignores nothing.
type Ignores struct {
	below *Ignores
	dir   string // with no slash at the end, so "" for the root

	// One file's rules. There are several choices if Git's settings leave it open which file
	// counts, or whether case does. An entry is then ignored if it is under any of them.
	choices []*ruleSet

	letterCase     letterCase // for these rules, and for those that Add puts on top
	text, globText int        // bytes, here and below
	spared         string     // see [Sparing]
}

// A letterCase is what core.ignoreCase may be.
type letterCase uint8

const (
	caseExact letterCase = iota
	caseFolded
	caseUnknown
)

func (c letterCase) folds() []bool {
	if c == caseUnknown {
		return []bool{false, true}
	}
	return []bool{c == caseFolded}
}

// Add returns the rules with those of one file on top. dir is the folder that they are relative
// to: a slash-separated absolute path. As in Git, a malformed pattern matches nothing.
//
// It fails with [securefs.ErrTooLarge] if content is longer than [MaxIgnoreFile], or if the files
// in force would hold more than 4 MiB, or more than 32 KiB of patterns with wildcards. Patterns of
// the form "*.ext" do not count towards the last limit.
func (ig *Ignores) Add(dir string, content []byte) (*Ignores, error) {
	next, err := ig.above(dir)
	if err != nil {
		return nil, err
	}
	if err := next.addChoice(content); err != nil {
		return nil, err
	}
	return next, nil
}

// above returns a new layer on top of ig, with no rules yet.
func (ig *Ignores) above(dir string) (*Ignores, error) {
	if !path.IsAbs(dir) && !filepath.IsAbs(dir) {
		return nil, fmt.Errorf("the folder of ignore rules is not absolute: %q", dir)
	}
	next := &Ignores{below: ig, dir: strings.TrimSuffix(filepath.ToSlash(filepath.Clean(dir)), "/")}
	if ig != nil {
		next.letterCase = ig.letterCase
		next.spared = ig.spared
		next.text = ig.text
		next.globText = ig.globText
	}
	return next, nil
}

// addChoice changes ig, so it is only for a layer that no caller has seen.
func (ig *Ignores) addChoice(content []byte) error {
	if len(content) > MaxIgnoreFile {
		return tooManyRules(MaxIgnoreFile, "in one file")
	}
	for _, fold := range ig.letterCase.folds() {
		ig.text += len(content)
		if ig.text > maxIgnoreText {
			return tooManyRules(maxIgnoreText, "in force in one folder")
		}
		set := &ruleSet{fold: fold}
		for line := range strings.Lines(strings.TrimPrefix(string(content), byteOrderMark)) {
			if ig.catchesAll(line, fold) {
				continue
			}
			ig.globText += set.add(line, maxGlobText-ig.globText)
			if ig.globText > maxGlobText {
				return tooManyRules(maxGlobText, "of patterns with wildcards in force in one folder")
			}
		}
		ig.choices = append(ig.choices, set)
	}
	return nil
}

// Sparing returns no rules. Of those that are added to it, it drops each that lies above a folder and matches whatever is in there.
func Sparing(folder string) *Ignores { return &Ignores{spared: filepath.ToSlash(folder)} }

func (ig *Ignores) catchesAll(line string, fold bool) bool {
	const anyName = "zq0x7"
	if !strings.HasPrefix(ig.spared, ig.dir+"/") {
		return false
	}
	set := &ruleSet{fold: fold}
	set.add(strings.TrimPrefix(line, "!"), maxGlobText)
	alone := Ignores{dir: ig.dir, choices: []*ruleSet{set}}
	return alone.Matches(ig.spared, anyName, true)
}

const byteOrderMark = "\xef\xbb\xbf"

func tooManyRules(limit int, what string) error {
	return fmt.Errorf("%w: ignore rules are limited to %d KiB %s", securefs.ErrTooLarge, limit>>10, what)
}

// Matches reports whether the last rule that applies to the entry name in the absolute folder dir
// ignores it. It does not look at whether a parent is ignored, nor at the index. dir must be clean
// and slash-separated, and spelled as it was for [Ignores.Add].
func (ig *Ignores) Matches(dir, name string, isFolder bool) bool {
	var space [512]byte // only a longer relative path is allocated
	for ; ig != nil; ig = ig.below {
		rel, inside := strings.CutPrefix(dir, ig.dir)
		if !inside || rel != "" && rel[0] != '/' {
			continue
		}
		kept := len(ig.choices) > 0
		for _, set := range ig.choices {
			last := set.last(relativePath(space[:0], rel, name, set.fold), len(name), isFolder)
			if last.ignores() {
				return true
			}
			kept = kept && last != noRule
		}
		if kept {
			return false
		}
	}
	return false
}

// relativePath fills the empty buffer with dir and name, and no slash at the start.
func relativePath(buffer []byte, dir, name string, fold bool) []byte {
	if len(dir) > 1 {
		buffer = append(buffer, dir[1:]...)
		buffer = append(buffer, '/')
	}
	buffer = append(buffer, name...)
	if fold {
		lowerAll(buffer)
	}
	return buffer
}

// A rank is twice a rule's place in its file, plus one if the rule ignores. So the greatest rank
// among the rules that match decides.
type rank uint32

const noRule rank = 0

func (r rank) ignores() bool { return r&1 == 1 }

// ranks are those of the last rules with one pattern, for each kind of entry.
type ranks struct{ file, folder rank }

func (r ranks) of(isFolder bool) rank {
	if isFolder {
		return r.folder
	}
	return r.file
}

// A ruleSet is the rules of one file, sorted by how they are looked up.
type ruleSet struct {
	fold     bool // the keys are in lower case, and so must a path be
	count    rank
	names    rankTable // "name"
	suffixes rankTable // "*.ext", by ".ext"
	paths    rankTable // "/name" and "folder/name"
	globs    []globRule
}

type rankTable map[string]ranks

type globRule struct {
	ranks
	glob
}

func (t *rankTable) put(key string, r ranks, fold bool) {
	if *t == nil {
		*t = rankTable{}
	}
	if fold {
		key = string(lowerAll([]byte(key)))
	}
	r.file = max(r.file, (*t)[key].file)
	(*t)[key] = r
}

// add takes one line, and returns its size if it is a glob. It leaves out one that is larger than room.
func (s *ruleSet) add(line string, room int) (globText int) {
	pattern := patternOf(line)
	pattern, negated := strings.CutPrefix(pattern, "!")
	pattern, foldersOnly := strings.CutSuffix(pattern, "/")
	if pattern == "" {
		return 0
	}
	s.count++
	r := ranks{folder: 2 * s.count}
	if !negated {
		r.folder++
	}
	if !foldersOnly {
		r.file = r.folder
	}
	if name, ok := strings.CutPrefix(pattern, "**/"); ok && !strings.Contains(name, "/") {
		pattern = name
	}
	anchored := strings.Contains(pattern, "/")
	pattern = strings.TrimPrefix(pattern, "/")
	switch {
	case anchored && isLiteral(pattern):
		s.paths.put(pattern, r, s.fold)
	case isLiteral(pattern):
		s.names.put(pattern, r, s.fold)
	case !anchored && strings.HasPrefix(pattern, "*.") && isLiteral(pattern[1:]):
		s.suffixes.put(pattern[1:], r, s.fold)
	case len(pattern) > room:
		return len(pattern)
	default:
		if g, ok := parseGlob(pattern, anchored, s.fold); ok {
			s.globs = append(s.globs, globRule{r, g})
		}
		return len(pattern)
	}
	return 0
}

func isLiteral(pattern string) bool { return !strings.ContainsAny(pattern, `*?[\`) }

// patternOf returns a line less its ending and the spaces before that, or "" for a comment.
func patternOf(line string) string {
	if strings.HasPrefix(line, "#") {
		return ""
	}
	line = strings.TrimSuffix(line, "\n")
	line = strings.TrimSuffix(line, "\r")
	line, _, _ = strings.Cut(line, "\x00")
	trimmed := strings.TrimRight(line, " ")
	backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`))
	if backslashes%2 == 1 && trimmed != line {
		return line[:len(trimmed)+1]
	}
	return trimmed
}

// last returns the rank of the last rule that matches a relative path, which ends in a name of nameSize bytes.
func (s *ruleSet) last(path []byte, nameSize int, isFolder bool) rank {
	if nameSize == 0 {
		return noRule
	}
	folders, name := path[:len(path)-nameSize], path[len(path)-nameSize:]
	best := max(s.names[string(name)].of(isFolder), s.paths[string(path)].of(isFolder))
	for rest := name; ; rest = rest[1:] {
		dot := bytes.IndexByte(rest, '.')
		if dot < 0 {
			break
		}
		rest = rest[dot:]
		best = max(best, s.suffixes[string(rest)].of(isFolder))
	}
	first, final := name[0], name[len(name)-1]
	for i := range slices.Backward(s.globs) {
		g := &s.globs[i]
		if g.mayMatch(first, final) && g.of(isFolder) > best && g.matches(folders, name) {
			return g.of(isFolder)
		}
	}
	return best
}
