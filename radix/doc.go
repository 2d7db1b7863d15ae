// Package radix sorts fixed-size keys in plain slices: (prefix, pointer) pairs,
// and packed pointers by their partition.
//
// The sorts are stable, allocate nothing and run on the caller's goroutine. Each
// takes a scratch slice at least as long as its input, which it overwrites and
// does not keep.
package radix

import "fmt"

// An Order says how keys compare. The zero value is unsigned and ascending.
type Order struct {
	Signed     bool // keys are two's complement
	Descending bool // the greatest comes first; equal keys still keep their order
}

// Rank maps a key to a word whose unsigned, ascending order is o. It is its own
// inverse.
func (o Order) Rank(key uint64) uint64 {
	if o.Signed {
		key ^= 1 << 63
	}
	if o.Descending {
		key = ^key
	}
	return key
}

func checkScratch(have, need int) {
	if have < need {
		panic(fmt.Sprintf("radix: scratch of %d elements for %d", have, need))
	}
}
