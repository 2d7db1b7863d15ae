package extsorter

import (
	"math"
	"slices"

	"github.com/tungsort/tungsort/insorter"
	"github.com/tungsort/tungsort/internal/merge"
	"github.com/tungsort/tungsort/internal/run"
	"github.com/tungsort/tungsort/memory"
)

// A merging is a merger and the memory that it reads into.
type merging struct {
	*merge.Merger
	mem     *memory.Consumer
	buffers *memory.Page
	heap    int64 // charged for the merger itself
}

func (m *merging) close() {
	if m == nil {
		return
	}
	if m.Merger != nil {
		m.Stop()
	}
	m.buffers.Free()
	m.mem.Release(m.heap)
	m.heap = 0
}

// mergeMemory returns what a merge of the runs into segments of a size takes.
func (s *UnsafeExternalSorter) mergeMemory(runs []run.Run, size int) int64 {
	return int64(merge.OutputSize(runs, s.rules.Fold, size) + merge.BufferMemory(runs) + merge.Chains(runs)*merge.InputMemory)
}

// openMerge sets s.merge and s.output up from idle or reserved memory, and reports
// whether it could. With several lanes, the merge reads ahead.
func (s *UnsafeExternalSorter) openMerge(runs []run.Run, size int, lanes []*run.Lane, consume bool) (bool, error) {
	m := &merging{mem: s.mem, heap: int64(merge.Chains(runs)) * merge.InputMemory}
	if !s.mem.TryAcquire(m.heap) {
		return false, nil
	}
	out, err := s.mem.TryAllocatePage(merge.OutputSize(runs, s.rules.Fold, size))
	if out != nil {
		m.buffers, err = s.mem.TryAllocatePage(min(len(lanes), 2) * merge.BufferMemory(runs))
	}
	if m.buffers == nil {
		out.Free()
		m.close()
		return false, err
	}
	rules := merge.Rules{Order: &s.rules.Order, Fold: s.rules.Fold, Consume: consume, Check: s.check}
	m.Merger = merge.New(rules, runs, m.buffers.Bytes(), lanes)
	s.merge, s.output = m, out
	return true, nil
}

// putOffMerge gives back the memory of the iterator's merge, but not of its
// output. The iterator plans another when it needs more records.
func (s *UnsafeExternalSorter) putOffMerge() (err error) {
	if s.merge.Consume {
		var rest []run.Run
		if rest, err = s.merge.Rest(nil); err == nil {
			s.runs = rest
		}
	}
	s.merge.close()
	s.merge = nil
	return err
}

// planOutput opens the iterator's merge, from record number start on if the sorter
// is Unordered. It does as little as it must to fit: take memory back from others,
// write runs that are in memory, and then merge some runs first. It leaves s.merge
// nil if no records are left.
func (s *UnsafeExternalSorter) planOutput(start int64) error {
	s.output.Free()
	for asked := false; ; {
		if err := s.collectAll(); err != nil {
			return err
		}
		s.stripLanes()
		linked, err := s.link()
		if err != nil {
			return err
		}
		runs := s.runs
		if s.unordered() {
			runs = runsFrom(runs, start)
		}
		if len(runs) == 0 {
			return nil
		}
		if linked {
			if ok, err := s.openOutput(runs); ok || err != nil {
				return err
			}
		}
		need := s.mergeMemory(runs, outputSize)
		if !asked {
			asked = true
			err = s.reclaim(min(need, s.room()))
		} else if j := s.oldestInMemory(); j != nil {
			err = s.perform(j)
		} else {
			err = s.mergeSome(merge.Goal{Runs: len(s.runs), Excess: need + 2*pageSlack - s.mem.Available()})
		}
		if err != nil {
			return err
		}
	}
}

func (s *UnsafeExternalSorter) unordered() bool { return s.opts.Order.By == insorter.Unordered }

// openOutput opens the iterator's merge, reading ahead if that pays and fits.
func (s *UnsafeExternalSorter) openOutput(runs []run.Run) (bool, error) {
	var size int64
	inMemory := 0
	for i := range runs {
		if size += runs[i].Size(); runs[i].Batch != nil {
			inMemory++
		}
	}
	lanes := 1
	for lanes < s.opts.Workers && size >= int64(lanes)*minLaneBatch {
		if ok, err := s.lane(lanes).Equip(); err != nil {
			return false, err
		} else if !ok {
			break
		}
		lanes++
	}
	if lanes > 1 {
		ok, err := s.openMerge(runs, outputSize, s.crew.lanes[:lanes], !s.unordered())
		// Among many runs on disk, one more is a small price for reading ahead.
		if ok || err != nil || inMemory > 0 && len(runs) > 8*inMemory {
			return ok, err
		}
		s.stripLanes()
	}
	return s.openMerge(runs, outputSize, s.crew.lanes[:1], !s.unordered())
}

