package agent

import (
	"encoding/json"
	"path/filepath"

	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/internal/text"
)

// Accepted records what the user has agreed to before an agent started in a project. It holds only digests.
type Accepted struct{ file string }

type acceptedFile struct {
	Version  int      `json:"version"`
	Accepted []string `json:"accepted"`
}

const (
	acceptedVersion = 1
	maxAccepted     = 100_000
)

// AcceptedAt returns the record of one agent.
func AcceptedAt(place Place, name string) Accepted {
	return Accepted{filepath.Join(place.Profile.Checks(), state.ShortDigest(name+"\x00"+place.Project)+".json")}
}

// PartsAccepted returns the record of an agent's answers on the parts of the user's scripts, which hold in every project.
func PartsAccepted(place Place, name string) Accepted {
	place.Project = ""
	return AcceptedAt(place, name)
}

// parseAccepted finds nothing in a file that it does not know, so the user is asked again.
func parseAccepted(raw []byte) []string {
	var file acceptedFile
	if json.Unmarshal(raw, &file) != nil || file.Version != acceptedVersion {
		return nil
	}
	return file.Accepted
}

// Digests returns all that was accepted.
func (a Accepted) Digests() map[string]bool {
	raw, _ := state.Read(a.file) // what cannot be read accepts nothing
	all := map[string]bool{}
	for _, digest := range parseAccepted(raw) {
		all[digest] = true
	}
	return all
}

// Add records more. Past the limit, the oldest are forgotten.
func (a Accepted) Add(digests []string) error {
	return state.Update(a.file, true, func(old []byte, _ error) ([]byte, error) {
		all := append(parseAccepted(old), digests...)
		return text.JSON(acceptedFile{acceptedVersion, all[max(0, len(all)-maxAccepted):]})
	})
}
