//go:build !unix

package git

import (
	"os"
	"syscall"
)

func detached() *syscall.SysProcAttr { return nil }

func stop(p *os.Process) error { return p.Kill() }
