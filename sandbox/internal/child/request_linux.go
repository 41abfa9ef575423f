//go:build linux && (amd64 || arm64)

package child

import "syscall"

// A Request is what to run, and all of its confinement that is not in the ruleset.
type Request struct {
	Path      string
	Args, Env []string
	Filter    []byte // seccomp instructions
	Rights    uint64 // those of Landlock's rights on a file that the kernel knows
}

// socketVar marks the new process. Its value is as long as the number of the socket that brings
// the request. The ruleset's descriptor is the next.
const socketVar = "BENEATH_SANDBOX_SOCKET"

// Env returns the whole environment of the new process.
func Env(socket int) []string {
	tally := make([]byte, socket)
	for i := range tally {
		tally[i] = '|'
	}
	return []string{socketVar + "=" + string(tally), "GOMAXPROCS=1"}
}

// Encode returns the request after its length. Each string also follows its length, and each list its count.
func (r Request) Encode() []byte {
	body := appendNumber(nil, r.Rights)
	for _, list := range [][]string{{r.Path, string(r.Filter)}, r.Args, r.Env} {
		body = appendNumber(body, uint64(len(list)))
		for _, s := range list {
			body = append(appendNumber(body, uint64(len(s))), s...)
		}
	}
	return append(appendNumber(nil, uint64(len(body))), body...)
}

const numberSize = 8

func appendNumber(b []byte, n uint64) []byte {
	for i := range numberSize {
		b = append(b, byte(n>>(8*i)))
	}
	return b
}

// A decoder reads what Encode wrote. On anything else it panics, which ends the process.
type decoder []byte

func (d *decoder) take(n uint64) (taken []byte) {
	taken, *d = (*d)[:n], (*d)[n:]
	return taken
}

func (d *decoder) number() (n uint64) {
	for i, b := range d.take(numberSize) {
		n |= uint64(b) << (8 * i)
	}
	return n
}

func (d *decoder) list() (list []string) {
	for range d.number() {
		list = append(list, string(d.take(d.number())))
	}
	return list
}

func readRequest(socket int) (r Request, err error) {
	d, err := readFull(socket, numberSize)
	if err == nil {
		d, err = readFull(socket, d.number())
	}
	if err != nil {
		return r, err
	}
	r.Rights = d.number()
	head := d.list()
	r.Path, r.Filter, r.Args, r.Env = head[0], []byte(head[1]), d.list(), d.list()
	return r, nil
}

func readFull(fd int, size uint64) (decoder, error) {
	data := make([]byte, size)
	for rest := data; len(rest) > 0; {
		switch n, err := syscall.Read(fd, rest); {
		case err == syscall.EINTR: //nolint:errorlint // a bare errno
		case err != nil:
			return nil, err
		case n == 0:
			return nil, syscall.EPIPE
		default:
			rest = rest[n:]
		}
	}
	return data, nil
}

// StepExec is the last step, at which the process is confined.
const StepExec = "execve"

// ready is sent just before that step, so that a process which was killed earlier does not pass
// for one that has started. A failure follows as its errno and the name of its step.
const ready = 0

// Answer reads all that the process sent before its socket closed. errno is 0 if the command runs.
func Answer(sent []byte) (step string, errno syscall.Errno, ok bool) {
	if len(sent) > 0 && sent[0] == ready {
		if sent = sent[1:]; len(sent) == 0 {
			return StepExec, 0, true
		}
	}
	if len(sent) == 0 {
		return "", 0, false
	}
	return string(sent[1:]), syscall.Errno(sent[0]), true
}
