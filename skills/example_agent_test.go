//go:build unix

// The example holds a link, which Git for Windows checks out as text.

package skills_test

import (
	"context"
	"fmt"
	"log"

	"github.com/beneath/beneath/skills"
)

// askUser stands for the agent's own prompt.
func askUser(string) bool { return true }

// A whole integration: discover, ask, approve, load.
func Example() {
	ctx := context.Background()
	opts, err := skills.DefaultOptions(".", skills.Host{})
	if err != nil {
		log.Fatal(err)
	}
	opts.Sources = []skills.Source{{Dir: "../example/skills"}} // leave out to use the default roots
	catalog, err := skills.Discover(ctx, opts)
	if err != nil {
		log.Fatal(err)
	}
	defer catalog.Close()

	for _, d := range catalog.Diagnostics() {
		if d.Code == skills.CodeNeedsApproval && askUser(fmt.Sprintf("Trust %q?", d.Target)) {
			if err := opts.Store.Trust(d.Target); err != nil {
				log.Print(err)
			}
		}
	}
	changes, _ := catalog.Refresh(ctx) // fails only once cancelled or closed
	fmt.Println("approved:", changes.Added)

	// Put catalog.Prompt() in the system prompt. When the model picks a skill:
	content, err := catalog.Load(ctx, "commit-style")
	if err == nil {
		fmt.Print(content.Body)
	}
	// Output:
	// approved: [commit-style]
	// Use the imperative in the subject. Leave what changed to the diff.
}
