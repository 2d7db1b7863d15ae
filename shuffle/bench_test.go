package shuffle_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/shuffle"
)

// plainTask is on a budget whose pages are not poisoned.
func plainTask(t testing.TB, limit int64) *memory.Task {
	budget, err := memory.NewManager(memory.Options{Limit: limit})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, budget.Close()) })
	return budget.NewTask("plain")
}

// BenchmarkIndexCache reads one small block from each of 100 maps, as a reduce
// task of a wide shuffle does.
func BenchmarkIndexCache(b *testing.B) {
	const maps, partitions = 100, 200
	for _, cached := range []bool{false, true} {
		b.Run(fmt.Sprint("cached=", cached), func(b *testing.B) {
			r := newRig(b, 16*mib)
			if r.task = plainTask(b, 16*mib); cached {
				r.manager = r.newManager(shuffle.Options{CacheTask: r.task})
			}
			s := r.register(shuffle.Spec{Maps: maps, Partitions: partitions})
			for i := range maps {
				r.write(s, shuffle.WriterOptions{Map: i}, randomRows(uint64(i), 10*partitions, partitions, 100), 0)
			}
			for p := 0; b.Loop(); p = (p + 1) % partitions {
				reader, err := s.NewReader(b.Context(), r.task, shuffle.ReaderOptions{Partitions: shuffle.Range{Start: p, End: p + 1}})
				require.NoError(b, err)
				for reader.Next() {
					continue
				}
				require.NoError(b, reader.Err())
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*maps), "ns/block")
		})
	}
}

// BenchmarkWriter runs a map task of 100 MB at 32 MiB by each strategy.
func BenchmarkWriter(b *testing.B) {
	const count, partitions = 1_000_000, 200
	for _, strategy := range strategies {
		b.Run(strategy.String(), func(b *testing.B) {
			r, row := newRig(b, mib), make([]byte, 96)
			r.task = plainTask(b, 32*mib)
			for b.Loop() {
				s := r.register(shuffle.Spec{Maps: 1, Partitions: partitions, Strategy: strategy})
				w := r.writer(s, shuffle.WriterOptions{})
				for i := range uint64(count) {
					_ = w.WriteRow(int(i*0x9e3779b97f4a7c15>>32%partitions), row) // Commit reports it
				}
				_, err := w.Commit()
				require.NoError(b, err)
				require.NoError(b, s.Remove())
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/record")
		})
	}
}
