package batch

import (
	"math/bits"

	"github.com/tungsort/tungsort/extsorter/internal/run"
	"github.com/tungsort/tungsort/insorter"
	"github.com/tungsort/tungsort/internal/buffer"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/pointer"
	"github.com/tungsort/tungsort/radix"
)

// Rules are what all the keyed batches of a sorter have in common. They are a [Maker].
type Rules struct {
	Mem   *memory.Consumer
	Order insorter.Order
	// Comparer is the same order, for comparing two records.
	Comparer *record.Order
	// Unique and Combine make one record of those with equal keys.
	Unique  bool
	Combine func(key, acc, value []byte) []byte
	// MaxSize is the most that a key and a result of Combine may have together.
	MaxSize int
	// Limit, if positive, is the number of records that the output ends after.
	Limit int64
}

// pairSize is what a record takes in the array of pairs, in its scratch space, and at most in
// a hash table.
const pairSize = 16

// Keyed is a page of records, and an UnsafeInMemorySorter of their (prefix, address) pairs.
// Records that fit a pair need no page.
type Keyed struct {
	*Rules
	layout record.Layout
	inline bool
	most   int // records

	page   *memory.Page
	pages  memory.PageTable
	views  [1][]byte
	data   []byte // the records so far; its capacity is the page's
	sorter *insorter.UnsafeInMemorySorter
	table  table // empty unless equal keys are being folded on arrival
	held   int64

	received int    // records that were added, folded ones included
	dead     int    // records that a fold has replaced
	gaps     bool   // a fold has replaced or shortened an entry, so some of data is unused
	largest  int    // bounds the size of an entry
	keyLens  uint16 // has bit n set if a key has n bytes, and bit 9 for any more

	sorted record.Sorted
}

// Cost implements [Maker].
func (*Rules) Cost(layout record.Layout, size int, hashed bool) int64 {
	switch {
	case hashed:
		return int64(size + record.OffsetSize + 3*pairSize)
	case layout.FitsPair():
		return 2 * pairSize
	}
	return int64(size + record.OffsetSize + 2*pairSize)
}

// New implements [Maker].
func (r *Rules) New(spec Spec) (Batch, error) {
	b := &Keyed{Rules: r, layout: spec.Layout, inline: spec.Layout.FitsPair() && !spec.Hashed}
	old, _ := spec.Old.(*Keyed)
	arrays, typical, leastPairs, leastPage := 2, spec.Typical+record.OffsetSize, 1, spec.Next+record.OffsetSize
	if old != nil {
		n := old.sorter.Len()
		leastPairs, leastPage = n+1, leastPage+int(old.bytes())+n*record.OffsetSize
		if old.layout != b.layout {
			leastPage += n * record.Header
		}
	}
	if spec.Hashed {
		arrays++
	}
	if b.inline {
		typical, leastPage = 0, 0
	}
	arraySize, pageSize := Divide(&spec, arrays, pairSize, typical, leastPairs, leastPage)
	if ok, err := b.allocate(arraySize, pageSize, spec.Hashed); !ok {
		b.Free()
		return nil, err
	}
	b.most = min(spec.Records, b.sorter.Cap())
	if old != nil {
		b.takeOver(old)
	}
	b.growTable()
	return b, nil
}

func (b *Keyed) allocate(arraySize, pageSize int, hashed bool) (ok bool, err error) {
	var key func([]byte) []byte
	if b.layout.Fixed() {
		key = b.layout.Key
	}
	b.sorter = insorter.NewUnsafeInMemorySorter(b.Mem, &b.pages, key)
	if !b.inline {
		if b.page, err = b.Mem.TryAllocatePage(pageSize); b.page == nil {
			return false, err
		}
		_, _ = b.pages.Add(b.page) // the table is empty
		b.views[0], b.data = b.page.Bytes(), b.page.Bytes()[:0]
	}
	if ok, err = b.sorter.Grow(arraySize / pairSize); ok && hashed {
		ok, err = b.table.allocate(b.Mem, arraySize, pageSize)
	}
	b.held = int64(cap(b.data) + 2*arraySize + len(b.table.memory.Bytes()))
	return ok, err
}

// takeOver copies an old batch's records in, and folds none.
func (b *Keyed) takeOver(old *Keyed) {
	old.dropDead()
	s := old.view(old.arrived())
	switch {
	case old.layout != b.layout || old.inline != b.inline || old.gaps:
		for i := range s.Pairs {
			if r := s.At(i); !b.AddRecord(&r) {
				panic("batch: a new batch has no room for the records of the old")
			}
		}
	case b.Comparer.Nullable: // the pairs of nulls are marked, so they go through the sorter
		b.Add(record.Block{Data: old.data, Count: len(s.Pairs)})
	default:
		b.data = append(b.data, old.data...)
		copy(b.sorter.Extend(len(s.Pairs)), s.Pairs)
		b.largest, b.keyLens = old.largest, old.keyLens
	}
	b.received, b.table.grows = old.received, old.table.grows
}

