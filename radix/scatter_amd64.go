//go:build !purego

package radix

// These are the scatters of scatter.go with a prefetch of each bucket's next cache
// line, which Go cannot say: no processor follows a thousand streams by itself. They
// use only instructions that every amd64 has. They check no bounds, so next must
// come from a count of the same src.

//go:noescape
func scatterPairs(dst, src []Pair, next *[1 << splitBits]int, shift, mask uint64)

//go:noescape
func scatterWords(dst, src []uint64, next *[1 << packedBits]int, shift uint64)

// scatterLeaf works in the cache, where it gains by summing eight counts at once.
//
//go:noescape
func scatterLeaf(dst, src []Pair, t counters, shift, mask uint64) (counts uint16)
