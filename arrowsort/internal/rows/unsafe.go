package rows

import "unsafe"

// padded is a slice with at least padding bytes of capacity beyond its length. So one
// check of a position covers a short value that starts there, where slicing takes three.
type padded []byte

const padding = slack + 1

// pad sets the last bytes of b aside as padding.
func pad(b []byte) padded { return b[:len(b)-padding] }

// word returns the 8 bytes at p. They lie within the padding at worst.
func (b padded) word(p int) []byte { return (*[8]byte)(unsafe.Pointer(&b[p]))[:] }

// short returns the bytes at p, for a length and a short string. They lie within the
// padding at worst.
func (b padded) short(p int) *[padding]byte { return (*[padding]byte)(unsafe.Pointer(&b[p])) }

// valueAt returns the value at p. It lies within the padding at worst.
func valueAt[T usualWidth](b padded, p int) *T { return (*T)(unsafe.Pointer(&b[p])) }

// valuesOf returns the whole values that b holds. Arrays of bytes need no alignment.
func valuesOf[T usualWidth](b []byte) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/len(zero))
}

// sizeOf returns the bytes of a type, as a constant.
func sizeOf[T uint8 | uint16 | uint32 | uint64 | int32 | int64 | tinyString | shortString]() int {
	var zero T
	return int(unsafe.Sizeof(zero))
}
