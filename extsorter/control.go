package extsorter

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/memory"
)

// A controller keeps the state that the planner sees, and carries out its steps. This file has
// the loop, jobs.go the steps that make runs, and merges.go the merges that are open.
type controller struct {
	s *UnsafeExternalSorter
	// background has the goroutines that free memory for neighbours, or wait for stray reads.
	background sync.WaitGroup

	mu      sync.Mutex
	phase   phase
	state   plan.State
	runs    runTable
	writers []*Writer    // the open ones, by ID
	readers []*reader    // the open ones
	merges  []*openMerge // as in state.Merges
	// lastWriter is the last ID that was given, and addedByClosed the records of further writers that have closed.
	lastWriter    int
	addedByClosed int64
	// granted is memory that a step is taking just now, with the lock let go.
	granted int64
	// changed is closed when a waiter should look again. It is nil while nobody waits.
	changed chan struct{}
}

// A phase says which calls a sorter takes. Only Reset moves it back.
type phase uint8

const (
	filling phase = iota
	reading
	emptied // Close has freed all that a spill could
)

var errOverReservation = fmt.Errorf("%w: the sorter's reservation does not cover its next step", memory.ErrOutOfMemory)

// A grant takes the memory of a plan.Grant, all of it or none, and reports whether it did. It is
// called with the lock held.
type grant func(step plan.Step) (ok bool, err error)

// satisfy carries out the planner's steps until a need is met. The caller holds no lock but,
// if it is a reader, its own turn. Package plan says why this ends.
func (c *controller) satisfy(ctx context.Context, need *plan.Need, take grant) error {
	s := c.s
	need.Share = s.mem.FairShare()
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		if err := cmp.Or(s.status.stop(), contextError(ctx)); err != nil {
			return err
		}
		// A fold in a pass may have made a record wider than any that was added.
		if size := c.runs.largest - record.Header; size > s.reservation.widest() && s.reservation.limit == 0 && !need.Releases() {
			if err := c.unlocked(func() error { return s.reservation.widen(size) }); err != nil {
				return err
			}
			continue
		}
		c.observe()
		step := plan.Next(&c.state, need)
		c.state.Spilling = c.state.Spilling || step.Short
		ok, err := true, error(nil)
		switch step.Kind {
		case plan.Done:
			need.Readers = step.Count
			return nil
		case plan.Grant:
			if ok, err = take(step); ok || err != nil {
				return err
			}
		case plan.Reclaim:
			err = c.reclaim(ctx, need, step.Bytes)
		case plan.Wait:
			c.wait(ctx, need)
		case plan.Seal:
			c.seal(&step)
		case plan.Spill:
			c.spill(&step)
		case plan.Pass:
			ok, err = c.pass(ctx, &step)
			need.Asked = false
		case plan.Trim:
			ok, err = c.trim(ctx, need, &step)
		case plan.Suspend:
			c.suspendFor(need, c.merges[step.Victim])
		case plan.DropExtras:
			c.dropExtras()
		case plan.Refuse:
			err = errOverReservation
		}
		if err != nil {
			return err
		}
		if !ok {
			// A neighbour was quicker, or the system has refused a page. Each time, plan on less.
			need.Refused, need.Share = true, min(need.Share, c.state.Held+max(step.Bytes, step.Merge.Memory)/2)
		}
	}
}

// observe brings the state's view of the budget up to date.
func (c *controller) observe() {
	s := c.s
	c.runs.charge(c)
	usage, parts := s.mem.Usage(), s.reservation.current.Load()
	writeSets, idleWrites := s.io.writeBuffers.Held()
	readSets, idleReads := s.io.readBuffers.Held()
	c.state.SetMemory(plan.Memory{
		Share: s.mem.FairShare(), Available: max(s.mem.Available()-c.granted, 0), Held: usage.Held + c.granted, Reserved: usage.Reserved,
		Working: parts.working, Output: parts.forOutputs() - parts.outputs, FoldBuffer: parts.output,
		WriteSets: writeSets, ReadSets: readSets, Indexes: c.runs.indexes, Droppable: idleWrites + idleReads + c.runs.indexes,
		ListHeld: c.runs.charged,
	})
	c.state.Iterators = len(c.readers)
	c.state.Slow = c.state.Slow || s.io.merges.Meter.Slow()
	// The budget keeps freed pages in its idle part. To take some for a moment makes it unmap those.
	if idle := min(c.state.Garbage(), c.state.Available); idle > 0 && s.mem.TryAcquire(idle) {
		s.mem.Release(idle)
	}
}

