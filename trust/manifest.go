package trust

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/beneath/beneath/internal/digest"
)

// A Manifest describes the content of a directory. Package skills makes them.
type Manifest struct {
	// Digest is "sha256:" and the SHA-256, in hex, of each file in turn as its
	// digest, a space, its size in decimal, a space, its path and a NUL.
	Digest string `json:"digest"`
	Files  []File `json:"files"` // sorted by Path, bytewise

	// Claims are set in a manifest that is made for a pin. Digest does not cover them.
	Claims []Claim `json:"-"`
}

// A Claim is a skill's name that only a pinned directory may supply.
type Claim struct {
	Name    string `json:"name"`
	Project string `json:"project,omitempty"` // where it holds, or "" for everywhere
}

// sortedClaims returns each of the claims once, by name. It is never nil.
func sortedClaims(claims []Claim) []Claim {
	claims = append([]Claim{}, claims...)
	slices.SortFunc(claims, func(a, b Claim) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Project, b.Project))
	})
	return slices.Compact(claims)
}

// A File is one file of a [Manifest].
type File struct {
	Path   string `json:"path"` // relative, with forward slashes
	Size   int64  `json:"size"`
	Digest string `json:"digest"` // "sha256:" and 64 lower-case hex digits
}

// NewManifest returns the manifest of files.
func NewManifest(files []File) Manifest {
	files = append([]File{}, files...)
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	whole := digest.New()
	for _, f := range files {
		_, _ = fmt.Fprintf(whole, "%s %d %s\x00", f.Digest, f.Size, f.Path) // cannot fail
	}
	return Manifest{Digest: whole.String(), Files: files}
}

// A Change is one difference between two manifests.
type Change struct {
	Path string     `json:"path"`
	Kind ChangeKind `json:"kind"`
}

// ChangeKind says what happened to a file.
type ChangeKind string

// The kinds of change.
const (
	Added    ChangeKind = "added"
	Modified ChangeKind = "modified"
	Removed  ChangeKind = "removed"
)

// Diff returns what changed from m to now, sorted by path.
func (m Manifest) Diff(now Manifest) []Change {
	before := make(map[string]File, len(m.Files))
	for _, f := range m.Files {
		before[f.Path] = f
	}
	var changes []Change
	for _, f := range now.Files {
		if old, ok := before[f.Path]; !ok {
			changes = append(changes, Change{f.Path, Added})
		} else if old != f {
			changes = append(changes, Change{f.Path, Modified})
		}
		delete(before, f.Path)
	}
	for path := range before {
		changes = append(changes, Change{path, Removed})
	}
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes
}

func (m *Manifest) validate() error {
	for _, c := range m.Claims {
		if !utf8.ValidString(c.Name) || !utf8.ValidString(c.Project) {
			return errors.New("one of its claims is not UTF-8")
		}
	}
	for i, f := range m.Files {
		if !fs.ValidPath(f.Path) || i > 0 && m.Files[i-1].Path >= f.Path {
			return errors.New("its paths are not relative, sorted and unique")
		}
	}
	if NewManifest(m.Files).Digest != m.Digest {
		return errors.New("its digest does not match its files")
	}
	return nil
}

func (m *Manifest) decode(data []byte) error {
	if json.Unmarshal(data, m) != nil {
		return errors.New("it is not a manifest")
	}
	return m.validate()
}

func (m *Manifest) encode() []byte {
	data, _ := json.Marshal(m) //nolint:errchkjson // strings and integers cannot fail
	return data
}
