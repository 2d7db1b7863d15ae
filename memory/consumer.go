package memory

import (
	"context"
	"fmt"
)

// A Spiller frees a consumer's memory on request.
type Spiller interface {
	// Spill frees what it can, at best need bytes or more, and declines by
	// freeing nothing. It runs on the goroutine that wants the memory, whose
	// context ctx is, and one call at a time. For [Manager.Admit], ctx also ends once
	// the memory is no longer needed. It must not acquire memory or close its
	// consumer. An error other than ctx's, or a panic, sticks to the consumer that
	// was spilling: see [Consumer.Err].
	Spill(ctx context.Context, need int64) error
}

// SpillFunc makes a function a [Spiller].
type SpillFunc func(ctx context.Context, need int64) error

// Spill calls f.
func (f SpillFunc) Spill(ctx context.Context, need int64) error { return f(ctx, need) }

// ConsumerOptions configure a [Consumer].
type ConsumerOptions struct {
	// Name appears in snapshots, logs and errors.
	Name string
	// Reserve is set aside until Close. The consumer can always hold this many
	// bytes, and is not asked to spill while it holds no more.
	Reserve int64
	// Spiller is asked for memory back. With none, all that is held is pinned.
	Spiller Spiller
}

// A Consumer holds part of a budget. Any goroutine may call it.
type Consumer struct {
	m    *Manager
	task *Task
	name string

	// Guarded by m.mu.
	spiller  Spiller // nil once it has failed or is closed
	serial   int64
	reserved int64
	held     int64
	peak     int64
	returned int64 // the sum of all falls in its charge: a spill that raises it has helped
	spills   int64
	waits    int64
	pages    *Page         // a list of the live pages
	spilling chan struct{} // non-nil during a call to the spiller, and closed after it
	closing  chan struct{} // non-nil once Close has had to wait for that call, and closed after Close
	err      error
	closed   bool
}

// NewConsumer adds a consumer to the task. Its reservation is drawn from the task's
// reserve, as far as that goes. To make room for the rest it takes back whatever any
// consumer can spill, and returns [ErrOutOfMemory] only if reservations and pinned
// memory leave too little of the budget, or of the task's limit.
func (t *Task) NewConsumer(ctx context.Context, opts ConsumerOptions) (*Consumer, error) {
	if opts.Reserve < 0 {
		return nil, fmt.Errorf("memory: Reserve is %d, and must not be negative", opts.Reserve)
	}
	m := t.m
	c := &Consumer{m: m, task: t, name: opts.Name, spiller: opts.Spiller}
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := c.demand(ctx, claim{bytes: opts.Reserve, reach: reachAll}); err != nil {
		return nil, err
	}
	m.serials++
	c.serial, t.consumers = m.serials, append(t.consumers, c)
	c.set(0, opts.Reserve)
	return c, nil
}

// SetReserve sets the consumer's reservation to n bytes. What it holds already
// counts towards them. For the rest it takes back whatever the others can spill,
// as [Task.NewConsumer] does, and returns [ErrOutOfMemory] and changes nothing if
// that is too little. Lowering a reservation never fails or waits, and is safe
// under any lock.
func (c *Consumer) SetReserve(ctx context.Context, n int64) error {
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	if n < 0 || n > c.reserved {
		if err := c.demand(ctx, claim{bytes: n, reach: reachAll, reserve: true}); err != nil {
			return err
		}
	}
	c.set(c.held, n)
	return nil
}

// Acquire charges n bytes that the caller holds elsewhere, as on the Go heap.
// It grants all or nothing. If memory is short, it asks tasks above their share
// and this task's consumers to spill, this one last. A request within the task's
// share then asks everyone else. To stay under the task's limit, it asks only the
// task's consumers. It returns [ErrOutOfMemory] if that is not enough.
func (c *Consumer) Acquire(ctx context.Context, n int64) error {
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	if err := c.demand(ctx, claim{bytes: n, reach: reachNeeded}); err != nil {
		return err
	}
	c.take(n)
	return nil
}

// TryAcquire is Acquire from idle or reserved memory alone. It asks nobody to
// spill, and reports whether it charged the bytes.
func (c *Consumer) TryAcquire(n int64) bool {
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	if !c.fits(n) {
		return false
	}
	c.take(n)
	return true
}

// Reclaim tries to make n bytes idle, and reports whether it did. It is for a
// consumer that would rather spill itself than press its equals: it asks only
// tasks above their share, when this one is within its own, and consumers of
// this task that hold more than this one. It charges nothing, so follow it with
// a Try method, which can still lose the bytes to another goroutine.
func (c *Consumer) Reclaim(ctx context.Context, n int64) (bool, error) {
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	return c.m.makeRoom(ctx, &claim{asker: c, bytes: n, reach: reachOwed})
}

// Release gives back bytes from Acquire or TryAcquire. Releasing more than is
// held panics. After Close it does nothing.
func (c *Consumer) Release(n int64) {
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	if c.closed {
		return
	}
	if n < 0 || n > c.held {
		panic(fmt.Sprintf("memory: consumer %q releases %d bytes, and holds %d", c.name, n, c.held))
	}
	c.set(c.held-n, c.reserved)
}

