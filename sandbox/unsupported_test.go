//go:build !linux || !(amd64 || arm64)

package sandbox

import (
	"errors"
	"os/exec"
	"testing"
)

func TestRefuses(t *testing.T) {
	cmd := exec.Command("go", "version")
	_, errNew := New(Options{})
	if err := (Policy{}).Start(cmd); !errors.Is(err, ErrUnsupported) || !errors.Is(errNew, errors.ErrUnsupported) || cmd.Process != nil {
		t.Errorf("%v; %v", err, errNew)
	}
}
