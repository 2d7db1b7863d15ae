package insorter

import (
	"github.com/tungsort/tungsort/internal/keys"
	"github.com/tungsort/tungsort/pointer"
	"github.com/tungsort/tungsort/radix"
)

// ties orders records whose prefixes are equal.
type ties struct {
	key     func(pointer.Address) []byte
	order   Order
	scratch []radix.Pair
}

func (t *ties) keyOf(p radix.Pair) []byte { return t.key(pointer.Address(p.Pointer)) }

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

// A word stands for the next wordBytes of a key, padded with zeros. Its low byte
// tells "a" from "a\x00": it rises with the key's length, and is goesOn if the
// key is longer than the word covers. It starts from 8 bytes before the word,
// because the prefix says nothing of length.
const (
	wordBytes = 7
	goesOn    = 8 + wordBytes + 1
)

// sortByKey sorts pairs whose keys have the same prefix.
func (t *ties) sortByKey(pairs []radix.Pair) {
	prefix := pairs[0].Prefix
	t.sortFrom(pairs, 8)
	for i := range pairs {
		pairs[i].Prefix = prefix
	}
}

// sortFrom sorts pairs whose keys agree in their first depth bytes: it radix
// sorts on the next word, and goes deeper where that ties too. It loops on the
// largest tie and recurses on the others, so the stack is logarithmic.
func (t *ties) sortFrom(pairs []radix.Pair, depth int) {
	order := radix.Order{Descending: t.order.Descending}
	for len(pairs) > 1 {
		if t.loadWords(pairs, depth) {
			if byte(pairs[0].Prefix) != goesOn {
				return
			}
			depth += wordBytes
			depth += t.shared(pairs, depth)
			continue
		}
		radix.SortPairs(pairs, t.scratch, order)
		depth += wordBytes
		var largest []radix.Pair
		eachTie(pairs, func(tie []radix.Pair) {
			if byte(tie[0].Prefix) != goesOn {
				return
			}
			if len(tie) > len(largest) {
				tie, largest = largest, tie
			}
			t.sortFrom(tie, depth)
		})
		pairs = largest
	}
}

// loadWords sets each Prefix to its key's word at depth, and reports whether all
// are the same.
func (t *ties) loadWords(pairs []radix.Pair, depth int) (same bool) {
	some, all := uint64(0), ^uint64(0)
	for i := range pairs {
		key := t.keyOf(pairs[i])
		word := keys.Prefix(key[min(depth, len(key)):])&^0xff | uint64(min(len(key)-depth+8, goesOn))
		pairs[i].Prefix = word
		some, all = some|word, all&word
	}
	return some == all
}

// shared returns how many bytes after depth all the keys have in common. It looks
// only a few times as far as it has come, so that a last key that differs early
// wastes no more than a constant factor.
func (t *ties) shared(pairs []radix.Pair, depth int) int {
	common := t.keyOf(pairs[0])[depth:]
	common = common[:min(len(common), 256+4*depth)]
	for _, p := range pairs[1:] {
		if common = common[:keys.Shared(common, t.keyOf(p)[depth:])]; len(common) == 0 {
			break
		}
	}
	return len(common)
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
