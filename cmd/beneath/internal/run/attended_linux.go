package run

import "syscall"

// attended makes the program end if beneath is killed.
func attended() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
