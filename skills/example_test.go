package skills_test

import (
	"context"
	"fmt"
	"log"

	"github.com/beneath/beneath/skills"
)

func ExampleCatalog_ReadFile() {
	ctx := context.Background()
	catalog, err := skills.Discover(ctx, skills.Options{Sources: []skills.Source{{Dir: "../example/skills"}}})
	if err != nil {
		log.Fatal(err)
	}
	defer catalog.Close()
	data, _ := catalog.ReadFile(ctx, "release-notes", "references/style.md")
	fmt.Printf("%.26s\n", data)
	// Output: Put breaking changes first
}
