package tungsort_test

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/internal/race"
	"github.com/tungsort/tungsort/internal/testutil"
)

var codecs = []codec.Codec{codec.None, codec.LZ4, codec.Snappy, codec.Zstd}

func TestTheLeastBudgetSortsAQuarterOfItself(t *testing.T) {
	if testing.Short() {
		t.Skip("merges large records in many passes")
	}
	for _, c := range codecs {
		for _, unique := range []bool{false, true} {
			opts := tungsort.Options{MemoryLimit: 1<<20 - 1, Codec: c, Unique: unique}
			_, err := tungsort.New(t.Context(), opts)
			require.ErrorIs(t, err, tungsort.ErrOutOfMemory)
			for opts.MemoryLimit++; (tungsort.Options{Codec: c, MaxRecordSize: int(opts.MemoryLimit / 4)}).LeastMemory() > opts.MemoryLimit; {
				opts.MemoryLimit += 4 << 10
			}

			s := newSorter(t, opts)
			quarter := int(opts.MemoryLimit / 4)
			require.ErrorIs(t, s.Add(make([]byte, 2*quarter), nil), tungsort.ErrRecordTooLarge)
			require.NoError(t, load{records: 12, valueSize: quarter - 8}.sort(s), "%v", c)
			require.LessOrEqual(t, s.Stats().PeakMemory, opts.MemoryLimit)
		}
	}
}

func TestWorkersAndBudgetsGiveOneOutput(t *testing.T) {
	l := load{records: 150_000, valueSize: 88, keys: 50_000}
	for _, limit := range []int64{0, int64(testutil.InPages(1 << 20)), 12 << 20} {
		for i, workers := range []int{1, 2, 8} {
			opts := tungsort.Options{MemoryLimit: limit, Workers: workers, TempDirs: []string{t.TempDir(), t.TempDir()}}
			if limit == 0 || limit == 12<<20 {
				opts.Codec = codecs[i]
			}
			s := newSorter(t, opts)
			require.NoError(t, l.sort(s))
			stats := s.Stats()
			require.EqualValues(t, l.records, stats.Records)
			require.Equal(t, limit > 0, stats.Runs > 0 && stats.BytesSpilled > 0 && stats.MergePasses == 1, "%+v", stats)
		}
	}
}

// Reading ahead does not fit here, and the plan must settle for going without.
func TestWorkersWithNoRoomToReadAhead(t *testing.T) {
	s := newSorter(t, tungsort.Options{MemoryLimit: int64(testutil.InPages(1 << 20)), Workers: 2})
	require.NoError(t, load{records: 40, valueSize: 200_000}.sort(s))
}

func TestBadOptionsAreNamed(t *testing.T) {
	m := testutil.Manager(t, 1<<20, nil)
	for want, opts := range map[string]tungsort.Options{
		"at most one of":               {MemoryLimit: 1 << 20, Task: testutil.Manager(t, 1<<20, nil).NewTask("test")},
		"one of MemoryLimit":           {Task: m.NewTask("test"), Manager: m},
		"MemoryLimit is -1":            {MemoryLimit: -1},
		"Workers is -1":                {Workers: -1},
		"MaxRecordSize is -1":          {MaxRecordSize: -1},
		"MaxRecordSize is 1073741824":  {MaxRecordSize: 1 << 30},
		"these options need at least":  {MaxRecordSize: 32 << 20},
		"TempDirs or Scratch":          {TempDirs: []string{"."}, Scratch: testutil.NewSpace(t, nil)},
		"Unique or Combine":            {Unique: true, Combine: func(_, acc, _ []byte) []byte { return acc }},
		"99":                           {Codec: 99},
		"of the limit of 1048576 are ": {Manager: m, MaxRecordSize: 1 << 20},
	} {
		_, err := tungsort.New(t.Context(), opts)
		require.ErrorContains(t, err, want)
	}
	require.Len(t, m.Snapshot().Tasks, 1, "a failed New leaves no task")
}

