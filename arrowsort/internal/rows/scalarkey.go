package rows

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tungsort/tungsort/sortkey"
)

// This file writes the keys of the types without children.
//
// Strings are written by package sortkey. A value of fixed width is big-endian, and
// then a mark that tells it from a null. A null is the least or greatest value, with
// a mark that puts it beyond that. The mark comes last so that the first 8 bytes of
// a key, which the sorter radix-sorts, are all value. Every column gets one, because
// Arrow does not hold arrays to a field's Nullable.

// The marks.
const (
	nullFirst = 0x00
	notNull   = 0x01
	nullLast  = 0xff
)

// flip returns what to XOR a number with, once it is at the top of a word.
func (k *keyColumn) flip() (mask uint64) {
	if k.kind == signedKey || k.kind == wideKey {
		mask = 1 << 63
	}
	if k.Descending {
		return ^mask
	}
	return mask
}

// putNull writes a null that is as long as width bytes and a mark, and returns its end.
func (k *keyColumn) putNull(buf []byte, p, width int) int {
	mark := byte(nullFirst)
	if k.NullsLast {
		mark = nullLast
	}
	for i := range width + 1 {
		buf[p+i] = mark
	}
	return p + width + 1
}

func (k *keyColumn) encodeNumbers(s *source, slots []int, buf padded, pos []int) {
	kind, width, flip := k.kind, k.width, k.flip()
	for i, p := range pos {
		var word uint64
		switch slot := slots[i]; {
		case slot == nullSlot:
			pos[i] = k.putNull(buf, p, width)
			continue
		case kind == boolKey:
			word = uint64(s.values[slot/8]>>(slot%8)) << 63
		default:
			word = uintAt(s.values, width, slot) << (64 - 8*width)
		}
		if kind == floatKey {
			word = orderFloat(word, infinity[width])
		}
		binary.BigEndian.PutUint64(buf.word(p), word^flip)
		buf[p+width], pos[i] = notNull, p+width+1
	}
}

// plainWords is the quick way for the commonest keys. If the key is a column of numbers,
// with no null among the rows from from on, it sets each row's word and returns true. A
// word has the first bytes of the row's key at its top.
func (k *keyColumn) plainWords(s *source, from int, words []uint64) bool {
	slot := s.offset + from
	if len(k.steps) > 0 || !k.isInteger() && k.kind != floatKey || s.hasNulls(slot, slot+len(words)) {
		return false
	}
	flip := k.flip()
	if k.kind == floatKey {
		flip = 0 // It applies to the ordered word.
	}
	switch values := s.values[slot*k.width:]; k.width {
	case 1:
		loadWords[uint8](words, values, flip)
	case 2:
		loadWords[uint16](words, values, flip)
	case 4:
		loadWords[uint32](words, values, flip)
	default:
		loadWords[uint64](words, values, flip)
	}
	if k.kind == floatKey {
		infinity, flip := infinity[k.width], k.flip()
		for i, word := range words {
			words[i] = orderFloat(word, infinity) ^ flip
		}
	}
	return true
}

// loadWords puts each of the first values at the top of a word, and XORs that with flip.
func loadWords[T uint8 | uint16 | uint32 | uint64](words []uint64, values []byte, flip uint64) {
	for i, v := range arrow.GetData[T](values)[:len(words)] {
		words[i] = uint64(v)<<(64-8*sizeOf[T]()) ^ flip
	}
}

// encodeWords writes the keys that plainWords began.
func (k *keyColumn) encodeWords(words []uint64, buf padded, pos []int) {
	width := k.width
	for i, word := range words[:len(pos)] {
		p := pos[i]
		binary.BigEndian.PutUint64(buf.word(p), word)
		buf[p+width], pos[i] = notNull, p+width+1
	}
}

// infinity is +Inf at the top of a word, by the width of the float.
var infinity = [...]uint64{2: 0x7c00 << 48, 4: 0x7f80_0000 << 32, 8: 0x7ff << 52}

// orderFloat maps a float at the top of a word to an integer in the same order. As in
// SQL, -0 equals 0, and all NaNs are one value above +Inf.
func orderFloat(word, infinity uint64) uint64 {
	const sign = 1 << 63
	switch magnitude := word &^ sign; {
	case magnitude > infinity:
		return math.MaxUint64
	case word&sign != 0:
		return sign - magnitude
	default:
		return sign + magnitude
	}
}

// fitsWord reports whether a wide integer's words after the first, which is the lowest,
// only repeat its sign.
func fitsWord(words []int64) bool {
	sign := words[0] >> 63
	return words[1] == sign && (len(words) == 2 || words[2] == sign && words[3] == sign)
}

// encodeWide writes a decimal as the nearest int64, which is nearly always the value.
// Only after the least or greatest int64 do all of its words follow.
func (k *keyColumn) encodeWide(s *source, slots []int, buf padded, pos []int) {
	words, each, flip := arrow.GetData[int64](s.values), k.width/8, k.flip()
	for i, p := range pos {
		if slots[i] == nullSlot {
			pos[i] = k.putNull(buf, p, 8)
			continue
		}
		value := words[slots[i]*each:][:each]
		nearest, top := value[0], value[each-1]
		if !fitsWord(value) {
			nearest = math.MaxInt64 ^ top>>63
		}
		key := append(binary.BigEndian.AppendUint64(buf[:p], uint64(nearest)^flip), notNull)
		if nearest == math.MinInt64 || nearest == math.MaxInt64 {
			for w := each - 1; w >= 0; w-- { // The signs are equal, so the words compare unsigned.
				key = binary.BigEndian.AppendUint64(key, uint64(value[w])^flip^1<<63)
			}
		}
		pos[i] = len(key)
	}
}

func (k *keyColumn) encodeFixedBytes(s *source, slots []int, buf padded, pos []int) {
	flip := byte(k.flip())
	for i, p := range pos {
		if slots[i] == nullSlot {
			pos[i] = k.putNull(buf, p, k.width)
			continue
		}
		for j, b := range s.values[slots[i]*k.width:][:k.width] {
			buf[p+j] = b ^ flip
		}
		buf[p+k.width], pos[i] = notNull, p+k.width+1
	}
}

func (k *keyColumn) encodeBytes(s *source, slots []int, buf padded, pos []int) {
	order, strings := k.order(), k.value.codec.(bytesCodec)
	for i, p := range pos {
		if slots[i] == nullSlot {
			pos[i] = len(sortkey.AppendNull(buf[:p], order))
		} else {
			pos[i] = len(sortkey.AppendBytes(buf[:p], strings.at(s, slots[i]), order))
		}
	}
}

func (k *keyColumn) order() sortkey.Order {
	switch {
	case k.Descending && k.NullsLast:
		return sortkey.DescNullsLast
	case k.Descending:
		return sortkey.DescNullsFirst
	case k.NullsLast:
		return sortkey.AscNullsLast
	}
	return sortkey.AscNullsFirst
}
