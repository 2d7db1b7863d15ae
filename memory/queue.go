package memory

import (
	"context"
	"time"
)

// A consumer that has declined to spill gives no sign when it would agree. So it is asked
// again after a pause, which doubles from the first of these to the second.
const (
	firstPause   = time.Millisecond
	longestPause = time.Second
)

// A queue is the calls to Admit that wait, and the count of the tasks that they wait behind.
//
// Only the first waiter does anything. While reservations and pinned memory leave too little
// for it, it sleeps: a spill would be wasted, so the running tasks keep the use of all the
// memory. The release that leaves enough also files a claim for it, under the same lock, so
// no later request can take that memory first. The waiter then wakes, and asks for spills as
// any claim does. A spill can take long, and meanwhile other tasks may end and leave enough.
// The spill is then cancelled, since the whole queue is waiting behind it.
type queue struct {
	waiters      []*waiter     // oldest first
	bytes        int64         // the sum of their reserves
	admitted     int           // open tasks that came from Admit
	noneAdmitted chan struct{} // closed when admitted next falls to 0
}

// A waiter is one call to Admit.
type waiter struct {
	opts  TaskOptions
	since time.Time
	woken chan struct{} // has room for one signal
	claim *claim        // filed for it, or nil while its reserve is out of reach

	stopSpill context.CancelFunc // non-nil while it asks for spills

	declined int64         // spillable bytes that it was denied, and counts as pinned for a pause
	pause    time.Duration // how long that is
}

func (w *waiter) wake() {
	select {
	case w.woken <- struct{}{}:
	default:
	}
}

func (w *waiter) noteDeclined(bytes int64) {
	w.declined, w.pause = bytes, min(max(2*w.pause, firstPause), longestPause)
}

// join adds a waiter to the end of the queue.
func (m *Manager) join(opts TaskOptions) *waiter {
	w := &waiter{opts: opts, since: time.Now(), woken: make(chan struct{}, 1)}
	m.queue.waiters = append(m.queue.waiters, w)
	m.queue.bytes += opts.Reserve
	m.advanceQueue()
	return w
}

// leave takes a waiter out of the queue, whether it was admitted or not.
func (m *Manager) leave(w *waiter) {
	if w.claim != nil {
		m.withdraw(w.claim)
	}
	q := &m.queue
	if q.waiters[0] == w { // the usual case, which need not move the others
		q.waiters[0], q.waiters = nil, q.waiters[1:]
	} else {
		q.waiters = without(q.waiters, w)
	}
	q.bytes -= w.opts.Reserve
	m.counters.Waits++
	m.counters.WaitTime += time.Since(w.since)
	m.advanceQueue()
}

// advanceQueue gets the first waiter going if its reserve has come within reach, and ends its
// spills if its reserve is idle. It must follow every change that can bring either about.
func (m *Manager) advanceQueue() {
	if len(m.queue.waiters) == 0 {
		return
	}
	w := m.queue.waiters[0]
	switch {
	case w.stopSpill != nil && w.opts.Reserve <= m.idle(w.claim):
		w.stopSpill()
	case w.claim == nil && w.opts.Reserve <= m.obtainable()-min(w.declined, m.yieldable):
		w.claim = &claim{bytes: w.opts.Reserve, reach: reachAll}
		m.file(w.claim)
		w.wake()
	}
}

// wakeAbove wakes the waiters whose reserves are above a limit, to be refused.
func (q *queue) wakeAbove(limit int64) {
	for _, w := range q.waiters {
		if w.opts.Reserve > limit {
			w.wake()
		}
	}
}

func (q *queue) noteAdmitted() {
	if q.admitted == 0 {
		q.noneAdmitted = make(chan struct{})
	}
	q.admitted++
}

func (q *queue) noteClosed() {
	q.admitted--
	if q.admitted == 0 {
		close(q.noneAdmitted)
	}
}
