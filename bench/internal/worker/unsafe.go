package main

import (
	"unsafe"

	"github.com/tungsort/tungsort/page"
	"github.com/tungsort/tungsort/radix"
)

// mapSlice returns n elements off the heap, on huge pages where the system has them.
func mapSlice[T uint64 | radix.Pair](n int) ([]T, error) {
	var element T
	b, err := page.Mmap{}.Map(n * int(unsafe.Sizeof(element)))
	if err != nil {
		return nil, err
	}
	// A mapping is aligned to a page, and T holds no pointers.
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), n), nil
}
