package extsorter

import (
	"github.com/tungsort/tungsort/extsorter/internal/gate"
	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/extsorter/internal/readahead"
	"github.com/tungsort/tungsort/extsorter/internal/run"
)

// cacheIndexes brings the runs' indexes into memory, as far as the planner can spare it, so that a
// seek makes one read for each run. Those of saved results are checked even if they are not kept,
// since a full read would never look at them.
func (s *UnsafeExternalSorter) cacheIndexes() error {
	return s.control.withAllRuns(plan.Index, func(runs []plan.Run) bool { return len(runs) == 0 }, func(runs []*run.Run, room int64) error {
		foreign := &s.status.watch.foreign
		foreign.Add(1)
		defer foreign.Add(-1)
		var files []*run.Run
		var keep []bool
		// Half of the room is for reading them all at once, and is then free again.
		kept := room / 2
		for _, r := range runs {
			size := r.IndexSize()
			fits := size > 0 && size <= kept
			if fits {
				kept -= size
			}
			if fits && r.InMemory() {
				r.SampleIndex(s.mem, &s.order)
			} else if fits || size > 0 && s.config.saved && !r.InMemory() {
				files, keep = append(files, r), append(keep, fits)
			}
		}
		for len(files) > 0 {
			n, err := s.loadIndexes(files, keep, room/2)
			if err != nil {
				return err
			}
			files, keep = files[n:], keep[n:]
		}
		return nil
	})
}

// loadIndexes reads the indexes of as many of the first runs as can be in flight at once in some
// memory, and returns how many.
func (s *UnsafeExternalSorter) loadIndexes(runs []*run.Run, keep []bool, room int64) (count int, err error) {
	const slack = 2 * run.LeastIO // a read is rounded up, and starts anywhere
	var each int64
	for ; count < min(len(runs), s.io.readers.Size); count++ {
		next := max(each, runs[count].IndexLength()+slack)
		if next*int64(count+1) > room {
			break
		}
		each = next
	}
	access := run.Access{Pool: &s.io.readBuffers, Gate: new(gate.Gate), Meter: &s.io.merges.Meter}
	ahead := &readahead.Group{Context: s.status.ctx, Gate: access.Gate, Mem: s.mem, Readers: &s.io.readers, ReadTime: &s.io.merges.ReadTime}
	defer ahead.Drain()
	cursors := make([]run.Cursor, max(count, 1))
	if count > 0 {
		ahead.Allow(each*int64(count), count)
	}
	for i := range cursors {
		cursors[i] = run.NewCursor(&access, runs[i:i+1], run.StartOf(runs[i:]))
		if count > 0 {
			cursors[i].Ahead = ahead.NewStream()
			defer cursors[i].Ahead.Close()
			cursors[i].PrimeIndex()
		}
	}
	for i := range cursors {
		// The input has ended, so the stage is free.
		if err := cursors[i].LoadIndex(s.mem, s.first.stage[:], keep[i]); err != nil {
			return 0, err
		}
		if count > 0 {
			cursors[i].Ahead.Close()
		}
	}
	return len(cursors), s.status.stop()
}
