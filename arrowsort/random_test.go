package arrowsort_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// keyTypes are the types that may be keys, but for dictionaries.
var keyTypes = []arrow.DataType{
	&arrow.BooleanType{}, &arrow.Int8Type{}, &arrow.Int16Type{}, &arrow.Int32Type{}, &arrow.Int64Type{},
	&arrow.Uint8Type{}, &arrow.Uint16Type{}, &arrow.Uint32Type{}, &arrow.Uint64Type{},
	&arrow.Float16Type{}, &arrow.Float32Type{}, &arrow.Float64Type{},
	&arrow.Decimal32Type{Precision: 9, Scale: 2}, &arrow.Decimal64Type{Precision: 18, Scale: 2},
	&arrow.Decimal128Type{Precision: 15, Scale: 2}, &arrow.Decimal128Type{Precision: 38}, &arrow.Decimal256Type{Precision: 76, Scale: 5},
	&arrow.Date32Type{}, &arrow.Date64Type{}, &arrow.Time32Type{Unit: arrow.Second}, &arrow.Time64Type{Unit: arrow.Nanosecond},
	&arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}, &arrow.DurationType{Unit: arrow.Millisecond},
	&arrow.StringType{}, &arrow.LargeStringType{}, &arrow.StringViewType{},
	&arrow.BinaryType{}, &arrow.LargeBinaryType{}, &arrow.BinaryViewType{},
	&arrow.FixedSizeBinaryType{ByteWidth: 3}, &arrow.FixedSizeBinaryType{ByteWidth: 70},
}

var indexTypes = keyTypes[1:9]

// A generator makes arrays straight from buffers, so that they have all that the format
// allows and builders avoid: offsets at every level, junk under nulls, lists that overlap.
type generator struct {
	*rand.Rand
	mem memory.Allocator
	// dictionarySeed, if not 0, makes most dictionaries of one type the same.
	dictionarySeed uint64
}

func newGenerator(seed uint64, mem memory.Allocator) *generator {
	return &generator{rand.New(rand.NewPCG(seed, 0)), mem, seed % 2 * seed}
}

func pick[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

func (g *generator) keyType() arrow.DataType {
	if g.IntN(5) == 0 {
		return &arrow.DictionaryType{IndexType: pick(g, indexTypes...), ValueType: pick(g, keyTypes...)}
	}
	return pick(g, keyTypes...)
}

// nestedKeyType returns any type that may be a key.
func (g *generator) nestedKeyType(depth int) arrow.DataType {
	if depth == 0 {
		return g.keyType()
	}
	child := func() arrow.DataType { return g.nestedKeyType(g.IntN(depth)) }
	return pick[arrow.DataType](g,
		arrow.ListOf(child()), arrow.LargeListOf(child()), arrow.ListViewOf(child()), arrow.LargeListViewOf(child()),
		arrow.FixedSizeListOf(2, child()), arrow.MapOf(pick(g, keyTypes...), child()), g.structType(depth), g.structType(depth),
		&arrow.DictionaryType{IndexType: pick(g, indexTypes...), ValueType: child()},
		arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int32, g.keyType()),
		extensions.NewUUIDType(), extensions.NewOpaqueType(pick(g, g.keyType(), g.structType(1)), "name", "vendor"), arrow.Null)
}

// structType returns a struct that may be a key, with the fields a and b.
func (g *generator) structType(depth int) arrow.DataType {
	return arrow.StructOf(
		arrow.Field{Name: "a", Type: pick(g, keyTypes[0], g.nestedKeyType(g.IntN(depth))), Nullable: true},
		arrow.Field{Name: "b", Type: g.nestedKeyType(g.IntN(depth)), Nullable: true})
}

// path returns a name, or at times the path of a field below it.
func (g *generator) path(name string, t arrow.DataType) string {
	switch t := t.(type) {
	case arrow.ExtensionType:
		return g.path(name, t.StorageType())
	case *arrow.DictionaryType:
		return g.path(name, t.ValueType)
	case *arrow.StructType:
		if f := pick(g, t.Fields()...); g.IntN(2) == 0 {
			return g.path(name+"."+f.Name, f.Type)
		}
	}
	return name
}

