package mcpserver

import (
	"context"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/beneath/beneath/internal/text"
)

const (
	// maxCatalog bounds the characters of the catalog, with the words that introduce it.
	maxCatalog = 8000
	// maxField is where Claude Code cuts a server's instructions, and each tool's description.
	maxField = 4096

	// usage stands alone, since a client may show the model no more than the first lines.
	usage = "Skills are instructions for particular tasks. When a task fits a skill, call load_skill with its name before you start. " +
		"list_skills searches all skills, and gives their descriptions in full.\n\n"
	continued = "\n\nFurther skills:\n"
)

// spill names the tools whose descriptions take what the instructions have no room for.
var spill = []string{loadSkill, listSkills}

// greeting returns the catalog in the places that reach a model's first request: the
// server's instructions, and an addition to some tools' descriptions.
func (s server) greeting() (instructions string, additions map[string]string) {
	const maxOwn = 256 // a tool's own description
	block := s.Catalog.PromptWithin(maxCatalog - len(usage) - len(spill)*(len(continued)+maxOwn))
	lines := strings.SplitAfter(block, "\n")
	first, last := lines[0], lines[len(lines)-2] // the tags, which each part repeats
	lines = lines[1 : len(lines)-2]
	part := func(room int) string {
		room -= len(first) + len(last)
		n := 0
		for ; n < len(lines) && text.Units(lines[n]) <= room; n++ {
			room -= text.Units(lines[n])
		}
		taken := strings.Join(lines[:n], "")
		lines = lines[n:]
		return first + taken + last
	}
	instructions, additions = usage+part(maxField-len(usage)), map[string]string{}
	for _, tool := range spill {
		if len(lines) > 0 {
			additions[tool] = continued + part(maxField-maxOwn-len(continued))
		}
	}
	return instructions, additions
}

// greet puts today's catalog in the SDK's answers.
func (s server) greet(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		answer, err := next(ctx, method, req)
		if err != nil {
			return nil, err
		}
		switch answer := answer.(type) {
		case *mcp.InitializeResult:
			answer.Instructions, _ = s.greeting()
		case *mcp.DiscoverResult:
			answer.Instructions, _ = s.greeting()
		case *mcp.ListToolsResult:
			_, additions := s.greeting()
			for i, shared := range answer.Tools {
				tool := *shared
				tool.Description += additions[tool.Name]
				answer.Tools[i] = &tool
			}
		}
		return answer, nil
	}
}
