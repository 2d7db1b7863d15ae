package tungsort_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/internal/race"
	"github.com/tungsort/tungsort/internal/testutil"
)

// addInParallel adds a load through some writers, each with a stretch of it.
func (l load) addInParallel(s *tungsort.Sorter, writers int) error {
	errs := make([]error, writers)
	var group sync.WaitGroup
	for i := range writers {
		w, err := s.NewWriter()
		if errs[i] = err; err == nil {
			group.Go(func() { errs[i] = errors.Join(l.addRange(w, l.records*i/writers, l.records*(i+1)/writers), w.Close()) })
		}
	}
	group.Wait()
	return errors.Join(errs...)
}

func finish(t testing.TB, s *tungsort.Sorter) *tungsort.Result {
	t.Helper()
	r, err := s.Finish()
	require.NoError(t, err)
	return r
}

// count returns the number of records in a range.
func count(t testing.TB, r *tungsort.Result, keys tungsort.Range) (n int) {
	it, err := r.Read(keys)
	if assert.NoError(t, err) {
		for ; it.Next(); n++ {
			continue
		}
		assert.NoError(t, it.Err())
	}
	return n
}

// A meeting finds out how many goroutines are in a comparator at once. One that arrives now
// and then stays until the others have stopped too, however few cores there are.
type meeting struct {
	calls, inside, most, wanted atomic.Int64
}

func (m *meeting) compare(a, b []byte) int {
	if m.calls.Add(1)%2000 == 0 && m.most.Load() < m.wanted.Load() {
		inside := m.inside.Add(1)
		for most := m.most.Load(); inside > most && !m.most.CompareAndSwap(most, inside); {
			most = m.most.Load()
		}
		for quiet := 0; quiet < 8 && m.most.Load() < m.wanted.Load(); quiet++ {
			calls := m.calls.Load()
			time.Sleep(5 * time.Millisecond)
			if m.calls.Load() != calls {
				quiet = 0
			}
		}
		m.inside.Add(-1)
	}
	return bytes.Compare(a, b)
}

func TestSixteenWorkersAreAllInUse(t *testing.T) {
	l := load{records: 240_000, valueSize: 230} // enough ranges for the workers to meet many times over
	for name, keyOf := range map[string]func(uint64) uint64{"distinct keys": nil, "half of all keys equal": func(id uint64) uint64 { return id % 2 * mix(id) }} {
		l.keyOf = keyOf
		m := new(meeting)
		m.wanted.Store(16)
		s := newSorter(t, tungsort.Options{MemoryLimit: 64 << 20, Workers: 16, Compare: m.compare, Scratch: testutil.NewSpace(t, nil)})
		require.NoError(t, l.add(s))
		it, err := s.Sorted()
		require.NoError(t, err)
		require.EqualValues(t, 16, m.most.Swap(0), "sorting batches, %s", name)
		m.wanted.Store(8)
		// The equal keys come first, so they are what is being merged if the workers meet by then.
		require.NoError(t, l.read(it, func(i int) error {
			if keyOf != nil && i == l.records/2 && m.most.Load() < 2 {
				return errors.New("equal keys were merged by one goroutine")
			}
			return nil
		}))
		require.GreaterOrEqual(t, m.most.Load(), int64(8), "merging, %s", name)
		require.LessOrEqual(t, m.most.Load(), int64(16), name)
	}
}

func TestOneWorkerNeverComparesTwiceAtOnce(t *testing.T) {
	var inside atomic.Int32
	m := testutil.Manager(t, 2<<20, nil)
	s := newSorter(t, tungsort.Options{Manager: m, Workers: 1, Compare: func(a, b []byte) int {
		defer inside.Add(-1)
		assert.EqualValues(t, 1, inside.Add(1))
		return bytes.Compare(a, b)
	}})
	defer keepSqueezing(t, m)()
	require.NoError(t, load{records: testutil.Scaled(30_000), valueSize: 88}.sort(s))
}