func (g *generator) anyType(depth int) arrow.DataType {
	if depth == 0 {
		return g.keyType()
	}
	child := func() arrow.DataType { return g.anyType(g.IntN(depth)) }
	fields := func() []arrow.Field {
		return []arrow.Field{{Name: "a", Type: child(), Nullable: true}, {Name: "b", Type: child(), Nullable: true}}
	}
	switch g.IntN(14) {
	case 0:
		return arrow.ListOf(child())
	case 1:
		return arrow.LargeListOf(child())
	case 2:
		return arrow.ListViewOf(child())
	case 3:
		return arrow.LargeListViewOf(child())
	case 4:
		return arrow.FixedSizeListOf(1+g.Int32N(3), child())
	case 5:
		return arrow.StructOf(fields()[:g.IntN(3)]...)
	case 6:
		return arrow.MapOf(pick(g, keyTypes...), child())
	case 7:
		return arrow.SparseUnionOf(fields(), []arrow.UnionTypeCode{7, 2})
	case 8:
		return arrow.DenseUnionOf(fields(), []arrow.UnionTypeCode{7, 2})
	case 9:
		values := child()
		if id := values.ID(); id == arrow.RUN_END_ENCODED {
			values = g.keyType()
		}
		return arrow.RunEndEncodedOf(pick(g, keyTypes[2:5]...), values)
	case 10:
		return &arrow.DictionaryType{IndexType: pick(g, indexTypes...), ValueType: child()}
	case 11:
		return extensions.NewOpaqueType(pick[arrow.DataType](g, arrow.ListOf(child()), g.keyType()), "name", "vendor")
	}
	return pick[arrow.DataType](g, arrow.Null, extensions.NewUUIDType(), &arrow.MonthIntervalType{},
		&arrow.DayTimeIntervalType{}, &arrow.MonthDayNanoIntervalType{})
}

func (g *generator) batch(schema *arrow.Schema, rows int) arrow.RecordBatch {
	var columns []arrow.Array
	for _, f := range schema.Fields() {
		data := g.data(f.Type, rows, true)
		columns = append(columns, array.MakeFromData(data))
		data.Release()
		defer columns[len(columns)-1].Release()
	}
	return array.NewRecordBatch(schema, columns, int64(rows))
}

// data returns n values, which are often a slice of more.
func (g *generator) data(t arrow.DataType, n int, nulls bool) arrow.ArrayData {
	offset := pick(g, 0, 0, 1, 11)
	whole := g.whole(t, offset+n+g.IntN(2), nulls)
	defer whole.Release()
	return array.NewSliceData(whole, int64(offset), int64(offset+n))
}

func (g *generator) whole(t arrow.DataType, n int, nulls bool) arrow.ArrayData {
	validity, nullCount := g.validity(n, nulls)
	buffers, children := [][]byte{validity}, []arrow.ArrayData(nil)
	child := func(t arrow.DataType, n int) { children = append(children, g.data(t, n, true)) }
	var dictionary arrow.ArrayData
	storage := t
	if e, ok := t.(arrow.ExtensionType); ok {
		storage = e.StorageType()
	}
	switch t := storage.(type) {
	case *arrow.NullType:
		buffers[0], nullCount = nil, n
	case *arrow.BooleanType:
		buffers = append(buffers, g.ints(n/8+1, 1, func(int) int { return g.Int() }))
	case *arrow.DictionaryType:
		dictionary = g.dictionary(t.ValueType)
		defer dictionary.Release()
		buffers = append(buffers, g.ints(n, t.Bytes(), func(i int) int {
			if validity != nil && validity[i/8]>>(i%8)&1 == 0 {
				return 127
			}
			return g.IntN(min(dictionary.Len(), math.MaxInt8+1))
		}))
	case arrow.FixedWidthDataType:
		var values []byte
		for range n {
			values = append(values, g.fixed(t)...)
		}
		buffers = append(buffers, values)
	case arrow.BinaryViewDataType:
		views, data := make([]arrow.ViewHeader, n), [][]byte{{}, {}}
		for i := range views {
			value, in := g.text(), g.IntN(2)
			if views[i].SetString(value); !views[i].IsInline() {
				views[i].SetIndexOffset(int32(in), int32(len(data[in])))
				data[in] = append(data[in], value...)
			}
		}
		buffers = append(buffers, arrow.GetBytes(views), data[0], data[1])
	case arrow.BinaryDataType:
		var data []byte
		offsets := g.ints(n+1, t.Layout().Buffers[1].ByteWidth, func(int) int {
			data = append(data, g.text()...)
			return len(data)
		})
		buffers = append(buffers, offsets, data)
	case *arrow.ListViewType, *arrow.LargeListViewType:
		width := t.Layout().Buffers[1].ByteWidth
		buffers = append(buffers, g.ints(n, width, func(int) int { return g.IntN(n) }), g.ints(n, width, func(int) int { return g.IntN(4) }))
		child(t.(arrow.ListLikeType).Elem(), n+4)
	case *arrow.FixedSizeListType:
		child(t.Elem(), n*int(t.Len()))
	case arrow.ListLikeType:
		end := 0
		buffers = append(buffers, g.ints(n+1, t.Layout().Buffers[1].ByteWidth, func(int) int {
			end += pick(g, 0, 0, 1, 1, 2, 9)
			return end
		}))
		if m, ok := t.(*arrow.MapType); ok {
			keys, items := g.data(m.KeyType(), end, false), g.data(m.ItemType(), end, true)
			defer keys.Release()
			defer items.Release()
			children = append(children, array.NewData(m.Elem(), end, []*memory.Buffer{nil}, []arrow.ArrayData{keys, items}, 0, 0))
		} else {
			child(t.Elem(), end)
		}
	case *arrow.StructType:
		for _, f := range t.Fields() {
			child(f.Type, n)
		}
	case arrow.UnionType:
		buffers, nullCount = [][]byte{nil, g.ints(n, 1, func(int) int { return int(pick(g, t.TypeCodes()...)) })}, 0
		if t.Mode() == arrow.DenseMode {
			buffers = append(buffers, g.ints(n, 4, func(i int) int { return i }))
		}
		for _, f := range t.Fields() {
			child(f.Type, n)
		}
	case *arrow.RunEndEncodedType:
		buffers[0], nullCount = nil, 0
		runs := n/3 + 1
		ends := g.buffer(g.ints(runs, t.RunEnds().(arrow.FixedWidthDataType).Bytes(), func(i int) int { return 3*i + 2 + g.IntN(2) }))
		defer ends.Release()
		children = append(children, array.NewData(t.RunEnds(), runs, []*memory.Buffer{nil, ends}, nil, 0, 0))
		child(t.Encoded(), runs)
	default:
		panic(t)
	}
	wrapped := make([]*memory.Buffer, len(buffers))
	for i, b := range buffers {
		if i > 0 || b != nil {
			wrapped[i] = g.buffer(b)
			defer wrapped[i].Release()
		}
	}
	data := array.NewData(t, n, wrapped, children, nullCount, 0)
	data.SetDictionary(dictionary)
	for _, c := range children {
		c.Release()
	}
	return data
}

