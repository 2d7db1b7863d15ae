package batch

import (
	"encoding/binary"
	"unsafe"
)

// These do without bounds checks, which would be a third of the work of a fold. They are safe
// because foldWords asks only for bytes of whole records: those of a block whose length it has
// checked, and those that a slot of the table points to.

func wordAt(b []byte, at int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(b)), at))[:])
}

// part returns b[at : at+n : at+n]. At must be within b, since the collector follows the pointer.
func part(b []byte, at, n int) []byte {
	header := struct {
		data     unsafe.Pointer
		len, cap int
	}{unsafe.Add(unsafe.Pointer(unsafe.SliceData(b)), at), n, n}
	return *(*[]byte)(unsafe.Pointer(&header))
}

func sameStart(a, b []byte) bool { return unsafe.SliceData(a) == unsafe.SliceData(b) }
