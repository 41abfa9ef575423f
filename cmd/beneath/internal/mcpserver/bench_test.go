package mcpserver

import (
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/skills"
)

// BenchmarkLoadSkill sets one whole call, with the client's work, beside one Refresh of 1,000 skills.
func BenchmarkLoadSkill(b *testing.B) {
	dir := fstest.Tree(b)
	for i := range 1000 {
		fstest.Build(b, dir, fstest.Skill(fmt.Sprint("s", i)))
	}
	time.Sleep(2 * time.Second) // a file that was just written is always read again
	catalog, err := skills.Discover(b.Context(), skills.Options{Sources: []skills.Source{{Dir: dir}}})
	fstest.Must(b, err)
	near, far := net.Pipe()
	served := make(chan error)
	go func() { served <- Serve(b.Context(), Config{Catalog: catalog}, far, far) }()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(b.Context(), &mcp.IOTransport{Reader: near, Writer: near}, nil)
	fstest.Must(b, err)

	b.Run("Refresh", func(b *testing.B) {
		for b.Loop() {
			_, err := catalog.Refresh(b.Context())
			fstest.Must(b, err)
		}
	})
	b.Run("load_skill", func(b *testing.B) {
		for b.Loop() {
			if result, err := session.CallTool(b.Context(), &mcp.CallToolParams{Name: loadSkill, Arguments: loadInput{"s1"}}); err != nil || result.IsError {
				b.Fatal(result, err)
			}
		}
	})
	fstest.Must(b, session.Close())
	fstest.Must(b, <-served)
}
