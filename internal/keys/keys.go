// Package keys reads byte keys a word at a time.
package keys

import (
	"encoding/binary"
	"math/bits"
)

// Prefix returns the first 8 bytes of key, big-endian and padded with zeros.
// Where two prefixes differ, they order as the keys do.
func Prefix(key []byte) uint64 {
	if len(key) >= 8 {
		return binary.BigEndian.Uint64(key)
	}
	return shortPrefix(key)
}

// shortPrefix covers a key of under 8 bytes with loads that may overlap.
func shortPrefix(key []byte) uint64 {
	n := uint(len(key))
	switch {
	case n >= 4:
		return uint64(binary.BigEndian.Uint32(key))<<32 | uint64(binary.BigEndian.Uint32(key[n-4:]))<<((64-8*n)&63)
	case n > 0:
		return uint64(key[0])<<56 | uint64(key[n/2])<<((56-8*(n/2))&63) | uint64(key[n-1])<<((64-8*n)&63)
	}
	return 0
}

// Shared returns how many leading bytes a and b have in common.
func Shared(a, b []byte) int {
	const block = 128
	n := min(len(a), len(b))
	a, b = a[:n], b[:n]
	i := 0
	for i+8 <= n {
		if x := binary.LittleEndian.Uint64(a[i:]) ^ binary.LittleEndian.Uint64(b[i:]); x != 0 {
			return i + bits.TrailingZeros64(x)/8
		}
		// Keys that agree this far tend to go on: let the runtime's vector code look.
		for i += 8; i%block == 0 && i+block <= n && string(a[i:i+block]) == string(b[i:i+block]); {
			i += block
		}
	}
	for i < n && a[i] == b[i] {
		i++
	}
	return i
}