func (g *generator) dictionary(t arrow.DataType) arrow.ArrayData {
	if g.dictionarySeed != 0 && g.IntN(20) != 0 {
		g = newGenerator(g.dictionarySeed, g.mem)
	}
	if arrow.IsBinaryLike(t.ID()) && g.IntN(4) == 0 {
		return g.data(t, 5000, true) // A few of these outgrow a small budget.
	}
	return g.data(t, pick(g, 1, 5, 100), true)
}

func (g *generator) buffer(content []byte) *memory.Buffer {
	b := memory.NewResizableBuffer(g.mem)
	b.Resize(len(content))
	copy(b.Bytes(), content)
	return b
}

func (g *generator) validity(n int, nulls bool) (bitmap []byte, count int) {
	odds := pick(g, 0, 0, 0.01, 0.3, 0.3, 1)
	if !nulls || odds == 0 {
		return nil, 0
	}
	bitmap = make([]byte, n/8+1)
	for i := range n {
		if g.Float64() < odds {
			count++
		} else {
			bitmap[i/8] |= 1 << (i % 8)
		}
	}
	return bitmap, count
}

func (g *generator) ints(n, width int, value func(i int) int) (buf []byte) {
	for i := range n {
		buf = binary.LittleEndian.AppendUint64(buf, uint64(value(i)))[:len(buf)+width]
	}
	return buf
}

var specialFloats = map[int][]uint64{ // zero, one, infinity and two NaNs
	2: {0, 0x3c00, 0x7c00, 0x7c01, 0x7e00},
	4: {0, 0x3f800000, 0x7f800000, 0x7f800001, 0x7fc00000},
	8: {0, math.Float64bits(1), 0x7ff << 52, 0x7ff<<52 + 1, math.Float64bits(math.NaN())},
}

// fixed returns a value's bytes. Many are equal, and many are next to a power of two.
// They pay no heed to a decimal's precision, as Arrow's builders do not.
func (g *generator) fixed(t arrow.FixedWidthDataType) []byte {
	width := t.Bytes()
	if arrow.IsFloating(t.ID()) && g.IntN(2) == 0 {
		return binary.LittleEndian.AppendUint64(nil, pick(g, specialFloats[width]...)|g.Uint64N(2)<<(8*width-1))[:width]
	}
	value := make([]byte, width)
	switch bit := min(pick(g, 0, 1, 52, 63, 64, 8*width-1, g.IntN(8*width)), 8*width-1); g.IntN(4) {
	case 0:
		copy(value, g.ints(width, 1, func(int) int { return g.Int() }))
	case 1:
		value[0] = byte(g.IntN(3))
	default:
		value[bit/8] = 1 << (bit % 8)
		if g.IntN(2) == 0 { // one less
			value[bit/8]--
			copy(value, slices.Repeat([]byte{0xff}, bit/8))
		}
	}
	if g.IntN(2) == 0 {
		for i := range value {
			value[i] ^= 0xff
		}
	}
	return value
}

func (g *generator) text() string {
	stem := pick(g, "", "", "a", "\x00", "\x01", "é", "twelve bytes", strings.Repeat("x", 46+g.IntN(4)), strings.Repeat("\x00", 130))
	return stem + pick(g, "", "", "\x00", fmt.Sprint(g.IntN(1000)))
}
