package pairsort

import (
	"sort"

	"github.com/tungsort/tungsort/internal/prefetch"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/radix"
)

// before reports whether the comparator puts key a strictly before key b.
func (s *Sorter) before(a, b []byte) bool {
	if s.Order.Descending {
		a, b = b, a
	}
	return s.Order.Compare(a, b) < 0
}

func (s *Sorter) sortByComparator(pairs []radix.Pair) { s.mergeSort(pairs) }

// mergeSort reports whether the pairs were in order already. If they were, it has
// compared each pair of neighbours once.
func (s *Sorter) mergeSort(pairs []radix.Pair) (untouched bool) {
	if s.inOrder(pairs) {
		return true
	}
	if s.stopped(1) {
		return false
	}
	mid := s.middle(pairs)
	left, right := s.mergeSort(pairs[:mid]), s.mergeSort(pairs[mid:])
	if left && right {
		if !s.before(s.keyOf(pairs[mid]), s.keyOf(pairs[mid-1])) {
			return true
		}
		if len(pairs) == 2 {
			pairs[0], pairs[1] = pairs[1], pairs[0]
			return false
		}
	}
	s.merge(pairs, mid)
	return false
}

// middle returns where to cut the pairs in two. In a merge that is between two pages.
func (s *Sorter) middle(pairs []radix.Pair) int {
	mid := len(pairs) / 2
	if !s.Merging {
		return mid
	}
	page := pageOf(pairs[mid])
	start := sort.Search(mid, func(i int) bool { return pageOf(pairs[i]) >= page })
	end := sort.Search(len(pairs), func(i int) bool { return pageOf(pairs[i]) > page })
	if start > 0 && (mid-start <= end-mid || end == len(pairs)) {
		return start
	}
	return end
}

// merge merges the sorted pairs before mid with those from there on.
func (s *Sorter) merge(pairs []radix.Pair, mid int) {
	left, right := s.scratch[:mid], pairs[mid:]
	copy(left, pairs)
	a, b := s.keyOf(left[0]), s.keyOf(right[0])
	// The records of a small merge are still in the cache from the merges below it.
	far := len(pairs) > 512 || s.Merging
	const stride = stopEvery / 8 // comparisons that are counted at once
	for out := 0; out%stride != 0 || !s.stopped(min(stride, len(pairs)-out)); out++ {
		if s.before(b, a) {
			if pairs[out], right = right[0], right[1:]; len(right) == 0 {
				copy(pairs[out+1:], left)
				return
			}
			b = s.firstKey(right, far)
		} else {
			if pairs[out], left = left[0], left[1:]; len(left) == 0 {
				return
			}
			a = s.firstKey(left, far)
		}
	}
}

// firstKey returns the key of the first pair. If the records are far, it asks for a later one.
func (s *Sorter) firstKey(pairs []radix.Pair, far bool) []byte {
	const lookAhead, keyStart = 4, 48
	if far && len(pairs) > lookAhead {
		prefetch.Range(firstByte(record.Locate(s.Pages, pairs[lookAhead].Pointer)), record.Header+keyStart)
	}
	if s.hasEntries() { // as nearly always, and then with no further call
		return record.Entry(record.Locate(s.Pages, pairs[0].Pointer)).Key()
	}
	return s.keyOf(pairs[0])
}
