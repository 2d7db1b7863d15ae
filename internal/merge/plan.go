package merge

import (
	"iter"

	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/internal/run"
)

// InputMemory bounds what a merge keeps on the heap for each chain.
const InputMemory = 512

// chains cuts runs into the longest stretches in which each follows the one before.
func chains(runs []run.Run) iter.Seq[[]run.Run] {
	return func(yield func([]run.Run) bool) {
		for start, end := 0, 1; start < len(runs); end++ {
			if end == len(runs) || !runs[end].Follows {
				if !yield(runs[start:end]) {
					return
				}
				start = end
			}
		}
	}
}

// Chains returns how many inputs a merge of the runs has.
func Chains(runs []run.Run) int {
	n := 0
	for range chains(runs) {
		n++
	}
	return n
}

func bufferSize(runs []run.Run) int {
	size := 0
	for i := range runs {
		size = max(size, runs[i].BufferSize())
	}
	return size
}

// BufferMemory returns the memory that a merge of the runs needs for its inputs.
func BufferMemory(runs []run.Run) int {
	total := 0
	for chain := range chains(runs) {
		total += bufferSize(chain)
	}
	return total
}

// A Goal bounds an extra pass.
type Goal struct {
	Runs   int   // the most runs to merge
	Excess int64 // the bytes of buffers that are enough to do away with
}

// Window picks the runs of an extra pass, from two or more. They are neighbours,
// which keeps the sort stable. Of the stretches that fit the memory and the goal,
// it picks the one that copies the least for each run that it saves. It picks at
// least two.
func Window(runs []run.Run, memory int64, goal Goal) (start, end int) {
	need := func(i int) int64 { return int64(runs[i].BufferSize()) + InputMemory }
	var best float64
	var needed, size int64
	j := 0
	for i := range len(runs) - 1 {
		for ; j < len(runs) && (j < i+2 || j < i+goal.Runs && needed+need(j) <= memory && needed-need(i) < goal.Excess); j++ {
			needed, size = needed+need(j), size+runs[j].Size()
		}
		if cost := float64(size) / float64(j-i-1); end == 0 || cost < best {
			start, end, best = i, j, cost
		}
		if j == len(runs) {
			break // the rest are only shorter
		}
		needed, size = needed-need(i), size-runs[i].Size()
	}
	return start, end
}

// Link finds out whether b follows a. It reads into mem, which has room for a
// buffer of each.
func Link(order *record.Order, a, b *run.Run, mem []byte, lane *run.Lane) error {
	tail, _, err := lane.Read(a, a.Last(), mem[:a.BufferSize()])
	if err != nil {
		return err
	}
	head, _, err := lane.Read(b, b.Start, mem[a.BufferSize():])
	if err != nil {
		return err
	}
	last, first := order.Unpack(tail.Skip(tail.Count()-1).First()), order.Unpack(head.First())
	b.Follows, b.Unlinked = order.CompareRecords(&last, &first) <= 0, false
	return nil
}
