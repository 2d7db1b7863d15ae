package tungsort_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/internal/race"
	"github.com/tungsort/tungsort/internal/testutil"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/page"
)

// This file holds a sort that New has accepted to its promise: it finishes.

func keepFirst(_, acc, _ []byte) []byte { return acc }

// endings are the ways to a sorter's output. Each returns the number of records in it.
var endings = map[string]func(*testing.T, *tungsort.Sorter) int{
	"Sorted": func(t *testing.T, s *tungsort.Sorter) (n int) {
		it, err := s.Sorted()
		require.NoError(t, err)
		for it.Next() {
			n++
		}
		require.NoError(t, it.Err())
		return n
	},
	"WriteSorted": func(t *testing.T, s *tungsort.Sorter) int {
		var text bytes.Buffer
		require.NoError(t, s.WriteSorted(&text, func(dst, key, _ []byte) []byte { return append(dst, key...) }))
		return text.Len() / 8
	},
	"Split": func(t *testing.T, s *tungsort.Sorter) (n int) {
		r := finish(t, s)
		ranges, err := r.Split(4)
		require.NoError(t, err)
		for _, keys := range ranges {
			n += count(t, r, keys)
		}
		return n
	},
	"WriteTo": func(t *testing.T, s *tungsort.Sorter) int {
		var file bytes.Buffer
		_, err := finish(t, s).WriteTo(&file)
		require.NoError(t, err)
		return count(t, open(t, tungsort.Options{}, section(file.Bytes())), tungsort.Range{})
	},
}

// eachKindOfEnding ends sorts with and without a fold and a Limit in each way. Prepare makes the
// sorter of some options, and fills it with a load.
func eachKindOfEnding(t *testing.T, base tungsort.Options, records int, prepare func(*testing.T, tungsort.Options, load) *tungsort.Sorter) {
	keys := records / 2
	l := load{records: records, valueSize: 88, keyOf: func(id uint64) uint64 { return mix(id % uint64(keys)) }}
	for kind, c := range map[string]struct {
		opts tungsort.Options
		want int
	}{
		"plain":            {tungsort.Options{}, records},
		"Unique":           {tungsort.Options{Unique: true}, keys},
		"Combine":          {tungsort.Options{Combine: keepFirst}, keys},
		"Limit":            {tungsort.Options{Limit: int64(keys)}, keys},
		"Limit and a fold": {tungsort.Options{Limit: int64(keys - 1), Combine: keepFirst}, keys - 1},
	} {
		for name, end := range endings {
			t.Run(fmt.Sprintf("%s/%s/%v/%d", kind, name, base.Codec, records), func(t *testing.T) {
				opts := base
				opts.Unique, opts.Combine, opts.Limit, opts.Scratch = c.opts.Unique, c.opts.Combine, c.opts.Limit, testutil.NewSpace(t, nil)
				require.Equal(t, c.want, end(t, prepare(t, opts, l)))
			})
		}
	}
}

func TestEveryEndingFitsTheReservation(t *testing.T) {
	// The budget is ample while the records come, and then latecomers reserve all the rest.
	prepare := func(t *testing.T, opts tungsort.Options, l load) *tungsort.Sorter {
		opts.Manager = testutil.Manager(t, 8<<20, nil)
		require.NoError(t, opts.Manager.SetLimit(t.Context(), opts.LeastMemory()+300<<10))
		s := newSorter(t, opts)
		require.NoError(t, l.add(s))
		latecomer, err := opts.Manager.NewTask("latecomer").NewConsumer(t.Context(), memory.ConsumerOptions{Reserve: 300 << 10})
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, latecomer.Close()) })
		return s
	}
	eachKindOfEnding(t, tungsort.Options{}, 100, prepare)
	eachKindOfEnding(t, tungsort.Options{MaxRecordSize: 100}, testutil.Scaled(16_000), prepare)
	eachKindOfEnding(t, tungsort.Options{Codec: codec.Zstd}, testutil.Scaled(4000), prepare)
}

// The neighbour takes what is idle between the planner's look at the budget and the step.
func TestANeighbourThatSnatchesIdleMemoryFailsNoSort(t *testing.T) {
	eachKindOfEnding(t, tungsort.Options{MaxRecordSize: 100, Workers: 1}, testutil.Scaled(8000), func(t *testing.T, opts tungsort.Options, l load) *tungsort.Sorter {
		opts.Manager = plainManager(t, 8<<20)
		require.NoError(t, opts.Manager.SetLimit(t.Context(), opts.LeastMemory()+64<<10))
		s, neighbour := newSorter(t, opts), newConsumer(t, opts.Manager.NewTask("neighbour"), nil)
		ctx, cancel := context.WithCancel(t.Context())
		var snatcher sync.WaitGroup
		snatcher.Go(func() {
			for ; ctx.Err() == nil; runtime.Gosched() {
				if n := neighbour.Available(); neighbour.TryAcquire(n) {
					runtime.Gosched()
					neighbour.Release(n)
				}
			}
		})
		t.Cleanup(func() { cancel(); snatcher.Wait() })
		require.NoError(t, l.add(s))
		return s
	})
}

// readInStep takes a record from each iterator in turn, and returns how many there were, and
// the bytes of their values.
func readInStep(t *testing.T, iterators []*tungsort.Iterator) (records, valueBytes int) {
	for more := true; more; {
		more = false
		for _, it := range iterators {
			if it.Next() {
				more, records, valueBytes = true, records+1, valueBytes+len(it.Value())
			}
		}
	}
	for _, it := range iterators {
		require.NoError(t, it.Err())
	}
	return records, valueBytes
}

