package arrowsort_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/arrowsort"
	"github.com/tungsort/tungsort/internal/testutil"
)

var seeds = flag.Uint64("seeds", 120, "how many random schemas to sort")

var byKey = []arrowsort.Key{{Column: "key"}}

func sortedRows(ctx context.Context, t *testing.T, in array.RecordReader, keys []arrowsort.Key, opts tungsort.Options) []string {
	out, err := arrowsort.Sort(ctx, in, keys, opts)
	require.NoError(t, err)
	require.Same(t, in.Schema(), out.Schema())
	return describeAll(t, out)
}

// padded returns a batch of rows that have the given bytes of padding, a key with many
// ties, and their own numbers from first on.
func padded(mem memory.Allocator, first, rows, padding int) arrow.RecordBatch {
	b := array.NewRecordBuilder(mem, paddedSchema)
	defer b.Release()
	pad := strings.Repeat("p", padding)
	for i := first; i < first+rows; i++ {
		b.Field(0).(*array.Int32Builder).Append(int32(i * 7919 % 101))
		b.Field(1).(*array.Int64Builder).Append(int64(i))
		b.Field(2).(*array.StringBuilder).Append(pad)
	}
	return b.NewRecordBatch()
}

var paddedSchema = arrow.NewSchema([]arrow.Field{
	{Name: "key", Type: arrow.PrimitiveTypes.Int32},
	{Name: "number", Type: arrow.PrimitiveTypes.Int64},
	{Name: "padding", Type: arrow.BinaryTypes.String},
}, nil)

func paddedBatches(mem memory.Allocator, batches, rows, padding int) (all []arrow.RecordBatch) {
	for i := range batches {
		all = append(all, padded(mem, i*rows, rows, padding))
	}
	return all
}

func TestRandomSchemasSortAsAPlainStableSortDoes(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			ctx, mem := checked(t)
			g := newGenerator(seed, mem)
			metadata := arrow.NewMetadata([]string{"origin"}, []string{"test"})
			var fields []arrow.Field
			var keys []arrowsort.Key
			for i := range 1 + g.IntN(3) {
				keyType := g.nestedKeyType(g.IntN(3))
				if i == 0 && seed%3 == 0 {
					keyType = keyTypes[seed/3%uint64(len(keyTypes))]
				}
				fields = append(fields, arrow.Field{Name: fmt.Sprint("key", i), Type: keyType, Nullable: g.IntN(2) == 0, Metadata: metadata})
				keys = append(keys, arrowsort.Key{Column: g.path(fields[i].Name, keyType), Descending: g.IntN(2) == 0, NullsLast: g.IntN(2) == 0})
			}
			for i := range g.IntN(8) {
				fields = append(fields, arrow.Field{Name: fmt.Sprint("payload", i), Type: g.anyType(g.IntN(3)), Nullable: true})
			}
			spills := seed%10 < 2
			if spills {
				fields = append(fields, arrow.Field{Name: "bulk", Type: &arrow.FixedSizeBinaryType{ByteWidth: 1500}})
			}
			g.Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
			schema := arrow.NewSchema(fields, &metadata)
			t.Log(schema, keys)

			var batches []arrow.RecordBatch
			for range g.IntN(6) {
				batches = append(batches, g.batch(schema, pick(g, 0, 1, 9, 60, 200)))
			}
			space := testutil.NewSpace(t, nil)
			opts := tungsort.Options{MemoryLimit: pick[int64](g, 0, 4<<20, 16<<20), Workers: pick(g, 1, 2, 5), Scratch: space}
			if spills {
				batches = append(batches, g.batch(schema, 1100))
				opts.MemoryLimit = 1 << 20
			}
			want := plainSort(batches, keys)
			requireSameRows(t, want, sortedRows(ctx, t, readerOf(t, schema, batches...), keys, opts))
			require.Equal(t, spills, len(space.Files()) > 0)

			again, err := array.NewRecordReader(schema, batches)
			require.NoError(t, err)
			defer again.Release()
			opts.MemoryLimit = pick[int64](g, 1<<20, 2<<20, 5<<20)
			requireSameRows(t, want, sortedRows(ctx, t, again, keys, opts))
		})
	}
}

