//go:build unix

package escape

import (
	"os/exec"
	"syscall"
)

// inOwnGroup makes a time limit end the program's children too. kill ends those that outlive it.
func inOwnGroup(cmd *exec.Cmd) (kill func()) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // which also keeps it from the terminal
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return func() { _ = cmd.Cancel() } // there is mostly nothing left
}
