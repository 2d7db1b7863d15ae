package rows

import (
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/tungsort/tungsort"
)

// leastEncoderBuffer is the bytes for the block that is being encoded, unless rows are wide.
const leastEncoderBuffer = 48 << 10

// wideBlockRows is the fewest rows in a block that repay a call for each column.
const wideBlockRows = 32

// MaxSuffix is the most bytes that Encode appends to a key.
const MaxSuffix = 16

// EncoderMemory returns the least that an encoder holds.
func (l *Layout) EncoderMemory() int { return leastEncoderBuffer + 8<<10 + l.arrays*fieldMemory/4 }

// EncoderExtra returns the further bytes that would speed up an encoder of wide rows.
func (l *Layout) EncoderExtra() int {
	const guess = 16 // for a value whose size is not fixed
	row := l.encoded + slack
	for _, f := range l.fields {
		if !f.hasFixedSize() {
			row += guess
		}
	}
	return max(wideBlockRows*row-leastEncoderBuffer, 0)
}

// Totals say what a decoder will meet. A row's cost is a bound on its bytes in a
// decoder and in arrays.
type Totals struct {
	Cost    int64 // of all rows
	Largest int   // the greatest cost of one
}

func (t Totals) plus(u Totals) Totals { return Totals{t.Cost + u.Cost, max(t.Largest, u.Largest)} }

// Counts are the totals of some rows, without and with the entries of their dictionary
// columns. [Layout.EndInput] knows which apply.
type Counts struct{ rows, withEntries Totals }

// Plus returns the counts of both sets of rows.
func (c Counts) Plus(d Counts) Counts {
	return Counts{c.rows.plus(d.rows), c.withEntries.plus(d.withEntries)}
}

// A Sink is where an encoder's rows go.
type Sink struct {
	Writer *tungsort.Writer
	// Limited says that the sorter has a Limit, so that it does not want every row.
	Limited bool
	// Slots is for bundles. It is empty, or has the size that [Layout.BundleMemory] gave.
	Slots []byte
	// Lend calls use with a buffer of at least size bytes, for a row that is too large for
	// the encoder's own, or returns an error.
	Lend func(size int, use func(buf []byte) error) error
}

// An Encoder turns batches into keys and values, for one goroutine.
type Encoder struct {
	Counts Counts

	layout  *Layout
	sink    Sink
	buf     padded
	bundler *bundler // or nil

	// The rows that Encode was called for:
	batch     arrow.RecordBatch
	from, to  int
	suffix    []byte
	sources   []source // for each field
	bound     []int    // the fields whose sources are bound
	withNulls bool     // in flat columns; known once all sources are bound

	// For each row of the block:
	measured [blockRows]int // what the columns measure
	sizes    [blockRows]int // what the columns and keys measure
	starts   [blockRows]int
	keyEnds  [blockRows]int
	pos      [blockRows]int
	slots    [blockRows]int
	words    [blockRows]uint64
}

// NewEncoder returns an encoder that holds extra bytes beyond [Layout.EncoderMemory].
func (l *Layout) NewEncoder(sink Sink, extra int) *Encoder {
	e := &Encoder{layout: l, sink: sink, buf: pad(make([]byte, leastEncoderBuffer+extra)), sources: make([]source, len(l.fields))}
	for i, f := range l.fields {
		e.sources[i] = f.newSource()
	}
	if len(sink.Slots) > 0 {
		e.bundler = newBundler(sink.Writer, sink.Slots, &l.bundled)
	}
	return e
}

// Encode adds the rows [from, to) of a batch that has passed [Layout.Check], with a
// suffix after each key. It panics if an array is malformed.
func (e *Encoder) Encode(batch arrow.RecordBatch, from, to int, suffix []byte) error {
	e.batch, e.from, e.to, e.suffix = batch, from, to, suffix
	defer e.unbind()
	if e.sink.Limited {
		return e.encodeWanted()
	}
	if err := e.bindAll(); err != nil {
		return err
	}
	if e.bundler != nil {
		e.bundler.begin(suffix)
	}
	for ; from < to; from += blockRows {
		if err := e.encodeRows(from, min(blockRows, to-from)); err != nil {
			return err
		}
	}
	if e.bundler != nil {
		return e.bundler.flush()
	}
	return nil
}

// bind points a field's source at the batch, unless it does already.
func (e *Encoder) bind(field int) error {
	if e.sources[field].data != nil {
		return nil
	}
	e.bound = append(e.bound, field)
	return e.layout.fields[field].bind(&e.sources[field], e.batch.Column(field).Data())
}

func (e *Encoder) bindAll() error {
	for field := range e.sources {
		if err := e.bind(field); err != nil {
			return err
		}
	}
	e.withNulls = slices.ContainsFunc(e.layout.flat, func(field int) bool {
		s := &e.sources[field]
		return s.hasNulls(s.offset+e.from, s.offset+e.to)
	})
	return nil
}

func (e *Encoder) unbind() {
	for _, field := range e.bound {
		e.sources[field].unbind()
	}
	e.batch, e.bound = nil, e.bound[:0]
}

