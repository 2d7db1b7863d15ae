package exchange_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/exchange"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/partition"
	"github.com/tungsort/tungsort/row"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func clustered(n int) partition.Distribution {
	return partition.Distribution{Kind: partition.Clustered, Columns: []int{0}, Partitions: n}
}

func ordered(n int) partition.Distribution {
	return partition.Distribution{Kind: partition.Ordered, Orders: []row.SortOrder{row.Asc(0)}, Partitions: n}
}

var broadcast = partition.Distribution{Kind: partition.Broadcast}

func randomEntries(partitions, each int, distinct int64, width int) [][]entry {
	random, all := rand.New(rand.NewPCG(1, uint64(each))), make([][]entry, partitions)
	for p := range all {
		for i := range each {
			all[p] = append(all[p], entry{random.Int64N(distinct), fmt.Sprint(p, i, strings.Repeat(".", width))})
		}
	}
	return all
}

// counted counts the calls to a table's Open.
func counted(in exchange.Table) (exchange.Table, *atomic.Int64) {
	opens, open := new(atomic.Int64), in.Open
	in.Open = func(ctx context.Context, task *memory.Task, p int) (exchange.Rows, error) {
		opens.Add(1)
		return open(ctx, task, p)
	}
	return in, opens
}

// options returns a budget and a directory, which the test must leave empty.
func options(t *testing.T, limit int64) exchange.Options {
	m, err := memory.NewManager(memory.Options{Limit: limit})
	require.NoError(t, err)
	dir := t.TempDir()
	t.Cleanup(func() {
		assert.Empty(t, m.Snapshot().Tasks)
		assert.LessOrEqual(t, m.Snapshot().Peak, limit)
		assert.NoError(t, m.Close())
		files, err := os.ReadDir(dir)
		assert.NoError(t, err)
		assert.Empty(t, files)
	})
	return exchange.Options{Manager: m, TempDirs: []string{dir}, Workers: 3}
}

func open(t *testing.T, in exchange.Table, need partition.Distribution, opts exchange.Options) *exchange.Exchange {
	e, err := exchange.New(t.Context(), in, need, opts)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, e.Close()) })
	require.True(t, e.Output().Partitioning.Satisfies(need))
	return e
}

func drain(rows exchange.Rows) (all []entry) {
	for rows.Next() {
		all = append(all, entry{rows.Row().Int64(0), rows.Row().String(1)})
	}
	return all
}

func tryRead(ctx context.Context, e *exchange.Exchange) ([][]entry, error) {
	all := make([][]entry, e.Output().Partitioning.Partitions)
	return all, e.Run(ctx, func(_ context.Context, _ *memory.Task, p int, rows exchange.Rows) error {
		all[p] = drain(rows)
		return nil
	})
}

func read(t *testing.T, e *exchange.Exchange) [][]entry {
	all, err := tryRead(t.Context(), e)
	require.NoError(t, err)
	return all
}

func same(a, b [][]entry) bool { return slices.EqualFunc(a, b, slices.Equal) }

func byID(a, b entry) int   { return int(a.id - b.id) }
func byText(a, b entry) int { return strings.Compare(a.text, b.text) }

// sameRows reports whether a and b have the same rows, wherever they are.
func sameRows(a, b [][]entry) bool {
	sorted := func(all [][]entry) []entry { return slices.SortedFunc(slices.Values(slices.Concat(all...)), byText) }
	return slices.Equal(sorted(a), sorted(b))
}

func TestRangeExchangeAndSortGiveATotalOrder(t *testing.T) {
	in := randomEntries(5, 15_000, 1<<30, 0)
	in[1], in[3] = in[1][:500], nil
	e := open(t, tableOf(in...), ordered(16), options(t, 8<<20))
	got := make([][]entry, 16)
	require.NoError(t, e.Run(t.Context(), func(ctx context.Context, task *memory.Task, p int, rows exchange.Rows) (err error) {
		s, err := row.NewSorter(ctx, e.Output().Schema, ordered(16).Orders, tungsort.Options{Task: task})
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, s.Close()) }()
		for rows.Next() {
			_ = s.Add(rows.Row()) // an error sticks
		}
		it, err := s.Sorted()
		if err != nil {
			return err
		}
		got[p] = drain(it)
		return it.Err()
	}))
	want := slices.Concat(in...)
	slices.SortStableFunc(want, byID)
	assert.True(t, slices.Equal(want, slices.Concat(got...)))
	for _, rows := range got {
		assert.LessOrEqual(t, float64(len(rows)), 1.3*float64(len(want))/16)
	}
}

