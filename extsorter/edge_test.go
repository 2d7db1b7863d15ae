package extsorter_test

import (
	"bytes"
	"encoding/binary"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/extsorter"
	"github.com/tungsort/tungsort/insorter"
	"github.com/tungsort/tungsort/internal/golden"
	"github.com/tungsort/tungsort/internal/testutil"
	"github.com/tungsort/tungsort/memory"
)

func number(i int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(i)) }

// check sorts the records at the least budget plus extra, and compares the output
// with the reference.
func check(t *testing.T, extra int64, opts extsorter.Options, recs []rec) extsorter.Stats {
	t.Helper()
	s := newSorter(t, opts.LeastMemory()+extra, opts)
	insertAll(t, s, recs)
	it, err := s.Sorted()
	require.NoError(t, err)
	requireNext(t, it, opts.Order.By, expected(opts, recs))
	requireEnd(t, it)
	return s.Stats()
}

// drawn returns n numbered records whose keys are drawn from some.
func drawn(n int, some ...[]byte) []rec {
	r := rand.New(rand.NewPCG(1, 1))
	recs := make([]rec, n)
	for i := range recs {
		recs[i] = rec{key: pick(r, some...), value: number(i)}
	}
	return recs
}

func numbers(n int) (keys [][]byte) {
	for i := range n {
		keys = append(keys, number(i*7919))
	}
	return keys
}

func TestThePrefixIsNotTheWholeKey(t *testing.T) {
	for _, shared := range append(rand.New(rand.NewPCG(1, 1)).Perm(25), 4096, 49_127, 49_134, 49_140, 60_000) {
		var keys [][]byte
		for _, tail := range []string{"", "\x00", "\x00\x00", "a", "a\x00", "\xff", "\xff\xff\xff\xff\xff\xff\xff\xff\xff"} {
			keys = append(keys, []byte(strings.Repeat("\xff", shared)+tail))
		}
		for _, descending := range []bool{false, true} {
			check(t, 1<<20, extsorter.Options{Order: insorter.Order{Descending: descending}, SpillAfter: 9}, drawn(60, keys...))
		}
		// Keys of one length take a short cut, if the prefix holds them whole.
		head := strings.Repeat("\xff", shared)
		check(t, 1<<20, extsorter.Options{}, drawn(20, []byte(head+"a"), []byte(head+"b")))
	}
}

func TestKeysThatArePrefixesOfEachOther(t *testing.T) {
	var keys [][]byte
	long := bytes.Repeat([]byte{'a'}, 3000)
	for n := range long {
		keys = append(keys, long[:n])
	}
	check(t, 2<<20, extsorter.Options{}, drawn(4000, keys...))
}

func TestNullsAreNotTheLeastOrGreatestPrefix(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	recs := drawn(200, nil)
	for i := range recs {
		if recs[i].null = r.IntN(4) == 0; !recs[i].null {
			recs[i].prefix = pick[uint64](r, 0, 1<<63-1, 1<<63, math.MaxUint64)
		}
	}
	for i := range 8 {
		order := insorter.Order{By: insorter.ByPrefix, Signed: i&1 == 0, Descending: i&2 == 0, Nulls: insorter.NullsFirst + insorter.Nulls(i/4)}
		require.LessOrEqual(t, 28, check(t, 0, extsorter.Options{Order: order, SpillAfter: 7}, recs).Runs)
	}
}

func TestSparksExternalSort(t *testing.T) {
	read := func(name string) (recs []rec) {
		for _, row := range golden.Table(t, name) {
			recs = append(recs, rec{prefix: golden.Word(t, row["prefix"]), value: []byte(row["payload"])})
		}
		return recs
	}
	opts := extsorter.Options{Order: insorter.Order{By: insorter.ByPrefix, Signed: true}, SpillAfter: 40}
	input, output := read("spill/sorter-input.tsv"), read("spill/sorter-output.tsv")
	require.Equal(t, 3, check(t, 0, opts, input).Runs)
	// Spark leaves ties in no particular order.
	require.True(t, slices.EqualFunc(expected(opts, input), output, func(a, b rec) bool { return a.prefix == b.prefix }))
}

