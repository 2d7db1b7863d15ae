package plan

import (
	"github.com/tungsort/tungsort/internal/buffer"
	"github.com/tungsort/tungsort/page"
)

// This file has the sizes that a sorter reserves, which are enough for it to finish.

const (
	// StageSize is that of the buffer in which a writer collects records. It stays in a core's
	// first cache. BenchmarkSorter in the root package chose it.
	StageSize = 16 << 10
	// OutputSize is the same for the buffer that an iterator reads from.
	OutputSize = 32 << 10

	// HugePage is the size of the pages that the system can map, and a disk can fill, in one piece.
	HugePage = 2 << 20

	// RunMemory bounds the heap that a run takes in the list.
	RunMemory = 352
	// ReservedRuns have their places in a sorter's reservation.
	ReservedRuns = 56
	// runsPerWriter have theirs in each further writer's, so that a full list is worth
	// merging however many writers share it.
	runsPerWriter = 14
	// WriterMemory is what a further writer reserves.
	WriterMemory = StageSize + runsPerWriter*RunMemory
)

// OutputMemory returns the size of an output that holds an entry of a size.
func OutputMemory(entry int) int64 { return int64(page.Round(max(entry, OutputSize))) }

// WorkingMemory returns what holds either a batch or a merge of two runs, whose entries have
// up to a size.
func WorkingMemory(entry int) int64 {
	run := Run{Records: 1 << 20, Bytes: 1 << 40}
	if entry+offsetSize > BlockSize {
		run.Widest = int32(entry + offsetSize)
	}
	return max(inputsOf([]Run{run, run}).least(true), LeastBatch(entry))
}

// LeastBatch returns the size of a batch that is sure to take an entry of a size: a page, two
// arrays of pointers and a hash table.
func LeastBatch(entry int) int64 {
	return int64(page.Round(max(entry+offsetSize, StageSize)) + 3*buffer.Size(1))
}

// ListCharge returns what the list of runs takes beyond its reserved places.
func (l *List) ListCharge() int64 { return int64(max(l.Runs-l.reservedRuns(), 0)) * RunMemory }

func (l *List) reservedRuns() int { return ReservedRuns + runsPerWriter*max(l.Writers-1, 0) }
