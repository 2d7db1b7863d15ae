package arrowsort_test

import (
	"slices"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/arrowsort"
	"github.com/tungsort/tungsort/internal/testutil"
)

func TestWritersInAndRangesOut(t *testing.T) {
	for _, limit := range []int64{4 << 20, 64 << 20} {
		ctx, mem := checked(t)
		batches := paddedBatches(mem, 3, 3000, 600)
		s, err := arrowsort.New(ctx, paddedSchema, byKey, tungsort.Options{Manager: testutil.Manager(t, limit, nil), Scratch: testutil.NewSpace(t, nil)})
		require.NoError(t, err)
		want := plainSort(batches, byKey)
		var running sync.WaitGroup
		for _, batch := range batches {
			w, err := s.NewWriter()
			require.NoError(t, err)
			running.Go(func() {
				defer batch.Release()
				assert.NoError(t, w.Add(batch))
				assert.NoError(t, w.Close())
			})
		}
		running.Wait()
		result, err := s.Finish()
		require.NoError(t, err)
		require.Equal(t, limit == 4<<20, result.Stats().BytesSpilled > 0)

		ranges, err := result.Split(100)
		require.NoError(t, err)
		require.Greater(t, len(ranges), 1)
		readers := make([]array.RecordReader, len(ranges))
		for i, part := range ranges { // All fit at once.
			readers[i], err = result.Read(part)
			require.NoError(t, err)
		}
		parts := make([][]string, len(ranges))
		for i, reader := range readers {
			running.Go(func() { parts[i] = describeAll(t, reader) })
		}
		running.Wait()
		requireSameRows(t, want, slices.Concat(parts...))

		whole, err := result.Read(arrowsort.Range{})
		require.NoError(t, err)
		requireSameRows(t, want, describeAll(t, whole))
		require.NoError(t, result.Close())
	}
}

func TestCallsOutOfTurn(t *testing.T) {
	ctx, mem := checked(t)
	good, other := padded(mem, 0, 5, 0), dictionaryBatch(mem, dictionarySchema, []string{"a"}, 0)
	defer good.Release()
	defer other.Release()
	s, err := arrowsort.New(ctx, paddedSchema, byKey, tungsort.Options{Manager: testutil.Manager(t, 8<<20, nil)})
	require.NoError(t, err)
	w, err := s.NewWriter()
	require.NoError(t, err)
	require.ErrorContains(t, w.Add(other), "a batch has 1 columns, and the schema has 3")
	_, err = s.Finish()
	require.Error(t, err, "a writer is open")

	require.NoError(t, w.Add(good), "neither error sticks")
	require.NoError(t, w.Close())
	require.NoError(t, w.Close())
	require.ErrorIs(t, w.Add(good), tungsort.ErrClosed)
	result, err := s.Finish()
	require.NoError(t, err)
	reader, err := result.Read(arrowsort.Range{})
	require.NoError(t, err)
	defer reader.Release()
	require.True(t, reader.Next())

	require.NoError(t, result.Close())
	require.NoError(t, s.Close())
	require.Equal(t, "0 | 0 | 0'", describeRow(reader.RecordBatch(), 0))
	require.False(t, reader.Next())
	require.ErrorIs(t, reader.Err(), tungsort.ErrClosed)
}

func TestARefusedRowFailsTheSort(t *testing.T) {
	ctx, mem := checked(t)
	large := padded(mem, 0, 1, 1<<20)
	defer large.Release()
	s, err := arrowsort.New(ctx, paddedSchema, byKey, tungsort.Options{MemoryLimit: 2 << 20})
	require.NoError(t, err)
	w, err := s.NewWriter()
	require.NoError(t, err)
	require.ErrorIs(t, w.Add(large), tungsort.ErrRecordTooLarge)
	require.NoError(t, w.Close())
	_, err = s.Finish()
	require.ErrorIs(t, err, tungsort.ErrRecordTooLarge)
	require.NoError(t, s.Close())
}
