package trust

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"

	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/internal/text"
)

const formatVersion = 1

// A document is the store as a syntax tree, so that a rewrite keeps the order
// and the exact text of everything that it does not change.
type document struct{ top, dirs *hujson.Object }

func newDocument() *document {
	doc := &document{new(hujson.Object), new(hujson.Object)}
	set(doc.top, "version", hujson.Int(formatVersion))
	set(doc.top, "dirs", doc.dirs)
	return doc
}

func parseDocument(raw []byte) (*document, error) {
	data, err := text.Decode(raw)
	if err != nil || !utf8.Valid(data) {
		return nil, errors.New("is not UTF-8 text")
	}
	// deepagents-code reads only standard JSON, and this also bounds nesting.
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
		return nil, fmt.Errorf("line %d: invalid JSON", 1+bytes.Count(data[:syntax.Offset], []byte("\n")))
	}
	tree, err := hujson.Parse(data)
	top, ok := tree.Value.(*hujson.Object)
	if err != nil || !ok {
		return nil, errors.New("is not a JSON object")
	}
	version, err := field(top, "version")
	if err != nil {
		return nil, err
	}
	if version != nil && version.Kind() != 'n' {
		literal, _ := version.(hujson.Literal)
		if n, err := strconv.Atoi(string(literal)); err != nil {
			return nil, errors.New(`"version" is not an integer`)
		} else if n > formatVersion {
			return nil, fmt.Errorf("has version %d, and this release reads up to %d; %w", n, formatVersion, state.ErrNewer)
		}
	}
	dirs, err := field(top, "dirs")
	if err != nil {
		return nil, err
	}
	// Every program that writes the store writes "dirs", also when it clears it.
	object, ok := dirs.(*hujson.Object)
	if !ok {
		return nil, errors.New(`"dirs" is missing, or is not an object`)
	}
	doc := &document{top, object}
	return doc, doc.checkPins(tree)
}

// checkPins refuses a store in which a pin, or the names that it claims, would be overlooked.
func (d *document) checkPins(tree hujson.Value) error {
	inPlace := map[hujson.ValueTrimmed]bool{}
	for _, m := range d.dirs.Members {
		fields, ok := m.Value.Value.(*hujson.Object)
		if !ok {
			continue
		}
		if err := checkClaim(nameOf(m), fields); err != nil {
			return err
		}
		for _, member := range fields.Members {
			if pin, ok := member.Value.Value.(*hujson.Object); ok && strings.EqualFold(nameOf(member), "pin") {
				inPlace[pin] = true
			}
		}
	}
	for value := range tree.All() {
		if object, ok := value.Value.(*hujson.Object); ok && !inPlace[object] && has(object, "digest") && has(object, "files") {
			return errors.New(`holds a pin that is not the "pin" of one of its "dirs"`)
		}
	}
	return nil
}

func has(o *hujson.Object, name string) bool {
	return slices.ContainsFunc(o.Members, func(m hujson.ObjectMember) bool { return nameOf(m) == name })
}

// These stand beside "pin" and not in it, so that damage to the one does not lose the other.
const (
	keyClaims = "pinned_skills"
	keyCheck  = "pinned_check"
)

func claimsOf(fields *hujson.Object) (claims []Claim, _ error) {
	list, err := field(fields, keyClaims)
	if list != nil && json.Unmarshal(hujson.Value{Value: list}.Pack(), &claims) != nil {
		err = fmt.Errorf("%q is not a list of claims", keyClaims)
	}
	return claims, err
}

// checkOf digests an entry's directory and claims. Damage to one of them would otherwise leave a
// valid store that binds something else.
func checkOf(dir string, claims []Claim) string {
	words := []string{dir}
	for _, c := range claims {
		words = append(words, c.Name, c.Project)
	}
	return digest.Of([]byte(strings.Join(words, "\x00")))
}

// checkClaim passes an entry that has neither key, as a plain approval or an older pin does.
func checkClaim(key string, fields *hujson.Object) error {
	claims, err := claimsOf(fields)
	if err != nil || !has(fields, keyClaims) && !has(fields, keyCheck) {
		return err
	}
	if check, _ := field(fields, keyCheck); stringOf(check) != checkOf(trimSlash(key), claims) {
		return text.Errorf("the entry of %q does not match its %q; remove that entry", key, keyCheck)
	}
	return nil
}

func nameOf(m hujson.ObjectMember) string { return stringOf(m.Name.Value) }

