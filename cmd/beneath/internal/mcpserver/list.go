package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/skills"
)

const (
	// maxPage bounds the bytes of a page of list_skills. The answer holds the page twice, as
	// text and as structured content, and must stay within 100,000 characters.
	maxPage = 40_000
	// With these, one entry and the refusals always fit a page.
	maxDescription = 2000
	maxRefusals    = maxPage / 5 // bytes
	maxQueryWords  = 32
)

type (
	listInput struct {
		Query  string `json:"query,omitempty" jsonschema:"words to look for in the names and descriptions"`
		Cursor string `json:"cursor,omitempty" jsonschema:"the nextCursor of the page before, with the same query"`
	}
	listOutput struct {
		Skills     []summary `json:"skills"`
		Refused    []string  `json:"refused,omitempty" jsonschema:"skills that wait for the user's approval"`
		NextCursor string    `json:"nextCursor,omitempty" jsonschema:"present if there is another page"`
	}
	summary struct {
		Name        string `json:"name"`
		Description string `json:"description"`
	}
)

// forModel returns the skills that a model may invoke, by name.
func (s server) forModel() []skills.Skill {
	return slices.DeleteFunc(s.Catalog.Skills(), func(skill skills.Skill) bool { return skill.DisableModelInvocation })
}

func (s server) listTool(_ context.Context, _ *mcp.CallToolRequest, in listInput) (*mcp.CallToolResult, listOutput, error) {
	out := listOutput{Skills: []summary{}}
	found, err := s.matchingOnce(in.Query)
	if err == nil {
		found, err = after(found, skillName, in.Cursor)
	}
	if err != nil {
		return nil, out, err
	}
	if in.Cursor == "" {
		out.Refused = s.refusals()
	}
	room := maxPage - weight(out.Refused)
	for _, skill := range found {
		if len(skill.Name) > maxToolName {
			continue
		}
		entry := summary{skill.Name, text.Shorten(text.EscapeBlock(skill.Description), maxDescription)}
		if room -= weight(entry); room < 0 && len(out.Skills) > 0 {
			out.NextCursor = cursorAfter(out.Skills[len(out.Skills)-1].Name)
			break
		}
		out.Skills = append(out.Skills, entry)
	}
	return nil, out, nil
}

// maxToolName is the longest name, in bytes, that is listed. A name cannot be shortened.
const maxToolName = 1024

// weight returns the bytes that v takes as JSON within a JSON string.
func weight[T summary | string | []string](v T) int {
	once, _ := json.Marshal(v) // strings cannot fail
	twice, _ := json.Marshal(string(once))
	return len(twice)
}

// matching returns the skills that hold every word of query, in any letter case. If there
// are none, it returns those that hold the most of them, since models write whole phrases.
func matching(all []skills.Skill, query string) (best []skills.Skill, _ error) {
	fold := func(s string) string { return norm.NFC.String(cases.Fold().String(s)) }
	words := strings.Fields(fold(query))
	switch {
	case len(words) == 0:
		return all, nil
	case len(words) > maxQueryWords:
		return nil, fmt.Errorf("the query has more than %d words", maxQueryWords)
	}
	most := 1
	for _, skill := range all {
		hay, held := fold(skill.Name+" "+skill.Description), 0
		for _, word := range words {
			if strings.Contains(hay, word) {
				held++
			}
		}
		if held > most {
			best, most = nil, held
		}
		if held == most {
			best = append(best, skill)
		}
	}
	return best, nil
}

// refusals says which skills wait for the user, as far as there is room.
func (s server) refusals() (lines []string) {
	room, more, gated := maxRefusals, 0, 0
	for _, d := range s.Catalog.Diagnostics() {
		switch {
		case d.Code != skills.CodeNeedsApproval && d.Code != skills.CodeChanged:
		case d.Gated:
			gated++
		case room < 0:
			more++
		default:
			line := s.explain(&skills.Error{Diagnostic: d}).Error()
			if room -= weight(line); room < 0 {
				more++
			} else {
				lines = append(lines, line)
			}
		}
	}
	if more > 0 {
		lines = append(lines, fmt.Sprintf("Further skills that wait for approval: %d. The user can see them with: beneath skills list", more))
	}
	if gated > 0 {
		lines = append(lines, fmt.Sprintf("Skills of the project that wait for approval: %d. %s", gated, seeGated))
	}
	return lines
}
