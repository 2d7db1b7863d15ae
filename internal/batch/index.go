package batch

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"

	"github.com/tungsort/tungsort/insorter"
	"github.com/tungsort/tungsort/internal/arena"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/pointer"
)

const (
	minIndexSlots = 512
	// An index of more keys than this misses the cache, and must earn its keep.
	indexTrial = 1 << 19
	// A value up to this size is folded where it has room to grow.
	smallValue = 256
)

// An index is a hash table, off the heap, from a key to the last record that has
// it. It probes linearly and stays at most half full. A slot is 0, or a packed
// pointer with 24 bits of the hash, never all zero, for its partition.
//
// Folding here is only a saving: records that the index passes over stay in the
// order of their arrival, and the merge folds them.
type index struct {
	page  *memory.Page
	slots []uint64
	seed  maphash.Seed
	work  [2 * smallValue]byte
}

// A slot is where to note a new record. The zero value is nowhere.
type slot struct {
	word *uint64
	tag  int
}

func (s slot) set(addr pointer.Address) {
	if s.word != nil {
		p, _ := pointer.Pack(s.tag, addr) // a tag has 24 bits, and an arena's offsets fit
		*s.word = uint64(p)
	}
}

func (x *index) capacity() int { return len(x.slots) / 2 }

func (x *index) held() int64 {
	if x == nil {
		return 0
	}
	return 8 * int64(len(x.slots))
}

// slotSize returns about what a record takes in the index.
func (x *index) slotSize() int64 {
	if x == nil {
		return 0
	}
	return 24
}

// find returns the slot of a key: the one that holds it, or else an empty one.
func (b *Batch) find(key []byte) slot {
	x := b.index
	hash := maphash.Bytes(x.seed, key)
	tag, mask := int(hash>>40|1), uint64(len(x.slots)-1)
	for ; ; hash++ {
		word := &x.slots[hash&mask]
		if p := pointer.Packed(*word); p == 0 || p.Partition() == tag && bytes.Equal(b.key(p.Address()), key) {
			return slot{word, tag}
		}
	}
}

// fold folds r into the last record with its key, if there is one. If that does
// not finish the job, r is to be added and noted in the slot returned: a result
// that outgrows its record replaces r's value, and the record is dead.
func (b *Batch) fold(r *record.Record) (s slot, done bool, err error) {
	if b.index.slots == nil {
		return slot{}, false, nil
	}
	s = b.find(r.Key)
	if *s.word == 0 {
		return s, false, nil
	}
	stored := b.arena.Record(pointer.Packed(*s.word).Address())
	payload := record.Payload(stored[arena.Header:])
	if payload.Dead() {
		return s, false, nil
	}
	if b.Fold.Combine == nil {
		return s, true, nil
	}
	old := payload.Value()
	acc := old
	if len(old) <= smallValue {
		acc = append(b.index.work[:0], old...)
	}
	if acc, err = b.Fold.Apply(r.Key, acc, r.Value); err != nil {
		return s, false, err
	}
	if len(acc) <= len(old) {
		copy(old, acc)
		binary.BigEndian.PutUint32(stored, uint32(len(payload)-len(old)+len(acc)))
		return s, true, nil
	}
	payload.Kill()
	b.dead++
	b.added--
	if r.Value = acc; !b.fits(arena.Header + r.PayloadSize()) {
		// The result may lie in Combine's own buffer, and making room may call it again.
		r.Value = bytes.Clone(acc)
	}
	if len(acc) > smallValue {
		// Moving a large value for each record would be quadratic. The next
		// record starts a value of its own.
		s = slot{}
	}
	return s, false, nil
}

// Repeats reports whether keys have repeated enough to pay for an index.
func (b *Batch) Repeats() bool {
	keys := b.Len() - b.dead
	return b.added-keys > keys/8
}

// growIndex doubles the index, or drops one that does not pay.
func (b *Batch) growIndex() (ok bool, short int64, err error) {
	x := b.index
	if b.Len() >= indexTrial && !b.Repeats() {
		b.dropIndex()
		return true, 0, nil
	}
	size := 8 * max(2*len(x.slots), minIndexSlots)
	if b.Len() > 0 && int64(size) > b.quota-b.Held() {
		return false, 0, nil
	}
	page, err := b.Mem.TryAllocatePage(size)
	if page == nil {
		return false, int64(size), err
	}
	x.page.Free()
	x.page, x.slots, x.seed = page, page.Longs(), maphash.MakeSeed()
	b.reindex()
	return true, 0, nil
}

// reindex builds the index afresh from the records, which are in order of arrival.
func (b *Batch) reindex() {
	clear(b.index.slots)
	for _, p := range b.sorter.Sort(insorter.Order{By: insorter.Unordered}) {
		addr := pointer.Address(p.Pointer)
		b.find(b.key(addr)).set(addr)
	}
}

func (b *Batch) dropIndex() {
	if b.index != nil {
		b.index.page.Free()
		b.index = nil
	}
}

// dropDead takes the dead records out of the pointer array.
func (b *Batch) dropDead() {
	pairs := b.sorter.Sort(insorter.Order{By: insorter.Unordered})
	b.sorter.Reset()
	for _, p := range pairs {
		if addr := pointer.Address(p.Pointer); !b.payload(addr).Dead() {
			b.sorter.Insert(addr, p.Prefix)
		}
	}
	b.dead = 0
}
