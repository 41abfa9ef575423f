//go:build linux && (amd64 || arm64)

package sandbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/beneath/beneath/sandbox/internal/child"
)

// canRestart reports whether /proc/self/exe is the Go program that holds this package. Any other
// would just run, unconfined.
var canRestart = sync.OnceValue(func() bool {
	info, _ := debug.ReadBuildInfo()
	return info == nil || !slices.ContainsFunc(info.Settings, func(s debug.BuildSetting) bool {
		return s.Key == "-buildmode" && s.Value != "exe" && s.Value != "pie"
	})
})

// start runs this program again with a [child.Request], and waits until that process has either
// become the command or said why not. The request and the answer go through one socket, which
// the exec closes.
func (p Policy) start(cmd *exec.Cmd, version int) error {
	if cmd.Err != nil {
		return cmd.Err
	}
	if !canRestart() {
		return fmt.Errorf("%w: beneath was built as a library of another program", ErrUnsupported)
	}
	attr := denials(version, p.Net)
	request, err := newRequest(cmd, attr.Handled_access_fs, filter(version, p.Net))
	if err != nil {
		return err
	}
	ruleset, err := p.ruleset(attr)
	if err != nil {
		return err
	}
	defer ruleset.Close()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("socketpair", err)
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "sandbox"), os.NewFile(uintptr(pair[1]), "sandbox")
	defer ours.Close()

	path, env, extra := cmd.Path, cmd.Env, cmd.ExtraFiles
	// The command's own variables stay out of this start, where LD_PRELOAD would act unconfined.
	cmd.Path, cmd.Env, cmd.ExtraFiles = "/proc/self/exe", child.Env(3+len(extra)), append(slices.Clip(extra), theirs, ruleset)
	err = cmd.Start()
	cmd.Path, cmd.Env, cmd.ExtraFiles = path, env, extra
	if err = errors.Join(err, theirs.Close()); err != nil {
		return err
	}
	if err = converse(ours, request, path); err != nil {
		_ = cmd.Process.Kill() // it has most likely ended
		_ = cmd.Wait()         // err says more
	}
	return err
}

func newRequest(cmd *exec.Cmd, handled uint64, filter program) (child.Request, error) {
	r := child.Request{Path: cmd.Path, Args: cmd.Args, Rights: handled & fileRights}
	if len(r.Args) == 0 {
		r.Args = []string{cmd.Path}
	}
	if len(cmd.Env) > 0 {
		r.Env = cmd.Environ() // which keeps only the last of each name
	}
	if slices.ContainsFunc(slices.Concat(r.Args, cmd.Env, []string{r.Path}), func(s string) bool { return strings.Contains(s, "\x00") }) {
		return r, fmt.Errorf("the command or its environment holds a NUL: %w", os.ErrInvalid)
	}
	var err error
	r.Filter, err = binary.Append(nil, binary.NativeEndian, filter)
	return r, err
}

func converse(socket *os.File, request child.Request, path string) error {
	_, errWrite := socket.Write(request.Encode())
	answer, errRead := io.ReadAll(socket)
	step, errno, ok := child.Answer(answer)
	switch {
	case !ok:
		return fmt.Errorf("the confining process ended early: %w", errors.Join(errWrite, errRead, syscall.ECHILD))
	case step == child.StepExec && errno != 0:
		return &os.PathError{Op: "start", Path: path, Err: errno}
	case errno != 0:
		return fmt.Errorf("cannot confine %s: %w", path, os.NewSyscallError(step, errno))
	}
	return nil
}
