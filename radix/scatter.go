package radix

import "encoding/binary"

// scatterPairsGo moves each pair to dst[next[digit]], and raises that count. The
// digit is the prefix's bits from shift up, under a mask of at most splitBits.
func scatterPairsGo(dst, src []Pair, next *[1 << splitBits]int, shift, mask uint64) {
	shift, mask = shift&63, mask&(1<<splitBits-1)
	for _, p := range src {
		at := &next[p.Prefix>>shift&mask]
		dst[*at] = p
		*at++
	}
}

// scatterWordsGo does the same for words, on a digit of packedBits.
func scatterWordsGo(dst, src []uint64, next *[1 << packedBits]int, shift uint64) {
	for _, w := range src {
		at := &next[w>>(shift&63)&packedMask]
		dst[*at] = w
		*at++
	}
}

// counters is a table of little-endian 16-bit counts, held as bytes so that
// several can be summed at once. Its length is a multiple of counterBlock.
type counters []byte

const counterBlock = 16 // bytes

// scatterLeafGo counts the digits of src in t, which has room for each, and orders
// src into dst by them. It returns the bitwise or of the buckets' sizes.
func scatterLeafGo(dst, src []Pair, t counters, shift, mask uint64) (counts uint16) {
	const lanes = 0x0001_0001_0001_0001
	le := binary.LittleEndian
	shift &= 63
	clear(t)
	for i := range src {
		d := src[i].Prefix >> shift & mask * 2
		c := t[d : d+2 : d+2]
		le.PutUint16(c, le.Uint16(c)+1)
	}
	var start, seen uint64
	for i := 0; i+8 <= len(t); i += 8 {
		c := t[i : i+8 : i+8]
		four := le.Uint64(c)
		sums := four * lanes
		le.PutUint64(c, sums<<16+start*lanes)
		start += sums >> 48
		seen |= four
	}
	for _, p := range src {
		d := p.Prefix >> shift & mask * 2
		c := t[d : d+2 : d+2]
		at := le.Uint16(c)
		dst[at] = p
		le.PutUint16(c, at+1)
	}
	return uint16(seen | seen>>16 | seen>>32 | seen>>48)
}
