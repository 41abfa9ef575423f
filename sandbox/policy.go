package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
)

// A Policy is all that a program may reach. The zero value allows nothing, not even the
// program's own file.
//
// Each file is open, if only with O_PATH. A grant holds for that very file, and for a
// directory also for all that lies beneath it, whatever is renamed later. A link grants
// nothing: what it leads to needs a grant of its own. Grants only add up, so no part of a
// directory can be taken out again.
//
// Every program may also open its standard streams again by name, and read its own /proc/self.
// With namespaces it has a private /proc, /tmp, /dev/shm, terminals and loopback, and of the
// links outside the grants it sees only the system's, and those in the command's arguments and the
// names that the files were opened by.
type Policy struct {
	Read  []*os.File // to read, list and execute
	List  []*os.File // to see the names in, at any depth
	Write []*os.File // as Read, and to create, change and remove

	// Net allows IP sockets, to every host. A Unix socket that another program listens on is
	// out of reach either way.
	Net bool

	// Hosts are what the program may reach without Net, through a proxy that this process runs. Each
	// is a name, "*." and a name, or an address, with ":PORT" or else for the ports 443 and 80. A name
	// may lead only to a public address, or to one that is named too. This needs namespaces.
	//
	// The proxy goes through the user's own, if HTTPS_PROXY or HTTP_PROXY names one.
	Hosts []string
	// Publish holds ports of this machine's loopback that are to lead to the program's. This needs namespaces.
	Publish []int

	// NeedNamespaces makes Start fail where it would otherwise do without them.
	NeedNamespaces bool
	// Tolerate holds the gaps that the caller accepts. Any other makes Start fail.
	Tolerate []Gap

	usual   func(*exposure) error // adds a box's grants
	refused func(hostAndPort string)
}

// A Gap is something that newer kernels confine, and the running one cannot.
type Gap string

// GapSignals is the gap without namespaces before Landlock 6, which came with Linux 6.12.
const GapSignals Gap = "signals"

// Describe says what the gap lets a program do.
func (g Gap) Describe() string {
	if g == GapSignals {
		return "stop or kill your other processes"
	}
	return string(g)
}

// A Kernel is what the running system can confine.
type Kernel struct {
	Landlock int // the version that is in use
	Gaps     []Gap
}

var (
	// ErrUnsupported reports a system that cannot confine. It matches [errors.ErrUnsupported].
	ErrUnsupported = fmt.Errorf("%w: this system cannot confine a program", errors.ErrUnsupported)
	// ErrGap reports a [Gap] that the caller does not tolerate.
	ErrGap = errors.New("this kernel leaves a gap")
	// ErrNoNamespaces reports a system that blocks user namespaces, where they are needed.
	ErrNoNamespaces = errors.New("user namespaces are needed, and cannot be used here")
)

// Probe asks the kernel what it can confine. If it can confine nothing, the error matches
// [ErrUnsupported] and says why.
func Probe() (Kernel, error) {
	version, err := supportedVersion()
	if err != nil {
		return Kernel{}, err
	}
	k := Kernel{Landlock: version}
	if version < versionScopes && tryNamespaces(version) != nil {
		k.Gaps = append(k.Gaps, GapSignals)
	}
	return k, nil
}

// ProbeNamespaces returns nil if a program would get namespaces. Otherwise the error names the step
// that fails, and the likely remedy. It starts a process to find out.
func ProbeNamespaces() error {
	version, err := supportedVersion()
	if err != nil {
		return err
	}
	return tryNamespaces(version)
}

// supportedVersion returns Landlock's, or an error that matches [ErrUnsupported].
func supportedVersion() (int, error) {
	version, err := landlockVersion()
	if err != nil {
		return 0, fmt.Errorf("%w: %w", ErrUnsupported, err)
	}
	return version, nil
}

// The versions of Landlock that brought each kind of right.
const (
	versionRefer    = 2
	versionTruncate = 3
	versionIoctl    = 5
	versionScopes   = 6
	versionUnix     = 9
)

// Start is cmd.Start under the policy. Call cmd.Wait as usual. If the program cannot be
// confined, it is not run.
//
// The program gets cmd.Env and no more, so a nil Env is an empty one. Of this process's
// descriptors it gets only its standard streams and cmd.ExtraFiles. A stream that is a file comes
// as a pipe. One of ExtraFiles comes as it is, so the program may be able to change its mode. A
// folder is refused as either. The program has no capabilities, and cannot gain any. The policy's
// files may be closed once Start has returned.
//
// cmd.Process stands in for the program: it passes signals on, and ends as the program does. All
// that the program has started ends with it, and also if cmd.Process or this process is killed.
// The signals are HUP, INT, QUIT, TERM, USR1 and USR2. Ctrl-C, Ctrl-Z and fg work as they do unconfined.
// A program whose streams are not the user's terminal cannot open that terminal.
func (p Policy) Start(cmd *exec.Cmd) error {
	version, err := supportedVersion()
	if err != nil {
		return err
	}
	if p.closesGaps(version) {
		return p.start(cmd, version)
	}
	p.NeedNamespaces = true
	return asGap(p.start(cmd, version), version)
}

// closesGaps reports whether the policy is met even without namespaces.
func (p Policy) closesGaps(version int) bool {
	return version >= versionScopes || slices.Contains(p.Tolerate, GapSignals)
}

func asGap(err error, version int) error {
	if errors.Is(err, ErrNoNamespaces) {
		return fmt.Errorf("%w: with Landlock %d, a program can still %s (%w)", ErrGap, version, GapSignals.Describe(), err)
	}
	return err
}

// check fails if no program could be started.
func (p Policy) check() error {
	version, err := supportedVersion()
	if err != nil || p.closesGaps(version) {
		return err
	}
	return asGap(tryNamespaces(version), version)
}
