package batch_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/extsorter/internal/batch"
	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/extsorter/internal/run"
	"github.com/tungsort/tungsort/internal/keys"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/internal/testutil"
	"github.com/tungsort/tungsort/memory"
)

// layouts are the three ways in which a batch keeps records: as entries, side by side, and in its pairs.
var layouts = []record.Layout{{}, {KeyLen: 10, Size: 30}, {KeyLen: 8, Size: 12}}

func newRules(t *testing.T, budget int64) *batch.Rules {
	mem, err := testutil.Manager(t, budget, nil).NewTask("test").NewConsumer(t.Context(), memory.ConsumerOptions{})
	require.NoError(t, err)
	t.Cleanup(func() {
		require.Zero(t, mem.Usage().Held)
		require.NoError(t, mem.Close())
	})
	return &batch.Rules{Mem: mem, Comparer: &record.Order{ByKey: true}, MaxSize: record.MaxSize}
}

func specOf(layout record.Layout, bytes int64, hashed bool) batch.Spec {
	return batch.Spec{Bytes: bytes, Records: 1 << 20, Layout: layout, Typical: max(layout.Size, 12), Next: 64, Hashed: hashed}
}

// randomRecords have 300 keys, and their numbers as values.
func randomRecords(layout record.Layout, count int) (records []record.Record, block record.Block) {
	r := rand.New(rand.NewPCG(1, 2))
	block = record.Block{Layout: layout, Count: count}
	for i := range count {
		key, value := fmt.Appendf(nil, "%0*d", layout.KeyLen, r.IntN(300)), fmt.Appendf(nil, "%0*x", layout.Size-layout.KeyLen, i)
		records = append(records, record.Record{Prefix: keys.Prefix(key), Key: key, Value: value})
		if !layout.Fixed() {
			header := make([]byte, record.Header)
			record.PutHeader(header, keys.Prefix(key), len(key), len(value), false)
			block.Data = append(block.Data, header...)
		}
		block.Data = append(append(block.Data, key...), value...)
	}
	return records, block
}

func sortStably(records []record.Record) {
	slices.SortStableFunc(records, func(a, b record.Record) int { return bytes.Compare(a.Key, b.Key) })
}

// requireSorted sorts and frees a batch, whose run must have the wanted records. It returns the
// Limit-th key.
func requireSorted(t *testing.T, rules *batch.Rules, b batch.Batch, want []record.Record) (nthKey string) {
	defer b.Free()
	shape, nth, err := b.Sort(t.Context().Err)
	require.NoError(t, err)
	if nth != nil {
		nthKey = string(nth.Key)
	}
	w := run.NewWriter(&run.Format{Order: rules.Comparer, Mem: rules.Mem, Stop: t.Context().Err}, shape, 64<<10)
	defer w.Close()
	require.NoError(t, b.WriteTo(w))
	runs, err := w.Finish()
	require.NoError(t, err)
	require.Len(t, runs, 1)
	sorted := runs[0]
	defer func() { require.NoError(t, sorted.Free()) }()
	for c := run.NewCursor(new(run.Access), []*run.Run{sorted}, run.Place{Position: sorted.Start}); !c.Ended(); {
		loaded, err := c.Load(nil)
		require.NoError(t, err)
		for i := range loaded.Count {
			got := loaded.At(i)
			require.Equal(t, fmt.Sprintf("%s=%s", want[0].Key, want[0].Value), fmt.Sprintf("%s=%s", got.Key, got.Value))
			want = want[1:]
		}
	}
	require.Empty(t, want)
	return nthKey
}

func TestALargerBatchTakesOverAndSortsStably(t *testing.T) {
	for _, from := range layouts {
		for _, to := range []record.Layout{from, {}} {
			rules := newRules(t, 8<<20)
			records, block := randomRecords(from, 20_000)
			small, err := rules.New(specOf(from, plan.LeastBatch(0), false))
			require.NoError(t, err)
			rest, _ := small.Add(block)
			require.Positive(t, rest.Count)
			require.Equal(t, block.Count-rest.Count, small.Contents().Records)

			spec := specOf(to, 3<<20, false)
			spec.Old = small
			large, err := rules.New(spec)
			require.NoError(t, err)
			small.Free()
			rest, _ = large.Add(rest)
			require.Zero(t, rest.Count)
			require.Equal(t, rules.Mem.Usage().Held, large.Contents().Held)
			sortStably(records)
			requireSorted(t, rules, large, records)
		}
	}
}

