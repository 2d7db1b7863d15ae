package extsorter

import (
	"cmp"
	"slices"

	"github.com/tungsort/tungsort/extsorter/internal/merge"
	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/extsorter/internal/run"
)

// This file is the part of the controller that opens merges, and takes them back.

// An openMerge is a merge that the controller can suspend.
type openMerge struct {
	*merge.Merge
	runs []*run.Run
	// reader is its owner, or nil if that is a job, which sees to the runs by itself.
	reader *reader
}

// openMerge takes the memory of a step's merge, or returns nil if it is not there.
func (c *controller) openMerge(step *plan.Step, config merge.Config, owner *reader) (*openMerge, error) {
	io := &c.s.io
	config.Size, config.Runs = step.Merge, c.runs.runsOf(config.Sizes)
	m, err := merge.Open(&io.merges, config)
	if m == nil {
		return nil, err
	}
	io.readBuffers.Fill(step.Reads)
	c.state.NoteOpened(config.Sizes)
	return &openMerge{m, config.Runs, owner}, nil
}

// list lets the planner suspend a merge.
func (c *controller) list(o *openMerge, memory int64) {
	c.merges = append(c.merges, o)
	c.state.Merges = append(c.state.Merges, plan.OpenMerge{Memory: memory, Job: o.reader == nil})
}

// unlist reports whether the merge was listed. If so, the caller must end it.
func (c *controller) unlist(o *openMerge) bool {
	i := slices.Index(c.merges, o)
	if i >= 0 {
		c.merges, c.state.Merges = slices.Delete(c.merges, i, i+1), slices.Delete(c.state.Merges, i, i+1)
	}
	return i >= 0
}

// suspendFor suspends a merge for a need. A neighbour takes it at once. The sorter's own goroutines
// let its reader fill an output first, so that iterators which take turns all get on.
func (c *controller) suspendFor(need *plan.Need, o *openMerge) {
	if !need.Releases() {
		_ = c.unlocked(func() error {
			o.reader.turn.Lock()
			return nil
		})
		defer o.reader.turn.Unlock()
	}
	var held int64
	for _, m := range c.state.Merges {
		held += m.Memory
	}
	c.suspend(o)
	if need.Releases() && !need.Pressed { // one request may take many merges, and counts once
		need.Pressed = c.state.Thrashing()
		c.state.NotePressed(held)
	}
}

// suspend ends a merge, unless another goroutine has, and keeps its reader's place in each run.
func (c *controller) suspend(o *openMerge) {
	if !c.unlist(o) {
		return
	}
	consumes := o.reader != nil && o.reader.consumes
	var outcome merge.Outcome
	c.ending(o, func() {
		outcome = o.Suspend()
		if consumes {
			c.s.status.fail(o.discardPassed(outcome))
		}
	})
	c.state.NoteClosed(outcome.Delivered, outcome.Wasted)
	c.drain(o, outcome)
	switch {
	case consumes:
		c.replace(c.state.Lanes[0].Whole(), nil)
	case o.reader != nil && outcome.Positions != nil:
		o.reader.places = outcome.Positions
	}
}

// closeMerge is suspend for a merge that nobody will go on with.
func (c *controller) closeMerge(o *openMerge) {
	if !c.unlist(o) {
		return
	}
	var outcome merge.Outcome
	c.ending(o, func() { outcome = o.Close() })
	c.state.NoteClosed(outcome.Delivered, 0)
	c.drain(o, outcome)
}

// ending calls end as a job, for a merge that is no longer listed. Nobody may touch its runs
// meanwhile. Those of a job's merge are busy already.
func (c *controller) ending(o *openMerge, end func()) {
	if o.reader != nil {
		c.state.Ending++
		defer func() { c.state.Ending-- }()
	}
	_ = c.asJob(0, func() error {
		end()
		return nil
	})
}

// discardPassed gives back what the merge's reader has passed.
func (o *openMerge) discardPassed(outcome merge.Outcome) (err error) {
	for i, position := range outcome.Positions {
		err = cmp.Or(err, o.runs[i].Discard(position))
	}
	return err
}

// drain keeps count of a merge whose reads have not all returned.
func (c *controller) drain(o *openMerge, outcome merge.Outcome) {
	if !outcome.Draining {
		return
	}
	foreign := &c.s.status.watch.foreign
	c.state.Draining++
	foreign.Add(1)
	c.background.Go(func() {
		o.Drain()
		foreign.Add(-1)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.state.Draining--
		c.notify()
	})
}
