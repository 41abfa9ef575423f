//go:build unix

package git

import (
	"os"
	"syscall"
)

func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// stop lets git remove its lock files.
func stop(p *os.Process) error { return p.Signal(syscall.SIGTERM) }
