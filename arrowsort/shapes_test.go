package arrowsort_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/arrowsort"
	"github.com/tungsort/tungsort/internal/testutil"
)

// The expected orders are those of DuckDB 1.5's ORDER BY.
func TestNestedKeysOrderAsInDuckDB(t *testing.T) {
	integer := arrow.PrimitiveTypes.Int32
	for _, c := range []struct {
		keyType   arrow.DataType
		ascending string
	}{
		{arrow.ListOf(integer), `[] [1] [1,2] [1,null] [2] [null]`},
		{arrow.ListOf(arrow.ListOf(integer)), `[[]] [[1]] [[1],[]] [[null]] [null]`},
		{arrow.FixedSizeListOf(2, integer), `[1,2] [1,null] [null,1]`},
		{arrow.StructOf(arrow.Field{Name: "a", Type: integer, Nullable: true}), `{"a":1} {"a":2} {"a":null}`},
	} {
		schema := arrow.NewSchema([]arrow.Field{{Name: "key", Type: c.keyType, Nullable: true}}, nil)
		batchOf := func(values []string) arrow.RecordBatch {
			column, _, err := array.FromJSON(memory.DefaultAllocator, c.keyType, strings.NewReader("["+strings.Join(values, ",")+"]"))
			require.NoError(t, err)
			return array.NewRecordBatch(schema, []arrow.Array{column}, -1)
		}
		for order := range 4 {
			key, values := arrowsort.Key{Column: "key", Descending: order&1 != 0, NullsLast: order&2 != 0}, strings.Fields(c.ascending)
			if key.Descending {
				slices.Reverse(values)
			}
			if key.NullsLast {
				values = append(values, "null")
			} else {
				values = slices.Insert(values, 0, "null")
			}
			var want []string
			for _, value := range values {
				want = append(want, describeRow(batchOf([]string{value}), 0))
			}
			slices.Reverse(values)
			got := sortedRows(t.Context(), t, readerOf(t, schema, batchOf(values)), []arrowsort.Key{key}, tungsort.Options{})
			require.Equal(t, want, got, "%s %+v", c.keyType, key)
		}
	}
}

func TestAColumnsOwnNameComesBeforeAPath(t *testing.T) {
	integer := arrow.PrimitiveTypes.Int8
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "a", Type: arrow.StructOf(arrow.Field{Name: "b", Type: integer}, arrow.Field{Name: "c.d", Type: integer})},
		{Name: "a.b", Type: integer},
	}, nil)
	for name, first := range map[string]string{"a.b": "[2,1] | 1", "a.c.d": "[3,0] | 3", "a": "[1,2] | 2"} {
		batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(
			`[{"a":{"b":1,"c.d":2},"a.b":2}, {"a":{"b":2,"c.d":1},"a.b":1}, {"a":{"b":3,"c.d":0},"a.b":3}]`))
		require.NoError(t, err)
		require.Equal(t, first, sortedRows(t.Context(), t, readerOf(t, schema, batch), []arrowsort.Key{{Column: name}}, tungsort.Options{})[0], name)
	}
}

func TestATopNIsTheStartOfTheWholeSort(t *testing.T) {
	for seed := range uint64(len(keyTypes) + 10) {
		ctx, mem := checked(t)
		g := newGenerator(seed, mem)
		keyType := g.nestedKeyType(1)
		if seed < uint64(len(keyTypes)) {
			keyType = keyTypes[seed]
		}
		schema := arrow.NewSchema([]arrow.Field{{Name: "key", Type: keyType}, {Name: "other", Type: g.keyType()}}, nil)
		keys := []arrowsort.Key{{Column: "key", Descending: g.IntN(2) == 0, NullsLast: g.IntN(4) > 0}, {Column: "other"}}[:1+g.IntN(2)]
		// The first batch comes often enough for the sorter to rule keys out.
		batches := slices.Repeat([]arrow.RecordBatch{g.batch(schema, 1000)}, 40)
		for range len(batches) - 1 {
			batches[0].Retain()
		}
		batches = append(batches, g.batch(schema, 1000), g.batch(schema, 1000), g.batch(schema, 1000))
		limit := pick(g, 1, 50, 1000)
		whole, err := arrowsort.Sort(ctx, readerOf(t, schema, batches...), keys, tungsort.Options{})
		require.NoError(t, err)
		var want []string
		for len(want) < limit && whole.Next() {
			for i := 0; i < int(whole.RecordBatch().NumRows()) && len(want) < limit; i++ {
				want = append(want, describeRow(whole.RecordBatch(), i))
			}
		}
		whole.Release()
		in, err := array.NewRecordReader(schema, batches)
		require.NoError(t, err)
		t.Log(schema, keys, limit)
		requireSameRows(t, want, sortedRows(ctx, t, in, keys, tungsort.Options{Limit: int64(limit), Workers: pick(g, 1, 2)}))
		in.Release()
	}
}

func TestATopNLeavesTheOtherColumnsOfMostRowsAlone(t *testing.T) {
	for _, key := range []string{"number", "text"} {
		s, err := arrowsort.New(t.Context(), topSchema, []arrowsort.Key{{Column: key}}, tungsort.Options{Limit: 10})
		require.NoError(t, err)
		w, err := s.NewWriter()
		require.NoError(t, err)
		g := newGenerator(5, memory.NewGoAllocator())
		b := array.NewRecordBuilder(g.mem, topSchema)
		const rows = 200_000
		for range rows {
			b.Field(0).(*array.Int64Builder).Append(g.Int64())
			b.Field(1).(*array.StringBuilder).Append(fmt.Sprint(g.Int32()))
		}
		require.NoError(t, w.Add(b.NewRecordBatch()))
		require.NoError(t, w.Close())
		require.Less(t, s.Stats().Records, int64(rows/4), key)
		require.NoError(t, s.Close())
	}
}

var topSchema = arrow.NewSchema([]arrow.Field{{Name: "number", Type: arrow.PrimitiveTypes.Int64}, {Name: "text", Type: arrow.BinaryTypes.String}}, nil)

func TestWideTablesGiveBatchesOfManyRows(t *testing.T) {
	for _, c := range []struct {
		columns, mib, leastRows int
	}{{2000, 16, 30}, {10_000, 64, 30}, {10_000, 24, 1}} {
		const rows = 200
		ctx, mem := checked(t)
		b := array.NewInt64Builder(memory.DefaultAllocator)
		for i := range int64(rows) {
			b.Append(i * 7919 % rows)
		}
		var fields []arrow.Field
		for i := range c.columns {
			fields = append(fields, arrow.Field{Name: fmt.Sprint(i), Type: b.Type()})
		}
		schema := arrow.NewSchema(fields, nil)
		batch := array.NewRecordBatch(schema, slices.Repeat([]arrow.Array{b.NewArray()}, c.columns), rows)
		manager := testutil.Manager(t, int64(c.mib)<<20, nil)
		out, err := arrowsort.Sort(ctx, readerOf(t, schema, batch), []arrowsort.Key{{Column: "0"}}, tungsort.Options{Manager: manager, Scratch: testutil.NewSpace(t, nil)})
		require.NoError(t, err)
		defer out.Release()
		require.True(t, out.Next())
		require.GreaterOrEqual(t, int(out.RecordBatch().NumRows()), c.leastRows, "%+v", c)
		require.LessOrEqual(t, int64(mem.CurrentAlloc()), manager.Snapshot().Tasks[0].Consumers[0].Held, "the batch is charged")
		for i, v := range out.RecordBatch().Column(c.columns - 1).(*array.Int64).Int64Values() {
			require.EqualValues(t, i, v)
		}
	}
}
