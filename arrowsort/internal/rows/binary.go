package rows

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
)

// binaryColumn stores each string's length, as a varint, and its bytes.
//
// Copying more than a string needs beats branching on its length. So each direction has a
// loop that copies a tiny string's 16 bytes, and one that copies a short string's 48. Each
// stops at a string that is too long for it, or too near the end of the array's buffer.
// With no call in them, the loops stay in registers.
type binaryColumn[Offset int32 | int64] struct{}

type (
	tinyString  = [16]byte
	shortString = [slack]byte
)

func (binaryColumn[Offset]) widths() (encoded, decoded int) {
	return binary.MaxVarintLen32, sizeOf[Offset]()
}

func (binaryColumn[Offset]) measure(s *source, from int, sizes []int) {
	offsets := arrow.GetData[Offset](s.values)[s.offset+from:]
	start, ends := offsets[0], offsets[1:][:len(sizes)]
	for i, end := range ends {
		sizes[i] += int(end - start)
		start = end
	}
}

func (binaryColumn[Offset]) encode(s *source, from int, buf padded, pos []int) {
	offsets := arrow.GetData[Offset](s.values)[s.offset+from:]
	var data padded
	if len(s.extra) > padding {
		data = pad(s.extra)
	}
	for i := encodeStrings[tinyString](data, offsets, buf, pos); i < len(pos); i++ {
		i += encodeStrings[shortString](data, offsets[i:], buf, pos[i:])
		if i < len(pos) {
			pos[i] = len(appendBytes(buf[:pos[i]], s.extra[offsets[i]:offsets[i+1]]))
		}
	}
}

// encodeStrings encodes strings while they fit a Size, and returns their number.
func encodeStrings[Size tinyString | shortString, Offset int32 | int64](data padded, offsets []Offset, buf padded, pos []int) int {
	start, ends := int(offsets[0]), offsets[1:][:len(pos)]
	for i, p := range pos {
		length := int(ends[i]) - start
		if uint(length) > uint(sizeOf[Size]()) || uint(start) >= uint(len(data)) {
			return i
		}
		row := buf.short(p)
		row[0] = byte(length)
		moveString[Size]((*shortString)(row[1:]), (*shortString)(data.short(start)[:]))
		pos[i], start = p+1+length, start+length
	}
	return len(pos)
}

// A batch's strings stay under 2 GiB, so the offsets cannot overflow.
func (binaryColumn[Offset]) decode(b *builder, buf padded, pos []int) {
	ends, data := arrow.GetData[Offset](b.values.extend(len(pos)*sizeOf[Offset]())), &b.extra
	data.reserve(padding)
	for i := decodeStrings[tinyString](data, ends, buf, pos); i < len(pos); i++ {
		data.reserve(padding)
		i += decodeStrings[shortString](data, ends[i:], buf, pos[i:])
		if i < len(pos) {
			length, rest := readLength(buf[pos[i]:])
			pos[i] = len(buf) - len(rest) + copy(data.extend(length), rest)
			ends[i] = Offset(len(data.bytes))
		}
	}
}

// decodeStrings is the reverse of encodeStrings. It does not make the buffer grow.
func decodeStrings[Size tinyString | shortString, Offset int32 | int64](to *buffer, ends []Offset, buf padded, pos []int) int {
	data, start, i := pad(to.bytes[:cap(to.bytes)]), len(to.bytes), 0
	for ends = ends[:len(pos)]; i < len(pos); i++ {
		p := pos[i]
		row := buf.short(p)
		length := int(row[0])
		if length > sizeOf[Size]() || uint(start) >= uint(len(data)) {
			break
		}
		moveString[Size]((*shortString)(data.short(start)[:]), (*shortString)(row[1:]))
		pos[i], start = p+1+length, start+length
		ends[i] = Offset(start)
	}
	to.bytes = to.bytes[:start]
	return i
}

// moveString copies a Size. One assignment of a whole shortString would call memmove.
func moveString[Size tinyString | shortString](dst, src *shortString) {
	*(*tinyString)(dst[:]) = tinyString(src[:])
	if sizeOf[Size]() > 16 {
		*(*tinyString)(dst[16:]) = tinyString(src[16:])
		*(*tinyString)(dst[32:]) = tinyString(src[32:])
	}
}
