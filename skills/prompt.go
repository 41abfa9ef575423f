package skills

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/beneath/beneath/internal/text"
)

const blockStart, blockEnd = "<available_skills>\n", "</available_skills>\n"

var markup = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// Prompt renders the <available_skills> block for a system prompt, with the
// name, description and location of each skill escaped. Skills marked
// disable-model-invocation are left out. Its size has no bound; see
// [Catalog.PromptWithin].
func (c *Catalog) Prompt() string {
	var b strings.Builder
	element := func(tag, content string) {
		b.WriteString("    <" + tag + ">" + markup.Replace(content) + "</" + tag + ">\n")
	}
	b.WriteString(blockStart)
	for _, r := range c.snapshot().records {
		if doc := r.Head.Doc; !r.userOnly() {
			b.WriteString("  <skill>\n")
			element("name", text.Escape(r.name))
			element("description", text.EscapeBlock(doc.Description))
			element("location", text.Escape(r.File.Found))
			b.WriteString("  </skill>\n")
		}
	}
	b.WriteString(blockEnd)
	return b.String()
}

// The lengths in a line of PromptWithin.
const (
	longestName         = 256
	shortestDescription = 32
	longestDescription  = 1024 // the specification's limit
)

// PromptWithin is [Catalog.Prompt] in at most limit characters, with one line for each
// skill and no paths. It counts UTF-16 units, so the limit holds for runes too.
//
// The longest descriptions are shortened first. If that is not enough, skills are left out
// and a last line counts them. The project, each plugin and each other root then take turns,
// so that a repository with a
// thousand skills cannot crowd out the user's own. The result is empty if limit has no
// room even for that count.
func (c *Catalog) PromptWithin(limit int) string {
	offered := inTurns(c.snapshot().records)
	room := limit - len(blockStart) - len(blockEnd)
	lines := fit(offered, room)
	more := ""
	if len(lines) < len(offered) {
		const format = "(%d more are not shown.)\n"
		room -= len(fmt.Sprintf(format, len(offered)))
		lines = fit(offered, room)
		more = fmt.Sprintf(format, len(offered)-len(lines))
	}
	if room < 0 {
		return ""
	}
	slices.SortFunc(lines, func(a, b line) int { return strings.Compare(a.name, b.name) })
	render := func(length int) string {
		var b strings.Builder
		for _, l := range lines {
			b.WriteString(l.render(length))
		}
		return b.String()
	}
	spare := sort.Search(longestDescription-shortestDescription, func(i int) bool {
		return text.Units(render(shortestDescription+i+1)) > room
	})
	return blockStart + render(shortestDescription+spare) + more + blockEnd
}

// inTurns returns the skills that a model may invoke: each author's first, then each author's
// second. All the roots of one plugin, or of the project, have one author.
func inTurns(records []record) []record {
	records = slices.DeleteFunc(slices.Clone(records), record.userOnly)
	taken, turn := map[string]int{}, make(map[string]int, len(records))
	for _, r := range records {
		author := cmp.Or(r.src.Namespace, r.Root.Fence, r.src.Dir)
		taken[author]++
		turn[r.name] = taken[author]
	}
	slices.SortStableFunc(records, func(a, b record) int { return cmp.Compare(turn[a.name], turn[b.name]) })
	return records
}

// A line is one skill, escaped.
type line struct{ name, description string }

// fit returns the lines of as many records as there is room for, at their shortest.
func fit(records []record, room int) (lines []line) {
	tags := strings.NewReplacer("<", "&lt;", ">", "&gt;") // the model must be able to copy a name such as R&D
	for _, r := range records {
		description := strings.Join(strings.Fields(text.Shorten(r.Head.Description, 2*longestDescription)), " ")
		l := line{tags.Replace(text.Escape(r.name)), markup.Replace(text.Escape(description))}
		if text.Units(l.name) > longestName {
			continue
		}
		if room -= text.Units(l.render(shortestDescription)); room < 0 {
			break
		}
		lines = append(lines, l)
	}
	return lines
}

func (l line) render(length int) string {
	short := text.Shorten(l.description, length)
	if i := strings.LastIndexByte(short, '&'); i >= 0 && !strings.Contains(short[i:], ";") {
		short = short[:i] + "…" // not half of an entity
	}
	return "- " + l.name + ": " + short + "\n"
}
