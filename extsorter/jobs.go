package extsorter

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tungsort/tungsort/internal/panics"
	"github.com/tungsort/tungsort/internal/run"
)

// A crew is the sorter's lanes, and the jobs that wait for them or run in them.
// Lane 0 is always equipped and belongs to whoever holds the lock. Each other has a
// goroutine for as long as there are jobs in the queue.
type crew struct {
	lanes   []*run.Lane
	size    int    // how many lanes the memory is divided for
	jobs    []*job // queued, and not yet collected
	queue   chan *job
	done    chan *job
	busy    [maxLanes]atomic.Bool
	workers sync.WaitGroup
}

// A job sorts a batch, writes it, or both. It touches nothing that the lock guards.
type job struct {
	before, after  run.Run
	sort, write    bool
	segment, count int // the bounds of a segment
	check          func() error
	err            error
}

func (s *UnsafeExternalSorter) newJob(r run.Run, sort, write bool) *job {
	return &job{
		before: r, after: r, sort: sort, write: write, check: s.check,
		segment: s.opts.segmentSize(s.mem.Share()), count: s.opts.segmentRecords(),
	}
}

func (j *job) do(lane *run.Lane) error {
	if j.sort {
		j.before.Batch.Sort()
		j.after = run.InMemory(j.before.Batch, j.segment)
	}
	if !j.write {
		return nil
	}
	written, err := lane.Spill(j.after, j.segment, j.count, j.check)
	if err == nil {
		j.after = written
		j.before.Batch.Free()
	}
	return err
}

func (s *UnsafeExternalSorter) lane(i int) *run.Lane {
	for len(s.crew.lanes) <= i {
		s.crew.lanes = append(s.crew.lanes, run.NewLane(s.opts.format(), s.mem, s.opts.Scratch))
	}
	return s.crew.lanes[i]
}

// dispatch queues a job, and starts a worker for it if a lane is free. A sorter with
// one lane does the job at once.
func (s *UnsafeExternalSorter) dispatch(j *job) error {
	c := &s.crew
	if c.size < 2 {
		return s.perform(j)
	}
	if c.queue == nil {
		c.queue, c.done = make(chan *job, 2*maxLanes), make(chan *job, 2*maxLanes)
	}
	for len(c.done) > 0 || len(c.jobs) >= 2*c.size {
		if err := s.collect(); err != nil {
			return err
		}
	}
	c.jobs = append(c.jobs, j)
	c.queue <- j
	for i := 1; i < c.size; i++ {
		if lane, busy := s.lane(i), &c.busy[i]; !busy.Load() {
			ok, err := lane.Equip()
			if ok {
				busy.Store(true)
				c.workers.Go(func() { c.work(lane, busy) })
			}
			return err
		}
	}
	return nil
}

// work does jobs until the queue is empty. One that arrives just then is left for
// the next worker, or for collect.
func (c *crew) work(lane *run.Lane, busy *atomic.Bool) {
	defer busy.Store(false)
	for j := c.take(); j != nil; j = c.take() {
		func() {
			defer func() { c.done <- j }()
			j.err = errPanicked // unless do returns
			j.err = panics.Catch(func() error { return j.do(lane) })
		}()
	}
}

// take returns a job from the queue, or nil.
func (c *crew) take() *job {
	select {
	case j := <-c.queue:
		return j
	default:
		return nil
	}
}

func (c *crew) forget(j *job) {
	c.jobs = slices.DeleteFunc(c.jobs, func(other *job) bool { return other == j })
}

// abandon drops the jobs in the queue, and waits for those that have started.
func (c *crew) abandon() {
	for j := c.take(); j != nil; j = c.take() {
		c.forget(j)
	}
	for len(c.jobs) > 0 {
		c.forget(<-c.done)
	}
}

// perform does a job on this goroutine.
func (s *UnsafeExternalSorter) perform(j *job) error {
	j.err = j.do(s.lane(0))
	return s.record(j)
}

// collect sees one job through. Rather than wait for a worker, it does one itself.
func (s *UnsafeExternalSorter) collect() error {
	c := &s.crew
	if len(c.done) == 0 {
		if j := c.take(); j != nil {
			c.forget(j)
			return s.perform(j)
		}
	}
	j := <-c.done
	c.forget(j)
	return s.record(j)
}

func (s *UnsafeExternalSorter) collectAll() error {
	for len(s.crew.jobs) > 0 {
		if err := s.collect(); err != nil {
			return err
		}
	}
	return nil
}

// record puts the run that a job made in its place.
func (s *UnsafeExternalSorter) record(j *job) error {
	i := len(s.runs) - 1
	for s.runs[i].Batch != j.before.Batch {
		i--
	}
	if s.runs[i] = j.after; j.after.File != nil {
		s.stats.Runs++
		s.noteWritten(&j.after)
	}
	return j.err
}

func (s *UnsafeExternalSorter) noteWritten(r *run.Run) {
	s.stats.BytesSpilled += r.Size()
	s.stats.MergePasses = max(s.stats.MergePasses, int(r.Passes)+1)
}

// oldestInMemory returns a job to write the oldest run that is in memory and has no
// job, or nil if there is none.
func (s *UnsafeExternalSorter) oldestInMemory() *job {
	for _, r := range s.runs {
		if r.Batch != nil && !slices.ContainsFunc(s.crew.jobs, func(j *job) bool { return j.before.Batch == r.Batch }) {
			return s.newJob(r, false, true)
		}
	}
	return nil
}

// stripLanes frees the memory of all lanes but the first, and reports whether they
// had any. There must be no jobs.
func (s *UnsafeExternalSorter) stripLanes() (some bool) {
	s.crew.workers.Wait()
	for _, lane := range s.crew.lanes[1:] {
		some = lane.Strip() || some
	}
	return some
}