func TestUniqueAndLimitDropRecords(t *testing.T) {
	for _, layout := range layouts {
		for _, hashed := range []bool{false, true} {
			rules := newRules(t, 8<<20)
			rules.Unique, rules.Limit = true, 100
			records, block := randomRecords(layout, 3000)
			b, err := rules.New(specOf(layout, 1<<20, hashed))
			require.NoError(t, err)
			b.Add(block)
			sortStably(records)
			records = slices.CompactFunc(records, func(a, b record.Record) bool { return bytes.Equal(a.Key, b.Key) })
			require.Equal(t, string(records[99].Key), requireSorted(t, rules, b, records[:100]))
		}
	}
}

func TestAHashTableFoldsOnArrival(t *testing.T) {
	for _, layout := range layouts {
		rules := newRules(t, 8<<20)
		rules.Combine = func(_, _, value []byte) []byte { return value }
		records, block := randomRecords(layout, 3000)
		b, err := rules.New(specOf(layout, 1<<20, true))
		require.NoError(t, err)
		b.Add(block)
		slices.Reverse(records)
		sortStably(records)
		records = slices.CompactFunc(records, func(a, b record.Record) bool { return bytes.Equal(a.Key, b.Key) })
		contents := b.Contents()
		require.Equal(t, [2]int{len(records), block.Count - len(records)}, [2]int{contents.Records, contents.Folded})
		requireSorted(t, rules, b, records)
	}
}

func TestALargerBatchFoldsOnAndLeavesTheGapsBehind(t *testing.T) {
	for _, results := range [][2]string{{"same", "same"}, {"s", "s"}, {"longer", "longest"}} {
		rules, result := newRules(t, 8<<20), results[0]
		rules.Combine = func(_, _, _ []byte) []byte { return []byte(result) }
		var want []record.Record
		var block record.Block
		for i := range 300 {
			r := record.Record{Key: fmt.Appendf(nil, "%03d", i), Value: []byte("four")}
			r.Prefix = keys.Prefix(r.Key)
			entry := make([]byte, record.Header+r.Size())
			block.Data, block.Count = append(block.Data, entry[:r.Put(entry)]...), block.Count+1
			want = append(want, record.Record{Key: r.Key, Value: []byte(results[1])})
		}
		spec := specOf(record.Layout{}, 1<<20, true)
		small, err := rules.New(spec)
		require.NoError(t, err)
		small.Add(block)
		small.Add(block)

		spec.Bytes, spec.Old = 3<<20, small
		large, err := rules.New(spec)
		require.NoError(t, err)
		small.Free()
		require.EqualValues(t, 300*(record.Header+3+len(result)), large.Contents().Bytes)
		result = results[1]
		large.Add(block)
		requireSorted(t, rules, large, want)
	}
}

// The planner grants a batch its bytes, and promises that the least takes any one record.
func TestABatchKeepsToItsBytesAndHoldsItsNextRecord(t *testing.T) {
	rules := newRules(t, 16<<20)
	for _, size := range []int{0, 100, 16_380, 70_000, 1 << 20} {
		for _, extra := range []int64{0, 1, 5000, 3 << 20} {
			for _, hashed := range []bool{false, true} {
				spec := specOf(record.Layout{}, plan.LeastBatch(record.Header+size)+extra, hashed)
				spec.Next = record.Header + size
				b, err := rules.New(spec)
				require.NoError(t, err)
				require.LessOrEqual(t, rules.Mem.Usage().Held, spec.Bytes, "%+v", spec)
				require.True(t, b.AddRecord(&record.Record{Value: make([]byte, size)}), "%+v", spec)
				b.Free()
			}
		}
	}
}

func TestABatchTakesAllItsMemoryOrNone(t *testing.T) {
	for _, budget := range []int64{256 << 10, 512 << 10, 768 << 10} {
		rules := newRules(t, budget)
		b, err := rules.New(specOf(record.Layout{}, 1<<20, true))
		require.NoError(t, err)
		require.Nil(t, b)
		require.Zero(t, rules.Mem.Usage().Held)
	}
}
