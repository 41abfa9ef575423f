package mcpconfig

import (
	"encoding/json"

	"github.com/beneath/beneath/internal/mcpjson"
	"github.com/beneath/beneath/trust"
)

// Fingerprint returns "sha256:" and the hash of the canonical form of one
// server's unexpanded JSON. It equals the fingerprint that deepagents-code gives.
func Fingerprint(definition []byte) (string, error) {
	value, err := mcpjson.Decode(definition)
	if err != nil {
		return "", err
	}
	return mcpjson.Fingerprint(mcpjson.Canonical(value)), nil
}

// A Server is one definition and what was decided about it. It can go through
// encoding/json and still be given to [Approve].
type Server struct {
	Name      string
	Source    Source
	Path      string // the file that defines it
	Project   string // the canonical worktree, for a project's server
	Transport string // "stdio", "http" or "sse"; empty if invalid

	// Definition is the canonical JSON that was fingerprinted, unexpanded. Start
	// the server from this, never from the file, which may have changed.
	Definition  json.RawMessage
	Fingerprint string
	UnknownKeys []string // some clients act on these, so show them when asking
	Overrides   bool     // the user has a server of this name

	Decision   Decision
	Rule       Rule
	RuleSource string // the file or variable behind Rule, if there is one
	Reason     string // Rule, for people

	Pinned   bool            // the user has pinned its code
	Changes  []trust.Change  // how that code now differs
	Pin      *trust.Manifest // its code as it was loaded, if Pinned or from [Config.WithPin]; [Approve] saves it
	PinScope PinScope        // what Pin holds

	// For a server of the user's, [Server.Launch] needs to know where it was loaded.
	HostProject string // the project of the working directory, or ""
	HostTrusted bool   // there is no such project, or the trust store approves it

	// Approval is what would allow this project server, for [Options.AllowOnce].
	Approval Approval
}

// definition reads s.Definition.
func (s Server) definition() mcpjson.Definition { return mcpjson.ParseDefinition(s.Name, s.Definition) }

// place says where s was defined.
func (s Server) place() mcpjson.Place {
	return mcpjson.Place{Project: s.Project, UserFile: s.Path, HostProject: s.HostProject, HostTrusted: s.HostTrusted}
}

// Source says whose file defines a server.
type Source string

// The sources.
const (
	SourceUser    Source = "user"
	SourceProject Source = "project"
)

// A Decision says whether a server may start.
type Decision string

// The decisions. Only Allow may start.
const (
	Allow   Decision = "allow"
	Ask     Decision = "ask" // the user can approve it
	Deny    Decision = "deny"
	Invalid Decision = "invalid"
)

// A Rule is the stable name of the reason for a [Decision].
type Rule string

// The rules.
const (
	RuleUser         Rule = "user"          // Allow: the user's own
	RuleApproved     Rule = "approved"      // Allow: a saved or managed approval
	RuleOnce         Rule = "once"          // Allow: Options.AllowOnce
	RuleEnabled      Rule = "enabled"       // Allow: named in the environment
	RuleTrustProject Rule = "trust-project" // Allow: Options.TrustProject
	RuleUnapproved   Rule = "unapproved"    // Ask
	RuleChanged      Rule = "changed"       // Ask: another definition was approved
	RuleCodeChanged  Rule = "code-changed"  // Ask: a pinned file differs
	RuleDenied       Rule = "denied"        // Deny: on a deny list
	RuleDisabled     Rule = "disabled"      // Deny: its own definition switches it off
	RuleManaged      Rule = "managed"       // Deny: not on the administrator's list
	RuleOverridden   Rule = "overridden"    // Deny: an allowed project server has its name
	RulePolicyFailed Rule = "policy-failed" // Deny: the policy cannot be read
	RuleInvalid      Rule = "invalid"       // Invalid
)

// A Diagnostic describes a problem in a policy source or a server file.
type Diagnostic struct {
	Code     Code
	Severity Severity
	Path     string // a file or a variable
	Message  string
	Target   string // where a link leads
}

// Severity ranks a [Diagnostic].
type Severity string

// The severities.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
)

// Code is the stable kind of a [Diagnostic].
type Code string

// The codes.
const (
	CodePolicy            Code = "policy"             // cannot be read, so nothing is allowed
	CodeLegacy            Code = "legacy"             // an old key or variable that grants nothing
	CodeMalformedApproval Code = "malformed-approval" // rows that were skipped
	CodeDenyName          Code = "deny-name"          // a denied name that no server can have
	CodeDenyIgnored       Code = "deny-ignored"       // under the old key, beside the new one
	CodeDotenv            Code = "dotenv"             // lines of the user's .env that were skipped
	CodeReference         Code = "reference"          // a ${...} that can never be expanded
	CodeOutside           Code = "outside"            // a project's file leads out of it
	CodePassedOver        Code = "passed-over"        // a server file below the project's top
	CodeServerFile        Code = "server-file"        // unreadable or ambiguous
	CodeStore             Code = "store"              // the trust store cannot be read, so no project is approved
	CodeExpand            Code = "expand"             // a server was left out by Config.Expand
)
