//go:build !unix

package escape

import "os/exec"

// inOwnGroup does nothing here, so a time limit ends only the program itself.
func inOwnGroup(*exec.Cmd) (kill func()) { return func() {} }