// encodeRows adds n rows, at most blockRows, in as many blocks as the buffer makes of them.
func (e *Encoder) encodeRows(from, n int) error {
	measured, sizes := e.measured[:n], e.sizes[:n]
	clear(measured)
	for _, c := range e.layout.columns {
		c.measure(&e.sources[c.field], from, measured)
	}
	copy(sizes, measured)
	e.measureKeys(from, sizes)
	for done := 0; done < n; {
		count, end := e.place(sizes[done:], e.layout.encoded)
		var err error
		if end <= len(e.buf) {
			err = e.encodeBlock(from+done, measured[done:done+count], e.buf)
		} else {
			err = e.encodeLarge(from+done, measured[done:done+count], end)
		}
		if err != nil {
			return err
		}
		done += count
	}
	return nil
}

// measureKeys adds to each row's size what depends on its keys.
func (e *Encoder) measureKeys(from int, sizes []int) {
	for _, k := range e.layout.keys {
		k.measure(&e.sources[k.column], from, sizes, e.slots[:len(sizes)])
	}
}

// place sets the starts of as many rows as fit the buffer, and at least one. Each takes
// fixed bytes more than its size. It returns their number, and where they end.
func (e *Encoder) place(sizes []int, fixed int) (count, end int) {
	fixed += len(e.suffix) + slack
	for i, size := range sizes {
		if i > 0 && end+fixed+size > len(e.buf) {
			return i, end
		}
		e.starts[i] = end
		end += fixed + size
	}
	return len(sizes), end
}

func (e *Encoder) encodeLarge(from int, measured []int, size int) error {
	return e.sink.Lend(size+padding, func(buf []byte) error { return e.encodeBlock(from, measured, pad(buf)) })
}

// encodeKeys writes the keys of n rows at their starts in buf, and sets where they end.
func (e *Encoder) encodeKeys(from, n int, buf padded) {
	pos := e.keyEnds[:n]
	copy(pos, e.starts[:])
	for _, k := range e.layout.keys {
		if s := &e.sources[k.column]; k.plainWords(s, from, e.words[:n]) {
			k.encodeWords(e.words[:n], buf, pos)
		} else {
			k.encode(s, from, buf, pos, e.slots[:n])
		}
	}
	var suffix [MaxSuffix]byte
	length := copy(suffix[:], e.suffix)
	for i, p := range pos {
		*(*[MaxSuffix]byte)(buf.short(p)[:]) = suffix
		pos[i] = p + length
	}
}

// encodeBlock writes each row's key and value at its start in buf, and adds them.
func (e *Encoder) encodeBlock(from int, measured []int, buf padded) error {
	l, pos := e.layout, e.pos[:len(measured)]
	e.encodeKeys(from, len(pos), buf)
	copy(pos, e.keyEnds[:])
	if l.lead > 0 {
		for i, p := range pos {
			buf[p], pos[i] = 0, p+1
		}
	}
	if l.sized {
		e.encodeSizes(from, measured, buf, pos)
	}
	for _, c := range l.columns {
		c.encode(&e.sources[c.field], from, buf, pos)
	}
	if e.withNulls {
		e.encodeNulls(from, buf, pos)
	}
	e.count(buf, pos)
	if e.bundler != nil {
		return e.bundler.add(buf, e.starts[:], e.keyEnds[:], pos)
	}
	return addEach(e.sink.Writer, buf, e.starts[:], e.keyEnds[:], pos)
}

// count adds the costs of the block's rows, which end at ends.
func (e *Encoder) count(buf []byte, ends []int) {
	l := e.layout
	if !l.sized {
		sum, longest := 0, 0
		for i, start := range e.keyEnds[:len(ends)] {
			length := ends[i] - start - l.lead
			sum, longest = sum+length, max(longest, length)
		}
		totals := Totals{int64(sum + len(ends)*l.flatCost(0)), l.flatCost(longest)}
		e.Counts = e.Counts.Plus(Counts{totals, totals})
		return
	}
	for i, end := range ends {
		cost, entries := l.sizedCost(buf[e.keyEnds[i]+l.lead : end])
		e.Counts = e.Counts.Plus(Counts{Totals{int64(cost), cost}, Totals{int64(cost + entries), cost + entries}})
	}
}

// encodeSizes starts each value with what [Layout.readSizes] reads.
func (e *Encoder) encodeSizes(from int, measured []int, buf []byte, pos []int) {
	for i, p := range pos {
		pos[i] += binary.PutUvarint(buf[p:], uint64(measured[i]))
	}
	if len(e.layout.dictionaryColumns) == 0 {
		return
	}
	entries := e.slots[:len(pos)]
	clear(entries)
	for _, field := range e.layout.dictionaryColumns {
		e.layout.fields[field].codec.(*dictionaryCodec).measureEntries(&e.sources[field], from, entries)
	}
	for i, p := range pos {
		pos[i] += binary.PutUvarint(buf[p:], uint64(entries[i]))
	}
}

// encodeNulls ends each row with a bit for each flat column, which is set for a null.
func (e *Encoder) encodeNulls(from int, buf []byte, pos []int) {
	size := e.layout.nullBytes()
	for _, p := range pos {
		clear(buf[p : p+size])
	}
	for bit, field := range e.layout.flat {
		s := &e.sources[field]
		if len(s.validity) == 0 {
			continue
		}
		for i, p := range pos {
			if s.isNull(s.offset + from + i) {
				bitutil.SetBit(buf[p:], bit)
			}
		}
	}
	for i := range pos {
		pos[i] += size
	}
}
