package buffer

import "unsafe"

func asBytes(words []uint64) []byte {
	// Safe: words hold no pointers, and bytes need no alignment.
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 8*len(words))
}

// Words returns the memory as 32-bit words, or nil if there is none.
func (b *Buffer) Words() []uint32 {
	// Safe: the memory is aligned to 8, and holds no pointers.
	longs := b.Longs()
	return unsafe.Slice((*uint32)(unsafe.Pointer(unsafe.SliceData(longs))), 2*len(longs))
}
