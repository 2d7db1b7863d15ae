package merge

import (
	"iter"

	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/internal/run"
	"github.com/tungsort/tungsort/internal/stretch"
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
	Runs    int   // the most runs to merge
	Excess  int64 // the bytes of buffers that are enough to do away with
	Growing bool  // more runs will follow
}

// Window picks the runs of an extra pass, from two or more: neighbours that fit the
// memory and the goal, and at least two.
func Window(runs []run.Run, memory int64, goal Goal) (start, end int) {
	need := func(i int) int64 { return int64(runs[i].BufferSize()) + InputMemory }
	return stretch.Runs{
		Count: len(runs), Growing: goal.Growing,
		Size: func(i int) int64 { return runs[i].Size() },
		Reach: func(start int) int {
			end, saved := start+2, need(start+1)
			for end < min(len(runs), start+goal.Runs) && saved < goal.Excess && need(start)+saved+need(end) <= memory {
				end, saved = end+1, saved+need(end)
			}
			return end
		},
	}.Choose()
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
