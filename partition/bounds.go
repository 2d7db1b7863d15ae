package partition

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
)

// Bounds returns bounds for [NewRange] that make the heaviest of n partitions
// as light as the sample allows. Equal keys always share a partition, so a key
// that outweighs a partition's share gets one to itself and the other keys are
// spread over the rest. Few distinct keys give fewer than n-1 bounds. The
// caller owns the result, and may go on adding to the sample.
func (s *Sample) Bounds(n int) [][]byte {
	if n < 2 {
		return nil
	}
	s.trim()
	slices.SortFunc(s.entries, func(a, b sampled) int {
		// Ties go by weight, so that sums round the same way after any merge.
		return cmp.Or(bytes.Compare(s.key(a), s.key(b)), cmp.Compare(a.weight, b.weight))
	})

	// Bisect for the least capacity at which n partitions are enough.
	var low, high float64
	for _, weight := range s.distinct() {
		high += 2 * weight // twice over, to be clear of rounding
	}
	for range 48 {
		mid, cuts := (low+high)/2, 0
		for range s.cuts(mid) {
			cuts++
		}
		if cuts < n {
			high = mid
		} else {
			low = mid
		}
	}

	var bounds [][]byte
	for key := range s.cuts(high) {
		bounds = append(bounds, bytes.Clone(key))
	}
	return bounds
}

// cuts fills partitions in key order, each with one key and as many more as
// its capacity allows, and yields the first key of all but the first.
func (s *Sample) cuts(capacity float64) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var filled float64
		for key, weight := range s.distinct() {
			if filled > 0 && filled+weight > capacity {
				if !yield(key) {
					return
				}
				filled = 0
			}
			filled += weight
		}
	}
}

// distinct yields each key once, with the weight of input that it stands for.
// The entries must be in key order.
func (s *Sample) distinct() iter.Seq2[[]byte, float64] {
	return func(yield func([]byte, float64) bool) {
		var weight float64
		for i, e := range s.entries {
			weight += max(e.weight, s.threshold)
			if i+1 < len(s.entries) && bytes.Equal(s.key(e), s.key(s.entries[i+1])) {
				continue
			}
			if !yield(s.key(e), weight) {
				return
			}
			weight = 0
		}
	}
}
