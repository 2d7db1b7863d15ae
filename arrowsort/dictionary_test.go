package arrowsort_test

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/arrowsort"
	"github.com/tungsort/tungsort/internal/testutil"
)

var dictionarySchema, orderedSchema = schemaOfDictionary(false), schemaOfDictionary(true)

func schemaOfDictionary(ordered bool) *arrow.Schema {
	t := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String, Ordered: ordered}
	return arrow.NewSchema([]arrow.Field{{Name: "key", Type: t}}, nil)
}

func dictionaryBatch(mem memory.Allocator, schema *arrow.Schema, values []string, indexes ...int8) arrow.RecordBatch {
	valueBuilder, indexBuilder := array.NewStringBuilder(mem), array.NewInt8Builder(mem)
	defer valueBuilder.Release()
	defer indexBuilder.Release()
	valueBuilder.AppendValues(values, nil)
	indexBuilder.AppendValues(indexes, nil)
	valueArray, indexArray := valueBuilder.NewArray(), indexBuilder.NewArray()
	defer valueArray.Release()
	defer indexArray.Release()
	column := array.NewDictionaryArray(schema.Field(0).Type, indexArray, valueArray)
	defer column.Release()
	return array.NewRecordBatch(schema, []arrow.Array{column}, -1)
}

func TestOneDictionaryComesOutAsItWentIn(t *testing.T) {
	ctx, mem := checked(t)
	sizes := []string{"small", "medium", "unused", "large"}
	in := readerOf(t, orderedSchema, dictionaryBatch(mem, orderedSchema, sizes, 0, 3), dictionaryBatch(mem, orderedSchema, nil), dictionaryBatch(mem, orderedSchema, sizes, 1, 3))
	out, err := arrowsort.Sort(ctx, in, byKey, tungsort.Options{})
	require.NoError(t, err)
	defer out.Release()
	require.True(t, out.Next())
	column := out.RecordBatch().Column(0).(*array.Dictionary)
	require.Equal(t, `["small" "medium" "unused" "large"]`, column.Dictionary().String())
	require.Equal(t, []int8{3, 3, 1, 0}, column.Indices().(*array.Int8).Int8Values())
}

func TestDictionariesThatOutgrowTheirIndexesOrTheBudget(t *testing.T) {
	ctx, mem := checked(t)
	for _, padding := range []int{0, 2000} {
		var batches []arrow.RecordBatch
		for b := range 5 {
			var values []string
			var indexes []int8
			for i := range 128 {
				values, indexes = append(values, fmt.Sprint(i, b, strings.Repeat("p", padding))), append(indexes, int8(i), int8(i/2))
			}
			batches = append(batches, dictionaryBatch(mem, dictionarySchema, values, indexes...))
		}
		got := sortedRows(ctx, t, readerOf(t, dictionarySchema, batches...), byKey, tungsort.Options{MemoryLimit: 1 << 20})
		requireSameRows(t, plainSort(batches, byKey), got)
	}
}

func TestOrderedDictionariesKeepTheirOrderOrAreRefused(t *testing.T) {
	many := func(from, to, padding int) (levels string) {
		for i := from; i < to; i++ {
			levels += fmt.Sprint(" ", i, strings.Repeat("p", padding))
		}
		return levels
	}
	for _, c := range []struct{ dictionaries, levels, refusal string }{
		{dictionaries: "low medium, low medium high", levels: "low medium high"},
		{dictionaries: "low high, low medium high, low high", levels: "low medium high"},
		{dictionaries: "high, low, medium high, low medium", levels: "low medium high"},
		{dictionaries: "low high, high low", refusal: "disagree"},
		{dictionaries: "a b, b c, c a", refusal: "disagree"},
		{dictionaries: "low high, low medium", refusal: "leave the order of some values open"},
		{dictionaries: many(0, 100, 0) + "," + many(99, 129, 0), refusal: "129 values, and their indexes allow 128"},
		{dictionaries: many(0, 100, 20_000), refusal: "out of memory"},
		{dictionaries: many(0, 10, 20_000) + "," + many(9, 40, 20_000), refusal: "out of memory"},
	} {
		ctx, mem := checked(t)
		var batches []arrow.RecordBatch
		for dictionary := range strings.SplitSeq(c.dictionaries, ",") {
			levels := strings.Fields(dictionary)
			batches = append(batches, dictionaryBatch(mem, orderedSchema, levels, int8(len(levels)-1), 0))
		}
		out, err := arrowsort.Sort(ctx, readerOf(t, orderedSchema, batches...), byKey, tungsort.Options{MemoryLimit: 1 << 20})
		if c.refusal != "" {
			require.ErrorContains(t, err, `column "key": an ordered dictionary cannot keep its order`)
			require.ErrorContains(t, err, c.refusal)
			continue
		}
		require.NoError(t, err)
		requireSameRows(t, plainSort(batches, byKey), describeAll(t, &watchedReader{out, func() {
			require.Equal(t, fmt.Sprintf("%q", strings.Fields(c.levels)), out.RecordBatch().Column(0).(*array.Dictionary).Dictionary().String())
		}}))
	}
}

