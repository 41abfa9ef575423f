package mcpconfig_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/beneath/beneath/mcpconfig"
)

func Example() {
	project, _ := os.MkdirTemp("", "project")
	defer os.RemoveAll(project) //nolint:errcheck // only litter
	err := os.WriteFile(filepath.Join(project, ".mcp.json"), []byte(`{"mcpServers": {"docs": {"url": "https://docs.example/mcp"}}}`), 0o644)
	if err != nil {
		log.Panic(err)
	}

	opts := mcpconfig.Options{ManagedConfig: filepath.Join(project, "none")} // leave empty for the real one
	config, err := mcpconfig.Load(project, opts)
	if err != nil {
		log.Print(err) // config allows nothing
	}
	for _, s := range config.Servers {
		fmt.Printf("%s: %s (%s)\n", s.Name, s.Decision, s.Reason)
		if s.Decision == mcpconfig.Ask {
			// Show s.Definition. To remember a yes, call mcpconfig.Approve(opts, s).
			opts.AllowOnce = append(opts.AllowOnce, s.Approval)
		}
	}

	config, _ = mcpconfig.Load(project, opts)
	servers, _ := config.Expand()
	for _, s := range servers {
		fmt.Printf("start %s\n", s.Definition)
	}
	// Output:
	// docs: ask (not approved for this project)
	// start {"url":"https://docs.example/mcp"}
}

func ExampleFingerprint() {
	fmt.Println(mcpconfig.Fingerprint([]byte(`{ "url": "https://atlas.example/mcp" }`)))
	// Output: sha256:fb53f0922c19ef9d98c56e50edcf7633d656c499bba5740879b296db80dce1a1 <nil>
}
