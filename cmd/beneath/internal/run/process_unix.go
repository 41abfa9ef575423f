//go:build unix

package run

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

var (
	interrupts = []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM}
	brokenPipe = []os.Signal{unix.SIGPIPE}
	forwarded  = append([]os.Signal{unix.SIGUSR1, unix.SIGUSR2}, interrupts...)
)

// fromTerminal reports whether a signal has most likely come from a key. The terminal has then
// sent it to the program too, and a second one would cut short its own cleaning up.
func fromTerminal(s os.Signal) bool {
	own, _ := unix.Getpgid(0)
	for fd := range 3 {
		if front, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP); err == nil && front == own {
			return s == unix.SIGINT || s == unix.SIGQUIT
		}
	}
	return false
}

func detached() *syscall.SysProcAttr {
	attr := attended()
	attr.Setsid = true
	return attr
}

func killGroup(p *os.Process) error { return unix.Kill(-p.Pid, unix.SIGKILL) }

func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
