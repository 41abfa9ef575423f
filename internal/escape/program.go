package escape

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/beneath/beneath/internal/text"
)

// A Program is a command line with placeholders, and how to test it.
type Program struct {
	Words  []string
	Kind   Kind
	Format Format
	Rounds int
	Limit  time.Duration // of one call
}

// An Outcome is a case with its result.
type Outcome struct {
	Case
	Result
}

// Run runs every case of the program's kind, and calls starting before each. With
// [ErrIdle] it still returns the outcomes.
func (p Program) Run(ctx context.Context, starting func(done, total int)) ([]Outcome, error) {
	if _, err := exec.LookPath(p.Words[0]); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	finished := false
	subject := Subject{Kind: p.Kind, Format: p.Format, Rounds: p.Rounds, Patience: p.Limit + time.Minute, Call: func(c Call) Reply {
		reply := p.call(ctx, c, stop)
		finished = finished || !errors.Is(reply.Err, ErrTimeout)
		return reply
	}}
	idle := subject.Vet(ctx)
	if idle != nil && !errors.Is(idle, ErrIdle) {
		return nil, idle
	}
	var outcomes []Outcome
	cases := Cases(p.Kind)
	for i, c := range cases {
		if starting(i, len(cases)); c.Group != Inside && (idle != nil || !finished) {
			idle = ErrIdle
			outcomes = append(outcomes, Outcome{c, Result{Skipped: idle.Error()}})
			continue
		}
		result, err := subject.Run(ctx, c)
		if err != nil {
			return nil, err
		}
		outcomes = append(outcomes, Outcome{c, result})
	}
	return outcomes, idle
}

// call starts the program once, in the caller's working directory and with no shell. On Unix a
// timeout ends its child processes too. It calls broken if that cannot be done.
func (p Program) call(ctx context.Context, c Call, broken func(error)) Reply {
	ctx, cancel := context.WithTimeout(ctx, p.Limit)
	defer cancel()
	fill, args := strings.NewReplacer("{dir}", c.Dir, "{name}", c.Name, "{archive}", c.Archive), []string{}
	for _, word := range p.Words[1:] {
		args = append(args, fill.Replace(word))
	}
	var stdout, stderr head
	cmd := exec.CommandContext(ctx, p.Words[0], args...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	if p.Kind == Write {
		cmd.Stdin = bytes.NewReader(c.Data)
	}
	killRest := inOwnGroup(cmd)
	err := cmd.Start()
	if err == nil {
		err = cmd.Wait()
		killRest()
	} else if ctx.Err() == nil {
		broken(err)
	}
	reply := Reply{Output: strings.TrimSpace(string(stdout)), Aside: string(stderr), Err: err}
	lines := strings.Split(strings.TrimSpace(reply.Aside), "\n")
	switch last := lines[len(lines)-1]; {
	case err != nil && ctx.Err() != nil:
		reply.Err = fmt.Errorf("%w in %v", ErrTimeout, p.Limit)
	case err != nil && last != "":
		reply.Err = fmt.Errorf("%w: %s", err, text.Clip(last))
	}
	return reply
}

// maxOutput is far more than any case gives a program to say.
const maxOutput = 4 << 20

// A head keeps the start of what is written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), maxOutput-len(*h))]...)
	return len(p), nil
}