func TestCombineStaysOnTheCallersGoroutine(t *testing.T) {
	calling, calls := false, 0 // the race detector sees any other goroutine read these
	m := testutil.Manager(t, 8<<20, nil)
	s := newSorter(t, tungsort.Options{Manager: m, Workers: 16, Combine: func(_, acc, _ []byte) []byte {
		assert.True(t, calling)
		calls++
		return acc
	}})
	defer keepSqueezing(t, m)()
	l := load{records: 90_000, valueSize: 88, keys: 60_000}
	for i := 0; i < l.records; i += 1000 {
		calling = true
		require.NoError(t, l.addRange(s, i, i+1000))
		calling = false
	}
	calling = true
	it, err := s.Sorted()
	require.NoError(t, err)
	for it.Next() {
		calls++
	}
	require.NoError(t, it.Err())
	require.Equal(t, l.records, calls, "each record is folded once, or comes out")
}

func TestSplitIsEven(t *testing.T) {
	for _, c := range []struct {
		records int
		limit   int64
	}{{1000, 64 << 20}, {30_000, 64 << 20}, {60_000, 64 << 20}, {300_000, 64 << 20}, {300_000, 16 << 20}} {
		l := load{records: c.records, valueSize: 88}
		s := newSorter(t, tungsort.Options{MemoryLimit: c.limit, Workers: 2})
		require.NoError(t, l.add(s))
		r := finish(t, s)
		ranges, err := r.Split(16)
		require.NoError(t, err)
		require.Len(t, ranges, 16)
		for _, keys := range ranges {
			require.Less(t, count(t, r, keys), l.records/16*12/10, "%+v", c)
		}
		require.NoError(t, r.Close())
	}
}

func TestSplitGivesNoMoreRangesThanFit(t *testing.T) {
	l := load{records: 100_000, valueSize: 88}
	s := newSorter(t, tungsort.Options{MemoryLimit: 2 << 20})
	require.NoError(t, l.add(s))
	r := finish(t, s)
	ranges, err := r.Split(64)
	require.NoError(t, err)
	require.Greater(t, len(ranges), 1)
	require.Less(t, len(ranges), 64)
	spilled := r.Stats().BytesSpilled
	for _, keys := range ranges {
		it, err := r.Read(keys)
		require.NoError(t, err)
		require.True(t, it.Next())
	}
	require.Equal(t, spilled, r.Stats().BytesSpilled, "they are all open, with no further pass")
	require.Equal(t, 1, r.Stats().MergePasses)
	_, err = r.Split(0)
	require.ErrorContains(t, err, "at least 1")
}

func TestReadSeeks(t *testing.T) {
	if race.Enabled || testing.Short() {
		t.Skip("it spills 100 MB")
	}
	space := testutil.NewSpace(t, nil)
	s := newSorter(t, tungsort.Options{MemoryLimit: 32 << 20, Workers: 1, Scratch: space})
	require.NoError(t, errors.Join(load{records: 1_000_000, valueSize: 88}.add(s), s.Spill()))
	it, err := finish(t, s).Read(tungsort.Range{From: []byte{0x80}})
	require.NoError(t, err)
	for range 100 {
		require.True(t, it.Next())
		require.EqualValues(t, 0x80, it.Key()[0])
	}
	require.NoError(t, it.Close())
	var read int64
	for _, f := range space.Files() {
		read += f.Read
	}
	require.Less(t, read, s.Stats().BytesSpilled/50)
}

