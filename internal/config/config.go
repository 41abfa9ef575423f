// Package config finds and reads the layers of configuration that beneath
// shares with deepagents-code: the managed file, the environment and the user's
// files. It never looks in a project.
package config

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/securefs"
)

// The variables that carry trust.
const (
	EnvPrefix        = "DEEPAGENTS_CODE_"
	EnvExtraDirs     = EnvPrefix + "EXTRA_SKILLS_DIRS"
	EnvEnable        = EnvPrefix + "DANGEROUSLY_ENABLE_PROJECT_MCP_SERVERS"
	EnvDisable       = EnvPrefix + "DISABLED_PROJECT_MCP_SERVERS"
	EnvLegacyEnabled = EnvPrefix + "ENABLED_PROJECT_MCP_SERVERS"
)

// Layers says where configuration comes from.
type Layers struct {
	Home      string
	Profile   state.Profile
	Former    state.Profile // see [state.Profiles]
	Managed   string
	LookupEnv func(string) (string, bool)
}

// New fills in the default for each empty argument.
func New(home, managed string, lookupEnv func(string) (string, bool)) (Layers, error) {
	home, err := state.Home(home)
	if err == nil && managed == "" {
		managed, err = managedPath()
	}
	if lookupEnv == nil {
		lookupEnv = os.LookupEnv
	}
	if err != nil {
		return Layers{}, err
	}
	moved, _ := lookupEnv(state.EnvProfile)
	profile, former, err := state.Profiles(home, moved)
	if err != nil {
		return Layers{}, err
	}
	return Layers{home, profile, former, managed, lookupEnv}, nil
}

// ReadTOML returns the tables of a file, which are empty if it is absent.
func ReadTOML(path string) (map[string]any, error) { return parseFile(path, ParseTOML) }

func parseFile[T any](path string, parse func([]byte) (T, error)) (parsed T, err error) {
	raw, err := state.Read(path)
	if err != nil {
		return parsed, err
	}
	if parsed, err = parse(raw); err != nil {
		err = problem.InFile(path, err)
	}
	return parsed, err
}

// ParseTOML decodes into maps, because struct fields would match keys in any
// letter case. Its errors never quote the file.
func ParseTOML(raw []byte) (map[string]any, error) {
	decoded, err := text.Decode(raw)
	if err != nil || !utf8.Valid(decoded) {
		return nil, errors.New("is not UTF-8 text")
	}
	tables := map[string]any{}
	if err = toml.Unmarshal(decoded, &tables); err == nil {
		return tables, nil
	}
	cause := "invalid TOML syntax"
	if message := err.Error(); strings.Contains(message, "already") || strings.Contains(message, "redefine") {
		cause = "a key or table is defined twice"
	} else if strings.Contains(message, "escape") {
		cause = "invalid escape in a string (write a Windows path in single quotes)"
	}
	if at, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := at.Position()
		return nil, fmt.Errorf("line %d, column %d: %s", line, column, cause)
	}
	return nil, errors.New(cause)
}

// maxTOML is how many marks of structure a stranger's TOML may have. The parser takes time in
// proportion to their square.
const maxTOML = 20_000

// MeasureTOML counts those marks, and fails past the limit.
func MeasureTOML(text string) (marks int, _ error) {
	for _, mark := range "=[{.," {
		marks += strings.Count(text, string(mark))
	}
	if marks > maxTOML {
		return marks, fmt.Errorf("%w: the limit for TOML is %d keys and values", securefs.ErrTooLarge, maxTOML)
	}
	return marks, nil
}
