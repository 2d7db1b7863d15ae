package rows

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

// A column moves one field between an array and a block of rows. Row i of the block
// is at index from+i of the array. Its value is at buf[pos[i]], and encode and decode
// move pos[i] past it. Both may touch up to slack bytes beyond.
type column interface {
	// widths returns the most that a value takes in a row, and what it takes in an
	// array, both less what measure adds.
	widths() (encoded, decoded int)
	// measure adds to each row's size what depends on its value.
	measure(s *source, from int, sizes []int)
	encode(s *source, from int, buf padded, pos []int)
	// decode appends a value for each row to b. The caller sets b's length afterwards.
	decode(b *builder, buf padded, pos []int)
}

// newColumn returns the fastest column for a field. With pack, integers take only the
// bytes that they need.
func newColumn(f *field, pack bool) column {
	switch c := f.codec.(type) {
	case boolCodec:
		return boolColumn{}
	case *dictionaryCodec:
		return dictionaryColumn{c}
	case binaryCodec:
		if c.offsetWidth == 4 {
			return binaryColumn[int32]{}
		}
		return binaryColumn[int64]{}
	case fixedCodec:
		kind := kindOf(f.storage)
		switch integer := kind == signedKey || kind == unsignedKey; {
		case pack && integer && c.width == 4:
			return packedColumn[int32]{}
		case pack && integer && c.width == 8:
			return packedColumn[int64]{}
		case pack && f.storage.ID() == arrow.DECIMAL128:
			return decimalColumn{}
		}
		return fixedColumn{width: c.width}
	}
	return generalColumn{f}
}

// unmeasured is part of each column whose widths say all.
type unmeasured struct{}

func (unmeasured) measure(*source, int, []int) {}

// generalColumn stores any type, with its nulls.
type generalColumn struct{ field *field }

func (generalColumn) widths() (encoded, decoded int) { return 0, 0 }

func (c generalColumn) measure(s *source, from int, sizes []int) {
	for i := range sizes {
		sizes[i] += c.field.size(s, from+i, from+i+1)
	}
}

func (c generalColumn) encode(s *source, from int, buf padded, pos []int) {
	for i, p := range pos {
		pos[i] = len(c.field.encode(buf[:p], s, from+i, from+i+1))
	}
}

func (c generalColumn) decode(b *builder, buf padded, pos []int) {
	for i, p := range pos {
		pos[i] = len(buf) - len(c.field.decode(b, buf[p:], 1))
	}
}

// boolColumn stores a byte for each value.
type boolColumn struct{ unmeasured }

func (boolColumn) widths() (encoded, decoded int) { return 1, 1 }

func (boolColumn) encode(s *source, from int, buf padded, pos []int) {
	for i, p := range pos {
		slot := s.offset + from + i
		buf[p], pos[i] = s.values[slot/8]>>(slot%8)&1, p+1
	}
}

func (boolColumn) decode(b *builder, buf padded, pos []int) {
	bitmap := b.extendBits(len(pos))
	for i, p := range pos {
		bitutil.SetBitTo(bitmap, b.length+i, buf[p] != 0)
		pos[i]++
	}
}

// fixedColumn stores values of one width as they are.
type fixedColumn struct {
	unmeasured
	width int
}

func (c fixedColumn) widths() (encoded, decoded int) { return c.width, c.width }

func (c fixedColumn) encode(s *source, from int, buf padded, pos []int) {
	switch values := s.values[(s.offset+from)*c.width:][:len(pos)*c.width]; c.width {
	case 4:
		encodeFixed[[4]byte](values, buf, pos)
	case 8:
		encodeFixed[[8]byte](values, buf, pos)
	case 16:
		encodeFixed[[16]byte](values, buf, pos)
	default:
		for i, p := range pos {
			pos[i] = p + copy(buf[p:], values[i*c.width:][:c.width])
		}
	}
}

func (c fixedColumn) decode(b *builder, buf padded, pos []int) {
	switch values := b.values.extend(len(pos) * c.width); c.width {
	case 4:
		decodeFixed[[4]byte](values, buf, pos)
	case 8:
		decodeFixed[[8]byte](values, buf, pos)
	case 16:
		decodeFixed[[16]byte](values, buf, pos)
	default:
		for i, p := range pos {
			pos[i] = p + copy(values[i*c.width:], buf[p:p+c.width])
		}
	}
}

// A usualWidth is a value that is moved with no call.
type usualWidth interface{ [4]byte | [8]byte | [16]byte }

func encodeFixed[T usualWidth](src []byte, buf padded, pos []int) {
	values := valuesOf[T](src)[:len(pos)]
	for i, p := range pos {
		*valueAt[T](buf, p), pos[i] = values[i], p+len(values[i])
	}
}

func decodeFixed[T usualWidth](dst []byte, buf padded, pos []int) {
	values := valuesOf[T](dst)[:len(pos)]
	for i, p := range pos {
		values[i], pos[i] = *valueAt[T](buf, p), p+len(values[i])
	}
}

// columnInKey reads an integer column back from the key, so the value need not hold it.
type columnInKey struct{ key *keyColumn }

func (c columnInKey) widths() (encoded, decoded int)   { return 0, c.key.width }
func (columnInKey) measure(*source, int, []int)        {}
func (columnInKey) encode(*source, int, padded, []int) {}

func (c columnInKey) decode(b *builder, buf padded, pos []int) {
	switch values := b.values.extend(len(pos) * c.key.width); c.key.width {
	case 1:
		decodeWords[uint8](values, c.key.flip(), buf, pos)
	case 2:
		decodeWords[uint16](values, c.key.flip(), buf, pos)
	case 4:
		decodeWords[uint32](values, c.key.flip(), buf, pos)
	default:
		decodeWords[uint64](values, c.key.flip(), buf, pos)
	}
}

// decodeWords is the reverse of loadWords and encodeWords.
func decodeWords[T uint8 | uint16 | uint32 | uint64](dst []byte, flip uint64, buf padded, pos []int) {
	values := arrow.GetData[T](dst)[:len(pos)]
	for i, p := range pos {
		values[i] = T((binary.BigEndian.Uint64(buf.word(p)) ^ flip) >> (64 - 8*sizeOf[T]()))
		pos[i] = p + sizeOf[T]() + 1
	}
}
