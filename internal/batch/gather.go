package batch

import (
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/pointer"
)

// Count returns the number of sorted records.
func (b *Batch) Count() int { return len(b.sorted) }

// Presorted reports whether the first and last records to arrive are also the
// first and last in order, as they are when the input is sorted.
func (b *Batch) Presorted() bool { return b.presorted }

// Gather copies sorted records, from the given one on and at most most of them,
// into a segment in dst. The segment is empty if the first does not fit.
func (b *Batch) Gather(dst []byte, from, most int) record.Segment {
	size, count := b.arena.Gather(dst[record.CountSize:], b.sorted[from:], most, int(b.RecordSize()))
	segment := record.Seal(dst[:record.CountSize+size], count)
	b.Order.RankPrefixes(segment)
	return segment
}

// Alone returns one sorted record as a segment in two parts, and copies only the
// first, which it writes in head.
func (b *Batch) Alone(head []byte, i int) (record.Segment, record.Payload) {
	p := b.sorted[i]
	payload := b.payload(pointer.Address(p.Pointer))
	segment := record.Seal(head[:record.CountSize+record.EntryHeader], 1)
	segment.First().SetPayloadSize(len(payload))
	segment.First().SetRank(b.Order.Rank(p.Prefix, payload.Null()))
	return segment, payload
}
