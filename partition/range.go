package partition

import (
	"bytes"
	"fmt"

	"github.com/tungsort/tungsort/sortkey"
)

// NewRange returns a partitioner under which every key of a partition is less
// than every key of the next, as [bytes.Compare] orders them. bounds[i] is the
// least key of partition i+1. The bounds, which are copied, must increase and
// number fewer than n; with fewer than n-1, the last partitions stay empty.
// [Sample.Bounds] chooses them, and package sortkey encodes other orders.
func NewRange(n int, bounds [][]byte) (Partitioner, error) {
	if err := checkCount(n); err != nil {
		return nil, err
	}
	if len(bounds) >= n {
		return nil, fmt.Errorf("partition: %d bounds are too many for %d partitions", len(bounds), n)
	}
	r := &ranged{count(n), make([]uint64, len(bounds)), make([][]byte, len(bounds))}
	for i, b := range bounds {
		if i > 0 && bytes.Compare(bounds[i-1], b) >= 0 {
			return nil, fmt.Errorf("partition: bound %d is not greater than the one before it", i)
		}
		r.prefixes[i], r.bounds[i] = sortkey.PrefixBytes(b), bytes.Clone(b)
	}
	return r, nil
}

type ranged struct {
	count
	prefixes []uint64 // of the bounds; they settle most comparisons
	bounds   [][]byte
}

// Partition counts the bounds that are at most key.
func (r *ranged) Partition(key []byte) (int, error) {
	prefix := sortkey.PrefixBytes(key)
	low, high := 0, len(r.prefixes)
	for low < high {
		mid := int(uint(low+high) >> 1)
		if p := r.prefixes[mid]; p < prefix || p == prefix && bytes.Compare(r.bounds[mid], key) <= 0 {
			low = mid + 1
		} else {
			high = mid
		}
	}
	return low, nil
}
