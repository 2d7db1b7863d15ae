package keys

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
)

// A number is what -n reads: blanks, a minus, digits, a dot and digits, each
// optional. It keeps the digits, so it is exact at any length.
type number struct {
	whole    []byte // no leading zeros
	fraction []byte // no trailing zeros
	negative bool   // never for zero
}

func isDigit(c byte) bool { return c-'0' < 10 }

func skipDigits(b []byte, i int) int {
	for i < len(b) && isDigit(b[i]) {
		i++
	}
	return i
}

func parseNumber(b []byte) number {
	i := skipBlanks(b, 0)
	minus := i < len(b) && b[i] == '-'
	if minus {
		i++
	}
	for i < len(b) && b[i] == '0' {
		i++
	}
	dot := skipDigits(b, i)
	n := number{whole: b[i:dot]}
	if dot < len(b) && b[dot] == '.' {
		n.fraction = bytes.TrimRight(b[dot+1:skipDigits(b, dot+1)], "0")
	}
	n.negative = minus && len(n.whole)+len(n.fraction) > 0
	return n
}

func (n number) compare(m number) int {
	switch {
	case n.negative && m.negative:
		n, m = m, n
	case n.negative:
		return -1
	case m.negative:
		return +1
	}
	if len(n.whole) != len(m.whole) {
		return cmp.Compare(len(n.whole), len(m.whole))
	}
	if c := bytes.Compare(n.whole, m.whole); c != 0 {
		return c
	}
	return bytes.Compare(n.fraction, m.fraction)
}

// A number's magnitude is encoded in one of two forms, inverted if negative:
//
//	short  0x80+L, then in L bytes twice the whole part, plus 1 if digits follow;
//	       then the fraction's digits, if any
//	long   0x89, the whole part's length in 4 bytes, its digits, the fraction's
//
// An integer below 2^55 thus ends within the 8 bytes that the radix sort sees
// first. Digits are text with a zero byte after the last.
const (
	shortTag    = 0x80
	longTag     = shortTag + 9
	shortDigits = 18 // twice such a number fits in 64 bits
)

func (n number) maxEncodedLen() int { return len(n.whole) + len(n.fraction) + 10 }

func (n number) append(dst []byte) []byte {
	start := len(dst)
	if len(n.whole) <= shortDigits {
		var v uint64
		for _, c := range n.whole {
			v = v*10 + uint64(c-'0')
		}
		v = 2*v + uint64(min(len(n.fraction), 1))
		dst = appendBigEndian(append(dst, shortTag+byte(byteLen(v))), v)
		if len(n.fraction) > 0 {
			dst = append(append(dst, n.fraction...), 0)
		}
	} else {
		dst = binary.BigEndian.AppendUint32(append(dst, longTag), uint32(len(n.whole)))
		dst = append(append(append(dst, n.whole...), n.fraction...), 0)
	}
	if n.negative {
		invert(dst[start:])
	}
	return dst
}

func byteLen(v uint64) int { return (bits.Len64(v) + 7) / 8 }

// appendBigEndian appends v without its leading zero bytes. It uses 8 bytes of
// dst's spare capacity.
func appendBigEndian(dst []byte, v uint64) []byte {
	n := byteLen(v)
	return binary.BigEndian.AppendUint64(dst, v<<(64-8*n))[:len(dst)+n]
}
