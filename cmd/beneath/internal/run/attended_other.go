//go:build !linux

package run

import "syscall"

func attended() *syscall.SysProcAttr { return new(syscall.SysProcAttr) }
