//go:build linux && (amd64 || arm64)

package sandbox

import (
	"slices"

	"golang.org/x/sys/unix"
)

// A program is seccomp instructions. Each that the functions here return either gives a verdict
// or falls through to its own end, so they can be joined in any way.
type program = []unix.SockFilter

// The offsets of what the kernel tells a filter. Both architectures are little-endian, so that
// of an argument is its low half. Each argument that is tested here is an int, of which the
// kernel too reads no more, or has the tested bit in that half.
const (
	callNumber   = 0
	architecture = 4
)

func argument(i uint32) uint32 { return 16 + 8*i }

var allow = verdict(unix.SECCOMP_RET_ALLOW)

func verdict(v uint32) program { return program{{Code: unix.BPF_RET | unix.BPF_K, K: v}} }

func fail(errno unix.Errno) program { return verdict(unix.SECCOMP_RET_ERRNO | uint32(errno)) }

// when runs body if the field's bits under mask equal one of values.
func when(field, mask uint32, values []uint32, body ...program) program {
	then := slices.Concat(body...)
	p := program{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: field}}
	if mask != whole {
		p = append(p, unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: mask})
	}
	for i, value := range values {
		p = append(p, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jt: uint8(len(values) - i)})
	}
	return slices.Concat(p, program{{Code: unix.BPF_JMP | unix.BPF_JA, K: uint32(len(then))}}, then)
}

const whole = ^uint32(0)

func is(values ...uint32) []uint32 { return values }

func on(calls []uint32, body ...program) program { return when(callNumber, whole, calls, body...) }

// filter refuses what Landlock of this version does not. It names what is refused, so a call
// that a later kernel adds is allowed, and Landlock alone judges it.
func filter(version int, net bool) program {
	const x32 = 0x40000000 // a second numbering of the calls, under amd64's name
	return slices.Concat(
		when(architecture, whole, is(ownArchitecture),
			when(callNumber, x32, is(x32), fail(unix.ENOSYS)),
			// A ring makes calls that no filter sees. The others reach the user's keys, or the whole system.
			on(is(unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_KEYCTL,
				unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_SYSLOG), fail(unix.ENOSYS)),
			// These share memory and messages with other processes, by a number and not a path.
			on(is(unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL,
				unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK), fail(unix.EACCES)),
			// These type into the user's terminal, for the shell to run.
			on(is(unix.SYS_IOCTL), when(argument(1), whole, is(unix.TIOCSTI, unix.TIOCLINUX), fail(unix.EACCES))),
			on(is(unix.SYS_PRLIMIT64), when(argument(0), whole, is(0), allow), fail(unix.EPERM)),
			// In a user namespace of its own it would have capabilities again. Callers of clone3, whose flags a
			// filter cannot read, fall back on clone.
			on(is(unix.SYS_CLONE, unix.SYS_UNSHARE), when(argument(0), unix.CLONE_NEWUSER, is(unix.CLONE_NEWUSER), fail(unix.EPERM))),
			on(is(unix.SYS_CLONE3, unix.SYS_SETNS), fail(unix.ENOSYS)),
			sockets(version, net),
			unseenOpens(version),
			allow,
		),
		verdict(unix.SECCOMP_RET_KILL_PROCESS), // another architecture has other numbers
	)
}

// sockets allows only those kinds that are wanted or that Landlock confines. Even with the network
// on, a Unix socket could reach a session bus or a container's daemon, which would run anything.
func sockets(version int, net bool) program {
	const typeBits = 0xf
	var single, pair program
	if net {
		single = slices.Concat(
			when(argument(0), whole, is(unix.AF_INET, unix.AF_INET6), allow),
			when(argument(0), whole, is(unix.AF_NETLINK), when(argument(2), whole, is(unix.NETLINK_ROUTE), allow)), // to list the interfaces
		)
	}
	// A connected stream can be pointed nowhere else, but a datagram can be sent anywhere.
	pair = when(argument(1), typeBits, is(unix.SOCK_STREAM, unix.SOCK_SEQPACKET), allow)
	if version >= versionUnix {
		single, pair = slices.Concat(single, when(argument(0), whole, is(unix.AF_UNIX), allow)), allow
	}
	return slices.Concat(
		on(is(unix.SYS_SOCKET), single, fail(unix.EACCES)),
		on(is(unix.SYS_SOCKETPAIR), when(argument(0), whole, is(unix.AF_UNIX), pair), fail(unix.EACCES)),
	)
}

// unseenOpens refuses the ways to act on a file that an old Landlock does not see. An open for
// neither reading nor writing needs no right, and yet controls a device. And a file can be emptied
// without opening it for writing.
func unseenOpens(version int) program {
	if version >= versionIoctl {
		return nil
	}
	var truncate program
	refused := is(unix.O_ACCMODE, unix.O_ACCMODE|unix.O_TRUNC)
	if version < versionTruncate {
		truncate, refused = on(is(unix.SYS_TRUNCATE), fail(unix.EACCES)), append(refused, unix.O_RDONLY|unix.O_TRUNC)
	}
	flagsIn := func(i uint32) program {
		return when(argument(i), unix.O_TRUNC|unix.O_ACCMODE, refused, fail(unix.EACCES))
	}
	return slices.Concat(
		truncate,
		on(is(unix.SYS_OPENAT2), fail(unix.ENOSYS)), // its flags lie where a filter cannot read
		on(is(unix.SYS_OPENAT, unix.SYS_OPEN_BY_HANDLE_AT), flagsIn(2)),
		on(plainOpen, flagsIn(1)),
	)
}
