package pairsort

import (
	"github.com/tungsort/tungsort/internal/prefetch"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/radix"
)

// sortByKey sorts pairs whose keys have the same prefix.
func (s *Sorter) sortByKey(pairs []radix.Pair) {
	prefix := pairs[0].Prefix
	s.sortFrom(pairs, s.Depth) // a prefix does not say how much of it is padding
	for i := range pairs {
		pairs[i].Prefix = prefix
	}
}

// sortFrom sorts pairs whose keys agree in their first depth bytes: it radix sorts
// their words, and goes deeper where those tie too. It loops on the largest tie and
// recurses on the others, so the stack is logarithmic, and no byte is read twice
// but the pivot's.
func (s *Sorter) sortFrom(pairs []radix.Pair, depth int) {
	for !s.inOrder(pairs) && s.loadWords(pairs, depth) {
		radix.SortPairs(pairs, s.scratch, radix.Order{Descending: s.Order.Descending})
		var largest []radix.Pair
		eachTie(pairs, func(tie []radix.Pair) {
			if tie[0].Prefix&7 < wordBytes {
				return // the keys end here, and are equal
			}
			if len(tie) > len(largest) {
				tie, largest = largest, tie
			}
			if tie != nil {
				s.sortFrom(tie, depth+sharedByWord(tie[0].Prefix))
			}
		})
		if pairs = largest; pairs != nil {
			depth += sharedByWord(pairs[0].Prefix)
		}
	}
}

// pivotOf returns the part of a key that words are relative to.
func pivotOf(key []byte, depth int) []byte {
	return key[depth:min(len(key), depth+maxPivot)]
}

// loadWords sets each Prefix to the word of its key from depth on. It returns false if
// the sort must end.
func (s *Sorter) loadWords(pairs []radix.Pair, depth int) bool {
	pivot := pivotOf(s.keyOf(pairs[len(pairs)/2]), depth)
	for ; len(pairs) > 0; pairs = pairs[min(len(pairs), stopEvery):] {
		count := min(len(pairs), stopEvery)
		switch {
		case s.stopped(count):
			return false
		case s.hasEntries():
			entryWords(pairs, count, s.Pages, pivot, depth)
		default:
			for i := range count {
				if i+ahead < len(pairs) {
					prefetch.Range(firstByte(record.Locate(s.Pages, pairs[i+ahead].Pointer)), prefetch.Span(depth+48))
				}
				pairs[i].Prefix = wordOf(s.keyOf(pairs[i])[depth:], pivot)
			}
		}
	}
	return true
}
