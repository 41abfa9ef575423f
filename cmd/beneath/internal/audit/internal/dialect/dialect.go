// Package dialect says what a client's file would make that client read, run or allow.
// It is given the bytes, and does no I/O.
//
// No fact and no error holds a value of a table of variables or headers, since those are
// where people keep their keys.
package dialect

import (
	"fmt"
	"strings"

	"github.com/beneath/beneath/internal/clients"
	"github.com/beneath/beneath/internal/frontmatter"
	"github.com/beneath/beneath/internal/mcpjson"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/securefs"
)

// An Effect is the kind of a [Fact].
type Effect int

// The effects.
const (
	Runs      Effect = iota // a command, or code
	Hooks                   // the same for a hook; Says is empty if it runs no command
	Widens                  // approves something, or loosens a sandbox; with no Says it only bears on that
	Overrides               // sets what only the user may, in beneath's own policy
	Serves                  // defines an MCP server
	Names                   // names a file or folder to be read
	Ambiguous               // two clients could read it differently
)

// A Fact is one thing that a file says.
type Fact struct {
	Effect Effect
	Line   int    // 0 if it is not known
	Key    string // the setting; it names no place in a list, so it stays the same when lines move
	Says   string // completes a sentence that starts with Key

	// Digest changes with all that the fact depends on. It is empty if those bytes are
	// too private for a lock.
	Digest string

	Server    *Server    // for Serves
	Reference *Reference // for Names
}

// A Server is an MCP server in any client's form.
type Server struct {
	Name      string
	Words     []string // its command line
	Cwd       string
	Variables []string // the names that it sets
}

// A Reference is a path as a file gives it.
type Reference struct {
	Path    string
	Also    []string // what other clients take for the path, since prose does not mark its end
	From    From
	Dialect clients.Dialect // of what it names; 0 if that is examined anyway, or not at all
	Import  bool            // it stands in prose, so it names one file or is no path at all
	Private bool            // Path is part of a value that may not be quoted
}

// From says what a relative path starts at.
type From int

// The starts.
const (
	FromProject From = iota // the folder that holds the client's own, or the plugin's
	FromFile                // the folder of the file that gives it
	FromTop                 // the top of the checkout
	FromEach                // every folder of the project
)

const (
	// maxFacts is far above real use, and bounds the memory that one file takes.
	maxFacts = 10_000
	// maxSearches is how many facts of a file get a line by a search of its text.
	maxSearches = 200
)

// MaxSize returns the size of the largest file of a dialect that is examined.
func MaxSize(d clients.Dialect) int64 {
	switch {
	case d.IsPrompt():
		return frontmatter.MaxFile
	case d == clients.Dotenv, d == clients.ClientDotenv, d == clients.DeepagentsConfig:
		return state.MaxSize
	}
	return mcpjson.MaxSize
}

// A reading gathers the facts of one file.
type reading struct {
	text      string // with Unix line endings
	spend     func(bytes int) error
	facts     []Fact
	searches  int
	arguments map[string]bool // the placeholders that the frontmatter names
	err       error
}

// Examine returns the facts of a file. It calls spend before each step that takes much
// memory or time. With an error it returns the facts that it could still find.
func Examine(d clients.Dialect, raw []byte, spend func(bytes int) error) ([]Fact, error) {
	text, err := frontmatter.Text(raw)
	if err != nil {
		return nil, err
	}
	r := &reading{text: text, spend: spend}
	switch d {
	case clients.Instructions:
		r.imports()
	case clients.EagerPart:
		r.body("its text", r.text, 1, true)
		r.leftOpen()
	case clients.Command, clients.EagerCommand:
		r.frontmatter()
		r.body("its text", r.text, 1, d == clients.EagerCommand)
	case clients.Subagent:
		r.frontmatter()
	case clients.Dotenv, clients.ClientDotenv:
		r.dotenv(d)
	case clients.CodexRules:
		r.prefixRules()
	case clients.GeminiCommand, clients.CodexSubagent, clients.CodexConfig, clients.DeepagentsConfig:
		r.apply(keys[d], r.toml())
	case clients.VSCodeSettings, clients.VSCodeTasks, clients.VSCodeWorkspace: // mostly the editor's own keys, which may repeat
		r.apply(keys[d], r.json())
	default:
		if keys[d] != nil {
			top := r.json()
			r.repeats(value{top, ""})
			r.apply(keys[d], top)
		}
	}
	return r.facts, r.err
}

func (r *reading) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// pay reports whether the reading may go on.
func (r *reading) pay(bytes int) bool {
	err := r.spend(bytes)
	r.fail(err)
	return err == nil
}

func (r *reading) full() bool {
	if len(r.facts) >= maxFacts {
		r.fail(fmt.Errorf("%w: the limit is %d commands, settings and imports", securefs.ErrTooLarge, maxFacts))
	}
	return len(r.facts) >= maxFacts
}

func (r *reading) add(f Fact) {
	if !r.full() {
		r.facts = append(r.facts, f)
	}
}

// lineOf returns the line of a value. Only JSON's parser gives that, so for other formats
// it is the first line that holds the value's text, or else its key.
func (r *reading) lineOf(v value) int {
	if r.searches++; v.line > 0 || r.searches > maxSearches {
		return v.line
	}
	for _, needle := range []string{v.get("command").words(), v.text, v.key[strings.LastIndexByte(v.key, '.')+1:]} {
		if i := strings.Index(r.text, needle); len(needle) > len("false") && i >= 0 || needle == v.key && i >= 0 {
			return 1 + strings.Count(r.text[:i], "\n")
		}
	}
	return 0
}