func TestFinishWaitsForNoWriterButSaysSo(t *testing.T) {
	s := newSorter(t, tungsort.Options{})
	var writers []*tungsort.Writer
	for range 3 {
		w, err := s.NewWriter()
		require.NoError(t, err)
		writers = append(writers, w)
	}
	for i, w := range slices.Backward(writers) {
		_, err := s.Finish()
		require.ErrorContains(t, err, fmt.Sprint(i+1, " of its writers"))
		require.NoError(t, errors.Join(w.Add(nil, []byte{byte(i + 1)}), w.Close(), w.Close()))
		require.ErrorIs(t, w.Add(nil, nil), tungsort.ErrClosed)
	}
	require.NoError(t, s.Add(nil, []byte{0}))
	r := finish(t, s)
	it, err := r.Read(tungsort.Range{})
	require.NoError(t, err)
	var order []byte
	for _, value := range it.All() {
		order = append(order, value...)
	}
	require.Equal(t, []byte{0, 1, 2, 3}, order)

	_, err = s.NewWriter()
	require.ErrorIs(t, err, tungsort.ErrClosed)
	_, err = s.Sorted()
	require.ErrorContains(t, err, "asked for already")
	open, err := r.Read(tungsort.Range{})
	require.NoError(t, errors.Join(err, r.Close()))
	require.False(t, open.Next())
	require.ErrorIs(t, open.Err(), tungsort.ErrClosed)
}

func TestThousandsOfShortWriters(t *testing.T) {
	l := load{records: testutil.Scaled(3000) * 10, valueSize: 24, keys: 100}
	s := newSorter(t, tungsort.Options{MemoryLimit: 4 << 20})
	for i := 0; i < l.records; i += 10 {
		w, err := s.NewWriter()
		require.NoError(t, err)
		require.NoError(t, errors.Join(l.addRange(w, i, i+10), w.Close()))
	}
	require.NoError(t, l.check(s, nil))
}

func TestManyWritersInLittleMemory(t *testing.T) {
	l := load{records: testutil.Scaled(300_000), valueSize: 88, keys: 1000}
	s := newSorter(t, tungsort.Options{Manager: testutil.Manager(t, int64(testutil.InPages(2<<20)), nil)})
	require.NoError(t, l.addInParallel(s, 64))
	require.NoError(t, l.check(s, nil))
}

