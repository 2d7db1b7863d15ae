package partition

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func numbered(v uint64) []byte { return binary.BigEndian.AppendUint64(nil, v) }

func generate(n int, key func(i int) []byte) [][]byte {
	keys := make([][]byte, n)
	for i := range keys {
		keys[i] = key(i)
	}
	return keys
}

func unit([]byte) int { return 1 }

func sampleOf(o SampleOptions, keys [][]byte, weight func([]byte) int) *Sample {
	s := must(NewSample(o))
	for _, key := range keys {
		s.Add(key, weight(key))
	}
	return s
}

// loads returns the weight that each of 16 partitions gets, over the mean.
func loads(s *Sample, keys [][]byte, weight func([]byte) int) []float64 {
	p, loads, total := must(NewRange(16, s.Bounds(16))), make([]float64, 16), 0.0
	for _, key := range keys {
		loads[must(p.Partition(key))] += float64(weight(key))
		total += float64(weight(key))
	}
	for i := range loads {
		loads[i] *= 16 / total
	}
	return loads
}

func TestRangeCountsBounds(t *testing.T) {
	bounds := [][]byte{{}, []byte("a"), []byte("a\x00"), []byte("abcdefgh"), []byte("abcdefgh\x00"), []byte("abcdefghz"), {0xff}}
	p := must(NewRange(10, bounds))
	require.Equal(t, 10, p.Partitions())
	for i, b := range bounds {
		require.Equal(t, i+1, must(p.Partition(b)))
	}
	require.Equal(t, 3, must(p.Partition([]byte("a\x00\x00"))))
	require.Equal(t, 5, must(p.Partition([]byte("abcdefghi"))))
}

func TestRangesAreEven(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	shared := bytes.Repeat([]byte("x"), 200)
	for name, key := range map[string]func(int) []byte{
		"uniform":       func(int) []byte { return numbered(random.Uint64()) },
		"sorted":        func(i int) []byte { return numbered(uint64(i)) },
		"exponential":   func(int) []byte { return numbered(uint64(random.ExpFloat64() * 1e6)) },
		"duplicates":    func(int) []byte { return numbered(random.Uint64N(320)) },
		"shared prefix": func(int) []byte { return slices.Concat(shared, numbered(random.Uint64())) },
	} {
		keys := generate(60_000, key)
		require.Less(t, slices.Max(loads(sampleOf(SampleOptions{}, keys, unit), keys, unit)), 1.3, name)
	}
}

func TestWeightsAreBalanced(t *testing.T) {
	keys := generate(60_000, func(i int) []byte { return numbered(uint64(i)) })
	weight := func(key []byte) int {
		if binary.BigEndian.Uint64(key) < 1000 {
			return 100
		}
		return 1
	}
	require.Less(t, slices.Max(loads(sampleOf(SampleOptions{}, keys, weight), keys, weight)), 1.3)
}

func TestHotKeyGetsItsOwnPartition(t *testing.T) {
	for _, hot := range []uint64{0, 30_000, 60_000} {
		keys := generate(60_000, func(i int) []byte {
			if i%2 == 0 {
				return numbered(hot)
			}
			return numbered(uint64(i))
		})
		got := loads(sampleOf(SampleOptions{}, keys, unit), keys, unit)
		slices.Sort(got)
		require.InDelta(t, 8, got[15], 0.01)
		require.Less(t, got[14], 1.3*8/15)
	}
}

func TestFewKeys(t *testing.T) {
	s := must(NewSample(SampleOptions{}))
	s.Add([]byte("ignored"), 0)
	s.Add([]byte("ignored too"), -1)
	require.Empty(t, s.Bounds(16))
	for range 30_000 {
		s.Add(nil, 1)
	}
	require.Empty(t, s.Bounds(16))
	s.Add([]byte("b"), 1000)
	s.Merge(s)
	require.Equal(t, [][]byte{[]byte("b")}, s.Bounds(16))
	require.Empty(t, s.Bounds(1))
}

func TestUnequalInputsMergeInAnyOrder(t *testing.T) {
	keys := generate(100_000, func(i int) []byte { return append(numbered(uint64(i)), make([]byte, i%150)...) })
	var samples []*Sample
	for i, input := range [][][]byte{keys[:10], keys[10:3000], nil, keys[3000:20_000], keys[20_000:]} {
		samples = append(samples, sampleOf(SampleOptions{Seed: 7, Input: i}, input, unit))
	}
	forward, backward := must(NewSample(SampleOptions{})), must(NewSample(SampleOptions{}))
	for i := range samples {
		forward.Merge(samples[i])
		backward.Merge(samples[len(samples)-1-i])
	}
	require.Equal(t, forward.Bounds(16), backward.Bounds(16))
	require.Less(t, slices.Max(loads(forward, keys, unit)), 1.3)
}

func TestSampleMemoryIsFixed(t *testing.T) {
	require.EqualValues(t, sampledSize, reflect.TypeFor[sampled]().Size())
	s := must(NewSample(SampleOptions{MemoryLimit: leastSampleMemory}))
	key := make([]byte, 1<<20)
	require.Zero(t, testing.AllocsPerRun(1, func() {
		for i := range 20_000 {
			binary.BigEndian.PutUint64(key, uint64(i))
			s.Add(key, 1)
		}
	}))
	require.LessOrEqual(t, cap(s.keys)+cap(s.entries)*sampledSize, leastSampleMemory)
	require.Len(t, s.Bounds(8), 7)
}
