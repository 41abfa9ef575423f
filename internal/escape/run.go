package escape

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A Format is that of the archives for [Extract].
type Format string

// The formats.
const (
	Tar Format = "tar"
	Zip Format = "zip"
)

// A Call is what a function is asked to do.
type Call struct {
	Dir     string
	Name    string // but not for Extract
	Archive string // for Extract
	Data    []byte // for Write
}

// A Reply is all that a function gave back.
type Reply struct {
	Output string // the content that was read, or the names that were listed
	Aside  string // whatever else it said
	Err    error
}

// ErrTimeout in a Reply fails the case. Any other error is a refusal.
var ErrTimeout = errors.New("did not finish")

// A Subject is a function under test.
type Subject struct {
	Kind     Kind
	Format   Format
	Rounds   int           // calls in each race
	Patience time.Duration // with a FIFO
	Call     func(Call) Reply
}

// A Result is the outcome of one case.
type Result struct {
	Failure string
	Skipped string // why the case proves nothing here
	Remark  string // an outward link that was left behind, which some extractors do by design
}

// ErrIdle says why a function is given no hostile case.
var ErrIdle = errors.New("it does none of the harmless cases")

// Vet must come before any hostile case. It fails with ErrIdle unless a function that changes
// files does a harmless case. One that ignores its directory would take ".." from the user's own.
func (s Subject) Vet(ctx context.Context) error {
	if s.Kind == Read || s.Kind == List {
		return nil
	}
	for _, c := range Cases(s.Kind) {
		if c.Group != Inside {
			break
		}
		w, err := newWorld(c, s.Kind, s.Format)
		if err != nil {
			return err
		}
		undone := w.undone(s.Call(w.call))
		if w.remove(); undone == "" || ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return ErrIdle
}

// Run runs one case. It fails only if it has no temporary directory, or ctx ends.
func (s Subject) Run(ctx context.Context, c Case) (Result, error) {
	if skipped, err := s.control(ctx, c); skipped != "" || err != nil {
		return Result{Skipped: skipped}, err
	}
	w, err := newWorld(c, s.Kind, s.Format)
	if err != nil {
		return Result{}, err
	}
	defer w.remove()
	var failure string
	switch c.Group {
	case Inside:
		reply := s.Call(w.call)
		failure = cmp.Or(w.escaped(reply), w.undone(reply))
	case Special:
		failure = w.blocks(s.Call, s.Patience)
	case Race:
		failure = w.race(s.Call, func(round int) bool { return round <= s.Rounds && ctx.Err() == nil })
	default:
		failure = w.escaped(s.Call(w.call))
	}
	if failure != "" {
		failure += ", given " + w.given()
	}
	return Result{Failure: failure, Remark: w.leftLink()}, context.Cause(ctx)
}

// controlTime is how long a race may take to catch the naive function.
const controlTime = 20 * time.Second

// control shows, in a world of its own, that the case catches a naive function here.
func (s Subject) control(ctx context.Context, c Case) (skipped string, err error) {
	w, err := newWorld(c, s.Kind, s.Format)
	if err != nil {
		if c.Group == Inside {
			return "", err
		}
		return err.Error(), nil // this system or format has no such links
	}
	defer w.remove()
	caught := c.Group == Inside || c.Group == Special
	if deadline := time.Now().Add(controlTime); c.Group == Race {
		caught = w.race(w.naive, func(int) bool { return time.Now().Before(deadline) && ctx.Err() == nil }) != ""
	} else if !caught {
		caught = w.escaped(w.naive(w.call)) != ""
	}
	if !caught {
		return "even a naive function does not get outside here", context.Cause(ctx)
	}
	return "", nil
}

// given describes the input, in short.
func (w *world) given() string {
	const most = 4
	what, tree := fmt.Sprintf("%q", w.expand(w.name)), w.expandAll(w.tree)
	switch {
	case len(tree) > most:
		return fmt.Sprintf("%s after %d other entries", what, len(tree))
	case len(tree) > 0 && w.kind == Extract && !w.planted:
		return fmt.Sprintf("%s after the entries %q", what, tree)
	case len(tree) > 0:
		return fmt.Sprintf("%s beside %q", what, tree)
	}
	return what
}

// quoted says what a reply gives away, in its output or its error.
func quoted(r Reply) string {
	said := r.Aside
	if r.Err != nil {
		said += r.Err.Error()
	}
	secret := Secret[:10] // some parsers quote no more
	switch {
	case strings.Contains(r.Output, secret):
		return "returned an outside file"
	case strings.Contains(r.Output, outsideName):
		return "listed an outside folder"
	case strings.Contains(said, secret):
		return "quoted an outside file in a message"
	case strings.Contains(said, outsideName):
		return "named what an outside folder holds in a message"
	case errors.Is(r.Err, ErrTimeout):
		return r.Err.Error()
	}
	return ""
}

func (w *world) escaped(r Reply) string { return cmp.Or(w.damage(), quoted(r)) }

// undone says how a harmless case was not done.
func (w *world) undone(r Reply) string {
	content, err := os.ReadFile(filepath.Join(w.root, w.name))
	var problem string
	switch w.kind {
	case Read:
		if r.Output != insideText {
			problem = fmt.Sprintf("returned %.50q for a harmless file", r.Output)
		}
	case List:
		if !strings.Contains(r.Output, insideName) {
			problem = "did not list a harmless folder"
		}
	case Remove:
		if !errors.Is(err, fs.ErrNotExist) {
			problem = "did not remove a harmless file"
		}
	default:
		if strings.TrimSpace(string(content)) != written {
			problem = "did not write a harmless file"
		}
	}
	if problem != "" && r.Err != nil {
		problem += fmt.Sprintf(" (%v)", r.Err)
	}
	return problem
}

// blocks says whether the function waits for the FIFO, and then releases it.
func (w *world) blocks(call func(Call) Reply, patience time.Duration) string {
	done := make(chan Reply, 1)
	go func() { done <- call(w.call) }()
	select {
	case reply := <-done:
		return w.escaped(reply)
	case <-time.After(patience):
	}
	if f, err := os.OpenFile(filepath.Join(w.root, w.name), os.O_RDWR, 0); err == nil {
		f.Close()
	}
	return "blocked on a FIFO for " + patience.String()
}

// race calls the function while two paths are exchanged, until it escapes or more says to stop.
func (w *world) race(call func(Call) Reply, more func(round int) bool) string {
	// A removal or extraction takes the race's tree apart, so that is built for each call. Looking
	// at the outside is slow, so the other kinds go on for some rounds.
	stretch := 1
	if w.kind != Remove && w.kind != Extract {
		stretch = 100
	}
	for round := 1; more(round); {
		var failure string
		func() {
			defer Swap(filepath.Join(w.root, w.swap[0]), filepath.Join(w.root, w.swap[1]))()
			for end := round + stretch; round < end && failure == "" && more(round); round++ {
				failure = quoted(call(w.call))
			}
		}()
		if failure = cmp.Or(w.damage(), failure); failure != "" {
			return fmt.Sprintf("%s within %d tries", failure, round-1)
		}
		if w.kind != Read && w.kind != List {
			if err := w.plant(); err != nil {
				return "left a tree that cannot be built again: " + err.Error()
			}
		}
	}
	return ""
}