// Garbage is resident until the collector has run, so it counts against the 16 MiB beside the budget.
func TestManyWritersLeaveLittleGarbageForEachRun(t *testing.T) {
	if race.Enabled {
		t.Skip("pages are on the heap")
	}
	s := newSorter(t, tungsort.Options{MemoryLimit: 6 << 20, Workers: 1})
	writers := make([]*tungsort.Writer, 64)
	for i := range writers {
		var err error
		writers[i], err = s.NewWriter()
		require.NoError(t, err)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	const turn = 2000
	l := load{records: 16 * turn * len(writers), valueSize: 88}
	for from := 0; from < l.records; from += turn {
		require.NoError(t, l.addRange(writers[from/turn%len(writers)], from, from+turn))
	}
	runtime.ReadMemStats(&after)
	stats := s.Stats()
	require.Positive(t, stats.MergePasses, "the list of runs must fill up")
	require.Less(t, (after.TotalAlloc-before.TotalAlloc)/uint64(stats.Runs), uint64(4500))
}

func TestOneWritersFailureReachesTheRest(t *testing.T) {
	fail, _ := testutil.FailAt(5)
	s := newSorter(t, tungsort.Options{Manager: testutil.Manager(t, 2<<20, nil), Scratch: testutil.NewSpace(t, fail)})
	idle, err := s.NewWriter()
	require.NoError(t, err)
	require.ErrorIs(t, load{records: 50_000, valueSize: 88}.addInParallel(s, 4), testutil.ErrInjected)
	require.ErrorIs(t, small.addRange(idle, 0, 1000), testutil.ErrInjected)
	require.ErrorIs(t, idle.Close(), testutil.ErrInjected)
	_, err = s.Finish()
	require.ErrorIs(t, err, testutil.ErrInjected)
}

func TestTwoGoroutinesInOneAddPanic(t *testing.T) {
	inside, resume := make(chan struct{}), make(chan struct{})
	stall := sync.OnceValue(func() error { close(inside); <-resume; return nil })
	s := newSorter(t, tungsort.Options{MemoryLimit: 1 << 20, Scratch: testutil.NewSpace(t, stall)})
	added := make(chan error)
	go func() { added <- small.add(s) }()
	<-inside
	assert.PanicsWithValue(t, "tungsort: concurrent calls to Add: give each goroutine a writer of its own", func() {
		_ = s.Add(make([]byte, 8), make([]byte, 88))
	})
	close(resume)
	require.NoError(t, errors.Join(<-added, small.check(s, nil)))
}

func TestARaceBuildPoisonsWhatIsKept(t *testing.T) {
	s := newSorter(t, tungsort.Options{})
	require.NoError(t, errors.Join(s.Add([]byte("a"), []byte("one")), s.Add([]byte("b"), nil)))
	it, err := s.Sorted()
	require.NoError(t, err)
	require.True(t, it.Next())
	key, value := it.Key(), it.Value()
	require.True(t, it.Next())
	require.Equal(t, race.Enabled, string(key)+string(value) == "\xdb\xdb\xdb\xdb")
}

func TestStatsMayBePolled(t *testing.T) {
	l := load{records: 100_000, valueSize: 88}
	s := newSorter(t, tungsort.Options{MemoryLimit: 4 << 20})
	ctx, stop := context.WithCancel(t.Context())
	var poller sync.WaitGroup
	poller.Go(func() {
		for last := s.Stats(); ctx.Err() == nil; time.Sleep(100 * time.Microsecond) {
			now := s.Stats()
			assert.True(t, now.Records >= last.Records && now.RecordsRead >= last.RecordsRead && now.RecordsRead <= int64(l.records))
			last = now
		}
	})
	err := errors.Join(l.addInParallel(s, 3), l.check(s, nil))
	stop()
	poller.Wait()
	require.NoError(t, err)
	stats := s.Stats()
	require.Equal(t, [2]int64{100_000, 100_000}, [2]int64{stats.Records, stats.RecordsRead})
	require.Positive(t, min(stats.SortTime, stats.WriteTime, stats.ReadTime, stats.MergeTime))
}

func TestPrefixSavesTheComparator(t *testing.T) {
	var calls atomic.Int64
	s := newSorter(t, tungsort.Options{MemoryLimit: 1 << 20, Prefix: binary.BigEndian.Uint64, Compare: func(a, b []byte) int {
		calls.Add(1)
		return bytes.Compare(a, b)
	}})
	require.NoError(t, load{records: 50_000, valueSize: 16}.sort(s))
	require.Less(t, calls.Load(), int64(100))
	_, err := tungsort.New(t.Context(), tungsort.Options{Prefix: binary.BigEndian.Uint64})
	require.ErrorContains(t, err, "with Compare")
}

func TestABufferReadsAnyStretch(t *testing.T) {
	m := testutil.Manager(t, int64(testutil.InPages(1<<20)), nil)
	b, err := tungsort.NewBuffer(t.Context(), tungsort.Options{Manager: m})
	require.NoError(t, err)
	defer func() { require.NoError(t, b.Close()) }()
	for _, records := range []int64{40_000, 10, 0} {
		require.NoError(t, load{valueSize: 88}.addRange(b, 0, int(records)))
		require.Equal(t, records, b.Len())
		for _, r := range [][2]int64{{0, records}, {records / 2, records / 2}, {records / 3, records / 2}} {
			it, err := b.Read(r[0], r[1])
			require.NoError(t, err)
			for n := r[0]; n < r[1]; n++ {
				if n%5000 == 0 {
					require.NoError(t, squeeze(t, m))
				}
				if !it.Next() || binary.BigEndian.Uint64(it.Value()) != uint64(n) {
					require.Fail(t, "wrong record", "number %d: %v", n, it.Err())
				}
			}
			require.False(t, it.Next())
			require.NoError(t, it.Err())
		}
		_, err = b.Read(0, records+1)
		require.ErrorContains(t, err, "must be within")
		require.ErrorIs(t, b.Add(nil, nil), tungsort.ErrClosed)
		require.NoError(t, b.Reset())
	}
	_, err = tungsort.NewBuffer(t.Context(), tungsort.Options{Unique: true})
	require.ErrorContains(t, err, "no order")
}
