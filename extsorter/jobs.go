package extsorter

import (
	"slices"

	"github.com/tungsort/tungsort/internal/panics"
	"github.com/tungsort/tungsort/internal/run"
)

// A crew is the sorter's lanes, and the jobs that run in them. Lane 0 is always
// equipped and belongs to whoever holds the lock; each other has a goroutine for
// as long as it has a job.
type crew struct {
	lanes []*run.Lane
	size  int    // how many lanes the memory is divided for
	jobs  []*job // started in the background, and not yet collected
	done  chan *job
}

// A job sorts a batch, writes it, or both. It touches nothing that the lock guards.
type job struct {
	before, after  run.Run
	sort, write    bool
	lane           *run.Lane
	segment, count int // the bounds of a segment
	check          func() error
	err            error
}

func (s *UnsafeExternalSorter) newJob(r run.Run, sort, write bool) *job {
	return &job{
		before: r, after: r, sort: sort, write: write, lane: s.lane(0), check: s.check,
		segment: s.opts.segmentSize(s.mem.Share()), count: s.opts.segmentRecords(),
	}
}

func (j *job) do() error {
	if j.sort {
		j.before.Batch.Sort()
		j.after = run.InMemory(j.before.Batch, j.segment)
	}
	if !j.write {
		return nil
	}
	written, err := j.lane.Spill(j.after, j.segment, j.count, j.check)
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

// dispatch starts a job in the background if a lane is free. If none is, the caller
// would only wait for memory, so it does the job itself.
func (s *UnsafeExternalSorter) dispatch(j *job) error {
	c := &s.crew
	for len(c.done) > 0 {
		if err := s.collect(); err != nil {
			return err
		}
	}
	for i := 1; i < c.size; i++ {
		lane := s.lane(i)
		if slices.ContainsFunc(c.jobs, func(other *job) bool { return other.lane == lane }) {
			continue
		}
		if ok, err := lane.Equip(); err != nil {
			return err
		} else if !ok {
			break
		}
		if c.done == nil {
			c.done = make(chan *job, maxLanes)
		}
		j.lane, j.err = lane, errPanicked // unless do returns
		c.jobs = append(c.jobs, j)
		go func() {
			defer func() { c.done <- j }()
			j.err = panics.Catch(j.do)
		}()
		return nil
	}
	return s.perform(j)
}

// perform does a job on this goroutine.
func (s *UnsafeExternalSorter) perform(j *job) error {
	j.err = j.do()
	return s.record(j)
}

// collect waits for a job in the background to end.
func (s *UnsafeExternalSorter) collect() error {
	j := <-s.crew.done
	s.crew.jobs = slices.DeleteFunc(s.crew.jobs, func(other *job) bool { return other == j })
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

// writeOldest has up to n runs written, and reports whether there were any.
func (s *UnsafeExternalSorter) writeOldest(n int) (some bool, err error) {
	for ; n > 0 && err == nil; n-- {
		j := s.oldestInMemory()
		if j == nil {
			break
		}
		some, err = true, s.dispatch(j)
	}
	return some, err
}

// stripLanes frees the memory of all lanes but the first, which must be idle, and
// reports whether they had any.
func (s *UnsafeExternalSorter) stripLanes() (some bool) {
	for _, lane := range s.crew.lanes[1:] {
		some = lane.Strip() || some
	}
	return some
}
