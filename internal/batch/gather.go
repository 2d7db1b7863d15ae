package batch

import (
	"encoding/binary"

	"github.com/tungsort/tungsort/internal/arena"
	"github.com/tungsort/tungsort/internal/prefetch"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/pointer"
	"github.com/tungsort/tungsort/radix"
)

// Count returns the number of sorted records.
func (b *Batch) Count() int { return len(b.sorted) }

// Presorted reports whether the first and last records to arrive are also the
// first and last in order, as they are when the input is sorted.
func (b *Batch) Presorted() bool { return b.presorted }

// Gather copies sorted records, from the given one on and at most most of them,
// into a segment in dst. The segment is empty if the first does not fit.
func (b *Batch) Gather(dst []byte, from, most int) record.Segment {
	pairs := b.sorted[from:]
	pairs = pairs[:min(len(pairs), most)]
	lines := prefetch.Lines(int(b.RecordSize()))
	order := &b.Order

	var prev radix.Pair
	at, count := record.CountSize, 0
	b.prefetch(pairs, lines)
	for _, p := range pairs {
		if count%prefetch.Batch == 0 {
			b.prefetch(pairs[min(count+prefetch.Batch, len(pairs)):], lines)
		}
		stored := b.arena.At(pointer.Address(p.Pointer))
		head := binary.BigEndian.Uint64(stored)
		size := int(head >> 32)
		end := at + record.EntryHeader + size
		if end > len(dst) {
			break
		}
		entry, payload := record.Entry(dst[at:end]), record.Payload(stored[arena.Header:arena.Header+size])
		entry.SetPayloadSize(size)
		if !order.Coded {
			entry.SetRank(order.Rank(p.Prefix, payload.Null()))
		} else if code, ok := order.QuickCode(prev.Prefix, p.Prefix, int(uint32(head))); ok || count == 0 {
			entry.SetRank(code) // a segment's first code is never read
		} else {
			entry.SetRank(order.Code(b.key(pointer.Address(prev.Pointer)), payload.Key()))
		}
		copy(entry[record.EntryHeader:], payload)
		prev, at, count = p, end, count+1
	}
	return record.Seal(dst[:at], count)
}

// prefetch starts to load the first few records.
func (b *Batch) prefetch(pairs []radix.Pair, lines int) {
	var starts [prefetch.Batch]*byte
	n := min(len(pairs), len(starts))
	for i, p := range pairs[:n] {
		starts[i] = &b.arena.At(pointer.Address(p.Pointer))[0]
	}
	prefetch.Records(starts[:n], lines)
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
