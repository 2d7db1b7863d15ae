package extsorter

import (
	"github.com/tungsort/tungsort/extsorter/internal/batch"
	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/extsorter/internal/run"
	"github.com/tungsort/tungsort/internal/pairsort"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/radix"
)

// A smallSort is one whose records all lie in the reservation: in the stage, or in a first batch.
// No neighbour can ask for that memory, so they are read from where they are. Setting up a run and
// a merge would take as long as sorting them, and engines sort a great many small inputs.
//
// It works in the reserved buffers for writing and reading runs, which the sorter will never need.
type smallSort struct {
	batch  *batch.Keyed // nil if the records never left the stage
	sorted record.Sorted
}

// The reserved buffers for writing hold the pairs of a full stage and their scratch space.
const _ = uint(run.LeastWriteBuffers - plan.StageSize/record.Header*plan.PairMemory)

// keepSmallBatch takes the writer's batch for a small sort, if that has all the records and lies in
// the reservation.
func (w *Writer) keepSmallBatch() {
	w.mu.Lock()
	defer w.mu.Unlock()
	b, keyed := w.batch.(*batch.Keyed)
	if keyed && b.Contents().Records > 0 && w.s.control.isSmall() {
		w.s.small.batch, w.batch = b, nil
		w.s.control.setBatch(w.id, 0)
	}
}

func (c *controller) isSmall() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	usage := c.s.mem.Usage()
	return c.state.Runs == 0 && usage.Held <= usage.Reserved
}

// sortSmall puts the records of a small sort in order.
func (s *UnsafeExternalSorter) sortSmall() error {
	sorted := &s.small.sorted
	if b := s.small.batch; b != nil {
		_, err := s.sortBatch(b)
		*sorted = b.Sorted()
		return err
	}
	block, all := s.first.staged(), pairsort.AsPairs(s.io.writeBuffers.Reserved())
	*sorted = record.Sorted{Pairs: all[:block.Count], Pages: [][]byte{block.Data}}
	for i, at := 0, 0; i < block.Count; i++ {
		entry := record.Entry(block.Data[at:])
		sorted.Pairs[i] = radix.Pair{Prefix: entry.Prefix(), Pointer: uint64(at)}
		at += entry.Size()
	}
	sorter := pairsort.Sorter{Order: &s.order, Pages: sorted.Pages, Stop: s.io.format.Stop}
	err := sorter.Sort(sorted.Pairs, all[block.Count:], 0)
	if limit := s.config.Limit; limit > 0 && limit < int64(block.Count) {
		sorted.Pairs = sorted.Pairs[:limit]
	}
	return err
}

// nextSmall returns the next records of a small sort. There are none at the end.
func (s *UnsafeExternalSorter) nextSmall() record.Block {
	sorted := &s.small.sorted
	block := sorted.Gather(s.io.readBuffers.Reserved(), len(sorted.Pairs))
	if block.Count == 0 && len(sorted.Pairs) > 0 { // an entry that is wider than the buffer
		entry := record.Entry(sorted.Bytes(0))
		block = record.Block{Data: entry[:entry.Size()], Count: 1}
	}
	sorted.Skip(block.Count)
	return block
}
