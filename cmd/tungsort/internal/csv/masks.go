package csv

import (
	"encoding/binary"
	"math/bits"
)

// splitQuickly finds the first wanted fields, and counts all. It reports false
// unless every quote is where RFC 4180 has it, and leaves such a row to split.
//
// It looks at 64 bytes at once, as masks with a bit for each byte, so that it has
// no branch that depends on a field's length or on whether it is quoted:
//
//	text        a,"b,""c",d
//	quotes      ..1..11.1..
//	inside      ..111.11...   an odd number of quotes up to here
//	separators  .1.......1.   those that are not inside
//
// A quote that is inside opens, and must follow a separator or a quote. Any other
// closes, and must precede one of those or the end.
func (r *row) splitQuickly(wanted int) (fields int, ok bool) {
	wanted = min(wanted, len(r.starts)-1)
	var wrong, inside uint64
	afterBoundary, afterClosing := uint64(1), uint64(0) // of the byte before the 64
	for base := 0; base < len(r.text); base += 64 {
		rest := r.text[base:]
		present := ^uint64(0) >> (64 - min(len(rest), 64))
		quotes, separators := findBoth(rest, r.separator)
		quotes &= present
		if r.bare {
			quotes = 0
		}
		inside = oddSoFar(quotes) ^ uint64(int64(inside)>>63)
		separators &= present &^ inside

		boundaries, closing := separators|quotes, quotes&^inside
		wrong |= quotes & inside &^ (boundaries<<1 | afterBoundary)
		wrong |= (closing<<1 | afterClosing) & present &^ boundaries
		afterBoundary, afterClosing = boundaries>>63, closing>>63

		fields += bits.OnesCount64(separators)
		for ; r.known < wanted && separators != 0; separators &= separators - 1 {
			r.known++
			r.starts[r.known] = int32(base + bits.TrailingZeros64(separators) + 1)
		}
	}
	return fields + 1, wrong|inside>>63 == 0
}

// oddSoFar sets each bit that has an odd number of set bits at or below it.
func oddSoFar(mask uint64) uint64 {
	mask ^= mask << 1
	mask ^= mask << 2
	mask ^= mask << 4
	mask ^= mask << 8
	mask ^= mask << 16
	return mask ^ mask<<32
}

// findBoth returns masks of the quotes and the separators in the first 64 bytes of
// text. Their bits past its end mean nothing.
func findBoth(text []byte, separator byte) (quotes, separators uint64) {
	if cap(text) >= 64 {
		return masks((*[64]byte)(text[:64]), separator)
	}
	var padded [64]byte
	copy(padded[:], text)
	return masks(&padded, separator)
}

const (
	ones = 0x0101010101010101
	low7 = 0x7f7f7f7f7f7f7f7f
)

// matches sets the top bit of each byte of word that is c, and no other bit.
func matches(word uint64, c byte) uint64 {
	word ^= uint64(c) * ones
	return ^((word&low7 + low7) | word | low7)
}

// masksGo is the specification of masks.
func masksGo(text *[64]byte, separator byte) (quotes, separators uint64) {
	const gather = 0x0002040810204081 // moves each byte's top bit into the top byte
	for i := 0; i < 64; i += 8 {
		word := binary.LittleEndian.Uint64(text[i:])
		quotes |= matches(word, quote) * gather >> 56 << i
		separators |= matches(word, separator) * gather >> 56 << i
	}
	return quotes, separators
}
