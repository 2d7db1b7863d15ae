package extsorter

import (
	"errors"

	"github.com/tungsort/tungsort/extsorter/internal/gate"
	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/extsorter/internal/run"
	"github.com/tungsort/tungsort/internal/record"
)

// This file ends a sorter's input.

// endInput makes runs of all the records. A call in the wrong phase does not fail the sorter.
//
// A small sort needs no run or merge: see small.go. If the caller can do without runs, and the
// records lie in the reservation, they stay where they are, and the result is true.
func (s *UnsafeExternalSorter) endInput(needsRuns bool) (small bool, err error) {
	w := &s.first
	if err := w.do(func() error { return nil }); err != nil {
		return false, err
	}
	writers, err := s.control.beginReading()
	if errors.Is(err, errSecondTime) && s.order.Unordered {
		return !w.hasFlushed, nil
	} else if err != nil {
		return false, err
	}
	mayStay := !needsRuns && !writers && s.config.SpillAfter == 0
	if mayStay && !w.hasFlushed {
		w.stop()
		return true, nil
	}
	w.hasFlushed = true
	if err := w.end(mayStay && !s.order.Unordered); err != nil || s.small.batch != nil {
		return err == nil, err
	}
	return false, s.do(s.link)
}

// withAllRuns waits until no job is running, and then calls skip with the lock held. Unless that
// returns true, it calls work with no lock, as a job that has all the runs to itself. Work is given
// the runs, and the bytes that the planner has granted.
func (c *controller) withAllRuns(kind plan.NeedKind, skip func([]plan.Run) bool, work func([]*run.Run, int64) error) error {
	return c.satisfy(c.s.status.ctx, &plan.Need{Kind: kind}, func(step plan.Step) (bool, error) {
		if skip(c.state.Lanes[0].Runs) {
			return true, nil
		}
		runs := c.runs.runsOf(c.state.Lanes[0].Runs)
		c.setBusy(true)
		defer c.runs.countIndexes()
		defer c.replace(c.state.Lanes[0].Whole(), nil)
		return true, c.asJob(0, func() error { return work(runs, step.Bytes) })
	})
}

// link waits for the last batches, and finds the runs that follow the one before them, as those
// of sorted input do. A chain of such runs is one input of a merge.
func (s *UnsafeExternalSorter) link() error {
	c := &s.control
	candidates := false
	err := c.withAllRuns(plan.Settle, func(sizes []plan.Run) bool {
		s.io.writeBuffers.Shrink()
		for i := 1; i < len(sizes) && !s.order.Unordered && !candidates; i++ {
			candidates = c.runs.byID[sizes[i-1].ID].Presorted && c.runs.byID[sizes[i].ID].Presorted
		}
		return true
	}, nil)
	if err != nil || !candidates {
		return err
	}
	// Two records of any size fit the working memory, which nothing else is using.
	size := max(min(c.largest(), record.Header+s.reservation.widest())+record.OffsetSize, run.SegmentSize)
	page, err := s.pinPage(2 * size)
	if err != nil {
		return err
	}
	defer page.Free()
	return c.withAllRuns(plan.Settle, func([]plan.Run) bool { return false }, func(runs []*run.Run, _ int64) error {
		follows, err := s.findFollowers(runs, page.Bytes()[:size], page.Bytes()[size:])
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, i := range follows {
			c.state.Lanes[0].Runs[i].Follows = true
		}
		return err
	})
}

// findFollowers returns the numbers of the runs that start no earlier than the one before ends.
func (s *UnsafeExternalSorter) findFollowers(runs []*run.Run, left, right []byte) (follows []int, err error) {
	access := run.Access{Pool: &s.io.readBuffers, Gate: new(gate.Gate), Meter: &s.io.merges.Meter}
	err = s.withCallbacks(func() error {
		for i := 1; i < len(runs) && s.status.stop() == nil; i++ {
			a, b := runs[i-1], runs[i]
			if !a.Presorted || !b.Presorted {
				continue
			}
			last, err := a.RecordAt(&access, a.Last(), left)
			if err != nil {
				return err
			}
			first, err := b.RecordAt(&access, b.Start, right)
			if err != nil {
				return err
			}
			if s.order.CompareRecords(&last, &first) <= 0 {
				follows = append(follows, i)
			}
		}
		return nil
	})
	return follows, err
}
