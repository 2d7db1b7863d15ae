package extsorter

import (
	"sync/atomic"
	"time"
)

// Stats say what a sorter has done so far.
type Stats struct {
	Records      int64 // records taken in
	Runs         int   // sorted runs written from memory to scratch space
	MergePasses  int   // the most times that a record is read back from there
	BytesSpilled int64 // bytes written there, after compression, in all passes
	PeakMemory   int64 // the most bytes of the budget in use at once
	RecordsRead  int64 // records handed out, or about to be, by all iterators together

	// The time that all goroutines together have spent sorting batches, writing them as
	// runs, reading runs back, and merging what was read.
	SortTime, WriteTime, ReadTime, MergeTime time.Duration
}

type counters struct {
	read                atomic.Int64
	sortTime, writeTime atomic.Int64

	// The controller's lock guards these.
	runs, passes int
	spilled      int64
}

// Stats returns the sorter's counts. Any goroutine may call it, after Close too.
func (s *UnsafeExternalSorter) Stats() Stats {
	counters, merges, c := &s.counters, &s.io.merges, &s.control
	stats := Stats{
		PeakMemory: s.mem.Usage().Peak, RecordsRead: counters.read.Load(),
		SortTime: time.Duration(counters.sortTime.Load()), WriteTime: time.Duration(counters.writeTime.Load()),
		ReadTime: time.Duration(merges.ReadTime.Load()), MergeTime: time.Duration(merges.MergeTime.Load()),
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	stats.Runs, stats.MergePasses, stats.BytesSpilled = counters.runs, counters.passes, counters.spilled
	stats.Records = c.addedByClosed + atomic.LoadInt64(&s.first.added)
	for _, w := range c.writers {
		if w.id > 0 {
			stats.Records += atomic.LoadInt64(&w.added)
		}
	}
	return stats
}
