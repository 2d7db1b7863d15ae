package extsorter

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/internal/panics"
)

// stuckTimeout is how long a caller's function or a read may keep all work still before the
// sorter declines to spill. A few hundred calls of a working function take far less.
const stuckTimeout = 500 * time.Millisecond

// A watch tells a sorter that is slow from one that is stuck in code that is not its own.
type watch struct {
	foreign  atomic.Int32 // stretches of work that call Compare or Combine, or wait for a read
	askers   atomic.Int32 // neighbours that wait for memory
	progress atomic.Int64 // rises as any work goes on, while that matters
	stuckAt  atomic.Int64 // one more than the progress at which it last seemed stuck, or 0
}

func (w *watch) noteProgress() {
	if w.askers.Load() > 0 || w.stuckAt.Load() > 0 {
		w.progress.Add(1)
		w.stuckAt.Store(0)
	}
}

func (w *watch) stuckSince(progress int64) bool {
	return w.foreign.Load() > 0 && w.progress.Load() == progress
}

// spillFor is the sorter's memory.Spiller. Another goroutine does the work, so that the asker
// can leave when its context ends, or when the work is stuck. A failure is kept for the sorter's
// own caller, and frees memory too.
func (s *UnsafeExternalSorter) spillFor(ctx context.Context, bytes int64) error {
	watch := &s.status.watch
	if stuckAt := watch.stuckAt.Load(); stuckAt > 0 && watch.stuckSince(stuckAt-1) {
		return nil
	}
	waiting, leave := context.WithCancel(ctx)
	defer leave()
	done := make(chan struct{})
	started := s.control.beginRelease(func(excess int64) {
		defer close(done)
		need := plan.Need{Kind: plan.Release, Bytes: max(excess-bytes, 0)}
		err := panics.Catch(func() error { return s.control.satisfy(waiting, &need, nil) })
		if waiting.Err() == nil || !errors.Is(err, waiting.Err()) {
			s.status.fail(err)
		}
		if s.status.failed() || s.status.ctx.Err() != nil {
			s.status.fail(contextError(s.status.ctx))
			_ = s.discard() // the cause matters more than the clean-up
		}
	})
	if !started {
		return nil
	}
	defer s.control.endRelease()
	watch.askers.Add(1)
	defer watch.askers.Add(-1)

	ticker := time.NewTicker(stuckTimeout)
	defer ticker.Stop()
	for {
		progress := watch.progress.Load()
		select {
		case <-done:
			return ctx.Err()
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
			if watch.stuckSince(progress) {
				watch.stuckAt.Store(progress + 1)
				return nil
			}
		}
	}
}

// beginRelease holds the sorter's own goroutines back until endRelease, and starts one that is
// given what the sorter holds beyond its reservation. It reports false if Close has freed it all.
func (c *controller) beginRelease(release func(excess int64)) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.phase == emptied {
		return false
	}
	c.state.Releasing++
	c.observe()
	// Count only what is really held. A job may end without taking what it was granted, and that
	// would look like memory given back.
	c.state.Held -= c.granted
	excess := c.state.Excess()
	c.background.Go(func() { release(excess) })
	return true
}

func (c *controller) endRelease() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.state.Releasing--
	c.notify()
}

// spillAll is a caller's Spill. It holds other goroutines back, or they could keep it going for ever.
func (c *controller) spillAll() error {
	c.mu.Lock()
	c.state.Releasing++
	c.mu.Unlock()
	defer c.endRelease()
	return c.satisfy(c.s.status.ctx, &plan.Need{Kind: plan.SpillAll}, nil)
}
