package derive

import (
	"encoding/binary"
	"math"
	"math/bits"
	"time"
	"unsafe"

	"github.com/tungsort/tungsort/sortkey"
)

// appendKey appends the key of the record at base. Each cast is safe because the column's
// kind and offsets were made from the record's type.
func appendKey(dst []byte, columns []column, base unsafe.Pointer) []byte {
	be := binary.BigEndian
	for i := range columns {
		c := &columns[i]
		switch c.shortcut {
		case shortWord:
			dst = be.AppendUint64(dst, *(*uint64)(unsafe.Add(base, c.offset))^c.flip)
		case shortFloat:
			dst = be.AppendUint64(dst, sortkey.PrefixFloat64(*(*float64)(unsafe.Add(base, c.offset)))^c.flip)
		case shortTime:
			t := (*time.Time)(unsafe.Add(base, c.offset))
			dst = be.AppendUint32(be.AppendUint64(dst, uint64(t.Unix())^c.flip), uint32(t.Nanosecond())^uint32(c.flip))
		case shortString:
			dst = sortkey.AppendString(dst, *(*string)(unsafe.Add(base, c.offset)), c.order)
		default:
			dst = c.appendTo(dst, base)
		}
	}
	return dst
}

// appendTo appends any column of the record at base.
func (c *column) appendTo(dst []byte, base unsafe.Pointer) []byte {
	at := base
	for _, offset := range c.pointers {
		if at = *(*unsafe.Pointer)(unsafe.Add(at, offset)); at == nil {
			return sortkey.AppendNull(dst, c.order)
		}
	}
	at = unsafe.Add(at, c.offset)
	switch c.kind {
	case kindBool:
		dst = sortkey.AppendBool(dst, *(*bool)(at), c.order)
	case kindInt8:
		dst = sortkey.AppendInt8(dst, *(*int8)(at), c.order)
	case kindInt16:
		dst = sortkey.AppendInt16(dst, *(*int16)(at), c.order)
	case kindInt32:
		dst = sortkey.AppendInt32(dst, *(*int32)(at), c.order)
	case kindInt64:
		dst = sortkey.AppendInt64(dst, *(*int64)(at), c.order)
	case kindUint8:
		dst = sortkey.AppendUint8(dst, *(*uint8)(at), c.order)
	case kindUint16:
		dst = sortkey.AppendUint16(dst, *(*uint16)(at), c.order)
	case kindUint32:
		dst = sortkey.AppendUint32(dst, *(*uint32)(at), c.order)
	case kindUint64:
		dst = sortkey.AppendUint64(dst, *(*uint64)(at), c.order)
	case kindFloat32:
		dst = sortkey.AppendFloat32(dst, *(*float32)(at), c.order)
	case kindFloat64:
		dst = sortkey.AppendFloat64(dst, *(*float64)(at), c.order)
	case kindString:
		dst = sortkey.AppendString(dst, *(*string)(at), c.order)
	case kindTime:
		dst = sortkey.AppendTime(dst, *(*time.Time)(at), c.order)
	case kindSlice:
		dst = sortkey.AppendBytes(dst, *(*[]byte)(at), c.order)
	case kindArray:
		dst = c.appendFixed(dst, unsafe.Slice((*byte)(at), c.size))
	}
	return dst
}

// restoreKey reads the columns, and sets the restored ones in the record at base. No pointer lies
// on the way to those. Strings are cut from d's window, with room for moreText bytes of the value.
func restoreKey(key []byte, columns []column, base unsafe.Pointer, d *decoder, moreText int) error {
	be := binary.BigEndian
	for i := range columns {
		c := &columns[i]
		switch {
		case c.shortcut == shortWord && len(key) >= 8:
			*(*uint64)(unsafe.Add(base, c.offset)) = be.Uint64(key) ^ c.flip
			key = key[8:]
			continue
		case c.shortcut == shortFloat && len(key) >= 8:
			word := be.Uint64(key) ^ c.flip
			if f := math.Float64frombits(word ^ (uint64(int64(^word)>>63) | 1<<63)); sortkey.PrefixFloat64(f) == word {
				*(*float64)(unsafe.Add(base, c.offset)) = f
				key = key[8:]
				continue
			}
		case c.shortcut == shortTime && len(key) >= instantSize:
			if nanos := be.Uint32(key[8:]) ^ uint32(c.flip); nanos < 1e9 {
				*(*time.Time)(unsafe.Add(base, c.offset)) = time.Unix(int64(be.Uint64(key)^c.flip), int64(nanos)).UTC()
				key = key[instantSize:]
				continue
			}
		case c.shortcut == shortString:
			if n := plainLength(key); n < len(key) && key[n] == 0 {
				*(*string)(unsafe.Add(base, c.offset)) = asString(d.own(key[:n], moreText))
				key = key[n+1:]
				continue
			}
		}
		return restoreAny(key, columns[i:], base) // which also says what is wrong with a bad key
	}
	return nil
}