func TestEveryKeyTypeInEveryOrder(t *testing.T) {
	ctx, mem := checked(t)
	g := newGenerator(1, mem)
	for _, values := range keyTypes {
		for _, keyType := range []arrow.DataType{values, &arrow.DictionaryType{IndexType: pick(g, indexTypes...), ValueType: values}} {
			schema := arrow.NewSchema([]arrow.Field{{Name: "key", Type: keyType}, {Name: "other", Type: arrow.PrimitiveTypes.Int64}}, nil)
			for order := range 4 {
				keys := []arrowsort.Key{{Column: "key", Descending: order&1 != 0, NullsLast: order&2 != 0}}
				batches := []arrow.RecordBatch{g.batch(schema, 50), g.batch(schema, 50), g.batch(schema, 50)}
				got := sortedRows(ctx, t, readerOf(t, schema, batches...), keys, tungsort.Options{MemoryLimit: 1 << 20})
				require.Equal(t, plainSort(batches, keys), got, "%s %v", keyType, keys)
			}
		}
	}
}

// requireStable checks padded rows without describing them, and returns their count.
func requireStable(t *testing.T, out array.RecordReader) (rows int) {
	lastKey, lastNumber := int32(-1), int64(-1)
	for out.Next() {
		batch := out.RecordBatch()
		numbers := batch.Column(1).(*array.Int64).Int64Values()
		for i, key := range batch.Column(0).(*array.Int32).Int32Values() {
			if key < lastKey || key == lastKey && numbers[i] <= lastNumber || int64(key) != numbers[i]*7919%101 {
				t.Fatalf("row %d is (%d, %d), after (%d, %d)", rows+i, key, numbers[i], lastKey, lastNumber)
			}
			lastKey, lastNumber = key, numbers[i]
		}
		rows += int(batch.NumRows())
	}
	require.NoError(t, out.Err())
	return rows
}

func TestWorkersKeepTiesInOrderAndTheBudget(t *testing.T) {
	for _, c := range []struct {
		workers, batches, rows int
		limit                  int64
	}{{4, 3, 50_000, 16 << 20}, {64, 1500, 100, 16 << 20}, {64, 10, 15_000, 256 << 20}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			ctx, mem := checked(t)
			in := readerOf(t, paddedSchema, paddedBatches(memory.NewGoAllocator(), c.batches, c.rows, 150)...)
			manager, space := testutil.Manager(t, c.limit, nil), testutil.NewSpace(t, nil)
			out, err := arrowsort.Sort(ctx, in, byKey, tungsort.Options{Manager: manager, Scratch: space, Workers: c.workers})
			require.NoError(t, err)
			defer out.Release()
			watched := &watchedReader{out, func() {
				var size uint64
				for _, column := range out.RecordBatch().Columns() {
					size += column.Data().SizeInBytes()
				}
				require.LessOrEqual(t, size, uint64(1<<20+200))
				charged := manager.Snapshot().Tasks[0].Consumers[0].Held
				require.LessOrEqual(t, int64(mem.CurrentAlloc()), charged, "batches in flight are charged")
			}}
			require.Equal(t, c.batches*c.rows, requireStable(t, watched))
			require.Equal(t, c.limit == 16<<20, len(space.Files()) > 0)
			require.Zero(t, manager.Snapshot().Held, "the end frees all, before Release")
		})
	}
}

// A watchedReader calls a function at each batch.
type watchedReader struct {
	array.RecordReader
	onBatch func()
}

func (r *watchedReader) Next() bool {
	if !r.RecordReader.Next() {
		return false
	}
	r.onBatch()
	return true
}

// stream makes batches only as they are asked for, and then fails with err, if it is set.
func stream(mem memory.Allocator, batches, rows int, err error) array.RecordReader {
	return array.ReaderFromIter(paddedSchema, func(yield func(arrow.RecordBatch, error) bool) {
		for i := range batches {
			if !yield(padded(mem, i*rows, rows, 100), nil) {
				return
			}
		}
		if err != nil {
			yield(nil, err)
		}
	})
}

