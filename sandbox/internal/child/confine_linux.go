//go:build linux && (amd64 || arm64)

package child

import (
	"syscall"
	"unsafe"
)

// What package syscall lacks. The numbers are the same on both architectures.
const (
	sysCloseRange   = 436
	sysAddRule      = 445
	sysRestrictSelf = 446

	oPath             = 0x200000
	closeRangeCloexec = 1 << 2
	setNoNewPrivs     = 38
	seccompFilter     = 2
	capabilityVersion = 0x20080522

	rulePathBeneath = 1
	rightWrite      = 1 << 1
	rightRead       = 1 << 2
	rightList       = 1 << 3
	rightTruncate   = 1 << 14
)

// init runs on the main thread, and Go keeps it there. That matters: Landlock, the filter and the
// capabilities bind one thread, and the exec then ends all others.
func init() {
	tally, marked := syscall.Getenv(socketVar)
	if !marked {
		return
	}
	socket := len(tally)
	// Whoever starts a setuid program chooses its environment, and must not choose what it runs.
	if socket > 2 && syscall.Getuid() == syscall.Geteuid() && syscall.Getgid() == syscall.Getegid() {
		step, err := become(socket, socket+1)
		errno, _ := err.(syscall.Errno) //nolint:errorlint // a bare errno
		_, _ = syscall.Write(socket, append([]byte{byte(max(errno, 1))}, step...))
	}
	syscall.Exit(125)
}

// become returns only if a step fails. The command is executed after every other step has
// succeeded, and nothing of the command's acts before that.
func become(socket, ruleset int) (step string, err error) {
	r, err := readRequest(socket)
	if err != nil {
		return "read", err
	}
	grantOwn(ruleset, r.Rights)
	capabilities := struct {
		version, pid uint32
		sets         [6]uint32
	}{version: capabilityVersion}
	filter := syscall.SockFprog{Len: uint16(len(r.Filter) / syscall.SizeofSockFilter), Filter: (*syscall.SockFilter)(unsafe.Pointer(&r.Filter[0]))}

	if _, _, errno := syscall.RawSyscall6(syscall.SYS_PRCTL, setNoNewPrivs, 1, 0, 0, 0, 0); errno != 0 {
		return "no_new_privs", errno
	}
	// With capabilities, root reads other processes' memory in spite of Landlock.
	if _, _, errno := syscall.RawSyscall(syscall.SYS_CAPSET, uintptr(unsafe.Pointer(&capabilities)), uintptr(unsafe.Pointer(&capabilities.sets)), 0); errno != 0 {
		return "capset", errno
	}
	// A descriptor that is already open is past Landlock's checks. Those below the socket are the command's own.
	if _, _, errno := syscall.RawSyscall(sysCloseRange, uintptr(socket), uintptr(^uint32(0)), closeRangeCloexec); errno != 0 {
		return "close_range", errno
	}
	if _, _, errno := syscall.RawSyscall(sysRestrictSelf, uintptr(ruleset), 0, 0); errno != 0 {
		return "landlock_restrict_self", errno
	}
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_SECCOMP, seccompFilter, uintptr(unsafe.Pointer(&filter))); errno != 0 {
		return "seccomp", errno
	}
	if _, err := syscall.Write(socket, []byte{ready}); err != nil {
		return "write", err
	}
	return StepExec, syscall.Exec(r.Path, r.Args, r.Env)
}

// grantOwn adds what only this process can name: its /proc/self, and its standard streams, so
// that /dev/stdout opens. A stream gets no right that its descriptor lacks. A failure only
// leaves a grant out, and a pipe needs none.
func grantOwn(ruleset int, known uint64) {
	grant := func(fd int, rights uint64) {
		rule := struct {
			rights uint64
			fd     int32
		}{rights, int32(fd)}
		_, _, _ = syscall.RawSyscall6(sysAddRule, uintptr(ruleset), rulePathBeneath, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	}
	if self, err := syscall.Open("/proc/self", oPath|syscall.O_CLOEXEC, 0); err == nil {
		grant(self, rightRead|rightList)
	}
	for fd := range 3 {
		var info syscall.Stat_t
		flags, _, errno := syscall.RawSyscall(syscall.SYS_FCNTL, uintptr(fd), syscall.F_GETFL, 0)
		if errno != 0 || flags&oPath != 0 || syscall.Fstat(fd, &info) != nil || info.Mode&syscall.S_IFMT == syscall.S_IFDIR {
			continue
		}
		switch flags & syscall.O_ACCMODE {
		case syscall.O_RDONLY:
			grant(fd, rightRead)
		case syscall.O_WRONLY:
			grant(fd, (rightWrite|rightTruncate)&known)
		case syscall.O_RDWR:
			grant(fd, (rightRead|rightWrite|rightTruncate)&known)
		}
	}
}
