// Package git runs the user's own git, so that no hook acts and no variable picks another repository.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/securefs"
)

// A Runner runs git in one folder.
type Runner struct {
	Dir     string
	Options []string // that come before the subcommand
	Env     []string // further variables

	// Start takes the place of cmd.Start, to confine git. It decides on the environment too.
	Start func(*exec.Cmd) error
	// Warn gets what a git that succeeds has said on standard error, if anything.
	Warn func(string)
	// Attended leaves git on the terminal, where it may ask for a password. Otherwise no key stops it.
	Attended bool
}

// quiet keeps git from starting programs of a repository's, and from work in the background.
var quiet = []string{
	"--no-replace-objects", "--no-pager", "-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false",
	"-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "submodule.recurse=false",
}

// passed are the only variables of Git's that reach it. They say how the user has set it up. Others
// choose a repository or an index, as when beneath is started from a hook.
var passed = []string{
	"GIT_EXEC_PATH", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_CONFIG_COUNT", "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_",
	"GIT_SSH", "GIT_ASKPASS", "GIT_TERMINAL_PROMPT", "GIT_SSL_", "GIT_PROXY_", "GIT_HTTP_",
}

func environment() []string {
	return slices.DeleteFunc(os.Environ(), func(pair string) bool {
		isPassed := slices.ContainsFunc(passed, func(start string) bool { return strings.HasPrefix(pair, start) })
		return strings.HasPrefix(pair, "GIT_") && !isPassed
	})
}

// An Error is a git that has failed.
type Error struct {
	Subcommand string
	Code       int
	Says       string // the end of its standard error
}

func (e *Error) Error() string {
	return fmt.Sprintf("git %s: %s", e.Subcommand, cmp.Or(e.Says, fmt.Sprint("it exited with ", e.Code)))
}

// MaxOutput bounds what [Runner.Output] returns.
const MaxOutput = 64 << 20

// Pipe runs git between two streams, either of which may be nil.
func (r Runner) Pipe(ctx context.Context, in io.Reader, out io.Writer, args ...string) error {
	cmd := exec.CommandContext(ctx, "git", slices.Concat(quiet, r.Options, args)...)
	var says tail
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = r.Dir, append(environment(), r.Env...), in, &says
	written := &watched{Writer: out}
	if out != nil {
		cmd.Stdout = written
	}
	cmd.Cancel, cmd.WaitDelay = func() error { return stop(cmd.Process) }, 10*time.Second
	if !r.Attended {
		cmd.SysProcAttr = detached()
	}
	start := r.Start
	if start == nil {
		start = (*exec.Cmd).Start
	}
	if err := start(cmd); err != nil {
		return fmt.Errorf("cannot run git: %w", err)
	}
	err := cmd.Wait()
	exit, hasExited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		if r.Warn != nil && says.String() != "" {
			r.Warn(says.String())
		}
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("git %s: %w", args[0], context.Cause(ctx))
	case written.err != nil || !hasExited:
		return fmt.Errorf("git %s: %w", args[0], cmp.Or(written.err, err))
	}
	return &Error{args[0], exit.ExitCode(), says.String()}
}

// Output returns what git prints for an input, less one last line ending.
func (r Runner) Output(ctx context.Context, input string, args ...string) (string, error) {
	var out bytes.Buffer
	err := r.Pipe(ctx, strings.NewReader(input), Limit(&out, MaxOutput), args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// Run is Output with no input.
func (r Runner) Run(ctx context.Context, args ...string) (string, error) {
	return r.Output(ctx, "", args...)
}

// Do runs git for its effect.
func (r Runner) Do(ctx context.Context, args ...string) error { return r.Pipe(ctx, nil, nil, args...) }

// Is runs a git that answers by its exit code.
func (r Runner) Is(ctx context.Context, args ...string) (bool, error) {
	err := r.Do(ctx, args...)
	if SaysNo(err) {
		return false, nil
	}
	return err == nil, err
}

// SaysNo reports whether git has exited with 1, by which many subcommands mean "no" or "none".
func SaysNo(err error) bool {
	failed, ok := errors.AsType[*Error](err)
	return ok && failed.Code == 1
}

// Fields splits the output of -z.
func Fields(out string) []string {
	return slices.DeleteFunc(strings.Split(out, "\x00"), func(field string) bool { return field == "" })
}

// Lines splits other output.
func Lines(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == '\n' })
}

// IsID reports whether s is the whole name of an object, and so can pass for no option or expression.
func IsID(s string) bool {
	const sha1, sha256 = 40, 64
	return (len(s) == sha1 || len(s) == sha256) && strings.Trim(s, "0123456789abcdef") == ""
}

// Limit returns a writer that fails past a size.
func Limit(w io.Writer, size int64) io.Writer { return &limited{w, size, size} }

type limited struct {
	io.Writer
	size, room int64
}

func (l *limited) Write(p []byte) (int, error) {
	if l.room -= int64(len(p)); l.room < 0 {
		return 0, fmt.Errorf("its output is %w: the limit is %d MiB", securefs.ErrTooLarge, l.size>>20)
	}
	return l.Writer.Write(p)
}

// watched keeps a writer's error, which git would only report as a broken pipe.
type watched struct {
	io.Writer
	err error
}

func (w *watched) Write(p []byte) (n int, _ error) {
	n, w.err = w.Writer.Write(p)
	return n, w.err
}

// tail keeps the end of what is written.
type tail struct{ kept []byte }

const maxSaid = 600

func (t *tail) Write(p []byte) (int, error) {
	t.kept = append(t.kept, p...)
	t.kept = t.kept[max(0, len(t.kept)-2*maxSaid):]
	return len(p), nil
}

func (t *tail) String() string {
	lines := slices.DeleteFunc(Lines(string(t.kept)), func(line string) bool { return strings.HasPrefix(line, "hint:") })
	return text.Shorten(strings.Join(strings.Fields(strings.Join(lines, " ")), " "), maxSaid)
}
