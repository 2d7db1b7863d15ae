package main

import (
	"errors"
	"fmt"
	"hash/maphash"
	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// The columns, in TPC-H's order.
const (
	orderKey = iota
	partKey
	supplierKey
	lineNumber
	quantity
	extendedPrice
	discount
	tax
	returnFlag
	lineStatus
	shipDate
	commitDate
	receiptDate
	shipInstruct
	shipMode
	comment
)

const batchRows = 64 << 10

var schema = func() *arrow.Schema {
	var fields []arrow.Field
	add := func(t arrow.DataType, names ...string) {
		for _, name := range names {
			fields = append(fields, arrow.Field{Name: "l_" + name, Type: t, Nullable: true})
		}
	}
	add(arrow.PrimitiveTypes.Int64, "orderkey", "partkey", "suppkey", "linenumber")
	add(&arrow.Decimal128Type{Precision: 15, Scale: 2}, "quantity", "extendedprice", "discount", "tax")
	add(arrow.BinaryTypes.String, "returnflag", "linestatus")
	add(arrow.FixedWidthTypes.Date32, "shipdate", "commitdate", "receiptdate")
	add(arrow.BinaryTypes.String, "shipinstruct", "shipmode", "comment")
	return arrow.NewSchema(fields, nil)
}()

// generate returns rows with the types, ranges and lengths of lineitem's, in the order
// of their order keys and line numbers.
func generate(rows int) (table []arrow.RecordBatch) {
	const firstDay, days, today = 8035, 2406, 9298 // from 1992-01-01, and 1995-06-17
	random := rand.New(rand.NewPCG(1, 2))
	between := func(least, most int64) int64 { return least + random.Int64N(most-least+1) }
	oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var prose string
	for range 2000 {
		prose += oneOf("boxes", "wait", "by", "the", "northern", "gate", "until", "morning", "fragile", "twice", "counted") + " "
	}

	b := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	defer b.Release()
	integer := func(column int, v int64) { b.Field(column).(*array.Int64Builder).Append(v) }
	cents := func(column int, v int64) { b.Field(column).(*array.Decimal128Builder).Append(decimal128.FromI64(v)) }
	date := func(column int, v int64) { b.Field(column).(*array.Date32Builder).Append(arrow.Date32(v)) }
	text := func(column int, v string) { b.Field(column).(*array.StringBuilder).Append(v) }
	var order, line, lines, ordered int64
	for from := 0; from < rows; from += batchRows {
		n := min(batchRows, rows-from)
		b.Reserve(n)
		for range n {
			if line++; line > lines {
				order, line, lines, ordered = order+between(1, 7), 1, between(1, 7), firstDay+between(0, days-1)
			}
			count, shipped := between(1, 50), ordered+between(1, 121)
			received, flag, status := shipped+between(1, 30), "N", "O"
			if received <= today {
				flag = oneOf("R", "A")
			}
			if shipped <= today {
				status = "F"
			}
			integer(orderKey, order)
			integer(partKey, between(1, 200_000))
			integer(supplierKey, between(1, 10_000))
			integer(lineNumber, line)
			cents(quantity, 100*count)
			cents(extendedPrice, count*between(90_000, 210_000))
			cents(discount, between(0, 10))
			cents(tax, between(0, 8))
			text(returnFlag, flag)
			text(lineStatus, status)
			date(shipDate, shipped)
			date(commitDate, ordered+between(30, 90))
			date(receiptDate, received)
			text(shipInstruct, oneOf("DELIVER IN PERSON", "COLLECT COD", "NONE", "TAKE BACK RETURN"))
			text(shipMode, oneOf("REG AIR", "AIR", "RAIL", "SHIP", "TRUCK", "MAIL", "FOB"))
			text(comment, prose[random.IntN(len(prose)-43):][:between(10, 43)])
		}
		table = append(table, b.NewRecordBatch())
	}
	return table
}

// A summary stands for a sequence of rows.
type summary struct {
	key      int // the column that they should be in the order of
	rows     uint64
	contents uint64 // the sum of the rows' hashes, which no order changes
	sequence uint64 // the sum of each row's identity times its rank, counted from 1
	keys     uint64 // the same for its key, which an unstable sort leaves alike
	unsorted bool   // by key and then identity, which is the order of the input

	lastKey      int64
	lastIdentity int64
	hashes       []uint64
}

var seed = maphash.MakeSeed()

func (s *summary) add(batch arrow.RecordBatch) {
	s.hashes = append(s.hashes[:0], make([]uint64, batch.NumRows())...)
	for _, column := range batch.Columns() {
		for i, hash := range s.hashes {
			switch column := column.(type) {
			case *array.Int64:
				hash ^= uint64(column.Value(i))
			case *array.Date32:
				hash ^= uint64(column.Value(i))
			case *array.Decimal128:
				hash ^= column.Value(i).LowBits() + uint64(column.Value(i).HighBits())
			case *array.String:
				hash ^= maphash.String(seed, column.Value(i))
			}
			hash *= 0x9e3779b97f4a7c15
			s.hashes[i] = hash ^ hash>>32 + uint64(column.NullN())
		}
	}
	orders, lines := batch.Column(orderKey).(*array.Int64), batch.Column(lineNumber).(*array.Int64)
	for i := range s.hashes {
		key, identity := integerAt(batch.Column(s.key), i), 8*orders.Value(i)+lines.Value(i)
		s.unsorted = s.unsorted || key < s.lastKey || key == s.lastKey && identity <= s.lastIdentity
		s.rows, s.lastKey, s.lastIdentity = s.rows+1, key, identity
		s.contents += s.hashes[i]
		s.keys += s.rows * uint64(key)
		s.sequence += s.rows * uint64(identity)
	}
}

// keyColumn returns the number of a column of dates or integers.
func keyColumn(name string) (int, error) {
	for _, i := range schema.FieldIndices(name) {
		if id := schema.Field(i).Type.ID(); id == arrow.DATE32 || id == arrow.INT64 {
			return i, nil
		}
	}
	return 0, fmt.Errorf("the table has no column %q of dates or integers", name)
}

func integerAt(column arrow.Array, i int) int64 {
	if dates, ok := column.(*array.Date32); ok {
		return int64(dates.Value(i))
	}
	return column.(*array.Int64).Value(i)
}

// check returns an error unless s is of the input's rows, stably sorted.
func (s *summary) check(input *summary) error {
	switch {
	case s.rows != input.rows:
		return fmt.Errorf("%d rows went in, and %d came out", input.rows, s.rows)
	case s.contents != input.contents:
		return errors.New("the rows have changed")
	case s.unsorted:
		return errors.New("the rows are out of order")
	}
	return nil
}
