package dialect

import (
	"path"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/beneath/beneath/internal/lazy"
	"github.com/beneath/beneath/securefs"
)

// maxPath is the longest path that a system opens.
const maxPath = 4096

// A mentions finds the paths that a text names with "@". Prose does not mark where a path
// ends, and each client ends it elsewhere, so every place where one could end is tried.
type mentions struct {
	*reading
	key  string
	ref  Reference
	seen map[sighting]bool

	// emptied says that placeholders were taken out. "@$1/a.md" is meant to get an argument, so
	// only a system's own folders count.
	emptied bool

	code      func() []span // of the text at hand
	skipsCode bool          // no client takes a path from what is surely code
}

// imports finds those of an instruction file.
func (r *reading) imports() {
	found := r.mentions("its text", Reference{From: FromFile, Format: Instructions})
	found.skipsCode = true
	found.inText(r.text, 1)
}

// Imports returns those of an instruction file on which the clients agree. Of a text that holds
// too many, it returns the first.
func Imports(text string) (refs []Reference) {
	left := 4 << 20 // bytes of paths
	r := &reading{format: Instructions, text: text, spend: func(bytes int) error {
		if left -= bytes; left < 0 {
			return securefs.ErrTooLarge
		}
		return nil
	}}
	r.imports()
	for _, f := range r.facts {
		if !f.Reference.Disputed {
			refs = append(refs, *f.Reference)
		}
	}
	return refs
}

// A sighting is one path, as surely as it was seen.
type sighting struct {
	path     string
	disputed bool
	likeness Likeness
}

func (r *reading) mentions(key string, ref Reference) mentions {
	ref.Import = true
	return mentions{reading: r, key: key, ref: ref, seen: map[sighting]bool{}}
}

func isWordRune(c rune) bool { return c < utf8.RuneSelf && (unicode.IsLetter(c) || unicode.IsDigit(c)) }

// inText adds each @path of a text. firstLine is 0 if its lines are not the file's.
func (m mentions) inText(text string, firstLine int) {
	m.code = sync.OnceValue(func() []span {
		if work := parsingWork(text); work > maxWork || !m.pay(len(text)+work) {
			return nil // so all counts as prose
		}
		return codeIn(text, documentParser())
	})
	number, start := firstLine, 0
	for line := range strings.Lines(text) {
		if strings.Contains(line, "@") {
			m.inLine(number, start, line)
		}
		number, start = number+min(firstLine, 1), start+len(line)
	}
}

// inLine adds each @path of a line, which starts at an offset of the text.
func (m mentions) inLine(number, start int, line string) {
	taken := 0 // where the last mention within a word ended
	for at := range len(line) {
		if line[at] != '@' {
			continue
		}
		before, _ := utf8.DecodeLastRuneInString(line[:at])
		// Markdown begins a new piece of text after its markup. In the middle of other text only
		// OpenCode sees a path. It ends one at a comma, and goes on from there.
		begins := at == 0 || before >= utf8.RuneSelf || before <= ' ' || strings.ContainsRune(">*_~[])", before) || strings.HasSuffix(line[:at-1], `\`)
		if m.full() || m.err != nil {
			return
		}
		if isWordRune(before) || !begins && at < taken || before == '`' && !m.skipsCode {
			continue // an address, or code
		}
		inCode := func() bool { return kindAt(m.code(), start+at) != prose }
		if m.skipsCode && kindAt(m.code(), start+at) == sureCode || before == '`' && inCode() {
			continue
		}
		begins = begins || before == '`'
		how := manner{inCode: inCode, quoted: before == '"' || before == '\''}
		how.disputed = !begins && before != '(' || m.skipsCode && inCode()
		rest, stops := line[at+1:], " \t\n`"
		if !begins {
			stops += ","
		}
		end := 0
		for end < len(rest) && (!strings.Contains(stops, rest[end:end+1]) || end > 0 && rest[end-1:end+1] == `\ `) {
			end++
		}
		word := strings.TrimLeft(strings.ReplaceAll(rest[:end], `\ `, " "), `"`)
		seen := rest[:end] // by OpenCode
		if early := earlyEnd().FindStringIndex(seen); early != nil {
			seen = seen[:early[0]]
		}
		if !begins {
			taken = at + len(seen)
		}
		switch path, _, closed := strings.Cut(seen, string(before)); {
		case !how.quoted || !strings.HasPrefix(rest, "/"):
			m.addPaths(number, m.ends(word), how)
		case closed: // as in `from "@/users/user"`, where the one client that sees it takes the quote for part of the path
			how.isSource = true
			m.addPaths(number, []string{path}, how)
		default:
			m.addPaths(number, trimmed(seen), how)
		}
	}
}

