// Package frontmatter reads the YAML at the top of a SKILL.md as people really
// write it, and notes each liberty that it took.
package frontmatter

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/unicode/norm"

	"github.com/beneath/beneath/internal/lazy"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/securefs"
)

// Limits of the Agent Skills specification, in characters.
const (
	maxName          = 64
	maxDescription   = 1024
	maxCompatibility = 500
)

// errStrayMark is in the note on one direction mark, which is what a paste leaves and no fault.
var errStrayMark = errors.New("a stray direction mark")

// A Doc is parsed frontmatter.
type Doc struct {
	Name, Description      string
	License, Compatibility string
	Metadata               map[string]any
	AllowedTools           []string
	DisableModelInvocation bool
	Fields                 map[string]any  // every key; scalars are their source text
	Notes                  []problem.Error // all but those that Check adds

	Smuggles bool // what was dropped from the name or description can carry text

	late      bool // blank lines came first
	footprint int
}

// Footprint estimates the bytes of memory that d keeps alive. d may be nil.
func (d *Doc) Footprint() int {
	if d == nil {
		return 0
	}
	return d.footprint
}

func (d *Doc) note(code problem.Code, format string, args ...any) {
	d.Notes = append(d.Notes, problem.Error{Code: code, Message: text.Sprintf(format, args...)})
}

var documentMarker = lazy.Regexp(`(?m)^(\.\.\.|---)([ \t].*)?$`)

// Parse reads the block. Only a missing description or unreadable YAML fails.
func (b Block) Parse() (*Doc, error) {
	d, err := b.parse()
	if err == nil {
		d.readRestriction(b.YAML)
		err = d.readFields()
	}
	if err != nil {
		return nil, err
	}
	d.footprint += valueSize * (len(d.AllowedTools) + 2*len(d.Notes))
	return d, nil
}

// Fields returns every key of a block that need not be a skill's.
func (b Block) Fields() (map[string]any, error) {
	if len(b.YAML) > MaxBlock {
		return nil, fmt.Errorf("frontmatter is %w: the limit is %d bytes", securefs.ErrTooLarge, MaxBlock)
	}
	d, err := b.parse()
	if err != nil {
		return nil, err
	}
	return d.Fields, nil
}

func (b Block) parse() (*Doc, error) {
	if !utf8.ValidString(b.YAML) {
		return nil, errors.New("frontmatter is not UTF-8 text; save the file as UTF-8")
	}
	if len(b.YAML) > maxMarks && marks(b.YAML) > maxMarks {
		return nil, errMarks
	}
	d := &Doc{late: b.line > 1}
	source := b.YAML
	if strings.Contains(source, "\n...") || strings.Contains(source, "\n---") {
		// The parser would stop at a document marker and drop the keys after it.
		if source = documentMarker().ReplaceAllString(source, ""); source != b.YAML {
			d.note(problem.Repaired, "a YAML document marker was ignored")
		}
	}
	node, err := parseMap(source)
	if err != nil {
		var again error
		source = requote(source)
		if node, again = parseMap(source); again != nil {
			return nil, b.explain(err)
		}
		d.note(problem.Repaired, "%v; read as text", b.explain(err))
	}
	c := newConverter(source)
	if d.Fields, err = c.mapping(node, 0); err != nil {
		return nil, err
	}
	if c.duplicate > 0 {
		d.note(problem.Repaired, "line %d: a key is repeated; its last value counts", b.line+c.duplicate)
	}
	d.rescueDescription(source, node)
	d.footprint = max(len(source), c.size)
	return d, nil
}