func TestWorkersDoNotHoardTheInput(t *testing.T) {
	_, mem := checked(t)
	one := padded(mem, 0, 10_000, 100)
	size := mem.CurrentAlloc()
	one.Release()
	in := stream(mem, 12, 10_000, nil)
	defer in.Release()
	watched := &watchedReader{in, func() { require.LessOrEqual(t, mem.CurrentAlloc(), 2*size) }}
	out, err := arrowsort.Sort(t.Context(), watched, byKey, tungsort.Options{Workers: 8})
	require.NoError(t, err)
	defer out.Release()
	require.Equal(t, 120_000, requireStable(t, out))
}

func TestARetainedBatchOutlastsAReaderThatIsReleasedEarly(t *testing.T) {
	for _, workers := range []int{1, 4} {
		ctx, mem := checked(t)
		batches := paddedBatches(mem, 5, 10_000, 500)
		manager := testutil.Manager(t, 24<<20, nil)
		opts := tungsort.Options{Manager: manager, Scratch: testutil.NewSpace(t, nil), Workers: workers}
		out, err := arrowsort.Sort(ctx, readerOf(t, paddedSchema, batches...), byKey, opts)
		require.NoError(t, err)
		require.True(t, out.Next())
		first := out.RecordBatch()
		first.Retain()
		want := describeRow(first, 7)
		out.Retain()
		out.Release()
		for range 5 {
			require.True(t, out.Next())
		}
		out.Release()
		require.Zero(t, manager.Snapshot().Held)
		require.Equal(t, want, describeRow(first, 7))
		first.Release()
	}
}

func TestNoAllocationForEachRow(t *testing.T) {
	g := newGenerator(2, memory.NewGoAllocator())
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "key", Type: arrow.BinaryTypes.String},
		{Name: "list", Type: arrow.ListOf(arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int32, arrow.BinaryTypes.StringView))},
		{Name: "dictionary", Type: &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}},
	}, nil)
	var batches []arrow.RecordBatch
	for range 5 {
		batches = append(batches, g.batch(schema, 8000))
	}
	allocations := testing.AllocsPerRun(1, func() {
		in, err := array.NewRecordReader(schema, batches)
		require.NoError(t, err)
		out, err := arrowsort.Sort(t.Context(), in, byKey, tungsort.Options{})
		require.NoError(t, err)
		defer out.Release()
		for out.Next() {
			require.Positive(t, out.RecordBatch().NumRows())
		}
	})
	require.Less(t, allocations, 4000.0)
}

func TestLimitUniqueAndDescending(t *testing.T) {
	ctx, mem := checked(t)
	sorted := func(opts tungsort.Options) []string {
		opts.Workers = 3
		return sortedRows(ctx, t, readerOf(t, paddedSchema, paddedBatches(mem, 4, 1500, 1)...), byKey, opts)
	}
	batches := paddedBatches(memory.NewGoAllocator(), 4, 1500, 1)
	want := plainSort(batches, byKey)
	requireSameRows(t, want[:100], sorted(tungsort.Options{Limit: 100}))
	sameKey := func(a, b string) bool { return strings.Fields(a)[0] == strings.Fields(b)[0] }
	requireSameRows(t, slices.CompactFunc(want, sameKey), sorted(tungsort.Options{Unique: true}))
	requireSameRows(t, plainSort(batches, []arrowsort.Key{{Column: "key", Descending: true}}), sorted(tungsort.Options{Descending: true}))
}

func TestLargeRows(t *testing.T) {
	ctx, mem := checked(t)
	opts := tungsort.Options{MemoryLimit: 16 << 20, Workers: 64}
	var batches []arrow.RecordBatch
	for i := range 10 {
		batches = append(batches, padded(mem, 10*i, 1, 2<<20-1000), padded(mem, 10*i+1, 9, 10))
	}
	requireSameRows(t, plainSort(batches, byKey), sortedRows(ctx, t, readerOf(t, paddedSchema, batches...), byKey, opts))

	_, err := arrowsort.Sort(ctx, readerOf(t, paddedSchema, padded(mem, 0, 1, 2<<20)), byKey, opts)
	require.ErrorIs(t, err, tungsort.ErrRecordTooLarge)
}

