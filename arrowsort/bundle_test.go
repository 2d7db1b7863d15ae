package arrowsort_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/arrowsort"
)

// Rows with equal keys share records. These tests are of what must not show that.

var repeatingSchema = arrow.NewSchema([]arrow.Field{
	{Name: "key", Type: arrow.PrimitiveTypes.Int32, Nullable: true},
	{Name: "name", Type: arrow.BinaryTypes.String},
	{Name: "number", Type: arrow.PrimitiveTypes.Int64},
	{Name: "padding", Type: arrow.BinaryTypes.String, Nullable: true},
}, nil)

// repeatingBatch returns rows with so many distinct keys. Once in about rare rows there is a
// name too long to be a bundle's key, and a row near or beyond the longest that a bundle takes.
func repeatingBatch(mem memory.Allocator, random *rand.Rand, first, rows, keys, rare int) arrow.RecordBatch {
	b := array.NewRecordBuilder(mem, repeatingSchema)
	defer b.Release()
	for i := range rows {
		key, name, padding := random.IntN(keys), random.IntN(3), random.IntN(30)
		if random.IntN(rare) == 0 {
			name = 10 + random.IntN(20)
		}
		if random.IntN(rare) == 0 {
			padding = 230 + random.IntN(40)
		}
		b.Field(0).(*array.Int32Builder).AppendValues([]int32{int32(key)}, []bool{key != 3})
		b.Field(1).(*array.StringBuilder).Append(strings.Repeat("n", name))
		b.Field(2).(*array.Int64Builder).Append(int64(first + i))
		b.Field(3).(*array.StringBuilder).AppendValues([]string{strings.Repeat("p", padding)}, []bool{padding != 7 || first == 0})
	}
	return b.NewRecordBatch()
}

func TestRowsWithEqualKeysKeepTheirOrderHoweverOftenKeysRepeat(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			ctx, mem := checked(t)
			g := newGenerator(seed, mem)
			var batches []arrow.RecordBatch
			for i := range 5 {
				distinct := pick(g, 1, 5, 100, 400, 5000)
				batches = append(batches, repeatingBatch(mem, g.Rand, 10_000*i, pick(g, 1, 130, 3000, 6000), distinct, pick(g, 10, 1000)))
			}
			keys := []arrowsort.Key{{Column: "key", Descending: seed%3 == 0}, {Column: "name"}}[:1+seed%2]
			opts := tungsort.Options{MemoryLimit: pick[int64](g, 16<<20, 64<<20), Workers: pick(g, 1, 2, 3)}
			want := plainSort(batches, keys)
			requireSameRows(t, want, sortedRows(ctx, t, readerOf(t, repeatingSchema, batches...), keys, opts))
		})
	}
}

func TestStatsCountRowsAndNotTheRecordsThatTheyShare(t *testing.T) {
	const batches, rows = 3, 40_000
	ctx, mem := checked(t)
	s, err := arrowsort.New(ctx, paddedSchema, byKey, tungsort.Options{})
	require.NoError(t, err)
	defer func() { require.NoError(t, s.Close()) }()
	w, err := s.NewWriter()
	require.NoError(t, err)
	for _, batch := range paddedBatches(mem, batches, rows, 4) {
		require.NoError(t, w.Add(batch))
		batch.Release()
	}
	require.NoError(t, w.Close())
	result, err := s.Finish()
	require.NoError(t, err)
	out, err := result.Read(arrowsort.Range{})
	require.NoError(t, err)
	defer out.Release()
	require.Equal(t, batches*rows, requireStable(t, out))
	stats := result.Stats()
	require.Equal(t, []int64{batches * rows, batches * rows}, []int64{stats.Records, stats.RecordsRead})
}
