// Package rows turns Arrow's columns into the keys and values that a sorter takes,
// and back.
//
// A row's key is its key columns, encoded so that bytes order as values do (key.go).
// Its value holds every column that cannot be read back from the key:
//
//	[size] [entries] column column ... [nulls]
//
// Numbers, booleans and plain strings are the flat columns, which have fast loops
// (column.go). Their nulls are one bit each at the end of the row, and the bits are
// left out where no nearby row has a null. Every other type goes through a tree of
// codecs (field.go). Such a value can be much larger in an array than in a row, so
// then the row starts with a bound on that size. A dictionary's value is stored as a
// number (dictionaries.go), and "entries" is a bound on what those numbers stand for.
//
// Rows with equal keys may share a record (bundle.go).
//
// Both directions take a block of rows that fits the cache, and go through it a
// column at a time, with a position for each row. Rows never outlive the process,
// so the format is free to change.
package rows

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

const (
	// blockRows is the most rows in a block. So many of bench/lineitem's fit the first cache.
	blockRows = 128
	// slack is the room after a row that a column may read or write, so that it can
	// move a short value with whole words.
	slack = 48
	// fieldMemory covers what one array takes beside its values: Arrow's structs,
	// and the rounding of its buffers.
	fieldMemory = 1 << 10
)

// A Layout is the format of a schema's rows. Any goroutines may share one.
type Layout struct {
	schema  *arrow.Schema
	fields  []*field
	keys    []*keyColumn
	columns []placedColumn // in their order in a row
	flat    []int          // the fields that have a null bit, in the order of the bits

	inKey     int  // so many columns, the first ones, are read back from the key
	keyPrefix int  // the bytes of the key that they take
	lead      int  // the bytes before each row in a value: 1 if there may be bundles, or else 0
	sized     bool // rows start with their size
	keySize   int  // the most that a key takes, less what its columns measure
	encoded   int  // the most that a row takes, less what its columns measure
	decoded   int  // what a row takes in arrays, less what its columns measure
	verbatim  int  // the part of decoded that a row holds as it is
	arrays    int  // in a batch, children included

	bundled bundleCounts

	memory            Memory
	dictionaries      []*dictionaryCodec // each after those in its values
	withDictionaries  []int              // the fields that have any, at any depth
	dictionaryColumns []int              // the fields that are dictionary arrays
	ownEntries        bool               // one of those has a dictionary for each output batch
}

// A placedColumn is a column with the number of its field.
type placedColumn struct {
	column
	field int
}

// Records says what a sorter's records may hold.
type Records int

// The choices of Records.
const (
	Bundles    Records = iota // any number of rows with equal keys, unless all rows have one size
	SingleRows                // for a sorter that counts, drops or measures its records
)

// NewLayout returns the layout of a schema.
func NewLayout(schema *arrow.Schema, keys []Key, records Records, memory Memory) (*Layout, error) {
	l := &Layout{schema: schema, memory: memory}
	for i, f := range schema.Fields() {
		before := len(l.dictionaries)
		tree, err := l.newField(f.Name, f.Type)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", f.Name, err)
		}
		l.fields = append(l.fields, tree)
		if len(l.dictionaries) > before {
			l.withDictionaries = append(l.withDictionaries, i)
		}
	}
	for _, key := range keys {
		k, err := l.findKey(key)
		if err != nil {
			return nil, err
		}
		l.keys = append(l.keys, k)
		l.keySize += k.fixedSize()
	}
	l.placeColumns(records)
	return l, nil
}

// placeColumns chooses how each field is stored.
func (l *Layout) placeColumns(records Records) {
	placed := make([]bool, len(l.fields))
	place := func(i int, c column) {
		placed[i] = true
		l.columns = append(l.columns, placedColumn{c, i})
		encoded, decoded := c.widths()
		l.encoded, l.decoded = l.encoded+encoded, l.decoded+decoded
		if fixed, ok := c.(fixedColumn); ok {
			l.verbatim += fixed.width
		}
		switch c.(type) {
		case generalColumn:
			l.sized = true
		case dictionaryColumn:
			l.sized, l.dictionaryColumns = true, append(l.dictionaryColumns, i)
		default:
			l.flat = append(l.flat, i)
		}
	}
	for _, k := range l.keys {
		if !k.reversible() || placed[k.column] {
			break
		}
		place(k.column, columnInKey{k})
		l.inKey, l.keyPrefix = l.inKey+1, l.keyPrefix+k.fixedSize()
	}
	// The sorter is fastest with rows of one size. Where that is lost, short rows are next best.
	pack := slices.ContainsFunc(l.fields, func(f *field) bool { return !f.hasFixedSize() })
	for i, f := range l.fields {
		if !placed[i] {
			place(i, newColumn(f, pack))
		}
	}
	if records == Bundles && pack {
		l.lead = 1
	}
	l.encoded += l.lead + l.keySize + 2*binary.MaxVarintLen64 + l.nullBytes()
	l.decoded += l.nullBytes()
}

