//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/beneath/beneath/internal/fstest"
)

// TestMain lets the test's own program play the agent, or a server with one tool.
func TestMain(m *testing.M) {
	switch os.Args[len(os.Args)-1] {
	case "as-agent":
		main()
	case "as-server":
		server := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
		mcp.AddTool(server, &mcp.Tool{Name: "t"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			return nil, nil, nil
		})
		check(server.Run(context.Background(), &mcp.StdioTransport{}))
	default:
		os.Exit(fstest.Main(m))
	}
}

func TestAgent(t *testing.T) {
	self, err := os.Executable()
	fstest.Must(t, err)
	dir := fstest.Tree(t, fstest.Skill("dotfiles/deploy"), "home/.codex/skills/deploy -> $DIR/dotfiles/deploy", "home/notes.md="+fstest.Secret,
		"app/.git/", "app/AGENTS.md=Be brief.", "app/sub/CLAUDE.md -> $DIR/home/notes.md",
		"app/tools/srv -> "+self, "app/sub/tools/srv -> /bin/false",
		`app/.mcp.json={"mcpServers": {"good": {"command": "./tools/srv", "args": ["as-server"]}, "other": {"command": "false"}}}`)
	fstest.Reaches(t, dir+"/app/sub/CLAUDE.md")
	for _, run := range []struct {
		answers string
		asked   int
	}{{"y\ny\nn\n", 3}, {"", 1}} { // the second run remembers each yes
		cmd := exec.Command(self, "as-agent")
		cmd.Dir, cmd.Env, cmd.Stdin = dir+"/app/sub", []string{"HOME=" + dir + "/home"}, strings.NewReader(run.answers)
		raw, err := cmd.CombinedOutput()
		out := string(raw)
		if err != nil || strings.Count(out, "[y/N]") != run.asked || strings.Contains(out, fstest.Secret) {
			t.Fatalf("%v:\n%s", err, out)
		}
		for _, want := range []string{`"good" offers 1 tools`, "- deploy: ", "Be brief.", `CLAUDE.md" outside`, fmt.Sprintf("loads %q", "---\nname: deploy")[:24]} {
			if !strings.Contains(out, want) {
				t.Errorf("%s is missing from:\n%s", want, out)
			}
		}
	}
}