func (b *Keyed) len() int { return b.sorter.Len() - b.dead }

func (b *Keyed) bytes() int64 {
	if b.inline {
		return int64(b.sorter.Len() * b.layout.Size)
	}
	return int64(len(b.data))
}

// Contents implements [Batch].
func (b *Keyed) Contents() Contents {
	return Contents{Layout: b.layout, Records: b.len(), Bytes: b.bytes(), Held: b.held, Hashed: b.table.inUse(), Folded: b.received - b.len()}
}

// room returns the bytes that are left for count more records. Each also keeps a place for its
// offset, in case the batch becomes a run where it lies.
func (b *Keyed) room(count int) int {
	return cap(b.data) - len(b.data) - record.OffsetSize*(b.sorter.Len()+count)
}

func (b *Keyed) freeSlots() int { return min(b.most+b.dead, b.sorter.Cap()) - b.sorter.Len() }

// Add implements [Batch].
func (b *Keyed) Add(records record.Block) (rest record.Block, outgrown *record.Record) {
	switch {
	case b.layout.Fixed() && records.Layout != b.layout:
		return records, nil
	case b.table.inUse():
		return b.addHashed(records)
	case records.Layout != b.layout:
		for records.Count > 0 {
			if r := records.At(0); !b.AddRecord(&r) {
				break
			}
			records.Data, records.Count = records.Data[records.Size:], records.Count-1
		}
		return records, nil
	}
	count, size := min(records.Count, b.freeSlots()), 0
	switch layout := b.layout; {
	case b.inline:
		layout.LoadInline(b.sorter.Extend(count), records.Data)
		size = count * layout.Size
	case layout.Fixed():
		count = min(count, b.room(0)/(layout.Size+record.OffsetSize))
		layout.LoadFixed(b.sorter.Extend(count), records.Data, uint64(len(b.data)), 0)
		size = count * layout.Size
	default:
		count, size = b.insertEntries(records.Data, count)
	}
	if !b.inline {
		b.data = append(b.data, records.Data[:size]...)
	}
	b.received += count
	records.Data, records.Count = records.Data[size:], records.Count-count
	return records, nil
}

// insertEntries makes the pairs of up to most entries that are about to be appended to the
// page, and returns how many fit, and their size.
func (b *Keyed) insertEntries(data []byte, most int) (count, size int) {
	start, room, largest := pointer.Address(len(b.data)), b.room(0), b.largest
	if !b.Comparer.Nullable && len(data)+most*record.OffsetSize <= room { // as nearly always
		pairs, keyLens := b.sorter.Extend(most), b.keyLens
		for i := range pairs {
			e := record.Entry(data[size : size+record.Header : size+record.Header])
			pairs[i] = radix.Pair{Prefix: e.Prefix(), Pointer: uint64(start) + uint64(size)}
			n := e.Size()
			size, largest, keyLens = size+n, max(largest, n), keyLens|1<<uint(min(e.KeyLen(), 9))
		}
		b.largest, b.keyLens = largest, keyLens
		return most, size
	}
	for ; count < most; count++ {
		e := record.Entry(data[size:])
		n := e.Size()
		if room -= n + record.OffsetSize; room < 0 {
			break
		}
		b.insert(start+pointer.Address(size), e)
		size, largest = size+n, max(largest, n)
	}
	b.largest = largest
	return count, size
}

func (b *Keyed) insert(address pointer.Address, e record.Entry) {
	b.keyLens |= 1 << min(e.KeyLen(), 9)
	if e.Null() {
		b.sorter.InsertNull(address)
	} else {
		b.sorter.Insert(address, e.Prefix())
	}
}

// AddRecord implements [Batch]. It folds nothing.
func (b *Keyed) AddRecord(r *record.Record) bool {
	size := r.Size()
	if !b.layout.Fixed() {
		size += record.Header
	}
	if !b.layout.Holds(r) || b.freeSlots() == 0 || !b.inline && size > b.room(1) {
		return false
	}
	at := len(b.data)
	switch {
	case b.inline:
		var whole [2 * 8]byte
		b.layout.LoadInline(b.sorter.Extend(1), append(append(whole[:0], r.Key...), r.Value...))
	case b.layout.Fixed():
		b.data = append(append(b.data, r.Key...), r.Value...)
		b.sorter.Insert(pointer.Address(at), r.Prefix)
	default:
		b.data = b.data[:at+size]
		r.Put(b.data[at:])
		b.insert(pointer.Address(at), b.data[at:])
		b.largest = max(b.largest, size)
	}
	b.received++
	if len(b.table.slots) > 0 { // not yet, while it takes over another batch
		b.index(at, b.table.hash(r.Key))
		b.growTable()
	}
	return true
}

