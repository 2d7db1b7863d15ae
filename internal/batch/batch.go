// Package batch holds the records of one run while they are in memory: it takes
// them in, folds or drops what it can, sorts them and copies them out in order.
package batch

import (
	"encoding/binary"

	"github.com/tungsort/tungsort/insorter"
	"github.com/tungsort/tungsort/internal/arena"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/pointer"
	"github.com/tungsort/tungsort/radix"
)

// slotSize is what a record takes in the pointer array and its scratch space.
const slotSize = 32

// Rules are what all the batches of a sorter have in common.
type Rules struct {
	Mem   *memory.Consumer
	Order record.Order
	// Fold, if set, makes one record of those with equal keys.
	Fold *record.Fold
	// Limit, if positive, is the number of records that the output ends after.
	Limit int64
}

// A Batch is filled by one goroutine at a time. After Sort it does not change,
// and any number may read it.
type Batch struct {
	*Rules
	arena  arena.Arena
	sorter *insorter.UnsafeInMemorySorter
	quota  int64
	expect int64 // the bytes that a record is expected to take in the arena, or 0

	added             int // records offered, folded and dropped ones included
	shortKey, longKey int
	largest           int // the size of the largest payload

	index *index // nil unless equal keys are being folded on arrival
	dead  int    // records that a fold has replaced
	top   top

	sorted    []radix.Pair
	presorted bool
}

// New returns an empty batch that will keep to about quota bytes. If the batch
// before it filled up, expect is that one's RecordSize, and otherwise 0. If
// indexed, it folds equal keys as they arrive.
func New(rules *Rules, quota, expect int64, indexed bool) *Batch {
	b := &Batch{Rules: rules, quota: quota, expect: expect, shortKey: record.MaxSize}
	b.arena = arena.New(rules.Mem, expect > 0)
	b.sorter = insorter.NewUnsafeInMemorySorter(rules.Mem, b.arena.Pages(), keyOf)
	if indexed {
		b.index = new(index)
	}
	return b
}

// Len returns the number of records.
func (b *Batch) Len() int { return b.sorter.Len() }

// Empty reports whether there is nothing to sort.
func (b *Batch) Empty() bool { return b.Len() == b.dead }

// RecordSize returns the bytes that the average record takes in the arena.
func (b *Batch) RecordSize() int64 { return b.arena.Used() / int64(max(b.Len(), 1)) }

// Largest returns the size of a segment that holds just the largest record.
func (b *Batch) Largest() int { return record.CountSize + record.EntryHeader + b.largest }

func (b *Batch) payload(addr pointer.Address) record.Payload {
	return b.arena.Record(addr)[arena.Header:]
}

func keyOf(stored []byte) []byte { return record.Payload(stored[arena.Header:]).Key() }

func (b *Batch) key(addr pointer.Address) []byte { return keyOf(b.arena.At(addr)) }

func (b *Batch) record(p radix.Pair) record.Record {
	payload := b.payload(pointer.Address(p.Pointer))
	return record.Record{Prefix: p.Prefix, Key: payload.Key(), Value: payload.Value(), Null: payload.Null()}
}

// Add copies a record in, and reports whether there was room. If not, the caller
// offers r again, which Add may have changed, after Grow or to another batch.
func (b *Batch) Add(r *record.Record) (bool, error) {
	if b.top.bounded && b.beyondTop(r) {
		return true, nil
	}
	var slot slot
	if b.index != nil {
		var folded bool
		var err error
		if slot, folded, err = b.fold(r); folded || err != nil {
			b.added++
			return folded, err
		}
	}
	size := arena.Header + r.PayloadSize()
	if !b.fits(size) {
		return false, nil
	}
	addr, dst := b.arena.Take(size)
	record.Put(dst, r.Key, r.Value, r.Null)
	if r.Null {
		b.sorter.InsertNull(addr)
	} else {
		b.sorter.Insert(addr, r.Prefix)
	}
	b.added++
	b.shortKey, b.longKey = min(b.shortKey, len(r.Key)), max(b.longKey, len(r.Key))
	b.largest = max(b.largest, r.PayloadSize())
	slot.set(addr)
	if b.Limit > 0 && b.Len() >= b.top.next {
		b.Prune()
	}
	return true, nil
}

