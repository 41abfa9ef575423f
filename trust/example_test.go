package trust_test

import (
	"fmt"
	"log"
	"path/filepath"

	"github.com/beneath/beneath/trust"
)

func ExampleStore() {
	store, err := trust.NewStore(trust.Options{})
	if err != nil {
		log.Fatal(err)
	}
	// Show the user the canonical path, and approve that very string.
	dir, _ := filepath.Abs("../example/dotfiles")
	dir, _ = filepath.EvalSymlinks(dir)
	if err := store.Trust(dir); err != nil {
		log.Fatal(err)
	}
	fmt.Println(store.IsTrusted("../example/dotfiles"))
	fmt.Println(store.Revoke(dir))
	// Output:
	// true <nil>
	// true <nil>
}