// Share returns what the consumer can plan on for now: its task's share less
// what the task's other consumers hold or reserve, and at least its reservation.
//
// A task's share is the budget divided equally, after the other tasks have kept
// what they cannot spill, and those that use less than an equal part have kept what
// they use. So empty tasks do not lower it, and it falls as others grow. It is
// at least the task's reserve, and at most its limit.
func (c *Consumer) Share() int64 {
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	return max(c.task.allowance()-(c.task.charged-c.charge()), c.reserved)
}

// FairShare is Share that also counts on what the task's larger consumers can spill: the
// task's share is divided among its consumers as the budget is among tasks. Consumers that
// each plan on no more than this do not take the same memory from each other again and again.
func (c *Consumer) FairShare() int64 {
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	return max(c.fairShare(), c.reserved)
}

// Available returns the most that a Try method would grant just now.
func (c *Consumer) Available() int64 {
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	return c.available()
}

func (c *Consumer) available() int64 {
	if c.usable(0) != nil {
		return 0
	}
	return c.charge() - c.held + c.task.headroom(nil).total()
}

// Err returns the error or panic of a failed spill. From then on the consumer is
// not asked to spill, and its requests fail with that error.
func (c *Consumer) Err() error {
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	return c.err
}

// Close waits for a call to the Spiller that is in progress, and then frees the
// consumer's pages, bytes and reservation. It is safe to call twice.
func (c *Consumer) Close() error {
	m := c.m
	m.mu.Lock()
	defer m.mu.Unlock()
	if done := c.spilling; done != nil {
		c.closing = make(chan struct{})
		defer close(c.closing)
		m.unlocked(func() { <-done })
	}
	c.pin()
	for c.pages != nil {
		c.pages.free()
	}
	c.set(0, 0)
	c.closed, c.task.consumers = true, without(c.task.consumers, c)
	m.pool.Trim(m.room())
	return nil
}

// charge returns how much of the budget the consumer keeps from others.
func (c *Consumer) charge() int64 { return max(c.held, c.reserved) }

// spillable returns the most that a spill could give to others.
func (c *Consumer) spillable() int64 {
	if c.spiller == nil {
		return 0
	}
	return c.charge() - c.reserved
}

// sums returns what the consumer adds to its task.
func (c *Consumer) sums() sums {
	return sums{reserved: c.reserved, charged: c.charge(), spillable: c.spillable()}
}

// pin ends all requests to spill.
func (c *Consumer) pin() {
	c.task.add(sums{spillable: -c.spillable()})
	c.spiller = nil
}

// extra returns how far n more bytes would raise the charge.
func (c *Consumer) extra(n int64) int64 { return max(n-(c.charge()-c.held), 0) }

// usable returns the reason, if any, why the consumer may not ask for n bytes.
func (c *Consumer) usable(n int64) error {
	switch {
	case n < 0:
		return fmt.Errorf("memory: consumer %q asks for %d bytes", c.name, n)
	case c.closed || c.task.closed || c.m.closed:
		return fmt.Errorf("memory consumer %q: %w", c.name, ErrClosed)
	}
	return c.err
}

// fits reports whether n more bytes can be had without a spill.
func (c *Consumer) fits(n int64) bool {
	extra := c.extra(n)
	return c.usable(n) == nil && (extra == 0 || extra <= c.task.headroom(nil).total())
}

// demand returns nil once the request fits.
func (c *Consumer) demand(ctx context.Context, request claim) error {
	m, n := c.m, request.bytes
	if !request.reserve && c.fits(n) {
		return nil
	}
	cl := request // only a request that has to wait is moved to the heap
	cl.asker = c
	ok, err := m.makeRoom(ctx, &cl)
	if ok || err != nil {
		return err
	}
	t := c.task
	reason := fmt.Sprintf("%d of the limit of %d are taken; %s", m.charged, m.limit, m.largestHolders())
	if t.limit < m.limit && cl.extra() > t.limit-t.charged {
		reason = fmt.Sprintf("%d of the task's limit of %d are taken", t.charged, t.limit)
	}
	return m.refuse(ctx, fmt.Errorf("%w: %q of task %q asks for %d bytes, and %s", ErrOutOfMemory, c.name, t.name, n, reason))
}

// mostPossible returns what the consumer could hold if all others kept only their reservations.
func (c *Consumer) mostPossible() int64 {
	m, t := c.m, c.task
	return min(m.limit-(m.reserved-t.reservation()), t.limit) - (t.reserved - c.reserved)
}

// take charges n bytes that fit, and unmaps cached pages to make them real. It may
// release m.mu after the charge.
func (c *Consumer) take(n int64) {
	m := c.m
	c.set(c.held+n, c.reserved)
	m.pool.Trim(m.room())
	m.pool.Await(m.room)
}

// set changes what the consumer holds and reserves, and every sum of those.
func (c *Consumer) set(held, reserved int64) {
	m, t := c.m, c.task
	grown, before := held-c.held, c.sums()
	c.held, c.reserved = held, reserved
	change := c.sums().minus(before)
	c.returned -= min(change.charged, 0)
	t.held += grown
	m.held += grown
	t.add(change)
	c.peak, t.peak, m.peak = max(c.peak, c.held), max(t.peak, t.held), max(m.peak, m.held)
}
