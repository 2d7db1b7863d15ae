package plan

// State is all that the planner knows of a sorter.
type State struct {
	Rules
	Memory
	List

	// Jobs counts the steps in progress, and Passes those of them that merge runs.
	Jobs, Passes int
	// Merges are those that are open, and can be suspended.
	Merges []OpenMerge
	// Iterators is the number that are open, and Readers of them have begun. Ranges is the
	// number that the last Split gave.
	Iterators, Readers, Ranges int
	// Shared says that iterators of a Result are open. Each knows its place in a run as a count of
	// records, so a pass must not fold: that would change the counts.
	Shared bool
	// Ending counts the iterators' merges that have left Merges, but still point into the runs.
	Ending int
	// Draining counts the closed merges whose reads have not yet returned their buffers.
	Draining int
	// Releasing counts the goroutines that are freeing memory for a neighbour.
	Releasing int

	// Spilling says that memory has run out once, so batches now go straight to files.
	Spilling bool
	// Slow says that reads wait for a disk or a network, and not only for the page cache.
	Slow bool
	// Remote says that the runs are saved results, whose reads may take tens of milliseconds.
	Remote bool
	// WideKeys says that wide records have had to be compared whole, so each chain of a merge
	// needs a buffer for its widest.
	WideKeys bool
	// Retired says that the reserved buffers for writing are lent to a caller's output.
	Retired bool
	// Kept is the bytes that the last Trim left. Exact says that they are the whole output.
	Kept  int64
	Exact bool
	// TooFewKeys says that the last Trim found fewer keys than the Limit, and so cut nothing off.
	TooFewKeys bool

	// Delivered is the bytes that iterators' closed merges handed on, and Wasted those that they read in vain.
	Delivered, Wasted int64
	// Ceiling, if positive, bounds all merges together for as long as the sorter is thrashing.
	Ceiling int64

	// peakHeap is the most that writers, the list and a merge have had on the heap: see Garbage.
	peakHeap int64

	units []unit // scratch space for choosing runs, which would otherwise be much garbage
}

// Rules are the options of a sorter that bear on its plan.
type Rules struct {
	Workers, SpillAfter int
	Limit               int64
	// Folds is for Unique and Combine alike.
	Folds, Combines bool
	// Compares says that the order is a caller's function, and so costly.
	Compares bool
	// Partitioned says that batches are grouped by partition, and not sorted by key.
	Partitioned bool
	// DecentBatch, if positive, is the least batch that has enough bytes for each partition.
	DecentBatch int64
	// WriteOverhead and ReadOverhead are what a set of buffers takes beside the bytes that it
	// moves at once. Most of it is a codec's state.
	WriteOverhead, ReadOverhead int64
}

// Memory is a sorter's standing in its budget.
type Memory struct {
	// Share is its fair share, and Available what it can take at once.
	Share, Available int64
	Held, Reserved   int64
	// Working is the part of the reservation for a batch or a merge. Output is the part for the
	// buffers of iterators that are not open yet, which batches may use until then.
	Working, Output int64
	// FoldBuffer is what a Pass or a Trim takes to fold in.
	FoldBuffer int64
	// WriteSets, ReadSets and Indexes are the extras that it holds, and Droppable those of
	// them that are not lent.
	WriteSets, ReadSets, Indexes, Droppable int64
	// ListHeld is what it holds, apart from Held, for a list of runs beyond the reserved one.
	ListHeld int64
}

func (m *Memory) extras() int64 { return m.WriteSets + m.ReadSets + m.Indexes }

// Excess returns what a neighbour could get back.
func (m *Memory) Excess() int64 { return max(m.Held-m.Reserved, 0) + m.ListHeld }

// SetMemory brings the sorter's standing up to date.
func (s *State) SetMemory(m Memory) {
	s.Memory = m
	s.peakHeap = max(s.peakHeap, s.heap())
}

// NoteOpened follows the opening of a merge of some runs.
func (s *State) NoteOpened(runs []Run) {
	s.peakHeap = max(s.peakHeap, s.heap()+int64(inputsOf(runs).chains)*ChainMemory)
}

// heap returns what the writers and the list have on Go's heap.
func (s *State) heap() int64 { return int64(max(s.Writers-1, 0))*WriterMemory + s.ListHeld }

// freeGarbage fits in the 16 MiB that a process may have beside its budget.
const freeGarbage = 2 << 20

// Garbage returns how much of its share the sorter leaves idle for the sake of Go's collector. That
// lets the heap grow to twice what is live, and is slow to give it back. So 256 writers, whose
// stages and runs take 7 MiB, keep 14 MiB resident, even after they have closed.
func (s *State) Garbage() int64 {
	return max(min(2*s.peakHeap-s.heap()-freeGarbage, (s.Share-s.Reserved)/4*3), 0)
}

// An OpenMerge is a merge that holds memory.
type OpenMerge struct {
	Memory int64
	// Job says that it belongs to a Pass or a Trim, and not to an iterator.
	Job bool
}

// Thrashing reports whether suspended merges have wasted more than an eighth of the useful
// bytes. Up to then, iterators may take turns at the memory, and a merge may take all that it
// is offered. After that, runs are merged down until all iterators fit at once, under a
// ceiling that halves each time that a neighbour takes the memory back.
func (s *State) Thrashing() bool { return s.tooMuch(s.Wasted) }

func (s *State) tooMuch(wasted int64) bool { return wasted > (s.Bytes+s.Delivered)/8 }

// NoteClosed adds up what a merge has done.
func (s *State) NoteClosed(delivered, wasted int64) {
	s.Delivered, s.Wasted = s.Delivered+delivered, s.Wasted+wasted
	if !s.Thrashing() {
		s.Ceiling = 0
	}
}

// NotePressed follows NoteClosed if the merge was suspended for a neighbour. Held is what all the
// open merges had together, of which a thrashing sorter will now take only half.
func (s *State) NotePressed(held int64) {
	if s.Thrashing() && (s.Ceiling == 0 || held/2 < s.Ceiling) {
		s.Ceiling = max(held/2, 1)
	}
}

// NoteTrimmed follows a Trim, even one that stopped early. Exact says that it was a whole one
// after the end of the input.
func (s *State) NoteTrimmed(exact bool) {
	s.Kept, s.Exact = s.Bytes, exact
	for i := range s.Lanes {
		s.Lanes[i].Trimmed = true
	}
}

// Forget is for a sorter that starts again with no runs.
func (s *State) Forget() {
	s.Spilling, s.WideKeys, s.Delivered, s.Wasted, s.Ceiling = false, false, 0, 0, 0
}
