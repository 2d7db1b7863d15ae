package extsorter

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/tungsort/tungsort/extsorter/internal/fold"
	"github.com/tungsort/tungsort/extsorter/internal/gate"
	"github.com/tungsort/tungsort/extsorter/internal/merge"
	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/extsorter/internal/run"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/memory"
)

// A mergeJob is a merge that no iterator reads: a pass, or the search for the end of a top N.
//
// It may stop early: a neighbour may suspend it, its context may end, or a read may fail. None of
// those harms the runs. A pass then keeps what it has written, and what is left of its runs comes
// after that, which keeps ties in order.
type mergeJob struct {
	c      *controller
	ctx    context.Context
	open   *openMerge
	folder *fold.Folder // nil unless it folds
	page   *memory.Page // the folder's
	// stopped is why it stopped early, if it did.
	stopped error
	// tooFew says that a Trim has come to the end of the runs before the Limit.
	tooFew bool
}

// startMergeJob takes the memory of a step, or returns nil if it is not there.
func (c *controller) startMergeJob(ctx context.Context, step *plan.Step, config merge.Config) (_ *mergeJob, err error) {
	j := &mergeJob{c: c, ctx: ctx}
	if step.Fold {
		if j.page, err = c.s.mem.TryAllocatePage(int(c.state.FoldBuffer)); j.page == nil {
			return nil, err
		}
		// What the page has beyond the widest record would make records that the reservation does not cover.
		j.folder = c.s.newFolder()
		j.folder.SetBuffer(j.page.Bytes()[:min(len(j.page.Bytes()), max(record.Header+c.s.reservation.widest(), plan.OutputSize))])
	}
	config.Context = ctx
	if j.open, err = c.openMerge(step, config, nil); j.open == nil {
		j.page.Free()
		return nil, err
	}
	// A pass in the background only spills, and so is the quickest way to free memory.
	if !step.Background {
		c.list(j.open, step.Merge.Memory)
	}
	return j, nil
}

func (s *UnsafeExternalSorter) newFolder() *fold.Folder {
	return &fold.Folder{Order: &s.order, Combine: s.config.Combine, MaxSize: s.config.sizeLimit(), Stop: s.io.format.Stop}
}

// each gives use the merge's records, some at a time, until it reports that it has had enough. It
// returns only use's error, and notes any other in j.stopped.
func (j *mergeJob) each(use func(*record.Sorted) (enough bool, err error)) (err error) {
	for enough := false; !enough && err == nil && j.stopped == nil; {
		j.stopped = j.c.s.withCallbacks(func() error {
			return j.open.Use(func() error {
				s, stopped := j.open.Next()
				enough = s == nil
				if !enough {
					enough, err = use(s)
				}
				return cmp.Or(stopped, contextError(j.ctx))
			})
		})
		j.c.mu.Lock()
		j.c.notify() // a merge of runs in memory frees their pages as it goes
		j.c.mu.Unlock()
	}
	return err
}

// finish takes the merge off the list, and returns the error for the job's caller. The merge
// must have been suspended. The caller holds the lock.
func (j *mergeJob) finish() error {
	c := j.c
	if c.unlist(j.open) {
		c.drain(j.open, j.open.Suspend())
	}
	j.page.Free()
	switch {
	case errors.Is(j.stopped, merge.ErrStarved):
		c.state.WideKeys = true
	case !errors.Is(j.stopped, gate.ErrClosed):
		return j.stopped
	}
	return nil
}

// pass merges some runs into one, and reports whether there was memory for it.
func (c *controller) pass(ctx context.Context, step *plan.Step) (ok bool, err error) {
	window, target, pageSize, background := step.Runs, step.Target, step.PageSize, step.Background
	sizes := c.state.In(window)
	j, err := c.startMergeJob(ctx, step, merge.Config{Sizes: sizes, Consume: true})
	if j == nil {
		return false, err
	}
	markBusy(sizes, true)
	c.state.Passes++
	c.state.Lane(window.Writer()).Trimmed = false
	starts := make([]int64, len(sizes))
	for i, r := range j.open.runs {
		starts[i] = r.Start.Record
	}
	var runs made
	var stopped error
	c.dispatch(c.newJob(func() (err error) {
		defer j.open.Suspend()
		runs, err = j.write(pageSize)
		return cmp.Or(err, j.open.discardPassed(j.open.Suspend()))
	}, func() {
		stopped = j.finish()
		if background {
			c.s.status.fail(stopped)
		}
		for _, r := range c.readers {
			if r.places != nil {
				r.places = movePlaces(r.places, c.state.Index(window), j.open.runs, starts, runs)
			}
		}
		c.replace(window, runs)
		c.state.Passes--
		c.state.Kept = min(c.state.Kept, c.state.Bytes)
		c.noteWritten(runs, target)
	}), step)
	if background {
		return true, nil
	}
	return true, stopped
}