// earlyEnd matches where OpenCode ends a path before a space or comma.
var earlyEnd = lazy.Regexp(`\.\.|[\pZ\v\f\r\x{feff}]`)

// inQuotes adds each @"path", which may hold spaces and line ends.
func (m mentions) inQuotes(lines lineCounter) {
	enclosed(lines.text, `@"`, `"`, func(at int, quoted string) {
		named, _, _ := strings.Cut(quoted, "#")
		before, _ := utf8.DecodeLastRuneInString(lines.text[:at])
		if (afterSpace(lines.text, at) || before >= utf8.RuneSelf) && len(path.Clean(named)) <= maxPath && m.pay(len(quoted)) {
			m.addPaths(lines.of(at), []string{strings.TrimFunc(named, isBlank), named}, manner{inCode: func() bool { return false }})
		}
	})
}

// ends returns each start of word that a client could take for the whole path, the shortest first.
func (m mentions) ends(word string) (paths []string) {
	inLetters := false // of a script other than Latin, which some clients drop from the end
	for i, c := range word {
		if i > maxPath {
			break
		}
		next, _ := utf8.DecodeRuneInString(word[i+1:])
		plain := isWordRune(c) || strings.ContainsRune("/.-", c) || c == '_' && isWordRune(next) || inLetters && unicode.IsLetter(c)
		inLetters = c >= utf8.RuneSelf && unicode.IsLetter(c)
		if plain {
			continue
		}
		if !m.pay(i) {
			return nil
		}
		paths = append(paths, trimmed(word[:i])...)
	}
	if !m.pay(len(word)) {
		return nil
	}
	if len(word) > maxPath { // it names a file only if ".." shortens it
		if word = path.Clean(word); len(word) > maxPath {
			return paths
		}
	}
	return append(paths, trimmed(word)...)
}

func trimmed(p string) []string {
	return []string{strings.TrimRight(p, "."), strings.TrimRight(p, "./-"), p}
}

var (
	systemFolder = lazy.Regexp(`(?i)^[/\\]+((etc|home|users|root|proc|sys|dev|tmp|private|var|usr|opt|mnt|media|run|srv|volumes|library|nix|` +
		`work|workspaces?|github|builds|secrets?)([/\\]|$)|[a-z]/\w|\.[/\\])|[/\\]\.\.[/\\]|^\\\\\w[\w.-]+\\`)
	privateName = lazy.Regexp(`(?i)[/\\]\.\w|\.(md|txt|pem|key|env|toml|ya?ml|conf|ini|log)$|(key|secret|token|password|credential)$|` +
		`[/_.-](key|secret|token|password|credential)s$`)
)

// looksLikeSource reports whether p is absolute, and yet seems to name nothing private. It does
// not look so if it starts at a system folder, holds a dot folder, or is named like a file of text or keys.
func (m mentions) looksLikeSource(p string) bool {
	if p[0] != '/' && p[0] != '\\' || systemFolder().MatchString(p) {
		return false
	}
	return m.emptied || strings.HasPrefix(p, "/path/to/") || !privateName().MatchString(p)
}

// A manner is how a mention stands in its text.
type manner struct {
	inCode                     func() bool
	quoted, isSource, disputed bool
}

// addPaths adds those of one mention that have not been seen. What looks like source code is a fact of its own.
func (m mentions) addPaths(line int, paths []string, how manner) {
	var byLikeness [LikeQuotedSource + 1][]string
	for _, p := range paths {
		s := sighting{p, how.disputed, LikePath}
		switch {
		case p == "":
			continue
		case !how.isSource && !m.looksLikeSource(p):
		case m.emptied || !namesSomething().MatchString(p) || how.inCode():
			continue
		case how.quoted || how.disputed:
			s.likeness = LikeQuotedSource
		default:
			s.likeness = LikeSource
		}
		if !m.seen[s] {
			m.seen[s] = true
			byLikeness[s.likeness] = append(byLikeness[s.likeness], p)
		}
	}
	for likeness, paths := range byLikeness {
		if len(paths) > 0 {
			ref := m.ref
			ref.Path, ref.Also, ref.Disputed, ref.Likeness = paths[0], paths[1:], how.disputed, Likeness(likeness)
			m.add(Fact{Effect: Naming, Line: line, Key: m.key, Reference: &ref})
			return
		}
	}
}

// namesSomething tells a path from punctuation, such as the end of a regular expression.
var namesSomething = lazy.Regexp(`^/.*[\pL\pN]|^\\.*[\pL\pN]{2}`)
