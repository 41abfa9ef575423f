package escape

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
)

// StartRace calls step over and over from another goroutine, which is running when StartRace returns.
// stop may be called more than once.
func StartRace(step func()) (stop func()) {
	var done atomic.Bool
	var wg sync.WaitGroup
	running := make(chan struct{})
	wg.Go(func() {
		for close(running); !done.Load(); yield() {
			step()
		}
	})
	<-running
	return func() { done.Store(true); wg.Wait() }
}

// Swap races to exchange the two paths, and leaves them as they were.
func Swap(a, b string) (stop func()) {
	return StartRace(func() {
		Exchange(a, b)
		yield()
		Exchange(a, b)
	})
}

// exchangeByRenames leaves a missing for a moment. A step that fails, as on
// Windows while a file is open, is tried until it works.
func exchangeByRenames(a, b string) {
	for _, move := range [][2]string{{a, a + "~"}, {b, a}, {a + "~", b}} {
		for range 1000 {
			if err := os.Rename(move[0], move[1]); err == nil || errors.Is(err, fs.ErrNotExist) {
				break
			}
			runtime.Gosched()
		}
	}
}

// yield lets the other side run where there is only one thread.
func yield() {
	if runtime.GOMAXPROCS(0) == 1 {
		runtime.Gosched()
	}
}
