package batch

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/internal/buffer"
	"github.com/tungsort/tungsort/internal/prefetch"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/pointer"
	"github.com/tungsort/tungsort/radix"
)

// A value that has grown beyond smallValue takes no more folds in its batch, since moving it for
// each record would be quadratic.
const smallValue = 256

// A table is a hash table, off the heap, from a key to the last record that has it. It probes
// linearly, and is at most half full. A slot is 0, or one more than the record's offset in the
// page. The bits that no offset needs hold a part of the hash, which saves most looks at a
// record with another key.
//
// Folding here is only a saving: records that the table passes over stay in the order
// of their arrival, and the merge folds them.
type table struct {
	memory  buffer.Buffer
	slots   []uint32
	tagMask uint32
	seed    maphash.Seed
	salt    salt
	// grows says that Combine has returned more than it was given, so acc needs room.
	grows bool
}

const slotSize, leastSlots = 4, 8 << 10

// allocate makes a table that can grow to at most size bytes, and more than half of that.
func (t *table) allocate(mem *memory.Consumer, size, pageSize int) (ok bool, err error) {
	size = 1 << (bits.Len(uint(size)) - 1)
	if t.memory, ok, err = buffer.Try(mem, size); ok {
		t.slots, t.tagMask = t.memory.Words()[:0:size/slotSize], ^uint32(0)<<bits.Len(uint(pageSize))
		t.seed, t.salt = maphash.MakeSeed(), salt{rand.Uint64(), rand.Uint64() | 1}
	}
	return ok, err
}

// growTable gives the table, if there is one, enough slots for the records, and fills any new ones.
// It uses no more of its memory than that, since fewer slots miss the cache less often.
func (b *Keyed) growTable() {
	t, want := &b.table, max(b.sorter.Len()*5/2, leastSlots)
	if want <= len(t.slots) || len(t.slots) == cap(t.slots) {
		return
	}
	t.slots = t.slots[:min(1<<bits.Len(uint(want-1)), cap(t.slots))]
	clear(t.slots)
	var hashes [lookups]uint64
	for pairs := range slices.Chunk(b.arrived(), lookups) {
		for i, p := range pairs {
			hashes[i] = t.hash(b.layout.Key(b.data[p.Pointer:]))
			prefetch.Range(&t.memory.Bytes()[int(hashes[i])&(len(t.slots)-1)*slotSize], 0)
		}
		for i, p := range pairs {
			b.index(int(p.Pointer), hashes[i])
		}
	}
}

func (t *table) inUse() bool { return t.slots != nil }

func (t *table) free() {
	t.memory.Free()
	t.slots = nil
}

// A salt is drawn at random, so that no input can be built to collide.
type salt struct{ mask, factor uint64 }

func (s salt) hash(word uint64) uint64 {
	high, low := bits.Mul64(word^s.mask, 0x9e3779b97f4a7c15)
	high, low = bits.Mul64(high^low, s.factor)
	return high ^ low
}

func (t *table) hash(key []byte) uint64 {
	switch n := len(key); {
	case n == 8:
		return t.salt.hash(binary.LittleEndian.Uint64(key))
	case n < 8:
		var word uint64
		for i, c := range key {
			word |= uint64(c) << (8 * i)
		}
		return t.salt.hash(word)
	case n <= 16:
		return t.salt.hash(t.salt.hash(binary.LittleEndian.Uint64(key)) ^ binary.LittleEndian.Uint64(key[n-8:]))
	}
	return maphash.Bytes(t.seed, key)
}

func (t *table) tag(hash uint64) uint32 { return uint32(hash>>32) & t.tagMask }

// offset returns that of the record in a slot that is not empty.
func (t *table) offset(slot uint32) int { return int(slot&^t.tagMask) - 1 }

// find returns the slot of a key: the one that holds it, or else an empty one.
func (b *Keyed) find(key []byte, hash uint64) *uint32 {
	t := &b.table
	tag := t.tag(hash)
	for mask := uint64(len(t.slots) - 1); ; hash++ {
		slot := &t.slots[hash&mask]
		if *slot == 0 || *slot&t.tagMask == tag && string(b.layout.Key(b.data[t.offset(*slot):])) == string(key) {
			return slot
		}
	}
}

// index points the slot of a record's key at it, since it is now the last with that key.
func (b *Keyed) index(offset int, hash uint64) {
	*b.find(b.layout.Key(b.data[offset:]), hash) = b.table.tag(hash) | uint32(offset+1)
}

// addOne folds a block's first record into the last with its key or else appends it, and reports
// whether there was room.
func (b *Keyed) addOne(records *record.Block, hash uint64) (added bool, outgrown *record.Record) {
	if slot := b.find(records.Key(records.Data), hash); *slot != 0 {
		folded := b.Unique
		if !folded {
			folded, outgrown = b.combine(b.table.offset(*slot), records.Value(records.Data))
		}
		if folded {
			b.received++
			return true, outgrown
		}
	}
	r := records.Record(records.Data)
	return b.AddRecord(&r), nil
}

// combine folds a value into the record at an offset, and reports whether it did. If the new value
// fits in the old one's bytes, it overwrites them. A longer one goes to the end of the page.
func (b *Keyed) combine(at int, value []byte) (folded bool, outgrown *record.Record) {
	stored := b.data[at:]
	key, old := b.layout.Key(stored), b.layout.Value(stored)
	acc, start := old, record.Header+len(key)
	if !b.layout.Fixed() && record.Entry(stored).Dead() {
		return false, nil
	}
	if b.table.grows {
		// Combine appends where the result will stay, and not on the heap.
		tail := b.data[len(b.data):][:max(b.room(1), 0)]
		if len(acc) > smallValue || start+len(acc)+len(value) > len(tail) || b.freeSlots() == 0 {
			return false, nil
		}
		acc = append(tail[start:start:len(tail)], acc...)
	}
	acc = b.Combine(key, acc, value)
	switch {
	case len(acc) == len(old):
		if len(acc) > 0 && &acc[0] != &old[0] {
			copy(old, acc)
		}
		return true, nil
	case b.layout.Fixed():
		return true, b.evict(at, acc)
	case len(acc) < len(old):
		record.Entry(stored).SetSize(start + copy(old, acc))
		b.gaps = true
		return true, nil
	}
	r := b.layout.Record(stored)
	record.Entry(stored).Kill()
	b.dead, b.gaps = b.dead+1, true
	b.table.grows, r.Value = true, acc
	// A sorter reserves for a record as large as its output. Its writer sees to a larger one.
	if r.Size() <= min(b.MaxSize, plan.OutputSize-record.Header) && b.AddRecord(&r) {
		b.received-- // its caller counts it
		return true, nil
	}
	return true, cloneWith(r, acc)
}

// evict takes the record at an offset out of a batch of a fixed layout, and returns it with a
// value of another length. The table has no way to forget its key, so it must not be used again.
func (b *Keyed) evict(at int, value []byte) *record.Record {
	b.keep(func(p radix.Pair) bool { return pointer.Address(p.Pointer) != pointer.Address(at) })
	return cloneWith(b.layout.Record(b.data[at:]), value)
}

func cloneWith(r record.Record, value []byte) *record.Record {
	return &record.Record{Prefix: r.Prefix, Key: bytes.Clone(r.Key), Value: bytes.Clone(value)}
}