func readEach(t *testing.T, r *tungsort.Result, ranges []tungsort.Range) (iterators []*tungsort.Iterator) {
	for _, keys := range ranges {
		it, err := r.Read(keys)
		require.NoError(t, err)
		iterators = append(iterators, it)
	}
	return iterators
}

func TestTheRangesOfASplitFitTogetherHoweverFoldsGrow(t *testing.T) {
	const budget, keys, valueSize = 8 << 20, 32, 1000
	for _, c := range []struct{ each, maxRecordSize, leastRanges int }{{10, 0, 16}, {500, 0, 2}, {500, 600_000, 2}, {60, 64_000, 8}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			m := testutil.Manager(t, budget, nil)
			s := newSorter(t, tungsort.Options{Manager: m, Combine: appendValues, MaxRecordSize: c.maxRecordSize})
			require.NoError(t, load{records: keys * c.each, valueSize: valueSize, keyOf: func(id uint64) uint64 { return id % keys }}.add(s))
			r := finish(t, s)
			ranges, err := r.Split(16)
			require.NoError(t, err)
			require.GreaterOrEqual(t, len(ranges), c.leastRanges)

			// From here on there is nothing but what Split has reserved.
			require.NoError(t, m.SetLimit(t.Context(), m.Snapshot().Reserved))
			records, valueBytes := readInStep(t, readEach(t, r, ranges))
			require.Equal(t, [2]int{keys, keys * c.each * valueSize}, [2]int{records, valueBytes})
		})
	}
}

func TestSplitGivesSixteenAfterHundredsOfWriters(t *testing.T) {
	if race.Enabled || testing.Short() {
		t.Skip("it spills 200 MB")
	}
	l, s := load{records: 400_000, valueSize: 500}, newSorter(t, tungsort.Options{MemoryLimit: 128 << 20})
	l.addThroughOpenWriters(t, s, 256)
	r := finish(t, s)
	require.Greater(t, r.Stats().Runs, 400, "too many for 16 merges at once")
	ranges, err := r.Split(16)
	require.NoError(t, err)
	require.Len(t, ranges, 16)
	records, _ := readInStep(t, readEach(t, r, ranges))
	require.Equal(t, l.records, records)
}

// A record is built in the stage, on the heap or in a page, according to its size.
func TestCloseDuringAnAddTouchesNoFreedMemory(t *testing.T) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	for _, size := range []int{8, 3000, 20_000, 300_000} {
		m, value := plainManager(t, 8<<20), make([]byte, size)
		var s *tungsort.TypedSorter[int]
		s = openTyped(t, tungsort.Encoding[int]{
			Key: func(dst []byte, i int) []byte { return append(dst, byte(i)) },
			Value: func(dst []byte, i int) []byte {
				if i == 2 {
					closed := make(chan error)
					go func() { closed <- s.Close() }()
					require.NoError(t, <-closed)
					require.GreaterOrEqual(t, m.Snapshot().Held, int64(cap(dst)-4<<10), "the buffer is still the writer's")
				}
				return append(dst, value...)
			},
			Decode: func(_, _ []byte) (int, error) { return 0, nil },
		}, tungsort.Options{Manager: m})
		w, err := s.NewWriter()
		require.NoError(t, errors.Join(err, w.Add(0), w.Add(1)))
		require.ErrorIs(t, w.Add(2), tungsort.ErrClosed, "%d bytes", size)
		require.ErrorIs(t, w.Add(3), tungsort.ErrClosed)
		require.Zero(t, m.Snapshot().Held)
	}
}

// A budget that sufficed for a release must go on doing so.
func TestLeastMemoryIsNoMoreThanReleasesNeeded(t *testing.T) {
	for _, c := range []struct {
		codec         codec.Codec
		maxRecordSize int
		released      map[int]int64 // by the KiB of a page
	}{
		{codec.None, 0, map[int]int64{4: 313856, 16: 342528, 64: 489984}},
		{codec.None, 100, map[int]int64{4: 170496, 16: 178688, 64: 294912}},
		{codec.None, 16365, map[int]int64{4: 178688, 16: 195072, 64: 294912}},
		{codec.None, 32753, map[int]int64{4: 215552, 16: 244224, 64: 358912}},
		{codec.None, 1048576, map[int]int64{4: 3262976, 16: 3291648, 64: 3439104}},
		{codec.LZ4, 0, map[int]int64{4: 653824, 16: 678400, 64: 793088}},
		{codec.Snappy, 0, map[int]int64{4: 596480, 16: 621056, 64: 735744}},
		{codec.Zstd, 0, map[int]int64{4: 2939392, 16: 2963968, 64: 3078656}},
		{codec.Zstd, 100, map[int]int64{4: 2796032, 16: 2800128, 64: 2883584}},
	} {
		for _, opts := range []tungsort.Options{{}, {Unique: true}, {Combine: keepFirst}, {Limit: 5, Compare: bytes.Compare}} {
			opts.Codec, opts.MaxRecordSize = c.codec, c.maxRecordSize
			require.LessOrEqual(t, opts.LeastMemory(), c.released[page.Round(1)>>10], "%+v", opts)
		}
	}
}
