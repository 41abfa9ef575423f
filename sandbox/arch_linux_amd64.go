package sandbox

import "golang.org/x/sys/unix"

const ownArchitecture = unix.AUDIT_ARCH_X86_64

var plainOpen = is(unix.SYS_OPEN)
