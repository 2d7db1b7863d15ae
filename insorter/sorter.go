package insorter

import (
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/pointer"
	"github.com/tungsort/tungsort/radix"
)

// nullFlag marks a null in its address until Sort. No page is large enough for
// an offset to reach this bit.
const nullFlag = (pointer.MaxOffset + 1) / 2

// UnsafeInMemorySorter sorts the addresses of records. A record takes 32 bytes
// of its consumer's memory. One goroutine at a time may call it.
type UnsafeInMemorySorter struct {
	array array
	pairs []radix.Pair // in array.page; its capacity is the sorter's
	nulls int
	pages *memory.PageTable
	key   func(record []byte) []byte
}

// NewUnsafeInMemorySorter returns a sorter with no capacity, for records in the
// given pages. Where a prefix does not decide a record's place, Sort calls key with
// the bytes from the record's address to the end of its page, to find its key.
// Pages and key may be nil if the order is ByPrefix.
func NewUnsafeInMemorySorter(mem *memory.Consumer, pages *memory.PageTable, key func(record []byte) []byte) *UnsafeInMemorySorter {
	return &UnsafeInMemorySorter{array: array{mem: mem}, pages: pages, key: key}
}

// Len returns the number of records.
func (s *UnsafeInMemorySorter) Len() int { return len(s.pairs) }

// Cap returns the number of records that there is room for.
func (s *UnsafeInMemorySorter) Cap() int { return cap(s.pairs) }

// Grow raises Cap to at least n, from idle or reserved memory. It returns false
// and changes nothing if there is too little.
func (s *UnsafeInMemorySorter) Grow(n int) (bool, error) {
	if n <= s.Cap() {
		return true, nil
	}
	ok, err := s.array.grow(16*n, 2*s.Len())
	if ok {
		s.pairs = asPairs(s.array.page.Longs())[:s.Len()]
	}
	return ok, err
}

// Insert adds a record, and panics unless Len is below Cap. For ByKey, the prefix
// must be the key's first 8 bytes, big-endian and padded with zeros.
func (s *UnsafeInMemorySorter) Insert(addr pointer.Address, prefix uint64) {
	n := len(s.pairs)
	s.pairs = s.pairs[:n+1]
	s.pairs[n] = radix.Pair{Prefix: prefix, Pointer: uint64(addr)}
}

// InsertNull is Insert for a record whose prefix is null.
func (s *UnsafeInMemorySorter) InsertNull(addr pointer.Address) {
	s.Insert(addr|nullFlag, 0)
	s.nulls++
}

// Sort returns the records in order, each Pointer being an address and a null's
// Prefix 0. It needs no memory. The slice is the sorter's array, and lasts until
// Grow or Free. After a Sort with nulls, only Reset makes the sorter ready again.
//
// It panics if the order is not valid, or is NoNulls and there are nulls.
func (s *UnsafeInMemorySorter) Sort(o Order) []radix.Pair {
	if err := o.Validate(); err != nil {
		panic("insorter: " + err.Error())
	}
	scratch := asPairs(s.array.scratch.Longs())
	values, nulls := s.separateNulls(o, scratch)
	if o.By == Unordered {
		return s.pairs
	}
	radix.SortPairs(values, scratch, radix.Order{Signed: o.Signed, Descending: o.Descending})
	t := ties{pages: s.pages, key: s.key, order: o, scratch: scratch}
	switch o.By {
	case ByKey:
		eachTie(values, t.sortByKey)
	case ByComparator:
		eachTie(values, t.sortByComparator)
		t.sortByComparator(nulls)
	}
	return s.pairs
}

// separateNulls moves the nulls to their end of the array, and drops their flags.
func (s *UnsafeInMemorySorter) separateNulls(o Order, scratch []radix.Pair) (values, nulls []radix.Pair) {
	if s.nulls == 0 {
		return s.pairs, nil
	}
	if o.Nulls == NoNulls {
		panic("insorter: there are nulls, and Order.Nulls is NoNulls")
	}
	values, nulls = s.pairs[:0], scratch[:0]
	for _, p := range s.pairs {
		null := p.Pointer&nullFlag != 0
		p.Pointer &^= nullFlag
		if null && o.By != Unordered {
			nulls = append(nulls, p)
		} else {
			values = append(values, p)
		}
	}
	s.nulls = 0
	if o.Nulls == NullsLast {
		return values, append(values, nulls...)[len(values):]
	}
	copy(s.pairs[len(nulls):], values)
	return s.pairs[len(nulls):], append(s.pairs[:0], nulls...)
}

// Trim frees the scratch space, which is half of the sorter's memory, and keeps
// what Sort returned. Only Free may follow.
func (s *UnsafeInMemorySorter) Trim() { s.array.scratch.Free() }

// Reset forgets the records, and keeps the capacity.
func (s *UnsafeInMemorySorter) Reset() { s.pairs, s.nulls = s.pairs[:0], 0 }

// Free forgets the records and gives back all memory, which leaves the sorter as new.
func (s *UnsafeInMemorySorter) Free() {
	s.array.free()
	s.pairs, s.nulls = nil, 0
}
