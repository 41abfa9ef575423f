package run

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// A Pool bounds how many jobs run at once, and can end them all.
type Pool struct {
	size    int64
	slots   *semaphore.Weighted
	stopped context.Context //nolint:containedctx // it is the pool's lifetime
	stop    context.CancelFunc
}

// NewPool returns a pool for size jobs.
func NewPool(size int64) *Pool {
	p := &Pool{size: size, slots: semaphore.NewWeighted(size)}
	p.stopped, p.stop = context.WithCancel(context.Background())
	return p
}

// Do waits for room and calls job, whose context also ends at Stop.
func (p *Pool) Do(ctx context.Context, job func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.stopped, cancel)()
	if err := p.slots.Acquire(ctx, 1); err != nil {
		return err
	}
	defer p.slots.Release(1)
	return job(ctx)
}

// Stop cancels each job and waits until it has returned. No other then starts. Call it once.
func (p *Pool) Stop() {
	p.stop()
	_ = p.slots.Acquire(context.Background(), p.size) // that context never ends
}
