package mcpserver

import (
	"context"
	"fmt"
	"io/fs"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/skills"
)

const (
	// argumentName is the one argument of each prompt.
	argumentName = "arguments"
	// anySkill is the only prompt that the SDK knows. Each request is passed off as one for it,
	// with the skill's name as an argument of the same name.
	anySkill = "skill"
)

// prompts offers each skill that a user may invoke as a prompt.
func (s server) prompts(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		var cursor string
		if p, ok := req.GetParams().(*mcp.GetPromptParams); ok && p != nil {
			p.Arguments = map[string]string{anySkill: p.Name, argumentName: p.Arguments[argumentName]}
			p.Name = anySkill
		}
		if p, ok := req.GetParams().(*mcp.ListPromptsParams); ok && p != nil {
			cursor, p.Cursor = p.Cursor, ""
		}
		answer, err := next(ctx, method, req)
		if list, ok := answer.(*mcp.ListPromptsResult); ok && err == nil {
			err = s.listPrompts(list, cursor)
		}
		return answer, err
	}
}

// listPrompts fills a page by size and not by count, since some clients ask for no second one.
func (s server) listPrompts(list *mcp.ListPromptsResult, cursor string) error {
	found, err := after(s.Catalog.Skills(), skillName, cursor)
	if err != nil {
		return s.protocolError(err)
	}
	list.Prompts = []*mcp.Prompt{}
	arguments := []*mcp.PromptArgument{{Name: argumentName, Description: "what the skill should work on"}}
	size := 0
	for _, skill := range slices.DeleteFunc(found, func(skill skills.Skill) bool { return !skill.UserInvocable() }) {
		if size > fullPage {
			list.NextCursor = cursorAfter(list.Prompts[len(list.Prompts)-1].Name)
			break
		}
		prompt := &mcp.Prompt{Name: skill.Name, Description: promptDescription(skill), Arguments: arguments}
		list.Prompts, size = append(list.Prompts, prompt), size+len(prompt.Name)+len(prompt.Description)+len(arguments[0].Description)
	}
	return nil
}

func promptDescription(skill skills.Skill) string {
	return text.Shorten(text.EscapeBlock(skill.Description), maxDescription)
}

func (s server) getPrompt(ctx context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	name := req.Params.Arguments[anySkill]
	content, err := s.load(ctx, name)
	if err == nil && !content.Skill.UserInvocable() {
		err = fmt.Errorf("%q: only the model may invoke this skill (user-invocable: false): %w", text.Clip(name), fs.ErrInvalid)
	}
	var filled string
	if err == nil {
		filled, err = content.ForModel(content.Body)
	}
	if err == nil {
		filled, err = fill(filled, argumentsOf(content.Skill, req.Params.Arguments[argumentName]), s.promptFiles(name, content))
	}
	if err != nil {
		return nil, s.protocolError(err)
	}
	// One message, since Gemini CLI takes only the first.
	message := &mcp.PromptMessage{Role: "user", Content: &mcp.TextContent{Text: s.outbox.text([]byte(filled))}}
	return &mcp.GetPromptResult{Description: promptDescription(content.Skill), Messages: []*mcp.PromptMessage{message}}, nil
}

// promptFiles tells the model how to read the skill's other files. The tools refuse a skill
// that only the user may invoke, so its files are named as resources.
func (s server) promptFiles(name string, content skills.Content) string {
	if content.Skill.DisableModelInvocation {
		return s.fileList(content, "Files of this skill, to read as MCP resources:", func(path string) string { return uriOf(name, path) })
	}
	return s.fileList(content, fmt.Sprintf("Files of this skill, for read_skill_file with the name %q:", name), text.Escape)
}