func TestOutputIsTheSameAtEveryBudgetCodecAndWorkerCount(t *testing.T) {
	in := randomEntries(2, 1000, 500, 2000)
	for _, need := range []partition.Distribution{clustered(5), clustered(300), ordered(4), {Partitions: 7}, {Kind: partition.AllTuples}} {
		want := read(t, open(t, tableOf(in...), need, exchange.Options{TempDirs: []string{t.TempDir()}}))
		assert.True(t, sameRows(in, want))

		small, compressed := options(t, 2<<20), options(t, 16<<20)
		compressed.Codec = codec.LZ4
		for _, opts := range []exchange.Options{small, compressed} {
			assert.True(t, same(want, read(t, open(t, tableOf(in...), need, opts))), "%+v", need)
		}
	}
}

func TestHashIsSparksAndASatisfiedInputStays(t *testing.T) {
	opts := watched(t, 8<<20)
	first := open(t, tableOf(randomEntries(3, 500, 100, 0)...), clustered(0), opts)
	in, opens := counted(first.Output())
	second := open(t, in, partition.Distribution{Kind: partition.Clustered, Columns: []int{1, 0}}, opts)
	assert.Zero(t, opens.Load())
	assert.Len(t, mapOutputs(opts), 3)

	hash, err := partition.NewSQLHash(16, in.Schema, 0)
	require.NoError(t, err)
	assert.NoError(t, second.Run(t.Context(), func(_ context.Context, _ *memory.Task, p int, rows exchange.Rows) error {
		for rows.Next() {
			want, _ := hash.Partition(rows.Row().Data())
			assert.Equal(t, want, p)
		}
		return nil
	}))
	assert.EqualValues(t, 16, opens.Load())
}

// The input comes in another order each time, and map outputs are lost after half of
// the partitions have been read.
func TestRoundRobinRetryLosesNoRow(t *testing.T) {
	in := randomEntries(3, 1000, 50, 0)
	in[0] = slices.Repeat(in[0][:10], 100)
	table, seed := tableOf(in...), new(atomic.Uint64)
	table.Open = func(ctx context.Context, task *memory.Task, p int) (exchange.Rows, error) {
		rows := slices.Clone(in[p])
		rand.New(rand.NewPCG(seed.Add(1), 0)).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		return tableOf(rows).Open(ctx, task, 0)
	}
	opts := watched(t, 8<<20)
	opts.Workers = 1
	e := open(t, table, partition.Distribution{Partitions: 8}, opts)
	want, got := read(t, e), make([][]entry, 8)
	require.NoError(t, e.Run(t.Context(), func(_ context.Context, _ *memory.Task, p int, rows exchange.Rows) error {
		if got[p] = drain(rows); p == 3 {
			for _, o := range mapOutputs(opts) {
				o.remove()
			}
		}
		return nil
	}))
	assert.EqualValues(t, 6, seed.Load())
	assert.True(t, same(want, got))
	assert.True(t, sameRows(in, got))
	for _, rows := range got {
		assert.Len(t, rows, 3000/8)
	}
}

func TestLostOutputsAreMadeAgain(t *testing.T) {
	for name, c := range map[string]struct {
		lose       func(*mapOutput)
		first, end int // of the outputs to lose
		remakes    int64
	}{
		"removed":    {(*mapOutput).remove, 2, 3, 1},
		"flipped":    {(*mapOutput).flip, 2, 3, 1},
		"cut":        {(*mapOutput).cut, 2, 3, 1},
		"every file": {(*mapOutput).emptyFile, 0, 4, 4},
	} {
		t.Run(name, func(t *testing.T) {
			in, opens := counted(tableOf(randomEntries(4, 1000, 1000, 0)...))
			opts := watched(t, 16<<20)
			e := open(t, in, ordered(8), opts)
			want := read(t, e)
			opens.Store(0)
			for _, o := range mapOutputs(opts)[c.first:c.end] {
				c.lose(o)
			}
			assert.True(t, same(want, read(t, e)))
			assert.Equal(t, c.remakes, opens.Load())
		})
	}
}

func TestRetriesEnd(t *testing.T) {
	opts := watched(t, 8<<20)
	e := open(t, tableOf(randomEntries(1, 100, 100, 0)...), clustered(4), opts)
	for range 3 {
		mapOutputs(opts)[0].flip()
		read(t, e)
	}
	mapOutputs(opts)[0].flip()
	_, err := tryRead(t.Context(), e)
	assert.ErrorContains(t, err, "lost 4 times")
}

