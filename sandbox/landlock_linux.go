//go:build linux && (amd64 || arm64)

package sandbox

import (
	"errors"
	"fmt"
	"math"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// newestVersion lets tests imitate an older kernel.
var newestVersion = math.MaxInt

func landlockVersion() (int, error) {
	ask := func(flag uintptr) (int, unix.Errno) {
		answer, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, flag)
		return int(answer), errno
	}
	version, errno := ask(unix.LANDLOCK_CREATE_RULESET_VERSION)
	switch errno {
	case 0:
	case unix.ENOSYS:
		return 0, errors.New("the kernel has no Landlock, which came with Linux 5.13, or a filter hides it")
	case unix.EOPNOTSUPP:
		return 0, errors.New("the kernel has Landlock switched off; add it to the boot parameter lsm=")
	default:
		return 0, fmt.Errorf("asking for Landlock: %w", errno)
	}
	// Some kernels that say 6 refuse to scope signals. Those that can have this fix.
	const signalsFixed = 1 << 1
	if errata, errno := ask(unix.LANDLOCK_CREATE_RULESET_ERRATA); errno != 0 || errata&signalsFixed == 0 {
		version = min(version, versionScopes-1)
	}
	return min(version, newestVersion), nil
}

// The rights of each kind of grant. None has the right to make or control a device, nor to
// connect to a Unix socket: that leaves a program only the sockets that it made itself.
const (
	listRights  = unix.LANDLOCK_ACCESS_FS_READ_DIR
	readRights  = listRights | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_EXECUTE
	writeRights = readRights | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_REFER |
		unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE | unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG |
		unix.LANDLOCK_ACCESS_FS_MAKE_SYM | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO | unix.LANDLOCK_ACCESS_FS_MAKE_SOCK

	// fileRights are the only ones that the kernel takes for what is no directory.
	fileRights = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
)

// denials returns all that a version can deny. Whatever is named here is refused unless a rule
// grants it, and whatever is not named is left to the filter.
func denials(version int, net bool) (attr unix.LandlockRulesetAttr) {
	since := func(first int, rights uint64) uint64 {
		if version < first {
			return 0
		}
		return rights
	}
	attr.Handled_access_fs = (unix.LANDLOCK_ACCESS_FS_REFER - 1) | // the first version's rights are the bits below
		since(versionRefer, unix.LANDLOCK_ACCESS_FS_REFER) | since(versionTruncate, unix.LANDLOCK_ACCESS_FS_TRUNCATE) |
		since(versionIoctl, unix.LANDLOCK_ACCESS_FS_IOCTL_DEV) | since(versionUnix, unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX)
	attr.Scoped = since(versionScopes, unix.LANDLOCK_SCOPE_SIGNAL|unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET)
	if !net { // the filter allows no new socket, so this is for one that is inherited
		attr.Handled_access_net = since(versionTCP, unix.LANDLOCK_ACCESS_NET_BIND_TCP|unix.LANDLOCK_ACCESS_NET_CONNECT_TCP) |
			since(versionUDP, unix.LANDLOCK_ACCESS_NET_BIND_UDP|unix.LANDLOCK_ACCESS_NET_CONNECT_SEND_UDP)
	}
	return attr
}

// ruleset returns a new ruleset that holds the policy's grants.
func (p Policy) ruleset(attr unix.LandlockRulesetAttr) (*os.File, error) {
	// An older kernel takes the longer struct, as long as the fields that it lacks are zero.
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return nil, os.NewSyscallError("landlock_create_ruleset", errno)
	}
	ruleset := os.NewFile(fd, "ruleset")
	for rights, files := range map[uint64][]*os.File{listRights: p.List, readRights: p.Read, writeRights: p.Write} {
		for _, f := range files {
			if err := addRule(fd, f, rights&attr.Handled_access_fs); err != nil {
				return nil, errors.Join(err, ruleset.Close())
			}
		}
	}
	return ruleset, nil
}

func addRule(ruleset uintptr, f *os.File, rights uint64) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if !info.IsDir() {
		rights &= fileRights
	}
	conn, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var errno unix.Errno
	err = conn.Control(func(fd uintptr) {
		rule := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
		_, _, errno = unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	})
	if errno != 0 {
		return &os.PathError{Op: "grant", Path: f.Name(), Err: errno}
	}
	return err
}
