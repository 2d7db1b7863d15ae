package arrowsort_test

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/compute/exec"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tungsort/tungsort/arrowsort"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// checked returns an allocator that must be empty when the test ends, and a context
// that makes a sort use it too.
func checked(t *testing.T) (context.Context, *memory.CheckedAllocator) {
	mem := memory.NewCheckedAllocator(memory.NewGoAllocator())
	t.Cleanup(func() { mem.AssertSize(t, 0) })
	return exec.WithAllocator(t.Context(), mem), mem
}

// readerOf takes over some batches, and releases them when the test ends.
func readerOf(t testing.TB, schema *arrow.Schema, batches ...arrow.RecordBatch) array.RecordReader {
	in, err := array.NewRecordReader(schema, batches)
	require.NoError(t, err)
	t.Cleanup(in.Release)
	for _, b := range batches {
		t.Cleanup(b.Release)
	}
	return in
}

// leaf returns a value of a type without children by Arrow's own accessors, or nil.
func leaf(a arrow.Array, i int) any {
	if a.IsNull(i) || a.DataType().ID() == arrow.NULL {
		return nil
	}
	switch a := a.(type) {
	case interface{ Value(int) string }:
		return a.Value(i)
	case interface{ Value(int) []byte }:
		return string(a.Value(i))
	case *array.Float16:
		return a.Value(i).Float32()
	case *array.Decimal128:
		return a.Value(i).BigInt()
	case *array.Decimal256:
		words := a.Value(i).Array()
		v := big.NewInt(int64(words[3]))
		for w := 2; w >= 0; w-- {
			v.Lsh(v, 64).Add(v, new(big.Int).SetUint64(words[w]))
		}
		return v
	}
	switch v := reflect.ValueOf(a).MethodByName("Value").Call([]reflect.Value{reflect.ValueOf(i)})[0]; {
	case v.CanInt():
		return big.NewInt(v.Int())
	case v.CanUint():
		return new(big.Int).SetUint64(v.Uint())
	default:
		return v.Interface()
	}
}

// keyValue returns a leaf, or the parts of a struct or a list as a slice. It first follows
// a path of struct fields.
func keyValue(a arrow.Array, i int, path ...string) any {
	if a.IsNull(i) {
		return nil
	}
	parts := []any{}
	switch a := a.(type) {
	case array.ExtensionArray:
		return keyValue(a.Storage(), i, path...)
	case *array.Dictionary:
		return keyValue(a.Dictionary(), a.GetValueIndex(i), path...)
	case *array.RunEndEncoded:
		return keyValue(a.Values(), a.GetPhysicalIndex(i), path...)
	case *array.Struct:
		if len(path) > 0 {
			f, _ := a.DataType().(*arrow.StructType).FieldIdx(path[0])
			return keyValue(a.Field(f), i, path[1:]...)
		}
		for f := range a.NumField() {
			parts = append(parts, keyValue(a.Field(f), i))
		}
	case array.ListLike:
		for from, to := a.ValueOffsets(i); from < to; from++ {
			parts = append(parts, keyValue(a.ListValues(), int(from)))
		}
	default:
		return leaf(a, i)
	}
	return parts
}

// describe returns text that differs for any two values that do, to the last bit.
func describe(a arrow.Array, i int) string {
	if a.IsNull(i) {
		return "<nil>"
	}
	var parts []string
	switch a := a.(type) {
	case array.ExtensionArray:
		return describe(a.Storage(), i)
	case *array.Dictionary:
		return describe(a.Dictionary(), a.GetValueIndex(i))
	case *array.RunEndEncoded:
		return describe(a.Values(), a.GetPhysicalIndex(i))
	case *array.SparseUnion:
		return fmt.Sprint(a.TypeCode(i), ":", describe(a.Field(a.ChildID(i)), i))
	case *array.DenseUnion:
		return fmt.Sprint(a.TypeCode(i), ":", describe(a.Field(a.ChildID(i)), int(a.ValueOffset(i))))
	case *array.Struct:
		for f := range a.NumField() {
			parts = append(parts, describe(a.Field(f), i))
		}
	case array.ListLike:
		for from, to := a.ValueOffsets(i); from < to; from++ {
			parts = append(parts, describe(a.ListValues(), int(from)))
		}
	case *array.Float16:
		return fmt.Sprint(a.Value(i).Uint16())
	case *array.Float32:
		return fmt.Sprint(math.Float32bits(a.Value(i)))
	case *array.Float64:
		return fmt.Sprint(math.Float64bits(a.Value(i)))
	default:
		if text, ok := leaf(a, i).(string); ok {
			return fmt.Sprint(len(text), "'", text)
		}
		return fmt.Sprint(leaf(a, i))
	}
	return "[" + strings.Join(parts, ",") + "]"
}

