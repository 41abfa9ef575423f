// Package mcpserver offers a catalog of skills over the Model Context Protocol:
// through the Skills extension, through three tools for the model, and as prompts
// for the user. It has no way to approve anything.
package mcpserver

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/skills"
)

const (
	pageSize     = 100
	maxSkillSize = 64 << 20 // for the extension, which hashes every file for each listing
	fullPage     = 1 << 20  // bytes of names, at which a page of skills or prompts ends

	sureFiles, sureSize = 512, 16 << 20 // what the extension obliges a host to take of one skill
)

// Config is what the server needs from the command.
type Config struct {
	Catalog *skills.Catalog
	Scripts *Scripts // nil unless the model may run them
	Version string
	Remedy  func(skills.Diagnostic) string // what the user can run about a refusal
	Warn    func(message string)           // for what is left out of a listing
}

type server struct {
	Config
	outbox             *outbox
	leftOut, oversized *warnings
	latest             *atomic.Pointer[search]
}

// Answers depend on the user's approvals and can change at any moment.
var uncached = mcp.Cacheable{TTLMs: 0, CacheScope: "private"}

// Serve answers one client until in ends and all that it held is answered.
func Serve(ctx context.Context, cfg Config, in io.ReadCloser, out io.Writer) error {
	s := server{cfg, newOutbox(out), newWarnings("leaves out", cfg.Warn), newWarnings("offers, though a host may refuse,", cfg.Warn), new(atomic.Pointer[search])}
	m, err := s.build()
	if err != nil {
		return err
	}
	return m.Run(ctx, newStdio(in, s.outbox))
}

func (s server) build() (*mcp.Server, error) {
	// No list-changed notifications are sent, so none are promised.
	capabilities := &mcp.ServerCapabilities{Resources: &mcp.ResourceCapabilities{}, Tools: &mcp.ToolCapabilities{}, Prompts: &mcp.PromptCapabilities{}}
	capabilities.AddExtension("io.modelcontextprotocol/skills", map[string]any{"directoryRead": true})
	m := mcp.NewServer(&mcp.Implementation{Name: "beneath", Version: s.Version}, &mcp.ServerOptions{
		Capabilities: capabilities,
		SetCacheable: func(_ context.Context, _ mcp.Request, c *mcp.Cacheable) { *c = uncached },
	})
	m.AddReceivingMiddleware(s.refresh, s.greet, s.prompts, s.listResources)
	m.AddPrompt(&mcp.Prompt{Name: anySkill}, handler(s, server.getPrompt))
	m.AddResourceTemplate(&mcp.ResourceTemplate{Name: "skill-file", URITemplate: scheme + "{+path}"}, handler(s, server.readResource))
	s.addTools(m)
	return m, errors.Join(
		mcp.AddReceivingCustomMethod(m, "skills/list", method(s, server.listSkills)),
		mcp.AddReceivingCustomMethod(m, "skills/get", method(s, server.getSkill)),
		mcp.AddReceivingCustomMethod(m, "resources/directory/read", method(s, server.readDirectory)),
	)
}

// refresh makes edits, approvals and revocations count from the next request.
func (s server) refresh(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if family, _, _ := strings.Cut(method, "/"); !slices.Contains([]string{"initialize", "server", "tools", "prompts", "skills", "resources"}, family) {
			return next(ctx, method, req)
		}
		if err := s.outbox.requests.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer s.outbox.requests.Release(1)
		if err := s.searchAgain(ctx, req); err != nil {
			return nil, err
		}
		return next(ctx, method, req)
	}
}

// inBatch runs answer on a copy of s whose reads share one budget, and wait for memory.
func inBatch[R any](ctx context.Context, s server, answer func(server) (R, error)) (result R, err error) {
	memory := &reservation{ctx: ctx, bytes: s.outbox.bytes}
	defer memory.release()
	s.Catalog, err = s.Catalog.Batch(ctx, memory.reserve)
	if err != nil {
		return result, err
	}
	defer s.Catalog.Close()
	return answer(s)
}

// handler, method and toolHandler put each of the SDK's shapes of handler in a batch.
func handler[Q, R any](s server, answer func(server, context.Context, Q) (R, error)) func(context.Context, Q) (R, error) {
	return func(ctx context.Context, req Q) (R, error) {
		return inBatch(ctx, s, func(s server) (R, error) { return answer(s, ctx, req) })
	}
}

func method[R any](
	s server, answer func(server, context.Context, *params) (R, error),
) func(context.Context, *mcp.ServerSession, *params) (R, error) {
	return func(ctx context.Context, _ *mcp.ServerSession, p *params) (R, error) {
		return handler(s, answer)(ctx, p)
	}
}

func toolHandler[In any](s server, answer func(server, context.Context, In) (*mcp.CallToolResult, error)) mcp.ToolHandlerFor[In, any] {
	return func(ctx context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
		result, err := handler(s, answer)(ctx, in)
		return result, nil, err
	}
}

const seeGated = "Only the user can see more, in their own terminal: beneath skills list --gate-project"

// explain words a failure for a model that will pass it on to the user.
func (s server) explain(err error) error {
	message := err.Error()
	switch refusal, ok := errors.AsType[*skills.Error](err); {
	case !ok:
	case refusal.Gated: // a remedy would quote the project
		message += ". " + seeGated
	case s.Remedy(refusal.Diagnostic) != "":
		message += ". Only the user can change this, in their own terminal. " + s.Remedy(refusal.Diagnostic)
	}
	return errors.New(text.Escape(message))
}

// protocolError gives the extension's code for whatever is not served.
func (s server) protocolError(err error) error {
	code := int64(jsonrpc.CodeInternalError)
	refusal, _ := errors.AsType[*skills.Error](err)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrInvalid) || refusal != nil && refusal.Code != skills.CodeUnreadable {
		code = jsonrpc.CodeInvalidParams
	}
	return &jsonrpc.Error{Code: code, Message: s.explain(err).Error()}
}
