package gate

import (
	"path/filepath"
	"runtime"
	"testing"

	"github.com/beneath/beneath/internal/budget"
	"github.com/beneath/beneath/internal/fstest"
)

func TestWorktreeReadsOnlyWhatItsCheckoutOffers(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a link there may end in a slash and still lead to a file")
	}
	for link, want := range map[string]int{"other.json": 1, "other.json/": 0, "gone.json": 0, ".env": 0} {
		dir := fstest.Tree(t, `main/other.json={"mcpServers": {"s": {"command": "`+fstest.Secret+`"}}}`, "main/.env -> other.json",
			"main/.mcp.json -> "+link, "tree/.mcp.json -> ../main/other.json")
		o, err := Begin(t.Context(), &Settings{Limits: budget.Defaults()})
		fstest.Must(t, err)
		file, err := o.ProjectServers(filepath.Join(dir, "tree"), filepath.Join(dir, "main"), ".mcp.json")
		if o.End(); len(file.Servers) != want || (err == nil) != (want == 1) {
			t.Errorf("with the checkout's link to %s: %d servers, %v", link, len(file.Servers), err)
		}
	}
}

func TestWorktreeKeepsAFileThatItsCheckoutLinksTo(t *testing.T) {
	dir := fstest.Tree(t, `tree/.mcp.json={"mcpServers": {"s": {"command": "c"}}}`, "main/.mcp.json -> ../tree/.mcp.json")
	o, err := Begin(t.Context(), &Settings{Limits: budget.Defaults()})
	fstest.Must(t, err)
	defer o.End()
	if file, err := o.ProjectServers(filepath.Join(dir, "tree"), filepath.Join(dir, "main"), ".mcp.json"); len(file.Servers) != 1 {
		t.Error(err)
	}
}