// write writes the merge's records as a run.
func (j *mergeJob) write(pageSize int) (made, error) {
	s, expected, passes := j.c.s, j.open.Shape(), 0
	for _, r := range j.open.runs {
		passes = max(passes, r.Passes)
		if !r.InMemory() {
			passes = max(passes, r.Passes+1)
		}
	}
	if j.folder != nil && s.config.Combine != nil {
		expected.Mixed = expected.Layout.Fixed() // a result may have any size
	}
	runs, err := s.writeRun(expected, pageSize, func(w *run.Writer) error {
		if j.folder == nil {
			return j.each(func(s *record.Sorted) (bool, error) { return false, w.Add(s) })
		}
		if err := j.each(func(s *record.Sorted) (bool, error) { return false, j.fold(w, s) }); err != nil {
			return err
		}
		j.folder.Close()
		return w.AddBlock(j.folder.Finished())
	})
	for _, r := range runs {
		r.Passes = passes
	}
	return runs, err
}

// fold folds some records and writes them. A result that outgrows the buffer is written as it is:
// the last merge folds the rest into it.
func (j *mergeJob) fold(w *run.Writer, s *record.Sorted) error {
	f, buf := j.folder, j.folder.Buffer()
	for len(s.Pairs) > 0 {
		need, err := f.AddBulk(s, plan.OutputSize/2)
		if err != nil {
			return err
		}
		if need > len(buf) {
			f.Close()
		}
		if err := w.AddBlock(f.Finished()); err != nil {
			return err
		}
		f.Drop()
		if need > 0 {
			f.SetBuffer(buf)
		}
	}
	return nil
}

// trim cuts all the runs off after the first Limit records of their merge, or with a fold after
// those of the first Limit keys. It reports whether there was memory for that.
func (c *controller) trim(ctx context.Context, need *plan.Need, step *plan.Step) (ok bool, err error) {
	sizes := c.allRuns()
	j, err := c.startMergeJob(ctx, step, merge.Config{Sizes: sizes})
	if j == nil {
		return false, err
	}
	c.setBusy(true)
	var stopped error
	last := need.Kind == plan.Cut
	c.dispatch(c.newJob(func() error {
		defer j.open.Suspend()
		return j.cutAtLimit(c.s.config.Limit)
	}, func() {
		stopped = j.finish()
		c.refresh(sizes)
		c.state.TooFewKeys = j.tooFew
		c.state.NoteTrimmed(j.stopped == nil && last)
	}), step)
	return true, stopped
}

func (j *mergeJob) cutAtLimit(limit int64) error {
	var last *record.Record // a copy of the Limit-th key, if there are that many
	left := limit
	err := j.each(func(s *record.Sorted) (enough bool, err error) {
		if j.folder != nil {
			return j.skipKeys(s, limit, &last)
		}
		n := int(min(left, int64(len(s.Pairs))))
		left -= int64(n)
		if left == 0 {
			last = boundOf(s.At(n - 1))
		}
		s.Skip(n)
		return left == 0, nil
	})
	if err != nil || j.stopped != nil {
		return err
	}
	j.tooFew = last == nil
	for i, position := range j.open.Suspend().Positions {
		err = cmp.Or(err, j.open.runs[i].CutOff(position.Record))
	}
	return cmp.Or(err, j.c.s.withCallbacks(func() error {
		j.c.s.top.tighten(last)
		return nil
	}))
}

// skipKeys passes records until it has come to the end of the last of some keys.
func (j *mergeJob) skipKeys(s *record.Sorted, keys int64, last **record.Record) (enough bool, err error) {
	f := j.folder
	f.Combine = nil // only the keys matter
	f.Drop()
	if _, err := f.Add(s, math.MaxInt, keys); err != nil || f.Keys() < keys {
		return false, err
	}
	if *last == nil {
		*last = boundOf(f.Last())
	}
	return !f.Holding(), nil
}
