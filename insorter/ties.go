package insorter

import (
	"github.com/tungsort/tungsort/internal/keys"
	"github.com/tungsort/tungsort/internal/prefetch"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/pointer"
	"github.com/tungsort/tungsort/radix"
)

// ties orders records whose prefixes are equal.
type ties struct {
	pages   *memory.PageTable
	key     func(record []byte) []byte
	order   Order
	scratch []radix.Pair
}

func (t *ties) keyOf(p radix.Pair) []byte { return t.key(t.pages.At(pointer.Address(p.Pointer))) }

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

// A word places a key relative to a pivot, in an order that agrees with the keys':
//
//	13 bits   where it parts from the pivot: n for a lesser key that shares n bytes,
//	          2*farthest-n for a greater one, and farthest if it does not part by then
//	48 bits   its bytes from there on, padded with zeros
//	 3 bits   how many bytes those are
//
// So one look at each key both skips what it shares and tells it from the others.
const (
	farthest   = 1<<12 - 1
	wordBytes  = 6
	placeShift = 51
)

// sortByKey sorts pairs whose keys have the same prefix.
func (t *ties) sortByKey(pairs []radix.Pair) {
	prefix := pairs[0].Prefix
	t.sortFrom(pairs, 0) // a prefix does not say how much of it is padding
	for i := range pairs {
		pairs[i].Prefix = prefix
	}
}

// sortFrom sorts pairs whose keys agree in their first depth bytes: it radix sorts
// their words, and goes deeper where those tie too. It loops on the largest tie and
// recurses on the others, so the stack is logarithmic, and no byte is read twice
// but the pivot's.
func (t *ties) sortFrom(pairs []radix.Pair, depth int) {
	for len(pairs) > 1 {
		t.loadWords(pairs, depth)
		radix.SortPairs(pairs, t.scratch, radix.Order{Descending: t.order.Descending})
		var largest []radix.Pair
		eachTie(pairs, func(tie []radix.Pair) {
			if tie[0].Prefix&7 < wordBytes {
				return // the keys end here, and are equal
			}
			if len(tie) > len(largest) {
				tie, largest = largest, tie
			}
			if tie != nil {
				t.sortFrom(tie, depth+covered(tie[0].Prefix))
			}
		})
		if pairs = largest; pairs != nil {
			depth += covered(pairs[0].Prefix)
		}
	}
}

// covered returns how many bytes keys with the same full word have in common.
func covered(word uint64) int {
	place := int(word >> placeShift)
	return min(place, 2*farthest-place) + wordBytes
}

// loadWords sets each Prefix to the word of its key from depth on.
func (t *ties) loadWords(pairs []radix.Pair, depth int) {
	pivot := t.keyOf(pairs[len(pairs)/2])[depth:]
	pivot = pivot[:min(len(pivot), farthest)]
	span := prefetch.Span(depth + 48)
	for i := range pairs {
		if ahead := i + prefetch.Ahead; ahead < len(pairs) {
			prefetch.Range(firstByte(t.pages.At(pointer.Address(pairs[ahead].Pointer))), span)
		}
		key := t.keyOf(pairs[i])[depth:]
		n := keys.Shared(key, pivot)
		rest := keys.Prefix(key[n:])>>16<<3 | uint64(min(len(key)-n, wordBytes))
		place := uint64(n)
		if n == len(pivot) {
			if place = 2*farthest - place; n == len(key) {
				place = farthest
			}
		} else {
			// Lesser or greater is a coin toss, so take no branch on it.
			greater := (uint64(pivot[n]) - rest>>43) >> 63
			place += -greater & (2*farthest - 2*place)
		}
		pairs[i].Prefix = place<<placeShift | rest
	}
}

// before reports whether the comparator puts key a strictly before key b.
func (t *ties) before(a, b []byte) bool {
	if t.order.Descending {
		a, b = b, a
	}
	return t.order.Compare(a, b) < 0
}

// sortByComparator is a merge sort. On sorted input it compares each pair of
// neighbours once.
func (t *ties) sortByComparator(pairs []radix.Pair) {
	if len(pairs) < 2 {
		return
	}
	mid := len(pairs) / 2
	t.sortByComparator(pairs[:mid])
	t.sortByComparator(pairs[mid:])
	left, right := t.scratch[:mid], pairs[mid:]
	b := t.keyOf(right[0])
	if !t.before(b, t.keyOf(pairs[mid-1])) {
		return
	}
	copy(left, pairs)
	a := t.keyOf(left[0])
	for out := 0; ; out++ {
		if t.before(b, a) {
			if pairs[out], right = right[0], right[1:]; len(right) == 0 {
				copy(pairs[out+1:], left)
				return
			}
			b = t.keyOf(right[0])
		} else {
			if pairs[out], left = left[0], left[1:]; len(left) == 0 {
				return
			}
			a = t.keyOf(left[0])
		}
	}
}