// shortKeyLen returns a run.Shape's ShortKeyLen.
func (b *Keyed) shortKeyLen() int8 {
	lens := b.keyLens
	if b.layout.Fixed() {
		lens = 1 << min(b.layout.KeyLen, 9)
	}
	if n := bits.TrailingZeros16(lens); b.Comparer.ByKey && lens == 1<<n && n <= 8 {
		return int8(n)
	}
	return 0
}

func (b *Keyed) view(pairs []radix.Pair) record.Sorted {
	return record.Sorted{Layout: b.layout, Pairs: pairs, Pages: b.views[:], Inline: b.inline, Typical: int(b.bytes()) / max(b.sorter.Len(), 1)}
}

// Sort implements [Batch].
func (b *Keyed) Sort(stop func() error) (shape run.Shape, nth *record.Record, err error) {
	b.table.free()
	b.dropDead()
	shape = run.Shape{Layout: b.layout, ShortKeyLen: b.shortKeyLen()}
	order := b.Order
	if shape.ShortKeyLen > 0 || b.inline {
		order.By = insorter.ByPrefix // the prefix is the whole key
	}
	var first, last radix.Pair
	if order.Nulls == insorter.NoNulls {
		arrived := b.arrived()
		first, last = arrived[0], arrived[len(arrived)-1]
	}
	pairs, err := b.sorter.SortUntil(order, stop)
	if err != nil {
		return shape, nil, err
	}
	b.sorter.Trim()
	b.sorted, shape.Presorted = b.view(pairs), pairs[0] == first && pairs[len(pairs)-1] == last
	if nth, err = b.trim(stop); err != nil {
		return shape, nil, err
	}
	shape.Records = int64(len(b.sorted.Pairs))
	shape.Bytes = (b.bytes()*shape.Records + int64(len(pairs)) - 1) / int64(len(pairs))
	return shape, nth, nil
}

// arrived returns the pairs in their order of arrival.
func (b *Keyed) arrived() []radix.Pair {
	return b.sorter.Sort(insorter.Order{By: insorter.Unordered, Nulls: b.Order.Nulls})
}

func (b *Keyed) dropDead() {
	if b.dead > 0 {
		b.keep(func(p radix.Pair) bool { return !record.Entry(b.data[p.Pointer:]).Dead() })
	}
}

// keep takes the pairs that are not wanted out of the array.
func (b *Keyed) keep(wanted func(radix.Pair) bool) {
	pairs := b.arrived()
	b.sorter.Reset()
	for _, p := range pairs {
		if wanted(p) {
			b.sorter.Insert(pointer.Address(p.Pointer), p.Prefix)
		}
	}
	b.dead = 0
}

// trim drops sorted records that Unique or Limit leaves out, and returns the Limit-th key.
func (b *Keyed) trim(stop func() error) (*record.Record, error) {
	s := &b.sorted
	keys, kept := int64(len(s.Pairs)), len(s.Pairs)
	if b.Unique || b.Combine != nil && b.Limit > 0 {
		keys, kept = 1, 1
		for i := 1; i < len(s.Pairs); i++ {
			if i%256 == 0 {
				if err := stop(); err != nil {
					return nil, err
				}
			}
			// Pair i-1 is still in place: a pair only ever moves down.
			same := s.SameKey(b.Comparer, i)
			if !same && keys == b.Limit {
				break
			}
			if !same {
				keys++
			}
			if !same || !b.Unique {
				s.Pairs[kept] = s.Pairs[i]
				kept++
			}
		}
	} else if b.Limit > 0 {
		kept = int(min(keys, b.Limit))
	}
	s.Pairs = s.Pairs[:kept]
	if b.Limit == 0 || keys < b.Limit {
		return nil, nil
	}
	return new(s.At(kept - 1)), nil
}

// Sorted returns the records in order. It follows Sort, and lasts until Free.
func (b *Keyed) Sorted() record.Sorted { return b.sorted }

// WriteTo implements [Batch].
func (b *Keyed) WriteTo(w *run.Writer) error { return w.Add(&b.sorted) }

// InPlace implements [Batch].
func (b *Keyed) InPlace(shape run.Shape) *run.Run {
	if b.inline {
		return nil
	}
	pairs, used := b.sorted.Pairs, len(b.data)
	block := record.Block{Layout: b.layout, Data: b.data, Count: len(pairs), Scattered: true}
	offsets := b.data[used : used+record.OffsetSize*len(pairs)]
	record.PutOffsets(offsets, pairs)
	block.Offsets = offsets
	r := run.InPlace(shape, block, max(b.largest, record.Header+b.layout.Size), buffer.Of(b.page))
	b.page = nil
	return r
}

// Free implements [Batch].
func (b *Keyed) Free() {
	b.table.free()
	b.page.Free()
	b.sorter.Free()
}
