package radix_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/radix"
)

var orders = []radix.Order{{}, {Signed: true}, {Descending: true}, {Signed: true, Descending: true}}

var shapes = map[string]func(r *rand.Rand, i int) uint64{
	"uniform":  func(r *rand.Rand, _ int) uint64 { return r.Uint64() },
	"sorted":   func(_ *rand.Rand, i int) uint64 { return uint64(i / 3) },
	"reversed": func(_ *rand.Rand, i int) uint64 { return -uint64(i / 3) },
	"few":      func(r *rand.Rand, _ int) uint64 { return r.Uint64N(16) * 0x9e3779b97f4a7c15 },
	"skewed":   func(r *rand.Rand, _ int) uint64 { return r.Uint64() >> r.UintN(64) },
	"text":     func(r *rand.Rand, _ int) uint64 { return r.Uint64()&0x0f0f0f0f0f0f0f0f | 0x6060606060606060 },
	"one bit":  func(r *rand.Rand, _ int) uint64 { return 1 << r.UintN(64) },
	"equal":    func(*rand.Rand, int) uint64 { return 1<<64 - 1 },
}

func compare(o radix.Order, a, b uint64) int {
	if o.Descending {
		a, b = b, a
	}
	if o.Signed {
		return cmp.Compare(int64(a), int64(b))
	}
	return cmp.Compare(a, b)
}

func TestSortsMatchAStableSort(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for name, shape := range shapes {
		for _, n := range []int{0, 1, 2, 20, 21, 255, 256, 3000, 1 << 14, 1<<14 + 1, 40_000} {
			for _, o := range orders {
				pairs, words := make([]radix.Pair, n), make([]uint64, n)
				for i := range n {
					key := shape(r, i)
					pairs[i] = radix.Pair{Prefix: key, Pointer: uint64(i)}
					words[i] = key<<40 | uint64(n-i)
				}
				wantPairs, wantWords := slices.Clone(pairs), slices.Clone(words)
				slices.SortFunc(wantPairs, func(a, b radix.Pair) int {
					return cmp.Or(compare(o, a.Prefix, b.Prefix), cmp.Compare(a.Pointer, b.Pointer))
				})
				slices.SortFunc(wantWords, func(a, b uint64) int {
					return cmp.Or(compare(o, a>>40<<40, b>>40<<40), cmp.Compare(b, a))
				})
				radix.SortPairs(pairs, make([]radix.Pair, n+1), o)
				radix.SortPacked(words, make([]uint64, n+1), o)
				require.True(t, slices.Equal(wantPairs, pairs), "%d %s pairs, %+v", n, name, o)
				require.True(t, slices.Equal(wantWords, words), "%d %s words, %+v", n, name, o)
			}
		}
	}
}

func TestShortScratchPanics(t *testing.T) {
	require.PanicsWithValue(t, "radix: scratch of 1 elements for 2", func() {
		radix.SortPairs(make([]radix.Pair, 2), make([]radix.Pair, 1, 2), radix.Order{})
	})
}

func TestSortsDoNotAllocate(t *testing.T) {
	pairs, words := make([]radix.Pair, 100_000), make([]uint64, 100_000)
	r := rand.New(rand.NewPCG(1, 2))
	require.Zero(t, testing.AllocsPerRun(2, func() {
		for i := range 50_000 {
			pairs[i].Prefix, words[i] = r.Uint64(), r.Uint64()
		}
		radix.SortPairs(pairs[:50_000], pairs[50_000:], radix.Order{Signed: true})
		radix.SortPacked(words[:50_000], words[50_000:], radix.Order{})
	}))
}

func BenchmarkSortPairs(b *testing.B) {
	for _, name := range []string{"uniform", "text", "skewed", "few"} {
		for _, n := range []int{100, 5000, 60_000, 500_000, 10_000_000} {
			b.Run(fmt.Sprintf("%s/%d", name, n), func(b *testing.B) {
				r := rand.New(rand.NewPCG(1, 2))
				all := make([]radix.Pair, max(n, 500_000))
				scratch, shape := make([]radix.Pair, n), shapes[name]
				clear(scratch) // so that its page faults are not timed
				for b.Loop() {
					b.StopTimer()
					for i := range all {
						all[i].Prefix = shape(r, i)
					}
					b.StartTimer()
					for pairs := range slices.Chunk(all, n) {
						radix.SortPairs(pairs, scratch, radix.Order{})
					}
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(all)), "ns/pair")
			})
		}
	}
}

func BenchmarkSortPacked(b *testing.B) {
	const n = 10_000_000
	m, err := memory.NewManager(memory.Options{Limit: 1 << 30})
	require.NoError(b, err)
	c, err := m.NewTask("bench").NewConsumer(b.Context(), memory.ConsumerOptions{})
	require.NoError(b, err)
	p, err := c.AllocatePage(b.Context(), 16*n)
	require.NoError(b, err)
	words, scratch := p.Longs()[:n], p.Longs()[n:]
	r := rand.New(rand.NewPCG(1, 2))
	for b.Loop() {
		b.StopTimer()
		for i := range words {
			words[i] = r.Uint64N(2000) << 40
		}
		b.StartTimer()
		radix.SortPacked(words, scratch, radix.Order{})
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/word")
	require.NoError(b, c.Close())
	require.NoError(b, m.Close())
}