// rescueDescription keeps an unquoted description whole where YAML would take
// part of it for a comment, a tag, an anchor or a list.
func (d *Doc) rescueDescription(source string, top *yaml.Node) {
	var value *yaml.Node
	for i := 0; i+1 < len(top.Content); i += 2 {
		if top.Content[i].Value == "description" {
			value = top.Content[i+1]
		}
	}
	const quoted = yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle | yaml.LiteralStyle | yaml.FoldedStyle
	if value == nil || value.Style&quoted != 0 || value.Kind == yaml.AliasNode {
		return
	}
	eaten := value.Style&yaml.FlowStyle != 0 || value.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(value.Tag, "!!") ||
		value.Anchor != "" && !strings.Contains(source, "*"+value.Anchor) ||
		value.Kind == yaml.MappingNode // "Use when: ..." on the next line
	if !eaten && !strings.Contains(source, "#") {
		return
	}
	for _, entry := range slices.Backward(entries(source)) {
		key, whole, _ := asText(entry)
		if strings.Trim(key, `"'`) != "description" {
			continue
		}
		// A comment on the key's line, above the text, is only a comment.
		tail := strings.Contains(whole, " #") || strings.Contains(whole, "\t#")
		if strings.HasPrefix(whole, "#") {
			tail = value.Value == ""
		}
		if eaten || tail {
			d.Fields["description"] = whole
			d.note(problem.Repaired, "the description needs quotes, or other YAML readers will lose part of it")
		}
		return
	}
}

func (d *Doc) readFields() error {
	switch value := d.Fields["description"].(type) {
	case string:
		d.Description = d.visible("description", value)
	case nil:
	default:
		return errors.New(`"description" is not text`)
	}
	if d.Description == "" {
		return errors.New(`frontmatter has no "description"`)
	}
	d.Name = d.visible("name", d.text("name"))
	if d.Name == "" {
		d.note(problem.BadName, `frontmatter has no "name"; the folder's name is used`)
	} else if !ValidName(d.Name) {
		d.note(problem.BadName, "a name should be at most %d lower-case letters and digits, joined by single hyphens", maxName)
	}
	d.License = d.text("license")
	d.Compatibility = d.text("compatibility")
	d.checkLength("description", d.Description, maxDescription)
	d.checkLength("compatibility", d.Compatibility, maxCompatibility)

	switch value := d.Fields["metadata"].(type) {
	case map[string]any:
		d.Metadata = value
	case nil:
	default:
		d.note(problem.BadField, `"metadata" is not a map; ignored`)
	}
	d.readTools(d.Fields["allowed-tools"])

	for key := range d.Fields {
		if isKnown(key) {
			continue
		}
		if known := strings.ReplaceAll(strings.ToLower(key), "_", "-"); slices.Contains(specKeys, known) {
			d.note(problem.BadField, "%q is ignored; the key is spelled %q", key, known)
		}
	}
	slices.SortStableFunc(d.Notes, func(a, b problem.Error) int { return strings.Compare(a.Message, b.Message) })
	return nil
}

var specKeys = []string{"name", "description", "license", "compatibility", "metadata", "allowed-tools"}

func isKnown(key string) bool {
	return slices.Contains(specKeys, key) || key == keyUserOnly
}

func (d *Doc) text(key string) string {
	value, ok := d.Fields[key].(string)
	if !ok && d.Fields[key] != nil {
		d.note(problem.BadField, "%q is not text; ignored", key)
	}
	return strings.TrimSpace(value)
}

// visible drops hidden characters from a field, in Fields too.
func (d *Doc) visible(key, value string) string {
	shown := text.DropHidden(value)
	if len(shown) != len(value) {
		d.Fields[key], d.Smuggles = shown, d.Smuggles || text.IndexSmuggled(value) >= 0
		if key == "description" && text.IsStrayMark(value) {
			const message = "a stray direction mark was dropped from the description"
			d.Notes = append(d.Notes, problem.Error{Code: problem.HiddenText, Message: message, Err: errStrayMark})
		} else {
			d.note(problem.HiddenText, "invisible characters were dropped from the %s", key)
		}
	}
	return strings.TrimSpace(shown)
}

func (d *Doc) checkLength(key, value string, limit int) {
	if len(value) <= limit {
		return
	}
	if n := utf8.RuneCountInString(value); n > limit {
		d.note(problem.BadField, "the %s has %d characters; the specification allows %d", key, n, limit)
	}
}

