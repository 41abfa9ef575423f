//go:build !linux || !(amd64 || arm64)

package sandbox

import (
	"errors"
	"os/exec"
)

var errPlatform = errors.New("that needs Linux on amd64 or arm64")

func landlockVersion() (int, error) { return 0, errPlatform }

func (Policy) start(*exec.Cmd, int) error { return errPlatform }

type processes struct{}

func (*processes) keep(int) {}

func (*processes) release() {}

func (*Box) grant(place, Options) error { return errPlatform }
