package rows

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// A builder is an array that is being decoded. Unlike Arrow's own builders, it has one
// shape for all types, and takes bytes in bulk.
type builder struct {
	length, nulls int
	validity      buffer // reaches only as far as the last null
	values, extra buffer // Arrow's second and third buffers
	children      []builder
	distinct      *valueSet // of a dictionary
	lastRun       []byte    // the encoded value of the last run of a run-end encoded array
	overflow      *bool     // set when an offset, index or run end of the column outgrows its type
}

func (f *field) newBuilder(pool *Pool, overflow *bool) builder {
	empty := buffer{pool: pool}
	b := builder{validity: empty, values: empty, extra: empty, overflow: overflow}
	if f.storage.ID() == arrow.DICTIONARY {
		b.distinct = newValueSet(pool)
	}
	for _, child := range f.children {
		b.children = append(b.children, child.newBuilder(pool, overflow))
	}
	return b
}

// setNull makes value i null.
func (b *builder) setNull(i int) {
	b.coverValidity(i + 1)
	bitutil.ClearBit(b.validity.bytes, i)
	b.nulls++
}

// coverValidity extends the bitmap to n values, and makes the new ones valid.
func (b *builder) coverValidity(n int) {
	if missing := (n+7)/8 - len(b.validity.bytes); missing > 0 {
		memory.Set(b.validity.extend(missing), 0xff)
	}
}

// takeBitmap hands over a bitmap of n bits. Arrow's format asks that the bits after them
// are unset, up to the buffer's alignment.
func (b *buffer) takeBitmap(n int) *memory.Buffer {
	if n%8 != 0 {
		b.bytes[n/8] &= 1<<(n%8) - 1
	}
	clear(b.bytes[len(b.bytes) : (len(b.bytes)+leastBuffer-1)&^(leastBuffer-1)])
	return b.take()
}

// checkInt notes an overflow unless v fits a signed integer of width bytes.
func (b *builder) checkInt(width, v int) {
	if int64(v) > math.MaxInt64>>(64-8*width) {
		*b.overflow = true
	}
}

// appendInt appends v to a buffer of signed integers that have width bytes each.
func (b *builder) appendInt(to *buffer, width, v int) {
	b.checkInt(width, v)
	putUint(to.extend(width), width, uint64(v))
}

func putUint(dst []byte, width int, v uint64) {
	switch width {
	case 1:
		dst[0] = byte(v)
	case 2:
		binary.NativeEndian.PutUint16(dst, uint16(v))
	case 4:
		binary.NativeEndian.PutUint32(dst, uint32(v))
	default:
		binary.NativeEndian.PutUint64(dst, v)
	}
}

// begin starts an array in an empty builder.
func (f *field) begin(b *builder) {
	if f.offsetWidth > 0 {
		b.appendInt(&b.values, f.offsetWidth, 0)
	}
	for i, child := range f.children {
		child.begin(&b.children[i])
	}
}

// finish returns the array, which takes over the builder's buffers.
func (f *field) finish(b *builder) arrow.ArrayData {
	buffers := make([]*memory.Buffer, f.buffers)
	if b.nulls > 0 && f.hasValidity {
		b.coverValidity(b.length)
		buffers[0] = b.validity.takeBitmap(b.length)
		defer buffers[0].Release()
	}
	if f.buffers > 1 {
		if f.storage.ID() == arrow.BOOL {
			buffers[1] = b.values.takeBitmap(b.length)
		} else {
			buffers[1] = b.values.take()
		}
		defer buffers[1].Release()
	}
	if f.buffers > 2 {
		buffers[2] = b.extra.take()
		defer buffers[2].Release()
	}
	if d, ok := f.codec.(*dictionaryCodec); ok {
		dictionary := d.finish(b)
		defer dictionary.Release()
		return array.NewDataWithDictionary(f.dataType, b.length, buffers, b.nulls, 0, dictionary.(*array.Data))
	}
	children := make([]arrow.ArrayData, len(f.children))
	for i, child := range f.children {
		children[i] = child.finish(&b.children[i])
	}
	data := array.NewData(f.dataType, b.length, buffers, children, b.nulls, 0)
	for _, child := range children {
		child.Release()
	}
	return data
}

// reset empties the builder, and returns its buffers to the pool.
func (b *builder) reset() {
	b.length, b.nulls, b.lastRun = 0, 0, nil
	b.validity.free()
	b.values.free()
	b.extra.free()
	if b.distinct != nil {
		b.distinct.free()
	}
	for i := range b.children {
		b.children[i].reset()
	}
}

// forgetRuns makes the next value of each run-end encoded array start a new run.
func (b *builder) forgetRuns() {
	b.lastRun = nil
	for i := range b.children {
		b.children[i].forgetRuns()
	}
}
