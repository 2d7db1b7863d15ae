package insorter

import (
	"slices"

	"github.com/tungsort/tungsort/internal/pairsort"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/pointer"
	"github.com/tungsort/tungsort/radix"
)

// UnsafeInMemorySorter sorts the addresses of records. A record takes 32 bytes
// of its consumer's memory. One goroutine at a time may call it.
type UnsafeInMemorySorter struct {
	array array
	pairs []radix.Pair // in array.page; its capacity is the sorter's
	nulls int
	pages *memory.PageTable
	key   func(record []byte) []byte

	pageViews [][]byte // kept so that a second Sort allocates nothing
}

// NewUnsafeInMemorySorter returns a sorter with no capacity, for records in the
// given pages. Where a prefix does not decide a record's place, Sort calls key with
// the bytes from the record's address to the end of its page, to find its key.
// A nil key reads the sorter's own entries, which docs/formats.md describes. Pages may be
// nil if the order is ByPrefix.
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
		s.pairs = pairsort.AsPairs(s.array.page.Bytes())[:s.Len()]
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

// Extend adds n records, and returns their pairs for the caller to fill in as Insert
// would. It panics unless there is room.
func (s *UnsafeInMemorySorter) Extend(n int) []radix.Pair {
	s.pairs = s.pairs[:len(s.pairs)+n]
	return s.pairs[len(s.pairs)-n:]
}

// InsertNull is Insert for a record whose prefix is null.
func (s *UnsafeInMemorySorter) InsertNull(addr pointer.Address) {
	s.Insert(addr|pairsort.NullFlag, 0)
	s.nulls++
}

// Sort returns the records in order, each Pointer being an address and a null's
// Prefix 0. It needs no memory. The slice is the sorter's array, and lasts until
// Grow or Free. After a Sort with nulls, only Reset makes the sorter ready again.
//
// It panics if the order is not valid, or is NoNulls and there are nulls.
func (s *UnsafeInMemorySorter) Sort(o Order) []radix.Pair {
	pairs, _ := s.SortUntil(o, nil) // only stop can fail it
	return pairs
}

// SortUntil is Sort that calls stop, such as a context's Err, after every few hundred
// keys that it looks at. If stop returns an error, so does SortUntil, and only Reset
// makes the sorter ready again.
func (s *UnsafeInMemorySorter) SortUntil(o Order, stop func() error) ([]radix.Pair, error) {
	if err := o.Validate(); err != nil {
		panic("insorter: " + err.Error())
	}
	if s.nulls > 0 && o.Nulls == NoNulls {
		panic("insorter: there are nulls, and Order.Nulls is NoNulls")
	}
	order := record.OrderOf(o)
	sorter := pairsort.Sorter{Order: &order, Key: s.key, Stop: stop}
	if order.ByKey || order.Compare != nil {
		sorter.Pages = s.views()
	}
	nulls := s.nulls
	s.nulls = 0
	if err := sorter.Sort(s.pairs, pairsort.AsPairs(s.array.scratch.Bytes()), nulls); err != nil {
		return nil, err
	}
	return s.pairs, nil
}

// views returns the bytes of each page.
func (s *UnsafeInMemorySorter) views() [][]byte {
	if s.pages == nil {
		return nil
	}
	s.pageViews = slices.Grow(s.pageViews[:0], s.pages.Len())
	for i := range s.pages.Len() {
		start, _ := pointer.NewAddress(i, 0) // the table has that page
		s.pageViews = append(s.pageViews, s.pages.At(start))
	}
	return s.pageViews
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
