package pairsort

import (
	"unsafe"

	"github.com/tungsort/tungsort/radix"
)

// AsPairs returns a page, or a part of one that is aligned to 8, as an array of pairs.
func AsPairs(b []byte) []radix.Pair {
	// Safe: a Pair is two words, with no padding and no Go pointer.
	return unsafe.Slice((*radix.Pair)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(radix.Pair{})))
}

// firstByte returns where b starts, even if it is empty.
func firstByte(b []byte) *byte {
	// Safe: the pointer is only prefetched, never followed.
	return unsafe.SliceData(b)
}
