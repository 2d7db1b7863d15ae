package memory

import (
	"context"
	"fmt"
	"time"
)

// TaskOptions configure a task that [Manager.Admit] makes.
type TaskOptions struct {
	// Name appears in snapshots, logs and errors.
	Name string
	// Reserve is set aside until the task's Close. The task's consumers draw their
	// reservations from it, and may fill the rest of it as they would idle memory. Other
	// tasks never take it. Make it the most that the consumers reserve or pin at one
	// time: beyond it they compete with other tasks, and can be refused.
	Reserve int64
	// Limit caps what the task's consumers hold and reserve together. They spill to stay
	// under it, even while the budget has idle memory. 0 is no cap.
	Limit int64
	// WaitOnlyForAdmitted ends the wait, with [ErrOutOfMemory], as soon as no admitted
	// task is open. It is for a caller that holds part of the budget already, and could
	// otherwise wait for its own memory.
	WaitOnlyForAdmitted bool
}

// Admit adds a task once its reserve can be set aside. Calls wait first come, first served,
// and the first in line takes memory back from consumers that can spill. Once there is
// enough, from whatever source, it cancels the context that it gave to their [Spiller].
// A Reserve of 0 delays nobody, and never waits.
//
// A query that calls Admit once, before it holds anything, cannot deadlock: no other call
// waits for memory to be released. Those calls do not queue either, so a consumer of an open
// task can take memory while Admit waits.
//
// A reserve above the task's limit or the budget is [ErrOutOfMemory] at once. If ctx ends
// first, Admit returns its error. The task does not depend on ctx, and must be closed.
func (m *Manager) Admit(ctx context.Context, opts TaskOptions) (*Task, error) {
	switch {
	case opts.Reserve < 0:
		return nil, fmt.Errorf("memory: Reserve is %d, and must not be negative", opts.Reserve)
	case opts.Limit < 0:
		return nil, fmt.Errorf("memory: Limit is %d, and must not be negative", opts.Limit)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.checkAdmissible(ctx, opts); err != nil {
		return nil, err
	}
	if opts.Reserve > 0 && (len(m.queue.waiters) > 0 || opts.Reserve > m.idle(nil)) {
		w := m.join(opts)
		defer m.leave(w) // after the reserve is charged, so that the next in line sees what is left
		if err := m.awaitRoom(ctx, w); err != nil {
			return nil, err
		}
	}
	t := m.addTask(opts.Name, opts.Limit)
	t.admitted = true
	t.add(sums{reserve: opts.Reserve})
	m.queue.noteAdmitted()
	m.counters.Admissions++
	return t, nil
}

// checkAdmissible returns the reason, if any, why waiting is of no use.
func (m *Manager) checkAdmissible(ctx context.Context, opts TaskOptions) error {
	switch {
	case m.closed:
		return fmt.Errorf("memory manager: %w", ErrClosed)
	case opts.Limit > 0 && opts.Reserve > opts.Limit:
		return m.refuseTask(ctx, opts, fmt.Sprintf("its own limit is %d", opts.Limit))
	case opts.Reserve > m.limit:
		return m.refuseTask(ctx, opts, fmt.Sprintf("the limit is %d", m.limit))
	}
	return ctx.Err()
}

func (m *Manager) refuseTask(ctx context.Context, opts TaskOptions, reason string) error {
	return m.refuse(ctx, fmt.Errorf("%w: task %q asks for a reserve of %d bytes, and %s", ErrOutOfMemory, opts.Name, opts.Reserve, reason))
}

// awaitRoom returns nil once the waiter is first in line, and its reserve is idle.
func (m *Manager) awaitRoom(ctx context.Context, w *waiter) error {
	for {
		if err := m.checkAdmissible(ctx, w.opts); err != nil {
			return err
		}
		switch {
		case w.claim != nil:
			if m.pursueReserve(ctx, w) {
				return nil
			}
		case w.opts.WaitOnlyForAdmitted && m.queue.admitted == 0:
			return m.refuseTask(ctx, w.opts, "no admitted task is left to wait for; "+m.largestHolders())
		default:
			m.sleep(ctx, w)
		}
	}
}

// pursueReserve asks for spills, and reports whether the waiter's reserve is idle. If it is
// not, the claim is withdrawn, unless the spills were only cut short.
func (m *Manager) pursueReserve(ctx context.Context, w *waiter) bool {
	spilling, stop := context.WithCancel(ctx)
	defer stop()
	w.stopSpill = stop
	fits, stopped := m.pursue(spilling, w.claim) // with no asker, its only error is the context's
	w.stopSpill = nil
	if !fits && stopped == nil {
		m.withdraw(w.claim)
		w.claim = nil
		if w.opts.Reserve <= m.obtainable() {
			w.noteDeclined(m.yieldable)
		}
	}
	return fits
}

// sleep blocks until the waiter has something to do, or ctx ends.
func (m *Manager) sleep(ctx context.Context, w *waiter) {
	var askAgain <-chan time.Time
	if w.declined > 0 {
		askAgain = time.After(w.pause)
	}
	var noneAdmitted <-chan struct{}
	if w.opts.WaitOnlyForAdmitted {
		noneAdmitted = m.queue.noneAdmitted
	}
	paused := false
	m.unlocked(func() {
		select {
		case <-askAgain:
			paused = true
		case <-w.woken:
		case <-noneAdmitted:
		case <-ctx.Done():
		}
	})
	if paused {
		w.declined = 0
		m.advanceQueue()
	}
}
