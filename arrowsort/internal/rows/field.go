package rows

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

// A field encodes the values of one Arrow type, a range at a time: one value for a
// column of a row, and all of its elements for a list. It writes the range's nulls,
// and leaves the rest to its codec.
type field struct {
	dataType    arrow.DataType
	storage     arrow.DataType // dataType, or what an extension type is stored as
	codec       codec
	children    []*field // a dictionary's values are its child
	buffers     int      // in an array, counting the place of the validity bitmap
	hasValidity bool
	offsetWidth int // of the offsets, if there is one more of them than there are values
}

// A codec encodes the slots [from, to) of arrays with one physical layout.
type codec interface {
	// size returns a bound on the values' bytes, both encoded and in a builder.
	size(s *source, from, to int) int
	// encode appends the values to dst.
	encode(dst []byte, s *source, from, to int) []byte
	// decode appends n values to b, all but their count, and returns the rest of src.
	decode(b *builder, src []byte, n int) []byte
}

// newField returns the field for a type that is part of the named column.
func (l *Layout) newField(column string, t arrow.DataType) (*field, error) {
	l.arrays++
	f := &field{dataType: t, storage: t, buffers: 2, hasValidity: true}
	for f.storage.ID() == arrow.EXTENSION {
		f.storage = f.storage.(arrow.ExtensionType).StorageType()
	}
	for _, childType := range childTypes(f.storage) {
		child, err := l.newField(column, childType)
		if err != nil {
			return nil, err
		}
		f.children = append(f.children, child)
	}
	switch t := f.storage.(type) {
	case *arrow.NullType:
		f.codec, f.buffers, f.hasValidity = nullCodec{}, 1, false
	case *arrow.BooleanType:
		f.codec = boolCodec{}
	case *arrow.DictionaryType:
		d := newDictionaryCodec(column, t, f.children[0], l.memory)
		f.codec, l.dictionaries = d, append(l.dictionaries, d)
	case arrow.FixedWidthDataType:
		f.codec = fixedCodec{t.Bytes()}
	case *arrow.StringType, *arrow.BinaryType:
		f.codec, f.buffers, f.offsetWidth = binaryCodec{4}, 3, 4
	case *arrow.LargeStringType, *arrow.LargeBinaryType:
		f.codec, f.buffers, f.offsetWidth = binaryCodec{8}, 3, 8
	case *arrow.StringViewType, *arrow.BinaryViewType:
		f.codec, f.buffers = viewCodec{}, 3
	case *arrow.ListType, *arrow.MapType:
		f.codec, f.offsetWidth = listCodec{f.children[0], 4, false}, 4
	case *arrow.LargeListType:
		f.codec, f.offsetWidth = listCodec{f.children[0], 8, false}, 8
	case *arrow.ListViewType:
		f.codec, f.buffers = listCodec{f.children[0], 4, true}, 3
	case *arrow.LargeListViewType:
		f.codec, f.buffers = listCodec{f.children[0], 8, true}, 3
	case *arrow.FixedSizeListType:
		f.codec, f.buffers = structCodec{f.children, int(t.Len())}, 1
	case *arrow.StructType:
		f.codec, f.buffers = structCodec{f.children, 1}, 1
	case *arrow.SparseUnionType:
		f.codec, f.hasValidity = sparseUnionCodec{structCodec{f.children, 1}}, false
	case *arrow.DenseUnionType:
		f.codec, f.buffers, f.hasValidity = denseUnionCodec{f.children, t.ChildIDs()}, 3, false
	case *arrow.RunEndEncodedType:
		f.codec, f.buffers, f.hasValidity = runCodec{f.children[1], widthOf(t.RunEnds())}, 1, false
	default:
		return nil, fmt.Errorf("type %s is unknown", t)
	}
	return f, nil
}

func childTypes(t arrow.DataType) (types []arrow.DataType) {
	switch t := t.(type) {
	case *arrow.DictionaryType:
		types = append(types, t.ValueType)
	case arrow.NestedType:
		for _, f := range t.Fields() {
			types = append(types, f.Type)
		}
	}
	return types
}

func widthOf(integer arrow.DataType) int { return integer.(arrow.FixedWidthDataType).Bytes() }

func (f *field) hasFixedSize() bool {
	switch f.codec.(type) {
	case boolCodec, fixedCodec:
		return true
	}
	return false
}

// The byte that starts a range of a type with a validity bitmap.
const (
	allValid  = 0
	someNulls = 1 // a bit for each value follows
)

// size returns a bound on the bytes of the values at the indexes [from, to), both
// encoded and in a builder.
func (f *field) size(s *source, from, to int) int {
	if from == to {
		return 0
	}
	size := f.codec.size(s, s.offset+from, s.offset+to)
	if f.hasValidity {
		size += 1 + (to-from+7)/8
	}
	return size
}

// encode appends the values at the indexes [from, to).
func (f *field) encode(dst []byte, s *source, from, to int) []byte {
	if from == to {
		return dst
	}
	from, to = s.offset+from, s.offset+to
	switch {
	case !f.hasValidity:
	case s.hasNulls(from, to):
		dst = appendBits(append(dst, someNulls), s.validity, from, to)
	default:
		dst = append(dst, allValid)
	}
	return f.codec.encode(dst, s, from, to)
}

// decode appends n values to b, and returns the rest of src.
func (f *field) decode(b *builder, src []byte, n int) []byte {
	if n == 0 {
		return src
	}
	switch {
	case !f.hasValidity:
	case src[0] == someNulls:
		for i := range n {
			if bitutil.BitIsNotSet(src[1:], i) {
				b.setNull(b.length + i)
			}
		}
		src = src[1+(n+7)/8:]
	default:
		src = src[1:]
	}
	src = f.codec.decode(b, src, n)
	b.length += n
	return src
}

// appendBits appends the bits [from, to) of a bitmap, and zeros up to a whole byte.
func appendBits(dst, bitmap []byte, from, to int) []byte {
	for ; from < to; from += 8 {
		var bits byte
		for i := range min(8, to-from) {
			if bitutil.BitIsSet(bitmap, from+i) {
				bits |= 1 << i
			}
		}
		dst = append(dst, bits)
	}
	return dst
}
