package rows

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// A source is an array that is being encoded, with its buffers at hand.
//
// A value's index counts from the start of the array. Its slot counts from the start
// of the buffers, and is greater by offset if the array is a slice.
type source struct {
	data          arrow.ArrayData
	offset        int
	validity      []byte // empty if there are no nulls
	values, extra []byte // Arrow's second and third buffers
	children      []source
	translation   *translation // of the dictionary, which is children[0]
}

// newSource returns a source for arrays of the field's type.
func (f *field) newSource() source {
	s := source{children: make([]source, len(f.children))}
	for i, child := range f.children {
		s.children[i] = child.newSource()
	}
	return s
}

// bind points s at an array of the field's type. It fails only if an ordered dictionary
// cannot keep its order. Call unbind afterwards, even then.
func (f *field) bind(s *source, data arrow.ArrayData) error {
	buffers := data.Buffers()
	s.data, s.offset = data, data.Offset()
	s.validity, s.values, s.extra = nil, bytesOf(buffers, 1), bytesOf(buffers, 2)
	if data.NullN() != 0 {
		s.validity = bytesOf(buffers, 0)
	}
	if d, ok := f.codec.(*dictionaryCodec); ok {
		return d.bind(s)
	}
	for i, child := range f.children {
		if err := child.bind(&s.children[i], data.Children()[i]); err != nil {
			return err
		}
	}
	return nil
}

// unbind forgets the array, so that the collector can take it.
func (s *source) unbind() {
	for i := range s.children {
		s.children[i].unbind()
	}
	if s.translation != nil {
		s.translation.release()
	}
	*s = source{children: s.children}
}

func bytesOf(buffers []*memory.Buffer, i int) []byte {
	if i >= len(buffers) || buffers[i] == nil {
		return nil
	}
	return buffers[i].Bytes()
}

func (s *source) isNull(slot int) bool {
	return len(s.validity) > 0 && bitutil.BitIsNotSet(s.validity, slot)
}

// hasNulls reports whether any slot in [from, to) is null.
func (s *source) hasNulls(from, to int) bool {
	return len(s.validity) > 0 && bitutil.CountSetBits(s.validity, from, to-from) < to-from
}

// uintAt returns element i of a buffer of integers that have width bytes each.
func uintAt(buf []byte, width, i int) uint64 {
	switch width {
	case 1:
		return uint64(buf[i])
	case 2:
		return uint64(binary.NativeEndian.Uint16(buf[2*i:]))
	case 4:
		return uint64(binary.NativeEndian.Uint32(buf[4*i:]))
	}
	return binary.NativeEndian.Uint64(buf[8*i:])
}

// intAt is uintAt for offsets, lengths and indexes.
func intAt(buf []byte, width, i int) int { return int(uintAt(buf, width, i)) }