func TestTiesKeepTheirOrderAtFanInTwo(t *testing.T) {
	recs := drawn(120, numbers(3)...)
	for i := range recs {
		recs[i].value = append(recs[i].value, make([]byte, 64<<10-16)...)
	}
	require.GreaterOrEqual(t, check(t, 0, extsorter.Options{}, recs).MergePasses, 3)
}

func TestTiesKeepTheirOrderInAWideMerge(t *testing.T) {
	for _, order := range []insorter.Order{{}, {By: insorter.ByPrefix}, {By: insorter.ByComparator, Compare: bytes.Compare}} {
		require.Equal(t, 20, check(t, 1<<20, extsorter.Options{Order: order, SpillAfter: 10}, drawn(200, numbers(3)...)).Runs)
	}
}

func TestThousandsOfRunsShareOneFile(t *testing.T) {
	space := testutil.NewSpace(t, nil)
	stats := check(t, 0, extsorter.Options{SpillAfter: 3, Scratch: space}, drawn(6000, numbers(1000)...))
	require.GreaterOrEqual(t, stats.Runs, 2000)
	require.Len(t, space.Files(), 1)
	require.Positive(t, space.Files()[0].Discarded, "merged runs are given back")
}

func TestPassesGrowWithTheLogarithmOfTheRuns(t *testing.T) {
	if testing.Short() {
		t.Skip("writes 20,000 runs")
	}
	stats := check(t, 4<<20, extsorter.Options{SpillAfter: 1}, drawn(20_000, numbers(1000)...))
	require.Equal(t, 20_000, stats.Runs)
	require.LessOrEqual(t, stats.MergePasses, 3)
}

func TestSegmentsOfOneRecord(t *testing.T) {
	opts, recs := extsorter.Options{SegmentSize: 1, SpillAfter: 100}, drawn(2000, numbers(500)...)
	check(t, 0, opts, recs)
	check(t, 0, opts, expected(opts, recs)) // chained, not merged
}

func TestFoldsSpanRuns(t *testing.T) {
	recs := drawn(3000, numbers(40)...)
	for _, spills := range []int{0, 1, 100} {
		for _, opts := range []extsorter.Options{{Unique: true}, {Combine: keepEnds}} {
			s := newSorter(t, 4<<20, opts)
			for i, piece := range slices.Collect(slices.Chunk(recs, len(recs)/(spills+1)+1)) {
				insertAll(t, s, piece)
				if i < spills {
					require.NoError(t, s.Spill())
				}
			}
			it, err := s.Sorted()
			require.NoError(t, err)
			requireNext(t, it, insorter.ByKey, expected(opts, recs))
			requireEnd(t, it)
			require.GreaterOrEqual(t, s.Stats().Runs, spills)
		}
	}
}

func TestAFoldThatReturnsItsOwnBuffer(t *testing.T) {
	recs, own := drawn(100_000, numbers(200)...), make([]byte, 0, 1<<16)
	s := newSorter(t, 1<<20, extsorter.Options{Combine: func(_, acc, value []byte) []byte { return append(append(own[:0], acc...), value...) }})
	insertAll(t, s, recs)
	it, err := s.Sorted()
	require.NoError(t, err)
	requireNext(t, it, insorter.ByKey, expected(extsorter.Options{Combine: func(_, acc, value []byte) []byte { return append(acc, value...) }}, recs))
	requireEnd(t, it)
}

