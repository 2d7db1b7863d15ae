// Package batch holds records from their arrival until they are sorted and become a run.
//
// A batch takes all its memory when it is made, its sort's scratch space included. So it can be
// spilled when no more is to be had. It never grows: a larger one takes over its records.
package batch

import (
	"math/bits"

	"github.com/tungsort/tungsort/extsorter/internal/run"
	"github.com/tungsort/tungsort/internal/buffer"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/page"
)

// A Batch is a writer's records. [Keyed] is the kind that sorts them, and package partitioned has
// the kinds that group them. One goroutine at a time may call it.
type Batch interface {
	// Add copies records in for as long as there is room, and returns the rest. It stops early
	// at a result of Combine that the batch cannot hold. That lies on the heap, and must be
	// added before the rest.
	Add(records record.Block) (rest record.Block, outgrown *record.Record)
	// AddRecord copies one record in, and reports whether there was room.
	AddRecord(r *record.Record) bool
	// Contents says what it has so far.
	Contents() Contents
	// Sort ends the filling of a batch that is not empty, and drops the records that cannot be
	// in the output. It returns what the run will be like, and the Limit-th record if there is
	// one, which lasts until the next call.
	Sort(stop func() error) (shape run.Shape, nth *record.Record, err error)
	// WriteTo writes the sorted records.
	WriteTo(w *run.Writer) error
	// InPlace returns the sorted records as a run where they lie, or nil if they cannot be one.
	InPlace(shape run.Shape) *run.Run
	// Free gives back all memory. It is safe to call twice.
	Free()
}

// Contents describe a batch.
type Contents struct {
	Layout  record.Layout
	Records int
	// Bytes is what the records take in its layout, and Held its memory.
	Bytes, Held int64
	// Hashed says that it folds equal keys as they arrive, and Folded how many it has.
	Hashed bool
	Folded int
}

// Repeats reports whether keys have repeated enough to pay for folding them on arrival.
func (c *Contents) Repeats() bool { return c.Folded > c.Records/8 }

// KeysFit reports whether all the keys that there are seem likely to be no more than some number.
// Of n records drawn from k keys, about n*n/2k are repeats while n is still small.
func (c *Contents) KeysFit(keys int64) bool {
	n := float64(c.Records)
	return c.Repeats() || float64(c.Folded) >= n*n/float64(max(keys, 1))
}

// A Spec describes a batch that is to be made.
type Spec struct {
	// Bytes is its memory, and Records the most that it may take.
	Bytes   int64
	Records int
	Layout  record.Layout
	// Typical is the mean size of a record in that layout, and Next that of the next as an entry.
	Typical, Next int
	Hashed        bool
	// Old, if set, is a batch whose records it takes over.
	Old Batch
}

// A Maker makes batches of one kind.
type Maker interface {
	// New returns a batch from idle or reserved memory, or nil if there is too little.
	New(spec Spec) (Batch, error)
	// Cost returns what a record of some size takes in such a batch, with its pointers.
	Cost(layout record.Layout, size int, hashed bool) int64
}

// Divide shares a batch's memory between some arrays of pointers and a page of records, so that
// they fill up together. Each record takes a slot in each array, and typical bytes in the page.
// It returns the size of one array and of the page, which hold at least the given needs.
func Divide(spec *Spec, arrays, slot, typical, leastSlots, leastPage int) (arraySize, pageSize int) {
	total := int(spec.Bytes)
	slots := min(total/(arrays*slot+typical), (total-page.Round(leastPage))/(arrays*slot))
	arraySize = min(buffer.Within(coarse(slot*slots)), buffer.Size(slot*spec.Records))
	arraySize = max(arraySize, buffer.Size(slot*leastSlots))
	unit := page.Round(1)
	return arraySize, max(coarse(total-arrays*arraySize)/unit*unit, page.Round(leastPage))
}

// coarse keeps five significant bits of a size, so that like batches can reuse each other's pages.
func coarse(n int) int {
	drop := max(bits.Len(uint(max(n, 0)))-5, 0)
	return max(n, 0) >> drop << drop
}
