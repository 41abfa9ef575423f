// Package review shows a person what has changed in files that they are asked to approve.
package review

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/internal/mcpjson"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/securefs"
	"github.com/beneath/beneath/trust"
)

// MaxShown is the largest file whose lines are compared. It is that of a SKILL.md, so none can hide by its size.
const MaxShown = 10 << 20

// Unified returns the diff of one file as inert text, with hidden characters spelled out. A side that is nil does not exist.
func Unified(name string, before, after []byte) string {
	label := func(side string, content []byte) string {
		if content == nil {
			return os.DevNull
		}
		return side + text.Escape(name)
	}
	old, isOldText := asText(name, before)
	now, isText := asText(name, after)
	if !isOldText || !isText {
		return Remark(name, fmt.Sprintf("is binary, and goes from %d to %d bytes", len(before), len(after)))
	}
	if old == now {
		return Remark(name, "is empty, or differs only in its encoding")
	}
	return text.EscapeBlock(udiff.Unified(label("a/", before), label("b/", after), old, now))
}

// Remark returns a line of a diff for a change that has no lines.
func Remark(name, what string) string { return text.Escape("=== "+name+" "+what) + "\n" }

// asText returns a file's bytes as they are, so that no mark at its start can disguise them. Only the zero
// bytes of UTF-16 are dropped. Markdown and scripts are text whatever they hold, since models and shells take them so.
func asText(name string, raw []byte) (_ string, isText bool) {
	if bytes.HasPrefix(raw, []byte("\xff\xfe")) || bytes.HasPrefix(raw, []byte("\xfe\xff")) {
		return strings.ReplaceAll(string(raw), "\x00", ""), true
	}
	isRead := strings.EqualFold(path.Ext(name), ".md") || mcpjson.IsScript(name) || bytes.HasPrefix(raw, []byte("#!"))
	readable := strings.ReplaceAll(strings.ToValidUTF8(string(raw), ""), "\x00", "")
	return string(raw), isRead || 4*len(readable) >= 3*len(raw)
}

// A pin holds only digests. To show a change later, the pinned text is kept in the profile, by its digest.
// That is a cache: without it a change is only named.
const (
	maxKeptFile = 512 << 10
	maxKept     = 8 << 20
)

func keptAt(profile state.Profile, dir string) string {
	return filepath.Join(profile.PinnedTexts(), state.ShortDigest(dir)+".json")
}

func keptTexts(profile state.Profile, dir string) (texts map[string]string) {
	raw, _ := state.Read(keptAt(profile, dir))
	_ = json.Unmarshal(raw, &texts) // it is a cache
	return texts
}

// pinned returns a file of dir, if it is small and has the bytes that a manifest lists.
func pinned(dir string, f trust.File, limit int64) []byte {
	resolved, err := paths.Resolve(filepath.Join(dir, filepath.FromSlash(f.Path)))
	if err != nil || f.Size > limit {
		return nil
	}
	set, err := securefs.NewCanonicalSet([]string{dir}, securefs.MaxFileSize(limit))
	if err != nil {
		return nil
	}
	raw, _, err := set.ReadFile(resolved)
	if err != nil || digest.Of(raw) != f.Digest {
		return nil
	}
	return append([]byte{}, raw...)
}

// Keep remembers the texts of a pin on the canonical dir, in place of an earlier pin's.
func Keep(profile state.Profile, dir string, pin trust.Manifest) error {
	texts, size := map[string]string{}, 0
	earlier := keptTexts(profile, dir)
	for _, f := range pin.Files {
		raw := pinned(dir, f, maxKeptFile)
		if kept, ok := earlier[f.Digest]; ok && raw == nil { // the file has been edited
			raw = []byte(kept)
		}
		if raw == nil || !utf8.Valid(raw) || bytes.Contains(raw, []byte{0}) {
			continue
		}
		encoded, _ := json.Marshal(string(raw)) //nolint:errchkjson // a string cannot fail
		if size += len(encoded) + len(f.Digest); size > maxKept {
			break
		}
		texts[f.Digest] = string(raw)
	}
	return state.Update(keptAt(profile, dir), true, func([]byte, error) ([]byte, error) { return json.Marshal(texts) })
}

// Forget removes what [Keep] has kept.
func Forget(profile state.Profile, dir string) {
	_ = os.Remove(keptAt(profile, dir)) // most approvals have no pin
	_ = os.Remove(state.LockFile(keptAt(profile, dir)))
}

// SincePin returns the diff from a pin on dir to a manifest of it.
//
// Invariant: each side that is shown has the digest that its manifest lists.
func SincePin(profile state.Profile, dir string, before, now trust.Manifest) string {
	texts := keptTexts(profile, dir)
	oldFiles, newFiles := byPath(before), byPath(now)
	var diff strings.Builder
	for _, change := range before.Diff(now) {
		var old, content []byte
		if kept, sum := texts[oldFiles[change.Path].Digest], oldFiles[change.Path].Digest; digest.Of([]byte(kept)) == sum {
			old = append([]byte{}, kept...)
		}
		if change.Kind != trust.Removed {
			content = pinned(dir, newFiles[change.Path], MaxShown)
		}
		if old == nil && change.Kind == trust.Modified {
			diff.WriteString(Remark(change.Path, "has no copy from when it was pinned, so all of it counts as new"))
		}
		switch {
		case content == nil && change.Kind != trust.Removed:
			diff.WriteString(Remark(change.Path, "is too large to show, or has just changed again"))
		case content != nil || old != nil:
			diff.WriteString(Unified(change.Path, old, content))
		}
	}
	return diff.String()
}

func byPath(m trust.Manifest) map[string]trust.File {
	files := map[string]trust.File{}
	for _, f := range m.Files {
		files[f.Path] = f
	}
	return files
}
