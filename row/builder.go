package row

import (
	"encoding/binary"
	"fmt"
	"math"
)

// A Builder makes rows, byte for byte as Spark does, in a buffer that it owns
// and reuses. Add each column in order, then call [Builder.Finish], which
// reports any mistake. A Builder is for one goroutine.
type Builder struct {
	schema *Schema
	data   []byte
	added  int // columns of the current row
	err    error
}

// NewBuilder returns a builder of rows of the schema.
func NewBuilder(s *Schema) *Builder {
	return &Builder{schema: s, data: make([]byte, s.fixedSize)}
}

// AddNull adds a null, as a column of any type.
func (b *Builder) AddNull() {
	if i, ok := b.next(); ok {
		b.data[i>>3] |= 1 << (i & 7)
		b.setSlot(i, 0)
	}
}

// AddBool adds a Bool column.
func (b *Builder) AddBool(v bool) {
	var slot uint64
	if v {
		slot = 1
	}
	b.addFixed(Bool, slot)
}

// AddInt32 adds an Int32 column.
func (b *Builder) AddInt32(v int32) { b.addFixed(Int32, uint64(uint32(v))) }

// AddInt64 adds an Int64 column.
func (b *Builder) AddInt64(v int64) { b.addFixed(Int64, uint64(v)) }

// AddFloat32 adds a Float32 column.
func (b *Builder) AddFloat32(v float32) { b.addFixed(Float32, uint64(math.Float32bits(v))) }

// AddFloat64 adds a Float64 column.
func (b *Builder) AddFloat64(v float64) { b.addFixed(Float64, math.Float64bits(v)) }

// AddString adds a copy of v as a String or Bytes column.
func (b *Builder) AddString(v string) { addVariable(b, String, v) }

// AddBytes adds a copy of v as a String or Bytes column. A nil v is empty, not null.
func (b *Builder) AddBytes(v []byte) { addVariable(b, Bytes, v) }

// AddColumn adds a copy of column i of r, null or not, as a projection or a
// join does. r must not be this builder's last row.
func (b *Builder) AddColumn(r Row, i int) {
	switch t := r.schema.types[i]; {
	case r.null(i):
		b.AddNull()
	case t.variable():
		addVariable(b, t, r.Bytes(i))
	case t == Bool:
		b.AddBool(r.Bool(i))
	case t == Int32 || t == Float32:
		b.addFixed(t, r.slot(i)&math.MaxUint32)
	default:
		b.addFixed(t, r.slot(i))
	}
}

// Finish returns the row, which lasts until the next column is added. Too few
// or too many columns, one of the wrong type, or a row of 2 GiB is an error
// that matches [ErrInvalid]. Either way the builder is ready for another row.
func (b *Builder) Finish() (Row, error) {
	added, err := b.added, b.err
	b.added, b.err = 0, nil
	if err != nil {
		return Row{}, err
	}
	if added < b.schema.Len() {
		return Row{}, fmt.Errorf("%w: %d of %d columns were added", ErrInvalid, added, b.schema.Len())
	}
	return Row{b.schema, b.data}, nil
}

// next claims the next column, and starts a row if that is the first.
func (b *Builder) next() (int, bool) {
	if b.err != nil {
		return 0, false
	}
	i := b.added
	if i == b.schema.Len() {
		b.err = fmt.Errorf("%w: more than %d columns were added", ErrInvalid, i)
		return 0, false
	}
	if i == 0 {
		b.data = b.data[:b.schema.fixedSize]
		clear(b.data[:b.schema.slotStart])
	}
	b.added++
	return i, true
}

func (b *Builder) addFixed(t Type, slot uint64) {
	switch i, ok := b.next(); {
	case !ok:
	case b.schema.types[i] != t:
		b.err = b.schema.mismatch(i, t)
	default:
		b.setSlot(i, slot)
	}
}

func addVariable[T string | []byte](b *Builder, t Type, v T) {
	switch i, ok := b.next(); {
	case !ok:
	case !b.schema.types[i].variable():
		b.err = b.schema.mismatch(i, t)
	case len(v) > maxSize-len(b.data):
		b.err = fmt.Errorf("%w: the %d bytes of column %d take it over the limit of %d", ErrInvalid, len(v), i, maxSize)
	default:
		var padding [7]byte
		b.setSlot(i, uint64(len(b.data))<<32|uint64(len(v)))
		b.data = append(append(b.data, v...), padding[:-len(v)&7]...)
	}
}

func (b *Builder) setSlot(i int, slot uint64) {
	binary.LittleEndian.PutUint64(b.data[b.schema.slotStart+8*i:], slot)
}