// runsFrom returns a copy of the runs that starts at record number start.
func runsFrom(runs []run.Run, start int64) []run.Run {
	for len(runs) > 0 && start >= runs[0].Records {
		start, runs = start-runs[0].Records, runs[1:]
	}
	if runs = slices.Clone(runs); len(runs) > 0 {
		runs[0].Start = runs[0].Start.Plus(start)
	}
	return runs
}

// link finds the runs that follow the one before them. It reports false if it
// lacks the memory to look.
func (s *UnsafeExternalSorter) link() (bool, error) {
	for i := 1; i < len(s.runs); i++ {
		a, b := &s.runs[i-1], &s.runs[i]
		if s.unordered() {
			b.Follows = true
		} else if b.Unlinked && a.Presorted && b.Presorted {
			if ok, err := s.linkPair(a, b); !ok || err != nil {
				return false, err
			}
		}
	}
	return true, nil
}

func (s *UnsafeExternalSorter) linkPair(a, b *run.Run) (bool, error) {
	p, err := s.mem.TryAllocatePage(a.BufferSize() + b.BufferSize())
	if p == nil {
		return false, err
	}
	defer p.Free()
	return true, merge.Link(&s.rules.Order, a, b, p.Bytes(), s.lane(0))
}

// boundRuns merges some runs if there is no room to know of another. It takes a
// quarter of them at most, so that runs grow in tiers and few are copied again.
func (s *UnsafeExternalSorter) boundRuns() error {
	for len(s.runs) >= s.opts.maxRuns() {
		if err := s.spillAll(); err != nil {
			return err
		}
		if _, err := s.link(); err != nil {
			return err
		}
		if err := s.mergeSome(merge.Goal{Runs: len(s.runs) / 4, Excess: math.MaxInt64, Growing: true}); err != nil {
			return err
		}
	}
	return nil
}

// mergeSome merges some neighbours into one run. All runs must be in scratch space.
// It stops early if another goroutine wants memory, and lets that one have the lock.
func (s *UnsafeExternalSorter) mergeSome(goal merge.Goal) error {
	if len(s.runs) < 2 {
		return errOverReservation
	}
	size := s.opts.segmentSize(s.mem.Share())
	for room := s.mem.Available() - int64(merge.OutputSize(s.runs, s.rules.Fold, size)) - 2*pageSlack; ; room = room * 2 / 3 {
		start, end := merge.Window(s.runs, room, goal)
		switch ok, err := s.openMerge(s.runs[start:end], size, s.crew.lanes[:1], true); {
		case err != nil:
			return err
		case ok:
			if err := s.writeMerge(start, end, size); err != nil {
				return err
			}
			s.unlocked(func() {})
			return s.err
		case end-start == 2:
			return errOverReservation
		}
	}
}

// pageSlack allows for a page's size being rounded up.
const pageSlack = 4 << 10

// writeMerge writes the open merge, of s.runs[start:end], as a run in their place.
// If it stops early, what is left of them comes after that run, which keeps ties
// in order.
func (s *UnsafeExternalSorter) writeMerge(start, end, size int) error {
	defer s.output.Free()
	w, err := s.lane(0).NewWriter()
	for whole := false; err == nil && !whole; {
		segment, failed := s.merge.Fill(s.output.Bytes(), size, s.opts.segmentRecords())
		if err, whole = failed, len(segment) == 0; err == nil && !whole {
			err = w.Add(segment)
		}
		if s.wanted.Load() > 0 && !s.unordered() { // a cut run no longer knows its count
			break
		}
	}
	if err != nil {
		return err
	}
	merged, err := w.Finish()
	if err != nil {
		return err
	}
	window := s.runs[start:end]
	chained := merge.Chains(window) == 1
	merged.Presorted, merged.Follows = chained, chained && window[0].Follows
	for i := range window {
		merged.Passes = max(merged.Passes, window[i].Passes+1)
	}
	s.noteWritten(&merged)

	replacement, err := s.merge.Rest([]run.Run{merged})
	s.merge.close()
	s.merge = nil
	if chained && len(replacement) > 1 {
		replacement[1].Follows = true
	} else if !chained && end < len(s.runs) {
		s.runs[end].Follows, s.runs[end].Unlinked = false, false
	}
	s.runs = slices.Replace(s.runs, start, end, replacement...)
	return err
}