func (d *Doc) readTools(value any) {
	switch value := value.(type) {
	case nil:
	case string:
		d.AllowedTools = splitTools(value)
	case []any:
		for _, item := range value {
			if tool, ok := item.(string); !ok {
				d.note(problem.BadField, `an item of "allowed-tools" is not text; ignored`)
			} else if tool = strings.TrimSpace(tool); tool != "" {
				d.AllowedTools = append(d.AllowedTools, tool)
			}
		}
	default:
		d.note(problem.BadField, `"allowed-tools" is neither text nor a list; ignored`)
	}
}

// splitTools splits on commas and spaces outside parentheses.
func splitTools(list string) []string {
	if strings.HasPrefix(list, "[") && strings.HasSuffix(list, "]") {
		list = list[1 : len(list)-1] // a broken list that was read as text
	}
	var tools []string
	start, depth := 0, 0
	for i, r := range list + "," {
		switch {
		case r == '(':
			depth++
		case r == ')':
			depth = max(depth-1, 0)
		case i == len(list), depth == 0 && (r == ',' || unicode.IsSpace(r)):
			if tool := list[start:i]; tool != "" && tool != "-" {
				tools = append(tools, tool)
			}
			start = i + utf8.RuneLen(r)
		}
	}
	return tools
}

// ValidName reports whether name follows the specification.
func ValidName(name string) bool {
	name = norm.NFKC.String(name)
	return name != "" && utf8.RuneCountInString(name) <= maxName &&
		name[0] != '-' && name[len(name)-1] != '-' && !strings.Contains(name, "--") &&
		!strings.ContainsFunc(name, func(r rune) bool {
			return r != '-' && !unicode.IsDigit(r) && (!unicode.IsLetter(r) || unicode.ToLower(r) != r)
		})
}

// Strictness says whether to note what only the specification forbids.
type Strictness bool

// The two ways to check.
const (
	Lenient Strictness = false
	Strict  Strictness = true
)

// Check returns every note on the document, given the names that its folder
// goes by. Past maxNotes, one last note counts the rest.
func (d *Doc) Check(strictness Strictness, folders ...string) []problem.Error {
	notes := d.allNotes(strictness, folders)
	if len(notes) <= maxNotes {
		return notes
	}
	return append(notes[:maxNotes:maxNotes], problem.Error{Code: notes[maxNotes].Code, Message: fmt.Sprintf("and %d more", len(notes)-maxNotes)})
}

const maxNotes = 50

// noteKey notes only that the specification lacks a key or its form. Some client may have it.
func (d *Doc) noteKey(key, format string) {
	d.Notes = append(d.Notes, problem.Error{Code: problem.Pedantic, Target: key, Message: text.Sprintf(format, key)})
}

func (d *Doc) allNotes(strictness Strictness, folders []string) []problem.Error {
	all := Doc{Notes: slices.Clip(d.Notes)}
	same := func(folder string) bool {
		return folder == d.Name || norm.NFKC.String(folder) == norm.NFKC.String(d.Name)
	}
	if d.Name != "" && !slices.ContainsFunc(folders, same) {
		all.note(problem.BadName, "the name %q differs from the folder's", d.Name)
	}
	if strictness == Lenient {
		return all.Notes
	}
	all.Notes = slices.DeleteFunc(slices.Clone(all.Notes), func(n problem.Error) bool { return errors.Is(n.Err, errStrayMark) })
	if d.late {
		all.note(problem.Pedantic, "blank lines come before the frontmatter")
	}
	for _, key := range slices.Sorted(maps.Keys(d.Fields)) {
		if !slices.Contains(specKeys, key) {
			all.noteKey(key, "%q is not a key of the specification")
		}
	}
	for _, key := range slices.Sorted(maps.Keys(d.Metadata)) {
		if _, ok := d.Metadata[key].(string); !ok {
			all.note(problem.Pedantic, "metadata %q is not text", key)
		}
	}
	if _, list := d.Fields["allowed-tools"].([]any); list {
		all.noteKey("allowed-tools", "%q is a list, not text separated by spaces")
	}
	if _, set := d.Fields["compatibility"]; set && d.Compatibility == "" {
		all.note(problem.Pedantic, `"compatibility" is empty`)
	}
	return all.Notes
}