// AddMany copies in as many records as there is room for, up to one for each
// prefix, from records laid out as in an arena. It returns how many, and their
// size. It takes none if each must be looked at, and must be given no nulls.
func (b *Batch) AddMany(records []byte, prefixes []uint64) (count, size int) {
	if b.index != nil || b.Limit > 0 {
		return 0, 0
	}
	room, addr := b.arena.Room(), b.arena.Next()
	shortKey, longKey, largest := b.shortKey, b.longKey, b.largest
	for _, prefix := range prefixes[:min(len(prefixes), b.sorter.Cap()-b.Len())] {
		head := binary.BigEndian.Uint64(records[size:])
		payload, key := int(head>>32), int(uint32(head))
		if size+arena.Header+payload > room {
			break
		}
		b.sorter.Insert(addr+pointer.Address(size), prefix)
		shortKey, longKey, largest = min(shortKey, key), max(longKey, key), max(largest, payload)
		count, size = count+1, size+arena.Header+payload
	}
	b.shortKey, b.longKey, b.largest = shortKey, longKey, largest
	b.added += count
	_, dst := b.arena.Take(size)
	copy(dst, records)
	return count, size
}

func (b *Batch) fits(size int) bool {
	return size <= b.arena.Room() && b.Len() < b.sorter.Cap() && (b.index == nil || b.Len() < b.index.capacity())
}

// Grow makes room for r from idle or reserved memory, and reports whether it did.
// If not, short is the bytes that it was refused, or 0 if the batch is at its quota.
func (b *Batch) Grow(r *record.Record) (ok bool, short int64, err error) {
	size := arena.Header + r.PayloadSize()
	if b.Len() == b.sorter.Cap() {
		slots := b.nextSlots()
		if slots == 0 {
			return false, 0, nil
		}
		if ok, err := b.sorter.Grow(slots); !ok {
			return false, int64(slots) * slotSize, err
		}
	}
	if b.index != nil && b.Len() >= b.index.capacity() {
		if ok, short, err := b.growIndex(); !ok {
			return false, short, err
		}
	}
	if size > b.arena.Room() {
		pageSize := b.arena.PageSize(size, b.quota-b.Held())
		if pageSize == 0 {
			return false, 0, nil
		}
		if ok, err := b.arena.Grow(pageSize); !ok {
			return false, int64(pageSize), err
		}
	}
	return true, 0, nil
}

func (b *Batch) nextSlots() int {
	perRecord := slotSize + b.index.slotSize()
	if b.sorter.Cap() == 0 && b.expect > 0 {
		return arena.Fit(perRecord+b.expect, b.quota)
	}
	slots := arena.Slots(b.sorter.Cap(), perRecord+b.RecordSize(), b.quota)
	if b.Len() > 0 && int64(slots)*slotSize > b.quota-b.Held() {
		return 0 // the old and the new array would not fit together
	}
	return slots
}

// Held returns the memory that the batch holds while it is being filled.
func (b *Batch) Held() int64 { return b.arena.Held() + int64(b.sorter.Cap())*slotSize + b.index.held() }

// Sort ends the filling of a batch that is not empty. It needs no memory, and frees some.
func (b *Batch) Sort() {
	b.dropIndex()
	b.sorted = b.sort()
	last := pointer.Address(b.sorted[len(b.sorted)-1].Pointer)
	b.presorted = b.sorted[0].Pointer == 0 && last+pointer.Address(len(b.arena.Record(last))) == b.arena.Next()
	b.sorted = b.sorted[:b.topLen(b.sorted)]
	b.sorter.Trim()
}

func (b *Batch) sort() []radix.Pair {
	if b.dead > 0 {
		b.dropDead()
	}
	order := b.Order.Order
	if order.By == insorter.ByKey && b.shortKey == b.longKey && b.longKey <= 8 {
		order.By = insorter.ByPrefix // the prefix is the whole key
	}
	return b.sorter.Sort(order)
}

// Free gives back all memory. It is safe to call twice.
func (b *Batch) Free() {
	b.dropIndex()
	b.arena.Free()
	b.sorter.Free()
	b.sorted = nil
}
