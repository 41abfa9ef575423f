package fstest

import (
	"os"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Race calls step over and over from another goroutine until the test ends or
// stop is called.
func Race(t testing.TB, step func()) (stop func()) {
	var done atomic.Bool
	var wg sync.WaitGroup
	wg.Go(func() {
		for !done.Load() {
			step()
			yield()
		}
	})
	stop = func() { done.Store(true); wg.Wait() }
	t.Cleanup(stop)
	return stop
}

// Swap races to exchange the two paths, and leaves them as they were.
func Swap(t testing.TB, a, b string) (stop func()) {
	return Race(t, func() {
		Exchange(a, b)
		yield()
		Exchange(a, b)
	})
}

// exchangeByRenames leaves a missing for a moment. A step that fails, as on
// Windows while a file is open, is tried until it works.
func exchangeByRenames(a, b string) {
	for _, move := range [][2]string{{a, a + "~"}, {b, a}, {a + "~", b}} {
		for try := 0; try < 1000 && os.Rename(move[0], move[1]) != nil; try++ {
			runtime.Gosched()
		}
	}
}

// yield lets the reader run where there is only one thread.
func yield() {
	if runtime.GOMAXPROCS(0) == 1 {
		runtime.Gosched()
	}
}

// Rounds returns how many raced operations a test should make: n, a twentieth
// of it under -short, or the value of BENEATH_RACE_ROUNDS.
func Rounds(n int) int {
	if set, err := strconv.Atoi(os.Getenv("BENEATH_RACE_ROUNDS")); err == nil {
		return set
	}
	if testing.Short() {
		return n / 20
	}
	return n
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