func (l *Layout) nullBytes() int { return (len(l.flat) + 7) / 8 }

// leastCost is the cost of a row with an empty value. It includes the row's place
// in a decoder's list.
func (l *Layout) leastCost() int { return l.decoded + len(l.keys) + binary.MaxVarintLen64 + spanSize }

// flatCost returns the cost of a row of flat columns, given the length of its value. The
// cost is a bound on the bytes that a row takes in a decoder, and on those that it takes
// in arrays.
func (l *Layout) flatCost(length int) int { return l.leastCost() + length - l.verbatim }

// sizedCost returns the cost of a row of a sized layout. The entries of its dictionary
// columns come on top, unless the output shares their dictionaries.
func (l *Layout) sizedCost(value []byte) (cost, entries int) {
	size, entries, _ := l.readSizes(value)
	return max(l.leastCost()+size, l.flatCost(len(value))), entries
}

// outputCost is sizedCost once the input has ended, with the entries if they count.
func (l *Layout) outputCost(value []byte) int {
	cost, entries := l.sizedCost(value)
	if l.ownEntries {
		return cost + entries
	}
	return cost
}

// readSizes reads the start of a value, if the layout is sized.
func (l *Layout) readSizes(value []byte) (size, entries int, rest []byte) {
	size, rest = readLength(value)
	if len(l.dictionaryColumns) > 0 {
		entries, rest = readLength(rest)
	}
	return size, entries, rest
}

// Arrays returns the number of arrays in a batch, children included.
func (l *Layout) Arrays() int { return l.arrays }

// BatchOverhead returns what a batch takes beside its values.
func (l *Layout) BatchOverhead() int { return l.arrays * fieldMemory }

// Check returns an error unless the batch's columns have the layout's types.
func (l *Layout) Check(batch arrow.RecordBatch) error {
	if int(batch.NumCols()) != len(l.fields) {
		return fmt.Errorf("a batch has %d columns, and the schema has %d", batch.NumCols(), len(l.fields))
	}
	for i, f := range l.fields {
		if got := batch.Column(i).DataType(); got != f.dataType && !arrow.TypeEqual(got, f.dataType) {
			return fmt.Errorf("column %q is %s in a batch, and %s in the schema", l.schema.Field(i).Name, got, f.dataType)
		}
	}
	return nil
}

// UniteDictionaries takes in the dictionaries of a batch that has passed [Layout.Check].
// An encoder would do so too. But if several share the batches, a call for each batch in
// turn keeps the order of a union from depending on their timing.
func (l *Layout) UniteDictionaries(batch arrow.RecordBatch) error {
	for _, i := range l.withDictionaries {
		s := l.fields[i].newSource()
		err := l.fields[i].bind(&s, batch.Column(i).Data())
		s.unbind()
		if err != nil {
			return err
		}
	}
	return nil
}

// EndInput settles the dictionaries of the output. Call it once, with what all encoders
// have counted. It returns what the decoders will meet.
func (l *Layout) EndInput(counted Counts) (Totals, error) {
	for _, d := range l.dictionaries {
		if err := d.endInput(); err != nil {
			return Totals{}, err
		}
	}
	l.ownEntries = slices.ContainsFunc(l.dictionaryColumns, func(i int) bool { return l.fields[i].codec.(*dictionaryCodec).output == nil })
	if l.ownEntries {
		return counted.withEntries, nil
	}
	return counted.rows, nil
}

// Release lets go of the dictionaries that the layout retains. It is safe to call twice.
func (l *Layout) Release() {
	for _, d := range l.dictionaries {
		d.release()
	}
}
