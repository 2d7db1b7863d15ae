package tournament

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/tungsort/tungsort/internal/keys"
)

// A code is an offset-value code, and the index of an input. It ranks the input's key against a
// base, which is a key that does not come after it. Keys are cut into columns of eight bytes.
// The code says in which column the key first differs from the base, and what the key has there.
// As one number of 128 bits, it is:
//
//	16 bits  the column's offset, counted backwards, so that a key that shares more ranks lower
//	64 bits  the column's bytes, padded with zeros
//	16 bits  how many bytes the column has, which tells "a" from "a\x00"
//	32 bits  the input
//
// With the base "/manual/alpha", the key "/manual/beta" has the code (8, "beta"), and
// "/people/ada" has (0, "/people/"). The first is lower, and neither key is read.
//
// Of two keys with one base, the one with the lower code comes first, and the other's code is
// also its code against that winner. So in a loser tree each loser is coded against the key that
// beat it, and all that lost to the last winner have it as their base. Only codes that tie need a
// look at the keys, and then from that column on. What keys share is thus read about once for
// each record, not once for each match.
//
// The zero code is that of a key whose coded bytes are those of its base.
type code struct{ high, low uint64 }

const (
	// codedBytes is how much of a key its code covers. Keys that share more are compared.
	codedBytes  = 4 << 10
	columnBytes = 8
)

// endedCode ranks an input that has ended after all others.
var endedCode = code{math.MaxUint64, 1 << 32}

// A direction is the bits to invert in a column: none, or all for a descending order.
type direction uint64

func (d direction) code(offset int, word, count uint64) code {
	word, count = word^uint64(d), uint64(uint16(count^uint64(d)))
	return code{uint64(codedBytes-offset)<<48 | word>>16, word<<48 | count<<32}
}

// codeAt returns the code of a key that first differs from its base in the column at offset.
func (d direction) codeAt(key []byte, offset int) code {
	if len(key) < columnBytes {
		return d.code(0, keys.Prefix(key), uint64(len(key)))
	}
	word, count := columnAt(key, offset)
	return d.code(offset, word, count)
}

// codes returns the code that each of two keys has in the first column where they differ, given
// that this is not before offset. The key with the lower code comes first, and the other code is
// then the right one against that key.
func (d direction) codes(a, b []byte, offset int) (codeA, codeB code) {
	for end := min(len(a), len(b), codedBytes) - columnBytes; offset <= end; offset += columnBytes {
		if x, y := wordAt(a, offset), wordAt(b, offset); x != y {
			return d.code(offset, x, columnBytes), d.code(offset, y, columnBytes)
		}
	}
	if offset == codedBytes {
		return code{}, code{}
	}
	if codeA, codeB = d.codeAt(a, offset), d.codeAt(b, offset); codeA == codeB {
		return code{}, code{}
	}
	return codeA, codeB
}

func wordAt(key []byte, offset int) uint64 {
	return binary.BigEndian.Uint64(key[offset : offset+columnBytes : offset+columnBytes])
}

// columnAt returns the padded column at offset, and its length, of a key that has at least
// eight bytes. It takes no branch on that length, which is a coin toss at the ends of keys.
func columnAt(key []byte, offset int) (word, count uint64) {
	start := min(offset, len(key)-columnBytes)
	missing := uint64(offset - start)
	return wordAt(key, start) << (8 * missing), columnBytes - missing
}

func (c code) offset() int { return codedBytes - int(c.high>>48) }
func (c code) input() int  { return int(uint32(c.low)) }

// of returns the code with the index of an input, which it must not have yet.
func (c code) of(input int) code { return code{c.high, c.low | uint64(input)} }

// ties reports whether two codes differ only in their inputs.
func (c code) ties(d code) bool { return (c.high^d.high)|(c.low^d.low)>>32 == 0 }

// below returns 1 if c is less than d, and otherwise 0, without a branch.
func (c code) below(d code) uint64 {
	_, borrow := bits.Sub64(c.low, d.low, 0)
	_, borrow = bits.Sub64(c.high, d.high, borrow)
	return borrow
}

func (c code) less(d code) bool { return c.below(d) != 0 }

// ordered returns the lesser and the greater of two codes. It swaps under a mask: the compiler
// would keep a branch here, and it is a coin toss.
func ordered(a, b code) (lesser, greater code) {
	swap := -b.below(a)
	high, low := (a.high^b.high)&swap, (a.low^b.low)&swap
	return code{a.high ^ high, a.low ^ low}, code{b.high ^ high, b.low ^ low}
}
