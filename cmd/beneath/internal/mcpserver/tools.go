package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/skills"
)

const listSkills, loadSkill = "list_skills", "load_skill"

// alwaysLoad marks a tool of which Claude Code would else send only the name at first.
var alwaysLoad = mcp.Meta{"anthropic/alwaysLoad": true}

type (
	loadInput struct {
		Name string `json:"name" jsonschema:"the skill's name"`
	}
	readInput struct {
		Name string `json:"name" jsonschema:"the skill's name"`
		Path string `json:"path" jsonschema:"relative to the skill, such as references/guide.md or ../shared.md"`
	}
)

func (s server) addTools(m *mcp.Server) {
	tool := func(name, description string) *mcp.Tool {
		return &mcp.Tool{
			Name: name, Description: description, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)},
			Meta: alwaysLoad,
		}
	}
	mcp.AddTool(m, tool(listSkills, "List or search the available skills, and what each is for."), s.listTool)
	mcp.AddTool(m, tool(loadSkill, "Load a skill's instructions, and list its other files."), toolHandler(s, server.loadTool))
	mcp.AddTool(m, tool("read_skill_file", "Read one of a skill's files."), toolHandler(s, server.readTool))
	if s.Scripts != nil {
		s.addScriptTool(m)
	}
}

// suggest adds to the error for an unknown name the nearest one that list_skills gives.
func (s server) suggest(name string, err error) error {
	if !errors.Is(err, skills.ErrNotFound) {
		return err
	}
	var names []string
	for _, skill := range s.forModel() {
		names = append(names, skill.Name)
	}
	if meant := text.Nearest(name, names); meant != "" {
		return fmt.Errorf("%w; did you mean %q?", err, text.Clip(meant))
	}
	return err
}

// load reads a skill, and tells the user what is odd in its text.
func (s server) load(ctx context.Context, name string) (skills.Content, error) {
	content, err := s.Catalog.Load(ctx, name)
	for _, d := range content.Warnings {
		s.Warn(d.Path + ": " + d.Message)
	}
	return content, err
}

func (s server) loadTool(ctx context.Context, in loadInput) (*mcp.CallToolResult, error) {
	content, err := s.load(ctx, in.Name)
	if content.Skill.DisableModelInvocation {
		err = fmt.Errorf("%q: %w", text.Clip(in.Name), skills.ErrUserOnly)
	}
	var skill string
	if err == nil {
		skill, err = content.ForModel(content.Text)
	}
	if err != nil {
		return nil, s.explain(s.suggest(in.Name, err))
	}
	files := s.fileList(content, "Files of this skill, for read_skill_file:", text.Escape)
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: s.outbox.text([]byte(skill))}, &mcp.TextContent{Text: files}}}, nil
}

func (s server) readTool(ctx context.Context, in readInput) (*mcp.CallToolResult, error) {
	file := path.Clean(in.Path)
	if filepath.IsAbs(in.Path) { // where a ".." starts from the skill's real folder
		file = in.Path
	}
	data, err := s.readForModel(ctx, in.Name, file)
	if err != nil {
		return nil, s.explain(s.suggest(in.Name, err))
	}
	contents := s.contents(in.Name, file, data)
	var content mcp.Content = &mcp.TextContent{Text: contents.Text}
	if len(contents.Blob) > 0 {
		content = &mcp.EmbeddedResource{Resource: contents}
	}
	return &mcp.CallToolResult{Content: []mcp.Content{content}}, nil
}

func (s server) readForModel(ctx context.Context, name, file string) ([]byte, error) {
	skill, _ := s.Catalog.Skill(name) // the read reports any error
	steps, below := paths.CutClimb(file)
	switch {
	case skill.DisableModelInvocation:
		return nil, fmt.Errorf("%q: %w", text.Clip(name), skills.ErrUserOnly)
	case steps > 0 && validPath(below), filepath.IsAbs(file):
		return s.Catalog.ReadForModel(ctx, name, file)
	case !validPath(file):
		return nil, fmt.Errorf("%q is not a path within the skill: it must be relative, with forward slashes: %w", text.Clip(file), fs.ErrInvalid)
	}
	return s.readFile(ctx, name, file)
}
