// Package mcpsdk connects the official MCP SDK for Go to the servers that package mcpconfig
// allows. It is a package of its own, so that mcpconfig does not link the SDK.
package mcpsdk

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/beneath/beneath/internal/mcpjson"
	"github.com/beneath/beneath/mcpconfig"
)

// Connect starts or contacts a server from [mcpconfig.Config.Expand], and fails as
// [mcpconfig.Server.Launch] does. A process that it starts is killed when ctx ends.
//
// It signs in nowhere and hides no tool. A host that needs either builds its own transport
// from the [mcpconfig.Launch].
func Connect(ctx context.Context, client *mcp.Client, server mcpconfig.Server) (*mcp.ClientSession, error) {
	launch, err := server.Launch()
	if err != nil {
		return nil, err
	}
	var transport mcp.Transport
	switch launch.Transport {
	case mcpjson.Stdio:
		transport = &mcp.CommandTransport{Command: launch.Cmd(ctx)}
	case mcpjson.SSE:
		transport = &mcp.SSEClientTransport{Endpoint: launch.URL, HTTPClient: launch.HTTPClient()}
	default:
		transport = &mcp.StreamableClientTransport{Endpoint: launch.URL, HTTPClient: launch.HTTPClient()}
	}
	return client.Connect(ctx, transport, nil)
}
