package insorter

import (
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/pointer"
	"github.com/tungsort/tungsort/radix"
)

// ShuffleInMemorySorter sorts packed pointers by partition. A record takes 16
// bytes of its consumer's memory. One goroutine at a time may call it.
type ShuffleInMemorySorter struct {
	array array
	words []uint64 // in array.page; its capacity is the sorter's
}

// NewShuffleInMemorySorter returns a sorter with no capacity.
func NewShuffleInMemorySorter(mem *memory.Consumer) *ShuffleInMemorySorter {
	return &ShuffleInMemorySorter{array: array{mem: mem}}
}

// Len returns the number of records.
func (s *ShuffleInMemorySorter) Len() int { return len(s.words) }

// Cap returns the number of records that there is room for.
func (s *ShuffleInMemorySorter) Cap() int { return cap(s.words) }

// Grow raises Cap to at least n, from idle or reserved memory. It returns false
// and changes nothing if there is too little.
func (s *ShuffleInMemorySorter) Grow(n int) (bool, error) {
	if n <= s.Cap() {
		return true, nil
	}
	ok, err := s.array.grow(8*n, s.Len())
	if ok {
		s.words = s.array.page.Longs()[:s.Len()]
	}
	return ok, err
}

// Insert adds a record, and panics unless Len is below Cap.
func (s *ShuffleInMemorySorter) Insert(p pointer.Packed) {
	n := len(s.words)
	s.words = s.words[:n+1]
	s.words[n] = uint64(p)
}

// Sort returns the records by partition, each word being a [pointer.Packed]. It
// needs no memory. The slice is the sorter's array, and lasts until Grow or Free.
func (s *ShuffleInMemorySorter) Sort() []uint64 {
	radix.SortPacked(s.words, s.array.scratch.Longs(), radix.Order{})
	return s.words
}

// Reset forgets the records, and keeps the capacity.
func (s *ShuffleInMemorySorter) Reset() { s.words = s.words[:0] }

// Free forgets the records and gives back all memory, which leaves the sorter as new.
func (s *ShuffleInMemorySorter) Free() {
	s.array.free()
	s.words = nil
}
