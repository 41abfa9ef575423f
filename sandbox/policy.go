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
// The kernel may forget that last grant unless the folder stays open, as it does in a [Box].
type Policy struct {
	Read  []*os.File // to read, list and execute
	List  []*os.File // to see the names in, at any depth
	Write []*os.File // as Read, and to create, change and remove

	// Net allows IP sockets, to every host. A Unix socket that another program listens on is
	// out of reach either way.
	Net bool

	// Tolerate holds the gaps that the caller accepts. Any other makes Start fail.
	Tolerate []Gap
}

// A Gap is something that newer kernels confine, and the running one cannot.
type Gap string

// GapSignals is the gap before Landlock 6, which came with Linux 6.12.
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
)

// Probe asks the kernel what it can confine. If it can confine nothing, the error matches
// [ErrUnsupported] and says why.
func Probe() (Kernel, error) {
	version, err := landlockVersion()
	if err != nil {
		return Kernel{}, fmt.Errorf("%w: %w", ErrUnsupported, err)
	}
	k := Kernel{Landlock: version}
	if version < versionScopes {
		k.Gaps = append(k.Gaps, GapSignals)
	}
	return k, nil
}

// The versions of Landlock that brought each kind of right.
const (
	versionRefer    = 2
	versionTruncate = 3
	versionTCP      = 4
	versionIoctl    = 5
	versionScopes   = 6
	versionUnix     = 9
	versionUDP      = 10
)

// Start is cmd.Start under the policy. Call cmd.Wait as usual. If the program cannot be
// confined, it is not run.
//
// The program gets cmd.Env and no more, so a nil Env is an empty one. Of this process's
// descriptors it gets only its standard streams and cmd.ExtraFiles. It has no capabilities,
// and cannot gain any. The policy's files may be closed once Start has returned.
func (p Policy) Start(cmd *exec.Cmd) error {
	kernel, err := p.kernel()
	if err == nil {
		err = p.start(cmd, kernel.Landlock)
	}
	return err
}

func (p Policy) kernel() (Kernel, error) {
	kernel, err := Probe()
	for _, gap := range kernel.Gaps {
		if !slices.Contains(p.Tolerate, gap) {
			return kernel, fmt.Errorf("%w: with Landlock %d, a program can still %s", ErrGap, kernel.Landlock, gap.Describe())
		}
	}
	return kernel, err
}
