package extsorter

import (
	"time"

	"github.com/tungsort/tungsort/extsorter/internal/batch"
	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/extsorter/internal/run"
	"github.com/tungsort/tungsort/extsorter/internal/workers"
	"github.com/tungsort/tungsort/internal/panics"
	"github.com/tungsort/tungsort/internal/record"
)

// This file is the part of the controller that makes runs of batches, and spills runs.

// newJob returns a job that does some work, and then calls finish with the lock held. An error or
// a panic of the work fails the sorter. The caller holds the lock, and must dispatch the job.
func (c *controller) newJob(work func() error, finish func()) *workers.Job {
	c.state.Jobs++
	return &workers.Job{MayWait: true, Do: func() error {
		err := errPanicked // unless Catch returns
		defer func() {
			c.s.status.fail(err)
			c.mu.Lock()
			defer c.mu.Unlock()
			finish()
			c.endJob()
		}()
		err = panics.Catch(work)
		return nil
	}}
}

// manyWriters is the number from which writers do not sort on their own stacks.
const manyWriters = 16

// dispatch has a job done, by a worker or at once.
func (c *controller) dispatch(job *workers.Job, step *plan.Step) {
	c.s.io.writeBuffers.Fill(step.Writes)
	if step.Background {
		c.s.io.workers.Start(job, false)
	} else if len(c.writers) > manyWriters {
		_ = c.unlocked(job.RunApart) // it fails the sorter by itself
	} else {
		_ = c.unlocked(job.Run)
	}
}

// seal ends a writer's batch, gives it its place in the list, and has a run made of it.
func (c *controller) seal(step *plan.Step) {
	w := c.writer(step.Writer)
	var job *workers.Job
	_ = c.unlocked(func() error {
		w.mu.Lock()
		defer w.mu.Unlock()
		if b := w.takeBatch(); b != nil { // or else another goroutine was first
			c.mu.Lock()
			defer c.mu.Unlock()
			job = c.sealJob(w.id, b, step)
		}
		return nil
	})
	if step.Target != plan.ToFile {
		step.Writes = plan.Buffers{}
	}
	if job != nil {
		c.dispatch(job, step)
	}
}

func (c *controller) sealJob(writer int, b batch.Batch, step *plan.Step) *workers.Job {
	c.state.Lane(writer).Batch = 0
	contents := b.Contents()
	if contents.Records == 0 || c.s.status.failed() {
		b.Free()
		return nil
	}
	place := plan.Run{ID: c.state.NewID(), Busy: true}
	if step.Target == plan.ToMemory {
		place.Promised = contents.Bytes
	}
	window, target, pageSize := c.state.Append(writer, place), step.Target, step.PageSize
	var runs made
	return c.newJob(func() (err error) {
		defer b.Free()
		runs, err = c.s.writeBatch(b, target, pageSize)
		return err
	}, func() {
		c.replace(window, runs)
		c.noteWritten(runs, target)
	})
}

// noteWritten counts what has gone to files as one run.
func (c *controller) noteWritten(runs made, target plan.Target) {
	counters, counted := &c.s.counters, false
	for _, r := range runs {
		if r.InMemory() {
			continue
		}
		if r.Passes == 0 && !counted {
			counters.runs, counted = counters.runs+1, true
		}
		counters.passes, counters.spilled = max(counters.passes, r.Passes+1), counters.spilled+r.Stored()
		c.state.Spilling = c.state.Spilling || target != plan.ToFile
		c.state.Slow = c.state.Slow || r.Uncached()
	}
}

func (s *UnsafeExternalSorter) sortBatch(b batch.Batch) (shape run.Shape, err error) {
	start := time.Now()
	err = s.withCallbacks(func() (err error) {
		var nth *record.Record
		shape, nth, err = b.Sort(s.io.format.Stop)
		s.top.tighten(nth)
		return err
	})
	s.counters.sortTime.Add(int64(time.Since(start)))
	return shape, err
}

func (s *UnsafeExternalSorter) writeBatch(b batch.Batch, target plan.Target, pageSize int) (made, error) {
	shape, err := s.sortBatch(b)
	if err != nil {
		return nil, err
	}
	start := time.Now()
	defer func() { s.counters.writeTime.Add(int64(time.Since(start))) }()
	switch target {
	case plan.InPlace:
		if r := b.InPlace(shape); r != nil {
			return made{r}, nil
		}
	case plan.ToFile:
		pageSize = 0
	}
	return s.writeRun(shape, pageSize, b.WriteTo)
}

// writeRun makes a run of what write gives it. With a pageSize, it is in memory as far as it fits.
func (s *UnsafeExternalSorter) writeRun(expected run.Shape, pageSize int, write func(*run.Writer) error) (made, error) {
	if err := s.status.stop(); err != nil {
		return nil, err
	}
	w := run.NewWriter(&s.io.format, expected, pageSize)
	defer w.Close()
	if err := write(w); err != nil {
		return nil, err
	}
	return w.Finish()
}

// spill moves a run from memory to a file. It keeps its name, its place in any chain, and the
// numbers of its records, so readers' places in it stay right.
func (c *controller) spill(step *plan.Step) {
	s, window := c.s, step.Runs
	size := &c.state.In(window)[0]
	size.Busy = true
	old, id := c.runs.byID[size.ID], size.ID
	shape := old.Shape
	shape.Records, shape.Bytes = size.Records, size.Bytes
	var runs made
	c.dispatch(c.newJob(func() (err error) {
		start := time.Now()
		defer func() { s.counters.writeTime.Add(int64(time.Since(start))) }()
		if runs, err = s.writeRun(shape, 0, old.WriteTo); err != nil {
			return err
		}
		runs[0].Passes = old.Passes
		return old.Free()
	}, func() {
		if len(runs) > 0 {
			c.runs.byID[id] = runs[0]
		}
		c.replace(window, nil)
		c.noteWritten(runs, plan.ToFile)
	}), step)
}