func TestBroadcast(t *testing.T) {
	in, opts := randomEntries(3, 2000, 100, 200), options(t, 4<<20)
	e := open(t, tableOf(in...), broadcast, opts)
	assert.Greater(t, opts.Manager.Snapshot().Held, int64(6000*200))
	assert.True(t, same([][]entry{slices.Concat(in...)}, read(t, e)))

	rows, err := e.Output().Open(t.Context(), nil, 0)
	require.NoError(t, err)
	assert.ErrorContains(t, e.Close(), "being read")
	assert.True(t, rows.Next())
	assert.NoError(t, errors.Join(rows.Close(), rows.Close(), e.Close()))
	assert.False(t, rows.Next())
	assert.ErrorIs(t, rows.Err(), tungsort.ErrClosed)
	_, err = tryRead(t.Context(), e)
	assert.ErrorIs(t, err, tungsort.ErrClosed)

	_, err = exchange.New(t.Context(), tableOf(in...), broadcast, options(t, 1<<20))
	assert.ErrorIs(t, err, exchange.ErrBroadcastTooLarge)
	assert.ErrorIs(t, err, tungsort.ErrOutOfMemory)
}

func TestErrorsPanicsAndCancellationReachTheCaller(t *testing.T) {
	failure := errors.New("the input failed")
	// faulty calls fault when it opens partition 2.
	faulty := func(fault func() error) exchange.Table {
		in := tableOf(randomEntries(6, 100, 100, 0)...)
		open := in.Open
		in.Open = func(ctx context.Context, task *memory.Task, p int) (exchange.Rows, error) {
			rows, err := open(ctx, task, p)
			if p == 2 {
				rows.(*entries).err = fault()
			}
			return rows, err
		}
		return in
	}
	for _, need := range []partition.Distribution{clustered(4), ordered(4), {Partitions: 4}, broadcast} {
		opts := options(t, 16<<20)
		_, err := exchange.New(t.Context(), faulty(func() error { return failure }), need, opts)
		assert.ErrorIs(t, err, failure)

		assert.PanicsWithValue(t, "boom", func() {
			_, _ = exchange.New(t.Context(), faulty(func() error { panic("boom") }), need, opts)
		})

		ctx, cancel := context.WithCancel(t.Context())
		_, err = exchange.New(ctx, faulty(func() error { cancel(); return nil }), need, opts)
		assert.ErrorIs(t, err, context.Canceled)

		opts.MaxRecordSize = 8
		_, err = exchange.New(t.Context(), faulty(func() error { return nil }), need, opts)
		assert.ErrorIs(t, err, tungsort.ErrRecordTooLarge)
	}

	e := open(t, tableOf(randomEntries(2, 100, 100, 0)...), clustered(8), options(t, 16<<20))
	// run fails in one task, and has the others wait to be cancelled.
	run := func(fault func() error) error {
		return e.Run(t.Context(), func(ctx context.Context, _ *memory.Task, p int, _ exchange.Rows) error {
			if p == 0 {
				return fault()
			}
			<-ctx.Done()
			return ctx.Err()
		})
	}
	assert.ErrorIs(t, run(func() error { return failure }), failure)
	assert.PanicsWithValue(t, "boom", func() { _ = run(func() error { panic("boom") }) })
	assert.Len(t, slices.Concat(read(t, e)...), 200)
}

func TestBadArguments(t *testing.T) {
	in, wrong := tableOf([]entry{{1, "a"}}), tableOf([]entry{{1, "a"}})
	wrong.Schema, _ = row.NewSchema(row.Int64)
	for want, c := range map[string]struct {
		in   exchange.Table
		need partition.Distribution
		opts exchange.Options
	}{
		"Schema and Open":   {},
		"0 partitions":      {in: tableOf()},
		"Workers is -1":     {in: in, opts: exchange.Options{Workers: -1}},
		"no partitioning":   {in: in, need: partition.Distribution{Kind: partition.AllTuples, Partitions: 2}},
		"no column 5":       {in: in, need: partition.Distribution{Kind: partition.Clustered, Columns: []int{5}}},
		"table's schema":    {in: wrong, need: clustered(2)},
		"out of memory":     {in: in, need: clustered(2), opts: exchange.Options{MemoryLimit: 1000}},
		"no-such-directory": {in: in, need: clustered(2), opts: exchange.Options{TempDirs: []string{filepath.Join(t.TempDir(), "no-such-directory")}}},
		"not both":          {in: in, opts: exchange.Options{TempDirs: []string{t.TempDir()}, Scratch: &watchedSpace{}}},
	} {
		_, err := exchange.New(t.Context(), c.in, c.need, c.opts)
		assert.ErrorContains(t, err, want)
	}
}