func TestManyRunsNeedOnlyTheReservation(t *testing.T) {
	m := testutil.Manager(t, 64<<20, nil)
	opts := extsorter.Options{SpillAfter: 2}
	s, err := extsorter.NewUnsafeExternalSorter(t.Context(), m.NewTask("sort"), opts)
	require.NoError(t, err)
	recs := drawn(12_000, numbers(1000)...)
	insertAll(t, s, recs[:6000])
	require.NoError(t, m.SetLimit(t.Context(), opts.LeastMemory()))
	require.NoError(t, m.SetLimit(t.Context(), 64<<20))

	// The sorter is owed half, but another task pins all that is not reserved.
	hog, err := m.NewTask("hog").NewConsumer(t.Context(), memory.ConsumerOptions{Reserve: 64<<20 - opts.LeastMemory()})
	require.NoError(t, err)
	insertAll(t, s, recs[6000:])
	it, err := s.Sorted()
	require.NoError(t, err)
	requireNext(t, it, insorter.ByKey, expected(opts, recs))
	requireEnd(t, it)
	require.Less(t, s.Stats().BytesSpilled, int64(len(recs))*40*4, "runs grow in tiers")
	require.NoError(t, hog.Close())
}

func TestRepeatedKeysFoldBeforeTheySpill(t *testing.T) {
	last := func(_, _, value []byte) []byte { return value }
	require.Zero(t, check(t, 0, extsorter.Options{Combine: last}, drawn(100_000, numbers(1000)...)).Runs)
}

func TestLimitSpillsNothingWhenItFits(t *testing.T) {
	recs := drawn(60_000, nil)
	for i := range recs {
		recs[i].key = number(len(recs) - i) // each beats all before it
	}
	for _, unique := range []bool{false, true} {
		require.Zero(t, check(t, int64(testutil.InPages(1<<20)), extsorter.Options{Limit: 10_000, Unique: unique}, recs).Runs)
	}
}

func TestAPrefixUnderByKeyIsRefused(t *testing.T) {
	require.ErrorContains(t, newSorter(t, 1<<20, extsorter.Options{}).Insert(9, nil, nil), "ByKey")
}

func TestEmptySpills(t *testing.T) {
	s := newSorter(t, 1<<20, extsorter.Options{})
	recs := drawn(10, numbers(5)...)
	spillTwice := func() {
		require.NoError(t, s.Spill())
		require.NoError(t, s.Spill())
	}
	spillTwice()
	insertAll(t, s, recs)
	spillTwice()
	it, err := s.Sorted()
	require.NoError(t, err)
	requireNext(t, it, insorter.ByKey, expected(extsorter.Options{}, recs))
	spillTwice()
	requireEnd(t, it)
	spillTwice()
	require.Equal(t, 1, s.Stats().Runs)
	require.Zero(t, check(t, 0, extsorter.Options{}, nil).Runs)
}

func TestSortedInputIsChainedNotMerged(t *testing.T) {
	for _, workers := range []int{1, 2, 8} {
		var calls atomic.Int64
		opts := extsorter.Options{Workers: workers, Order: insorter.Order{By: insorter.ByComparator, Compare: func(a, b []byte) int {
			calls.Add(1)
			return bytes.Compare(a, b)
		}}}
		recs := drawn(20_000, nil)
		for i := range recs {
			recs[i].key = append(make([]byte, 1000), number(i/3)...)
		}
		s := newSorter(t, 6<<20, opts)
		insertAll(t, s, recs)
		it, err := s.Sorted()
		require.NoError(t, err)
		require.Less(t, calls.Swap(0), int64(len(recs)), "one call for each pair of neighbours")
		requireNext(t, it, insorter.ByComparator, recs)
		requireEnd(t, it)
		require.Zero(t, calls.Load())
		require.Greater(t, s.Stats().Runs, 2)
	}
}

func TestIteratorFromSkipsWholeRuns(t *testing.T) {
	space := testutil.NewSpace(t, nil)
	s := newSorter(t, 1<<20, extsorter.Options{Order: insorter.Order{By: insorter.Unordered}, SpillAfter: 100, Scratch: space})
	for range 2 {
		recs := drawn(1000, numbers(50)...)
		insertAll(t, s, recs)
		first, err := s.IteratorFrom(0)
		require.NoError(t, err)
		it, err := s.IteratorFrom(950)
		require.NoError(t, err)
		require.False(t, first.Next())
		require.ErrorIs(t, first.Err(), memory.ErrClosed)
		requireNext(t, it, insorter.Unordered, recs[950:])
		requireEnd(t, it)
		file := space.Files()[len(space.Files())-1]
		require.InEpsilon(t, len(file.Data)/10, file.Read, 0.05)
		require.NoError(t, s.Reset())
	}
}