// plainLength returns where the first byte below 2 is, or the key's length. In a string's column,
// a 0 is the end and a 1 starts an escape.
func plainLength(key []byte) int {
	const ones = 0x0101010101010101
	n := 0
	for ; n+8 <= len(key); n += 8 {
		word := binary.LittleEndian.Uint64(key[n:])
		if low := (word - 2*ones) &^ word & (0x80 * ones); low != 0 {
			return n + bits.TrailingZeros64(low)/8
		}
	}
	for n < len(key) && key[n] > 1 {
		n++
	}
	return n
}

// restoreAny is restoreKey without the shortcuts.
func restoreAny(key []byte, columns []column, base unsafe.Pointer) error {
	d := sortkey.NewDecoder(key)
	for i := range columns {
		c := &columns[i]
		if !c.restored {
			c.skip(d)
			continue
		}
		at := unsafe.Add(base, c.offset)
		switch c.kind {
		case kindBool:
			*(*bool)(at) = d.Bool(c.order)
		case kindInt8:
			*(*int8)(at) = d.Int8(c.order)
		case kindInt16:
			*(*int16)(at) = d.Int16(c.order)
		case kindInt32:
			*(*int32)(at) = d.Int32(c.order)
		case kindInt64:
			*(*int64)(at) = d.Int64(c.order)
		case kindUint8:
			*(*uint8)(at) = d.Uint8(c.order)
		case kindUint16:
			*(*uint16)(at) = d.Uint16(c.order)
		case kindUint32:
			*(*uint32)(at) = d.Uint32(c.order)
		case kindUint64:
			*(*uint64)(at) = d.Uint64(c.order)
		case kindFloat32:
			*(*float32)(at) = d.Float32(c.order)
		case kindFloat64:
			*(*float64)(at) = d.Float64(c.order)
		case kindString:
			*(*string)(at) = d.String(c.order)
		case kindTime:
			*(*time.Time)(at) = d.Time(c.order)
		case kindSlice:
			*(*[]byte)(at) = d.Bytes([]byte{}, c.order)
		case kindArray:
			c.readFixed(d, unsafe.Slice((*byte)(at), c.size))
		}
	}
	return d.Err()
}

// appendFixed appends an array of bytes as one big-endian number of that width. Only its
// first piece has the column's mark for nulls.
func (c *column) appendFixed(dst, array []byte) []byte {
	order := c.order
	for ; len(array) >= 8; array, order = array[8:], c.direction() {
		dst = sortkey.AppendUint64(dst, binary.BigEndian.Uint64(array), order)
	}
	for ; len(array) > 0; array, order = array[1:], c.direction() {
		dst = sortkey.AppendUint8(dst, array[0], order)
	}
	return dst
}

func (c *column) readFixed(d *sortkey.Decoder, array []byte) {
	for ; len(array) >= 8; array = array[8:] {
		binary.BigEndian.PutUint64(array, d.Uint64(c.order))
	}
	for i := range array {
		array[i] = d.Uint8(c.order)
	}
}

// skip moves past a column whose field the value holds.
func (c *column) skip(d *sortkey.Decoder) {
	switch {
	case d.Null(c.order):
	case c.kind == kindString || c.kind == kindSlice:
		var short [64]byte
		d.Bytes(short[:0], c.order)
	case c.kind == kindTime:
		d.Time(c.order)
	default:
		d.Uint8(c.order) // with the mark for nulls
		for range c.size - 1 {
			d.Uint8(sortkey.Asc)
		}
	}
}
