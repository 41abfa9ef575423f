package fstest

import (
	"cmp"
	"context"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/beneath/beneath/internal/escape"
)

// Race calls step over and over from another goroutine until the test ends or
// stop is called.
func Race(t testing.TB, step func()) (stop func()) {
	stop = escape.StartRace(step)
	t.Cleanup(stop)
	return stop
}

// Swap races to exchange the two paths, and leaves them as they were.
func Swap(t testing.TB, a, b string) (stop func()) {
	stop = escape.Swap(a, b)
	t.Cleanup(stop)
	return stop
}

// Exchange swaps two paths, atomically where the filesystem can.
func Exchange(a, b string) { escape.Exchange(a, b) }

// Soak reports whether the tests run at full length, as under "make soak".
func Soak() bool { return soakFactor() > 0 }

// Rounds returns how many of its n operations a long test should make: a
// fortieth of them, or n times the value of BENEATH_SOAK.
func Rounds(n int) int {
	if Soak() {
		return n * soakFactor()
	}
	return max(n/40, 1)
}

func soakFactor() int {
	value := cmp.Or(os.Getenv("BENEATH_SOAK"), "0")
	factor, err := strconv.Atoi(value)
	if err != nil { // or a quick run would pass for a soak
		panic("BENEATH_SOAK must be a number, not " + strconv.Quote(value))
	}
	return factor
}

// Leaks reports whether read returns true within a generous number of tries.
// It shows that a race is real before a test relies on it.
func Leaks(read func() bool) bool {
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); {
		if read() {
			return true
		}
	}
	return false
}

// Intercept returns a context that calls before whenever it is asked for its Done channel. The gate
// asks ahead of each call of its file system, so a test can count those calls, or change the tree at
// every point of an operation in turn.
func Intercept(ctx context.Context, before func()) context.Context { return intercepted{ctx, before} }

type intercepted struct {
	context.Context
	before func()
}

func (c intercepted) Done() <-chan struct{} {
	c.before()
	return c.Context.Done()
}