func describeRow(batch arrow.RecordBatch, i int) string {
	var parts []string
	for _, column := range batch.Columns() {
		parts = append(parts, describe(column, i))
	}
	return strings.Join(parts, " | ")
}

func compareValues(a, b any) int {
	if a == nil || b == nil { // inside a struct or a list, where a null is the greatest value
		return compareValues(a == nil, b == nil)
	}
	switch a := a.(type) {
	case []any:
		return slices.CompareFunc(a, b.([]any), compareValues)
	case bool:
		return strings.Compare(fmt.Sprint(a), fmt.Sprint(b))
	case string:
		return strings.Compare(a, b.(string))
	case float32:
		return compareValues(float64(a), float64(b.(float32)))
	case float64:
		return cmp.Compare(-b.(float64), -a) // cmp.Compare has NaN first.
	}
	return a.(*big.Int).Cmp(b.(*big.Int))
}

// plainSort describes the rows in the order that a plain stable sort gives.
func plainSort(batches []arrow.RecordBatch, keys []arrowsort.Key) (sorted []string) {
	type row struct {
		keys []any
		text string
	}
	var rows []row
	for _, batch := range batches {
		for i := range int(batch.NumRows()) {
			r := row{text: describeRow(batch, i)}
			for _, key := range keys {
				path := strings.Split(key.Column, ".")
				r.keys = append(r.keys, keyValue(batch.Column(batch.Schema().FieldIndices(path[0])[0]), i, path[1:]...))
			}
			rows = append(rows, r)
		}
	}
	sign := map[bool]int{false: 1, true: -1}
	slices.SortStableFunc(rows, func(x, y row) (order int) {
		for k := 0; k < len(keys) && order == 0; k++ {
			switch a, b := x.keys[k], y.keys[k]; {
			case a == nil && b == nil:
			case a == nil:
				order = -sign[keys[k].NullsLast]
			case b == nil:
				order = sign[keys[k].NullsLast]
			default:
				order = compareValues(a, b) * sign[keys[k].Descending]
			}
		}
		return order
	})
	for _, r := range rows {
		sorted = append(sorted, r.text)
	}
	return sorted
}

// describeAll reads a reader to its end, checks its batches, and releases it.
func describeAll(t testing.TB, out array.RecordReader) (rows []string) {
	defer out.Release()
	for out.Next() {
		batch := out.RecordBatch()
		require.Positive(t, batch.NumRows())
		require.NoError(t, array.ValidateRecord(batch))
		for _, column := range batch.Columns() {
			requireUnsetPadding(t, column.Data())
		}
		for i := range int(batch.NumRows()) {
			rows = append(rows, describeRow(batch, i))
		}
	}
	require.NoError(t, out.Err())
	return rows
}

// requireUnsetPadding checks the bits after the last value in the bitmaps of an array and
// its children, up to Arrow's alignment.
func requireUnsetPadding(t testing.TB, data arrow.ArrayData) {
	bitmaps := data.Buffers()[:1]
	if data.DataType().ID() == arrow.BOOL {
		bitmaps = data.Buffers()
	}
	for _, bitmap := range bitmaps {
		if bitmap != nil {
			padded := bitmap.Bytes()[:(bitmap.Len()+63)/64*64]
			require.Zero(t, bitutil.CountSetBits(padded, data.Len(), 8*len(padded)-data.Len()), "padding of %s", data.DataType())
		}
	}
	for _, child := range data.Children() {
		requireUnsetPadding(t, child)
	}
}

func requireSameRows(t testing.TB, want, got []string) {
	t.Helper()
	for i := range min(len(want), len(got)) {
		if want[i] != got[i] {
			require.Equal(t, want[i], got[i], "row %d", i)
		}
	}
	require.Equal(t, len(want), len(got), "rows")
}
