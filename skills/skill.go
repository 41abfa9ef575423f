package skills

import (
	"fmt"
	"io/fs"

	"github.com/beneath/beneath/internal/frontmatter"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/securefs"
)

// A Skill is what a SKILL.md says about itself. Its maps and slices are shared
// and must not be changed.
type Skill struct {
	Name        string
	Description string
	Path        string // its SKILL.md as found under the root, links unresolved
	Scope       Scope

	License                string
	Compatibility          string
	Metadata               map[string]any
	AllowedTools           []string
	DisableModelInvocation bool

	// Frontmatter holds every key. A value is a string (the source text of a
	// scalar, so 1.10 stays "1.10"), nil, a []any or a map[string]any.
	Frontmatter map[string]any
}

// Escaped returns the name and description with every character that could move
// a cursor, reorder text or hide in it spelled out. The description keeps its line
// feeds and tabs. Markup is left to the caller.
func (s Skill) Escaped() (name, description string) {
	return text.Escape(s.Name), text.EscapeBlock(s.Description)
}

// UserInvocable reports whether a host should offer the skill to the user as a command. It
// is true unless the frontmatter says "user-invocable: false".
func (s Skill) UserInvocable() bool {
	value, _ := s.Frontmatter["user-invocable"].(string)
	return !frontmatter.IsFalse(value)
}

// Content is one read of a SKILL.md.
type Content struct {
	Skill Skill  // parsed from Raw
	Raw   []byte // the file's bytes
	Text  string // Raw as UTF-8, with Unix line endings
	Body  string // Text after the frontmatter

	Folder   string       // where its files lie; "" for a skill from a [Source].FS
	Warnings []Diagnostic // for the user, about bytes that were replaced and hidden characters

	realFolder, plugin, project string
}

// A Diagnostic explains why something was left out or read leniently.
type Diagnostic struct {
	Code     Code
	Severity Severity
	Path     string // the entry as found under its root
	Message  string
	Target   string // where a link leads, or the directory to approve
	Name     string // the name that the skill is asked for by, if there is one

	// Gated says that a project which is not approved may have written the other
	// fields. Show them to the user, and keep them from the model.
	Gated bool
}

// Severity ranks a [Diagnostic].
type Severity string

// The severities.
const (
	SeverityError   Severity = "error"   // something is broken and was left out
	SeverityWarning Severity = "warning" // anything else
)

// Code is the stable kind of a [Diagnostic].
type Code string

// Codes for what was refused.
const (
	CodeNeedsApproval Code = "needs-approval" // loads once Target is approved
	CodeOutside       Code = "outside"        // leads to Target, and is never offered for approval
	CodeChanged       Code = "changed"        // differs from the pin on Target
	CodeDangling      Code = "dangling"       // a link to nothing
	CodeLoop          Code = "loop"           // a link that leads back to itself
	CodeNotRegular    Code = "not-regular"    // a FIFO, device, socket or directory in a file's place
	CodeTooLarge      Code = "too-large"      // past one of the Limits
	CodeUnreadable    Code = "unreadable"     // any other failure to read
	CodeInvalid       Code = "invalid"        // frontmatter that cannot be used
	CodeNotASkill     Code = "not-a-skill"    // a file where a skill's folder was meant
	CodeShadowed      Code = "shadowed"       // lost its name to the skill at Target
)

// Codes for skills that still load.
const (
	CodeRepaired   Code = "repaired"          // broken YAML was read as text, or a bad byte replaced
	CodeHiddenText Code = "hidden-characters" // dropped from a name, a description or instructions, or kept in a body
	CodeName       Code = "name"              // missing, malformed, or not the folder's
	CodeField      Code = "field"             // too long or of the wrong type
	CodeFileName   Code = "file-name"         // SKILL.md in another letter case
	CodeSpec       Code = "spec"              // any other departure; from Validate only
)

// Codes for the user's own state.
const (
	CodeConfig        Code = "config"         // an extra directory, a plugin or a file of settings is unusable
	CodeStore         Code = "trust-store"    // unreadable, so its pins are unknown and nothing is served
	CodeStaleApproval Code = "stale-approval" // the approved Path now passes through a link
	CodePassedOver    Code = "passed-over"    // Path is searched only for one of Host.Clients, or is a nested skill
)

// ErrNotFound reports a name that is not in the catalog. It matches
// [fs.ErrNotExist].
var ErrNotFound error = notFound{}

type notFound struct{}

func (notFound) Error() string        { return "no such skill" }
func (notFound) Is(target error) bool { return target == fs.ErrNotExist }

// An Error is a [Diagnostic] that stopped a call. A refusal (needs-approval,
// outside, changed or trust-store) matches [fs.ErrPermission], and the first two
// [securefs.ErrEscape] as well.
type Error struct{ Diagnostic }

// Error names no path if the diagnostic is Gated, since a host will pass its text
// on to the model.
func (e *Error) Error() string {
	if e.Gated {
		return fmt.Sprintf("refused (%s), and the project is not approved, so only the user may see why", e.Code)
	}
	return fmt.Sprintf("%q: %s", e.Path, e.Message)
}

// Unwrap returns the sentinel that corresponds to the code, if there is one.
func (e *Error) Unwrap() error {
	switch e.Code {
	case CodeNeedsApproval, CodeOutside:
		return securefs.ErrEscape
	case CodeChanged, CodeStore:
		return fs.ErrPermission
	case CodeDangling:
		return fs.ErrNotExist
	case CodeNotRegular:
		return securefs.ErrNotRegular
	case CodeTooLarge:
		return securefs.ErrTooLarge
	}
	return nil
}