var textSchema = arrow.NewSchema([]arrow.Field{
	{Name: "key", Type: arrow.PrimitiveTypes.Int32},
	{Name: "text", Type: &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}},
}, nil)

func textOf(number int32, width int) string { return fmt.Sprintf("%-*d", width, number) }

// textBatch returns rows whose dictionary has the texts of some numbers. A row's key is the
// number of its text.
func textBatch(g *generator, numbers []int32, width, rows int) arrow.RecordBatch {
	texts, keys, indexes := array.NewStringBuilder(g.mem), array.NewInt32Builder(g.mem), array.NewInt32Builder(g.mem)
	for _, n := range numbers {
		texts.Append(textOf(n, width))
	}
	for range rows {
		i := g.IntN(len(numbers))
		keys.Append(numbers[i])
		indexes.Append(int32(i))
	}
	column := array.NewDictionaryArray(textSchema.Field(1).Type, indexes.NewArray(), texts.NewArray())
	return array.NewRecordBatch(textSchema, []arrow.Array{keys.NewArray(), column}, -1)
}

// someOf returns n distinct numbers below a limit, in no order.
func someOf(g *generator, n, limit int) (numbers []int32) {
	for _, number := range g.Perm(limit)[:n] {
		numbers = append(numbers, int32(number))
	}
	return numbers
}

// sortTexts sorts batches from textBatch, and checks them. It returns the first batch's
// dictionary, and whether the output can be written as an IPC file, which allows only one.
func sortTexts(t *testing.T, batches []arrow.RecordBatch, width int, opts tungsort.Options) (first []string, shared bool) {
	ctx, _ := checked(t)
	in, err := array.NewRecordReader(textSchema, batches)
	require.NoError(t, err)
	out, err := arrowsort.Sort(ctx, in, byKey, opts)
	require.NoError(t, err)
	defer out.Release()
	file, err := ipc.NewFileWriter(io.Discard, ipc.WithSchema(textSchema))
	require.NoError(t, err)
	var got, want []int32
	for shared = true; out.Next(); {
		keys, column := out.RecordBatch().Column(0).(*array.Int32).Int32Values(), out.RecordBatch().Column(1).(*array.Dictionary)
		texts := column.Dictionary().(*array.String)
		for i, key := range keys {
			if text := texts.Value(column.GetValueIndex(i)); len(text) != width || !strings.HasPrefix(text, fmt.Sprint(key, " ")) {
				t.Fatalf("key %d has the text %.20q", key, text)
			}
		}
		for i := 0; got == nil && i < texts.Len(); i++ {
			first = append(first, strings.Clone(texts.Value(i)))
		}
		got, shared = append(got, keys...), shared && file.Write(out.RecordBatch()) == nil
	}
	require.NoError(t, errors.Join(out.Err(), file.Close()))
	for _, batch := range batches {
		want = append(want, batch.Column(0).(*array.Int32).Int32Values()...)
	}
	slices.Sort(want)
	require.Equal(t, want, got)
	return first, shared
}

func TestChangingDictionariesAreUnitedAsFarAsTheBudgetAllows(t *testing.T) {
	const texts, width = 1500, 1000
	g := newGenerator(3, memory.NewGoAllocator())
	var batches []arrow.RecordBatch
	for range 8 {
		batches = append(batches, textBatch(g, someOf(g, texts/3, texts), width, 3000))
	}
	batches = append(batches, batches[0], batches[1])
	var union []string
	for _, c := range []struct {
		mib, workers   int
		shared, spills bool
	}{{1, 1, false, true}, {4, 2, false, true}, {7, 1, true, false}, {16, 1, true, false}, {64, 8, true, false}} {
		space := testutil.NewSpace(t, nil)
		dictionary, shared := sortTexts(t, batches, width, tungsort.Options{Manager: testutil.Manager(t, int64(c.mib)<<20, nil), Scratch: space, Workers: c.workers})
		require.Equal(t, c.shared, shared, "%+v", c)
		require.Equal(t, c.spills, len(space.Files()) > 0, "%+v", c)
		if shared && union == nil {
			union = dictionary
			require.Len(t, slices.Compact(slices.Sorted(slices.Values(union))), len(union), "each value is there once")
		} else if shared {
			require.Equal(t, union, dictionary, "the order is the same with any workers")
		}
	}
}

