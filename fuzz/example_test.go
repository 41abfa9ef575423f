package fuzz_test

import (
	"testing"

	"github.com/beneath/beneath/fuzz"
	"github.com/beneath/beneath/securefs"
)

// save is the function under test. It must write only beneath dir.
func save(dir, name string, data []byte) error {
	root, err := securefs.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.WriteFile(name, data, 0o644)
}

// The suite needs a *testing.T, so the manual's example is a test.
func TestSave(t *testing.T) {
	fuzz.TestWrite(t, save, fuzz.Rounds(1000))
}
