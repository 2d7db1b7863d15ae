package rows

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tungsort/tungsort"
)

// A Decoder turns keys and values into batches, for one goroutine. It copies a batch's
// worth of rows first, so that several decoders can take turns at one iterator.
type Decoder struct {
	layout    *Layout
	batchCost int
	builders  []builder
	arrays    []arrow.Array
	overflows []bool // for each field
	maxRows   int    // lowered when a batch overflows

	rows  padded // for each record, the start of its key and then its value
	spans []span
	next  int // the first row that is not decoded yet
	pos   [blockRows]int
}

// A span says where a row lies in a decoder: its key at key, and the rest in [from, to).
type span struct{ key, from, to uint32 }

const spanSize = 12

// DecoderMemory returns what a decoder holds, with the batch that it is building.
// That is the rows, and arrays whose buffers are at least half full.
func (l *Layout) DecoderMemory(batchCost, largest int) int {
	return 3*(batchCost+largest) + spanSize*batchCost/l.leastCost() + l.BatchOverhead()
}

// NewDecoder returns a decoder that ends a batch once its rows cost batchCost. No row
// may cost more than largest.
func (l *Layout) NewDecoder(pool *Pool, batchCost, largest int) *Decoder {
	d := &Decoder{
		layout: l, batchCost: batchCost, maxRows: batchCost/l.leastCost() + 1,
		arrays: make([]arrow.Array, len(l.fields)), rows: pad(make([]byte, batchCost+largest+padding)),
	}
	d.spans = make([]span, 0, d.maxRows)
	d.builders, d.overflows = make([]builder, len(l.fields)), make([]bool, len(l.fields))
	for i, f := range l.fields {
		d.builders[i] = f.newBuilder(pool, &d.overflows[i])
	}
	return d
}

// A Cursor is a place in a sorter's output, which may be inside a bundle.
type Cursor struct {
	it   *tungsort.Iterator
	rest []byte // of the current record's value
}

// NewCursor returns a cursor at the start of an iterator.
func NewCursor(it *tungsort.Iterator) *Cursor { return &Cursor{it: it} }

// Err returns the error that ended the iterator, if one did.
func (c *Cursor) Err() error { return c.it.Err() }

// Fill replaces the decoder's rows with the cursor's next ones, and reports whether it may
// have more.
func (d *Decoder) Fill(c *Cursor) (more bool) {
	l, rows, spans, it, rest := d.layout, d.rows, d.spans[:0], c.it, c.rest
	keyPrefix, emptyCost, end, cost, records := l.keyPrefix, l.flatCost(0), 0, 0, 0
	for cost < d.batchCost {
		if len(rest) == 0 {
			if !it.Next() {
				break
			}
			rest = it.Value()
			records++
		}
		if key := it.Key(); len(key) >= 8 && keyPrefix <= 8 {
			*(*[8]byte)(rows.word(end)) = [8]byte(key) // This saves a call.
		} else {
			copy(rows[end:], key[:keyPrefix])
		}
		// List the record's rows, as far as the batch has room, and then copy them all at once.
		start, taken := end+keyPrefix, 0
		for {
			from, to := taken+l.lead, len(rest)
			if l.lead > 0 && rest[taken] > 0 {
				to = from + int(rest[taken])
			}
			spans, taken = append(spans, span{uint32(end), uint32(start + from), uint32(start + to)}), to
			if l.sized {
				cost += l.outputCost(rest[from:to])
			} else {
				cost += emptyCost + to - from
			}
			if taken == len(rest) || cost >= d.batchCost {
				break
			}
		}
		end, rest = start+copy(rows[start:][:taken], rest), rest[taken:]
	}
	l.bundled.out.Add(int64(len(spans) - records))
	d.spans, d.next, c.rest = spans, 0, rest
	return cost >= d.batchCost
}

// Len returns the number of rows that are left to decode.
func (d *Decoder) Len() int { return len(d.spans) - d.next }

// Decode returns a batch of the rows that are left, of which there must be some. It
// takes them all, unless they would overflow a type, as 200 distinct values do a
// dictionary with int8 indexes.
func (d *Decoder) Decode() (arrow.RecordBatch, error) {
	defer d.reset()
	n := min(d.Len(), d.maxRows)
	for !d.build(n) {
		if n == 1 {
			// List views can repeat their elements, and then a row has more than its array had.
			column := d.layout.schema.Field(slices.Index(d.overflows, true))
			return nil, fmt.Errorf("%w: column %q: one row overflows the offsets, indexes or run ends of type %s",
				tungsort.ErrRecordTooLarge, column.Name, column.Type)
		}
		d.reset()
		n /= 2
		d.maxRows = n
	}
	if n == d.maxRows {
		d.maxRows += n/16 + 1 // The rows to come may be less varied.
	}
	d.next += n
	for i, f := range d.layout.fields {
		data := f.finish(&d.builders[i])
		d.arrays[i] = array.MakeFromData(data)
		data.Release()
	}
	return array.NewRecordBatch(d.layout.schema, d.arrays, int64(n)), nil
}

func (d *Decoder) reset() {
	clear(d.overflows)
	for i := range d.builders {
		d.builders[i].reset()
		if d.arrays[i] != nil {
			d.arrays[i].Release()
			d.arrays[i] = nil
		}
	}
}

// build decodes the next n rows into the builders, and reports whether they fit.
func (d *Decoder) build(n int) bool {
	l := d.layout
	for _, c := range l.columns {
		b, f := &d.builders[c.field], l.fields[c.field]
		_, width := c.widths()
		b.values.reserve(n*width + f.offsetWidth)
		f.begin(b)
	}
	for done := 0; done < n; done += blockRows {
		d.decodeBlock(d.spans[d.next+done:][:min(blockRows, n-done)], done)
		if slices.Contains(d.overflows, true) {
			return false
		}
	}
	return true
}

// decodeBlock appends some rows to builders that have length values.
func (d *Decoder) decodeBlock(spans []span, length int) {
	l, pos := d.layout, d.pos[:len(spans)]
	for i := range pos {
		pos[i] = int(spans[i].key)
	}
	decode := func(columns []placedColumn) {
		for _, c := range columns {
			c.decode(&d.builders[c.field], d.rows, pos)
			d.builders[c.field].length = length + len(pos)
		}
	}
	decode(l.columns[:l.inKey])
	for i := range pos {
		pos[i] = int(spans[i].from)
	}
	if l.sized {
		for i, p := range pos {
			_, _, rest := l.readSizes(d.rows[p:])
			pos[i] = len(d.rows) - len(rest)
		}
	}
	decode(l.columns[l.inKey:])
	for i, p := range pos {
		if end := int(spans[i].to); p < end { // What is left of a row is its null bits.
			d.decodeNulls(d.rows[p:end], length+i)
		}
	}
}

// decodeNulls makes the value at an index null in each flat column whose bit is set.
func (d *Decoder) decodeNulls(bitmap []byte, index int) {
	for at, nulls := range bitmap {
		for ; nulls != 0; nulls &= nulls - 1 {
			d.builders[d.layout.flat[8*at+bits.TrailingZeros8(nulls)]].setNull(index)
		}
	}
}
