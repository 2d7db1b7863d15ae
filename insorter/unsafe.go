package insorter

import (
	"unsafe"

	"github.com/tungsort/tungsort/radix"
)

func asPairs(words []uint64) []radix.Pair {
	// Safe: a Pair is two words, with no padding and no Go pointer.
	return unsafe.Slice((*radix.Pair)(unsafe.Pointer(unsafe.SliceData(words))), len(words)/2)
}
