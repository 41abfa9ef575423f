//go:build !unix

package run

import (
	"os"
	"syscall"
)

var (
	interrupts = []os.Signal{os.Interrupt}
	brokenPipe []os.Signal
	forwarded  = interrupts
)

// fromTerminal is true because a console sends Ctrl-C to each of its processes.
func fromTerminal(os.Signal) bool { return true }

func detached() *syscall.SysProcAttr { return attended() }

func killGroup(p *os.Process) error { return p.Kill() }

func exitCode(state *os.ProcessState) int { return state.ExitCode() }
