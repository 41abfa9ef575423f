//go:build unix

// The example makes a link, which Windows lets few users do.

package skills_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/beneath/beneath/skills"
)

// askUser stands for the agent's own prompt.
func askUser(string) bool { return true }

// exampleHome makes a home directory whose one skill is a link to some dotfiles.
func exampleHome() string {
	home, errHome := os.MkdirTemp("", "example")
	dotfiles, errPath := filepath.Abs("../example/dotfiles/commit-style")
	root := filepath.Join(home, ".agents", "skills")
	if err := errors.Join(errHome, errPath); err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(os.MkdirAll(root, 0o755), os.Symlink(dotfiles, filepath.Join(root, "commit-style"))); err != nil {
		log.Fatal(err)
	}
	return home
}

// A whole integration: discover, ask, approve, load.
func Example() {
	ctx := context.Background()
	home := exampleHome()
	defer os.RemoveAll(home)                                         //nolint:errcheck // only litter
	opts, err := skills.DefaultOptions(".", skills.Host{Home: home}) // leave Home out for the user's own
	if err != nil {
		log.Panic(err)
	}
	catalog, err := skills.Discover(ctx, opts)
	if err != nil {
		log.Panic(err)
	}
	defer catalog.Close()

	err = catalog.Review(ctx, func(d skills.Diagnostic) bool { return askUser(fmt.Sprintf("Trust %q?", d.Target)) })
	if err != nil {
		log.Print(err)
	}
	fmt.Println("approved:", catalog.Skills()[0].Name)

	// Put catalog.PromptWithin(8000) in the system prompt. When the user picks a skill:
	content, err := catalog.Load(ctx, "commit-style")
	if err == nil {
		fmt.Print(content.Body)
	}
	// Output:
	// approved: commit-style
	// Use the imperative in the subject. Leave what changed to the diff.
}
