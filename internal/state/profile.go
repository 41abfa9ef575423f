package state

import (
	"fmt"
	"path/filepath"

	"github.com/beneath/beneath/internal/paths"
)

// EnvProfile moves the user's profile. Only the process's own environment may set it.
const EnvProfile = "DEEPAGENTS_HOME"

// ProfileName is the profile's usual name in the home directory.
const ProfileName = ".deepagents"

// A Profile is the absolute directory that holds the user's settings and state.
type Profile string

// Config is the path of the profile's config.toml.
func (p Profile) Config() string { return filepath.Join(string(p), "config.toml") }

// Env is the path of the profile's .env.
func (p Profile) Env() string { return filepath.Join(string(p), ".env") }

// Servers is the path of the profile's MCP servers.
func (p Profile) Servers() string { return filepath.Join(string(p), ".mcp.json") }

// Store is the path of the profile's trust store.
func (p Profile) Store() string { return filepath.Join(p.State(), "skill_trust.json") }

// ServerPins is the path of the pins on servers' code.
func (p Profile) ServerPins() string { return filepath.Join(p.State(), "beneath_mcp_pins.json") }

// Grants is the path of the grants that the user has saved for programs.
func (p Profile) Grants() string { return filepath.Join(p.State(), "beneath_grants.json") }

// Files returns each of the paths above.
func (p Profile) Files() []string {
	return []string{p.Config(), p.Env(), p.Servers(), p.Store(), p.ServerPins(), p.Grants()}
}

// State is the folder of what programs keep in the profile.
func (p Profile) State() string { return filepath.Join(string(p), ".state") }

// Homes is the folder of the confined programs' home directories.
func (p Profile) Homes() string { return filepath.Join(p.State(), "beneath_homes") }

// Clones is the folder of the private clones, in which agents work.
func (p Profile) Clones() string { return filepath.Join(p.State(), "beneath_clones") }

// Checks is the folder that records which findings of an audit the user has accepted.
func (p Profile) Checks() string { return filepath.Join(p.State(), "beneath_checks") }

// Collections is the folder of the records of installed skills.
func (p Profile) Collections() string { return filepath.Join(p.State(), "beneath_collections") }

// PinnedTexts is the folder of the copies from which a change to a pinned file is shown.
func (p Profile) PinnedTexts() string { return filepath.Join(p.State(), "beneath_pinned") }

// Copies is the folder of the skills that are being run.
func (p Profile) Copies() string { return filepath.Join(p.State(), "beneath_copies") }

// Profiles returns the profile that a value of [EnvProfile] selects. If that is not the
// default one, former is the default. A release that ignored the variable wrote there,
// so what former denies or pins must still restrict. It must grant nothing.
func Profiles(home, value string) (current, former Profile, err error) {
	usual := filepath.Join(home, ProfileName)
	if value == "" {
		return Profile(usual), "", nil
	}
	dir := filepath.Clean(paths.ExpandHome(value, home))
	switch {
	case !filepath.IsAbs(dir):
		return "", "", fmt.Errorf(`%s is %q; it must be an absolute path, or start with "~/"`, EnvProfile, value)
	case sameDir(dir, home), sameDir(dir, filepath.VolumeName(dir)+string(filepath.Separator)):
		return "", "", fmt.Errorf("%s is %q; it must be a folder of its own, not home or the top of the file system", EnvProfile, value)
	case sameDir(dir, usual):
		return Profile(dir), "", nil
	}
	return Profile(dir), Profile(usual), nil
}

// sameDir reports whether two clean paths are one directory. It compares where they lead
// and not their inode numbers, which some volumes repeat: a false yes would drop a deny.
func sameDir(a, b string) bool {
	realA, errA := paths.Resolve(a)
	realB, errB := paths.Resolve(b)
	return a == b || errA == nil && errB == nil && realA == realB
}