func TestBadKeysAndOptionsAreRefusedByName(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "key", Type: arrow.PrimitiveTypes.Int8}, {Name: "twin", Type: arrow.Null}, {Name: "twin", Type: arrow.Null},
		{Name: "spans", Type: arrow.ListOf(&arrow.MonthIntervalType{})},
		{Name: "either", Type: extensions.NewOpaqueType(arrow.SparseUnionOf(nil, nil), "name", "vendor")},
		{Name: "a", Type: arrow.StructOf(arrow.Field{Name: "b.c", Type: arrow.Null})},
		{Name: "a.b", Type: arrow.StructOf(arrow.Field{Name: "c", Type: arrow.Null})},
		{Name: "span", Type: &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: &arrow.MonthIntervalType{}}},
	}, nil)
	refusal := func(keys []arrowsort.Key, opts tungsort.Options) error {
		out, err := arrowsort.Sort(t.Context(), readerOf(t, schema), keys, opts)
		require.Nil(t, out)
		return err
	}
	for column, want := range map[string]string{
		"spans":  `column "spans": type list<item: month_interval, nullable> cannot be a sort key`,
		"either": "arrow.opaque", "span": "month_interval",
		"a.b.c": `"a.b.c": the schema has 2 columns`, "a.x": `"a.x": the schema has 0 columns`, "key.": "0 columns",
		"twin": `"twin": the schema has 2 columns`, "Key": `"Key": the schema has 0 columns`,
	} {
		assert.ErrorContains(t, refusal([]arrowsort.Key{{Column: column}}, tungsort.Options{}), want)
	}
	assert.ErrorContains(t, refusal(nil, tungsort.Options{}), "at least one key")
	assert.ErrorContains(t, refusal(byKey, tungsort.Options{Compare: slices.Compare[[]byte]}), "Compare")
	assert.ErrorContains(t, refusal(byKey, tungsort.Options{Workers: -1, Manager: testutil.Manager(t, 8<<20, nil)}), "Workers")
	assert.ErrorContains(t, refusal(byKey, tungsort.Options{MemoryLimit: 8 << 20, Task: testutil.Manager(t, 8<<20, nil).NewTask("test")}), "at most one")
	assert.ErrorIs(t, refusal(byKey, tungsort.Options{MemoryLimit: 1000}), tungsort.ErrOutOfMemory)
	assert.ErrorIs(t, refusal(byKey, tungsort.Options{Manager: testutil.Manager(t, 64<<10, nil)}), tungsort.ErrOutOfMemory)
}

func TestFailuresComeBackAndLeaveNothing(t *testing.T) {
	for _, workers := range []int{1, 3} {
		ctx, mem := checked(t)
		run := func(ctx context.Context, in array.RecordReader, hook testutil.Hook, onBatch func()) error {
			defer in.Release()
			opts := tungsort.Options{Manager: testutil.Manager(t, 16<<20, nil), Scratch: testutil.NewSpace(t, hook), Workers: workers}
			out, err := arrowsort.Sort(ctx, in, byKey, opts)
			if err != nil {
				return err
			}
			defer out.Release()
			for out.Next() {
				onBatch()
			}
			return out.Err()
		}
		broken := fmt.Errorf("cut short: %w", io.EOF)
		require.ErrorIs(t, run(ctx, stream(mem, 3, 3000, broken), nil, nil), broken)

		cancelled, cancel := context.WithCancel(ctx)
		require.ErrorIs(t, run(cancelled, &watchedReader{stream(mem, 3, 3000, nil), cancel}, nil, nil), context.Canceled)
		cancelled, cancel = context.WithCancel(ctx)
		require.ErrorIs(t, run(cancelled, stream(mem, 10, 3000, nil), nil, cancel), context.Canceled)

		require.PanicsWithValue(t, "in", func() { _ = run(ctx, &watchedReader{stream(mem, 3, 10, nil), func() { panic("in") }}, nil, nil) })

		for call := 0; ; call = 30*call + 1 {
			hook, came := testutil.FailAt(call)
			err := run(ctx, stream(mem, 20, 8000, nil), hook, func() {})
			if !came() {
				require.NoError(t, err)
				require.Positive(t, call)
				break
			}
			require.True(t, err == nil || errors.Is(err, testutil.ErrInjected), "%v", err) // A failed Discard loses nothing.
		}
	}
}
