package extsorter

import (
	"cmp"
	"fmt"

	"github.com/tungsort/tungsort/insorter"
	"github.com/tungsort/tungsort/internal/batch"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/internal/run"
	"github.com/tungsort/tungsort/memory"
)

// A filler is the batch being filled, and what those before it have taught.
type filler struct {
	batch *batch.Batch
	// recordSize is that of the last batch if it filled up, and otherwise 0.
	recordSize int64
	// spilling is set once memory has run out: from then on a full batch is
	// written at once, while the next one fills.
	spilling bool
	// A batch whose keys did not repeat makes the next ones go without an index,
	// for twice as long each time.
	indexed         bool
	unindexed, rest int
}

func (f *filler) free() {
	if f.batch != nil {
		f.batch.Free()
		f.batch = nil
	}
}

// add puts one record in the batch, and makes room for it if need be.
func (s *UnsafeExternalSorter) add(r record.Record) error {
	for asked := false; ; {
		if s.filler.batch == nil {
			if err := s.boundRuns(); err != nil {
				return err
			}
			s.startBatch()
		}
		b := s.filler.batch
		switch added, err := b.Add(&r); {
		case err != nil:
			return err
		case added && b.Len() == s.opts.SpillAfter:
			return s.finishBatch(true)
		case added:
			return nil
		}

		grown, short, err := b.Grow(&r)
		switch {
		case err != nil:
		case grown:
			asked = false
		case short > 0 && !asked:
			asked = true
			err = s.reclaim(short)
		case b.Prune():
		case short > 0:
			err = s.makeRoom()
		default:
			s.filler.recordSize = b.RecordSize()
			err = s.finishBatch(s.filler.spilling)
		}
		if err != nil {
			return err
		}
	}
}

// startBatch divides the memory that the sorter can plan on among its lanes.
func (s *UnsafeExternalSorter) startBatch() {
	f := &s.filler
	by := s.opts.Order.By
	f.indexed = s.opts.folds() && by == insorter.ByKey && f.rest == 0
	f.rest = max(f.rest-1, 0)

	room, laneMemory := s.room(), s.opts.format().LaneMemory()
	lanes := min(max((room+laneMemory)/(minLaneBatch+laneMemory), 1), int64(s.opts.Workers))
	most := min(int64(firstBatch)<<min(len(s.runs)/8, 16), maxBatch)
	if f.indexed || s.opts.Limit > 0 {
		// One large batch has the best chance to fold or drop its way out of a spill.
		lanes, most = 1, maxBatch
	}
	s.crew.size = int(lanes)
	quota := min(room, most)
	if lanes > 1 {
		// One batch more than lanes lets a worker go straight on to the next.
		quota = min((room-(lanes-1)*laneMemory)/(lanes+1), most)
	}
	f.batch = batch.New(&s.rules, quota, f.recordSize, f.indexed)
}

// room returns the memory that the sorter can plan on for batches or a merge.
func (s *UnsafeExternalSorter) room() int64 { return s.mem.Share() - s.opts.fixedMemory() }

// seal makes a run of the batch, and returns the job that will sort it. It returns
// nil if the batch has nothing to sort.
func (s *UnsafeExternalSorter) seal(write bool) *job {
	f := &s.filler
	b := f.batch
	if b == nil || b.Empty() {
		f.free()
		return nil
	}
	switch {
	case f.indexed && b.Repeats():
		f.unindexed = 0
	case f.indexed:
		f.unindexed = min(max(2*f.unindexed, 4), 64)
		f.rest = f.unindexed
	}
	f.batch = nil
	s.runs = append(s.runs, run.Run{Batch: b})
	return s.newJob(s.runs[len(s.runs)-1], true, write)
}

// finishBatch has the batch sorted and perhaps written, by a worker if there is one.
func (s *UnsafeExternalSorter) finishBatch(write bool) error {
	if j := s.seal(write); j != nil {
		return s.dispatch(j)
	}
	return nil
}

// makeRoom takes one step towards more memory, when nobody else will give any.
func (s *UnsafeExternalSorter) makeRoom() error {
	f := &s.filler
	f.spilling = true
	switch j := s.oldestInMemory(); {
	case j != nil && len(s.crew.jobs) <= s.crew.size:
		return s.dispatch(j)
	case len(s.crew.jobs) > 0:
		return s.collect()
	case f.batch.Len() > 0:
		f.recordSize = f.batch.RecordSize()
		return s.finishBatch(true)
	case f.recordSize > 0:
		// The batch was planned large. One that starts small fits the reservation.
		f.free()
		f.recordSize = 0
	case s.stripLanes():
	default:
		return errOverReservation
	}
	return nil
}

var errOverReservation = fmt.Errorf("%w: the sorter's reservation does not cover its next step", memory.ErrOutOfMemory)

// reclaim asks other consumers for n bytes. It lets go of the lock meanwhile, so
// the batch and the runs may have been spilled by the time it returns.
func (s *UnsafeExternalSorter) reclaim(n int64) (err error) {
	s.unlocked(func() { _, err = s.mem.Reclaim(s.ctx, n) })
	return cmp.Or(s.err, err)
}

func (s *UnsafeExternalSorter) unlocked(f func()) {
	s.unlock()
	defer func() { s.lock <- struct{}{} }()
	f()
}
