// Package pairsort puts an array of (prefix, address) pairs in the order of their
// records: a radix sort of the prefixes, and then a look at the keys of those that tie.
// It is the sort of a batch, and the merge of a range.
package pairsort

import (
	"slices"

	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/pointer"
	"github.com/tungsort/tungsort/radix"
)

// NullFlag marks a null in its address until Sort. No page is large enough for an
// offset to reach this bit.
const NullFlag = (pointer.MaxOffset + 1) / 2

// A Sorter says where the records are and how to order them. It is for one goroutine.
type Sorter struct {
	Order *record.Order
	Pages [][]byte
	// Key, if set, finds the key in a record's bytes. Otherwise the page's entry in Layouts
	// does, or if there is none, Layout.
	Key     func(record []byte) []byte
	Layouts []record.Layout
	Layout  record.Layout
	// Depth is how many leading bytes all keys share, if the order is by key. The
	// prefixes are then the bytes after those.
	Depth int
	// PrefixIsKey says that keys with equal prefixes are equal.
	PrefixIsKey bool
	// Merging says that the pairs of each page are together, and in order already.
	Merging bool
	// Stop, if set, is called every so often, and ends the sort with its error.
	Stop func() error

	scratch []radix.Pair
	credit  int // the work that may be done before the next call to Stop
	err     error
}

// Sort sorts the pairs, of which nulls have the NullFlag. It is stable. After an error
// from Stop, the pairs are of no use.
func (s *Sorter) Sort(pairs, scratch []radix.Pair, nulls int) error {
	s.scratch, s.err = scratch, nil
	values, nullPairs := s.separateNulls(pairs, nulls)
	if s.Order.Unordered {
		return nil
	}
	if s.descends(values) {
		slices.Reverse(values)
	} else {
		radix.SortPairs(values, scratch, s.Order.Order)
	}
	switch {
	case s.Order.Compare != nil:
		eachTie(values, s.sortByComparator)
		s.sortByComparator(nullPairs)
	case s.Order.ByKey && !s.PrefixIsKey && (!s.Layout.Fixed() || s.Layout.KeyLen > s.Depth+8):
		eachTie(values, s.sortByKey)
	}
	return s.err
}

// descends reports whether each prefix comes strictly before the one before it.
func (s *Sorter) descends(pairs []radix.Pair) bool {
	flip := s.Order.Rank(0)
	for i := 1; i < len(pairs); i++ {
		if pairs[i].Prefix^flip >= pairs[i-1].Prefix^flip {
			return false
		}
	}
	return true
}

// separateNulls moves the nulls to their end of the array, and drops their flags.
func (s *Sorter) separateNulls(pairs []radix.Pair, count int) (values, nulls []radix.Pair) {
	if count == 0 {
		return pairs, nil
	}
	values, nulls = pairs[:0], s.scratch[:0]
	for _, p := range pairs {
		null := p.Pointer&NullFlag != 0
		p.Pointer &^= NullFlag
		if null && !s.Order.Unordered {
			nulls = append(nulls, p)
		} else {
			values = append(values, p)
		}
	}
	if s.Order.NullsLast {
		return values, append(values, nulls...)[len(values):]
	}
	copy(pairs[len(nulls):], values)
	return pairs[len(nulls):], append(pairs[:0], nulls...)
}

// eachTie calls f for each stretch of two or more pairs with the same prefix.
func eachTie(pairs []radix.Pair, f func([]radix.Pair)) {
	for i := 1; i < len(pairs); i++ {
		if prefix := pairs[i].Prefix; prefix == pairs[i-1].Prefix {
			start := i - 1
			for i < len(pairs) && pairs[i].Prefix == prefix {
				i++
			}
			f(pairs[start:i])
		}
	}
}

// inOrder reports whether pairs that tie are known to need no sort.
func (s *Sorter) inOrder(pairs []radix.Pair) bool {
	return len(pairs) < 2 || s.Merging && pageOf(pairs[0]) == pageOf(pairs[len(pairs)-1])
}

func pageOf(p radix.Pair) int { return pointer.Address(p.Pointer).Page() }

// hasEntries reports whether every pair points to an entry.
func (s *Sorter) hasEntries() bool { return s.Key == nil && s.Layouts == nil && !s.Layout.Fixed() }

func (s *Sorter) keyOf(p radix.Pair) []byte {
	b := record.Locate(s.Pages, p.Pointer)
	switch {
	case s.Key != nil:
		return s.Key(b)
	case s.Layouts != nil:
		return s.Layouts[pageOf(p)].Key(b)
	}
	return s.Layout.Key(b)
}

// stopEvery is the number of keys looked at between two calls to Stop.
const stopEvery = 256

// stopped counts work, and reports whether the sort must end.
func (s *Sorter) stopped(work int) bool {
	if s.credit -= work; s.credit < 0 {
		s.askStop()
	}
	return s.err != nil
}

func (s *Sorter) askStop() {
	if s.credit = stopEvery; s.Stop != nil && s.err == nil {
		s.err = s.Stop()
	}
}
