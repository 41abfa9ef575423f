package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/beneath/beneath/cmd/beneath/internal/run"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/skills"
)

// The limits of run_skill_script.
const (
	Patience   = time.Minute
	maxOutput  = 64 << 10
	MaxScripts = 4 // at once
)

// Scripts lets the model run skills' scripts.
type Scripts struct {
	// Approved is the server's catalog again, with GateProject set. Scripts come only from there.
	Approved *skills.Catalog
	Request  run.Request
	IsOnline bool // some script may reach the network
	Patience time.Duration
	Pool     *run.Pool
}

type scriptInput struct {
	Name string   `json:"name" jsonschema:"the skill's name"`
	Path string   `json:"path" jsonschema:"relative to the skill, such as scripts/check.py"`
	Args []string `json:"args,omitempty" jsonschema:"the script's arguments; no shell reads them"`
}

func (s server) addScriptTool(m *mcp.Server) {
	mcp.AddTool(m, &mcp.Tool{
		Name: "run_skill_script", Meta: alwaysLoad, Annotations: &mcp.ToolAnnotations{OpenWorldHint: new(s.Scripts.IsOnline)},
		Description: "Run one of a skill's scripts in the user's working directory, and return its exit code and output. Use this and not a shell.",
	}, func(ctx context.Context, _ *mcp.CallToolRequest, in scriptInput) (*mcp.CallToolResult, any, error) {
		var result *mcp.CallToolResult
		err := s.Scripts.Pool.Do(ctx, func(ctx context.Context) (err error) {
			result, err = s.runScript(ctx, in)
			return err
		})
		if err != nil {
			return nil, nil, s.explain(s.suggest(in.Name, err))
		}
		return result, nil, nil
	})
}

func (s server) runScript(ctx context.Context, in scriptInput) (*mcp.CallToolResult, error) {
	if err := s.mayRun(ctx, in.Name); err != nil {
		return nil, err
	}
	if content, err := s.Scripts.Approved.Load(ctx, in.Name); err == nil { // the run reports any error
		if rel, ok := paths.Rel(content.Folder, in.Path); ok {
			in.Path = filepath.ToSlash(rel)
		}
	}
	job, err := run.Script(ctx, s.Scripts.Approved, in.Name, in.Path, in.Args, s.Scripts.Request)
	if err != nil {
		return nil, err
	}
	for _, n := range job.Notes {
		if n.Code != run.KernelGap && n.Code != run.Unconfined { // which the start has said
			s.Warn(n.Path + ": " + n.Message)
		}
	}
	outcome, err := job.Capture(s.Scripts.Patience, maxOutput)
	for _, warning := range job.Warnings() {
		s.Warn(warning)
	}
	if err := job.Close(); err != nil {
		s.Warn(fmt.Sprintf("cannot remove a script's private files: %v", err))
	}
	return s.report(outcome, job), err
}

// mayRun makes sure that the approved catalog means the same skill by a name as the one that the
// model sees. That only keeps it from running another; the approved catalog does the refusing.
func (s server) mayRun(ctx context.Context, name string) error {
	seen, err := s.Catalog.Skill(name)
	if seen.DisableModelInvocation {
		err = fmt.Errorf("%q: %w", text.Clip(name), skills.ErrUserOnly)
	}
	_, errRefresh := s.Scripts.Approved.Refresh(ctx)
	if err = cmp.Or(err, errRefresh); err != nil {
		return err
	}
	approved, errApproved := s.Scripts.Approved.Skill(name)
	folder, errSeen := folderOf(seen)
	if other, err := folderOf(approved); errors.Join(errApproved, errSeen, err) != nil || other != folder {
		return fmt.Errorf("a project's script runs only once its skill is approved. Only the user can change this, in their own terminal. %s",
			s.Remedy(skills.Diagnostic{Code: skills.CodeNeedsApproval, Target: folder}))
	}
	return nil
}

func folderOf(skill skills.Skill) (string, error) {
	file, err := paths.Resolve(skill.Path)
	return filepath.Dir(file), err
}

func (s server) report(o run.Outcome, job *run.Job) *mcp.CallToolResult {
	status := fmt.Sprintf("The script exited with %d.", o.Code)
	switch {
	case o.Late:
		status = fmt.Sprintf("The script was stopped at the time limit of %v.", s.Scripts.Patience)
	case o.Cut:
		status = fmt.Sprintf("The script was stopped at the output limit of %d bytes.", maxOutput)
	case o.Code != 0:
		status += " " + job.Summary() + "; only the user can, where they start 'beneath serve'."
	}
	if leftOut := len(job.LeftOut); leftOut > 0 {
		status += fmt.Sprintf(" It ran without %d of the skill's files, which are refused; 'beneath skills files' tells the user why.", leftOut)
	}
	output := strings.ToValidUTF8(string(o.Output), "\ufffd")
	if output != "" && !strings.HasSuffix(output, "\n") {
		output += "\n"
	}
	return &mcp.CallToolResult{IsError: o.Code != 0 || o.Late || o.Cut, Content: []mcp.Content{&mcp.TextContent{Text: output + status}}}
}
