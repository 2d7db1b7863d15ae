package fuzz

import (
	"bytes"
	"cmp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/partition"
	"github.com/tungsort/tungsort/row"
)

// Any bytes are either refused, or a row that keys, hashes and copies alike.
func FuzzRowParse(f *testing.F) {
	const zero = "\x00\x00\x00\x00\x00\x00\x00\x00"
	f.Add([]byte{5}, []byte(zero+"\x02\x00\x00\x00\x10\x00\x00\x00hi------"))
	f.Add([]byte{0, 3, 6}, []byte("\x04-------"+"bool----"+"real----"+"null----"))
	f.Fuzz(func(t *testing.T, columns, data []byte) {
		var types []row.Type
		var orders []row.SortOrder
		var indexes []int
		for i, c := range columns {
			types, indexes = append(types, row.Bool+row.Type(c%7)), append(indexes, i)
			orders = append(orders, row.SortOrder{Column: i, Descending: c&64 != 0, NullsLast: c&128 != 0})
		}
		schema, err := row.NewSchema(types...)
		require.NoError(t, err)
		r, err := schema.Parse(data[:len(data):len(data)])
		if err != nil {
			require.ErrorIs(t, err, row.ErrInvalid)
			return
		}

		b := row.NewBuilder(schema)
		for i := range types {
			b.AddColumn(r, i)
		}
		clean, err := b.Finish()
		require.NoError(t, err)

		keys, err := row.NewKeyEncoder(schema, orders...)
		require.NoError(t, err)
		require.Equal(t, keys.Append(nil, clean), keys.Append(nil, r))

		hash, err := partition.NewSQLHash(1<<24, schema, indexes...)
		require.NoError(t, err)
		want, err := hash.Partition(clean.Data())
		require.NoError(t, err)
		got, err := hash.Partition(data)
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
}

// rowCompare is the order of one column, given how its values compare.
func rowCompare(o row.SortOrder, a, b row.Row, values int) int {
	nullA, nullB := a.IsNull(o.Column), b.IsNull(o.Column)
	switch {
	case nullA && nullB:
		return 0
	case nullA != nullB && nullA == o.NullsLast:
		return 1
	case nullA != nullB:
		return -1
	case o.Descending:
		return -values
	default:
		return values
	}
}

// Keys order rows as comparing their columns one by one does.
func FuzzRowKeyOrder(f *testing.F) {
	f.Add(uint8(0), uint8(0), "a", "a\x00", int64(1), int64(-1))
	f.Add(uint8(0b0110), uint8(0b1101), "", "b", int64(-1<<63), int64(0))
	f.Fuzz(func(t *testing.T, flags, nulls uint8, textA, textB string, numberA, numberB int64) {
		schema, err := row.NewSchema(row.Int64, row.String)
		require.NoError(t, err)
		build := func(number int64, text string, nulls uint8) row.Row {
			b := row.NewBuilder(schema)
			if nulls&1 != 0 {
				b.AddNull()
			} else {
				b.AddInt64(number)
			}
			if nulls&2 != 0 {
				b.AddNull()
			} else {
				b.AddString(text)
			}
			r, err := b.Finish()
			require.NoError(t, err)
			return r
		}
		a, b := build(numberA, textA, nulls), build(numberB, textB, nulls>>2)

		first := row.SortOrder{Column: 1, Descending: flags&1 != 0, NullsLast: flags&2 != 0}
		second := row.SortOrder{Column: 0, Descending: flags&4 != 0, NullsLast: flags&8 != 0}
		keys, err := row.NewKeyEncoder(schema, first, second)
		require.NoError(t, err)
		want := cmp.Or(
			rowCompare(first, a, b, strings.Compare(textA, textB)),
			rowCompare(second, a, b, cmp.Compare(numberA, numberB)))
		require.Equal(t, want, bytes.Compare(keys.Append(nil, a), keys.Append(nil, b)))
		require.Equal(t, nulls&3 != 0, keys.HasNull(a))
	})
}