// stringOf returns the value of a JSON string, or "" for anything else.
func stringOf(v hujson.ValueTrimmed) string {
	literal, ok := v.(hujson.Literal)
	switch {
	case !ok || literal.Kind() != '"':
		return ""
	case bytes.IndexByte(literal, '\\') < 0:
		return string(literal[1 : len(literal)-1])
	}
	return literal.String()
}

// field returns the member name of o, or nil. A repeated name or one in
// another letter case is ambiguous.
func field(o *hujson.Object, name string) (hujson.ValueTrimmed, error) {
	var found hujson.ValueTrimmed
	for _, m := range o.Members {
		switch key := nameOf(m); {
		case !strings.EqualFold(key, name):
		case key != name:
			return nil, fmt.Errorf("%q is in the wrong letter case", name)
		case found != nil:
			return nil, fmt.Errorf("%q appears twice", name)
		default:
			found = m.Value.Value
		}
	}
	return found, nil
}

// set gives o exactly one member of this name.
func set(o *hujson.Object, name string, value hujson.ValueTrimmed) {
	member := hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(name)}, Value: hujson.Value{Value: value}}
	same := func(m hujson.ObjectMember) bool { return strings.EqualFold(nameOf(m), name) }
	at := slices.IndexFunc(o.Members, same)
	if at < 0 {
		at = len(o.Members)
	}
	o.Members = slices.Insert(slices.DeleteFunc(o.Members, same), at, member)
}

func (d *document) entries() []Entry {
	entries := make([]Entry, len(d.dirs.Members))
	for i, m := range d.dirs.Members {
		e := &entries[i]
		e.Dir = nameOf(m)
		fields, ok := m.Value.Value.(*hujson.Object)
		if !ok {
			continue
		}
		when, _ := field(fields, "trusted_at") // only ever shown
		e.TrustedAt = stringOf(when)
		pin, err := field(fields, "pin")
		claims, _ := claimsOf(fields) // checkPins has seen to that
		if pin == nil && err == nil {
			if claims == nil {
				continue
			}
			err = errors.New("only its names are left")
		}
		e.Pin = new(Manifest)
		if err == nil {
			err = e.Pin.decode(hujson.Value{Value: pin}.Pack())
		}
		if err != nil {
			e.Pin, e.PinErr = new(Manifest), fmt.Errorf("the pin cannot be read: %w", err)
		}
		e.Pin.Claims = append(e.Pin.Claims, claims...)
	}
	return entries
}

// put records an approval of dir, in every entry that already names it.
func (d *document) put(dir, when string, a approval) {
	names := func(m hujson.ObjectMember) bool { return trimSlash(nameOf(m)) == dir }
	if !slices.ContainsFunc(d.dirs.Members, names) {
		d.dirs.Members = append(d.dirs.Members, hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(dir)}})
	}
	for i, m := range d.dirs.Members {
		if !names(m) {
			continue
		}
		fields, ok := m.Value.Value.(*hujson.Object)
		if !ok {
			fields = new(hujson.Object)
			d.dirs.Members[i].Value.Value = fields
		}
		set(fields, "trusted_at", hujson.String(when))
		if pin := a.pin; pin != nil {
			set(fields, "pin", hujson.Literal(pin.encode()))
			earlier, _ := claimsOf(fields) // checkPins has seen to that
			if a.frees {
				earlier = nil
			}
			claims := sortedClaims(slices.Concat(earlier, pin.Claims))
			list, _ := json.Marshal(claims) //nolint:errchkjson // strings cannot fail
			set(fields, keyClaims, hujson.Literal(list))
			set(fields, keyCheck, hujson.String(checkOf(dir, claims)))
		}
	}
	set(d.top, "version", hujson.Int(formatVersion))
}

func (d *document) remove(match func(key string) bool) bool {
	before := len(d.dirs.Members)
	d.dirs.Members = slices.DeleteFunc(d.dirs.Members, func(m hujson.ObjectMember) bool { return match(nameOf(m)) })
	return len(d.dirs.Members) < before
}

func (d *document) encode() ([]byte, error) {
	tree := hujson.Value{Value: d.top}
	tree.Minimize() // a removed member can leave a trailing comma
	var out bytes.Buffer
	if err := json.Indent(&out, tree.Pack(), "", "  "); err != nil {
		return nil, err
	}
	return append(out.Bytes(), '\n'), nil
}