func TestChainAndMerge(t *testing.T) {
	recs := drawn(300, nil, []byte("\xff\xff\xff\xff\xff\xff\xff\xff"), []byte("a"), []byte("a\x00"))
	inputs := func() (its []extsorter.Records, each []rec) {
		for _, piece := range [][]rec{recs[:100], nil, recs[100:]} {
			s := newSorter(t, 1<<20, extsorter.Options{})
			insertAll(t, s, piece)
			it, err := s.Sorted()
			require.NoError(t, err)
			its, each = append(its, it), append(each, expected(extsorter.Options{}, piece)...)
		}
		return its, each
	}
	requireAll := func(want []rec, it extsorter.Records) {
		for _, w := range want {
			require.True(t, it.Next())
			require.Equal(t, string(w.key)+string(w.value), string(it.Key())+string(it.Value()))
		}
		require.False(t, it.Next())
		require.NoError(t, it.Err())
	}
	its, each := inputs()
	requireAll(each, extsorter.NewChainedIterator(its...))
	for _, compare := range []func(a, b []byte) int{nil, bytes.Compare} {
		its, _ = inputs()
		requireAll(expected(extsorter.Options{}, recs), extsorter.Merge(compare, its...))
	}

	its, _ = inputs()
	require.NoError(t, its[0].(*extsorter.Iterator).Close())
	for _, it := range []extsorter.Records{extsorter.NewChainedIterator(its...), extsorter.Merge(nil, its...)} {
		require.False(t, it.Next())
		require.ErrorIs(t, it.Err(), memory.ErrClosed)
	}
}

// A sort that lies in its reservation is read from its stage or its batch, and a larger one from runs.
func TestSortsAroundTheSizeOfTheReservation(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	shapes := map[string]func(i int) rec{
		"pairs":   func(int) rec { return rec{key: number(r.IntN(500)), value: number(r.Int())} },
		"fixed":   func(int) rec { return rec{key: number(r.IntN(500)), value: bytes.Repeat(number(r.Int()), 11)} },
		"entries": func(int) rec { return rec{key: number(r.IntN(500))[r.IntN(7):], value: make([]byte, r.IntN(200))} },
		"wide":    func(i int) rec { return rec{key: number(r.IntN(500)), value: make([]byte, []int{40_000, 9, 9}[i%3])} },
	}
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		for size := 8 << 10; size < 600<<10; size += size / 2 {
			var recs []rec
			for left := size; left > 0; {
				next := shapes[name](len(recs))
				recs, left = append(recs, next), left-len(next.key)-len(next.value)
			}
			opts := extsorter.Options{Limit: pick(r, 0, 0, int64(len(recs)/2))}
			s := newSorter(t, 4<<20+opts.LeastMemory(), opts)
			insertAll(t, s, recs)
			it, err := s.Sorted()
			require.NoError(t, err)
			want := expected(opts, recs)
			requireNext(t, it, opts.Order.By, want[:len(want)/2])
			require.NoError(t, s.Spill())
			requireNext(t, it, opts.Order.By, want[len(want)/2:])
			requireEnd(t, it)
			require.EqualValues(t, len(want), s.Stats().RecordsRead, name)
			if size < 20<<10 {
				require.Zero(t, s.Stats().Runs, "%s, %d bytes", name, size)
			}
		}
	}
}

func TestASecondWorkerDoesNotShortenTheRunsOfASmallBudget(t *testing.T) {
	opts, recs := extsorter.Options{Workers: 2}, drawn(200_000, numbers(50)...)
	two := check(t, 2<<20, opts, recs)
	opts.Workers = 1
	require.InDelta(t, check(t, 2<<20, opts, recs).Runs, two.Runs, 1)
}