// unlocked runs work with the lock let go.
func (c *controller) unlocked(work func() error) error {
	c.mu.Unlock()
	defer c.mu.Lock()
	return work()
}

// asJob runs work with the lock let go, and counts it as a job, so that other goroutines wait for it
// rather than be refused. Bytes is what it is about to allocate, which they must not plan on.
func (c *controller) asJob(bytes int64, work func() error) error {
	c.state.Jobs++
	c.granted += bytes
	defer func() {
		c.granted -= bytes
		c.endJob()
	}()
	return c.unlocked(work)
}

func (c *controller) endJob() {
	c.state.Jobs--
	c.notify()
}

// notify wakes all that wait.
func (c *controller) notify() {
	if c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
}

// wait returns once something has changed, or ctx has ended. Rather than wait for a worker, the
// sorter's own goroutines do a job themselves.
func (c *controller) wait(ctx context.Context, need *plan.Need) {
	if c.changed == nil {
		c.changed = make(chan struct{})
	}
	changed := c.changed
	_ = c.unlocked(func() error {
		if need.Kind == plan.Release || !c.s.io.workers.Help() {
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
		return nil
	})
}

func (c *controller) reclaim(ctx context.Context, need *plan.Need, bytes int64) error {
	need.Asked = true
	return c.unlocked(func() error {
		mem := c.s.mem
		ok, err := mem.Reclaim(ctx, bytes)
		if !ok {
			need.Share = min(need.Share, mem.Usage().Held+mem.Available())
		}
		return err
	})
}

// dropExtras frees the large buffers and the cached indexes. No merge is open, and no job running.
func (c *controller) dropExtras() {
	c.s.io.writeBuffers.Shrink()
	c.s.io.readBuffers.Shrink()
	c.runs.dropIndexes()
}

// pin frees some bytes that the reservation covers, and calls take to allocate them. If take reports
// that they have gone meanwhile, it tries again. Take runs as a job, which others wait for, so it may
// use the working memory too until it returns.
func (c *controller) pin(ctx context.Context, bytes int64, take func() (bool, error)) error {
	return c.satisfy(ctx, &plan.Need{Kind: plan.Pin, Bytes: bytes}, func(plan.Step) (ok bool, err error) {
		err = c.asJob(bytes, func() (err error) {
			ok, err = take()
			return err
		})
		return ok, err
	})
}

// pinPage returns a page that the reservation covers.
func (s *UnsafeExternalSorter) pinPage(size int) (p *memory.Page, err error) {
	err = s.control.pin(s.status.ctx, pageCost(size), func() (_ bool, err error) {
		p, err = s.mem.TryAllocatePage(size)
		return p != nil, err
	})
	return p, err
}

// empty frees the batches, merges and runs. Nobody may start more meanwhile.
func (c *controller) empty() error {
	io := &c.s.io
	for _, w := range c.openWriters() {
		w.dropBatch()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// A file must stay open for a read that has not returned.
	for len(c.merges) > 0 || c.state.Jobs > 0 || c.state.Draining > 0 && io.writeBuffers.HasFiles() {
		if len(c.merges) > 0 {
			c.closeMerge(c.merges[0])
		} else {
			c.wait(context.Background(), &plan.Need{})
		}
	}
	c.dropExtras()
	c.runs.clear(c)
	return c.unlocked(io.writeBuffers.CloseFiles)
}
