package spool

import (
	"cmp"
	"context"
	"sync"

	"github.com/tungsort/tungsort/internal/panics"
)

// A crew writes full batches while the caller fills the next. The caller takes
// from the same queue when it is out of memory, so no core waits for another.
type crew struct {
	queue   chan *run // nil unless the crew is at work
	workers sync.WaitGroup
	lanes   []*lane
}

// hireCrew starts the workers that there is memory for.
func (s *Spool) hireCrew() error {
	queue := make(chan *run, maxQueued)
	s.crew.queue = queue
	for _, l := range s.lanes[1:s.width()] {
		if ok, err := l.equip(s.mem); !ok || err != nil {
			return err
		}
		s.crew.lanes = append(s.crew.lanes, l)
		s.crew.workers.Go(func() {
			for r := range queue {
				s.writeQueued(l, r)
			}
		})
	}
	return nil
}

// dismissCrew waits for the writes in progress. Queued batches stay in memory.
func (s *Spool) dismissCrew() (err error) {
	if s.crew.queue == nil {
		return nil
	}
	close(s.crew.queue)
	for r := range s.crew.queue {
		r.done = nil
	}
	s.crew.workers.Wait()
	for _, r := range s.runs {
		err, r.done = cmp.Or(err, r.err), nil
	}
	for _, l := range s.crew.lanes {
		l.strip(s.mem)
	}
	s.crew.queue, s.crew.lanes = nil, nil
	return err
}

// enqueue gives the crew the full batches, if it is at work.
func (s *Spool) enqueue() {
	for r := s.oldestInMemory(); r != nil && len(s.crew.queue) < cap(s.crew.queue); r = s.oldestInMemory() {
		r.done = make(chan struct{})
		s.crew.queue <- r
	}
}

// oldestInMemory returns a full batch that is not the crew's, or nil.
func (s *Spool) oldestInMemory() *run {
	for _, r := range s.runs {
		if r.done == nil && r.batch != nil {
			return r
		}
	}
	return nil
}

func (s *Spool) writeQueued(l *lane, r *run) {
	r.err = panics.Catch(func() error { return s.writeBatch(l, r) })
	close(r.done)
}

func (s *Spool) writeBatch(l *lane, r *run) error {
	if err := l.write(r, []source{r.batch.open()}, s.check); err != nil {
		return err
	}
	r.batch.free()
	r.batch = nil
	s.spills.Add(1)
	s.spilled.Add(r.size)
	return nil
}

// collect takes back the runs that the crew has written. It returns their number,
// and the oldest that the crew still has.
func (s *Spool) collect() (written int, pending *run, err error) {
	for _, r := range s.runs {
		select {
		case <-r.done:
			written, err, r.done = written+1, cmp.Or(err, r.err), nil
		default:
			if pending == nil && r.done != nil {
				pending = r
			}
		}
	}
	return written, pending, err
}

// writeFull sees one more full batch written, and reports whether there was any.
func (s *Spool) writeFull() (bool, error) {
	written, pending, err := s.collect()
	if written > 0 {
		return true, err
	}
	select {
	case r := <-s.crew.queue:
		s.writeQueued(s.lanes[0], r)
		return true, r.err
	default:
	}
	if r := s.oldestInMemory(); r != nil {
		return true, s.writeBatch(s.lanes[0], r)
	}
	if pending == nil {
		return false, nil
	}
	<-pending.done
	return true, pending.err
}

// shrink takes one step towards holding less, and reports whether there was one
// to take. It acquires nothing.
func (s *Spool) shrink() (bool, error) {
	if wrote, err := s.writeFull(); wrote {
		return true, err
	}
	if s.batch != nil {
		s.seal()
		return true, nil
	}
	return s.crew.queue != nil, s.dismissCrew()
}

func (s *Spool) spillAll() error {
	for {
		if more, err := s.shrink(); !more || err != nil {
			return err
		}
	}
}

// spillFor is the spool's Spiller. It runs on the goroutine that wants the memory.
// A failure is kept for the spool's own caller, and frees memory too.
func (s *Spool) spillFor(ctx context.Context, need int64) error {
	select {
	case s.lock <- struct{}{}:
		defer s.unlock()
	case <-ctx.Done():
		return ctx.Err()
	}
	target := s.mem.Usage().Held - need
	for more := true; more && s.err == nil && s.mem.Usage().Held > target; {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := panics.Catch(func() (err error) { more, err = s.shrink(); return err }); err != nil {
			_ = s.fail(err) // the cause matters more than the clean-up
		}
	}
	return nil
}