func TestCallsOutOfTurn(t *testing.T) {
	m := testutil.Manager(t, 4<<20, nil)
	s := newSorter(t, tungsort.Options{Manager: m})
	require.NoError(t, load{records: 10, valueSize: 8}.add(s))
	it, err := s.Sorted()
	require.NoError(t, err)
	require.Empty(t, it.Key())
	require.ErrorIs(t, s.Add(nil, nil), tungsort.ErrClosed)
	_, err = s.Sorted()
	require.ErrorIs(t, err, tungsort.ErrClosed)
	require.Error(t, m.Close())
	require.True(t, it.Next(), "none of that harms the iterator")

	require.NoError(t, it.Close())
	require.Zero(t, m.Snapshot().Reserved)
	require.Empty(t, it.Value())
	require.NoError(t, it.Err())
	require.False(t, it.Next())
	require.ErrorIs(t, it.Err(), tungsort.ErrClosed)
	require.ErrorIs(t, s.Add(nil, nil), tungsort.ErrClosed)
	require.ErrorIs(t, s.Spill(), tungsort.ErrClosed)
	require.EqualValues(t, 10, s.Stats().Records)
}

func TestNoAllocationPerRecord(t *testing.T) {
	if race.Enabled {
		t.Skip("pages are on the heap")
	}
	last := func(_, _, value []byte) []byte { return value }
	for name, opts := range map[string]tungsort.Options{
		"plain": {}, "lz4": {Codec: codec.LZ4}, "comparator": {Compare: bytes.Compare}, "combine": {Combine: last},
	} {
		opts.MemoryLimit = 8 << 20
		l := load{records: 300_000, valueSize: 88}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		s := newSorter(t, opts)
		require.NoError(t, l.sort(s))
		runtime.ReadMemStats(&after)
		require.Positive(t, s.Stats().Runs)
		require.Less(t, after.Mallocs-before.Mallocs, uint64(l.records/200), name)
	}
}

func TestASmallSortNeedsNoDiskOrGoroutine(t *testing.T) {
	space := testutil.NewSpace(t, nil)
	before := runtime.NumGoroutine()
	s := newSorter(t, tungsort.Options{Manager: testutil.Manager(t, 64<<20, nil), Scratch: space, Workers: 8})
	l := load{records: 100, valueSize: 88}
	require.NoError(t, l.add(s))
	require.NoError(t, l.check(s, func(int) error {
		require.LessOrEqual(t, runtime.NumGoroutine(), before)
		return nil
	}))
	require.Empty(t, space.Files())
}

// Runs whose keys all have one short length are sorted by their prefixes alone, where zeros
// at the end of a key do not show.
func TestShortKeysOfOneLengthInEachRun(t *testing.T) {
	for _, lengths := range [][]int{{0, 0}, {3, 3}, {4, 3}, {8, 7}, {9, 8}, {1, 0, 1}} {
		for _, valueLengths := range []int{1, 2} {
			s := newSorter(t, tungsort.Options{})
			var want [][2]string
			for _, length := range lengths {
				for i := range 3000 {
					key, value := make([]byte, length), fmt.Sprintf("%0*d", 5+i%valueLengths, len(want))
					copy(key, []byte{byte(i % 3)})
					require.NoError(t, s.Add(key, []byte(value)))
					want = append(want, [2]string{string(key), value})
				}
				require.NoError(t, s.Spill())
			}
			slices.SortStableFunc(want, func(a, b [2]string) int { return strings.Compare(a[0], b[0]) })
			it, err := s.Sorted()
			require.NoError(t, err)
			var got [][2]string
			for key, value := range it.All() {
				got = append(got, [2]string{string(key), string(value)})
			}
			require.NoError(t, it.Err())
			require.True(t, slices.Equal(want, got), "keys of %v bytes", lengths)
		}
	}
}