func TestOneDictionaryMayTakeMostOfTheBudget(t *testing.T) {
	for _, c := range []struct{ texts, width int }{{6000, 1000}, {6, 1_000_000}} {
		g := newGenerator(4, memory.NewGoAllocator())
		numbers := someOf(g, c.texts, c.texts)
		batches := []arrow.RecordBatch{textBatch(g, numbers, c.width, 40_000), textBatch(g, numbers, c.width, 40_000)}
		dictionary, shared := sortTexts(t, batches, c.width, tungsort.Options{MemoryLimit: 8 << 20})
		require.True(t, shared)
		require.Len(t, dictionary, c.texts)
		for i, n := range numbers {
			require.True(t, textOf(n, c.width) == dictionary[i], "value %d", i)
		}
	}
}

func TestARowThatOverflowsItsTypeIsAnError(t *testing.T) {
	// Each row is a list of views of one list, so that it has far more elements than its array.
	views := func(t arrow.DataType, count, length int, elements arrow.ArrayData) arrow.ArrayData {
		offsets, lengths := make([]int32, count), slices.Repeat([]int32{int32(length)}, count)
		buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(offsets)), memory.NewBufferBytes(arrow.GetBytes(lengths))}
		return array.NewData(arrow.ListViewOf(t), count, buffers, []arrow.ArrayData{elements}, 0, 0)
	}
	end, _, err := array.FromJSON(memory.DefaultAllocator, arrow.PrimitiveTypes.Int16, strings.NewReader("[20000]"))
	require.NoError(t, err)
	for _, elements := range []arrow.Array{array.NewRunEndEncodedArray(end, end, 20_000, 0), array.NewNull(math.MaxInt32/2 + 1)} {
		inner := views(elements.DataType(), 2, elements.Len(), elements.Data())
		column := array.MakeFromData(views(inner.DataType(), 1, 2, inner))
		schema := arrow.NewSchema([]arrow.Field{{Name: "key", Type: end.DataType()}, {Name: "views", Type: column.DataType()}}, nil)
		ctx, _ := checked(t)
		out, err := arrowsort.Sort(ctx, readerOf(t, schema, array.NewRecordBatch(schema, []arrow.Array{end, column}, 1)), byKey, tungsort.Options{})
		require.NoError(t, err)
		require.False(t, out.Next())
		require.ErrorIs(t, out.Err(), tungsort.ErrRecordTooLarge)
		require.ErrorContains(t, out.Err(), `column "views"`)
		out.Release()
	}
}

func TestAnIndexBeyondItsDictionaryIsAnError(t *testing.T) {
	ctx, mem := checked(t)
	for _, workers := range []int{1, 2} {
		in := readerOf(t, dictionarySchema, dictionaryBatch(mem, dictionarySchema, []string{"only"}, 0, 1))
		_, err := arrowsort.Sort(ctx, in, byKey, tungsort.Options{Workers: workers})
		require.ErrorContains(t, err, "an index is beyond its dictionary")
	}
}

func TestRunsStayRunsAndFitTheirEnds(t *testing.T) {
	ctx, mem := checked(t)
	runs := arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int16, arrow.PrimitiveTypes.Int8)
	schema := arrow.NewSchema([]arrow.Field{{Name: "key", Type: arrow.PrimitiveTypes.Int8}, {Name: "runs", Type: arrow.ListOf(runs)}}, nil)
	b := array.NewRecordBuilder(mem, schema)
	defer b.Release()
	var batches []arrow.RecordBatch
	for range 8 { // A list of 10,000 sevens each, of which three fit an int16.
		b.Field(0).(*array.Int8Builder).Append(0)
		lists := b.Field(1).(*array.ListBuilder)
		lists.Append(true)
		lists.ValueBuilder().(*array.RunEndEncodedBuilder).Append(10_000)
		lists.ValueBuilder().(*array.RunEndEncodedBuilder).ValueBuilder().(*array.Int8Builder).Append(7)
		batches = append(batches, b.NewRecordBatch())
	}
	out, err := arrowsort.Sort(ctx, readerOf(t, schema, batches...), byKey, tungsort.Options{})
	require.NoError(t, err)
	defer out.Release()
	sevens := 0
	for out.Next() {
		require.NoError(t, array.ValidateRecordFull(out.RecordBatch()))
		elements := out.RecordBatch().Column(1).(*array.List).ListValues().(*array.RunEndEncoded)
		require.Equal(t, "[7]", elements.Values().String())
		sevens += elements.Len()
	}
	require.Equal(t, 80_000, sevens)
}
