package rows

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort"
)

func TestRowsAreBundledWhileTheirKeysRepeat(t *testing.T) {
	const rows = 10_000
	schema := arrow.NewSchema([]arrow.Field{{Name: "key", Type: arrow.PrimitiveTypes.Int64}, {Name: "text", Type: arrow.BinaryTypes.String}}, nil)
	layout, err := NewLayout(schema, []Key{{Name: "key"}}, Bundles, Memory{})
	require.NoError(t, err)
	sorter, err := tungsort.New(t.Context(), tungsort.Options{})
	require.NoError(t, err)
	defer func() { require.NoError(t, sorter.Close()) }()
	writer, err := sorter.NewWriter()
	require.NoError(t, err)
	defer func() { require.NoError(t, writer.Close()) }()
	slots, _ := layout.BundleMemory(1 << 20)
	encoder := layout.NewEncoder(Sink{Writer: writer, Slots: make([]byte, slots)}, 0)

	// recordsOf encodes a batch with so many distinct keys.
	recordsOf := func(keys int) int64 {
		b := array.NewRecordBuilder(memory.DefaultAllocator, schema)
		defer b.Release()
		for i := range rows {
			b.Field(0).(*array.Int64Builder).Append(int64(i % keys))
			b.Field(1).(*array.StringBuilder).Append("some text")
		}
		batch, before := b.NewRecordBatch(), sorter.Stats().Records
		defer batch.Release()
		require.NoError(t, encoder.Encode(batch, 0, rows, nil))
		return sorter.Stats().Records - before
	}
	require.EqualValues(t, 500, recordsOf(500))
	require.EqualValues(t, rows, recordsOf(rows))
	require.EqualValues(t, rows, recordsOf(500), "it rests after keys that do not repeat")
	recordsOf(500)
	recordsOf(500)
	require.EqualValues(t, 500, recordsOf(500), "and then tries again")

	slots, _ = layout.BundleMemory(8 << 20)
	encoder = layout.NewEncoder(Sink{Writer: writer, Slots: make([]byte, slots)}, 0)
	require.EqualValues(t, rows, recordsOf(3500), "keys that repeat a little give no bundles at all")
}
