package scan

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/beneath/beneath/internal/budget"
	"github.com/beneath/beneath/internal/fstest"
)

func TestWorktreeReadsOnlyWhatItsCheckoutOffers(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a link there may end in a slash and still lead to a file")
	}
	for link, want := range map[string]int{"other.json": 1, "other.json/": 0, "gone.json": 0, ".env": 0} {
		dir := fstest.Tree(t, `main/other.json={"mcpServers": {"s": {"command": "`+fstest.Secret+`"}}}`, "main/.env -> other.json", "main/.git/", "tree/.git/",
			"main/.mcp.json -> "+link, "tree/.mcp.json -> ../main/other.json")
		file, err := begin(t).ProjectServers(filepath.Join(dir, "tree"), filepath.Join(dir, "main"), ".mcp.json")
		if len(file.Servers) != want || (err == nil) != (want == 1) {
			t.Errorf("with the checkout's link to %s: %d servers, %v", link, len(file.Servers), err)
		}
	}
}

func TestWorktreeKeepsAFileThatItsCheckoutLinksTo(t *testing.T) {
	dir := fstest.Tree(t, `tree/.mcp.json={"mcpServers": {"s": {"command": "c"}}}`, "main/.mcp.json -> ../tree/.mcp.json")
	if file, err := begin(t).ProjectServers(filepath.Join(dir, "tree"), filepath.Join(dir, "main"), ".mcp.json"); len(file.Servers) != 1 {
		t.Error(err)
	}
}

func TestServers(t *testing.T) {
	dir := fstest.Tree(t, `good={"s": {"command": "x"}}`, "broken={", `other={"key": 1}`, "empty={}",
		"to-broken -> broken", "to-other -> other", "to-empty -> empty", ".git/")
	const allowance = 64 << 20
	for _, c := range []struct {
		name  string
		spent int
		want  string // the start of the error
	}{
		{"to-broken", 0, "invalid JSON"}, {"to-other", 0, errNoServer.Error()}, {"to-empty", 0, ""},
		{"good", allowance, budget.New(budget.Defaults()).Spend(budget.Settings, 2*allowance).Error()}, {"broken", allowance, ""},
	} {
		o := begin(t)
		root := o.Fence(dir)
		fstest.Must(t, o.Spend(budget.Settings, c.spent))
		route, err := o.Follow(root, root.Route, c.name)
		fstest.Must(t, err)
		it, err := o.SettingsFile(root, route)
		fstest.Must(t, err)
		file, err := o.Servers(it)
		if len(file.Servers) > 0 || (err == nil) != (c.want == "") || err != nil && !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%s: got %+v, %v; want %q", c.name, file, err, c.want)
		}
	}
}
