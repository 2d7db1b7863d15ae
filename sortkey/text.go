package sortkey

import (
	"encoding/binary"
	"math/bits"
)

// A string ends with a terminator that is less than any byte inside it. To
// make room, bytes 0 and 1 are written as the escape and then 1 or 2. No
// encoded string is the start of another, so inverting every byte reverses the
// order and the next column never takes part in a comparison.
const (
	terminator = 0x00
	escape     = 0x01
)

type text interface{ string | []byte }

// AppendString appends v, which may hold any bytes and is ordered by them. It
// takes len(v)+1 bytes, and one more for each 0x00 or 0x01 in v.
func AppendString(dst []byte, v string, o Order) []byte { return appendText(dst, v, o) }

// AppendBytes appends v as [AppendString] does. v must not overlap the spare
// capacity of dst.
func AppendBytes(dst, v []byte, o Order) []byte { return appendText(dst, v, o) }

func appendText[T text](dst []byte, v T, o Order) []byte {
	dst = o.begin(dst)
	start := len(dst)
	for {
		n := plainLen(v)
		dst = append(dst, v[:n]...)
		if n == len(v) {
			break
		}
		dst = append(dst, escape, v[n]+1)
		v = v[n+1:]
	}
	dst = append(dst, terminator)
	if o&descending != 0 {
		invert(dst[start:])
	}
	return dst
}

// plainLen returns how many of v's leading bytes need no escape.
func plainLen[T text](v T) int {
	if len(v) < 8 {
		for i := range len(v) {
			if v[i] <= escape {
				return i
			}
		}
		return len(v)
	}
	const ones = 0x0101010101010101
	last := len(v) - 8
	for i := 0; ; i = min(i+8, last) { // The last word may overlap the one before.
		// Subtracting 2 sets the top bit of a byte below 2. A borrow can mark
		// later bytes as well, but never an earlier one.
		w := load64(v[i : i+8])
		if low := (w - 2*ones) &^ w & (0x80 * ones); low != 0 {
			return i + bits.TrailingZeros64(low)/8
		}
		if i == last {
			return len(v)
		}
	}
}

// load64 reads a little-endian word. It compiles to one load.
func load64[T text](v T) uint64 {
	_ = v[7]
	return uint64(v[0]) | uint64(v[1])<<8 | uint64(v[2])<<16 | uint64(v[3])<<24 |
		uint64(v[4])<<32 | uint64(v[5])<<40 | uint64(v[6])<<48 | uint64(v[7])<<56
}

func invert(b []byte) {
	for ; len(b) >= 8; b = b[8:] {
		binary.LittleEndian.PutUint64(b, ^binary.LittleEndian.Uint64(b))
	}
	for i := range b {
		b[i] = ^b[i]
	}
}
