package rows

import (
	"encoding/binary"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// A packed integer takes 1 to 7 bytes, little-endian, and has that size in its lowest
// 3 bits. Above them is the value, in two's complement.
// Unlike a varint, it is written and read without a loop. A value that is too large has
// the size 0 in one byte, and then its own words.
//
// A block's values all get the size that the largest needs. That costs a few bytes, and
// is much quicker than finding a size for each.

// magnitude returns v without its sign. Only its highest bit matters.
func magnitude(v int64) uint64 { return uint64(v ^ v>>63) }

// packedSize returns the size for a magnitude, which is 8 or more if it does not fit.
func packedSize(magnitude uint64) int {
	return (bits.Len64(magnitude) + 1 + 3 + 7) / 8 // with the sign and the size, in whole bytes
}

// putPacked writes v at p, in a size that it fits.
func putPacked(buf padded, p int, v int64, size int) {
	binary.LittleEndian.PutUint64(buf.word(p), uint64(v)<<3|uint64(size))
}

// readPacked returns the value at p and its size, which is 0 if its words follow.
func readPacked(buf padded, p int) (v int64, size int) {
	word := int64(binary.LittleEndian.Uint64(buf.word(p)))
	beyond := -8 * word & 63 // 64 - 8*size: the bits of the word that follow the value
	return word << beyond >> beyond >> 3, int(word & 7)
}

// packedColumn packs integers of 4 or 8 bytes. Unsigned ones pass as signed.
type packedColumn[T int32 | int64] struct{ unmeasured }

func (packedColumn[T]) widths() (encoded, decoded int) { return sizeOf[T]() + 1, sizeOf[T]() }

func (packedColumn[T]) encode(s *source, from int, buf padded, pos []int) {
	values := arrow.GetData[T](s.values)[s.offset+from:][:len(pos)]
	var all uint64
	for _, v := range values {
		all |= magnitude(int64(v))
	}
	if size := packedSize(all); size < 8 {
		for i, p := range pos {
			putPacked(buf, p, int64(values[i]), size)
			pos[i] = p + size
		}
		return
	}
	for i, p := range pos {
		buf[p], pos[i] = 0, p+1+8
		binary.LittleEndian.PutUint64(buf.word(p+1), uint64(values[i]))
	}
}

func (packedColumn[T]) decode(b *builder, buf padded, pos []int) {
	values := arrow.GetData[T](b.values.extend(len(pos) * sizeOf[T]()))[:len(pos)]
	for i, p := range pos {
		v, size := readPacked(buf, p)
		if size == 0 {
			v, size = int64(binary.LittleEndian.Uint64(buf.short(p)[1:])), 1+8
		}
		values[i], pos[i] = T(v), p+size
	}
}

// decimalColumn packs decimals of 16 bytes.
type decimalColumn struct{ unmeasured }

func (decimalColumn) widths() (encoded, decoded int) { return 1 + 16, 16 }

func (decimalColumn) encode(s *source, from int, buf padded, pos []int) {
	values := arrow.GetData[decimal128.Num](s.values)[s.offset+from:][:len(pos)]
	var all, beyondWord uint64
	for _, v := range values {
		low := int64(v.LowBits())
		all, beyondWord = all|magnitude(low), beyondWord|uint64(v.HighBits()^low>>63)
	}
	if size := packedSize(all); size < 8 && beyondWord == 0 {
		for i, p := range pos {
			putPacked(buf, p, int64(values[i].LowBits()), size)
			pos[i] = p + size
		}
		return
	}
	for i, p := range pos {
		buf[p], pos[i] = 0, p+1+16
		binary.LittleEndian.PutUint64(buf.word(p+1), values[i].LowBits())
		binary.LittleEndian.PutUint64(buf.word(p+9), uint64(values[i].HighBits()))
	}
}

func (decimalColumn) decode(b *builder, buf padded, pos []int) {
	values := arrow.GetData[decimal128.Num](b.values.extend(len(pos) * 16))[:len(pos)]
	for i, p := range pos {
		low, size := readPacked(buf, p)
		high := low >> 63
		if size == 0 {
			words := buf.short(p)
			low, high, size = int64(binary.LittleEndian.Uint64(words[1:])), int64(binary.LittleEndian.Uint64(words[9:])), 1+16
		}
		values[i], pos[i] = decimal128.New(high, uint64(low)), p+size
	}
}
