//go:build !wasip1

package mcpsdk_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/mcpconfig"
	"github.com/beneath/beneath/mcpconfig/mcpsdk"
)

func TestMain(m *testing.M) { os.Exit(fstest.Main(m)) }

// example/agent has the test of a server that is a process.
func TestConnect(t *testing.T) {
	named := func(r *http.Request) *mcp.Server {
		return mcp.NewServer(&mcp.Implementation{Name: r.URL.Path + " " + r.Header.Get("Key")}, nil)
	}
	mux := http.NewServeMux()
	mux.Handle("/http", mcp.NewStreamableHTTPHandler(named, nil))
	mux.Handle("/sse", mcp.NewSSEHandler(named, nil))
	remote := httptest.NewServer(mux)
	defer remote.Close()
	dir := fstest.Tree(t, "home/", "app/.git/", "app/.mcp.json="+fmt.Sprintf(`{"mcpServers": {
		"http": {"type": "http", "url": "%[1]s/http", "headers": {"Key": "k"}},
		"sse": {"type": "sse", "url": "%[1]s/sse", "headers": {"Key": "k"}},
		"refused": {"type": "http", "url": "%[1]s/http"}}}`, remote.URL))
	opts := mcpconfig.Options{Home: dir + "/home", ManagedConfig: dir + "/managed.toml"}
	config, err := mcpconfig.Review(dir+"/app", opts, func(s mcpconfig.Server) bool { return s.Name != "refused" })
	if err != nil || len(config.Servers) != 3 {
		t.Fatal(config, err)
	}
	for _, server := range config.Servers {
		session, err := mcpsdk.Connect(t.Context(), mcp.NewClient(&mcp.Implementation{Name: "test"}, nil), server)
		if server.Name == "refused" {
			if !errors.Is(err, fs.ErrPermission) {
				t.Errorf("a server that is not approved: %v", err)
			}
			continue
		}
		fstest.Must(t, err)
		if got := session.InitializeResult().ServerInfo.Name; got != "/"+server.Name+" k" {
			t.Errorf("%s reached %q", server.Name, got)
		}
		fstest.Must(t, session.Close())
	}
}
